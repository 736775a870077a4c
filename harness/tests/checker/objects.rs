//! Object files and libraries under `run` and `check --object`.

#[path = "../../../vax/tests/vms/writer.rs"]
#[allow(dead_code)]
mod writer;

use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains};
use writer::*;

const SOURCE: &str =
    ".TITLE FEE\n.IDENT /V1/\n.PSECT CODE,PIC,LONG\n.ENTRY FEE,0\nADDL3 #5,4(AP),R0\nRET\n.END\n";

/// `FEE` as it was shipped: it adds 5, and then 1 more if it is `patched`.
fn shipped(patched: bool) -> Vec<Record> {
    let increment: &[u8] = if patched { &[0xD6, 0x50] } else { &[] };
    let code = [&[0, 0, 0xC1, 5, 0xAC, 4, 0x50], increment, &[4]].concat();
    let declarations = [psect("CODE", code.len() as u32), entry_point("FEE", 0, 0)];
    module("FEE", &declarations, &[immediate(&code)])
}

fn project(patched: bool) -> Project {
    let project = Project::new(&[
        ("fee.mar", SOURCE),
        ("port/five.c", "unsigned fee(unsigned n) { return n + 5; }"),
        ("port/six.c", "unsigned fee(unsigned n) { return n + 6; }"),
    ]);
    project.write("FEE.OBJ;2", variable_length(&shipped(patched)));
    let member = Member {
        name: "FEE".into(),
        symbols: vec!["FEE"],
        records: shipped(patched),
    };
    project.write("fees.olb", library(1, &[member], false));
    project
}

#[test]
fn objects_and_libraries_run() {
    let project = project(true);
    project.write(
        "main.mar",
        ".ENTRY MAIN,0\nPUSHL #1\nCALLS #1,G^FEE\nRET\n.END MAIN",
    );
    for file in ["FEE.OBJ;2", "fees.olb"] {
        assert_contains(
            &project
                .run(&["run", file, "--call", "fee", "--arg", "1"])
                .stdout,
            "(7)",
        );
        assert_eq!(project.run(&["run", "main.mar", file]).status, 0);
    }
    project.write("cut.obj", &variable_length(&shipped(true))[..70]);
    assert_contains(&project.run(&["run", "cut.obj"]).stderr, "cut.obj: damaged");
}

#[test]
fn a_source_that_assembles_to_its_object_passes() {
    for object in ["FEE.OBJ;2", "fees.olb"] {
        assert_eq!(
            project(false)
                .run(&["check", "fee.mar", "--object", object, "--trials", "200"])
                .status,
            0
        );
    }
}

#[test]
fn the_object_is_the_original_and_the_stale_line_is_reported() {
    let project = project(true);
    for (c, verdict) in [
        (&["--c", "port/six.c"][..], Verdict::Equivalent),
        (&["--c", "port/five.c"], Verdict::Differs),
    ] {
        let report = project.report(
            &[
                &[
                    "check",
                    "fee.mar",
                    "--object",
                    "FEE.OBJ;2",
                    "--trials",
                    "200",
                ],
                c,
            ]
            .concat(),
        );
        let case = &report.cases[0];
        assert_eq!(
            (case.verdict, case.routines[0].verdict),
            (Verdict::Differs, verdict),
            "{c:?}"
        );
        assert_contains(
            &case.findings[0].message,
            "The object has `INCL R0` before this",
        );
        assert_eq!(case.findings[0].vax_place.as_ref().unwrap().line, 6);
    }
    let translated = project.report(&[
        "check", "fee.mar", "--object", "fees.olb", "--trials", "200",
    ]);
    assert_eq!(translated.cases[0].routines[0].verdict, Verdict::Differs);
}
