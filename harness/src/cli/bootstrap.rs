//! `vaxeq bootstrap`: grows the translator with modules in MACRO-32, and proves each step.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use vaxeq_translate::Translation;
use vaxeq_translate::rules::bootstrap::{ENUMS, PATCHES, TALLY};
use vaxeq_vax::asm::{Assembly, File};

use super::{Format, print, print_json};
use crate::build::Compiler;
use crate::case::{self, Case};
use crate::check::{Checker, Options};
use crate::cleanup::{self, Scratch};
use crate::config::Settings;
use crate::load;
use crate::report::{self, Origin, Verdict};
use crate::rules::{self, Rules};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Sources to compare the versions on, and to check under version 2
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many trials to compare for each routine of those sources
    #[arg(long, value_name = "N")]
    trials: Option<u64>,
    /// A folder to leave the modules in, with the C that makes each version
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
}

#[derive(Serialize)]
struct Step {
    what: String,
    holds: bool,
}

#[derive(Serialize)]
struct Steps {
    version: u32,
    steps: Vec<Step>,
    #[serde(skip)]
    format: Format,
    /// The worst so far. A step that does not hold differs, unless it is a check.
    #[serde(skip)]
    verdict: Verdict,
    /// The names and texts of the modules and their translations.
    #[serde(skip)]
    files: Vec<(PathBuf, String)>,
}

impl Steps {
    fn add(&mut self, holds: bool, what: String) -> Result<()> {
        self.add_verdict(
            if holds {
                Verdict::Equivalent
            } else {
                Verdict::Differs
            },
            what,
        )
    }

    fn add_verdict(&mut self, verdict: Verdict, what: String) -> Result<()> {
        let holds = verdict == Verdict::Equivalent;
        self.verdict = self.verdict.max(verdict);
        if self.format == Format::Text {
            print(&format!(
                "{} {what}\n",
                if holds { "ok    " } else { "FAILED" }
            ))?;
        }
        self.steps.push(Step { what, holds });
        Ok(())
    }

    /// Notes the C that makes a version.
    fn keep(&mut self, version: u32, c: &Translation) {
        let stem = Path::new(&format!("version{version}")).join(&c.stem);
        let files = [("c", &c.source), ("h", &c.header)];
        self.files
            .extend(files.map(|(extension, text)| (stem.with_extension(extension), text.clone())));
    }
}

/// One of the built-in modules.
struct Builtin {
    file: File,
    assembly: Arc<Assembly>,
}

impl Builtin {
    fn new(name: &str, text: &str) -> Result<Self> {
        let file = File {
            name: name.to_owned(),
            bytes: text.into(),
        };
        Ok(Self {
            assembly: rules::assemble(&file, &Rules::default())?,
            file,
        })
    }

    fn under(&self, version: &Rules) -> Result<Translation> {
        version.translate(&self.assembly, Path::new(&self.file.name))
    }
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    cleanup::on_signals()?;
    let scratch = Scratch::new().context("cannot make a scratch folder")?;
    let module = scratch.path().join("enums.mar");
    fs::write(&module, ENUMS).context("cannot write to the scratch folder")?;
    let mut settings = Settings::default();
    settings.rules.push(module.clone());
    let sources = if args.paths.is_empty() {
        Vec::new()
    } else {
        case::discover(&args.paths, &settings)?
    };

    let modules = [
        ("enums.mar", ENUMS),
        ("patches.mar", PATCHES),
        ("tally.mar", TALLY),
    ];
    let mut steps = Steps {
        version: 1,
        steps: Vec::new(),
        format,
        verdict: Verdict::Equivalent,
        files: modules
            .map(|(name, text)| (name.into(), text.into()))
            .into(),
    };
    let compiler = rules::host_compiler(&[])?;
    let second = fixed_point(&compiler, &sources, &mut steps)?;
    check(
        None,
        "enums.mar",
        case::discover(&[module], &settings)?,
        &mut steps,
    )?;
    if !sources.is_empty() {
        check(
            args.trials,
            &report::count(sources.len(), "source"),
            sources,
            &mut steps,
        )?;
    }
    grow(&second, &compiler, &mut steps)?;

    if let Some(folder) = &args.output {
        write_new(folder, &steps.files)?;
    }
    if format == Format::Json {
        print_json(&steps)?;
    }
    Ok(steps.verdict.exit_status().into())
}

/// Writes nothing if a file is there with another text, which may be the user's own work.
fn write_new(folder: &Path, files: &[(PathBuf, String)]) -> Result<()> {
    let files = files.iter().map(|(name, text)| (folder.join(name), text));
    for (path, text) in files.clone() {
        let is_other = fs::read(&path).is_ok_and(|old| old != text.as_bytes());
        ensure!(
            !is_other,
            "{} is in the way; nothing was written",
            path.display()
        );
    }
    for (path, text) in files {
        fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}

fn enums_in(translation: &Translation) -> usize {
    translation
        .header
        .lines()
        .filter(|line| line.starts_with("enum "))
        .count()
}

fn are_same(a: &Translation, b: &Translation) -> bool {
    a.source == b.source && a.header == b.header
}

/// Makes versions 2 and 3, compares them, and gives version 2.
fn fixed_point(compiler: &Compiler, sources: &[Case], steps: &mut Steps) -> Result<Rules> {
    let enums = Builtin::new("enums.mar", ENUMS)?;
    let first = Rules::default();
    let by_first = enums.under(&first)?;
    let count = enums_in(&by_first);
    steps.keep(2, &by_first);
    let second = first.with_module(&enums.file, compiler)?;
    steps.add(
        count == 0,
        format!("version 1 translates enums.mar, with {count} enums: that is version 2"),
    )?;

    let by_second = enums.under(&second)?;
    let count = enums_in(&by_second);
    steps.keep(3, &by_second);
    let third = second.with_module(&enums.file, compiler)?;
    steps.add(
        count > 0,
        format!("version 2 translates enums.mar, with {count} enums: that is version 3"),
    )?;
    steps.add(
        are_same(&by_second, &enums.under(&third)?),
        "versions 2 and 3 give the same C for enums.mar".to_owned(),
    )?;
    if !sources.is_empty() {
        compare_on(sources, &second, &third, steps)?;
    }
    Ok(second)
}

fn compare_on(sources: &[Case], second: &Rules, third: &Rules, steps: &mut Steps) -> Result<()> {
    let (mut same, mut count) = (0, 0);
    for case in sources {
        let assembly = Arc::new(load::assemble(
            &case.source,
            &case.settings.assembly_options()?,
        )?);
        let by_second = second.translate(&assembly, &case.source)?;
        same += usize::from(are_same(
            &by_second,
            &third.translate(&assembly, &case.source)?,
        ));
        count += enums_in(&by_second);
    }
    let all = sources.len();
    let what = format!("they give the same C for {same} of the {all} sources, with {count} enums");
    steps.add(same == all, what)
}

/// Checks version 2's translation of each case, whatever other C it has.
fn check(trials: Option<u64>, what: &str, mut cases: Vec<Case>, steps: &mut Steps) -> Result<()> {
    for case in &mut cases {
        case.settings.c.clear();
        case.origin = Origin::Translated;
    }
    let mut options = Options::default();
    options.behaviour.trials = trials;
    let report = Checker::new(options).check_all(&cases, |_| {})?;
    let others = report
        .cases
        .iter()
        .filter(|case| case.verdict != Verdict::Equivalent && cases.len() > 1);
    let others: String = others
        .map(|case| format!("\n         {}: {}", case.name, case.verdict))
        .collect();
    let what = format!(
        "check compares {what} with version 2's C: {}{others}",
        report.verdict
    );
    steps.add_verdict(report.verdict, what)
}

/// Shows a module that only a later version can translate.
fn grow(second: &Rules, compiler: &Compiler, steps: &mut Steps) -> Result<()> {
    let (patches, tally) = (
        Builtin::new("patches.mar", PATCHES)?,
        Builtin::new("tally.mar", TALLY)?,
    );
    steps.add(
        tally.under(second).is_err(),
        "version 2 refuses tally.mar, which writes over an instruction".to_owned(),
    )?;
    let fourth = second.with_module(&patches.file, compiler)?;
    steps.keep(4, &patches.under(second)?);
    let by_fourth = tally.under(&fourth);
    by_fourth.iter().for_each(|c| steps.keep(5, c));
    steps.add(
        by_fourth.is_ok(),
        "version 2 translates patches.mar: that is version 4, which accepts tally.mar".to_owned(),
    )?;
    let header = tally
        .under(&fourth.with_module(&tally.file, compiler)?)?
        .header;
    let line = header
        .lines()
        .find(|line| line.contains("INSTRUCTION_COUNT"));
    steps.add(
        line.is_some(),
        format!(
            "version 4 translates tally.mar: that is version 5, which adds `{}`",
            line.unwrap_or_default()
        ),
    )
}
