//! Explores every routine on the original alone, so that each can be called before the others.

use anyhow::Result;
use rayon::prelude::*;

use super::{Explorer, Pool};
use crate::behaviour::contract::Contract;
use crate::behaviour::original::{Ran, Space};

/// The most that one round spends on one routine.
pub const WORK: u64 = 400_000;
/// Each round can reach a state that takes one more routine to build.
const ROUNDS: u64 = 3;

pub fn survey_all(contract: &Contract, space: &Space, seed: u64, work: u64) -> Result<Vec<Pool>> {
    let mut pools = Vec::new();
    for round in 0..ROUNDS {
        let routines = (0..contract.interfaces.len()).into_par_iter();
        pools = routines
            .map(|routine| {
                survey(
                    contract,
                    space,
                    routine,
                    &pools,
                    seed ^ (round + 1) << 56,
                    work,
                )
            })
            .collect::<Result<_>>()?;
        if pools.len() == 1 || !pools.iter().flatten().any(|entry| entry.writes_statics) {
            break;
        }
    }
    Ok(pools)
}

/// `pools` is what the last round found, if there was one.
pub fn survey(
    contract: &Contract,
    space: &Space,
    routine: usize,
    pools: &[Pool],
    seed: u64,
    work: u64,
) -> Result<Pool> {
    if !contract.interfaces[routine].can_run() {
        return Ok(Pool::new());
    }
    let mut explorer = Explorer::new(contract, space, routine, pools, seed)?;
    let mut ran = Ran::default();
    for entry in pools.get(routine).into_iter().flatten() {
        ran.trial.clone_from(&entry.trial);
        let _ = explorer.offer(&mut ran);
    }
    let enough = explorer.work + work;
    while explorer.work < enough {
        explorer.next(&mut ran);
    }
    if explorer.entries.is_empty() && pools.is_empty() {
        explorer.try_long_runs();
    }
    Ok(explorer.entries)
}
