//! Calls, returns and jumps between routines.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::Opcode;

use super::function::enter;
use super::locals::{self, Home, address_of, machine_register};
use super::lowering::Lowering;
use super::operand::Location;
use super::tidy;
use super::value::Value;
use crate::c::{Expr, StmtKind};
use crate::front::flow::{Arguments, Cell, Control, RoutineId, Set, Target};

/// An argument that waits for its call as an expression.
pub struct Pending {
    value: Value,
    uses: Set,
    loads: bool,
}

impl<'a> Lowering<'a> {
    pub fn push_argument(&mut self, value: Value, size: u32) {
        let effects = &self.step.effects;
        let is_volatile = effects.uses.meets(effects.changes) || effects.moves_frame;
        for long in self.longs_of(value, size).into_iter().rev() {
            let value = if is_volatile {
                self.spill(long)
            } else {
                self.keep(long)
            };
            let (uses, loads) = (effects.uses, effects.loads);
            self.arguments.push(Pending { value, uses, loads });
        }
    }

    /// Evaluates now each waiting argument that the current step would change.
    pub fn protect_arguments(&mut self) {
        let effects = &self.step.effects;
        for index in 0..self.arguments.len() {
            let pending = &self.arguments[index];
            let is_overwritten =
                pending.uses.meets(effects.changes) || (pending.loads && effects.stores);
            if is_overwritten || effects.moves_frame {
                let value = self.spill(pending.value.clone());
                let (uses, loads) = (Set::EMPTY, false);
                self.arguments[index] = Pending { value, uses, loads };
            }
        }
    }

    pub fn control(&mut self, instruction: Option<&'a Instruction>) {
        let is_general = self.routine.traits.general;
        match self.step.control {
            Control::Enter(mask) if is_general => self.statements.push(enter(mask).into()),
            Control::Enter(_) => self.clear_flags(),
            Control::Fault(fault) => self.bad_code(fault),
            Control::Call(target) | Control::Subroutine(target) => {
                self.call(instruction.expect("a call is an instruction"), target);
            }
            Control::Jump(Target::Local(callee)) if !is_general => {
                self.call_directly(callee, Vec::new());
                self.leave();
            }
            Control::Jump(target) => self.jump(instruction, target),
            Control::Ret if is_general => self.dispatch(Expr::call("vax_ret", [])),
            Control::Rsb if is_general => self.dispatch(Expr::call("vax_rsb", [])),
            Control::End if is_general => {
                let name = if self.routine.in_subroutine {
                    "vax_end"
                } else {
                    "vax_ret"
                };
                self.dispatch(Expr::call(name, []));
            }
            Control::Ret | Control::Rsb | Control::End | Control::Run => self.leave(),
        }
    }

    /// CALL and RET leave the flags clear, which a C call and return do not.
    fn clear_flags(&mut self) {
        if self.step.live.meets(Set::FLAGS) {
            self.statements
                .push(Expr::call("vax_set_nzvc", [Expr::Int(0)]).into());
        }
    }

    /// Sets the PC, and returns to the dispatcher.
    fn dispatch(&mut self, transfer: Expr) {
        self.emit(transfer);
        self.emit(StmtKind::Return(None));
    }

    /// Returns from a plain function.
    fn leave(&mut self) {
        let has_copy = locals::home(self.routine, 1) == Home::Copy;
        let r1 = self.register(1).expr;
        if !locals::returns_r0(self.routine) {
            if has_copy {
                self.emit(machine_register(1).assign(r1));
            }
            return self.emit(StmtKind::Return(None));
        }
        let r0 = self.register(0).expr;
        let value = if has_copy {
            Expr::call("vax_return", [r0, r1])
        } else {
            r0
        };
        self.emit(StmtKind::Return(Some(value)));
        tidy::fold_return(&mut self.statements);
    }

    fn entry_of(&self, target: Target) -> Option<Expr> {
        match target {
            Target::Local(callee) => self.names[callee].entry.clone().map(Expr::Name),
            Target::External(symbol) => Some(Expr::Name(self.scope.entry(symbol))),
            Target::Computed => None,
        }
    }

    fn jump(&mut self, instruction: Option<&'a Instruction>, target: Target) {
        let transfer = match (self.entry_of(target), instruction) {
            (Some(entry), _) => Expr::call("vax_jump", [entry]),
            (None, Some(jump)) if jump.opcode == Opcode::RSB => Expr::call("vax_rsb", []),
            (None, Some(jump)) if jump.opcode != Opcode::REI => {
                let address = self.operands(jump).remove(0);
                Expr::call("vax_jump_to", [self.read(address).expr])
            }
            (None, _) => Expr::call("vax_rei", []),
        };
        self.dispatch(transfer);
    }

    /// The values of a call's operands: its count or list, and its target if that is computed.
    fn call_operands(
        &mut self,
        call: &'a Instruction,
        target: Target,
    ) -> (Option<Expr>, Option<Expr>) {
        let mut values: Vec<Expr> = match target {
            Target::Computed => self.operands(call),
            _ => self.first_operands(call, call.operands.len() - 1),
        }
        .into_iter()
        .map(|operand| self.read(operand).expr)
        .collect();
        let address = values.pop_if(|_| target == Target::Computed);
        (values.pop(), address)
    }

    fn call(&mut self, call: &'a Instruction, target: Target) {
        let (first, address) = self.call_operands(call, target);
        if self.flow.is_resumed(self.step) {
            return self.call_and_resume(call.opcode, target, first, address);
        }
        let arguments = self.arguments_of(call);
        if let (Target::Local(callee), false) = (target, self.flow.uses_entry(self.step)) {
            self.call_directly(callee, arguments);
            if first.is_some() {
                self.clear_flags();
            }
            return;
        }
        let entry = (self.entry_of(target))
            .unwrap_or_else(|| Expr::call("vax_code_at", Vec::from_iter(address)));
        let invocation = match (call.opcode, first) {
            (_, None) => return self.emit(Expr::call("vax_jsb", [entry])),
            (Opcode::CALLG, Some(list)) => Expr::call("vax_callg", [entry, list]),
            (_, Some(count)) if arguments.is_empty() => Expr::call("vax_calls", [entry, count]),
            _ => Expr::call(
                "vax_call",
                Vec::from_iter([entry].into_iter().chain(arguments)),
            ),
        };
        let is_local = locals::home(self.routine, 0) != Home::Machine;
        self.take_r0(
            invocation,
            is_local && self.flow.clobbered(self.step).has(Cell::Register(0)),
        );
    }

    /// The arguments that are not on the stack, first to last.
    fn arguments_of(&mut self, call: &Instruction) -> Vec<Expr> {
        match self.step.stack.arguments {
            Arguments::Slots(_) => self
                .step
                .slots(call.operands.len())
                .map(|slot| self.cell(slot).expr)
                .collect(),
            _ => self
                .arguments
                .drain(..)
                .rev()
                .map(|pending| pending.value.expr)
                .collect(),
        }
    }

    fn call_directly(&mut self, id: RoutineId, arguments: Vec<Expr>) {
        let callee = &self.flow.routines[id];
        let read = callee.parameters.unwrap_or_default();
        let numbered = (1..).zip(arguments).filter(|&(number, _)| read.has(number));
        let mut arguments: Vec<Expr> = numbered.map(|(_, argument)| argument).collect();
        arguments.extend(
            locals::register_parameters(callee).map(|(number, is_pointer)| {
                let register = self.register(number).expr;
                if is_pointer {
                    address_of(register)
                } else {
                    register
                }
            }),
        );
        let call = Expr::call(&self.names[id].function, arguments);
        self.take_r0(call, locals::returns_r0(callee));
    }

    fn take_r0(&mut self, call: Expr, gives_r0: bool) {
        if gives_r0 && self.step.live.has(Cell::Register(0)) {
            self.write(
                Location::Cell(Cell::Register(0)),
                4,
                Value::long(call).with_effects(),
            );
        } else {
            self.emit(call);
        }
    }

    /// Calls with a real return address. What follows the call is another function.
    fn call_and_resume(
        &mut self,
        opcode: Opcode,
        target: Target,
        first: Option<Expr>,
        address: Option<Expr>,
    ) {
        let node = &self.flow.nodes[self.step.node];
        let back = self
            .in_image(node.place.plus(node.size))
            .map(|value| value.expr);
        let address = address.or_else(|| Some(Expr::call("vax_addr", [self.entry_of(target)?])));
        let function = match opcode {
            Opcode::CALLS => "vax_calls_from",
            Opcode::CALLG => "vax_callg_from",
            _ => "vax_jsb_from",
        };
        let arguments = [back, address, first].into_iter().flatten();
        self.dispatch(Expr::call(function, Vec::from_iter(arguments)));
    }
}
