//! Finds where on the VAX each static object of the C starts.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_translate::name_map::{NameMap, ObjectName};

use super::names::last_name;
use super::{Guide, Location, key};
use crate::inspect::{Object, Place, Program, TypeId, Types};
use crate::outline::Outline;

/// A C object, or a member of a struct that only bundles variables, and where it starts on the VAX.
pub struct Piece<'a> {
    pub value: CValue<'a>,
    pub at: Location,
    pub label: Option<usize>,
    pub translated: Option<&'a ObjectName>,
}

#[derive(Clone)]
pub struct CValue<'a> {
    pub object: usize,
    pub path: String,
    pub ty: TypeId,
    pub offset: u32,
    pub size: u32,
    pub place: &'a Option<Place>,
}

/// The pieces of the C that have a place on the VAX, in the order of its memory.
pub fn find<'a>(outline: &Outline, program: &'a Program, guide: &Guide<'a>) -> Vec<Piece<'a>> {
    let objects = program.objects.iter().enumerate();
    let mut objects: Vec<_> = objects.map(CValue::whole).collect();
    objects.sort_by_key(|value| !program.objects[value.object].global);
    let mut pieces = match guide.translated {
        Some(map) => as_translated(map, objects),
        None => by_labels(outline, &program.types, guide, &objects),
    };
    pieces.sort_by_key(|piece| piece.at);
    pieces
}

impl<'a> CValue<'a> {
    fn whole((index, object): (usize, &'a Object)) -> Self {
        Self {
            object: index,
            path: object.name.clone(),
            ty: object.ty,
            offset: 0,
            size: object.bytes.len() as u32,
            place: &object.place,
        }
    }
}

fn as_translated<'a>(map: &'a NameMap, objects: Vec<CValue<'a>>) -> Vec<Piece<'a>> {
    let names: FxHashMap<_, _> = map
        .objects
        .iter()
        .map(|name| (&name.c_name, name))
        .collect();
    let piece = |value: CValue<'a>| {
        let name = *names.get(&value.path)?;
        Some(Piece {
            value,
            at: name.place.into(),
            label: None,
            translated: Some(name),
        })
    };
    objects.into_iter().filter_map(piece).collect()
}

/// Labels pair with objects, and those that are left with the members of the objects that are left.
fn by_labels<'a>(
    outline: &Outline,
    types: &'a Types,
    guide: &Guide,
    objects: &[CValue<'a>],
) -> Vec<Piece<'a>> {
    let mut pieces = Vec::new();
    let labels =
        (0..outline.labels.len()).filter(|&index| outline.is_data(outline.labels[index].at));
    let mut unpaired = by_name(outline, guide, labels.collect(), objects, &mut pieces);
    let paired: FxHashSet<_> = pieces.iter().map(|piece| piece.value.object).collect();
    let (claimed, bundled): (Vec<_>, Vec<_>) = objects
        .iter()
        .flat_map(|value| members(types, value))
        .partition(|member| paired.contains(&member.object));
    let claimed: FxHashSet<_> = claimed
        .iter()
        .map(|member| key(last_name(&member.path)))
        .collect();
    unpaired.retain(|&label| !claimed.contains(&guide.names.key(&outline.labels[label].name)));
    by_name(outline, guide, unpaired, &bundled, &mut pieces);
    drop_nested(&mut pieces);
    pieces
}

/// Makes a piece of each value that has a label's name, and gives the labels that are left.
fn by_name<'a>(
    outline: &Outline,
    guide: &Guide,
    labels: Vec<usize>,
    values: &[CValue<'a>],
    pieces: &mut Vec<Piece<'a>>,
) -> Vec<usize> {
    let paths: Vec<_> = values.iter().map(|value| value.path.as_str()).collect();
    let partners = guide.names.assign(
        labels
            .iter()
            .map(|&index| outline.labels[index].name.as_str()),
        &paths,
    );
    let mut unpaired = Vec::new();
    for (label, partner) in labels.into_iter().zip(partners) {
        match partner.map(|index| values[index].clone()) {
            Some(value) => pieces.push(Piece {
                value,
                at: outline.labels[label].at,
                label: Some(label),
                translated: None,
            }),
            None => unpaired.push(label),
        }
    }
    unpaired
}

/// A piece inside another is placed as that one's member.
fn drop_nested(pieces: &mut Vec<Piece>) {
    pieces.sort_by_key(|piece| {
        (
            piece.value.object,
            piece.value.offset,
            std::cmp::Reverse(piece.value.size),
        )
    });
    pieces.dedup_by(|inner, outer| {
        inner.value.object == outer.value.object
            && inner.value.offset < outer.value.offset + outer.value.size
    });
}

/// The members of a struct, at any depth outside arrays.
fn members<'a>(types: &'a Types, value: &CValue) -> Vec<CValue<'a>> {
    let mut all = Vec::new();
    for member in types
        .record(value.ty)
        .into_iter()
        .flat_map(|record| &record.members)
        .filter(|member| member.bits.is_none())
    {
        let inner = CValue {
            object: value.object,
            path: member.path_from(&value.path),
            ty: member.ty,
            offset: value.offset + member.offset,
            size: types[member.ty].size,
            place: &member.place,
        };
        let nested = members(types, &inner);
        all.extend((!member.name.is_empty()).then_some(inner));
        all.extend(nested);
    }
    all
}
