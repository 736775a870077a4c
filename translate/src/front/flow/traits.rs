//! How well behaved each routine is, which decides the form that it takes in C.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::cpu::psw::{DV, FU, IV};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::isa::{AP, FP, Opcode, Operation, SP};

use super::frames::{self, SAVED_AP, SAVED_REGISTERS};
use super::handlers::SET_HANDLERS;
use super::order::cycles;
use super::returns::Moves;
use super::spread::spread;
use super::{Control, Conventions, Flow, Routine, RoutineId, Step, Target, parameters};
use crate::operand::{base, constant, displacement, is_written, names, place_of, span};

/// The PSW's trap enables.
const ENABLES: u16 = IV | FU | DV;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traits {
    /// It can end with RET.
    pub ret: bool,
    /// It can end with RSB.
    pub rsb: bool,
    /// It leaves by way of the dispatcher, so that its uniform entry is all there is to it.
    pub general: bool,
    /// It, or a subroutine of it, may see any register or not come back to its caller.
    pub opaque: bool,
    /// It needs the call frame and the argument list to be real.
    pub frame: bool,
    /// A condition handler may be set in the frame that it runs in.
    pub handler: bool,
    /// It reaches the stack through FP.
    pub frame_pointer: bool,
    /// It looks at the frame or arguments of the procedure that called it.
    pub callers_frame: bool,
    /// It handles the PC that is saved in its frame.
    pub saved_pc: Option<Moves>,
    /// It changes the PC that is saved in some outer frame.
    pub outer_pc: Option<Moves>,
    /// How far below FP it reaches, as a subroutine.
    pub below_frame: u32,
    /// The longwords above its own pushes that it touches. Bit 0 is a JSB's return address.
    pub reach: u32,
    /// What it does with those, besides jumping to them.
    pub moves_return: Moves,
}

pub(super) fn infer(flow: &mut Flow, conventions: &Conventions) -> Result<(), Vec<Diagnostic>> {
    find_subroutines(flow);
    find_jumps_by_rsb(flow);
    find_enables(flow, conventions.enables);
    for id in 0..flow.routines.len() {
        let routine = &flow.routines[id];
        let mut traits = Traits {
            // R0 and R1, reserved bits, or trap enables: only a real frame deals with those.
            frame: routine.mask.is_some_and(|mask| mask & 0xF003 != 0) || routine.enables != 0,
            ..Traits::default()
        };
        for step in &flow.steps[routine.steps.clone()] {
            traits.add_control(flow, routine, step);
            if let Some(instruction) = flow.instruction(step) {
                traits.add_frame_use(instruction, routine.mask.is_some());
            }
        }
        traits.add_frame_pointers(flow, routine);
        if routine.in_subroutine {
            traits.add_reach(flow, routine);
        }
        flow.routines[id].traits = traits;
    }
    break_cycles(flow);
    find_redirection(flow);
    spread(flow);
    if frames::find_returns_below_frame(flow)? {
        spread(flow);
    }
    find_handled(flow, conventions.has_handlers);
    Ok(())
}

impl Traits {
    fn add_control(&mut self, flow: &Flow, routine: &Routine, step: &Step) {
        let symbols = &flow.layout.assembly.module.symbols;
        self.general |= flow.is_resumed(step);
        if let Control::Call(Target::External(symbol)) = step.control {
            self.handler |= SET_HANDLERS.contains(&symbols[symbol].name.as_str());
        }
        if let Some(sibling) = flow.sibling(step) {
            return self.inherit(sibling.traits, step);
        }
        match step.control {
            Control::Ret => self.ret = true,
            Control::End if !routine.in_subroutine => self.ret = true,
            Control::End | Control::Rsb => {
                self.rsb = true;
                self.opaque |= step.depth != Some(0) || routine.mask.is_some();
                self.general |= step.control == Control::End && step.depth != Some(0);
            }
            Control::Jump(Target::External(symbol)) => {
                self.general = true;
                if let Some(sibling) = flow.siblings.get(&symbol) {
                    self.inherit(sibling.traits, step);
                }
            }
            Control::Jump(Target::Computed) => {
                self.general = true;
                self.rsb |= flow.nodes[step.node].control == Control::Rsb;
            }
            Control::Subroutine(Target::External(_) | Target::Computed) => self.opaque = true,
            _ => {}
        }
    }

    fn add_frame_use(&mut self, instruction: &Instruction, is_procedure: bool) {
        use Operation::{ClearPsw, MovePsl, PopRegisters, PushRegisters};
        match instruction.opcode.operation() {
            MovePsl | ClearPsw => self.frame = true,
            PushRegisters | PopRegisters => {
                let mask = constant(&instruction.operands[0]);
                self.frame |= mask.is_some_and(|mask| mask & (1 << AP | 1 << FP) != 0);
                self.opaque |= mask.is_none_or(|mask| mask & 1 << SP != 0);
            }
            _ => {}
        }
        for (index, operand) in instruction.operands.iter().enumerate() {
            let is_parameter = is_procedure && parameters::read_by(instruction, index).is_some();
            self.frame |= names(operand, FP) || (names(operand, AP) && !is_parameter);
            if !names(operand, FP) {
                continue;
            }
            self.frame_pointer = true;
            let offset = displacement(operand).filter(|_| base(operand) == Some(FP));
            let is_new_frame = span(operand).contains(&FP) && is_written(instruction, index);
            self.callers_frame |= offset.is_none_or(|offset| offset >= SAVED_AP);
            self.handler |= offset == Some(0) && is_written(instruction, index);
            self.opaque |= offset >= Some(SAVED_REGISTERS) || is_new_frame;
        }
    }

    /// Takes on what follows from a call or jump to a routine with these traits.
    pub(super) fn inherit(&mut self, callee: Self, step: &Step) {
        match step.control {
            Control::Call(_) => {
                self.frame |= callee.callers_frame;
                self.saved_pc = self.saved_pc.max(callee.outer_pc);
                self.outer_pc = self.outer_pc.max(callee.outer_pc);
            }
            Control::Subroutine(_) => {
                let callee = callee.above_return();
                self.absorb(Self {
                    ret: false,
                    rsb: false,
                    general: false,
                    opaque: callee.opaque || callee.ret,
                    ..callee.entered_at(step.depth_after().map(|depth| depth + 4))
                });
            }
            // The depth has been followed into a routine of this module that is jumped to by name.
            Control::Jump(Target::Local(_)) => self.absorb(callee),
            _ => self.absorb(callee.entered_at(step.depth_after())),
        }
    }

    /// Takes on all of another's traits.
    pub(super) fn absorb(&mut self, other: Self) {
        self.ret |= other.ret;
        self.rsb |= other.rsb;
        self.general |= other.general;
        self.opaque |= other.opaque;
        self.frame |= other.frame;
        self.handler |= other.handler;
        self.frame_pointer |= other.frame_pointer;
        self.callers_frame |= other.callers_frame;
        self.saved_pc = self.saved_pc.max(other.saved_pc);
        self.outer_pc = self.outer_pc.max(other.outer_pc);
        self.below_frame = self.below_frame.max(other.below_frame);
        self.reach |= other.reach;
        self.moves_return = self.moves_return.max(other.moves_return);
    }

    pub(super) fn close(&mut self, is_procedure: bool) {
        self.general |= self.rsb && (self.ret || is_procedure);
        self.opaque |= self.general || self.reach != 0;
        self.frame |= self.opaque || self.handler || self.saved_pc.is_some();
        // A procedure's return address is in its frame.
        if is_procedure {
            (self.reach, self.moves_return) = (0, Moves::Never);
        }
    }
}

/// The routines that `roots` lead to through the steps that `passes` accepts.
pub(super) fn reached(
    flow: &Flow,
    roots: Vec<RoutineId>,
    passes: impl Fn(Control) -> bool,
) -> Vec<RoutineId> {
    super::postorder(flow.routines.len(), roots, |id| {
        let steps = flow.steps[flow.routines[id].steps.clone()].iter();
        steps.filter_map(|step| step.control.local().filter(|_| passes(step.control)))
    })
}

fn exposed_subroutines<'f>(flow: &'f Flow) -> impl Iterator<Item = RoutineId> + 'f {
    let routines = flow.routines.iter().enumerate();
    routines.filter_map(|(id, r)| (r.mask.is_none() && r.exposure.is_any()).then_some(id))
}

fn find_subroutines(flow: &mut Flow) {
    let called = flow.steps.iter().filter_map(|step| match step.control {
        Control::Subroutine(Target::Local(callee)) => Some(callee),
        _ => None,
    });
    let roots = called.chain(exposed_subroutines(flow)).collect();
    for id in reached(flow, roots, |control| matches!(control, Control::Jump(_))) {
        flow.routines[id].in_subroutine = true;
    }
}

/// An RSB that may pop something other than a JSB's return address is `JMP @(SP)+`.
fn find_jumps_by_rsb(flow: &mut Flow) {
    let pushes_labels = flow.steps.iter().any(|step| pushes_label(flow, step));
    for step in &mut flow.steps {
        let may_jump = step.depth.map_or(pushes_labels, |depth| depth > 0);
        if step.control == Control::Rsb && (may_jump || !flow.routines[step.routine].in_subroutine)
        {
            step.control = Control::Jump(Target::Computed);
            step.stack.change = Some(-4);
        }
    }
}

fn pushes_label(flow: &Flow, step: &Step) -> bool {
    let address = || {
        let source = flow.instruction(step)?.operands.first()?;
        place_of(&source.expression.as_ref()?.value)
    };
    step.stack.change == Some(4)
        && address().is_some_and(|place| flow.layout.instruction_at(place).is_some())
}

fn find_enables(flow: &mut Flow, inherited: u16) {
    let instructions = flow.steps.iter().filter_map(|step| flow.instruction(step));
    let anywhere = instructions.fold(0, |bits, instruction| match instruction.opcode {
        Opcode::BISPSW => bits | constant(&instruction.operands[0]).unwrap_or(!0) as u16,
        Opcode::REI => !0,
        _ => bits,
    });
    for routine in &mut flow.routines {
        routine.enables = anywhere & ENABLES;
    }
    for (mask_bit, psw_bit) in [(0x4000, IV), (0, FU), (0x8000, DV)] {
        let enabled = |id: &RoutineId| flow.routines[*id].mask.unwrap_or(0) & mask_bit != 0;
        let mut roots: Vec<RoutineId> = (0..flow.routines.len()).filter(enabled).collect();
        if !roots.is_empty() || inherited & psw_bit != 0 {
            roots.extend(exposed_subroutines(flow));
        }
        for id in reached(flow, roots, |control| !matches!(control, Control::Call(_))) {
            flow.routines[id].enables |= psw_bit;
        }
    }
}

/// A handler may send control from any exception to a label whose address the module takes,
/// or back to the instruction that faulted.
fn find_redirection(flow: &mut Flow) {
    let has_attempts = flow.steps.iter().any(|step| flow.is_attempt(step));
    let routines = &mut flow.routines;
    flow.is_redirectable = has_attempts
        || (routines.iter().any(|routine| routine.traits.handler)
            && routines.iter().any(Routine::is_jumped_to_by_pointer));
    for routine in routines {
        routine.traits.opaque |= flow.is_redirectable;
    }
}

/// A handler covers the subroutines of the procedure that sets it. A program's own handler may
/// also count frames, and unwind to any of them.
fn find_handled(flow: &mut Flow, has_handlers: bool) {
    let covers_all = !flow.layout.edits.is_library
        && (has_handlers || flow.routines.iter().any(|routine| routine.traits.handler));
    let roots =
        (0..flow.routines.len()).filter(|&id| covers_all || flow.routines[id].traits.handler);
    for id in reached(flow, roots.collect(), |control| {
        !matches!(control, Control::Call(_))
    }) {
        flow.routines[id].is_handled = true;
    }
}

/// A loop that runs through several routines must not be nested C calls, which would never unwind.
fn break_cycles(flow: &mut Flow) {
    let components = |passes: fn(Control) -> bool| {
        let steps = flow.steps.iter().filter(|step| passes(step.control));
        let edges = steps.filter_map(|step| Some((step.routine, step.control.local()?)));
        cycles(flow.routines.len(), edges)
    };
    let by_jumps = components(|control| matches!(control, Control::Jump(_)));
    let with_subroutines = components(|control| !matches!(control, Control::Call(_)));
    for step in &flow.steps {
        if let Control::Jump(Target::Local(to)) = step.control {
            let is_restart = flow.steps[flow.routines[to].steps.start].depth.is_none()
                && with_subroutines[step.routine] == with_subroutines[to];
            let traits = &mut flow.routines[step.routine].traits;
            traits.general |= is_restart || by_jumps[step.routine] == by_jumps[to];
            traits.reach |= u32::from(is_restart);
        }
    }
}
