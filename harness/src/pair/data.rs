//! Pairs the members of each piece of the C with the module's storage.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_translate::name_map::ObjectName;
use vaxeq_vax::asm::StatementKind;
use vaxeq_vax::isa::DataType;

use super::align::Room;
use super::leaves::{Leaf, flatten};
use super::pieces::{CValue, Piece};
use super::{Basis, Element, Field, FloatFormat, Guide, Location, Paired, Row, Run, Shape};
use crate::inspect::{Program, TypeKind, Types};
use crate::outline::{Content, Outline};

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
        double: double_format(outline),
    };
    for (index, piece) in pieces.iter().enumerate() {
        let next = pieces[index..]
            .iter()
            .find(|next| next.at > piece.at)
            .filter(|next| next.at.psect == piece.at.psect);
        let room = placer.room(piece, next.map(|next| next.at.offset));
        let CValue {
            path,
            ty,
            size,
            place,
            ..
        } = &piece.value;
        let leaves = flatten(&program.types, &paired.pairing, *ty, *size, path, place);
        paired.labels.extend(piece.label);
        let anchors = placer.anchors(piece, &room, &leaves, &mut paired.labels);
        let runs = match piece.translated {
            Some(name) if is_exact(name, piece, &leaves, &anchors) => leaves
                .iter()
                .map(|leaf| Run {
                    offset: piece.at.offset + leaf.c.offset,
                    ..leaf.c
                })
                .collect(),
            _ => place_between(&room, &leaves, &anchors),
        };
        match piece.label {
            Some(label) if is_restructured(&room, &leaves, &runs) => {
                paired.restructured.push((label, path.clone()))
            }
            _ => {
                let placed = leaves.iter().zip(&runs);
                paired
                    .pairing
                    .fields
                    .extend(placed.filter_map(|(leaf, &run)| placer.field(piece, leaf, run)));
                paired
                    .shapes
                    .push(placer.shape(piece, &room, leaves, &runs, &anchors));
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
        runs.extend(
            Room {
                start,
                end,
                ..*room
            }
            .place(&leaves[runs.len()..][..group.len()]),
        );
    }
    runs
}

/// Whether the C keeps the data in another form: behind pointers, or without its descriptor.
fn is_restructured(room: &Room, leaves: &[Leaf], runs: &[Run]) -> bool {
    let is_pointer = |leaf: &Leaf| {
        leaf.ty
            .is_some_and(|ty| matches!(room.types[ty].kind, TypeKind::Pointer { .. }))
    };
    let is_text = |run: &Run| {
        run.count > 0
            && room
                .storage
                .item_at(run.offset)
                .is_some_and(|item| item.content == Content::Text)
    };
    let first = room.storage.item_at(room.start);
    let whole = match leaves {
        [leaf] if is_pointer(leaf) && !leaf.is_array => first
            .is_some_and(|item| item.content != Content::Address && item.end - item.offset != 4),
        [leaf] => {
            leaf.ty.is_some_and(|ty| room.types[ty].name == "char")
                && first.is_some_and(|item| item.directive == ".ASCID")
        }
        _ => false,
    };
    whole
        || leaves
            .iter()
            .zip(runs)
            .any(|(leaf, run)| is_pointer(leaf) && is_text(run))
}

/// The format of 8-byte numbers that are declared as plain storage: G only if the code uses no D.
fn double_format(outline: &Outline) -> FloatFormat {
    let uses = |data| {
        outline
            .assembly
            .statements
            .iter()
            .any(|statement| match &statement.kind {
                StatementKind::Instruction(instruction) => instruction
                    .operands
                    .iter()
                    .any(|operand| operand.kind.data == data),
                _ => false,
            })
    };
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
    double: FloatFormat,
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

    /// For each leaf, the offset of the label that names it.
    fn anchors(
        &self,
        piece: &Piece,
        room: &Room,
        leaves: &[Leaf],
        paired: &mut FxHashSet<usize>,
    ) -> Vec<Option<u32>> {
        let named = leaves
            .iter()
            .enumerate()
            .flat_map(|(index, leaf)| leaf.names.iter().map(move |name| (index, name.as_str())));
        let (owners, paths): (Vec<_>, Vec<_>) = named.unzip();
        let labels = self.outline.labels_between(piece.at, room.end);
        let mut anchors = vec![None; leaves.len()];
        if let Some(name) = piece.translated {
            let offsets: FxHashMap<_, _> = name
                .members
                .iter()
                .map(|member| (member.c_path.as_str(), member.offset))
                .collect();
            for (&owner, path) in owners.iter().zip(&paths) {
                let offset = path
                    .split_once('.')
                    .and_then(|(_, member)| offsets.get(member));
                anchors[owner] = anchors[owner].or(offset.map(|offset| room.start + offset));
            }
            paired.extend(labels);
            return anchors;
        }
        let full = |index: usize| self.outline.labels[index].name.as_str();
        let mut partners = self.guide.names.assign(labels.clone().map(full), &paths);
        // `LN_BAUD` is also `baud`, where that leaves no doubt.
        let short = |index: usize| {
            full(index)
                .split_once(['_', '$'])
                .map_or("", |(_, rest)| rest)
        };
        let shorts = self.guide.names.assign(labels.clone().map(short), &paths);
        let mut taken: FxHashSet<_> = partners.iter().flatten().copied().collect();
        for ((index, partner), short) in labels.clone().zip(&mut partners).zip(shorts) {
            let is_near = self.outline.labels[index].at.offset - room.start < piece.value.size;
            let is_free = partner.is_none()
                && Some(index) != piece.label
                && self.guide.names.stated(full(index)).is_none();
            *partner = partner.or(short.filter(|&short| is_near && is_free && taken.insert(short)));
        }
        for (index, partner) in labels
            .zip(partners)
            .filter_map(|(index, partner)| Some((index, partner?)))
        {
            // The label of the whole does not also name a later member.
            if Some(index) != piece.label || owners[partner] == 0 {
                anchors[owners[partner]].get_or_insert(self.outline.labels[index].at.offset);
                paired.insert(index);
            }
        }
        anchors
    }

    fn field(&self, piece: &Piece, leaf: &Leaf, run: Run) -> Option<Field> {
        let at = Location {
            offset: run.offset,
            ..piece.at
        };
        let item = self
            .outline
            .item_at(at)
            .filter(|item| run.count > 0 && !item.is_code())?;
        let element = match (leaf.ty.map(|ty| (ty, &self.types[ty].kind)), item.content) {
            (Some((ty, TypeKind::Pointer { .. })), _) => Element::Pointer { ty },
            (Some((_, TypeKind::Float)), Content::Float(format)) if run.size == item.unit => {
                Element::Float(format)
            }
            (Some((_, TypeKind::Float)), _) if run.size == 4 => Element::Float(FloatFormat::F),
            (Some((_, TypeKind::Float)), _) if run.size == 8 => Element::Float(self.double),
            (Some((_, TypeKind::Float)), _) if run.size == 16 => Element::Float(FloatFormat::H),
            (Some((ty, _)), content)
                if run.size == 4
                    && (content == Content::Address || self.types.holds_address(ty)) =>
            {
                Element::Address
            }
            (Some((_, TypeKind::Integer { signed } | TypeKind::Enum { signed, .. })), _) => {
                Element::Integer { signed: *signed }
            }
            _ => Element::Integer { signed: false },
        };
        Some(Field {
            name: self.outline.name_of(at),
            at,
            count: run.count.min(leaf.c.count),
            element,
            vax_size: run.size,
            object: piece.object,
            c_offset: piece.value.offset + leaf.c.offset,
            c_size: leaf.c.size,
            c_name: leaf.path.clone(),
        })
    }

    fn shape(
        &self,
        piece: &Piece,
        room: &Room,
        leaves: Vec<Leaf>,
        runs: &[Run],
        anchors: &[Option<u32>],
    ) -> Shape {
        let has_members = leaves.iter().any(|leaf| leaf.path != piece.value.path);
        let is_scalar = matches!(&leaves[..], [leaf] if !leaf.is_array && !has_members);
        let used = runs.iter().map(|run| run.end()).max().unwrap_or(room.start);
        let stated = match piece.translated {
            Some(_) => Some(room.end),
            None => self
                .outline
                .stated_ends
                .get(&piece.at)
                .into_iter()
                .flatten()
                .copied()
                .filter(|end| has_members && (used..=room.end).contains(end))
                .min(),
        };
        let label_end = room.label_end(used).max(used);
        let rest_is_apart = is_scalar
            && room.storage.starts_item(used)
            && room
                .storage
                .between(used, label_end)
                .iter()
                .all(|item| item.blank);
        let end = stated.unwrap_or(
            match rest_is_apart || room.storage.is_spare(used, label_end) {
                true => label_end
                    .min(used + piece.value.size - leaves.last().map_or(0, |last| last.c.end())),
                false => label_end,
            },
        );
        let rows = leaves
            .into_iter()
            .zip(runs)
            .zip(anchors)
            .map(|((leaf, run), anchor)| {
                let at = Location {
                    offset: run.offset,
                    ..piece.at
                };
                Row {
                    vax_name: match self.outline.name_of(at) {
                        whole if has_members && anchor.is_none() && at == piece.at => {
                            format!("{whole}+0")
                        }
                        name => name,
                    },
                    by_name: anchor.is_some(),
                    directive: self.outline.item_at(at).map_or("", |item| item.directive),
                    vax: Run {
                        offset: run.offset - room.start,
                        ..*run
                    },
                    c_name: leaf.path,
                    c: leaf.c,
                    c_type: leaf.ty,
                    vax_place: self.outline.place_at(at),
                    c_place: leaf.place,
                }
            });
        let here = &self.outline.labels[self.outline.labels_between(piece.at, room.start + 1)];
        let label = piece
            .label
            .map(|index| &self.outline.labels[index])
            .or(here.first());
        Shape {
            vax_name: label.map_or_else(
                || self.outline.name_of(piece.at),
                |label| label.name.clone(),
            ),
            c_name: piece.value.path.clone(),
            basis: Basis::Storage {
                at: piece.at,
                global: label.is_some_and(|label| label.global),
            },
            vax_size: end - room.start,
            c_size: piece.value.size,
            size_is_stated: stated.is_some(),
            has_members,
            rows: rows.collect(),
            vax_place: self.outline.place_at(piece.at),
            c_place: piece.value.place.clone(),
        }
    }
}
