//! Code that is hard to translate does the same in C, within a module and between modules.

use std::process::Command;

use vaxeq::report::Verdict;

use crate::support::Project;

#[test]
fn each_idiom_is_equivalent() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/idioms");
    let flags = "--cflags=-O1 -Wall -Wextra -Werror";
    let report = Project::new(&[]).report(&["check", folder, "--trials", "2000", flags]);
    assert_eq!(report.cases.len(), 5);
    for case in report.cases {
        assert_eq!(case.verdict, Verdict::Equivalent, "{case:#?}");
    }
}

const CALLER: &str = "
        .ENTRY  MAIN,^M<R2,R6,R7,R11>
        MOVL    #40,R11
        MOVL    #5,R7
        CALLS   #0,G^ADD_BASE           ; Takes R11 and changes R7
        CMPL    R7,#45
        BNEQ    90$
        MOVL    #1,R6
        JSB     G^SKIP_IF_ODD
        BRB     90$
        CMPL    #1,#2
        JSB     G^IS_LESS               ; Takes the flags
        BLBC    R2,90$
        PUSHL   #0
        PUSHL   #0
        CALLS   #2,10$
        CMPL    R0,#2
        BNEQ    90$
        MOVL    #1,R0
        RET
10$:    .WORD   0
        CALLS   #0,G^CALLERS_COUNT
        RET
90$:    CLRL    R0
        RET
        .END    MAIN
";

const CALLEES: &str = "
        .ENTRY  ADD_BASE,^M<>
        ADDL2   R11,R7
        RET
        .ENTRY  CALLERS_COUNT,^M<>
        MOVZBL  @8(FP),R0
        RET
SKIP_IF_ODD::
        BLBC    R6,10$
        ADDL2   #2,(SP)
10$:    RSB
IS_LESS::
        BLSS    10$
        CLRL    R2
        RSB
10$:    MOVL    #1,R2
        RSB
        .END
";

/// It succeeds only if each access finds what the VAX linker puts beside the psect.
const OVERHANGS: &str = "
        .PSECT  FIRST,NOEXE,WRT
SHORT:  .WORD   5
        .PSECT  SECOND,NOEXE,WRT
NEXT:   .LONG   ^X11223344
        .PSECT  CODE,NOWRT
        .ENTRY  MAIN,^M<R2>
        CLRL    R0
        CMPL    SHORT,#^X33440005       ; Into the next psect
        BNEQ    90$
        MOVL    #-1,SHORT
        CMPW    NEXT,#-1
        BNEQ    90$
        CLRW    NEXT-2                  ; Into the one before
        CMPL    SHORT,#^XFFFF0000
        BNEQ    90$
        MOVQ    G^LETTERS,R1            ; Past the end of another module's
        CMPL    R1,#^A/AB/
        BNEQ    90$
        ADDL3   #1,R2,R0
90$:    RET
        .END    MAIN
";

const LETTERS: &str = "
        .PSECT  TEXT,NOEXE,NOWRT
LETTERS:: .ASCII /AB/
        .END
";

/// A program of two modules succeeds on the interpreter, and as C.
#[track_caller]
fn assert_succeeds_both_ways(main: &str, other: &str) {
    let project = Project::new(&[("main.mar", main), ("other.mar", other)]);
    assert_eq!(project.run(&["run", "main.mar", "other.mar"]).status, 0);
    let translate = ["translate", "main.mar", "other.mar", "-o", "out"];
    assert_eq!(project.run(&translate).status, 0);
    let out = project.path().join("out");
    let mut make = Command::new("make");
    let made = make
        .arg("-C")
        .arg(&out)
        .arg("CFLAGS=-Wall -Wextra -Werror")
        .output()
        .unwrap();
    assert!(made.status.success(), "{made:?}");
    assert!(Command::new(out.join("main")).status().unwrap().success());
}

#[test]
fn modules_translated_together_keep_their_own_conventions() {
    assert_succeeds_both_ways(CALLER, CALLEES);
}

#[test]
fn an_access_that_leaves_its_psect_finds_what_it_would_on_the_vax() {
    assert_succeeds_both_ways(OVERHANGS, LETTERS);
}
