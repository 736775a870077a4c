//! Follows control from the entry points, making a node of each instruction that it reaches.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use vaxeq_vax::asm::{Instruction, Operand, StatementKind};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::isa::{Access, Operation};
use vaxeq_vax::object::{Operator, PsectId, SymbolId, Value};

use super::Layout;
use super::decode::decode;
use super::node::{Control, Exposure, Fault, Node, NodeId, Target};
use super::returns::Returns;
use crate::name_map::Place;
use crate::operand::{constant, fixed_address, goes_on, names_pc, place_of};

/// A mask that saves all that any procedure may: it stands in for another module's.
const SAVE_ALL: u16 = 0x0FFC;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arrival {
    Branch,
    FallThrough,
    /// From a call, which may never return.
    Return,
}

pub struct Graph<'a, 'i> {
    pub layout: Layout<'a>,
    pub nodes: Vec<Node<'a>>,
    pub exposures: BTreeMap<NodeId, Exposure>,
    /// Each call that is resumed, and a node that it may come back to.
    pub resumptions: Vec<(NodeId, NodeId)>,
    pub images: FxHashSet<PsectId>,
    pub called: FxHashSet<SymbolId>,
    pub literals: Vec<(Place, u32)>,
    pub transfer: Option<NodeId>,
    pub errors: Vec<Diagnostic>,
    pub returns: &'i Returns,
    /// By place, and whether it is entered as a procedure.
    known: FxHashMap<(Place, bool), NodeId>,
    /// The nodes before this one have their successors.
    pub linked: usize,
}

impl<'a, 'i> Graph<'a, 'i> {
    pub fn new(layout: Layout<'a>, returns: &'i Returns) -> Self {
        Self {
            nodes: Vec::with_capacity(layout.assembly.statements.len()),
            layout,
            exposures: BTreeMap::new(),
            resumptions: Vec::new(),
            images: FxHashSet::default(),
            called: FxHashSet::default(),
            literals: Vec::new(),
            transfer: None,
            errors: Vec::new(),
            returns,
            known: FxHashMap::default(),
            linked: 0,
        }
    }

    pub fn is_reached(&self, place: Place) -> bool {
        [false, true]
            .iter()
            .any(|&is_procedure| self.known.contains_key(&(place, is_procedure)))
    }

    /// Makes `place` a way in, as a procedure if a mask is there.
    pub fn expose(&mut self, place: Place, from: usize) -> &mut Exposure {
        let node = self.way_in(place, from);
        self.exposures.entry(node).or_default()
    }

    pub fn way_in(&mut self, place: Place, from: usize) -> NodeId {
        match self.layout.is_mask(place) {
            true => self.procedure_at(place, from),
            false => self.code_at(place, Arrival::Branch, from),
        }
    }

    /// Adds all that the nodes so far lead to.
    pub fn follow(&mut self) {
        while self.linked < self.nodes.len() {
            let id = self.linked;
            self.linked += 1;
            let node = &mut self.nodes[id];
            let (after, from) = (node.place.plus(node.size), node.statement);
            if let Some(instruction) = node.instruction.take() {
                let (control, next) = self.link(&instruction, after, from);
                let node = &mut self.nodes[id];
                (node.instruction, node.control, node.next) = (Some(instruction), control, next);
            } else if let Control::Enter(_) = node.control {
                let prologue = self.ruled_at(from, after);
                let next = prologue.unwrap_or_else(|| self.code_at(after, Arrival::Branch, from));
                self.nodes[id].next = smallvec![next];
            }
        }
    }

    pub fn add(&mut self, place: Place, statement: usize, control: Control) -> NodeId {
        self.nodes.push(Node {
            place,
            size: 0,
            statement,
            instruction: None,
            piece: None,
            control,
            next: SmallVec::new(),
        });
        self.nodes.len() - 1
    }

    pub fn procedure_at(&mut self, place: Place, from: usize) -> NodeId {
        if let Some(&id) = self.known.get(&(place, true)) {
            return id;
        }
        let control = match (self.layout.relocation(place), self.layout.number(place, 2)) {
            (Some(_), _) => Control::Enter(SAVE_ALL),
            (None, Some(mask)) => Control::Enter(mask as u16),
            (None, None) => Control::Fault(Fault::Stray),
        };
        let id = self.add(place, self.layout.holder(place).unwrap_or(from), control);
        self.nodes[id].size = 2;
        self.known.insert((place, true), id);
        id
    }

    pub fn code_at(&mut self, place: Place, arrival: Arrival, from: usize) -> NodeId {
        if let Some(&id) = self.known.get(&(place, false)) {
            return id;
        }
        let holder = self.layout.holder(place);
        if let Some(id) = holder.and_then(|statement| self.ruled_at(statement, place)) {
            self.known.insert((place, false), id);
            return id;
        }
        let (statement, instruction, size) = match self.read(place, arrival, from) {
            Ok(found) => found,
            Err(control) => return self.add(place, from, control),
        };
        let id = self.add(place, statement, Control::Run);
        (self.nodes[id].instruction, self.nodes[id].size) = (Some(instruction), size);
        self.known.insert((place, false), id);
        id
    }

    /// The statement, instruction and size at `place`, or what happens instead.
    fn read(
        &mut self,
        place: Place,
        arrival: Arrival,
        from: usize,
    ) -> Result<(usize, Cow<'a, Instruction>, u32), Control> {
        let assembly = self.layout.assembly;
        let index = self.layout.holder(place).ok_or(Control::End)?;
        let statement = &assembly.statements[index];
        let is_written_as_code = match &statement.kind {
            StatementKind::Instruction(written) => {
                let is_as_written =
                    !self.layout.is_patched(index) && !written.operands.iter().any(names_pc);
                if statement.offset == place.offset && is_as_written {
                    return Ok((index, Cow::Borrowed(written), statement.size));
                }
                true
            }
            StatementKind::Block { .. } if arrival == Arrival::Branch => {
                if assembly.module.psects[place.psect].is_writable() {
                    let message = "this runs code that the program makes as it runs";
                    let span = assembly.statements[from].span;
                    self.errors.push(super::rewriting::refusal(span, message));
                }
                false
            }
            StatementKind::Specifiers { .. } => true,
            StatementKind::Align { fill, .. } => fill.is_some(),
            StatementKind::Data { .. } => match arrival {
                Arrival::Branch => true,
                Arrival::FallThrough => {
                    !self.layout.is_code(index) && self.layout.name(place).is_none()
                }
                Arrival::Return => false,
            },
            _ => false,
        };
        if !is_written_as_code && arrival != Arrival::Branch && self.layout.is_past_code(place) {
            return Err(Control::End);
        }
        let decoded = decode(&self.layout, place, statement.span);
        let (instruction, size) = decoded.map_err(Control::Fault)?;
        if is_written_as_code || (instruction.operands.is_empty() && !goes_on(&instruction)) {
            Ok((index, Cow::Owned(instruction), size))
        } else {
            Err(Control::Fault(Fault::Stray))
        }
    }

    fn link(
        &mut self,
        instruction: &Instruction,
        after: Place,
        from: usize,
    ) -> (Control, SmallVec<[NodeId; 2]>) {
        let destination = instruction.operands.last().and_then(fixed_address);
        let next = match instruction.opcode.operation() {
            Operation::Ret => return (Control::Ret, smallvec![]),
            Operation::Rsb => return (Control::Rsb, smallvec![]),
            Operation::Rei => return (Control::Jump(Target::Computed), smallvec![]),
            Operation::Call | Operation::Subroutine => return self.call(instruction, after, from),
            Operation::Jump => match destination {
                Some(value @ (Value::Relative { .. } | Value::External { .. })) => {
                    smallvec![self.branch_to(value, after, from)]
                }
                _ => return (Control::Jump(Target::Computed), smallvec![]),
            },
            Operation::Case => self.case(instruction, after, from),
            _ if !goes_on(instruction) => smallvec![],
            _ => {
                let mut next = smallvec![self.onward(after, Arrival::FallThrough, from)];
                let is_branch = |last: &Operand| last.kind.access == Access::Branch;
                if let Some(value) = destination
                    && instruction.operands.last().is_some_and(is_branch)
                {
                    next.push(self.branch_to(value, after, from));
                }
                next
            }
        };
        (Control::Run, next)
    }

    fn branch_to(&mut self, value: &Value, after: Place, from: usize) -> NodeId {
        match (value, place_of(value)) {
            (_, Some(place)) => self.code_at(place, Arrival::Branch, from),
            // Two bytes on is past the mask, which a uniform entry skips when it is jumped to.
            (&Value::External { symbol, offset }, _) if offset == 0 || offset == 2 => {
                self.called.insert(symbol);
                self.add(after, from, Control::Jump(Target::External(symbol)))
            }
            _ => self.add(after, from, Control::Fault(Fault::Stray)),
        }
    }

    fn case(&mut self, case: &Instruction, table: Place, from: usize) -> SmallVec<[NodeId; 2]> {
        let words = self.layout.case_words(case, table);
        let is_whole = constant(&case.operands[2]).is_none_or(|limit| limit < words);
        let mut next = smallvec![if is_whole {
            self.onward(table.plus(2 * words), Arrival::FallThrough, from)
        } else {
            self.add(table, from, Control::Fault(Fault::Stray))
        }];
        for word in (0..words).map(|index| table.plus(2 * index)) {
            let displacement = self.layout.number(word, 2).unwrap_or(0) as i16;
            next.push(
                match self.layout.relocation(word).map(|field| &field.value) {
                    Some(Value::Complex(formula)) if formula.operator == Operator::Subtract => {
                        self.branch_to(&formula.left, word, from)
                    }
                    Some(_) => self.add(word, from, Control::Fault(Fault::Stray)),
                    None => self.code_at(table.plus(displacement as u32), Arrival::Branch, from),
                },
            );
        }
        next
    }
}
