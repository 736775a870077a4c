//! Checks cases: each from its source to its verdict, and many at once.

mod linked;
mod program;
mod shipped;
mod subject;

use std::cell::RefCell;
use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow, ensure};
use rayon::prelude::*;
use serde::Serialize;
use vaxeq_vax::asm::Assembly;

use linked::{Constants, Linked};
use shipped::Shipped;
pub use subject::Subject;

use crate::behaviour;
use crate::build::{Compiler, CompilerOptions};
use crate::cache::{Cache, Watched};
use crate::case::Case;
use crate::config::{Settings, did_you_mean};
use crate::digest;
use crate::load::{self, AssemblyOptions};
use crate::memo::Memo;
use crate::report::{self, CSource, CompilerUsed, Input, Origin, Report, Role, Run, Shard};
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
    pub cache: bool,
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
        let cache = options.cache.then(|| Cache::open(&options)).flatten();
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
        if !case.settings.runs.is_empty() && !wants_routines {
            return self.fill_program(case, report);
        }
        let (assembly, constants) = self.assemble(case, report)?;
        if case.origin == Origin::Translated {
            self.allow_translation(case)?;
        }
        check_names(&case.settings, &assembly)?;
        let shipped = Shipped::find(case, &assembly, &constants.values, report)?;
        let files = case
            .settings
            .c
            .iter()
            .map(|path| path.display().to_string());
        report.c = Some(CSource {
            origin: case.origin,
            files: files.collect(),
        });
        for path in &case.settings.rules {
            let file = load::read(path)?;
            report
                .inputs
                .push(Input::new(file.name, Role::Rules, &file.bytes));
        }
        let compiler = self.compiler(&case.settings)?;
        report.compiler = Some(compiler_used(&compiler, &case.settings));
        let described = (case, &constants);
        self.cached(&described, &case.settings.c, &compiler, report, |report| {
            let rules = self.rules(&case.settings, &compiler)?;
            let subject = Subject::prepare(
                case,
                assembly,
                shipped,
                &rules,
                Arc::clone(&compiler),
                report,
            )?;
            report.inputs.extend(subject.c_inputs()?);
            report.findings.splice(..0, constants.ambiguous.clone());
            report.notes.extend_from_slice(&constants.notes);
            accept_findings(&case.settings, report);
            if !self.options.layout_only {
                behaviour::check(
                    &subject,
                    &case.settings.routines,
                    &self.options.behaviour,
                    report,
                )?;
            }
            Ok(Watched::of(&subject, &case.settings))
        })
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

    fn allow_translation(&self, case: &Case) -> Result<()> {
        ensure!(
            !self.options.require_c,
            "there is no {}.c beside {}, and --require-c forbids checking our own translation",
            load::stem(&case.source),
            case.source.display()
        );
        Ok(())
    }

    /// Assembles a case, and does so again if other modules turn out to give it constants.
    fn assemble(&self, case: &Case, report: &mut report::Case) -> Result<(Assembly, Constants)> {
        let mut options = case.settings.assembly_options()?;
        let mut assembly = match assemble(case, &options, report) {
            Err(error) if !case.settings.rules.is_empty() => {
                let rules = self.rules(&case.settings, &*self.compiler(&case.settings)?)?;
                rules.reassemble(error, &mut options, |options| {
                    assemble(case, options, report)
                })?
            }
            assembled => assembled?,
        };
        let constants = self.linked.constants(case, &assembly)?;
        if !constants.values.is_empty() {
            options.defines.extend(constants.values.iter().cloned());
            assembly = assemble(case, &options, report)?;
        }
        Ok((assembly, constants))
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

/// Lists the files that it reads in `report`, even if it fails.
fn assemble(case: &Case, options: &AssemblyOptions, report: &mut report::Case) -> Result<Assembly> {
    report.inputs.clear();
    let inputs = RefCell::new(&mut report.inputs);
    load::assemble_noting(&case.source, options, &|file| {
        let mut inputs = inputs.borrow_mut();
        let role = if inputs.is_empty() {
            Role::Source
        } else {
            Role::Library
        };
        inputs.push(Input::new(file.name.clone(), role, &file.bytes));
    })
}

/// A misspelt name would lose its settings in silence. A record is named by its equates' prefix.
fn check_names(settings: &Settings, assembly: &Assembly) -> Result<()> {
    let module = &assembly.module;
    let known = || {
        module
            .symbols
            .iter()
            .map(|symbol| &symbol.name)
            .chain(module.psects.iter().map(|psect| &psect.name))
    };
    for name in &settings.must_exist {
        let mut rests = known().filter_map(|known| known.strip_prefix(name));
        ensure!(
            rests.any(|rest| rest.is_empty() || rest.starts_with(['$', '_', '.'])),
            "vaxeq.toml has settings for `{name}`, which the module does not have{}",
            did_you_mean(name, known().map(String::as_str))
        );
    }
    Ok(())
}

/// Turns each finding that `vaxeq.toml` accepts into a note with the reason.
fn accept_findings(settings: &Settings, report: &mut report::Case) {
    for accept in &settings.accept {
        let is_about =
            |finding: &report::Finding| finding.symbol.eq_ignore_ascii_case(&accept.symbol);
        if report.findings.iter().any(is_about)
            && !report.findings.iter().any(|finding| accept.covers(finding))
        {
            let message = format!(
                "vaxeq.toml accepts {} only as {} on the VAX and {} in the C.",
                accept.symbol, accept.vax, accept.c
            );
            report.notes.push(report::Finding::new(
                report::Kind::Missing,
                &accept.symbol,
                message,
            ));
        }
        for mut finding in report
            .findings
            .extract_if(.., |finding| accept.covers(finding))
        {
            finding.message = format!("Accepted ({}): {}", accept.reason, finding.message);
            finding.hint = None;
            report.notes.push(finding);
        }
    }
}
