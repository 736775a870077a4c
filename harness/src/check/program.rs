//! Checks a case that has `runs`: gathers its modules and data, and keeps its verdict.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use vaxeq_vax::asm::Assembly;

use super::module::assemble;
use super::shipped::Shipped;
use super::stated::check_names;
use super::{Checker, compiler_used};
use crate::build::Compiler;
use crate::cache::Watched;
use crate::case::Case;
use crate::report::{self, CSource, Input, Role};
use crate::whole::{self, Module, Original, Port, Script, Sides};

impl Checker {
    pub(super) fn fill_program(&self, case: &Case, report: &mut report::Case) -> Result<()> {
        let compiler = self.compiler(&case.settings)?;
        report.compiler = Some(compiler_used(&compiler, &case.settings));
        let modules = self.modules(case, &compiler, report)?;
        let mut note = |path: &Path, bytes: &[u8]| {
            let input = Input::new(path.display().to_string(), Role::Data, bytes);
            report.inputs.push(input);
        };
        let runs = case.settings.runs.iter().zip(1..);
        let scripts = runs.map(|(run, number)| Script::load(run, number, &mut note));
        let scripts = scripts.collect::<Result<Vec<_>>>()?;

        let cases: Vec<_> = modules.iter().map(|module| &module.case).collect();
        let c: Vec<_> = cases
            .iter()
            .flat_map(|case| case.settings.c.clone())
            .collect();
        self.cached(&cases, &c, &compiler, report, |report| {
            let original =
                Original::link(modules.iter().map(|module| &*module.original).collect())?;
            let port = Port::build(&modules, &compiler)?;
            self.describe(&modules, &port, report)?;
            let sides = Sides {
                modules: &modules,
                original: &original,
                port: &port,
                options: &self.options.behaviour,
            };
            sides.check(&scripts, |module| self.against_stubs(module, case), report)?;
            Ok(watched(&modules, &port))
        })
    }

    /// The main module, and those that it is linked with.
    fn modules(
        &self,
        case: &Case,
        compiler: &Compiler,
        report: &mut report::Case,
    ) -> Result<Vec<Module>> {
        let main = self.module(case.clone(), compiler, report)?;
        ensure!(
            main.source.module.transfer.is_some(),
            "vaxeq.toml gives `runs` to {}, which is not a program: its .END names no transfer address",
            case.source.display()
        );
        let mut modules = vec![main];
        loop {
            let linked = modules.iter();
            let linked: Vec<_> = linked.map(|each| (&each.case, &*each.source)).collect();
            let Some(next) = self.linked.next_module(&linked)? else {
                return Ok(modules);
            };
            modules.push(self.module(next, compiler, report)?);
        }
    }

    fn module(&self, case: Case, compiler: &Compiler, report: &mut report::Case) -> Result<Module> {
        let earlier = std::mem::take(&mut report.inputs);
        let assembled = assemble(&case, &case.settings.assembly_options()?, report);
        report.inputs.splice(..0, earlier);
        let source = Arc::new(assembled?);
        check_names(&case.settings, &source)?;
        report.add_inputs(&case.settings.rules, Role::Rules)?;
        Ok(Module {
            original: shipped_or(&source, &case, report)?,
            rules: self.rules(&case.settings, compiler)?,
            source,
            case,
        })
    }

    /// Says in the report which C is checked.
    fn describe(&self, modules: &[Module], port: &Port, report: &mut report::Case) -> Result<()> {
        if let Some(&index) = port.translated.first() {
            self.allow_translation(&modules[index].case)?;
        }
        let names = port.sources.iter().map(|path| path.display().to_string());
        report.c = Some(CSource {
            origin: modules[0].case.origin,
            files: names.collect(),
        });
        let mut files: Vec<_> = port
            .objects
            .iter()
            .flat_map(|object| &object.own_files)
            .collect();
        files.sort();
        files.dedup();
        files.retain(|path| !port.is_scratch(path));
        report.add_inputs(files, Role::C)
    }

    /// Checks a module's routines, built as the program is.
    fn against_stubs(&self, module: &Case, program: &Case) -> report::Case {
        let mut module = module.clone();
        let settings = &mut module.settings;
        settings.runs.clear();
        settings.cc.clone_from(&program.settings.cc);
        settings.cflags.clone_from(&program.settings.cflags);
        settings.runner.clone_from(&program.settings.runner);
        settings.link.clone_from(&program.settings.link);
        self.check(&module)
    }
}

fn shipped_or(
    source: &Arc<Assembly>,
    case: &Case,
    report: &mut report::Case,
) -> Result<Arc<Assembly>> {
    let Some(shipped) = Shipped::find(case, source, &[], report)? else {
        return Ok(Arc::clone(source));
    };
    let (original, drift) = shipped.adopt(None);
    report.findings.extend(drift);
    Ok(Arc::new(original))
}

fn watched(modules: &[Module], port: &Port) -> Watched {
    let objects = port.objects.iter();
    let own = objects.clone().flat_map(|object| &object.own_files);
    Watched::new(
        own.chain(&port.sought),
        objects.flat_map(|object| &object.inputs),
        whole::includes(modules)
            .iter()
            .chain(&port.compiler.search_path),
        |path| port.is_scratch(path),
    )
}
