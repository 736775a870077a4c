//! Trees of modules: `vaxeq init`, and constants that one module takes from another.

use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains, brief};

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

#[test]
fn a_constant_of_another_module_is_used_only_where_it_is_unambiguous() {
    let project = Project::pair(
        "V: .LONG LIMIT\n.ENTRY F,0\n MOVZBL #LIMIT,R0\n RET",
        "int v = 40; int f(void) { return 40; }",
    );
    let check = || {
        project
            .report(&["check", "m.mar", "--trials=20"])
            .cases
            .remove(0)
    };
    project.write("one.mar", "LIMIT == 40\n");
    project.write("rubbish.mar", "NONSENSE\n");
    let case = check();
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_contains(
        &case.notes[0].message,
        "LIMIT is taken to be 40, as one.mar defines it",
    );

    project.write("two.mar", "LIMIT == 50\n");
    let case = check();
    assert_eq!(
        (case.verdict, brief(&case.findings)),
        (Verdict::Inconclusive, vec!["missing LIMIT".into()])
    );
    project.write(
        "vaxeq.toml",
        format!("version = 1\n{}", case.findings[0].hint.as_ref().unwrap()),
    );
    assert_eq!(check().verdict, Verdict::Equivalent);

    project.write("one.mar", "LIMIT == 41\n");
    assert_eq!(brief(&check().findings)[0], "data V 41 40");
}
