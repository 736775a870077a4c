//! `--shard` and `vaxeq report`.

use crate::support::{Project, assert_contains};

fn project() -> Project {
    let project = Project::new(&[("t/n.h", "#define N 1\n"), ("t/broken.mar", "NONSENSE\n")]);
    for case in 0..7 {
        project.write(
            &format!("t/m{case}.mar"),
            format!("V: .LONG {}\n", 1 + case / 6),
        );
        project.write(&format!("t/m{case}.c"), "#include \"n.h\"\nint v = N;");
    }
    project
}

fn shard(project: &Project, shard: &str, file: &str, options: &[&str]) {
    project.write(
        file,
        project
            .run(&[&["check", "t", "--format=json", "--shard", shard], options].concat())
            .stdout,
    );
}

#[test]
fn shards_merge_into_the_report_of_one_run() {
    let project = project();
    // There are more shards than cases, so some are empty.
    let files: Vec<_> = (1..=9).rev().map(|index| index.to_string()).collect();
    for file in &files {
        shard(&project, &format!("{file}/9"), file, &[]);
    }
    let files: Vec<_> = files.iter().map(String::as_str).collect();
    for format in ["--format=json", "--format=text"] {
        let whole = project.run(&["check", "t", format, "--html=whole.html"]);
        let merged = project.run(&[&["report", format, "--html=merged.html"], &files[..]].concat());
        assert_eq!((merged.status, merged.stdout), (1, whole.stdout));
    }
    assert_eq!(project.read("merged.html"), project.read("whole.html"));
}

#[test]
fn shards_that_are_not_one_whole_run_are_refused() {
    let project = project();
    shard(&project, "1/2", "one", &[]);
    shard(&project, "2/2", "two", &[]);
    shard(&project, "2/3", "of-three", &[]);
    shard(&project, "2/2", "seeded", &["--seed=5"]);
    project.write("t/n.h", "#define N 2\n");
    shard(&project, "2/2", "new-header", &[]);
    project.write("t/broken.mar", "RUBBISH\n");
    shard(&project, "2/2", "new-source", &[]);
    project.write("cut", &project.read("two")[..200]);
    project.write("future", "{\"version\": 2}");
    let refusals: [(&[&str], &str); 9] = [
        (&["one"], "missing: 2/2"),
        (&["one", "two", "two"], "shard 2/2 is repeated"),
        (&["one", "of-three"], "different runs"),
        (&["one", "seeded"], "options differ"),
        (&["one", "new-header"], "different versions of t/n.h"),
        (&["one", "new-source"], "different runs"),
        (&["one", "cut"], "cut is not a whole JSON report"),
        (&["one", "absent"], "cannot read absent"),
        (&["future"], "version 2"),
    ];
    for (files, message) in refusals {
        let outcome = project.run(&[&["report"], files].concat());
        assert_eq!(outcome.status, 2, "{files:?}");
        assert_contains(&outcome.stderr, message);
    }
    assert_contains(
        &project.run(&["check", "t", "--shard=3/2"]).stderr,
        "K from 1 to N",
    );
}
