//! The `HOST$` procedures that the VMS library rests on, for the interpreter. docs/library.md
//! describes each.

mod files;
mod terminal;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::time::SystemTime;

use chrono::{DateTime, Local};
use vaxeq_vax::cpu::{ExceptionKind, Machine, PAGE_SIZE, Protection};
use vaxeq_vax::isa::AP;
use vaxeq_vax::link::Image;

use files::Files;
use terminal::Terminal;

/// Where the search for a handler returns to. The procedures' addresses follow it.
pub const RESUME: u32 = 0x7FFF_1000;
const SPACING: u32 = 8;
/// The end of P0 space.
pub const HEAP_END: u32 = 0x4000_0000;
/// Between the image and the heap, so that an overrun still faults.
const HEAP_GAP: u32 = 1 << 20;
/// From 17 November 1858 to 1970.
const EPOCH_SECONDS: i64 = 3_506_716_800;
const TICKS_A_SECOND: i64 = 10_000_000;

type Procedure = fn(&mut Host, &mut Call) -> io::Result<u32>;

const PROCEDURES: [(&str, Procedure); 17] = [
    ("HOST$OPEN", |host, call| {
        host.files.open(&call.path(1)?, call.long(3)?)
    }),
    ("HOST$CLOSE", |host, call| {
        host.files.close(call.long(1)?).map(|()| 0)
    }),
    ("HOST$READ", Host::read),
    ("HOST$WRITE", Host::write),
    ("HOST$SEEK", |host, call| {
        host.files.seek(call.long(1)?, call.long(2)? as i32)
    }),
    ("HOST$TRUNCATE", |host, call| {
        host.files
            .flushed(call.long(1)?)?
            .set_len(call.long(2)?.into())
            .map(|()| 0)
    }),
    ("HOST$ATTRIBUTES", |host, call| match call.long(4)? {
        0 => call.give(2, &host.files.attributes(call.long(1)?)?),
        _ => host
            .files
            .set_attributes(call.long(1)?, call.bytes(2)?)
            .map(|()| 0),
    }),
    ("HOST$RENAME", |_, call| {
        std::fs::rename(call.path(1)?, call.path(3)?).map(|()| 0)
    }),
    ("HOST$REMOVE", |_, call| {
        std::fs::remove_file(call.path(1)?).map(|()| 0)
    }),
    ("HOST$LIST", |_, call| {
        call.give(3, &files::list(&call.path(1)?)?)
    }),
    ("HOST$VARIABLE", |_, call| {
        let value = std::env::var_os(call.path(1)?).ok_or(io::ErrorKind::NotFound)?;
        call.give(3, value.as_bytes())
    }),
    ("HOST$ARGUMENTS", |host, call| {
        call.give(1, &host.command_line)
    }),
    ("HOST$CLOCK", Host::clock),
    ("HOST$TERMINAL", |host, call| {
        host.terminal.request(call.long(1)?).map(u32::from)
    }),
    ("HOST$WAIT", |host, call| {
        host.terminal
            .wait(call.long(1)?, call.long(2)? != 0)
            .map(u32::from)
    }),
    ("HOST$MEMORY", Host::memory),
    ("HOST$EXIT", |host, call| {
        Ok(*host.exit.insert(call.long(1)?))
    }),
];

/// The address of each procedure, for the linker.
pub fn addresses() -> BTreeMap<String, u32> {
    let numbered = PROCEDURES.iter().zip(1..);
    numbered
        .map(|((name, _), number)| ((*name).to_owned(), RESUME + number * SPACING))
        .collect()
}

pub enum Served {
    Continue,
    Exit(u32),
}

pub struct Host {
    files: Files,
    terminal: Terminal,
    command_line: Vec<u8>,
    heap_end: u32,
    exit: Option<u32>,
}

impl Host {
    /// With `capture`, standard output is kept for [`Self::finish`] to return.
    pub fn new(
        machine: &mut Machine,
        image: &Image,
        arguments: &[OsString],
        capture: bool,
    ) -> Self {
        machine.add_gate(RESUME..RESUME + (PROCEDURES.len() as u32 + 1) * SPACING);
        Self {
            files: Files::default(),
            terminal: Terminal::new(capture),
            command_line: arguments.join(OsStr::new(" ")).into_vec(),
            heap_end: image.end() + HEAP_GAP,
            exit: None,
        }
    }

    /// Does the procedure that was called at `address`, and returns from it.
    pub fn serve(&mut self, machine: &mut Machine, address: u32) -> Result<Served, ExceptionKind> {
        let number = ((address - RESUME) / SPACING).saturating_sub(1);
        let (_, procedure) = PROCEDURES[number as usize];
        let result =
            procedure(self, &mut Call(machine)).unwrap_or_else(|error| failure(&error) as u32);
        if let Some(status) = self.exit.take() {
            return Ok(Served::Exit(status));
        }
        machine.registers_mut()[0] = result;
        machine.finish_call().map(|()| Served::Continue)
    }

    /// Writes out all that is buffered, and returns any output that was captured.
    pub fn finish(self) -> io::Result<String> {
        self.files.close_all()?;
        self.terminal.finish()
    }

    fn read(&mut self, call: &mut Call) -> io::Result<u32> {
        let (handle, most) = (call.long(1)?, call.long(2)?.into());
        let bytes = match handle {
            0 => self.terminal.read(most)?,
            _ => self.files.read(handle, most)?,
        };
        call.give(2, &bytes)
    }

    fn write(&mut self, call: &mut Call) -> io::Result<u32> {
        let handle = call.long(1)?;
        let parts = [call.bytes(2)?, if call.long(4)? == 0 { b"" } else { b"\n" }];
        match handle {
            1 => self.terminal.write(parts),
            2 => self.terminal.write_error(parts),
            _ => self.files.write(handle, parts),
        }
        .map(|()| 0)
    }

    fn clock(&mut self, call: &mut Call) -> io::Result<u32> {
        let time = match call.long(2)? {
            u32::MAX => SystemTime::now(),
            handle => self.files.flushed(handle)?.metadata()?.modified()?,
        };
        let local = DateTime::<Local>::from(time).naive_local().and_utc();
        let ticks = (local.timestamp() + EPOCH_SECONDS) * TICKS_A_SECOND
            + i64::from(local.timestamp_subsec_nanos() / 100);
        call.0
            .write(call.long(1)?, &ticks.to_le_bytes())
            .map_err(io::Error::other)?;
        Ok(0)
    }

    fn memory(&mut self, call: &mut Call) -> io::Result<u32> {
        let (start, size) = (self.heap_end, call.long(1)?);
        if size > HEAP_END - start {
            return Ok(0);
        }
        self.heap_end += size.next_multiple_of(PAGE_SIZE);
        call.0.map(start, size, Protection::ReadWrite);
        Ok(start)
    }
}

fn failure(error: &io::Error) -> i32 {
    use io::ErrorKind::*;
    match error.kind() {
        NotFound | NotADirectory => -1,
        PermissionDenied | ReadOnlyFilesystem => -2,
        AlreadyExists => -3,
        StorageFull | QuotaExceeded => -4,
        _ => -5,
    }
}

/// The arguments of a call, numbered from 1. A buffer is two of them: its length and its address.
struct Call<'a>(&'a mut Machine);

impl Call<'_> {
    fn long(&self, number: u32) -> io::Result<u32> {
        let list = self.0.registers()[usize::from(AP)];
        self.0
            .read_long(list.wrapping_add(4 * number))
            .map_err(io::Error::other)
    }

    fn bytes(&self, number: u32) -> io::Result<&[u8]> {
        match self.long(number)? {
            0 => Ok(&[]),
            length => self
                .0
                .read(self.long(number + 1)?, length)
                .map_err(io::Error::other),
        }
    }

    fn path(&self, number: u32) -> io::Result<PathBuf> {
        Ok(OsStr::from_bytes(self.bytes(number)?).into())
    }

    /// Puts as much of `bytes` in a buffer as fits, and returns their whole length.
    fn give(&mut self, number: u32, bytes: &[u8]) -> io::Result<u32> {
        let fitting = &bytes[..bytes.len().min(self.long(number)? as usize)];
        if !fitting.is_empty() {
            self.0
                .write(self.long(number + 1)?, fitting)
                .map_err(io::Error::other)?;
        }
        Ok(bytes.len() as u32)
    }
}
