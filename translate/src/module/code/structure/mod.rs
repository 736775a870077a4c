//! Turns a routine's blocks into if/else, loops and switch, with a goto where nothing else fits.
//!
//! C lets a goto go anywhere in a function, so the shape chosen affects only how well it reads.

mod emit;
mod repetition;
mod shape;
mod simplify;
mod switch;

use smallvec::{SmallVec, smallvec};

use crate::c::{Expr, Name, Stmt};

/// An index into a routine's blocks. Block 0 is the entry.
pub type BlockId = usize;

#[derive(Default)]
pub struct Block {
    pub body: Vec<Stmt>,
    pub exit: Exit,
    /// What to call it if a goto needs to.
    pub label: Option<Name>,
    /// Where it is in the source, which is the order to keep.
    pub position: usize,
}

#[derive(Default)]
pub enum Exit {
    /// The body has returned or faulted.
    #[default]
    Leave,
    Goto(BlockId),
    If(Branch),
    Switch(Switch),
}

pub struct Branch {
    pub condition: Expr,
    pub yes: BlockId,
    pub no: BlockId,
    pub comment: Option<String>,
}

pub struct Switch {
    pub value: Expr,
    pub arms: Vec<Arm>,
    pub default: BlockId,
    pub comment: Option<String>,
}

pub struct Arm {
    pub label: Expr,
    pub target: BlockId,
    pub comment: Option<String>,
}

pub fn recover(mut blocks: Vec<Block>) -> Vec<Stmt> {
    simplify::simplify(&mut blocks);
    let shape = shape::Shape::of(&blocks);
    emit::statements(blocks, &shape)
}

impl Block {
    /// Each block that it can go to, once.
    fn successors(&self) -> SmallVec<[BlockId; 2]> {
        let mut targets = match &self.exit {
            Exit::Leave => smallvec![],
            Exit::Goto(target) => smallvec![*target],
            Exit::If(branch) => smallvec![branch.yes, branch.no],
            Exit::Switch(switch) => {
                let arms = switch.arms.iter().map(|arm| arm.target);
                let mut targets: SmallVec<[BlockId; 2]> = arms.chain([switch.default]).collect();
                targets.sort_unstable();
                targets
            }
        };
        targets.dedup();
        targets
    }

    /// How many statements it has that do something.
    fn size(&self) -> usize {
        self.body.iter().filter(|s| !s.is_remark()).count()
    }
}
