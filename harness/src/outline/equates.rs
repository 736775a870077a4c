//! The module's named numbers, and how its code uses them.

use rustc_hash::FxHashMap;
use vaxeq_translate::front::comments::{Marker, find_marker};
use vaxeq_vax::asm::{Assembly, Expr, Mode, Statement, StatementKind};
use vaxeq_vax::isa::AP;
use vaxeq_vax::object::{Operator, SymbolId, SymbolKind, Value};

use super::{Location, each_symbol, is_system, operands};

/// A symbol with one absolute value: an equate, a label in an absolute psect, or a system constant.
#[derive(Debug)]
pub struct Equate {
    pub name: String,
    pub value: i32,
    pub global: bool,
    /// VMS defines it, and not the module's author.
    pub system: bool,
    /// It is a displacement from a general register, or a label in an absolute psect.
    pub is_offset: bool,
    /// It is used only as a displacement from AP, FP or SP, which means nothing in C.
    pub is_frame_offset: bool,
    /// For a label in an absolute psect, what is reserved there.
    pub reserves: Option<Reserved>,
    /// The addresses that its expression names.
    pub measures: Vec<Location>,
    pub statement: Option<usize>,
}

/// The space of one `.BLKx`.
#[derive(Clone, Copy, Debug)]
pub struct Reserved {
    pub bytes: u32,
    pub is_scalar: bool,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    record: bool,
    frame: bool,
    other: bool,
}

pub(super) fn list(assembly: &Assembly, definitions: &FxHashMap<SymbolId, usize>) -> Vec<Equate> {
    let uses = uses(assembly);
    let equates = assembly
        .module
        .symbols
        .iter()
        .enumerate()
        .filter_map(|(id, symbol)| {
            let value = match symbol.kind {
                SymbolKind::External => {
                    vaxeq_vax::starlet::system_symbol(&symbol.name)?.cast_signed()
                }
                SymbolKind::Equate | SymbolKind::Label if !symbol.redefined => {
                    symbol.value.as_ref()?.absolute()?
                }
                _ => return None,
            };
            let statement = definitions.get(&id).copied();
            let mut measures = Vec::new();
            if let Some(StatementKind::Equate { value, .. }) =
                statement.map(|index| &assembly.statements[index].kind)
            {
                each_symbol(value, &mut |_, value| measures.extend(Location::of(value)));
            }
            Some(Equate {
                name: symbol.name.clone(),
                value,
                global: symbol.global,
                system: symbol.kind == SymbolKind::External
                    || statement.is_some_and(|index| is_system(assembly, index)),
                is_offset: uses[id].record || symbol.kind == SymbolKind::Label,
                is_frame_offset: uses[id].frame && !uses[id].record && !uses[id].other,
                reserves: statement
                    .filter(|_| symbol.kind == SymbolKind::Label)
                    .and_then(|index| reserves(&assembly.statements[index..])),
                measures,
                statement,
            })
        });
    let mut equates: Vec<_> = equates.collect();
    equates.sort_by_key(|equate| equate.statement);
    equates
}

/// What the first statement's label reserves, if it shares that with no other label.
fn reserves(statements: &[Statement]) -> Option<Reserved> {
    let mut labels = 0;
    for statement in statements {
        labels += statement.labels.len();
        match statement.kind {
            _ if labels > 1 || statement.offset != statements[0].offset => break,
            StatementKind::Block { unit, .. } => {
                return Some(Reserved {
                    bytes: statement.size,
                    is_scalar: statement.size == unit.size(),
                });
            }
            _ if statement.size == 0 => {}
            _ => break,
        }
    }
    None
}

fn uses(assembly: &Assembly) -> Vec<Uses> {
    let mut uses = vec![Uses::default(); assembly.module.symbols.len()];
    for operand in operands(assembly) {
        let Some(expression) = &operand.expression else {
            continue;
        };
        let base = match operand.mode {
            Mode::Deferred(register) | Mode::Displacement { register, .. } => Some(register),
            _ => None,
        };
        each_symbol(expression, &mut |symbol, _| match base {
            Some(AP..) => uses[symbol].frame = true,
            Some(_) if matches!(expression.tree, Expr::Symbol(..)) => uses[symbol].record = true,
            _ => uses[symbol].other = true,
        });
    }
    uses
}

pub(super) fn stated_ends(assembly: &Assembly) -> FxHashMap<Location, Vec<u32>> {
    let mut ends: FxHashMap<_, Vec<_>> = FxHashMap::default();
    let mut marked = None;
    for statement in &assembly.statements {
        let here = Location {
            psect: statement.psect,
            offset: statement.offset,
        };
        match statement
            .comment
            .and_then(|comment| find_marker(assembly.sources.bytes(comment)))
        {
            Some((Marker::Start, _)) => marked = Some(here),
            Some((Marker::End, _)) => {
                if let Some(first) = marked.take().filter(|first| first.psect == here.psect) {
                    ends.entry(first)
                        .or_default()
                        .push(here.offset + statement.size);
                }
            }
            None => {}
        }
        if let StatementKind::Equate { value, .. } = &statement.kind
            && let Expr::Binary(Operator::Subtract, terms) = &value.tree
            && let [
                Expr::Here(Value::Relative { psect, offset }),
                Expr::Symbol(_, first),
            ] = &**terms
            && let Some(first) = Location::of(first).filter(|first| first.psect == *psect)
        {
            ends.entry(first).or_default().push(offset.cast_unsigned());
        }
    }
    ends
}
