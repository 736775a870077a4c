//! Printing a decoded instruction as MACRO-32.

use std::fmt::{self, Display, Formatter};

use super::decode::{Base, Instruction, Mode, Operand, Reference};
use super::float;
use crate::isa::{Access, REGISTER_NAMES};

fn name(register: u8) -> &'static str {
    REGISTER_NAMES[usize::from(register)]
}

impl Display for Instruction {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.opcode.mnemonic())?;
        for (n, operand) in self.operands().iter().enumerate() {
            write!(f, "{}{operand}", if n == 0 { ' ' } else { ',' })?;
        }
        Ok(())
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self.mode {
            Mode::Constant(target) if self.kind.access == Access::Branch => {
                write!(f, "^X{target:X}")
            }
            Mode::Constant(bits) => match float::to_f64(self.kind.data, bits) {
                Some(value) => write!(f, "#{value:?}"),
                None if bits < 256 => write!(f, "#{bits}"),
                None => write!(f, "#^X{bits:X}"),
            },
            Mode::Register(register) => f.write_str(name(register)),
            Mode::Memory(reference) => reference.fmt(f),
        }
    }
}

impl Display for Reference {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        if self.deferred {
            f.write_str("@")?;
        }
        match self.base {
            Base::Fixed(address) => write!(f, "^X{address:X}"),
            Base::Displacement(register, 0) if !self.deferred => write!(f, "({})", name(register)),
            Base::Displacement(register, by) => write!(f, "{by}({})", name(register)),
            Base::Increment(register) => write!(f, "({})+", name(register)),
            Base::Decrement(register) => write!(f, "-({})", name(register)),
        }?;
        self.index
            .map_or(Ok(()), |index| write!(f, "[{}]", name(index)))
    }
}
