//! Finds where on the VAX each static object of the C starts.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_translate::name_map::ObjectName;

use super::{Guide, Location, key};
use crate::inspect::{Object, Place, Program, TypeId, Types};
use crate::outline::Outline;

/// A C object, or a member of a struct that only bundles variables, and where it starts on the VAX.
pub struct Piece<'a> {
    pub object: usize,
    pub value: CValue<'a>,
    pub at: Location,
    pub label: Option<usize>,
    pub translated: Option<&'a ObjectName>,
}

#[derive(Clone)]
pub struct CValue<'a> {
    pub path: String,
    pub ty: TypeId,
    pub offset: u32,
    pub size: u32,
    pub place: &'a Option<Place>,
}

/// The pieces of the C that have a place on the VAX, in the order of its memory.
pub fn find<'a>(outline: &Outline, program: &'a Program, guide: &Guide<'a>) -> Vec<Piece<'a>> {
    let whole = |(index, object): (usize, &'a Object)| {
        let (ty, size) = (object.ty, object.bytes.len() as u32);
        (
            index,
            CValue {
                path: object.name.clone(),
                ty,
                offset: 0,
                size,
                place: &object.place,
            },
        )
    };
    let mut objects: Vec<_> = program.objects.iter().enumerate().map(whole).collect();
    objects.sort_by_key(|(index, _)| !program.objects[*index].global);
    let mut pieces = Vec::new();
    if let Some(map) = guide.translated {
        let by_name: FxHashMap<_, _> = map
            .objects
            .iter()
            .map(|name| (name.c_name.as_str(), name))
            .collect();
        for (object, value) in objects {
            if let Some(&name) = by_name.get(value.path.as_str()) {
                pieces.push(Piece {
                    object,
                    value,
                    at: name.place.into(),
                    label: None,
                    translated: Some(name),
                });
            }
        }
    } else {
        let labels =
            (0..outline.labels.len()).filter(|&index| outline.is_data(outline.labels[index].at));
        let mut unpaired = by_name(outline, guide, labels.collect(), &objects, &mut pieces);
        let paired: FxHashSet<_> = pieces.iter().map(|piece| piece.object).collect();
        let (mut claimed, mut bundled) = (FxHashSet::default(), Vec::new());
        for (object, value) in &objects {
            let members = members(&program.types, value).into_iter();
            match paired.contains(object) {
                true => claimed.extend(
                    members.filter_map(|member| Some(key(member.path.rsplit_once('.')?.1))),
                ),
                false => bundled.extend(members.map(|member| (*object, member))),
            }
        }
        unpaired.retain(|&label| !claimed.contains(&guide.names.key(&outline.labels[label].name)));
        by_name(outline, guide, unpaired, &bundled, &mut pieces);
        drop_nested(&mut pieces);
    }
    pieces.sort_by_key(|piece| piece.at);
    pieces
}

/// Makes a piece of each value that has a label's name, and gives the labels that are left.
fn by_name<'a>(
    outline: &Outline,
    guide: &Guide,
    labels: Vec<usize>,
    values: &[(usize, CValue<'a>)],
    pieces: &mut Vec<Piece<'a>>,
) -> Vec<usize> {
    let paths: Vec<_> = values
        .iter()
        .map(|(_, value)| value.path.as_str())
        .collect();
    let partners = guide.names.assign(
        labels
            .iter()
            .map(|&index| outline.labels[index].name.as_str()),
        &paths,
    );
    let mut unpaired = Vec::new();
    for (label, partner) in labels.into_iter().zip(partners) {
        match partner.map(|index| values[index].clone()) {
            Some((object, value)) => pieces.push(Piece {
                object,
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
            piece.object,
            piece.value.offset,
            std::cmp::Reverse(piece.value.size),
        )
    });
    pieces.dedup_by(|inner, outer| {
        inner.object == outer.object && inner.value.offset < outer.value.offset + outer.value.size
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
        let path = if member.name.is_empty() {
            value.path.clone()
        } else {
            format!("{}.{}", value.path, member.name)
        };
        let inner = CValue {
            path,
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
