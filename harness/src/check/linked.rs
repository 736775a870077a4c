//! Finds the modules that a case is linked with, and the constants that it takes from them.
//!
//! Each module is checked alone, with stubs for other modules' routines and data. A stub cannot
//! stand for a number, so `LIMIT == 40` in one module becomes a definition in those that use it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Assembly, StatementKind};
use vaxeq_vax::isa::Operation;
use vaxeq_vax::link;
use vaxeq_vax::object::{SymbolKind, Value};
use vaxeq_vax::starlet::system_symbol;
use vaxeq_vax::vms::library;

use crate::case::{self, Case, Listing};
use crate::config::Settings;
use crate::load;
use crate::memo::Memo;
use crate::paths::real;
use crate::report::{Finding, Kind, toml_string};

/// For each global symbol, the sources that define it, with its value if that is a number.
type Globals = FxHashMap<String, Vec<(PathBuf, Option<i32>)>>;

/// The globals of each set of sources that a run has needed.
#[derive(Default)]
pub struct Linked(Memo<Sources, Arc<Globals>>);

#[derive(Clone, PartialEq, Eq, Hash)]
enum Sources {
    Stated(Vec<PathBuf>),
    Folder(PathBuf),
}

impl Sources {
    fn beside(case: &Case) -> Self {
        Self::Folder(case.source.parent().unwrap_or(Path::new("")).to_owned())
    }
}

#[derive(Debug, Default)]
pub struct Constants {
    pub values: Vec<(String, i32)>,
    /// Where each value came from.
    pub notes: Vec<Finding>,
    /// The symbols that several modules define, and not alike.
    pub ambiguous: Vec<Finding>,
}

impl Linked {
    /// Looks among the case's `link` sources, and then in its folder.
    pub fn constants(&self, case: &Case, assembly: &Assembly) -> Result<Constants> {
        let mut constants = Constants::default();
        let names = possible_constants(assembly);
        if names.is_empty() {
            return Ok(constants);
        }
        let stated = self.globals(Sources::Stated(case.settings.link.clone()), &case.given)?;
        let beside = self.globals(Sources::beside(case), &case.given)?;
        for name in names {
            let Some(definitions) = stated.get(name).or(beside.get(name)) else {
                continue;
            };
            let (source, value) = &definitions[0];
            if definitions.iter().any(|(_, other)| other != value) {
                constants.ambiguous.push(ambiguous(case, name, definitions));
            } else if let Some(value) = *value {
                constants.values.push((name.to_owned(), value));
                constants.notes.push(Finding::new(
                    Kind::Equate,
                    name,
                    format!(
                        "{name} is taken to be {value}, as {} defines it.",
                        source.display()
                    ),
                ));
            }
        }
        Ok(constants)
    }

    /// Another module of the program that has these so far, of which the first is the main one.
    /// Each file in `link` is one. A symbol that is still undefined is sought
    /// in the folders in `link`, then in the VMS library, and then in the main module's folder.
    pub fn next_module(&self, linked: &[(&Case, &Assembly)]) -> Result<Option<Case>> {
        let (main, _) = linked[0];
        let known: FxHashSet<_> = linked.iter().map(|(case, _)| real(&case.source)).collect();
        let is_new = |path: &&PathBuf| !known.contains(&real(path));
        let mut files = main.settings.link.iter().filter(|path| !path.is_dir());
        if let Some(file) = files.find(is_new) {
            return module_at(file, main).map(Some);
        }
        let modules: Vec<_> = linked.iter().map(|(_, each)| &each.module).collect();
        let stated = self.globals(Sources::Stated(main.settings.link.clone()), &main.given)?;
        for name in link::undefined(&modules) {
            let mut globals = Arc::clone(&stated);
            if !stated.contains_key(name)
                && !library::provides(name)
                && system_symbol(name).is_none()
            {
                globals = self.globals(Sources::beside(main), &main.given)?;
            }
            match globals.get(name).map_or(&[][..], Vec::as_slice) {
                [(source, _)] if is_new(&source) => return module_at(source, main).map(Some),
                [] | [_] => {}
                several => {
                    let sources = several
                        .iter()
                        .map(|(source, _)| source.display().to_string());
                    bail!(
                        "{name} is defined in {}. Name the one that this program is linked with in `link`, under [{}] in vaxeq.toml.",
                        sources.collect::<Vec<_>>().join(" and in "),
                        main.table()
                    )
                }
            }
        }
        Ok(None)
    }

    fn globals(&self, sources: Sources, given: &Settings) -> Result<Arc<Globals>> {
        self.0.get(sources.clone(), || {
            read_globals(&sources, given).map(Arc::new)
        })
    }
}

/// The C that the command line gives is the main module's.
fn module_at(source: &Path, main: &Case) -> Result<Case> {
    let mut given = Settings::clone(&main.given);
    given.c.clear();
    Ok(case::discover(&[source.to_owned()], &given)?.remove(0))
}

/// A neighbour that does not assemble is reported as its own case, but a stated source must.
fn read_globals(sources: &Sources, given: &Settings) -> Result<Globals> {
    let paths = match sources {
        Sources::Stated(paths) => paths.clone(),
        Sources::Folder(folder) => Listing::read(folder)?.sources,
    };
    let mut globals = Globals::default();
    for other in case::discover(&paths, given)? {
        let module = match other
            .settings
            .assembly_options()
            .and_then(|options| load::assemble(&other.source, &options))
        {
            Ok(assembly) => assembly.module,
            Err(_) if matches!(sources, Sources::Folder(_)) => continue,
            Err(error) => return Err(error).context("a source in `link` is in error"),
        };
        for symbol in module.symbols.into_iter().filter(|symbol| symbol.global) {
            if let Some(value) = symbol.value {
                globals
                    .entry(symbol.name)
                    .or_default()
                    .push((other.source.clone(), value.absolute()));
            }
        }
    }
    Ok(globals)
}

/// The externals that are not called, and that VMS does not define.
fn possible_constants(assembly: &Assembly) -> BTreeSet<&str> {
    let called = assembly.statements.iter().filter_map(|statement| {
        let StatementKind::Instruction(instruction) = &statement.kind else {
            return None;
        };
        match (
            instruction.opcode.operation(),
            &instruction.operands.last()?.expression.as_ref()?.value,
        ) {
            (Operation::Call | Operation::Subroutine, Value::External { symbol, .. }) => {
                Some(*symbol)
            }
            _ => None,
        }
    });
    let called: FxHashSet<_> = called.collect();
    let externals = assembly
        .module
        .symbols
        .iter()
        .enumerate()
        .filter(|(id, symbol)| symbol.kind == SymbolKind::External && !called.contains(id));
    externals
        .map(|(_, symbol)| symbol.name.as_str())
        .filter(|name| system_symbol(name).is_none())
        .collect()
}

fn ambiguous(case: &Case, name: &str, definitions: &[(PathBuf, Option<i32>)]) -> Finding {
    let meaning = |(source, value): &(PathBuf, Option<i32>)| {
        format!(
            "{} in {}",
            value.map_or("an address".into(), |value| value.to_string()),
            source.display()
        )
    };
    let meanings: Vec<_> = definitions.iter().map(meaning).collect();
    let message = format!(
        "{name} is {}. Name the one that this module is linked with in `link`, or give the value with --define.",
        meanings.join(", and ")
    );
    let example = case
        .key
        .with_file_name(definitions[0].0.file_name().unwrap_or_default());
    let hint = format!(
        "[{}]\nlink = [{}]",
        case.table(),
        toml_string(&example.to_string_lossy())
    );
    Finding {
        hint: case.settings.link.is_empty().then_some(hint),
        ..Finding::new(Kind::Missing, name, message)
    }
}
