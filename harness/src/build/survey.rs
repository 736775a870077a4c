//! Compiles a C file as it stands, to learn which names it has.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use vaxeq_translate::name_map::NameMap;

use super::dependencies::{self, Headers};
use super::{Build, as_argument, scan};
use crate::inspect::{DebugInfo, ObjectFile, Place};

/// The names of one C file that the wrapper may probe.
#[derive(Debug, Default)]
pub struct Survey {
    pub source: PathBuf,
    /// The source and the headers that it includes, but for the system's.
    pub files: Vec<PathBuf>,
    pub(super) untouched: Option<PathBuf>,
    /// Its objects and global functions.
    pub(super) definitions: BTreeSet<String>,
    /// Its static functions, and names that may be statics which the compiler dropped.
    pub(super) possible: BTreeSet<String>,
    /// The symbol of each static variable inside a function, by its name.
    pub(super) local_statics: BTreeMap<String, String>,
    pub(super) externs: BTreeSet<String>,
    pub(super) macros: BTreeMap<String, Option<Place>>,
    /// As for [`Program::measures`](crate::inspect::Program::measures).
    pub(super) measures: FxHashSet<String>,
}

impl Survey {
    /// Our fresh translation needs no compiler run: its name map says what to probe.
    pub fn of_translation(source: PathBuf, header: PathBuf, names: &NameMap) -> Self {
        let objects = names.objects.iter().map(|object| &object.c_name);
        let entries = names.entries.iter().map(|entry| &entry.c_name);
        Self {
            files: vec![source.clone(), header],
            source,
            definitions: objects
                .chain(entries)
                .chain(&names.address_table)
                .cloned()
                .collect(),
            externs: names
                .externals
                .iter()
                .map(|external| external.c_name.clone())
                .collect(),
            macros: names
                .equates
                .iter()
                .map(|equate| (equate.c_name.clone(), None))
                .collect(),
            ..Self::default()
        }
    }

    /// Lists the macros and measures, and gives the identifiers outside and inside directives.
    fn scan_files(&mut self) -> Result<[FxHashSet<String>; 2]> {
        let [mut outside, mut inside] = [FxHashSet::default(), FxHashSet::default()];
        let mut uses = Vec::new();
        for file in &self.files {
            let names = scan::scan(
                &std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?,
            );
            let place = |line| {
                Some(Place {
                    file: file.display().to_string(),
                    line,
                })
            };
            self.macros.extend(
                names
                    .macros
                    .into_iter()
                    .map(|(name, line)| (name, place(line))),
            );
            outside.extend(names.identifiers);
            inside.extend(names.in_directives);
            uses.extend(names.uses);
        }
        self.measures = scan::measures(&uses);
        Ok([outside, inside])
    }

    fn read_object(&mut self, object: &ObjectFile) -> Result<()> {
        let debug = DebugInfo::read(object, &self.files)?;
        let [mut identifiers, in_directives] = self.scan_files()?;
        for entry in debug.file_scope().filter(|entry| !entry.name.is_empty()) {
            let symbol = object
                .symbol(&entry.name)
                .filter(|symbol| symbol.is_defined());
            let written_here = entry.is_definition() && debug.place(entry).is_some();
            let global = symbol.is_some_and(|symbol| symbol.is_global());
            if global || (written_here && !entry.is_function()) {
                self.definitions.insert(entry.name.clone());
            } else if written_here || symbol.is_some() {
                self.possible.insert(entry.name.clone());
            }
        }
        self.local_statics = local_statics(object, &debug);
        for symbol in object.symbols().filter(|symbol| !symbol.is_defined()) {
            if identifiers.remove(symbol.name) || in_directives.contains(symbol.name) {
                self.externs.insert(symbol.name.to_owned());
            }
        }
        for name in debug.names().chain(self.macros.keys().map(String::as_str)) {
            identifiers.remove(name);
        }
        self.possible.extend(identifiers);
        Ok(())
    }
}

/// A name that two functions give to their statics stands for neither.
fn local_statics(object: &ObjectFile, debug: &DebugInfo) -> BTreeMap<String, String> {
    let mut symbols: BTreeMap<&str, BTreeSet<String>> = BTreeMap::new();
    for function in debug.file_scope() {
        for variable in debug.local_statics(function) {
            let symbol = local_symbol(object, &function.name, &variable.name);
            symbols.entry(&variable.name).or_default().extend(symbol);
        }
    }
    let unique = symbols.into_iter().filter(|(_, all)| all.len() == 1);
    unique
        .filter_map(|(name, mut all)| Some((name.to_owned(), all.pop_first()?)))
        .collect()
}

/// clang calls a static variable inside a function `function.name`, and gcc `name.number`.
fn local_symbol(object: &ObjectFile, function: &str, name: &str) -> Option<String> {
    let mut symbols = object
        .symbols()
        .filter(|symbol| match symbol.name.split_once('.') {
            Some((first, second)) => {
                (first, second) == (function, name)
                    || (first == name && second.parse::<u32>().is_ok())
            }
            None => false,
        });
    let only = symbols.next()?;
    symbols.next().is_none().then(|| only.name.to_owned())
}

impl Build<'_> {
    /// Compiles `source` as the unit with this number.
    pub fn survey(&self, source: &Path, unit: usize) -> Result<Survey> {
        let text =
            std::fs::read(source).with_context(|| format!("cannot read {}", source.display()))?;
        ensure!(
            !text.iter().take(512).any(|&byte| byte == 0),
            "{} is not C source: it is a binary file, or is saved as UTF-16",
            source.display()
        );
        let untouched = self.scratch.join(format!("untouched{unit}.o"));
        let mut command = self.compile(&untouched);
        dependencies::request(&mut command, Headers::NotSystem, &untouched);
        self.compiler
            .run(command.arg(as_argument(source)))
            .map_err(|failure| {
                anyhow::anyhow!("{} does not compile:\n{failure}", source.display())
            })?;
        let mut survey = Survey {
            source: source.to_owned(),
            files: dependencies::read(&untouched)?,
            macros: self
                .compiler
                .defined_macros()
                .map(|name| (name.to_owned(), None))
                .collect(),
            ..Survey::default()
        };
        survey.read_object(&ObjectFile::parse(&std::fs::read(&untouched)?)?)?;
        survey.untouched = Some(untouched);
        Ok(survey)
    }
}
