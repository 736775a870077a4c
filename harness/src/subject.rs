//! Both sides of a case, assembled, compiled and paired.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use rustc_hash::FxHashSet;
use vaxeq_translate::name_map::NameMap;
use vaxeq_vax::asm::Assembly;
use vaxeq_vax::object::Module;

use crate::build::Compiler;
use crate::cleanup::Scratch;
use crate::inspect::Program;
use crate::load;
use crate::pair::{Location, Pairing};
use crate::report::{Input, Role};

pub struct Subject {
    pub source: PathBuf,
    /// The start of this case's table names in `vaxeq.toml`, for hints: `cases.acct`.
    pub table: String,
    pub assembly: Assembly,
    pub program: Program,
    pub pairing: Pairing,
    pub compiler: Arc<Compiler>,
    pub scratch: Scratch,
    /// The translator's name map, when the C is its output or an edited copy.
    pub names: Option<NameMap>,
    /// Where the original has statements that mean something only to rules.
    pub unrunnable: BTreeSet<Location>,
}

impl Subject {
    /// The module that is run as the original.
    pub fn original(&self) -> &Module {
        &self.assembly.module
    }

    /// Whether a file is ours, and gone when the run ends.
    pub fn is_scratch(&self, path: &Path) -> bool {
        path.starts_with(self.scratch.path()) || path.starts_with(self.compiler.scratch())
    }

    /// The C files and headers that were compiled, apart from the system's and our run-time.
    pub fn c_inputs(&self) -> Result<Vec<Input>> {
        let mut seen = FxHashSet::default();
        let files = self.program.units.iter().flat_map(|unit| &unit.own_files);
        let files =
            files.filter(|path| !path.starts_with(self.compiler.scratch()) && seen.insert(*path));
        let input = |path: &PathBuf| {
            let generated = self.is_scratch(path);
            let shown = path
                .file_name()
                .filter(|_| generated)
                .unwrap_or(path.as_os_str());
            let input = Input::new(
                shown.to_string_lossy().into_owned(),
                Role::C,
                &load::read(path)?.bytes,
            );
            let is_runtime = vaxeq_translate::runtime::FILES
                .iter()
                .any(|file| path.ends_with(file.name));
            Ok(Input {
                generated,
                text: input.text.filter(|_| !is_runtime),
                ..input
            })
        };
        files.map(input).collect()
    }
}
