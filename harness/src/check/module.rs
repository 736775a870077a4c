//! Takes one module from its source to its verdict, with stubs for all that it calls.

use std::cell::RefCell;
use std::sync::Arc;

use anyhow::{Result, ensure};
use vaxeq_vax::asm::Assembly;

use super::linked::Constants;
use super::prepare::Unprepared;
use super::shipped::Shipped;
use super::stated::{accept_findings, check_names};
use super::{Checker, compiler_used};
use crate::behaviour;
use crate::cache::Watched;
use crate::case::Case;
use crate::config::Settings;
use crate::load::{self, AssemblyOptions};
use crate::report::{self, CSource, Input, Origin, Role};
use crate::subject::Subject;

impl Checker {
    pub(super) fn fill_module(&self, case: &Case, report: &mut report::Case) -> Result<()> {
        let settings = &case.settings;
        let (assembly, constants) = self.assemble(case, report)?;
        if case.origin == Origin::Translated {
            self.allow_translation(case)?;
        }
        check_names(settings, &assembly)?;
        let shipped = Shipped::find(case, &assembly, &constants.values, report)?;
        let files = settings.c.iter().map(|path| path.display().to_string());
        report.c = Some(CSource {
            origin: case.origin,
            files: files.collect(),
        });
        report.add_inputs(&settings.rules, Role::Rules)?;
        let compiler = self.compiler(settings)?;
        report.compiler = Some(compiler_used(&compiler, settings));
        let described = (case, &constants);
        self.cached(&described, &settings.c, &compiler, report, |report| {
            let unprepared = Unprepared {
                case,
                assembly,
                shipped,
                rules: self.rules(settings, &compiler)?,
                compiler: Arc::clone(&compiler),
            };
            let subject = unprepared.prepare(report)?;
            report.inputs.extend(subject.c_inputs()?);
            report.findings.splice(..0, constants.ambiguous.clone());
            report.notes.extend_from_slice(&constants.notes);
            accept_findings(settings, report);
            if !self.options.layout_only {
                behaviour::check(
                    &subject,
                    &settings.routines,
                    &self.options.behaviour,
                    report,
                )?;
            }
            Ok(watched(&subject, settings))
        })
    }

    pub(super) fn allow_translation(&self, case: &Case) -> Result<()> {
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
}

fn watched(subject: &Subject, settings: &Settings) -> Watched {
    let units = subject.program.units.iter();
    let own = units.clone().flat_map(|unit| &unit.own_files);
    Watched::new(
        own.chain(&settings.c),
        units.flat_map(|unit| &unit.inputs),
        settings.include.iter().chain(&subject.compiler.search_path),
        |path| subject.is_scratch(path),
    )
}

/// Lists the files that it reads in `report`, even if it fails.
pub(super) fn assemble(
    case: &Case,
    options: &AssemblyOptions,
    report: &mut report::Case,
) -> Result<Assembly> {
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
