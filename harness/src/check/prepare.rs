//! Prepares one case: assembles it, compiles and reads its C, pairs them, and compares their layouts.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use rustc_hash::FxHashSet;
use vaxeq_translate::Translation;
use vaxeq_translate::rules::Edits;
use vaxeq_vax::asm::Assembly;

use super::shipped::Shipped;
use crate::build::{Build, Compiler, Survey, is_header, is_runtime_source};
use crate::case::Case;
use crate::cleanup::Scratch;
use crate::inspect::Program;
use crate::layout::{self, Sides};
use crate::outline::Outline;
use crate::pair::{self, Guide};
use crate::paths::real;
use crate::report;
use crate::rules::{self, Rules};
use crate::subject::Subject;

/// What is known of a case before its C is compiled.
pub struct Unprepared<'a> {
    pub case: &'a Case,
    pub assembly: Assembly,
    pub shipped: Option<Shipped>,
    pub rules: Rules,
    pub compiler: Arc<Compiler>,
}

impl Unprepared<'_> {
    /// Puts the layout and its findings in `report`.
    pub fn prepare(self, report: &mut report::Case) -> Result<Subject> {
        let Self {
            case,
            rules,
            compiler,
            ..
        } = self;
        let scratch = Scratch::new().context("cannot make a scratch folder")?;
        let build = Build {
            compiler: &compiler,
            scratch: scratch.path(),
            includes: case.settings.header_folders(),
        };
        let assembly = Arc::new(self.assembly);
        let mut c = Sources::survey(&build, case, &assembly, &rules)?;
        let (unrunnable, not_run) = rules::unrunnable(&assembly, c.edits.as_ref());
        let (assembly, drift) = match self.shipped {
            Some(shipped) => shipped.adopt(c.translation.as_mut().map(|ours| &mut ours.names)),
            None => (Arc::unwrap_or_clone(assembly), Vec::new()),
        };

        let outline = Outline::new(&assembly);
        let names = c.translation.as_ref().map(|ours| &ours.names);
        let guide = Guide::new(&outline, &case.settings.pair, names);
        let program = c.measure(&build, &guide.keys(&outline))?;
        let paired = pair::pair(&outline, &program, &guide);
        let table = case.table();
        let sides = Sides {
            outline: &outline,
            program: &program,
            guide: &guide,
            paired: &paired,
            table: &table,
        };
        report.findings = drift.into_iter().chain(not_run).collect();
        add_layout(&sides, case, report);
        Ok(Subject {
            source: case.source.clone(),
            table,
            names: c.translation.map(|ours| ours.names),
            unrunnable,
            pairing: paired.pairing,
            assembly,
            program,
            compiler,
            scratch,
        })
    }
}

fn add_layout(sides: &Sides, case: &Case, report: &mut report::Case) {
    let (mut found, layout) = layout::compare(sides);
    if case.settings.c.is_empty() {
        // Our translation is gone when the run ends, and its folder's name differs each time.
        for finding in found.findings.iter_mut().chain(&mut found.notes) {
            finding.c_place = None;
        }
    }
    report.findings.extend(found.findings);
    (report.notes, report.layout) = (found.notes, layout);
}

/// The C of a case, with what the translator makes of the module if the C is ours.
struct Sources {
    surveys: Vec<Survey>,
    /// The run-time beside an edited translation.
    runtime: Option<PathBuf>,
    edits: Option<Edits>,
    translation: Option<Translation>,
}

impl Sources {
    fn survey(build: &Build, case: &Case, assembly: &Arc<Assembly>, rules: &Rules) -> Result<Self> {
        let mut surveys = survey(build, &case.settings.c)?;
        let runtime = surveys
            .iter()
            .find_map(Survey::runtime_folder)
            .map(Path::to_owned);
        let (mut edits, mut translation) = (None, None);
        if surveys.is_empty() || runtime.is_some() {
            let edits = edits.insert(rules.edits(assembly)?);
            let translation = translation.insert(rules::translate(assembly, edits, &case.source)?);
            if surveys.is_empty() {
                surveys.push(write_translation(translation, build.scratch)?);
            }
        }
        Ok(Self {
            surveys,
            runtime,
            edits,
            translation,
        })
    }

    /// `keys` are those of the names that could pair.
    fn measure(&self, build: &Build, keys: &FxHashSet<String>) -> Result<Program> {
        let mut program = build.measure(&self.surveys, &|name| keys.contains(&pair::key(name)))?;
        if let Some(translation) = &self.translation {
            build.add_runtime(&mut program, &translation.runtime, self.runtime.as_deref())?;
        }
        Ok(program)
    }
}

/// A header that no C file includes is compiled on its own, for its constants and structs.
fn survey(build: &Build, paths: &[PathBuf]) -> Result<Vec<Survey>> {
    let (headers, files): (Vec<_>, Vec<_>) = paths.iter().partition(|path| is_header(path));
    let (mut surveys, mut seen) = (Vec::new(), FxHashSet::default());
    for path in files.iter().chain(&headers) {
        if !is_runtime_source(path) && !seen.contains(&real(path)) {
            let survey = build.survey(path, surveys.len())?;
            seen.extend(survey.files.iter().map(|file| real(file)));
            surveys.push(survey);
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
