//! The instructions that a routine can reach, and what they show of how it is called.

use std::collections::BTreeSet;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Mode, Operand};
use vaxeq_vax::isa::{AP, Access, FP, Opcode, Operation};
use vaxeq_vax::object::Value;

use super::{Code, Step, location, operand_value};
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

/// Where an instruction may send control, other than on to the next.
enum Transfer {
    Nowhere,
    Local(Location),
    External { returns: bool },
    Computed,
}

/// Follows control through a module.
struct Flow<'a> {
    code: &'a Code<'a>,
    /// Says whether the external routine of this name returns.
    returns: &'a dyn Fn(&str) -> bool,
    /// Whether the local routine at a location can return; true while that is being worked out.
    returning: FxHashMap<Location, bool>,
    depth: usize,
}

/// Deeper than this in a chain of calls, a routine is taken to return.
const DEEPEST_CALL: usize = 200;

impl Reach {
    pub fn of_all(code: &Code, routines: &[Routine], returns: &dyn Fn(&str) -> bool) -> Vec<Self> {
        let mut flow = Flow {
            code,
            returns,
            returning: FxHashMap::default(),
            depth: 0,
        };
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
        use Operation::{InsertQueue, RemoveQueue};
        self.has_queues |= matches!(step.operation(), InsertQueue | RemoveQueue);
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

    fn transfer(&self, step: &Step) -> Transfer {
        let operation = step.operation();
        let is_target = |operand: &&Operand| {
            operand.kind.access == Access::Branch || operation == Operation::Jump || step.is_call()
        };
        let Some(operand) = step.instruction.operands.last().filter(is_target) else {
            return Transfer::Nowhere;
        };
        let direct = matches!(
            operand.mode,
            Mode::Branch
                | Mode::General
                | Mode::Absolute
                | Mode::Relative {
                    deferred: false,
                    ..
                }
        );
        match operand_value(operand).filter(|_| direct && operand.index.is_none()) {
            Some(&Value::Relative { psect, offset }) => {
                let mask = if operation == Operation::Call { 2 } else { 0 };
                Transfer::Local(Location {
                    psect,
                    offset: offset.wrapping_add(mask) as u32,
                })
            }
            Some(&Value::External { symbol, .. }) => Transfer::External {
                returns: (self.returns)(&self.code.assembly.module.symbols[symbol].name),
            },
            _ => Transfer::Computed,
        }
    }

    fn callee(&self, step: &Step) -> Option<Location> {
        match self.transfer(step) {
            Transfer::Local(callee) if step.is_call() => Some(callee),
            _ => None,
        }
    }

    /// Where control goes next in the same routine.
    fn successors(&mut self, step: &Step) -> Vec<Location> {
        let opcode = step.instruction.opcode;
        let mut next = match (opcode.operation(), self.transfer(step)) {
            _ if step.always_faults() => vec![],
            (Operation::Ret | Operation::Rsb | Operation::Rei, _) => vec![],
            (Operation::Case, _) => self.case_targets(step),
            (Operation::Jump, Transfer::Local(target)) => vec![target],
            (Operation::Jump, _) => vec![],
            (_, Transfer::External { returns: false }) if step.is_call() => vec![],
            (_, Transfer::Local(callee)) if step.is_call() => {
                let returns = self.can_return(callee, opcode.operation() == Operation::Call);
                returns.then(|| self.after_call(step)).into_iter().collect()
            }
            (_, Transfer::Local(target)) => vec![target, step.end()],
            _ => vec![step.end()],
        };
        next.sort();
        next.dedup();
        next
    }

    /// A subroutine may return past arguments that lie in line.
    fn after_call(&self, step: &Step) -> Location {
        let end = step.end();
        let next = self
            .code
            .steps_between(end, u32::MAX)
            .next()
            .map(|index| self.code.steps[index].at);
        let unlabelled = |next: &Location| self.code.labelled(*next).1.start < end.offset;
        next.filter(unlabelled).unwrap_or(end)
    }

    fn case_targets(&self, step: &Step) -> Vec<Location> {
        let table = step.end();
        let bytes = &self.code.assembly.module.psects[table.psect].bytes;
        let after = self.code.steps_between(table, u32::MAX).next();
        let after = after.map_or(bytes.len() as u32, |index| self.code.steps[index].at.offset);
        let limit = &step.instruction.operands[2];
        let stated =
            operand_value(limit).filter(|_| matches!(limit.mode, Mode::Literal | Mode::Immediate));
        let fitting = after.saturating_sub(table.offset) / 2;
        let count = stated
            .and_then(Value::absolute)
            .map_or(fitting, |last| fitting.min((last as u32).saturating_add(1)));
        let entries = bytes[table.offset as usize..][..2 * count as usize].chunks_exact(2);
        let offsets = entries
            .map(|entry| i32::from(i16::from_le_bytes([entry[0], entry[1]])))
            .chain([2 * count as i32]);
        let at = |offset: i32| {
            location(&Value::Relative {
                psect: table.psect,
                offset: table.offset as i32 + offset,
            })
        };
        offsets.filter_map(at).collect()
    }

    fn can_return(&mut self, entry: Location, procedure: bool) -> bool {
        if let Some(&known) = self.returning.get(&entry) {
            return known;
        }
        self.returning.insert(entry, true);
        self.depth += 1;
        let mut returns = self.depth > DEEPEST_CALL;
        let (mut waiting, mut seen) = (vec![entry], FxHashSet::default());
        while let Some(at) = waiting.pop().filter(|_| !returns) {
            let Some(step) = self.code.step_at(at).map(|index| &self.code.steps[index]) else {
                returns = true;
                break;
            };
            if seen.insert(at) {
                returns = match (step.operation(), self.transfer(step)) {
                    (Operation::Ret | Operation::Subroutine, _) if procedure => true,
                    (Operation::Rsb | Operation::Rei, _) => true,
                    (Operation::Subroutine, Transfer::Computed) => true,
                    (_, Transfer::Computed | Transfer::External { returns: true }) => {
                        !step.is_call()
                    }
                    _ => false,
                };
                waiting.extend(self.successors(step));
            }
        }
        self.depth -= 1;
        self.returning.insert(entry, returns);
        returns
    }
}
