//! Which static data are inputs, because another module could have set them.

use vaxeq_vax::asm::StatementKind;

use super::Pool;
use crate::behaviour::contract::Contract;
use crate::behaviour::original::{Record, Written};
use crate::behaviour::trial::{Pointer, Region};

/// Initialised data of more bytes than this under one label are a table.
const LARGEST_SCALAR: usize = 8;

pub struct Globals {
    /// For each mapping, whether the module changes it unaided. All are until it has been explored.
    changed: Vec<bool>,
    /// Code is unreached, so all global data may be set.
    pub all_open: bool,
}

#[derive(PartialEq)]
pub enum Owner {
    /// A trial may set it.
    Anyone,
    /// It is global, but the C may count on what the module keeps there: a sorted table, or a count.
    ThisModule,
    Nobody,
}

/// The mappings that a run took from their initial values, if no other module had set any.
/// Data that are only cleared, or moved about, must get their values from elsewhere.
pub fn changed(contract: &Contract, record: &Record) -> Vec<usize> {
    let is_changed = |written: &&Written| {
        let start = contract.statics.mappings[written.mapping]
            .start
            .plus(written.offset);
        let initial = start.location().and_then(|at| {
            contract.code.assembly.module.psects[at.psect]
                .bytes
                .get(at.offset as usize..)
        });
        let initial = initial
            .unwrap_or_default()
            .iter()
            .chain(std::iter::repeat(&0));
        record
            .slice(&written.bytes)
            .iter()
            .zip(initial)
            .any(|(now, was)| now != was)
    };
    let own = record.written.iter().filter(|_| record.preset.is_empty());
    own.filter(is_changed)
        .map(|written| written.mapping)
        .collect()
}

impl Globals {
    pub fn new(contract: &Contract, pools: &[Pool]) -> Self {
        let mut changed = vec![pools.is_empty(); contract.statics.mappings.len()];
        for &mapping in pools.iter().flatten().flat_map(|entry| &entry.changed) {
            changed[mapping] = true;
        }
        Self {
            changed,
            all_open: false,
        }
    }

    /// Who else could have set these bytes. Our own C has the original's very bytes, so any will do.
    pub fn owner(&self, contract: &Contract, pointer: Pointer, length: u32) -> Owner {
        let (statics, code) = (&contract.statics, &contract.code);
        let Some(index) = statics
            .containing(pointer)
            .filter(|_| statics.is_writable(pointer, length))
        else {
            return Owner::Nobody;
        };
        let is_table = |at| {
            let is_reserved = code
                .data_at(at)
                .is_some_and(|data| matches!(data.kind, StatementKind::Block { .. }));
            !is_reserved && code.labelled(at).1.len() > LARGEST_SCALAR
        };
        match pointer.location() {
            _ if matches!(pointer.0, Region::External(_)) => Owner::Anyone,
            Some(at) if code.is_in_jump_table(at) => Owner::Nobody,
            _ if contract.ours() => Owner::Anyone,
            _ if !statics.mappings[index].global => Owner::Nobody,
            _ if self.all_open => Owner::Anyone,
            Some(at) if !self.changed[index] && !is_table(at) => Owner::Anyone,
            _ => Owner::ThisModule,
        }
    }
}
