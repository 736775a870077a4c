//! The running driver: its shared memory, and how a script ended.

use std::fmt;
use std::fs::File;
use std::io::{Read, Seek, Write};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use memmap2::MmapMut;

use super::executable::Executable;
use super::protocol::*;
use crate::cleanup::Process;
use crate::subject::Subject;

/// The C's own limit is on processor time. This is for C that waits.
const LONGEST_WAIT: Duration = Duration::from_secs(120);
const MOST_MEMORY: u64 = 1 << 30;

const SANITIZER_OPTIONS: &str = "detect_leaks=0:allocator_may_return_null=1:max_allocation_size_mb=1024:\
    hard_rss_limit_mb=2048:detect_stack_use_after_return=0:symbolize=0:color=never";

/// How the C stopped, other than by returning.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Death {
    Hung,
    Signal(i32),
    /// What a sanitizer said.
    Sanitizer(String),
    Exit(i32),
}

impl fmt::Display for Death {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Hung => f.write_str("never returns"),
            Self::Signal(signal) => write!(
                f,
                "crashes ({})",
                signal_hook::low_level::signal_name(*signal).unwrap_or("a signal")
            ),
            Self::Sanitizer(message) => write!(f, "is stopped by a sanitizer ({message})"),
            Self::Exit(status) => write!(f, "exits with status {status}"),
        }
    }
}

pub struct Child {
    _process: Process,
    socket: UnixStream,
    messages: File,
    pub area: MmapMut,
    /// A worker is waiting, which has run earlier scripts.
    pub used: bool,
}

impl Child {
    pub fn start(subject: &Subject, executable: &Executable, moved: bool) -> Result<Self> {
        let memory = File::from(rustix::fs::memfd_create(
            "vaxeq",
            rustix::fs::MemfdFlags::CLOEXEC,
        )?);
        memory.set_len(AREA_BYTES)?;
        // SAFETY: only the driver shares the file, and it writes only while `exchange` waits for it.
        let area = unsafe { MmapMut::map_mut(&memory)? };
        let (socket, theirs) = UnixStream::pair()?;
        socket.set_read_timeout(Some(LONGEST_WAIT))?;
        let messages = tempfile::tempfile_in(subject.scratch.path())?;
        let mut command = subject.compiler.execute(&executable.path);
        command
            .current_dir(subject.scratch.path())
            .stdin(OwnedFd::from(theirs))
            .stdout(memory)
            .stderr(messages.try_clone()?);
        command
            .env("ASAN_OPTIONS", SANITIZER_OPTIONS)
            .env("UBSAN_OPTIONS", "color=never")
            .envs(moved.then_some(("VAXEQ_MOVED", "1")));
        let process = spawn_at_fixed_addresses(&mut command)
            .with_context(|| subject.compiler.cannot_execute())?;
        drop(command);
        let mut child = Self {
            _process: process,
            socket,
            messages,
            area,
            used: false,
        };
        child.answer()?;
        let sanitized = subject
            .compiler
            .flags
            .iter()
            .any(|flag| flag.starts_with("-fsanitize="));
        let data: u64 = executable
            .writable
            .iter()
            .map(|range| range.end - range.start)
            .sum();
        let emulated = !subject.compiler.options.runner.is_empty();
        child.set(
            HEADER_MEMORY,
            if sanitized || emulated {
                0
            } else {
                MOST_MEMORY + 4 * data
            },
        );
        Ok(child)
    }

    /// Says which data the C can write. This comes before any script.
    pub fn keep(&mut self, ranges: &[Range<u64>]) -> Result<()> {
        let mut script = Script::default();
        script.put(&[ranges.len() as u64]);
        ranges
            .iter()
            .for_each(|range| script.put(&[range.start, range.end - range.start]));
        self.send(&script).map(drop)
    }

    pub fn get(&self, index: u64) -> u64 {
        word(&self.area, index as usize)
    }

    fn set(&mut self, index: u64, value: u64) {
        self.area[8 * index as usize..][..8].copy_from_slice(&value.to_le_bytes());
    }

    /// Runs a script. If the worker dies, gives the trial that it was in.
    pub fn run(&mut self, script: &Script, ticks: u64) -> Result<Option<(u64, Death)>> {
        self.set(HEADER_TICKS, ticks);
        self.set(HEADER_TRIAL, NO_TRIAL);
        self.used = self.send(script)? == ANSWER_DONE;
        Ok((!self.used).then(|| (self.get(HEADER_TRIAL), self.death())))
    }

    /// The next script will run in a process that no trial has touched.
    pub fn retire_worker(&mut self) -> Result<()> {
        if std::mem::take(&mut self.used) {
            self.exchange(COMMAND_RETIRE)?;
        }
        Ok(())
    }

    /// The replies to a trial, which end where those to the next start.
    pub fn replies(&self, trial: usize) -> Replies<'_> {
        let [start, end] = [trial, trial + 1].map(|trial| {
            self.get(HEADER_REPLY_STARTS + trial as u64)
                .saturating_mul(8) as usize
        });
        Replies(
            self.area[REPLIES_AT as usize..]
                .get(start..end)
                .unwrap_or_default(),
        )
    }

    fn send(&mut self, script: &Script) -> Result<u64> {
        let room = self.area[SCRIPT_AT as usize..REPLIES_AT as usize].get_mut(..script.0.len());
        room.context("one trial needs too long a script")?
            .copy_from_slice(&script.0);
        self.exchange(COMMAND_RUN)
    }

    fn exchange(&mut self, command: u64) -> Result<u64> {
        self.socket.write_all(&[command as u8])?;
        self.answer()
    }

    fn answer(&mut self) -> Result<u64> {
        let mut answer = [0];
        let read = self.socket.read_exact(&mut answer);
        ensure!(
            read.is_ok(),
            "the process that runs the C stopped answering\n{}",
            self.take_messages().trim_end()
        );
        Ok(answer[0].into())
    }

    fn take_messages(&mut self) -> String {
        let mut bytes = Vec::new();
        let _ = self
            .messages
            .rewind()
            .and_then(|()| self.messages.read_to_end(&mut bytes));
        let _ = self
            .messages
            .set_len(0)
            .and_then(|()| self.messages.rewind());
        String::from_utf8_lossy(&bytes).into_owned()
    }

    fn death(&mut self) -> Death {
        let status = ExitStatus::from_raw(self.get(HEADER_STATUS) as i32);
        match (
            sanitizer_summary(&self.take_messages()),
            status.signal(),
            status.code(),
        ) {
            (Some(summary), ..) => Death::Sanitizer(summary),
            (_, Some(signal), _) => Death::Signal(signal),
            (.., Some(code)) if code == EXIT_HUNG as i32 => Death::Hung,
            (.., code) => Death::Exit(code.unwrap_or_default()),
        }
    }
}

/// Fixed addresses make a wild pointer's effect repeat. The child inherits the setting from this
/// thread: to set it in the child would take a `fork`, whose cost grows with the run.
fn spawn_at_fixed_addresses(command: &mut Command) -> std::io::Result<Process> {
    // SAFETY: `personality` takes no pointer, and affects only the programs that this thread starts.
    let set = |persona: libc::c_int| unsafe { libc::personality(persona as _) };
    let usual = set(libc::ADDR_NO_RANDOMIZE);
    let process = Process::spawn(command);
    set(usual);
    process
}

/// The line of a sanitizer's report that says what is wrong, without addresses.
fn sanitizer_summary(messages: &str) -> Option<String> {
    if let Some(line) = messages
        .lines()
        .find(|line| line.contains("runtime error:"))
    {
        return Some(line.to_owned());
    }
    let (_, summary) = messages.split_once("ERROR: AddressSanitizer: ")?;
    let what = summary.split_whitespace().next()?;
    let access = messages.lines().find_map(|line| {
        line.split_once(" at 0x")
            .filter(|(access, _)| access.contains(" of size "))
    });
    Some(format!(
        "AddressSanitizer: {what}{}",
        access.map_or(String::new(), |(access, _)| format!(", {access}"))
    ))
}
