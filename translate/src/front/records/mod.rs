//! Recovers records: structures that the source describes by offsets and never allocates.
//!
//! `absolute` reads those laid out in an absolute psect, which is what `$DEFINI` does, and
//! `equates` those spelled as numbers. `bits` adds the bit fields. A wrong guess costs only
//! readability: a member is used for an operand only when its offset and size are the operand's.

mod absolute;
mod bits;
mod blocks;
mod equates;
pub mod naming;
mod usage;

use vaxeq_vax::asm::Assembly;
use vaxeq_vax::object::SymbolId;

use super::data::Object;
use super::node::{Node, Role, arrange, shape_of};
use super::symbols::Symbols;
use crate::rules::layouts;
pub use usage::offset_symbol;

/// Offsets beyond this are taken for plain numbers.
const LARGEST_OFFSET: u32 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub struct Record {
    /// What the source calls it: `ITM` for `ITM_L_PART`.
    pub name: String,
    /// Its members' labels are their offset symbols.
    pub node: Node,
    /// The symbol that is its size.
    pub length: Option<SymbolId>,
    /// The statement after which all its symbols are defined.
    pub last_statement: usize,
    /// Whether the module declares it, rather than a system macro.
    pub is_users: bool,
}

impl Record {
    fn of_rule(record: &layouts::Record, symbols: &Symbols) -> Self {
        let fields = record.fields.iter().map(|&(symbol, offset, size)| {
            equates::field(
                symbol,
                offset,
                size,
                shape_of(equates::integer(size), size),
                symbols,
            )
        });
        Self {
            is_users: true,
            ..Self::new(record.tag.clone(), fields.collect(), None, symbols)
        }
    }
    fn new(name: String, fields: Vec<Node>, length: Option<SymbolId>, symbols: &Symbols) -> Self {
        let named = || fields.iter().flat_map(|field| &field.labels).copied();
        let last_statement = named()
            .chain(length)
            .filter_map(|symbol| symbols.definition(symbol))
            .max()
            .unwrap_or(0);
        let is_users = named().chain(length).any(|symbol| symbols.is_users(symbol));
        let end = fields.iter().map(Node::end).max().unwrap_or(0);
        let size_of = |symbol: SymbolId| symbols.fixed_number(symbol).map(i32::cast_unsigned);
        let length = length.filter(|&symbol| {
            size_of(symbol).is_some_and(|size| (end..LARGEST_OFFSET).contains(&size))
        });
        let size = length.and_then(size_of).unwrap_or(end);
        let node = Node::structure(Role::Record, arrange(fields, 0, size));
        Self {
            name,
            node,
            length,
            last_statement,
            is_users,
        }
    }
}

/// Also names the bits of the members of `objects`.
pub fn recover(assembly: &Assembly, symbols: &Symbols, objects: &mut [Object]) -> Vec<Record> {
    let usage = usage::Usage::of(assembly, symbols);
    let mut taken = vec![false; assembly.module.symbols.len()];
    let mut records: Vec<Record> = symbols
        .edits
        .records
        .iter()
        .map(|record| Record::of_rule(record, symbols))
        .collect();
    let take = |records: &[Record], taken: &mut Vec<bool>| {
        for record in records {
            record
                .node
                .each(&mut |node| node.labels.iter().for_each(|&label| taken[label] = true));
        }
    };
    take(&records, &mut taken);
    let mut laid_out = absolute::records(assembly, symbols);
    laid_out.retain(|record| {
        record
            .node
            .children()
            .iter()
            .flat_map(|member| &member.labels)
            .all(|&label| !taken[label])
    });
    take(&laid_out, &mut taken);
    records.extend(laid_out);
    let instanced = blocks::mark_instances(assembly, symbols, objects);
    let by_convention = equates::by_convention(assembly, symbols, &usage, &taken, &instanced);
    take(&by_convention, &mut taken);
    records.extend(by_convention);
    records.extend(equates::in_runs(assembly, symbols, &usage, &taken));
    bits::attach(assembly, symbols, &usage, &mut records, objects);
    records.sort_by(|a, b| (a.last_statement, &a.name).cmp(&(b.last_statement, &b.name)));
    records
}
