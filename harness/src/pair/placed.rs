//! Makes the fields and the shape of a piece whose leaves have been placed.

use super::align::Room;
use super::leaves::Leaf;
use super::pieces::Piece;
use super::{Basis, Element, Field, FloatFormat, Location, Row, Run, Shape};
use crate::inspect::TypeKind;
use crate::outline::{Content, Item, Outline};

pub struct Placed<'a> {
    pub outline: &'a Outline<'a>,
    pub piece: &'a Piece<'a>,
    pub room: Room<'a>,
    pub leaves: Vec<Leaf>,
    /// Where each leaf lies in the psect.
    pub runs: Vec<Run>,
    /// For each leaf, the offset of the label that names it.
    pub anchors: Vec<Option<u32>>,
}

impl Placed<'_> {
    /// Whether the C keeps the data in another form: behind pointers, or without its descriptor.
    pub fn is_restructured(&self) -> bool {
        let Room {
            types,
            storage,
            start,
            ..
        } = self.room;
        let is_pointer = |leaf: &Leaf| {
            leaf.ty
                .is_some_and(|ty| matches!(types[ty].kind, TypeKind::Pointer { .. }))
        };
        let is_text = |run: &Run| {
            run.count > 0
                && storage
                    .item_at(run.offset)
                    .is_some_and(|item| item.content == Content::Text)
        };
        let whole = storage
            .item_at(start)
            .is_some_and(|item| match &self.leaves[..] {
                [leaf] if is_pointer(leaf) && !leaf.is_array => {
                    item.content != Content::Address && item.size() != 4
                }
                [leaf] => {
                    leaf.ty.is_some_and(|ty| types[ty].name == "char") && item.directive == ".ASCID"
                }
                _ => false,
            });
        whole
            || self
                .each()
                .any(|(leaf, run)| is_pointer(leaf) && is_text(run))
    }

    /// `double` is the format of an 8-byte number in storage that does not say.
    pub fn fields(&self, double: FloatFormat) -> impl Iterator<Item = Field> {
        self.each().filter_map(move |(leaf, run)| {
            let at = self.at(run.offset);
            let item = self
                .outline
                .item_at(at)
                .filter(|item| run.count > 0 && !item.is_code())?;
            Some(Field {
                at,
                count: run.count.min(leaf.c.count),
                element: self.element(leaf, run.size, item, double),
                vax_size: run.size,
                object: self.piece.value.object,
                c_offset: self.piece.value.offset + leaf.c.offset,
                c_size: leaf.c.size,
                c_name: leaf.path.clone(),
            })
        })
    }

    pub fn shape(self) -> Shape {
        let (outline, piece) = (self.outline, self.piece);
        let here = &outline.labels[outline.labels_between(piece.at, piece.at.offset + 1)];
        let label = piece
            .label
            .map(|index| &outline.labels[index])
            .or(here.first());
        let stated = self.stated_end();
        let end = stated.unwrap_or_else(|| self.likely_end());
        let has_members = self.has_members();
        let rows = self.each().zip(&self.anchors);
        let rows =
            rows.map(|((leaf, run), anchor)| self.row(leaf, *run, anchor.is_some(), has_members));
        Shape {
            vax_name: label.map_or_else(|| outline.name_of(piece.at), |label| label.name.clone()),
            c_name: piece.value.path.clone(),
            basis: Basis::Storage {
                at: piece.at,
                global: label.is_some_and(|label| label.global),
            },
            vax_size: end - piece.at.offset,
            c_size: piece.value.size,
            size_is_stated: stated.is_some(),
            has_members,
            rows: rows.collect(),
            left_out: self.left_out(end),
            slack: Vec::new(),
            vax_place: outline.place_at(piece.at),
            c_place: piece.value.place.clone(),
        }
    }

    fn each(&self) -> impl Iterator<Item = (&Leaf, &Run)> {
        self.leaves.iter().zip(&self.runs)
    }

    fn at(&self, offset: u32) -> Location {
        Location {
            offset,
            ..self.piece.at
        }
    }

    fn has_members(&self) -> bool {
        self.leaves
            .iter()
            .any(|leaf| leaf.path != self.piece.value.path)
    }

    /// Where its last leaf ends.
    fn used(&self) -> u32 {
        self.runs
            .iter()
            .map(|run| run.end())
            .max()
            .unwrap_or(self.room.start)
    }

    fn element(&self, leaf: &Leaf, size: u32, item: &Item, double: FloatFormat) -> Element {
        let Some(ty) = leaf.ty else {
            return Element::Integer { signed: false };
        };
        let types = self.room.types;
        // Another member of the union may be the one that has the value.
        let is_overlaid = leaf.in_union && item.content == Content::Integer && !item.blank;
        match (&types[ty].kind, item.content, size) {
            (TypeKind::Pointer { .. }, ..) => Element::Pointer { ty },
            (TypeKind::Float, ..) if is_overlaid => Element::Integer { signed: false },
            (TypeKind::Float, Content::Float(format), _) if size == item.unit => {
                Element::Float(format)
            }
            (TypeKind::Float, _, 4) => Element::Float(FloatFormat::F),
            (TypeKind::Float, _, 8) => Element::Float(double),
            (TypeKind::Float, _, 16) => Element::Float(FloatFormat::H),
            (_, content, 4) if content == Content::Address || types.holds_address(ty) => {
                Element::Address
            }
            (&(TypeKind::Integer { signed } | TypeKind::Enum { signed, .. }), ..) => {
                Element::Integer { signed }
            }
            _ => Element::Integer { signed: false },
        }
    }

    /// The end that the translator, an equate or a marker gives it.
    fn stated_end(&self) -> Option<u32> {
        if self.piece.translated.is_some() {
            return Some(self.room.end);
        }
        let ends = self
            .outline
            .stated_ends
            .get(&self.piece.at)
            .filter(|_| self.has_members())?;
        let possible = self.used()..=self.room.end;
        ends.iter()
            .copied()
            .filter(|end| possible.contains(end))
            .min()
    }

    /// It goes on to the next label, unless what lies before that is spare.
    fn likely_end(&self) -> u32 {
        let (storage, used) = (self.room.storage, self.used());
        let label_end = self.room.label_end(used).max(used);
        let last = self.each().max_by_key(|(_, run)| run.end());
        // Space that is reserved after a variable is apart from it, as a stack is.
        let is_scalar = matches!(&self.leaves[..], [leaf] if !leaf.is_array) && !self.has_members();
        let is_apart = is_scalar
            && storage.starts_item(used)
            && storage
                .between(used, label_end)
                .iter()
                .all(|item| item.blank && !item.is_stored());
        if !is_apart && last.is_some_and(|(leaf, run)| !self.room.ends_cleanly(leaf, *run)) {
            return label_end;
        }
        let c_padding = self.piece.value.size - self.leaves.last().map_or(0, |last| last.c.end());
        label_end.min(used + c_padding)
    }

    /// The values that lie between its members, or after them up to `end`. Text may be a literal in
    /// the C, and a union's other members may fill the gaps in its largest.
    fn left_out(&self, end: u32) -> Vec<String> {
        if !self.has_members() || self.leaves.iter().any(|leaf| leaf.in_union) {
            return Vec::new();
        }
        let mut extents: Vec<_> = self
            .runs
            .iter()
            .map(|run| (run.offset, run.end()))
            .collect();
        extents.sort_unstable();
        let (mut from, mut names) = (self.room.start, Vec::new());
        for (start, next) in extents.into_iter().chain([(end, end)]) {
            let value = self.outline.first_value(self.at(from), start);
            names.extend(value.map(|at| self.outline.name_of(at)));
            from = from.max(next);
        }
        names
    }

    fn row(&self, leaf: &Leaf, run: Run, by_name: bool, has_members: bool) -> Row {
        let at = self.at(run.offset);
        let mut vax_name = self.outline.name_of(at);
        if has_members && !by_name && at == self.piece.at {
            vax_name += "+0";
        }
        Row {
            vax_name,
            by_name,
            directive: self.outline.item_at(at).map_or("", |item| item.directive),
            vax: Run {
                offset: run.offset - self.room.start,
                ..run
            },
            c_name: leaf.path.clone(),
            c: leaf.c,
            c_type: leaf.ty,
            vax_place: self.outline.place_at(at),
            c_place: leaf.place.clone(),
        }
    }
}
