//! Initialisers. The assembled bytes decide every value; the source only says how to spell it.

use vaxeq_vax::asm::{Expr as Source, StatementKind};

use super::declare::has_rows;
use super::part::{Form, Part, size_of};
use super::scope::Scope;
use super::slots::Contents;
use crate::c::{AggregateKind, Designator, Expr, Initializer, Type};
use crate::front::comments::join;
use crate::front::node::Shape;

/// This many equal elements are written as one range.
const SHORTEST_RANGE: u32 = 12;

/// The type and class of a descriptor of static text.
const STATIC_TEXT: [u8; 2] = [14, 1];

pub struct Initialiser<'s, 'a> {
    pub scope: &'s Scope<'a>,
    pub contents: &'s Contents<'a>,
    /// The object being initialised: a value may take its size, or that of an earlier one.
    pub position: usize,
}

/// Elements that one item of a data directive gives.
struct Written<'a> {
    offset: u32,
    end: u32,
    source: &'a Source,
    /// The statement, if this is its last item.
    closes: Option<usize>,
}

impl<'a> Initialiser<'_, 'a> {
    fn bytes(&self, part: &Part) -> &[u8] {
        &self.contents.bytes[part.offset as usize..part.end() as usize]
    }

    /// None if it is all zero and the source says no more than that.
    pub fn value(&self, part: &Part) -> Option<Initializer> {
        match &part.form {
            Form::Scalar(ty) => {
                let written = self.written(part, ty);
                let element = self.element(
                    part.offset,
                    ty,
                    written.first().map(|written| written.source),
                );
                (element.value != Expr::Int(0) || element.comment.is_some()).then_some(element)
            }
            Form::Array(Type::Char) => {
                let text = trimmed(self.bytes(part));
                (!text.is_empty()).then(|| Expr::String(text.to_vec()).into())
            }
            Form::Array(ty) => self
                .array(part, ty)
                .map(|elements| Expr::List(elements).into()),
            Form::Text(_) if let Some(text) = self.plain_text(part) => Some(text.into()),
            Form::Text(_) | Form::Struct(_) | Form::Anonymous(_) => {
                let mut members = Vec::new();
                self.members(part, &mut members);
                (!members.is_empty()).then(|| Expr::List(members).into())
            }
        }
    }

    fn members(&self, part: &Part, values: &mut Vec<Initializer>) {
        let count = if let Form::Anonymous(AggregateKind::Union) = part.form {
            1
        } else {
            part.children.len()
        };
        for member in &part.children[..count] {
            match &member.name {
                Some(name) => {
                    let designator = Some(Designator::Member(name.clone()));
                    values.extend(self.value(member).map(|value| Initializer {
                        designator,
                        ..value
                    }));
                }
                None => self.members(member, values),
            }
        }
    }

    /// A counted string or a descriptor that is just as its directive left it.
    fn plain_text(&self, part: &Part) -> Option<Expr> {
        let text = self.bytes(part.children.last()?);
        let (maker, heading) = match part.node?.shape {
            Shape::Counted => ("VAX_ASCIC_OF", vec![text.len() as u8]),
            _ => (
                "VAX_ASCID_OF",
                [
                    &u16::try_from(text.len()).ok()?.to_le_bytes()[..],
                    &STATIC_TEXT,
                    &[0; 4],
                ]
                .concat(),
            ),
        };
        self.bytes(part)
            .starts_with(&heading)
            .then(|| Expr::call(maker, [Expr::String(text.to_vec())]))
    }

    fn written(&self, part: &Part, ty: &Type) -> Vec<Written<'a>> {
        let mut written = Vec::new();
        for &index in part.node.iter().flat_map(|node| &node.statements) {
            let statement = &self.scope.tree.assembly.statements[index];
            let StatementKind::Data { unit, items } = &statement.kind else {
                continue;
            };
            let mut offset = statement.offset;
            for (position, item) in items
                .iter()
                .enumerate()
                .filter(|_| unit.size().min(8) == size_of(ty))
            {
                let repeat = item
                    .repeat
                    .as_ref()
                    .and_then(|repeat| repeat.value.absolute())
                    .unwrap_or(1);
                let end = offset + repeat.max(0).cast_unsigned() * unit.size();
                let closes = (position + 1 == items.len()).then_some(index);
                written.push(Written {
                    offset,
                    end,
                    source: &item.value.tree,
                    closes,
                });
                offset = end;
            }
        }
        written.retain(|item| item.offset < item.end);
        written
    }

    fn array(&self, part: &Part, ty: &Type) -> Option<Vec<Initializer>> {
        let (size, rows) = (size_of(ty), has_rows(self.scope, part));
        let written = self.written(part, ty);
        let mut written = written.iter().peekable();
        let mut elements: Vec<Initializer> = Vec::new();
        let mut offset = part.offset;
        while offset < part.end() {
            let item = written.peek().copied().filter(|item| item.offset <= offset);
            let limit = written.peek().map_or(part.end(), |next| {
                if item.is_some() {
                    next.end
                } else {
                    next.offset
                }
            });
            let count = self.equal_elements(offset, limit.min(part.end()), size);
            let mut element = self.element(offset, ty, item.map(|item| item.source));
            if count >= SHORTEST_RANGE {
                let first = (offset - part.offset) / size;
                element.designator = Some(Designator::Elements(first, first + count - 1));
                offset += (count - 1) * size;
            }
            offset += size;
            if let Some(statement) = written
                .next_if(|item| item.end <= offset)
                .and_then(|item| item.closes)
                .filter(|_| rows)
            {
                self.close_row(part, statement, &mut element.comment);
            }
            elements.push(element);
        }
        let says_something =
            |element: &Initializer| element.value != Expr::Int(0) || element.comment.is_some();
        let last = elements.iter().rposition(says_something)?;
        if elements.len() > SHORTEST_RANGE as usize
            || elements
                .last()
                .is_some_and(|last| last.designator.is_some())
        {
            elements.truncate(last + 1);
        }
        Some(elements)
    }

    fn equal_elements(&self, start: u32, end: u32, size: u32) -> u32 {
        let mut elements =
            self.contents.bytes[start as usize..end as usize].chunks_exact(size as usize);
        let first = elements.next();
        1 + elements
            .take_while(|&element| Some(element) == first)
            .count() as u32
    }

    fn close_row(&self, part: &Part, statement: usize, comment: &mut Option<String>) {
        let comments = &self.scope.tree.comments;
        let is_first = part
            .node
            .is_some_and(|node| node.statements[0] == statement);
        let above = comments
            .above(statement)
            .filter(|text| !is_first && !text.trim().is_empty());
        above
            .into_iter()
            .chain(comments.beside(statement))
            .for_each(|line| join(comment, &line));
    }

    fn element(&self, offset: u32, ty: &Type, source: Option<&Source>) -> Initializer {
        let size = size_of(ty) as usize;
        let mut bytes = [0; 8];
        bytes[..size].copy_from_slice(&self.contents.bytes[offset as usize..][..size]);
        let (bits, unused) = (u64::from_le_bytes(bytes), 64 - 8 * size);
        let is_signed = matches!(ty, Type::Int { signed: true, .. });
        let number = if is_signed {
            (bits << unused).cast_signed() >> unused
        } else {
            bits.cast_signed()
        };
        let plain = if is_signed || bits <= 0xFFFF {
            Expr::Int(number)
        } else {
            Expr::Hex(bits)
        };

        let mut element = Initializer::from(plain);
        match source {
            _ if let Some(target) = self.contents.targets.get(&offset) => {
                element.comment = Some(target.clone())
            }
            Some(Source::Float(float)) => element.comment = Some(float.text.clone()),
            Some(source) if self.scope.constant(source).is_some() => {
                let term = self.scope.term(source);
                let exact = term
                    .exact()
                    .filter(|_| term.needs.last_object <= Some(self.position));
                if exact == Some(number) && (is_signed || number >= 0) {
                    element.value = term.expr;
                } else if exact.is_some_and(|exact| exact << unused == number << unused) {
                    element.value = term.expr.cast(ty.clone());
                }
            }
            _ => {}
        }
        element
    }
}

/// C fills the rest of an array with zeros.
fn trimmed(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1)]
}
