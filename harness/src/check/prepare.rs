//! Prepares one case: assembles it, compiles and reads its C, pairs them, and compares their layouts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use vaxeq_translate::Translation;
use vaxeq_vax::asm::Assembly;

use super::shipped::Shipped;
use crate::build::{Build, Compiler, Survey, is_header, is_runtime_source};
use crate::cache::Watched;
use crate::case::Case;
use crate::cleanup::Scratch;
use crate::config::Settings;
use crate::layout::{self, Sides};
use crate::outline::Outline;
use crate::pair::{self, Guide};
use crate::report;
use crate::rules::{self, Rules};
use crate::subject::Subject;

impl Subject {
    /// The files on which its verdict rests.
    pub(super) fn watched(&self, settings: &Settings) -> Watched {
        let is_lasting = |path: &&PathBuf| !self.is_scratch(path);
        let units = &self.program.units;
        let own = units.iter().flat_map(|unit| &unit.own_files);
        Watched::new(
            own.chain(&settings.c).filter(is_lasting),
            units
                .iter()
                .flat_map(|unit| &unit.inputs)
                .filter(is_lasting),
            settings.include.iter().chain(&self.compiler.search_path),
        )
    }

    /// Puts the layout and its findings in `report`.
    pub(super) fn prepare(
        case: &Case,
        assembly: Assembly,
        shipped: Option<Shipped>,
        rules: &Rules,
        compiler: Arc<Compiler>,
        report: &mut report::Case,
    ) -> Result<Self> {
        let scratch = Scratch::new().context("cannot make a scratch folder")?;
        let (headers, files): (Vec<_>, Vec<_>) =
            case.settings.c.iter().partition(|path| is_header(path));
        let build = Build {
            compiler: &compiler,
            scratch: scratch.path(),
            includes: case.settings.header_folders(),
        };
        let mut surveys = survey(&build, &files, &headers)?;
        let runtime = surveys
            .iter()
            .find_map(Survey::runtime_folder)
            .map(Path::to_owned);
        let assembly = Arc::new(assembly);
        let edits = (surveys.is_empty() || runtime.is_some())
            .then(|| rules.edits(&assembly))
            .transpose()?;
        let mut translation = (edits.as_ref())
            .map(|edits| rules::translate(&assembly, edits, &case.source))
            .transpose()?;
        let (unrunnable, not_run) = rules::unrunnable(&assembly, edits.as_ref());
        let mut assembly = Arc::unwrap_or_clone(assembly);
        if let Some(translation) = translation.as_ref().filter(|_| surveys.is_empty()) {
            surveys.push(write_translation(translation, scratch.path())?);
        }

        let mut drift = Vec::new();
        if let Some(shipped) = shipped {
            (assembly, drift) = shipped.adopt(
                translation
                    .as_mut()
                    .map(|translation| &mut translation.names),
            );
        }

        let outline = Outline::new(&assembly);
        let guide = Guide::new(
            &outline,
            &case.settings.pair,
            translation.as_ref().map(|translation| &translation.names),
        );
        let keys = guide.keys(&outline);
        let mut program = build.measure(&surveys, &|name| keys.contains(&pair::key(name)))?;
        if let Some(translation) = &translation {
            build.add_runtime(&mut program, &translation.runtime, runtime.as_deref())?;
        }
        let paired = pair::pair(&outline, &program, &guide);
        let (found, layout) = layout::compare(&Sides {
            outline: &outline,
            program: &program,
            guide: &guide,
            paired: &paired,
            table: &case.table(),
        });
        (report.findings, report.notes, report.layout) = (found.findings, found.notes, layout);
        report
            .findings
            .splice(..0, drift.into_iter().chain(not_run));
        if case.settings.c.is_empty() {
            // Our translation is gone when the run ends, and its folder's name differs each time.
            report
                .findings
                .iter_mut()
                .chain(&mut report.notes)
                .for_each(|finding| finding.c_place = None);
        }
        Ok(Self {
            name: case.name.clone(),
            source: case.source.clone(),
            table: case.table(),
            names: translation.map(|translation| translation.names),
            unrunnable,
            pairing: paired.pairing,
            assembly,
            program,
            compiler,
            scratch,
        })
    }
}

/// A header that no C file includes is compiled on its own, for its constants and structs.
fn survey(build: &Build, files: &[&PathBuf], headers: &[&PathBuf]) -> Result<Vec<Survey>> {
    let mut surveys: Vec<Survey> = Vec::new();
    for path in files
        .iter()
        .chain(headers)
        .filter(|path| !is_runtime_source(path))
    {
        let real = path
            .canonicalize()
            .with_context(|| format!("cannot read {}", path.display()))?;
        if !surveys
            .iter()
            .flat_map(|survey| &survey.files)
            .any(|file| file.canonicalize().is_ok_and(|file| file == real))
        {
            surveys.push(build.survey(path, surveys.len())?);
        }
    }
    ensure!(
        files.is_empty() || !surveys.is_empty(),
        "the only C given is the translator's run-time"
    );
    Ok(surveys)
}

fn write_translation(translation: &Translation, scratch: &Path) -> Result<Survey> {
    let folder = scratch.join("translation");
    let [source, header] =
        ["c", "h"].map(|extension| folder.join(format!("{}.{extension}", translation.stem)));
    std::fs::create_dir(&folder)
        .and_then(|()| std::fs::write(&source, &translation.source))
        .and_then(|()| std::fs::write(&header, &translation.header))
        .context("cannot write to the scratch folder")?;
    Ok(Survey::of_translation(source, header, &translation.names))
}
