//! A test bench for translated code: builds a module with driver.c, and runs its entries from
//! given machine states. `CC` and `CFLAGS` choose the compiler.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use tempfile::TempDir;
use vaxeq::build::{Compiler, CompilerOptions};
use vaxeq_translate::{Translation, runtime, translate};
use vaxeq_vax::asm::{self, Assembly};
use vaxeq_vax::diagnostic::render_all;

/// Mapped, and zero unless a state says otherwise.
pub const MEMORY: Range<u32> = 0x1_0000..0x4_0000;

const STRICT: [&str; 6] = ["-std=c11", "-Wall", "-Wextra", "-Werror", "-fPIE", "-I"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State {
    pub registers: [u32; 16],
    pub psw: u16,
    /// Before a run, the bytes that are set; after it, those that changed.
    pub memory: BTreeMap<u32, u8>,
}

#[derive(Clone, Copy)]
pub enum Start {
    /// CALLG with the list at AP. Any exception ends the run.
    Call,
    /// Straight into a subroutine, with nothing pushed. The run goes on past a trap, and ends when
    /// control leaves the routine or calls the address `landing`.
    Enter { landing: Option<u32> },
}

pub struct Run {
    pub label: String,
    pub start: Start,
    pub state: State,
}

#[derive(Debug)]
pub struct Outcome {
    /// An exception's name, `crash` or `hang`.
    pub exception: Option<String>,
    pub state: State,
}

pub struct Bench {
    compiler: Compiler,
    /// The run-time's sources and the driver's, and their objects.
    support: TempDir,
    compiling: Mutex<()>,
}

pub fn assemble(source: &str) -> Result<Assembly> {
    asm::assemble("batch.mar", source.as_bytes(), &asm::Options::default())
        .map_err(|report| anyhow!("{report}"))
}

pub fn translation(assembly: &Assembly, stem: &str) -> Result<Translation> {
    translate(assembly, stem)
        .map_err(|errors| anyhow!("{}", render_all(&errors, &assembly.sources)))
}

impl Bench {
    pub fn new() -> Result<Self> {
        let support = TempDir::new()?;
        for file in runtime::FILES {
            fs::write(support.path().join(file.name), file.text)?;
        }
        fs::write(support.path().join("driver.c"), include_str!("driver.c"))?;
        Ok(Self {
            compiler: Compiler::find(&CompilerOptions::default())?,
            support,
            compiling: Mutex::new(()),
        })
    }

    /// Gives an outcome for each run, in order. Statics carry over from one to the next.
    pub fn run(&self, source: &str, runs: &[Run]) -> Result<Vec<Outcome>> {
        let folder = TempDir::new()?;
        self.run_in(folder.path(), source, runs)
            .map_err(|error| anyhow!("{error}\nits files are in {}", folder.keep().display()))
    }

    fn run_in(&self, folder: &Path, source: &str, runs: &[Run]) -> Result<Vec<Outcome>> {
        fs::write(folder.join("batch.mar"), source)?;
        let program = self.build(source, runs, folder)?;
        let input = folder.join("input");
        fs::write(
            &input,
            runs.iter().enumerate().map(request).collect::<String>(),
        )?;
        let output = self
            .compiler
            .execute(&program)
            .stdin(File::open(input)?)
            .output()?;
        let complaints = String::from_utf8_lossy(&output.stderr);
        ensure!(
            output.status.success() && complaints.is_empty(),
            "{}: {complaints}",
            output.status
        );
        let outcomes = String::from_utf8(output.stdout)?
            .lines()
            .map(outcome)
            .collect::<Result<Vec<_>>>()?;
        ensure!(outcomes.len() == runs.len(), "the driver stopped early");
        Ok(outcomes)
    }

    fn build(&self, source: &str, runs: &[Run], folder: &Path) -> Result<PathBuf> {
        let translation = translation(&assemble(source)?, "batch")?;
        let entries: String = runs
            .iter()
            .map(|run| format!("{}_entry,\n", run.label.to_lowercase()))
            .collect();
        let table = format!("vax_code *const entries[] = {{\n{entries}}};\n");
        fs::write(folder.join("batch.h"), &translation.header)?;
        fs::write(folder.join("batch.c"), translation.source + &table)?;

        let program = folder.join("batch");
        let mut command = self.command();
        command
            .arg(folder.join("batch.c"))
            .arg("-pie")
            .arg("-o")
            .arg(&program);
        let names = translation.runtime.iter().map(|file| file.name);
        for name in names
            .chain(["driver.c"])
            .filter(|name| name.ends_with(".c"))
        {
            command.arg(self.object(name)?);
        }
        self.compiler.run(&mut command)?;
        Ok(program)
    }

    fn object(&self, name: &str) -> Result<PathBuf> {
        let source = self.support.path().join(name);
        let object = source.with_extension("o");
        let _alone = self.compiling.lock().unwrap();
        if !object.exists() {
            self.compiler
                .run(self.command().arg("-c").arg(source).arg("-o").arg(&object))?;
        }
        Ok(object)
    }

    fn command(&self) -> std::process::Command {
        let mut command = self.compiler.command();
        command.args(STRICT).arg(self.support.path());
        command
    }
}

fn request((index, run): (usize, &Run)) -> String {
    let (called, landing) = match run.start {
        Start::Call => (1, 0),
        Start::Enter { landing } => (0, landing.unwrap_or(0)),
    };
    let State {
        registers,
        psw,
        memory,
    } = &run.state;
    let bytes = memory
        .iter()
        .flat_map(|(&address, &byte)| [address, byte.into()]);
    [index as u32, called, landing]
        .into_iter()
        .chain(*registers)
        .chain([u32::from(*psw), memory.len() as u32])
        .chain(bytes)
        .map(|number| format!("{number:x} "))
        .collect()
}

fn outcome(line: &str) -> Result<Outcome> {
    let (exception, numbers) = line.split_once(' ').context("an empty outcome")?;
    let numbers = numbers.split(' ').map(|word| u32::from_str_radix(word, 16));
    let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
    Ok(Outcome {
        exception: (exception != "none").then(|| exception.to_owned()),
        state: State {
            registers: numbers[..16].try_into()?,
            psw: numbers[16] as u16,
            memory: numbers[17..]
                .chunks(2)
                .map(|pair| (pair[0], pair[1] as u8))
                .collect(),
        },
    })
}

impl State {
    /// The first way in which this state is not the expected one.
    pub fn difference(&self, expected: &State) -> Option<String> {
        let registers = self.registers.iter().zip(expected.registers).enumerate();
        if let Some((number, (got, wanted))) =
            registers.clone().find(|(_, (got, wanted))| *got != wanted)
        {
            return Some(format!("R{number} is {got:#X}, not {wanted:#X}"));
        }
        if self.psw != expected.psw {
            return Some(format!(
                "the PSW is {:#X}, not {:#X}",
                self.psw, expected.psw
            ));
        }
        let mut addresses = self.memory.keys().chain(expected.memory.keys());
        let address = addresses.find(|at| self.memory.get(at) != expected.memory.get(at))?;
        let (got, wanted) = (self.memory.get(address), expected.memory.get(address));
        Some(format!(
            "the new byte at {address:#X} is {got:X?}, not {wanted:X?}"
        ))
    }
}
