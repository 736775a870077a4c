//! `vaxeq run`: results, exit statuses, the trace and fault reports.

use serde_json::{Value, json};

use crate::support::{Project, assert_contains};

const ROUTINES: &str = "\
\t.PSECT\tDATA,NOEXE
COUNT:\t.LONG\t5
\t.PSECT\tCODE,NOWRT
\t.ENTRY\tDIFFERENCE,^M<R2>
\tSUBL3\t8(AP),4(AP),R0
\tINCL\tCOUNT
\tRET
DOUBLE::ADDL2\tR1,R1
\tRSB
OLD::\t.WORD\t0
\tMOVL\t(AP),R0
\tRET
\t.ENTRY\tOUTER,^M<>
\tCALLS\t#0,INNER
\tRET
\t.ENTRY\tINNER,^M<R4>
\tBSBB\tFETCH
\tRET
FETCH:\tPUSHL\tR1
\tMOVL\t12(R4),R0\t; R4 is zero
\tRSB
\t.ENTRY\tFOREVER,^M<>
10$:\tBRB\t10$
\t.ENTRY\tDEEPER,^M<>
\tCALLS\t#0,DEEPER
\t.END
";

fn routines() -> Project {
    Project::new(&[("m.mar", ROUTINES)])
}

fn json(project: &Project, options: &[&str]) -> (i32, Value) {
    let outcome = project.run(&[&["run", "m.mar", "--format=json"], options].concat());
    (
        outcome.status,
        serde_json::from_str(&outcome.stdout).unwrap(),
    )
}

#[test]
fn a_routine_is_called_as_it_expects() {
    let project = routines();
    let (status, report) = json(
        &project,
        &["--call", "difference", "--arg", "-2", "--arg", "0x10"],
    );
    assert_eq!((status, &report["version"]), (0, &json!(1)));
    assert_eq!(report["outcome"], "returned");
    assert_eq!(
        report["registers"],
        json!([-18i32 as u32, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0])
    );
    assert_eq!(
        (&report["instructions"], &report["output"]),
        (&json!(3), &json!(""))
    );

    let (_, subroutine) = json(&project, &["--call", "DOUBLE", "--arg", "1", "--arg", "21"]);
    assert_eq!(subroutine["registers"][1], 42);
    let (_, with_word_mask) = json(&project, &["--call", "OLD", "--arg", "7", "--arg", "7"]);
    assert_eq!(with_word_mask["registers"][0], 2);
}

#[test]
fn a_program_succeeds_when_its_status_is_odd() {
    let main = ".ENTRY GO,0\nJSB G^SET\nRET\n.END GO\n";
    let project = Project::new(&[
        ("a.mar", "SET:: MOVL #STATUS,R0\nRSB\n.END\n"),
        ("b.mar", main),
    ]);
    for (define, status) in [("STATUS=1", 0), ("STATUS=44", 1)] {
        let outcome = project.run(&["run", "a.mar", "b.mar", "--define", define]);
        assert_eq!((outcome.status, outcome.stdout.as_str()), (status, ""));
    }
}

#[test]
fn the_trace_shows_each_line_and_what_it_changed() {
    let outcome = routines().run(&[
        "run",
        "m.mar",
        "--call=DIFFERENCE",
        "--arg=2",
        "--arg=3",
        "--trace",
    ]);
    let lines: Vec<&str> = outcome.stderr.lines().collect();
    assert_eq!(lines.len(), 3);
    assert_contains(lines[0], "m.mar:5  SUBL3 8(AP),4(AP),R0");
    assert_contains(lines[0], "R0=FFFFFFFF PSW=N--C");
    assert_contains(lines[1], "[COUNT]=00000006");
    assert_contains(&outcome.stdout, "0xFFFFFFFF");
}

#[test]
fn a_fault_names_its_condition_line_and_callers() {
    let project = routines();
    let outcome = project.run(&["run", "m.mar", "--call=OUTER"]);
    assert_eq!(outcome.status, 1);
    assert_contains(&outcome.stderr, "access violation reading address 0000000C");
    assert_contains(
        &outcome.stderr,
        "  at FETCH+2, m.mar:20: MOVL 12(R4),R0\n  \
         called from INNER+2, m.mar:17: BSBB FETCH\n  \
         called from OUTER+2, m.mar:14: CALLS #0,INNER\n",
    );
    let (_, report) = json(&project, &["--call=OUTER"]);
    assert_eq!(
        (&report["exception"], &report["stack"][0]["line"]),
        (&json!("access_violation"), &json!(20))
    );
}

#[test]
fn runaways_are_stopped() {
    let project = routines();
    let (status, report) = json(&project, &["--call=FOREVER", "--limit=100000"]);
    assert_eq!((status, &report["outcome"]), (1, &json!("limit")));
    assert_eq!(
        (&report["instructions"], &report["stack"][0]["line"]),
        (&json!(100_000), &json!(23))
    );
    let outcome = project.run(&["run", "m.mar", "--call=DEEPER"]);
    assert_contains(&outcome.stderr, "stack has overflowed");
    assert!(outcome.stderr.lines().count() < 50);
}

#[test]
fn what_cannot_be_run_is_an_error() {
    let project = routines();
    for (options, message) in [
        (&[][..], "transfer address"),
        (&["--call=ABSENT"], "no module has a routine named ABSENT"),
        (&["--call=COUNT"], "COUNT is the label of data"),
        (&["--call=OLD", "--arg=ten"], "not a 32-bit number"),
        (&["none.mar"], "cannot read none.mar"),
    ] {
        let outcome = project.run(&[&["run", "m.mar"], options].concat());
        assert_eq!(outcome.status, 2);
        assert_contains(&outcome.stderr, message);
    }
}

#[test]
fn a_program_that_calls_no_library_routine_still_has_its_conditions_handled() {
    let source = "\
        .ENTRY GO,0\nMOVAB HANDLER,(FP)\nDIVL3 #0,#44,R0\nRET\n\
        .ENTRY HANDLER,0\nMOVL #1,R0\nRET\n.END GO\n";
    let outcome = Project::new(&[("m.mar", source)]).run(&["run", "m.mar"]);
    assert_eq!(outcome.status, 1);
    assert_contains(&(outcome.stdout + &outcome.stderr), "ABORT");
}

#[test]
fn output_is_kept_when_a_program_returns_without_a_stack() {
    let source = "TEXT: .ASCID /kept/\n.ENTRY GO,0\nPUSHAQ TEXT\nCALLS #1,G^LIB$PUT_OUTPUT\n\
                  CLRL SP\nJMP @16(FP)\n.END GO\n";
    let outcome = Project::new(&[("m.mar", source)]).run(&["run", "m.mar"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (2, "kept\n"));
    assert_contains(&outcome.stderr, "its stack lost");
}
