//! Operands as C: the member that one names, or the VAX address that it stands for.

use vaxeq_vax::asm::Expr as Source;
use vaxeq_vax::object::{Operator, SymbolId, Value};

use super::part::{Form, Part, size_of};
use super::scope::{Scope, Typed};
use super::term::Class;
use crate::c::{Expr, Type, UnaryOp};
use crate::front::node::{Role, Shape};
use crate::front::records::offset_symbol;
use crate::front::symbols::Anchor;
use crate::name_map::Place;
use crate::operand::place_in_psect;

/// An object or a record, and the place in it that an operand names.
struct Target<'s, 'a> {
    whole: Expr,
    part: &'s Part<'a>,
    /// The symbol that the operand counts from, and its offset.
    label: Option<SymbolId>,
    anchor: u32,
    offset: i64,
}

impl<'s, 'a> Target<'s, 'a> {
    /// A part at `offset` that is `wanted`: the one that the label names, else any with a name.
    fn find(&self, offset: u32, wanted: &dyn Fn(&Part) -> bool) -> Option<(Expr, &'s Part<'a>)> {
        let is_named = |part: &Part| {
            self.label
                .is_some_and(|label| part.labels().contains(&label))
        };
        let named = self
            .part
            .find(&self.whole, offset, &|part| is_named(part) && wanted(part));
        named.or_else(|| self.part.find(&self.whole, offset, wanted))
    }

    fn scalar_or_element(
        &self,
        size: u32,
        symbolic: impl FnOnce(i64) -> Option<Expr>,
    ) -> Option<Typed> {
        let offset = u32::try_from(self.offset)
            .ok()
            .filter(|offset| (self.part.offset..self.part.end()).contains(offset))?;
        let fits = |part: &Part| {
            let is_declared = part
                .node
                .is_none_or(|node| !matches!(node.shape, Shape::Padding | Shape::Code));
            let element =
                matches!(&part.form, Form::Scalar(ty) | Form::Array(ty) if size_of(ty) == size);
            element && is_declared && (offset - part.offset).is_multiple_of(size)
        };
        let (expr, part) = self.find(offset, &fits)?;
        let bytes = i64::from(offset - part.offset);
        match &part.form {
            Form::Scalar(ty) => Some(Typed {
                expr,
                ty: ty.clone(),
            }),
            Form::Array(ty) => {
                let index = symbolic(bytes)
                    .filter(|_| size == 1)
                    .unwrap_or(Expr::Int(bytes / i64::from(size)));
                Some(Typed {
                    expr: expr.index(index),
                    ty: ty.clone(),
                })
            }
            _ => None,
        }
    }

    fn bit(&self, symbol: SymbolId, width: u32) -> Option<Typed> {
        let offset = u32::try_from(self.offset).ok()?;
        let bits_of = |part: &Part| {
            part.bits
                .iter()
                .find(|(bits, _)| bits.symbol == symbol && bits.width == width)
                .cloned()
        };
        let (member, part) = self.find(offset, &|part| {
            part.offset == offset && bits_of(part).is_some()
        })?;
        let Expr::Member(holder, _) = member else {
            return None;
        };
        Some(Typed {
            expr: holder.member(bits_of(part)?.1),
            ty: Type::I32,
        })
    }

    fn indexed(&self, index: Expr, size: u32) -> Option<Typed> {
        let is_array = |part: &Part| matches!(&part.form, Form::Array(ty) if size_of(ty) == size);
        let (array, part) = self.find(self.anchor, &is_array)?;
        let (bytes, size) = (self.offset - i64::from(part.offset), i64::from(size));
        let Form::Array(ty) = &part.form else {
            return None;
        };
        let element = Expr::call("VAX_ELEMENT", [array, index.offset(bytes / size)]);
        (bytes % size == 0).then(|| Typed {
            expr: element,
            ty: ty.clone(),
        })
    }
}

impl<'a> Scope<'a> {
    /// The `size` bytes at `source`, plus the value `base`, plus `index` times `size`, by name.
    pub fn lvalue(
        &self,
        source: &Source,
        base: Option<Expr>,
        index: Option<Expr>,
        size: u32,
    ) -> Option<Typed> {
        let access = |target: Target, index: Option<Expr>| match index {
            Some(index) => target.indexed(index, size),
            None => target.scalar_or_element(size, |bytes| self.symbolic_index(source, bytes)),
        };
        match (self.static_target(source), base, index) {
            (Some(target), Some(base), None) if size == 1 => target.indexed(base, 1),
            (Some(target), None, index) => {
                let own = access(target, index.clone());
                // A member of the object's own says more than a record laid over it, unless it is a filler.
                let is_named = |own: &Typed| match &own.expr {
                    Expr::Member(_, name) => !name.starts_with("filler"),
                    expr => matches!(expr, Expr::Name(_)),
                };
                if own.as_ref().is_some_and(is_named) {
                    return own;
                }
                self.record_target(source, None)
                    .and_then(|record| access(record, index))
                    .or(own)
            }
            (Some(_), ..) => None,
            (None, base, index) => access(self.record_target(source, base)?, index),
        }
    }

    /// The bit field at `position` in the byte at `displacement`, plus the value `base`, by name.
    pub fn bit(
        &self,
        position: &Source,
        width: u32,
        displacement: &Source,
        base: Option<Expr>,
    ) -> Option<Typed> {
        let Source::Symbol(symbol, _) = position else {
            return None;
        };
        let own = self.static_target(displacement).filter(|_| base.is_none());
        own.and_then(|target| target.bit(*symbol, width))
            .or_else(|| self.record_target(displacement, base)?.bit(*symbol, width))
    }

    /// `X` in `TABLE+X`, if it is that many bytes.
    fn symbolic_index(&self, source: &Source, bytes: i64) -> Option<Expr> {
        let Source::Binary(Operator::Add, terms) = source else {
            return None;
        };
        self.constant(&terms[1])
            .filter(|&number| i64::from(number) == bytes)?;
        Some(self.term(&terms[1]))
            .filter(|term| term.class != Class::Unsigned)
            .map(|term| term.expr)
    }

    fn static_target(&self, source: &Source) -> Option<Target<'_, 'a>> {
        let Anchor { label, place } = self.tree.symbols.anchor(source)?;
        let Value::Relative { offset, .. } = source.value() else {
            return None;
        };
        let object = &self.objects[self.object_near(place)?];
        Some(Target {
            whole: Expr::name(&object.name),
            part: &object.part,
            label,
            anchor: place.offset,
            offset: offset.into(),
        })
    }

    /// The record in `FIELD(Rn)`, or with no base in `LABEL+FIELD`.
    fn record_target(&self, source: &Source, base: Option<Expr>) -> Option<Target<'_, 'a>> {
        let label = offset_symbol(source)?;
        let record = &self.records[*self.record_of.get(&label)?];
        let (address, offset) = match (base, source) {
            (Some(base), _) => (base, self.constant(source)?),
            (None, Source::Binary(Operator::Add, terms)) => {
                let (start, offset) = self.terms_of_sum(terms)?;
                (self.value(start).expr, offset)
            }
            (None, _) => return None,
        };
        let whole = Expr::call(&record.accessor, [address]).unary(UnaryOp::Dereference);
        let anchor = self.tree.symbols.fixed_number(label)?.cast_unsigned();
        Some(Target {
            whole,
            part: &record.part,
            label: Some(label),
            anchor,
            offset: offset.into(),
        })
    }

    /// A sum as an address and an offset symbol's value.
    fn terms_of_sum<'s>(&self, terms: &'s [Source; 2]) -> Option<(&'s Source, i32)> {
        match terms {
            [start, offset @ Source::Symbol(..)] | [offset @ Source::Symbol(..), start]
                if self.constant(start).is_none() =>
            {
                Some((start, self.constant(offset)?))
            }
            _ => None,
        }
    }

    /// The VAX address of a place in the data, or of one in the code that has been named.
    pub fn address(&self, place: Place) -> Option<Expr> {
        let (pointer, beyond) = self.pointer_near(Anchor { label: None, place })?;
        Some(Expr::call("vax_addr", [pointer]).offset(beyond.into()))
    }

    /// A place in the data as a constant C pointer.
    pub fn pointer(&self, place: Place) -> Option<Expr> {
        let (pointer, beyond) = self.data_pointer(Anchor { label: None, place })?;
        Some(if beyond == 0 {
            pointer
        } else {
            pointer
                .cast(Type::Char.constant().pointer())
                .offset(beyond.into())
        })
    }

    pub(super) fn address_near(&self, anchor: Anchor) -> Expr {
        let Some((pointer, beyond)) = self.pointer_near(anchor) else {
            self.unaddressable.borrow_mut().push(anchor.place);
            return Expr::Unsigned(0);
        };
        Expr::call("vax_addr", [pointer]).offset(beyond.into())
    }

    pub(super) fn external_pointer(&self, symbol: SymbolId) -> Expr {
        Expr::Name(if self.is_routine(symbol) {
            self.entry(symbol)
        } else {
            self.label(symbol)
        })
    }

    pub(super) fn external_address(&self, symbol: SymbolId) -> Expr {
        let is_weak = self.tree.assembly.module.symbols[symbol].weak;
        Expr::call(
            if is_weak { "vax_weak_addr" } else { "vax_addr" },
            [self.external_pointer(symbol)],
        )
    }

    /// A constant C pointer, and how many bytes beyond it the anchor is.
    pub(super) fn pointer_near(&self, anchor: Anchor) -> Option<(Expr, u32)> {
        let code = self
            .code_names
            .get(&anchor.place)
            .map(|name| (Expr::name(name), 0));
        if code.is_some()
            && !anchor
                .label
                .is_some_and(|label| self.is_before_another(label))
        {
            return code;
        }
        self.data_pointer(anchor).or(code)
    }

    /// Whether another label follows this one at its place, so that it may mark the end of a table.
    fn is_before_another(&self, label: SymbolId) -> bool {
        let statements = &self.tree.assembly.statements;
        let is_alone = |&at: &usize| statements[at].size == 0 && !self.tree.flow.is_code(at);
        let Some(at) = self.tree.symbols.definition(label).filter(is_alone) else {
            return false;
        };
        let Some(place) = self.tree.assembly.module.symbols[label]
            .value
            .as_ref()
            .and_then(place_in_psect)
        else {
            return false;
        };
        let ends_data = self.object_near(place).is_some()
            && !self.tree.is_code(Place {
                offset: place.offset.saturating_sub(1),
                ..place
            });
        let next = statements[at + 1..]
            .iter()
            .find(|next| next.size > 0 || !next.labels.is_empty());
        ends_data && next.is_some_and(|next| !next.labels.is_empty())
    }

    pub(super) fn data_pointer(&self, Anchor { label, place }: Anchor) -> Option<(Expr, u32)> {
        let object = &self.objects[self.object_near(place)?];
        let target = Target {
            whole: Expr::name(&object.name),
            part: &object.part,
            label,
            anchor: place.offset,
            offset: 0,
        };
        // The end of an object is counted from its last member.
        let inside = place
            .offset
            .min(object.part.end().saturating_sub(1))
            .max(object.part.offset);
        let starts_here =
            |part: &Part| part.offset == place.offset && part.role() != Some(Role::Group);
        let is_last = |part: &Part| {
            part.role() != Some(Role::Group) && (inside < place.offset || part.children.is_empty())
        };
        let found = target
            .find(inside, &starts_here)
            .or_else(|| target.find(inside, &is_last));
        let (expr, part) = found.unwrap_or((target.whole.clone(), &object.part));
        let pointer = if let Form::Array(_) = part.form {
            expr
        } else {
            expr.unary(UnaryOp::AddressOf)
        };
        Some((pointer, place.offset - part.offset))
    }
}
