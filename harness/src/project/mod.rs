//! Works out a first `vaxeq.toml` from the files in a tree.

mod file;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Assembly, StatementKind};

use crate::case::Listing;
use crate::config;
use crate::load::{self, AssemblyOptions};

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
    only_defines: bool,
    /// Why it does not assemble.
    pub error: Option<String>,
}

impl Project {
    pub fn find(top: &Path) -> Result<Self> {
        let listings = listings(top)?;
        let mut modules = modules_alone(&listings);
        ensure!(
            !modules.is_empty(),
            "there is no .mar file in {}",
            top.display()
        );
        let mut libraries: Vec<_> = listings
            .iter()
            .flat_map(|each| each.libraries.clone())
            .collect();
        let defining = modules.iter().filter(|module| module.only_defines);
        libraries.extend(defining.map(|module| module.source.clone()));
        modules
            .par_iter_mut()
            .for_each(|module| module.seek_libraries(&libraries));
        let definitions =
            modules.extract_if(.., |module| module.only_defines && module.c.is_none());
        let definitions = definitions.map(|module| module.source).collect();
        let has_c = modules.iter().any(|module| module.c.is_some());
        let include = listings
            .iter()
            .filter(|listing| has_c && listing.c.is_empty())
            .filter_map(|listing| Some(listing.headers.first()?.parent()?.to_owned()))
            .collect();
        let mut project = Self {
            modules,
            definitions,
            include,
        };
        project.name_paths_from(top);
        Ok(project)
    }

    fn name_paths_from(&mut self, top: &Path) {
        let of_modules = self.modules.iter_mut().flat_map(|module| {
            module
                .libraries
                .iter_mut()
                .chain(&mut module.c)
                .chain([&mut module.source])
        });
        for path in of_modules
            .chain(&mut self.definitions)
            .chain(&mut self.include)
        {
            *path = path.strip_prefix(top).unwrap_or(path).to_owned();
        }
    }
}

impl Module {
    fn seek_libraries(&mut self, libraries: &[PathBuf]) {
        if self.error.is_some()
            && let Some(needed) = needed_libraries(&self.source, libraries)
        {
            (self.libraries, self.error) = (needed, None);
        }
    }
}

/// The folders of the tree, apart from those that are projects of their own.
fn listings(top: &Path) -> Result<Vec<Listing>> {
    let mut listings = Vec::new();
    let mut folders = VecDeque::from([top.to_owned()]);
    while let Some(folder) = folders.pop_front() {
        let listing = Listing::read(&folder)?;
        let is_own = |folder: &&PathBuf| !folder.join(config::FILE_NAME).exists();
        folders.extend(listing.folders.iter().filter(is_own).cloned());
        listings.push(listing);
    }
    Ok(listings)
}

/// Each source with its C, as it assembles with no library.
fn modules_alone(listings: &[Listing]) -> Vec<Module> {
    let elsewhere = c_elsewhere(listings);
    let module = |source: &PathBuf, listing: &Listing| {
        let far = || elsewhere.get(&load::stem(source).to_lowercase()).copied();
        let alone = assemble(source, &[]);
        Module {
            source: source.clone(),
            c: listing.c_for(source).or_else(far).cloned(),
            libraries: Vec::new(),
            only_defines: alone.as_ref().is_ok_and(only_defines),
            error: alone.err(),
        }
    };
    let modules = listings.par_iter().flat_map(|listing| {
        listing
            .sources
            .par_iter()
            .map(|source| module(source, listing))
    });
    let mut modules: Vec<_> = modules.collect();
    modules.sort_by(|a, b| a.source.cmp(&b.source));
    modules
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
fn needed_libraries(source: &Path, libraries: &[PathBuf]) -> Option<Vec<PathBuf>> {
    let mut nearest = libraries.to_vec();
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
