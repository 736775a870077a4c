//! Turns a program's runs and coverage into its report.

use super::Module;
use super::coverage::Coverage;
use crate::behaviour::unreached;
use crate::report::{self, Finding, Kind, Routine, SourceLine, Verdict, count, toml_key};

pub struct Assessor {
    pub program: Routine,
    /// Differences that stubs showed in its routines.
    pub routines: Vec<Routine>,
    /// Differences in layout that came with those checks.
    pub findings: Vec<Finding>,
    pub notes: Vec<Finding>,
}

impl Assessor {
    /// Adds a module's coverage. `against_stubs` checks its routines, if they can be paired.
    pub fn cover(
        &mut self,
        module: &Module,
        mut coverage: Coverage,
        against_stubs: impl FnOnce() -> Option<report::Case>,
    ) {
        let program = &mut self.program;
        program.instructions += coverage.instructions as u32;
        program.instructions_covered += (coverage.instructions - coverage.unreached.len()) as u32;
        program.branches += coverage.branches as u32;
        program.branches_covered += coverage.branches_covered as u32;
        let unreached = &mut coverage.unreached;
        let routines = module.case.settings.routines.values();
        for waiver in routines.flat_map(|routine| &routine.waivers) {
            unreached::waive(waiver, unreached, |(line, _)| line.place.line, program);
        }
        let may_pass = program.trials > 0 && program.counterexamples.is_empty();
        if may_pass && let Some(case) = against_stubs() {
            self.credit(case, unreached);
        }
        if may_pass && !unreached.is_empty() {
            self.notes.push(waiver_hint(module, unreached));
        }
        let lines = coverage.unreached.into_iter().map(|(line, _)| line);
        self.program.unreached.extend(lines);
    }

    /// Adds the differences that a check of the module's routines found, or else takes out of
    /// `unreached` what it compared.
    fn credit(&mut self, case: report::Case, unreached: &mut Vec<(SourceLine, String)>) {
        let is_sound = |routine: &Routine| routine.trials > 0 && routine.doubts.is_empty();
        let is_usable =
            case.error.is_none() && case.findings.is_empty() && !case.routines.is_empty();
        if !is_usable || !case.routines.iter().all(is_sound) {
            let differing = case.routines.into_iter();
            self.routines
                .extend(differing.filter(|routine| routine.verdict == Verdict::Differs));
            let of_layout = case
                .findings
                .into_iter()
                .filter(|finding| finding.routine.is_none());
            self.findings
                .extend(of_layout.filter(|finding| finding.verdict() == Verdict::Differs));
            return;
        }
        let trials = count(case.trials() as usize, "trial");
        let note = format!(
            "{} was also compared against stubs, in {trials}.",
            case.source
        );
        self.notes.push(Finding::new(Kind::Call, &case.name, note));
        let missed = || case.routines.iter().flat_map(|routine| &routine.unreached);
        let reached = unreached.extract_if(.., |(line, _)| {
            case.reached.contains(&line.place.line)
                && missed().all(|other| other.place != line.place)
        });
        let reached @ 1.. = reached.count() else {
            return;
        };
        let program = &mut self.program;
        program.instructions_covered += reached as u32;
        program.assumptions.push(format!(
            "stubs stand for VMS in {} of {} that no run reached",
            count(reached, "instruction"),
            case.source
        ));
        for routine in case.routines {
            let named = |text| format!("in {} against stubs, {text}", routine.name);
            program
                .assumptions
                .extend(routine.assumptions.iter().map(named));
            program.waived.extend(routine.waived.iter().map(named));
            program
                .not_compared
                .extend(routine.not_compared.iter().map(named));
        }
    }

    pub fn conclude(mut self, min_coverage: f64, report: &mut report::Case) {
        let is_covered = unreached::is_enough(&mut self.program, min_coverage);
        if is_covered {
            self.notes.retain(|note| note.hint.is_none());
        }
        self.program.conclude(is_covered);
        report.routines = [self.program].into_iter().chain(self.routines).collect();
        report.findings.extend(self.findings);
        report
            .findings
            .extend(report.routines.iter().flat_map(Routine::findings));
        report.notes.extend(self.notes);
    }
}

fn waiver_hint(module: &Module, unreached: &[(SourceLine, String)]) -> Finding {
    let waiver = unreached::waiver(unreached.iter().map(|(line, _)| line.place.line));
    let (_, label) = &unreached[0];
    let advice = format!(
        "{}: add runs for the lines that were never reached, or waive those that cannot run.",
        module.case.source.display()
    );
    let hint = format!(
        "[{}.routines.{}]\n{waiver}",
        module.case.table(),
        toml_key(label)
    );
    Finding {
        hint: Some(hint),
        ..Finding::new(Kind::Missing, label, advice)
    }
}
