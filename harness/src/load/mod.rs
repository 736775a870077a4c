//! Reads and assembles a source file, with the libraries and definitions that the user gave.

mod names;

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use vaxeq_vax::asm::{self, Assembly, File, MAX_FILE_SIZE};
use vaxeq_vax::vms::utility::Utility;

pub use names::{VmsName, is_source, stem};
use names::{file_name, find_library};

/// The options of every command that assembles.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct AssemblyOptions {
    /// Macros to use, from a .MLB or a source file
    #[arg(long = "library", value_name = "FILE")]
    pub libraries: Vec<PathBuf>,
    /// Give a symbol a value before the first line (NAME alone means 1)
    #[arg(long = "define", value_name = "NAME=VALUE", value_parser = parse_define)]
    pub defines: Vec<(String, i32)>,
    /// What rules say of the operators that nothing defines.
    #[arg(skip)]
    pub signatures: Option<asm::Signatures>,
}

/// Reads `NAME`, or `NAME=VALUE` with a decimal, `0x` or `^X` value.
pub fn parse_define(text: &str) -> Result<(String, i32), String> {
    let text = text.to_ascii_uppercase();
    let (name, value) = text.split_once('=').unwrap_or((&text, "1"));
    if !asm::is_symbol_name(name) {
        return Err(format!("`{name}` is not a MACRO symbol"));
    }
    Ok((name.to_owned(), parse_longword(value)?))
}

/// Reads a decimal, `0x` or `^X` number that fits 32 bits, signed or not.
pub fn parse_longword(text: &str) -> Result<i32, String> {
    let value = text.to_ascii_uppercase();
    let number = match value
        .strip_prefix("0X")
        .or_else(|| value.strip_prefix("^X"))
    {
        Some(digits) => i64::from_str_radix(digits, 16),
        None => value.parse(),
    };
    let longword = i64::from(i32::MIN)..=i64::from(u32::MAX);
    match number {
        Ok(number) if longword.contains(&number) => Ok(number as i32),
        _ => Err(format!("`{text}` is not a 32-bit number")),
    }
}

/// Assembles a file. An error holds every diagnostic, rendered with its source line.
pub fn assemble(path: &Path, options: &AssemblyOptions) -> Result<Assembly> {
    assemble_noting(path, options, &|_| {})
}

/// As [`assemble`], showing `note` each file that is read: the source, and then its libraries.
pub fn assemble_noting(
    path: &Path,
    options: &AssemblyOptions,
    note: &dyn Fn(&File),
) -> Result<Assembly> {
    let read = |path: &Path| read(path).inspect(note);
    let source = as_macro(read(path)?, path)?;
    let libraries = options
        .libraries
        .iter()
        .map(|path| read(path))
        .collect::<Result<Vec<_>>>()?;
    let find_library =
        |specification: &str| read(&find_library(specification, path, &options.libraries)?).ok();
    let options = asm::Options {
        defines: &options.defines,
        libraries: &libraries,
        find_library: Some(&find_library),
        signatures: options.signatures.as_ref(),
    };
    asm::assemble(&source.name, &source.bytes, &options)
        .map_err(|report| anyhow!("{} does not assemble\n\n{report}", source.name))
}

/// A message file or command definition is compiled to MACRO.
fn as_macro(file: File, path: &Path) -> Result<File> {
    let name = file_name(path);
    let VmsName {
        stem, extension, ..
    } = VmsName::parse(&name);
    let Some(utility) = Utility::of(extension) else {
        return Ok(file);
    };
    let text = utility
        .compile(stem, &file.bytes)
        .with_context(|| file.name.clone())?;
    Ok(File {
        name: format!("{} (as MACRO)", file.name),
        bytes: text.into(),
    })
}

/// Reads a whole source, library or object file.
pub fn read(path: &Path) -> Result<File> {
    use std::io::Read;
    let name = path.display().to_string();
    let mut bytes = Vec::new();
    fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_SIZE as u64 + 1).read_to_end(&mut bytes))
        .with_context(|| format!("cannot read {name}"))?;
    ensure!(
        bytes.len() <= MAX_FILE_SIZE,
        "{name} exceeds the limit of {} MiB",
        MAX_FILE_SIZE >> 20
    );
    Ok(File { name, bytes })
}
