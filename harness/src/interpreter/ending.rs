//! How a run ended, as JSON and in words: its registers, and for a failure its place and callers.

use std::fmt::Write;

use serde::Serialize;
use vaxeq_vax::cpu::{self, ExceptionKind, Machine, Stop};
use vaxeq_vax::isa::{Operation, PC, REGISTER_NAMES, SP};

use super::program::{Program, SourceLine};

/// The most places in a call stack, which after runaway recursion has millions.
const MAX_CALLERS: usize = 32;

/// How much of one procedure's stack is searched for the return addresses of subroutines.
const MAX_SEARCH: u32 = 64 << 10;

#[derive(Serialize)]
pub struct Ending {
    version: u32,
    outcome: &'static str,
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
            Stop::Returned => ("returned", None, None),
            Stop::Exception(exception) => ("exception", Some(exception.kind), Some(exception.pc)),
            Stop::Limit | Stop::Gate { .. } => ("limit", None, Some(pc)),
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
            outcome: "exited",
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
        self.outcome == "returned"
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
            if let Some(SourceLine {
                file,
                line,
                text: statement,
            }) = &location.source
            {
                let _ = write!(text, ", {file}:{line}: {statement}");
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
            if below_stack.wrapping_sub(address) < MAX_SEARCH =>
        {
            format!(
                "{exception} (the {} MiB stack has overflowed)",
                super::STACK_SIZE >> 20
            )
        }
        _ => exception.to_string(),
    }
}

/// The address of each call that is in progress, innermost first. Procedures have frames, but a
/// subroutine leaves only its return address, so the stack between frames is searched for those.
fn callers(machine: &Machine) -> impl Iterator<Item = u32> {
    let mut top = machine.registers()[usize::from(SP)];
    let frames = machine.frames().map(Some).chain([None]);
    frames.flat_map(move |frame| {
        let len = frame.map_or(MAX_SEARCH, |frame| frame.address.saturating_sub(top));
        let longwords = machine
            .readable(top, len.min(MAX_SEARCH))
            .as_chunks()
            .0
            .iter();
        let subroutines = longwords.filter_map(|&bytes| {
            instruction_before(machine, u32::from_le_bytes(bytes), Operation::Subroutine)
        });
        top = frame.map_or(top, |frame| frame.end);
        let call = frame
            .and_then(|frame| instruction_before(machine, frame.return_address, Operation::Call));
        subroutines.chain(call)
    })
}

/// The address of an instruction of some kind that ends at `end`.
fn instruction_before(machine: &Machine, end: u32, operation: Operation) -> Option<u32> {
    const LONGEST_CALL: u32 = 13;
    (2..=LONGEST_CALL).find_map(|len| {
        let start = end.checked_sub(len)?;
        let instruction = cpu::decode(start, machine.read(start, len).ok()?).ok()?;
        (instruction.opcode.operation() == operation && instruction.next == end).then_some(start)
    })
}
