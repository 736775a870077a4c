//! Translated line filters over 100 MB, beside the same filter in plain C.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use vaxeq_benches::children_seconds;
use vaxeq_translate::Input;
use vaxeq_translate::library::translate_with_library;
use vaxeq_translate::makefile::Target;
use vaxeq_vax::asm::{self, Options};

const SIZE: usize = 100_000_000;
const RUNS: usize = 5;
const MOST_TIMES_AS_LONG: f64 = 3.0;
/// Each program runs with this much memory for data, which the input would not fit in.
const MEMORY_KIB: usize = 24 << 10;
/// The average lengths of line that are tried.
const LINES: [usize; 3] = [20, 60, 130];
/// Each name and source, and the file that it writes.
const FILTERS: [(&str, &[u8], &str); 2] = [
    (
        "upcase",
        include_bytes!("../../corpus/upcase.mar"),
        "output",
    ),
    (
        "recase",
        include_bytes!("../../corpus/recase.mar"),
        "OUT.TXT",
    ),
];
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
    for (stem, source, _) in FILTERS {
        let assembly = asm::assemble(stem, source, &Options::default())?;
        let (mut own, mut modules) = translate_with_library(&[Input {
            assembly: &assembly,
            stem,
            edits: &Default::default(),
        }]);
        let translation = own.remove(0).expect("the corpus translates");
        let target = Target::new(&assembly, &translation);
        modules.push((translation, target));
        vaxeq::output::write(&folder.join(stem), &modules)?;
    }
    fs::write(folder.join("plain.c"), PLAIN)?;
    run(
        folder,
        "make -sC upcase && make -sC recase && cc -O2 plain.c -o plain",
    )
}

fn run(folder: &Path, commands: &str) -> Result<()> {
    let mut shell = Command::new("sh");
    let status = shell.args(["-c", commands]).current_dir(folder).status()?;
    ensure!(status.success(), "`{commands}` failed");
    Ok(())
}

/// The least processor time that a program takes, and what it wrote.
fn time(folder: &Path, program: &str, written: &str) -> Result<(f64, Vec<u8>)> {
    let mut least = f64::MAX;
    for _ in 0..RUNS {
        File::create(folder.join("output"))?;
        _ = fs::remove_file(folder.join("OUT.TXT"));
        let before = children_seconds()?;
        run(
            folder,
            &format!("ulimit -d {MEMORY_KIB} && exec ./{program} < in.txt > output"),
        )?;
        least = least.min(children_seconds()? - before);
    }
    Ok((least, fs::read(folder.join(written))?))
}

fn text(average_length: usize) -> String {
    let words = ["the ", "quick ", "brown ", "Fox ", "jumps ", "over ", "42 "];
    let line = |n: usize| {
        let count = average_length / 10 + n % (average_length / 5 + 1);
        let words = (0..count).map(|at| words[(n * n + at * at) % words.len()]);
        words.chain(["\n"]).collect::<String>()
    };
    let lines: String = (0..10_000).map(line).collect();
    lines.repeat(SIZE.div_ceil(lines.len()))
}

fn main() -> Result<()> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let scratch = tempfile::tempdir()?;
    let folder = scratch.path();
    build(folder)?;
    let mut worst: f64 = 0.0;
    for length in LINES {
        fs::write(folder.join("in.txt"), text(length))?;
        let (plain, expected) = time(folder, "plain", "output")?;
        println!("lines of about {length} bytes: plain C {plain:.2} s");
        for (name, _, written) in FILTERS {
            let (translated, output) = time(folder, &format!("{name}/{name}"), written)?;
            ensure!(output == expected, "{name} disagrees with plain C");
            println!(
                "  {name} {translated:.2} s, {:.1} times as long",
                translated / plain
            );
            worst = worst.max(translated / plain);
        }
    }
    ensure!(
        worst <= MOST_TIMES_AS_LONG,
        "a filter takes {worst:.1} times as long as plain C"
    );
    Ok(())
}
