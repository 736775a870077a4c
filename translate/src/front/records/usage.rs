//! How the code uses symbols as offsets and as bit positions.

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Assembly, Expr, Instruction, Mode, Operand, StatementKind};
use vaxeq_vax::isa::{AP, Access};
use vaxeq_vax::object::{Operator, SymbolId, Value};

use crate::front::node::Bits;
use crate::front::symbols::Symbols;
use crate::name_map::Place;
use crate::operand::{is_immediate, place_in_psect};

/// What a bit field is part of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Holder {
    /// The record member with this offset symbol.
    Member(SymbolId),
    Static(Place),
}

#[derive(Default)]
pub struct Usage {
    /// For each symbol used as an offset, the widest access through it: 0 if only its address.
    pub offsets: FxHashMap<SymbolId, u32>,
    pub bits: FxHashMap<Holder, Vec<Bits>>,
}

/// The offset symbol in `NAME`, `NAME+2` or `LABEL+NAME`.
pub fn offset_symbol(expr: &Expr) -> Option<SymbolId> {
    match expr {
        Expr::Symbol(symbol, Value::Absolute(_)) => Some(*symbol),
        Expr::Binary(Operator::Add, terms) => match &**terms {
            [left, Expr::Number { .. }] | [Expr::Number { .. }, left] => offset_symbol(left),
            [left, right] if left.value().absolute().is_none() => offset_symbol(right),
            [left, right] if right.value().absolute().is_none() => offset_symbol(left),
            _ => None,
        },
        _ => None,
    }
}

impl Usage {
    pub fn of(assembly: &Assembly, symbols: &Symbols) -> Self {
        let mut usage = Self::default();
        for statement in &assembly.statements {
            if let StatementKind::Instruction(instruction) = &statement.kind {
                for operand in &instruction.operands {
                    usage.note_offset(operand);
                }
                usage.note_bits(instruction, symbols);
            }
        }
        usage
    }

    fn note_offset(&mut self, operand: &Operand) -> Option<()> {
        let expression = operand.expression.as_ref()?;
        let deferred = match operand.mode {
            Mode::Deferred(register) if register < AP => false,
            Mode::Displacement {
                register, deferred, ..
            } if register < AP => deferred,
            Mode::Relative { deferred, .. } if expression.value.absolute().is_none() => deferred,
            _ => return None,
        };
        let size = match operand.kind.access {
            _ if deferred => 4,
            Access::Read | Access::Write | Access::Modify => operand.kind.data.size(),
            _ => 0,
        };
        let widest = self
            .offsets
            .entry(offset_symbol(&expression.tree)?)
            .or_default();
        *widest = size.max(*widest);
        Some(())
    }

    fn note_bits(&mut self, instruction: &Instruction, symbols: &Symbols) -> Option<()> {
        let operands = &instruction.operands;
        let at = operands
            .iter()
            .position(|operand| operand.kind.access == Access::Field)?;
        let (position, width) = match &operands[..at] {
            [position] => (position, 1),
            [.., position, width] if is_immediate(width) => {
                (position, width.expression.as_ref()?.value.absolute()?)
            }
            _ => return None,
        };
        let Expr::Symbol(symbol, _) = position
            .expression
            .as_ref()
            .filter(|_| is_immediate(position))?
            .tree
        else {
            return None;
        };
        let position = u32::try_from(symbols.fixed_number(symbol)?).ok()?;
        let width = u32::try_from(width)
            .ok()
            .filter(|width| (1..32).contains(width))?;
        let base = operands[at].expression.as_ref()?;
        let holder = match offset_symbol(&base.tree) {
            Some(member) => Holder::Member(member),
            None => Holder::Static(place_in_psect(&base.value)?),
        };
        self.bits.entry(holder).or_default().push(Bits {
            symbol,
            position,
            width,
        });
        Some(())
    }
}
