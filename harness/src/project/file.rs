//! Writes a project as the text of `vaxeq.toml`.

use std::fmt;
use std::path::PathBuf;

use super::{Module, Project};
use crate::report::{printable, toml_key, toml_string};
use crate::{config, load};

impl fmt::Display for Project {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "version = {}\n\n# cc = \"clang\"\n# cflags = \"-O2\"\n# defines = {{ DEBUG = 0 }}",
            config::VERSION
        )?;
        write_list(f, "include", &self.include)?;
        if !self.definitions.is_empty() {
            writeln!(f, "\n# These hold only definitions for other sources.")?;
            write_list(f, "exclude", &self.definitions)?;
        }
        self.modules
            .iter()
            .try_for_each(|module| write_table(f, module))
    }
}

/// A module that needs no settings has no table.
fn write_table(f: &mut fmt::Formatter<'_>, module: &Module) -> fmt::Result {
    let source = &module.source;
    let elsewhere = module.c.clone().filter(|c| c.parent() != source.parent());
    if elsewhere.is_none() && module.libraries.is_empty() && module.error.is_none() {
        return Ok(());
    }
    let name = source.with_file_name(load::stem(source));
    writeln!(f, "\n[cases.{}]", toml_key(&name.to_string_lossy()))?;
    write_list(f, "c", elsewhere.as_slice())?;
    write_list(f, "libraries", &module.libraries)?;
    match &module.error {
        Some(error) => writeln!(
            f,
            "# It may need `libraries` or `defines`: {}",
            printable(error)
        ),
        None => Ok(()),
    }
}

fn write_list(f: &mut fmt::Formatter<'_>, key: &str, paths: &[PathBuf]) -> fmt::Result {
    let paths: Vec<_> = paths
        .iter()
        .map(|path| toml_string(&path.to_string_lossy()))
        .collect();
    match paths.len() {
        0 => Ok(()),
        1 | 2 => writeln!(f, "{key} = [{}]", paths.join(", ")),
        _ => writeln!(f, "{key} = [\n    {},\n]", paths.join(",\n    ")),
    }
}
