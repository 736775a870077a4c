//! Links a call into the graph: to its callee, and to each place that it may come back to.

use smallvec::{SmallVec, smallvec};
use vaxeq_vax::asm::{Instruction, Operand, StatementKind};
use vaxeq_vax::isa::{Operation, SP};
use vaxeq_vax::object::Value;

use super::graph::{Arrival, Graph};
use super::node::{Control, Fault, NodeId, Target};
use super::returns::Moves;
use crate::name_map::Place;
use crate::operand::{base, fixed_address, place_of};

/// System routines that never return to their caller.
const NO_RETURN: [&str; 2] = ["SYS$EXIT", "LIB$STOP"];
/// How far a routine may move its return address: back from the call, or on from any data and
/// jumps that follow it.
const LONGEST_SKIP: u32 = 16;

impl Graph<'_, '_> {
    pub(super) fn call(
        &mut self,
        call: &Instruction,
        after: Place,
        from: usize,
    ) -> (Control, SmallVec<[NodeId; 2]>) {
        let operand = &call.operands[call.operands.len() - 1];
        let control = match call.opcode.operation() {
            Operation::Call => Control::Call(self.callee(operand, true, from)),
            _ => Control::Subroutine(self.callee(operand, false, from)),
        };
        let next = match self.irregularity(control, operand, after) {
            Some(moves) => {
                self.resume(after, moves, from);
                smallvec![]
            }
            None if self.never_returns(control) && self.ends_routine(after) => {
                smallvec![self.add(after, from, Control::Fault(Fault::Returned))]
            }
            None => smallvec![self.onward(after, Arrival::Return, from)],
        };
        (control, next)
    }

    fn callee(&mut self, operand: &Operand, is_procedure: bool, from: usize) -> Target {
        let destination = fixed_address(operand);
        match (destination, destination.and_then(place_of)) {
            (_, Some(place)) if is_procedure => Target::Local(self.procedure_at(place, from)),
            (_, Some(place)) => Target::Local(self.code_at(place, Arrival::Branch, from)),
            (Some(&Value::External { symbol, offset: 0 }), _) => {
                self.called.insert(symbol);
                Target::External(symbol)
            }
            _ => Target::Computed,
        }
    }

    /// If the callee handles its return address, what it may do to it.
    fn irregularity(&self, call: Control, operand: &Operand, after: Place) -> Option<Moves> {
        let returns = self.returns;
        match call.target()? {
            Target::Local(callee) => returns.irregular.get(&self.nodes[callee].place).copied(),
            Target::External(symbol) if let Some(&moves) = returns.externals.get(&symbol) => {
                Some(moves)
            }
            Target::Computed if matches!(call, Control::Call(_)) => returns.procedure_by_address,
            _ if matches!(call, Control::Call(_)) => None,
            _ if self.layout.holds_data(after) => Some(Moves::On),
            Target::Computed if base(operand) == Some(SP) => Some(returns.on_resuming),
            Target::Computed => returns.subroutine_by_address,
            Target::External(_) => None,
        }
    }

    fn never_returns(&self, call: Control) -> bool {
        let symbols = &self.layout.assembly.module.symbols;
        match call.target() {
            Some(Target::Local(callee)) => self.returns.never.contains(&self.nodes[callee].place),
            Some(Target::External(id)) => NO_RETURN.contains(&symbols[id].name.as_str()),
            _ => false,
        }
    }

    fn ends_routine(&self, after: Place) -> bool {
        self.layout.name(after).is_some() || self.layout.holds_data(after)
    }

    /// Makes a way in of each instruction that a call before `after` might come back to.
    fn resume(&mut self, after: Place, moves: Moves, from: usize) {
        self.refuse_resuming_piece(after);
        self.images.insert(after.psect);
        let mut places = self.places_after(after, moves >= Moves::On);
        if moves == Moves::OnOrBack {
            let call = self.nodes[self.linked - 1].place;
            let is_near = |place: &Place| place.offset + LONGEST_SKIP >= call.offset;
            places.extend(self.layout.run_before(after).take_while(is_near));
        }
        for place in places {
            let rest = self.way_in(place, from);
            self.exposures.entry(rest).or_default().resumed = true;
            self.resumptions.push((self.linked - 1, rest));
        }
    }

    fn places_after(&self, after: Place, may_move: bool) -> Vec<Place> {
        let may_skip = may_move && !self.layout.holds_data(after);
        let furthest = after.offset + if may_skip { LONGEST_SKIP } else { 0 };
        let mut places = Vec::new();
        let mut follows_jump = true;
        for (index, statement) in self.layout.from(after) {
            let place = Place::start_of(statement);
            match &statement.kind {
                StatementKind::Instruction(code) if place.offset <= furthest || follows_jump => {
                    places.push(place);
                    if place != after && self.layout.starts_subroutine(place) {
                        break;
                    }
                    follows_jump &= may_move && code.opcode.operation() == Operation::Jump;
                }
                _ if places.is_empty() && !self.layout.is_code(index) => {}
                _ => break,
            }
        }
        if places.is_empty() {
            let end = self.layout.from(after).last();
            places.push(end.map_or(after, |(_, last)| Place::end_of(last)));
        }
        places
    }
}
