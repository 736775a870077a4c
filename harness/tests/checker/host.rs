//! The wrappers for host code, called by real C and Fortran programs.

use crate::examples::example;
use crate::support::{Outcome, Project, assert_contains, can_build, has_tool, outcome};

const SANITIZED: &str = "-O0 -fsanitize=address,undefined -fno-sanitize-recover=all";

fn project() -> Project {
    Project::new(&[
        ("library.mar", include_str!("../host/library.mar")),
        ("numerics.mar", include_str!("../host/numerics.mar")),
        ("caller.c", include_str!("../host/caller.c")),
        ("caller.f90", include_str!("../host/caller.f90")),
        ("vaxeq.toml", include_str!("../host/vaxeq.toml")),
    ])
}

fn shell(project: &Project, commands: &str) -> Outcome {
    outcome(&mut project.shell(commands))
}

/// Gives the output of commands that must succeed with nothing to complain of.
#[track_caller]
fn quietly(project: &Project, commands: &str) -> String {
    let Outcome {
        status,
        stdout,
        stderr,
    } = shell(project, commands);
    assert_eq!((status, stderr.as_str()), (0, ""), "{commands}");
    stdout
}

fn make(compiler: &str, flags: &str) -> String {
    format!("make -sBC out CC={compiler} CFLAGS='-Wall -Wextra -Werror {flags}'")
}

#[test]
fn c_calls_with_its_own_memory() {
    let project = project();
    quietly(&project, "vaxeq translate library.mar -o out");
    let builds = [("clang", SANITIZED), ("gcc", "-O0 -m32")];
    let builds = builds
        .into_iter()
        .filter(|(compiler, flags)| can_build(compiler, flags));
    for (compiler, flags) in builds.chain([("cc", "-O1")]) {
        let link =
            format!("{compiler} -Wall -Wextra -Werror {flags} -Iout caller.c out/*.o -pthread");
        let printed = quietly(
            &project,
            &format!("{} && {link} && ./a.out", make(compiler, flags)),
        );
        assert_eq!(printed, "passed\ngoodbye\n", "{compiler} {flags}");
    }
    for (how, message) in [
        ("divide", "%SYSTEM-F-INTDIV"),
        ("nan", "%SYSTEM-F-ROPRAND"),
        ("overrun", "OVERRUN: arg1 was written outside its length"),
        ("keep", "KEEP: arg1 must be resident"),
        ("long", "SKIP: arg1 has a length over 65535"),
    ] {
        let failed = shell(&project, &format!("./a.out {how}"));
        assert_eq!(
            (failed.status, failed.stdout.as_str()),
            (1, "goodbye\n"),
            "{how}"
        );
        assert_contains(&failed.stderr, message);
    }
}

#[test]
fn fortran_calls_as_it_did_on_the_vax() {
    let project = project();
    project.write("empty.f90", "end\n");
    quietly(&project, "vaxeq translate numerics.mar --fortran -o out");
    let can_link = |flags: &&str| {
        has_tool("gfortran") && shell(&project, &format!("gfortran {flags} empty.f90")).status == 0
    };
    for flags in [SANITIZED, "-O1 -m32"].into_iter().filter(can_link) {
        let link = format!("gfortran {flags} -fdollar-ok caller.f90 out/*.o");
        assert_eq!(
            quietly(
                &project,
                &format!("{} && {link} && ./a.out", make("gcc", flags))
            ),
            "passed\n"
        );
    }
}

#[test]
fn the_manuals_fortran_example() {
    if has_tool("gfortran") {
        let block = |words| example("docs/host.md", words);
        let project = Project::new(&[
            ("stats.mar", &block(".ENTRY")),
            ("use.f90", &block("integer blanks")),
        ]);
        assert_eq!(shell(&project, &block("gfortran -f")).status, 0);
    }
}

#[test]
fn an_unknown_length_is_asked_for_with_lines_to_paste() {
    let source = ".ENTRY WALK,0\nMOVQ 4(AP),R0\n1$: ADDL2 R1,R0\nTSTB (R0)\nBNEQ 1$\nRET\n.END\n";
    let project = Project::new(&[
        ("m.mar", source),
        (
            "use.c",
            "#include \"m.h\"\nvoid f(void) { walk_host(\"\", 1); }\n",
        ),
    ]);
    let asked = project.run(&["translate", "m.mar", "-o", "out"]);
    assert_eq!(asked.status, 0);
    let lines = asked.stderr.split_once('\n').unwrap().1;
    assert_contains(
        lines,
        "(m.mar:4)\n[cases.m.routines.WALK]\narguments = [\"?\", \"?\"]\n",
    );
    assert_contains(&shell(&project, "cc -c -Iout use.c").stderr, "walk_host");

    project.write("vaxeq.toml", format!("version = 1\n{lines}"));
    let unanswered = project.run(&["translate", "m.mar", "-o", "out"]);
    assert_eq!(unanswered.status, 2);
    assert_contains(
        &unanswered.stderr,
        "in the settings of WALK: `?` is not one of",
    );

    project.write(
        "vaxeq.toml",
        format!(
            "version = 1\n{}",
            lines.replace("\"?\", \"?\"", "\"string\", \"value\"")
        ),
    );
    quietly(
        &project,
        "vaxeq translate m.mar -o out && cc -Werror -c -Iout use.c",
    );
}

#[test]
fn wrappers_leave_the_translation_and_its_check_alone() {
    let project = project();
    project.write("vaxeq.toml", "version = 1\n[cases.m.routines.TWICE]\narguments = [\"f_floating(1)\"]\nresult = \"f_floating\"\n");
    project.write(
        "m.mar",
        ".ENTRY TWICE,0\nADDF3 @4(AP),@4(AP),R0\nRET\n.ENTRY TWICE_HOST,0\nRET\n.END\n",
    );
    quietly(
        &project,
        "vaxeq translate m.mar --fortran -o out && make -sC out CFLAGS=-Werror",
    );
    assert_contains(
        &project.read("out/m.host.h"),
        "float twice_host__(const float *arg1);",
    );
    assert!(!project.read("out/m.c").contains("vax_invoke"));
    let case = project.check(&["--c", "out/m.c", "--trials", "200"]);
    assert_eq!(case.verdict.to_string(), "equivalent");
}
