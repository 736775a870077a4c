//! How an instruction uses each of its operands.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    Read,
    Write,
    Modify,
    /// Only the operand's address is taken.
    Address,
    /// The base of a bit field: an address or a register.
    Field,
    /// A displacement in the instruction stream, with no specifier.
    Branch,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum DataType {
    Byte,
    Word,
    Long,
    Quad,
    Octa,
    F,
    D,
    G,
    H,
}

impl DataType {
    /// The type that a capital letter stands for in a mnemonic, an operand descriptor or a VMS name.
    pub const fn from_letter(letter: u8) -> Option<Self> {
        Some(match letter {
            b'B' => Self::Byte,
            b'W' => Self::Word,
            b'L' => Self::Long,
            b'Q' => Self::Quad,
            b'O' => Self::Octa,
            b'F' => Self::F,
            b'D' => Self::D,
            b'G' => Self::G,
            b'H' => Self::H,
            _ => return None,
        })
    }

    /// Size in bytes.
    pub const fn size(self) -> u32 {
        match self {
            Self::Byte => 1,
            Self::Word => 2,
            Self::Long | Self::F => 4,
            Self::Quad | Self::D | Self::G => 8,
            Self::Octa | Self::H => 16,
        }
    }

    pub const fn is_float(self) -> bool {
        matches!(self, Self::F | Self::D | Self::G | Self::H)
    }

    /// The bits of exponent in a floating type. The fraction has the rest, less the sign.
    pub(crate) const fn exponent_bits(self) -> u32 {
        match self {
            Self::G => 11,
            Self::H => 15,
            _ => 8,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OperandKind {
    pub access: Access,
    pub data: DataType,
}

pub(super) mod notation {
    use super::{Access, DataType, OperandKind};

    macro_rules! kinds {
        ($($name:ident $access:ident $data:ident,)*) => {
            $(pub const $name: OperandKind = OperandKind { access: Access::$access, data: DataType::$data };)*
        };
    }

    kinds! {
        AB Address Byte,
        AL Address Long,
        AO Address Octa,
        AQ Address Quad,
        AW Address Word,
        BB Branch Byte,
        BW Branch Word,
        MB Modify Byte,
        MD Modify D,
        MF Modify F,
        MG Modify G,
        MH Modify H,
        ML Modify Long,
        MW Modify Word,
        RB Read Byte,
        RD Read D,
        RF Read F,
        RG Read G,
        RH Read H,
        RL Read Long,
        RO Read Octa,
        RQ Read Quad,
        RW Read Word,
        VB Field Byte,
        WB Write Byte,
        WD Write D,
        WF Write F,
        WG Write G,
        WH Write H,
        WL Write Long,
        WO Write Octa,
        WQ Write Quad,
        WW Write Word,
    }
}

impl OperandKind {
    pub(crate) const fn read(data: DataType) -> Self {
        Self {
            access: Access::Read,
            data,
        }
    }

    /// Reads what `.OPDEF` takes, such as `RL` or `WB`.
    pub fn from_descriptor(descriptor: &[u8]) -> Option<Self> {
        let &[access, data] = descriptor else {
            return None;
        };
        let access = match (access, data) {
            (b'A', _) => Access::Address,
            (b'R', _) => Access::Read,
            (b'M', _) => Access::Modify,
            (b'W', _) => Access::Write,
            (b'V', _) => Access::Field,
            (b'B', b'B' | b'W') => Access::Branch,
            _ => return None,
        };
        let data = DataType::from_letter(data)?;
        Some(Self { access, data })
    }
}
