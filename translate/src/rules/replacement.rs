//! C that takes the place of instructions.
//!
//! The flow graph sees it as a NOP that has the operands and registers which the C uses. So
//! liveness, parameters and stack slots come out right with no knowledge of rules.

use std::ops::Range;

use vaxeq_vax::asm::{Assembly, Instruction, Mode, Operand, StatementKind};
use vaxeq_vax::isa::{AP, Access, DataType, Opcode, OperandKind};

use super::build::{Built, Cell, Use};
use super::node::Node;

#[derive(Clone, Debug)]
pub struct Replacement {
    pub body: Vec<Node>,
    /// The stand-in, and how many bytes of code it stands for.
    pub instruction: Instruction,
    pub size: u32,
    /// What each of its operands is to the rule.
    pub cells: Vec<Cell>,
    pub sets_flags: bool,
}

impl Replacement {
    /// An empty replacement for the instructions among `statements`, and the first of those.
    pub(super) fn of(
        assembly: &Assembly,
        statements: Range<usize>,
    ) -> Built<Option<(usize, Self)>> {
        let is_instruction =
            |&at: &usize| matches!(assembly.statements[at].kind, StatementKind::Instruction(_));
        let (Some(first), Some(last)) = (
            statements.clone().find(is_instruction),
            statements.clone().rfind(is_instruction),
        ) else {
            return Ok(None);
        };
        let (start, end) = (&assembly.statements[first], &assembly.statements[last]);
        let has_entry = assembly.statements[statements]
            .iter()
            .any(|each| matches!(each.kind, StatementKind::Entry { .. }));
        if has_entry || start.psect != end.psect || start.offset > end.offset {
            return Err(
                "only one run of instructions, with no entry point in it, can be replaced"
                    .to_owned(),
            );
        }
        let instruction = Instruction {
            opcode: Opcode::NOP,
            operands: Vec::new(),
        };
        let size = end.offset + end.size - start.offset;
        Ok(Some((
            first,
            Self {
                body: Vec::new(),
                instruction,
                size,
                cells: Vec::new(),
                sets_flags: false,
            },
        )))
    }

    pub(super) fn note(&mut self, assembly: &Assembly, cell: Cell, how: Use) -> Built<()> {
        let known = self.cells.iter().position(|&known| known == cell);
        let mut operand = match known {
            Some(at) => self.instruction.operands[at].clone(),
            None => operand_of(assembly, cell)?,
        };
        operand.kind.access = match (operand.kind.access, how, known) {
            (_, Use::Write | Use::Modify, _)
                if matches!(operand.mode, Mode::Literal | Mode::Immediate) =>
            {
                return Err("an operand that is a constant cannot be assigned".to_owned());
            }
            (Access::Address, Use::Read, _) => Access::Address,
            (Access::Address, ..) => {
                return Err("an operand that is an address cannot be assigned".to_owned());
            }
            (_, Use::Read, None) | (Access::Read, Use::Read, _) => Access::Read,
            (_, Use::Write, None) | (Access::Write, _, Some(_)) => Access::Write,
            _ => Access::Modify,
        };
        match known {
            Some(at) => self.instruction.operands[at] = operand,
            None => {
                self.cells.push(cell);
                self.instruction.operands.push(operand);
            }
        }
        Ok(())
    }

    /// Puts the operands in source order, which is the order of their autoincrements.
    pub(super) fn finish(&mut self, body: Vec<Node>) {
        let mut pairs: Vec<_> = self
            .cells
            .drain(..)
            .zip(self.instruction.operands.drain(..))
            .collect();
        pairs.sort_by_key(|(_, operand)| operand.offset);
        (self.cells, self.instruction.operands) = pairs.into_iter().unzip();
        self.body = body;
    }
}

fn operand_of(assembly: &Assembly, cell: Cell) -> Built<Operand> {
    match cell {
        Cell::Register(number) => {
            let number = u8::try_from(number)
                .ok()
                .filter(|&number| number < AP)
                .ok_or("`register` takes 0 to 11")?;
            let kind = OperandKind {
                access: Access::Read,
                data: DataType::Long,
            };
            Ok(Operand {
                kind,
                mode: Mode::Register(number),
                index: None,
                expression: None,
                offset: u32::MAX,
                size: 1,
            })
        }
        Cell::Operand { statement, index } => {
            let statement = usize::try_from(statement)
                .ok()
                .and_then(|at| assembly.statements.get(at));
            let Some(StatementKind::Instruction(instruction)) =
                statement.map(|statement| &statement.kind)
            else {
                return Err("`operand` needs an instruction".to_owned());
            };
            let mnemonic = instruction.opcode.mnemonic();
            let operand = usize::try_from(index)
                .ok()
                .and_then(|at| instruction.operands.get(at));
            let operand = operand
                .ok_or_else(|| format!("{mnemonic} has no operand {index}; the first is 0"))?;
            let is_wide = operand.kind.data.size() > 4 && operand.kind.access != Access::Address;
            if is_wide || matches!(operand.kind.access, Access::Branch | Access::Field) {
                return Err(format!(
                    "operand {index} of {mnemonic} is no byte, word, longword or address"
                ));
            }
            Ok(operand.clone())
        }
    }
}
