//! Between the passes: gives forward references their values, and decides what is external.

use super::assembler::Assembler;
use super::expression::{find_unknown, too_many_terms};
use super::limits::MAX_FORWARD_CHAIN;
use super::{Expr, Expression, Piece, Statement, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::object::{Operator, Symbol, SymbolId, SymbolKind, Value};

/// The bits of an entry mask that make CALLS and CALLG fault.
const RESERVED_MASK_BITS: u16 = 0x3000;

pub(super) fn resolve(assembler: &mut Assembler) {
    assembler.symbols.apply_declarations();
    settle_equates(assembler);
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
            settle_tree(&mut expression.tree, &assembler.symbols.table);
            expression.value = expression.tree.value();
            if expression.value.terms() > Value::MAX_TERMS {
                assembler.report(too_many_terms(expression.span));
            }
        }
    };
    for statement in &mut statements {
        for_each_expression(&mut statement.kind, &mut settle);
    }
    transfer.iter_mut().for_each(settle);
    assembler.statements = statements;
    assembler.transfer = transfer;
    check_undefined(assembler);
}

/// Settles the symbols that were equated to later ones.
fn settle_equates(assembler: &mut Assembler) {
    let table = &mut assembler.symbols.table;
    let waits = |table: &[Symbol], id: SymbolId| {
        let is_defined = |other: SymbolId| table[other].value.is_some();
        table[id]
            .value
            .as_ref()
            .is_some_and(|value| find_unknown(value, &is_defined).is_some())
    };
    let mut waiting: Vec<SymbolId> = (0..table.len())
        .rev()
        .filter(|&id| waits(table, id))
        .collect();
    let mut is_waiting = vec![false; table.len()];
    waiting.iter().for_each(|&id| is_waiting[id] = true);
    for _ in 0..MAX_FORWARD_CHAIN {
        waiting.retain(|&id| {
            let ready = |value: &&Value| find_unknown(value, &|other| is_waiting[other]).is_none();
            let settled = table[id]
                .value
                .as_ref()
                .filter(ready)
                .map(|value| settled(value, table));
            if let Some(value) = settled.filter(|value| value.terms() <= Value::MAX_TERMS) {
                table[id].value = Some(value);
                is_waiting[id] = false;
            }
            is_waiting[id]
        });
    }
    for id in waiting {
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
    match value {
        Value::External { symbol, offset } => match table[*symbol].value.clone() {
            Some(known) if *offset == 0 => known,
            Some(known) => known.combine(Operator::Add, Value::Absolute(*offset)),
            None => value.clone(),
        },
        Value::EntryMask(symbol) if table[*symbol].value.is_some() => {
            Value::Absolute(table[*symbol].entry_mask.map_or(0, i32::from))
        }
        Value::Complex(formula) => {
            settled(&formula.left, table).combine(formula.operator, settled(&formula.right, table))
        }
        _ => value.clone(),
    }
}

fn settle_tree(tree: &mut Expr, table: &[Symbol]) {
    match tree {
        Expr::Symbol(_, value) => *value = settled(value, table),
        Expr::Negate(term) | Expr::Complement(term) => settle_tree(term, table),
        Expr::Binary(_, terms) => terms.iter_mut().for_each(|term| settle_tree(term, table)),
        _ => {}
    }
}

/// Visits the expressions that may refer forwards.
fn for_each_expression(kind: &mut StatementKind, mut visit: impl FnMut(&mut Expression)) {
    match kind {
        StatementKind::Instruction(super::Instruction { operands, .. })
        | StatementKind::Specifiers { operands, .. } => {
            operands
                .iter_mut()
                .filter_map(|operand| operand.expression.as_mut())
                .for_each(visit);
        }
        StatementKind::Data { items, .. } => {
            items.iter_mut().for_each(|item| visit(&mut item.value))
        }
        StatementKind::Text { pieces, .. } => {
            for piece in pieces {
                if let Piece::Byte(expression) = piece {
                    visit(expression);
                }
            }
        }
        StatementKind::Equate { value, .. } | StatementKind::Entry { mask: value } => visit(value),
        _ => {}
    }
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
