//! Sets of the things whose liveness is tracked: parts of registers, flags and stack slots.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

/// R0 to R11. AP, FP and SP always live in the machine state.
const REGISTERS: u8 = 12;
const FLAG_SHIFT: u32 = 36;
const SLOT_SHIFT: u32 = 40;

/// A longword that can be a C variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    Register(u8),
    /// A longword that the routine has pushed: 0 is the first.
    Slot(u8),
}

/// A register has three parts, since bytes and words are written alone: two bytes and a word.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Set(u64);

impl Set {
    pub const SLOTS: u8 = 24;
    pub const EMPTY: Self = Self(0);
    pub const REGISTERS: Self = Self::registers(0xFFF);
    pub const FLAGS: Self = Self::flags(15);
    pub const ALL: Self = Self(Self::REGISTERS.0 | Self::FLAGS.0);

    /// Whole registers, one for each bit.
    pub const fn registers(mask: u16) -> Self {
        let part = (mask & 0xFFF) as u64;
        Self(part | part << REGISTERS | part << (2 * REGISTERS))
    }

    /// Condition codes, as the PSW has them.
    pub const fn flags(bits: u16) -> Self {
        Self((bits as u64) << FLAG_SHIFT)
    }

    /// The low `size` bytes of a cell. A slot has only one part.
    pub fn low(cell: Cell, size: u32) -> Self {
        match cell {
            Cell::Register(REGISTERS..) => Self::EMPTY,
            Cell::Register(number) => {
                let parts = (1 << (u32::from(REGISTERS) * size.min(3))) - 1;
                Self(Self::registers(1 << number).0 & parts)
            }
            Cell::Slot(number) => Self(1 << (SLOT_SHIFT + u32::from(number))),
        }
    }

    pub fn whole(cell: Cell) -> Self {
        Self::low(cell, 4)
    }

    /// The registers of which it holds any part.
    pub fn register_mask(self) -> u16 {
        (self.0 | self.0 >> REGISTERS | self.0 >> (2 * REGISTERS)) as u16 & 0xFFF
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Whether it holds any part of a cell.
    pub fn has(self, cell: Cell) -> bool {
        self.meets(Self::whole(cell))
    }

    /// Adds `more`, and says whether any of it was new.
    pub fn grow(&mut self, more: Self) -> bool {
        let is_new = !(more - *self).is_empty();
        *self |= more;
        is_new
    }
}

impl BitOr for Set {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Set {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

impl BitAnd for Set {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl Sub for Set {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }
}
