//! Turns what a routine's search found into its report.

mod caveats;

use super::contract::{Contract, Interface, Kind as ScalarKind, Parameter};
use super::coverage::Coverage;
use super::example::Example;
use super::options::Options;
use super::original::Space;
use super::tally::{Standing, Tally};
use super::unreached;
use crate::report::{self, Counterexample, Finding, Verdict, toml_string};

const NO_RESULT: &str = "result = \"none\"";

pub struct Assessor<'a> {
    pub contract: &'a Contract<'a>,
    pub space: &'a Space,
    pub options: &'a Options,
    /// That of all the routines: shared code may have paths that only some of its callers can take.
    pub coverage: &'a Coverage,
    /// Hints for `vaxeq.toml`.
    pub notes: Vec<Finding>,
}

impl Assessor<'_> {
    pub fn assess(
        &mut self,
        interface: &Interface,
        tally: &Tally,
        examples: Vec<Example>,
    ) -> report::Routine {
        let name = &interface.routine.name;
        let mut report = report::Routine::untried(name);
        report.trials = tally.compared;
        report.set_aside = self.set_aside(interface, tally);
        self.list_assumptions(interface, tally, &mut report);
        self.list_not_compared(interface, tally, &mut report);
        let covered = self.cover(interface, &mut report);
        self.sort_examples(interface, examples, &mut report);
        self.list_doubts(interface, tally, &mut report);
        report.conclude(covered);
        if self.options.replay.is_some() {
            report.unreached.clear();
        } else if report.verdict == Verdict::Inconclusive && !covered && tally.compared > 0 {
            let waiver = unreached::waiver(report.unreached.iter().map(|line| line.place.line));
            self.suggest(
                name,
                &waiver,
                "if the lines that were never reached cannot run, waive them",
            );
        }
        report
    }

    fn suggest(&mut self, routine: &str, setting: &str, advice: &str) {
        let note = self.contract.hint(routine, setting, advice);
        self.notes
            .extend((!self.notes.contains(&note)).then_some(note));
    }

    /// What keeps a routine from passing, though nothing differs.
    fn list_doubts(&mut self, interface: &Interface, tally: &Tally, report: &mut report::Routine) {
        let (name, doubts) = (&interface.routine.name, &mut report.doubts);
        doubts.extend(interface.obstacle.clone());
        doubts.extend(self.meets_unrunnable(interface));
        if let Some(death) = &tally.unrepeated {
            doubts.push(format!(
                "the C {death} in a run of trials, but in none of them alone"
            ));
        }
        if tally.compared == 0 && interface.routine.function.is_some() && doubts.is_empty() {
            doubts.push("no input was found on which the two sides can be compared".into());
        }
        let gives_nothing =
            interface.is_natural() && !interface.is_procedure() && interface.result.is_none();
        if tally.compared > 0 && !tally.has_effects && gives_nothing {
            doubts.push("the original changes only registers and condition codes, and the C returns nothing".into());
        }
        if self.options.replay.is_some() && report.counterexamples.is_empty() {
            doubts.push("only the replayed input was tried, and nothing differs on it".into());
        }
        if tally.compared > 0 && 10 * tally.resultless >= 9 * tally.compared {
            doubts.push(
                "the C returns a value, and the original leaves none in R0 to compare it with"
                    .into(),
            );
            self.suggest(name, NO_RESULT, "if its result means nothing, say so");
        }
        for each in &tally.half_followed {
            let (line, place) = (
                self.line_of(each.pc),
                self.contract.code.name(each.differs_at),
            );
            doubts.push(format!("the index{line} runs on past a label, and the C follows it there but differs at {place}: mend that entry, or `assume` the index's range"));
        }
    }

    /// Fills in the coverage, and says whether it is enough.
    fn cover(&self, interface: &Interface, report: &mut report::Routine) -> bool {
        let reach = &interface.reach;
        let missed = self.coverage.missed(reach);
        let mut missed: Vec<_> = missed.map(|step| self.contract.code.line(step)).collect();
        report.instructions = reach.steps.len() as u32;
        report.instructions_covered = report.instructions - missed.len() as u32;
        report.branches = reach.branches.len() as u32;
        report.branches_covered = self.coverage.branches_taken(reach) as u32;
        for waiver in &interface.settings.waivers {
            unreached::waive(waiver, &mut missed, |line| line.place.line, report);
        }
        report.unreached = missed;
        unreached::is_enough(report, self.options.min_coverage)
    }

    fn meets_unrunnable(&self, interface: &Interface) -> Option<String> {
        let (reach, code) = (&interface.reach, &self.contract.code);
        let steps = reach.steps.iter().map(|&step| &code.steps[step].at);
        let mut places = steps.chain(&reach.ends).chain(&reach.faults);
        let meets = places.any(|at| self.contract.subject.unrunnable.contains(at));
        meets.then(|| "it reaches a statement that the original cannot run".into())
    }

    fn sort_examples(
        &mut self,
        interface: &Interface,
        mut examples: Vec<Example>,
        report: &mut report::Routine,
    ) {
        examples.sort_by_key(|example| {
            (
                example.standing,
                std::cmp::Reverse(example.counterexample.trials),
            )
        });
        let fails = examples.first().is_some_and(Example::fails);
        let differing: u64 = examples
            .iter()
            .filter(|example| example.fails())
            .map(|example| example.counterexample.trials)
            .sum();
        // When most trials differ, the pairing of registers and parameters is a likelier cause than the C.
        let misguessed =
            interface.guessed && interface.parameters.len() > 1 && 2 * differing > report.trials;
        let mut last = None;
        for Example {
            standing,
            mut counterexample,
            ..
        } in examples
        {
            let repeated = last.replace(standing) == Some(standing);
            let assumption = match standing {
                Standing::Fails if !misguessed => {
                    report.counterexamples.push(counterexample);
                    continue;
                }
                Standing::Waived(routine, index) => {
                    let waiver = &self.contract.interfaces[routine].settings.waivers[index];
                    let (trials, when) = (
                        report::count(counterexample.trials as usize, "trial"),
                        waiver.when.as_deref().unwrap_or_default(),
                    );
                    report.waived.push(format!(
                        "{} differs in {trials} where {when}: {}",
                        counterexample.finding.symbol, waiver.reason
                    ));
                    continue;
                }
                _ if repeated || fails && !misguessed => continue,
                Standing::Fails => {
                    "the parameters are the registers that the routine reads, in order"
                }
                Standing::Overlap => {
                    "no two pointers share a buffer (`overlap = true` makes this a failure)"
                }
                Standing::OtherCount => "callers pass just the arguments that the C has",
                Standing::Untyped => "memory of no C type holds no pointers",
            };
            if matches!(standing, Standing::Fails | Standing::Untyped) {
                report
                    .doubts
                    .push(format!("it is not known that {assumption}"));
                self.suggest(
                    &interface.routine.name,
                    &arguments_setting(interface),
                    "say what each parameter is, such as \"R2\" or \"struct NAME\"",
                );
            }
            counterexample.needs = Some(assumption.to_owned());
            report.assumed_away.push(counterexample);
        }
        let is_result_alone =
            |example: &Counterexample| example.finding.symbol == "R0" && example.also.is_empty();
        if interface.is_natural()
            && 10 * differing > 9 * report.trials
            && report.counterexamples.iter().all(is_result_alone)
            && differing > 0
        {
            self.suggest(
                &interface.routine.name,
                NO_RESULT,
                "only R0 differs; if callers ignore it, say so",
            );
        }
    }
}

/// The `arguments` setting that says what is now taken for granted.
fn arguments_setting(interface: &Interface) -> String {
    let entry = |(index, parameter): (usize, &Parameter)| match (
        interface.settings.arguments.get(index),
        parameter.scalar.kind,
    ) {
        (Some(stated), _) => toml_string(stated),
        (None, ScalarKind::Pointer { to, .. }) if to == Default::default() => {
            toml_string("struct NAME")
        }
        _ => toml_string(""),
    };
    format!(
        "arguments = [{}]",
        interface
            .parameters
            .iter()
            .enumerate()
            .map(entry)
            .collect::<Vec<_>>()
            .join(", ")
    )
}
