//! The C names of routines and their uniform entries.

use vaxeq_vax::object::SymbolId;

use crate::c::Name;
use crate::front::flow::{Flow, Routine};
use crate::module::Scope;

pub struct Names {
    /// The plain function. A routine in the general form has none.
    pub function: Name,
    /// The uniform entry, if anything needs one.
    pub entry: Option<Name>,
    /// The entries of any further global symbols at the same place.
    pub aliases: Vec<Name>,
}

pub fn name_routines(flow: &Flow, scope: &mut Scope) -> Vec<Names> {
    let (mut family, mut part) = (Name::from("code"), 0);
    let mut all = Vec::with_capacity(flow.routines.len());
    for routine in &flow.routines {
        let head = flow.head(routine);
        let label = flow.layout.name(head.place).filter(|_| head.size > 0);
        let function = match label.or(routine.exposure.globals.first().copied()) {
            Some(label) => {
                (family, part) = (scope.label(label), 1);
                family.clone()
            }
            None => {
                part += 1;
                scope.claim(&format!("{family}_part{part}"))
            }
        };
        all.push(name_entries(flow, scope, routine, function, label));
    }
    all
}

fn name_entries(
    flow: &Flow,
    scope: &mut Scope,
    routine: &Routine,
    function: Name,
    label: Option<SymbolId>,
) -> Names {
    let (exposure, place) = (&routine.exposure, flow.head(routine).place);
    let mut globals = exposure.globals.clone();
    globals.sort_by_key(|&global| Some(global) != label);
    let mut entries = globals.iter().map(|&global| scope.entry(global));
    let (first, aliases): (_, Vec<Name>) = (entries.next(), entries.collect());
    let is_wanted = exposure.is_any() || routine.entered || routine.traits.general;
    let entry = first.or_else(|| is_wanted.then(|| format!("{function}_entry").into()));
    // In an image the address of code is its place there, so that sums on it come out right.
    let is_addressed = exposure.addressed && !flow.has_image(place.psect);
    if is_addressed || exposure.fragment || !globals.is_empty() {
        for name in entry.iter().chain(&aliases) {
            scope.name_code(place, name.clone(), true);
        }
    }
    Names {
        function,
        entry,
        aliases,
    }
}
