//! Translates MACRO-32 to C. It runs nothing, starts no process and touches no file.
//!
//! There are three stages: [`front`] makes a tree of an assembly, [`module`] makes a [`c`] tree of
//! that, and [`back`] prints it. [`translate`] and [`translate_all`] run all three, and
//! [`rules`] is how users change what they do.

pub mod arguments;
pub mod back;
pub mod c;
mod fortran;
pub mod front;
pub mod host;
pub mod library;
pub mod makefile;
pub mod module;
pub mod name_map;
mod operand;
pub mod rules;
pub mod runtime;

use vaxeq_vax::asm::Assembly;
use vaxeq_vax::diagnostic::Diagnostic;

use front::Linkage;
use front::flow::{self, Analysed, Flow};
use module::Globals;
use name_map::NameMap;
use rules::Edits;
use runtime::RuntimeFile;

/// One module in C.
#[derive(Clone, Debug)]
pub struct Translation {
    /// The files are `stem.c` and `stem.h`.
    pub stem: String,
    pub source: String,
    pub header: String,
    /// The run-time's headers and sources that it is built with.
    pub runtime: Vec<&'static RuntimeFile>,
    pub names: NameMap,
    /// Whether it has a `main`.
    pub is_program: bool,
    /// What host code calls it through, if it comes from [`host::translate`].
    pub wrappers: Option<host::Wrappers>,
}

impl Translation {
    /// The name and text of each of its own files.
    pub fn files(&self) -> impl Iterator<Item = (String, &str)> {
        let wrappers =
            (self.wrappers.iter()).map(|it| (runtime::WRAPPER_SUFFIX, &it.source, &it.header));
        let pairs = [("", &self.source, &self.header)]
            .into_iter()
            .chain(wrappers);
        pairs.flat_map(|(suffix, source, header)| {
            [("c", source), ("h", header)].map(|(extension, text)| {
                (format!("{}{suffix}.{extension}", self.stem), text.as_str())
            })
        })
    }
}

/// A module's translation, or why it is refused.
pub type Translated = Result<Translation, Vec<Diagnostic>>;

/// A module to translate.
#[derive(Clone, Copy)]
pub struct Input<'a> {
    pub assembly: &'a Assembly,
    /// The name of its file, without the extension.
    pub stem: &'a str,
    pub edits: &'a Edits,
}

/// Translates a module on its own, with no rules.
pub fn translate(assembly: &Assembly, stem: &str) -> Translated {
    translate_all(&[Input {
        assembly,
        stem,
        edits: &Edits::default(),
    }])
    .remove(0)
}

/// Translates modules that will be linked together, in this order.
pub fn translate_all(modules: &[Input]) -> Vec<Translated> {
    translate_analysed(modules, &flow::analyse_all(modules))
}

fn translate_analysed(modules: &[Input], flows: &[Analysed]) -> Vec<Translated> {
    let linkage = Linkage::new(modules, flows);
    let globals = Globals::new(&linkage);
    let translate = |(module, flow): (&Input, &Analysed)| {
        let flow = flow.as_ref().map_err(Vec::clone)?;
        translate_linked(flow, safe_stem(module.stem), &linkage, &globals)
    };
    modules.iter().zip(flows).map(translate).collect()
}

fn translate_linked(flow: &Flow, stem: String, linkage: &Linkage, globals: &Globals) -> Translated {
    let unit = module::translate(&front::analyse(flow, linkage)?, &stem, globals)?;
    Ok(Translation {
        stem,
        source: back::print(&unit.source),
        header: back::print(&unit.header),
        runtime: runtime::files_for(&unit.includes),
        names: unit.names,
        is_program: flow.layout.assembly.module.transfer.is_some(),
        wrappers: None,
    })
}

/// A stem that is only a name to C, to make and to the shell, and that none of our other files has.
pub fn safe_stem(stem: &str) -> String {
    let is_safe = |(index, c): (usize, char)| {
        c.is_alphanumeric() || "_$".contains(c) || (index > 0 && "-+.".contains(c))
    };
    let mut safe: String = stem
        .char_indices()
        .map(|at| if is_safe(at) { at.1 } else { '_' })
        .collect();
    let is_runtime = runtime::file(&format!("{}.h", safe.to_lowercase()))
        .or_else(|| runtime::file(&format!("{}.c", safe.to_lowercase())))
        .is_some();
    let is_makes = ["makefile", "gnumakefile"].contains(&safe.to_lowercase().as_str());
    if safe.is_empty()
        || is_runtime
        || is_makes
        || [".c", ".h", ".o", runtime::WRAPPER_SUFFIX]
            .iter()
            .any(|suffix| safe.ends_with(suffix))
    {
        safe.push('_');
    }
    safe
}
