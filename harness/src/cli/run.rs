//! `vaxeq run`: links modules, and runs the program or one routine on the interpreter.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::{Format, print, print_json};
use crate::interpreter::{Process, Program, Surroundings, Terminal};
use crate::load::{self, AssemblyOptions};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// MACRO-32 source files, object files and object libraries
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Call this routine and print its registers, in place of running the program
    #[arg(long, value_name = "NAME")]
    call: Option<String>,
    /// The routine's next argument; for a JSB routine, the next register from R0
    #[arg(
        long = "arg",
        value_name = "N",
        requires = "call",
        allow_hyphen_values = true
    )]
    #[arg(value_parser = load::parse_longword)]
    arguments: Vec<i32>,
    /// Print each instruction, and what it changed, on standard error
    #[arg(long)]
    trace: bool,
    /// Stop after this many instructions
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    assembly: AssemblyOptions,
    /// The program's command line, for LIB$GET_FOREIGN
    #[arg(last = true, value_name = "PROGRAM ARGUMENTS")]
    command_line: Vec<OsString>,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let program = Program::load(&args.files, &args.assembly, args.call.as_deref())?;
    let entry = program.entry(args.call.as_deref())?;
    let surroundings = Surroundings {
        arguments: args.command_line.clone(),
        variables: std::env::vars_os().collect(),
        terminal: Terminal::standard(format == Format::Json)?,
        confined_to: None,
    };
    let mut process = Process::new(&program, surroundings)?;
    (process.limit, process.trace) = (args.limit.unwrap_or(u64::MAX), args.trace);
    process.start(entry, &args.arguments)?;
    let ending = process.run(args.call.is_none())?;
    let succeeded = ending.succeeded();
    match format {
        Format::Json => print_json(&ending)?,
        Format::Text if !succeeded => _ = write!(io::stderr(), "{}", ending.failure()),
        Format::Text if args.call.is_some() && ending.returned() => print(&ending.results())?,
        Format::Text => {}
    }
    Ok(ExitCode::from(u8::from(!succeeded)))
}
