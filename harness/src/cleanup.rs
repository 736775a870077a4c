//! Scratch folders and child processes that never outlive the run, even after Ctrl-C.

use std::io;
use std::ops::{Deref, DerefMut};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output, Stdio};
use std::sync::{Mutex, MutexGuard, PoisonError};

use rustix::process::{Pid, Signal, kill_process_group};
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::iterator::Signals;
use tempfile::TempDir;

/// What a signal must remove.
struct Live {
    folders: Vec<PathBuf>,
    groups: Vec<Pid>,
}

static LIVE: Mutex<Live> = Mutex::new(Live {
    folders: Vec::new(),
    groups: Vec::new(),
});

/// The signal thread never gives this lock back, so other threads stop when they next want it.
fn live() -> MutexGuard<'static, Live> {
    LIVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// From now on, a signal that ends the process first removes its children and scratch folders.
pub fn on_signals() -> io::Result<()> {
    let mut signals = Signals::new([SIGHUP, SIGINT, SIGQUIT, SIGTERM])?;
    std::thread::spawn(move || {
        let Some(signal) = signals.forever().next() else {
            return;
        };
        let live = live();
        for &group in &live.groups {
            let _ = kill_process_group(group, Signal::KILL);
        }
        for folder in &live.folders {
            // A thread that is still at work can add a file while the folder is being emptied.
            let _ = (0..100).find(|_| std::fs::remove_dir_all(folder).is_ok() || !folder.exists());
        }
        let _ = signal_hook::low_level::emulate_default_handler(signal);
    });
    Ok(())
}

/// A temporary folder, removed when dropped or on a signal.
#[derive(Debug)]
pub struct Scratch {
    folder: TempDir,
}

impl Scratch {
    pub fn new() -> io::Result<Self> {
        let mut live = live();
        let folder = tempfile::Builder::new().prefix("vaxeq-").tempdir()?;
        live.folders.push(folder.path().to_owned());
        Ok(Self { folder })
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        let _ = std::fs::remove_dir_all(self.path());
        live().folders.retain(|folder| folder != self.path());
    }
}

/// A child in a process group of its own. The group is killed when this is dropped or on a signal.
#[derive(Debug)]
pub struct Process {
    child: Child,
}

impl Process {
    pub fn spawn(command: &mut Command) -> io::Result<Self> {
        let mut live = live();
        let child = command.process_group(0).spawn()?;
        live.groups.push(Pid::from_child(&child));
        Ok(Self { child })
    }

    /// Runs `command` to its end with no input, and collects what it prints.
    pub fn output(command: &mut Command) -> io::Result<Output> {
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        let mut process = Self::spawn(command)?;
        let (stdout, stderr) = (process.stdout.take(), process.stderr.take());
        let (stdout, stderr) = std::thread::scope(|scope| {
            let stdout = scope.spawn(|| read_all(stdout));
            let stderr = read_all(stderr);
            (stdout.join().expect("reading does not panic"), stderr)
        });
        Ok(Output {
            status: process.wait()?,
            stdout: stdout?,
            stderr: stderr?,
        })
    }
}

fn read_all(pipe: Option<impl io::Read>) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(mut pipe) = pipe {
        pipe.read_to_end(&mut bytes)?;
    }
    Ok(bytes)
}

impl Deref for Process {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.child
    }
}

impl DerefMut for Process {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.child
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let group = Pid::from_child(&self.child);
        let _ = kill_process_group(group, Signal::KILL);
        live().groups.retain(|&other| other != group);
        let _ = self.child.wait();
    }
}
