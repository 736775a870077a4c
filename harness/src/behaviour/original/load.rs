//! Lays out the original's memory, once for all its trials.

use vaxeq_vax::cpu::{Machine, Protection};

use super::{Junk, OVER_READ, Space, store};
use crate::behaviour::contract::{Contract, Holder};
use crate::pair::Linkage;

pub fn load(machine: &mut Machine, contract: &Contract, space: &Space, junk: Junk) {
    machine.load(&space.image);
    for range in [&space.arena, &space.stack()]
        .into_iter()
        .chain(&space.externals)
    {
        machine.map(range.start, range.len() as u32, Protection::ReadWrite);
    }
    let dead = junk.on_stack(space, space.stack());
    store(machine, space.stack().start, &dead.collect::<Vec<u8>>());
    copy_external_data(machine, contract, space);
    add_gates(machine, contract, space);
    pad_segments(machine, space, junk);
}

/// External data that the C defines start with its values.
fn copy_external_data(machine: &mut Machine, contract: &Contract, space: &Space) {
    for mapping in &contract.statics.mappings {
        if let Holder::Object(object) = mapping.holder
            && mapping.start.location().is_none()
            && contract.shapes[mapping.shape].is_plain()
        {
            let bytes = &contract.subject.program.objects[object].bytes;
            let bytes = &bytes[..bytes.len().min(mapping.length as usize)];
            store(machine, space.address(mapping.start), bytes);
        }
    }
}

/// A run stops at the stand-in caller, at an external routine, and at the end of a fragment.
fn add_gates(machine: &mut Machine, contract: &Contract, space: &Space) {
    machine.add_gate(space.caller..space.caller + 4);
    for range in &space.externals {
        if range.is_empty() || contract.ours() {
            machine.add_gate(range.start..range.start + 4);
        }
    }
    let interfaces = contract.interfaces.iter();
    let fragments = interfaces.filter(|interface| interface.routine.linkage == Linkage::Fragment);
    for &end in fragments.flat_map(|interface| &interface.reach.ends) {
        let end = space.address_of(end);
        machine.add_gate(end..end + 1);
    }
}

/// An instruction may read a longword where a psect's last byte is all that it wants.
fn pad_segments(machine: &mut Machine, space: &Space, junk: Junk) {
    for segment in &space.image.segments {
        let end = segment.address + segment.bytes.len() as u32;
        machine.map(end, OVER_READ, Protection::ReadWrite);
        store(machine, end, &[junk.stack_byte(0); OVER_READ as usize]);
        if !segment.writable {
            machine.map(end, OVER_READ, Protection::ReadOnly);
        }
    }
}
