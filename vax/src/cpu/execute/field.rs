//! Variable-length bit fields, and branches on one bit.

use crate::cpu::exception::{ExceptionKind, Outcome};
use crate::cpu::state::{Cpu, Place, SP, Slot};
use crate::isa::{DataType, Opcode};

#[derive(Clone, Copy)]
pub struct Field {
    base: Place,
    /// From the low bit of `base`: under 32 in a register and under 8 in memory.
    position: u32,
    size: u32,
}

/// The byte that holds a bit, which may lie before its base.
#[inline(always)]
pub fn byte_of(base: u32, position: u32) -> u32 {
    base.wrapping_add_signed(position as i32 >> 3)
}

impl Field {
    #[inline(always)]
    pub fn new(position: u32, size: u8, base: Place) -> Outcome<Self> {
        let size = u32::from(size);
        let (base, position) = match base {
            _ if size > 32 => return Err(ExceptionKind::ReservedOperand),
            Place::Register(_) if position < 32 => (base, position),
            Place::Register(_) if size == 0 => (base, 0),
            Place::Register(_) => return Err(ExceptionKind::ReservedOperand),
            Place::Memory(address) => (Place::Memory(byte_of(address, position)), position % 8),
        };
        Ok(Self {
            base,
            position,
            size,
        })
    }

    #[inline(always)]
    fn mask(self) -> u64 {
        ((1 << self.size) - 1) << self.position
    }

    #[inline(always)]
    fn byte_count(self) -> u32 {
        (self.position + self.size).div_ceil(8)
    }

    /// The bytes that are moved to get at it. Those past its end are written back as they were.
    #[inline(always)]
    fn window(self) -> u32 {
        if self.size == 1 { 1 } else { 8 }
    }

    /// The size in bytes of the registers that hold it.
    #[inline(always)]
    fn register_size(self, cpu: &mut Cpu, register: Slot) -> Outcome<u32> {
        match self.position + self.size {
            ..=32 => Ok(4),
            _ if register == SP => {
                cpu.unpredictable("a bit field runs on into the PC");
                Err(ExceptionKind::ReservedAddressingMode)
            }
            _ => Ok(8),
        }
    }

    /// The registers or bytes that hold it.
    #[inline(always)]
    fn surroundings(self, cpu: &mut Cpu) -> Outcome<u64> {
        match self.base {
            Place::Register(register) => {
                let size = self.register_size(cpu, register)?;
                Ok(cpu.state.slots.get(register, size) as u64)
            }
            Place::Memory(_) if self.size == 0 => Ok(0),
            Place::Memory(address) => {
                cpu.will_read(address, self.byte_count())?;
                Ok(cpu.state.memory.get(address, self.window()) as u64)
            }
        }
    }

    #[inline(always)]
    fn read(self, cpu: &mut Cpu) -> Outcome<u32> {
        Ok(((self.surroundings(cpu)? & self.mask()) >> self.position) as u32)
    }

    /// Stores a value in the field, and gives what it held.
    #[inline(always)]
    pub fn replace(self, cpu: &mut Cpu, value: u32) -> Outcome<u32> {
        let old = self.surroundings(cpu)?;
        let new = old & !self.mask() | u64::from(value) << self.position & self.mask();
        match self.base {
            Place::Register(register) => {
                let size = self.register_size(cpu, register)?;
                cpu.state.slots.set(register, size, new.into());
            }
            Place::Memory(_) if self.size == 0 => {}
            Place::Memory(address) => {
                cpu.will_write(address, self.byte_count())?;
                cpu.state.memory.put(address, self.window(), new.into());
            }
        }
        Ok(((old & self.mask()) >> self.position) as u32)
    }
}

/// EXTV, EXTZV, FFS and FFC, which give their result, and CMPV and CMPZV, which compare with
/// `other`.
#[inline(always)]
pub fn examine(
    cpu: &mut Cpu,
    opcode: Opcode,
    (position, size, base): (u32, u8, Place),
    other: u32,
) -> Outcome<u32> {
    let field = Field::new(position, size, base)?;
    let mut value = field.read(cpu)?;
    if matches!(opcode, Opcode::EXTV | Opcode::CMPV) {
        let sign = (1u64 << field.size >> 1) as u32;
        value = (value ^ sign).wrapping_sub(sign);
    }
    match opcode {
        Opcode::EXTV | Opcode::EXTZV => cpu.state.psw.set_moved(value as i32),
        Opcode::CMPV | Opcode::CMPZV => {
            cpu.report_compare(value.into(), other.into(), DataType::Long);
            cpu.state.psw.set_compared(value as i32, other as i32);
        }
        _ => {
            let sought = if opcode == Opcode::FFS { value } else { !value };
            let offset = sought.trailing_zeros().min(field.size);
            let psw = &mut cpu.state.psw;
            psw.set_codes(false, offset == field.size, false, false);
            value = position.wrapping_add(offset);
        }
    }
    Ok(value)
}

/// Whether a branch on a bit is taken when the bit is set, and what it then leaves in the bit.
#[inline(always)]
pub const fn bit_branch(opcode: Opcode) -> (bool, Option<u32>) {
    use Opcode::*;
    let when_set = matches!(opcode, BBS | BBSS | BBSC | BBSSI | BLBS);
    match opcode {
        BBSS | BBCS | BBSSI => (when_set, Some(1)),
        BBSC | BBCC | BBCCI => (when_set, Some(0)),
        _ => (when_set, None),
    }
}

/// BBS and its family; gives whether the branch is taken.
#[inline(always)]
pub fn branch_on_bit(cpu: &mut Cpu, opcode: Opcode, position: u32, base: Place) -> Outcome<bool> {
    let (when_set, leaves) = bit_branch(opcode);
    let field = Field::new(position, 1, base)?;
    let bit = match leaves {
        Some(bit) => field.replace(cpu, bit)?,
        None => field.read(cpu)?,
    };
    Ok((bit != 0) == when_set)
}
