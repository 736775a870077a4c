//! The check of behaviour: runs each routine on both sides and compares all that a caller can see.
//!
//! `contract` says how values correspond. `inputs` searches for trials by running the `original`;
//! `port` runs them on the C; `judge` compares, and replays the original before it blames the C.
//! `search` drives those for one routine, and `shrink`, `explain` and `verdict` make its report.

mod bench;
pub(crate) mod code;
mod contract;
mod coverage;
mod explain;
mod inputs;
mod judge;
mod linkage;
mod options;
mod original;
mod port;
mod replay;
mod search;
mod shrink;
mod tally;
mod trial;
mod verdict;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::config::routine::Routines;
use crate::report::{self, Counterexample, Finding, Kind};
use crate::subject::Subject;
use bench::{Bench, Setting};
use contract::Contract;
pub(crate) use contract::returns;
use coverage::Coverage;
use explain::Explanation;
use inputs::pools;
pub use options::Options;
use original::Space;
use port::{Executable, Support};
use search::{Budget, Search};
use tally::{Group, Standing, Tally};
use verdict::{Assessor, Example};

/// The default budget of one routine, and of all those of a case.
const TRIALS: u64 = 100_000;
const WORK: u64 = 20_000_000;
const LEAST_WORK: u64 = 2_000_000;
const CASE_WORK: u64 = 80_000_000;
const MOST_CASE_WORK: u64 = 360_000_000;
/// What each trial that the user asks for adds to the budget.
const WORK_PER_TRIAL: u64 = 5000;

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

    let budget = budget(options, routines.len());
    let survey_work = budget
        .trials
        .saturating_mul(50)
        .clamp(pools::WORK / 10, pools::WORK)
        .min(budget.work / 10);
    let pools = pools::survey_all(&contract, &spaces[0], options.seed, survey_work)?;
    let checker = Checker::link(
        Setting {
            contract: &contract,
            spaces: &spaces,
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

fn budget(options: &Options, routines: usize) -> Budget {
    let work = (CASE_WORK / routines as u64).clamp(LEAST_WORK, WORK);
    match options.trials {
        Some(trials) => Budget {
            trials,
            work: trials
                .saturating_mul(WORK_PER_TRIAL)
                .clamp(LEAST_WORK, u64::MAX / 8),
            most_work: 0,
            exact: true,
        },
        None => Budget {
            trials: TRIALS,
            work,
            most_work: (MOST_CASE_WORK / routines as u64).min(MOST_CASE_WORK / 2),
            exact: false,
        },
    }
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
        let contract = self.setting.contract;
        if !contract.interfaces[routine].can_run() {
            return Ok(Default::default());
        }
        let mut search = Search::new(Bench::new(self.setting, routine, &self.wrapped)?, routine);
        match &self.options.replay {
            Some(text) => search
                .replay(replay::read(contract, &self.setting.spaces[0], text, routine)?.iter())?,
            None => {
                let budget = budget(self.options, contract.interfaces.len());
                let known = self.setting.pools[routine].iter().map(|entry| &entry.trial);
                search.start_from(known.take(budget.trials as usize))?;
                search.explore(budget)?;
            }
        }
        let tally = search.finish();
        let mut examples = self.examples(&mut search.bench, &tally.groups, "")?;
        // The wrapper can change what undefined behaviour does.
        if let Some(untouched) = self.untouched.as_ref().filter(|_| {
            tally
                .groups
                .iter()
                .all(|group| group.standing != Standing::Fails)
        }) {
            let mut search = Search::new(Bench::new(self.setting, routine, untouched)?, routine);
            search.replay(tally.sample.iter())?;
            let mut groups = search.finish().groups;
            groups.retain(|group| group.standing == Standing::Fails);
            examples.extend(self.examples(&mut search.bench, &groups, " This shows only when the file is compiled as it stands, which suggests undefined behaviour.")?);
        }
        Ok((tally, examples))
    }

    fn examples(&self, bench: &mut Bench, groups: &[Group], remark: &str) -> Result<Vec<Example>> {
        let contract = self.setting.contract;
        let example = |Group {
                           class,
                           standing,
                           trials,
                           example,
                       }: &Group| {
            let as_it_is =
                self.options.replay.is_some() || matches!(standing, Standing::Waived(..));
            let ran = if as_it_is {
                example.clone()
            } else {
                shrink::shrink(bench, class, example)?
            };
            let Explanation { mut findings, writer } = bench.explain(&ran)?.unwrap_or_else(|| {
                let message = format!("{} differed in a run of trials, and not on the same input alone: the C depends on something else, such as an unset variable.", class.symbol);
                Explanation { findings: vec![Finding::new(class.kind, &class.symbol, message)], writer: None }
            });
            let interface = &contract.interfaces[class.routine];
            let mut finding = findings.remove(0);
            let function = interface
                .routine
                .function
                .map(|function| &contract.subject.program.functions[function]);
            finding.message += remark;
            finding.routine = Some(interface.routine.name.clone());
            finding.vax_place = writer.map(|step| contract.code.place(step));
            finding.c_place = function
                .and_then(|function| function.place.clone())
                .filter(|_| !contract.ours());
            let counterexample = Counterexample {
                finding,
                trials: *trials,
                input: explain::input(contract, &ran),
                also: findings,
                written_by: writer.map(|step| verdict::source_line(contract, step)),
                replay: replay::command(
                    contract,
                    self.options,
                    &interface.routine.name,
                    &ran.trial,
                ),
                needs: None,
            };
            Ok(Example {
                routine: class.routine,
                standing: *standing,
                counterexample,
            })
        };
        groups.iter().map(example).collect()
    }

    fn conclude(
        &self,
        chosen: &[usize],
        searched: Vec<(Tally, Vec<Example>)>,
        report: &mut report::Case,
    ) {
        let contract = self.setting.contract;
        let (tallies, found): (Vec<Tally>, Vec<Vec<Example>>) = searched.into_iter().unzip();
        let mut coverage = Coverage::default();
        tallies
            .iter()
            .for_each(|tally| coverage.merge(&tally.coverage));
        // A search can find that a routine which it calls first differs. That routine's own finds come first.
        let (mut examples, mut others): (Vec<Example>, Vec<Example>) = Default::default();
        for (&routine, found) in chosen.iter().zip(found) {
            found.into_iter().for_each(|example| {
                if example.routine == routine {
                    &mut examples
                } else {
                    &mut others
                }
                .push(example)
            });
        }
        for other in others
            .into_iter()
            .filter(|other| other.standing == Standing::Fails)
        {
            let is_known = examples.iter().any(|example| {
                example.routine == other.routine && example.standing == Standing::Fails
            });
            examples.extend((!is_known).then_some(other));
        }
        let mut assessor = Assessor {
            contract,
            space: &self.setting.spaces[0],
            options: self.options,
            coverage: &coverage,
            notes: Vec::new(),
        };
        report.routines.clear();
        for (&routine, tally) in chosen.iter().zip(&tallies) {
            let own = examples
                .extract_if(.., |example| example.routine == routine)
                .collect();
            report
                .routines
                .push(assessor.assess(&contract.interfaces[routine], tally, own));
        }
        let counterexamples = report
            .routines
            .iter()
            .flat_map(|routine| &routine.counterexamples);
        let findings = counterexamples.flat_map(|example| {
            let also = example.also.iter().map(|finding| Finding {
                routine: example.finding.routine.clone(),
                ..finding.clone()
            });
            std::iter::once(example.finding.clone()).chain(also)
        });
        report.findings.extend(findings);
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
