//! Finds the one definition of each global symbol.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;

use super::{LinkError, Options, Problem};
use crate::object::{Module, Symbol, Value};
use crate::starlet::system_symbol;

/// The global symbols of a link, each with the index of the module that defines it.
pub(super) struct Globals<'a> {
    pub defined: FxHashMap<&'a str, (usize, &'a Symbol)>,
    pub supplied: &'a BTreeMap<String, u32>,
}

impl<'a> Globals<'a> {
    pub fn collect(modules: &[&'a Module], options: &'a Options) -> Result<Self, LinkError> {
        let mut defined: FxHashMap<&str, (usize, &Symbol)> = FxHashMap::default();
        let mut problems = Vec::new();
        for (index, symbol) in definitions(modules) {
            let (first, earlier) = *defined.entry(&symbol.name).or_insert((index, symbol));
            if earlier.weak && !symbol.weak {
                defined.insert(&symbol.name, (index, symbol));
            } else if first != index && !symbol.weak && !same_constant(earlier, symbol) {
                problems.push(Problem::Duplicate {
                    symbol: symbol.name.clone(),
                    first: modules[first].name.clone(),
                    second: modules[index].name.clone(),
                });
            }
        }
        for (symbol, users) in unresolved(modules) {
            if !options.externals.contains_key(symbol) {
                let modules = users.into_iter().map(str::to_owned).collect();
                problems.push(Problem::Undefined {
                    symbol: symbol.to_owned(),
                    modules,
                });
            }
        }
        LinkError::unless_empty(problems)?;
        let supplied = &options.externals;
        Ok(Self { defined, supplied })
    }
}

/// The symbols that the modules need and none defines, in order of name. Weak references and
/// the constants of the system library are not needs.
pub fn undefined<'a>(modules: &[&'a Module]) -> Vec<&'a str> {
    unresolved(modules).into_keys().collect()
}

/// Each undefined symbol, with the names of the modules that use it.
fn unresolved<'a>(modules: &[&'a Module]) -> BTreeMap<&'a str, Vec<&'a str>> {
    let defined: BTreeSet<&str> = definitions(modules).map(|(_, s)| s.name.as_str()).collect();
    let mut users: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for module in modules {
        for symbol in &module.symbols {
            let needed = symbol.value.is_none() && !symbol.weak;
            if needed
                && !defined.contains(symbol.name.as_str())
                && system_symbol(&symbol.name).is_none()
            {
                users.entry(&symbol.name).or_default().push(&module.name);
            }
        }
    }
    users
}

fn definitions<'a>(modules: &[&'a Module]) -> impl Iterator<Item = (usize, &'a Symbol)> {
    modules.iter().enumerate().flat_map(|(index, module)| {
        let symbols = module.symbols.iter();
        symbols
            .filter(|s| s.global && s.value.is_some())
            .map(move |symbol| (index, symbol))
    })
}

/// VMS lets several modules define one constant, as `$SSDEF GLOBAL` in each does.
fn same_constant(first: &Symbol, second: &Symbol) -> bool {
    matches!(first.value, Some(Value::Absolute(_))) && first.value == second.value
}
