//! Works out a first `vaxeq.toml` from the files in a tree.

use std::collections::BTreeSet;
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Assembly, StatementKind};

use crate::case::Listing;
use crate::config;
use crate::load::{self, AssemblyOptions};
use crate::report::text::printable;
use crate::report::{toml_key, toml_string};

/// How many of the nearest libraries are tried for a source that does not assemble without one.
const LIBRARIES_TRIED: usize = 8;

/// Its paths are from the top of the tree.
pub struct Project {
    pub modules: Vec<Module>,
    /// Sources that only define macros or symbols for others.
    definitions: Vec<PathBuf>,
    /// Folders of headers, apart from those that hold C files.
    include: Vec<PathBuf>,
}

pub struct Module {
    source: PathBuf,
    pub c: Option<PathBuf>,
    libraries: Vec<PathBuf>,
    /// Why it does not assemble.
    pub error: Option<String>,
}

impl Project {
    pub fn find(top: &Path) -> Result<Self> {
        let mut listings = vec![Listing::read(top)?];
        let mut next = 0;
        while let Some(listing) = listings.get(next) {
            let own = listing
                .folders
                .iter()
                .filter(|folder| !folder.join(config::FILE_NAME).exists());
            listings.extend(
                own.map(|folder| Listing::read(folder))
                    .collect::<Result<Vec<_>>>()?,
            );
            next += 1;
        }
        let sources: Vec<_> = listings
            .iter()
            .flat_map(|listing| listing.sources.iter().map(move |source| (source, listing)))
            .collect();
        ensure!(
            !sources.is_empty(),
            "there is no .mar file in {}",
            top.display()
        );
        let alone: Vec<_> = sources
            .par_iter()
            .map(|(source, _)| assemble(source, &[]).map(|assembly| only_defines(&assembly)))
            .collect();
        let mut definitions: Vec<_> = sources
            .iter()
            .zip(&alone)
            .filter(|(_, alone)| **alone == Ok(true))
            .map(|((source, _), _)| *source)
            .collect();
        let libraries: Vec<_> = listings
            .iter()
            .flat_map(|listing| &listing.libraries)
            .chain(definitions.iter().copied())
            .collect();
        let elsewhere = c_elsewhere(&listings);
        let from_top = |path: &Path| path.strip_prefix(top).unwrap_or(path).to_owned();
        let modules = sources
            .par_iter()
            .zip(alone)
            .filter_map(|(&(source, listing), alone)| {
                let c = listing
                    .c_for(source)
                    .or_else(|| elsewhere.get(&load::stem(source).to_lowercase()).copied());
                let needed = match &alone {
                    Ok(true) if c.is_none() => return None,
                    Ok(_) => Some(Vec::new()),
                    Err(_) => needed_libraries(source, &libraries),
                };
                Some(Module {
                    source: from_top(source),
                    c: c.map(|c| from_top(c)),
                    error: alone.err().filter(|_| needed.is_none()),
                    libraries: needed
                        .iter()
                        .flatten()
                        .map(|library| from_top(library))
                        .collect(),
                })
            });
        let mut modules: Vec<_> = modules.collect();
        modules.sort_by(|a, b| a.source.cmp(&b.source));
        let kept: BTreeSet<_> = modules.iter().map(|module| &module.source).collect();
        definitions.retain(|source| !kept.contains(&from_top(source)));
        let header_folders = listings
            .iter()
            .filter(|listing| listing.c.is_empty())
            .filter_map(|listing| listing.headers.first()?.parent());
        let include = header_folders
            .filter(|_| modules.iter().any(|module| module.c.is_some()))
            .map(from_top)
            .collect();
        Ok(Self {
            definitions: definitions
                .into_iter()
                .map(|source| from_top(source))
                .collect(),
            include,
            modules,
        })
    }
}

/// Fails with the first error's message.
fn assemble(source: &Path, libraries: &[PathBuf]) -> Result<Assembly, String> {
    let options = AssemblyOptions {
        libraries: libraries.to_vec(),
        ..AssemblyOptions::default()
    };
    load::assemble(source, &options).map_err(|error| {
        let text = format!("{error:#}");
        text.lines()
            .find_map(|line| line.strip_prefix("error: "))
            .or(text.lines().next())
            .unwrap_or_default()
            .to_owned()
    })
}

fn only_defines(assembly: &Assembly) -> bool {
    let stores = |statement: &vaxeq_vax::asm::Statement| {
        !assembly.bytes(statement).is_empty() && statement.kind != StatementKind::Empty
    };
    !assembly.statements.iter().any(stores)
        && !assembly
            .module
            .symbols
            .iter()
            .any(|symbol| symbol.global && symbol.value.is_some())
}

/// By stem, each C file that has no source beside it, and that only one source could mean.
fn c_elsewhere(listings: &[Listing]) -> FxHashMap<String, &PathBuf> {
    let mut by_stem: FxHashMap<_, (usize, Vec<_>)> = FxHashMap::default();
    for listing in listings {
        for source in &listing.sources {
            by_stem
                .entry(load::stem(source).to_lowercase())
                .or_default()
                .0 += 1;
        }
        for (stem, files) in &listing.c {
            by_stem.entry(stem.clone()).or_default().1.extend(files);
        }
    }
    by_stem
        .into_iter()
        .filter(|(_, (sources, files))| *sources == 1 && files.len() == 1)
        .map(|(stem, (_, files))| (stem, files[0]))
        .collect()
}

/// The fewest of the nearest libraries with which a source assembles.
fn needed_libraries(source: &Path, libraries: &[&PathBuf]) -> Option<Vec<PathBuf>> {
    let mut nearest: Vec<_> = libraries.iter().map(|&library| library.clone()).collect();
    nearest.sort_by_key(|library| {
        std::cmp::Reverse(
            library
                .components()
                .zip(source.components())
                .take_while(|(a, b)| a == b)
                .count(),
        )
    });
    nearest.truncate(LIBRARIES_TRIED);
    let works = |libraries: &[PathBuf]| assemble(source, libraries).is_ok();
    if let Some(one) = nearest.chunks(1).find(|one| works(one)) {
        return Some(one.to_vec());
    }
    let mut needed = (2..=nearest.len())
        .map(|count| &nearest[..count])
        .find(|some| works(some))?
        .to_vec();
    for index in (0..needed.len()).rev() {
        let spare = needed.remove(index);
        if !works(&needed) {
            needed.insert(index, spare);
        }
    }
    Some(needed)
}

/// The text of `vaxeq.toml`.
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
        for Module {
            source,
            c,
            libraries,
            error,
        } in &self.modules
        {
            let elsewhere = c
                .iter()
                .filter(|c| c.parent() != source.parent())
                .cloned()
                .collect::<Vec<_>>();
            if elsewhere.is_empty() && libraries.is_empty() && error.is_none() {
                continue;
            }
            writeln!(
                f,
                "\n[cases.{}]",
                toml_key(&source.with_file_name(load::stem(source)).to_string_lossy())
            )?;
            write_list(f, "c", &elsewhere)?;
            write_list(f, "libraries", libraries)?;
            if let Some(error) = error {
                writeln!(
                    f,
                    "# It may need `libraries` or `defines`: {}",
                    printable(error)
                )?;
            }
        }
        Ok(())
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
