//! How well behaved each routine is, which decides the form that it takes in C.

use vaxeq_vax::asm::Instruction;
use vaxeq_vax::isa::{AP, FP, Opcode, Operation, SP};

use super::handlers::SET_HANDLERS;
use super::operand::{base, constant, displacement, is_written, names, span};
use super::order::{Worklist, cycles};
use super::{Control, Conventions, Flow, Routine, RoutineId, Step, Target, parameters};

/// Offsets in a call frame.
const SAVED_AP: i32 = 8;
const SAVED_PC: i32 = 16;
const SAVED_REGISTERS: i32 = 20;
/// The PSW's trap enables.
const ENABLES: u16 = 0xE0;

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
    pub saved_pc: bool,
    /// The longwords above its own pushes that it touches. Bit 0 is a JSB's return address.
    pub reach: u32,
    /// It does more with those than jump to them.
    pub moves_return: bool,
}

pub(super) fn infer(flow: &mut Flow, conventions: &Conventions) {
    find_subroutines(flow);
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
        if routine.in_subroutine {
            traits.add_reach(flow, routine);
        }
        flow.routines[id].traits = traits;
    }
    break_cycles(flow);
    find_redirection(flow);
    spread(flow);
    find_handled(flow, conventions.has_handlers);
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
            Control::Jump(Target::Computed) => self.general = true,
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
            self.saved_pc |= offset == Some(SAVED_PC);
            self.handler |= offset == Some(0) && is_written(instruction, index);
            self.opaque |= offset >= Some(SAVED_REGISTERS) || is_new_frame;
        }
    }

    /// Takes on what follows from a call or jump to a routine with these traits.
    fn inherit(&mut self, callee: Self, step: &Step) {
        match step.control {
            Control::Call(_) => self.frame |= callee.callers_frame,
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
        self.saved_pc |= other.saved_pc;
        self.reach |= other.reach;
        self.moves_return |= other.moves_return;
    }

    fn close(&mut self, is_procedure: bool) {
        self.general |= self.rsb && (self.ret || is_procedure);
        self.opaque |= self.general || self.reach != 0;
        self.frame |= self.opaque || self.handler;
        // A procedure's return address is in its frame.
        if is_procedure {
            (self.reach, self.moves_return) = (0, false);
        }
    }
}

/// The routines that `roots` lead to through the steps that `passes` accepts.
fn reached(flow: &Flow, roots: Vec<RoutineId>, passes: impl Fn(Control) -> bool) -> Vec<RoutineId> {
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
    for (mask_bit, psw_bit) in [(0x4000, 0x20), (0, 0x40), (0x8000, 0x80)] {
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
    let is_label = |routine: &Routine| routine.mask.is_none() && routine.exposure.addressed;
    flow.is_redirectable = has_attempts
        || (routines.iter().any(|routine| routine.traits.handler) && routines.iter().any(is_label));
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

/// Passes traits from each routine to those that call it, jump to it or are resumed in it.
pub fn spread(flow: &mut Flow) {
    let callers = flow.callers();
    let mut interrupted = vec![Vec::new(); flow.routines.len()];
    for &(call, rest) in &flow.resumptions {
        interrupted[rest].push(flow.steps[call].routine);
    }
    let is_computed = |&id: &usize| {
        use Control::{Jump, Subroutine};
        matches!(
            flow.steps[id].control,
            Jump(Target::Computed) | Subroutine(Target::Computed)
        )
    };
    let computed: Vec<usize> = (0..flow.steps.len()).filter(is_computed).collect();
    // Of all the code that a computed address may lead to.
    let mut addressed = Traits::default();
    let mut work = Worklist::full(flow.routines.len());
    while let Some(id) = work.take() {
        let routine = &mut flow.routines[id];
        routine.traits.close(routine.mask.is_some());
        let (traits, before) = (routine.traits, addressed);
        if routine.exposure.addressed && routine.mask.is_none() {
            addressed.absorb(traits);
        }
        let mut change = |id: RoutineId, change: &dyn Fn(&mut Traits)| {
            let traits = &mut flow.routines[id].traits;
            let before = *traits;
            change(traits);
            if *traits != before {
                work.add(id);
            }
        };
        let by_name = callers[id].iter().map(|&step| (step, traits));
        let by_address = computed.iter().take_while(|_| addressed != before);
        for (step, callee) in by_name.chain(by_address.map(|&step| (step, addressed))) {
            let step = &flow.steps[step];
            change(step.routine, &|caller| caller.inherit(callee, step));
        }
        for &first_part in &interrupted[id] {
            change(first_part, &|first_part| first_part.absorb(traits));
        }
    }
}
