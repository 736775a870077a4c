//! The check of a whole program: each run's `script` is done by the `original` and by the `port`, on a
//! `stage` of its own, and all that they leave is compared.

mod child;
mod compare;
mod coverage;
mod original;
mod port;
mod script;
mod stage;
mod verdict;

use std::sync::Arc;

use anyhow::Result;
use vaxeq_vax::asm::Assembly;

use crate::behaviour::Options;
use crate::case::Case;
use crate::report::{self, Counterexample, Finding, Routine};
use crate::rules::Rules;
use compare::{Difference, compare};
use coverage::{Blocks, Coverage};
use original::Finished;
pub use original::Original;
pub use port::{Port, includes};
pub use script::Script;
use verdict::Assessor;

/// How many more differences a counterexample lists.
const MOST_OTHERS: usize = 10;

/// One of a program's own modules.
pub struct Module {
    pub case: Case,
    /// What is translated.
    pub source: Arc<Assembly>,
    /// What is run: the source, or the object that was shipped.
    pub original: Arc<Assembly>,
    pub rules: Rules,
}

/// Both sides of a program. The main module comes first.
pub struct Sides<'a> {
    pub modules: &'a [Module],
    pub original: &'a Original<'a>,
    pub port: &'a Port<'a>,
    pub options: &'a Options,
}

impl Sides<'_> {
    /// Adds the program's result to its case's report. `against_stubs` checks a case's routines.
    pub fn check(
        &self,
        scripts: &[Script],
        against_stubs: impl Fn(&Case) -> report::Case,
        report: &mut report::Case,
    ) -> Result<()> {
        let mut program = Routine {
            whole_program: true,
            ..Routine::untried(&self.original.name())
        };
        let mut blocks = Blocks::default();
        for script in scripts {
            match self.compare(script, &mut program)? {
                Ok(ran) => {
                    program.trials += 1;
                    blocks.0.extend(ran.0);
                }
                Err(fault) => program
                    .doubts
                    .push(format!("in {} the original {fault}", script.title)),
            }
        }
        program.not_compared.sort();
        program.not_compared.dedup();
        let mut assessor = Assessor {
            program,
            routines: Vec::new(),
            findings: Vec::new(),
            notes: Vec::new(),
        };
        for (index, module) in self.modules.iter().enumerate() {
            let coverage = Coverage::of(index, self.modules, self.original.image(), &blocks);
            if index == 0 {
                report.reached.clone_from(&coverage.reached);
            }
            // A module's own case must be about the very C that is in the program.
            let is_paired = self.port.translated.contains(&index)
                || self.port.is_ours && !module.case.settings.c.is_empty();
            assessor.cover(module, coverage, || {
                is_paired.then(|| against_stubs(&module.case))
            });
        }
        assessor.conclude(self.options.min_coverage, report);
        Ok(())
    }

    /// Gives what the original ran, or else why the run shows nothing about the C.
    fn compare(&self, script: &Script, program: &mut Routine) -> Result<Result<Blocks, String>> {
        let original = match self.original.run(script)? {
            Ok(original) => original,
            Err(fault) => return Ok(Err(fault)),
        };
        let (stage, end) = child::run(self.port, script, &original)?;
        let comparison = compare(&original, (&stage, end), self.port.is_ours)?;
        let mut differences = comparison.differences;
        for (name, reason) in &script.run.ignore {
            let is_named = |each: &mut Difference| each.finding.symbol.eq_ignore_ascii_case(name);
            if differences.extract_if(.., is_named).count() > 0 {
                let title = &script.title;
                program
                    .waived
                    .push(format!("{name} differs in {title}: {reason}"));
            }
        }
        if !differences.is_empty() {
            if let Some(fault) = self.excuse(script, &original, &mut differences)? {
                return Ok(Err(fault));
            }
            let example = self.counterexample(script, &program.name, differences);
            program.counterexamples.push(example);
        }
        let omissions = comparison.not_compared.into_iter().map(str::to_owned);
        program.not_compared.extend(omissions);
        Ok(Ok(original.blocks))
    }

    /// Drops the differences for which the C is not to blame, and says why if none is left.
    fn excuse(
        &self,
        script: &Script,
        original: &Finished,
        differences: &mut Vec<Difference>,
    ) -> Result<Option<String>> {
        let first = differences[0].finding.message.clone();
        let fault = if original.ending.exception == Some("access_violation") {
            "takes an access violation"
        } else if original.ending.unpredictable > 0 {
            "has an UNPREDICTABLE result"
        } else {
            if let Ok(again) = self.original.replay(script)? {
                let unsteady = compare(original, (&again.stage, again.end()), true)?.differences;
                differences.retain(|Difference { finding, line }| {
                    let mut earlier = unsteady.iter().filter(|other| other.line <= *line);
                    earlier.all(|other| other.finding.symbol != finding.symbol)
                });
                if !differences.is_empty() {
                    return Ok(None);
                }
            }
            "depends on an unset register, dead stack or where it is loaded"
        };
        Ok(Some(format!(
            "{fault}, so the C is not blamed for this: {first}"
        )))
    }

    fn counterexample(
        &self,
        script: &Script,
        program: &str,
        differences: Vec<Difference>,
    ) -> Counterexample {
        let findings = differences.into_iter().map(|difference| Finding {
            routine: Some(program.to_owned()),
            ..difference.finding
        });
        let mut findings: Vec<_> = findings.take(1 + MOST_OTHERS).collect();
        let source = self.modules[0].case.source.to_string_lossy();
        let flags = self.options.flags.iter().map(String::as_str);
        let command = ["vaxeq", "check", &source].into_iter().chain(flags);
        Counterexample {
            finding: findings.remove(0),
            trials: 1,
            input: script.summary(),
            also: findings,
            written_by: None,
            replay: shlex::try_join(command).unwrap_or_default(),
            needs: None,
        }
    }
}
