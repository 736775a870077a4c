//! Rules in MACRO-32: the module is translated and compiled once, and run for each source.

use std::fs;
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output};
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rustix::process::Signal;
use vaxeq_translate::Translation;
use vaxeq_translate::name_map::Place;
use vaxeq_translate::rules::Action;
use vaxeq_vax::asm::{self, Assembly, File};
use vaxeq_vax::object::Value;

use super::{Rules, records};
use crate::build::Compiler;
use crate::cleanup::{Process, Scratch};
use crate::load::AssemblyOptions;

const ENTRY: &str = "RULES";
const NODE_WRITER: &str = "RULE$NODE";
const PROGRAM: &str = "rules";

/// A module is stopped after this much processor time, and a second more for so many statements.
const SECONDS: usize = 2;
const STATEMENTS_PER_SECOND: usize = 20_000;

pub struct Module {
    name: String,
    scratch: Scratch,
}

/// Assembles a rule module, whose unknown operators `translator` may know.
pub fn assemble(file: &File, translator: &Rules) -> Result<Arc<Assembly>> {
    let assemble = |given: &AssemblyOptions| {
        let signatures = given.signatures.as_ref();
        let options = asm::Options {
            signatures,
            ..asm::Options::default()
        };
        asm::assemble(&file.name, &file.bytes, &options)
            .map_err(|report| anyhow!("{} does not assemble\n\n{report}", file.name))
    };
    let mut options = AssemblyOptions::default();
    let assembly =
        assemble(&options).or_else(|error| translator.reassemble(error, &mut options, assemble));
    assembly.map(Arc::new)
}

impl Module {
    /// `translator` is the version that the module is written for.
    pub fn build(file: &File, translator: &Rules, compiler: &Compiler) -> Result<Self> {
        let assembly = assemble(file, translator)?;
        let translation = translator.translate(&assembly, Path::new(&file.name))?;
        let mut externals = translation.names.externals.iter();
        if let Some(external) = externals.find(|external| external.symbol != NODE_WRITER) {
            bail!(
                "the rule module {} refers to {}; it may call only {NODE_WRITER}",
                file.name,
                external.symbol
            );
        }
        ensure!(
            !translation.is_program,
            "the rule module {} must have no transfer address",
            file.name
        );
        let entry = entry(&assembly, &translation)
            .with_context(|| format!("the rule module {} has no `.ENTRY {ENTRY}`", file.name))?;

        let scratch = compile(&translation, entry, compiler)
            .with_context(|| format!("the rule module {} does not compile", file.name))?;
        Ok(Self {
            name: file.name.clone(),
            scratch,
        })
    }

    pub fn run(&self, assembly: &Assembly) -> Result<Vec<Action>> {
        let mut input = tempfile::NamedTempFile::new_in(self.scratch.path())?;
        input.write_all(&records::encode(assembly))?;
        let seconds = SECONDS + assembly.statements.len() / STATEMENTS_PER_SECOND;
        let mut command = Command::new(self.scratch.path().join(PROGRAM));
        command
            .arg(input.path())
            .arg(seconds.to_string())
            .current_dir(self.scratch.path());
        let output = Process::output(&mut command)
            .with_context(|| format!("cannot run the rule module {}", self.name))?;
        let trees = if output.status.success() {
            records::decode(&output.stdout)
        } else {
            Err(ending(&output, seconds))
        };
        let trees = trees.map_err(|reason| {
            anyhow!(
                "the rule module {} failed on {}: {reason}",
                self.name,
                assembly.module.name
            )
        })?;
        Ok(trees
            .into_iter()
            .zip(1..)
            .map(|(node, number)| Action {
                node,
                origin: format!("{}, action {number}", self.name),
            })
            .collect())
    }
}

/// Links a module's translation with the host, in a folder of its own.
fn compile(translation: &Translation, entry: &str, compiler: &Compiler) -> Result<Scratch> {
    let scratch = Scratch::new().context("cannot make a scratch folder")?;
    // No stem has a space.
    let host = ("vax host.c".to_owned(), include_str!("host.c"));
    let runtime = translation
        .runtime
        .iter()
        .map(|file| (file.name.to_owned(), file.text));
    let mut command = compiler.command();
    // A sanitizer that CFLAGS asks for would make system calls.
    command
        .args([
            "-O1",
            "-fno-sanitize=all",
            &format!("-DRULES_ENTRY={entry}"),
            "-o",
        ])
        .arg(scratch.path().join(PROGRAM));
    for (name, text) in translation.files().chain([host]).chain(runtime) {
        let path = scratch.path().join(&name);
        fs::write(&path, text).context("cannot write to the scratch folder")?;
        command.args(name.ends_with(".c").then_some(path));
    }
    compiler.run(&mut command)?;
    Ok(scratch)
}

/// The C name of the module's uniform entry.
fn entry<'a>(assembly: &Assembly, translation: &'a Translation) -> Option<&'a str> {
    let symbol = assembly
        .module
        .symbol(ENTRY)
        .filter(|symbol| symbol.global)?;
    let Value::Relative { psect, offset } = *symbol.value.as_ref()? else {
        return None;
    };
    let place = Place {
        psect,
        offset: offset.cast_unsigned(),
    };
    let entry = translation
        .names
        .entries
        .iter()
        .find(|entry| entry.place == place && entry.callable)?;
    Some(&entry.c_name)
}

fn ending(output: &Output, seconds: usize) -> String {
    let message = String::from_utf8_lossy(&output.stderr);
    match output.status.signal() {
        Some(signal) if signal == Signal::XCPU.as_raw() => {
            format!("it was still running after {seconds} s, and was stopped")
        }
        Some(signal) if signal == Signal::SYS.as_raw() => {
            "it made a system call, which a rule may not".to_owned()
        }
        None if !message.trim().is_empty() => message.trim().to_owned(),
        _ => format!("it crashed ({})", output.status),
    }
}
