//! The assembler and linker, from source text to bytes, messages and images.

mod diagnostics;
mod encoding;
mod files;
mod fuzz;
mod limits;
mod linking;
mod macros;
mod statements;

use vaxeq_vax::asm::{self, Assembly, Options};
use vaxeq_vax::diagnostic::{Report, Severity};
use vaxeq_vax::object::Value;

/// Assembles `source`, in which `|` stands for a line break.
fn try_assemble(source: &str) -> Result<Assembly, Report> {
    let text = source.replace('|', "\n") + "\n.END\n";
    asm::assemble("test.mar", text.as_bytes(), &Options::default())
}

#[track_caller]
fn assemble(source: &str) -> Assembly {
    try_assemble(source).unwrap_or_else(|report| panic!("{source}\n{report}"))
}

/// The bytes of all psects, with `??` for those that the linker fills.
fn hex(assembly: &Assembly) -> String {
    let mut all = Vec::new();
    for psect in &assembly.module.psects {
        let mut bytes: Vec<_> = psect
            .bytes
            .iter()
            .map(|byte| format!("{byte:02X}"))
            .collect();
        for field in &psect.relocations {
            bytes[field.offset as usize..][..field.size.into()].fill("??".to_owned());
        }
        all.extend(bytes);
    }
    all.concat()
}

/// Checks pairs of source and its bytes, which may have blanks for legibility.
#[track_caller]
fn gives(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        assert_eq!(
            hex(&assemble(source)),
            expected.replace(' ', ""),
            "{source}"
        );
    }
}

/// Checks pairs of source and a part of its first error.
#[track_caller]
fn fails(cases: &[(&str, &str)]) {
    for (source, expected) in cases {
        let report = try_assemble(source)
            .err()
            .unwrap_or_else(|| panic!("{source} assembled"));
        let mut errors = report
            .diagnostics
            .iter()
            .filter(|each| each.severity == Severity::Error);
        assert!(
            errors.next().unwrap().message.contains(expected),
            "{expected}\n{report}"
        );
    }
}

fn constant(assembly: &Assembly, name: &str) -> Option<i32> {
    assembly
        .module
        .symbol(name)?
        .value
        .as_ref()
        .and_then(Value::absolute)
}
