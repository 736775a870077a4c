//! What is live after each step, across the whole module, and so what routines take and give.

use super::clobbers::RESULTS;
use super::order::Worklist;
use super::{Control, Flow, RoutineId, Set, Step, StepId, Target};

/// An external procedure always sets R0. It may leave R1 alone.
const STATUS: Set = Set::registers(1);

pub fn solve(flow: &mut Flow) {
    let mut solver = Solver::new(flow);
    for id in 0..solver.flow.routines.len() {
        let routine = &solver.flow.routines[id];
        if routine.exposure.is_any() {
            solver.require(id, routine.clobbers);
        } else if routine.traits.opaque {
            solver.require(id, routine.clobbers - Set::FLAGS);
        }
    }
    loop {
        solver.settle();
        solver.find_machine_registers();
        if !solver.keep_restores() {
            break;
        }
    }
    for id in 0..flow.steps.len() {
        let step = &flow.steps[id];
        if let Some(callee) = step.control.local().filter(|_| flow.uses_entry(step)) {
            flow.routines[callee].entered = true;
        }
    }
}

impl Step {
    /// Whether it does anything that matters.
    pub fn is_live(&self) -> bool {
        self.has_results() || self.effects.may_fault
    }

    /// Whether it matters for more than the access violation that it might cause.
    pub fn has_results(&self) -> bool {
        self.effects.is_needed || self.tests > 0 || self.live.meets(self.effects.changes)
    }
}

struct Solver<'f, 'a> {
    flow: &'f mut Flow<'a>,
    /// What is live before each step.
    before: Vec<Set>,
    work: Worklist,
    callers: Vec<Vec<StepId>>,
    /// For each routine, the steps at which it may end.
    exits: Vec<Vec<StepId>>,
    computed_calls: Vec<StepId>,
    /// The inputs of all procedures whose address is taken.
    read_by_pointer: Set,
}

impl<'f, 'a> Solver<'f, 'a> {
    fn new(flow: &'f mut Flow<'a>) -> Self {
        let mut exits = vec![Vec::new(); flow.routines.len()];
        let mut computed_calls = Vec::new();
        for (id, step) in flow.steps.iter().enumerate() {
            if step.next.is_empty() || matches!(step.control, Control::Subroutine(_)) {
                exits[step.routine].push(id);
            }
            if step.control == Control::Call(Target::Computed) {
                computed_calls.push(id);
            }
        }
        Self {
            before: vec![Set::EMPTY; flow.steps.len()],
            work: Worklist::full(flow.steps.len()),
            callers: flow.callers(),
            exits,
            computed_calls,
            read_by_pointer: Set::EMPTY,
            flow,
        }
    }

    /// Adds to a routine's outputs, and says whether any was new.
    fn require(&mut self, routine: RoutineId, outputs: Set) -> bool {
        let is_new = self.flow.routines[routine].outputs.grow(outputs);
        if is_new {
            self.exits[routine].iter().for_each(|&id| self.work.add(id));
        }
        is_new
    }

    fn settle(&mut self) {
        while let Some(id) = self.work.take() {
            let mut after = self.live_after(&self.flow.steps[id]);
            if self.flow.is_redirectable {
                after |= Set::REGISTERS;
            }
            self.flow.steps[id].live = after;
            let before = self.live_before(id);
            if !self.before[id].grow(before) {
                continue;
            }
            let step = &self.flow.steps[id];
            step.previous.iter().for_each(|&id| self.work.add(id));
            let routine = &mut self.flow.routines[step.routine];
            if routine.steps.start == id {
                routine.inputs |= before;
                (self.callers[step.routine].iter()).for_each(|&id| self.work.add(id));
                if routine.is_called_by_pointer() && self.read_by_pointer.grow(before) {
                    self.computed_calls.iter().for_each(|&id| self.work.add(id));
                }
            }
        }
    }

    fn live_after(&self, step: &Step) -> Set {
        let outputs = self.flow.routines[step.routine].outputs;
        match step.control {
            Control::Ret => outputs - Set::FLAGS,
            Control::Rsb | Control::End | Control::Jump(_) => outputs,
            _ => (step.next.iter()).fold(Set::EMPTY, |live, &next| live | self.before[next]),
        }
    }

    fn live_before(&mut self, id: StepId) -> Set {
        let step = &self.flow.steps[id];
        let effects = &step.effects;
        if effects.only_copies {
            let wanted = effects.copies.iter().filter(|&&(_, to)| step.live.has(to));
            return wanted.fold(step.live - effects.defines, |live, &(from, _)| {
                live | Set::whole(from)
            });
        }
        let (uses, defines) = (effects.uses, effects.defines);
        match step.control {
            Control::Enter(_) if self.flow.routines[step.routine].sees_saved_registers() => {
                Set::REGISTERS
            }
            Control::Enter(_) => step.live - Set::FLAGS,
            Control::Call(_) | Control::Subroutine(_) | Control::Jump(_) => {
                (self.through_callee(id) - defines) | uses
            }
            _ if step.is_live() => (step.live - defines) | uses,
            _ => step.live,
        }
    }

    /// What is live as the routine that a step calls or jumps to starts.
    fn through_callee(&mut self, id: StepId) -> Set {
        let flow = &*self.flow;
        let step = &flow.steps[id];
        let (live, own_outputs) = (step.live, flow.routines[step.routine].outputs);
        let symbols = &flow.layout.assembly.module.symbols;
        if let Some(sibling) = flow.sibling(step).filter(|_| !flow.is_resumed(step)) {
            let may_not_return = matches!(step.control, Control::Subroutine(_))
                && (sibling.traits.opaque || sibling.traits.ret);
            return sibling.inputs
                | if may_not_return {
                    live | own_outputs
                } else {
                    live - sibling.clobbers
                };
        }
        match (step.control, step.control.local()) {
            (_, callee) if flow.is_resumed(step) => {
                if let Some(callee) = callee {
                    self.require(callee, self.flow.routines[callee].clobbers);
                }
                Set::ALL
            }
            (control, Some(callee)) => {
                let (inputs, clobbers) = (flow.routines[callee].inputs, flow.clobbered(step));
                if matches!(control, Control::Call(_)) || !flow.uses_entry(step) {
                    self.require(callee, live & clobbers);
                    (live - clobbers) | inputs
                } else {
                    // The callee may end this routine as well.
                    let wanted = live | own_outputs;
                    self.require(callee, clobbers & (wanted | Set::REGISTERS));
                    (wanted - (clobbers & Set::FLAGS)) | inputs
                }
            }
            (Control::Call(Target::Computed), _) => (live - STATUS) | self.read_by_pointer,
            (Control::Call(_), _) => live - STATUS,
            // No system routine takes flags.
            (Control::Subroutine(Target::External(name)), _)
                if symbols[name].name.contains('$') =>
            {
                live | Set::REGISTERS
            }
            _ => live | Set::ALL,
        }
    }

    fn find_machine_registers(&mut self) {
        let flow = &mut *self.flow;
        let mut work = Worklist::full(flow.steps.len());
        while let Some(id) = work.take() {
            let step = &flow.steps[id];
            let routine = &flow.routines[step.routine];
            let mut shared = shared_with_callee(flow, step, self.read_by_pointer);
            if routine.traits.opaque {
                shared = Set::REGISTERS.register_mask();
            } else if routine.is_handled {
                shared |= RESULTS.register_mask();
            }
            let machine = &mut flow.routines[step.routine].machine;
            if shared & !*machine != 0 {
                *machine |= shared;
                (self.callers[step.routine].iter()).for_each(|&id| work.add(id));
            }
        }
    }

    /// A register that a subroutine saves and restores needs neither while it is a local.
    /// In the machine state it needs both. Says whether that is so of any more.
    fn keep_restores(&mut self) -> bool {
        let mut is_new = false;
        for id in 0..self.flow.routines.len() {
            let routine = &self.flow.routines[id];
            if routine.has_slots {
                let steps = self.flow.steps[routine.steps.clone()].iter();
                let written = steps.fold(Set::EMPTY, |all, step| all | step.effects.changes);
                let shared = Set::registers(routine.machine & !routine.mask.unwrap_or(0));
                is_new |= self.require(id, (written & shared) - routine.clobbers);
            }
        }
        is_new
    }
}

/// The registers that the routine which a step calls takes or changes in the machine state.
fn shared_with_callee(flow: &Flow, step: &Step, read_by_pointer: Set) -> u16 {
    let (inputs, in_machine) = match step.control.target() {
        None => return 0,
        Some(Target::Local(id)) => {
            let callee = &flow.routines[id];
            let direct = callee.machine | callee.delivered();
            (
                callee.inputs,
                Some(direct).filter(|_| !flow.uses_entry(step)),
            )
        }
        Some(Target::Computed) => (read_by_pointer, None),
        Some(Target::External(_)) => (flow.sibling(step).unwrap_or_default().inputs, None),
    };
    let clobbers = flow.clobbered(step);
    match in_machine {
        Some(mask) => mask & (inputs | clobbers).register_mask(),
        // The call's value is R0.
        None if matches!(step.control, Control::Call(_)) => {
            (inputs | (clobbers - STATUS)).register_mask()
        }
        None => (inputs | clobbers).register_mask(),
    }
}
