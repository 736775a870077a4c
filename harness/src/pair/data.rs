//! Pairs the members of each piece of the C with the module's storage.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_translate::name_map::ObjectName;
use vaxeq_vax::isa::DataType;

use super::align::Room;
use super::leaves::{Leaf, flatten};
use super::pieces::Piece;
use super::placed::Placed;
use super::{FloatFormat, Guide, Paired, Run};
use crate::inspect::{Program, Types};
use crate::outline::Outline;

/// Places each piece's leaves, which gives the fields and the shapes.
pub fn place(
    outline: &Outline,
    program: &Program,
    guide: &Guide,
    pieces: &[Piece],
    paired: &mut Paired,
) {
    let placer = Placer {
        outline,
        types: &program.types,
        guide,
    };
    let double = double_format(outline);
    for (index, piece) in pieces.iter().enumerate() {
        let next = pieces[index..].iter().find(|next| next.at > piece.at);
        let next = next.filter(|next| next.at.psect == piece.at.psect);
        let placed = placer.place(piece, next.map(|next| next.at.offset), paired);
        match piece.label {
            Some(label) if placed.is_restructured() => {
                paired.restructured.push((label, piece.value.path.clone()))
            }
            _ => {
                paired.pairing.fields.extend(placed.fields(double));
                paired.shapes.push(placed.shape());
            }
        }
    }
    paired.pairing.fields.sort_by_key(|field| field.at);
}

/// Whether a translated object has the size and member offsets that the translator meant.
fn is_exact(name: &ObjectName, piece: &Piece, leaves: &[Leaf], anchors: &[Option<u32>]) -> bool {
    let in_place = |(leaf, anchor): (&Leaf, &Option<u32>)| {
        anchor.is_none_or(|offset| offset == piece.at.offset + leaf.c.offset)
    };
    name.size == piece.value.size && leaves.iter().zip(anchors).all(in_place)
}

/// Places each anchored leaf, and those after it, in the room up to the next anchor.
fn place_between(room: &Room, leaves: &[Leaf], anchors: &[Option<u32>]) -> Vec<Run> {
    let mut starts: Vec<_> = anchors.iter().flatten().copied().collect();
    starts.sort_unstable();
    let mut runs = Vec::new();
    for group in anchors.chunk_by(|_, next| next.is_none()) {
        let start = group[0].unwrap_or(room.start);
        let after =
            starts.partition_point(|&other| other < start) + usize::from(group[0].is_some());
        let end = starts.get(after).copied().unwrap_or(room.end);
        let own = Room {
            start,
            end,
            ..*room
        };
        runs.extend(own.place(&leaves[runs.len()..][..group.len()]));
    }
    runs
}

/// The format of 8-byte numbers that are declared as plain storage: G only if the code uses no D.
fn double_format(outline: &Outline) -> FloatFormat {
    let uses = |data| outline.operands().any(|operand| operand.kind.data == data);
    if uses(DataType::G) && !uses(DataType::D) {
        FloatFormat::G
    } else {
        FloatFormat::D
    }
}

struct Placer<'a> {
    outline: &'a Outline<'a>,
    types: &'a Types,
    guide: &'a Guide<'a>,
}

impl<'a> Placer<'a> {
    /// A piece can reach as far as the next piece, or the next code.
    fn room(&self, piece: &Piece, next: Option<u32>) -> Room<'a> {
        let storage = &self.outline.storage[piece.at.psect];
        let start = piece.at.offset;
        let end = match piece.translated {
            Some(name) => start + name.size,
            None => storage.data_end(start, next.unwrap_or(storage.size)),
        };
        Room {
            types: self.types,
            storage,
            start,
            end,
        }
    }

    /// The piece that follows it in its psect starts at `next`.
    fn place(&self, piece: &'a Piece, next: Option<u32>, paired: &mut Paired) -> Placed<'a> {
        let room = self.room(piece, next);
        let value = &piece.value;
        let leaves = flatten(
            self.types,
            &paired.pairing,
            value.ty,
            value.size,
            &value.path,
            value.place,
        );
        let labels = self.outline.labels_between(piece.at, room.end);
        paired.labels.extend(piece.label);
        let anchors = match piece.translated {
            Some(name) => {
                paired.labels.extend(labels);
                translated_anchors(name, &leaves)
            }
            None => self.anchors(piece, labels, &leaves, &mut paired.labels),
        };
        let in_place = |leaf: &Leaf| Run {
            offset: piece.at.offset + leaf.c.offset,
            ..leaf.c
        };
        let runs = match piece.translated {
            Some(name) if is_exact(name, piece, &leaves, &anchors) => {
                leaves.iter().map(in_place).collect()
            }
            _ => place_between(&room, &leaves, &anchors),
        };
        Placed {
            outline: self.outline,
            piece,
            room,
            leaves,
            runs,
            anchors,
        }
    }

    /// For each leaf, the offset of the label that names it. Those labels are added to `paired`.
    fn anchors(
        &self,
        piece: &Piece,
        labels: Range<usize>,
        leaves: &[Leaf],
        paired: &mut FxHashSet<usize>,
    ) -> Vec<Option<u32>> {
        let named = leaves
            .iter()
            .enumerate()
            .flat_map(|(index, leaf)| leaf.names.iter().map(move |name| (index, name.as_str())));
        let (owners, paths): (Vec<_>, Vec<_>) = named.unzip();
        let mut anchors = vec![None; leaves.len()];
        for (label, partner) in labels.clone().zip(self.partners(piece, labels, &paths)) {
            // The label of the whole does not also name a later member.
            if let Some(owner) = partner.map(|partner| owners[partner])
                && (Some(label) != piece.label || owner == 0)
            {
                anchors[owner].get_or_insert(self.outline.labels[label].at.offset);
                paired.insert(label);
            }
        }
        anchors
    }

    /// For each label, the index of its partner among the paths of a piece's members.
    fn partners(&self, piece: &Piece, labels: Range<usize>, paths: &[&str]) -> Vec<Option<usize>> {
        let names = &self.guide.names;
        let full = |index: usize| self.outline.labels[index].name.as_str();
        let mut partners = names.assign(labels.clone().map(full), paths);
        // `LN_BAUD` is also `baud`, where that leaves no doubt.
        let short = |index: usize| {
            full(index)
                .split_once(['_', '$'])
                .map_or("", |(_, rest)| rest)
        };
        let shorts = names.assign(labels.clone().map(short), paths);
        let mut taken: FxHashSet<_> = partners.iter().flatten().copied().collect();
        for ((index, partner), short) in labels.zip(&mut partners).zip(shorts) {
            let is_near = self.outline.labels[index].at.offset - piece.at.offset < piece.value.size;
            let is_free = partner.is_none()
                && Some(index) != piece.label
                && names.stated(full(index)).is_none();
            *partner = partner.or(short.filter(|&short| is_near && is_free && taken.insert(short)));
        }
        partners
    }
}

/// For each leaf, the offset that the translator meant for it.
fn translated_anchors(name: &ObjectName, leaves: &[Leaf]) -> Vec<Option<u32>> {
    let offsets: FxHashMap<_, _> = name
        .members
        .iter()
        .map(|member| (member.c_path.as_str(), name.place.offset + member.offset))
        .collect();
    let offset = |path: &String| offsets.get(path.split_once('.')?.1).copied();
    leaves
        .iter()
        .map(|leaf| leaf.names.iter().find_map(offset))
        .collect()
}
