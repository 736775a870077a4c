//! Runs single-instruction vectors as translated C: those in the file that `VAXEQ_VECTORS` names,
//! or else the interpreter's sample. Each becomes a subroutine, and a batch of them one module.

mod source;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use flate2::read::MultiGzDecoder;
use rayon::prelude::*;
use serde::Deserialize;
use vaxeq_vax::isa::{FP, Operation, PC, SP};

use crate::bench::{Bench, Outcome, Run, Start, State};
use crate::{announce, workspace};
use source::Subroutine;

const BATCH: usize = 500;

/// Translated code checks for overflow only in a module that can enable the traps.
const ENABLES_TRAPS: &str = "ENABLE:: BISPSW R0\n\tRSB\n";

#[derive(Deserialize)]
struct Vector {
    name: String,
    before: Snapshot,
    exception: Option<String>,
    after: Option<Snapshot>,
}

#[derive(Deserialize)]
struct Snapshot {
    r: [u32; 16],
    psw: u16,
    mem: Vec<(u32, String)>,
}

fn bytes(hex: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).expect("hexadecimal bytes");
    (0..hex.len()).step_by(2).map(byte).collect()
}

impl Snapshot {
    fn state(&self) -> State {
        let runs = self.mem.iter();
        State {
            registers: self.r,
            psw: self.psw,
            memory: runs
                .flat_map(|(address, hex)| (*address..).zip(bytes(hex)))
                .collect(),
        }
    }
}

fn read_vectors() -> Vec<Vector> {
    let named = std::env::var_os("VAXEQ_VECTORS");
    let path = workspace().join(named.unwrap_or("vax/tests/vectors/sample.jsonl.gz".into()));
    let file = File::open(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let reader: Box<dyn Read> = match path.extension() {
        Some(extension) if extension == "gz" => Box::new(MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    let lines = BufReader::new(reader).lines().map(Result::unwrap);
    lines
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(&line).unwrap())
        .collect()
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
    let vectors = read_vectors();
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
