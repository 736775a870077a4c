//! The cache: an unchanged case is not compiled again, and any change that could matter is seen.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::support::{Outcome, Project, assert_contains, outcome};

/// A case that passes, with a compiler that counts its runs.
fn project() -> Project {
    let project = Project::new(&[
        ("m.mar", ".LIBRARY /DEFS/\nV: VALUE\n.END\n"),
        ("defs.mar", ".MACRO VALUE\n.LONG N\n.ENDM\n"),
        ("m.c", "#include \"n.h\"\n#include <k.h>\nint v = N + K;\n"),
        ("second/n.h", "#include \"deep.h\"\n"),
        ("second/deep.h", "#ifndef N\n#define N 1\n#endif\n"),
        ("system/k.h", "#define K 0\n"),
        ("first/.keep", ""),
        ("flags", "-O0"),
        (
            "vaxeq.toml",
            "version = 1\ncc = './count'\ncflags = '-isystem system @flags'\ninclude = ['first', 'second']\ndefines = { N = 1 }\n",
        ),
    ]);
    project.script(
        "count",
        "case \"$*\" in *m.c*) echo >> runs;; esac; exec cc $HIDDEN_FLAGS \"$@\"",
    );
    project
}

/// The outcome, and whether the case was compiled.
fn run(project: &Project, adjust: impl FnOnce(&mut Command) -> &mut Command) -> (Outcome, bool) {
    project.write("runs", "");
    let outcome = outcome(adjust(&mut project.command(&[
        "check",
        "m.mar",
        "--format=json",
    ])));
    (outcome, !project.read("runs").is_empty())
}

fn status(project: &Project) -> (i32, bool) {
    let (outcome, compiled) = run(project, |command| command);
    (outcome.status, compiled)
}

fn entries(project: &Project) -> Vec<PathBuf> {
    fs::read_dir(project.path().join(".cache"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

#[test]
fn an_unchanged_case_gives_the_same_report_without_compiling() {
    let project = project();
    let [(cold, compiled_cold), (warm, compiled_warm)] =
        [(); 2].map(|()| run(&project, |command| command));
    assert_eq!(
        (cold.status, compiled_cold, compiled_warm),
        (0, true, false)
    );
    assert_eq!(cold.stdout, warm.stdout);
    project.write("report.json", "");
    project.write("second/deep.h", project.read("second/deep.h"));
    assert!(!run(&project, |command| command.arg("--jobs=3")).1);
    assert!(run(&project, |command| command.arg("--no-cache")).1);
}

#[test]
fn a_change_to_any_file_is_seen() {
    let project = project();
    let changes = [
        ("m.mar", "V: .LONG 2\n.END\n"),
        ("defs.mar", ".MACRO VALUE\n.LONG 2\n.ENDM\n"),
        ("DEFS.MAR;2", ".MACRO VALUE\n.LONG 2\n.ENDM\n"),
        ("m.c", "int v = 2;"),
        ("second/deep.h", "#ifndef N\n#define N 2\n#endif\n"),
        ("system/k.h", "#define K 1\n"),
        ("flags", "-DN=22"),
        (
            "vaxeq.toml",
            &project.read("vaxeq.toml").replace("N = 1", "N = 2"),
        ),
        // New files that hide the ones that were read.
        ("n.h", "#define N 2\n"),
        ("first/n.h", "#define N 2\n"),
        ("first/k.h", "#define K 1\n"),
    ];
    for (name, text) in changes {
        assert_eq!(status(&project).0, 0, "before {name}");
        let path = project.path().join(name);
        let before = fs::read(&path);
        project.write(name, text);
        assert_eq!(status(&project), (1, true), "{name}");
        before
            .map_or_else(|_| fs::remove_file(&path), |bytes| fs::write(&path, bytes))
            .unwrap();
    }
}

#[test]
fn a_change_to_the_options_environment_or_tools_is_seen() {
    let project = project();
    assert_eq!(
        [status(&project), status(&project)],
        [(0, true), (0, false)]
    );
    for option in [
        "--seed=2",
        "--trials=5",
        "--min-coverage=50",
        "--sanitize",
        "--cflags=-O1",
        "--define=M=1",
        "--runner=env",
    ] {
        assert!(run(&project, |command| command.arg(option)).1, "{option}");
    }
    for (name, value) in [
        ("CFLAGS", "-DN=2"),
        ("CPATH", "first"),
        ("LIBRARY_PATH", "first"),
        ("QEMU_CPU", "max"),
        ("HIDDEN_FLAGS", "-fpack-struct"),
    ] {
        assert!(
            run(&project, |command| command.env(name, value)).1,
            "{name}"
        );
    }

    let copy = project.path().join("other-build");
    assert!(
        Command::new("cp")
            .arg(env!("CARGO_BIN_EXE_vaxeq"))
            .arg(&copy)
            .status()
            .unwrap()
            .success()
    );
    project.write("runs", "");
    outcome(
        Command::new(copy)
            .current_dir(project.path())
            .env("VAXEQ_CACHE_DIR", ".cache")
            .env_remove("CFLAGS")
            .args(["check", "m.mar"]),
    );
    assert_ne!(project.read("runs"), "");

    assert_eq!(status(&project), (0, false));
    project.script(
        "count",
        "case \"$*\" in *m.c*) echo >> runs; exec cc -DN=2 \"$@\";; esac; exec cc \"$@\"",
    );
    assert_eq!(status(&project), (1, true));
}

#[test]
fn a_change_that_keeps_the_size_and_date_is_seen() {
    let project = project();
    project.script("bin/as", "exec /usr/bin/as \"$@\" # 1");
    let run = |before: &str| {
        project.write("runs", "");
        outcome(&mut project.shell(&format!("{before}\nvaxeq check m.mar")));
        !project.read("runs").is_empty()
    };
    assert_eq!([run(""), run("")], [true, false]);
    for (file, edit) in [
        ("second/deep.h", "s/N 1/N 2/"),
        ("flags", "s/O0/O1/"),
        ("count", "s/; exec/;\texec/"),
        ("bin/as", "s/# 1/# 2/"),
    ] {
        assert!(
            run(&format!(
                "cp -p {file} old; sed -i '{edit}' {file}; touch -r old {file}"
            )),
            "{file}"
        );
    }
}

#[test]
fn a_change_to_rules_a_given_library_or_a_routines_settings_is_seen() {
    let project = project();
    fs::remove_file(project.path().join("m.c")).unwrap();
    project.write(
        "m.mar",
        "V: VALUE\n.ENTRY F,0\n MOVL 4(AP),R0\n RET\n.END\n",
    );
    project.write("rules.rhai", "");
    let compiles = || {
        run(&project, |command| {
            command.args(["--rules=rules.rhai", "--library=defs.mar", "--trials=5"])
        })
        .1
    };
    assert_eq!([compiles(), compiles()], [true, false]);
    for (file, more) in [
        ("rules.rhai", "// more"),
        ("defs.mar", "; more"),
        ("vaxeq.toml", "routines.F.assume = ['arg1 > 0']"),
    ] {
        project.write(file, project.read(file) + more);
        assert_eq!([compiles(), compiles()], [true, false], "{file}");
    }
}

/// A limit on the size of files makes the write of an entry fail half way, as a full disk does.
#[test]
fn an_entry_that_does_not_fit_leaves_nothing_behind() {
    let project = project();
    project.write(
        "m.mar",
        "; A long source makes a long entry.\n".repeat(30_000) + "V: .LONG 2\n",
    );
    let outcome = outcome(&mut project.shell("trap '' XFSZ; ulimit -f 1000; vaxeq check m.mar"));
    assert_eq!((outcome.status, outcome.stderr.as_str()), (1, ""));
    assert_eq!(entries(&project).len(), 0);
    assert_eq!(
        [status(&project), status(&project)],
        [(1, true), (1, false)]
    );
}

#[test]
fn what_cannot_be_watched_is_not_kept() {
    let project = project();
    project.write("m.c", "#if __has_include(\"later.h\")\n#endif\nint v = 1;");
    assert_eq!([status(&project), status(&project)], [(0, true); 2]);

    // The header is edited just after the compiler has read it for the last time.
    project.write("m.c", "#include \"deep.h\"\nint v = N;");
    project.script("count", "cc \"$@\" || exit; case \"$*\" in *-include*m.c*) echo >> runs; echo '#define N 2' > second/deep.h;; esac");
    assert_eq!([status(&project), status(&project)], [(0, true), (1, true)]);
}

#[test]
fn a_damaged_or_unwritable_cache_only_costs_time() {
    let project = project();
    project.write("m.c", "int v = 2;");
    assert_eq!(status(&project), (1, true));
    let entry = entries(&project).remove(0);
    let whole = fs::read_to_string(&entry).unwrap();
    for damaged in [
        "",
        &whole[..whole.len() / 2],
        &whole.replace("\"kind\":\"data\"", "\"kind\":\"missing\""),
    ] {
        fs::write(&entry, damaged).unwrap();
        assert_eq!(
            [status(&project), status(&project)],
            [(1, true), (1, false)]
        );
    }
    for folder in ["m.c", "m.c/below"] {
        let (outcome, compiled) = run(&project, |command| command.env("VAXEQ_CACHE_DIR", folder));
        assert_eq!(
            (outcome.status, compiled, outcome.stderr.as_str()),
            (1, true, "")
        );
    }
}

#[test]
fn the_oldest_entries_go_when_the_bound_is_passed() {
    let project = project();
    project.write(".cache/old.verdict", vec![0; 1 << 20]);
    project.write(".cache/not-ours", vec![0; 1 << 20]);
    run(&project, |command| command.env("VAXEQ_CACHE_MB", "1"));
    assert_eq!(entries(&project).len(), 2);
    assert!(!project.path().join(".cache/old.verdict").exists());
    let (misspelt, _) = run(&project, |command| command.env("VAXEQ_CACHE_MB", "1G"));
    assert_contains(&misspelt.stderr, "VAXEQ_CACHE_MB must be a whole number");
    assert_eq!(status(&project), (0, false));
}

#[test]
fn a_killed_run_resumes_and_two_runs_can_share() {
    let project = Project::new(&[]);
    for name in ["a", "b", "c"] {
        project.write(&format!("{name}.mar"), "V: .LONG 1\n");
        project.write(&format!("{name}.c"), "int v = 1;");
    }
    project.script(
        "count",
        "case \"$*\" in *' '[abc].c) echo \"${*##* }\" | tail -c 4 >> runs;; esac\n\
        case \"$*\" in *c.c) if rm doom; then kill -9 $PPID; exit; fi;; esac; exec cc \"$@\"",
    );
    let check = |more: &[&str]| {
        let mut command = project.command(
            &[
                &[
                    "check",
                    "a.mar",
                    "b.mar",
                    "c.mar",
                    "--cc=./count",
                    "--jobs=1",
                ],
                more,
            ]
            .concat(),
        );
        command
            .env("TMPDIR", project.path())
            .stdout(std::process::Stdio::null())
            .spawn()
            .unwrap()
    };
    project.write("doom", "");
    assert_eq!(check(&[]).wait().unwrap().code(), None);
    project.write("runs", "");
    assert!(check(&[]).wait().unwrap().success());
    assert_eq!(project.read("runs"), "c.c\n");

    let both = [check(&["--seed=2"]), check(&["--seed=2"])];
    assert_eq!(both.map(|mut run| run.wait().unwrap().success()), [true; 2]);
    project.write("runs", "");
    assert!(check(&["--seed=2"]).wait().unwrap().success());
    assert_eq!(project.read("runs"), "");
}
