//! Splits a run's cases among machines, and joins their reports again.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::{Report, Run};
use crate::digest;

/// Shard `index` of `count`, from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    pub index: u32,
    pub count: u32,
}

/// What a shard's report says of the whole run.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Part {
    #[serde(flatten)]
    pub shard: Shard,
    /// A digest of all the run's cases, which every shard finds alike.
    pub whole: String,
    /// The rank of each of this shard's cases in the whole run.
    pub positions: Vec<usize>,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("a shard is K/N, with K from 1 to N".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

impl Shard {
    /// It depends on the name alone, so a case stays on its machine, with its cache, as others come and go.
    pub fn holds(self, case: &str) -> bool {
        let hash = u64::from_str_radix(&digest::of_bytes(case.as_bytes())[..16], 16)
            .expect("a digest is hexadecimal");
        hash % u64::from(self.count) + 1 == u64::from(self.index)
    }
}

/// One report from those of all the shards of a run, or from whole runs over different cases.
/// Each comes with its file's name.
pub fn merge(reports: Vec<(String, Report)>) -> Result<Report> {
    let (first_file, first) = reports.first().context("there is no report to merge")?;
    let whole = |run: &Run| {
        run.part
            .as_ref()
            .map(|part| (part.shard.count, part.whole.clone()))
    };
    for (file, Report { run, .. }) in &reports {
        let why = match () {
            () if run.vaxeq != first.run.vaxeq => "the versions of vaxeq differ",
            () if run.options != first.run.options => "their options differ",
            () if whole(run) != whole(&first.run) => {
                "their sources, settings or numbers of shards differ"
            }
            () => continue,
        };
        bail!("{first_file} and {file} are from different runs: {why}");
    }
    check_complete(&reports)?;
    check_consistent(&reports)?;
    let run = Run {
        part: None,
        ..first.run.clone()
    };
    let mut cases = Vec::new();
    for (_, report) in reports {
        let positions = report
            .run
            .part
            .map_or_else(|| vec![0; report.cases.len()], |part| part.positions);
        cases.extend(positions.into_iter().zip(report.cases));
    }
    cases.sort_by_key(|(position, _)| *position);
    Ok(Report::new(
        run,
        cases.into_iter().map(|(_, case)| case).collect(),
    ))
}

fn check_complete(reports: &[(String, Report)]) -> Result<()> {
    let mut files = FxHashMap::default();
    let mut count = 0;
    for (file, report) in reports {
        let Some(Part {
            shard, positions, ..
        }) = &report.run.part
        else {
            continue;
        };
        ensure!(
            positions.len() == report.cases.len(),
            "{file} lacks some of its shard's cases"
        );
        if let Some(other) = files.insert(shard.index, file) {
            bail!("shard {shard} is repeated: it is in {other} and in {file}");
        }
        count = shard.count;
    }
    let missing: Vec<_> = (1..=count)
        .filter(|index| !files.contains_key(index))
        .take(20)
        .map(|index| Shard { index, count }.to_string())
        .collect();
    ensure!(
        missing.is_empty(),
        "these shards are missing: {}",
        missing.join(", ")
    );
    Ok(())
}

/// No case may come twice, and a header or library must be the same for every shard.
fn check_consistent(reports: &[(String, Report)]) -> Result<()> {
    let (mut names, mut inputs) = (FxHashMap::default(), FxHashMap::default());
    for (file, report) in reports {
        for case in &report.cases {
            if let Some(other) = names.insert(&case.name, file) {
                bail!(
                    "the case {} is repeated: it is in {other} and in {file}",
                    case.name
                );
            }
            for input in case
                .inputs
                .iter()
                .filter(|input| report.run.part.is_some() && !input.generated)
            {
                let (other, sha256) = *inputs.entry(&input.path).or_insert((file, &input.sha256));
                ensure!(
                    *sha256 == input.sha256,
                    "{other} and {file} are from different runs: they read different versions of {}",
                    input.path
                );
            }
        }
    }
    Ok(())
}
