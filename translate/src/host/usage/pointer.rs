//! What an input that is an address points to: a descriptor, or memory of some extent.

use vaxeq_vax::isa::Opcode;

use super::extent::Bounds;
use super::places::{Owner, Placed};
use super::{Doubt, Reader, Run, Shape};
use crate::arguments::float_word;
use crate::host::trace::{Event, Input, Linear, Point, Root, Symbol, Tag, Use};

/// Where a descriptor keeps the address of its text.
pub const TEXT: i64 = 4;
const DESCRIPTOR_SIZE: i64 = 8;

impl Reader<'_> {
    pub(super) fn pointer(&self, input: Input, floats: &[Run]) -> Result<Shape, Doubt> {
        let array = floats.first().filter(|(row, _)| row.stride == row.size);
        let sized = format!(
            "{}(?)",
            array
                .and_then(|&(_, data)| float_word(data))
                .unwrap_or("buffer")
        );
        let root = Root::Input(input);
        if let Some((point, how)) = self.escape(root, true) {
            return self.doubt(point, &format!("is an address that {how}"), &sized);
        }
        let bounds = self.bounds(input, &sized)?;
        if floats.is_empty()
            && let Some(point) = self
                .copy_of_floats(root)
                .or_else(|| self.copy_by_stack(input))
        {
            return self.doubt(point, "is copied to or from floating-point numbers", "?");
        }
        if floats.is_empty() && self.is_descriptor(input, &bounds)? {
            return Ok(Shape::Descriptor);
        }
        let followed = self
            .places
            .placed
            .iter()
            .filter_map(|placed| match placed.owner {
                Owner::Root(root) => Some((placed.point, root)),
                Owner::Static(_) => None,
            });
        let mut followed = followed.chain(self.places.unclear.iter().copied());
        match followed.find(|&(_, root)| matches!(root, Root::Fetched(from, _) if from == input)) {
            Some((point, _)) => self.doubt(point, "points to memory that may hold addresses", "?"),
            None => Ok(Shape::Memory(bounds.extent())),
        }
    }

    fn bounds(&self, input: Input, sized: &str) -> Result<Bounds, Doubt> {
        let mut bounds = Bounds::default();
        for placed in self.places.through(input) {
            if self.places.numbers.contains(&Root::Input(input)) {
                return self.doubt(
                    placed.point,
                    "is used both as a number and as an address",
                    "?",
                );
            }
            if bounds.add(placed, &self.trace.locals).is_none()
                || !bounds.sums().all(|sum| self.is_measurable(sum))
            {
                return self.doubt(placed.point, "points to memory of unknown length", sized);
            }
        }
        for &(limit, _) in self.limits.iter().filter(|&&(_, start)| start == input) {
            bounds.reach(limit.whole() - input.whole());
        }
        Ok(bounds)
    }

    /// Whether a bound is the same number with the host's addresses in it as with the VAX's.
    fn is_measurable(&self, bound: &Linear) -> bool {
        let mut addresses = 0;
        for (symbol, factor) in &bound.terms {
            let Symbol::Part(part) = symbol else { continue };
            if self
                .places
                .pointers
                .contains(&Root::Fetched(part.input, part.offset))
                && part.offset.is_some()
            {
                return false;
            }
            if part.offset.is_none() && self.places.is_pointer(part.input) {
                addresses += factor;
            }
        }
        addresses == 0
    }

    pub(super) fn has_floats_on_stack(&self) -> bool {
        self.first(|event| {
            matches!(
                event,
                Event::FloatOnStack | Event::Used(Tag::Spilled, Use::Float(_))
            )
        })
        .is_some()
    }

    /// A copy to or from a part of the stack that is not followed, and may hold floating point.
    fn copy_by_stack(&self, input: Input) -> Option<Point> {
        let is_spilled = |placed: &&Placed| {
            let read = Tag::Read(placed.access.identity);
            let spills = |event: &Event| matches!(*event, Event::Spilled(tag) if tag == read);
            match &placed.access.stored {
                Some(tags) => tags.contains(&Tag::Spilled),
                None => self.first(spills).is_some(),
            }
        };
        let mut copies = self
            .places
            .through(input)
            .filter(|placed| placed.access.usage == Use::Copy);
        self.has_floats_on_stack()
            .then(|| copies.find(is_spilled))?
            .map(|placed| placed.point)
    }

    fn copy_of_floats(&self, root: Root) -> Option<Point> {
        let has_floats = |address: &Linear| match address.terms.first() {
            Some((Symbol::Stack, 1)) => self.has_floats_on_stack(),
            Some(&(Symbol::Static(label), 1)) => {
                let run = self.context.statics.near(label, address.constant);
                run.is_some_and(|(row, _)| row.end() > address.constant)
            }
            _ => self
                .trace
                .locals
                .roots(address)
                .iter()
                .any(|&root| self.floats.runs.contains_key(&Owner::Root(root))),
        };
        let is_copy = |from: &Linear, to: &Linear| self.has(from, root) && has_floats(to);
        self.first(|event| matches!(event, Event::Moved(a, b) if is_copy(a, b) || is_copy(b, a)))
    }

    /// It is one if a word is read from its start, and its second longword is followed to text.
    fn is_descriptor(&self, input: Input, bounds: &Bounds) -> Result<bool, Doubt> {
        let (Some(..=DESCRIPTOR_SIZE), Some(first)) =
            (bounds.fixed(), self.places.through(input).next())
        else {
            return Ok(false);
        };
        let text = Root::Fetched(input, Some(TEXT));
        let has_length = self
            .first(|event| matches!(*event, Event::Word(it) if it == input))
            .is_some();
        let is_length = |placed: &Placed| {
            let instruction = self.context.program.instruction(placed.point);
            instruction.is_some_and(|instruction| instruction.opcode == Opcode::MOVZWL)
        };
        let may_be_length = self.context.fortran
            && bounds.fixed() == Some(2)
            && self.places.through(input).all(is_length);
        let is_followed = self.places.pointers.contains(&text);
        match (is_followed, self.escape(text, is_followed)) {
            (true, None) if has_length => Ok(true),
            (true, Some((point, how))) if has_length => self.doubt(
                point,
                &format!("describes text whose address {how}"),
                "descriptor?",
            ),
            (false, None) if !may_be_length => Ok(false),
            _ => self.doubt(first.point, "may or may not be a descriptor", "descriptor?"),
        }
    }
}
