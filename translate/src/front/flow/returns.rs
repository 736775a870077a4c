//! Which calls do not simply come back. Knowing it changes the graph, which is then built again.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::object::SymbolId;

use super::conventions::Convention;
use super::{Control, Flow, Traits};
use crate::name_map::Place;

/// How many times the graph is built again only to be rid of paths that are never taken.
const MOST_PRUNINGS: u32 = 4;

#[derive(Default)]
pub struct Returns {
    /// The routines that handle their return address, and whether each may change it.
    pub irregular: FxHashMap<Place, bool>,
    /// The same, of other modules' routines.
    pub irregular_externals: FxHashMap<SymbolId, bool>,
    /// The same, of any routine that a computed JSB may reach.
    pub by_address: Option<bool>,
    /// Whether a coroutine, once it is resumed, may change the address that it is to go back to.
    pub on_resuming: bool,
    pub never: FxHashSet<Place>,
    prunings: u32,
}

impl Traits {
    /// If a routine handles its return address, whether it may change it.
    fn irregularity(self, is_procedure: bool) -> Option<bool> {
        match is_procedure {
            true => self.saved_pc.then_some(true),
            false => (self.reach & 1 != 0).then_some(self.moves_return),
        }
    }
}

impl Returns {
    pub fn new(siblings: &FxHashMap<SymbolId, Convention>) -> Self {
        let irregular = siblings
            .iter()
            .filter_map(|(&id, Convention { traits, .. })| {
                Some((
                    id,
                    traits.irregularity(true).or(traits.irregularity(false))?,
                ))
            });
        let irregular_externals: FxHashMap<_, _> = irregular.collect();
        Self {
            by_address: irregular_externals.values().copied().max(),
            irregular_externals,
            ..Self::default()
        }
    }

    /// Takes in what the routines' traits show, and says whether the graph would now differ.
    pub fn learn(&mut self, flow: &Flow) -> bool {
        let (mut is_new, computed) = (false, (self.by_address, self.on_resuming));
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
                self.by_address = self.by_address.max(Some(moves));
            }
            self.on_resuming |= exposure.resumed && moves;
        }
        is_new || computed != (self.by_address, self.on_resuming) || self.prune(flow)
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
