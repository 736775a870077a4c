//! What each operation does. A handler's comment names the slots that it takes, in order.

pub mod compute;
pub mod control;
pub mod data;
pub mod hooks;
pub mod shared;

use crate::isa::Opcode;

/// An opcode from its place in [`Opcode::ALL`], which is how one is made a generic parameter.
const fn opcode(index: usize) -> Opcode {
    Opcode::ALL[index]
}

/// The handler for whichever of some opcodes is given, from a function generic over the opcode.
macro_rules! for_opcodes {
    ($opcode:expr, $function:ident, $($name:ident)+) => {
        match $opcode {
            $(Opcode::$name => Some(handler!($function::<{ Opcode::$name as usize }>)),)+
            _ => None,
        }
    };
    ($opcode:expr, $function:ident<$flag:literal>, $($name:ident)+) => {
        match $opcode {
            $(Opcode::$name => Some(handler!($function::<{ Opcode::$name as usize }, $flag>)),)+
            _ => None,
        }
    };
}
use for_opcodes;
