//! Which static data are inputs, because another module could have set them.

use vaxeq_vax::asm::StatementKind;

use super::Pool;
use crate::behaviour::contract::Contract;
use crate::behaviour::trial::{Pointer, Region};

/// Initialised data of more bytes than this under one label are a table.
const LARGEST_SCALAR: usize = 8;

pub struct Globals {
    /// For each mapping, whether the module is known to write it. All are until it has been explored.
    written: Vec<bool>,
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

impl Globals {
    pub fn new(contract: &Contract, pools: &[Pool]) -> Self {
        let mut written = vec![pools.is_empty(); contract.statics.mappings.len()];
        for &mapping in pools.iter().flatten().flat_map(|entry| &entry.written) {
            written[mapping] = true;
        }
        Self {
            written,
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
            Some(at) if !self.written[index] && !is_table(at) => Owner::Anyone,
            _ => Owner::ThisModule,
        }
    }
}
