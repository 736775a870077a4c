//! The names that a module's C refers to, which decide what else it declares and includes.

use rustc_hash::FxHashMap;
use vaxeq_vax::object::{SymbolId, SymbolKind};

use super::scope::{NamedRecord, Scope};
use crate::c::{Expr, Item, Name, Storage};

/// Each name, and whether any reference to it is evaluated.
#[derive(Default)]
pub struct Mentions(FxHashMap<Name, bool>);

impl Mentions {
    pub fn add<'i>(&mut self, items: impl IntoIterator<Item = &'i Item>) {
        for item in items {
            item.each_name(&mut |name, evaluated| match self.0.get_mut(name) {
                Some(known) => *known |= evaluated,
                None => _ = self.0.insert(name.clone(), evaluated),
            });
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.contains_key(name)
    }

    pub fn has_record(&self, named: &NamedRecord) -> bool {
        self.has(&named.accessor) || self.has(&named.tag)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(Name::as_str)
    }

    /// The external symbols among them that are not numbers, with their C names.
    pub fn externals(&self, scope: &Scope) -> impl Iterator<Item = (SymbolId, Name)> {
        let symbols = scope.tree.assembly.module.symbols.iter().enumerate();
        symbols
            .filter(|&(id, symbol)| {
                symbol.kind == SymbolKind::External && scope.numbers[id].is_none()
            })
            .map(|(id, _)| match scope.is_routine(id) {
                true => (id, scope.entry(id)),
                false => (id, scope.label(id)),
            })
            .filter(|(_, name)| self.has(name))
    }

    /// Keeps compilers from warning of the statics that nothing uses.
    pub fn mark_unused(&self, items: &mut [Item]) {
        for item in items {
            let (storage, name, attributes) = match item {
                Item::Variable(it, _) => (it.storage, &it.name, &mut it.attributes),
                Item::Function(it) => (it.storage, &it.name, &mut it.attributes),
                _ => continue,
            };
            let is_used =
                self.0.get(name) == Some(&true) || attributes.contains(&Expr::name("VAX_STARTUP"));
            if storage == Storage::Static && !is_used {
                attributes.push(Expr::name("VAX_UNUSED"));
            }
        }
    }
}
