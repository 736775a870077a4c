//! C that misbehaves is a finding for its routine, and harms nothing else.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains, can_build};

const SOURCE: &str = "
        .ENTRY  F,^M<>
        MOVL    4(AP),@8(AP)
        RET
        .ENTRY  SOUND,^M<>
        MOVL    #1,R0
        RET";

fn project(fault: &str) -> Project {
    let headers = "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n";
    Project::pair(
        SOURCE,
        &format!(
            "{headers}int sound(void) {{ return 1; }}\nvoid f(int n, int *out) {{ *out = n; if (n == 7) {{ {fault} }} }}"
        ),
    )
}

#[test]
fn each_fault_is_named_and_the_run_goes_on() {
    for (fault, message) in [
        ("*(volatile int *)8 = 1;", "crashes (SIGSEGV)"),
        ("f(n, out);", "crashes (SIGSEGV)"),
        ("abort();", "crashes (SIGABRT)"),
        ("for (;;);", "never returns"),
        ("exit(0);", "the C calls exit"),
        ("printf(\"%d\", n);", "the C calls printf"),
        ("fopen(\"left-behind\", \"w\");", "the C calls fopen"),
        (
            "for (;;) memset(malloc(1 << 20), 1, 1 << 20);",
            "The original finishes, and the C",
        ),
        ("out[-1] = 0;", "Before the start of out"),
        ("memset(out + 1, 0, 100000);", "out"),
    ] {
        let case = project(fault).check(&[]);
        let verdicts: Vec<Verdict> = case
            .routines
            .iter()
            .map(|routine| routine.verdict)
            .collect();
        assert_eq!(verdicts, [Verdict::Differs, Verdict::Equivalent], "{fault}");
        let example = &case.routines[0].counterexamples[0];
        assert_contains(&example.finding.message, message);
        assert_eq!(example.input[0], "F(n=7, out)", "{fault}");
    }
}

#[test]
fn memory_that_is_never_freed_is_no_difference() {
    assert_eq!(
        project("*(char *)malloc(1 << 20) = 1;")
            .check(&["--trials", "200000"])
            .verdict,
        Verdict::Equivalent
    );
}

#[test]
fn the_sanitizers_find_what_happens_to_work() {
    for (fault, message) in [
        (
            "volatile int big = 2147483647; big += n;",
            "signed integer overflow",
        ),
        (
            "volatile char *p = malloc(n); (void)p[n];",
            "heap-buffer-overflow",
        ),
    ] {
        let project = project(fault);
        assert_eq!(project.check(&[]).verdict, Verdict::Equivalent);
        if can_build("cc", "-fsanitize=address,undefined") {
            assert_contains(&project.check(&["--sanitize"]).findings[0].message, message);
        }
    }
}

#[test]
fn ctrl_c_leaves_no_file_and_no_process() {
    let project = project("");
    let scratch = project.path().join("scratch");
    std::fs::create_dir(&scratch).unwrap();
    let mut command = project.command(&["check", "m.mar", "--trials", "4000000000"]);
    let mut child = command
        .env("TMPDIR", &scratch)
        .stdout(Stdio::null())
        .spawn()
        .unwrap();
    let drivers = || {
        let programs = std::fs::read_dir("/proc")
            .unwrap()
            .filter_map(|entry| std::fs::read_link(entry.ok()?.path().join("exe")).ok());
        programs
            .filter(|program| program.starts_with(&scratch))
            .count()
    };
    let becomes = |wanted: fn(usize) -> bool| {
        let pause = || std::thread::sleep(std::time::Duration::from_millis(20));
        (0..6000).any(|_| wanted(drivers()) || (pause(), false).1)
    };
    let started = becomes(|count| count > 0);
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    child.wait().unwrap();
    assert!(started && becomes(|count| count == 0));
    assert_eq!(std::fs::read_dir(&scratch).unwrap().count(), 0);
}
