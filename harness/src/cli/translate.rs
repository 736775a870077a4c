//! `vaxeq translate`: MACRO-32 modules into a folder of C that builds by itself.

use std::collections::BTreeMap;
use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, bail};
use rayon::prelude::*;
use serde::Serialize;
use vaxeq_translate::library::translate_with_library;
use vaxeq_translate::makefile::{self, Target};
use vaxeq_translate::{Translation, safe_stem};
use vaxeq_vax::asm::Assembly;
use vaxeq_vax::diagnostic::render_all;

use super::{Format, print, print_json};
use crate::load::{self, AssemblyOptions};
use crate::output;
use crate::report::Verdict;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// MACRO-32 source files, each a module. Give all the modules of a program together
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder to write the C and its Makefile in
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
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
    let assemble =
        |file: &PathBuf| load::assemble(file, &args.assembly).map_err(|error| format!("{error:#}"));
    let assemblies: Vec<Result<Assembly, String>> = args.files.par_iter().map(assemble).collect();
    let assembled = assemblies
        .iter()
        .zip(&stems)
        .filter_map(|(assembly, stem)| Some((assembly.as_ref().ok()?, stem.as_str())));
    let (translations, library) = translate_with_library(&assembled.collect::<Vec<_>>());
    let mut translations = translations.into_iter();
    let mut outcomes = Vec::new();
    for (file, assembly) in args.files.iter().zip(&assemblies) {
        match assembly {
            Ok(assembly) => outcomes.extend(translations.next().map(|result| match result {
                Ok(translation) => {
                    let target = Target::new(assembly, &translation);
                    (file, Ok((translation, target)))
                }
                Err(diagnostics) => {
                    let reasons = render_all(&diagnostics, &assembly.sources);
                    (
                        file,
                        Err(format!(
                            "{} cannot be translated\n\n{reasons}",
                            file.display()
                        )),
                    )
                }
            })),
            Err(message) => outcomes.push((file, Err(message.clone()))),
        }
    }
    Ok((outcomes, library))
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
