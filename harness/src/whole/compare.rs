//! Finds how two sides' runs differ: in their ends, their standard streams and their folders.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;

use super::child::End;
use super::original::Finished;
use super::stage::{ERRORS, Entry, OUTPUT, Stage, contents};
use crate::report::{Finding, Kind};

/// How many bytes are quoted on each side of a difference.
const CONTEXT: usize = 60;
/// In a status: its message has been shown.
const SHOWN: u32 = 1 << 28;
/// What comes before a number that only a VAX has, in the message for an exception.
const MACHINE_FIELDS: [&[u8]; 2] = [b"PC=", b"PSL="];

pub struct Difference {
    pub finding: Finding,
    /// The first that differs, or 0 if it is not in some text.
    pub line: usize,
}

#[derive(Default)]
pub struct Comparison {
    pub differences: Vec<Difference>,
    pub not_compared: Vec<&'static str>,
}

/// `has_library` says that the other side shows VMS's messages as the original does.
pub fn compare(
    original: &Finished,
    (stage, end): (&Stage, End),
    has_library: bool,
) -> io::Result<Comparison> {
    let mut comparison = Comparison::default();
    let [vax, c] = [&original.stage, stage].map(|stage| contents(&stage.stream(OUTPUT)));
    comparison.bytes(OUTPUT, &vax?, &c?);
    comparison.folders(original.stage.entries()?, stage.entries()?)?;
    let [vax, c] = [&original.stage, stage].map(|stage| contents(&stage.stream(ERRORS)));
    let status = original.ending.status;
    let ends_with_dcl = status.is_some_and(|status| status & (SHOWN | 1) == 0);
    comparison.errors(&vax?, &c?, ends_with_dcl && !has_library);
    comparison.ends(original.end(), end);
    Ok(comparison)
}

impl Finished {
    /// As `vaxeq run` would end.
    pub fn end(&self) -> End {
        End::Exit((!self.ending.succeeded()).into())
    }
}

impl Comparison {
    fn add(&mut self, symbol: &str, line: usize, message: String, [vax, c]: [String; 2]) {
        let finding = Finding::new(Kind::Outcome, symbol, message).values(vax, c);
        self.differences.push(Difference { finding, line });
    }

    fn ends(&mut self, vax: End, c: End) {
        if vax == c {
            return;
        }
        let message = format!("The original {vax}, and the C {c}.");
        let values = [vax, c].map(|end| end.to_string());
        if let End::Exit(_) = c {
            self.add("$STATUS", 0, message, values);
        } else {
            // A crash is the cause of whatever else differs, and ignoring the status does not hide it.
            self.add("the end", 0, message, values);
            self.differences.rotate_right(1);
        }
    }

    fn bytes(&mut self, name: &str, vax: &[u8], c: &[u8]) {
        if vax == c {
            return;
        }
        let at = vax.iter().zip(c).take_while(|(a, b)| a == b).count();
        let start = line_start(&vax[..at]);
        let number = vax[..at].iter().filter(|&&byte| byte == b'\n').count() + 1;
        let [vax, c] = [vax, c].map(|bytes| {
            let line = bytes[start..].split_inclusive(|&byte| byte == b'\n').next();
            line.map_or("missing".to_owned(), |line| quote(line, at - start))
        });
        let column = at - start + 1;
        let message = format!(
            "Line {number} of {name} is {vax} on the VAX and {c} in the C (from column {column})."
        );
        self.add(name, number, message, [vax, c]);
    }

    /// DCL, and not the program, shows the last line for a failure status.
    fn errors(&mut self, vax: &[u8], c: &[u8], may_reword_last: bool) {
        if vax == c {
            return;
        }
        let [vax, c] = [vax, c].map(without_machine_fields);
        let own = without_last_line(&vax);
        if vax == c {
            self.not_compared.push("the PC and PSL in VMS's messages");
        } else if may_reword_last && (c == own || without_last_line(&c) == own) {
            self.not_compared
                .push("the wording of the message that DCL shows for a failure status");
        } else {
            self.bytes(ERRORS, &vax, &c);
        }
    }

    /// As on VMS, letter case does not tell names apart, unless one side has both spellings.
    fn folders(
        &mut self,
        vax: BTreeMap<PathBuf, Entry>,
        mut c: BTreeMap<PathBuf, Entry>,
    ) -> io::Result<()> {
        let folded = |name: &PathBuf| name.as_os_str().to_ascii_lowercase();
        let others = c.keys().filter(|name| !vax.contains_key(*name));
        let respelt: BTreeMap<_, _> = others.map(|name| (folded(name), name.clone())).collect();
        for (name, entry) in vax {
            let other = c.remove(&name);
            let other = other.or_else(|| c.remove(respelt.get(&folded(&name))?));
            self.entries(&name.to_string_lossy(), [Some(entry), other])?;
        }
        c.into_iter().try_for_each(|(name, entry)| {
            self.entries(&name.to_string_lossy(), [None, Some(entry)])
        })
    }

    fn entries(&mut self, name: &str, sides: [Option<Entry>; 2]) -> io::Result<()> {
        if let [Some(Entry::File(vax)), Some(Entry::File(c))] = &sides {
            self.bytes(name, &contents(vax)?, &contents(c)?);
            return Ok(());
        }
        let [vax, c] = sides.map(|side| match side {
            None => "absent",
            Some(Entry::File(_)) => "a file",
            Some(Entry::Folder) => "a folder",
            Some(Entry::Special) => "a link or special file",
        });
        if vax != c {
            let message = format!("Afterwards {name} is {vax} on the VAX and {c} in the C.");
            self.add(name, 0, message, [vax, c].map(str::to_owned));
        }
        Ok(())
    }
}

/// Where the line starts that follows the last line feed.
fn line_start(bytes: &[u8]) -> usize {
    let feed = bytes.iter().rposition(|&byte| byte == b'\n');
    feed.map_or(0, |at| at + 1)
}

fn without_last_line(bytes: &[u8]) -> &[u8] {
    &bytes[..line_start(&bytes[..bytes.len().saturating_sub(1)])]
}

/// The bytes around an offset, with escapes for those that would not show.
pub fn quote(bytes: &[u8], around: usize) -> String {
    let (start, end) = (
        around.saturating_sub(CONTEXT),
        bytes.len().min(around + CONTEXT),
    );
    let dots = |is_cut| if is_cut { "..." } else { "" };
    let text = bytes[start..end].escape_ascii();
    format!("{}\"{text}\"{}", dots(start > 0), dots(end < bytes.len()))
}

fn without_machine_fields(messages: &[u8]) -> Vec<u8> {
    let mut messages = messages.to_owned();
    for line in messages.split_mut(|&byte| byte == b'\n') {
        if line
            .get(1..)
            .is_some_and(|rest| rest.starts_with(b"SYSTEM-"))
        {
            for at in 0..line.len() {
                if MACHINE_FIELDS
                    .iter()
                    .any(|field| line[..at].ends_with(field))
                {
                    line[at..]
                        .iter_mut()
                        .take(8)
                        .for_each(|digit| *digit = b'x');
                }
            }
        }
    }
    messages
}
