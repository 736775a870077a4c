//! `vaxeq translate`: what it writes, what it refuses to, and the programs that `make` builds.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use crate::support::{Outcome, Project, assert_contains, can_build, outcome};

const COUNTER: &str = "TOTAL:: .LONG 7\n.END\n";

fn translate(project: &Project, files: &[&str]) -> Outcome {
    project.run(&[&["translate", "-o", "out"], files].concat())
}

fn listing(project: &Project) -> Vec<String> {
    let entries = fs::read_dir(project.path().join("out"))
        .into_iter()
        .flatten();
    let mut names: Vec<_> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[track_caller]
fn make(project: &Project, compiler: &str, flags: &str) {
    let mut make = Command::new("make");
    make.current_dir(project.path())
        .args(["-sBC", "out", &format!("CC={compiler}")]);
    let made = outcome(make.arg(format!("CFLAGS=-Wall -Wextra -Werror {flags}")));
    assert_eq!((made.status, made.stderr.as_str()), (0, ""));
}

/// The first module is a program, which must succeed both interpreted and in C.
#[track_caller]
fn assert_succeeds(modules: &[(&str, &str)], builds: &[(&str, &str)]) {
    let project = Project::new(modules);
    let files: Vec<&str> = modules.iter().map(|(name, _)| *name).collect();
    assert_eq!(project.run(&[&["run"], &files[..]].concat()).status, 0);
    let translated = translate(&project, &files);
    assert_eq!((translated.status, translated.stderr.as_str()), (0, ""));
    let available = builds
        .iter()
        .filter(|(compiler, flags)| can_build(compiler, flags));
    for (compiler, flags) in available.chain(&[("cc", "-O0")]) {
        make(&project, compiler, flags);
        let program = project
            .path()
            .join("out")
            .join(files[0].trim_end_matches(".mar"));
        assert_eq!(
            outcome(&mut Command::new(program)).status,
            0,
            "{compiler} {flags}"
        );
    }
}

#[test]
fn its_own_files_are_replaced_but_not_once_edited() {
    let project = Project::new(&[("m.mar", COUNTER)]);
    assert_eq!(translate(&project, &["m.mar"]).status, 0);
    project.write("m.mar", COUNTER.replace('7', "8"));
    assert_eq!(translate(&project, &["m.mar"]).status, 0);
    assert_contains(&project.read("out/m.c"), "total = 8");

    let (source, edited) = (
        project.read("out/m.c"),
        project.read("out/m.h") + "/* mine */\n",
    );
    project.write("out/m.h", &edited);
    project.write("m.mar", COUNTER.replace('7', "9"));
    let refused = translate(&project, &["m.mar"]);
    assert_eq!(refused.status, 2);
    assert_contains(&refused.stderr, "m.h has been edited");
    assert_eq!(
        (project.read("out/m.c"), project.read("out/m.h")),
        (source, edited)
    );
}

#[test]
fn a_foreign_file_or_link_stops_all_writing() {
    let project = Project::new(&[("m.mar", COUNTER), ("out/Makefile", "mine\n")]);
    std::os::unix::fs::symlink("../elsewhere", project.path().join("out/m.c")).unwrap();
    let refused = translate(&project, &["m.mar"]);
    assert_eq!(refused.status, 2);
    assert_contains(&refused.stderr, "Makefile was not written by vaxeq");
    assert_contains(&refused.stderr, "m.c was not written by vaxeq");
    assert_eq!(listing(&project), ["Makefile", "m.c"]);
    assert_eq!(project.read("out/Makefile"), "mine\n");
}

#[test]
fn a_bad_module_leaves_nothing_and_does_not_stop_the_others() {
    let project = Project::new(&[
        ("good.mar", COUNTER),
        ("bad.mar", "A: .LONG 0 ; LBLSTR start\n.END\n"),
    ]);
    assert_eq!(translate(&project, &["bad.mar"]).status, 2);
    assert!(!project.path().join("out").exists());
    let mixed = translate(&project, &["missing.mar", "bad.mar", "good.mar"]);
    assert_eq!(mixed.status, 2);
    assert_contains(&mixed.stderr, "cannot read missing.mar");
    assert_contains(&mixed.stderr, "bad.mar:1");
    assert!(
        listing(&project)
            .iter()
            .all(|name| !name.starts_with("bad"))
    );
    assert_contains(&project.read("out/good.c"), "total = 7");
}

#[test]
fn two_files_cannot_share_a_stem() {
    let project = Project::new(&[("a/m.mar", COUNTER), ("b/m.mar", COUNTER)]);
    let refused = translate(&project, &["a/m.mar", "b/m.mar"]);
    assert_eq!(refused.status, 2);
    assert_contains(&refused.stderr, "would both become m.c");
}

#[test]
fn a_folder_gathers_modules_and_names_what_a_program_lacks() {
    let main = ".ENTRY GO,0\nSUBL3 #6,TOTAL,R0\nRET\n.END GO\n";
    let project = Project::new(&[("all.mar", main), ("$(x) 'y.mar", COUNTER)]);
    assert_contains(
        &translate(&project, &["all.mar"]).stderr,
        "TOTAL, used by all",
    );
    assert_eq!(translate(&project, &["$(x) 'y.mar"]).stderr, "");
    make(&project, "gcc", "");
    assert_eq!(
        outcome(&mut Command::new(project.path().join("out/all"))).status,
        0
    );
}

#[test]
fn modules_link_as_they_do_on_the_vax() {
    let main = "
        .WEAK   ABSENT
        .MACRO  EXPECT  A,B,?OK
        CMPL    A,B
        BEQL    OK
        CLRL    R0
        RET
OK:     .ENDM
        .PSECT  SHARED,OVR,GBL,LONG
FIRST:  .LONG   5
SECOND: .BLKL   1
        .PSECT  STEPS,LONG
STEPS:
        .PSECT  DATA,LONG
HOOK:   .ADDRESS TWICE,ABSENT,HIGH+4
SPAN:   .WORD   HIGH-LOW,LIMIT
        .PSECT  CODE,NOWRT
        .ENTRY  GO,^M<R2>
        EXPECT  LOW+4,#22
        EXPECT  @HOOK+8,#33
        EXPECT  HOOK+4,#0
        EXPECT  SPAN,#<9@16>+4
        EXPECT  #LIMIT,#9
        EXPECT  STEPS+4,#200
        EXPECT  SECOND,#6
        CALLS   #0,@HOOK
        EXPECT  FIRST,#10
        MOVL    #SS$_NORMAL,R0
        RET
        .END    GO";
    let one = "
LIMIT == 9
        .PSECT  DATA,LONG
LOW::   .LONG   11
HIGH::  .LONG   22
        .LONG   33
        .PSECT  STEPS,LONG
        .LONG   100
        .END";
    let two = "
        .PSECT  SHARED,OVR,GBL,LONG
VALUE:  .BLKL   1
        .LONG   6,7
        .PSECT  STEPS,LONG
        .LONG   200
        .PSECT  CODE,NOWRT
        .ENTRY  TWICE,0
        MULL2   #2,VALUE
        RET
        .END";
    let builds = [
        ("gcc", "-O2 -flto -Wno-lto-type-mismatch"),
        ("clang", "-O2"),
        ("gcc", "-O0 -m32"),
    ];
    assert_succeeds(
        &[("main.mar", main), ("one.mar", one), ("two.mar", two)],
        &builds,
    );
}

#[test]
fn psects_that_are_measured_against_each_other_keep_their_order() {
    let source = "
        .PSECT  LIST_C,NOEXE,NOWRT
LAST:
        .PSECT  LIST_B,NOEXE,NOWRT
        .BYTE   1,2,3
        .PSECT  LIST_A,NOEXE,NOWRT
FIRST:
        .PSECT  DATA,NOEXE
LENGTH: .WORD   LAST-FIRST
        .PSECT  CODE,NOWRT
        .ENTRY  GO,0
        MOVAB   FIRST,R1
        MOVZBL  2(R1),R0
        SUBW2   LENGTH,R0
        BEQL    10$
        MNEGL   #1,R0
10$:    INCL    R0
        RET
        .END    GO";
    assert_succeeds(&[("list.mar", source)], &[("gcc", "-O2"), ("clang", "-O2")]);
}

#[test]
fn names_and_text_that_mean_something_to_c_stay_as_they_are() {
    let source = "
; */ #error ??/
NULL = 1        ; trailing \\
EOF = 2
A$B = 3
A_B = 4
A.B = 5
__LINE__ = 6
INT::   .LONG   NULL+EOF        ; /* \u{e9}\u{202e}
ERRNO:  .ASCII  |??/\"\\*/|<0>|1|
WRITE:: .LONG   A$B*A_B*A.B
VAX:    .LONG   __LINE__
R0_:    .LONG   0
X_ENTRY: .LONG  0
        .PSECT  LINUX,NOWRT
        .ENTRY  X,0
        ADDL3   INT,WRITE,R0
        ADDL2   VAX,R0
        ADDB2   ERRNO+2,R0
        ADDB2   ERRNO+8,R0
        SUBL2   #3+60+6+47+49,R0
        BNEQ    MALLOC
        INCL    R0
        RET
MALLOC:: CLRL   R0
        RET
        .END    X";
    assert_succeeds(
        &[("stdio.mar", source)],
        &[("gcc", "-O1"), ("clang", "-O1")],
    );
}

/// Each equate is made of earlier ones, sizes and edge values, and is also stored at each width.
fn random_equates(random: &mut fastrand::Rng) -> String {
    const EDGES: [&str; 12] = [
        "0",
        "1",
        "2",
        "7",
        "31",
        "32",
        "-1",
        "-3",
        "^X7FFFFFFF",
        "^X80000000",
        "^A/ab/",
        "SIZE",
    ];
    let mut source = "TEXT: .ASCII /abcde/\nSIZE = .-TEXT\n".to_owned();
    for index in 0..600 {
        let term = |random: &mut fastrand::Rng| match random.u8(..5) {
            0 | 1 if index > 0 => format!(
                "{}E{}",
                ["", "-", "^C"][random.usize(..3)],
                random.usize(..index)
            ),
            _ => format!("<{}>", EDGES[random.usize(..EDGES.len())]),
        };
        let mut expression = term(random);
        for _ in 0..random.u8(..3) {
            let operator = b"+-*/@&!\\"[random.usize(..8)] as char;
            _ = write!(expression, "{operator}{}", term(random));
        }
        _ = writeln!(
            source,
            "E{index} = {expression}\nL{index}: .LONG E{index},{expression}\n.WORD E{index}&^XFFFF\n.BYTE E{index}!-128"
        );
    }
    source + ".END\n"
}

#[test]
fn any_expression_has_the_same_value_in_c() {
    let project = Project::new(&[("m.mar", &random_equates(&mut fastrand::Rng::with_seed(1)))]);
    assert_eq!(translate(&project, &["m.mar"]).status, 0);
    let builds = [("cc", "-O0"), ("clang", "-m32")].into_iter();
    for (compiler, flags) in builds.filter(|(compiler, flags)| can_build(compiler, flags)) {
        make(&project, compiler, flags);
        let case = project.layout(&["--cc", compiler, "--cflags", flags]);
        assert_eq!(crate::support::brief(&case.findings), [""; 0]);
        assert_eq!(case.layout.compared().1, 601);
    }
}
