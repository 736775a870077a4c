//! Which calls do not simply come back. Knowing it changes the graph, which is then built again.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::object::SymbolId;

use super::conventions::{Convention, Conventions};
use super::{Control, Flow, Traits};
use crate::name_map::Place;

/// How many times the graph is built again only to be rid of paths that are never taken.
const MOST_PRUNINGS: u32 = 4;

/// What a routine that handles its return address may do to it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Moves {
    #[default]
    Never,
    On,
    OnOrBack,
}

impl Moves {
    /// Of a return address that is changed, perhaps by subtracting from it.
    pub fn by(subtracting: bool) -> Self {
        if subtracting {
            Self::OnOrBack
        } else {
            Self::On
        }
    }
}

#[derive(Default)]
pub struct Returns {
    /// The routines that handle their return address.
    pub irregular: FxHashMap<Place, Moves>,
    /// The same, of other modules' routines.
    pub externals: FxHashMap<SymbolId, Moves>,
    /// The same, of any routine that a computed JSB may reach, or a computed CALL.
    pub subroutine_by_address: Option<Moves>,
    pub procedure_by_address: Option<Moves>,
    /// What a coroutine, once it is resumed, may do to the address that it is to go back to.
    pub on_resuming: Moves,
    pub never: FxHashSet<Place>,
    prunings: u32,
}

impl Traits {
    /// If a routine handles its return address, what it may do to it.
    pub(super) fn irregularity(self, is_procedure: bool) -> Option<Moves> {
        match is_procedure {
            true => self.saved_pc,
            false => (self.reach & 1 != 0).then_some(self.moves_return),
        }
    }
}

impl Returns {
    /// The VMS library takes the procedures that it is given to keep to the calling standard.
    pub(super) fn new(
        siblings: &FxHashMap<SymbolId, Convention>,
        all: &Conventions,
        is_library: bool,
    ) -> Self {
        let irregular = siblings.iter().filter_map(|(&id, sibling)| {
            let either = sibling.traits.irregularity(true);
            Some((id, either.max(sibling.traits.irregularity(false))?))
        });
        let externals: FxHashMap<_, _> = irregular.collect();
        let procedures = siblings
            .values()
            .filter_map(|sibling| sibling.traits.saved_pc);
        Self {
            subroutine_by_address: externals.values().copied().max(),
            procedure_by_address: procedures
                .max()
                .max(all.procedure_by_address)
                .filter(|_| !is_library),
            externals,
            ..Self::default()
        }
    }

    fn computed(&self) -> [Option<Moves>; 3] {
        [
            self.subroutine_by_address,
            self.procedure_by_address,
            Some(self.on_resuming),
        ]
    }

    /// Takes in what the routines' traits show, and says whether the graph would now differ.
    pub fn learn(&mut self, flow: &Flow) -> bool {
        let (mut is_new, computed) = (false, self.computed());
        for routine in &flow.routines {
            let Some(moves) = routine.traits.irregularity(routine.mask.is_some()) else {
                continue;
            };
            let (place, exposure) = (flow.head(routine).place, &routine.exposure);
            if self.irregular.get(&place) < Some(&moves) {
                self.irregular.insert(place, moves);
                is_new = true;
            }
            if exposure.is_any() {
                self.subroutine_by_address = self.subroutine_by_address.max(Some(moves));
            }
            if exposure.resumed {
                self.on_resuming = self.on_resuming.max(moves);
            }
        }
        self.procedure_by_address = self.procedure_by_address.max(flow.procedure_by_address());
        is_new || computed != self.computed() || self.prune(flow)
    }

    /// Finds the calls that never return and that have another routine straight after them.
    fn prune(&mut self, flow: &Flow) -> bool {
        let known = self.never.len();
        for step in flow.steps.iter().filter(|_| self.prunings < MOST_PRUNINGS) {
            let Some(callee) = step.control.local().map(|id| &flow.routines[id]) else {
                continue;
            };
            let comes_back = match step.control {
                Control::Call(_) => callee.traits.ret,
                Control::Subroutine(_) => callee.traits.rsb,
                _ => continue,
            };
            let node = &flow.nodes[step.node];
            let after = node.place.plus(node.size);
            let may_unwind = flow.routines[step.routine].is_handled;
            if !comes_back
                && !may_unwind
                && !callee.traits.opaque
                && flow.layout.name(after).is_some()
            {
                self.never.insert(flow.head(callee).place);
            }
        }
        self.prunings += 1;
        self.never.len() > known
    }
}

impl Flow<'_> {
    /// What the procedures whose address the module takes may do to their saved PC.
    pub(super) fn procedure_by_address(&self) -> Option<Moves> {
        let addressed = self
            .routines
            .iter()
            .filter(|routine| routine.is_called_by_pointer());
        let moves = addressed.filter_map(|routine| routine.traits.saved_pc);
        moves.max().filter(|_| !self.layout.edits.is_library)
    }
}
