//! The files that a compiler run read, from the `make` rule that it writes.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::process::Command;

/// Which headers to list.
#[derive(Clone, Copy)]
pub enum Headers {
    All,
    NotSystem,
}

/// Makes `command` write the rule beside `object`.
pub fn request(command: &mut Command, headers: Headers, object: &Path) {
    let flag = match headers {
        Headers::All => "-MD",
        Headers::NotSystem => "-MMD",
    };
    command
        .args([flag, "-MT", "object", "-MF"])
        .arg(object.with_extension("d"));
}

pub fn read(object: &Path) -> io::Result<Vec<PathBuf>> {
    Ok(parse(&std::fs::read(object.with_extension("d"))?))
}

fn parse(rule: &[u8]) -> Vec<PathBuf> {
    let mut words = vec![Vec::new()];
    let mut bytes = rule.iter().copied().peekable();
    while let Some(byte) = bytes.next() {
        let word = words.last_mut().expect("there is always a word");
        match (byte, bytes.peek()) {
            (b'\\', Some(b' ' | b'#')) | (b'$', Some(b'$')) => word.extend(bytes.next()),
            (b'\\', Some(b'\n')) => _ = bytes.next(),
            (b' ', _) => words.push(Vec::new()),
            (b'\n', _) => break,
            _ => word.push(byte),
        }
    }
    let paths = words.into_iter().skip(1).filter(|word| !word.is_empty());
    paths.map(|word| OsString::from_vec(word).into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_undone() {
        let paths = parse(b"object: my\\ port.c \\\n lib$$def.h \\#1.h\nlib$$def.h:\n");
        assert_eq!(paths, ["my port.c", "lib$def.h", "#1.h"].map(PathBuf::from));
    }
}
