//! Why an input is outside the original's domain.

use vaxeq_vax::cpu::Exception;

/// A `pc` is the address of an instruction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// It broke an assumption.
    Excluded,
    /// It went outside a buffer; the watch says how far.
    LeftBuffer,
    /// This call used more arguments than it was given.
    Arguments {
        call: usize,
    },
    Access {
        pc: u32,
        address: u32,
    },
    Runaway,
    Unpredictable {
        pc: u32,
    },
    /// A trap or fault that the C is not expected to raise.
    Exception(Exception),
    /// It called this external, which the C's side cannot replace with a stub.
    Unstubbed(usize),
    /// A call before the last did not return.
    EndedEarly,
}

/// A [`Fault`], less the details that differ from input to input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misbehaviour {
    Excluded,
    LeftBuffer,
    MissingArgument,
    Access { pc: u32 },
    Runaway,
    Unpredictable { pc: u32 },
    Raised { name: &'static str, pc: u32 },
    Unstubbed(usize),
    EndedEarly,
}

impl From<Fault> for Misbehaviour {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Excluded => Self::Excluded,
            Fault::LeftBuffer => Self::LeftBuffer,
            Fault::Arguments { .. } => Self::MissingArgument,
            Fault::Access { pc, .. } => Self::Access { pc },
            Fault::Runaway => Self::Runaway,
            Fault::Unpredictable { pc } => Self::Unpredictable { pc },
            Fault::Exception(exception) => Self::Raised {
                name: exception.kind.name(),
                pc: exception.pc,
            },
            Fault::Unstubbed(external) => Self::Unstubbed(external),
            Fault::EndedEarly => Self::EndedEarly,
        }
    }
}
