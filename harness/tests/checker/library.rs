//! The VMS library, through the programs in `tests/programs`, each of which holds its own results.

use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Project, assert_contains, outcome};

const MACROS: &str = include_str!("../programs/macros.mar");
const ARGUMENTS: [&str; 3] = ["one", "\"two\"", "out.dat"];

/// The lines of a program's comments that start with a mark.
fn marked(source: &str, mark: &str) -> String {
    let lines = source.lines().filter_map(|line| line.split_once(mark));
    lines.map(|(_, text)| format!("{text}\n")).collect()
}

fn project(source: &str) -> Project {
    Project::new(&[
        ("p.mar", source),
        ("macros.mar", MACROS),
        ("input", &marked(source, "\t;< ")),
        ("sub/input.txt", "one\r\ntwo"),
    ])
}

fn behaves(project: &Project, mut command: Command, source: &str, status: i32) {
    let input = File::open(project.path().join("input")).unwrap();
    command
        .args(ARGUMENTS)
        .stdin(input)
        .env("USER", "jones")
        .env("VAXEQ_CLOCK", "14-JUL-1995 9:30");
    let ended = outcome(&mut command);
    assert_eq!(ended.stdout, marked(source, "\t;= "), "{}", ended.stderr);
    assert_eq!(ended.stderr, marked(source, "\t;! "));
    assert_eq!(ended.status, status);
}

/// Translates and builds the program `p`.
fn build(project: &Project, arguments: &[&str]) -> PathBuf {
    let translation = project.run(&[&["translate", "-o", "out"], arguments].concat());
    assert_eq!((translation.status, translation.stderr.as_str()), (0, ""));
    let folder = project.path().join("out");
    let made = outcome(
        Command::new("make")
            .arg("CFLAGS=-O0 -Wall -Wextra -Werror")
            .current_dir(&folder),
    );
    assert_eq!(made.status, 0, "{}", made.stderr);
    folder.join("p")
}

/// Runs a program on the interpreter and as C, and returns the folder of each.
fn check(source: &str, status: i32) -> [Project; 2] {
    let interpreted = project(source);
    let run = interpreted.command(&["run", "p.mar", "--library", "macros.mar", "--"]);
    behaves(&interpreted, run, source, status);
    let translated = project(source);
    let mut program = Command::new(build(&translated, &["p.mar", "--library", "macros.mar"]));
    program.current_dir(translated.path());
    behaves(&translated, program, source, status);
    [interpreted, translated]
}

#[test]
fn formatting_times_and_numbers() {
    check(include_str!("../programs/format.mar"), 0);
}

#[test]
fn strings_and_memory() {
    check(include_str!("../programs/strings.mar"), 0);
}

#[test]
fn conditions_and_messages() {
    check(include_str!("../programs/conditions.mar"), 1);
}

#[test]
fn the_terminal_names_and_events() {
    check(include_str!("../programs/services.mar"), 1);
}

#[test]
fn the_table_driven_parser() {
    check(include_str!("../programs/parser.mar"), 0);
}

#[test]
fn files_and_their_versions() {
    for project in check(include_str!("../programs/files.mar"), 0) {
        assert_eq!(project.read("notes.TXT;1"), "old\n");
        assert_eq!(project.read("sub/input.txt"), "one\r\ntwo\nthree\n");
        assert_eq!(project.read("out.dat"), "abcxyz");
        assert_eq!(
            project.read("binary.dat"),
            "\x03\0odd\0\x03\0a\nb\0\x04\0even"
        );
    }
}

#[test]
fn a_missing_routine_is_named_and_can_be_supplied() {
    let project = Project::new(&[
        (
            "p.mar",
            ".TITLE P\n.ENTRY MAIN,0\nCALLS #0,G^LIB$SPAWN\nCALLS #0,G^LIB$SIGNAL\nCALLS #0,G^LIB$REVERT\nMOVL #1,R0\nRET\n.END MAIN",
        ),
        (
            "mine.mar",
            ".ENTRY LIB$SPAWN,0\nRET\n.ENTRY LIB$SIGNAL,0\nRET\n.END",
        ),
    ]);
    let alone = project.run(&["run", "p.mar"]);
    assert_eq!(alone.status, 2);
    assert_contains(
        &alone.stderr,
        "LIB$SPAWN is not defined; it is used in module P",
    );
    assert_eq!(project.run(&["run", "p.mar", "mine.mar"]).stderr, "");
    assert_eq!(
        outcome(&mut Command::new(build(&project, &["p.mar", "mine.mar"]))).stderr,
        ""
    );
}

#[test]
fn the_programs_of_the_corpus_run_both_ways() {
    let programs = [
        ("upcase", "", "A LINE\n"),
        (
            "sales",
            "",
            "BOLTS   +0000000000750\nTOTAL   +0000000000750\n",
        ),
        ("tally", "add 5 ta 7", "Tally: -2\n"),
        ("shares", "0", "0 cannot share\n"),
        ("number", "", ""),
        ("dueday", "15-feb-1996", "16-MAR-1996\n"),
    ];
    let source = |name| format!("{}/../corpus/{name}.mar", env!("CARGO_MANIFEST_DIR"));
    let sources = programs.map(|(name, ..)| source(name));
    let project = Project::new(&[
        ("input", "a Line\n"),
        ("list.txt", "x\n"),
        ("sales.dat", "BOLTS   \0\x3C\0\0\x25\x0C"),
    ]);
    let out = build(&project, &sources.each_ref().map(String::as_str)).with_file_name("");
    for (name, arguments, expected) in programs {
        for mut command in [
            project.command(&["run", &source(name), "--"]),
            Command::new(out.join(name)),
        ] {
            let input = File::open(project.path().join("input")).unwrap();
            let ended = outcome(
                command
                    .arg(arguments)
                    .current_dir(project.path())
                    .stdin(input),
            );
            assert_eq!(
                (ended.stdout.as_str(), ended.status),
                (expected, 0),
                "{name}: {}",
                ended.stderr
            );
        }
    }
    assert_eq!(project.read("list.txt"), "   1    1 x\n");
    assert_eq!(project.read("list.txt;1"), "x\n");
}
