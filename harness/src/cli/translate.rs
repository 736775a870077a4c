//! `vaxeq translate`: MACRO-32 modules into a folder of C that builds by itself.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;
use vaxeq_translate::library::translate_with_library;
use vaxeq_translate::makefile::{self, Target};
use vaxeq_translate::{Input, Translation, safe_stem};

use super::{Format, print, print_json};
use crate::load::{self, AssemblyOptions};
use crate::report::Verdict;
use crate::rules::{self, Rules};
use crate::{cleanup, output};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// MACRO-32 source files, each a module. Give all the modules of a program together
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder to write the C and its Makefile in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// A .rhai script or a .mar module that extends the translator
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    #[command(flatten)]
    assembly: AssemblyOptions,
}

#[derive(Default, Serialize)]
struct Document {
    version: u32,
    modules: Vec<Written>,
    errors: Vec<Failure>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Written {
    source: String,
    c: String,
    header: String,
    /// What `make` links, if the module has a transfer address.
    program: Option<String>,
}

#[derive(Serialize)]
struct Failure {
    source: String,
    message: String,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let mut document = Document {
        version: 1,
        ..Document::default()
    };
    let mut modules = Vec::new();
    let (outcomes, library) = translate_files(args)?;
    for (file, result) in outcomes {
        let source = file.display().to_string();
        match result {
            Ok(module) => {
                document
                    .modules
                    .push(Written::new(source, &module.0, &args.output));
                modules.push(module);
            }
            Err(message) => {
                let _ = writeln!(io::stderr(), "error: {message}");
                document.errors.push(Failure { source, message });
            }
        }
    }
    if !modules.is_empty() {
        modules.extend(library);
        document.warnings = unlinkable(&output::write(&args.output, &modules)?);
    }
    for warning in &document.warnings {
        let _ = writeln!(io::stderr(), "warning: {warning}");
    }
    match format {
        Format::Json => print_json(&document)?,
        Format::Text => print(
            &document
                .modules
                .iter()
                .map(Written::line)
                .collect::<String>(),
        )?,
    }
    Ok(if document.errors.is_empty() {
        ExitCode::SUCCESS
    } else {
        Verdict::Error.exit_status().into()
    })
}

type Module = (Translation, Target);
type Outcomes<'a> = Vec<(&'a PathBuf, Result<Module, String>)>;

/// Each file's translation or why it has none, and the modules of the VMS library that they need.
fn translate_files(args: &Args) -> Result<(Outcomes<'_>, Vec<Module>)> {
    let stems = distinct_stems(&args.files)?;
    if !args.rules.is_empty() {
        cleanup::on_signals()?;
    }
    let rules = Rules::load(&args.rules, &[])?;
    let prepare = |file: &PathBuf| {
        let assembly = Arc::new(rules.assemble(file, &args.assembly)?);
        let edits = rules.edits(&assembly)?;
        Ok((assembly, edits))
    };
    let prepared: Vec<Result<_>> = args.files.par_iter().map(prepare).collect();
    let inputs = prepared.iter().zip(&stems).filter_map(|(prepared, stem)| {
        let (assembly, edits) = prepared.as_ref().ok()?;
        Some(Input {
            assembly,
            stem,
            edits,
        })
    });
    let (translations, library) = translate_with_library(&inputs.collect::<Vec<_>>());
    let mut translations = translations.into_iter();
    let outcomes = args.files.iter().zip(prepared).map(|(file, prepared)| {
        let outcome = prepared.and_then(|(assembly, _)| {
            let translation = translations
                .next()
                .expect("one for each module that was prepared");
            let translation =
                translation.map_err(|errors| rules::refusal(file, &assembly, &errors))?;
            let target = Target::new(&assembly, &translation);
            Ok((translation, target))
        });
        (file, outcome.map_err(|error| format!("{error:#}")))
    });
    Ok((outcomes.collect(), library))
}

fn distinct_stems(files: &[PathBuf]) -> Result<Vec<String>> {
    let stems: Vec<String> = files
        .iter()
        .map(|file| safe_stem(&load::stem(file)))
        .collect();
    let mut seen = BTreeMap::new();
    for (file, stem) in files.iter().zip(&stems) {
        if let Some(other) = seen.insert(stem, file) {
            bail!(
                "{} and {} would both become {stem}.c",
                other.display(),
                file.display()
            );
        }
    }
    Ok(stems)
}

/// For each program that refers to symbols which no module in the folder defines, their names.
fn unlinkable(targets: &[Target]) -> Vec<String> {
    let mut warnings = Vec::new();
    for program in targets.iter().filter(|target| target.is_program) {
        let undefined = makefile::undefined(&makefile::linked_with(program, targets));
        if !undefined.is_empty() {
            let mut warning = format!(
                "{} will not link until these are supplied, in MACRO or in C:",
                program.stem
            );
            for (symbol, users) in undefined {
                _ = write!(warning, "\n  {symbol}, used by {}", users.join(", "));
            }
            warnings.push(warning);
        }
    }
    warnings
}

impl Written {
    fn new(source: String, translation: &Translation, folder: &Path) -> Self {
        let path = |extension: &str| {
            folder
                .join(format!("{}{extension}", translation.stem))
                .display()
                .to_string()
        };
        Self {
            source,
            c: path(".c"),
            header: path(".h"),
            program: translation.is_program.then(|| path("")),
        }
    }

    fn line(&self) -> String {
        format!("{} -> {}, {}\n", self.source, self.c, self.header)
    }
}
