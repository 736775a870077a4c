//! Makes up numbers and the contents of memory.

use std::ops::Range;

use fastrand::Rng;
use vaxeq_vax::asm::StatementKind;
use vaxeq_vax::cpu::float;
use vaxeq_vax::isa::DataType;

use super::sort::Sort;
use crate::behaviour::contract::{Contract, Interface};
use crate::behaviour::trial::Buffer;

const EDGES: [u32; 16] = [
    0,
    0,
    1,
    32,
    64,
    0x7F,
    0x80,
    0xFF,
    0x100,
    0x7FFF,
    0x8000,
    0xFFFF,
    0x1_0000,
    0x7FFF_FFFF,
    0x8000_0000,
    0x8000_0000,
];
const LENGTHS: [u32; 9] = [255, 256, 257, 32767, 32768, 32769, 65535, 65536, 65537];
const CHARACTERS: &[u8] =
    b"\0\t\n\r  !\"#$%&'()*+,,--../09::;<=>?@AZ[\\]^_`az{|}~\x7F\x80\xA0\xC0\xE9\xFF";

/// Few enough bits that sums and products are exact, where VAX and IEEE rounding would part.
const FLOAT_BITS: i32 = 10;
/// A few D and G numbers have more than a C `float` holds. The product of two is still exact.
const DOUBLE_BITS: i32 = 26;

pub struct Values {
    pub rng: Rng,
    /// Those of the routine and of its assumptions.
    constants: Vec<u32>,
    /// The module's strings, and those that it has been seen to compare.
    words: Vec<Vec<u8>>,
    has_floats: bool,
}

impl Values {
    pub fn new(contract: &Contract, interface: &Interface, seed: u64) -> Self {
        let mut constants = interface.reach.constants.clone();
        constants.extend(
            interface
                .assume
                .iter()
                .chain(interface.waivers.iter().flatten())
                .flat_map(|each| each.numbers()),
        );
        constants.push(0);
        let assembly = contract.code.assembly;
        let texts = assembly
            .statements
            .iter()
            .filter(|statement| matches!(statement.kind, StatementKind::Text { .. }));
        let words = texts
            .map(|statement| assembly.bytes(statement))
            .filter(|text| text.len() <= 16)
            .take(256);
        let has_floats = [DataType::F, DataType::D]
            .into_iter()
            .any(|format| contract.code.uses(format));
        Self {
            rng: Rng::with_seed(seed),
            constants,
            words: words.map(<[u8]>::to_vec).collect(),
            has_floats,
        }
    }

    pub fn one_in(&mut self, chances: u32) -> bool {
        self.rng.u32(..chances) == 0
    }

    pub fn pick<'a, T>(&mut self, from: &'a [T]) -> Option<&'a T> {
        (!from.is_empty()).then(|| &from[self.rng.usize(..from.len())])
    }

    pub fn learn_word(&mut self, word: &[u8]) {
        if self.words.len() < 512
            && !word.is_empty()
            && !self.words.iter().any(|known| known == word)
        {
            self.words.push(word.to_vec());
        }
    }

    /// 0, 1 or -1, mostly 0.
    pub fn nudge(&mut self) -> u32 {
        [0, 0, 1, u32::MAX][self.rng.usize(..4)]
    }

    pub fn small(&mut self) -> u32 {
        let bound = [3, 9, 20, 70][self.rng.usize(..4)];
        self.rng.u32(..bound)
    }

    pub fn length_edge(&mut self) -> u32 {
        LENGTHS[self.rng.usize(..LENGTHS.len())]
    }

    /// A new value for an integer of `size` bytes that was `old`.
    pub fn number(&mut self, old: u32, size: u32) -> u32 {
        let bits = 8 * size.min(4);
        let either_sign = |rng: &mut Rng, value: u32| {
            if rng.u8(..3) == 0 {
                value.wrapping_neg()
            } else {
                value
            }
        };
        match self.rng.u8(..32) {
            0..6 => self.small(),
            6..8 => self.small().wrapping_neg(),
            8..14 => {
                let edge = EDGES[self.rng.usize(..EDGES.len())].wrapping_add(self.nudge());
                either_sign(&mut self.rng, edge)
            }
            14..18 => {
                self.constants[self.rng.usize(..self.constants.len())].wrapping_add(self.nudge())
            }
            18..20 => self.character().into(),
            20..24 => {
                let value = self.rng.u32(..) >> (32 - bits) >> self.rng.u32(..bits);
                either_sign(&mut self.rng, value)
            }
            24 => old.wrapping_add(self.rng.u32(..9)).wrapping_sub(4),
            25..27 => old ^ 1 << self.rng.u32(..bits),
            // The low word or byte at an edge, with anything above it.
            27 => {
                self.rng.u32(..) << [8, 16][self.rng.usize(..2)]
                    | EDGES[self.rng.usize(..12)].wrapping_sub(self.rng.u32(..2)) & 0xFFFF
            }
            28 if self.has_floats => self.float(DataType::F) as u32,
            29 => {
                let power = 10u32.pow(self.rng.u32(1..10)).wrapping_add(self.nudge());
                either_sign(&mut self.rng, power)
            }
            _ => self.rng.u32(..),
        }
    }

    fn character(&mut self) -> u8 {
        if self.rng.bool() {
            self.rng.alphanumeric() as u8
        } else {
            CHARACTERS[self.rng.usize(..CHARACTERS.len())]
        }
    }

    pub fn float(&mut self, format: DataType) -> u128 {
        let size = match self.rng.u8(..4) {
            0 => f64::from(self.small()) / 2.0,
            1 if format.size() > 4 && self.one_in(4) => {
                f64::from(self.rng.u32(1..1 << DOUBLE_BITS)) * 2f64.powi(self.rng.i32(-26..-10))
            }
            _ => f64::from(self.rng.u32(1..1 << FLOAT_BITS)) * 2f64.powi(self.rng.i32(-14..10)),
        };
        float::from_f64(format, if self.one_in(3) { -size } else { size }).unwrap_or(0)
    }

    /// A number near `bits` on which C's floating point and the VAX's can be expected to agree.
    pub fn tame_float(&mut self, format: DataType, bits: u64) -> u64 {
        let value = float::to_f64(format, bits.into())
            .filter(|value| *value == 0.0 || (1e-5..1e10).contains(&value.abs()));
        match value {
            None => self.float(format) as u64,
            Some(0.0) => 0,
            Some(_) if self.constants.contains(&(bits as u32)) && format == DataType::F => bits,
            Some(value) => {
                let with_bits =
                    |count: i32| f64::from_bits(value.to_bits() & u64::MAX << (53 - count));
                let is_wide = format.size() > 4 && with_bits(DOUBLE_BITS) == value;
                let kept = with_bits(if is_wide { DOUBLE_BITS } else { FLOAT_BITS + 2 });
                float::from_f64(format, kept).unwrap_or(0) as u64
            }
        }
    }

    pub fn fill_as(&mut self, sort: Sort, bytes: &mut [u8]) {
        match sort {
            Sort::Float(format) => bytes
                .iter_mut()
                .zip(self.float(format).to_le_bytes())
                .for_each(|(byte, new)| *byte = new),
            Sort::Packed => self.packed(bytes),
            Sort::Digits => {
                let most = [b'0', b'9', b'9'][self.rng.usize(..3)];
                bytes.fill_with(|| self.rng.u8(b'0'..=most));
                if let (Some(first), true) = (bytes.first_mut(), self.rng.bool()) {
                    *first = b"+- "[self.rng.usize(..3)];
                }
            }
            Sort::Text if self.rng.bool() => self.text(bytes),
            Sort::Integer | Sort::Text => self.fill(bytes),
        }
    }

    /// Adds bytes to a buffer until it has these offsets.
    pub fn grow(&mut self, buffer: &mut Buffer, wanted: Range<i32>) {
        let had = buffer.extent();
        buffer.cover(wanted);
        let (before, rest) = buffer
            .bytes
            .split_at_mut((had.start + buffer.lead as i32) as usize);
        [before, &mut rest[had.len()..]]
            .into_iter()
            .filter(|new| !new.is_empty())
            .for_each(|new| self.fill(new));
    }

    /// Fills memory whose use is unknown.
    pub fn fill(&mut self, bytes: &mut [u8]) {
        const PATTERN: usize = 509;
        let (first, rest) = bytes.split_at_mut(bytes.len().min(PATTERN));
        match self.rng.u8(..16) {
            0 => first.fill(0),
            1 => first.fill(self.character()),
            style @ 2..8 => {
                let size = [4, 4, 4, 4, 2, 1][usize::from(style - 2)];
                for element in first.chunks_mut(size) {
                    let value = if style % 3 == 1 {
                        self.small()
                    } else {
                        self.number(0, size as u32)
                    };
                    element.copy_from_slice(&value.to_le_bytes()[..element.len()]);
                }
            }
            8..12 => self.text(first),
            12 => self.fill_as(Sort::Digits, first),
            _ => self.rng.fill(first),
        }
        rest.chunks_mut(PATTERN)
            .for_each(|copy| copy.copy_from_slice(&first[..copy.len()]));
    }

    fn text(&mut self, mut bytes: &mut [u8]) {
        let plain = self.rng.bool();
        while !bytes.is_empty() {
            let (piece, rest) = bytes.split_at_mut(self.rng.usize(1..=bytes.len().min(10)));
            match self.rng.u8(..8) {
                0..2 => piece.fill_with(|| self.rng.uppercase() as u8),
                2 => piece.fill_with(|| self.rng.lowercase() as u8),
                3 => piece.fill_with(|| self.rng.digit(10) as u8),
                4 => piece.fill(b' '),
                5 if !self.words.is_empty() => {
                    piece.fill(b' ');
                    piece
                        .iter_mut()
                        .zip(&self.words[self.rng.usize(..self.words.len())])
                        .for_each(|(byte, new)| *byte = *new);
                }
                _ if plain => piece.fill_with(|| self.rng.u8(b' '..=b'~')),
                _ => piece.fill_with(|| self.character()),
            }
            bytes = rest;
        }
    }

    /// A valid packed decimal number. Its first digit is often zero, as an even count of digits needs.
    fn packed(&mut self, bytes: &mut [u8]) {
        let zeros = if self.one_in(3) {
            self.rng.usize(..2)
        } else {
            self.rng.usize(..=2 * bytes.len())
        };
        let least = if self.one_in(6) { 9 } else { 0 };
        let mut digits = (0..).map(|place| {
            if place < zeros {
                0
            } else {
                self.rng.u8(least..=9)
            }
        });
        bytes.fill_with(|| {
            digits
                .by_ref()
                .take(2)
                .fold(0, |byte, digit| byte << 4 | digit)
        });
        if let Some(last) = bytes.last_mut() {
            *last = *last & 0xF0 | [12, 12, 12, 13, 13, 10, 11, 14, 15][self.rng.usize(..9)];
        }
    }
}
