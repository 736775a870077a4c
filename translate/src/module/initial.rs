//! Initialisers. The assembled bytes decide every value; the source only says how to spell it.

use vaxeq_vax::asm::{Expr as Source, StatementKind};

use super::declare::has_rows;
use super::part::{Form, Part, size_of};
use super::scope::Scope;
use super::slots::Contents;
use crate::c::{AggregateKind, Designator, Expr, Initializer, Type};
use crate::front::comments::join;
use crate::front::node::Shape;
use crate::front::symbols::Author;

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
}

impl<'a> Initialiser<'_, 'a> {
    fn bytes(&self, part: &Part) -> &[u8] {
        &self.contents.bytes[part.offset as usize..part.end() as usize]
    }

    /// None if it is all zero and the source says no more than that.
    pub fn value(&self, part: &Part) -> Option<Initializer> {
        if let Some(&[only]) = part.node.map(|node| &node.statements[..])
            && let Some(value) = self.scope.value_by_rule(only)
        {
            return Some(value.into());
        }
        match &part.form {
            Form::Scalar(ty) => {
                let written = self.written(part, ty);
                let element = self.element(
                    part.offset,
                    ty,
                    written.first().map(|written| written.source),
                );
                says_something(&element).then_some(element)
            }
            Form::Array(Type::Char) => {
                let text = trimmed(self.bytes(part));
                (!text.is_empty()).then(|| Expr::String(text.to_vec()).into())
            }
            Form::Array(ty) => self
                .array(part, ty)
                .map(|elements| Expr::List(elements).into()),
            Form::Text(_) if let Some(text) = self.plain_text(part) => Some(text.into()),
            Form::Table => {
                Some(Expr::List(part.children.iter().map(|row| self.row(row)).collect()).into())
            }
            Form::Text(_)
            | Form::Struct(_)
            | Form::Instance(_)
            | Form::Row(_)
            | Form::Anonymous(_) => {
                let mut members = Vec::with_capacity(part.children.len());
                self.members(part, &mut members);
                (!members.is_empty()).then(|| Expr::List(members).into())
            }
        }
    }

    fn row(&self, row: &Part) -> Initializer {
        let zero = |member: &Part| match member.form {
            Form::Scalar(_) => Expr::Int(0),
            Form::Array(Type::Char) => Expr::String(Vec::new()),
            _ => Expr::list([Expr::Int(0)]),
        };
        let values = row
            .children
            .iter()
            .map(|member| self.value(member).unwrap_or_else(|| zero(member).into()));
        let statements = row
            .children
            .iter()
            .filter_map(|member| member.node)
            .flat_map(|node| &node.statements);
        let comment = self.row_comment(statements, matches!(row.form, Form::Row(0)));
        Initializer {
            comment,
            ..Expr::List(values.collect()).into()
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
            let is_systems = matches!(self.scope.tree.symbols.author(index), Author::System(_));
            for item in items.iter().filter(|_| unit.size().min(8) == size_of(ty)) {
                let repeat = item
                    .repeat
                    .as_ref()
                    .and_then(|repeat| repeat.value.absolute())
                    .unwrap_or(1);
                let end = offset + repeat.max(0).cast_unsigned() * unit.size();

                // The sums inside a system macro mean nothing to its caller.
                if !is_systems || matches!(item.value.tree, Source::Symbol(..) | Source::Float(_)) {
                    written.push(Written {
                        offset,
                        end,
                        source: &item.value.tree,
                    });
                }
                offset = end;
            }
        }
        written.retain(|item| item.offset < item.end);
        written
    }

    fn array(&self, part: &Part, ty: &Type) -> Option<Vec<Initializer>> {
        let size = size_of(ty);
        let mut rows = self.row_ends(part).into_iter().peekable();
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
            let limit = rows.peek().map_or(part.end(), |&(end, _)| end).min(limit);
            let count = self.equal_elements(offset, limit.max(offset), size);
            let mut element = self.element(offset, ty, item.map(|item| item.source));
            if count >= SHORTEST_RANGE {
                let first = (offset - part.offset) / size;
                element.designator = Some(Designator::Elements(first, first + count - 1));
                offset += (count - 1) * size;
            }
            offset += size;
            while written.next_if(|item| item.end <= offset).is_some() {}
            element.comment = rows
                .next_if(|&(end, _)| end <= offset)
                .map(|(_, comment)| comment);
            elements.push(element);
        }

        let last = elements.iter().rposition(says_something)?;
        if self.is_packed_decimal(part) {
            for element in &mut elements {
                if let Expr::Int(digits @ 10..) = element.value {
                    element.value = Expr::Hex(digits.cast_unsigned());
                }
            }
        }
        if elements.len() > SHORTEST_RANGE as usize
            || elements
                .last()
                .is_some_and(|last| last.designator.is_some())
        {
            elements.truncate(last + 1);
        }
        Some(elements)
    }

    /// Its digits show in hexadecimal.
    fn is_packed_decimal(&self, part: &Part) -> bool {
        let statements = &self.scope.tree.assembly.statements;
        let mut own = part.node.iter().flat_map(|node| &node.statements);
        own.any(|&index| matches!(statements[index].kind, StatementKind::Packed { .. }))
    }

    fn equal_elements(&self, start: u32, end: u32, size: u32) -> u32 {
        let mut elements =
            self.contents.bytes[start as usize..end as usize].chunks_exact(size as usize);
        let first = elements.next();
        1 + elements
            .take_while(|&element| Some(element) == first)
            .count() as u32
    }

    /// Where each commented line of an array ends. A system macro's call is one line.
    fn row_ends(&self, part: &Part) -> Vec<(u32, String)> {
        let statements = &self.scope.tree.assembly.statements;
        let own = part
            .node
            .filter(|_| has_rows(self.scope, part))
            .map_or(&[][..], |node| &node.statements);
        let author = |at: usize| self.scope.tree.symbols.author(at);
        let lines = own.chunk_by(|&a, &b| author(a) != Author::User && author(a) == author(b));
        let ends = lines.enumerate().filter_map(|(index, line)| {
            let last = &statements[*line.last()?];
            Some((last.offset + last.size, self.row_comment(line, index == 0)?))
        });
        ends.collect()
    }

    /// What is above the first row is above the whole, and is printed there.
    fn row_comment<'i>(
        &self,
        statements: impl IntoIterator<Item = &'i usize>,
        is_first: bool,
    ) -> Option<String> {
        let comments = &self.scope.tree.comments;
        let mut comment = None;
        for (index, &statement) in statements.into_iter().enumerate() {
            let above = comments
                .above(statement)
                .filter(|text| (index > 0 || !is_first) && !text.trim().is_empty());
            above
                .into_iter()
                .chain(comments.beside(statement))
                .for_each(|line| join(&mut comment, &line));
        }
        comment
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
                element.note = Some(target.clone())
            }
            Some(Source::Float(float)) => element.note = Some(float.text.clone()),
            Some(source) if self.scope.constant(source).is_some() => {
                let term = self.scope.term(source);
                let exact = term.exact().filter(|_| {
                    term.needs
                        .stage
                        .is_none_or(|stage| stage.object <= self.position)
                });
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

fn says_something(element: &Initializer) -> bool {
    element.value != Expr::Int(0) || element.note.is_some() || element.comment.is_some()
}

/// C fills the rest of an array with zeros.
fn trimmed(text: &[u8]) -> &[u8] {
    &text[..text
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(0, |last| last + 1)]
}
