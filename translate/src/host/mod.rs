//! The wrappers through which C and Fortran call translated routines with their own memory.
//!
//! `trace` follows a routine with symbols for its inputs, and `usage` reads from that what each
//! input is and how far it reaches. `signature` adds the user's `settings`. `writer` makes
//! the files, of C from `wrapper`, `size` and `common`. The run-time's `vaxcall.c` does the work.

mod common;
mod settings;
mod signature;
mod size;
mod trace;
mod usage;
mod wrapper;
mod writer;

use std::collections::BTreeMap;

use crate::arguments::{Invalid, ResultKind};
use crate::front::flow::{self, Flow, Routine};
use crate::library::{Library, WithLibrary};
use crate::runtime::WRAPPER_SUFFIX;
use crate::{Input, Translation, runtime, translate_analysed};
use trace::{Point, Program};
use usage::{Context, Statics};
use writer::{Global, Writer};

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
struct Subject<'a> {
    flow: &'a Flow<'a>,
    translation: &'a mut Translation,
    descriptions: &'a Descriptions<'a>,
}

/// As [`crate::library::translate_with_library`], with wrappers for each module that has global
/// routines and is not a program. An error names the routine whose description is wrong.
pub fn translate(modules: &[Input], descriptions: &[Descriptions]) -> Result<WithLibrary, Invalid> {
    let library = Library::needed_by(modules);
    let inputs = library.after(modules);
    let flows = flow::analyse_all(&inputs);
    let (mut own, added) = library.set_apart(translate_analysed(&inputs, &flows));
    let subjects = (own.iter_mut().zip(&flows).zip(descriptions)).filter_map(
        |((translation, flow), descriptions)| {
            Some(Subject {
                flow: flow.as_ref().ok()?,
                translation: translation.as_mut().ok()?,
                descriptions,
            })
        },
    );
    add_wrappers(subjects.collect())?;
    Ok((own, added))
}

fn add_wrappers(mut subjects: Vec<Subject>) -> Result<(), Invalid> {
    let program = Program::new(subjects.iter().map(|subject| subject.flow).collect());
    let globals: Vec<Vec<Global>> = (subjects.iter().enumerate())
        .map(|(module, subject)| globals(module, subject))
        .collect();
    if globals.iter().all(Vec::is_empty) {
        return Ok(());
    }
    let mut statics = Statics::declared(&program);
    if program.has_floating_point() {
        let all = globals.iter().flatten();
        statics.add_used(all.map(|global| program.trace(global.start)));
    }
    let context = Context {
        program: &program,
        statics: &statics,
        fortran: program.flows.iter().any(|flow| flow.layout.edits.fortran),
    };
    let mut writer = Writer::new(context, &subjects);
    for (subject, globals) in subjects.iter_mut().zip(&globals) {
        if !globals.is_empty() {
            let wrappers = writer.files(subject, globals)?;
            attach(subject.translation, wrappers);
        }
    }
    Ok(())
}

fn globals<'a>(module: usize, subject: &Subject<'a>) -> Vec<Global<'a>> {
    let (flow, translation) = (subject.flow, &*subject.translation);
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
    let both = format!(
        "{first}#include \"{}{WRAPPER_SUFFIX}.h\"\n",
        translation.stem
    );
    translation.header = translation.header.replacen(&first, &both, 1);
    translation.wrappers = Some(wrappers);
}
