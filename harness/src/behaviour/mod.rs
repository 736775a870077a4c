//! The check of behaviour: runs each routine on both sides and compares all that a caller can see.
//!
//! `contract` says how values correspond. `inputs` searches for trials by running the `original`;
//! `port` runs them on the C; `judge` compares, and replays the original before it blames the C.
//! `search` drives those for one routine, and `example` and `verdict` make its report.

mod bench;
mod budget;
pub(crate) mod code;
mod contract;
pub(crate) mod coverage;
mod credit;
mod example;
mod explain;
mod inputs;
mod judge;
mod linkage;
mod narrow;
mod options;
mod original;
mod port;
mod replay;
mod search;
mod shrink;
mod tally;
mod trial;
pub(crate) mod unreached;
mod verdict;

use std::sync::OnceLock;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::config::routine::Routines;
use crate::pair::Linkage;
use crate::report::{self, Finding, Kind};
use crate::subject::Subject;
use bench::{Bench, Setting};
use budget::Budget;
pub(crate) use contract::returns;
use contract::{Contract, Interface};
use coverage::Coverage;
use example::Example;
use inputs::pools;
pub use options::Options;
use original::Space;
use port::{Executable, Support};
use search::Search;
use tally::{Standing, Tally};
use verdict::Assessor;

/// Adds the routines' results to a case's report.
pub fn check(
    subject: &Subject,
    settings: &Routines,
    options: &Options,
    report: &mut report::Case,
) -> Result<()> {
    let routines = &subject.pairing.routines;
    let wanted = |&index: &usize| {
        options
            .routine
            .as_ref()
            .is_none_or(|name| routines[index].name.eq_ignore_ascii_case(name))
    };
    let chosen: Vec<usize> = (0..routines.len()).filter(wanted).collect();
    report.routines = chosen
        .iter()
        .map(|&index| report::Routine::untried(&routines[index].name))
        .collect();
    if chosen
        .iter()
        .all(|&index| routines[index].function.is_none())
    {
        return Ok(());
    }
    let stated = Contract::new(subject, settings)?;
    let spaces = Space::all(&stated).context("the original does not link")?;
    let guesses = linkage::guess_registers(&stated, &spaces[0], options.seed)?;
    let settings = guesses.added_to(settings);
    let mut contract = Contract::new(subject, &settings)?;
    guesses.mark(&mut contract);

    let survey_work = Budget::new(options, routines.len()).survey_work();
    let pools = pools::survey_all(&contract, &spaces[0], options.seed, survey_work)?;
    let spares = OnceLock::new();
    let checker = Checker::link(
        Setting {
            contract: &contract,
            spaces: &spaces,
            spares: &spares,
            pools: &pools,
            seed: options.seed,
        },
        options,
    )?;
    let searched = chosen.par_iter().map(|&routine| checker.search(routine));
    let searched = searched.collect::<Result<Vec<_>>>()?;
    checker.conclude(&chosen, searched, report);
    report.notes.extend(guesses.hints(&contract));
    Ok(())
}

struct Checker<'a> {
    setting: Setting<'a>,
    options: &'a Options,
    wrapped: Executable,
    untouched: Option<Executable>,
}

impl<'a> Checker<'a> {
    fn link(setting: Setting<'a>, options: &'a Options) -> Result<Self> {
        let contract = setting.contract;
        let support = Support::build(contract)?;
        let low = linkage::needs_low_addresses(contract, setting.pools);
        let link = |wrapped| Executable::link(contract, &support, wrapped, low);
        let (wrapped, untouched) = rayon::join(|| link(true), || link(false));
        Ok(Self {
            setting,
            options,
            wrapped: wrapped?.context("there is no C to link")?,
            untouched: untouched?,
        })
    }

    fn search(&self, routine: usize) -> Result<(Tally, Vec<Example>)> {
        let Setting {
            contract,
            spaces,
            pools,
            ..
        } = self.setting;
        if !contract.interfaces[routine].can_run() {
            return Ok(Default::default());
        }
        let mut search = Search::new(Bench::new(self.setting, routine, &self.wrapped)?, routine);
        if let Some(text) = &self.options.replay {
            search.replay(replay::read(contract, &spaces[0], text, routine)?.iter())?;
        } else {
            let budget = Budget::new(self.options, contract.interfaces.len());
            let known = pools[routine].iter().map(|entry| &entry.trial);
            search.start_from(known.take(budget.trials as usize))?;
            search.explore(budget)?;
        }
        let tally = search.finish();
        let mut examples = Vec::new();
        for group in &tally.groups {
            examples.push(Example::of(group, &mut search.bench, self.options)?);
        }
        if let Some(untouched) = self.untouched.as_ref().filter(|_| !tally.fails()) {
            examples.extend(self.replay_sample(routine, &tally, untouched)?);
        }
        Ok((tally, examples))
    }

    /// The wrapper can change what undefined behaviour does, so some trials are also run without it.
    fn replay_sample(
        &self,
        routine: usize,
        tally: &Tally,
        untouched: &Executable,
    ) -> Result<Vec<Example>> {
        let mut search = Search::new(Bench::new(self.setting, routine, untouched)?, routine);
        search.replay(tally.sample.iter())?;
        let mut examples = Vec::new();
        for group in &search.finish().groups {
            if group.standing == Standing::Fails {
                let mut example = Example::of(group, &mut search.bench, self.options)?;
                example.counterexample.finding.message += " This shows only when the file is compiled as it stands, which suggests undefined behaviour.";
                examples.push(example);
            }
        }
        Ok(examples)
    }

    fn conclude(
        &self,
        chosen: &[usize],
        searched: Vec<(Tally, Vec<Example>)>,
        report: &mut report::Case,
    ) {
        let contract = self.setting.contract;
        let (tallies, found): (Vec<Tally>, Vec<Vec<Example>>) = searched.into_iter().unzip();
        let mut examples = example::merge(chosen.iter().copied().zip(found));
        let mut coverage = Coverage::default();
        for tally in &tallies {
            coverage.merge(&tally.coverage);
        }
        let mut assessor = Assessor {
            contract,
            space: &self.setting.spaces[0],
            options: self.options,
            coverage: &coverage,
            notes: Vec::new(),
        };
        let assess = |(&routine, tally)| {
            let own = examples.extract_if(.., |example| example.routine == routine);
            assessor.assess(&contract.interfaces[routine], tally, own.collect())
        };
        report.routines = chosen.iter().zip(&tallies).map(assess).collect();
        for (&routine, tally) in chosen.iter().zip(&tallies) {
            let interface = &contract.interfaces[routine];
            if contract.ours() && is_returned_to(interface, tally, &coverage) {
                let name = &interface.routine.name;
                report.routines.retain(|routine| routine.name != *name);
                report
                    .findings
                    .retain(|finding| finding.kind != Kind::Missing || finding.symbol != *name);
            }
        }
        report
            .findings
            .extend(report.routines.iter().flat_map(report::Routine::findings));
        report.notes.append(&mut assessor.notes);
        let reached = (0..contract.code.steps.len()).filter(|&step| coverage.has(step));
        let places = reached.map(|step| contract.code.place(step));
        report.reached = places
            .filter(|place| place.file == report.source)
            .map(|place| place.line)
            .collect();
        report.notes.extend(unreachable_code(contract, &coverage));
    }
}

/// Whether a fragment is no routine after all: it cannot be run alone, and others ran all of it, as they
/// do when they change or push a return address.
fn is_returned_to(interface: &Interface, tally: &Tally, coverage: &Coverage) -> bool {
    interface.routine.linkage == Linkage::Fragment
        && tally.compared == 0
        && tally.groups.is_empty()
        && !interface.reach.steps.is_empty()
        && coverage.missed(&interface.reach).next().is_none()
}

/// A note on the instructions that belong to no routine.
fn unreachable_code(contract: &Contract, coverage: &Coverage) -> Option<Finding> {
    let mut reached = vec![false; contract.code.steps.len()];
    contract
        .interfaces
        .iter()
        .flat_map(|interface| &interface.reach.steps)
        .for_each(|&step| reached[step] = true);
    let is_left = |&step: &usize| {
        !reached[step] && !coverage.has(step) && !contract.code.steps[step].always_faults()
    };
    let left: Vec<usize> = (0..reached.len()).filter(is_left).collect();
    let (&first, count) = (left.first()?, report::count(left.len(), "instruction"));
    let note = Finding::new(
        Kind::Missing,
        contract.code.name(contract.code.steps[first].at),
        format!("No routine can reach {count} of the original, so they were not compared."),
    );
    Some(note.places(Some(contract.code.place(first)), None))
}
