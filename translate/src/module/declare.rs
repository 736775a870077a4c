//! The C types of objects and records: struct definitions, and the assertions that hold them to
//! the VAX's layout.

use vaxeq_vax::asm::StatementKind;

use super::part::{Form, Part, main_label, size_of};
use super::scope::Scope;
use super::term::{Needs, Stage};
use crate::c::{Aggregate, AggregateKind, BinaryOp, Expr, Item, Member, Name, Type};
use crate::front::comments::join;
use crate::front::node::{Role, Shape};

/// Declares one object's or record's types.
pub struct Declarer<'s, 'a> {
    pub scope: &'s Scope<'a>,
    /// How much is declared already, so that a dimension may take its size. None for a record.
    pub stage: Option<Stage>,
    /// Whether a dimension may take the size of an object that is not in the header.
    pub may_be_private: bool,

    /// What the dimensions so far have needed.
    pub needs: Needs,
}

fn assertion(measure: Expr, expected: Expr, subject: &str) -> Item {
    let message = Expr::String(subject.as_bytes().to_vec());
    Item::Invocation(Expr::call(
        "_Static_assert",
        [measure.binary(BinaryOp::Equal, expected), message],
    ))
}

impl Declarer<'_, '_> {
    /// The definition of a tagged struct, and its assertions.
    pub fn definition(&mut self, part: &Part, tag: &Name, length: Option<Expr>) -> Vec<Item> {
        let mut items = vec![Item::Aggregate(self.aggregate(part, Some(tag.clone())))];
        let ty = Expr::Type(Type::structure(tag));
        if matches!(part.role(), Some(Role::Labeled | Role::Record)) {
            self.assert_offsets(part, part.offset, &ty, &mut items);
        }
        items.push(assertion(
            ty.size_of(),
            length.unwrap_or(Expr::Int(part.size.into())),
            "size",
        ));
        items
    }

    fn assert_offsets(&self, part: &Part, origin: u32, ty: &Expr, items: &mut Vec<Item>) {
        let tree = self.scope.tree;
        for member in &part.children {
            match (
                &member.name,
                member.node.and_then(|node| main_label(node, tree)),
            ) {
                (None, _) => self.assert_offsets(member, origin, ty, items),
                (Some(name), Some(label)) if tree.symbols.is_users(label) => {
                    let symbol = self.scope.names[label]
                        .as_ref()
                        .filter(|_| self.stage.is_none());
                    let is_declared = self.scope.numbers[label]
                        .as_ref()
                        .is_some_and(|term| term.needs == Needs::default());
                    let expected = symbol
                        .filter(|_| is_declared)
                        .map_or(Expr::Int((member.offset - origin).into()), Expr::name);
                    items.push(assertion(
                        Expr::call("offsetof", [ty.clone(), Expr::name(name)]),
                        expected,
                        "offset",
                    ));
                }
                (Some(_), _) => {}
            }
        }
    }

    pub fn ty(&mut self, part: &Part) -> Type {
        match &part.form {
            Form::Scalar(ty) => ty.clone(),
            Form::Array(element) => element
                .clone()
                .array(Some(self.dimension(part, part.size / size_of(element)))),
            Form::Struct(Some(tag)) | Form::Instance(tag) => Type::structure(tag),
            Form::Table => self
                .ty(&part.children[0])
                .array(Some(Expr::Int(part.children.len() as i64))),
            Form::Struct(None) | Form::Row(_) | Form::Anonymous(_) => {
                Type::Inline(Box::new(self.aggregate(part, None)))
            }
            Form::Text(name) => {
                let length = part.children.last().map_or(0, |text| text.size);
                Type::Macro((*name).into(), Box::new(Expr::Int(length.into())))
            }
        }
    }

    /// As it was written, if C can evaluate that here.
    fn dimension(&mut self, part: &Part, count: u32) -> Expr {
        let statements = &self.scope.tree.assembly.statements;
        let written = match part.node.map(|node| &node.statements[..]) {
            Some(&[only]) => match &statements[only].kind {
                StatementKind::Block { count, .. } => Some(count),
                StatementKind::Data { items, .. } if items.len() == 1 => items[0].repeat.as_deref(),
                _ => None,
            },
            _ => None,
        };
        let term = written
            .filter(|written| written.value.absolute() == Some(count.cast_signed()))
            .map(|written| self.scope.term(&written.tree));
        let is_ready =
            |needs: Needs| needs.stage <= self.stage && (self.may_be_private || !needs.private);
        match term.filter(|term| is_ready(term.needs)) {
            Some(term) => {
                self.needs = self.needs.and(term.needs);
                term.expr
            }
            None => Expr::Int(count.into()),
        }
    }

    fn aggregate(&mut self, part: &Part, tag: Option<Name>) -> Aggregate {
        let mut members = Vec::with_capacity(part.children.len());
        let is_row = matches!(part.form, Form::Row(_));
        for (index, child) in part.children.iter().enumerate() {
            // What is above the first member is above the whole, and is printed there.
            if (index > 0 || part.role() == Some(Role::Group))
                && !is_row
                && !self.is_defined_by_equate(child)
            {
                members.extend(above(self.scope, child).map(Member::Comment));
            }
            let comment = beside(self.scope, child).filter(|_| !is_row);
            members.push(self.member(child, comment));
        }
        let kind = if let Form::Anonymous(kind) = part.form {
            kind
        } else {
            AggregateKind::Struct
        };
        Aggregate { kind, tag, members }
    }

    pub fn is_defined_by_equate(&self, part: &Part) -> bool {
        let statements = &self.scope.tree.assembly.statements;
        first_statement(part)
            .is_some_and(|at| matches!(statements[at].kind, StatementKind::Equate { .. }))
    }

    fn member(&mut self, part: &Part, comment: Option<String>) -> Member {
        let Some(name) = part.name.clone() else {
            return Member::Nested(self.aggregate(part, None));
        };
        let field = Member::Field {
            ty: self.ty(part),
            name,
            comment,
        };
        if part.bits.is_empty() {
            return field;
        }
        let bits = Member::Nested(Aggregate {
            kind: AggregateKind::Struct,
            tag: None,
            members: self.bit_fields(part),
        });
        Member::Nested(Aggregate {
            kind: AggregateKind::Union,
            tag: None,
            members: vec![field, bits],
        })
    }

    fn bit_fields(&self, part: &Part) -> Vec<Member> {
        let ty = Type::unsigned(part.size.min(4) as u8);
        let mut members = Vec::new();
        let mut next = 0;
        for (bits, name) in &part.bits {
            if bits.position > next {
                members.push(Member::Bits {
                    ty: ty.clone(),
                    name: None,
                    width: bits.position - next,
                    comment: None,
                });
            }
            members.push(Member::Bits {
                ty: ty.clone(),
                name: Some(name.clone()),
                width: bits.width,
                comment: None,
            });
            next = bits.position + bits.width;
        }
        members
    }
}

fn first_statement(part: &Part) -> Option<usize> {
    let own = part.node?.statements.first().copied();
    own.or_else(|| first_statement(part.children.first()?))
}

/// The comment lines above a part's first statement.
pub fn above(scope: &Scope, part: &Part) -> Option<String> {
    scope.tree.comments.above(first_statement(part)?)
}

/// Whether the part is a table of several statements, whose comments go beside its rows.
pub fn has_rows(scope: &Scope, part: &Part) -> bool {
    let stores = |&at: &usize| {
        matches!(
            scope.tree.assembly.statements[at].kind,
            StatementKind::Data { .. }
        )
    };
    part.node.is_some_and(|node| {
        matches!(node.shape, Shape::Array(_))
            && node.statements.len() > 1
            && node.statements.iter().any(stores)
    })
}

/// The comment beside a part's declaration, and the other labels that it has.
pub fn beside(scope: &Scope, part: &Part) -> Option<String> {
    let (node, tree) = (part.node?, scope.tree);
    let mut comment = None;
    for (index, &statement) in node
        .statements
        .iter()
        .enumerate()
        .filter(|_| !has_rows(scope, part))
    {
        let above = tree.comments.above(statement).filter(|_| index > 0);
        above
            .into_iter()
            .chain(tree.comments.beside(statement))
            .for_each(|line| join(&mut comment, &line));
    }
    let main = main_label(node, tree);
    for &label in node
        .labels
        .iter()
        .filter(|&&label| Some(label) != main && tree.symbols.is_users(label))
    {
        join(&mut comment, &format!("also {}", tree.symbols.name(label)));
    }
    comment
}
