//! `vaxeq check`

use std::num::NonZeroUsize;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::Format;
use super::cases::CaseArgs;
use super::output::OutputArgs;
use crate::check::Options;
use crate::report::{Report, Shard};
use crate::{behaviour, cache};

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    cases: CaseArgs,
    /// Check only this routine
    #[arg(long, value_name = "NAME")]
    routine: Option<String>,
    /// How many trials to compare for each routine [default: about 100000, fewer if they are slow]
    #[arg(long, value_name = "N")]
    trials: Option<u64>,
    /// The same seed gives the same report
    #[arg(long, value_name = "N", default_value_t = behaviour::Options::default().seed)]
    seed: u64,
    /// Run just this input, as a counterexample printed it
    #[arg(long, value_name = "INPUT", requires = "routine")]
    replay: Option<String>,
    /// Build the C with the address and undefined-behaviour sanitizers
    #[arg(long)]
    sanitize: bool,
    /// Pass a routine when this share of its instructions has been compared
    #[arg(long, value_name = "PERCENT", default_value_t = 100.0, value_parser = percentage)]
    min_coverage: f64,
    /// Make it an error for a source to have no C, in place of checking our translation
    #[arg(long)]
    require_c: bool,
    /// How many cases to check at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Check only the Kth of N parts of the cases; `vaxeq report` joins the parts
    #[arg(long, value_name = "K/N", conflicts_with = "routine")]
    shard: Option<Shard>,
    /// Neither use nor keep the verdicts of other runs
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    output: OutputArgs,
}

fn percentage(text: &str) -> Result<f64, &'static str> {
    let number = text.trim_end_matches('%').parse().ok();
    number
        .filter(|number| (0.0..=100.0).contains(number))
        .ok_or("it must be from 0 to 100")
}

/// Keeps the cases that have the routine, and those that failed before that could be known.
fn narrow(report: Report, routine: &str) -> Result<Report> {
    let mut cases = report.cases;
    cases.retain(|case| !case.routines.is_empty() || case.error.is_some());
    ensure!(
        !cases.is_empty(),
        "there is no routine `{routine}`; without --routine the report lists them"
    );
    Ok(Report::new(report.run, cases))
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let options = Options {
        layout_only: false,
        sanitize: args.sanitize,
        behaviour: behaviour::Options {
            routine: args.routine.clone(),
            trials: args.trials,
            seed: args.seed,
            min_coverage: args.min_coverage,
            replay: args.replay.clone(),
            flags: args
                .cases
                .flags()
                .into_iter()
                .chain(args.sanitize.then(|| "--sanitize".into()))
                .collect(),
        },
        require_c: args.require_c,
        jobs: args.jobs.map_or(0, NonZeroUsize::get),
        shard: args.shard,
        cache: (!args.no_cache)
            .then(cache::Place::from_environment)
            .transpose()?
            .flatten(),
        keep_text: args.output.html.is_some() || args.shard.is_some(),
    };
    args.output.put(format, || {
        let report = args.cases.check(options)?;
        match &args.routine {
            Some(routine) => narrow(report, routine),
            None => Ok(report),
        }
    })
}
