//! Works out how the VAX lays out each struct and union of the C.

use rustc_hash::{FxHashMap, FxHashSet};

use super::described::Described;
use super::leaves::parts;
use super::matching::{Match, matches};
use super::narrowed::{narrowed, record_layout};
use super::offsets::groups;
use super::{Guide, Paired, Partner};
use crate::inspect::{Program, TypeId, TypeKind, Types};
use crate::outline::Outline;

/// Fills `paired.pairing.records`, and adds a shape for each struct that offset equates describe.
pub fn lay_out(outline: &Outline, program: &Program, guide: &Guide, paired: &mut Paired) {
    // The translator says which struct is which record, so nothing is inferred for its C.
    let groups = if guide.translated.is_some() {
        Vec::new()
    } else {
        groups(outline, &guide.names)
    };
    let mut planner = Planner {
        outline,
        types: &program.types,
        matches: matches(&program.types, &groups, &guide.names),
        exposed: exposed(program, paired),
        paired,
    };
    for (ty, _) in program.types.records() {
        planner.lay_out(ty);
    }
}

/// The types that can pass between the C and what is outside it.
fn exposed(program: &Program, paired: &Paired) -> FxHashSet<TypeId> {
    let pairing = &paired.pairing;
    let functions = pairing
        .routines
        .iter()
        .filter_map(|routine| routine.function);
    let externs = pairing
        .externals
        .iter()
        .filter_map(|external| match external.partner? {
            Partner::Extern(index) => program.externs[index].ty,
            _ => None,
        });
    let mut pending: Vec<_> = functions
        .flat_map(|index| program.functions[index].signature.types())
        .chain(
            paired
                .objects
                .iter()
                .map(|&index| program.objects[index].ty),
        )
        .chain(pairing.registers.iter().map(|register| register.ty))
        .chain(externs)
        .collect();
    let mut seen = FxHashSet::default();
    while let Some(ty) = pending.pop() {
        match &program.types[ty].kind {
            _ if !seen.insert(ty) => {}
            TypeKind::Pointer { target: inner, .. } | TypeKind::Array { element: inner, .. } => {
                pending.push(*inner)
            }
            TypeKind::Record(record) => {
                pending.extend(record.members.iter().map(|member| member.ty))
            }
            TypeKind::Function(signature) => pending.extend(signature.types()),
            _ => {}
        }
    }
    seen
}

struct Planner<'a> {
    outline: &'a Outline<'a>,
    types: &'a Types,
    matches: FxHashMap<TypeId, Match<'a>>,
    exposed: FxHashSet<TypeId>,
    paired: &'a mut Paired,
}

impl Planner<'_> {
    fn lay_out(&mut self, ty: TypeId) {
        let types = self.types;
        let record = match &types[ty].kind {
            TypeKind::Array { element, .. } => return self.lay_out(*element),
            TypeKind::Record(record) if !self.paired.pairing.records.contains_key(&ty) => record,
            _ => return,
        };
        for member in &record.members {
            self.lay_out(member.ty);
        }
        if let Some(found) = self.matches.remove(&ty) {
            let is_used = self.exposed.contains(&ty);
            Described::new(self.outline, types, ty, record, &found, is_used).lay_out(self.paired);
        } else {
            let (pairing, parts) = (&mut self.paired.pairing, parts(types, ty, record));
            let (extents, size) = narrowed(types, pairing, ty, record, &parts);
            let layout = record_layout(types, record, &parts, &extents, size);
            pairing.records.insert(ty, layout);
        }
    }
}
