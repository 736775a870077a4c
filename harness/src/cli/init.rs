//! `vaxeq init`

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::{Format, print, print_json};
use crate::config::FILE_NAME;
use crate::project::Project;
use crate::report::count;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The top of the tree of sources
    #[arg(value_name = "DIR", default_value = ".")]
    folder: PathBuf,
}

pub fn run(args: &Args, format: Format) -> Result<ExitCode> {
    let path = args.folder.join(FILE_NAME);
    ensure!(
        !path.exists(),
        "{} exists already, and is left as it is",
        path.display()
    );
    let project = Project::find(&args.folder)?;
    std::fs::File::create_new(&path)
        .and_then(|mut file| {
            file.write_all(project.to_string().as_bytes())
                .inspect_err(|_| _ = std::fs::remove_file(&path))
        })
        .with_context(|| format!("cannot write {}", path.display()))?;
    let with_c = project
        .modules
        .iter()
        .filter(|module| module.c.is_some())
        .count();
    let failing = project
        .modules
        .iter()
        .filter(|module| module.error.is_some())
        .count();
    match format {
        Format::Json => print_json(&serde_json::json!({
            "version": 1, "file": path.display().to_string(), "cases": project.modules.len(), "with_c": with_c, "not_assembling": failing,
        }))?,
        Format::Text => print(&format!(
            "Wrote {}: {}, {with_c} with C of their own, {failing} that do not assemble yet.\nNext: vaxeq check {} --html report.html\n",
            path.display(),
            count(project.modules.len(), "case"),
            shlex::try_quote(&args.folder.to_string_lossy())?,
        ))?,
    }
    Ok(ExitCode::SUCCESS)
}
