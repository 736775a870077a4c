//! Which registers and flags each routine may leave changed. One that it saves and restores is not.

use super::order::Worklist;
use super::{Cell, Control, Flow, Routine, Set, Step, Target};

const NO_REGISTER: u8 = u8::MAX;
/// What a procedure that follows the calling standard may change.
pub(super) const RESULTS: Set = Set::registers(3);

#[derive(Clone, Copy, PartialEq, Eq)]
struct State {
    changed: Set,
    /// For each slot, the register whose first value it holds.
    saved: [u8; Set::SLOTS as usize],
}

pub fn solve(flow: &mut Flow) {
    let callers = flow.callers();
    let computed: Vec<usize> = (flow.steps.iter())
        .filter(|step| step.control == Control::Call(Target::Computed))
        .map(|step| step.routine)
        .collect();
    let callees = |id: usize| {
        let steps = flow.steps[flow.routines[id].steps.clone()].iter();
        steps.filter_map(|step| step.control.local())
    };
    // The worklist holds ranks, with callees on top, so that most routines are looked at once.
    let mut order = super::postorder(flow.routines.len(), 0..flow.routines.len(), callees);
    order.reverse();
    let mut ranks = vec![0; order.len()];
    (order.iter().enumerate()).for_each(|(rank, &id)| ranks[id] = rank);
    let mut work = Worklist::full(order.len());
    let mut by_pointer = RESULTS;
    while let Some(id) = work.take().map(|rank| order[rank]) {
        let clobbers = clobbers_of(flow, &flow.routines[id], by_pointer);
        let routine = &mut flow.routines[id];
        if routine.clobbers.grow(clobbers) {
            (callers[id].iter()).for_each(|&step| work.add(ranks[flow.steps[step].routine]));
        }
        if routine.is_called_by_pointer() && by_pointer.grow(clobbers) {
            computed.iter().for_each(|&caller| work.add(ranks[caller]));
        }
    }
    flow.clobbered_by_pointer = by_pointer;
}

impl Routine {
    /// Whether a procedure may read or change the registers that its frame has saved.
    pub(super) fn sees_saved_registers(&self) -> bool {
        self.traits.callers_frame && self.traits.opaque
    }
}

impl Flow<'_> {
    /// What the routine that a step calls or jumps to may change.
    pub fn clobbered(&self, step: &Step) -> Set {
        clobbered(self, step, self.clobbered_by_pointer)
    }
}

fn clobbered(flow: &Flow, step: &Step, by_pointer: Set) -> Set {
    if let Some(sibling) = flow.sibling(step).filter(|_| !flow.is_resumed(step)) {
        return sibling.clobbers;
    }
    match (step.control, step.control.target()) {
        (_, None) => Set::EMPTY,
        _ if flow.is_resumed(step) => Set::ALL,
        (_, Some(Target::Local(callee))) => flow.routines[callee].clobbers,
        (Control::Call(Target::Computed), _) => by_pointer,
        (Control::Call(_), _) => RESULTS,
        _ => Set::ALL,
    }
}

fn clobbers_of(flow: &Flow, routine: &Routine, by_pointer: Set) -> Set {
    let steps = &flow.steps[routine.steps.clone()];
    let changes = |step: &Step| step.effects.changes | clobbered(flow, step, by_pointer);
    let changed = if routine.has_slots {
        // A call through a uniform entry sets the machine's R0, whatever a local holds.
        let results = steps.iter().map(|step| clobbered(flow, step, by_pointer));
        let spoilt = results.fold(Set::EMPTY, |all, more| all | more) & Set::registers(1);
        changed_at_exits(routine, steps, changes) | spoilt
    } else {
        steps
            .iter()
            .fold(Set::EMPTY, |all, step| all | changes(step))
    };
    let mut changed = Set::registers(changed.register_mask()) | (changed & Set::FLAGS);
    if routine.is_handled {
        changed |= RESULTS;
    }
    match routine.mask {
        Some(_) if routine.sees_saved_registers() => Set::REGISTERS,
        Some(mask) => changed - Set::registers(mask) - Set::FLAGS,
        None => changed,
    }
}

fn changed_at_exits(routine: &Routine, steps: &[Step], changes: impl Fn(&Step) -> Set) -> Set {
    let mut states: Vec<Option<State>> = vec![None; steps.len()];
    let first = State {
        changed: Set::EMPTY,
        saved: [NO_REGISTER; Set::SLOTS as usize],
    };
    let mut work = vec![(0, first)];
    let mut at_exits = Set::EMPTY;
    while let Some((index, arriving)) = work.pop() {
        let state = states[index].map_or(arriving, |known| known.merged(arriving));
        if states[index].replace(state) == Some(state) {
            continue;
        }
        let step = &steps[index];
        let after = state.after(step, changes(step));
        if step.next.is_empty() {
            at_exits |= after.changed;
        }
        let next = step.next.iter();
        work.extend(next.map(|next| (next - routine.steps.start, after)));
    }
    at_exits
}

impl State {
    fn merged(mut self, other: Self) -> Self {
        self.changed |= other.changed;
        for (mine, theirs) in self.saved.iter_mut().zip(other.saved) {
            if *mine != theirs {
                *mine = NO_REGISTER;
            }
        }
        self
    }

    fn after(self, step: &Step, changes: Set) -> Self {
        let mut after = self;
        after.changed |= changes & Set::ALL;
        for slot in (0..Set::SLOTS).filter(|&slot| changes.has(Cell::Slot(slot))) {
            after.saved[usize::from(slot)] = NO_REGISTER;
        }
        for &copy in &step.effects.copies {
            match copy {
                (from @ Cell::Register(register), Cell::Slot(slot)) if !self.changed.has(from) => {
                    after.saved[usize::from(slot)] = register;
                }
                (Cell::Slot(slot), to @ Cell::Register(register))
                    if self.saved[usize::from(slot)] == register =>
                {
                    after.changed = after.changed - Set::whole(to);
                }
                _ => {}
            }
        }
        after
    }
}
