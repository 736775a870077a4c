//! Between the passes: gives forward references their values, and decides what is external.

use super::assembler::Assembler;
use super::expression::too_many_terms;
use super::limits::MAX_FORWARD_CHAIN;
use super::{Expression, Statement, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::object::{Operator, Symbol, SymbolId, SymbolKind, Value};

/// The bits of an entry mask that make CALLS and CALLG fault.
const RESERVED_MASK_BITS: u16 = 0x3000;

pub(super) fn resolve(assembler: &mut Assembler) {
    assembler.symbols.apply_declarations();
    resolve_equates(assembler);
    let mut statements = std::mem::take(&mut assembler.statements);
    for statement in &mut statements {
        record_entry_mask(assembler, statement);
    }
    let mut transfer = assembler.transfer.take();
    let mut settle = |expression: &mut Expression| {
        // A value that was known has no forward reference in its tree either.
        if !matches!(
            expression.value,
            Value::Absolute(_) | Value::Relative { .. }
        ) {
            let table = &assembler.symbols.table;
            expression.tree.map_values(&|value| settled(value, table));
            expression.value = expression.tree.value();
            if expression.value.terms() > Value::MAX_TERMS {
                assembler.report(too_many_terms(expression.span));
            }
        }
    };
    for statement in &mut statements {
        statement.each_expression_mut(&mut settle);
    }
    transfer.iter_mut().for_each(settle);
    assembler.statements = statements;
    assembler.transfer = transfer;
    check_undefined(assembler);
}

/// Settles the symbols that were equated to later ones, and gives those that never settle.
fn settle_equates(table: &mut [Symbol]) -> Vec<SymbolId> {
    let is_defined = |id: SymbolId| table[id].value.is_some();
    let waits = |symbol: &Symbol| symbol.value.as_ref()?.find_unknown(&is_defined);
    let mut is_waiting: Vec<bool> = table.iter().map(|each| waits(each).is_some()).collect();
    let mut waiting: Vec<SymbolId> = (0..table.len())
        .rev()
        .filter(|&id| is_waiting[id])
        .collect();
    for _ in 0..MAX_FORWARD_CHAIN {
        waiting.retain(|&id| {
            if let Some(value) = &table[id].value
                && value.find_unknown(&|other| is_waiting[other]).is_none()
                && let value = settled(value, table)
                && value.terms() <= Value::MAX_TERMS
            {
                table[id].value = Some(value);
                is_waiting[id] = false;
            }
            is_waiting[id]
        });
    }
    waiting
}

fn resolve_equates(assembler: &mut Assembler) {
    for id in settle_equates(&mut assembler.symbols.table) {
        let symbol = &mut assembler.symbols.table[id];
        symbol.value = Some(Value::Absolute(0));
        let message = format!(
            "{} is defined in terms of itself, or of too many later symbols",
            symbol.name
        );
        assembler.report(Diagnostic::error(assembler.symbols.places[id], message));
    }
}

/// `value` with the final value of each symbol that the module defines.
fn settled(value: &Value, table: &[Symbol]) -> Value {
    value.map_terms(&|term| match *term {
        Value::External { symbol, offset } => match table[symbol].value.clone() {
            Some(known) if offset == 0 => known,
            Some(known) => known.combine(Operator::Add, Value::Absolute(offset)),
            None => term.clone(),
        },
        Value::EntryMask(symbol) if table[symbol].value.is_some() => {
            Value::Absolute(table[symbol].entry_mask.map_or(0, i32::from))
        }
        _ => term.clone(),
    })
}

fn record_entry_mask(assembler: &mut Assembler, statement: &Statement) {
    let StatementKind::Entry { mask } = &statement.kind else {
        return;
    };
    let Some(bits) = settled(&mask.value, &assembler.symbols.table).absolute() else {
        return assembler.report(Diagnostic::error(
            mask.span,
            "an entry mask must be a constant",
        ));
    };
    if bits as u16 & RESERVED_MASK_BITS != 0 {
        assembler.report(Diagnostic::error(
            mask.span,
            "an entry mask cannot name AP or FP",
        ));
    }
    for &label in &statement.labels {
        assembler.symbols.table[label].entry_mask = Some(bits as u16);
    }
}

fn check_undefined(assembler: &mut Assembler) {
    for id in 0..assembler.symbols.table.len() {
        let symbol = &mut assembler.symbols.table[id];
        if symbol.value.is_some() {
            continue;
        }
        let help = if symbol.kind == SymbolKind::LocalLabel {
            "a local label is known only between two ordinary labels or .PSECT directives"
        } else if symbol.global || assembler.settings.undefined_is_external {
            symbol.global = true;
            continue;
        } else {
            "under .DISABLE GLOBAL, a symbol from another module must be named in .EXTERNAL"
        };
        let message = format!("{} is not defined", symbol.name);
        assembler.report(Diagnostic::error(assembler.symbols.places[id], message).with_help(help));
    }
}
