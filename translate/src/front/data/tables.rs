//! Finds a shape for the fields under one label: an array, a table of rows, or a structure.

use vaxeq_vax::asm::Unit;
use vaxeq_vax::isa::DataType;

use crate::front::node::{BYTE, Node, Role, Shape};
use crate::front::symbols::{Author, Symbols};

const WIDEST_ROW: usize = 24;
const FEWEST_ROWS: usize = 3;

/// With more members than this, what system macros made is shown as the bytes that it is.
const MOST_SYSTEM_MEMBERS: usize = 4;

/// The first field has the labels, and the others none.
pub fn extent(mut fields: Vec<Node>, symbols: &Symbols) -> Node {
    let labels = std::mem::take(&mut fields[0].labels);
    let by_system = |field: &Node| {
        field
            .statements
            .iter()
            .all(|&at| matches!(symbols.author(at), Author::System(_)))
    };
    let is_encoded = fields.iter().all(by_system) && !is_ruled(&fields, symbols);
    let mut members = members(fields, symbols);
    if is_encoded && members.len() > MOST_SYSTEM_MEMBERS {
        let mut whole = Node::structure(Role::Extent, members);
        let mut statements = smallvec::SmallVec::new();
        whole.each(&mut |node| statements.extend_from_slice(&node.statements));
        whole.shape = Shape::Array(BYTE);
        return Node {
            labels,
            statements,
            ..whole
        };
    }
    let whole = if members.len() == 1 {
        members.remove(0)
    } else {
        Node::structure(Role::Extent, members)
    };
    Node { labels, ..whole }
}

/// Unlabelled fields, with those that repeat gathered into a table and those alike into arrays.
pub fn members(mut fields: Vec<Node>, symbols: &Symbols) -> Vec<Node> {
    if is_ruled(&fields, symbols) {
        return fields;
    }
    let Some((width, rows)) = repetition(&fields) else {
        return merged(fields);
    };
    let rest = fields.split_off(width * rows);
    let mut fields = fields.into_iter();
    let rows =
        (0..rows).map(|_| Node::structure(Role::Extent, fields.by_ref().take(width).collect()));
    std::iter::once(Node::structure(Role::Table, rows.collect()))
        .chain(merged(rest))
        .collect()
}

/// A field that a rule gives a type or a value has to stay a member of its own.
fn is_ruled(fields: &[Node], symbols: &Symbols) -> bool {
    let mut statements = fields.iter().flat_map(|field| &field.statements);
    statements
        .any(|at| symbols.edits.values.contains_key(at) || symbols.edits.types.contains_key(at))
}

/// How many fields make a row and how many rows there are, if rows make up nearly all of them.
fn repetition(fields: &[Node]) -> Option<(usize, usize)> {
    let is_same =
        |(a, b): &(&Node, &Node)| a.size == b.size && (a.shape == b.shape || are_longwords(a, b));
    let is_plain_array = fields
        .windows(2)
        .all(|pair| pair[0].shape == pair[1].shape && continues(&pair[0], &pair[1]));
    (2..=WIDEST_ROW.min(fields.len() / FEWEST_ROWS))
        .filter(|_| !is_plain_array)
        .find_map(|width| {
            let repeated = fields
                .iter()
                .zip(&fields[width..])
                .take_while(is_same)
                .count();
            let rows = repeated / width + 1;
            let is_mixed = !fields[..width]
                .windows(2)
                .all(|pair| pair[0].shape == pair[1].shape);
            (is_mixed && rows >= FEWEST_ROWS && fields.len() - rows * width <= width)
                .then_some((width, rows))
        })
}

fn are_longwords(a: &Node, b: &Node) -> bool {
    let is_long = |unit: &Unit| unit.data_type() == DataType::Long;
    matches!((&a.shape, &b.shape), (Shape::Scalar(a), Shape::Scalar(b)) if is_long(a) && is_long(b))
}

/// Whether `next` holds more of the same elements as `field`.
pub fn continues(field: &Node, next: &Node) -> bool {
    match (&field.shape, &next.shape) {
        (Shape::Scalar(unit) | Shape::Array(unit), Shape::Scalar(other) | Shape::Array(other)) => {
            unit == other
        }
        (Shape::Text, Shape::Text) => true,
        _ => false,
    }
}

fn merged(fields: Vec<Node>) -> Vec<Node> {
    // Numbers and addresses share an array, except in something as small as a descriptor.
    let is_long = |field: &Node| matches!(field.shape, Shape::Scalar(unit) | Shape::Array(unit) if unit.data_type() == DataType::Long);
    let mixes_addresses = fields.len() > 4;
    let mut members: Vec<Node> = Vec::new();
    for field in fields {
        match members.last_mut() {
            Some(last)
                if continues(last, &field)
                    || (mixes_addresses && is_long(last) && is_long(&field)) =>
            {
                last.size += field.size;
                last.statements.extend(field.statements);
                if let Shape::Scalar(unit) = last.shape {
                    last.shape = Shape::Array(unit);
                }
            }
            _ => members.push(field),
        }
    }
    members
}
