//! Our own translation is measured like any other C, fresh or after a user has edited it.

use vaxeq::report::{Origin, Verdict};

use crate::support::{Project, assert_contains, brief};

const SOURCE: &str = "
HDR::   .ASCII  /TAG/
COUNT:  .WORD   7
        .ADDRESS NAME
HDRSIZ = .-HDR
NAME:   .ASCID  /name/
        .END
";

fn translated() -> Project {
    let project = Project::new(&[("m.mar", SOURCE)]);
    assert_eq!(project.run(&["translate", "m.mar", "-o", "out"]).status, 0);
    project
}

#[track_caller]
fn edit(project: &Project, file: &str, from: &str, to: &str) {
    let text = project.read(file);
    assert_contains(&text, from);
    project.write(file, text.replacen(from, to, 1));
}

#[test]
fn a_fresh_translation_and_its_copy_are_alike() {
    let project = translated();
    let (fresh, copy) = (
        project.layout(&[]),
        project.layout(&["--c", "out/m.c", "--c", "out/vaxrt.c"]),
    );
    assert_eq!(
        (fresh.verdict, fresh.c.unwrap().origin),
        (Verdict::Equivalent, Origin::Translated)
    );
    assert_eq!(
        (copy.verdict, &copy.layout),
        (Verdict::Equivalent, &fresh.layout)
    );
    assert_eq!(fresh.layout.compared(), (1, 1));
}

#[test]
fn edits_to_a_copy_are_found() {
    let project = translated();
    edit(&project, "out/m.c", "\"TAG\"", "\"TUG\"");
    assert_eq!(
        brief(&project.layout(&["--c", "out/m.c"]).findings),
        ["data HDR+1 65 85"]
    );
    edit(&project, "out/m.h", "int16_t count", "int32_t count");
    edit(
        &project,
        "out/m.h",
        "#include",
        "#define _Static_assert(...)\n#include",
    );
    let findings = brief(&project.layout(&["--c", "out/m.c"]).findings);
    assert_eq!(findings[0], "size COUNT 2 4");
    assert!(
        findings.contains(&"equate HDRSIZ 9 11".into()),
        "{findings:?}"
    );
}

#[test]
fn an_edited_run_time_is_the_one_that_is_compiled() {
    let project = translated();
    project.write("out/vaxrt.c", "#error edited\n");
    assert_contains(
        &project.run(&["layout", "m.mar", "--c", "out/m.c"]).stdout,
        "#error edited",
    );
}

#[test]
fn a_recovered_record_is_compared_by_the_translators_names() {
    let source = "R$L_ALL = 0\nR$W_LOW = 0\nR$W_HIGH = 2\nR$W_KIND = 4\nR$W_LAST = 6\n.ENTRY F,0\n MOVL 4(AP),R1\n MOVW R$W_HIGH(R1),R$W_LAST(R1)\n RET\n.END\n";
    let project = Project::new(&[("m.mar", source)]);
    let fresh = project.layout(&[]);
    assert_eq!(
        (fresh.verdict, fresh.layout.compared().0),
        (Verdict::Equivalent, 1)
    );
}

#[test]
fn a_handler_is_a_routine_and_a_transfer_vector_is_not() {
    let source = ".PSECT VECTOR\n.MASK F\n JMP F+2\n.PSECT CODE\n.ENTRY F,0\n PUSHAB AST\n CALLS #1,@4(AP)\n RET\nAST: .WORD 0\n RET\n.END\n";
    let report = Project::new(&[("m.mar", source)]).report(&["check", "m.mar", "--trials=5"]);
    let names: Vec<_> = report.cases[0]
        .routines
        .iter()
        .map(|routine| routine.name.as_str())
        .collect();
    assert_eq!(names, ["F", "AST"]);
}
