//! A translated line filter over 100 MB, beside the same filter in plain C.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use vaxeq_translate::Input;
use vaxeq_translate::library::translate_with_library;
use vaxeq_translate::makefile::Target;
use vaxeq_vax::asm::{self, Options};

const SIZE: usize = 100_000_000;
const RUNS: usize = 5;
const MACRO: &[u8] = include_bytes!("../../corpus/upcase.mar");
const PLAIN: &str = "#include <stdio.h>
int main(void)
{
    char line[258];
    while (fgets(line, sizeof line, stdin)) {
        for (char *p = line; *p; p++)
            if (*p >= 'a' && *p <= 'z')
                *p -= 32;
        fputs(line, stdout);
    }
}
";

fn build(folder: &Path) -> Result<()> {
    let assembly = asm::assemble("upcase.mar", MACRO, &Options::default())?;
    let (mut own, mut modules) = translate_with_library(&[Input {
        assembly: &assembly,
        stem: "upcase",
        edits: &Default::default(),
    }]);
    let translation = own.remove(0).expect("the corpus translates");
    let target = Target::new(&assembly, &translation);
    modules.push((translation, target));
    vaxeq::output::write(folder, &modules)?;
    fs::write(folder.join("plain.c"), PLAIN)?;
    for line in [
        &["make", "-s"][..],
        &["cc", "-O2", "plain.c", "-o", "plain"],
    ] {
        ensure!(
            Command::new(line[0])
                .args(&line[1..])
                .current_dir(folder)
                .status()?
                .success()
        );
    }
    Ok(())
}

/// The best time of a program, and what it wrote.
fn time(folder: &Path, program: &str) -> Result<(Duration, Vec<u8>)> {
    let (mut best, output) = (Duration::MAX, folder.join("output"));
    for _ in 0..RUNS {
        let mut command = Command::new(folder.join(program));
        command
            .stdin(File::open(folder.join("input"))?)
            .stdout(File::create(&output)?);
        let start = Instant::now();
        ensure!(command.status()?.success());
        best = best.min(start.elapsed());
    }
    Ok((best, fs::read(output)?))
}

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    build(folder)?;
    let words = ["the ", "quick ", "brown ", "Fox ", "jumps ", "over ", "42 "];
    let line = |n: usize| {
        (0..4 + n % 17)
            .map(|at| words[(n * n + at * at) % 7])
            .collect::<String>()
            + "\n"
    };
    let lines: String = (0..10_000).map(line).collect();
    fs::write(
        folder.join("input"),
        lines.repeat(SIZE.div_ceil(lines.len())),
    )?;
    let (plain, expected) = time(folder, "plain")?;
    let (translated, output) = time(folder, "upcase")?;
    ensure!(output == expected, "the two filters disagree");
    let ratio = translated.as_secs_f64() / plain.as_secs_f64();
    println!("plain C {plain:.2?}, translated {translated:.2?}: {ratio:.1} times as long");
    Ok(())
}
