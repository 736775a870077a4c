//! `vaxeq translate`: MACRO-32 modules into a folder of C that builds by itself.

mod modules;
mod questions;

use std::fmt::Write as _;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde::Serialize;
use vaxeq_translate::makefile::{self, Target};
use vaxeq_translate::{Translation, runtime};

use super::{Format, print, print_json};
use crate::case::{self, Case};
use crate::config::Settings;
use crate::load::AssemblyOptions;
use crate::output;
use crate::report::Verdict;
use questions::Unwrapped;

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
    /// Also write wrappers that gfortran can call, and share overlaid psects as COMMON blocks
    #[arg(long)]
    fortran: bool,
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
    /// The header of the wrappers that host code calls, and the routines that have none.
    wrappers: Option<String>,
    unwrapped: Vec<Unwrapped>,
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
    let cases = case::discover(&args.files, &Settings::given(&args.assembly, &args.rules))?;
    let (outcomes, library) = modules::translate(&cases, args.fortran)?;
    for (case, result) in cases.iter().zip(outcomes) {
        match result {
            Ok(module) => {
                document
                    .modules
                    .push(Written::new(case, &module.0, &args.output));
                modules.push(module);
            }
            Err(error) => {
                let (source, message) = (case.source.display().to_string(), format!("{error:#}"));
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
    // A program's routines are called by the program, so nobody is waiting for their wrappers.
    let is_library = document
        .modules
        .iter()
        .all(|module| module.program.is_none());
    let unwrapped = document.modules.iter().flat_map(|module| &module.unwrapped);
    if let Some(note) = questions::note(unwrapped).filter(|_| is_library || args.fortran) {
        let _ = write!(io::stderr(), "note: {note}");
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

/// The symbols that no module in the folder defines: for each program, or else for a host's own.
fn unlinkable(targets: &[Target]) -> Vec<String> {
    let programs = targets.iter().filter(|target| target.is_program);
    let mut links: Vec<_> = programs
        .map(|program| {
            (
                program.stem.as_str(),
                makefile::linked_with(program, targets),
            )
        })
        .collect();
    if links.is_empty() && targets.iter().any(|target| target.has_wrappers) {
        links.push(("a host program", targets.iter().collect()));
    }
    let mut warnings = Vec::new();
    for (name, modules) in links {
        let undefined = makefile::undefined(&modules);
        if !undefined.is_empty() {
            let mut warning =
                format!("{name} will not link until these are supplied, in MACRO or in C:");
            for (symbol, users) in undefined {
                _ = write!(warning, "\n  {symbol}, used by {}", users.join(", "));
            }
            warnings.push(warning);
        }
    }
    warnings
}

impl Written {
    fn new(case: &Case, translation: &Translation, folder: &Path) -> Self {
        let path = |extension: &str| {
            folder
                .join(format!("{}{extension}", translation.stem))
                .display()
                .to_string()
        };
        let questions = translation
            .wrappers
            .iter()
            .flat_map(|wrappers| &wrappers.questions);
        Self {
            source: case.source.display().to_string(),
            wrappers: translation
                .wrappers
                .as_ref()
                .map(|_| path(&format!("{}.h", runtime::WRAPPER_SUFFIX))),
            unwrapped: questions
                .map(|question| Unwrapped::new(case, question))
                .collect(),
            c: path(".c"),
            header: path(".h"),
            program: translation.is_program.then(|| path("")),
        }
    }

    fn line(&self) -> String {
        format!("{} -> {}, {}\n", self.source, self.c, self.header)
    }
}
