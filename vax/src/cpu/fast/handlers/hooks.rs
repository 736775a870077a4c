//! Operations that report to the observer. Only observed blocks have them.

use crate::cpu::fast::chain::{Context, Handler, handler};
use crate::cpu::fast::op::{Flow, Op};
use crate::cpu::state::{Cpu, State, reborrow};
use crate::isa::Access;

/// Starts a straight run that ends at the operation's target, and reports the one before.
#[inline(always)]
pub fn block(_: &mut State, op: &Op, context: &mut Context) -> Flow {
    if let Some((first, last)) = context.block.replace((op.pc, op.target))
        && let Some(observer) = &mut context.observer
    {
        observer.block(first, last, Some(op.pc));
    }
    Flow::Next
}

pub fn access(access: Access) -> Handler {
    match access {
        Access::Write => handler!(report::<false, true>),
        Access::Modify => handler!(report::<true, true>),
        _ => handler!(report::<true, false>),
    }
}

/// Length.
#[inline(always)]
fn report<const READ: bool, const WRITE: bool>(
    state: &mut State,
    op: &Op,
    context: &mut Context,
) -> Flow {
    let (address, len) = (op.at.value(&state.slots), state.slots[op.slots[0]]);
    if let Some(observer) = &mut context.observer {
        if READ {
            observer.read(op.pc, address, len);
        }
        if WRITE {
            observer.write(op.pc, address, len);
        }
    }
    Flow::Next
}

/// Left, right.
#[inline(always)]
pub fn compare(state: &mut State, op: &Op, context: &mut Context) -> Flow {
    let data = op.opcode.operands()[0].data;
    let value = |n: usize| state.slots.get(op.slots[n], data.size());
    let (left, right) = (value(0), value(1));
    Cpu::new(state, reborrow(&mut context.observer), op.pc).report_compare(left, right, data);
    Flow::Next
}
