//! The command line. Each subcommand has a file, with its `Args` and a `run`.

mod asm;
mod bootstrap;
mod cases;
mod check;
mod init;
mod layout;
mod manual;
mod output;
mod progress;
mod report;
mod run;
mod translate;

use std::io::{self, BufWriter, StdoutLock, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand, ValueEnum};

use crate::report::Verdict;

/// Checks that C does what the VAX MACRO-32 it replaces did.
///
/// check, layout and report exit with 0 for equivalent, 1 for differs, 2 for an error and 3 for
/// inconclusive. Checking compiles and runs the C that it is given.
///
/// A tree's settings are in vaxeq.toml. CC and CFLAGS give the default compiler and its first flags.
/// Verdicts are kept in VAXEQ_CACHE_DIR, or else ~/.cache/vaxeq, which is held to VAXEQ_CACHE_MB
/// megabytes. NO_COLOR turns colour off.
#[derive(Debug, Parser)]
#[command(name = "vaxeq", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// The form of the output
    #[arg(long, global = true, value_enum, default_value_t = Format::Text)]
    format: Format,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Check that C does what the MACRO did: layouts, equates, data and behaviour
    Check(check::Args),
    /// Show labels, offsets and sizes beside the C's, and run no code
    Layout(layout::Args),
    /// Assemble source files, and print their listings
    Asm(asm::Args),
    /// Translate source files into a folder of C, with a Makefile
    Translate(translate::Args),
    /// Run a program, or one routine, on the VAX interpreter
    Run(run::Args),
    /// Merge the JSON reports of a run's shards, and write them as `check` would
    Report(report::Args),
    /// Write a first vaxeq.toml from the files in a tree
    Init(init::Args),
    /// Grow the translator with its modules in MACRO-32, and prove each step
    Bootstrap(bootstrap::Args),
    /// Print a script that completes these commands in a shell
    Completions(manual::CompletionsArgs),
    /// Print the manual page
    Man,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

/// Runs the command line. An `Err` from a subcommand is printed, and gives status 2.
pub fn main() -> ExitCode {
    let cli = Cli::parse();
    run(cli).unwrap_or_else(|error| {
        let _ = writeln!(io::stderr(), "error: {error:#}");
        ExitCode::from(Verdict::Error.exit_status())
    })
}

fn run(cli: Cli) -> Result<ExitCode> {
    match &cli.command {
        Command::Check(args) => check::run(args, cli.format),
        Command::Layout(args) => layout::run(args, cli.format),
        Command::Asm(args) => asm::run(args, cli.format),
        Command::Bootstrap(args) => bootstrap::run(args, cli.format),
        Command::Translate(args) => translate::run(args, cli.format),
        Command::Run(args) => run::run(args, cli.format),
        Command::Report(args) => report::run(args, cli.format),
        Command::Init(args) => init::run(args, cli.format),
        Command::Completions(args) => manual::completions(args, Cli::command()),
        Command::Man => manual::man(Cli::command()),
    }
}

/// Writes to standard output. A reader that has gone, such as `head`, is not an error.
fn write_out(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, io::stdout().lock());
    match write(&mut out).and_then(|()| out.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

pub fn print(text: &str) -> Result<()> {
    write_out(|out| out.write_all(text.as_bytes()))
}

/// Writes one JSON document to standard output.
pub fn print_json(value: &impl serde::Serialize) -> Result<()> {
    write_out(|out| {
        serde_json::to_writer_pretty(&mut *out, value)?;
        writeln!(out)
    })
}
