//! Reads the binary files of VAX/VMS: object files, and object and macro libraries.
//!
//! An object module is a series of records. `directory` reads those that declare psects and
//! symbols, and `text` runs those that store bytes, which hold `command`s.

mod command;
mod compression;
mod cursor;
mod directory;
mod library;
mod text;

pub use library::{Library, LibraryKind};

use super::{MAX_IMAGE_SIZE, Module};
use crate::source::records::{BLOCK, record_at};
use cursor::Cursor;
use directory::Directory;

const HEADER: u8 = 0;
const SYMBOL_DIRECTORY: u8 = 1;
const TEXT: u8 = 2;
const END_OF_MODULE: u8 = 3;
const END_OF_MODULE_WIDE: u8 = 7;

/// Why a file cannot be read. The message reads on from the file's name and a colon.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ReadError {
    #[error("not a VAX object file")]
    NotAnObject,
    #[error("made for {0}, not for the VAX")]
    OtherMachine(&'static str),
    #[error(
        "its record lengths were lost when it left VMS; copy it again, with ZIP \"-V\" or inside \
         a library"
    )]
    LostRecords,
    #[error("damaged: it ends too soon")]
    Truncated,
    #[error("damaged: {0}")]
    Damaged(String),
    #[error("it uses {0}, which vaxeq does not support")]
    Unsupported(String),
    #[error("module {0} was compiled with errors")]
    CompiledWithErrors(String),
    #[error("it holds more than the limit of {} MiB", MAX_IMAGE_SIZE >> 20)]
    TooLarge,
    #[error("this is {0}, not {1}")]
    WrongLibrary(LibraryKind, LibraryKind),
}

impl ReadError {
    fn damaged(cause: impl Into<String>) -> Self {
        Self::Damaged(cause.into())
    }
}

type Result<T> = std::result::Result<T, ReadError>;

/// How many more bytes a file may declare or store, so that a small one cannot ask for endless work.
struct Allowance(u64);

impl Allowance {
    fn new() -> Self {
        // The largest image is declared once and stored once.
        Self(2 * u64::from(MAX_IMAGE_SIZE))
    }

    fn spend(&mut self, bytes: u64) -> Result<()> {
        self.0 = self.0.checked_sub(bytes).ok_or(ReadError::TooLarge)?;
        Ok(())
    }
}

/// Whether a file starts as an object file does, for any machine, and not as source text.
pub fn is_object(file: &[u8]) -> bool {
    check_start(file) != Err(ReadError::NotAnObject)
}

/// The modules of an object file.
pub fn read_modules(file: &[u8]) -> Result<Vec<Module>> {
    check_start(file)?;
    let records = records(file)?;
    let mut allowance = Allowance::new();
    records
        .split_inclusive(|record| ends_module(record))
        .map(|records| read_module(records, &mut allowance))
        .collect()
}

fn check_start(file: &[u8]) -> Result<()> {
    match file {
        [1..=255, 0, HEADER, 0, 0, _, _, 1..=31, ..] => Ok(()),
        [HEADER, 0, 0, _, 1..=8, 1..=31, ..] => Err(ReadError::LostRecords),
        [_, 0, 8, 0, _, 0, 0, 0, ..] | [8, 0, _, 0, 0, 0, 2, 0, ..] => {
            Err(ReadError::OtherMachine("Alpha"))
        }
        [0x7F, b'E', b'L', b'F', ..] => Err(ReadError::OtherMachine("Itanium or Unix")),
        _ => Err(ReadError::NotAnObject),
    }
}

/// The records that are not empty. What pads the last block after a module's end is ignored.
fn records(file: &[u8]) -> Result<Vec<&[u8]>> {
    let mut records: Vec<&[u8]> = Vec::new();
    let mut at = 0;
    while at < file.len() {
        let starts_module = matches!(file[at..], [1..=255, 0, HEADER, 0, ..] | [0xFF, 0xFF, ..]);
        if records.last().is_some_and(|last| ends_module(last)) && !starts_module {
            break;
        }
        let (record, next) = record_at(file, at).ok_or(ReadError::Truncated)?;
        records.extend(record.filter(|record| !record.is_empty()));
        at = next;
    }
    Ok(records)
}

fn ends_module(record: &[u8]) -> bool {
    matches!(record, [END_OF_MODULE | END_OF_MODULE_WIDE, ..])
}

fn read_module(records: &[&[u8]], allowance: &mut Allowance) -> Result<Module> {
    let [header, body @ .., end] = records else {
        return Err(ReadError::Truncated);
    };
    let of_type = |wanted: u8| {
        let found = body
            .iter()
            .filter_map(move |record| record.strip_prefix(&[wanted]));
        found.map(Cursor::new)
    };
    let mut directory = Directory::new(named_module(header)?);
    // Compilers store into psects that they declare only afterwards.
    for record in of_type(SYMBOL_DIRECTORY) {
        directory.read(record, allowance)?;
    }
    directory.place_symbols()?;
    read_end(end, &mut directory)?;
    text::run(of_type(TEXT), &mut directory, allowance)?;
    Ok(directory.module)
}

fn named_module(header: &[u8]) -> Result<Module> {
    let [HEADER, 0, 0, _, _, names @ ..] = header else {
        return Err(ReadError::damaged("a module has no header"));
    };
    let mut names = Cursor::new(names);
    Ok(Module {
        name: names.name()?,
        ident: names.name()?,
        ..Module::default()
    })
}

fn read_end(record: &[u8], directory: &mut Directory) -> Result<()> {
    const ERRORS: u8 = 2;
    if !ends_module(record) {
        return Err(ReadError::Truncated);
    }
    let mut record = Cursor::new(record);
    let kind = record.byte()?;
    if record.byte()? >= ERRORS {
        return Err(ReadError::CompiledWithErrors(directory.module.name.clone()));
    }
    if !record.is_empty() {
        let psect = record.index(kind == END_OF_MODULE_WIDE)?;
        directory.module.transfer = Some(directory.address(psect, record.long()?)?);
    }
    Ok(())
}
