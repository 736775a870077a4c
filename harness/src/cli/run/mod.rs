//! `vaxeq run`: links modules, and runs the program or one routine on the interpreter.

mod ending;
mod host;
mod process;
mod program;
mod trace;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use vaxeq_vax::cpu::{Machine, Protection};
use vaxeq_vax::isa::SP;

use super::{Format, print, print_json};
use crate::load::{self, AssemblyOptions};
use host::Host;
use process::Process;
use program::{Entry, Program};

/// The stack ends where VMS puts it, at the top of P1 space.
const STACK_TOP: u32 = 0x7FFF_0000;
const STACK_SIZE: u32 = 64 << 20;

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
    let mut machine = Machine::new().context("cannot reserve address space for the VAX")?;
    machine.load(&program.image);
    machine.map(STACK_TOP - STACK_SIZE, STACK_SIZE, Protection::ReadWrite);
    // Some code looks a little way above its arguments, where VMS has frames of its own.
    machine.registers_mut()[usize::from(SP)] = STACK_TOP - 512;
    start(&mut machine, entry, &args.arguments)?;

    let process = Process {
        host: Host::new(
            &mut machine,
            &program.image,
            &args.command_line,
            format == Format::Json,
        ),
        machine,
        program: &program,
        limit: args.limit.unwrap_or(u64::MAX),
        trace: args.trace,
        late_library: None,
    };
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

fn start(machine: &mut Machine, entry: Entry, arguments: &[i32]) -> Result<()> {
    let arguments: Vec<u32> = arguments.iter().map(|&argument| argument as u32).collect();
    match entry {
        Entry::Procedure(address) => {
            ensure!(
                arguments.len() <= 255,
                "a procedure takes at most 255 arguments"
            );
            (machine.start_call(address, &arguments))
                .with_context(|| format!("there is no valid entry mask at address {address:08X}"))
        }
        Entry::Subroutine(address) => {
            ensure!(
                arguments.len() <= 12,
                "a JSB routine takes at most 12 arguments, in R0 to R11"
            );
            machine.registers_mut()[..arguments.len()].copy_from_slice(&arguments);
            Ok(machine.start_subroutine(address)?)
        }
    }
}
