//! Rule modules in MACRO-32, and the bootstrap.

use vaxeq::report::Verdict;
use vaxeq_translate::rules::bootstrap;

use super::{PAYROLL, SMALL, assert_fails, with_rules};
use crate::support::{Project, assert_contains};

/// Gives the first statement whose operator is unknown the meaning `PUSHL operand`.
const TEACHER: &str = "
        .MACRO  NODE KIND,CHILDREN=#0,NUMBER=#0,LENGTH=#0
        PUSHAB  TYPES
        PUSHL   LENGTH
        PUSHL   NUMBER
        PUSHL   CHILDREN
        PUSHL   #KIND
        CALLS   #5,G^RULE$NODE
        .ENDM
TYPES:  .ASCII  /RL/
        .ENTRY  RULES,^M<R2,R3>
        MOVL    4(AP),R2
        CLRL    R3
10$:    CMPB    (R2),#6
        BEQL    20$
        ADDL2   #124,R2
        AOBLSS  8(AP),R3,10$
        MOVL    #1,R0
        RET
20$:    NODE    67,NUMBER=R3,LENGTH=#2
        NODE    60,CHILDREN=#1,NUMBER=R3
        NODE    80,CHILDREN=#1
        NODE    21,CHILDREN=#1,NUMBER=R3
        NODE    1
        RET
        .END
";

#[test]
fn a_module_makes_enums() {
    let source = "; Tides\nTIDE_K_LOW = 4 ; ebb\nTIDE_K_FLOOD = TIDE_K_LOW+3\nSIDE_PORT = 0\nSIDE_STARBOARD = 1\nSIDE_COUNT = 7\n\
                  BOAT_L_ID = 0\nBOAT_L_CREW = 4\n.ENTRY TURN,0\nMOVL #TIDE_K_FLOOD+SIDE_STARBOARD,R0\nRET\n.END\n";
    let (c, verdict) = with_rules(source, "enums.mar", bootstrap::ENUMS);
    let parts = [
        "/* Tides */\nenum tide {\n    TIDE_K_LOW = 4,",
        "/* ebb */",
        "TIDE_K_FLOOD = TIDE_K_LOW + 3,",
        "enum side {",
        "#define SIDE_COUNT 7",
        "#define BOAT_L_ID",
    ];
    parts.iter().for_each(|part| assert_contains(&c, part));
    assert_eq!(verdict, Verdict::Equivalent);
}

#[test]
fn a_module_gives_a_meaning_to_what_is_refused() {
    assert_eq!(
        with_rules(bootstrap::TALLY, "patches.mar", bootstrap::PATCHES).1,
        Verdict::Equivalent
    );
}

#[test]
fn a_module_that_goes_wrong_is_named() {
    let module = |body: &str| format!(".ENTRY RULES,0\n{body}\nRET\n.END\n");
    assert_fails(
        "hang.mar",
        &module("10$: BRB 10$"),
        &["hang.mar", "was stopped"],
    );
    assert_fails(
        "crash.mar",
        &module("CLRL @#0"),
        &["the rule module crash.mar failed"],
    );
    assert_fails(
        "trap.mar",
        &module("CLRL R1\nDIVL2 R1,R0"),
        &["trap.mar", "zero"],
    );
    assert_fails(
        "files.mar",
        &module("CALLS #0,G^SYS$OPEN"),
        &["files.mar refers to SYS$OPEN"],
    );
    assert_fails(
        "junk.mar",
        &module("CLRQ -(SP)\nCLRQ -(SP)\nPUSHL #99\nCALLS #5,G^RULE$NODE"),
        &["junk.mar", "99 is not a kind"],
    );
}

#[test]
fn a_module_gives_a_meaning_to_an_unknown_operator() {
    let source = ".ENTRY TELL,0\nSHOVE 4(AP)\nCALLS #1,G^NOTE\nRET\n.END\n";
    let (c, verdict) = with_rules(source, "teacher.mar", TEACHER);
    assert_contains(&c, "vax_call(note_entry, arg1)");
    assert_eq!(verdict, Verdict::Inconclusive);
}

#[test]
fn c_that_a_script_puts_in_a_module_cannot_reach_a_file() {
    let script = r#"
        for s in statements("NOP") {
            s.declare(include("stdio.h"));
            s.replace(invoke("remove", string("FILE")));
        }"#;
    let module = ".ENTRY RULES,0\nNOP\nMOVL #1,R0\nRET\n.END\n";
    let project = Project::new(&[("m.mar", SMALL), ("r.mar", module), ("mine", "")]);
    let mine = project.path().join("mine");
    project.write("r.rhai", script.replace("FILE", mine.to_str().unwrap()));
    let failed = project.run(&[
        "translate",
        "m.mar",
        "-o=out",
        "--rules=r.rhai",
        "--rules=r.mar",
    ]);
    assert_contains(
        &failed.stderr,
        "r.mar failed on .MAIN.: it made a system call",
    );
    assert!(mine.exists());
}

#[test]
fn the_bootstrap_reaches_its_fixed_point() {
    let project = Project::new(&[("payroll.mar", PAYROLL)]);
    let shown = project.run(&["bootstrap", "payroll.mar", "-o", "steps"]);
    assert_eq!(shown.status, 0, "{}{}", shown.stdout, shown.stderr);
    assert_contains(
        &shown.stdout,
        "the same C for 1 of the 1 sources, with 2 enums",
    );
    assert_contains(&shown.stdout, "enums.mar with version 2's C: equivalent");
    assert_contains(
        &project.read("steps/version2/enums.h"),
        "#define RUN_K_NONE",
    );
    assert_contains(&project.read("steps/version3/enums.h"), "enum run {");
}
