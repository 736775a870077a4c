//! Where a module uses the symbols that it does not define.

use std::collections::BTreeMap;

use super::{Assembly, Expression, Statement, StatementKind};
use crate::object::{SymbolKind, Value};

impl Assembly {
    /// For each external symbol, its first use under each label, such as `MAIN at report.mar:12`.
    pub fn users(&self) -> BTreeMap<String, Vec<String>> {
        let symbols = &self.module.symbols;
        let mut users: BTreeMap<String, Vec<String>> = BTreeMap::new();
        let mut label = format!("{} at ", self.module.name);
        for statement in &self.statements {
            let mut labels = statement.labels.iter().map(|&id| &symbols[id]);
            if let Some(named) = labels.find(|symbol| symbol.kind == SymbolKind::Label) {
                label = format!("{} at ", named.name);
            }
            for expression in expressions(statement) {
                if let Value::External { symbol, .. } = expression.value {
                    let places = users.entry(symbols[symbol].name.clone()).or_default();
                    if places.last().is_none_or(|last| !last.starts_with(&label)) {
                        places.push(format!("{label}{}", self.sources.position(statement.span)));
                    }
                }
            }
        }
        users
    }
}

fn expressions(statement: &Statement) -> Vec<&Expression> {
    match &statement.kind {
        StatementKind::Data { items, .. } => items.iter().map(|item| &item.value).collect(),
        StatementKind::Instruction(instruction) => {
            let operands = instruction.operands.iter();
            operands
                .filter_map(|operand| operand.expression.as_ref())
                .collect()
        }
        _ => Vec::new(),
    }
}
