//! Bit fields: gives each family of `PREFIX$V_NAME` positions to the members that code uses it on.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Assembly, Unit};
use vaxeq_vax::isa::DataType;
use vaxeq_vax::object::SymbolId;

use super::usage::{Holder, Usage};
use super::{Record, naming};
use crate::front::data::Object;
use crate::front::node::{Bits, Node, Role, Shape};
use crate::front::symbols::{Author, Symbols};
use crate::name_map::Place;

/// The user's families, by prefix, each in order of position.
type Families<'a> = BTreeMap<&'a str, Vec<Bits>>;

/// A `_VIELD` that is used on no member becomes a record of its own.
pub fn attach(
    assembly: &Assembly,
    symbols: &Symbols,
    usage: &Usage,
    records: &mut Vec<Record>,
    objects: &mut [Object],
) {
    let families = families(assembly, symbols);
    let mut attached = FxHashSet::default();
    let mut name_bits = |node: &mut Node, holder: Holder| {
        let (Shape::Scalar(_), Some(used)) = (&node.shape, usage.bits.get(&holder)) else {
            return;
        };
        let prefix = naming::parse(symbols.name(used[0].symbol)).map(|parts| parts.prefix);
        let family = prefix
            .and_then(|prefix| families.get(prefix))
            .map_or(&[][..], Vec::as_slice);
        node.bits = disjoint(used.iter().chain(family.iter().take(64)), node.size);
        attached.extend(prefix);
    };
    for record in records.iter_mut() {
        record.node.each_mut(&mut |node| {
            node.labels
                .clone()
                .into_iter()
                .for_each(|label| name_bits(node, Holder::Member(label)));
        });
    }
    for object in objects
        .iter_mut()
        .filter(|object| !object.node.children().is_empty())
    {
        let psect = object.psect;
        object.node.each_mut(&mut |node| {
            name_bits(
                node,
                Holder::Static(Place {
                    psect,
                    offset: node.offset,
                }),
            )
        });
    }
    let is_vield = |bits: &Bits| {
        symbols
            .definition(bits.symbol)
            .is_some_and(|at| matches!(symbols.author(at), Author::Declaration(_)))
    };
    let loose = families
        .iter()
        .filter(|(prefix, family)| !attached.contains(*prefix) && is_vield(&family[0]));
    records.extend(loose.filter_map(|(prefix, family)| record_of_bits(prefix, family, symbols)));
}

fn families<'a>(assembly: &Assembly, symbols: &Symbols<'a>) -> Families<'a> {
    let users = (0..assembly.module.symbols.len()).filter(|&symbol| symbols.is_users(symbol));
    let named = users.filter_map(|symbol: SymbolId| {
        Some((
            symbol,
            naming::parse(symbols.name(symbol))?,
            u32::try_from(symbols.fixed_number(symbol)?).ok()?,
        ))
    });
    let named: Vec<_> = named.collect();
    let sizes = named.iter().filter(|(_, parts, _)| parts.letter == b'S');
    let widths: FxHashMap<_, _> = sizes
        .map(|(_, parts, width)| ((parts.prefix, parts.rest), *width))
        .collect();
    let mut families = Families::new();
    for &(symbol, parts, position) in named.iter().filter(|(_, parts, _)| parts.letter == b'V') {
        let width = widths
            .get(&(parts.prefix, parts.rest))
            .copied()
            .unwrap_or(1);
        families.entry(parts.prefix).or_default().push(Bits {
            symbol,
            position,
            width,
        });
    }
    families
        .values_mut()
        .for_each(|family| family.sort_by_key(|bits| bits.position));
    families
}

/// As many of the fields as fit in `size` bytes without overlapping, the earlier first.
fn disjoint<'a>(candidates: impl Iterator<Item = &'a Bits>, size: u32) -> Vec<Bits> {
    let mut filled = 0u64;
    let mut kept = Vec::new();
    for bits in candidates.filter(|bits| {
        (1..32).contains(&bits.width) && bits.position + bits.width <= size.min(4) * 8
    }) {
        let mask = ((1 << bits.width) - 1) << bits.position;
        if filled & mask == 0 {
            filled |= mask;
            kept.push(*bits);
        }
    }
    kept.sort_by_key(|bits| bits.position);
    kept
}

fn record_of_bits(prefix: &str, family: &[Bits], symbols: &Symbols) -> Option<Record> {
    let bits = disjoint(family.iter(), 4);
    let data = match bits.last().map(|last| last.position + last.width)? {
        ..=8 => DataType::Byte,
        9..=16 => DataType::Word,
        _ => DataType::Long,
    };
    let last_statement = family
        .iter()
        .filter_map(|bits| symbols.definition(bits.symbol))
        .max()?;
    let whole = Node {
        bits,
        ..Node::new(0, data.size(), Shape::Scalar(Unit::Plain(data)))
    };
    let node = Node::structure(Role::Record, vec![whole]);
    Some(Record {
        name: format!("{prefix}_BITS"),
        node,
        length: None,
        last_statement,
        is_users: true,
    })
}
