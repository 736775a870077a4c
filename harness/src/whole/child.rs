//! Runs the compiled program, under limits.

use std::fmt;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use rustix::process::{Resource, Rlimit, setrlimit};

use super::original::Finished;
use super::port::Port;
use super::script::Script;
use super::stage::{self, Stage};
use crate::cleanup::Process;

/// The C's processor time is at least this, and so many times what the original took.
const LEAST_SECONDS: u64 = 2;
const TIMES_AS_LONG: u32 = 30;
const TIMES_AS_LONG_EMULATED: u64 = 5;
/// For C that waits, and so uses no processor time.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
/// A file may be this much longer than four times the original's longest.
const SPARE_BYTES: u64 = 16 << 20;
const MOST_MEMORY: u64 = 2 << 30;

/// A sanitizer's usual exit status is 1, which a program that fails also has.
const SANITIZER_OPTIONS: &str = "abort_on_error=1:detect_leaks=0:symbolize=0:color=never";

/// How a program ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum End {
    Exit(i32),
    Signal(i32),
    Hung,
}

impl fmt::Display for End {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Exit(status) => write!(f, "exits with status {status}"),
            Self::Hung | Self::Signal(libc::SIGXCPU) => f.write_str("never ends"),
            Self::Signal(libc::SIGXFSZ) => f.write_str("writes far more"),
            Self::Signal(signal) => {
                let name = signal_hook::low_level::signal_name(signal);
                write!(f, "crashes ({})", name.unwrap_or("a signal"))
            }
        }
    }
}

pub fn run(port: &Port, script: &Script, original: &Finished) -> Result<(Stage, End)> {
    let stage = Stage::new(script)?;
    let mut command = command(port, script, &stage)?;
    let mut seconds = LEAST_SECONDS + (original.time * TIMES_AS_LONG).as_secs();
    let mut limits = vec![
        (Resource::Fsize, 4 * original.stage.largest()? + SPARE_BYTES),
        (Resource::Core, 0),
    ];
    if is_emulated(port) {
        seconds *= TIMES_AS_LONG_EMULATED;
    } else if !port.is_sanitized() {
        limits.push((Resource::Data, MOST_MEMORY));
    }
    limits.push((Resource::Cpu, seconds));
    confine(&mut command, limits);
    let process = Process::spawn(&mut command).with_context(|| port.compiler.cannot_execute())?;
    let end = wait(process, LONGEST_WAIT + 10 * Duration::from_secs(seconds))?;
    Ok((stage, end))
}

fn is_emulated(port: &Port) -> bool {
    !port.compiler.options.runner.is_empty()
}

fn command(port: &Port, script: &Script, stage: &Stage) -> Result<Command> {
    let [input, output, errors] = stage.open_streams()?;
    let mut command = port.compiler.execute(&port.executable);
    command
        .args(&script.run.arguments)
        .current_dir(stage.folder());
    command
        .stdin(input)
        .stdout(output)
        .stderr(errors)
        .env_clear();
    if is_emulated(port) {
        let is_for_runner = |name: &[u8]| name == b"PATH" || name.starts_with(b"QEMU_");
        command
            .envs(std::env::vars_os().filter(|(name, _)| is_for_runner(name.as_encoded_bytes())));
    }
    command.envs(stage::variables(script));
    command.envs(["ASAN_OPTIONS", "UBSAN_OPTIONS"].map(|name| (name, SANITIZER_OPTIONS)));
    Ok(command)
}

fn confine(command: &mut Command, limits: Vec<(Resource, u64)>) {
    // SAFETY: this makes only system calls. Fixed addresses make a wild pointer's effect repeat.
    unsafe {
        command.pre_exec(move || {
            libc::personality(libc::ADDR_NO_RANDOMIZE as _);
            for &(resource, limit) in &limits {
                let (current, maximum) = (Some(limit), Some(limit + 1));
                // It fails only if the user's own limit is lower.
                _ = setrlimit(resource, Rlimit { current, maximum });
            }
            Ok(())
        });
    }
}

/// Whatever it has started is killed with it.
fn wait(mut process: Process, longest: Duration) -> Result<End> {
    let started = Instant::now();
    while started.elapsed() < longest {
        if let Some(status) = process.try_wait()? {
            let exit = End::Exit(status.code().unwrap_or_default());
            return Ok(status.signal().map_or(exit, End::Signal));
        }
        let pause = started.elapsed() / 20;
        std::thread::sleep(pause.clamp(Duration::from_micros(200), Duration::from_millis(50)));
    }
    Ok(End::Hung)
}
