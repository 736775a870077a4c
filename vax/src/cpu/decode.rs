//! From bytes to an instruction and its operand specifiers.

use std::collections::BTreeMap;

use super::exception::{ExceptionKind, Outcome};
use super::memory::{Memory, unreadable};
use crate::isa::{Access, DataType, ESCAPE, Opcode, OperandKind, PC, SP};

/// No instruction is longer.
const MAX_LENGTH: u32 = 80;

pub(super) const MAX_OPERANDS: usize = 6;

/// A decoded instruction. It displays as MACRO-32.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub opcode: Opcode,
    pub address: u32,
    /// The address after its last specifier.
    pub next: u32,
    pub(super) operands: [Operand; MAX_OPERANDS],
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Operand {
    pub kind: OperandKind,
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// A short literal, an immediate value or the target of a branch.
    Constant(u128),
    Register(u8),
    Memory(Reference),
}

/// A memory operand: `base`, or the longword there if `deferred`, plus the scaled `index`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Reference {
    pub base: Base,
    pub deferred: bool,
    pub index: Option<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Base {
    /// Absolute and PC-relative modes.
    Fixed(u32),
    Displacement(u8, i32),
    Increment(u8),
    Decrement(u8),
}

impl Instruction {
    /// Where its branch displacement leads, if it has one.
    pub(super) fn branch_target(&self) -> Option<u32> {
        let last = self.operands().last()?;
        match (last.kind.access, last.mode) {
            (Access::Branch, Mode::Constant(target)) => Some(target as u32),
            _ => None,
        }
    }

    pub(super) fn operands(&self) -> &[Operand] {
        &self.operands[..self.opcode.operands().len()]
    }
}

impl Operand {
    const UNUSED: Self = Self {
        kind: OperandKind::read(DataType::Long),
        mode: Mode::Constant(0),
    };

    pub fn size(&self) -> u32 {
        self.kind.data.size()
    }

    /// The register that autoincrement or autodecrement changes.
    pub fn stepped_register(&self) -> Option<u8> {
        match self.mode {
            Mode::Memory(Reference {
                base: Base::Increment(register) | Base::Decrement(register),
                ..
            }) => Some(register),
            _ => None,
        }
    }
}

/// Decodes the instruction at the start of `bytes`, which lie at `address`. Running out of bytes
/// is an access violation.
pub fn decode(address: u32, bytes: &[u8]) -> Result<Instruction, ExceptionKind> {
    Stream::new(address, bytes).instruction()
}

/// The instruction in memory at an address, and why the architecture leaves its meaning open, if
/// it does. What is left open may be whether it faults.
pub(super) fn fetch(memory: &Memory, address: u32) -> (Outcome<Instruction>, Option<&'static str>) {
    let mut stream = Stream::new(address, memory.readable(address, MAX_LENGTH));
    stream.stretched = Some(&memory.stretched);
    (stream.instruction(), stream.unpredictable)
}

struct Stream<'a> {
    address: u32,
    bytes: &'a [u8],
    stretched: Option<&'a BTreeMap<u32, i32>>,
    unpredictable: Option<&'static str>,
}

impl<'a> Stream<'a> {
    fn new(address: u32, bytes: &'a [u8]) -> Self {
        Self {
            address,
            bytes,
            stretched: None,
            unpredictable: None,
        }
    }

    fn instruction(&mut self) -> Outcome<Instruction> {
        let (address, opcode) = (self.address, self.opcode()?);
        let mut operands = [Operand::UNUSED; MAX_OPERANDS];
        for (operand, &kind) in operands.iter_mut().zip(opcode.operands()) {
            let mode = self.specifier(opcode, kind)?;
            *operand = Operand { kind, mode };
        }
        Ok(Instruction {
            opcode,
            address,
            next: self.address,
            operands,
        })
    }

    fn unpredictable_fault<T>(&mut self, what: &'static str) -> Outcome<T> {
        self.unpredictable = Some(what);
        Err(ExceptionKind::ReservedAddressingMode)
    }

    fn take(&mut self, size: u32) -> Outcome<u128> {
        let end = self.address.wrapping_add(self.bytes.len() as u32);
        let taken = self.bytes.split_off(..size as usize);
        let taken = taken.ok_or(unreadable(end))?.iter().rev();
        self.address = self.address.wrapping_add(size);
        Ok(taken.fold(0, |value, &byte| value << 8 | u128::from(byte)))
    }

    fn displacement(&mut self, size: u32) -> Outcome<i32> {
        let whole = self.stretched.and_then(|fields| fields.get(&self.address));
        let unused = 32 - 8 * size;
        let stored = (self.take(size)? as i32) << unused >> unused;
        Ok(whole.copied().unwrap_or(stored))
    }

    /// A displacement from the address that follows it.
    fn relative(&mut self, size: u32) -> Outcome<u32> {
        let displacement = self.displacement(size)?;
        Ok(self.address.wrapping_add_signed(displacement))
    }

    fn opcode(&mut self) -> Outcome<Opcode> {
        let mut code = self.take(1)? as u16;
        if code == ESCAPE.into() {
            code = code << 8 | self.take(1)? as u16;
        }
        Opcode::from_code(code).ok_or(ExceptionKind::PrivilegedInstruction)
    }

    /// The mode and register of a specifier byte.
    fn nibbles(&mut self) -> Outcome<(u8, u8)> {
        let byte = self.take(1)? as u8;
        Ok((byte >> 4, byte & 15))
    }

    fn specifier(&mut self, opcode: Opcode, kind: OperandKind) -> Outcome<Mode> {
        let size = kind.data.size();
        if kind.access == Access::Branch {
            return Ok(Mode::Constant(self.relative(size)?.into()));
        }
        let is_read = kind.access == Access::Read;
        let last_register = |register: u8| register + (size as u8 - 1) / 4;
        match self.nibbles()? {
            (high @ 0..=3, low) if is_read => Ok(Mode::Constant(literal(high << 4 | low, kind))),
            // The manual makes this a fault, as for any other opcode, but SIMH stores in registers.
            (0..=3, register) if opcode == Opcode::MOVH && last_register(register) <= SP => {
                self.unpredictable = Some("the destination of MOVH is a short literal");
                Ok(Mode::Register(register))
            }
            (4, index) if index != PC => self.indexed(index, kind).map(Mode::Memory),
            (5, register) if kind.access != Access::Address => match last_register(register) {
                ..=SP => Ok(Mode::Register(register)),
                _ => self.unpredictable_fault("an operand is in the PC"),
            },
            (8, PC) if is_read => Ok(Mode::Constant(self.take(size)?)),
            (mode, register) => self.reference(mode, register, kind).map(Mode::Memory),
        }
    }

    fn indexed(&mut self, index: u8, kind: OperandKind) -> Outcome<Reference> {
        let (mode, register) = self.nibbles()?;
        if (mode, register) == (8, PC) {
            return self.unpredictable_fault("an immediate operand is indexed");
        }
        if (7..=9).contains(&mode) && register == index {
            self.unpredictable = Some("an index register is also incremented or decremented");
        }
        Ok(Reference {
            index: Some(index),
            ..self.reference(mode, register, kind)?
        })
    }

    fn reference(&mut self, mode: u8, register: u8, kind: OperandKind) -> Outcome<Reference> {
        let width = || 1 << ((mode - 10) / 2);
        let base = match (mode, register) {
            (0..=5, _) => return Err(ExceptionKind::ReservedAddressingMode),
            (6 | 7, PC) => return self.unpredictable_fault("the PC is deferred or decremented"),
            (6, _) => Base::Displacement(register, 0),
            (7, _) => Base::Decrement(register),
            (8, PC) => self.immediate_in_place(kind)?,
            (9, PC) => Base::Fixed(self.take(4)? as u32),
            (8 | 9, _) => Base::Increment(register),
            (_, PC) => Base::Fixed(self.relative(width())?),
            _ => Base::Displacement(register, self.displacement(width())?),
        };
        Ok(Reference {
            base,
            deferred: mode >= 9 && mode % 2 == 1 && (mode, register) != (9, PC),
            index: None,
        })
    }

    fn immediate_in_place(&mut self, kind: OperandKind) -> Outcome<Base> {
        if matches!(kind.access, Access::Write | Access::Modify) {
            self.unpredictable = Some("an immediate operand is written");
        }
        let address = self.address;
        self.take(kind.data.size())?;
        Ok(Base::Fixed(address))
    }
}

/// A short literal. As a float it is three bits of exponent and three of fraction.
fn literal(bits: u8, kind: OperandKind) -> u128 {
    let bits = u128::from(bits);
    match kind.data {
        DataType::F | DataType::D => 0x4000 | bits << 4,
        DataType::G => 0x4000 | bits << 1,
        DataType::H => 0x4000 | bits >> 3 | (bits & 7) << 29,
        _ => bits,
    }
}
