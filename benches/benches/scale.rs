//! `vaxeq check` on many generated cases: against its compiler alone, on two cores, and rerun.
//!
//! Usage: `cargo bench --bench scale -- [CASES [TRIALS]]`. This program also plays `vaxeq`, and a
//! compiler that times the real one, so that each runs as a process of its own.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

/// Set for all that this program starts, so that no copy of it begins measuring.
const IS_CHILD: &str = "VAXEQ_BENCH_CHILD";
const COMPILER_LOG: &str = "compiler.log";
const MEMORY_LOG: &str = "memory.log";

struct Measured {
    wall: f64,
    cpu: f64,
    megabytes: f64,
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if std::env::var_os(IS_CHILD).is_none() {
        let mut numbers = arguments
            .iter()
            .filter_map(|argument| argument.parse().ok());
        return measure(
            numbers.next().unwrap_or(2000),
            numbers.next().unwrap_or(2000),
        );
    }
    match arguments.first().map(String::as_str) {
        Some("check") => as_vaxeq(),
        _ => as_compiler(&arguments),
    }
}

fn measure(cases: usize, trials: usize) -> Result<ExitCode> {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    vaxeq_benches::cases::write(&folder.join("cases"), cases, true)?;
    let check = |options: &[&str]| check(folder, trials, options);
    let timing = format!("--cc={}", std::env::current_exe()?.display());
    check(&["--no-cache", "--jobs=2", &timing])?;
    let runs = fs::read_to_string(folder.join(COMPILER_LOG))?;
    let compiler: f64 = runs.lines().map(str::parse::<f64>).sum::<Result<_, _>>()?;
    let one = check(&["--no-cache", "--jobs=1"])?;
    let two = check(&["--jobs=2", "--html=report.html"])?;
    let again = check(&["--jobs=2", "--html=report.html"])?;
    println!("{cases} cases, {trials} trials a routine");
    println!(
        "compiler alone  {compiler:8.2} s of CPU in {} runs",
        runs.lines().count()
    );
    println!(
        "cold, one job   {:8.2} s of CPU, {:.2} times that; {:.2} s",
        one.cpu,
        one.cpu / compiler,
        one.wall
    );
    println!(
        "cold, two jobs  {:8.2} s, {:.2} times as fast; at most {:.0} MB",
        two.wall,
        one.wall / two.wall,
        two.megabytes
    );
    println!(
        "unchanged rerun {:8.2} s, {:.0} times as fast",
        again.wall,
        two.wall / again.wall
    );
    Ok(ExitCode::SUCCESS)
}

fn check(folder: &Path, trials: usize, options: &[&str]) -> Result<Measured> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["check", "cases", &format!("--trials={trials}")])
        .args(options);
    command
        .current_dir(folder)
        .env("VAXEQ_CACHE_DIR", "cache")
        .env(IS_CHILD, "1")
        .stdout(Stdio::null());
    let (started, cpu) = (Instant::now(), children_cpu()?);
    ensure!(
        command.status()?.success(),
        "the generated cases do not pass"
    );
    Ok(Measured {
        wall: started.elapsed().as_secs_f64(),
        cpu: children_cpu()? - cpu,
        megabytes: fs::read_to_string(folder.join(MEMORY_LOG))?.parse::<f64>()? / 1024.0,
    })
}

fn as_vaxeq() -> Result<ExitCode> {
    let status = vaxeq::cli::main();
    fs::write(
        MEMORY_LOG,
        getrusage(UsageWho::RUSAGE_SELF)?.max_rss().to_string(),
    )?;
    Ok(status)
}

fn as_compiler(arguments: &[String]) -> Result<ExitCode> {
    let succeeded = Command::new("cc").args(arguments).status()?.success();
    let line = format!("{}\n", children_cpu()?);
    File::options()
        .create(true)
        .append(true)
        .open(COMPILER_LOG)?
        .write_all(line.as_bytes())?;
    Ok(if succeeded {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}

fn children_cpu() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
