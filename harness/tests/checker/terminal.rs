//! What a run of many cases prints: progress, failures as they come, the summary, and colour.

use crate::support::{Project, assert_contains, has_tool, outcome};

/// `a` differs and `b` passes.
fn project() -> Project {
    Project::new(&[
        ("a.mar", "V: .LONG 1"),
        ("a.c", "int v = 2;"),
        ("b.mar", "V: .LONG 1"),
        ("b.c", "int v = 1;"),
    ])
}

#[test]
fn a_failure_is_shown_before_the_next_case_is_compiled() {
    let project = project();
    project.script(
        "spy",
        "case \"$*\" in *' b.c') cp log seen;; esac; exec cc \"$@\"",
    );
    outcome(&mut project.shell("vaxeq check . --jobs=1 --cc=./spy 2> log"));
    assert_contains(&project.read("seen"), "differs       a against a.c");
    assert_contains(&project.read("seen"), "V starts as 1 on the VAX");
}

#[test]
fn a_terminal_gets_an_estimate_and_colour_and_a_pipe_gets_neither() {
    const RED: &str = "\x1B[31m";
    let project = project();
    let run = |command: &str| {
        let mut shell = project.shell(command);
        outcome(
            shell
                .env("TERM", "xterm")
                .env_remove("NO_COLOR")
                .env_remove("CLICOLOR_FORCE"),
        )
        .stdout
    };
    assert!(!run("vaxeq check . 2>&1").contains('\x1B'));
    assert_contains(&run("CLICOLOR_FORCE=1 vaxeq check ."), RED);
    if has_tool("script") {
        let on_terminal =
            "script -qc 'stty cols 100 rows 24; vaxeq check . --no-cache --jobs=1' /dev/null";
        let shown = run(on_terminal);
        assert_contains(&shown, "1/2 cases, 1 failing, 0 cached, about ");
        assert_contains(&shown, RED);
        let plain = run(&format!("NO_COLOR=1 {on_terminal}"));
        assert_contains(&plain, "differs ");
        assert!(!plain.contains(RED));
    }
}

#[test]
fn many_failures_end_with_the_worst_and_what_to_do() {
    let project = project();
    for number in 0..12 {
        project.write(&format!("z{number:02}.mar"), "NONSENSE\n.END\n");
    }
    let shown = project.run(&["check", "."]).stdout;
    assert_eq!(shown.matches("1 | NONSENSE").count(), 9);
    assert_contains(
        &shown,
        "error         z11\n              z11.mar does not assemble: ",
    );
    let (_, summary) = shown.split_once("Next: ").unwrap();
    insta::assert_snapshot!(summary);
    assert_eq!(
        project
            .run(&["check", ".", "--verbose"])
            .stdout
            .matches("1 | NONSENSE")
            .count(),
        12
    );
}
