//! `vaxeq check`

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::Format;
use super::cases::{CaseArgs, finish};
use crate::check::Options;
use crate::report::text::Text;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A source file, a folder of .mar files, or a vaxeq.toml
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    cases: CaseArgs,
    /// Make it an error for a source to have no C, in place of checking our translation
    #[arg(long)]
    require_c: bool,
    /// How many cases to check at once [default: one for each core]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,
    /// Show the routines and notes of every case, and not only of those that fail
    #[arg(long, short)]
    verbose: bool,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let options = Options {
        layout_only: false,
        require_c: args.require_c,
        jobs: args.jobs.map_or(0, NonZeroUsize::get),
    };
    let report = args.cases.check(&args.paths, options)?;
    finish(
        &Text {
            report: &report,
            verbose: args.verbose,
            layouts: false,
        },
        format,
    )
}
