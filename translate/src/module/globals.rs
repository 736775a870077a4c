//! The names by which the modules of one program link to each other.

use rustc_hash::FxHashMap;

use crate::c::Name;
use crate::c::naming::{Namespace, lower};
use crate::fortran;
use crate::front::Linkage;

pub struct Globals {
    pub(super) namespace: Namespace<'static>,
    symbols: FxHashMap<String, Name>,
    /// The object of each overlaid psect, and the section of each that has one.
    psects: FxHashMap<String, Name>,
}

impl Globals {
    pub fn new(linkage: &Linkage) -> Self {
        let mut namespace = Namespace::of_file(None);
        let (blocks, overlaid): (Vec<_>, Vec<_>) = linkage
            .psects
            .iter()
            .filter(|(_, psect)| psect.overlaid)
            .partition(|(_, psect)| psect.is_common_block);
        let mut psects: FxHashMap<_, _> = blocks
            .into_iter()
            .map(|(name, _)| {
                (
                    name.clone(),
                    namespace.claim_numbered(fortran::link_name(name)),
                )
            })
            .collect();
        let addresses = linkage
            .globals
            .keys()
            .filter(|name| linkage.number(name).is_none());
        let symbols = addresses
            .map(|name| (name.clone(), namespace.claim_label(name)))
            .collect();
        psects.extend(
            overlaid
                .into_iter()
                .map(|(name, _)| (name.clone(), namespace.claim_label(name))),
        );
        let section = |name: &String| {
            (
                name.clone(),
                namespace.claim_numbered(format!("vax_{}", lower(name))),
            )
        };
        psects.extend(linkage.sections.iter().map(section));
        Self {
            namespace,
            symbols,
            psects,
        }
    }

    pub fn symbol(&self, name: &str) -> Option<&Name> {
        self.symbols.get(name)
    }

    pub(super) fn psect(&self, name: &str) -> Option<&Name> {
        self.psects.get(name)
    }
}
