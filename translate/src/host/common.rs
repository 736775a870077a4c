//! Overlaid psects as Fortran's COMMON blocks: their names, and the floating point in them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use vaxeq_vax::object::{Module, Psect, SymbolKind};

use super::usage::{Run, Statics};
use super::wrapper::float_rows;
use crate::Input;
use crate::front::Linkage;
use crate::front::flow::operand::place_of;

/// The most that gfortran takes a COMMON block to be aligned to.
const ALIGNMENT: u32 = 64;

/// The name of the array of `struct vax_block` in a file of wrappers.
pub const TABLE: &str = "common_blocks";

/// What gfortran calls a routine or a COMMON block.
pub fn fortran_name(name: &str) -> String {
    match name {
        "$BLANK" => "__BLNK__".to_owned(),
        _ => name.to_ascii_lowercase() + "_",
    }
}

/// Whether Fortran could have a routine or a COMMON block of this name.
pub fn is_fortran_name(name: &str) -> bool {
    name == "$BLANK"
        || (name.starts_with(|c: char| c.is_ascii_alphabetic()) && !name.contains(['.', ' ']))
}

/// Makes a COMMON block of each overlaid psect of the modules that Fortran calls.
///
/// No module defines one, so that the linker gives it the greatest size that MACRO or Fortran asks
/// for. Only a module whose `::` labels in it are used by others must.
pub fn share_common_blocks<'a>(linkage: &mut Linkage<'a>, modules: &[Input<'a>]) {
    let modules = || {
        modules
            .iter()
            .filter(|input| input.edits.fortran)
            .map(|input| input.assembly)
    };
    let symbols = modules().flat_map(|assembly| &assembly.module.symbols);
    let wanted: BTreeSet<&str> = symbols
        .filter(|symbol| symbol.kind == SymbolKind::External)
        .map(|symbol| symbol.name.as_str())
        .collect();
    for assembly in modules() {
        let labels = assembly
            .module
            .symbols
            .iter()
            .filter(|symbol| symbol.global && wanted.contains(symbol.name.as_str()));
        let exporting: BTreeSet<usize> = labels
            .filter_map(|symbol| Some(place_of(symbol.value.as_ref()?)?.psect))
            .collect();
        for (index, psect) in assembly.module.psects.iter().enumerate() {
            let Some(shared) = linkage
                .psects
                .get_mut(&psect.name)
                .filter(|shared| shared.overlaid && is_fortran_name(&psect.name))
            else {
                continue;
            };
            if !std::mem::replace(&mut shared.is_common_block, true) {
                (shared.initialiser, shared.alignment) = (None, shared.alignment.max(ALIGNMENT));
            }
            shared.initialiser = shared
                .initialiser
                .or(exporting.contains(&index).then_some(assembly));
        }
    }
}

/// The modules that one leads to by its references, itself among them.
pub fn reached<'a>(module: &'a Module, definers: &FxHashMap<&str, &'a Module>) -> Vec<&'a Module> {
    let mut found = vec![module];
    let mut next = 0;
    while let Some(&module) = found.get(next) {
        next += 1;
        for symbol in module
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == SymbolKind::External)
        {
            let other = definers.get(symbol.name.as_str());
            found.extend(
                other.filter(|&&other| !found.iter().any(|&known| std::ptr::eq(known, other))),
            );
        }
    }
    found
}

/// The C that defines [`TABLE`], if the blocks of the `used` modules hold floating point.
pub fn table<'a>(used: &[&'a Module], all: &[&'a Module], statics: &Statics<'a>) -> Option<String> {
    let overlays = |modules: &[&'a Module]| {
        Vec::from_iter(
            modules
                .iter()
                .flat_map(|module| &module.psects)
                .filter(|psect| psect.is_overlaid()),
        )
    };
    let names: BTreeSet<&str> = overlays(used)
        .iter()
        .map(|psect| psect.name.as_str())
        .filter(|name| is_fortran_name(name))
        .collect();
    let (mut text, mut rows) = (String::new(), String::new());
    for name in names {
        let runs: Vec<Run> = statics.in_overlay(name).collect();
        if runs.is_empty() {
            continue;
        }
        let parts: Vec<&Psect> = overlays(all)
            .into_iter()
            .filter(|psect| psect.name == name)
            .collect();
        let is_stored = |(row, _): &Run| {
            parts
                .iter()
                .flat_map(|psect| &psect.stored)
                .any(|range| range.contains(&(row.offset as u32)))
        };
        let size = parts.iter().map(|psect| psect.size).max().unwrap_or(0);
        let object = fortran_name(name);
        text += &format!("extern char {object}[];\nVAX_COMMON bool vax_{object}is_ieee;\n");
        for (suffix, rows) in [
            ("floats", float_rows(runs.iter().copied())),
            (
                "initial",
                float_rows(runs.iter().copied().filter(is_stored)),
            ),
        ] {
            text += &format!(
                "static const struct vax_floats {object}{suffix}[] = {{\n    {},\n}};\n",
                rows.join(",\n    ")
            );
        }
        rows += &format!(
            "    {{{object}, {size}, {object}floats, {object}initial, &vax_{object}is_ieee}},\n"
        );
    }
    (!rows.is_empty()).then(|| {
        format!(
            "/* Floating point in COMMON blocks is IEEE, except during a call. */\n{text}\
             static const struct vax_block {TABLE}[] = {{\n{rows}    {{0}},\n}};\n\n\
             static VAX_AFTER_STARTUP void start(void)\n{{\n    vax_start_blocks({TABLE});\n}}\n"
        )
    })
}
