//! The VAX operands that a rule's nodes stand for.

use vaxeq_vax::asm::{Expr, Expression, Mode, Operand, StatementKind};
use vaxeq_vax::isa::{Access, DataType, OperandKind, PC, SP};
use vaxeq_vax::object::{SymbolId, Value};
use vaxeq_vax::source::Span;

use super::build::{Built, Cell, Use};
use super::node::{Kind, Node};
use super::reader::Reader;
use super::source::Source;
use crate::operand::{fixed_address, is_allowed, is_immediate};

const MOST_POPPED: i64 = 64;

/// The operands that one piece of C uses, each with the access that it needs.
#[derive(Default)]
pub(super) struct Cells(Vec<(Cell, Operand)>);

/// An operand that is not in the source. It sorts after those that are.
pub(super) fn made_up(access: Access, mode: Mode, tree: Option<Expr>) -> Operand {
    Operand {
        kind: OperandKind {
            access,
            data: DataType::Long,
        },
        mode,
        index: None,
        expression: tree.map(|tree| Expression {
            value: tree.value(),
            tree,
            span: Span::default(),
        }),
        offset: u32::MAX,
        size: 0,
    }
}

impl Cells {
    pub fn note(&mut self, cell: Cell, mut operand: Operand, how: Use) -> Built<()> {
        let known = self.0.iter().position(|&(known, _)| known == cell);
        if let (Cell::Popped(above @ 1..), None) = (cell, known) {
            self.note(Cell::Popped(above - 1), operand.clone(), Use::Read)?;
        }
        let is_value = is_immediate(&operand) || operand.kind.access == Access::Address;
        if how != Use::Read && (is_value || matches!(cell, Cell::Popped(_))) {
            return Err("a constant, an address or what is popped cannot be assigned".to_owned());
        }
        operand.kind.access = match (known.map(|at| self.0[at].1.kind.access), how) {
            _ if operand.kind.access == Access::Address => Access::Address,
            (None | Some(Access::Read), Use::Read) => Access::Read,
            (None, Use::Write) | (Some(Access::Write), _) => Access::Write,
            _ => Access::Modify,
        };
        match known {
            Some(at) => self.0[at].1 = operand,
            None => self.0.push((cell, operand)),
        }
        Ok(())
    }

    /// In source order, which is the order of their autoincrements.
    pub fn in_order(mut self) -> (Vec<Cell>, Vec<Operand>) {
        self.0.sort_by_key(|(_, operand)| operand.offset);
        self.0.into_iter().unzip()
    }
}

impl Reader<'_> {
    /// A cell as C reads and assigns it.
    pub(super) fn operand_of(&self, cell: Cell) -> Built<Operand> {
        let mut operand = self.as_written(cell)?;
        operand.kind.access = match (operand.kind.access, operand.mode) {
            (Access::Branch, _) => {
                return Err(
                    "a branch's target can be given only to `go_to` or `instruction`".to_owned(),
                );
            }
            (Access::Field, Mode::Register(_)) => {
                operand.kind.data = DataType::Long;
                Access::Read
            }
            (Access::Field | Access::Address, _) => Access::Address,
            _ => Access::Read,
        };
        match is_allowed(&operand) {
            true => Ok(operand),
            false => Err("an operand that names the PC has no meaning in C".to_owned()),
        }
    }

    fn as_written(&self, cell: Cell) -> Built<Operand> {
        match cell {
            Cell::Register(number) => {
                let number = u8::try_from(number).ok().filter(|&number| number < PC);
                let mode = Mode::Register(number.ok_or("`register` takes 0 to 14")?);
                Ok(made_up(Access::Read, mode, None))
            }
            Cell::Popped(0..MOST_POPPED) => Ok(made_up(Access::Read, Mode::Increment(SP), None)),
            Cell::Popped(_) => Err(format!("`popped` takes 0 to {}", MOST_POPPED - 1)),
            Cell::Operand { statement, index } => {
                let (source, at) = (Source(self.assembly), self.statement(statement)?);
                let operand = usize::try_from(index)
                    .ok()
                    .and_then(|index| source.operand(at, index));
                operand.cloned().ok_or_else(|| {
                    let hint = match source.statement(at).kind {
                        StatementKind::MacroCall(_) => {
                            "use the instructions of its `expansion`, or `takes` if it is unknown"
                        }
                        _ => "the first is 0",
                    };
                    format!("{} has no operand {index}; {hint}", source.operator(at))
                })
            }
        }
    }

    fn term(&self, symbol: SymbolId) -> Expr {
        let value = self.assembly.module.symbols[symbol].value.clone();
        Expr::Symbol(
            symbol,
            value.unwrap_or(Value::External { symbol, offset: 0 }),
        )
    }

    /// Where a branch goes: a label, an operand that is one, or the one in an entry of a CASE table.
    pub(super) fn target(&mut self, node: &Node) -> Built<Operand> {
        let label = match Cell::of(node)? {
            None => {
                let symbol = self.symbol_named(&node.of_kind(Kind::Symbol)?.words())?;
                Some(self.term(symbol))
            }
            Some(cell) if let Some(entry) = self.table_entry(cell) => Some(entry),
            Some(cell) => {
                let operand = self.as_written(cell)?;
                let is_fixed = fixed_address(&operand).is_some();
                operand
                    .expression
                    .filter(|_| is_fixed)
                    .map(|label| label.tree)
            }
        };
        let label = label.filter(|label| label.value().absolute().is_none());
        Ok(made_up(
            Access::Branch,
            Mode::Branch,
            Some(label.ok_or("a branch needs a label")?),
        ))
    }

    fn table_entry(&self, cell: Cell) -> Option<Expr> {
        let Cell::Operand { statement, index } = cell else {
            return None;
        };
        let table = &self.assembly.statements[self.statement(statement).ok()?];
        let StatementKind::Data { items, .. } = &table.kind else {
            return None;
        };
        let mut label = None;
        items
            .get(usize::try_from(index).ok()?)?
            .value
            .tree
            .each_term(&mut |term| {
                label = label.or(matches!(term, Expr::Symbol(..)).then_some(term));
            });
        label.cloned()
    }

    /// An operand for `instruction`. One that `is_target` is jumped to or called.
    pub(super) fn given(
        &mut self,
        node: &Node,
        kind: OperandKind,
        is_target: bool,
    ) -> Built<Operand> {
        let is_integer = kind.data.size() <= 4 && !kind.data.is_float();
        let takes_constant = is_integer && kind.access == Access::Read;
        let operand = match node.kind {
            _ if kind.access == Access::Branch => self.target(node)?,
            Kind::Number | Kind::Hex if takes_constant => {
                let radix = if node.kind == Kind::Hex { 16 } else { 10 };
                let number = Expr::Number {
                    value: node.number as u32,
                    radix,
                };
                made_up(kind.access, Mode::Immediate, Some(number))
            }
            Kind::Symbol | Kind::Variable => {
                let symbol = self.symbol_named(&node.words())?;
                self.edits.addressed.extend((!is_target).then_some(symbol));
                let is_constant = node.kind == Kind::Symbol && takes_constant;
                let mode = if is_constant {
                    Mode::Immediate
                } else {
                    Mode::General
                };
                made_up(kind.access, mode, Some(self.term(symbol)))
            }
            _ => {
                self.as_written(Cell::of(node)?.ok_or_else(|| node.misplaced("a VAX operand"))?)?
            }
        };
        let keeps_value = !is_immediate(&operand) || takes_constant || operand.kind == kind;
        let is_branch = operand.mode == Mode::Branch && kind.access != Access::Branch;
        let mode = if is_branch {
            Mode::General
        } else {
            operand.mode
        };
        let operand = Operand {
            kind,
            mode,
            ..operand
        };
        match keeps_value && is_allowed(&operand) {
            true => Ok(operand),
            false => Err(format!(
                "the instruction cannot take this `{}`",
                node.kind.signature().name
            )),
        }
    }
}
