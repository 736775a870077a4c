//! The wrappers through which C and Fortran call translated routines with their own memory.
//!
//! `trace` follows a routine with symbols for its inputs, and `usage` reads from that what each
//! input is and how far it reaches. `signature` adds what the user has said. `wrapper`, `size`
//! and `common` write the C, which the run-time's `vaxcall.c` does the work of.

mod common;
mod signature;
mod size;
mod trace;
mod usage;
mod wrapper;

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::object::Module;

use crate::arguments::{Invalid, ResultKind};
use crate::c::{File, Item};
use crate::front::flow::{self, Conventions, Routine};
use crate::runtime::RuntimeFile;
use crate::{Input, Translation, back, runtime};
use common::is_fortran_name;
pub(crate) use common::{fortran_name, share_common_blocks};
use signature::{Kind, Signature};
use trace::{Point, Program};
use usage::{Context, Statics};
use wrapper::Wrapped;

/// What follows a module's stem in the names of its wrappers' files.
pub const SUFFIX: &str = ".host";
/// The run-time's header for those files.
const HEADER: &str = "vaxwrap.h";

/// What the user has said of a routine.
pub struct Description<'a> {
    pub arguments: &'a [String],
    pub result: Option<ResultKind>,
}

/// By the routine's name.
pub type Descriptions<'a> = BTreeMap<&'a str, Description<'a>>;

/// Why a routine has no wrapper, and the settings that would give it one.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub routine: String,
    pub reasons: Vec<String>,
    /// With `?` where the answer goes.
    pub arguments: Option<Vec<String>>,
    pub needs_result: bool,
}

/// The files `STEM.host.h` and `STEM.host.c`.
#[derive(Clone, Debug, Default)]
pub struct Wrappers {
    pub header: String,
    pub source: String,
    pub questions: Vec<Question>,
}

/// A module that has been translated.
pub struct Subject<'a> {
    pub input: Input<'a>,
    pub translation: &'a mut Translation,
    pub descriptions: Descriptions<'a>,
}

struct Global<'a> {
    symbol: &'a str,
    entry: String,
    routine: &'a Routine,
    start: Point,
}

struct Writer<'a> {
    context: Context<'a>,
    modules: Vec<&'a Module>,
    definers: FxHashMap<&'a str, &'a Module>,
    /// The C names that the modules have.
    taken: FxHashSet<String>,
}

/// Gives wrappers to each module that has global routines and is not a program. An error names
/// the routine whose description is wrong.
pub fn add_wrappers<'a>(subjects: &mut [Subject<'a>]) -> Result<(), Invalid> {
    if subjects
        .iter()
        .all(|subject| subject.translation.is_program)
    {
        return Ok(());
    }
    let conventions = Conventions::of(&Vec::from_iter(
        subjects.iter().map(|subject| subject.input),
    ));
    let analyse = |subject: &Subject<'a>| {
        flow::analyse(subject.input.assembly, &conventions, subject.input.edits)
    };
    let Ok(flows) = subjects.iter().map(analyse).collect() else {
        return Err(Invalid::new(
            "the routines cannot be told apart without the modules that were refused".to_owned(),
        ));
    };
    let program = Program::new(flows);
    let globals: Vec<Vec<Global>> = subjects
        .iter()
        .enumerate()
        .map(|(module, subject)| globals(&program, module, subject.translation))
        .collect();
    let mut statics = Statics::declared(&program);
    if program.has_floating_point() {
        statics.add_used(
            globals
                .iter()
                .flatten()
                .map(|global| program.trace(global.start)),
        );
    }
    let fortran = subjects.iter().any(|subject| subject.input.edits.fortran);
    let mut writer = Writer::new(
        Context {
            program: &program,
            statics: &statics,
            fortran,
        },
        subjects,
    );
    for (subject, globals) in subjects
        .iter_mut()
        .zip(&globals)
        .filter(|(_, globals)| !globals.is_empty())
    {
        let wrappers = writer.files(subject, globals)?;
        attach(subject.translation, wrappers);
    }
    Ok(())
}

/// The run-time's files that wrappers need beyond those that every module does.
pub fn runtime_files() -> impl Iterator<Item = &'static RuntimeFile> {
    let usual = runtime::files_for(&[]);
    runtime::files_for(&[HEADER])
        .into_iter()
        .filter(move |file| !usual.contains(file))
}

fn globals<'a>(program: &'a Program, module: usize, translation: &Translation) -> Vec<Global<'a>> {
    let flow = &program.flows[module];
    let symbols = &flow.layout.assembly.module.symbols;
    let routines = flow.routines.iter().filter(|_| !translation.is_program);
    let named = routines.flat_map(|routine| {
        routine
            .exposure
            .globals
            .iter()
            .map(move |&id| (routine, symbols[id].name.as_str()))
    });
    let global = |(routine, symbol): (&'a Routine, &'a str)| {
        let entry = translation.names.globals.get(symbol)?.clone();
        let start = Point {
            module,
            node: flow.steps[routine.steps.start].node,
        };
        Some(Global {
            symbol,
            entry,
            routine,
            start,
        })
    };
    named.filter_map(global).collect()
}

/// The module's own header includes that of its wrappers.
fn attach(translation: &mut Translation, wrappers: Wrappers) {
    let first = format!("#include \"{}\"\n", runtime::DATA_HEADER);
    let both = format!("{first}#include \"{}{SUFFIX}.h\"\n", translation.stem);
    translation.header = translation.header.replacen(&first, &both, 1);
    translation.wrappers = Some(wrappers);
}

fn comment(text: String) -> String {
    back::print(&File {
        guard: None,
        items: vec![Item::Comment(text)],
    })
}

impl<'a> Writer<'a> {
    fn new(context: Context<'a>, subjects: &[Subject<'a>]) -> Self {
        let modules: Vec<&Module> = subjects
            .iter()
            .map(|subject| &subject.input.assembly.module)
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
        let words =
            texts.flat_map(|text| text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        let mut taken: FxHashSet<String> = words
            .filter(|word| word.contains("_host"))
            .map(str::to_owned)
            .collect();
        taken.extend(
            definers
                .keys()
                .filter(|_| context.fortran)
                .map(|name| fortran_name(name)),
        );
        Self {
            context,
            modules,
            definers,
            taken,
        }
    }

    fn files(&mut self, subject: &Subject<'a>, globals: &[Global]) -> Result<Wrappers, Invalid> {
        let (module, stem) = (&subject.input.assembly.module, &subject.translation.stem);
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
            "#include \"{stem}{SUFFIX}.h\"\n\n#include \"{HEADER}\"\n\n{entries}{blocks}{}",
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
            + "_host";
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
            && signature.kind(trace::Input::Argument(0)) != Some(&Kind::Descriptor)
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
            .any(|each| matches!(each.input, trace::Input::Register(_)));
        if self.context.fortran
            && is_fortran_name(global.symbol)
            && !is_subroutine
            && !has_registers
        {
            files.source += &format!(
                "\n{}",
                wrapped.fortran_definition(&fortran_name(global.symbol))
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
