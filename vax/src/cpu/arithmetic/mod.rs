//! Which pure function computes each opcode. The general path looks them up as it runs; the fast
//! path looks them up as it is compiled, and so has them inlined.

pub mod integer;

use super::exception::Outcome;
use super::float::format::{D, F, G, H};
use super::float::instructions as float;
use super::psw::Psw;
use crate::isa::{DataType, Opcode, Operation};

/// An operand of up to 16 bytes, as it lies in memory.
pub type Bits = u128;

pub type Pair = [Bits; 2];

/// From the first two operands that are read to the one that is written. Overflow shows in V
/// alone. A function that faults has not changed the condition codes.
pub type Function = fn(Bits, Bits, &mut Psw) -> Outcome<Bits>;

/// The same for EMUL, EDIV and EMOD, which read up to three operands and write up to two.
pub type Extended = fn([Bits; 3], &mut Psw) -> Outcome<Pair>;

/// The instance of a generic function for an integer size or for a floating format.
macro_rules! instance {
    ($data:expr, integer::$name:ident $(<$first:tt>)?) => {
        match $data.size() {
            1 => integer::$name::<$($first,)? 1>,
            2 => integer::$name::<$($first,)? 2>,
            _ => integer::$name::<$($first,)? 4>,
        }
    };
    ($data:expr, float::$name:ident $(<$first:tt>)?) => {
        match $data {
            DataType::F => float::$name::<$($first,)? F>,
            DataType::D => float::$name::<$($first,)? D>,
            DataType::G => float::$name::<$($first,)? G>,
            _ => float::$name::<$($first,)? H>,
        }
    };
    ($data:expr, $name:ident) => {
        if $data.is_float() {
            instance!($data, float::$name)
        } else {
            instance!($data, integer::$name)
        }
    };
}

/// For a loop instruction, this is the function from its step and its index to the new index.
pub const fn function(opcode: Opcode) -> Option<Function> {
    use Operation::*;
    let [first, ..] = opcode.operands() else {
        return None;
    };
    let data = first.data;
    Some(match opcode.operation() {
        Add | AddInterlocked => instance!(data, add),
        Subtract => instance!(data, subtract),
        Multiply => instance!(data, multiply),
        Divide => instance!(data, divide),
        Negate => instance!(data, negate),
        Compare | Test => instance!(data, compare),
        AddCompareBranch | AddOneBranch | SubtractOneBranch => instance!(data, advance),
        Move => match data {
            DataType::Quad => integer::copy::<8>,
            DataType::Octa => integer::copy::<16>,
            _ => instance!(data, copy),
        },
        MoveAddress | Push | PushAddress => integer::copy::<4>,
        Clear => integer::clear,
        ZeroExtend => instance!(data, integer::zero_extend),
        Convert => conversion(data, opcode.operands()[1].data),
        ConvertRounded => instance!(data, float::round_to_long),
        Increment => instance!(data, integer::increment),
        Decrement => instance!(data, integer::decrement),
        AddWithCarry => integer::add_with_carry,
        SubtractWithCarry => integer::subtract_with_carry,
        BitSet => instance!(data, integer::set_bits),
        BitClear => instance!(data, integer::clear_bits),
        Xor => instance!(data, integer::flip_bits),
        BitTest => instance!(data, integer::test_bits),
        Complement => instance!(data, integer::complement),
        Rotate => integer::rotate,
        Shift if matches!(opcode, Opcode::ASHL) => integer::shift_long,
        Shift => integer::shift_quad,
        _ => return None,
    })
}

const fn conversion(from: DataType, to: DataType) -> Function {
    use DataType::{Byte, Long, Word};
    match (from, to) {
        (Byte, Word | Long) => instance!(to, integer::convert<1>),
        (Word, Byte | Long) => instance!(to, integer::convert<2>),
        (Long, Byte | Word) => instance!(to, integer::convert<4>),
        (Byte, _) => instance!(to, float::from_integer<1>),
        (Word, _) => instance!(to, float::from_integer<2>),
        (Long, _) => instance!(to, float::from_integer<4>),
        (_, Byte) => instance!(from, float::to_integer<1>),
        (_, Word) => instance!(from, float::to_integer<2>),
        (_, Long) => instance!(from, float::to_integer<4>),
        (DataType::F, _) => instance!(to, float::convert<F>),
        (DataType::D, _) => instance!(to, float::convert<D>),
        (DataType::G, _) => instance!(to, float::convert<G>),
        _ => instance!(to, float::convert<H>),
    }
}

/// [`function`] for each opcode, by its place in [`Opcode::ALL`].
pub static FUNCTIONS: [Option<Function>; Opcode::ALL.len()] = {
    let mut table = [None; _];
    let mut at = 0;
    while at < Opcode::ALL.len() {
        table[at] = function(Opcode::ALL[at]);
        at += 1;
    }
    table
};

pub const fn extended(opcode: Opcode) -> Option<Extended> {
    Some(match opcode.operation() {
        Operation::ExtendedMultiply => integer::extended_multiply,
        Operation::ExtendedDivide => integer::extended_divide,
        Operation::ExtendedModulus => instance!(opcode.operands()[0].data, float::modulus),
        _ => return None,
    })
}

/// POLY: from its argument and the bytes of its table to its result.
pub const fn polynomial(data: DataType) -> fn(Bits, &[u8], &mut Psw) -> Outcome<Bits> {
    instance!(data, float::polynomial)
}

/// Whether a loop instruction branches, given its new index.
#[inline(always)]
pub fn loop_continues(opcode: Opcode, index: Bits, limit: Bits, step: Bits) -> Outcome<bool> {
    let towards = |size: u32| {
        let [index, limit, step] = [index, limit, step].map(|bits| integer::signed(bits, size));
        if step < 0 {
            index >= limit
        } else {
            index <= limit
        }
    };
    Ok(match opcode {
        Opcode::AOBLSS => (index as i32) < limit as i32,
        Opcode::AOBLEQ => index as i32 <= limit as i32,
        Opcode::SOBGTR => index as i32 > 0,
        Opcode::SOBGEQ => index as i32 >= 0,
        Opcode::ACBB => towards(1),
        Opcode::ACBW => towards(2),
        Opcode::ACBL => towards(4),
        Opcode::ACBF => float::towards::<F>(index, limit, step)?,
        Opcode::ACBD => float::towards::<D>(index, limit, step)?,
        Opcode::ACBG => float::towards::<G>(index, limit, step)?,
        _ => float::towards::<H>(index, limit, step)?,
    })
}
