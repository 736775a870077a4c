//! Where the C's objects are in the running driver, and which VAX address each stands for.

use std::ops::Range;

use anyhow::{Context, Result};
use rustc_hash::FxHashMap;

use super::child::Child;
use super::executable::Executable;
use super::glue;
use super::protocol::*;
use crate::behaviour::contract::{Contract, Holder};
use crate::behaviour::original::bits_of;
use crate::behaviour::trial::{Pointer, Region};
use crate::pair::Location;

/// How far outside an object an address may be and still count as derived from it. MACRO code often
/// biases a table's address; other C may only go as far as the language lets it.
const MARGIN_IN_OURS: i32 = 1024;
const MARGIN: i32 = 4;

/// These are host addresses. A pointer's value is the address less `base`.
pub struct Addresses<'a> {
    contract: &'a Contract<'a>,
    pub base: u64,
    pub area: u64,
    /// `None` for a static of an untouched object.
    pub mappings: Vec<Option<u64>>,
    /// The addresses of each mapping that has any, in order.
    mapped: Vec<(Range<u64>, usize)>,
    /// One for each routine.
    pub functions: Vec<Option<u64>>,
    /// One for each of the contract's.
    pub registers: Vec<Option<u64>>,
    stubs: Vec<Option<u64>>,
    entries: FxHashMap<Location, u64>,
    /// The bytes of code that our own C keeps as data, and where they are.
    code_images: Vec<(Range<Location>, u64)>,
    /// The VAX stack of our own C.
    pub stack: Range<u64>,
    pub objects: Vec<(Range<u64>, &'a str)>,
    pub writable: Vec<Range<u64>>,
}

impl<'a> Addresses<'a> {
    pub fn find(
        contract: &'a Contract<'a>,
        executable: &'a Executable,
        child: &mut Child,
    ) -> Result<Self> {
        let (program, area) = (&contract.subject.program, child.get(HEADER_AREA));
        let linked_area = executable
            .symbols
            .get("vaxeq_area")
            .context("the linked C has no symbols; do not strip it")?;
        let loaded = |range: &Range<u64>| {
            range.start + (area - linked_area.start)..range.end + (area - linked_area.start)
        };
        let writable: Vec<Range<u64>> = executable.writable.iter().map(loaded).collect();
        child.keep(&writable)?;

        let symbol = |name: &str| {
            executable
                .symbols
                .get(name)
                .map(|range| loaded(range).start)
        };
        let objects = program
            .objects
            .iter()
            .map(|each| (&each.address_symbol, &each.name, each.global));
        let all = objects.chain(
            program
                .functions
                .iter()
                .map(|each| (&each.address_symbol, &each.name, each.global)),
        );
        let mut objects: Vec<Option<u64>> = match executable.wrapped {
            true => read_pointers(
                child,
                all.map(|(holder, ..)| symbol(holder)).collect(),
                contract.subject.compiler.pointer_size,
            )?,
            false => all
                .map(|(_, name, global)| symbol(name).filter(|_| global && name != "main"))
                .collect(),
        };
        let functions = objects.split_off(program.objects.len());

        let stubs: Vec<Option<u64>> = (0..contract.externals.len())
            .map(|index| symbol(&glue::symbol(index)))
            .collect();
        let holder = |holder| match holder {
            Holder::Object(object) => objects[object],
            Holder::External(external) => stubs[external],
        };
        let all = contract.statics.mappings.iter();
        let mappings: Vec<Option<u64>> = all
            .clone()
            .map(|each| Some(holder(each.holder)? + each.c_offset as u64))
            .collect();
        let lengths =
            all.map(|mapping| contract.shapes[mapping.shape].c_offset(mapping.length) as u64);
        let mut mapped: Vec<_> = mappings
            .iter()
            .zip(lengths)
            .zip(0..)
            .filter_map(|((&start, length), index)| Some((start?..start? + length, index)))
            .collect();
        mapped.sort_by_key(|(range, _)| range.start);

        let paired = contract
            .interfaces
            .iter()
            .map(|interface| interface.routine);
        let mut entries: FxHashMap<Location, u64> = paired
            .clone()
            .filter_map(|each| Some((each.at, functions[each.function?]?)))
            .collect();
        for entry in contract
            .subject
            .names
            .iter()
            .flat_map(|names| &names.entries)
        {
            entries.extend(symbol(&entry.c_name).map(|address| {
                (
                    Location {
                        psect: entry.place.psect,
                        offset: entry.place.offset,
                    },
                    address,
                )
            }));
        }
        let named = contract
            .subject
            .names
            .iter()
            .flat_map(|names| &names.objects);
        let code_images = named.filter_map(|object| {
            let at = |offset| Location {
                psect: object.place.psect,
                offset,
            };
            let (start, end) = (object.place.offset, object.place.offset + object.size);
            let has_code =
                object.size > 0 && !contract.code.steps_between(at(start), end - 1).is_empty();
            Some((
                at(start)..at(end),
                symbol(&object.c_name).filter(|_| has_code)?,
            ))
        });
        let registers = contract.registers.iter().map(|(register, _)| {
            register
                .object
                .map_or_else(|| symbol(&register.name), |object| objects[object])
        });
        Ok(Self {
            base: child.get(HEADER_BASE),
            functions: paired.map(|routine| functions[routine.function?]).collect(),
            registers: registers.collect(),
            code_images: code_images.collect(),
            stack: executable
                .symbols
                .get("vax_stack")
                .filter(|_| contract.ours())
                .map_or(0..0, loaded),
            objects: executable
                .objects
                .iter()
                .map(|(range, name)| (loaded(range), name.as_str()))
                .collect(),
            contract,
            area,
            mappings,
            mapped,
            stubs,
            entries,
            writable,
        })
    }

    /// The value of a pointer to a host address.
    pub fn value(&self, address: u64) -> u64 {
        let value = address.wrapping_sub(self.base);
        if self.contract.ours() {
            value & 0xFFFF_FFFF
        } else {
            value
        }
    }

    /// The address that a pointer's value leads to.
    pub fn target(&self, value: u64) -> u64 {
        self.base.wrapping_add(value)
            & u64::MAX >> (64 - 8 * self.contract.subject.compiler.pointer_size)
    }

    /// The addresses that a static VAX pointer may correspond to, likeliest first.
    pub fn counterparts(&self, pointer: Pointer) -> impl Iterator<Item = u64> {
        let routine = match (pointer.location(), pointer.0) {
            (Some(at), _) => self.entries.get(&at).copied(),
            (_, Region::External(index)) => {
                self.stubs[usize::from(index)].filter(|_| pointer.1 == 0)
            }
            _ => None,
        };
        let statics = &self.contract.statics;
        let margin = if self.contract.ours() {
            MARGIN_IN_OURS
        } else {
            MARGIN
        };
        let near = move |&index: &usize| {
            let mapping = &statics.mappings[index];
            (mapping.start.plus(-margin)..=mapping.end().plus(margin - MARGIN)).contains(&pointer)
        };
        let after = statics.up_to(pointer);
        let nearby = (0..after)
            .rev()
            .take_while(near)
            .chain((after..statics.mappings.len()).take_while(near));
        let in_image = self
            .code_images
            .iter()
            .filter_map(move |(places, address)| {
                let at = pointer.location().filter(|at| places.contains(at))?;
                Some(address + u64::from(at.offset - places.start.offset))
            });
        in_image
            .chain(routine)
            .chain(nearby.filter_map(move |index| {
                let mapping = &statics.mappings[index];
                let offset =
                    self.contract.shapes[mapping.shape].c_offset(pointer.1 - mapping.start.1);
                Some(self.mappings[index]?.wrapping_add_signed(offset.into()))
            }))
    }

    /// Whether the C has the very thing that a VAX pointer points at, or the end of it.
    pub fn has_counterpart(&self, pointer: Pointer) -> bool {
        let in_mapping = |pointer| {
            self.contract
                .statics
                .containing(pointer)
                .is_some_and(|index| self.mappings[index].is_some())
        };
        match (pointer.location(), pointer.0) {
            (_, Region::Buffer(_)) => true,
            (Some(at), _) if self.entries.contains_key(&at) => true,
            (Some(at), _)
                if self.contract.code.labelled(at).1.start == at.offset
                    || self.contract.code.step_at(at).is_some() =>
            {
                in_mapping(pointer)
            }
            (_, Region::External(index)) if pointer.1 == 0 => {
                self.stubs[usize::from(index)].is_some()
            }
            _ => in_mapping(pointer) || in_mapping(pointer.plus(-1)),
        }
    }

    /// The mapping that has a host address, and the offset in it.
    pub fn mapping_at(&self, address: u64) -> Option<(usize, i32)> {
        let (range, index) = self.mapped[..self
            .mapped
            .partition_point(|(range, _)| range.start <= address)]
            .last()?;
        range
            .contains(&address)
            .then(|| (*index, (address - range.start) as i32))
    }

    /// The writable object at or before a host address.
    pub fn object_at(&self, address: u64) -> Option<&(Range<u64>, &'a str)> {
        self.objects[..self
            .objects
            .partition_point(|(range, _)| range.start <= address)]
            .last()
    }
}

/// The pointers that lie at these addresses.
fn read_pointers(
    child: &mut Child,
    holders: Vec<Option<u64>>,
    size: u32,
) -> Result<Vec<Option<u64>>> {
    let mut script = Script::default();
    script.put(&[OP_TRIAL, 0, 0]);
    holders
        .iter()
        .flatten()
        .for_each(|&holder| script.put(&[OP_PEEK, holder, size.into()]));
    script.put(&[OP_TRIAL, 1, 0, OP_END]);
    child.run(&script, 2500)?;
    let mut replies = child.replies(0);
    let read = |holder: Option<u64>| match holder.and_then(|_| replies.next())? {
        Reply::Read(bytes) => Some(bits_of(bytes)),
        _ => None,
    };
    Ok(holders.into_iter().map(read).collect())
}
