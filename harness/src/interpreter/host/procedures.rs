//! The `HOST$` procedures, for the interpreter. docs/library.md gives each one's arguments.

use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Component, PathBuf};
use std::time::SystemTime;

use chrono::{DateTime, Local, Utc};
use vaxeq_vax::cpu::{PAGE_SIZE, Protection};

use super::call::Call;
use super::{Breach, HEAP_END, Host, MOST_WRITTEN, Served, files};

/// From 17 November 1858 to 1970.
const EPOCH_SECONDS: i64 = 3_506_716_800;
const TICKS_A_SECOND: i64 = 10_000_000;

type Procedure = fn(&mut Host, &mut Call) -> io::Result<u32>;

pub const PROCEDURES: [(&str, Procedure); 17] = [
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

impl Host {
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
        call.store(1, &ticks.to_le_bytes())?;
        Ok(0)
    }

    fn memory(&mut self, call: &mut Call) -> io::Result<u32> {
        let (start, size) = (self.heap_end, call.long(1)?);
        if size > HEAP_END - start {
            return Ok(0);
        }
        self.heap_end += size.next_multiple_of(PAGE_SIZE);
        call.machine.map(start, size, Protection::ReadWrite);
        Ok(start)
    }
}

/// What a procedure returns for an error.
pub fn failure(error: &io::Error) -> i32 {
    use io::ErrorKind::*;
    match error.kind() {
        NotFound | NotADirectory => -1,
        PermissionDenied | ReadOnlyFilesystem => -2,
        AlreadyExists => -3,
        StorageFull | QuotaExceeded => -4,
        _ => -5,
    }
}
