//! The instruction set as data. The assembler, interpreter and translator all read this table.

mod operand;
mod operation;
mod table;

pub use operand::{Access, DataType, OperandKind};
pub use operation::Operation;
pub use table::Opcode;

pub const AP: u8 = 12;
pub const FP: u8 = 13;
pub const SP: u8 = 14;
pub const PC: u8 = 15;

pub const REGISTER_NAMES: [&str; 16] = [
    "R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7", "R8", "R9", "R10", "R11", "AP", "FP", "SP",
    "PC",
];

/// The specifier of an indexed operand, less its register.
pub(crate) const INDEX_MODE: u8 = 0x40;

/// The first byte of every two-byte opcode.
pub const ESCAPE: u8 = 0xFD;

struct Description {
    mnemonic: &'static str,
    code: u16,
    operation: Operation,
    operands: &'static [OperandKind],
}

impl Opcode {
    const fn description(self) -> &'static Description {
        &table::DESCRIPTIONS[self as usize]
    }

    pub const fn mnemonic(self) -> &'static str {
        self.description().mnemonic
    }

    /// The encoding: one byte, or [`ESCAPE`] in the high byte and the second byte in the low.
    pub const fn code(self) -> u16 {
        self.description().code
    }

    pub const fn operation(self) -> Operation {
        self.description().operation
    }

    pub const fn operands(self) -> &'static [OperandKind] {
        self.description().operands
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_304_opcodes_decode_to_themselves() {
        assert_eq!(Opcode::ALL.len(), 304);
        for &opcode in Opcode::ALL {
            assert_eq!(Opcode::from_code(opcode.code()), Some(opcode));
        }
    }
}
