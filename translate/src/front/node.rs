//! The shape of storage, shared by static data and records: fields, structures and overlays.

use smallvec::SmallVec;
use vaxeq_vax::asm::Unit;
use vaxeq_vax::isa::DataType;
use vaxeq_vax::object::SymbolId;

pub const BYTE: Unit = Unit::Plain(DataType::Byte);

/// A field is tried in this many arms of an overlay before it gets an arm of its own.
const ARMS_TRIED: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    /// In the psect, or in the record.
    pub offset: u32,
    pub size: u32,
    /// The symbols that name its start, in source order.
    pub labels: SmallVec<[SymbolId; 1]>,
    /// The statements that it is made of. A structure leaves them to its members.
    pub statements: SmallVec<[usize; 1]>,
    /// The named bits that code uses in it.
    pub bits: Vec<Bits>,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Scalar(Unit),
    Array(Unit),
    Text,
    /// `.ASCIC`
    Counted,
    /// `.ASCID`
    Described,
    /// Bytes that no statement declares.
    Padding,
    /// Instructions, in a psect whose code addresses the program does sums on.
    Code,
    /// One of the system's records, by the prefix of its symbols.
    Instance(&'static str),
    Struct(Role, Vec<Node>),
    /// Arms that start together. The first is as long as the whole.
    Union(Vec<Node>),
}

/// Why some fields make a structure.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A marker or a closing equate says so.
    Labeled,
    /// They lie between one label and the next.
    Extent,
    /// They are rows, all of one shape.
    Table,
    /// Code may reach from one into another.
    Group,
    /// They are one arm of an overlay.
    Arm,
    Record,
}

/// A bit field, named by the symbol of its position.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bits {
    pub symbol: SymbolId,
    pub position: u32,
    pub width: u32,
}

impl Node {
    pub fn new(offset: u32, size: u32, shape: Shape) -> Self {
        Self {
            offset,
            size,
            labels: SmallVec::new(),
            statements: SmallVec::new(),
            bits: Vec::new(),
            shape,
        }
    }

    /// A structure of members that follow each other with no gaps.
    pub fn structure(role: Role, members: Vec<Node>) -> Self {
        let offset = members.first().map_or(0, |first| first.offset);
        let end = members.last().map_or(0, Node::end);
        Self::new(offset, end - offset, Shape::Struct(role, members))
    }

    pub fn end(&self) -> u32 {
        self.offset + self.size
    }

    pub fn children(&self) -> &[Node] {
        match &self.shape {
            Shape::Struct(_, children) | Shape::Union(children) => children,
            _ => &[],
        }
    }

    /// Calls `visit` on the node and on all that it holds.
    pub fn each<'a>(&'a self, visit: &mut impl FnMut(&'a Node)) {
        visit(self);
        for child in self.children() {
            child.each(visit);
        }
    }

    /// Like [`Node::each`], but may change them.
    pub fn each_mut(&mut self, visit: &mut impl FnMut(&mut Node)) {
        visit(self);
        if let Shape::Struct(_, children) | Shape::Union(children) = &mut self.shape {
            children.iter_mut().for_each(|child| child.each_mut(visit));
        }
    }
}

/// One value of `unit` if that is all of `size`, else an array of them, else an array of bytes.
pub fn shape_of(unit: Unit, size: u32) -> Shape {
    match size {
        _ if size == unit.size() => Shape::Scalar(unit),
        _ if size.is_multiple_of(unit.size()) => Shape::Array(unit),
        _ => Shape::Array(BYTE),
    }
}

/// Lays fields out to fill `start..end`: gaps become padding, and fields that overlap a union.
pub fn arrange(mut fields: Vec<Node>, start: u32, end: u32) -> Vec<Node> {
    fields.sort_by_key(|field| field.offset);
    let mut nodes = Vec::with_capacity(fields.len());
    let mut fields = fields.into_iter().peekable();
    while let Some(first) = fields.next() {
        let mut reach = first.end();
        if fields.peek().is_none_or(|next| next.offset >= reach) {
            nodes.push(first);
            continue;
        }
        let mut overlapping = vec![first];
        while let Some(field) = fields.next_if(|next| next.offset < reach) {
            reach = reach.max(field.end());
            overlapping.push(field);
        }
        nodes.push(overlay(overlapping, reach));
    }
    padded(nodes, start, end)
}

fn overlay(fields: Vec<Node>, end: u32) -> Node {
    let start = fields[0].offset;
    let mut arms: Vec<Vec<Node>> = Vec::new();
    for field in fields {
        let has_room =
            |arm: &&mut Vec<Node>| arm.last().is_none_or(|last| last.end() <= field.offset);
        match arms.iter_mut().take(ARMS_TRIED).find(has_room) {
            Some(arm) => arm.push(field),
            None => arms.push(vec![field]),
        }
    }
    let arms = arms.into_iter().enumerate().map(|(index, arm)| {
        let mut members = padded(arm, start, if index == 0 { end } else { start });
        if members.len() == 1 {
            members.remove(0)
        } else {
            Node::structure(Role::Arm, members)
        }
    });
    Node::new(start, end - start, Shape::Union(arms.collect()))
}

fn padded(nodes: Vec<Node>, start: u32, end: u32) -> Vec<Node> {
    let size: u32 = nodes.iter().map(|node| node.size).sum();
    if nodes
        .last()
        .is_some_and(|last| last.end() == start + size && end <= last.end())
    {
        return nodes;
    }
    let mut result = Vec::with_capacity(2 * nodes.len() + 1);
    let mut next = start;
    for node in nodes {
        if node.offset > next {
            result.push(Node::new(next, node.offset - next, Shape::Padding));
        }
        next = node.end();
        result.push(node);
    }
    if end > next {
        result.push(Node::new(next, end - next, Shape::Padding));
    }
    result
}
