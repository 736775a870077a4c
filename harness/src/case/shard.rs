//! Picks one machine's share of the cases.

use std::path::PathBuf;

use rustc_hash::FxHashMap;

use super::Case;
use crate::digest;
use crate::report::{Part, Shard};

/// Keeps the cases of one shard, and says how they stand in the whole run.
pub fn keep_shard(cases: &mut Vec<Case>, shard: Shard) -> Part {
    let whole = identify(cases);
    let positions = (0..cases.len())
        .filter(|&index| shard.holds(&cases[index].name))
        .collect();
    cases.retain(|case| shard.holds(&case.name));
    Part {
        shard,
        whole,
        positions,
    }
}

/// Machines may keep the tree in different places, so files count by what is in them.
fn identify(cases: &[Case]) -> String {
    let mut digests = FxHashMap::default();
    let mut contents = |path: PathBuf| {
        let read = |path: &PathBuf| Some(digest::of_bytes(&std::fs::read(path).ok()?));
        digests.entry(path).or_insert_with_key(read).clone()
    };
    let identity = |case: &Case| {
        let mut settings = case.settings.clone();
        let paths = settings.paths_mut().map(std::mem::take);
        let files: Vec<_> = paths
            .chain([case.source.clone()])
            .map(&mut contents)
            .collect();
        digest::of_value(&(&case.name, files, settings))
    };
    let all: Vec<_> = cases.iter().map(identity).collect();
    digest::of_value(&(all, ["CC", "CFLAGS"].map(std::env::var_os)))
}
