//! Objects, records and their members as C has them, and the search for the one at an offset.

use vaxeq_vax::object::{SymbolId, SymbolKind};

use crate::c::{AggregateKind, Expr, Name, Type};
use crate::front::Tree;
use crate::front::node::{Bits, Node, Role, Shape};

/// An object, a record, or a member of one.
pub struct Part<'a> {
    /// None for the members that a counted string or a descriptor implies.
    pub node: Option<&'a Node>,
    /// None for the whole, for a row, and for an anonymous struct or union.
    pub name: Option<Name>,
    pub offset: u32,
    pub size: u32,
    pub form: Form,
    pub children: Vec<Part<'a>>,
    pub bits: Vec<(Bits, Name)>,
}

#[derive(Clone)]
pub enum Form {
    Scalar(Type),
    Array(Type),
    /// With no tag, it is defined where it is used.
    Struct(Option<Name>),
    /// An array of structs, which are its children.
    Table,
    /// The struct at this index of a table.
    Row(u32),
    /// A record's struct, which is defined with the record.
    Instance(Name),
    /// A type that a macro of the run-time makes from the length of its text.
    Text(&'static str),
    Anonymous(AggregateKind),
}

pub fn size_of(element: &Type) -> u32 {
    match element {
        Type::Int { bytes, .. } => u32::from(*bytes),
        _ => 1,
    }
}

/// Of several labels at one place, the one nearest to the data, unless that is a local label.
pub fn main_label(node: &Node, tree: &Tree) -> Option<SymbolId> {
    let is_local =
        |label: &&SymbolId| tree.assembly.module.symbols[**label].kind == SymbolKind::LocalLabel;
    node.labels
        .iter()
        .rfind(|label| !is_local(label))
        .or(node.labels.last())
        .copied()
}

impl<'a> Part<'a> {
    pub fn new(node: &'a Node, name: Option<Name>, form: Form, children: Vec<Self>) -> Self {
        Self {
            node: Some(node),
            name,
            offset: node.offset,
            size: node.size,
            form,
            children,
            bits: Vec::new(),
        }
    }

    pub fn end(&self) -> u32 {
        self.offset + self.size
    }

    pub fn labels(&self) -> &'a [SymbolId] {
        self.node.map_or(&[], |node| &node.labels)
    }

    pub fn role(&self) -> Option<Role> {
        match self.node?.shape {
            Shape::Struct(role, _) => Some(role),
            _ => None,
        }
    }

    /// The expression for this member of `outer`.
    pub fn within(&self, outer: Expr) -> Expr {
        match (&self.name, &self.form) {
            (Some(name), _) => outer.member(name),
            (None, &Form::Row(index)) => outer.index(Expr::Int(index.into())),
            (None, _) => outer,
        }
    }

    /// A record's members as they lie in an instance that starts at `start`.
    pub fn moved(&self, start: u32) -> Self {
        let children = self
            .children
            .iter()
            .map(|child| child.moved(start))
            .collect();
        Self {
            node: None,
            name: self.name.clone(),
            offset: start + self.offset,
            size: self.size,
            form: self.form.clone(),
            children,
            bits: self.bits.clone(),
        }
    }

    /// `offsetof` for the member of a tagged struct that starts at `offset`.
    pub fn offset_of(&self, offset: u32) -> Option<Expr> {
        let Form::Struct(Some(tag)) = &self.form else {
            return None;
        };
        let member = self
            .children_at(offset)
            .find(|member| member.offset == offset)?
            .name
            .as_ref()?;
        Some(Expr::call(
            "offsetof",
            [Expr::Type(Type::structure(tag)), Expr::name(member)],
        ))
    }

    /// The members that hold `offset`: one, or in a union perhaps several.
    fn children_at(&self, offset: u32) -> impl Iterator<Item = &Self> {
        let candidates = match self.form {
            Form::Anonymous(AggregateKind::Union) => &self.children[..],
            _ => {
                let after = self
                    .children
                    .partition_point(|child| child.offset <= offset);
                &self.children[after.saturating_sub(1)..after]
            }
        };
        candidates
            .iter()
            .filter(move |child| offset < child.end() || child.size == 0)
    }

    /// The outermost part that holds `offset` and is `wanted`, with its expression.
    pub fn find(
        &self,
        whole: &Expr,
        offset: u32,
        wanted: &dyn Fn(&Self) -> bool,
    ) -> Option<(Expr, &Self)> {
        let mut path = Vec::new();
        let found = self.search(offset, wanted, &mut path)?;
        Some((
            path.iter()
                .rev()
                .fold(whole.clone(), |outer, part| part.within(outer)),
            found,
        ))
    }

    fn search<'s>(
        &'s self,
        offset: u32,
        wanted: &dyn Fn(&Self) -> bool,
        path: &mut Vec<&'s Self>,
    ) -> Option<&'s Self> {
        if !matches!(self.form, Form::Anonymous(_)) && wanted(self) {
            return Some(self);
        }
        self.children_at(offset).find_map(|child| {
            let found = child.search(offset, wanted, path)?;
            path.push(child);
            Some(found)
        })
    }
}
