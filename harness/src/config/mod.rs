//! `vaxeq.toml`: what cannot be inferred.

pub mod routine;
pub mod run;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::build::is_header;
use crate::load::{self, AssemblyOptions};
use crate::report::{Finding, Value};
use routine::Routines;
use run::Run;

pub const FILE_NAME: &str = "vaxeq.toml";

/// The newest format that this build reads.
pub const VERSION: u32 = 1;

/// The keys of the whole file, or of one `[cases.NAME]` table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// These four are for the whole file only.
    #[serde(skip_serializing)]
    pub version: Option<u32>,
    #[serde(skip_serializing)]
    pub sources: Vec<PathBuf>,
    #[serde(skip_serializing)]
    pub exclude: Vec<PathBuf>,
    #[serde(skip_serializing)]
    pub cases: BTreeMap<String, Settings>,

    pub c: Vec<PathBuf>,
    pub include: Vec<PathBuf>,
    pub cc: Option<String>,
    pub cflags: Option<String>,
    pub runner: Option<String>,
    pub libraries: Vec<PathBuf>,
    /// Object files and libraries that hold the modules as they were shipped.
    pub objects: Vec<PathBuf>,
    /// Scripts and modules that extend the translator.
    pub rules: Vec<PathBuf>,
    /// Sources and folders in which to look first for the constants of other modules.
    pub link: Vec<PathBuf>,
    pub defines: BTreeMap<String, i64>,
    /// C names by MACRO name. An empty one says that there is no partner.
    pub pair: BTreeMap<String, String>,
    pub accept: Vec<Accept>,
    pub routines: Routines,
    /// With any of these, the case is checked as a whole program.
    pub runs: Vec<Run>,
    /// The MACRO names in a case's own table. Those for all cases need not be in each.
    #[serde(skip)]
    pub must_exist: Vec<String>,
}

/// A layout finding that does not count. It names both values, so it cannot hide another fault.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Accept {
    pub symbol: String,
    pub vax: Value,
    pub c: Value,
    pub reason: String,
}

impl Accept {
    pub fn covers(&self, finding: &Finding) -> bool {
        let values = (finding.vax.as_ref(), finding.c.as_ref());
        self.symbol.eq_ignore_ascii_case(&finding.symbol)
            && values == (Some(&self.vax), Some(&self.c))
    }
}

/// A `vaxeq.toml` that has been read. Its paths are from the working folder.
#[derive(Debug)]
pub struct Config {
    pub path: PathBuf,
    /// The files and folders to check; empty for the file's own folder.
    pub sources: Vec<PathBuf>,
    /// Files and folders that hold no cases.
    pub exclude: Vec<PathBuf>,
    /// By the source's path from the file, without its type.
    pub cases: BTreeMap<String, Settings>,
    shared: Settings,
}

impl Config {
    pub fn read(path: &Path) -> Result<Self> {
        let text = std::fs::read_to_string(path)
            .with_context(|| format!("cannot read {} as UTF-8 text", path.display()))?;
        let mut shared =
            parse(&text).with_context(|| format!("{} is not valid", path.display()))?;
        shared.resolve(path.parent().unwrap_or(path));
        Ok(Self {
            path: path.to_owned(),
            sources: std::mem::take(&mut shared.sources),
            exclude: std::mem::take(&mut shared.exclude),
            cases: std::mem::take(&mut shared.cases),
            shared,
        })
    }

    pub fn folder(&self) -> &Path {
        self.path.parent().unwrap_or(&self.path)
    }

    /// The settings of one case, named in any letter case, on top of those for all.
    pub fn of_case(&self, name: &str) -> Settings {
        let mut settings = self.shared.clone();
        let named = || {
            self.cases
                .iter()
                .find(|(other, _)| other.eq_ignore_ascii_case(name))
                .map(|(_, own)| own)
        };
        if let Some(own) = self.cases.get(name).or_else(named) {
            settings.overlay(own.clone());
            settings.must_exist = own
                .pair
                .keys()
                .chain(own.routines.keys())
                .cloned()
                .collect();
        }
        settings
    }
}

impl Settings {
    /// What the options of every command that translates say.
    pub fn given(assembly: &AssemblyOptions, rules: &[PathBuf]) -> Self {
        let defines = assembly.defines.iter();
        Self {
            libraries: assembly.libraries.clone(),
            defines: defines
                .map(|(name, value)| (name.clone(), (*value).into()))
                .collect(),
            rules: rules.to_vec(),
            ..Self::default()
        }
    }

    /// Adds more particular settings. Their C files and compiler replace ours; all else adds up.
    pub fn overlay(&mut self, other: Self) {
        if !other.c.is_empty() {
            self.c = other.c;
        }
        self.cc = other.cc.or(self.cc.take());
        self.runner = other.runner.or(self.runner.take());
        self.cflags = [self.cflags.take(), other.cflags]
            .into_iter()
            .flatten()
            .reduce(|first, last| format!("{first} {last}"));
        self.include.splice(..0, other.include);
        self.libraries.extend(other.libraries);
        self.objects.splice(..0, other.objects);
        self.rules.extend(other.rules);
        self.link.extend(other.link);
        self.defines.extend(other.defines);
        self.pair.extend(other.pair);
        self.accept.extend(other.accept);
        self.routines.extend(other.routines);
        self.runs.extend(other.runs);
    }

    /// Those of `include`, after those of any headers in `c`.
    pub fn header_folders(&self) -> Vec<PathBuf> {
        let headers = self.c.iter().filter(|path| is_header(path));
        let beside = headers.filter_map(|header| header.parent().map(Path::to_owned));
        beside.chain(self.include.clone()).collect()
    }

    pub fn assembly_options(&self) -> Result<AssemblyOptions> {
        let defines = self
            .defines
            .iter()
            .map(|(name, value)| load::parse_define(&format!("{name}={value}")));
        let defines = defines
            .collect::<Result<_, _>>()
            .map_err(|message| anyhow!("in `defines`, {message}"))?;
        Ok(AssemblyOptions {
            libraries: self.libraries.clone(),
            defines,
            signatures: None,
        })
    }

    pub fn paths_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [
            &mut self.sources,
            &mut self.exclude,
            &mut self.c,
            &mut self.include,
            &mut self.libraries,
            &mut self.objects,
            &mut self.rules,
            &mut self.link,
        ]
        .into_iter()
        .flatten()
        .chain(self.runs.iter_mut().flat_map(Run::paths_mut))
    }

    /// Makes paths relative to the working folder, and MACRO names upper case.
    fn resolve(&mut self, folder: &Path) {
        for path in self.paths_mut() {
            *path = folder.join(&path);
        }
        to_upper_case(&mut self.defines);
        to_upper_case(&mut self.pair);
        to_upper_case(&mut self.routines);
        self.cases
            .values_mut()
            .for_each(|case| case.resolve(folder));
    }
}

fn to_upper_case<T>(table: &mut BTreeMap<String, T>) {
    *table = std::mem::take(table)
        .into_iter()
        .map(|(name, value)| (name.to_ascii_uppercase(), value))
        .collect();
}

fn parse(text: &str) -> Result<Settings> {
    // A later format may have keys that this one lacks, so the version is looked at first.
    if let Some(version) = toml::from_str::<toml::Table>(text)?.get("version") {
        ensure!(
            version.as_integer() == Some(VERSION.into()),
            "it has `version = {version}`, and this vaxeq reads only `version = {VERSION}`"
        );
    }
    let settings: Settings = toml::from_str(text).map_err(suggest)?;
    if settings.version.is_none() {
        bail!("its first line must be `version = {VERSION}`");
    }
    ensure!(
        settings.runs.is_empty(),
        "runs belong to one program: write `[[cases.NAME.runs]]`"
    );
    for (name, case) in &settings.cases {
        let is_plain = case.version.is_none()
            && case.sources.is_empty()
            && case.exclude.is_empty()
            && case.cases.is_empty();
        ensure!(
            is_plain,
            "`version`, `sources`, `exclude` and `cases` belong at the top, not in the case `{name}`"
        );
    }
    for accept in settings
        .cases
        .values()
        .chain([&settings])
        .flat_map(|settings| &settings.accept)
    {
        ensure!(
            !accept.reason.trim().is_empty(),
            "the `accept` for {} needs a reason",
            accept.symbol
        );
    }
    Ok(settings)
}

/// serde writes "unknown field `x`, expected one of `a`, `b`", for tables at any depth.
fn suggest(error: toml::de::Error) -> anyhow::Error {
    let mut quoted = error.message().split('`').skip(1).step_by(2);
    let unknown = quoted
        .next()
        .filter(|_| error.message().starts_with("unknown"));
    anyhow!(
        "{}{}",
        error.to_string().trim_end(),
        unknown
            .map(|name| did_you_mean(name, quoted))
            .unwrap_or_default()
    )
}

/// A line that suggests the nearest of `known`; empty if there are none.
pub fn did_you_mean<'a>(name: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let likeness = |other: &str| strsim::jaro_winkler(&name.to_lowercase(), &other.to_lowercase());
    let nearest = known
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest
        .map(|nearest| format!("\ndid you mean `{nearest}`?"))
        .unwrap_or_default()
}
