//! `vaxeq report`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::Format;
use super::output::OutputArgs;
use crate::report::{Report, merge};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// What `check --format json` printed: one file for each shard of a run
    #[arg(required = true, value_name = "REPORT")]
    reports: Vec<PathBuf>,
    #[command(flatten)]
    output: OutputArgs,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let reports = args
        .reports
        .iter()
        .map(|path| Ok((path.display().to_string(), Report::read(path)?)));
    args.output
        .put(format, || merge(reports.collect::<Result<_>>()?))
}
