//! What a host can watch while the machine runs.

use crate::isa::DataType;

/// Hooks for coverage, input search and memory checks. Each defaults to nothing.
///
/// Observed runs have pre-decoded code of their own, in which each hook is one more operation,
/// so a run without an observer pays nothing for them. `pc` is the address of the instruction.
#[allow(unused_variables)]
pub trait Observer {
    /// The instructions at `first..=last` ran in a straight line, and control went on to `next`;
    /// with no `next`, the one at `last` faulted. Every branch, taken or not, ends a block.
    /// This comes after the block's other hooks.
    fn block(&mut self, first: u32, last: u32, next: Option<u32>) {}

    /// Data is read. An instruction that raises an exception or writes to code may report an
    /// access twice, or one that it did not complete.
    fn read(&mut self, pc: u32, address: u32, len: u32) {}

    /// Data is written; see [`Observer::read`].
    fn write(&mut self, pc: u32, address: u32, len: u32) {}

    /// Two values are compared, given as their bits: the operands of CMP and BIT, TST's and zero,
    /// a loop's index and limit, or the selector of CASE or INDEX and each of its bounds.
    fn compare(&mut self, pc: u32, left: u64, right: u64, data: DataType) {}

    /// Two strings are compared, or the first is sought in the second.
    fn compare_bytes(&mut self, pc: u32, left: &[u8], right: &[u8]) {}

    /// PROBER or PROBEW asks about a byte.
    fn probe(&mut self, pc: u32, address: u32, accessible: bool) {}

    /// The architecture calls this instruction's result UNPREDICTABLE, for the reason given.
    fn unpredictable(&mut self, pc: u32, what: &'static str) {}
}
