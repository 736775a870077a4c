//! The declarations and values that rules give, as C.

use vaxeq_vax::asm::{Expr as Source, StatementKind};
use vaxeq_vax::object::{SymbolId, Value};

use super::scope::Scope;
use crate::c::{Enumerator, Expr, Item};
use crate::front::comments::join;
use crate::rules::Node;
use crate::rules::build::{Aspect, Builder, Built, Resolver};
use crate::runtime::memory_access;

/// What rules declare.
#[derive(Default)]
pub struct Declared {
    /// Includes, constants and types, each with the statement where it goes.
    pub header: Vec<(usize, Item)>,
    /// Objects and functions.
    pub source: Vec<Item>,
}

impl Scope<'_> {
    pub(super) fn declared_by_rules(&mut self) -> Declared {
        let mut declared = Declared::default();
        for (&statement, nodes) in &self.tree.edits.items {
            let above = self
                .tree
                .comments
                .above(statement)
                .filter(|_| self.is_taken_over(statement));
            declared.header.extend(
                above
                    .into_iter()
                    .flat_map(|text| [Item::Blank, Item::Comment(text)])
                    .map(|item| (statement, item)),
            );
            for node in nodes {
                match Builder::new(&mut &*self).item(node) {
                    Ok(item @ (Item::Variable(..) | Item::Function(_))) => {
                        declared.source.push(item)
                    }
                    Ok(Item::Enum { tag, enumerators }) => {
                        let tag = tag.map(|tag| self.tags.claim(tag.to_string()));
                        declared
                            .header
                            .push((statement, Item::Enum { tag, enumerators }));
                    }
                    item => declared
                        .header
                        .extend(item.ok().map(|item| (statement, item))),
                }
            }
        }
        declared
    }

    fn is_taken_over(&self, statement: usize) -> bool {
        let kind = &self.tree.assembly.statements[statement].kind;
        matches!(kind, StatementKind::Equate { symbol, .. } if self.tree.edits.equates.contains_key(symbol))
    }

    /// The initialiser that a rule gives a data statement.
    pub(super) fn value_by_rule(&self, statement: usize) -> Option<Expr> {
        Builder::new(&mut &*self)
            .initial_value(self.tree.edits.values.get(&statement)?)
            .ok()
    }

    fn ruled_symbol(&self, name: &str) -> Option<SymbolId> {
        self.tree
            .edits
            .symbols
            .get(&name.to_ascii_uppercase())
            .copied()
    }

    /// The element at a label; a longword if nothing says what that is.
    fn variable(&self, symbol: SymbolId, address: &Source) -> Expr {
        let following = self
            .tree
            .symbols
            .definition(symbol)
            .map_or(&[][..], |at| &self.tree.assembly.statements[at..]);
        let size = match following
            .iter()
            .find(|statement| statement.size > 0)
            .map(|statement| &statement.kind)
        {
            Some(StatementKind::Data { unit, .. } | StatementKind::Block { unit, .. }) => {
                unit.size().min(8)
            }
            Some(StatementKind::Text { .. } | StatementKind::Packed { .. }) => 1,
            _ => 4,
        };
        let by_address = || {
            Expr::call(
                memory_access(size.into()).unwrap_or("VAX_LONG"),
                [self.value(address).expr],
            )
        };
        self.lvalue(address, None, None, size)
            .map_or_else(by_address, |typed| typed.expr)
    }

    /// An equate's comments, less those above a statement that has the rule's declarations.
    fn comment_of_constant(&self, symbol: SymbolId) -> Option<String> {
        let statement = self.tree.symbols.definition(symbol)?;
        let above = self
            .tree
            .comments
            .above(statement)
            .filter(|_| !self.tree.edits.items.contains_key(&statement));
        let mut comment = None;
        above
            .into_iter()
            .chain(self.tree.comments.beside(statement))
            .for_each(|line| join(&mut comment, &line));
        comment
    }
}

impl Resolver for &Scope<'_> {
    fn symbol(&mut self, name: &str, aspect: Aspect) -> Built<Expr> {
        let symbol = self.ruled_symbol(name).ok_or("the symbol was not noted")?;
        let value = self.tree.assembly.module.symbols[symbol].value.clone();
        let source = Source::Symbol(
            symbol,
            value.unwrap_or(Value::External { symbol, offset: 0 }),
        );
        Ok(match aspect {
            Aspect::Value => self.value(&source).expr,
            Aspect::Variable => self.variable(symbol, &source),
            Aspect::Entry => Expr::Name(self.entry(symbol)),
        })
    }

    fn constant(&mut self, node: &Node) -> Built<Enumerator> {
        let Some(symbol) = self.ruled_symbol(&node.words()) else {
            return Ok(Enumerator {
                name: node.words().into_owned().into(),
                value: None,
                comment: None,
            });
        };
        let value = self.numbers[symbol].as_ref().map(|term| term.expr.clone());
        Ok(Enumerator {
            name: self.label(symbol),
            value,
            comment: self.comment_of_constant(symbol),
        })
    }
}
