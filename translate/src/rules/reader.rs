//! Checks each action, by building its nodes once for a trial, and files it.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Assembly, Statement, StatementKind};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::isa::OperandKind;
use vaxeq_vax::object::{SymbolId, SymbolKind};

use super::build::{Aspect, Builder, Built, Cell, ONLY_IN_CODE, Resolver, Use};
use super::cells::Cells;
use super::edits::{Action, Edits};
use super::names::{Names, Role, may_be_given};
use super::node::{Kind, Node};
use super::replacement::Code;
use super::source::{Class, Source};
use crate::c::{Enumerator, Expr};
use crate::operand::each_expression;

pub(super) struct Reader<'a> {
    pub assembly: &'a Assembly,
    pub edits: Edits,
    pub names: Names,
    /// The piece of code that is being read.
    pub piece: Option<(Code, Cells)>,
    by_name: FxHashMap<&'a str, SymbolId>,
    defined: FxHashSet<SymbolId>,
}

impl<'a> Reader<'a> {
    pub fn new(assembly: &'a Assembly) -> Self {
        let symbols = assembly.module.symbols.iter().enumerate();
        let named = symbols.filter(|(_, symbol)| symbol.kind != SymbolKind::LocalLabel);
        Self {
            assembly,
            edits: Edits::default(),
            names: Names::new(&assembly.module),
            piece: None,
            by_name: named
                .map(|(id, symbol)| (symbol.name.as_str(), id))
                .collect(),
            defined: FxHashSet::default(),
        }
    }

    pub fn finish(self) -> Edits {
        Edits {
            reserved: self.names.taken(false),
            tags: self.names.taken(true),
            ..self.edits
        }
    }

    /// Gives any error of `read` the rule's line and the MACRO line.
    pub fn read<T>(
        &mut self,
        Action { node, origin }: &Action,
        read: impl FnOnce(&mut Self, &Node) -> Built<T>,
    ) -> Result<T, Diagnostic> {
        read(self, node).map_err(|message| {
            self.piece = None;
            let span = self.subject(node).map(|statement| statement.span);
            Diagnostic::error(span.unwrap_or_default(), format!("{origin}: {message}"))
        })
    }

    pub fn statement(&self, number: i64) -> Built<usize> {
        let index = usize::try_from(number).ok();
        index
            .filter(|&index| index < self.assembly.statements.len())
            .ok_or_else(|| format!("the module has no statement {number}"))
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

    fn is_number(&self, symbol: SymbolId) -> bool {
        self.assembly.module.symbols[symbol].number().is_some()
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
            _ => self.statement(node.number).ok()?,
        };
        Some(source.statement(index))
    }

    pub fn action(&mut self, node: &Node) -> Built<()> {
        if node.kind == Kind::Rename {
            let symbol = self.symbol_named(&node.words())?;
            return self.rename(symbol, node.children[0].of_kind(Kind::Name)?.spelling()?);
        }
        let at = self.statement(node.number)?;
        match node.kind {
            Kind::Replace => self.replace(at, &node.children)?,
            Kind::Declare => self.declare(at, &node.children)?,
            Kind::SetComment => _ = self.edits.comments.insert(at, node.words().into_owned()),
            Kind::DropLabels => _ = self.edits.unlabelled.insert(at),
            Kind::Structure => self.structure(at, node)?,
            Kind::Record => self.record(node)?,
            // Where a library defines the operator, the same rule serves.
            Kind::Takes => _ = self.signature(node)?,
            Kind::Fail => return Err(node.words().escape_debug().to_string()),
            _ => return Err(node.misplaced("an action")),
        }
        Ok(())
    }

    pub fn rename(&mut self, symbol: SymbolId, name: String) -> Built<()> {
        let role = if self.is_number(symbol) {
            Role::Constant
        } else {
            Role::Object
        };
        may_be_given(&name, role)?;
        self.edits.names.insert(symbol, name);
        Ok(())
    }

    /// The operator that a `takes` is about, and its arguments.
    pub fn signature(&self, node: &Node) -> Built<(String, Vec<Option<OperandKind>>)> {
        let operator = Source(self.assembly).operator(self.statement(node.number)?);
        let kind = |word: &str| match OperandKind::from_descriptor(word.as_bytes()) {
            None if word != "T" => Err(format!(
                "{word:?} is neither T nor a descriptor such as RL or WB"
            )),
            kind => Ok(kind),
        };
        let text = node.words().to_ascii_uppercase();
        let kinds = text.split_terminator(',').map(str::trim).map(kind);
        Ok((operator.into_owned(), kinds.collect::<Built<_>>()?))
    }

    fn declare(&mut self, at: usize, items: &[Node]) -> Built<()> {
        for item in items {
            if matches!(item.kind, Kind::Object | Kind::Enumeration) {
                self.must_be_constant(item)?;
            }
            Builder::new(self).item(item)?;
            self.edits.items.entry(at).or_default().push(item.clone());
        }
        Ok(())
    }

    fn must_be_constant(&self, value: &Node) -> Built<()> {
        let is_address = |node: &Node| {
            let symbol = || self.by_name.get(node.words().to_ascii_uppercase().as_str());
            node.kind == Kind::Symbol && symbol().is_some_and(|&symbol| !self.is_number(symbol))
        };
        match value.any(&is_address) {
            true => Err("a VAX address is not a constant in C".to_owned()),
            false => Ok(()),
        }
    }

    fn replace(&mut self, at: usize, nodes: &[Node]) -> Built<()> {
        let source = Source(self.assembly);
        let statements = at..source.expansion(at).end;
        for statement in &self.assembly.statements[statements.clone()] {
            if let StatementKind::Equate { symbol, .. } = statement.kind {
                self.edits.equates.entry(symbol).or_insert(false);
            }
        }
        let (items, body): (Vec<_>, Vec<_>) =
            nodes.iter().cloned().partition(|node| node.kind.is_item());
        self.declare(at, &items)?;
        if self.replace_code(statements.clone(), &body)? {
            return Ok(());
        }
        let data: Vec<usize> = statements
            .filter(|&inner| source.class(inner) == Class::Data)
            .collect();
        match (&data[..], body.first()) {
            ([], None) => Ok(()),
            ([], Some(_)) if source.class(at) == Class::Unknown => Err(
                "an unknown operator is code only once `takes` has said what its operands are"
                    .to_owned(),
            ),
            ([], Some(node)) => {
                Err(node.misplaced("a declaration")
                    + ", since the statement is neither code nor data")
            }
            (&[only], Some(_)) => self.replace_data(only, &body),
            (_, None) => Err("data cannot be dropped, since the layout would change".to_owned()),
            _ => Err(
                "this call makes several data statements: replace those of its `expansion`"
                    .to_owned(),
            ),
        }
    }

    fn replace_data(&mut self, at: usize, body: &[Node]) -> Built<()> {
        let (ty, value) = match body {
            [ty, value] => (Some(ty), Some(value)),
            [ty] if ty.kind.is_type() => (Some(ty), None),
            [value] => (None, Some(value)),
            _ => {
                return Err(
                    "a data directive is replaced by a type, an initial value, or both".to_owned(),
                );
            }
        };
        let statement = &self.assembly.statements[at];
        if self.assembly.module.psects[statement.psect].is_absolute() {
            return Err(
                "an absolute psect holds no data; for its offsets, use `record`".to_owned(),
            );
        }
        if let Some(ty) = ty {
            self.edits.types.insert(at, self.storage_of(at, ty)?);
        }
        let Some(value) = value else { return Ok(()) };
        let mut holds_address = false;
        each_expression(statement, |each| {
            holds_address |= each.value.absolute().is_none()
        });
        if holds_address {
            return Err(
                "this holds an address, which is filled in as the program starts".to_owned(),
            );
        }
        self.must_be_constant(value)?;
        Builder::new(self).initial_value(value)?;
        self.edits.values.insert(at, value.clone());
        Ok(())
    }
}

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
            Aspect::Variable if self.is_number(id) => {
                return Err(format!("{name} is a number, not a variable"));
            }
            Aspect::Variable => {}
        }
        Ok(Expr::Int(0))
    }

    fn constant(&mut self, node: &Node) -> Built<Enumerator> {
        let name = node.words();
        match self.symbol_named(&name) {
            Ok(id) if !self.is_number(id) => {
                return Err(format!(
                    "{name} is an address, and cannot be defined as a constant"
                ));
            }
            Ok(id) if !self.defined.insert(id) => {
                return Err(format!("`{name}` is declared twice"));
            }
            Ok(id) => _ = self.edits.equates.insert(id, true),
            Err(_) => self.names.admit(&node.identifier()?, Role::Constant)?,
        }
        Ok(Enumerator {
            name: "".into(),
            value: None,
            comment: None,
        })
    }

    fn declared(&mut self, name: &str, role: Role) -> Built<()> {
        self.names.admit(name, role)
    }

    fn cell(&mut self, cell: Cell, how: Use) -> Built<Expr> {
        let operand = self.operand_of(cell)?;
        let (_, cells) = self.piece.as_mut().ok_or(ONLY_IN_CODE)?;
        cells.note(cell, operand, how).map(|()| Expr::Int(0))
    }

    fn flags(&mut self, bits: u16, how: Use) -> Built<bool> {
        let (code, _) = self.piece.as_mut().ok_or(ONLY_IN_CODE)?;
        match how {
            Use::Read => code.flags_read |= bits,
            _ => code.flags_set |= bits,
        }
        Ok(true)
    }
}
