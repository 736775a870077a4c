//! A program's standard input, output and error.

use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};
use rustix::termios::{
    LocalModes, OptionalActions, SpecialCodeIndex, Termios, tcgetattr, tcsetattr,
};

const BUFFER: usize = 64 << 10;
const BY_KEY: u32 = 1;
const BY_LINE: u32 = 2;

pub struct Terminal {
    stdin: File,
    stdout: File,
    stderr: File,
    /// Not yet written.
    output: Vec<u8>,
    capture: bool,
    is_watched: bool,
    is_typed: bool,
    /// How the terminal was set before it gave each key as it is pressed.
    by_line: Option<Termios>,
}

impl Terminal {
    pub fn new([stdin, stdout, stderr]: [File; 3]) -> Self {
        Self {
            output: Vec::new(),
            capture: false,
            is_watched: stdout.is_terminal(),
            is_typed: stdin.is_terminal(),
            by_line: None,
            stdin,
            stdout,
            stderr,
        }
    }

    /// vaxeq's own. With `capture`, the output is kept for [`Self::finish`] to return.
    pub fn standard(capture: bool) -> io::Result<Self> {
        let copy = |stream: BorrowedFd| stream.try_clone_to_owned().map(File::from);
        let streams = [
            copy(io::stdin().as_fd())?,
            copy(io::stdout().as_fd())?,
            copy(io::stderr().as_fd())?,
        ];
        Ok(Self {
            capture,
            ..Self::new(streams)
        })
    }

    pub fn finish(mut self) -> io::Result<String> {
        self.request(BY_LINE)?;
        self.flush()?;
        Ok(String::from_utf8_lossy(&self.output).into_owned())
    }

    /// When nobody reads the output any more, the program ends, as a translated one does.
    fn flush(&mut self) -> io::Result<()> {
        if self.capture || self.output.is_empty() {
            return Ok(());
        }
        match self.stdout.write_all(&self.output) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => std::process::exit(1),
            written => written.map(|()| self.output.clear()),
        }
    }

    pub fn write(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        parts
            .iter()
            .for_each(|part| self.output.extend_from_slice(part));
        if self.is_watched || self.output.len() >= BUFFER {
            self.flush()
        } else {
            Ok(())
        }
    }

    pub fn write_error(&mut self, parts: [&[u8]; 2]) -> io::Result<()> {
        self.flush()?;
        self.stderr.write_all(&parts.concat())
    }

    /// Unbuffered, so that [`Self::wait`] can tell whether there is more.
    pub fn read(&mut self, most: u64) -> io::Result<Vec<u8>> {
        self.flush()?;
        let mut bytes = vec![0; BUFFER.min(most as usize)];
        let count = self.stdin.read(&mut bytes)?;
        bytes.truncate(count);
        Ok(bytes)
    }

    /// Waits for a time, or until there is input if that is wanted. True if there is.
    pub fn wait(&mut self, milliseconds: u32, for_input: bool) -> io::Result<bool> {
        self.flush()?;
        let mut watched = [PollFd::new(&self.stdin, PollFlags::IN)];
        let time = Timespec::try_from(Duration::from_millis(milliseconds.into()))
            .map_err(io::Error::other)?;
        Ok(poll(&mut watched[..for_input.into()], Some(&time))? > 0)
    }

    /// Changes how input arrives, if it is typed, and says whether it is.
    pub fn request(&mut self, request: u32) -> io::Result<bool> {
        if request == BY_KEY && self.is_typed && self.by_line.is_none() {
            let mut settings = self.by_line.insert(tcgetattr(&self.stdin)?).clone();
            settings.local_modes -= LocalModes::ICANON | LocalModes::ECHO;
            settings.special_codes[SpecialCodeIndex::VMIN] = 1;
            tcsetattr(&self.stdin, OptionalActions::Now, &settings)?;
        } else if let Some(settings) = self.by_line.take_if(|_| request == BY_LINE) {
            tcsetattr(&self.stdin, OptionalActions::Now, &settings)?;
        }
        Ok(self.is_typed)
    }
}
