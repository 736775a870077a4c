//! Packed-decimal strings in memory, and the instructions that compute with them.

use super::{Arguments, overlap, word};
use crate::cpu::decimal::{Decimal, has_invalid_digit, low_digits};
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::memory::Memory;
use crate::cpu::psw::DV;
use crate::cpu::state::Cpu;

const MAX_DIGITS: u32 = 31;
/// The most that fit 64 bits. Code that is compiled for no more is much shorter.
const MAX_HURRIED_DIGITS: u32 = 15;
const PLUS: u8 = 0xC;
const MINUS: u8 = 0xD;

/// The length operand of a decimal string.
#[inline(always)]
pub fn digit_count(cpu: &Cpu, len: u32) -> Outcome<u32> {
    let most = if cpu.hurried {
        MAX_HURRIED_DIGITS
    } else {
        MAX_DIGITS
    };
    match word(len) <= most {
        true => Ok(word(len)),
        false => Err(ExceptionKind::ReservedOperand),
    }
}

/// Whether a sign nibble is minus, if it is a sign at all.
#[inline(always)]
pub fn is_minus(nibble: u8) -> Option<bool> {
    (nibble > 9).then_some(nibble == MINUS || nibble == 0xB)
}

#[derive(Clone, Copy)]
pub struct Packed {
    pub digits: u32,
    pub address: u32,
}

/// The sizes of the pieces in which up to eight bytes are moved. No byte outside the string is
/// touched, and loads match stores, so the host can pass a result straight to the next instruction.
const PIECES: [u32; 4] = [1, 2, 4, 8];

/// Up to eight bytes, most significant first.
#[inline(always)]
fn get_short(memory: &Memory, mut address: u32, len: u32) -> u64 {
    let mut value = 0u64;
    for size in PIECES.into_iter().rev() {
        if len & size != 0 {
            let piece = (memory.get(address, size) as u64).swap_bytes() >> (64 - 8 * size);
            (value, address) = (value.unbounded_shl(8 * size) | piece, address + size);
        }
    }
    value
}

#[inline(always)]
fn put_short(memory: &mut Memory, address: u32, len: u32, mut value: u64) {
    let mut end = address + len;
    for size in PIECES {
        if len & size != 0 {
            end -= size;
            memory.put(end, size, (value << (64 - 8 * size)).swap_bytes().into());
            value = value.unbounded_shr(8 * size);
        }
    }
}

impl Packed {
    #[inline(always)]
    pub fn new(cpu: &Cpu, len: u32, address: u32) -> Outcome<Self> {
        let digits = digit_count(cpu, len)?;
        Ok(Self { digits, address })
    }

    /// Its address and its length in bytes.
    #[inline(always)]
    pub fn range(self) -> (u32, u32) {
        (self.address, self.digits / 2 + 1)
    }

    #[inline(always)]
    pub fn load(self, cpu: &mut Cpu) -> Outcome<Decimal> {
        let (address, len) = self.range();
        cpu.will_read(address, len)?;
        let memory = &cpu.state.memory;
        let nibbles = match len.saturating_sub(8) {
            0 => get_short(memory, address, len).into(),
            head => {
                let tail = (memory.get(address + head, 8) as u64).swap_bytes();
                u128::from(get_short(memory, address, head)) << 64 | u128::from(tail)
            }
        };
        let (sign, digits) = (is_minus(nibbles as u8 & 15), nibbles >> 4);
        let number = Decimal::new(sign == Some(true), digits & low_digits(self.digits));
        if sign.is_none() || has_invalid_digit(digits) || number.digits != digits {
            cpu.unpredictable("a packed decimal string has an invalid nibble");
        }
        Ok(number)
    }

    /// Stores as much of a number as fits, and sets the condition codes.
    #[inline(always)]
    pub fn store(self, cpu: &mut Cpu, number: Decimal) -> Outcome {
        let (address, len) = self.range();
        cpu.will_write(address, len)?;
        let (number, overflow) = number.fitted(self.digits);
        let sign = if number.negative { MINUS } else { PLUS };
        let (memory, nibbles) = (&mut cpu.state.memory, number.digits << 4 | u128::from(sign));
        match len.saturating_sub(8) {
            0 => put_short(memory, address, len, nibbles as u64),
            head => {
                put_short(memory, address, head, (nibbles >> 64) as u64);
                memory.put(address + head, 8, (nibbles as u64).swap_bytes().into());
            }
        }
        set_codes(cpu, number, overflow);
        Ok(())
    }
}

#[inline(always)]
pub fn set_codes(cpu: &mut Cpu, number: Decimal, overflow: bool) {
    let psw = &mut cpu.state.psw;
    psw.set_codes(number.is_below_zero(), number.digits == 0, overflow, false);
}

#[inline(always)]
pub fn note_overlap(cpu: &mut Cpu, source: (u32, u32), destination: (u32, u32)) {
    if overlap(source, destination) {
        cpu.unpredictable("a decimal result overlaps another operand");
    }
}

/// Leaves the addresses of the strings in R1, R3 and R5, and raises the overflow trap if it is due.
#[inline(always)]
pub fn finish<const N: usize>(cpu: &mut Cpu, addresses: [u32; N]) -> Outcome {
    for (n, address) in (0..).zip(addresses) {
        cpu.state.slots[2 * n] = 0;
        cpu.state.slots[2 * n + 1] = address;
    }
    trap_overflow(cpu)
}

#[inline(always)]
pub fn trap_overflow(cpu: &Cpu) -> Outcome {
    match cpu.state.psw.enabled(DV) && cpu.state.psw.v {
        true => Err(ExceptionKind::DecimalOverflow),
        false => Ok(()),
    }
}

#[inline(always)]
pub fn copy(cpu: &mut Cpu, &[len, from, to, ..]: &Arguments) -> Outcome {
    let (source, destination) = (Packed::new(cpu, len, from)?, Packed::new(cpu, len, to)?);
    let (number, carry) = (source.load(cpu)?, cpu.state.psw.c);
    destination.store(cpu, number)?;
    cpu.state.psw.c = carry;
    note_overlap(cpu, source.range(), destination.range());
    finish(cpu, [from, to])
}

#[inline(always)]
pub fn compare3(cpu: &mut Cpu, &[len, left, right, ..]: &Arguments) -> Outcome {
    compare4(cpu, &[len, left, len, right, 0, 0])
}

#[inline(always)]
pub fn compare4(cpu: &mut Cpu, &[left_len, left, right_len, right, ..]: &Arguments) -> Outcome {
    let (left, right) = (
        Packed::new(cpu, left_len, left)?,
        Packed::new(cpu, right_len, right)?,
    );
    let order = left.load(cpu)?.compare(right.load(cpu)?);
    cpu.report_strings(left.range(), right.range());
    cpu.state.psw.set_computed(order as i32, false, false);
    finish(cpu, [left.address, right.address])
}

#[inline(always)]
fn sum<const SUBTRACT: bool>(first: Decimal, second: Decimal) -> Decimal {
    second.plus(if SUBTRACT { first.negated() } else { first })
}

#[inline(always)]
pub fn add4<const SUBTRACT: bool>(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    let &[from_len, from, to_len, to, ..] = arguments;
    let (source, destination) = (
        Packed::new(cpu, from_len, from)?,
        Packed::new(cpu, to_len, to)?,
    );
    let result = sum::<SUBTRACT>(source.load(cpu)?, destination.load(cpu)?);
    destination.store(cpu, result)?;
    note_overlap(cpu, source.range(), destination.range());
    finish(cpu, [from, to])
}

/// An instruction with two sources and a result; there is none for a division by zero.
#[inline(always)]
fn combine(
    cpu: &mut Cpu,
    &[first_len, first, second_len, second, to_len, to]: &Arguments,
    operation: impl FnOnce(Decimal, Decimal) -> Option<Decimal>,
) -> Outcome {
    let (first, second) = (
        Packed::new(cpu, first_len, first)?,
        Packed::new(cpu, second_len, second)?,
    );
    let destination = Packed::new(cpu, to_len, to)?;
    let Some(result) = operation(first.load(cpu)?, second.load(cpu)?) else {
        cpu.unpredictable("a decimal division by zero leaves no result");
        return Err(ExceptionKind::DecimalDivideByZero);
    };
    destination.store(cpu, result)?;
    note_overlap(cpu, first.range(), destination.range());
    note_overlap(cpu, second.range(), destination.range());
    finish(cpu, [first.address, second.address, to])
}

#[inline(always)]
pub fn add6<const SUBTRACT: bool>(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    combine(cpu, arguments, |a, b| Some(sum::<SUBTRACT>(a, b)))
}

#[inline(always)]
pub fn multiply(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    combine(cpu, arguments, |a, b| Some(a.times(b)))
}

#[inline(always)]
pub fn divide(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    combine(cpu, arguments, |divisor, dividend| dividend.over(divisor))
}

#[inline(always)]
pub fn shift(cpu: &mut Cpu, &[count, from_len, from, round, to_len, to]: &Arguments) -> Outcome {
    let (source, destination) = (
        Packed::new(cpu, from_len, from)?,
        Packed::new(cpu, to_len, to)?,
    );
    let result = source.load(cpu)?.shifted(count as i8, round as u8 & 15);
    destination.store(cpu, result)?;
    if round as u8 > 9 {
        cpu.unpredictable("the rounding operand of ASHP is not a digit");
    }
    note_overlap(cpu, source.range(), destination.range());
    finish(cpu, [from, to])
}

#[inline(always)]
pub fn from_long(cpu: &mut Cpu, &[value, len, to, ..]: &Arguments) -> Outcome {
    let value = value as i32;
    let number = Decimal::from_binary(value < 0, value.unsigned_abs().into());
    Packed::new(cpu, len, to)?.store(cpu, number)?;
    finish(cpu, [0, to])
}

#[inline(always)]
pub fn to_long(cpu: &mut Cpu, &[len, from, ..]: &Arguments) -> Outcome {
    let number = Packed::new(cpu, len, from)?.load(cpu)?;
    let exact = number.magnitude() as i128 * if number.negative { -1 } else { 1 };
    let result = exact as i32;
    cpu.set_registers([0, from, 0, 0]);
    cpu.result = Some(result as u32);
    let psw = &mut cpu.state.psw;
    psw.set_computed(result, i128::from(result) != exact, false);
    match psw.overflow_traps() {
        true => Err(ExceptionKind::IntegerOverflow),
        false => Ok(()),
    }
}
