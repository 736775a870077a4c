//! The `HOST$` procedures that the VMS library rests on, for the interpreter. docs/library.md
//! describes each.

mod files;
mod terminal;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Component, PathBuf};
use std::time::SystemTime;

use chrono::{DateTime, Local, Utc};
use vaxeq_vax::cpu::{ExceptionKind, Machine, PAGE_SIZE, Protection};
use vaxeq_vax::isa::AP;
use vaxeq_vax::link::Image;

use files::Files;
pub use terminal::Terminal;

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
/// By a program that is confined.
const MOST_WRITTEN: u64 = 1 << 30;

type Procedure = fn(&mut Host, &mut Call) -> io::Result<u32>;

const PROCEDURES: [(&str, Procedure); 17] = [
    ("HOST$OPEN", |host, call| {
        let path = host.path(call, 1)?;
        host.files.open(&path, call.long(3)?)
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
    ("HOST$RENAME", |host, call| {
        std::fs::rename(host.path(call, 1)?, host.path(call, 3)?).map(|()| 0)
    }),
    ("HOST$REMOVE", |host, call| {
        std::fs::remove_file(host.path(call, 1)?).map(|()| 0)
    }),
    ("HOST$LIST", |host, call| {
        call.give(3, &files::list(&host.path(call, 1)?)?)
    }),
    ("HOST$VARIABLE", |host, call| {
        let value = host.variables.get(OsStr::from_bytes(call.bytes(1)?));
        call.give(3, value.ok_or(io::ErrorKind::NotFound)?.as_bytes())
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
        host.end = Some(Served::Exit(call.long(1)?));
        Ok(0)
    }),
];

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
            procedure(self, &mut Call(machine)).unwrap_or_else(|error| failure(&error) as u32);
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

    /// The path that starts at an argument.
    fn path(&mut self, call: &Call, number: u32) -> io::Result<PathBuf> {
        let path = PathBuf::from(OsStr::from_bytes(call.bytes(number)?));
        let Some(folder) = &self.confined_to else {
            return Ok(path);
        };
        let depth = path
            .components()
            .try_fold(0_usize, |depth, step| match step {
                Component::Normal(_) => Some(depth + 1),
                Component::CurDir => Some(depth),
                Component::ParentDir => depth.checked_sub(1),
                Component::RootDir | Component::Prefix(_) => None,
            });
        match depth {
            Some(_) => Ok(folder.join(path)),
            None => self.refuse(Breach::Outside(path)),
        }
    }

    fn refuse<T>(&mut self, breach: Breach) -> io::Result<T> {
        self.end = Some(Served::Breach(breach));
        Err(io::ErrorKind::PermissionDenied.into())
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
        self.written += (parts[0].len() + parts[1].len()) as u64;
        if self.confined_to.is_some() && self.written > MOST_WRITTEN {
            return self.refuse(Breach::Flood);
        }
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
        let local = match self.confined_to {
            Some(_) => DateTime::<Utc>::from(time),
            None => DateTime::<Local>::from(time).naive_local().and_utc(),
        };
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
