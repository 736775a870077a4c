//! The host files that a program has open.

use std::collections::BTreeMap;
use std::fs::{self, File, OpenOptions};
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use rustix::fs::{XattrFlags, fgetxattr, fsetxattr};

/// After those of standard input, output and error.
const FIRST_HANDLE: u32 = 3;
const ATTRIBUTE: &str = "user.vaxeq.records";

#[derive(Default)]
pub struct Files(BTreeMap<u32, BufWriter<File>>);

impl Files {
    /// Mode 0 reads, 1 also writes, and 2 makes a file that must not exist.
    pub fn open(&mut self, path: &Path, mode: u32) -> io::Result<u32> {
        let file = OpenOptions::new()
            .read(true)
            .write(mode > 0)
            .create_new(mode == 2)
            .open(path)?;
        let handle = self
            .0
            .last_key_value()
            .map_or(FIRST_HANDLE, |(last, _)| last + 1);
        self.0.insert(handle, BufWriter::new(file));
        Ok(handle)
    }

    pub fn close(&mut self, handle: u32) -> io::Result<()> {
        self.0
            .remove(&handle)
            .ok_or(io::ErrorKind::InvalidInput)?
            .flush()
    }

    pub fn close_all(self) -> io::Result<()> {
        self.0.into_values().try_for_each(|mut file| file.flush())
    }

    fn writer(&mut self, handle: u32) -> io::Result<&mut BufWriter<File>> {
        Ok(self.0.get_mut(&handle).ok_or(io::ErrorKind::InvalidInput)?)
    }

    /// The file, with all that has been written in it.
    pub fn flushed(&mut self, handle: u32) -> io::Result<&File> {
        let writer = self.writer(handle)?;
        writer.flush()?;
        Ok(writer.get_ref())
    }

    pub fn read(&mut self, handle: u32, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        self.flushed(handle)?.take(most).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    pub fn write(&mut self, handle: u32, parts: [&[u8]; 2]) -> io::Result<()> {
        let writer = self.writer(handle)?;
        parts.iter().try_for_each(|part| writer.write_all(part))
    }

    /// A negative offset is the end.
    pub fn seek(&mut self, handle: u32, offset: i32) -> io::Result<u32> {
        let target = u64::try_from(offset).map_or(SeekFrom::End(0), SeekFrom::Start);
        let mut file = self.flushed(handle)?;
        let before = file.stream_position()?;
        match i32::try_from(file.seek(target)?) {
            Ok(reached) => Ok(reached as u32),
            Err(too_far) => file
                .seek(SeekFrom::Start(before))
                .and(Err(io::Error::other(too_far))),
        }
    }

    pub fn attributes(&mut self, handle: u32) -> io::Result<Vec<u8>> {
        let mut bytes = [0; 64];
        let length = fgetxattr(self.flushed(handle)?, ATTRIBUTE, &mut bytes)?;
        Ok(bytes[..length].to_vec())
    }

    pub fn set_attributes(&mut self, handle: u32, bytes: &[u8]) -> io::Result<()> {
        Ok(fsetxattr(
            self.flushed(handle)?,
            ATTRIBUTE,
            bytes,
            XattrFlags::empty(),
        )?)
    }
}

/// The names in a folder, in order. Each ends in a zero byte, and a folder's in a slash before it.
pub fn list(folder: &Path) -> io::Result<Vec<u8>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(Path::new(".").join(folder))? {
        let entry = entry?;
        let end: &[u8] = if entry.path().is_dir() { b"/\0" } else { b"\0" };
        names.push((entry.file_name().into_vec(), end));
    }
    names.sort();
    Ok(names
        .into_iter()
        .flat_map(|(name, end)| [&name, end].concat())
        .collect())
}
