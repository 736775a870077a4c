//! Compiles the C of a case, and measures it.
//!
//! Each file is compiled twice. The [`Survey`] of the file as it stands says which names it has.
//! The wrapper includes the file and probes those names, so that the optimiser keeps each object
//! whole and the compiler evaluates each constant. The [`Program`] is read from the wrapper.

mod compiler;
mod dependencies;
mod measure;
mod object;
mod runtime;
mod scan;
mod survey;
mod wrapper;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use rustc_hash::FxHashSet;

pub use compiler::{Compiler, CompilerOptions, Failure};
pub use object::Object;
pub use runtime::{is_runtime_source, runtime_folder};
pub use survey::Survey;

use crate::inspect::{Program, RENAMED_MAIN};
use crate::load::VmsName;

/// Flags that hide debugging information from us, each with the flag that undoes it.
const COUNTERMANDED: [(&str, &str); 4] = [
    ("-flto", "-fno-lto"),
    ("-gsplit-dwarf", "-gno-split-dwarf"),
    ("-gz", "-gz=none"),
    ("-fdebug-types-section", "-fno-debug-types-section"),
];

/// The compiler runs of one case.
pub struct Build<'a> {
    pub compiler: &'a Compiler,
    pub scratch: &'a Path,
    /// Folders to search for headers.
    pub includes: Vec<PathBuf>,
}

impl Build<'_> {
    /// Measures the surveyed files. Statics and macros count only if their names are `wanted`.
    pub fn measure(&self, surveys: &[Survey], wanted: &dyn Fn(&str) -> bool) -> Result<Program> {
        let mut program = Program::default();
        let mut defined = FxHashSet::default();
        for survey in surveys {
            let wrapper = self.wrap(survey, program.units.len(), wanted)?;
            defined.extend(measure::add_unit(&mut program, survey, &wrapper)?);
        }
        // Of several uses of one extern, keep one that gives its type.
        program
            .externs
            .sort_by(|a, b| (&a.name, a.ty.is_none()).cmp(&(&b.name, b.ty.is_none())));
        program.externs.dedup_by(|a, b| a.name == b.name);
        program.externs.retain(|each| !defined.contains(&each.name));
        Ok(program)
    }

    /// The compiler, told where the headers are.
    fn command(&self) -> Command {
        let mut command = self.compiler.command();
        for folder in self
            .includes
            .iter()
            .map(PathBuf::as_path)
            .chain([self.compiler.runtime.folder()])
        {
            command.arg("-I").arg(as_argument(folder));
        }
        command
    }

    /// A command that compiles one file to `object`, with all its debugging information.
    fn compile(&self, object: &Path) -> Command {
        let mut command = self.command();
        for (flag, undo) in COUNTERMANDED {
            if self
                .compiler
                .flags
                .iter()
                .any(|given| given.starts_with(flag))
            {
                command.arg(undo);
            }
        }
        command
            .args([
                "-pipe",
                "-g2",
                "-fno-eliminate-unused-debug-types",
                "-fdiagnostics-color=never",
            ])
            .arg(format!("-Dmain={RENAMED_MAIN}"))
            .args(["-x", "c", "-c", "-o"])
            .arg(object);
        command
    }
}

pub fn is_header(path: &Path) -> bool {
    VmsName::parse(&path.to_string_lossy())
        .extension
        .eq_ignore_ascii_case("h")
}

/// A path that the compiler cannot take for an option.
fn as_argument(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes().first() {
        None | Some(b'-' | b'@' | b'=') => Path::new(".").join(path),
        _ => path.to_owned(),
    }
}
