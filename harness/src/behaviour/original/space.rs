//! Where things lie in the VAX's memory. A trial is replayed in a second space to see what depends on that.

use std::ops::Range;

use anyhow::Result;
use vaxeq_vax::cpu::PAGE_SIZE;
use vaxeq_vax::link::{self, Image};

use crate::behaviour::contract::Contract;
use crate::behaviour::trial::{MOST_BUFFERS, MOST_LEAD, Pointer, Region, Value};
use crate::pair::Location;

/// Each buffer has a slot of its own in the arena, and a second to which it can move.
pub const SLOT: u32 = 1 << 18;
pub const ARENA: Range<u32> = 0x4C00_0000..0x4C00_0000 + 2 * MOST_BUFFERS as u32 * SLOT;
pub const STACK_SIZE: u32 = 1 << 18;
/// Room above the stack for the arguments that a routine turns out to need.
pub const HEADROOM: u32 = 1024;

/// Bases and gaps to try. No common input value is an address in the first; the others serve code
/// with word displacements between psects, and with addresses in words.
const HOMES: [[(u32, u32); 3]; 2] = [
    [(0x2B3C_4000, 0x4000), (0x2B3C_4000, 0x200), (0x1200, 0x200)],
    [(0x5D61_9A00, 0x4469), (0x5D61_9A00, 0x269), (0x1800, 0x269)],
];
const STACK_TOPS: [u32; 2] = [0x7A5E_3C00, 0x1B27_4D50];

pub struct Space {
    pub image: Image,
    psects: Vec<Range<u32>>,
    pub externals: Vec<Range<u32>>,
    /// Stands for the caller of a subroutine that needs a frame.
    pub caller: u32,
    /// The externals and the image.
    pub statics: Range<u32>,
    /// For each page of `statics`, the region that has part of it.
    pages: Vec<Option<(Region, Range<u32>)>>,
    pub stack_top: u32,
}

impl Space {
    pub fn new(contract: &Contract, moved: bool) -> Result<Self> {
        let [best, close, low] = HOMES[usize::from(moved)];
        let at = |(base, gap)| Self::at(contract, base, gap, moved);
        at(best).or_else(|_| at(close)).or_else(|_| at(low))
    }

    fn at(contract: &Contract, base: u32, gap: u32, moved: bool) -> Result<Self> {
        let mut options = link::Options {
            gap,
            ..link::Options::default()
        };
        let mut externals = vec![0..0; contract.externals.len()];
        let mut next = base + PAGE_SIZE;
        // Routines lie nearest to the code, within reach of BSBW.
        for routines in [false, true] {
            for (index, external) in contract
                .externals
                .iter()
                .enumerate()
                .filter(|(_, each)| each.data.is_none() == routines)
            {
                let start = next + gap % 64 * 4;
                externals[index] = start..start + external.data.map_or(0, |(size, _)| size);
                options
                    .externals
                    .entry(external.name.clone())
                    .or_insert(start);
                next = if routines {
                    next + 8
                } else {
                    (externals[index].end + PAGE_SIZE).next_multiple_of(PAGE_SIZE)
                };
            }
        }
        options.base = (next + 2 * PAGE_SIZE).next_multiple_of(PAGE_SIZE);
        let image = link::link(&[contract.subject.original()], &options)?;
        let psects = contract.subject.assembly.module.psects.iter().map(|psect| {
            let index = contract
                .subject
                .original()
                .psects
                .iter()
                .position(|each| each.name == psect.name);
            index.map_or(0..0, |index| image.modules[0].psects[index].clone())
        });
        let psects: Vec<Range<u32>> = psects.collect();
        let statics = base..image.end().max(options.base) + PAGE_SIZE;
        let mut pages = vec![None; statics.len() / PAGE_SIZE as usize];
        let regions = psects
            .iter()
            .zip((0..).map(Region::Psect))
            .chain(externals.iter().zip((0..).map(Region::External)));
        for (range, region) in regions.filter(|(range, _)| !range.is_empty()) {
            let page = |address: u32| ((address - base) / PAGE_SIZE) as usize;
            pages[page(range.start)..=page(range.end)].fill(Some((region, range.clone())));
        }
        Ok(Self {
            image,
            psects,
            externals,
            caller: base,
            statics,
            pages,
            stack_top: STACK_TOPS[usize::from(moved)],
        })
    }

    pub fn stack(&self) -> Range<u32> {
        self.stack_top - STACK_SIZE..self.stack_top + HEADROOM
    }

    /// The address of offset zero of the buffer in this slot. Each byte of it changes when it moves.
    pub fn origin(slot: usize) -> u32 {
        let shift = slot
            .checked_sub(MOST_BUFFERS)
            .map_or(0, |index| 0x1_1130 + 0x30 * index as u32);
        ARENA.start + slot as u32 * SLOT + 2 * MOST_LEAD + shift
    }

    /// `moved` has a bit for each buffer that lies in its second slot.
    pub fn address(&self, Pointer(region, offset): Pointer, moved: u64) -> u32 {
        let start = match region {
            Region::Buffer(index) => {
                Self::origin(usize::from(index) + (moved >> index & 1) as usize * MOST_BUFFERS)
            }
            Region::Psect(index) => self.psects[usize::from(index)].start,
            Region::External(index) => self.externals[usize::from(index)].start,
        };
        start.wrapping_add_signed(offset)
    }

    pub fn bits(&self, value: Value, moved: u64) -> u32 {
        match value {
            Value::Number(number) => number,
            Value::Pointer(pointer) => self.address(pointer, moved),
        }
    }

    pub fn address_of(&self, at: Location) -> u32 {
        self.psects[at.psect].start.wrapping_add(at.offset)
    }

    /// The static region that shares this address's page, and its addresses.
    pub fn region(&self, address: u32) -> Option<&(Region, Range<u32>)> {
        self.pages
            .get((address.wrapping_sub(self.statics.start) / PAGE_SIZE) as usize)?
            .as_ref()
    }

    /// The region that an address is in or close to.
    pub fn pointer(&self, address: u32) -> Option<Pointer> {
        if ARENA.contains(&address) {
            let slot = ((address - ARENA.start) / SLOT) as usize;
            return Some(Pointer(
                Region::Buffer((slot % MOST_BUFFERS) as u16),
                address.wrapping_sub(Self::origin(slot)) as i32,
            ));
        }
        if !self.statics.contains(&address) {
            return None;
        }
        let inside = |(region, range): &(Region, Range<u32>)| {
            Pointer(*region, address.wrapping_sub(range.start) as i32)
        };
        let routine = || {
            Some(Pointer(
                Region::External(self.external_at(address)? as u16),
                0,
            ))
        };
        self.region(address)
            .map(inside)
            .or_else(routine)
            .or_else(|| self.region(address + PAGE_SIZE).map(inside))
    }

    pub fn external_at(&self, address: u32) -> Option<usize> {
        self.externals
            .iter()
            .position(|range| range.start == address)
    }

    pub fn location(&self, address: u32) -> Option<Location> {
        self.pointer(address)?.location()
    }

    pub fn has(&self, region: Region) -> bool {
        match region {
            Region::Buffer(_) => false,
            Region::Psect(index) => usize::from(index) < self.psects.len(),
            Region::External(index) => usize::from(index) < self.externals.len(),
        }
    }
}
