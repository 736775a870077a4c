//! Checks many cases at once, with the compilers, rules and cache that they share.

mod linked;
mod module;
mod prepare;
mod program;
mod shipped;
pub mod stated;

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use rayon::prelude::*;
use serde::Serialize;

use linked::Linked;

use crate::behaviour;
use crate::build::{Compiler, CompilerOptions};
use crate::cache::{self, Cache, Watched};
use crate::case::Case;
use crate::config::Settings;
use crate::digest;
use crate::memo::Memo;
use crate::report::{self, CompilerUsed, Report, Run, Shard};
use crate::rules::Rules;

/// Types are read recursively, and a large program's refer to each other in long chains.
const STACK_SIZE: usize = 64 << 20;

/// What is serialised is what a verdict depends on: the report states it, and the cache's keys cover it.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Options {
    /// Compare the layouts, and run no code.
    pub layout_only: bool,
    /// A case with no C of its own is an error.
    pub require_c: bool,
    /// Build the C with the address and undefined-behaviour sanitizers.
    pub sanitize: bool,
    #[serde(flatten)]
    pub behaviour: behaviour::Options,
    /// How many cases to check at once; 0 for one on each core.
    #[serde(skip)]
    pub jobs: usize,
    #[serde(skip)]
    pub shard: Option<Shard>,
    #[serde(skip)]
    pub cache: Option<cache::Place>,
    /// Keep the text of each input in the report.
    #[serde(skip)]
    pub keep_text: bool,
}

/// One run, whose cases share their compilers.
pub struct Checker {
    options: Options,
    compilers: Memo<CompilerOptions, Arc<Compiler>>,
    /// By their files' names and contents, which may be edited during a long run.
    rules: Memo<String, Rules>,
    cache: Option<Cache>,
    linked: Linked,
}

impl Checker {
    pub fn new(options: Options) -> Self {
        let cache = options
            .cache
            .clone()
            .and_then(|place| Cache::open(place, &options));
        Self {
            options,
            compilers: Memo::default(),
            rules: Memo::default(),
            linked: Linked::default(),
            cache,
        }
    }

    /// Checks the cases in parallel, and calls `finished` with each as it ends.
    pub fn check_all(
        &self,
        cases: &[Case],
        finished: impl Fn(&report::Case) + Sync,
    ) -> Result<Report> {
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.options.jobs)
            .stack_size(STACK_SIZE)
            .build()?;
        let checked = cases
            .par_iter()
            .with_max_len(1)
            .map(|case| self.check(case))
            .inspect(|case| finished(case));
        let run = Run {
            vaxeq: env!("CARGO_PKG_VERSION").into(),
            options: serde_json::to_value(&self.options)?,
            part: None,
        };
        Ok(Report::new(run, pool.install(|| checked.collect())))
    }

    /// Whatever goes wrong with one case is its verdict, and stops no other.
    pub fn check(&self, case: &Case) -> report::Case {
        let mut report = report::Case::new(case.name.clone(), case.source.display().to_string());
        let outcome = catch_unwind(AssertUnwindSafe(|| self.fill(case, &mut report)));
        let outcome = outcome.unwrap_or_else(|_| {
            Err(anyhow!(
                "vaxeq itself failed on this case; please report that"
            ))
        });
        report.error = outcome.err().map(|error| format!("{error:#}"));
        report.conclude();
        if !self.options.keep_text {
            report.inputs.iter_mut().for_each(|input| input.text = None);
        }
        report
    }

    fn fill(&self, case: &Case, report: &mut report::Case) -> Result<()> {
        let wants_routines = self.options.layout_only || self.options.behaviour.routine.is_some();
        if case.settings.runs.is_empty() || wants_routines {
            self.fill_module(case, report)
        } else {
            self.fill_program(case, report)
        }
    }

    /// Completes `report` from the cache, or else by `check`, which says what the compiler read.
    /// All else that the verdict depends on must be in `described`, in `c` or among the report's inputs.
    fn cached(
        &self,
        described: &impl Debug,
        c: &[PathBuf],
        compiler: &Compiler,
        report: &mut report::Case,
        check: impl FnOnce(&mut report::Case) -> Result<Watched>,
    ) -> Result<()> {
        let cache = self.cache.as_ref();
        let keyed = cache
            .and_then(|cache| Some((cache, cache.key(described, c, &report.inputs, compiler)?)));
        let Some((cache, key)) = keyed else {
            return check(report).map(drop);
        };
        match cache.get(&key) {
            Some(kept) => {
                *report = report::Case {
                    from_cache: true,
                    ..kept
                }
            }
            None => _ = cache.put(&key, check(report)?, report),
        }
        Ok(())
    }

    /// Rule modules run on this machine, so a cross compiler does not build them.
    fn rules(&self, settings: &Settings, compiler: &Compiler) -> Result<Rules> {
        let cc = if settings.runner.is_some() {
            &[][..]
        } else {
            &compiler.options.cc
        };
        let paths = &settings.rules;
        let files: Vec<_> = paths
            .iter()
            .map(|path| (path, std::fs::read(path).ok()))
            .collect();
        self.rules
            .get(digest::of_value(&files), || Rules::load(paths, cc))
    }

    fn compiler(&self, settings: &Settings) -> Result<Arc<Compiler>> {
        let words = |text: &Option<String>| {
            let text = text.as_deref().unwrap_or_default();
            shlex::split(text).with_context(|| format!("a quotation is not closed in `{text}`"))
        };
        let options = CompilerOptions {
            cc: words(&settings.cc)?,
            flags: words(&settings.cflags)?,
            sanitize: self.options.sanitize,
            runner: words(&settings.runner)?,
        };
        self.compilers
            .get(options.clone(), || Compiler::find(&options).map(Arc::new))
    }
}

fn compiler_used(compiler: &Compiler, settings: &Settings) -> CompilerUsed {
    CompilerUsed {
        version: compiler.version.clone(),
        command: compiler.to_string(),
        runner: settings.runner.clone(),
    }
}
