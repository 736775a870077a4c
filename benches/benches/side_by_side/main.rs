//! Runs each kernel on SIMH and on vaxeq, as whole processes, and prints the ratios of their times.
//!
//! `cargo bench --bench side_by_side -- [NAME]...` runs the kernels named, or all. `VAXEQ_KERNELS`
//! names another folder of them. A kernel is a `.mar` file whose `MAIN` returns a checksum.

mod engines;

use std::path::{Path, PathBuf};
use std::process::{ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use vaxeq_benches::children_seconds;

use engines::{ENGINES, Engine};

/// Set when this program is run again to stand for the `vaxeq` binary, whose `main` is the same.
const AS_VAXEQ: &str = "VAXEQ_BENCH_AS_VAXEQ";

const RUNS: usize = 3;

fn main() -> Result<ExitCode> {
    if std::env::var_os(AS_VAXEQ).is_some() {
        return Ok(vaxeq::cli::main());
    }
    print!("{:<12}{:>12}{:>14}", "kernel", "checksum", ENGINES[0].name);
    for engine in &ENGINES[1..] {
        print!("{:>14}{:>8}", engine.name, "ratio");
    }
    println!();
    let ratios = kernels()?
        .iter()
        .map(|kernel| compare(kernel))
        .collect::<Result<Vec<_>>>()?;
    for (column, engine) in ENGINES[1..].iter().enumerate() {
        let ratios = ratios.iter().map(|row| row[column]);
        let mean = (ratios.clone().map(f64::ln).sum::<f64>() / ratios.len() as f64).exp();
        let least = ratios.fold(f64::INFINITY, f64::min);
        println!(
            "{}: geometric mean {mean:.1} times SIMH, least {least:.1}",
            engine.name
        );
    }
    Ok(ExitCode::SUCCESS)
}

fn kernels() -> Result<Vec<PathBuf>> {
    // Cargo runs a benchmark in its package, but a relative path is meant from the workspace.
    let workspace = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folder =
        workspace.join(std::env::var_os("VAXEQ_KERNELS").unwrap_or("benches/kernels".into()));
    let names: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    let mut kernels = Vec::new();
    for entry in folder
        .read_dir()
        .with_context(|| format!("cannot read {}", folder.display()))?
    {
        let path = entry?.path();
        if vaxeq::load::is_source(&path)
            && (names.is_empty() || names.contains(&vaxeq::load::stem(&path)))
        {
            kernels.push(path);
        }
    }
    ensure!(
        !kernels.is_empty(),
        "no such kernel in {}",
        folder.display()
    );
    kernels.sort();
    Ok(kernels)
}

/// Prints a kernel's row, and gives how many times faster than the first each other engine is.
fn compare(kernel: &Path) -> Result<Vec<f64>> {
    let name = vaxeq::load::stem(kernel);
    let time = |engine: &Engine| {
        time(engine, kernel).with_context(|| format!("{name} on {}", engine.name))
    };
    let (expected, baseline) = time(&ENGINES[0])?;
    print!("{name:<12}  0x{expected:08X}{:>11.1} ms", baseline * 1e3);
    let mut ratios = Vec::new();
    for engine in &ENGINES[1..] {
        let (checksum, seconds) = time(engine)?;
        ensure!(
            checksum == expected,
            "{name} gives 0x{checksum:08X} on {}",
            engine.name
        );
        print!("{:>11.1} ms{:>8.1}", seconds * 1e3, baseline / seconds);
        ratios.push(baseline / seconds);
    }
    println!();
    Ok(ratios)
}

/// A kernel's checksum, and the least processor time that its process took.
fn time(engine: &Engine, kernel: &Path) -> Result<(u32, f64)> {
    let scratch = tempfile::tempdir()?;
    let mut command = (engine.prepare)(kernel, scratch.path())?;
    let (mut checksum, mut least) = (0, f64::INFINITY);
    for _ in 0..RUNS {
        let before = children_seconds()?;
        let output = command.stdin(Stdio::null()).output();
        let output = output.with_context(|| format!("cannot run {:?}", command.get_program()))?;
        least = least.min(children_seconds()? - before);
        let text = String::from_utf8_lossy(&output.stdout);
        checksum = (engine.checksum)(&text).with_context(|| {
            format!(
                "no checksum in: {text}{}",
                String::from_utf8_lossy(&output.stderr)
            )
        })?;
    }
    Ok((checksum, least))
}
