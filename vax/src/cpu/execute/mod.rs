//! The instructions that find their own way around memory. Both paths evaluate the operand
//! specifiers and then call these.
//!
//! None changes a register until it can no longer fault, so a fault leaves the instruction ready
//! to be run again. Only EDITPC, and MOVTUC on overlapping strings, may have stored by then.

pub mod control;
mod crc;
mod edit;
pub mod field;
pub mod frame;
mod numeric;
mod packed;
pub mod polynomial;
pub mod queue;
mod search;
mod string;

use super::decode::MAX_OPERANDS;
use super::exception::Outcome;
use super::state::Cpu;
use crate::isa::Opcode;

/// The values and addresses of an instruction's operands, in order. Whatever lies above a byte or
/// a word means nothing.
pub type Arguments = [u32; MAX_OPERANDS];

/// An instruction that does not branch, and reads no operand wider than a longword.
pub type Routine = fn(&mut Cpu, &Arguments) -> Outcome;

#[inline(always)]
pub const fn routine(opcode: Opcode) -> Option<Routine> {
    use Opcode::*;
    Some(match opcode {
        MOVC3 => string::move3,
        MOVC5 => string::move5,
        MOVTC => string::move_translated,
        MOVTUC => string::move_translated_until,
        CMPC3 => search::compare3,
        CMPC5 => search::compare5,
        LOCC => search::locate,
        SKPC => search::skip,
        SCANC => search::scan::<true>,
        SPANC => search::scan::<false>,
        MATCHC => search::find,
        CRC => crc::crc,
        MOVP => packed::copy,
        CMPP3 => packed::compare3,
        CMPP4 => packed::compare4,
        ADDP4 => packed::add4::<false>,
        SUBP4 => packed::add4::<true>,
        ADDP6 => packed::add6::<false>,
        SUBP6 => packed::add6::<true>,
        MULP => packed::multiply,
        DIVP => packed::divide,
        ASHP => packed::shift,
        CVTLP => packed::from_long,
        CVTPL => packed::to_long,
        CVTPS => numeric::to_separate,
        CVTSP => numeric::from_separate,
        CVTPT => numeric::to_trailing,
        CVTTP => numeric::from_trailing,
        EDITPC => edit::edit,
        INSQUE => queue::insert,
        REMQUE => queue::remove,
        INSQHI => queue::insert_relative::<false>,
        INSQTI => queue::insert_relative::<true>,
        REMQHI => queue::remove_relative::<false>,
        REMQTI => queue::remove_relative::<true>,
        PUSHR => frame::push_registers,
        POPR => frame::pop_registers,
        INDEX => control::index,
        BISPSW => control::change_psw::<true>,
        BICPSW => control::change_psw::<false>,
        MOVPSL => control::move_psl,
        PROBER => control::probe::<false>,
        PROBEW => control::probe::<true>,
        _ => return None,
    })
}

#[inline(always)]
const fn word(argument: u32) -> u32 {
    argument & 0xFFFF
}

/// Whether two ranges, each an address and a length, share a byte.
#[inline(always)]
fn overlap((a, a_len): (u32, u32), (b, b_len): (u32, u32)) -> bool {
    (a.wrapping_sub(b) < b_len || b.wrapping_sub(a) < a_len) && a_len != 0 && b_len != 0
}
