//! The processor status word: condition codes and trap enables.

use crate::isa::Opcode;

pub const C: u16 = 0x01;
pub const V: u16 = 0x02;
pub const Z: u16 = 0x04;
pub const N: u16 = 0x08;
/// Trace each instruction.
pub const T: u16 = 0x10;
/// Trap on integer overflow.
pub const IV: u16 = 0x20;
/// Fault on floating underflow.
pub const FU: u16 = 0x40;
/// Trap on decimal overflow.
pub const DV: u16 = 0x80;

/// The high half of the status longword: current and previous mode are both user.
pub const USER_MODE: u32 = 0x03C0_0000;

/// The PSW in the form that is cheapest to set. N and Z are worked out only when they are read.
#[derive(Clone, Copy, Debug)]
pub(super) struct Psw {
    /// Negative for N; zero in its low longword for Z. A sign-extended result is both.
    pub result: i64,
    pub v: bool,
    pub c: bool,
    /// The T, IV, FU and DV bits.
    pub enables: u16,
    /// One if IV is set.
    overflow_mask: u8,
}

impl Psw {
    #[inline]
    pub fn from_bits(bits: u16) -> Self {
        static ALL: [Psw; 256] = {
            let mut all = [Psw::unpacked(0); _];
            let mut bits = 0;
            while bits < 256 {
                all[bits] = Psw::unpacked(bits as u16);
                bits += 1;
            }
            all
        };
        ALL[usize::from(bits as u8)]
    }

    const fn unpacked(bits: u16) -> Self {
        Self {
            result: Self::result_for(bits & N != 0, bits & Z != 0),
            v: bits & V != 0,
            c: bits & C != 0,
            enables: bits & (T | IV | FU | DV),
            overflow_mask: (bits & IV != 0) as u8,
        }
    }

    #[inline]
    const fn result_for(n: bool, z: bool) -> i64 {
        (n as i64) << 63 | !z as i64
    }

    #[inline]
    pub fn bits(&self) -> u16 {
        let bit = |set: bool, bit: u16| u16::from(set) * bit;
        self.enables | bit(self.n(), N) | bit(self.z(), Z) | bit(self.v, V) | bit(self.c, C)
    }

    #[inline]
    pub const fn n(&self) -> bool {
        self.result < 0
    }

    #[inline]
    pub const fn z(&self) -> bool {
        self.result as u32 == 0
    }

    #[inline]
    pub const fn enabled(&self, bit: u16) -> bool {
        self.enables & bit != 0
    }

    #[inline]
    pub const fn overflow_traps(&self) -> bool {
        // One test: a branch on V alone would often be mispredicted.
        self.v as u8 & self.overflow_mask != 0
    }

    /// Sets N and Z from a result and clears V, as a move does.
    #[inline]
    pub fn set_moved(&mut self, result: i32) {
        self.result = result.into();
        self.v = false;
    }

    #[inline]
    pub fn set_computed(&mut self, result: i32, v: bool, c: bool) {
        self.result = result.into();
        self.v = v;
        self.c = c;
    }

    #[inline]
    pub fn set_codes(&mut self, n: bool, z: bool, v: bool, c: bool) {
        self.result = Self::result_for(n, z);
        self.v = v;
        self.c = c;
    }

    /// Sets the codes as CMPL does. Narrower values come sign-extended.
    #[inline]
    pub fn set_compared(&mut self, left: i32, right: i32) {
        self.result = i64::from(left) - i64::from(right);
        self.v = false;
        self.c = (left as u32) < right as u32;
    }

    /// Whether a conditional branch is taken.
    #[inline(always)]
    pub const fn takes(&self, branch: Opcode) -> bool {
        match branch {
            Opcode::BNEQ => !self.z(),
            Opcode::BEQL => self.z(),
            Opcode::BGTR => !(self.n() | self.z()),
            Opcode::BLEQ => self.n() | self.z(),
            Opcode::BGEQ => !self.n(),
            Opcode::BLSS => self.n(),
            Opcode::BGTRU => !(self.c | self.z()),
            Opcode::BLEQU => self.c | self.z(),
            Opcode::BVC => !self.v,
            Opcode::BVS => self.v,
            Opcode::BGEQU => !self.c,
            _ => self.c,
        }
    }
}
