//! Which cases a path holds, and which C each gets.

use vaxeq::report::{Origin, Verdict};

use crate::support::Project;

const ONE: &str = "V: .LONG 1\n.END\n";

#[test]
fn a_folder_holds_the_newest_of_each_source_in_any_letter_case() {
    let project = Project::new(&[
        ("t/A.MAR;2", "NONSENSE\n"),
        ("t/A.MAR;10", ONE),
        ("t/a.c", "int v = 1;"),
        ("t/sub/b.mar", ONE),
        ("t/sub/B.C;1", "int v = 2;"),
        ("t/.hidden/c.mar", "NONSENSE\n"),
        ("t/notes.txt", ""),
    ]);
    let report = project.report(&["layout", "t", "t/sub/b.mar"]);
    let cases: Vec<_> = report
        .cases
        .iter()
        .map(|case| {
            (
                case.name.as_str(),
                case.verdict,
                case.c.as_ref().unwrap().origin,
            )
        })
        .collect();
    assert_eq!(
        cases,
        [
            ("A", Verdict::Equivalent, Origin::Beside),
            ("sub/b", Verdict::Differs, Origin::Beside)
        ]
    );
}

#[test]
fn sources_with_one_stem_are_named_by_their_paths() {
    let project = Project::new(&[("x/m.txt", ONE), ("y/m.mar", ONE), ("port.c", "int v = 1;")]);
    let report = project.report(&["layout", "x/m.txt", "y/m.mar", "--c", "port.c"]);
    let names: Vec<_> = report.cases.iter().map(|case| case.name.as_str()).collect();
    assert_eq!(
        (names, report.verdict),
        (vec!["x/m.txt", "y/m.mar"], Verdict::Equivalent)
    );
}

#[test]
fn differs_outranks_error_which_outranks_inconclusive() {
    let project = Project::new(&[
        ("differs.mar", ONE),
        ("differs.c", "int v;"),
        ("error.mar", "NONSENSE\n"),
        ("inconclusive.mar", ONE),
        ("inconclusive.c", ""),
        ("same.mar", ONE),
        ("same.c", "int v = 1;"),
    ]);
    let sources = ["same.mar", "inconclusive.mar", "error.mar", "differs.mar"];
    let statuses = [1, 2, 3, 4].map(|count| {
        project
            .run(&[&["check"], &sources[..count]].concat())
            .status
    });
    assert_eq!(statuses, [0, 3, 2, 1]);
    let [one, many] = ["1", "4"].map(|jobs| project.run(&["check", ".", "--jobs", jobs]));
    assert_eq!(one.stdout, many.stdout);
}
