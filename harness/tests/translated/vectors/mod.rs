//! Runs single-instruction vectors as translated C: those in the file that `VAXEQ_VECTORS` names,
//! or else the interpreter's sample. Each becomes a subroutine, and a batch of them one module.

#[path = "../../../../vax/tests/vectors/file.rs"]
mod file;
mod source;

use std::collections::BTreeMap;

use rayon::prelude::*;
use vaxeq_vax::isa::{FP, Operation, PC, SP};

use crate::announce;
use crate::bench::{Bench, Outcome, Run, Start, State};
use file::{Snapshot, Vector, bytes, read_vectors};
use source::Subroutine;

const BATCH: usize = 500;

/// Translated code checks for overflow only in a module that can enable the traps.
const ENABLES_TRAPS: &str = "ENABLE:: BISPSW R0\n\tRSB\n";

impl Snapshot {
    fn state(&self) -> State {
        State {
            registers: self.r,
            psw: self.psw,
            memory: self.bytes().collect(),
        }
    }
}

struct Case<'a> {
    vector: &'a Vector,
    subroutine: Subroutine,
}

impl Case<'_> {
    fn run(&self, label: String) -> Run {
        let target = self
            .vector
            .after
            .as_ref()
            .map(|after| after.r[usize::from(PC)]);
        let landing = match self.subroutine.operation {
            Operation::Call => target
                .map(|past_the_mask| past_the_mask - 2)
                .or_else(|| self.mask()),
            Operation::Subroutine => target,
            _ => None,
        };
        Run {
            label,
            start: Start::Enter { landing },
            state: self.vector.before.state(),
        }
    }

    /// Where the entry mask is, for a call that faults: the only run of two bytes.
    fn mask(&self) -> Option<u32> {
        let mut runs = self.vector.before.mem.iter();
        runs.find(|(_, hex)| hex.len() == 4).map(|run| run.0)
    }

    fn difference(&self, outcome: Outcome) -> Option<String> {
        let Outcome {
            exception,
            mut state,
        } = outcome;
        if exception != self.vector.exception {
            return Some(format!(
                "ended with {exception:?}, not {:?}",
                self.vector.exception
            ));
        }
        let mut expected = self.vector.after.as_ref()?.state();
        let [fp, sp, pc] = [FP, SP, PC].map(usize::from);
        if state.registers[pc] != expected.registers[pc] {
            // It went on to the RSB that follows it.
            state.registers[pc] = self.subroutine.next;
            state.registers[sp] = state.registers[sp].wrapping_sub(4);
        }
        // Translated code has return addresses of its own.
        let return_address = match self.subroutine.operation {
            Operation::Call => expected.registers[fp] + 16..expected.registers[fp] + 20,
            Operation::Subroutine => expected.registers[sp]..expected.registers[sp] + 4,
            _ => 0..0,
        };
        for memory in [&mut state.memory, &mut expected.memory] {
            memory.retain(|address, _| !return_address.contains(address));
        }
        state.difference(&expected)
    }
}

/// Describes each case of the batch that fails.
fn failures(bench: &Bench, batch: &[Case]) -> Vec<String> {
    let mut source = String::from(ENABLES_TRAPS);
    let mut runs = Vec::new();
    for (number, case) in batch.iter().enumerate() {
        source += &format!("VECTOR{number}::\n{}", case.subroutine.text);
        runs.push(case.run(format!("VECTOR{number}")));
    }
    let outcomes = match bench.run(&source, &runs) {
        Ok(outcomes) => outcomes,
        Err(error) => return vec![format!("the batch from {}: {error}", batch[0].vector.name)],
    };
    let describe = |(case, outcome): (&Case, Outcome)| {
        let difference = case.difference(outcome)?;
        let instruction = case.subroutine.text.lines().next()?;
        Some(format!("{}: {difference}: {instruction}", case.vector.name))
    };
    batch.iter().zip(outcomes).filter_map(describe).collect()
}

#[test]
fn translated_instructions_match_the_vectors() {
    let vectors: Vec<_> = read_vectors().collect();
    let mut cases = Vec::new();
    let mut left_out = BTreeMap::<_, usize>::new();
    for vector in &vectors {
        match Subroutine::of(vector) {
            Ok(subroutine) => cases.push(Case { vector, subroutine }),
            Err(reason) => *left_out.entry(reason).or_default() += 1,
        }
    }
    let bench = Bench::new().unwrap();
    let batches = cases.par_chunks(BATCH);
    let failures: Vec<_> = batches.flat_map(|batch| failures(&bench, batch)).collect();
    assert!(
        !cases.is_empty() && failures.is_empty(),
        "{}",
        failures.join("\n")
    );
    announce(&format!(
        "{} vectors agree as C; left out: {left_out:?}",
        cases.len()
    ));
}
