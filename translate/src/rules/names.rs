//! Refuses the names that would clash in the C, among those that a rule declares.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::object::{Module, SymbolKind};

use super::build::Built;
use crate::c::naming::{ENTRY_SUFFIX, is_in_every_routine, is_reserved, lower, upper};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A `#define` or an enumerator.
    Constant,
    /// An object or a function.
    Object,
    /// A function that is defined elsewhere.
    Prototype,
    /// A local or a parameter.
    Local,
    Member,
    Tag,
}

/// Names that the string instructions and the machine state have in a routine.
const IN_ROUTINES: [&str; 2] = ["out", "vax"];

pub(super) struct Names {
    /// The module's names that other modules know, and that so cannot give way.
    linked: FxHashSet<String>,
    constants: FxHashSet<String>,
    /// Each name with its role, and whether it is a tag.
    declared: FxHashMap<(String, bool), Role>,
}

impl Names {
    pub fn new(module: &Module) -> Self {
        let (mut linked, mut constants) = (FxHashSet::default(), FxHashSet::default());
        for symbol in &module.symbols {
            if symbol.number().is_some() {
                constants.insert(upper(&symbol.name));
            } else if symbol.global || symbol.kind == SymbolKind::External {
                linked.insert(lower(&symbol.name));
            }
        }
        Self {
            linked,
            constants,
            declared: FxHashMap::default(),
        }
    }

    pub fn admit(&mut self, name: &str, role: Role) -> Built<()> {
        may_be_given(name, role)?;
        let is_reserved = match role {
            Role::Constant | Role::Object | Role::Tag => is_reserved(name),
            Role::Prototype => false,
            // The C library's macros are in capitals.
            _ if has_capital(name) => is_reserved(name),
            Role::Local => is_in_every_routine(name) || IN_ROUTINES.contains(&name),
            Role::Member => false,
        };
        let is_the_modules = match role {
            Role::Member | Role::Tag => self.constants.contains(name),
            _ => self.linked.contains(name),
        };
        if is_reserved || is_the_modules {
            let owner = if is_reserved {
                "C or the run-time"
            } else {
                "the module"
            };
            return Err(format!("`{name}` is a name that {owner} has already"));
        }
        let earlier = *self
            .declared
            .get(&(name.to_owned(), role == Role::Tag))
            .unwrap_or(&Role::Member);
        let may_repeat = match (earlier, role) {
            (Role::Constant, _) => false,
            (Role::Member, _) | (_, Role::Member | Role::Local) | (Role::Local, _) => true,
            _ => earlier == Role::Prototype && role == Role::Prototype,
        };
        if !may_repeat {
            return Err(format!("`{name}` is declared twice"));
        }
        if matches!(earlier, Role::Member | Role::Local) && role != Role::Member {
            self.declared
                .insert((name.to_owned(), role == Role::Tag), role);
        }
        Ok(())
    }

    /// The names that the translator must keep clear of: the tags, or the others.
    pub fn taken(&self, tags: bool) -> Vec<String> {
        let chosen = self.declared.keys().filter(|(_, is_tag)| *is_tag == tags);
        chosen.map(|(name, _)| name.clone()).collect()
    }
}

/// What holds even for a name that the translator would alter rather than let it clash.
pub(super) fn may_be_given(name: &str, role: Role) -> Built<()> {
    let reason = match role {
        Role::Prototype => return Ok(()),
        _ if name.starts_with("__") => "those that start with `__` are the compiler's",
        Role::Object if name.ends_with(ENTRY_SUFFIX) => "those that end so are uniform entries'",
        Role::Constant if !has_capital(name) => {
            "a constant needs a capital letter, to keep it apart from members and labels"
        }
        _ => return Ok(()),
    };
    Err(format!("`{name}` cannot be the name: {reason}"))
}

fn has_capital(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_uppercase())
}
