//! The C is read alike from each compiler, level of optimisation, word size and DWARF version.

use std::process::Command;

use crate::support::{Project, assert_contains, brief, outcome};

const SOURCE: &str = "
DEV$L_UNIT = 0
DEV$V_BUSY = 30
DEV$V_MODE = 3
DEV$S_MODE = 7
LIMIT = 9
RED = 2
UNUSED: .LONG 1
FLAG:   .LONG 0
SPLIT:  .WORD 1
LATER:  .LONG 2
WHERE:  .ADDRESS LATER
        .ENTRY TOUCH,^M<>
        CALLS #0,G^LIB$SIGNAL
        RET";

const C: &str = "
#define LIMIT (sizeof(struct dev) + 2)
struct dev { uint32_t unit; unsigned low : 3, mode : 7, : 19, busy : 1; };
enum colour { BLUE = -1, RED = 3 };
static int32_t unused = 7, flag;
static struct { int16_t first; int32_t later; } split = {1, 2};
static const void *where = &split.first;
extern void lib$signal(const void *);
int touch(void) { int was = flag; flag = 1; lib$signal(0); return was + split.later++; }
int main(void) { return 0; }";

fn compilers() -> Vec<&'static str> {
    let is_installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let installed: Vec<_> = ["gcc", "clang"].into_iter().filter(is_installed).collect();
    assert!(!installed.is_empty());
    installed
}

#[test]
fn every_build_gives_the_same_findings() {
    let project = Project::pair(SOURCE, C);
    let narrow = if cfg!(target_arch = "x86_64") {
        "-m32"
    } else {
        ""
    };
    let builds = [
        "-O0 -gdwarf-5".into(),
        "-O2 -gdwarf-4".into(),
        format!("-O2 -gdwarf-5 {narrow}"),
        format!("-O0 -gdwarf-4 -fPIC {narrow}"),
        "-O2 -flto -gz -g0 -fcommon -std=gnu89 -Werror -fdebug-types-section".into(),
    ];
    let expected = [
        "offset LATER 2 4",
        "size SPLIT 6 8",
        "equate LIMIT 9 10",
        "equate RED 2 3",
        "offset DEV$V_BUSY 30 29",
        "data UNUSED 1 7",
        "data WHERE the address of LATER the address of split",
    ];
    for cc in compilers() {
        for flags in &builds {
            let case = project.layout(&["--cc", cc, "--cflags", flags]);
            assert_eq!(brief(&case.findings), expected, "{cc} {flags}");
            assert_eq!(case.layout.compared(), (5, 2), "{cc} {flags}");
            assert_eq!(
                case.findings[0].c_place.as_ref().unwrap().to_string(),
                "m.c:8",
                "{cc} {flags}"
            );
        }
    }
}

#[test]
fn a_static_inside_a_function_is_read_from_each_compiler() {
    let project = Project::pair(
        "SEED: .LONG 3\n.ENTRY NEXT,0\n RET",
        "int next(void) { static int32_t seed = 4; return seed *= 5; }",
    );
    for cc in compilers() {
        for flags in ["-O0", "-O2"] {
            assert_eq!(
                brief(&project.layout(&["--cc", cc, "--cflags", flags]).findings),
                ["data SEED 3 4"],
                "{cc} {flags}"
            );
        }
    }
}

#[test]
fn several_files_and_headers_make_one_port() {
    let project = Project::new(&[
        (
            "m.mar",
            "LIMIT = 4\nEXTRA = 1\nGIVEN = 2\nA:: .LONG 1\nB: .LONG 2\nP: .ADDRESS A\n.ENTRY F,0\n RET\n.END\n",
        ),
        ("my src/one.c", "#include \"defs$.h\"\nint a = 1;\n"),
        (
            "-two.c",
            "#include \"defs$.h\"\nstatic int b = 3;\nstatic int *p = &a;\nint f(void) { return b + *p; }\n",
        ),
        (
            "inc/defs$.h",
            "#define LIMIT 5\nextern int a;\nint f(void);\n",
        ),
        ("inc/lone.h", "enum { EXTRA = 2 };\n"),
    ]);
    for cc in compilers() {
        let files = [
            "--c=my src/one.c",
            "--c=-two.c",
            "--c=inc/defs$.h",
            "--c=inc/lone.h",
            "--cflags=-DGIVEN=3",
            "--cc",
            cc,
        ];
        let case = project.layout(&files);
        assert_eq!(
            brief(&case.findings),
            [
                "equate LIMIT 4 5",
                "equate EXTRA 1 2",
                "equate GIVEN 2 3",
                "data B 2 3"
            ]
        );
        assert_eq!(
            case.findings[0].c_place.as_ref().unwrap().to_string(),
            "inc/defs$.h:1"
        );
    }
}

#[test]
fn the_report_names_flags_from_the_environment() {
    let project = Project::pair(
        "S: .BYTE 1\n .LONG 2",
        "struct { char a; int b; } s = {1, 2};",
    );
    assert_eq!(project.run(&["layout", "m.mar"]).status, 1);
    let packed = outcome(
        project
            .command(&["layout", "m.mar"])
            .env("CFLAGS", "-fpack-struct"),
    );
    assert_eq!(packed.status, 0);
    assert_contains(&packed.stdout, "-fpack-struct");
}

#[test]
fn an_address_of_a_static_inside_a_function() {
    let source = "BUF: .BLKB 8\nOTHER: .BLKB 8\nP: .ADDRESS BUF+2\n.ENTRY F,0\n RET";
    for (target, expected) in [
        ("buf + 2", 0),
        ("buf", 1),
        ("other + 2", 1),
        ("third + 2", 1),
    ] {
        let c = format!(
            "void *f(int n) {{ static char buf[8], other[8], third[8], *p = {target};
                void *all[] = {{buf, other, third, &p}}; return all[n]; }}"
        );
        let project = Project::pair(source, &c);
        for cc in compilers() {
            let findings = project.layout(&["--cc", cc]).findings;
            assert_eq!(findings.len(), expected, "{cc} {target}: {findings:?}");
        }
    }
}

#[test]
fn statics_of_one_name_in_two_functions_pair_with_nothing() {
    let c = "int f(void) { static int32_t n = 3; return n++; } static int g(void) { static int32_t n = 4; return n++; } int (*h)(void) = g;";
    let project = Project::pair("N: .LONG 3\n.ENTRY F,0\n RET", c);
    for cc in compilers() {
        let case = project.layout(&["--cc", cc]);
        assert_eq!(brief(&case.findings), [""; 0], "{cc}");
        assert_eq!(brief(&case.notes)[0], "missing N", "{cc}");
    }
}
