//! Integer and logical instructions, as pure functions of operands and condition codes.
//!
//! `N` is the size in bytes. Whatever lies above it, in an operand or a result, means nothing.
//! Operands come in the instruction's order, so `subtract(a, b)` is `b - a`.

use super::{Bits, Pair};
use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::psw::Psw;

#[inline(always)]
pub const fn signed(bits: Bits, size: u32) -> i32 {
    let unused = 32 - 8 * size;
    (bits as i32) << unused >> unused
}

#[inline(always)]
pub const fn unsigned(bits: Bits, size: u32) -> u32 {
    bits as u32 & u32::MAX >> (32 - 8 * size)
}

/// A stand-in for a wide value that has the same sign and is zero only when it is.
#[inline(always)]
fn sign_of(bits: Bits, size: u32) -> i32 {
    match size {
        8 => (bits >> 32) as i32 | i32::from(bits as u32 != 0),
        16 => (bits >> 96) as i32 | i32::from(bits != 0),
        _ => signed(bits, size),
    }
}

/// Sets the codes from an exact result, which overflows if it does not fit `N` bytes.
#[inline(always)]
fn narrow<const N: u32>(exact: i64, carry: bool, psw: &mut Psw) -> Outcome<Bits> {
    let result = signed(exact as Bits, N);
    psw.set_computed(result, i64::from(result) != exact, carry);
    Ok((result as u32).into())
}

/// A byte or word moved to the top of a longword, where it overflows and carries as one does.
#[inline(always)]
const fn raised<const N: u32>(bits: Bits) -> u32 {
    (bits as u32) << (32 - 8 * N)
}

#[inline(always)]
pub fn copy<const N: u32>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    psw.set_moved(sign_of(a, N));
    Ok(a)
}

#[inline(always)]
pub fn clear(_: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<4>(0, 0, psw)
}

#[inline(always)]
pub fn zero_extend<const N: u32>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<4>(unsigned(a, N).into(), 0, psw)
}

#[inline(always)]
pub fn convert<const FROM: u32, const TO: u32>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    narrow::<TO>(signed(a, FROM).into(), false, psw)
}

#[inline(always)]
pub fn add<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let (a, b) = (raised::<N>(a), raised::<N>(b));
    let (sum, overflow) = (b as i32).overflowing_add(a as i32);
    psw.set_computed(sum, overflow, b.overflowing_add(a).1);
    Ok((sum as u32 >> (32 - 8 * N)).into())
}

#[inline(always)]
pub fn subtract<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let (a, b) = (raised::<N>(a), raised::<N>(b));
    let (difference, overflow) = (b as i32).overflowing_sub(a as i32);
    psw.set_computed(difference, overflow, b < a);
    Ok((difference as u32 >> (32 - 8 * N)).into())
}

/// The addition of a loop instruction, which leaves C alone.
#[inline(always)]
pub fn advance<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let carry = psw.c;
    let sum = add::<N>(a, b, psw);
    psw.c = carry;
    sum
}

#[inline(always)]
pub fn increment<const N: u32>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    add::<N>(1, a, psw)
}

#[inline(always)]
pub fn decrement<const N: u32>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    subtract::<N>(1, a, psw)
}

#[inline(always)]
pub fn negate<const N: u32>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    subtract::<N>(a, 0, psw)
}

#[inline(always)]
pub fn add_with_carry(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let carry = u64::from(a as u32) + u64::from(b as u32) + u64::from(psw.c) > u32::MAX.into();
    let sum = i64::from(a as i32) + i64::from(b as i32) + i64::from(psw.c);
    narrow::<4>(sum, carry, psw)
}

#[inline(always)]
pub fn subtract_with_carry(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let borrow = u64::from(b as u32) < u64::from(a as u32) + u64::from(psw.c);
    let difference = i64::from(b as i32) - i64::from(a as i32) - i64::from(psw.c);
    narrow::<4>(difference, borrow, psw)
}

#[inline(always)]
pub fn multiply<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let product = i64::from(signed(a, N)) * i64::from(signed(b, N));
    narrow::<N>(product, false, psw)
}

/// Division by zero sets the codes for its trap, whose result is the dividend.
#[inline(always)]
pub fn divide<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let dividend = signed(b, N);
    match signed(a, N) {
        0 => {
            psw.set_computed(dividend, true, false);
            Err(ExceptionKind::IntegerDivideByZero)
        }
        -1 => narrow::<N>(-i64::from(dividend), false, psw),
        divisor => narrow::<N>((dividend / divisor).into(), false, psw),
    }
}

#[inline(always)]
pub fn set_bits<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<N>(b | a, 0, psw)
}

#[inline(always)]
pub fn clear_bits<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<N>(b & !a, 0, psw)
}

#[inline(always)]
pub fn flip_bits<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<N>(b ^ a, 0, psw)
}

#[inline(always)]
pub fn test_bits<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<N>(b & a, 0, psw)
}

#[inline(always)]
pub fn complement<const N: u32>(a: Bits, _: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<N>(!a, 0, psw)
}

#[inline(always)]
pub fn compare<const N: u32>(a: Bits, b: Bits, psw: &mut Psw) -> Outcome<Bits> {
    psw.set_compared(signed(a, N), signed(b, N));
    Ok(0)
}

#[inline(always)]
pub fn rotate(count: Bits, value: Bits, psw: &mut Psw) -> Outcome<Bits> {
    copy::<4>((value as u32).rotate_left(count as u32 % 32).into(), 0, psw)
}

#[inline(always)]
pub fn shift_long(count: Bits, value: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let value = i64::from(value as i32);
    let exact = match count as i8 {
        left @ 0.. => value << left.min(32),
        right => value >> right.unsigned_abs().min(32),
    };
    narrow::<4>(exact, false, psw)
}

#[inline(always)]
pub fn shift_quad(count: Bits, value: Bits, psw: &mut Psw) -> Outcome<Bits> {
    let value = value as i64;
    let (result, overflow) = match count as i8 {
        64.. => (0, value != 0),
        left @ 0.. => (value << left, value << left >> left != value),
        right => (value >> right.unsigned_abs().min(63), false),
    };
    let result = Bits::from(result as u64);
    psw.set_computed(sign_of(result, 8), overflow, false);
    Ok(result)
}

#[inline(always)]
pub fn extended_multiply([a, b, addend]: [Bits; 3], psw: &mut Psw) -> Outcome<Pair> {
    let long = |bits: Bits| i64::from(bits as i32);
    let result = Bits::from((long(a) * long(b) + long(addend)) as u64);
    psw.set_computed(sign_of(result, 8), false, false);
    Ok([result, 0])
}

/// Division by zero sets the codes for its trap, whose results are those of an overflow: the low
/// half of the dividend, and no remainder.
#[inline(always)]
pub fn extended_divide([divisor, dividend, _]: [Bits; 3], psw: &mut Psw) -> Outcome<Pair> {
    let (divisor, whole) = (i64::from(divisor as i32), dividend as i64);
    if let Some(Ok(quotient)) = whole.checked_div(divisor).map(i32::try_from) {
        psw.set_computed(quotient, false, false);
        return Ok([quotient as u32, (whole % divisor) as u32].map(Bits::from));
    }
    psw.set_computed(dividend as i32, true, false);
    match divisor {
        0 => Err(ExceptionKind::IntegerDivideByZero),
        _ => Ok([dividend, 0]),
    }
}
