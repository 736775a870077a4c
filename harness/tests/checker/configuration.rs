//! `vaxeq.toml`.

use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains, brief};

#[test]
fn the_hints_of_a_report_can_be_pasted() {
    let source = "SLOT: .BYTE 0\nACCT$BAL:: .LONG 5\n.ENTRY POST,0\n RET";
    let project = Project::pair(
        source,
        "static int slot; int balance = 5; void post_entry(void) { slot++; }",
    );
    let first = project.run(&["layout", "m.mar"]);
    assert_eq!(first.status, 1);
    let hints = first
        .stdout
        .split_once("`version = 1`):\n")
        .unwrap()
        .1
        .split_once("\n\n")
        .unwrap()
        .0;
    project.write("vaxeq.toml", format!("version = 1\n{hints}"));
    let case = project.layout(&[]);
    assert_eq!(
        (case.verdict, case.layout.compared().0),
        (Verdict::Equivalent, 2)
    );
    assert_contains(&case.notes[0].message, "Accepted");

    project.write(
        "m.c",
        "static long long slot; int balance = 5; void post_entry(void) { slot++; }",
    );
    assert_eq!(brief(&project.layout(&[]).findings), ["size SLOT 1 8"]);
}

#[test]
fn stated_partners() {
    let source =
        "MAX = 4\nMIN = 1\nTCB_L_A = 0\nTCB_W_B = 4\nS: .WORD 0\nX: .WORD 0\nY: .WORD 0\nDEAD: RSB";
    let c = "#define CEILING 5\n#define MIN 2\nstruct task { int one, two; }; struct { short w, q, p; } s;";
    let project = Project::pair(source, c);
    project.write("vaxeq.toml", "version = 1\n[pair]\nmax = 'CEILING'\nMIN = ''\nDEAD = ''\nTCB = 'task'\nX = 's.p'\nY = 's.q'\n");
    let expected = [
        "size TCB_W_B 2 4",
        "size TCB 6 8",
        "offset Y 4 2",
        "offset X 2 4",
        "equate MAX 4 5",
    ];
    assert_eq!(brief(&project.layout(&[]).findings), expected);
}

#[test]
fn a_case_adds_to_the_projects_settings_from_any_folder() {
    let project = Project::new(&[
        (
            "vaxeq.toml",
            "\u{FEFF}version = 1\r\nsources = ['src']\r\nexclude = ['src/old']\r\ninclude = ['inc']\r\ncflags = '-DA=1'\r\n\
          defines = { n = 2 }\r\n[cases.'src/M']\r\nc = ['port/x.c']\r\ncflags = '-DB=2'\r\n",
        ),
        ("src/m.mar", "V: .LONG N+1\n.END\n"),
        ("src/old/gone.mar", "NONSENSE\n"),
        ("other/unlisted.mar", "NONSENSE\n"),
        ("port/x.c", "#include <v.h>\n"),
        ("inc/v.h", "int v = A + B;\n"),
    ]);
    for path in ["vaxeq.toml", ".", "src", "src/m.mar"] {
        let report = project.report(&["layout", path]);
        assert_eq!(
            (report.verdict, report.cases.len()),
            (Verdict::Equivalent, 1),
            "{path}"
        );
    }
    let inside = crate::support::outcome(
        project
            .command(&["layout", "m.mar"])
            .current_dir(project.path().join("src")),
    );
    assert_contains(&inside.stdout, "equivalent    m against ../port/x.c");
    assert_eq!(project.run(&["layout", ".", "--define", "N=3"]).status, 1);
}

#[test]
fn mistakes_are_errors_that_say_what_was_meant() {
    let project = Project::pair("V: .LONG 0", "int v;");
    let mistakes = [
        ("version = 1\ncflag = '-O2'", "did you mean `cflags`?"),
        (
            "version = 1\n[[cases.m.accept]]\nsymbl = 'V'",
            "did you mean `symbol`?",
        ),
        ("version = 1\n[cases.mm]", "did you mean `m`?"),
        ("version = 1\n[cases.m.pair]\nVV = 'v'", "did you mean `V`?"),
        ("version = 2\nnovel = 1", "reads only `version = 1`"),
        ("cc = 'gcc'", "must be `version = 1`"),
        ("version = 1\ncc = ", "line 2"),
        (
            "version = 1\n[cases.m]\nsources = ['x']",
            "belong at the top",
        ),
    ];
    for (text, message) in mistakes {
        project.write("vaxeq.toml", text);
        let outcome = project.run(&["check", "m.mar"]);
        assert_eq!(outcome.status, 2, "{text}");
        assert_contains(&(outcome.stderr + &outcome.stdout), message);
    }
}
