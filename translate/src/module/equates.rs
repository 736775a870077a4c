//! Equates as `#define`s.

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::Expr as Source;
use vaxeq_vax::object::{Operator, SymbolId, SymbolKind};

use super::scope::Scope;
use super::term::{Class, Needs, Term};
use crate::c::{Expr, Item, Type};
use crate::front::records::naming;
use crate::front::symbols::Author;

impl Scope<'_> {
    /// The symbols that have names in C: the system's and other modules' first, then in source order.
    pub(super) fn named_symbols(&self) -> Vec<SymbolId> {
        let symbols = &self.tree.symbols;
        let mut named: Vec<SymbolId> = (0..self.names.len())
            .filter(|&symbol| self.names[symbol].is_some())
            .collect();
        named.sort_by_key(|&symbol| (symbols.is_users(symbol), symbols.definition(symbol)));
        named
    }

    pub(super) fn define_numbers(&mut self) {
        let lengths = self
            .records
            .iter()
            .filter_map(|named| Some((named.record.length?, named.tag.clone())));
        let lengths: FxHashMap<_, _> = lengths.collect();
        for id in self.named_symbols() {
            let symbol = &self.tree.assembly.module.symbols[id];
            let number = match &symbol.value {
                Some(value) => self.number_of(value),
                None => self.tree.linkage.number(&symbol.name),
            };
            let Some(number) = number else { continue };
            let written = self
                .tree
                .symbols
                .equated(id)
                .filter(|_| self.tree.symbols.is_users(id));
            let is_measured = written.is_none_or(mentions_here);
            let term = match (lengths.get(&id), written) {
                (Some(tag), _) if is_measured => Term::size(
                    Expr::Type(Type::structure(tag)).size_of(),
                    number,
                    Needs::default(),
                ),
                (_, Some(source)) if !symbol.redefined && !self.is_stepped(id, source) => {
                    self.term(source)
                }
                _ if naming::parse(&symbol.name).is_some_and(|parts| parts.letter == b'M') => {
                    Term::hex(number)
                }
                _ if symbol.kind == SymbolKind::External && number > 0xFFFF => Term::hex(number),
                _ => Term::decimal(number),
            };
            // What a rule defines may be an enumerator, which is an `int` and cannot wait for an object.
            let is_ruled = self.tree.edits.equates.contains_key(&id);
            let is_int = term.class == Class::Int && term.needs == Needs::default();
            self.numbers[id] = Some(if is_ruled && !is_int {
                Term::decimal(number)
            } else {
                term
            });
        }
    }

    /// Whether it is worked out from a counter, whose passing value would mean nothing to a reader.
    fn is_stepped(&self, id: SymbolId, source: &Source) -> bool {
        let mut stepped = false;
        let mut named = false;
        source.each_term(&mut |term| {
            if let Source::Symbol(symbol, _) = term {
                let redefined = self.tree.assembly.module.symbols[*symbol].redefined;
                stepped |= redefined;
                named |= !redefined;
            }
        });
        // `1 << 3` still says which bit.
        let is_bit = matches!(source, Source::Binary(Operator::Shift, _))
            && self
                .tree
                .symbols
                .definition(id)
                .is_some_and(|at| self.tree.symbols.author(at) == Author::User);
        stepped && !named && !is_bit
    }

    /// A symbol's `#define`, with the comments above it if no record shows them.
    pub(super) fn define(&self, symbol: SymbolId, value: Expr, items: &mut Vec<Item>) {
        let tree = self.tree;
        if self.numbers[symbol].is_some() && tree.edits.equates.contains_key(&symbol) {
            return;
        }
        let is_equate = tree.symbols.equated(symbol).is_some() && !tree.symbols.is_label(symbol);
        let shown =
            |&at: &usize| is_equate && !matches!(tree.symbols.author(at), Author::System(_));
        let statement = tree.symbols.definition(symbol).filter(shown);
        if let Some(above) = statement.and_then(|at| tree.comments.above(at)) {
            items.extend([Item::Blank, Item::Comment(above)]);
        }
        let comment = statement
            .filter(|_| !self.record_of.contains_key(&symbol))
            .and_then(|at| tree.comments.beside(at));
        items.push(Item::Define {
            name: self.label(symbol),
            value,
            comment,
        });
    }
}

fn mentions_here(source: &Source) -> bool {
    let mut found = false;
    source.each_term(&mut |term| found |= matches!(term, Source::Here(_)));
    found
}
