//! Turns what a routine's search found into its report.

use super::contract::{Contract, Interface, Kind as ScalarKind, Parameter, TOLERANCES};
use super::coverage::Coverage;
use super::inputs::Misbehaviour;
use super::judge::Void;
use super::options::Options;
use super::original::Space;
use super::tally::{Standing, Tally};
use crate::pair::Style;
use crate::report::{
    self, Counterexample, Finding, Kind, SetAside, SourceLine, Verdict, toml_key, toml_string,
};

/// A counterexample and what it means.
pub struct Example {
    pub routine: usize,
    pub standing: Standing,
    pub counterexample: Counterexample,
}

pub struct Assessor<'a> {
    pub contract: &'a Contract<'a>,
    pub space: &'a Space,
    pub options: &'a Options,
    /// That of all the routines: shared code may have paths that only some of its callers can take.
    pub coverage: &'a Coverage,
    /// Hints for `vaxeq.toml`.
    pub notes: Vec<Finding>,
}

pub fn source_line(contract: &Contract, step: usize) -> SourceLine {
    SourceLine {
        place: contract.code.place(step),
        text: contract.code.text(step),
    }
}

/// Lines for `vaxeq.toml` that give a routine a setting.
pub fn hint(contract: &Contract, routine: &str, setting: &str) -> String {
    format!(
        "[{}.routines.{}]\n{setting}",
        contract.subject.table,
        toml_key(routine)
    )
}

impl Assessor<'_> {
    pub fn assess(
        &mut self,
        interface: &Interface,
        tally: &Tally,
        examples: Vec<Example>,
    ) -> report::Routine {
        let mut report = report::Routine::untried(&interface.routine.name);
        report.trials = tally.compared;
        report.set_aside = self.set_aside(interface, tally);
        self.list_assumptions(interface, tally, &mut report);
        self.list_not_compared(interface, tally, &mut report);
        let covered = self.cover(interface, &mut report);
        self.sort_examples(interface, examples, &mut report);
        report.doubts.extend(interface.obstacle.clone());
        report.doubts.extend(self.meets_unrunnable(interface));
        report.doubts.extend(
            tally.unrepeated.iter().map(|death| {
                format!("the C {death} in a run of trials, but in none of them alone")
            }),
        );
        if tally.compared == 0 && interface.routine.function.is_some() && report.doubts.is_empty() {
            report
                .doubts
                .push("no input was found on which the two sides can be compared".into());
        }
        if tally.compared > 0
            && !tally.has_effects
            && interface.is_natural()
            && !interface.is_procedure()
            && interface.result.is_none()
        {
            report.doubts.push("the original changes only registers and condition codes, and the C returns nothing".into());
        }

        if self.options.replay.is_some() {
            report.unreached.clear();
            report.doubts.extend(
                report
                    .counterexamples
                    .is_empty()
                    .then(|| "only the replayed input was tried, and nothing differs on it".into()),
            );
        }
        if tally.compared > 0 && 10 * tally.resultless >= 9 * tally.compared {
            report.doubts.push(
                "the C returns a value, and the original leaves none in R0 to compare it with"
                    .into(),
            );
            self.suggest(
                interface,
                "result = \"none\"",
                "if its result means nothing, say so",
            );
        }
        report.verdict = match report.counterexamples.is_empty() {
            false => Verdict::Differs,
            true if covered && tally.compared > 0 && report.doubts.is_empty() => {
                Verdict::Equivalent
            }
            true => Verdict::Inconclusive,
        };
        if report.verdict == Verdict::Inconclusive
            && !covered
            && tally.compared > 0
            && self.options.replay.is_none()
        {
            let mut lines: Vec<String> = report
                .unreached
                .iter()
                .map(|line| line.place.line.to_string())
                .collect();
            lines.dedup();
            let waiver = format!(
                "waivers = [{{ lines = [{}], reason = \"why they cannot run\" }}]",
                lines.join(", ")
            );
            self.suggest(
                interface,
                &waiver,
                "if the lines that were never reached cannot run, waive them",
            );
        }
        report
    }

    pub fn suggest(&mut self, interface: &Interface, setting: &str, advice: &str) {
        self.suggest_for(&interface.routine.name, setting, advice);
    }

    fn suggest_for(&mut self, name: &str, setting: &str, advice: &str) {
        let mut note = Finding::new(Kind::Missing, name, format!("{name}: {advice}."));
        note.hint = Some(hint(self.contract, name, setting));
        self.notes
            .extend((!self.notes.contains(&note)).then_some(note));
    }

    fn meets_unrunnable(&self, interface: &Interface) -> Option<String> {
        let (reach, code) = (&interface.reach, &self.contract.code);
        let steps = reach.steps.iter().map(|&step| &code.steps[step].at);
        let mut places = steps.chain(&reach.ends).chain(&reach.faults);
        let meets = places.any(|at| self.contract.subject.unrunnable.contains(at));
        meets.then(|| "it reaches a statement that the original cannot run".into())
    }

    /// Fills in the coverage, and says whether it is enough.
    fn cover(&self, interface: &Interface, report: &mut report::Routine) -> bool {
        let reach = &interface.reach;
        let missed: Vec<SourceLine> = self
            .coverage
            .missed(reach)
            .map(|step| source_line(self.contract, step))
            .collect();
        (report.instructions, report.instructions_covered) = (
            reach.steps.len() as u32,
            (reach.steps.len() - missed.len()) as u32,
        );
        (report.branches, report.branches_covered) = (
            reach.branches.len() as u32,
            self.coverage.branches_taken(reach) as u32,
        );
        report.unreached = missed;
        for waiver in &interface.settings.waivers {
            let waived = report
                .unreached
                .extract_if(.., |line| waiver.lines.contains(&line.place.line))
                .count();
            report.waived.extend((waived > 0).then(|| {
                format!(
                    "{} never reached: {}",
                    report::count(waived, "instruction"),
                    waiver.reason
                )
            }));
        }
        let share = 100.0 - 100.0 * report.unreached.len() as f64 / reach.steps.len().max(1) as f64;
        let enough = share >= self.options.min_coverage;
        if enough && !report.unreached.is_empty() {
            report.waived.push(format!(
                "--min-coverage accepts {}% of the instructions",
                self.options.min_coverage
            ));
        }
        enough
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
        let fails = examples
            .first()
            .is_some_and(|example| example.standing == Standing::Fails);
        let differing: u64 = examples
            .iter()
            .filter(|example| example.standing == Standing::Fails)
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
                    interface,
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
                interface,
                "result = \"none\"",
                "only R0 differs; if callers ignore it, say so",
            );
        }
    }

    fn line_of(&self, pc: u32) -> String {
        let step = self.space.step_at(&self.contract.code, pc);
        step.map_or(String::new(), |step| {
            format!(" at line {}", self.contract.code.place(step).line)
        })
    }

    fn set_aside(&mut self, interface: &Interface, tally: &Tally) -> Vec<SetAside> {
        let mut reasons = Vec::new();
        for (fault, &trials) in &tally.faults {
            let reason = match *fault {
                Misbehaviour::Excluded if interface.assume.is_empty() => continue,
                Misbehaviour::EndedEarly => continue,
                Misbehaviour::Excluded => "they break an assumption".into(),
                Misbehaviour::LeftBuffer => "the original leaves a buffer".into(),
                Misbehaviour::MissingArgument => {
                    "the original uses an argument that it was not given".into()
                }
                Misbehaviour::Access { pc } => {
                    format!("the original takes an access violation{}", self.line_of(pc))
                }
                Misbehaviour::Runaway => "the original runs away".into(),
                Misbehaviour::Unpredictable { pc } => {
                    format!("the original's result is UNPREDICTABLE{}", self.line_of(pc))
                }
                Misbehaviour::Raised { name, pc } => format!(
                    "the original raises {}{}",
                    name.replace('_', " "),
                    self.line_of(pc)
                ),
                Misbehaviour::Unstubbed(external) => self.unstubbed(external),
            };
            reasons.push(SetAside { reason, trials });
        }
        for (void, &trials) in &tally.voids {
            let reason = match *void {
                Void::Depends(dependence) => {
                    format!("what the original does depends on {}", dependence.words())
                }
                Void::Strayed(pc) => format!("an index leaves its table{}", self.line_of(pc)),
                Void::JunkDecided => "dead stack or part of an address decides a branch".into(),
                Void::Unrepeated => "they differed among other trials, and not alone".into(),
                Void::Unfit => "the C has no way to be given one of the inputs".into(),
            };
            reasons.push(SetAside { reason, trials });
        }
        reasons.sort_by(|left, right| left.reason.cmp(&right.reason));
        reasons.dedup_by(|later, earlier| {
            (later.reason == earlier.reason)
                .then(|| earlier.trials += later.trials)
                .is_some()
        });
        reasons.sort_by_key(|each| std::cmp::Reverse(each.trials));
        reasons
    }

    fn unstubbed(&mut self, index: usize) -> String {
        let external = &self.contract.externals[index];
        if external.defined.is_some() || external.parameters.is_empty() || external.is_real {
            return format!(
                "the original calls {}, which on the C's side is real code and not a stub",
                external.name
            );
        }
        let registers: Vec<String> = (0..external.parameters.len())
            .map(|number| format!("\"R{number}\""))
            .collect();
        self.suggest_for(
            &external.name,
            &format!("arguments = [{}]", registers.join(", ")),
            "say which register each parameter is",
        );
        format!(
            "the original reaches {} by JSB, and which registers it passes is not known",
            external.name
        )
    }

    fn list_assumptions(&self, interface: &Interface, tally: &Tally, report: &mut report::Routine) {
        report.assumptions.clone_from(&interface.settings.assume);
        if interface.guessed {
            report.assumptions.push(arguments_setting(interface));
        }
        if tally.set_statics && !self.contract.ours() {
            report
                .assumptions
                .push("other modules may store any value in global data".into());
        }
        if tally.floats {
            report.assumptions.push(match interface.settings.tolerance {
                Some(tolerance) => {
                    format!("floating-point values may differ by a factor of {tolerance:e}")
                }
                None => format!(
                    "floating-point values may differ by a factor of {:e} (F) or {:e} (D, G)",
                    TOLERANCES[0], TOLERANCES[1]
                ),
            });
        }
    }

    fn list_not_compared(
        &self,
        interface: &Interface,
        tally: &Tally,
        report: &mut report::Routine,
    ) {
        let listed = &mut report.not_compared;
        match interface.routine.style {
            _ if interface.routine.function.is_none() => {}
            Style::Natural => {
                listed.extend(interface.result.is_none().then(|| "R0".into()));
                let drops_r1 = interface.reach.wide_result
                    && interface.result.is_none_or(|result| result.vax_size < 8);
                listed.extend(
                    drops_r1.then(|| "R1, which the original sets together with R0".into()),
                );
                listed.extend(
                    (!interface.is_procedure()).then(|| "R1 to R11 and the condition codes".into()),
                );
            }
            Style::Register if interface.is_procedure() => {}
            Style::Register => match self.contract.codes_kept(interface) {
                0 => listed.push("the condition codes".into()),
                15 => {}
                _ => listed.push("the condition codes that the C does not keep".into()),
            },
            Style::Ours => {}
        }
        listed.extend((tally.cut > 0).then(|| {
            let trials = report::count(tally.cut as usize, "trial");
            format!("the rest of a run that goes on calling externals ({trials})")
        }));
        let unpaired = tally
            .unpaired_write
            .and_then(|address| self.space.pointer(address));
        listed.extend(unpaired.map(|pointer| {
            format!(
                "statics with no partner in the C, such as {}",
                self.contract.name(pointer)
            )
        }));
        for ((name, dependence), &trials) in &tally.excused {
            listed.push(format!(
                "{name}, where it depends on {} ({})",
                dependence.words(),
                report::count(trials as usize, "trial")
            ));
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
