//! Runs the original program on the interpreter.

use std::cell::OnceCell;
use std::time::{Duration, Instant};

use anyhow::Result;
use vaxeq_vax::asm::Assembly;
use vaxeq_vax::link::{self, Image};

use super::coverage::Blocks;
use super::script::Script;
use super::stage::{self, Stage};
use crate::interpreter::{Breach, Ending, Process, Program, Surroundings, Terminal};

/// Low, so that addresses which the program keeps in words still fit.
const SECOND_BASE: u32 = 0x1400;

pub struct Original<'a> {
    assemblies: Vec<&'a Assembly>,
    program: Program,
    moved: OnceCell<Option<Program>>,
}

/// A run that came to an end.
pub struct Finished {
    pub stage: Stage,
    pub ending: Ending,
    pub blocks: Blocks,
    pub time: Duration,
}

/// Or else what the original did instead, such as `writes more than 1 GiB`.
pub type Attempt = Result<Finished, String>;

impl<'a> Original<'a> {
    pub fn link(assemblies: Vec<&'a Assembly>) -> Result<Self> {
        Ok(Self {
            program: link_at(&assemblies, link::PAGE)?,
            moved: OnceCell::new(),
            assemblies,
        })
    }

    pub fn image(&self) -> &Image {
        &self.program.image
    }

    /// The label at which it starts.
    pub fn name(&self) -> String {
        let start = self.image().transfer.unwrap_or_default();
        self.program.name(start)
    }

    pub fn run(&self, script: &Script) -> Result<Attempt> {
        attempt(&self.program, script, false)
    }

    /// Runs it at another address, with junk in its unset registers and stack.
    pub fn replay(&self, script: &Script) -> Result<Attempt> {
        let moved = self
            .moved
            .get_or_init(|| link_at(&self.assemblies, SECOND_BASE).ok());
        attempt(moved.as_ref().unwrap_or(&self.program), script, true)
    }
}

fn link_at(assemblies: &[&Assembly], base: u32) -> Result<Program> {
    Program::link(assemblies.iter().copied().cloned().collect(), base)
}

fn attempt(program: &Program, script: &Script, with_junk: bool) -> Result<Attempt> {
    let stage = Stage::new(script)?;
    let surroundings = Surroundings {
        arguments: script.run.arguments.iter().map(Into::into).collect(),
        variables: stage::variables(script),
        terminal: Terminal::new(stage.open_streams()?),
        confined_to: Some(stage.folder()),
    };
    let (mut blocks, started) = (Blocks::default(), Instant::now());
    let mut process = Process::new(program, surroundings)?;
    process.limit = script.run.limit;
    process.observer = Some(&mut blocks);
    if with_junk {
        process.litter()?;
    }
    process.start(program.entry(None)?, &[])?;
    Ok(match process.run(true) {
        Ok(ending) if ending.status.is_none() && ending.exception.is_none() => Err(format!(
            "does not end within its `limit` of {} instructions",
            script.run.limit
        )),
        Ok(ending) => Ok(Finished {
            stage,
            ending,
            blocks,
            time: started.elapsed(),
        }),
        Err(error) => Err(error.downcast::<Breach>()?.to_string()),
    })
}
