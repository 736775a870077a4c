//! What `check` and `report` do with a report: compare it with a baseline, write it, and exit.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};

use super::{Format, print, print_json};
use crate::paths::{folder_of, or_here};
use crate::report::text::Text;
use crate::report::{Changes, Report, html, junit};

#[derive(Debug, clap::Args)]
pub struct OutputArgs {
    /// Show what changed since this JSON report, and fail only on what got worse
    #[arg(long, value_name = "REPORT")]
    baseline: Option<PathBuf>,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Also write the report as one HTML page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    /// Show every case in full, and not only the worst
    #[arg(long, short)]
    verbose: bool,
}

impl OutputArgs {
    /// Makes the report and puts it out. What would fail after a long run is tried before it.
    pub fn put(&self, format: Format, make: impl FnOnce() -> Result<Report>) -> Result<ExitCode> {
        let baseline = self.baseline.as_deref().map(Report::read).transpose()?;
        for path in [&self.junit, &self.html].into_iter().flatten() {
            ensure!(
                !path.is_dir(),
                "cannot write {}: it is a folder",
                path.display()
            );
            ensure!(
                may_replace(path)?,
                "cannot write {}: it is not a report, and would be lost",
                path.display()
            );
            if !is_written_through(path) {
                draft(path)?;
            }
        }
        let mut report = make()?;
        report.changes = baseline.map(|baseline| Changes::between(&baseline, &report));
        let written = self.write_files(&mut report);
        if report.run.part.is_none() {
            report.inputs_mut().for_each(|input| input.text = None);
        }
        // A file that cannot be written must not cost the rest of the report.
        let status = finish(
            &Text {
                report: &report,
                verbose: self.verbose,
                layouts: false,
            },
            format,
        );
        written.and(status)
    }

    fn write_files(&self, report: &mut Report) -> Result<()> {
        if let Some(path) = &self.junit {
            write(path, |out| junit::write(report, out))?;
        }
        if let Some(path) = &self.html {
            report.inputs_mut().for_each(|input| input.recover_text());
            write(path, |out| html::write(report, out))?;
        }
        Ok(())
    }
}

/// Prints a report, and gives its exit status.
pub fn finish(text: &Text, format: Format) -> Result<ExitCode> {
    match format {
        Format::Text => print(&text.to_string())?,
        Format::Json => print_json(text.report)?,
    }
    Ok(text.report.exit_status().into())
}

/// A temporary file beside `path`, with the permissions of an ordinary one.
fn draft(path: &Path) -> Result<tempfile::NamedTempFile> {
    use std::os::unix::fs::PermissionsExt;
    let folder = or_here(folder_of(path));
    std::fs::create_dir_all(folder)
        .and_then(|()| {
            tempfile::Builder::new()
                .permissions(PermissionsExt::from_mode(0o666))
                .tempfile_in(folder)
        })
        .with_context(|| format!("cannot write {}", path.display()))
}

/// `--junit *.mar` names a source. A report starts with markup, as no source does.
fn may_replace(path: &Path) -> Result<bool> {
    if !path.is_file() {
        return Ok(true);
    }
    let mut first = Vec::new();
    File::open(path)
        .and_then(|file| file.take(1).read_to_end(&mut first))
        .with_context(|| format!("cannot write {}", path.display()))?;
    Ok(matches!(first[..], [] | [b'<']))
}

/// A device or a link, such as /dev/stdout, must not be replaced.
fn is_written_through(path: &Path) -> bool {
    path.symlink_metadata()
        .is_ok_and(|metadata| !metadata.is_file())
}

/// An earlier report stays whole until the new one is.
fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let context = || format!("cannot write {}", path.display());
    let fill = |file: &File| {
        let mut out = BufWriter::with_capacity(1 << 16, file);
        contents(&mut out)
            .and_then(|()| Ok(out.flush()?))
            .with_context(context)
    };
    if is_written_through(path) {
        return fill(&File::create(path).with_context(context)?);
    }
    let draft = draft(path)?;
    fill(draft.as_file())?;
    draft.persist(path).map(drop).with_context(context)
}
