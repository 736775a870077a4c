//! The VMS library, through the programs in `tests/programs`, each of which holds its own results.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;
use std::process::Command;

use vaxeq_vax::vms::library;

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
        ("sub/cards.dat", "123\r\n456"),
        ("p.cld", include_str!("../programs/commands.cld")),
        ("own.cld", include_str!("../programs/own.cld")),
        ("p.msg", include_str!("../programs/commands.msg")),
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
    check_with(source, &[], status)
}

fn check_with(source: &str, others: &[&str], status: i32) -> [Project; 2] {
    let files = [&["p.mar", "--library", "macros.mar"], others].concat();
    let interpreted = project(source);
    let run = interpreted.command(&[&["run"], &files[..], &["--"]].concat());
    behaves(&interpreted, run, source, status);
    let translated = project(source);
    let mut program = Command::new(build(&translated, &files));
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
fn an_unwind_counts_the_frames_of_procedures_without_handlers() {
    check(include_str!("../programs/depth.mar"), 0);
}

#[test]
#[cfg_attr(not(target_arch = "x86_64"), ignore = "it expects a reason mask")]
fn an_instruction_that_faults_is_tried_again() {
    check(include_str!("../programs/retries.mar"), 0);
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
fn command_definitions_and_message_files() {
    let source = include_str!("../programs/commands.mar");
    check_with(source, &["p.cld", "own.cld", "p.msg"], 1);
}

#[test]
fn a_faulty_definition_or_message_file_is_named_with_its_line() {
    for (name, text, message) in [
        (
            "a.msg",
            "\nLOST <text>",
            "a.msg: line 2: LOST needs a .FACILITY",
        ),
        ("a.msg", ".FACILITY A,4000", "expected a number up to 2047"),
        (
            "a.msg",
            ".FACILITY A,1\nB/ERROR <text",
            "line 2: expected `>`, found the end of the line",
        ),
        (
            "a.cld",
            "DEFINE VERB A\nQUALIFER B",
            "line 2: QUALIFER is not one of",
        ),
        (
            "a.cld",
            "DEFINE VERB A QUALIFIER B SYNTAX=C",
            "SYNTAX C is never defined",
        ),
        (
            "a.cld",
            "DEFINE VERB A QUALIFIER B PLACEMENT=LOCAL",
            "only PLACEMENT=GLOBAL",
        ),
    ] {
        let ended = Project::new(&[(name, text)]).run(&["asm", name]);
        assert_eq!(ended.status, 2);
        assert_contains(&ended.stderr, message);
    }
}

#[test]
fn the_manual_lists_just_the_routines_that_there_are() {
    let manual = include_str!("../../../docs/library.md");
    let mut sections = manual.split("\n## ");
    let table = sections
        .find(|section| section.starts_with("Routines"))
        .unwrap();
    let names = table.split('`').skip(1).step_by(2);
    let in_full = |name: &str| {
        name.strip_prefix('$')
            .map_or(name.to_owned(), |rest| format!("SYS${rest}"))
    };
    let listed: BTreeSet<_> = names.map(in_full).collect();
    let modules = library::SOURCES
        .iter()
        .map(|source| source.assemble().module);
    let symbols = modules.flat_map(|module| module.symbols);
    let defined = symbols.filter(|symbol| symbol.global && symbol.value.is_some());
    let defined: BTreeSet<_> = defined.map(|symbol| symbol.name).collect();
    assert!(defined.iter().all(|name| library::provides(name)));
    let public = defined
        .into_iter()
        .filter(|name| !name.contains("$$"))
        .collect();
    let wrong: Vec<_> = listed.symmetric_difference(&public).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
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
        "LIB$SPAWN is not defined; it is used in module P\n    by MAIN at p.mar:3",
    );
    assert_eq!(project.run(&["run", "p.mar", "mine.mar"]).stderr, "");
    assert_eq!(
        outcome(&mut Command::new(build(&project, &["p.mar", "mine.mar"]))).stderr,
        ""
    );
}

/// `check corpus` shows that the C does the same.
#[test]
fn the_programs_of_the_corpus_do_their_jobs() {
    let project = Project::new(&[
        ("input", "a Line\n"),
        ("in.txt", "a Record\n"),
        ("list.txt", "x\n"),
        ("sales.dat", "BOLTS   \0\x3C\0\0\x25\x0C"),
    ]);
    for (name, arguments, expected) in [
        ("upcase", "", "A LINE\n"),
        (
            "sales",
            "",
            "BOLTS   +0000000000750\nTOTAL   +0000000000750\n",
        ),
        ("tally", "add 5 ta 7", "Tally: -2\n"),
        ("shares", "0", "0 cannot share\n"),
        ("number", "", ""),
        ("recase", "", ""),
        ("dueday", "15-feb-1996", "16-MAR-1996\n"),
    ] {
        let source = format!("{}/../corpus/{name}.mar", env!("CARGO_MANIFEST_DIR"));
        let input = File::open(project.path().join("input")).unwrap();
        let ended = outcome(
            project
                .command(&["run", &source, "--", arguments])
                .stdin(input),
        );
        assert_eq!(
            (ended.stdout.as_str(), ended.status),
            (expected, 0),
            "{}",
            ended.stderr
        );
    }
    assert_eq!(project.read("OUT.TXT"), "A RECORD\n");
    assert_eq!(project.read("list.txt"), "   1 x\n");
    assert_eq!(project.read("list.txt;1"), "x\n");
}

#[test]
fn a_missing_routine_can_be_supplied_in_c() {
    let manual = include_str!("../../../docs/library.md");
    let (_, example) = manual.split_once("```c\n").unwrap();
    let program = ".ENTRY MAIN,0\nPUSHAQ T\nCALLS #1,G^LIB$DO_COMMAND\nRET\nT: .ASCID /echo hello/\n.END MAIN";
    let project = Project::new(&[
        ("p.mar", program),
        ("out/mine.c", example.split_once("```").unwrap().0),
    ]);
    let translation = project.run(&["translate", "p.mar", "-o", "out"]);
    assert_contains(
        &translation.stderr,
        "LIB$DO_COMMAND, used by p (MAIN at p.mar:3)",
    );
    let ended = outcome(&mut project.shell("make -sC out CFLAGS=-O0 LDLIBS=mine.c && out/p"));
    assert_eq!(ended.stdout, "hello\n", "{}", ended.stderr);
    // It has only what shows an exception or a failure status.
    assert!(project.path().join("out/vms_conditions.c").exists());
    assert!(!project.path().join("out/vms_files.c").exists());
}
