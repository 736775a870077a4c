//! Quotes a stretch of a module as MACRO, with its labels in place of addresses.

use std::ops::Range;

use super::decode::Reader;
use crate::asm::{Instruction, Mode, Operand};
use crate::isa::REGISTER_NAMES;
use crate::object::{Module, PsectId, Symbol, SymbolKind, Value};
use crate::source::Span;

/// How many instructions, or bytes of data, a message quotes.
const QUOTED_INSTRUCTIONS: usize = 4;
pub(super) const QUOTED_BYTES: usize = 16;

pub(super) struct Quoter<'a> {
    module: &'a Module,
    /// In order of psect and offset.
    labels: Vec<((PsectId, i32), &'a str)>,
}

impl<'a> Quoter<'a> {
    pub fn new(module: &'a Module) -> Self {
        let label = |symbol: &'a Symbol| match (symbol.kind, &symbol.value) {
            (SymbolKind::Label, &Some(Value::Relative { psect, offset })) => {
                Some(((psect, offset), symbol.name.as_str()))
            }
            _ => None,
        };
        let mut labels: Vec<_> = module.symbols.iter().filter_map(label).collect();
        labels.sort_unstable();
        Self { module, labels }
    }

    pub fn quote(&self, id: PsectId, range: Range<u32>, is_code: bool) -> String {
        let (most, separator) = match is_code {
            true => (QUOTED_INSTRUCTIONS, "; "),
            false => (QUOTED_BYTES, " "),
        };
        let mut reader = Reader::new(self.module, id, range.start);
        let mut parts = Vec::new();
        while reader.offset < range.end && parts.len() < most {
            let mut ahead = reader;
            parts.push(match ahead.instruction(Span::default()) {
                Some(instruction) if is_code && ahead.offset <= range.end => {
                    reader = ahead;
                    self.instruction(&instruction)
                }
                _ => self.datum(&mut reader),
            });
        }
        let text = parts.join(separator);
        if reader.offset < range.end {
            format!("`{text} ...` ({} bytes)", range.len())
        } else {
            format!("`{text}`")
        }
    }

    /// Passes a relocated field, or else one byte.
    fn datum(&self, reader: &mut Reader) -> String {
        let (text, size) = match reader.relocation() {
            Some(field) => (self.value(&field.value), field.size),
            None => (
                format!("{:02X}", reader.psect.bytes[reader.offset as usize]),
                1,
            ),
        };
        reader.offset += u32::from(size);
        text
    }

    fn instruction(&self, instruction: &Instruction) -> String {
        let operands: Vec<_> = instruction
            .operands
            .iter()
            .map(|operand| self.operand(operand))
            .collect();
        format!("{} {}", instruction.opcode.mnemonic(), operands.join(","))
            .trim_end()
            .to_owned()
    }

    fn operand(&self, operand: &Operand) -> String {
        let name = |register: u8| REGISTER_NAMES[usize::from(register)];
        let size = |width: u8, deferred: bool| {
            format!(
                "{}{}^",
                if deferred { "@" } else { "" },
                ["B", "W", "L"][usize::from(width / 2)]
            )
        };
        let value = operand
            .expression
            .as_ref()
            .map_or(String::new(), |e| self.value(&e.value));
        let base = match operand.mode {
            Mode::Literal => format!("#{value}"),
            Mode::Immediate => format!("I^#{value}"),
            Mode::Register(register) => name(register).to_owned(),
            Mode::Deferred(register) => format!("({})", name(register)),
            Mode::Decrement(register) => format!("-({})", name(register)),
            Mode::Increment(register) => format!("({})+", name(register)),
            Mode::IncrementDeferred(register) => format!("@({})+", name(register)),
            Mode::Displacement {
                register,
                width,
                deferred,
            } => format!("{}{value}({})", size(width, deferred), name(register)),
            Mode::Relative { width, deferred } => format!("{}{value}", size(width, deferred)),
            Mode::Absolute => format!("@#{value}"),
            Mode::General => format!("G^{value}"),
            Mode::Branch => value,
        };
        operand
            .index
            .into_iter()
            .fold(base, |base, index| format!("{base}[{}]", name(index)))
    }

    fn value(&self, value: &Value) -> String {
        match *value {
            Value::Absolute(number) => number.to_string(),
            Value::Relative { psect, offset } => self.address(psect, offset),
            Value::External { symbol, offset } => beyond(&self.module.symbols[symbol].name, offset),
            Value::EntryMask(symbol) => format!("<mask of {}>", self.module.symbols[symbol].name),
            Value::Complex(ref formula) => {
                let (left, right) = (self.value(&formula.left), self.value(&formula.right));
                format!("<{left}{}{right}>", formula.operator.sign())
            }
        }
    }

    pub fn address(&self, psect: PsectId, offset: i32) -> String {
        let before = &self.labels[..self
            .labels
            .partition_point(|&(place, _)| place <= (psect, offset))];
        match before.last() {
            Some(&((home, start), name)) if home == psect => {
                beyond(name, offset.wrapping_sub(start))
            }
            _ => beyond(&self.module.psects[psect].name, offset),
        }
    }
}

fn beyond(name: &str, offset: i32) -> String {
    if offset == 0 {
        name.to_owned()
    } else {
        format!("{name}{offset:+}")
    }
}
