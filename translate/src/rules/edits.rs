//! Checks what rules ask for, and files it where each stage will look.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Assembly, Statement, StatementKind};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::object::{SymbolId, SymbolKind};

use super::build::{Aspect, Builder, Built, Cell, ONLY_IN_CODE, Resolver, Use};
use super::layouts::{Member, Record, Structure};
use super::node::{Kind, Node};
use super::replacement::Replacement;
use super::source::{Class, Source};
use crate::c::{Enumerator, Expr};

/// A rule that is wrong is usually wrong at every statement.
const MOST_ERRORS: usize = 10;

#[derive(Clone, Debug)]
pub struct Action {
    pub node: Node,
    /// The rule that made it, such as `site.rhai:12`.
    pub origin: String,
}

/// Statements are given by their index. The default changes nothing.
#[derive(Debug, Default)]
pub struct Edits {
    pub(crate) names: FxHashMap<SymbolId, String>,
    /// The C names that rules declare, which no MACRO name may take.
    pub(crate) reserved: Vec<String>,
    /// An empty comment drops the statement's own.
    pub(crate) comments: FxHashMap<usize, String>,
    pub(crate) unlabelled: FxHashSet<usize>,
    /// By the first instruction that each replaces.
    pub(crate) code: FxHashMap<usize, Replacement>,
    /// The initialisers of data statements.
    pub(crate) values: FxHashMap<usize, Node>,
    pub(crate) items: BTreeMap<usize, Vec<Node>>,
    /// The equates that have no `#define` of their own, and whether a rule defines each instead.
    pub(crate) equates: FxHashMap<SymbolId, bool>,
    /// By their first data statement.
    pub(crate) structures: BTreeMap<usize, Structure>,
    pub(crate) members: FxHashMap<usize, Member>,
    pub(crate) records: Vec<Record>,
    /// The members of those records, by offset symbol.
    pub(crate) fields: FxHashMap<SymbolId, Member>,
    /// The symbols that rules' nodes name.
    pub(crate) symbols: FxHashMap<String, SymbolId>,
    pub(crate) called: FxHashSet<SymbolId>,
    pub(crate) addressed: Vec<SymbolId>,
    /// Whether the module is part of the VMS library.
    pub(crate) is_library: bool,
}

pub(super) struct Reader<'a> {
    pub assembly: &'a Assembly,
    pub edits: Edits,
    by_name: FxHashMap<&'a str, SymbolId>,
    /// The code that is being read.
    replacement: Option<Replacement>,
}

impl Edits {
    /// Of several actions that replace one statement, the last counts.
    pub fn new(assembly: &Assembly, actions: &[Action]) -> Result<Self, Vec<Diagnostic>> {
        if actions.is_empty() {
            return Ok(Self::default());
        }
        let named = assembly
            .module
            .symbols
            .iter()
            .enumerate()
            .filter(|(_, symbol)| symbol.kind != SymbolKind::LocalLabel);
        let by_name = named
            .map(|(id, symbol)| (symbol.name.as_str(), id))
            .collect();
        let mut reader = Reader {
            assembly,
            edits: Self::default(),
            by_name,
            replacement: None,
        };
        let replacing = actions
            .iter()
            .enumerate()
            .filter(|(_, action)| action.node.kind == Kind::Replace);
        let last: FxHashMap<i64, usize> = replacing
            .map(|(index, action)| (action.node.number, index))
            .collect();
        let mut errors = Vec::new();
        for (index, Action { node, origin }) in actions.iter().enumerate() {
            let is_superseded = node.kind == Kind::Replace && last[&node.number] != index;
            if let Err(message) = if is_superseded {
                Ok(())
            } else {
                reader.action(node)
            } {
                let span = reader
                    .subject(node)
                    .map(|statement| statement.span)
                    .unwrap_or_default();
                errors.push(Diagnostic::error(span, format!("{origin}: {message}")));
            }
        }
        errors.truncate(MOST_ERRORS);
        if errors.is_empty() {
            Ok(reader.edits)
        } else {
            Err(errors)
        }
    }
}

impl<'a> Reader<'a> {
    pub fn statement_of(&self, node: &Node) -> Built<usize> {
        let index = usize::try_from(node.number)
            .ok()
            .filter(|&index| index < self.assembly.statements.len());
        index.ok_or_else(|| format!("the module has no statement {}", node.number))
    }

    pub fn symbol_named(&mut self, name: &str) -> Built<SymbolId> {
        let name = name.to_ascii_uppercase();
        let id = *self
            .by_name
            .get(name.as_str())
            .ok_or_else(|| format!("the module has no symbol {name}"))?;
        self.edits.symbols.insert(name, id);
        Ok(id)
    }

    /// The statement to show beside an error.
    fn subject(&self, node: &Node) -> Option<&'a Statement> {
        let source = Source(self.assembly);
        let index = match node.kind {
            Kind::Rename => {
                let symbol = *self
                    .by_name
                    .get(node.words().to_ascii_uppercase().as_str())?;
                (0..self.assembly.statements.len()).find(|&at| source.symbol(at) == Some(symbol))?
            }
            _ => self.statement_of(node).ok()?,
        };
        Some(source.statement(index))
    }

    fn action(&mut self, node: &Node) -> Built<()> {
        if node.kind == Kind::Rename {
            let symbol = self.symbol_named(&node.words())?;
            self.edits
                .names
                .insert(symbol, node.children[0].of_kind(Kind::Name)?.identifier()?);
            return Ok(());
        }
        let at = self.statement_of(node)?;
        match node.kind {
            Kind::Replace => self.replace(at, &node.children)?,
            Kind::Declare => self.declare(at, node.children.iter())?,
            Kind::SetComment => _ = self.edits.comments.insert(at, node.words().into_owned()),
            Kind::DropLabels => _ = self.edits.unlabelled.insert(at),
            Kind::Structure => self.structure(at, node)?,
            Kind::Record => self.record(node)?,
            _ => return Err(node.misplaced("an action")),
        }
        Ok(())
    }

    fn declare<'n>(&mut self, at: usize, items: impl Iterator<Item = &'n Node>) -> Built<()> {
        for item in items {
            Builder::new(self).item(item)?;
            self.edits.items.entry(at).or_default().push(item.clone());
        }
        Ok(())
    }

    fn replace(&mut self, at: usize, nodes: &[Node]) -> Built<()> {
        let source = Source(self.assembly);
        let inside = source.expansion(at);
        for statement in &self.assembly.statements[at..inside.end] {
            if let StatementKind::Equate { symbol, .. } = statement.kind {
                self.edits.equates.entry(symbol).or_insert(false);
            }
        }
        self.declare(at, nodes.iter().filter(|node| node.kind.is_item()))?;
        let body: Vec<Node> = nodes
            .iter()
            .filter(|node| !node.kind.is_item())
            .cloned()
            .collect();
        let Some((first, replacement)) = Replacement::of(self.assembly, at..inside.end)? else {
            return self.replace_value(at, body);
        };
        self.replacement = Some(replacement);
        let built = Builder::new(self).statements(&body);
        let Some(mut replacement) = self.replacement.take().filter(|_| built.is_ok()) else {
            return built.map(drop);
        };
        replacement.finish(body);
        if self
            .edits
            .code
            .get(&first)
            .is_none_or(|inner| inner.size <= replacement.size)
        {
            self.edits.code.insert(first, replacement);
        }
        self.edits
            .comments
            .extend(inside.map(|inner| (inner, String::new())));
        Ok(())
    }

    fn replace_value(&mut self, at: usize, mut body: Vec<Node>) -> Built<()> {
        let is_data = Source(self.assembly).class(at) == Class::Data;
        match (body.pop(), is_data) {
            (None, false) => Ok(()),
            (Some(value), true) if body.is_empty() => {
                Builder::new(self).expression(&value)?;
                self.edits.values.insert(at, value);
                Ok(())
            }
            (_, true) => {
                Err("a data directive is replaced by one expression: its initial value".to_owned())
            }
            (Some(node), false) => {
                Err(node.misplaced("a declaration")
                    + ", since the statement is neither code nor data")
            }
        }
    }
}

/// A trial build, which finds the errors and notes what the nodes refer to.
impl Resolver for Reader<'_> {
    fn symbol(&mut self, name: &str, aspect: Aspect) -> Built<Expr> {
        let id = self.symbol_named(name)?;
        let symbol = &self.assembly.module.symbols[id];
        match aspect {
            Aspect::Entry if symbol.kind != SymbolKind::External && !symbol.global => {
                return Err(format!(
                    "{name} is neither an external nor a global routine"
                ));
            }
            Aspect::Entry => _ = self.edits.called.insert(id),
            Aspect::Value => self.edits.addressed.push(id),
            Aspect::Variable
                if symbol
                    .value
                    .as_ref()
                    .is_some_and(|value| value.absolute().is_some()) =>
            {
                return Err(format!("{name} is a number, not a variable"));
            }
            Aspect::Variable => {}
        }
        Ok(Expr::Int(0))
    }

    fn constant(&mut self, node: &Node) -> Built<Enumerator> {
        match self.symbol_named(&node.words()) {
            Ok(id)
                if self.assembly.module.symbols[id]
                    .value
                    .as_ref()
                    .is_some_and(|value| value.absolute().is_some()) =>
            {
                self.edits.equates.insert(id, true);
            }
            Ok(_) => {
                return Err(format!(
                    "{} is an address, and cannot be defined as a constant",
                    node.words()
                ));
            }
            Err(_) => self.declared(&node.identifier()?),
        }
        Ok(Enumerator {
            name: "".into(),
            value: None,
            comment: None,
        })
    }

    fn declared(&mut self, name: &str) {
        self.edits.reserved.push(name.to_owned());
    }

    fn cell(&mut self, cell: Cell, how: Use) -> Built<Expr> {
        let replacement = self.replacement.as_mut().ok_or(ONLY_IN_CODE)?;
        replacement
            .note(self.assembly, cell, how)
            .map(|()| Expr::Int(0))
    }

    fn set_flags(&mut self, _value: Expr) -> Built<Option<Expr>> {
        self.replacement.as_mut().ok_or(ONLY_IN_CODE)?.sets_flags = true;
        Ok(None)
    }
}
