//! Turns a class of differences into a counterexample for the report.

use anyhow::Result;

use super::bench::Bench;
use super::explain::{self, Class, Explanation};
use super::options::Options;
use super::tally::{Group, Standing};
use super::{replay, shrink};
use crate::report::{Counterexample, Finding};

/// A counterexample and what it means.
pub struct Example {
    pub routine: usize,
    pub standing: Standing,
    pub counterexample: Counterexample,
}

impl Example {
    pub fn of(group: &Group, bench: &mut Bench, options: &Options) -> Result<Self> {
        let (contract, class) = (bench.contract, &group.class);
        let as_it_is = options.replay.is_some() || matches!(group.standing, Standing::Waived(..));
        let ran = match as_it_is {
            true => group.example.clone(),
            false => shrink::shrink(bench, class, &group.example)?,
        };
        let Explanation {
            mut findings,
            writer,
        } = bench.explain(&ran)?.unwrap_or_else(|| unrepeated(class));
        let routine = contract.interfaces[class.routine].routine;
        let function = routine.function.filter(|_| !contract.ours());
        let finding = Finding {
            routine: Some(routine.name.clone()),
            vax_place: writer.map(|step| contract.code.place(step)),
            c_place: function
                .and_then(|index| contract.subject.program.functions[index].place.clone()),
            ..findings.remove(0)
        };
        let counterexample = Counterexample {
            finding,
            trials: group.trials,
            input: explain::input(contract, &ran),
            also: findings,
            written_by: writer.map(|step| contract.code.line(step)),
            replay: replay::command(contract, options, &routine.name, &ran.trial),
            needs: None,
        };
        Ok(Self {
            routine: class.routine,
            standing: group.standing,
            counterexample,
        })
    }

    pub fn fails(&self) -> bool {
        self.standing == Standing::Fails
    }
}

fn unrepeated(class: &Class) -> Explanation {
    let message = format!(
        "{} differed in a run of trials, and not on the same input alone: the C depends on something else, such as an unset variable.",
        class.symbol
    );
    Explanation {
        findings: vec![Finding::new(class.kind, &class.symbol, message)],
        writer: None,
    }
}

/// A search can find that a routine which it calls first differs. That is kept only if the routine's
/// own search found nothing. Each list comes with the routine that was searched.
pub fn merge(found: impl Iterator<Item = (usize, Vec<Example>)>) -> Vec<Example> {
    let (mut examples, mut others) = (Vec::new(), Vec::new());
    for (routine, mut found) in found {
        others.extend(found.extract_if(.., |example| example.routine != routine));
        examples.append(&mut found);
    }
    for other in others.into_iter().filter(Example::fails) {
        let is_known = |example: &Example| example.routine == other.routine && example.fails();
        if !examples.iter().any(is_known) {
            examples.push(other);
        }
    }
    examples
}
