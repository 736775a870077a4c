//! Lists what a routine's verdict leaves out: inputs set aside, assumptions, and values not compared.

use super::{Assessor, arguments_setting};
use crate::behaviour::contract::{Interface, TOLERANCES};
use crate::behaviour::judge::Void;
use crate::behaviour::original::Misbehaviour;
use crate::behaviour::tally::Tally;
use crate::pair::Style;
use crate::report::{self, SetAside};

impl Assessor<'_> {
    pub(super) fn set_aside(&mut self, interface: &Interface, tally: &Tally) -> Vec<SetAside> {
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

                Void::Strayed(pc) => format!("{}{}", self.stray(pc), self.line_of(pc)),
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

    pub(super) fn list_assumptions(
        &self,
        interface: &Interface,
        tally: &Tally,
        report: &mut report::Routine,
    ) {
        report.assumptions.clone_from(&interface.settings.assume);
        if interface.guessed {
            report.assumptions.push(arguments_setting(interface));
        }
        if tally.set_statics && !self.contract.ours() {
            report
                .assumptions
                .push("other modules may store any value in global data".into());
        }
        if tally.trusts_globals {
            report.assumptions.push(
                "other modules change neither its global tables nor the global data that it keeps"
                    .into(),
            );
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

    pub(super) fn list_not_compared(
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
        for &(external, argument) in &tally.cut_short {
            let name = &self.contract.externals[usize::from(external)].name;
            listed.push(format!("all but the start of {name}'s arg{}, if that is an array or a record (`arguments` can give its size)", argument + 1));
        }
        for ((name, dependence), &trials) in &tally.excused {
            listed.push(format!(
                "{name}, where it depends on {} ({})",
                dependence.words(),
                report::count(trials as usize, "trial")
            ));
        }
    }

    pub(super) fn line_of(&self, pc: u32) -> String {
        let step = self.space.step_at(&self.contract.code, pc);
        step.map_or(String::new(), |step| {
            format!(" at line {}", self.contract.code.place(step).line)
        })
    }

    fn stray(&self, pc: u32) -> &'static str {
        let code = &self.contract.code;
        match self.space.step_at(code, pc).map(|step| &code.steps[step]) {
            Some(step) if step.is_queue() => "a queue is tangled",
            Some(step) if step.is_call() => {
                "the stack lies in a buffer or an index leaves its table"
            }
            _ => "an index leaves its table",
        }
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
        self.suggest(
            &external.name,
            &format!("arguments = [{}]", registers.join(", ")),
            "say which register each parameter is",
        );
        format!(
            "the original reaches {} by JSB, and which registers it passes is not known",
            external.name
        )
    }
}
