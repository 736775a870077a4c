//! Reads and assembles a source file, with the libraries and definitions that the user gave.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use vaxeq_vax::asm::{self, Assembly, File, MAX_FILE_SIZE};
use vaxeq_vax::vms::utility::Utility;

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
        |specification: &str| read(&find_library(specification, path, options)?).ok();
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

/// A file's name as VMS sees it: `SCAN.MAR;12`.
pub struct VmsName<'a> {
    pub stem: &'a str,
    pub extension: &'a str,
    pub version: u32,
}

impl<'a> VmsName<'a> {
    pub fn parse(name: &'a str) -> Self {
        let (name, version) = name.rsplit_once(';').unwrap_or((name, ""));
        let (stem, extension) = name.rsplit_once('.').unwrap_or((name, ""));
        Self {
            stem,
            extension,
            version: version.parse().unwrap_or(0),
        }
    }

    fn matches(&self, stem: &str, extension: &str) -> bool {
        self.stem.eq_ignore_ascii_case(stem) && self.extension.eq_ignore_ascii_case(extension)
    }
}

fn file_name(path: &Path) -> std::borrow::Cow<'_, str> {
    path.file_name().unwrap_or_default().to_string_lossy()
}

/// Whether a file's type is `.mar`, in any letter case and with or without a version.
pub fn is_source(path: &Path) -> bool {
    VmsName::parse(&file_name(path))
        .extension
        .eq_ignore_ascii_case("mar")
}

/// A file's name without its type and version. That of a message file or command definition ends
/// in its type, as it often lies beside a module of the same name.
pub fn stem(path: &Path) -> String {
    let name = file_name(path);
    let VmsName {
        stem, extension, ..
    } = VmsName::parse(&name);
    match Utility::of(extension) {
        Some(_) => format!("{stem}_{}", extension.to_lowercase()),
        None => stem.to_owned(),
    }
}

/// The newest version of `stem.extension` in a folder, in any letter case.
pub fn find_file(folder: &Path, stem: &str, extension: &str) -> Option<PathBuf> {
    let listed = if folder.as_os_str().is_empty() {
        Path::new(".")
    } else {
        folder
    };
    let versions = fs::read_dir(listed).ok()?.flatten().filter_map(|entry| {
        let file_name = entry.file_name();
        let name = VmsName::parse(file_name.to_str()?);
        name.matches(stem, extension)
            .then(|| (name.version, folder.join(&file_name)))
    });
    versions.max().map(|(_, path)| path)
}

/// The file that `.LIBRARY /DEVICE:[DIRECTORY]NAME.TYPE/` means here. A device or logical name has
/// no meaning off VMS, so the search is near the source and the libraries that the user gave.
fn find_library(specification: &str, source: &Path, options: &AssemblyOptions) -> Option<PathBuf> {
    let name_start = specification.rfind([':', ']', '>']).map_or(0, |at| at + 1);
    let (location, name) = specification.split_at(name_start);
    let name = VmsName::parse(name);
    let extension = if name.extension.is_empty() {
        "MLB"
    } else {
        name.extension
    };
    let beside = source.parent()?;
    let relative = relative_directory(location, beside);
    let given = options
        .libraries
        .iter()
        .filter_map(|library| library.parent());
    let folders: Vec<&Path> = relative
        .as_deref()
        .into_iter()
        .chain([beside])
        .chain(given)
        .collect();
    // A library that was not kept is often still there as the source it was made from.
    [extension, "MAR"].into_iter().find_map(|extension| {
        let mut found = folders
            .iter()
            .filter_map(|folder| find_file(folder, name.stem, extension));
        found.find(|path| path.is_file() && path != source)
    })
}

/// Follows a directory such as `[-.MACROS]` from `start`.
fn relative_directory(location: &str, start: &Path) -> Option<PathBuf> {
    let directory = location
        .rsplit(['[', '<'])
        .next()?
        .strip_suffix([']', '>'])?;
    let mut folder = start.to_owned();
    for step in directory.split('.').filter(|step| !step.is_empty()) {
        if step.bytes().all(|byte| byte == b'-') {
            folder.extend(step.bytes().map(|_| ".."));
        } else {
            folder = find_file(&folder, step, "")?;
        }
    }
    Some(folder)
}
