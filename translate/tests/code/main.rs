//! The C that routines become, read as text. The harness's tests run it.

mod figures;
mod forms;
mod large;
mod wrappers;

use vaxeq_translate::translate;
use vaxeq_vax::asm::{self, Assembly, Options};
use vaxeq_vax::diagnostic::render_all;

fn assemble(source: &str) -> Assembly {
    asm::assemble("m.mar", source.as_bytes(), &Options::default())
        .unwrap_or_else(|report| panic!("{report}"))
}

fn try_translating(source: &str) -> Result<String, String> {
    let assembly = assemble(source);
    let translation = translate(&assembly, "m");
    (translation.map(|translation| translation.source))
        .map_err(|errors| render_all(&errors, &assembly.sources))
}

/// The text of each function that a C file defines.
fn functions(c: &str) -> impl Iterator<Item = &str> {
    c.match_indices(")\n{\n").map(|(at, _)| {
        let start = c[..at].rfind('\n').map_or(0, |newline| newline + 1);
        let length = c[at..].find("\n}\n").expect("a function ends") + 2;
        &c[start..at + length]
    })
}

/// The definition of one function.
fn function(source: &str, name: &str) -> String {
    let c = try_translating(source).unwrap_or_else(|errors| panic!("{errors}"));
    let opening = format!(" {name}(");
    let is_wanted = |text: &&str| {
        text.lines()
            .next()
            .is_some_and(|line| line.contains(&opening))
    };
    let found = functions(&c).find(is_wanted);
    found
        .unwrap_or_else(|| panic!("no {name} in:\n{c}"))
        .to_owned()
}
