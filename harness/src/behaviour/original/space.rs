//! Where things lie in the VAX's memory. A trial is replayed in others to see what depends on that.

use std::borrow::Cow;
use std::ops::Range;

use anyhow::Result;
use vaxeq_vax::cpu::{HOST_RETURN, PAGE_SIZE};
use vaxeq_vax::link::{self, Image};
use vaxeq_vax::starlet::system_symbol;

use crate::behaviour::code::Code;
use crate::behaviour::contract::Contract;
use crate::behaviour::trial::{MOST_BUFFERS, MOST_LEAD, Pointer, Region, Value};
use crate::pair::Location;

/// Each buffer has a slot of its own in an arena.
pub const SLOT: u32 = 1 << 18;
const ARENA_SIZE: u32 = MOST_BUFFERS as u32 * SLOT;
const STACK_SIZE: u32 = 1 << 18;
/// Room above the stack for the arguments that a routine turns out to need.
const HEADROOM: u32 = 1024;

/// Where each thing starts in one space.
struct Home {
    statics: u32,
    /// The gap between psects. Its part of a page moves the low bits of their addresses.
    gap: u32,
    /// Of the first buffer. Like the C's, it is a multiple of 16.
    origin: u32,
    stack_top: u32,
    /// Psects have their alignment. The C's objects need not lie at the same offsets from it.
    is_aligned: bool,
    /// The psects lie in the opposite order, and those of code are not aligned.
    is_reversed: bool,
    /// See [`Space::decides_course`].
    decides_course: bool,
}

/// No common input value is an address in the first. In the second every byte of every address is
/// another, their order is reversed, and they lie below those of translated code where the first's
/// lie above. The rest make a chance agreement in the low bits unlikely.
const HOMES: [Home; 4] = [
    Home {
        statics: 0x2B3C_4000,
        gap: 0x4000,
        origin: 0x4C02_8000,
        stack_top: 0x7A5E_3C00,
        is_aligned: true,
        decides_course: true,
        is_reversed: false,
    },
    Home {
        statics: 0x0D61_9A00,
        gap: 0x4469,
        origin: 0x0595_9130,
        stack_top: 0x0327_4D50,
        is_aligned: true,
        decides_course: true,
        is_reversed: true,
    },
    Home {
        statics: 0x5DC7_F200,
        gap: 0x52D6,
        origin: 0x3841_7EE0,
        stack_top: 0x6B9A_F2A0,
        is_aligned: true,
        decides_course: true,
        is_reversed: false,
    },
    Home {
        statics: 0x4712_0600,
        gap: 0x6193,
        origin: 0x61D9_0490,
        stack_top: 0x33C1_0BF0,
        is_aligned: false,
        decides_course: false,
        is_reversed: false,
    },
];

/// How many more homes a difference is tried in before it is reported.
const SPARE_HOMES: u32 = 12;

impl Home {
    fn spare(number: u32) -> Self {
        let mut rng = fastrand::Rng::with_seed(number.into());
        Self {
            statics: 0x1000_0000 + rng.u32(..1 << 18) * PAGE_SIZE,
            gap: 0x4000 + rng.u32(..0x4000),
            origin: 0x4000_0000 + rng.u32(..1 << 24) * 16,
            stack_top: 0x6000_0000 + rng.u32(..1 << 24) * 16,
            decides_course: false,
            ..HOMES[0]
        }
    }
}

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
    /// See [`Contract::tables`].
    tables: Vec<Range<u32>>,
    pub stack_top: u32,
    origin: u32,
    /// How far the buffers are from an even spacing, so that their distances change too.
    stagger: u32,
    pub arena: Range<u32>,
    /// If the original takes another course here, the trial shows nothing. Otherwise only values are
    /// taken from it: the original may need the alignment that it asks for, for example.
    pub decides_course: bool,
}

impl Space {
    /// The usual space, and then the others.
    pub fn all(contract: &Contract) -> Result<Vec<Self>> {
        HOMES.iter().map(|home| Self::at(contract, home)).collect()
    }

    /// The usual space, and then many more. A few bits of an address can be the same in all of [`Self::all`].
    pub fn spares(contract: &Contract) -> Vec<Self> {
        let spares = (0..SPARE_HOMES).map(Home::spare);
        let homes = HOMES.into_iter().take(1).chain(spares);
        homes.flat_map(|home| Self::at(contract, &home)).collect()
    }

    fn at(
        contract: &Contract,
        &Home {
            statics: base,
            gap,
            origin,
            stack_top,
            is_aligned,
            is_reversed,
            decides_course,
        }: &Home,
    ) -> Result<Self> {
        let mut options = link::Options {
            gap,
            stretch: true,
            reverse: is_reversed,
            ..link::Options::default()
        };
        let mut externals = vec![0..0; contract.externals.len()];
        let (mut next, stagger) = (base + PAGE_SIZE, gap % PAGE_SIZE / 16 * 16);
        for (range, external) in externals.iter_mut().zip(&contract.externals) {
            // Data have the same low bits in the C. A function's are the compiler's choice.
            let start = next
                + external
                    .data
                    .map_or(gap % PAGE_SIZE, |_| stagger + u32::from(external.is_odd()));
            *range = start..start + external.data.map_or(0, |(size, _)| size);
            if external.c_name.is_some() || system_symbol(&external.name).is_none() {
                options
                    .externals
                    .entry(external.name.clone())
                    .or_insert(start);
            }
            next = (range.end + PAGE_SIZE).next_multiple_of(PAGE_SIZE);
        }
        options.base = (next + 2 * PAGE_SIZE).next_multiple_of(PAGE_SIZE);
        let mut module = Cow::Borrowed(contract.subject.original());
        // No C function has the alignment of the code that it stands for.
        let has_code = |name: &str| {
            let psects = &contract.subject.assembly.module.psects;
            contract
                .code
                .steps
                .chunk_by(|a, b| a.at.psect == b.at.psect)
                .any(|steps| psects[steps[0].at.psect].name == name)
        };
        if !is_aligned || is_reversed {
            let psects = module.to_mut().psects.iter_mut();
            psects
                .filter(|psect| !is_aligned || !psect.is_writable() && has_code(&psect.name))
                .for_each(|psect| psect.alignment = 1);
        }
        let image = link::link(&[&module], &options)?;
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
        let place = |table: Range<Location>| {
            psects[table.start.psect].start + table.start.offset
                ..psects[table.end.psect].start + table.end.offset
        };
        let mut tables: Vec<Range<u32>> = contract.tables().into_iter().map(place).collect();
        tables.sort_by_key(|table| table.start);
        Ok(Self {
            image,
            tables,
            psects,
            externals,
            caller: base,
            statics,
            pages,
            stack_top,
            origin,
            decides_course,
            stagger,
            arena: origin - 2 * MOST_LEAD..origin - 2 * MOST_LEAD + ARENA_SIZE,
        })
    }

    pub fn stack(&self) -> Range<u32> {
        self.stack_top - STACK_SIZE..self.stack_top + HEADROOM
    }

    /// The address of a buffer's offset zero.
    pub fn origin(&self, index: usize) -> u32 {
        self.origin + index as u32 * (SLOT + self.stagger)
    }

    /// The buffer whose slot has an address.
    pub fn slot(&self, address: u32) -> Option<usize> {
        self.arena
            .contains(&address)
            .then(|| ((address - self.arena.start) / SLOT) as usize)
    }

    pub fn address(&self, Pointer(region, offset): Pointer) -> u32 {
        let start = match region {
            Region::Buffer(index) => self.origin(index.into()),
            Region::Psect(index) => self.psects[usize::from(index)].start,
            Region::External(index) => self.externals[usize::from(index)].start,
        };
        start.wrapping_add_signed(offset)
    }

    pub fn bits(&self, value: Value) -> u32 {
        match value {
            Value::Number(number) => number,
            Value::Pointer(pointer) => self.address(pointer),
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
        if let Some(index) = self.slot(address) {
            return Some(Pointer(
                Region::Buffer(index as u16),
                address.wrapping_sub(self.origin(index)) as i32,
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

    /// Whether a value is on the stack, or in or close to a region.
    pub fn is_address(&self, value: u32) -> bool {
        self.stack().contains(&value) || self.pointer(value).is_some()
    }

    pub fn is_in_table(&self, address: u32) -> bool {
        let next = self.tables.partition_point(|table| table.end <= address);
        self.tables
            .get(next)
            .is_some_and(|table| table.start <= address)
    }

    /// The reverse of [`Self::bits`].
    pub fn value(&self, bits: u32) -> Value {
        self.pointer(bits)
            .map_or(Value::Number(bits), Value::Pointer)
    }

    /// The index of the instruction at an address.
    pub fn step_at(&self, code: &Code, pc: u32) -> Option<usize> {
        code.step_at(self.location(pc)?)
    }

    /// Whether a call returns to an address.
    pub fn is_return_address(&self, code: &Code, value: u32) -> bool {
        value == HOST_RETURN || self.location(value).is_some_and(|at| code.follows_call(at))
    }

    pub fn external_at(&self, address: u32) -> Option<usize> {
        self.externals
            .iter()
            .position(|range| range.start == address)
    }

    pub fn location(&self, address: u32) -> Option<Location> {
        self.pointer(address)?.location()
    }

    /// The indices of the instructions from one address to another.
    pub fn steps(&self, code: &Code, first: u32, last: u32) -> Range<usize> {
        self.location(first).map_or(0..0, |start| {
            code.steps_between(start, start.offset + (last - first))
        })
    }

    pub fn has(&self, region: Region) -> bool {
        match region {
            Region::Buffer(_) => false,
            Region::Psect(index) => usize::from(index) < self.psects.len(),
            Region::External(index) => usize::from(index) < self.externals.len(),
        }
    }
}
