//! Translates the cases together, each with its settings, and gives them their wrappers.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Result, bail};
use rayon::prelude::*;
use vaxeq_translate::host::{self, Description};
use vaxeq_translate::makefile::Target;
use vaxeq_translate::rules::Edits;
use vaxeq_translate::{Input, Translation, safe_stem};
use vaxeq_vax::asm::Assembly;

use crate::case::Case;
use crate::check::stated::check_names;
use crate::rules::{self, Rules};
use crate::{cleanup, load};

pub type Module = (Translation, Target);

/// Each case's translation or why it has none, and the modules of the VMS library that they need.
pub fn translate(cases: &[Case], fortran: bool) -> Result<(Vec<Result<Module>>, Vec<Module>)> {
    let stems = distinct_stems(cases)?;
    let mut rules = BTreeMap::new();
    for paths in cases.iter().map(|case| &case.settings.rules) {
        if !rules.contains_key(paths) {
            if !paths.is_empty() {
                cleanup::on_signals()?;
            }
            rules.insert(paths, Rules::load(paths, &[])?);
        }
    }
    let prepared: Vec<_> = cases
        .par_iter()
        .map(|case| prepare(case, &rules[&case.settings.rules], fortran))
        .collect();
    let inputs = prepared
        .iter()
        .zip(&stems)
        .zip(cases)
        .filter_map(|((prepared, stem), case)| {
            let (assembly, edits) = prepared.as_ref().ok()?;
            Some((
                Input {
                    assembly,
                    stem,
                    edits,
                },
                descriptions(case),
            ))
        });
    let (inputs, descriptions): (Vec<_>, Vec<_>) = inputs.unzip();
    let (translations, library) = host::translate(&inputs, &descriptions)?;

    let mut translations = translations.into_iter();
    let outcomes = cases.iter().zip(prepared).map(|(case, prepared)| {
        let (assembly, _) = prepared?;
        let translation = translations
            .next()
            .expect("one for each module that was prepared");
        let translation =
            translation.map_err(|errors| rules::refusal(&case.source, &assembly, &errors))?;
        let target = Target::new(&assembly, &translation);
        Ok((translation, target))
    });
    Ok((outcomes.collect(), library))
}

fn prepare(case: &Case, rules: &Rules, fortran: bool) -> Result<(Arc<Assembly>, Edits)> {
    let assembly = Arc::new(rules.assemble(&case.source, &case.settings.assembly_options()?)?);
    check_names(&case.settings, &assembly)?;
    let mut edits = rules.edits(&assembly)?;
    edits.fortran = fortran;
    Ok((assembly, edits))
}

fn descriptions(case: &Case) -> host::Descriptions<'_> {
    let routines = case.settings.routines.iter();
    routines
        .map(|(name, said)| {
            (
                name.as_str(),
                Description {
                    arguments: &said.arguments,
                    result: said.result,
                },
            )
        })
        .collect()
}

fn distinct_stems(cases: &[Case]) -> Result<Vec<String>> {
    let stems: Vec<String> = cases
        .iter()
        .map(|case| safe_stem(&load::stem(&case.source)))
        .collect();
    let mut seen = BTreeMap::new();
    for (case, stem) in cases.iter().zip(&stems) {
        if let Some(other) = seen.insert(stem, &case.source) {
            bail!(
                "{} and {} would both become {stem}.c",
                other.display(),
                case.source.display()
            );
        }
    }
    Ok(stems)
}
