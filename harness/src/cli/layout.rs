//! `vaxeq layout`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::Format;
use super::cases::CaseArgs;
use super::output::finish;
use crate::check::Options;
use crate::report::text::Text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A source file, a folder of .mar files, or a vaxeq.toml
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    cases: CaseArgs,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let report = args.cases.check(
        &args.paths,
        Options {
            layout_only: true,
            ..Options::default()
        },
    )?;
    finish(
        &Text {
            report: &report,
            verbose: true,
            layouts: true,
        },
        format,
    )
}
