//! The instructions that a routine can reach, and what they show of how it is called.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::Mode;
use vaxeq_vax::isa::{AP, Access, FP, Opcode, Operation};
use vaxeq_vax::object::Value;

use super::flow::{Flow, Transfer};
use super::{Code, Step, operand_value};
use crate::pair::{Linkage, Location, Routine};

#[derive(Default)]
pub struct Reach {
    /// The instructions that a pass must have run.
    pub steps: Vec<usize>,
    /// Each way that a conditional branch can go.
    pub branches: Vec<(usize, Location)>,
    /// Where control runs off the end of the code.
    pub ends: Vec<Location>,
    /// Where it comes to HALT or its like.
    pub faults: Vec<Location>,
    /// The highest argument that is named by its offset from AP.
    pub arguments: usize,
    pub reads_count: bool,
    /// R1:R0 is set as one value.
    pub wide_result: bool,
    /// It uses FP or RET, so as a subroutine it needs its caller's frame.
    pub needs_frame: bool,
    pub has_queues: bool,
    /// The registers that it pops from the stack.
    pub restored: u16,
    /// Its literals, sorted.
    pub constants: Vec<u32>,
}

impl Reach {
    pub fn of_all(code: &Code, routines: &[Routine], returns: &dyn Fn(&str) -> bool) -> Vec<Self> {
        let mut flow = Flow::new(code, returns);
        let mut entered: FxHashSet<Location> = routines.iter().map(first_instruction).collect();
        for step in &code.steps {
            entered.extend(flow.successors(step));
            entered.extend(flow.callee(step));
            // What follows a call that never returns is dead, and not the target of a computed jump.
            entered.extend(step.is_call().then(|| step.end()));
        }
        let orphans: Vec<Location> = code
            .steps
            .iter()
            .map(|step| step.at)
            .filter(|at| !entered.contains(at))
            .collect();
        routines
            .iter()
            .map(|routine| flow.reach(routine, &orphans))
            .collect()
    }

    /// The instructions and branches of all of them.
    pub fn union(reaches: Vec<Self>) -> Self {
        let (mut steps, mut branches) = (BTreeSet::new(), BTreeSet::new());
        for reach in reaches {
            steps.extend(reach.steps);
            branches.extend(reach.branches);
        }
        Self {
            steps: steps.into_iter().collect(),
            branches: branches.into_iter().collect(),
            ..Self::default()
        }
    }

    /// Notes what an instruction of the routine's own frame shows of its arguments and result.
    fn note_linkage(&mut self, step: &Step) {
        let opcode = step.instruction.opcode;
        self.needs_frame |= opcode == Opcode::RET || step.registers.reads & 1 << FP != 0;
        for operand in &step.instruction.operands {
            let size = operand.kind.data.size() as usize;
            let by_value = operand.kind.access != Access::Address;
            match (
                operand.mode,
                operand_value(operand).and_then(Value::absolute),
            ) {
                (Mode::Deferred(AP) | Mode::Increment(AP), _) => self.reads_count |= by_value,
                (Mode::Register(AP), _) => self.reads_count = true,
                (
                    Mode::Displacement {
                        register: AP,
                        deferred,
                        ..
                    },
                    Some(offset @ 0..=1020),
                ) => {
                    let (offset, size) = (
                        offset as usize,
                        if deferred || !by_value { 1 } else { size },
                    );
                    self.reads_count |= offset == 0;
                    self.arguments = self.arguments.max((offset + size - 1) / 4);
                }
                (Mode::Register(0), _) => {
                    self.wide_result |= size == 8 && operand.kind.access == Access::Write
                }
                (Mode::Register(1), _) => {
                    self.wide_result |= matches!(opcode, Opcode::ADWC | Opcode::SBWC)
                }
                _ => {}
            }
        }
    }

    fn note_data(&mut self, step: &Step) {
        self.has_queues |= step.is_queue();
        self.restored |= step.registers.pops;
        self.constants.extend(step.literals());
    }
}

fn first_instruction(routine: &Routine) -> Location {
    let mask = if routine.linkage == Linkage::Call {
        2
    } else {
        0
    };
    Location {
        offset: routine.at.offset + mask,
        ..routine.at
    }
}

impl Flow<'_> {
    fn reach(&mut self, routine: &Routine, orphans: &[Location]) -> Reach {
        let mut reach = Reach::default();
        let mut steps = BTreeSet::new();
        // The flag says that the routine's own argument list and frame are the current ones.
        let mut waiting = vec![(first_instruction(routine), true)];
        let mut seen = FxHashSet::default();
        let mut orphans = Some(orphans);
        while let Some((at, own_frame)) = waiting.pop() {
            let Some(index) = self.code.step_at(at) else {
                reach.ends.push(at);
                continue;
            };
            let step = &self.code.steps[index];
            reach.faults.extend(step.always_faults().then_some(at));
            if step.always_faults() || !seen.insert((index, own_frame)) {
                continue;
            }
            let successors = self.successors(step);
            if steps.insert(index) {
                reach.note_data(step);
                if successors.len() > 1 {
                    reach
                        .branches
                        .extend(successors.iter().map(|&next| (index, next)));
                }
            }
            if own_frame {
                reach.note_linkage(step);
            }
            waiting.extend(successors.into_iter().map(|next| (next, own_frame)));
            let subroutine = step.operation() == Operation::Subroutine;
            waiting.extend(
                self.callee(step)
                    .map(|callee| (callee, own_frame && subroutine)),
            );
            if matches!(self.transfer(step), Transfer::Computed) {
                waiting.extend(
                    orphans
                        .take()
                        .into_iter()
                        .flatten()
                        .map(|&orphan| (orphan, false)),
                );
            }
        }
        reach.steps = steps.into_iter().collect();
        reach.constants.sort_unstable();
        reach.constants.dedup();
        reach
    }
}
