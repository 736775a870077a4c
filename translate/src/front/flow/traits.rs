//! How well behaved each routine is, which decides the form that it takes in C.

use vaxeq_vax::asm::{Instruction, Mode, Operand};
use vaxeq_vax::isa::{AP, Access, FP, Opcode, Operation, SP};

use super::operand::{
    base, constant, displacement, field_end, is_indirect, is_written, span, stepping,
};
use super::order::{Worklist, cycles};
use super::{Control, Flow, Routine, RoutineId, Step, Target};

/// The most arguments that become parameters.
const MOST_PARAMETERS: i32 = 32;
/// System routines that change the handler in the frame of whoever calls them.
const SET_HANDLERS: [&str; 2] = ["LIB$ESTABLISH", "LIB$REVERT"];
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

pub fn infer(flow: &mut Flow, inherited_enables: u16) {
    find_subroutines(flow);
    find_enables(flow, inherited_enables);
    for id in 0..flow.routines.len() {
        let routine = &flow.routines[id];
        let mut traits = Traits {
            // R0 and R1, reserved bits, or trap enables: only a real frame deals with those.
            frame: routine.mask.is_some_and(|mask| mask & 0xF003 != 0) || routine.enables != 0,
            ..Traits::default()
        };
        let steps = &flow.steps[routine.steps.clone()];
        let instructions = steps.iter().filter_map(|step| flow.instruction(step));
        let computed = instructions.fold(0, |mask, instruction| mask | computed_with(instruction));
        for step in steps {
            traits.add_control(flow, routine, step);
            if let Some(instruction) = flow.instruction(step) {
                traits.add_frame_use(instruction, routine.mask.is_some());
                if routine.in_subroutine {
                    traits.add_reach(instruction, step, |register| computed & 1 << register != 0);
                }
            }
        }
        traits.opaque |= routine.in_subroutine && reaches_up_by_pointer(flow, routine);
        flow.routines[id].traits = traits;
    }
    break_cycles(flow);
    spread(flow);
    find_handled(flow);
    find_parameters(flow);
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
            Control::Jump(Target::External(_) | Target::Computed) => self.general = true,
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
            let is_parameter = is_procedure && parameters_of(instruction, index).is_some();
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

    fn add_reach(
        &mut self,
        instruction: &Instruction,
        step: &Step,
        is_computed_with: impl Fn(u8) -> bool,
    ) {
        use Operation::{Subroutine, Test};
        let operation = instruction.opcode.operation();
        self.opaque |= step.depth_after().is_some_and(|depth| depth < 0);
        for touch in step.touches() {
            let above = touch
                .offset
                .zip(step.depth)
                .map(|(o, d)| o.saturating_sub(d));
            match (above, touch.size) {
                (None, _) if operation == Subroutine => self.reach |= 1,
                (None, _) => self.opaque |= touch.offset.is_none(),
                (Some(above), None) => self.opaque |= above >= 0,
                (Some(above), Some(size)) => {
                    let longwords = above.max(0) / 4..above.saturating_add(i32::from(size) + 3) / 4;
                    for longword in longwords.filter(|_| operation != Test) {
                        self.reach |= 1 << longword.min(31);
                        self.moves_return |=
                            may_alter(instruction, usize::from(touch.operand), &is_computed_with);
                    }
                }
            }
        }
    }

    /// Takes on what follows from a call or jump to a routine with these traits.
    fn inherit(&mut self, callee: Self, step: &Step) {
        match step.control {
            Control::Call(_) => self.frame |= callee.callers_frame,
            Control::Subroutine(_) => {
                let longwords = step.depth.map_or(u32::MAX, |depth| (depth / 4 + 1) as u32);
                let reach = callee.reach.unbounded_shr(longwords);
                self.absorb(Self {
                    ret: false,
                    rsb: false,
                    general: false,
                    opaque: callee.opaque || callee.ret,
                    reach,
                    moves_return: callee.moves_return && reach != 0,
                    ..callee
                });
            }
            _ => self.absorb(callee),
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
    }
}

/// Whether an instruction only copies its operands or jumps to one.
fn is_transparent(instruction: &Instruction) -> bool {
    use Operation::{Jump, Move, PopRegisters, Push, PushRegisters, Subroutine};
    matches!(
        instruction.opcode.operation(),
        Jump | Subroutine | Move | Push | PushRegisters | PopRegisters
    )
}

/// The registers that an instruction does sums with, or copies to where sums are not followed.
fn computed_with(instruction: &Instruction) -> u16 {
    let is_kept = instruction.opcode.operation() == Operation::Move
        && base(&instruction.operands[1]) != Some(SP);
    let mut mask = 0;
    for operand in &instruction.operands {
        let is_exact = matches!(operand.mode, Mode::Deferred(_))
            && operand.index.is_none()
            && is_transparent(instruction);
        let is_copy =
            is_transparent(instruction) && (!is_kept || operand.kind.access == Access::Write);
        let values = span(operand).filter(|_| !is_copy);
        let addresses = base(operand)
            .filter(|_| !is_exact)
            .into_iter()
            .chain(operand.index);
        mask = values
            .chain(addresses)
            .fold(mask, |mask, register| mask | 1 << register);
    }
    mask
}

/// Whether a return address that this operand touches may be added to, here or later.
fn may_alter(
    instruction: &Instruction,
    operand: usize,
    is_computed_with: impl Fn(u8) -> bool,
) -> bool {
    match (instruction.opcode.operation(), operand) {
        (Operation::Move, 0) => {
            let copy = &instruction.operands[1];
            let is_in_register = !span(copy).is_empty() && !span(copy).any(is_computed_with);
            !is_in_register && base(copy) != Some(SP)
        }
        (Operation::PopRegisters, _) => true,
        _ => !is_transparent(instruction),
    }
}

fn names(operand: &Operand, register: u8) -> bool {
    base(operand) == Some(register)
        || operand.index == Some(register)
        || span(operand).contains(&register)
}

/// The highest argument that an operand reads, if it only reads arguments from their low end.
fn parameters_of(instruction: &Instruction, index: usize) -> Option<u32> {
    let operand = &instruction.operands[index];
    let offset = displacement(operand).filter(|offset| offset % 4 == 0)?;
    let size = match is_indirect(operand) {
        true => 4,
        false if operand.index.is_some() || is_written(instruction, index) => return None,
        false if operand.kind.access == Access::Read => operand.kind.data.size(),
        false => field_end(instruction).filter(|&end| end <= 32).map(|_| 4)?,
    };
    let is_plain = base(operand) == Some(AP) && operand.index != Some(AP);
    let is_in_range = (1..=MOST_PARAMETERS).contains(&(offset / 4));
    (is_plain && is_in_range && stepping(operand).is_none()).then(|| (offset as u32 + size - 1) / 4)
}

/// Whether a copy of SP is used with a displacement that reaches the return address or beyond.
fn reaches_up_by_pointer(flow: &Flow, routine: &Routine) -> bool {
    let (mut copies, mut furthest) = ([None; 16], [0; 16]);
    for step in &flow.steps[routine.steps.clone()] {
        let operands = flow.instruction(step).map_or(&[][..], |i| &i.operands);
        for operand in operands {
            if let Some((register, offset)) = base(operand).zip(displacement(operand)) {
                let furthest = &mut furthest[usize::from(register)];
                *furthest = offset.max(*furthest);
            }
        }
        if let ([_, copy], [touch], Some(depth)) = (operands, &step.stack.touches[..], step.depth)
            && let (Mode::Register(register @ ..SP), None) = (copy.mode, touch.size)
        {
            let copy = &mut copies[usize::from(register)];
            *copy = touch.offset.map(|o| o.saturating_sub(depth)).max(*copy);
        }
    }
    (copies.iter().zip(furthest))
        .any(|(copy, far)| copy.is_some_and(|o| o.saturating_add(far) >= 0))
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

/// A handler covers the subroutines of the procedure that sets it.
fn find_handled(flow: &mut Flow) {
    let roots = (0..flow.routines.len()).filter(|&id| flow.routines[id].traits.handler);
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

/// Passes traits from each routine to those that call it or jump to it.
pub fn spread(flow: &mut Flow) {
    let callers = flow.callers();
    let mut work = Worklist::full(flow.routines.len());
    while let Some(id) = work.take() {
        let routine = &mut flow.routines[id];
        routine.traits.close(routine.mask.is_some());
        let traits = routine.traits;
        for step in callers[id].iter().map(|&step| &flow.steps[step]) {
            let caller = &mut flow.routines[step.routine].traits;
            let before = *caller;
            caller.inherit(traits, step);
            if *caller != before {
                work.add(step.routine);
            }
        }
    }
}

fn find_parameters(flow: &mut Flow) {
    // A list that CALLG names is ordinary data, which the callee may change by other means.
    let mut is_listed = vec![false; flow.routines.len()];
    for step in &flow.steps {
        if let (Some(Opcode::CALLG), Some(callee)) = (
            flow.instruction(step).map(|call| call.opcode),
            step.control.local(),
        ) {
            is_listed[callee] = true;
        }
    }
    for (id, is_listed) in is_listed.into_iter().enumerate() {
        let routine = &flow.routines[id];
        if routine.mask.is_none() || routine.traits.opaque || is_listed {
            flow.routines[id].traits.frame |= is_listed;
            continue;
        }
        let steps = &flow.steps[routine.steps.clone()];
        flow.routines[id].parameters = steps
            .iter()
            .try_fold(0, |most, step| Some(most.max(parameters_used(flow, step)?)));
    }
}

/// `None` if the step needs the argument list itself.
fn parameters_used(flow: &Flow, step: &Step) -> Option<u32> {
    let callee = step.control.local().map(|id| &flow.routines[id]);
    let traits = callee
        .map(|callee| callee.traits)
        .or(flow.sibling(step).map(|sibling| sibling.traits));
    let shares_list = |traits: Traits| match step.control {
        Control::Call(_) => traits.callers_frame,
        _ => traits.frame,
    };
    if traits.is_some_and(shares_list) {
        return None;
    }
    let Some(instruction) = flow.instruction(step) else {
        return Some(0);
    };
    if instruction.opcode == Opcode::POPR && constant(&instruction.operands[0])? & 1 << AP != 0 {
        return None;
    }
    let operands = instruction.operands.iter().enumerate();
    operands
        .filter(|(_, operand)| names(operand, AP))
        .try_fold(0, |most, (index, _)| {
            Some(most.max(parameters_of(instruction, index)?))
        })
}
