//! Queues, with absolute links and with self-relative ones.
//!
//! In a queue whose links disagree, as when an entry is inserted twice, the order of the stores
//! shows in the result. Here it is the one that gives SIMH's.

use super::Arguments;
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::state::Cpu;

/// The offsets of an entry's links.
const FORWARD: u32 = 0;
const BACKWARD: u32 = 4;

/// The bit of a self-relative header that says another processor is using the queue.
const INTERLOCK: u32 = 1;

/// For the cases in which SIMH does something else than join an entry's neighbours.
const LINKS_DISAGREE: &str = "the links of a queue disagree";

/// Stores longwords, each at its address, or none if any cannot be.
#[inline(always)]
fn store_all<const N: usize>(cpu: &mut Cpu, links: [(u32, u32); N]) -> Outcome {
    for (address, _) in links {
        cpu.will_write(address, 4)?;
    }
    for (address, link) in links {
        cpu.state.memory.put(address, 4, link.into());
    }
    Ok(())
}

#[inline(always)]
pub fn insert(cpu: &mut Cpu, &[entry, predecessor, ..]: &Arguments) -> Outcome {
    let successor = cpu.read_long(predecessor)?;
    let links = [
        (entry, successor),
        (entry.wrapping_add(BACKWARD), predecessor),
        (successor.wrapping_add(BACKWARD), entry),
        (predecessor, entry),
    ];
    store_all(cpu, links)?;
    let psw = &mut cpu.state.psw;
    psw.set_compared(successor as i32, predecessor as i32);
    Ok(())
}

#[inline(always)]
pub fn remove(cpu: &mut Cpu, &[entry, ..]: &Arguments) -> Outcome {
    let successor = cpu.read_long(entry)?;
    let predecessor = cpu.read_long(entry + BACKWARD)?;
    let links = [
        (predecessor, successor),
        (successor.wrapping_add(BACKWARD), predecessor),
    ];
    if entry == predecessor && entry != successor {
        cpu.unpredictable(LINKS_DISAGREE);
    } else {
        store_all(cpu, links)?;
    }
    let psw = &mut cpu.state.psw;
    psw.set_compared(successor as i32, predecessor as i32);
    psw.v = entry == predecessor;
    cpu.result = Some(entry);
    Ok(())
}

fn aligned(address: u32) -> Outcome<u32> {
    match address % 8 {
        0 => Ok(address),
        _ => Err(ExceptionKind::ReservedOperand),
    }
}

/// The entry that one of a self-relative entry's links leads to.
fn follow(cpu: &mut Cpu, entry: u32, link: u32) -> Outcome<u32> {
    aligned(entry.wrapping_add(cpu.read_long(entry + link)?))
}

/// The two self-relative links that make `second` follow `first`.
fn join(first: u32, second: u32) -> [(u32, u32); 2] {
    [
        (first + FORWARD, second.wrapping_sub(first)),
        (second + BACKWARD, first.wrapping_sub(second)),
    ]
}

/// The first entry, which is the header itself if there is none; `None` if the queue is locked.
fn head(cpu: &mut Cpu, header: u32) -> Outcome<Option<u32>> {
    cpu.state.memory.check_writable(aligned(header)?, 8)?;
    let link = cpu.read_long(header)?;
    let first = aligned(header.wrapping_add(link & !INTERLOCK))?;
    Ok((link & INTERLOCK == 0).then_some(first))
}

/// A change at the tail leaves the first entry first, even if the backward links pass it by.
fn keep_first(cpu: &mut Cpu, header: u32, first: u32, predecessor: u32) -> Outcome {
    if predecessor == header {
        cpu.unpredictable(LINKS_DISAGREE);
        store_all(cpu, [(header + FORWARD, first.wrapping_sub(header))])?;
    }
    Ok(())
}

pub fn insert_relative<const AT_TAIL: bool>(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    let &[entry, header, ..] = arguments;
    if aligned(entry)? == header {
        return Err(ExceptionKind::ReservedOperand);
    }
    let Some(first) = head(cpu, header)? else {
        cpu.state.psw.set_codes(false, false, false, true);
        return Ok(());
    };
    if AT_TAIL && first != header {
        let last = follow(cpu, header, BACKWARD)?;
        let ([a, b], [c, d]) = (join(last, entry), join(entry, header));
        store_all(cpu, [a, b, c, d])?;
        keep_first(cpu, header, first, last)?;
    } else {
        let ([a, b], [c, d]) = (join(entry, first), join(header, entry));
        store_all(cpu, [a, b, c, d])?;
    }
    cpu.state
        .psw
        .set_codes(false, first == header, false, false);
    Ok(())
}

pub fn remove_relative<const AT_TAIL: bool>(cpu: &mut Cpu, &[header, ..]: &Arguments) -> Outcome {
    let Some(first) = head(cpu, header)? else {
        cpu.state.psw.set_codes(false, false, true, true);
        return Ok(());
    };
    let was_empty = first == header;
    let entry = match AT_TAIL && !was_empty {
        true => follow(cpu, header, BACKWARD)?,
        false => first,
    };
    let is_empty = if was_empty {
        true
    } else if entry == first {
        let successor = follow(cpu, entry, FORWARD)?;
        store_all(cpu, join(header, successor))?;
        if AT_TAIL && successor != header {
            cpu.unpredictable(LINKS_DISAGREE);
        }
        successor == header
    } else {
        let predecessor = follow(cpu, entry, BACKWARD)?;
        store_all(cpu, join(predecessor, header))?;
        keep_first(cpu, header, first, predecessor)?;
        false
    };
    cpu.state.psw.set_codes(false, is_empty, was_empty, false);
    cpu.result = Some(entry);
    Ok(())
}
