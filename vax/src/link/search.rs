//! Library search: takes from libraries just the modules that a program needs.

use std::collections::{BTreeSet, VecDeque};

use crate::object::Module;

/// The further modules that `modules` and some more `wanted` symbols need, and those that these need
/// in turn. `find` gives the module that defines a symbol. A weak reference brings nothing in.
pub fn search<E>(
    modules: &[&Module],
    wanted: impl IntoIterator<Item = String>,
    mut find: impl FnMut(&str) -> Result<Option<Module>, E>,
) -> Result<Vec<Module>, E> {
    let mut needs = Needs::default();
    needs.wanted.extend(wanted);
    modules.iter().for_each(|module| needs.add(module));
    let mut found = Vec::new();
    while let Some(symbol) = needs.wanted.pop_front() {
        if needs.settled.insert(symbol.clone())
            && let Some(module) = find(&symbol)?
        {
            needs.add(&module);
            found.push(module);
        }
    }
    Ok(found)
}

#[derive(Default)]
struct Needs {
    wanted: VecDeque<String>,
    /// Defined, or already looked for.
    settled: BTreeSet<String>,
}

impl Needs {
    fn add(&mut self, module: &Module) {
        for symbol in &module.symbols {
            if symbol.value.is_none() && !symbol.weak {
                self.wanted.push_back(symbol.name.clone());
            } else if symbol.value.is_some() && symbol.global {
                self.settled.insert(symbol.name.clone());
            }
        }
    }
}
