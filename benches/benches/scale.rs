//! `vaxeq check` on many generated cases: against its compiler alone, on two cores, and rerun.
//!
//! Usage: `cargo bench --bench scale -- [CASES [TRIALS]]`. This program also plays `vaxeq`, and a
//! compiler that times the real one, so that each runs as a process of its own.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;

/// Set for all that this program starts, so that no copy of it begins measuring.
const IS_CHILD: &str = "VAXEQ_BENCH_CHILD";
/// For each compiler run, its processor time and that of the timer around it.
const COMPILER_LOG: &str = "compiler.log";
const MEMORY_LOG: &str = "memory.log";
const FEW_CASES: usize = 40;

/// Times are in seconds.
struct Measured {
    wall: f64,
    /// Of vaxeq and all that it started, apart from the timers.
    cpu: f64,
    compiler_cpu: f64,
    megabytes: f64,
}

fn main() -> Result<ExitCode> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    if std::env::var_os(IS_CHILD).is_some() {
        return match arguments.first().map(String::as_str) {
            Some("check") => as_vaxeq(),
            _ => as_compiler(&arguments),
        };
    }
    let mut numbers = arguments
        .iter()
        .filter_map(|argument| argument.parse().ok());
    let cases = numbers.next().unwrap_or(2000);
    let trials = format!("--trials={}", numbers.next().unwrap_or(100));
    let timer = format!("--cc={}", std::env::current_exe()?.display());
    many_cases(cases, &trials, &timer)?;
    few_cases(&trials, &timer)?;
    Ok(ExitCode::SUCCESS)
}

fn many_cases(cases: usize, trials: &str, timer: &str) -> Result<()> {
    let folder = generate(cases)?;
    let check = |options: &[&str]| {
        check(
            folder.path(),
            &[&[trials, timer, "--html=report.html"], options].concat(),
        )
    };
    println!("{cases} cases, {trials}");
    let one = check(&["--jobs=1"])?;
    print_cost("cold, one job", &one, cases);
    fs::remove_dir_all(folder.path().join("cache"))?;
    let two = check(&["--jobs=2"])?;
    println!(
        "  cold, two jobs   {:.2} s against {:.2} s: {:.2} times as fast",
        two.wall,
        one.wall,
        one.wall / two.wall
    );
    let again = check(&["--jobs=2"])?;
    print_rerun(&two, &again);
    let page = fs::metadata(folder.path().join("report.html"))?.len() as f64 / 1e6;
    let memory = one.megabytes.max(two.megabytes).max(again.megabytes);
    println!("  peak memory      {memory:.0} MB, with a page of {page:.1} MB");
    Ok(())
}

/// The rerun of a small tree, and what larger budgets cost.
fn few_cases(trials: &str, timer: &str) -> Result<()> {
    let folder = generate(FEW_CASES)?;
    let check = |options: &[&str]| check(folder.path(), options);
    println!("{FEW_CASES} cases");
    print_rerun(&check(&[trials])?, &check(&[trials])?);
    print_cost(
        "--trials=1000",
        &check(&[timer, "--jobs=1", "--trials=1000"])?,
        FEW_CASES,
    );
    print_cost("default budget", &check(&[timer, "--jobs=1"])?, FEW_CASES);
    Ok(())
}

fn print_cost(label: &str, run: &Measured, cases: usize) {
    let [all, compiler] = [run.cpu, run.compiler_cpu].map(|time| 1e3 * time / cases as f64);
    println!(
        "  {label:16} {all:.1} ms of CPU a case, {:.2} times the compiler's {compiler:.1} ms",
        all / compiler
    );
}

fn print_rerun(cold: &Measured, again: &Measured) {
    println!(
        "  unchanged rerun  {:.3} s against {:.2} s: {:.0} times as fast",
        again.wall,
        cold.wall,
        cold.wall / again.wall
    );
}

fn generate(cases: usize) -> Result<tempfile::TempDir> {
    let folder = tempfile::tempdir()?;
    vaxeq_benches::cases::write(&folder.path().join("cases"), cases, true)?;
    Ok(folder)
}

fn check(folder: &Path, options: &[&str]) -> Result<Measured> {
    fs::write(folder.join(COMPILER_LOG), "")?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .args(["check", "cases"])
        .args(options)
        .current_dir(folder)
        .env("VAXEQ_CACHE_DIR", "cache")
        .env(IS_CHILD, "1")
        .stdout(Stdio::null());
    let (started, before) = (Instant::now(), cpu(UsageWho::RUSAGE_CHILDREN)?);
    ensure!(
        command.status()?.success(),
        "the generated cases do not pass"
    );
    let mut measured = Measured {
        wall: started.elapsed().as_secs_f64(),
        cpu: cpu(UsageWho::RUSAGE_CHILDREN)? - before,
        compiler_cpu: 0.0,
        megabytes: fs::read_to_string(folder.join(MEMORY_LOG))?.parse::<f64>()? / 1024.0,
    };
    for line in fs::read_to_string(folder.join(COMPILER_LOG))?.lines() {
        let (compiler, timer) = line.split_once(' ').context("the log is cut short")?;
        measured.compiler_cpu += compiler.parse::<f64>()?;
        measured.cpu -= timer.parse::<f64>()?;
    }
    Ok(measured)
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
    let mut log = File::options().append(true).open(COMPILER_LOG)?;
    let line = format!(
        "{} {}\n",
        cpu(UsageWho::RUSAGE_CHILDREN)?,
        cpu(UsageWho::RUSAGE_SELF)?
    );
    log.write_all(line.as_bytes())?;
    Ok(u8::from(!succeeded).into())
}

fn cpu(who: UsageWho) -> Result<f64> {
    let usage = getrusage(who)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
