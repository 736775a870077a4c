//! The original's stack: its call frames, and the junk that lies where it has set nothing.

use std::ops::Range;

use vaxeq_vax::cpu::Machine;
use vaxeq_vax::isa::FP;

use super::{Handlers, MOST_HANDLERS, Original, Space, bits_of};

/// What memory and registers hold where the original has not set them.
#[derive(Clone, Copy, PartialEq)]
pub enum Junk {
    Usual,
    Ones,
    Zero,
}

impl Junk {
    pub(super) fn from(self, usual: u32) -> u32 {
        match self {
            Self::Usual => usual,
            Self::Ones => u32::MAX,
            Self::Zero => 0,
        }
    }

    /// What the stack holds at these addresses until it is set.
    pub fn on_stack(
        self,
        space: &Space,
        addresses: impl IntoIterator<Item = u32>,
    ) -> impl Iterator<Item = u8> {
        let byte = move |address: u32| self.stack_byte(address.wrapping_sub(space.stack_top));
        addresses.into_iter().map(byte)
    }

    /// Never zero in its usual form, and four of them are never an address.
    pub fn stack_byte(self, address: u32) -> u8 {
        self.from(address.wrapping_mul(0x9E37_79B1) >> 27 | 0xC0) as u8
    }
}

/// What each open call has saved on the stack, innermost first.
pub fn frames(machine: &Machine) -> impl Iterator<Item = Range<u32>> {
    let frame = |start: u32| {
        let head = machine.read(start, 20).ok()?;
        let saved = (bits_of(&head[6..8]) & 0xFFF).count_ones();
        Some((start..start + 20 + 4 * saved, bits_of(&head[12..16]) as u32))
    };
    let outer =
        move |(inner, outer): &(Range<u32>, u32)| frame(*outer).filter(|_| *outer > inner.start);
    std::iter::successors(frame(machine.registers()[usize::from(FP)]), outer)
        .map(|(frame, _)| frame)
}

impl Original<'_> {
    /// In a replay, fills stack that has just been released with junk.
    pub(super) fn spoil(&mut self, released: Range<u32>) {
        let stack = self.space.stack();
        if self.stack_junk != Junk::Usual
            && stack.contains(&released.start)
            && stack.contains(&released.end)
        {
            let dead = self.stack_junk.on_stack(self.space, released.clone());
            self.store(released.start, &dead.collect::<Vec<u8>>());
        }
    }

    pub(super) fn handlers(&self) -> Handlers {
        let handlers =
            frames(&self.machine).map(|frame| bits_of(self.bytes(frame.start, 4)) as u32);
        handlers
            .filter(|&handler| handler != 0)
            .take(MOST_HANDLERS)
            .collect()
    }
}
