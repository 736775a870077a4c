//! Bad input gets a message that names its cause, and status 2. Nothing is left behind.

use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::{Project, assert_contains, outcome};

#[test]
fn each_error_names_its_cause_and_place() {
    let project = Project::pair("V: .LONG 1", "int v = 1;");
    project.write("binary", [0x7F, b'E', b'L', b'F', 0, 1, 2, 0xFF, 0, 0, 3]);
    project.write("syntax.mar", "\n MOVL R0\n");
    project.write("broken.c", "\nint v = ;\n");
    project.write("alone.mar", "V: .LONG 1\n");
    project.write("empty/readme", "");
    let errors: [(&[&str], &str); 12] = [
        (&["absent.mar"], "cannot read absent.mar"),
        (&["binary"], "binary"),
        (&["syntax.mar"], "syntax.mar:2"),
        (&["empty"], "no .mar file"),
        (&["m.mar", "--c", "absent.c"], "cannot read absent.c"),
        (&["m.mar", "--c", "empty"], "cannot read empty"),
        (&["m.mar", "--c", "binary"], "binary is not C source"),
        (&["m.mar", "--c", "broken.c"], "broken.c:2"),
        (&["m.mar", "--cc", "no-such-cc"], "cannot run `no-such-cc`"),
        (&["m.mar", "--cflags=-fno-such-flag"], "-fno-such-flag"),
        (&["m.mar", "--cflags='"], "quotation is not closed"),
        (&["alone.mar", "--require-c"], "no alone.c beside"),
    ];
    for (arguments, message) in errors {
        let outcome = project.run(&[&["check"], arguments].concat());
        assert_eq!(outcome.status, 2, "{arguments:?}");
        assert_contains(&(outcome.stdout + &outcome.stderr), message);
    }
    let without_compiler = outcome(
        project
            .command(&["check", "m.mar"])
            .env("PATH", "/nonexistent"),
    );
    assert_eq!(without_compiler.status, 2);
    assert_contains(&without_compiler.stdout, "install a C compiler");
}

#[test]
fn an_interrupted_run_leaves_no_file_or_process() {
    let project = Project::pair("V: .LONG 1", "int v = 1;");
    project.write("tmp/.keep", "");
    let leftovers = || {
        std::fs::read_dir(project.path().join("tmp"))
            .unwrap()
            .count()
            - 1
    };
    let run = |cc: &str| {
        project
            .command(&["check", "m.mar", "--cc", cc])
            .env("TMPDIR", project.path().join("tmp"))
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    assert!(run("cc").wait().unwrap().success());
    assert_eq!(leftovers(), 0);

    project.script(
        "slow",
        "case \"$*\" in *m.c*) echo $$ > new; mv new pid; exec sleep 100;; esac; exec cc \"$@\"",
    );
    let mut vaxeq = run("./slow");
    wait_until(|| project.path().join("pid").exists());
    assert!(leftovers() > 0);
    kill_process(Pid::from_child(&vaxeq), Signal::INT).unwrap();
    assert!(!vaxeq.wait().unwrap().success());
    assert_eq!(leftovers(), 0);
    let status = format!("/proc/{}/stat", project.read("pid").trim());
    wait_until(|| std::fs::read_to_string(&status).map_or(true, |status| status.contains(") Z ")));
}

fn wait_until(done: impl Fn() -> bool) {
    let mut waits = (0..3000).map(|_| std::thread::sleep(Duration::from_millis(20)));
    while !done() {
        waits.next().expect("it happens within a minute");
    }
}
