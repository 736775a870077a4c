//! Makes a module's two files of wrappers, and notes a question for each routine that gets none.

use memchr::memmem;
use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::object::Module;

use super::signature::{Kind, Signature};
use super::trace::{Input, Point};
use super::usage::Context;
use super::wrapper::Wrapped;
use super::{Question, Subject, Wrappers, common};
use crate::arguments::{Invalid, ResultKind};
use crate::c::{File, Item};
use crate::front::flow::Routine;
use crate::runtime::{WRAPPER_HEADER, WRAPPER_SUFFIX};
use crate::{back, fortran};

/// What a wrapper's name ends with.
const ENDING: &str = "_host";

/// A routine under one of its global names.
pub(super) struct Global<'a> {
    pub symbol: &'a str,
    pub entry: String,
    pub routine: &'a Routine,
    pub start: Point,
}

pub(super) struct Writer<'a> {
    context: Context<'a>,
    modules: Vec<&'a Module>,
    definers: FxHashMap<&'a str, &'a Module>,
    /// The C names that the modules have.
    taken: FxHashSet<String>,
}

fn comment(text: String) -> String {
    back::print(&File {
        guard: None,
        sections: vec![vec![Item::Comment(text)]],
    })
}

impl<'a> Writer<'a> {
    pub fn new(context: Context<'a>, subjects: &[Subject<'a>]) -> Self {
        let modules: Vec<&Module> = subjects
            .iter()
            .map(|subject| &subject.flow.layout.assembly.module)
            .collect();
        let mut definers = FxHashMap::default();
        for &module in &modules {
            let defined = module
                .symbols
                .iter()
                .filter(|symbol| symbol.global && symbol.value.is_some());
            definers.extend(defined.map(|symbol| (symbol.name.as_str(), module)));
        }
        let texts = subjects
            .iter()
            .flat_map(|subject| [&subject.translation.header, &subject.translation.source]);
        let mut taken: FxHashSet<String> = texts
            .flat_map(|c| rival_names(c))
            .map(str::to_owned)
            .collect();
        taken.extend(
            definers
                .keys()
                .filter(|_| context.fortran)
                .map(|name| fortran::link_name(name)),
        );
        Self {
            context,
            modules,
            definers,
            taken,
        }
    }

    pub fn files(
        &mut self,
        subject: &Subject<'a>,
        globals: &[Global],
    ) -> Result<Wrappers, Invalid> {
        let (module, stem) = (
            &subject.flow.layout.assembly.module,
            &subject.translation.stem,
        );
        let blocks = self
            .context
            .fortran
            .then(|| {
                common::table(
                    &common::reached(module, &self.definers),
                    &self.modules,
                    self.context.statics,
                )
            })
            .flatten();
        let mut files = Wrappers::default();
        for global in globals {
            let trace = self.context.program.trace(global.start);
            let said = subject.descriptions.get(global.symbol);
            let signature =
                Signature::of(&self.context, module, &trace, said).map_err(|error| {
                    Invalid::new(format!("in the settings of {}: {error}", global.symbol))
                })?;
            self.add(
                &mut files,
                global,
                signature,
                blocks.as_ref().map_or("NULL", |_| common::TABLE),
            );
        }
        let entries: String = globals
            .iter()
            .map(|global| format!("vax_code {};\n", global.entry))
            .collect();
        let blocks = blocks.map(|table| format!("\n{table}")).unwrap_or_default();
        files.header = format!(
            "{}#pragma once\n\n#include \"vaxcall.h\"\n\nVAX_BEGIN_C\n\n{}\nVAX_END_C\n",
            comment(format!(
                "The routines of {stem}.c, for callers with the host's own pointers and numbers."
            )),
            files.header,
        );
        files.source = format!(
            "#include \"{stem}{WRAPPER_SUFFIX}.h\"\n\n#include \"{WRAPPER_HEADER}\"\n\n{entries}{blocks}{}",
            files.source
        );
        Ok(files)
    }

    fn add(
        &mut self,
        files: &mut Wrappers,
        global: &Global,
        signature: Result<Signature, Question>,
        blocks: &str,
    ) {
        let mut name = global
            .entry
            .strip_suffix("_entry")
            .unwrap_or(&global.entry)
            .trim_end_matches('_')
            .to_owned()
            + ENDING;
        while !self.taken.insert(name.clone()) {
            name.push('_');
        }
        let written = obstacle(global.routine)
            .and(signature)
            .and_then(|signature| self.write(files, global, &name, &signature, blocks));
        if let Err(question) = written {
            files.header += &comment(format!(
                "{} has no wrapper: {}.",
                global.symbol,
                question.reasons.join("; ")
            ));
            files.header += &format!("VAX_NO_WRAPPER({name});\n");
            files.questions.push(Question {
                routine: global.symbol.to_owned(),
                ..question
            });
        }
    }

    fn write(
        &self,
        files: &mut Wrappers,
        global: &Global,
        name: &str,
        signature: &Signature,
        blocks: &str,
    ) -> Result<(), Question> {
        let is_subroutine = global.routine.mask.is_none();
        let wrapped = Wrapped {
            symbol: global.symbol,
            entry: &global.entry,
            name,
            is_subroutine,
            signature,
        };
        if signature.result == ResultKind::Descriptor
            && signature.kind(Input::Argument(0)) != Some(&Kind::Descriptor)
        {
            return Err(because(
                "its result is text, and arg1 is not a descriptor for it",
            ));
        }
        files.source += &format!(
            "\n{}",
            wrapped
                .definition(blocks)
                .map_err(|reason| because(&reason))?
        );
        files.header += &format!("{};", wrapped.prototype());
        let has_registers = signature
            .parameters
            .iter()
            .any(|each| matches!(each.input, Input::Register(_)));
        if self.context.fortran
            && fortran::is_name(global.symbol)
            && !is_subroutine
            && !has_registers
        {
            files.source += &format!(
                "\n{}",
                wrapped.fortran_definition(&fortran::link_name(global.symbol))
            );
            files.header += &format!(" /* {} */", wrapped.fortran_call());
        }
        files.header.push('\n');
        Ok(())
    }
}

fn because(reason: &str) -> Question {
    Question {
        reasons: vec![reason.to_owned()],
        ..Question::default()
    }
}

/// A subroutine that is not whole without the code that calls it has no wrapper.
fn obstacle(routine: &Routine) -> Result<(), Question> {
    match routine.mask {
        None if routine.traits.ret => Err(because(
            "it is a subroutine that can return from its caller",
        )),
        None if routine.traits.reach != 0 => {
            Err(because("it is a subroutine that uses its caller's stack"))
        }
        _ => Ok(()),
    }
}

/// The words of some C that have [`ENDING`] in them.
fn rival_names(c: &str) -> impl Iterator<Item = &str> {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
    memmem::find_iter(c.as_bytes(), ENDING).map(move |at| {
        let start = c[..at].trim_end_matches(is_letter).len();
        let end = c.len() - c[at..].trim_start_matches(is_letter).len();
        &c[start..end]
    })
}
