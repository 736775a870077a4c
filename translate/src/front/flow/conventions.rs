//! What modules that are translated together know of each other's routines.
//!
//! Without it an external procedure is taken to follow the calling standard, and an external
//! subroutine to use every register.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::object::{SymbolId, SymbolKind};

use super::clobbers::RESULTS;
use super::order::Worklist;
use super::returns::Moves;
use super::{Analysed, Control, Flow, Layout, Set, Step, Target, Traits};
use crate::Input;

/// What a routine's callers must allow for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Convention {
    pub inputs: Set,
    pub clobbers: Set,
    pub traits: Traits,
    /// Whether it is a procedure of the VMS library.
    pub is_standard: bool,
}

impl Convention {
    /// A library procedure follows the calling standard, though analysis finds that a signal reads
    /// every register and the saved PC.
    fn outside_library(mut self) -> Self {
        if self.is_standard {
            self.inputs = self.inputs & RESULTS;
            self.clobbers = self.clobbers & RESULTS;
            self.traits.saved_pc = None;
        }
        self
    }
}

pub(super) struct Conventions {
    /// By global name.
    routines: FxHashMap<String, Convention>,
    /// The traps that may be enabled as control passes between modules other than by a CALL.
    pub enables: u16,
    /// Whether any module outside the VMS library sets a condition handler.
    pub has_handlers: bool,
    /// What any procedure whose address is taken may do to its saved PC.
    pub procedure_by_address: Option<Moves>,
}

/// The modules that refer to each external symbol.
type Users<'a> = FxHashMap<&'a str, Vec<usize>>;

/// The flow of each module. It starts from routines that do nothing, and analyses a module again
/// whenever more is learnt of those that it uses.
pub fn analyse_all<'a>(modules: &[Input<'a>]) -> Vec<Analysed<'a>> {
    let users = users(modules);
    let mut known = Conventions::idle(modules, &users);
    let mut flows: Vec<Analysed> = modules.iter().map(|_| Err(Vec::new())).collect();
    let mut work = Worklist::full(modules.len());
    while let Some(index) = work.take() {
        flows[index] = super::analyse(modules[index].assembly, &known, modules[index].edits);
        let (Ok(flow), false) = (&flows[index], known.routines.is_empty()) else {
            continue;
        };
        let general = (known.enables, known.procedure_by_address);
        for name in known.learn(flow) {
            users[name].iter().for_each(|&user| work.add(user));
        }
        if (known.enables, known.procedure_by_address) != general {
            (0..modules.len()).for_each(|module| work.add(module));
        }
    }
    flows
}

fn users<'a>(modules: &[Input<'a>]) -> Users<'a> {
    let mut users = Users::default();
    for (index, Input { assembly, .. }) in modules.iter().enumerate() {
        let symbols = assembly.module.symbols.iter();
        for symbol in symbols.filter(|symbol| symbol.kind == SymbolKind::External) {
            users.entry(&symbol.name).or_default().push(index);
        }
    }
    users
}

impl Conventions {
    /// As if each routine that one module has of another did nothing.
    fn idle(modules: &[Input], users: &Users) -> Self {
        let symbols = modules
            .iter()
            .flat_map(|input| &input.assembly.module.symbols);
        let shared = symbols.filter(|symbol| {
            symbol.global && symbol.value.is_some() && users.contains_key(symbol.name.as_str())
        });
        Self {
            routines: shared
                .map(|symbol| (symbol.name.clone(), Convention::default()))
                .collect(),
            enables: 0,
            procedure_by_address: None,
            has_handlers: modules
                .iter()
                .any(|input| !input.edits.is_library && super::sets_handler(input.assembly)),
        }
    }

    /// Takes in a module's routines, and names those of which that tells something new.
    fn learn<'a>(&mut self, flow: &Flow<'a>) -> FxHashSet<&'a str> {
        let symbols = &flow.layout.assembly.module.symbols;
        let mut changed = FxHashSet::default();
        for routine in &flow.routines {
            for name in routine
                .exposure
                .globals
                .iter()
                .map(|&id| symbols[id].name.as_str())
            {
                if let Some(known) = self.routines.get_mut(name) {
                    let before = *known;
                    known.inputs |= routine.inputs & Set::ALL;
                    known.clobbers |= routine.clobbers;
                    known.traits.absorb(routine.traits);
                    known.is_standard = flow.layout.edits.is_library && routine.mask.is_some();
                    changed.extend((*known != before).then_some(name));
                }
            }
        }
        for step in &flow.steps {
            if let Control::Subroutine(Target::External(_)) | Control::Jump(Target::External(_)) =
                step.control
            {
                self.enables |= flow.routines[step.routine].enables;
            }
        }
        self.procedure_by_address = self.procedure_by_address.max(flow.procedure_by_address());
        changed
    }

    /// Those that a module names.
    pub fn used_by(&self, layout: &Layout) -> FxHashMap<SymbolId, Convention> {
        let symbols = layout.assembly.module.symbols.iter().enumerate();
        symbols
            .filter(|(_, symbol)| symbol.kind == SymbolKind::External)
            .filter_map(|(id, symbol)| Some((id, *self.routines.get(&symbol.name)?)))
            .map(|(id, known)| match layout.edits.is_library {
                true => (
                    id,
                    Convention {
                        is_standard: false,
                        ..known
                    },
                ),
                false => (id, known.outside_library()),
            })
            .collect()
    }
}

impl Flow<'_> {
    /// The convention of the routine that a step calls, if another module at hand defines it.
    pub(super) fn sibling(&self, step: &Step) -> Option<Convention> {
        match step.control {
            Control::Call(Target::External(symbol))
            | Control::Subroutine(Target::External(symbol)) => self.siblings.get(&symbol).copied(),
            _ => None,
        }
    }
}
