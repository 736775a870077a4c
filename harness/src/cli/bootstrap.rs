//! `vaxeq bootstrap`: grows the translator with modules in MACRO-32, and proves each step.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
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
use crate::report::{Origin, Verdict};
use crate::rules::{self, Rules};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Sources to compare the versions on, and to check under version 2
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// How many trials to compare for each routine that is checked
    #[arg(long, value_name = "N")]
    trials: Option<u64>,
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
}

impl Steps {
    fn add(&mut self, holds: bool, what: String) -> Result<()> {
        if self.format == Format::Text {
            print(&format!(
                "{} {what}\n",
                if holds { "ok    " } else { "FAILED" }
            ))?;
        }
        self.steps.push(Step { what, holds });
        Ok(())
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
            assembly: rules::assemble(&file)?,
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

    let mut steps = Steps {
        version: 1,
        steps: Vec::new(),
        format,
    };
    let compiler = rules::host_compiler(&[])?;
    let second = fixed_point(&compiler, &sources, &mut steps)?;
    let mut options = Options::default();
    options.behaviour.trials = args.trials;
    let checker = Checker::new(options);
    check(
        &checker,
        "enums.mar",
        case::discover(&[module], &settings)?,
        &mut steps,
    )?;
    if !sources.is_empty() {
        check(
            &checker,
            &format!("the {} sources", sources.len()),
            sources,
            &mut steps,
        )?;
    }
    grow(&second, &compiler, &mut steps)?;

    if format == Format::Json {
        print_json(&steps)?;
    }
    Ok(ExitCode::from(u8::from(
        steps.steps.iter().any(|step| !step.holds),
    )))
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
    let count = enums_in(&enums.under(&first)?);
    let second = first.with_module(&enums.file, compiler)?;
    steps.add(
        count == 0,
        format!("version 1 translates enums.mar, with {count} enums: that is version 2"),
    )?;

    let by_second = enums.under(&second)?;
    let count = enums_in(&by_second);
    let third = second.with_module(&enums.file, compiler)?;
    steps.add(
        count > 0,
        format!("version 2 translates enums.mar, with {count} enums: that is version 3"),
    )?;
    steps.add(
        are_same(&by_second, &enums.under(&third)?),
        "versions 2 and 3 give the same C for enums.mar".to_owned(),
    )?;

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
    if !sources.is_empty() {
        let what = format!(
            "they give the same C for {same} of the {} sources, with {count} enums",
            sources.len()
        );
        steps.add(same == sources.len(), what)?;
    }
    Ok(second)
}

/// Checks version 2's translation of each case, whatever other C it has.
fn check(checker: &Checker, what: &str, mut cases: Vec<Case>, steps: &mut Steps) -> Result<()> {
    for case in &mut cases {
        case.settings.c.clear();
        case.origin = Origin::Translated;
    }
    let report = checker.check_all(&cases, |_| {})?;
    let others = report
        .cases
        .iter()
        .filter(|case| case.verdict != Verdict::Equivalent && cases.len() > 1);
    let others: String = others
        .map(|case| format!("\n         {}: {}", case.name, case.verdict))
        .collect();
    let holds = matches!(report.verdict, Verdict::Equivalent | Verdict::Inconclusive);
    let finding = if holds {
        "finds no difference between"
    } else {
        "fails on"
    };
    steps.add(
        holds,
        format!(
            "check {finding} {what} and version 2's C: {}{others}",
            report.verdict
        ),
    )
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
    steps.add(
        tally.under(&fourth).is_ok(),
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
