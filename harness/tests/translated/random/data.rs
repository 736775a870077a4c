//! The memory that a random program works on.
//!
//! Shared memory is at the same address on both sides, so pointers into it can be compared. Statics
//! are not, so a program keeps their addresses out of its results, and copies their values out.

use std::collections::BTreeMap;
use std::ops::Range;

use fastrand::Rng;
use vaxeq_vax::isa::{AP, DataType, SP};

use crate::bench::{MEMORY, State};

pub const SHARED: Range<u32> = MEMORY.start..MEMORY.start + 0x8000;
/// Random bytes, which R9 points into the middle of.
pub const POOL: u32 = SHARED.start + 0x4000;
pub const POOL_SIZE: u32 = 0x200;
/// Four addresses in the pool.
pub const POINTERS: u32 = SHARED.start;
pub const ARGUMENTS: u32 = SHARED.start + 0x20;
pub const ARGUMENT_COUNT: u32 = 3;
/// Where a program leaves its registers and statics.
pub const RESULTS: u32 = SHARED.start + 0x400;
/// The address and the digits of each packed decimal string.
pub const PACKED: [(u32, u32); 6] = {
    let at = SHARED.start + 0x100;
    [
        (at, 1),
        (at + 16, 6),
        (at + 32, 9),
        (at + 48, 15),
        (at + 64, 18),
        (at + 80, 31),
    ]
};

/// A program's statics, in order: name, directive and type. A read across labels ends in `ARRAY`.
pub const STATICS: [(&str, &str, DataType); 10] = [
    ("F", ".F_FLOATING", DataType::F),
    ("D", ".D_FLOATING", DataType::D),
    ("G", ".G_FLOATING", DataType::G),
    ("H", ".H_FLOATING", DataType::H),
    ("B", ".BYTE", DataType::Byte),
    ("W", ".WORD", DataType::Word),
    ("L", ".LONG", DataType::Long),
    ("M", ".LONG", DataType::Long),
    ("Q", ".QUAD", DataType::Quad),
    ("O", ".OCTA", DataType::Octa),
];
pub const ARRAY_SIZE: u32 = 64;

/// A longword that is often small or at the edge of some width.
pub fn value(rng: &mut Rng) -> u32 {
    match rng.u32(..8) {
        0 | 1 => rng.u32(..4),
        2 => rng.i32(-130..130) as u32,
        3 | 4 => [1 << 7, 1 << 8, 1 << 15, 1 << 16, 1 << 31, 0u32][rng.usize(..6)]
            .wrapping_sub(rng.u32(..2)),
        _ => rng.u32(..),
    }
}

/// A constant of this type, as MACRO writes it.
pub fn constant(rng: &mut Rng, data: DataType) -> String {
    match data {
        DataType::Byte => (value(rng) as i8).to_string(),
        DataType::Word => (value(rng) as i16).to_string(),
        DataType::Long if rng.bool() => (value(rng) as i32).to_string(),
        DataType::Long => format!("^X{:X}", value(rng)),
        DataType::Quad | DataType::Octa => format!("^X{:X}{:08X}", value(rng), value(rng)),
        _ if rng.bool() => format!("{:?}", f64::from(rng.i32(-16..80)) / 4.0),
        _ => format!("{}.{}E{}", rng.i32(-9..10), rng.u32(..), rng.i32(-4..6)),
    }
}

fn packed(rng: &mut Rng, length: u32) -> Vec<u8> {
    let significant = rng.u32(1..=length);
    let digit = |place| if place < significant { rng.u8(..10) } else { 0 };
    let mut nibbles: Vec<u8> = (0..length | 1).rev().map(digit).collect();
    nibbles.push(rng.u8(10..16));
    nibbles
        .chunks(2)
        .map(|pair| pair[0] << 4 | pair[1])
        .collect()
}

pub fn starting_state(rng: &mut Rng) -> State {
    let mut memory = BTreeMap::new();
    let mut put = |address: u32, longwords: Vec<u32>| {
        memory.extend((address..).zip(longwords.into_iter().flat_map(u32::to_le_bytes)));
    };
    put(POOL, (0..POOL_SIZE / 4).map(|_| value(rng)).collect());
    put(
        POINTERS,
        (0..4).map(|_| POOL + rng.u32(..POOL_SIZE / 2)).collect(),
    );
    put(ARGUMENTS, vec![ARGUMENT_COUNT]);
    put(
        ARGUMENTS + 4,
        (0..ARGUMENT_COUNT).map(|_| value(rng)).collect(),
    );
    for (address, length) in PACKED {
        memory.extend((address..).zip(packed(rng, length)));
    }
    let mut registers = [0; 16].map(|_| value(rng));
    registers[usize::from(AP)] = ARGUMENTS;
    registers[usize::from(SP)] = MEMORY.end - 0x100;
    State {
        registers,
        psw: 0,
        memory,
    }
}
