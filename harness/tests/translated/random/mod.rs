//! Seeded random programs, run on the interpreter and as translated C. `VAXEQ_PROGRAMS` sets how
//! many, and `VAXEQ_SEED` the first batch.

mod control;
mod data;
mod edges;
mod idioms;
mod instruction;
mod writer;

use std::collections::BTreeMap;

use fastrand::Rng;
use rayon::prelude::*;
use vaxeq_vax::cpu::{Machine, Protection, Stop};
use vaxeq_vax::isa::{AP, SP};
use vaxeq_vax::link;

use crate::bench::{Bench, MEMORY, Outcome, Run, Start, State, assemble};
use crate::{announce, setting};
use data::{ARGUMENT_COUNT, ARGUMENTS, SHARED};
use writer::Writer;

/// Programs in one module.
const BATCH: usize = 40;
const RUNS_OF_EACH: usize = 4;
const INSTRUCTION_LIMIT: u64 = 20_000;

struct Program {
    name: String,
    source: String,
    /// Each starting state, and what the interpreter made of it.
    runs: Vec<(State, Outcome)>,
}

impl Program {
    /// None if a branch is out of range, or the architecture does not define the first run.
    fn generate(rng: &mut Rng, name: String, traps: bool) -> Option<Self> {
        let source = Writer::program(rng.fork(), &name, traps);
        Self::interpreted(rng, name, source)
    }

    fn interpreted(rng: &mut Rng, name: String, source: String) -> Option<Self> {
        let assembly = assemble(&source).ok()?;
        let options = link::Options {
            base: MEMORY.end,
            ..Default::default()
        };
        let image = link::link(&[&assembly.module], &options).unwrap();
        let mut machine = Machine::new().unwrap();
        machine.map(MEMORY.start, MEMORY.len() as u32, Protection::ReadWrite);
        machine.load(&image);

        let mut runs: Vec<(State, Outcome)> = Vec::new();
        // An exception leaves the statics of the two sides in different states.
        while runs.len() < RUNS_OF_EACH && runs.last().is_none_or(|run| run.1.exception.is_none()) {
            let state = data::starting_state(rng);
            let Some(outcome) = interpret(&mut machine, image.globals[&name], &state) else {
                break;
            };
            runs.push((state, outcome));
        }
        (!runs.is_empty()).then_some(Self { name, source, runs })
    }

    fn difference(&self, outcomes: Vec<Outcome>) -> Option<String> {
        let pairs = self.runs.iter().map(|run| &run.1).zip(outcomes);
        pairs.enumerate().find_map(|(number, (expected, got))| {
            let difference = if got.exception != expected.exception {
                format!(
                    "ended with {:?}, not {:?}",
                    got.exception, expected.exception
                )
            } else if got.exception.is_none() {
                visible(got.state).difference(&expected.state)?
            } else {
                return None;
            };
            Some(format!(
                "run {number} of {}: {difference}\n{}",
                self.name, self.source
            ))
        })
    }
}

/// R0 to R11 and the shared memory: the stack is the routine's own affair.
fn visible(mut state: State) -> State {
    state.registers[usize::from(AP)..].fill(0);
    state.psw = 0;
    state.memory.retain(|address, _| SHARED.contains(address));
    state
}

fn interpret(machine: &mut Machine, entry: u32, state: &State) -> Option<Outcome> {
    let before: Vec<u8> = SHARED
        .map(|at| state.memory.get(&at).copied().unwrap_or(0))
        .collect();
    machine.write(SHARED.start, &before).unwrap();
    *machine.registers_mut() = state.registers;
    machine.registers_mut()[usize::from(SP)] = MEMORY.end;
    machine.set_psw(0);
    let argument = |number: u32| machine.read_long(ARGUMENTS + 4 * number).unwrap();
    let arguments: Vec<u32> = (1..=ARGUMENT_COUNT).map(argument).collect();
    machine.start_call(entry, &arguments).unwrap();
    let exception = match machine.run(INSTRUCTION_LIMIT) {
        Stop::Returned => None,
        Stop::Exception(exception) if exception.kind.name() != "access_violation" => {
            Some(exception.kind.name().to_owned())
        }
        _ => return None,
    };
    let after = machine.read(SHARED.start, SHARED.len() as u32).unwrap();
    let bytes = SHARED.zip(before.iter().zip(after));
    let memory: BTreeMap<_, _> = bytes
        .filter_map(|(at, (old, &new))| (*old != new).then_some((at, new)))
        .collect();
    let state = visible(State {
        registers: *machine.registers(),
        psw: 0,
        memory,
    });
    (machine.unpredictable_events() == 0).then_some(Outcome { exception, state })
}

#[derive(Default)]
struct Tally {
    runs: usize,
    exceptions: usize,
    failures: Vec<String>,
}

fn try_batch(bench: &Bench, seed: u64) -> Tally {
    let mut rng = Rng::with_seed(seed);
    // One routine that can enable traps changes the code for its whole module.
    let traps = seed % 4 == 3;
    let candidates =
        (0..100 * BATCH).filter_map(|n| Program::generate(&mut rng, format!("P{seed}_{n}"), traps));
    let programs: Vec<_> = candidates.take(BATCH).collect();
    assert_eq!(programs.len(), BATCH, "too few programs assemble and run");
    compare(bench, &programs)
}

fn compare(bench: &Bench, programs: &[Program]) -> Tally {
    let source: String = programs
        .iter()
        .map(|program| program.source.as_str())
        .collect();
    let all_runs = || {
        programs
            .iter()
            .flat_map(|program| program.runs.iter().map(move |run| (program, run)))
    };
    let runs: Vec<_> = all_runs()
        .map(|(program, (state, _))| Run {
            label: program.name.clone(),
            start: Start::Call,
            state: state.clone(),
        })
        .collect();
    let failures = match bench.run(&source, &runs) {
        Ok(outcomes) => {
            let mut outcomes = outcomes.into_iter();
            let check = |program: &Program| {
                program.difference(outcomes.by_ref().take(program.runs.len()).collect())
            };
            programs.iter().filter_map(check).collect()
        }
        Err(error) => vec![format!("the batch of {}: {error}", programs[0].name)],
    };
    let exceptions = all_runs()
        .filter(|(_, run)| run.1.exception.is_some())
        .count();
    Tally {
        runs: runs.len(),
        exceptions,
        failures,
    }
}

#[test]
fn random_programs_agree_with_the_interpreter() {
    let batches = setting("VAXEQ_PROGRAMS", 160).div_ceil(BATCH as u64);
    let first = setting("VAXEQ_SEED", 0);
    let bench = Bench::new().unwrap();
    let seeds = (first..first + batches).into_par_iter();
    let tallies: Vec<_> = seeds.map(|seed| try_batch(&bench, seed)).collect();

    let mut failures: Vec<_> = tallies
        .iter()
        .flat_map(|tally| tally.failures.clone())
        .collect();
    failures.sort_by_key(String::len);
    let count = failures.len();
    failures.truncate(8);
    assert!(
        count == 0,
        "{count} failures; the shortest:\n{}",
        failures.join("\n")
    );
    announce(&format!(
        "{} programs agree in {} runs, of which {} end in an exception",
        tallies.len() * BATCH,
        tallies.iter().map(|tally| tally.runs).sum::<usize>(),
        tallies.iter().map(|tally| tally.exceptions).sum::<usize>()
    ));
}
