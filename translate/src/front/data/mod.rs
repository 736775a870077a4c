//! Divides a module's data into objects.
//!
//! `fields` makes a field of each data statement, `structures` finds the labeled structures, and
//! `items` gathers fields under their labels. An item is an object of its own unless `reach`
//! finds that code may cross its edge: then it and its neighbours are members of one group.

pub(super) mod fields;
mod items;
pub(super) mod pointer;
mod reach;
mod structures;
mod tables;

use vaxeq_vax::asm::Assembly;
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::object::{Psect, PsectId};

use super::flow::Flow;
use super::linkage::Linkage;
use super::node::{Node, Role, Shape};
use super::symbols::Symbols;
use fields::Fields;
use items::Item;
use reach::Reach;

#[derive(Clone, Debug, PartialEq)]
pub struct Object {
    pub psect: PsectId,
    pub node: Node,
    /// What its address must be a multiple of, beyond what its type asks.
    pub alignment: u32,
    pub read_only: bool,
    pub sharing: Sharing,
}

/// How an object relates to other modules and psects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sharing {
    None,
    Overlaid,
    /// It must lie where the VAX linker would put it, beside other parts and other psects.
    Section,
}

pub fn objects(
    assembly: &Assembly,
    flow: &Flow,
    symbols: &Symbols,
    linkage: &Linkage,
) -> Result<Vec<Object>, Vec<Diagnostic>> {
    let margins = linkage.margins(assembly)?;
    let structures = structures::find(assembly, flow, symbols)?;
    let mut fields = fields::collect(assembly, flow, symbols);
    let sharing: Vec<Sharing> = assembly
        .module
        .psects
        .iter()
        .map(|psect| sharing(psect, linkage))
        .collect();
    let is_whole = |psect: PsectId| sharing[psect] != Sharing::None || flow.has_image(psect);

    let gather = |(psect, fields): (PsectId, &mut Fields)| {
        if sharing[psect] == Sharing::Overlaid {
            fields.size = linkage.psects[&assembly.module.psects[psect].name].size;
        }
        fields.size += margins[psect];
        items::gather(
            fields.arranged(is_whole(psect)),
            &structures[psect],
            symbols,
        )
    };
    let items: Vec<Vec<Item>> = fields.iter_mut().enumerate().map(gather).collect();
    let reaches = reach::analyse(assembly, flow, symbols, &items);

    let mut objects = Vec::new();
    for (id, (items, mut reach)) in items.into_iter().zip(reaches).enumerate() {
        let psect = &assembly.module.psects[id];
        if is_whole(id) {
            reach.join_all();
        }
        if margins[id] > 0 {
            reach.join_last();
        }
        reach.keep_alignments(&items, &fields[id].alignments);
        for (members, escapes) in split(items, &reach) {
            let Some(node) = object_node(members, is_whole(id)) else {
                continue;
            };
            objects.push(Object {
                psect: id,
                alignment: if escapes {
                    psect
                        .alignment
                        .min(1 << node.offset.trailing_zeros().min(31))
                } else {
                    1
                },
                read_only: !psect.is_writable()
                    && !reach.is_written
                    && sharing[id] == Sharing::None,
                sharing: sharing[id],
                node,
            });
        }
    }
    Ok(objects)
}

fn sharing(psect: &Psect, linkage: &Linkage) -> Sharing {
    match linkage.psects.get(&psect.name) {
        _ if psect.is_absolute() => Sharing::None,
        Some(shared) if shared.overlaid => Sharing::Overlaid,
        Some(shared) if shared.is_section => Sharing::Section,
        _ => Sharing::None,
    }
}

/// The runs of items that must stay together, and whether any address in each is given away.
fn split(items: Vec<Item>, reach: &Reach) -> Vec<(Vec<Node>, bool)> {
    let mut runs: Vec<(Vec<Node>, bool)> = Vec::new();
    for (index, (item, joined)) in items.into_iter().zip(reach.joined()).enumerate() {
        match runs.last_mut() {
            Some((members, escapes))
                if joined
                    && members
                        .last()
                        .is_some_and(|last| last.end() == item.node.offset) =>
            {
                members.push(item.node);
                *escapes |= reach.is_addressed(index);
            }
            _ => runs.push((vec![item.node], reach.is_addressed(index))),
        }
    }
    runs
}

fn object_node(mut members: Vec<Node>, is_whole_psect: bool) -> Option<Node> {
    match &members[..] {
        [] => None,
        _ if is_whole_psect => Some(Node::structure(Role::Group, members)),
        [
            Node {
                shape: Shape::Padding,
                ..
            },
        ] => None,
        [only] if !matches!(only.shape, Shape::Union(_)) => members.pop(),
        _ => Some(Node::structure(Role::Group, members)),
    }
}
