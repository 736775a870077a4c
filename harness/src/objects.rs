//! Object files and libraries named on the command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use vaxeq_vax::object::{Library, LibraryKind, Module, is_object, read_modules};

use crate::load;

pub enum Binary {
    Modules(Vec<Module>),
    Library(PathBuf, Library),
}

/// An object file or object library, whatever its name. `None` if the file is neither.
pub fn read(path: &Path) -> Result<Option<Binary>> {
    let file = load::read(path)?;
    let binary = Library::parse(&file.bytes).and_then(|library| match library {
        Some(library) => Ok(Some(Binary::Library(
            path.to_owned(),
            library.of_kind(LibraryKind::Object)?,
        ))),
        None if is_object(&file.bytes) => Ok(Some(Binary::Modules(read_modules(&file.bytes)?))),
        None => Ok(None),
    });
    binary.context(file.name)
}

/// The module that defines a symbol, from the first library that has one.
pub fn find_definition(libraries: &[(PathBuf, Library)], symbol: &str) -> Result<Option<Module>> {
    let mut found = libraries.iter().map(|(path, library)| {
        library
            .module_defining(symbol)
            .with_context(|| path.display().to_string())
    });
    found.find_map(Result::transpose).transpose()
}
