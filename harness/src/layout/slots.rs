//! The addresses in the C's initial data: its relocations, and our translation's table of them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::inspect::{Program, Target};

pub struct Slots<'a> {
    program: &'a Program,
    objects: FxHashMap<&'a str, Vec<usize>>,
    /// By object and offset.
    pub by_place: BTreeMap<(usize, u32), Target>,
}

impl<'a> Slots<'a> {
    /// `table` names the address table, if the C is our translation.
    pub fn new(program: &'a Program, table: Option<&str>) -> Self {
        let mut slots = Self {
            program,
            objects: FxHashMap::default(),
            by_place: BTreeMap::new(),
        };
        for (index, object) in program.objects.iter().enumerate() {
            slots.objects.entry(&object.name).or_default().push(index);
            let own = object.slots.iter();
            slots
                .by_place
                .extend(own.map(|slot| ((index, slot.offset), slot.target.clone())));
        }
        if let Some(found) = table.and_then(|name| slots.objects.get(name)) {
            let table = &program.objects[found[0]];
            for [slot, target] in table.slots.as_chunks().0 {
                slots
                    .by_place
                    .extend(slots.applied(&slot.target, &target.target, table.unit));
            }
        }
        slots
    }

    /// Our translation lists `{slot, target}` pairs, and adds each target to its slot at start-up.
    fn applied(
        &self,
        slot: &Target,
        target: &Target,
        unit: usize,
    ) -> Option<((usize, u32), Target)> {
        let (
            Target::Symbol {
                name: holder,
                offset: slot,
            },
            Target::Symbol { name, offset },
        ) = (slot, target)
        else {
            return None;
        };
        let object = self.object(holder, unit)?;
        let addend = i32::from_le_bytes(
            *self.program.objects[object]
                .bytes
                .get(*slot as usize..)?
                .first_chunk()?,
        );
        Some((
            (object, *slot as u32),
            Target::Symbol {
                name: name.clone(),
                offset: offset + i64::from(addend),
            },
        ))
    }

    /// The object that a name means in a unit.
    pub fn object(&self, name: &str, unit: usize) -> Option<usize> {
        let objects = &self.program.objects;
        let visible = self
            .objects
            .get(name)?
            .iter()
            .copied()
            .filter(|&index| objects[index].unit == unit || objects[index].global);
        visible.min_by_key(|&index| objects[index].unit != unit)
    }
}
