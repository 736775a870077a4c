//! The host that the VMS library rests on: what a program can reach, and how a call gets there.

mod call;
mod files;
mod procedures;
mod terminal;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use vaxeq_vax::cpu::{ExceptionKind, Machine};
use vaxeq_vax::link::Image;

use call::Call;
use files::Files;
use procedures::{PROCEDURES, failure};
pub use terminal::Terminal;

/// Where the search for a handler returns to. The procedures' addresses follow it.
pub const RESUME: u32 = 0x7FFF_1000;
const SPACING: u32 = 8;
/// The end of P0 space.
pub const HEAP_END: u32 = 0x4000_0000;
/// Between the image and the heap, so that an overrun still faults.
const HEAP_GAP: u32 = 1 << 20;
/// By a program that is confined.
const MOST_WRITTEN: u64 = 1 << 30;

/// The address of each procedure, for the linker.
pub fn addresses() -> BTreeMap<String, u32> {
    let numbered = PROCEDURES.iter().zip(1..);
    numbered
        .map(|((name, _), number)| ((*name).to_owned(), RESUME + number * SPACING))
        .collect()
}

/// What a program sees of the machine that it runs on.
pub struct Surroundings {
    pub arguments: Vec<OsString>,
    pub variables: BTreeMap<OsString, OsString>,
    pub terminal: Terminal,
    /// A folder to work in and never leave, where the time is UTC. With none, it works where vaxeq does.
    pub confined_to: Option<PathBuf>,
}

/// Why a program that is confined was stopped.
#[derive(Debug, thiserror::Error)]
pub enum Breach {
    #[error("uses {}, which is outside its folder", .0.display())]
    Outside(PathBuf),
    #[error("writes more than {} GiB", MOST_WRITTEN >> 30)]
    Flood,
}

pub enum Served {
    Continue,
    Exit(u32),
    Breach(Breach),
}

pub struct Host {
    files: Files,
    terminal: Terminal,
    command_line: Vec<u8>,
    variables: BTreeMap<OsString, OsString>,
    confined_to: Option<PathBuf>,
    written: u64,
    heap_end: u32,
    /// Set by a procedure that does not return.
    end: Option<Served>,
}

impl Host {
    pub fn new(machine: &mut Machine, image: &Image, surroundings: Surroundings) -> Self {
        machine.add_gate(RESUME..RESUME + (PROCEDURES.len() as u32 + 1) * SPACING);
        Self {
            files: Files::default(),
            terminal: surroundings.terminal,
            command_line: surroundings.arguments.join(OsStr::new(" ")).into_vec(),
            variables: surroundings.variables,
            confined_to: surroundings.confined_to,
            written: 0,
            heap_end: image.end() + HEAP_GAP,
            end: None,
        }
    }

    /// Does the procedure that was called at `address`, and returns from it.
    pub fn serve(&mut self, machine: &mut Machine, address: u32) -> Result<Served, ExceptionKind> {
        let number = ((address - RESUME) / SPACING).saturating_sub(1);
        let (_, procedure) = PROCEDURES[number as usize];
        let result =
            procedure(self, &mut Call { machine }).unwrap_or_else(|error| failure(&error) as u32);
        if let Some(end) = self.end.take() {
            return Ok(end);
        }
        machine.registers_mut()[0] = result;
        machine.finish_call().map(|()| Served::Continue)
    }

    /// Writes out all that is buffered, and returns any output that was captured.
    pub fn finish(self) -> io::Result<String> {
        self.files.close_all()?;
        self.terminal.finish()
    }
}
