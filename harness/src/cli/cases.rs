//! What `check` and `layout` share: the options that describe cases, and the run over them.

use std::path::PathBuf;

use anyhow::Result;

use super::progress::Progress;
use crate::check::{Checker, Options};
use crate::config::Settings;
use crate::load::AssemblyOptions;
use crate::report::Report;
use crate::{case, cleanup};

#[derive(Debug, clap::Args)]
pub struct CaseArgs {
    /// A source file, a folder of .mar files, or a vaxeq.toml
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// A C file or header of the port [default: the .c beside the source, or our translation]
    #[arg(long = "c", value_name = "FILE")]
    c: Vec<PathBuf>,
    /// An .OBJ or .OLB whose module is run as the original, and compared with the source
    #[arg(long = "object", value_name = "FILE")]
    objects: Vec<PathBuf>,
    /// The C compiler [default: $CC, or cc]
    #[arg(long, value_name = "CC")]
    cc: Option<String>,
    /// Flags for the C compiler, which follow $CFLAGS
    #[arg(long, value_name = "FLAGS", allow_hyphen_values = true)]
    cflags: Vec<String>,
    /// The command that runs what a cross compiler builds, such as qemu-aarch64
    #[arg(long, value_name = "COMMAND")]
    runner: Option<String>,
    /// A .rhai script or a .mar module that extends the translator
    #[arg(long, value_name = "FILE")]
    rules: Vec<PathBuf>,
    #[command(flatten)]
    assembly: AssemblyOptions,
}

impl CaseArgs {
    fn settings(&self) -> Settings {
        let mut settings = Settings::given(&self.assembly, &self.rules);
        settings.c.clone_from(&self.c);
        settings.objects.clone_from(&self.objects);
        settings.cc.clone_from(&self.cc);
        settings.runner.clone_from(&self.runner);
        settings.cflags = Some(self.cflags.join(" "));
        settings
    }

    /// These options as they were given, without the paths.
    pub fn flags(&self) -> Vec<String> {
        let paths = |name, paths: &[PathBuf]| -> Vec<_> {
            paths
                .iter()
                .map(|path| (name, path.display().to_string()))
                .collect()
        };
        let mut given = paths("--c", &self.c);
        given.extend(paths("--object", &self.objects));
        given.extend(self.cc.iter().map(|cc| ("--cc", cc.clone())));
        given.extend(self.cflags.iter().map(|flags| ("--cflags", flags.clone())));
        given.extend(
            self.runner
                .iter()
                .map(|runner| ("--runner", runner.clone())),
        );
        given.extend(paths("--rules", &self.rules));
        given.extend(paths("--library", &self.assembly.libraries));
        given.extend(
            self.assembly
                .defines
                .iter()
                .map(|(name, value)| ("--define", format!("{name}={value}"))),
        );
        given
            .into_iter()
            .flat_map(|(name, value)| [name.to_owned(), value])
            .collect()
    }

    pub fn check(&self, options: Options) -> Result<Report> {
        let mut cases = case::discover(&self.paths, &self.settings())?;
        let part = options
            .shard
            .map(|shard| case::keep_shard(&mut cases, shard));
        cleanup::on_signals()?;
        let progress = Progress::start(cases.len())?;
        let mut report = Checker::new(options).check_all(&cases, |case| progress.finished(case))?;
        report.run.part = part;
        Ok(report)
    }
}
