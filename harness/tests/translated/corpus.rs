//! The corpus's C under each compiler and set of flags: no warning, and equivalent.

use std::panic::catch_unwind;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use tempfile::TempDir;

use crate::{announce, workspace};

const COMPILERS: [&str; 2] = ["gcc", "clang"];
/// Flags for the compiler, and options for `check`.
const BUILDS: [(&str, &[&str]); 4] = [
    ("-O0", &[]),
    ("-O2", &[]),
    ("-O2 -m32", &[]),
    ("-O1", &["--sanitize"]),
];
/// It may leave a line or two unreached. `vaxeq check corpus` does the full search, in one build.
const SHORT_SEARCH: [&str; 4] = ["--trials", "5000", "--min-coverage", "90"];
const STRICT: &str = "-std=c11 -Wall -Wextra -Werror";

/// Between them these use each file of the run-time, and both forms of routine.
const SAMPLE: [&str; 6] = [
    "bearing", "cheque", "deblock", "journal", "mailslot", "recode",
];

pub fn modules() -> Vec<PathBuf> {
    let files = workspace().join("corpus").read_dir().unwrap();
    let mut modules: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    modules.retain(|path| path.extension().is_some_and(|extension| extension == "mar"));
    modules.sort();
    modules
}

pub fn vaxeq() -> Command {
    Command::new(env!("CARGO_BIN_EXE_vaxeq"))
}

pub fn succeed(command: &mut Command) {
    let Output {
        status,
        stdout,
        stderr,
    } = command.output().unwrap();
    let (stdout, stderr) = (
        String::from_utf8_lossy(&stdout),
        String::from_utf8_lossy(&stderr),
    );
    assert!(status.success(), "{command:?}: {status}\n{stdout}{stderr}");
}

/// Writes a module's C and its run-time to a folder, and gives the C file's path.
pub fn translate(module: &Path, folder: &Path) -> PathBuf {
    succeed(vaxeq().arg("translate").arg(module).arg("-o").arg(folder));
    folder.join(module.file_name().unwrap()).with_extension("c")
}

fn assert_quiet(modules: &[PathBuf], compiler: &str, flags: &str) {
    let folder = TempDir::new().unwrap();
    for module in modules {
        translate(module, folder.path());
    }
    let files = folder
        .path()
        .read_dir()
        .unwrap()
        .map(|file| file.unwrap().path());
    let sources = files.filter(|path| path.extension().is_some_and(|extension| extension == "c"));
    let flags = STRICT.split(' ').chain(flags.split(' '));
    succeed(
        Command::new(compiler)
            .current_dir(&folder)
            .args(flags)
            .arg("-c")
            .args(sources),
    );
}

fn assert_equivalent(modules: &[PathBuf], compiler: &str, flags: &str, options: &[&str]) {
    let cflags = format!("--cflags={flags}");
    succeed(
        vaxeq()
            .arg("check")
            .args(modules)
            .args(["--no-cache", "--cc", compiler, &cflags])
            .args(SHORT_SEARCH)
            .args(options),
    );
}

#[test]
fn a_sample_is_quiet_and_equivalent_when_optimised() {
    let sample = SAMPLE.map(|name| workspace().join(format!("corpus/{name}.mar")));
    assert_quiet(&sample, "cc", "-O2");
    assert_equivalent(&sample, "cc", "-O2", &[]);
}

#[test]
#[ignore = "takes minutes, and needs gcc, clang, 32-bit libraries and the sanitizers"]
fn the_corpus_is_quiet_and_equivalent_under_every_toolchain() {
    let modules = modules();
    let builds =
        COMPILERS.map(|compiler| BUILDS.map(|(flags, options)| (compiler, flags, options)));
    // A failure is printed as it happens, and does not hide those of the later builds.
    let fails = |&(compiler, flags, options): &(&str, &str, &[&str])| {
        let outcome = catch_unwind(|| {
            if options.is_empty() {
                assert_quiet(&modules, compiler, flags);
            }
            assert_equivalent(&modules, compiler, flags, options);
        });
        let verdict = if outcome.is_ok() { "passes" } else { "FAILS" };
        announce(&format!(
            "{compiler} {flags} {} {verdict}",
            options.join(" ")
        ));
        outcome.is_err()
    };
    let failed: Vec<_> = builds.into_iter().flatten().filter(fails).collect();
    assert!(failed.is_empty(), "{failed:?}");
}
