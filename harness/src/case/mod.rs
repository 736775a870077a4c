//! Turns the paths that the user gave into cases, each with its C and its settings.

mod listing;
mod shard;

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

pub use listing::Listing;
pub use shard::keep_shard;

use crate::config::{self, Config, Settings, did_you_mean};
use crate::load;
use crate::paths::{folder_of, or_here, real, relative};
use crate::report::{Origin, toml_key};

#[derive(Clone, Debug)]
pub struct Case {
    pub name: String,
    pub source: PathBuf,
    pub origin: Origin,
    /// `c` holds the C files, whatever their origin.
    pub settings: Settings,
    /// Its name in `vaxeq.toml`: its path from there, without its type.
    pub key: PathBuf,
    /// What the command line says of all cases.
    pub given: Arc<Settings>,
}

impl Case {
    /// Its table in `vaxeq.toml`, such as `cases.acct`.
    pub fn table(&self) -> String {
        format!("cases.{}", toml_key(&self.key.to_string_lossy()))
    }
}

/// The cases under `paths`, in order. `given` is what the command line says, which outranks any file.
pub fn discover(paths: &[PathBuf], given: &Settings) -> Result<Vec<Case>> {
    let mut finder = Finder {
        given: Arc::new(given.clone()),
        listings: FxHashMap::default(),
        configs: FxHashMap::default(),
        cases: Vec::new(),
    };
    for path in paths {
        let before = finder.cases.len();
        finder.add_path(path)?;
        ensure!(
            finder.cases.len() > before,
            "there is no .mar file to check in {}",
            path.display()
        );
    }
    let mut cases = finder.cases;
    let mut seen = FxHashSet::default();
    cases.retain(|case| seen.insert(real(&case.source)));
    let mut uses = FxHashMap::default();
    cases
        .iter()
        .for_each(|case| *uses.entry(case.name.clone()).or_insert(0) += 1);
    for case in cases.iter_mut().filter(|case| uses[&case.name] > 1) {
        case.name = case.source.display().to_string();
    }
    Ok(cases)
}

struct Finder {
    given: Arc<Settings>,
    listings: FxHashMap<PathBuf, Rc<Listing>>,
    /// The file that governs each folder.
    configs: FxHashMap<PathBuf, Option<Rc<Config>>>,
    cases: Vec<Case>,
}

impl Finder {
    fn add_path(&mut self, path: &Path) -> Result<()> {
        let path = path.strip_prefix(".").unwrap_or(path);
        if or_here(path).is_dir() {
            let own = path.join(config::FILE_NAME);
            return if own.is_file() {
                self.add_project(&own, None)
            } else {
                self.add_folder(path, path, None)
            };
        }
        if path
            .extension()
            .is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        {
            return self.add_project(path, None);
        }
        self.add_source(path, folder_of(path), None)
    }

    /// Cases are named from `root`, or else from the project's own folder.
    fn add_project(&mut self, path: &Path, root: Option<&Path>) -> Result<()> {
        let config = self.read_config(path)?;
        let root = root.unwrap_or(config.folder());
        if config.sources.is_empty() {
            return self.add_folder(config.folder(), root, Some(&config));
        }
        config
            .sources
            .iter()
            .try_for_each(|source| match or_here(source).is_dir() {
                true => self.add_folder(source, root, Some(&config)),
                false => self.add_source(source, root, Some(&config)),
            })
    }

    fn add_folder(
        &mut self,
        folder: &Path,
        root: &Path,
        project: Option<&Rc<Config>>,
    ) -> Result<()> {
        let config = self.governing(folder, project)?;
        let excluded: FxHashSet<_> = config
            .iter()
            .flat_map(|config| &config.exclude)
            .map(|path| real(path))
            .collect();
        let is_wanted = |path: &&PathBuf| excluded.is_empty() || !excluded.contains(&real(path));
        let listing = self.listing(folder)?;
        for source in listing.sources.iter().filter(is_wanted) {
            self.add_source(source, root, config.as_ref())?;
        }
        listing
            .folders
            .iter()
            .filter(is_wanted)
            .try_for_each(|inner| match inner.join(config::FILE_NAME) {
                own if own.is_file() => self.add_project(&own, Some(root)),
                _ => self.add_folder(inner, root, config.as_ref()),
            })
    }

    fn add_source(
        &mut self,
        source: &Path,
        root: &Path,
        project: Option<&Rc<Config>>,
    ) -> Result<()> {
        let folder = folder_of(source);
        let config = self.governing(folder, project)?;
        let key = match &config {
            Some(config) => name_from(&relative(&real(folder), &real(config.folder())), source),
            None => load::stem(source),
        };
        let mut settings = config
            .map(|config| config.of_case(&key))
            .unwrap_or_default();
        settings.overlay(Settings::clone(&self.given));
        let mut origin = Origin::Given;
        if settings.c.is_empty() {
            // A source that is missing is reported when its case is checked.
            settings.c.extend(
                self.listing(folder)
                    .ok()
                    .and_then(|listing| listing.c_for(source).cloned()),
            );
            origin = if settings.c.is_empty() {
                Origin::Translated
            } else {
                Origin::Beside
            };
        }
        let name = name_from(folder.strip_prefix(root).unwrap_or(folder), source);
        self.cases.push(Case {
            name,
            source: source.to_owned(),
            origin,
            settings,
            key: key.into(),
            given: Arc::clone(&self.given),
        });
        Ok(())
    }

    fn listing(&mut self, folder: &Path) -> Result<Rc<Listing>> {
        if !self.listings.contains_key(folder) {
            self.listings
                .insert(folder.to_owned(), Rc::new(Listing::read(folder)?));
        }
        Ok(Rc::clone(&self.listings[folder]))
    }

    /// The project that is being walked, or else the nearest `vaxeq.toml` in or above a folder.
    fn governing(
        &mut self,
        folder: &Path,
        project: Option<&Rc<Config>>,
    ) -> Result<Option<Rc<Config>>> {
        if project.is_none() && !self.configs.contains_key(folder) {
            let real_folder = real(folder);
            let home = real_folder
                .ancestors()
                .find(|home| home.join(config::FILE_NAME).is_file());
            // The file is named as the user would name it, because its paths appear in reports.
            let shown = home.map(|home| {
                folder
                    .ancestors()
                    .find(|above| real(above) == home)
                    .map_or_else(|| relative(home, &real(Path::new(""))), Path::to_owned)
            });
            let config = shown
                .map(|home| self.read_config(&home.join(config::FILE_NAME)))
                .transpose()?;
            self.configs.insert(folder.to_owned(), config);
        }
        Ok(project.cloned().or_else(|| self.configs[folder].clone()))
    }

    fn read_config(&mut self, path: &Path) -> Result<Rc<Config>> {
        if let Some(config) = self
            .configs
            .values()
            .flatten()
            .find(|config| config.path == path)
        {
            return Ok(Rc::clone(config));
        }
        let config = Config::read(path)?;
        check_cases(&config)?;
        Ok(Rc::new(config))
    }
}

/// A table for a case that does not exist is an error: its settings would be lost in silence.
fn check_cases(config: &Config) -> Result<()> {
    let mut stems: FxHashMap<_, FxHashSet<_>> = FxHashMap::default();
    for name in config.cases.keys() {
        let (folder, stem) = name.rsplit_once('/').unwrap_or(("", name));
        let stems = stems.entry(folder).or_insert_with(|| {
            let files = std::fs::read_dir(or_here(&config.folder().join(folder)));
            let files = files.into_iter().flatten().flatten();
            files
                .map(|file| load::stem(&file.path()).to_lowercase())
                .collect()
        });
        ensure!(
            stems.contains(&stem.to_lowercase()),
            "{} has settings for the case `{name}`, which has no source{}",
            config.path.display(),
            did_you_mean(stem, stems.iter().map(String::as_str))
        );
    }
    Ok(())
}

fn name_from(folder: &Path, source: &Path) -> String {
    let folder: PathBuf = folder
        .components()
        .filter(|part| *part != std::path::Component::CurDir)
        .collect();
    folder.join(load::stem(source)).display().to_string()
}
