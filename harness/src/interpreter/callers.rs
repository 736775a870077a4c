//! Finds on the stack the calls that led to where a program stopped.

use vaxeq_vax::cpu::{self, Machine};
use vaxeq_vax::isa::{Operation, SP};

/// How much of one procedure's stack is searched for the return addresses of subroutines.
const MAX_SEARCH: u32 = 64 << 10;

/// The address of each call that is in progress, innermost first. Procedures have frames, but a
/// subroutine leaves only its return address, so the stack between frames is searched for those.
pub fn callers(machine: &Machine) -> impl Iterator<Item = u32> {
    let mut top = machine.registers()[usize::from(SP)];
    let frames = machine.frames().map(Some).chain([None]);
    frames.flat_map(move |frame| {
        let len = frame.map_or(MAX_SEARCH, |frame| frame.address.saturating_sub(top));
        let longwords = machine
            .readable(top, len.min(MAX_SEARCH))
            .as_chunks()
            .0
            .iter();
        let subroutines = longwords.filter_map(|&bytes| {
            instruction_before(machine, u32::from_le_bytes(bytes), Operation::Subroutine)
        });
        top = frame.map_or(top, |frame| frame.end);
        let call = frame
            .and_then(|frame| instruction_before(machine, frame.return_address, Operation::Call));
        subroutines.chain(call)
    })
}

/// The address of an instruction of some kind that ends at `end`.
fn instruction_before(machine: &Machine, end: u32, operation: Operation) -> Option<u32> {
    const LONGEST_CALL: u32 = 13;
    (2..=LONGEST_CALL).find_map(|len| {
        let start = end.checked_sub(len)?;
        let instruction = cpu::decode(start, machine.read(start, len).ok()?).ok()?;
        (instruction.opcode.operation() == operation && instruction.next == end).then_some(start)
    })
}
