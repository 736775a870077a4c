//! Gathers fields into items: a labeled structure, or all that lies between one label and the next.

use super::structures::Structure;
use super::tables::{self, continues, extent};
use crate::front::node::{Node, Role, Shape};
use crate::front::symbols::Symbols;

/// An unmarked structure with more statements than this is a region of the psect, and its
/// members are gathered under their labels.
const MOST_PLAIN_MEMBERS: usize = 32;

/// What the source says about an item's extent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    /// Nothing: it just ends at the next label.
    Open,
    /// An equate gives its size.
    Closed,
    /// A marker promises that no pointer crosses its edges.
    Marked,
}

pub struct Item {
    pub node: Node,
    pub bounds: Bounds,
}

pub fn gather(fields: Vec<Node>, structures: &[Structure], symbols: &Symbols) -> Vec<Item> {
    let open = |node| Item {
        node,
        bounds: Bounds::Open,
    };
    let mut items = Vec::new();
    let mut loose = Vec::new();
    let mut fields = fields.into_iter().peekable();
    for structure in structures {
        loose.extend(std::iter::from_fn(|| {
            fields.next_if(|field| field.offset < structure.start)
        }));
        let mut members: Vec<Node> =
            std::iter::from_fn(|| fields.next_if(|field| field.end() <= structure.end)).collect();
        if members.iter().map(|member| member.size).sum::<u32>() != structure.end - structure.start
        {
            loose.append(&mut members);
            continue;
        }
        items.extend(
            under_labels(std::mem::take(&mut loose), symbols)
                .into_iter()
                .map(open),
        );
        let bounds = if structure.marked {
            Bounds::Marked
        } else {
            Bounds::Closed
        };
        items.push(Item {
            node: labeled_structure(members, structure, symbols),
            bounds,
        });
    }
    loose.extend(fields);
    items.extend(under_labels(loose, symbols).into_iter().map(open));
    items
}

fn labeled_structure(mut members: Vec<Node>, structure: &Structure, symbols: &Symbols) -> Node {
    let label_count: usize = members.iter().map(|member| member.labels.len()).sum();
    if !structure.marked
        && label_count == 1
        && members.windows(2).all(|pair| continues(&pair[0], &pair[1]))
    {
        return extent(members, symbols);
    }
    let own = members[0]
        .labels
        .iter()
        .position(|&label| Some(label) == structure.first)
        .map_or(0, |at| at + 1);
    let labels = members[0].labels.drain(..own).collect();
    if !structure.marked && members.len() > MOST_PLAIN_MEMBERS {
        members = if label_count == 1 {
            tables::members(members, symbols)
        } else {
            under_labels(members, symbols)
        };
    }
    Node {
        labels,
        ..Node::structure(Role::Labeled, members)
    }
}

fn under_labels(fields: Vec<Node>, symbols: &Symbols) -> Vec<Node> {
    let stands_alone =
        |field: &Node| matches!(field.shape, Shape::Union(_) | Shape::Code | Shape::Padding);
    let mut nodes = Vec::new();
    let mut fields = fields.into_iter().peekable();
    while let Some(first) = fields.next() {
        if stands_alone(&first) {
            nodes.push(first);
            continue;
        }
        let mut end = first.end();
        let mut run = vec![first];
        while let Some(field) = fields.next_if(|next| {
            next.offset == end
                && next.labels.is_empty()
                && !matches!(next.shape, Shape::Union(_) | Shape::Code)
        }) {
            end = field.end();
            run.push(field);
        }
        let padding = run.pop_if(|last| last.shape == Shape::Padding);
        nodes.push(extent(run, symbols));
        nodes.extend(padding);
    }
    nodes
}
