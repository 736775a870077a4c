//! What the flow graph is made of: an instruction, where control goes from it, and how it is reached.

use std::borrow::Cow;

use smallvec::SmallVec;
use vaxeq_vax::asm::Instruction;
use vaxeq_vax::object::SymbolId;

use crate::name_map::Place;
use crate::rules::Piece;

pub type NodeId = usize;

#[derive(Debug)]
pub struct Node<'a> {
    pub place: Place,
    pub size: u32,
    /// The statement that holds it, or else the one that leads to it.
    pub statement: usize,
    pub instruction: Option<Cow<'a, Instruction>>,
    /// The piece of a rule's replacement that it is.
    pub piece: Option<&'a Piece>,
    pub control: Control,
    /// The node after it, then its branch targets. A call that is resumed has none.
    pub next: SmallVec<[NodeId; 2]>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Control {
    /// Goes on to one of its successors. One that always faults has none.
    #[default]
    Run,
    /// A procedure's entry mask.
    Enter(u16),
    Call(Target),
    Subroutine(Target),
    /// Leaves the routine for another.
    Jump(Target),
    Ret,
    Rsb,
    /// Runs off the end of the code, which returns.
    End,
    Fault(Fault),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Local(usize),
    External(SymbolId),
    /// The instruction's last operand gives the address.
    Computed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Opcode,
    AddressingMode,
    /// Control has run into data.
    Stray,
    /// A call that never returns has returned.
    Returned,
}

impl Control {
    pub fn target(self) -> Option<Target> {
        match self {
            Self::Call(target) | Self::Subroutine(target) | Self::Jump(target) => Some(target),
            _ => None,
        }
    }

    pub fn local(self) -> Option<usize> {
        match self.target() {
            Some(Target::Local(id)) => Some(id),
            _ => None,
        }
    }
}

/// The ways that code can be reached other than by a call or branch that names it.
#[derive(Clone, Debug, Default)]
pub struct Exposure {
    pub globals: Vec<SymbolId>,
    /// The program takes or computes its address.
    pub addressed: bool,
    /// Nothing reaches it, but it has a name.
    pub fragment: bool,
    /// A call returns here by way of its return address.
    pub resumed: bool,
}

impl Exposure {
    pub fn is_any(&self) -> bool {
        !self.globals.is_empty() || self.addressed || self.fragment || self.resumed
    }
}
