//! `vaxeq layout`

use std::process::ExitCode;

use anyhow::Result;

use super::Format;
use super::cases::CaseArgs;
use super::output::finish;
use crate::check::Options;
use crate::report::text::Text;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    cases: CaseArgs,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let report = args.cases.check(Options {
        layout_only: true,
        ..Options::default()
    })?;
    finish(
        &Text {
            report: &report,
            verbose: true,
            layouts: true,
        },
        format,
    )
}
