//! Runs the rules that extend the translator: Rhai scripts, and modules in MACRO-32.
//!
//! Both give the actions of [`vaxeq_translate::rules`]. They run here because the translator
//! itself runs nothing.

mod limits;
mod module;
mod records;
mod script;
mod statement;
mod unrunnable;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};
use vaxeq_translate::rules::{Action, Edits, signatures};
use vaxeq_translate::{Input, Translation, translate_all};
use vaxeq_vax::asm::{Assembly, File};
use vaxeq_vax::diagnostic::{Diagnostic, render_all};

use crate::build::{Compiler, CompilerOptions};
use crate::load::{self, AssemblyOptions, VmsName};
use module::Module;
pub use module::assemble;
use script::Script;
pub use unrunnable::unrunnable;

/// Rules in the order in which they apply. With none, this is the plain translator.
#[derive(Clone, Default)]
pub struct Rules(Vec<(String, Arc<Rule>)>);

enum Rule {
    Script(Script),
    Module(Module),
}

impl Rules {
    /// `cc` compiles the modules among them; empty for the default compiler.
    pub fn load(paths: &[PathBuf], cc: &[String]) -> Result<Self> {
        let add = |rules: Self, path: &PathBuf| {
            let file = load::read(path)?;
            if VmsName::parse(&file.name)
                .extension
                .eq_ignore_ascii_case("rhai")
            {
                Ok(rules.with(&file.name, Rule::Script(Script::new(&file)?)))
            } else if load::is_source(path) {
                rules.with_module(&file, &host_compiler(cc)?)
            } else {
                bail!(
                    "{} cannot be rules: those are a .rhai script or a .mar module",
                    file.name
                )
            }
        };
        paths.iter().try_fold(Self::default(), add)
    }

    /// The next version of the translator: this one, and a module that this one translates.
    pub fn with_module(&self, file: &File, compiler: &Compiler) -> Result<Self> {
        Ok(self.clone().with(
            &file.name,
            Rule::Module(Module::build(file, self, compiler)?),
        ))
    }

    /// A file that is given again takes the place of its earlier version.
    fn with(mut self, name: &str, rule: Rule) -> Self {
        self.0.retain(|(other, _)| other != name);
        self.0.push((name.to_owned(), Arc::new(rule)));
        self
    }

    /// Assembles a source, which may have operators that only the rules know.
    pub fn assemble(&self, path: &Path, options: &AssemblyOptions) -> Result<Assembly> {
        let assemble = |options: &AssemblyOptions| load::assemble(path, options);
        assemble(options).or_else(|error| self.reassemble(error, &mut options.clone(), assemble))
    }

    /// Tries a source again that failed with `error`: first to show the rules its unknown
    /// operators, and then with what they say of those, which stays in `options`.
    pub fn reassemble(
        &self,
        error: anyhow::Error,
        options: &mut AssemblyOptions,
        mut assemble: impl FnMut(&AssemblyOptions) -> Result<Assembly>,
    ) -> Result<Assembly> {
        if self.0.is_empty() {
            return Err(error);
        }
        options.signatures = Some(Default::default());
        let outline = Arc::new(assemble(options).map_err(|_| error)?);
        let said = signatures(&outline, &self.actions(&outline)?);
        options.signatures = Some(said.map_err(|errors| misfit(&outline, &errors))?);
        assemble(options)
    }

    fn actions(&self, assembly: &Arc<Assembly>) -> Result<Vec<Action>> {
        let mut actions = Vec::new();
        for (_, rule) in &self.0 {
            actions.extend(match &**rule {
                Rule::Script(script) => script.run(assembly)?,
                Rule::Module(module) => module.run(assembly)?,
            });
        }
        Ok(actions)
    }

    /// What the rules want done to a module.
    pub fn edits(&self, assembly: &Arc<Assembly>) -> Result<Edits> {
        Edits::new(assembly, &self.actions(assembly)?).map_err(|errors| misfit(assembly, &errors))
    }

    /// Translates one module on its own.
    pub fn translate(&self, assembly: &Arc<Assembly>, source: &Path) -> Result<Translation> {
        translate(assembly, &self.edits(assembly)?, source)
    }
}

/// Translates one module on its own, as rules have edited it.
pub fn translate(assembly: &Assembly, edits: &Edits, source: &Path) -> Result<Translation> {
    let input = Input {
        assembly,
        stem: &load::stem(source),
        edits,
    };
    translate_all(&[input])
        .remove(0)
        .map_err(|errors| refusal(source, assembly, &errors))
}

fn misfit(assembly: &Assembly, errors: &[Diagnostic]) -> anyhow::Error {
    let errors = render_all(errors, &assembly.sources);
    anyhow!(
        "the rules fail on the module {}\n\n{errors}",
        assembly.module.name
    )
}

/// The error for a module that the translator refuses.
pub fn refusal(source: &Path, assembly: &Assembly, errors: &[Diagnostic]) -> anyhow::Error {
    anyhow!(
        "{} cannot be translated\n\n{}",
        source.display(),
        render_all(errors, &assembly.sources)
    )
}

pub fn host_compiler(cc: &[String]) -> Result<Compiler> {
    Compiler::find(&CompilerOptions {
        cc: cc.to_vec(),
        ..CompilerOptions::default()
    })
}
