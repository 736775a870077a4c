//! C that takes the place of instructions.
//!
//! It is cut into pieces wherever it moves control or the stack. The flow graph sees each piece of
//! C as a NOP that has the operands which the C uses, and any push or branch that ends it. So
//! liveness, parameters, stack slots and loops come out right with no knowledge of rules.

use std::ops::Range;

use vaxeq_vax::asm::{Instruction, Mode, Statement, StatementKind};
use vaxeq_vax::isa::{Access, Opcode, Operation, SP};

use super::build::{Builder, Built, Cell};
use super::cells::made_up;
use super::node::{Kind, Node};
use super::reader::Reader;
use crate::name_map::Place;
use crate::operand::{goes_on, is_allowed, stepping};

#[derive(Clone, Debug)]
pub struct Replacement {
    pub statements: Range<usize>,
    /// The code that it stands for.
    pub start: Place,
    pub size: u32,
    pub pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
pub struct Piece {
    pub instruction: Instruction,
    /// The statement that it keeps as written.
    pub kept: Option<usize>,
    /// None for an instruction that is translated as usual.
    pub code: Option<Code>,
    pub is_first: bool,
    /// For the last, where the replaced code ends.
    pub end: Option<Place>,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    pub body: Vec<Node>,
    pub ending: Option<(Ending, Node)>,
    /// What the first operands of the NOP are to the rule.
    pub cells: Vec<Cell>,
    pub flags_read: u16,
    pub flags_set: u16,
}

/// What becomes of the expression that ends a piece.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Push,
    Branch,
}

impl Code {
    /// Whether it only works out the value of its ending.
    pub fn is_pure(&self) -> bool {
        self.body.is_empty() && self.ending.iter().all(|(_, value)| !value.has_effects())
    }
}

impl Piece {
    fn of(instruction: Instruction) -> Self {
        Self {
            instruction,
            kept: None,
            code: None,
            is_first: false,
            end: None,
        }
    }
}

impl Reader<'_> {
    /// False if the statements are not code.
    pub(super) fn replace_code(&mut self, statements: Range<usize>, body: &[Node]) -> Built<bool> {
        let Some(first) = self.first_of_code(statements.clone(), body) else {
            return Ok(false);
        };
        let (start, end) = self.extent(first..statements.end)?;
        let mut pieces = self.pieces(body, first..statements.end)?;
        if pieces
            .first()
            .is_none_or(|piece| piece.kept.is_some_and(|kept| kept != first))
        {
            pieces.insert(0, self.code(&[], None)?);
        }
        let last = pieces.len() - 1;
        let size = end.offset - start.offset;
        // What follows an entry mask is not the start of that statement.
        (pieces[0].is_first, pieces[last].end) = (size > 0, Some(end));
        if self
            .edits
            .code
            .get(&first)
            .is_none_or(|inner| inner.size <= size)
        {
            let replacement = Replacement {
                statements: statements.clone(),
                start,
                size,
                pieces,
            };
            self.edits.code.insert(first, replacement);
        }
        for inner in statements.skip(1) {
            self.edits.comments.entry(inner).or_default();
        }
        Ok(true)
    }

    /// The first instruction, or else an entry point, or else data that the rule says are code.
    fn first_of_code(&self, statements: Range<usize>, body: &[Node]) -> Option<usize> {
        let all = &self.assembly.statements;
        let first = |wanted: &dyn Fn(&StatementKind) -> bool| {
            statements
                .clone()
                .find(|&at| all[at].size > 0 && wanted(&all[at].kind))
        };
        let instruction = first(&|kind| {
            matches!(
                kind,
                StatementKind::Instruction(_) | StatementKind::Specifiers { .. }
            )
        });
        match instruction.map(|at| &all[at].kind) {
            // The opcode before a `.REFn` is written as data.
            Some(StatementKind::Specifiers { code: None, .. }) => first(&|_| true),
            Some(_) => instruction,
            None => first(&|kind| matches!(kind, StatementKind::Entry { .. })).or_else(|| {
                first(&|_| true).filter(|_| body.iter().any(|node| node.kind.is_statement()))
            }),
        }
    }

    /// Where the code of these statements starts and ends. An entry mask stays.
    fn extent(&self, statements: Range<usize>) -> Built<(Place, Place)> {
        let [first, rest @ ..] = &self.assembly.statements[statements] else {
            unreachable!("code starts at one of its statements");
        };
        let is_entry = |each: &Statement| matches!(each.kind, StatementKind::Entry { .. });
        let mut end = Place::end_of(first);
        let start = if is_entry(first) {
            end
        } else {
            Place::start_of(first)
        };
        let is_absolute = self.assembly.module.psects[first.psect].is_absolute();
        let mut is_one_run = !is_absolute;
        for each in rest.iter().filter(|each| each.size > 0) {
            if each.psect == first.psect {
                is_one_run &= each.offset == end.offset && !is_entry(each);
                end = Place::end_of(each);
            }
        }
        match is_one_run {
            true => Ok((start, if is_entry(first) { start } else { end })),
            false => Err(
                "only one run of code, with no entry point inside it, can be replaced".to_owned(),
            ),
        }
    }

    fn pieces(&mut self, body: &[Node], statements: Range<usize>) -> Built<Vec<Piece>> {
        let mut pieces: Vec<Piece> = Vec::new();
        let mut locals: Vec<&[u8]> = Vec::new();
        for nodes in body.split_inclusive(|node| node.kind.is_step()) {
            if pieces
                .last()
                .is_some_and(|last| !goes_on(&last.instruction))
            {
                return Err("nothing can follow a jump or a return".to_owned());
            }
            let is_local = |node: &Node| node.kind == Kind::Name && locals.contains(&&*node.text);
            if nodes.iter().any(|node| node.any(&is_local)) {
                return Err(
                    "a `local` does not outlast a push, a branch or an instruction".to_owned(),
                );
            }
            let declared = nodes.iter().filter(|node| node.kind == Kind::Local);
            locals.extend(declared.map(|local| &*local.text));

            let (step, plain) = nodes.split_last().expect("no part of a split is empty");
            match (step.kind, &step.children[..]) {
                (Kind::Push, _) | (Kind::GoTo, [_, _]) => {
                    pieces.push(self.code(plain, Some(step))?)
                }
                (kind, _) if kind.is_step() => {
                    if !plain.is_empty() {
                        pieces.push(self.code(plain, None)?);
                    }
                    pieces.push(self.usual(step, &statements)?);
                }
                _ => pieces.push(self.code(nodes, None)?),
            }
        }
        steps_once(&pieces).map(|()| pieces)
    }

    /// Statements, and then perhaps a push or a conditional branch.
    fn code(&mut self, body: &[Node], step: Option<&Node>) -> Built<Piece> {
        let (ending, last_operand) = match step.map(|step| &step.children[..]) {
            Some([value]) => Some((
                (Ending::Push, value.clone()),
                made_up(Access::Write, Mode::Decrement(SP), None),
            )),
            Some([target, condition]) => {
                Some(((Ending::Branch, condition.clone()), self.target(target)?))
            }
            _ => None,
        }
        .unzip();
        self.piece = Some(Default::default());
        let mut builder = Builder::new(self);
        builder.statements(body)?;
        if let Some((_, value)) = &ending {
            builder.expression(value)?;
        }
        let (code, cells) = self.piece.take().unwrap_or_default();
        let (cells, mut operands) = cells.in_order();
        operands.extend(last_operand);
        Ok(Piece {
            code: Some(Code {
                body: body.to_vec(),
                ending,
                cells,
                ..code
            }),
            ..Piece::of(Instruction {
                opcode: Opcode::NOP,
                operands,
            })
        })
    }

    /// A step that is an instruction of the VAX.
    fn usual(&mut self, step: &Node, statements: &Range<usize>) -> Built<Piece> {
        let opcode = match step.kind {
            Kind::AsWritten => return self.kept(self.statement(step.number)?, statements),
            Kind::GoTo => Opcode::BRW,
            _ => (Opcode::ALL.iter().copied())
                .find(|opcode| opcode.mnemonic().eq_ignore_ascii_case(&step.words()))
                .filter(|opcode| opcode.operation() != Operation::Case)
                .ok_or_else(|| {
                    format!(
                        "{:?} is not an instruction that a rule can make",
                        step.words()
                    )
                })?,
        };
        let kinds = opcode.operands();
        if kinds.len() != step.children.len() {
            return Err(format!(
                "{} takes {} operands",
                opcode.mnemonic(),
                kinds.len()
            ));
        }
        let transfers = matches!(
            opcode.operation(),
            Operation::Call | Operation::Subroutine | Operation::Jump
        );
        let operands = (step.children.iter().zip(kinds).enumerate())
            .map(|(at, (node, &kind))| self.given(node, kind, transfers && at + 1 == kinds.len()));
        let operands = operands.collect::<Built<_>>()?;
        Ok(Piece::of(Instruction { opcode, operands }))
    }

    fn kept(&self, at: usize, statements: &Range<usize>) -> Built<Piece> {
        match &self.assembly.statements[at].kind {
            StatementKind::Instruction(instruction)
                if statements.contains(&at) && instruction.operands.iter().all(is_allowed) =>
            {
                Ok(Piece {
                    kept: Some(at),
                    ..Piece::of(instruction.clone())
                })
            }
            _ => {
                Err("`as_written` needs one of the instructions that are being replaced".to_owned())
            }
        }
    }
}

/// Each piece evaluates its operands afresh, which would step a register again.
fn steps_once(pieces: &[Piece]) -> Built<()> {
    let operands = pieces.iter().flat_map(|piece| &piece.instruction.operands);
    let written = operands.filter(|operand| operand.size > 0 && stepping(operand).is_some());
    let mut offsets: Vec<u32> = written.map(|operand| operand.offset).collect();
    offsets.sort_unstable();
    match offsets.windows(2).any(|pair| pair[0] == pair[1]) {
        true => Err("an operand that steps its register is used on both sides of a push, a branch or an instruction".to_owned()),
        false => Ok(()),
    }
}
