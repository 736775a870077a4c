//! Adds to a program the modules of the VMS library that it needs, translated like its own.

use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::vms::library::{self, EXIT, RAISE};

use crate::front::flow::sets_handler;
use crate::makefile::Target;
use crate::rules::Edits;
use crate::{Input, Translation, runtime, translate_all};

/// The header of the host procedures, whose source refers to [`RAISE`] and [`EXIT`].
const HOST: &str = "vaxhost.h";

type Translated = Result<Translation, Vec<Diagnostic>>;

/// As [`translate_all`], and also gives the library's modules. A program always gets what shows
/// an exception or a failure status. Other modules that call none and set no handler get none.
pub fn translate_with_library(modules: &[Input]) -> (Vec<Translated>, Vec<(Translation, Target)>) {
    let own: Vec<_> = modules.iter().map(|input| &input.assembly.module).collect();
    let is_needed = vaxeq_vax::link::undefined(&own)
        .into_iter()
        .any(library::provides)
        || own.iter().any(|module| module.transfer.is_some())
        || modules.iter().any(|input| sets_handler(input.assembly));
    let entries = [RAISE, EXIT].map(str::to_owned);
    let needed = if is_needed {
        library::needed(&own, entries.clone())
    } else {
        Vec::new()
    };
    let stem = |name: &str| {
        let mut stem = name.to_owned();
        while modules
            .iter()
            .any(|own| own.stem.eq_ignore_ascii_case(&stem))
        {
            stem.push('_');
        }
        stem
    };
    let stems: Vec<_> = needed.iter().map(|(source, _)| stem(source.name)).collect();
    let edits = &Edits {
        is_library: true,
        ..Edits::default()
    };
    let added = needed
        .iter()
        .zip(&stems)
        .map(|((_, assembly), stem)| Input {
            assembly,
            stem,
            edits,
        });
    let mut translations = translate_all(&modules.iter().copied().chain(added).collect::<Vec<_>>());
    let library = translations
        .split_off(modules.len())
        .into_iter()
        .zip(&needed);
    let library = library.map(|(translation, (_, assembly))| {
        let mut translation = translation.expect("the library's tests translate every module");
        translation.runtime.extend(runtime::files_for(&[HOST]));
        let mut target = Target::new(assembly, &translation);
        target.needs.retain(|name| !name.starts_with("HOST$"));
        target.needs.extend(entries.clone());
        (translation, target)
    });
    (translations, library.collect())
}
