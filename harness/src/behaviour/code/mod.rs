//! What can be known of the original without running it: instructions, labels and constants.
//!
//! This shares nothing with the translator's flow graph, so that code which that misses is missed
//! only once.

mod flow;
mod reach;
mod registers;

use std::ops::Range;

use vaxeq_vax::asm::{Assembly, Instruction, Item, Mode, Operand, Statement, StatementKind};
use vaxeq_vax::isa::{Access, DataType, Operation};
use vaxeq_vax::object::{SymbolKind, Value};

use crate::inspect::Place;
use crate::pair::Location;
use crate::report::SourceLine;
pub use reach::Reach;
pub use registers::{R0_TO_AP, R0_TO_R11, RegisterUse, numbers};

pub struct Code<'a> {
    pub assembly: &'a Assembly,
    /// In order of location.
    pub steps: Vec<Step<'a>>,
    /// The other statements that take up room, in order of location.
    pub data: Vec<&'a Statement>,
    /// Each label other than a local one, in order of location.
    labels: Vec<(Location, &'a str)>,
}

/// One instruction.
pub struct Step<'a> {
    pub at: Location,
    pub statement: &'a Statement,
    pub instruction: &'a Instruction,
    pub registers: RegisterUse,
}

impl<'a> Code<'a> {
    pub fn new(assembly: &'a Assembly) -> Self {
        let step = |statement: &'a Statement| match &statement.kind {
            StatementKind::Instruction(instruction) => Some(Step {
                at: start_of(statement),
                statement,
                instruction,
                registers: RegisterUse::of(instruction),
            }),
            _ => None,
        };
        let mut steps: Vec<Step> = assembly.statements.iter().filter_map(step).collect();
        steps.sort_by_key(|step| step.at);
        let is_data =
            |statement: &&Statement| statement.size > 0 && statement.instruction().is_none();
        let mut data: Vec<&Statement> = assembly.statements.iter().filter(is_data).collect();
        data.sort_by_key(|statement| start_of(statement));
        let named = assembly
            .module
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == SymbolKind::Label);
        let mut labels: Vec<_> = named
            .filter_map(|symbol| Some((location(symbol.value.as_ref()?)?, symbol.name.as_str())))
            .collect();
        labels.sort_by_key(|&(at, _)| at);
        Self {
            assembly,
            steps,
            data,
            labels,
        }
    }

    /// The index of the instruction that starts here.
    pub fn step_at(&self, at: Location) -> Option<usize> {
        self.steps.binary_search_by_key(&at, |step| step.at).ok()
    }

    /// The instructions that start at `first`, at offset `last`, or between them.
    pub fn steps_between(&self, first: Location, last: u32) -> Range<usize> {
        let last = Location {
            offset: last,
            ..first
        };
        self.steps.partition_point(|step| step.at < first)
            ..self.steps.partition_point(|step| step.at <= last)
    }

    /// The data statement that has this byte.
    pub fn data_at(&self, at: Location) -> Option<&'a Statement> {
        let after = self
            .data
            .partition_point(|statement| start_of(statement) <= at);
        let has = |statement: &&Statement| {
            statement.psect == at.psect && at.offset < statement.offset + statement.size
        };
        self.data[..after].last().copied().filter(has)
    }

    /// Whether this byte is in reserved space, or in a number that starts as zero.
    pub fn starts_blank(&self, at: Location) -> bool {
        let is_blank = |data: &Statement| match data.kind {
            StatementKind::Block { .. } => true,
            StatementKind::Data { .. } => {
                data.size <= 8 && self.assembly.bytes(data).iter().all(|&byte| byte == 0)
            }
            _ => false,
        };
        self.data_at(at).is_some_and(is_blank)
    }

    /// Whether this byte is in a table of distances to code.
    pub fn is_in_jump_table(&self, at: Location) -> bool {
        let Some(StatementKind::Data { items, .. }) = self.data_at(at).map(|data| &data.kind)
        else {
            return false;
        };
        let mut names_code = false;
        let is_distance = |item: &&Item| location(&item.value.value).is_none();
        for item in items.iter().filter(is_distance) {
            item.value.tree.each_term(&mut |term| {
                names_code |= location(&term.value()).is_some_and(|at| self.step_at(at).is_some());
            });
        }
        names_code
    }

    /// Whether a call or a subroutine branch ends here.
    pub fn follows_call(&self, at: Location) -> bool {
        let before = self.steps[..self.steps.partition_point(|step| step.at < at)].last();
        before.is_some_and(|step| step.end() == at && step.is_call())
    }

    pub fn place(&self, step: usize) -> Place {
        let position = self
            .assembly
            .sources
            .position(self.steps[step].statement.span);
        Place {
            file: position.file.to_owned(),
            line: position.line,
        }
    }

    /// The instruction as it was written.
    pub fn line(&self, step: usize) -> SourceLine {
        let text = self.assembly.sources.text(self.steps[step].statement.span);
        SourceLine {
            place: self.place(step),
            text: text.split_whitespace().collect::<Vec<_>>().join(" "),
        }
    }

    /// The label at or before a location, and the offsets from it to the next label.
    pub fn labelled(&self, at: Location) -> (&'a str, Range<u32>) {
        let after = self.labels.partition_point(|&(label, _)| label <= at);
        let in_psect = |label: &&(Location, &str)| label.0.psect == at.psect;
        let psect = &self.assembly.module.psects[at.psect];
        let end = self
            .labels
            .get(after)
            .filter(in_psect)
            .map_or(psect.size, |label| label.0.offset);
        match self.labels[..after].last().filter(in_psect) {
            Some(&(start, name)) => (name, start.offset..end),
            None => (&psect.name, 0..end),
        }
    }

    /// Such as `TABLE+4`.
    pub fn name(&self, at: Location) -> String {
        match self.labelled(at) {
            (label, extent) if extent.start == at.offset => label.to_owned(),
            (label, extent) => format!("{label}+{}", at.offset - extent.start),
        }
    }

    /// Whether any instruction has an operand of this type.
    pub fn uses(&self, data: DataType) -> bool {
        let mut operands = self
            .steps
            .iter()
            .flat_map(|step| &step.instruction.operands);
        operands.any(|operand| operand.kind.data == data)
    }
}

impl Step<'_> {
    pub fn operation(&self) -> Operation {
        self.instruction.opcode.operation()
    }

    /// HALT and its like, which no compared trial is expected to run.
    pub fn always_faults(&self) -> bool {
        use Operation::*;
        matches!(
            self.operation(),
            Privileged | Breakpoint | Customer | ChangeMode
        )
    }

    /// Whether it is a branch that can go more than one way.
    pub fn decides(&self) -> bool {
        let opcode = self.instruction.opcode;
        let branches = opcode
            .operands()
            .last()
            .is_some_and(|last| last.access == Access::Branch);
        opcode.operation() == Operation::Case
            || branches && !matches!(opcode.operation(), Operation::Jump | Operation::Subroutine)
    }

    pub fn literals(&self) -> impl Iterator<Item = u32> {
        let operands = self.instruction.operands.iter();
        operands
            .filter(|operand| matches!(operand.mode, Mode::Literal | Mode::Immediate))
            .filter_map(|operand| Some(operand_value(operand)?.absolute()? as u32))
    }

    pub fn is_queue(&self) -> bool {
        matches!(
            self.operation(),
            Operation::InsertQueue | Operation::RemoveQueue
        )
    }

    pub fn is_call(&self) -> bool {
        matches!(self.operation(), Operation::Call | Operation::Subroutine)
    }

    /// Where the next instruction would start.
    pub fn end(&self) -> Location {
        Location {
            offset: self.at.offset + self.statement.size,
            ..self.at
        }
    }
}

pub fn start_of(statement: &Statement) -> Location {
    Location {
        psect: statement.psect,
        offset: statement.offset,
    }
}

/// The value of an operand's literal, displacement or address.
pub fn operand_value(operand: &Operand) -> Option<&Value> {
    operand
        .expression
        .as_ref()
        .map(|expression| &expression.value)
}

pub fn location(value: &Value) -> Option<Location> {
    match *value {
        Value::Relative { psect, offset } => Some(Location {
            psect,
            offset: offset.try_into().ok()?,
        }),
        _ => None,
    }
}
