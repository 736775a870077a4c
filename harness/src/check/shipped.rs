//! `--object`: the module as it was shipped takes the source's place as the original.

use std::path::Path;

use anyhow::{Context, Result};
use vaxeq_translate::name_map::NameMap;
use vaxeq_vax::asm::Assembly;
use vaxeq_vax::drift::{self, Comparison, Difference};
use vaxeq_vax::object::{Module, SymbolKind, Value};

use crate::case::Case;
use crate::inspect::Place;
use crate::load;
use crate::objects::{self, Binary};
use crate::report::{self, Finding, Kind, Role};

pub(super) struct Shipped {
    comparison: Comparison,
    findings: Vec<Finding>,
}

impl Shipped {
    /// `None` if the case names no object. `assembly` was given other modules' `constants`.
    pub fn find(
        case: &Case,
        assembly: &Assembly,
        constants: &[(String, i32)],
        report: &mut report::Case,
    ) -> Result<Option<Self>> {
        if case.settings.objects.is_empty() {
            return Ok(None);
        }
        let (path, object) = choose(case, &assembly.module)?;
        report.add_inputs([path], Role::Object)?;
        // A constant that is known early takes fewer bytes than it did in the object.
        let alone = load::assemble(&case.source, &case.settings.assembly_options()?)?;
        let differences = drift::compare(&alone, &object).differences.into_iter();
        let findings = differences
            .map(|difference| finding(difference, &alone, path))
            .collect();
        let mut comparison = drift::compare(assembly, &object);
        for symbol in comparison
            .original
            .module
            .symbols
            .iter_mut()
            .filter(|symbol| symbol.value.is_none())
        {
            if let Some(&(_, value)) = constants.iter().find(|(name, _)| *name == symbol.name) {
                (symbol.kind, symbol.global, symbol.value) =
                    (SymbolKind::Equate, false, Some(Value::Absolute(value)));
            }
        }
        Ok(Some(Self {
            comparison,
            findings,
        }))
    }

    /// The original to check, and the places where the source differs from it. The names of a
    /// translation of the source are moved to where the object has their places.
    pub fn adopt(self, names: Option<&mut NameMap>) -> (Assembly, Vec<Finding>) {
        let moved = |psect, offset| self.comparison.moved(psect, offset);
        if let Some(names) = names {
            for object in &mut names.objects {
                let (psect, start) = (object.place.psect, object.place.offset);
                object.place.offset = moved(psect, start);
                // What the object has cut short is as long as it is there.
                let placed = |offset, size: u32| {
                    let (from, to) = (
                        moved(psect, start + offset),
                        moved(psect, start + offset + size),
                    );
                    (from - object.place.offset, size.min(to - from))
                };
                for member in &mut object.members {
                    (member.offset, member.size) = placed(member.offset, member.size);
                }
                (_, object.size) = placed(0, object.size);
            }
            for entry in &mut names.entries {
                entry.place.offset = moved(entry.place.psect, entry.place.offset);
            }
        }
        (self.comparison.original, self.findings)
    }
}

/// The module with the source's title, in a file of its name if there is a choice; or else one in a
/// file of its name; or else one that defines a global symbol of the source.
fn choose<'a>(case: &'a Case, source: &Module) -> Result<(&'a Path, Module)> {
    let stem = load::stem(&case.source);
    let globals = || {
        source
            .symbols
            .iter()
            .filter(|symbol| symbol.global && symbol.value.is_some())
    };
    let mut candidates = Vec::new();
    for path in &case.settings.objects {
        let binary = objects::read(path)?
            .with_context(|| format!("{} is not a VAX object file or library", path.display()))?;
        let modules = match binary {
            Binary::Modules(modules) => modules,
            Binary::Library(_, library) => {
                let by_symbol = globals()
                    .take(1)
                    .map(|symbol| library.module_defining(&symbol.name));
                let found = by_symbol
                    .chain([library.module(&source.name)])
                    .filter_map(Result::transpose);
                found
                    .collect::<Result<_, _>>()
                    .with_context(|| path.display().to_string())?
            }
        };
        candidates.extend(modules.into_iter().map(|module| (path.as_path(), module)));
    }
    let likeness = |(path, module): &(&Path, Module)| {
        let defines = |name| {
            module
                .symbol(name)
                .is_some_and(|symbol| symbol.value.is_some())
        };
        [
            module.name == source.name,
            load::stem(path).eq_ignore_ascii_case(&stem),
            globals().any(|symbol| defines(&symbol.name)),
        ]
    };
    let best = candidates.into_iter().rev().max_by_key(likeness);
    best.filter(|best| likeness(best).contains(&true))
        .with_context(|| format!("none of the objects given holds module {}", source.name))
}

fn finding(difference: Difference, source: &Assembly, object: &Path) -> Finding {
    let position = difference.span.map(|span| source.sources.position(span));
    let place = position.map(|position| Place {
        file: position.file.to_owned(),
        line: position.line,
    });
    let message = format!(
        "The source no longer assembles to {}. {}",
        object.display(),
        difference.message
    );
    Finding::new(Kind::Data, difference.name, message).places(place, None)
}
