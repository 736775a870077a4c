//! Adds to a program the modules of the VMS library that it needs, translated like its own.

use vaxeq_vax::asm::Assembly;
use vaxeq_vax::vms::library::{self, EXIT, RAISE};

use crate::front::flow::sets_handler;
use crate::makefile::Target;
use crate::rules::Edits;
use crate::{Input, Translated, Translation, runtime, translate_all};

/// The header of the host procedures, whose source refers to [`ENTRIES`].
const HOST: &str = "vaxhost.h";
const ENTRIES: [&str; 2] = [RAISE, EXIT];

/// The translations of some modules, and those of the library's that they need.
pub type WithLibrary = (Vec<Translated>, Vec<(Translation, Target)>);

/// As [`translate_all`], and also gives the library's modules.
pub fn translate_with_library(modules: &[Input]) -> WithLibrary {
    let library = Library::needed_by(modules);
    library.set_apart(translate_all(&library.after(modules)))
}

pub(crate) struct Library {
    /// Each with its stem.
    modules: Vec<(Assembly, String)>,
    edits: Edits,
}

impl Library {
    /// A program always gets what shows an exception or a failure status. Other modules that call
    /// none of the library and set no handler get none.
    pub fn needed_by(modules: &[Input]) -> Self {
        let own: Vec<_> = modules.iter().map(|input| &input.assembly.module).collect();
        let is_needed = vaxeq_vax::link::undefined(&own)
            .into_iter()
            .any(library::provides)
            || own.iter().any(|module| module.transfer.is_some())
            || modules.iter().any(|input| sets_handler(input.assembly));
        let needed = is_needed.then(|| library::needed(&own, ENTRIES.map(str::to_owned)));
        Self {
            modules: (needed.into_iter().flatten())
                .map(|(source, assembly)| (assembly, free_stem(source.name, modules)))
                .collect(),
            edits: Edits {
                is_library: true,
                ..Edits::default()
            },
        }
    }

    /// All that is to be translated together: `own`, and then these.
    pub fn after<'a>(&'a self, own: &[Input<'a>]) -> Vec<Input<'a>> {
        let added = self.modules.iter().map(|(assembly, stem)| Input {
            assembly,
            stem,
            edits: &self.edits,
        });
        own.iter().copied().chain(added).collect()
    }

    /// Takes these out of the translations of what [`Self::after`] gave.
    pub fn set_apart(&self, mut all: Vec<Translated>) -> WithLibrary {
        let added = all.split_off(all.len() - self.modules.len());
        let added = (added.into_iter().zip(&self.modules)).map(|(translation, (assembly, _))| {
            let mut translation = translation.expect("the library's tests translate every module");
            translation.runtime.extend(runtime::files_for(&[HOST]));
            let mut target = Target::new(assembly, &translation);
            target.needs.retain(|name| !name.starts_with("HOST$"));
            target.needs.extend(ENTRIES.map(str::to_owned));
            (translation, target)
        });
        (all, added.collect())
    }
}

fn free_stem(wanted: &str, others: &[Input]) -> String {
    let mut stem = wanted.to_owned();
    while others
        .iter()
        .any(|other| other.stem.eq_ignore_ascii_case(&stem))
    {
        stem.push('_');
    }
    stem
}
