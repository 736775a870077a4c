//! Records that are spelled as equates: named by VMS's convention, or in a rising run.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Assembly, StatementKind, Unit};
use vaxeq_vax::isa::DataType;
use vaxeq_vax::object::SymbolId;

use super::naming::{self, Conventional};
use super::usage::Usage;
use super::{LARGEST_OFFSET, Record};
use crate::front::node::{BYTE, Node, Shape, shape_of};
use crate::front::symbols::Symbols;

fn offset_of(symbol: SymbolId, symbols: &Symbols) -> Option<u32> {
    u32::try_from(symbols.fixed_number(symbol)?)
        .ok()
        .filter(|&offset| offset < LARGEST_OFFSET)
}

pub fn field(symbol: SymbolId, offset: u32, size: u32, shape: Shape, symbols: &Symbols) -> Node {
    let mut field = Node::new(offset, size, shape);
    field.labels.push(symbol);
    field.statements.extend(symbols.definition(symbol));
    field
}

/// The symbols that share a prefix.
#[derive(Default)]
struct Family<'a> {
    members: Vec<(u32, SymbolId, Conventional<'a>, Unit)>,
    /// From `PREFIX$S_NAME`.
    sizes: FxHashMap<&'a str, u32>,
    /// The names that have a `PREFIX$V_NAME`, whose size is in bits.
    bit_fields: Vec<&'a str>,
    length: Option<SymbolId>,
    /// The size of its instances, if the module has any.
    allocated: Option<u32>,
}

/// `instanced` lists the system's records that the module allocates, with their sizes.
pub fn by_convention(
    assembly: &Assembly,
    symbols: &Symbols,
    usage: &Usage,
    taken: &[bool],
    instanced: &[(&str, u32)],
) -> Vec<Record> {
    let mut families: BTreeMap<&str, Family> = BTreeMap::new();
    for symbol in (0..assembly.module.symbols.len()).filter(|&symbol| !taken[symbol]) {
        let (Some(value), Some(parts)) = (
            offset_of(symbol, symbols),
            naming::parse(symbols.name(symbol)),
        ) else {
            continue;
        };
        let family = families.entry(parts.prefix).or_default();
        match (parts.unit(), parts.letter) {
            (Some(unit), _) => family.members.push((value, symbol, parts, unit)),
            _ if parts.is_length() && symbols.is_users(symbol) => family.length = Some(symbol),
            (None, b'S') => _ = family.sizes.insert(parts.rest, value),
            (None, b'V') => family.bit_fields.push(parts.rest),
            _ => {}
        }
    }
    for &(prefix, size) in instanced {
        families.entry(prefix).or_default().allocated = Some(size);
    }
    let records = families
        .into_iter()
        .filter_map(|(prefix, family)| family.record(prefix, symbols, usage));
    records.collect()
}

impl Family<'_> {
    fn record(mut self, prefix: &str, symbols: &Symbols, usage: &Usage) -> Option<Record> {
        self.members
            .sort_by_key(|&(offset, symbol, ..)| (offset, symbols.definition(symbol)));
        let is_used = self
            .members
            .iter()
            .any(|(_, symbol, ..)| usage.offsets.contains_key(symbol));
        let is_declared =
            matches!(self.members[..], [(0, first, ..), _, ..] if symbols.is_users(first));
        if !is_used && !is_declared && self.allocated.is_none() {
            return None;
        }
        for name in &self.bit_fields {
            self.sizes.remove(name);
        }
        let length = self.length.and_then(|symbol| offset_of(symbol, symbols));
        let mut fields: Vec<Node> = Vec::new();
        for &(offset, symbol, parts, unit) in &self.members {
            // Of a system record, show what the module uses, and one name for each byte it allocates.
            let is_allocated =
                self.allocated.is_some() && fields.iter().all(|field| field.end() <= offset);
            if !symbols.is_users(symbol) && !symbols.is_used(symbol) && !is_allocated {
                continue;
            }
            let next = self
                .members
                .get(self.members.partition_point(|member| member.0 <= offset));
            let room = next
                .map(|member| member.0)
                .or(length)
                .and_then(|end| end.checked_sub(offset));
            let declared = self
                .sizes
                .get(parts.rest)
                .copied()
                .or(room.filter(|_| parts.is_unsized()));
            let size = declared
                .filter(|&size| size > 0 && size.is_multiple_of(unit.size()))
                .unwrap_or(unit.size());
            fields.push(field(
                symbol,
                offset,
                size,
                parts.shape(unit, size),
                symbols,
            ));
        }
        let end = fields.iter().map(Node::end).max().unwrap_or(0);
        let rest = self
            .allocated
            .filter(|&size| size > end)
            .map(|size| Node::new(end, size - end, Shape::Padding));
        fields.extend(rest);
        Some(Record::new(prefix.to_owned(), fields, self.length, symbols))
    }
}

/// Equates that follow each other, rise from 0, and serve as displacements.
pub fn in_runs(
    assembly: &Assembly,
    symbols: &Symbols,
    usage: &Usage,
    taken: &[bool],
) -> Vec<Record> {
    let mut records = Vec::new();
    let mut run: Vec<(SymbolId, u32)> = Vec::new();
    for statement in &assembly.statements {
        let next = match statement.kind {
            StatementKind::Equate { symbol, .. } if symbols.is_users(symbol) && !taken[symbol] => {
                // A counter that a macro steps between the members does not end the run.
                if assembly.module.symbols[symbol].redefined {
                    continue;
                }
                offset_of(symbol, symbols).map(|offset| (symbol, offset))
            }
            _ if statement.size > 0 => None,
            _ => continue,
        };
        let rises =
            |(_, offset): (SymbolId, u32)| run.last().is_some_and(|&(_, last)| offset > last);
        if !next.is_some_and(rises) {
            records.extend(run_record(&run, symbols, usage));
            run.clear();
        }
        run.extend(next.filter(|&(_, offset)| offset == 0 || !run.is_empty()));
    }
    records.extend(run_record(&run, symbols, usage));
    records
}

fn run_record(run: &[(SymbolId, u32)], symbols: &Symbols, usage: &Usage) -> Option<Record> {
    let last_used = run
        .iter()
        .rposition(|(symbol, _)| usage.offsets.contains_key(symbol))?;
    // Beyond the last that the code uses, only a shared prefix shows that the run goes on.
    let prefix = naming::common_prefix(
        run[..=last_used]
            .iter()
            .map(|&(symbol, _)| symbols.name(symbol)),
    );
    let is_related = |&&(symbol, _): &&(SymbolId, u32)| {
        prefix.is_some() && naming::prefix(symbols.name(symbol)) == prefix
    };
    let related = run[last_used + 1..].iter().take_while(is_related).count();
    let is_length = |&(symbol, _): &(SymbolId, u32)| {
        ["LEN", "SIZ"]
            .iter()
            .any(|word| symbols.name(symbol).contains(word))
    };
    let (members, length) = match run.get(last_used + related.max(1)) {
        Some(last) if is_length(last) => (&run[..last_used + related.max(1)], Some(last.0)),
        _ => (&run[..=last_used + related], None),
    };
    if members.len() < 2 {
        return None;
    }
    let run = &run[..members.len() + usize::from(length.is_some())];
    let fields = members
        .iter()
        .enumerate()
        .map(|(index, &(symbol, offset))| {
            let accessed = usage.offsets.get(&symbol).copied().filter(|&size| size > 0);
            let room = run.get(index + 1).map(|&(_, next)| next - offset);
            let size = room.or(accessed).unwrap_or(1).max(accessed.unwrap_or(0));
            field(
                symbol,
                offset,
                size,
                shape_of(integer(accessed.unwrap_or(size)), size),
                symbols,
            )
        });
    let name = prefix.map_or_else(
        || format!("{}_RECORD", symbols.name(run[0].0)),
        str::to_owned,
    );
    Some(Record::new(name, fields.collect(), length, symbols))
}

pub fn integer(size: u32) -> Unit {
    match size {
        2 => Unit::Plain(DataType::Word),
        4 => Unit::Plain(DataType::Long),
        8 => Unit::Plain(DataType::Quad),
        _ => BYTE,
    }
}
