//! `vaxeq init`.

use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains};

#[test]
fn init_finds_libraries_ports_and_headers() {
    let project = Project::new(&[
        ("t/src/A$1.MAR;3", "V: ONE\n.END\n"),
        ("t/src/both.mar", "V: ONE\n TWO\n.END\n"),
        ("t/src/both.c", "int v[] = {1, 2};"),
        ("t/src/hopeless.mar", "THREE\n.END\n"),
        ("t/macros/first.mar", ".MACRO ONE\n.LONG 1\n.ENDM\n"),
        ("t/macros/other.mar", ".MACRO OTHER\n.ENDM\n"),
        ("t/macros/second.mar", ".MACRO TWO\n.LONG 2\n.ENDM\n"),
        ("t/port/a$1.c", "#include \"v.h\"\n"),
        ("t/include/v.h", "int v = 1;\n"),
    ]);
    let outcome = project.run(&["init", "t"]);
    assert_contains(&outcome.stdout, "3 cases, 2 with C of their own, 1 that");
    let written = project.read("t/vaxeq.toml");
    insta::assert_snapshot!(written);
    let report = project.report(&["check", "t", "--require-c"]);
    let verdicts: Vec<_> = report
        .cases
        .iter()
        .map(|case| (case.name.as_str(), case.verdict))
        .collect();
    assert_eq!(
        verdicts,
        [
            ("src/A$1", Verdict::Equivalent),
            ("src/both", Verdict::Equivalent),
            ("src/hopeless", Verdict::Error)
        ]
    );

    project.write("t/vaxeq.toml", "mine");
    assert_eq!(
        (
            project.run(&["init", "t"]).status,
            project.read("t/vaxeq.toml").as_str()
        ),
        (2, "mine")
    );
    assert_contains(&project.run(&["init", "t/port"]).stderr, "no .mar file");
}
