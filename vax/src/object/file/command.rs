//! The commands in text and relocation records, by their numbers in the object language.

use super::{ReadError, Result};
use crate::object::{Operator, Relocation, RelocationKind};

/// Sizes are in bytes. A `wide` psect number is a word, and a `local` symbol has an environment.
pub(super) enum Command {
    Push(Source),
    /// Pops a value and stores it; a `repeated` one pops its count first.
    Store {
        kind: RelocationKind,
        size: u8,
        repeated: bool,
    },
    /// Stores the bytes that follow.
    StoreBytes(u8),
    /// Pops a count, and stores the counted bytes that follow that many times.
    RepeatBytes,
    StoreBits,
    StoreDistance,
    Nothing,
    Combine(Operator),
    Negate,
    Complement,
    /// Pops a test and two values, and pushes one of those.
    Select,
    /// `.TRANSFER`, which matters only to a shareable image.
    Redefine,
    SaveLiteral,
    SetLocation,
    Advance,
    SaveLocation,
    RestoreLocation,
}

pub(super) enum Source {
    Symbol {
        local: bool,
    },
    EntryMask {
        local: bool,
    },
    Signed(u8),
    Byte,
    Word,
    /// A psect, and an offset of this size.
    Address {
        wide: bool,
        size: u8,
    },
    /// Whether an argument is passed as its procedure expects.
    ArgumentCheck,
    SavedLiteral,
    SavedLocation,
}

impl Command {
    pub fn decode(code: u8) -> Result<Self> {
        use RelocationKind::{Data, Displacement, General, Literal, Signed};
        // Three codes in a row take a byte, a word and a longword.
        let size_from = |first: u8| 1 << (code - first);
        let address = |wide, size| Self::Push(Source::Address { wide, size });
        let repeated = matches!(code, 29..=31 | 35 | 36 | 39 | 40);
        let store = |kind, size| Self::Store {
            kind,
            size,
            repeated,
        };
        Ok(match code {
            0 | 17 => Self::Push(Source::Symbol { local: code == 17 }),
            1..=3 => Self::Push(Source::Signed(size_from(1))),
            4..=6 => address(false, size_from(4)),
            7 => Self::Push(Source::Byte),
            8 => Self::Push(Source::Word),
            12 | 19 => Self::Push(Source::EntryMask { local: code == 19 }),
            13 => Self::Push(Source::ArgumentCheck),
            14..=16 => address(true, size_from(14)),
            18 => Self::Push(Source::SavedLiteral),
            20 | 29 => store(Signed, 1),
            21 | 30 => store(Signed, 2),
            22 | 27 | 31 => store(Data, 4),
            23..=25 => store(Displacement, size_from(23)),
            26 => store(Literal, 1),
            28 => store(General, Relocation::GENERAL_SIZE),
            32 => Self::StoreBits,
            33 | 35 | 37 | 39 => store(Data, 1),
            34 | 36 | 38 | 40 => store(Data, 2),
            41 => Self::RepeatBytes,
            42 => Self::StoreDistance,
            50 => Self::Nothing,
            51 => Self::Combine(Operator::Add),
            52 => Self::Combine(Operator::Subtract),
            53 => Self::Combine(Operator::Multiply),
            54 => Self::Combine(Operator::Divide),
            55 => Self::Combine(Operator::And),
            56 => Self::Combine(Operator::Or),
            57 => Self::Combine(Operator::Xor),
            58 => Self::Negate,
            59 => Self::Complement,
            61 => Self::Combine(Operator::Shift),
            64 => Self::Select,
            65 => Self::Redefine,
            66 => Self::SaveLiteral,
            80 => Self::SetLocation,
            81 => Self::Advance,
            82 => Self::SaveLocation,
            83 => Self::RestoreLocation,
            84 => Self::Push(Source::SavedLocation),
            128.. => Self::StoreBytes(code.wrapping_neg()),
            // These read the image, or insert, logically shift or rotate bits.
            9..=11 | 60 | 62 | 63 => {
                return Err(ReadError::Unsupported(format!("linker command {code}")));
            }
            _ => {
                return Err(ReadError::damaged(format!(
                    "there is no linker command {code}"
                )));
            }
        })
    }
}
