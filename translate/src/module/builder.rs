//! Makes parts of the front end's nodes, giving each its C name and type.

use vaxeq_vax::asm::{Expr as Source, StatementKind, Unit};
use vaxeq_vax::isa::DataType;
use vaxeq_vax::object::SymbolId;

use super::part::{Form, Part, main_label, size_of};
use super::scope::NamedRecord;
use crate::c::naming::{Namespace, lower, tag_of};
use crate::c::{AggregateKind, Name, Type};
use crate::front::Tree;
use crate::front::node::{Node, Role, Shape};
use crate::front::records::naming;
use crate::rules::layouts;

/// What a rule says of the node, if it is a structure that a rule declared.
pub fn declared_structure<'a>(node: &Node, tree: &Tree<'a>) -> Option<&'a layouts::Structure> {
    let Shape::Struct(Role::Labeled, members) = &node.shape else {
        return None;
    };
    tree.edits
        .structures
        .get(members.first()?.statements.first()?)
}

/// The names of one struct's members.
struct Members {
    namespace: Namespace<'static>,
    fillers: u32,
    paddings: u32,
    /// Where the struct starts, if it has the shape of a descriptor.
    descriptor: Option<u32>,
}

pub struct Builder<'a, 'b, 'n> {
    pub tree: &'a Tree<'a>,
    pub tags: &'b mut Namespace<'n>,
    /// The name of the record, if it is one, which its members need not repeat.
    pub record: Option<&'a str>,
    /// The records that have been named.
    pub records: &'b [NamedRecord<'a>],
}

impl<'a> Builder<'a, '_, '_> {
    /// `tag` is used if the node is a structure.
    pub fn whole(&mut self, node: &'a Node, tag: impl FnOnce() -> String) -> Part<'a> {
        let tag = matches!(node.shape, Shape::Struct(role, _) if role != Role::Table)
            .then(|| self.tags.claim(tag()));
        self.part(node, None, tag)
    }

    fn part(&mut self, node: &'a Node, name: Option<Name>, tag: Option<Name>) -> Part<'a> {
        let (form, children) = match &node.shape {
            _ if let Some(form) = self.declared_form(node) => (form, Vec::new()),
            Shape::Scalar(unit) if unit.size() <= 8 => {
                (Form::Scalar(self.element(node, *unit)), Vec::new())
            }
            Shape::Scalar(unit) | Shape::Array(unit) => {
                (Form::Array(self.element(node, *unit)), Vec::new())
            }
            Shape::Text => (Form::Array(Type::Char), Vec::new()),
            Shape::Padding | Shape::Code => (Form::Array(Type::U8), Vec::new()),
            Shape::Counted => (
                Form::Text("VAX_ASCIC"),
                text_members(node, &[("count", Type::U8)]),
            ),
            Shape::Described => {
                let descriptor = [
                    ("length", Type::U16),
                    ("dtype", Type::U8),
                    ("dclass", Type::U8),
                    ("pointer", Type::U32),
                ];
                (Form::Text("VAX_ASCID"), text_members(node, &descriptor))
            }
            Shape::Instance(prefix) => self.instance(node, prefix),
            Shape::Struct(Role::Table, rows) => (Form::Table, self.rows(rows)),
            Shape::Struct(_, members) | Shape::Union(members) => {
                (Form::Struct(tag), self.members(node, members))
            }
        };
        Part::new(node, name, form, children)
    }

    fn members(&mut self, whole: &Node, nodes: &'a [Node]) -> Vec<Part<'a>> {
        let mut names = Members {
            namespace: Namespace::of_members(),
            fillers: 0,
            paddings: 0,
            descriptor: is_descriptor(whole).then_some(whole.offset),
        };
        let mut members = Vec::from_iter(nodes.iter().map(|node| self.member(node, &mut names)));
        for member in &mut members {
            self.name_bits(member, &mut names);
        }
        members
    }

    fn instance(&self, node: &Node, prefix: &str) -> (Form, Vec<Part<'a>>) {
        let mut records = self.records.iter();
        match records.find(|named| named.record.name == prefix && named.part.size == node.size) {
            Some(named) => (
                Form::Instance(named.tag.clone()),
                named.part.moved(node.offset).children,
            ),
            None => (Form::Array(Type::U8), Vec::new()),
        }
    }

    /// Every row has the types of the first.
    fn rows(&mut self, nodes: &'a [Node]) -> Vec<Part<'a>> {
        let mut rows: Vec<Part> = Vec::with_capacity(nodes.len());
        for (index, node) in (0..).zip(nodes) {
            let mut row = Part {
                form: Form::Row(index),
                ..self.part(node, None, None)
            };
            for (member, model) in row
                .children
                .iter_mut()
                .zip(rows.iter().take(1).flat_map(|first| &first.children))
            {
                (member.name, member.form) = (model.name.clone(), model.form.clone());
            }
            rows.push(row);
        }
        rows
    }

    fn member(&mut self, node: &'a Node, names: &mut Members) -> Part<'a> {
        let anonymous = match node.shape {
            Shape::Union(_) => Some(AggregateKind::Union),
            Shape::Struct(Role::Arm, _) => Some(AggregateKind::Struct),
            _ => None,
        };
        if let Some(kind) = anonymous {
            let children = node
                .children()
                .iter()
                .map(|child| self.member(child, names))
                .collect();
            return Part::new(node, None, Form::Anonymous(kind), children);
        }
        let (declared, structure) = (
            self.declared_member(node),
            declared_structure(node, self.tree),
        );
        let wanted = match (main_label(node, self.tree), &node.shape) {
            _ if let Some(member) = declared => member.name.clone(),
            _ if let Some(structure) = structure => structure.name.clone(),
            (Some(label), _) => self.member_name(label),
            (None, _) if let Some(start) = names.descriptor => {
                descriptor_member(node.offset - start, node.size).to_owned()
            }
            (None, Shape::Code) => format!("code{}", node.offset),
            (None, Shape::Padding) => numbered("pad", &mut names.paddings),
            (None, _) if !node.bits.is_empty() => "all".to_owned(),
            (None, _) => numbered("filler", &mut names.fillers),
        };
        let name = names.namespace.claim(wanted);
        let is_labeled = matches!(node.shape, Shape::Struct(Role::Labeled, _));
        let tag = is_labeled.then(|| {
            self.tags
                .claim(structure.map_or_else(|| tag_of(&name), |declared| declared.tag.clone()))
        });
        self.part(node, Some(name), tag)
    }

    /// The form that a rule gives the node.
    fn declared_form(&self, node: &Node) -> Option<Form> {
        let of_statement = || self.tree.edits.types.get(node.statements.first()?);
        let of_member = self
            .declared_member(node)
            .and_then(|member| member.storage.as_ref());
        let storage = of_member
            .or_else(of_statement)
            .filter(|storage| storage.size == node.size)?;
        let form = if storage.is_array {
            Form::Array
        } else {
            Form::Scalar
        };
        Some(form(storage.element.clone()))
    }

    fn declared_member(&self, node: &Node) -> Option<&'a layouts::Member> {
        let edits = self.tree.edits;
        match self.record {
            Some(_) => node.labels.iter().find_map(|label| edits.fields.get(label)),
            None => edits.members.get(node.statements.first()?),
        }
    }

    fn member_name(&self, label: SymbolId) -> String {
        if let Some(name) = self
            .tree
            .edits
            .names
            .get(&label)
            .filter(|_| self.record.is_none())
        {
            return name.clone();
        }
        let name = self.tree.symbols.name(label);
        lower(
            self.record
                .map_or(name, |record| naming::member_name(name, record)),
        )
    }

    /// After the other members, so that those keep the names of their labels.
    fn name_bits(&self, part: &mut Part, names: &mut Members) {
        if let Form::Anonymous(_) = part.form {
            return part
                .children
                .iter_mut()
                .for_each(|child| self.name_bits(child, names));
        }
        for bits in part.node.iter().flat_map(|node| &node.bits) {
            let wanted = match naming::parse(self.tree.symbols.name(bits.symbol)) {
                Some(parts) if self.record.is_none() => {
                    lower(&format!("{}_{}", parts.prefix, parts.rest))
                }
                _ => self.member_name(bits.symbol),
            };
            part.bits.push((*bits, names.namespace.claim(wanted)));
        }
    }

    /// Bytes are unsigned and wider integers signed, unless the values written say otherwise.
    fn element(&self, node: &Node, unit: Unit) -> Type {
        let bytes = unit.size().min(8) as u8;
        let (mut negative, mut high) = (false, false);
        for &statement in &node.statements {
            let StatementKind::Data { items, .. } = &self.tree.assembly.statements[statement].kind
            else {
                continue;
            };
            for item in items {
                match (item.value.value.absolute(), &item.value.tree) {
                    (None, _) => high = true,
                    (Some(..0), Source::Negate(_)) => negative = true,
                    (Some(..0), _) if bytes >= 4 => high = true,
                    (Some(..0), _) => negative = true,
                    (Some(value), _) => high |= bytes < 4 && value >> (8 * bytes - 1) != 0,
                }
            }
        }
        let signed = match unit {
            Unit::Signed(_) => true,
            Unit::Plain(DataType::Byte) => negative && !high,
            Unit::Plain(DataType::Word | DataType::Long | DataType::Quad) => negative || !high,
            _ => false,
        };
        Type::Int { bytes, signed }
    }
}

/// Eight bytes under one label, of which the last four are an address.
fn is_descriptor(node: &Node) -> bool {
    let ends_with_address = node
        .children()
        .last()
        .is_some_and(|last| last.shape == Shape::Scalar(Unit::Address));
    matches!(node.shape, Shape::Struct(Role::Extent, _)) && node.size == 8 && ends_with_address
}

fn descriptor_member(offset: u32, size: u32) -> &'static str {
    match (offset, size) {
        (0, _) => "length",
        (2, 1) => "dtype",
        (3, _) => "dclass",
        (4, _) => "pointer",
        _ => "kind",
    }
}

fn numbered(word: &str, count: &mut u32) -> String {
    *count += 1;
    format!("{word}{count}")
}

fn text_members<'a>(node: &Node, heading: &[(&'static str, Type)]) -> Vec<Part<'a>> {
    let mut members = Vec::with_capacity(heading.len() + 1);
    let mut offset = node.offset;
    let member = |name: &'static str, offset, size, form| Part {
        node: None,
        name: Some(name.into()),
        offset,
        size,
        form,
        children: Vec::new(),
        bits: Vec::new(),
    };
    for (name, ty) in heading {
        members.push(member(name, offset, size_of(ty), Form::Scalar(ty.clone())));
        offset += size_of(ty);
    }
    members.push(member(
        "text",
        offset,
        node.end() - offset,
        Form::Array(Type::Char),
    ));
    members
}
