//! The C that data, equates and records become, read as text.

mod grouping;
mod printing;
mod structures;

use vaxeq_translate::{Translation, translate};
use vaxeq_vax::asm::{self, Options};
use vaxeq_vax::diagnostic::render_all;

fn try_translating(source: &str) -> Result<Translation, String> {
    let assembly = asm::assemble("m.mar", source.as_bytes(), &Options::default())
        .unwrap_or_else(|report| panic!("{report}"));
    translate(&assembly, "m").map_err(|errors| render_all(&errors, &assembly.sources))
}

fn translated(source: &str) -> Translation {
    try_translating(source).unwrap_or_else(|errors| panic!("{errors}"))
}

/// The header, then the source.
fn text_of(source: &str) -> String {
    let translation = translated(source);
    format!("{}\n{}", translation.header, translation.source)
}

#[track_caller]
fn assert_contains(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "`{part}` is not in:\n{text}");
    }
}
