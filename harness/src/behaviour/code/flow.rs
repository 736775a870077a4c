//! Where control goes from each instruction.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Mode, Operand};
use vaxeq_vax::isa::{Access, Operation};
use vaxeq_vax::object::Value;

use super::{Code, Step, location, operand_value};
use crate::pair::Location;

/// Where an instruction may send control, other than on to the next.
pub enum Transfer {
    Nowhere,
    Local(Location),
    External { returns: bool },
    Computed,
}

/// Follows control through a module.
pub struct Flow<'a> {
    pub code: &'a Code<'a>,
    /// Says whether the external routine of this name returns.
    returns: &'a dyn Fn(&str) -> bool,
    /// Whether the local routine at a location can return; true while that is being worked out.
    returning: FxHashMap<Location, bool>,
    depth: usize,
}

/// Deeper than this in a chain of calls, a routine is taken to return.
const DEEPEST_CALL: usize = 200;

impl<'a> Flow<'a> {
    pub fn new(code: &'a Code<'a>, returns: &'a dyn Fn(&str) -> bool) -> Self {
        Self {
            code,
            returns,
            returning: FxHashMap::default(),
            depth: 0,
        }
    }

    pub fn transfer(&self, step: &Step) -> Transfer {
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

    pub fn callee(&self, step: &Step) -> Option<Location> {
        match self.transfer(step) {
            Transfer::Local(callee) if step.is_call() => Some(callee),
            _ => None,
        }
    }

    /// Where control goes next in the same routine.
    pub fn successors(&mut self, step: &Step) -> Vec<Location> {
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
