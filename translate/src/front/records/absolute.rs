//! Records that are laid out with labels and block directives in an absolute psect.

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Assembly, Expr, Statement, StatementKind};
use vaxeq_vax::object::{Operator, PsectId, SymbolId};

use super::{LARGEST_OFFSET, Record, naming};
use crate::front::data::fields;
use crate::front::node::{BYTE, Node, Shape};
use crate::front::symbols::{Author, Symbols};

/// The record that is being read in one psect.
#[derive(Default)]
struct Draft {
    /// From `$DEFINI`.
    name: Option<String>,
    fields: Vec<Node>,
    /// Labels that wait for a block directive, with their offsets.
    waiting: Vec<(SymbolId, u32)>,
    /// From `NAME = .-FIRST`.
    length: Option<SymbolId>,
}

struct Reader<'a> {
    assembly: &'a Assembly,
    symbols: &'a Symbols<'a>,
    records: Vec<Record>,
}

pub fn records(assembly: &Assembly, symbols: &Symbols) -> Vec<Record> {
    let mut reader = Reader {
        assembly,
        symbols,
        records: Vec::new(),
    };
    let mut drafts: FxHashMap<PsectId, Draft> = FxHashMap::default();
    let mut announced = None;
    for (index, statement) in assembly.statements.iter().enumerate() {
        if let StatementKind::MacroCall(call) = &statement.kind
            && call.name == "$DEFINI"
        {
            announced = call
                .arguments
                .first()
                .map(|name| String::from_utf8_lossy(name).to_ascii_uppercase());
        }
        let is_systems = matches!(symbols.author(index), Author::System(_));
        if is_systems || !assembly.module.psects[statement.psect].is_absolute() {
            continue;
        }
        if statement.size > 0 || symbols.labels(statement).next().is_some() {
            let draft = drafts.entry(statement.psect).or_default();
            if let Some(name) = announced.take() {
                reader.finish(draft, statement.psect);
                draft.name = Some(name);
            }
            reader.add(draft, index, statement);
        }
        if let (Some(symbol), Some(draft)) =
            (length_symbol(statement), drafts.get_mut(&statement.psect))
        {
            draft.length = Some(symbol);
        }
    }
    for (psect, mut draft) in drafts {
        reader.finish(&mut draft, psect);
    }
    reader.records
}

fn length_symbol(statement: &Statement) -> Option<SymbolId> {
    let StatementKind::Equate { symbol, value } = &statement.kind else {
        return None;
    };
    let Expr::Binary(Operator::Subtract, terms) = &value.tree else {
        return None;
    };
    matches!(terms[0], Expr::Here(_)).then_some(*symbol)
}

impl<'a> Reader<'a> {
    fn add(&mut self, draft: &mut Draft, index: usize, statement: &'a Statement) {
        for label in self.symbols.labels(statement) {
            if statement.offset == 0 && self.starts_another(draft, label) {
                self.finish(draft, statement.psect);
            }
            draft.waiting.push((label, statement.offset));
        }
        let only_moves = matches!(
            statement.kind,
            StatementKind::Align { .. } | StatementKind::Origin { .. }
        );
        if statement.size == 0 || only_moves {
            return;
        }
        let shape = match fields::shape(statement) {
            Shape::Counted | Shape::Described => Shape::Array(BYTE),
            shape => shape,
        };
        let mut field = Node::new(statement.offset, statement.size, shape);
        field.statements.push(index);
        let here = draft
            .waiting
            .drain(..)
            .filter(|&(_, offset)| offset == statement.offset);
        field.labels.extend(here.map(|(label, _)| label));
        let parts = field
            .labels
            .last()
            .and_then(|&label| naming::parse(self.symbols.name(label)));
        if field.shape == Shape::Array(BYTE) && parts.is_some_and(|parts| parts.letter == b'T') {
            field.shape = Shape::Text;
        }
        draft.fields.push(field);
    }

    /// At offset 0 again, a name with the same prefix is an overlay, and any other a new record.
    fn starts_another(&self, draft: &Draft, label: SymbolId) -> bool {
        let prefix_of = |symbol: SymbolId| naming::prefix(self.symbols.name(symbol));
        let first = draft.fields.iter().find_map(|field| field.labels.last());
        draft.name.is_none()
            && first.is_some_and(|&first| {
                prefix_of(first).is_none_or(|old| Some(old) != prefix_of(label))
            })
    }

    fn finish(&mut self, draft: &mut Draft, psect: PsectId) {
        let Draft {
            name,
            mut fields,
            waiting,
            length,
        } = std::mem::take(draft);
        let end = fields
            .iter()
            .map(|field| field.offset.saturating_add(field.size))
            .max()
            .unwrap_or(0);
        fields.retain(|field| !field.labels.is_empty() && end < LARGEST_OFFSET);
        let Some(first) = fields
            .first()
            .map(|field| self.symbols.name(field.labels[0]))
        else {
            return;
        };
        let names = fields
            .iter()
            .filter_map(|field| field.labels.last())
            .map(|&label| self.symbols.name(label));
        let psect = &self.assembly.module.psects[psect].name;
        let name = match (naming::common_prefix(names), name) {
            (Some(prefix), _) => prefix.to_owned(),
            (None, Some(name)) => name,
            (None, None) if psect.contains("ABS") => format!("{first}_RECORD"),
            (None, None) => psect.clone(),
        };
        let at_end = waiting
            .iter()
            .find(|&&(_, offset)| offset >= end)
            .map(|&(label, _)| label);
        self.records
            .push(Record::new(name, fields, length.or(at_end), self.symbols));
    }
}
