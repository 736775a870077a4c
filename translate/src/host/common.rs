//! The floating point in the overlaid psects that Fortran shares as COMMON blocks.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use vaxeq_vax::object::{Module, Psect, SymbolKind};

use super::usage::{Run, Statics};
use super::wrapper::float_rows;
use crate::fortran;

/// The name of the array of `struct vax_block` in a file of wrappers.
pub const TABLE: &str = "common_blocks";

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
        .filter(|name| fortran::is_name(name))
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
        let object = fortran::link_name(name);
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
