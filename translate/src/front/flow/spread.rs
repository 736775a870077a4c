//! Passes each routine's traits on to the routines that lead to it.

use super::order::Worklist;
use super::{Control, Flow, RoutineId, StepId, Target, Traits};

/// The steps that go to a computed address, and the traits of all that they may go to.
struct ByAddress {
    steps: Vec<StepId>,
    traits: Traits,
}

impl ByAddress {
    /// Those that are CALLs, or else the rest.
    fn new(flow: &Flow, is_call: bool) -> Self {
        let is_one = |&id: &StepId| {
            let control = flow.steps[id].control;
            control.target() == Some(Target::Computed)
                && matches!(control, Control::Call(_)) == is_call
        };
        Self {
            steps: (0..flow.steps.len()).filter(is_one).collect(),
            traits: Traits::default(),
        }
    }

    /// Says whether any of them is new.
    fn absorb(&mut self, traits: Traits) -> bool {
        let before = self.traits;
        self.traits.absorb(traits);
        self.traits != before
    }
}

/// Passes traits from each routine to those that call it, jump to it or are resumed in it.
pub fn spread(flow: &mut Flow) {
    let callers = flow.callers();
    let mut interrupted = vec![Vec::new(); flow.routines.len()];
    for &(call, rest) in &flow.resumptions {
        interrupted[rest].push(flow.steps[call].routine);
    }
    let [mut labels, mut procedures] = [false, true].map(|is_call| ByAddress::new(flow, is_call));
    let mut work = Worklist::full(flow.routines.len());
    while let Some(id) = work.take() {
        let routine = &mut flow.routines[id];
        routine.traits.close(routine.mask.is_some());
        let traits = routine.traits;
        let addressed = if routine.mask.is_some() {
            &mut procedures
        } else {
            &mut labels
        };
        let is_new = routine.exposure.addressed && addressed.absorb(traits);
        let mut change = |id: RoutineId, change: &dyn Fn(&mut Traits)| {
            let traits = &mut flow.routines[id].traits;
            let before = *traits;
            change(traits);
            if *traits != before {
                work.add(id);
            }
        };
        let by_name = callers[id].iter().map(|&step| (step, traits));
        let by_address = addressed.steps.iter().take_while(|_| is_new);
        for (step, callee) in by_name.chain(by_address.map(|&step| (step, addressed.traits))) {
            let step = &flow.steps[step];
            change(step.routine, &|caller| caller.inherit(callee, step));
        }
        for &first_part in &interrupted[id] {
            change(first_part, &|first_part| first_part.absorb(traits));
        }
    }
}
