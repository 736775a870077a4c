//! What the trials of one routine showed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Finding, Verdict, count};
use crate::inspect::Place;

/// How many unreached lines and reasons for setting trials aside the text shows. JSON has them all.
const MOST_LINES: usize = 12;
const MOST_REASONS: usize = 4;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Routine {
    pub name: String,
    pub verdict: Verdict,
    /// It is the start of a program, and each trial is one of the runs in `vaxeq.toml`.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub whole_program: bool,
    /// Those that were compared.
    pub trials: u64,
    /// The ways that its conditional branches can go.
    pub branches: u32,
    pub branches_covered: u32,
    pub instructions: u32,
    pub instructions_covered: u32,
    /// Each of these makes it differ.
    pub counterexamples: Vec<Counterexample>,
    /// Differences that need an input which callers are taken not to give.
    pub assumed_away: Vec<Counterexample>,
    /// Why it is inconclusive, other than for its unreached lines.
    pub doubts: Vec<String>,
    pub unreached: Vec<SourceLine>,
    pub set_aside: Vec<SetAside>,
    pub assumptions: Vec<String>,
    pub waived: Vec<String>,
    pub not_compared: Vec<String>,
}

/// The smallest input that was found for one class of difference.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Counterexample {
    pub finding: Finding,
    /// How many trials differed in this way.
    pub trials: u64,
    pub input: Vec<String>,
    /// What else differs on this input.
    pub also: Vec<Finding>,
    pub written_by: Option<SourceLine>,
    /// A command that runs just this input.
    pub replay: String,
    /// The assumption that this input breaks.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub needs: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SourceLine {
    #[serde(flatten)]
    pub place: Place,
    pub text: String,
}

/// Inputs that show nothing about the C.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SetAside {
    pub reason: String,
    pub trials: u64,
}

impl Routine {
    /// A routine on which no trial was run.
    pub fn untried(name: &str) -> Self {
        Self {
            name: name.to_owned(),
            verdict: Verdict::Inconclusive,
            whole_program: false,
            trials: 0,
            branches: 0,
            branches_covered: 0,
            instructions: 0,
            instructions_covered: 0,
            counterexamples: Vec::new(),
            assumed_away: Vec::new(),
            doubts: Vec::new(),
            unreached: Vec::new(),
            set_aside: Vec::new(),
            assumptions: Vec::new(),
            waived: Vec::new(),
            not_compared: Vec::new(),
        }
    }

    /// All that its counterexamples show.
    pub fn findings(&self) -> impl Iterator<Item = Finding> {
        let examples = self.counterexamples.iter();
        let findings =
            examples.flat_map(|example| [&example.finding].into_iter().chain(&example.also));
        findings.map(|finding| Finding {
            routine: Some(self.name.clone()),
            ..finding.clone()
        })
    }

    /// Sets the verdict. `is_covered` says that enough of its code was reached.
    pub fn conclude(&mut self, is_covered: bool) {
        self.verdict = match self.counterexamples.is_empty() {
            false => Verdict::Differs,
            true if is_covered && self.trials > 0 && self.doubts.is_empty() => Verdict::Equivalent,
            true => Verdict::Inconclusive,
        };
    }

    /// What keeps it from passing, when no finding does.
    pub fn cause(&self) -> String {
        let name = &self.name;
        match self.doubts.first() {
            Some(doubt) => format!("{name}: {doubt}"),
            None if self.trials == 0 => format!("{name}: no trial was compared."),
            None => format!(
                "{name}: trials reached {} of {} instructions.",
                self.instructions_covered, self.instructions
            ),
        }
    }
}

/// One or more whole lines, which the case indents.
impl fmt::Display for Routine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (scope, trial) = match self.whole_program {
            true => (", as a whole program", "run"),
            false => ("", "trial"),
        };
        write!(
            f,
            "{}{scope}: {}, {}",
            self.name,
            self.verdict,
            count(self.trials as usize, trial)
        )?;
        if self.trials > 0 {
            write!(
                f,
                ", {}/{} instructions, {}/{} branches",
                self.instructions_covered, self.instructions, self.branches_covered, self.branches
            )?;
        }
        writeln!(f)?;
        for example in &self.counterexamples {
            let share = 100.0 * example.trials as f64 / self.trials.max(example.trials) as f64;
            writeln!(f, "  {}: {}", example.finding.kind, example.finding.message)?;
            writeln!(
                f,
                "      seen in {} ({share:.2}%)",
                count(example.trials as usize, trial)
            )?;
            write!(f, "{example}")?;
        }
        self.doubts
            .iter()
            .try_for_each(|doubt| writeln!(f, "  not settled: {doubt}"))?;
        if self.trials > 0 && self.verdict != Verdict::Differs {
            self.unreached
                .iter()
                .take(MOST_LINES)
                .try_for_each(|line| writeln!(f, "  never reached: {line}"))?;
            more(
                f,
                self.unreached.len().saturating_sub(MOST_LINES),
                "instruction",
            )?;
        }
        for example in &self.assumed_away {
            writeln!(
                f,
                "  assumes that {}",
                example.needs.as_deref().unwrap_or_default()
            )?;
            write!(f, "      else:    {}\n{example}", example.finding.message)?;
        }
        for (label, items) in [
            ("assumes", &self.assumptions),
            ("waived", &self.waived),
            ("not compared", &self.not_compared),
        ] {
            items
                .iter()
                .try_for_each(|item| writeln!(f, "  {label}: {item}"))?;
        }
        for SetAside { reason, trials } in self.set_aside.iter().take(MOST_REASONS) {
            writeln!(
                f,
                "  set aside: {}, as {reason}",
                count(*trials as usize, "input")
            )?;
        }
        more(
            f,
            self.set_aside.len().saturating_sub(MOST_REASONS),
            "reason",
        )
    }
}

fn more(f: &mut fmt::Formatter<'_>, number: usize, noun: &str) -> fmt::Result {
    if number == 0 {
        Ok(())
    } else {
        writeln!(f, "      and {}", count(number, &format!("more {noun}")))
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, line) in self.input.iter().enumerate() {
            writeln!(
                f,
                "      {:8} {line}",
                if index == 0 { "input:" } else { "" }
            )?;
        }
        self.also
            .iter()
            .try_for_each(|finding| writeln!(f, "      also:    {}", finding.message))?;
        self.written_by
            .iter()
            .try_for_each(|line| writeln!(f, "      from:    {line}"))?;
        writeln!(f, "      replay:  {}", self.replay)
    }
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.place, self.text)
    }
}
