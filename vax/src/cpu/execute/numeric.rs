//! Conversions between packed decimal and strings of ASCII digits, whose sign is either a
//! separate leading byte or part of the trailing digit.

use super::Arguments;
use super::packed::{Packed, digit_count, finish, is_minus, note_overlap, set_codes};
use super::string::TABLE_SIZE;
use crate::cpu::decimal::Decimal;
use crate::cpu::exception::{ExceptionKind::ReservedOperand, Outcome};
use crate::cpu::state::Cpu;

#[inline(always)]
fn spell(digits: u128, text: &mut [u8]) {
    for (sixteen, digits) in text.rchunks_mut(16).zip([digits, digits >> 64]) {
        let mut digits = digits as u64;
        for byte in sixteen.iter_mut().rev() {
            *byte = b'0' + (digits & 15) as u8;
            digits >>= 4;
        }
    }
}

#[inline(always)]
fn parse(text: &[u8]) -> Outcome<u128> {
    text.iter().try_fold(0, |digits, byte| match byte {
        b'0'..=b'9' => Ok(digits << 4 | u128::from(byte & 15)),
        _ => Err(ReservedOperand),
    })
}

#[inline(always)]
pub fn to_separate(cpu: &mut Cpu, &[from_len, from, to_len, to, ..]: &Arguments) -> Outcome {
    let (source, count) = (Packed::new(cpu, from_len, from)?, digit_count(cpu, to_len)?);
    let number = source.load(cpu)?;
    cpu.will_write(to, count + 1)?;
    let text = cpu.state.memory.opened(to, count + 1);
    text[0] = if number.is_below_zero() { b'-' } else { b'+' };
    spell(number.digits, &mut text[1..]);
    set_codes(cpu, number, number.fitted(count).1);
    note_overlap(cpu, source.range(), (to, count + 1));
    finish(cpu, [from, to])
}

#[inline(always)]
pub fn from_separate(cpu: &mut Cpu, &[from_len, from, to_len, to, ..]: &Arguments) -> Outcome {
    let (count, destination) = (digit_count(cpu, from_len)?, Packed::new(cpu, to_len, to)?);
    cpu.report_read(from, count + 1);
    let number = match cpu.state.memory.read(from, count + 1)? {
        [b'+' | b' ', digits @ ..] => Decimal::new(false, parse(digits)?),
        [b'-', digits @ ..] => Decimal::new(true, parse(digits)?),
        _ => return Err(ReservedOperand),
    };
    destination.store(cpu, number)?;
    note_overlap(cpu, (from, count + 1), destination.range());
    finish(cpu, [from, to])
}

#[inline(always)]
pub fn to_trailing(cpu: &mut Cpu, &[from_len, from, table, to_len, to, _]: &Arguments) -> Outcome {
    let (source, count) = (Packed::new(cpu, from_len, from)?, digit_count(cpu, to_len)?);
    let number = source.load(cpu)?;
    if count > 0 {
        let digit_and_sign = cpu.state.memory.get(from + source.digits / 2, 1) as u32;
        let last = cpu.read_byte(table.wrapping_add(digit_and_sign))?;
        cpu.will_write(to, count)?;
        let text = cpu.state.memory.opened(to, count);
        spell(number.digits, text);
        text[count as usize - 1] = last;
    }
    set_codes(cpu, number, number.fitted(count).1);
    note_overlap(cpu, source.range(), (to, count));
    note_overlap(cpu, (table, TABLE_SIZE), (to, count));
    finish(cpu, [from, to])
}

#[inline(always)]
pub fn from_trailing(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    let &[from_len, from, table, to_len, to, _] = arguments;
    let (count, destination) = (digit_count(cpu, from_len)?, Packed::new(cpu, to_len, to)?);
    cpu.report_read(from, count);
    let mut number = Decimal::default();
    if let [leading @ .., last] = cpu.state.memory.read(from, count)? {
        let (leading, entry) = (parse(leading)?, table.wrapping_add((*last).into()));
        let digit_and_sign = cpu.read_byte(entry)?;
        let (digit @ ..=9, Some(negative)) = (digit_and_sign >> 4, is_minus(digit_and_sign & 15))
        else {
            return Err(ReservedOperand);
        };
        number = Decimal::new(negative, leading << 4 | u128::from(digit));
    }
    destination.store(cpu, number)?;
    note_overlap(cpu, (from, count), destination.range());
    note_overlap(cpu, (table, TABLE_SIZE), destination.range());
    finish(cpu, [from, to])
}
