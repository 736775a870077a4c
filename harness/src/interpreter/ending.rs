//! How a run ended, as JSON and in words: its registers, and for a failure its place and callers.

use std::fmt::Write;

use serde::Serialize;
use vaxeq_vax::cpu::{ExceptionKind, Machine, Stop};
use vaxeq_vax::isa::{PC, REGISTER_NAMES};

use super::callers::callers;
use super::places::SourceLine;
use super::program::Program;

/// The most places in a call stack, which after runaway recursion has millions.
const MAX_CALLERS: usize = 32;

/// An access this far below the stack is taken for an overflow of it.
const OVERFLOW_REACH: u32 = 64 << 10;

#[derive(PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Outcome {
    Returned,
    Exited,
    Exception,
    Limit,
}

#[derive(Serialize)]
pub struct Ending {
    version: u32,
    outcome: Outcome,
    registers: [u32; 12],
    psw: u16,
    pub instructions: u64,
    pub unpredictable: u64,
    pub output: String,
    /// The VMS status that it exited with.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub exception: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Where it stopped, and then each call that led there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stack: Vec<Location>,
    #[serde(skip)]
    callers_left_out: bool,
}

#[derive(Serialize)]
struct Location {
    address: u32,
    name: String,
    #[serde(flatten)]
    source: Option<SourceLine>,
}

impl Ending {
    pub fn new(machine: &Machine, program: &Program, stop: Stop) -> Self {
        let pc = machine.registers()[usize::from(PC)];
        let (outcome, exception, stopped_at) = match stop {
            Stop::Returned => (Outcome::Returned, None, None),
            Stop::Exception(exception) => {
                (Outcome::Exception, Some(exception.kind), Some(exception.pc))
            }
            Stop::Limit | Stop::Gate { .. } => (Outcome::Limit, None, Some(pc)),
        };
        let mut addresses: Vec<u32> = stopped_at
            .into_iter()
            .flat_map(|pc| std::iter::once(pc).chain(callers(machine)))
            .take(MAX_CALLERS + 1)
            .collect();
        let callers_left_out = addresses.len() > MAX_CALLERS;
        addresses.truncate(MAX_CALLERS);
        let locate = |address| Location {
            address,
            name: program.name(address),
            source: program.source_line(address),
        };
        Self {
            version: 1,
            outcome,
            registers: std::array::from_fn(|n| machine.registers()[n]),
            psw: machine.psw(),
            instructions: machine.instructions(),
            unpredictable: machine.unpredictable_events(),
            output: String::new(),
            status: None,
            exception: exception.map(ExceptionKind::name),
            message: stopped_at.map(|_| explain(exception, machine, program)),
            stack: addresses.into_iter().map(locate).collect(),
            callers_left_out,
        }
    }

    pub fn exited(machine: &Machine, program: &Program, status: u32) -> Self {
        Self {
            outcome: Outcome::Exited,
            status: Some(status),
            ..Self::new(machine, program, Stop::Returned)
        }
    }

    /// Takes in how the exit handlers ended, after a return.
    pub fn then(&mut self, exit: Self) {
        match exit.status {
            Some(_) => self.status = exit.status,
            None => *self = exit,
        }
    }

    pub fn returned(&self) -> bool {
        self.outcome == Outcome::Returned
    }

    pub fn succeeded(&self) -> bool {
        self.status.is_some_and(|status| status % 2 == 1)
    }

    pub fn result(&self) -> u32 {
        self.registers[0]
    }

    /// What a routine that returned has left.
    pub fn results(&self) -> String {
        let status = self.result();
        let (signed, count) = (status as i32, self.instructions);
        let mut text = format!("returned 0x{status:08X} ({signed}) after {count} instructions\n");
        text += &self.register_table();
        if self.unpredictable > 0 {
            let count = self.unpredictable;
            let _ = writeln!(text, "UNPREDICTABLE results: {count}; --trace shows where");
        }
        text
    }

    /// Where an exception or the limit stopped it. The library has shown any other failure.
    pub fn failure(&self) -> String {
        let Some(message) = &self.message else {
            return String::new();
        };
        let mut text = format!("error: {message}\n");
        for (n, location) in self.stack.iter().enumerate() {
            let lead = if n == 0 { "at" } else { "called from" };
            let _ = write!(text, "  {lead} {}", location.name);
            if let Some(source) = &location.source {
                let _ = write!(text, ", {}:{}: {}", source.file, source.line, source.text);
            }
            text.push('\n');
        }
        if self.callers_left_out {
            text += "  and from further callers\n";
        }
        text + &self.register_table()
    }

    fn register_table(&self) -> String {
        let mut text = String::new();
        for (n, (name, value)) in REGISTER_NAMES.iter().zip(self.registers).enumerate() {
            let end = if n % 4 == 3 { "\n" } else { "" };
            let _ = write!(text, "  {name:>3} = {value:08X}{end}");
        }
        text
    }
}

fn explain(exception: Option<ExceptionKind>, machine: &Machine, program: &Program) -> String {
    let Some(exception) = exception else {
        return format!(
            "stopped at the limit of {} instructions",
            machine.instructions()
        );
    };
    let below_stack = super::STACK_TOP - super::STACK_SIZE - 1;
    match exception {
        ExceptionKind::AccessViolation { address, .. }
            if program.image.locate(address).is_some() =>
        {
            format!(
                "{exception} ({}, in a psect that is NOWRT)",
                program.name(address)
            )
        }
        ExceptionKind::AccessViolation { address, .. }
            if below_stack.wrapping_sub(address) < OVERFLOW_REACH =>
        {
            format!(
                "{exception} (the {} MiB stack has overflowed)",
                super::STACK_SIZE >> 20
            )
        }
        _ => exception.to_string(),
    }
}
