//! Where each symbol is defined, who wrote it, and what an address expression is based on.

use vaxeq_vax::asm::{Assembly, Expr, Statement, StatementKind};
use vaxeq_vax::object::{Operator, SymbolId, SymbolKind, Value};

use crate::name_map::Place;
use crate::operand::{each_expression, place_in_psect};
use crate::rules::Edits;

/// The system macros with which users declare symbols of their own.
const DECLARING_MACROS: [&str; 7] = [
    "$DEF", "$EQU", "$EQULST", "_VIELD", "$VIELD", "$OFFSET", "$DEFINI",
];

/// Who wrote a statement.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    User,
    /// A system macro that declares what the user's arguments say; the index is of that call.
    Declaration(usize),
    /// Any other system macro; the index is of the outermost call.
    System(usize),
}

/// The label that an address is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Anchor {
    /// `None` for the location counter.
    pub label: Option<SymbolId>,
    pub place: Place,
}

pub struct Symbols<'a> {
    assembly: &'a Assembly,
    pub edits: &'a Edits,
    authors: Vec<Author>,
    /// The statement that last defined each symbol.
    definitions: Vec<Option<usize>>,
    /// For each equate that is an address.
    anchors: Vec<Option<Anchor>>,
    used: Vec<bool>,
}

impl<'a> Symbols<'a> {
    pub fn new(assembly: &'a Assembly, edits: &'a Edits) -> Self {
        let count = assembly.module.symbols.len();
        let mut symbols = Self {
            assembly,
            edits,
            authors: Vec::with_capacity(assembly.statements.len()),
            definitions: vec![None; count],
            anchors: vec![None; count],
            used: vec![false; count],
        };
        for (index, statement) in assembly.statements.iter().enumerate() {
            symbols.note(index, statement);
        }
        edits
            .symbols
            .values()
            .for_each(|&symbol| symbols.used[symbol] = true);
        symbols
    }

    fn note(&mut self, index: usize, statement: &Statement) {
        let author = statement
            .call
            .map_or(Author::User, |call| self.author_inside(call));
        self.authors.push(author);
        for &label in &statement.labels {
            self.definitions[label] = Some(index);
        }
        match &statement.kind {
            StatementKind::Packed {
                symbol: Some(symbol),
                ..
            } => self.definitions[*symbol] = Some(index),
            StatementKind::Equate { symbol, value } => {
                self.definitions[*symbol] = Some(index);
                self.anchors[*symbol] = self.anchor(&value.tree);
                if matches!(author, Author::System(_)) {
                    return;
                }
            }
            _ => {}
        }
        each_expression(statement, |expression| {
            expression.tree.each_term(&mut |term| {
                if let Expr::Symbol(symbol, _) = term {
                    self.used[*symbol] = true;
                }
            });
        });
    }

    fn author_inside(&self, call: usize) -> Author {
        match (self.authors[call], &self.assembly.statements[call].kind) {
            (Author::User, StatementKind::MacroCall(called)) if called.system => {
                if DECLARING_MACROS.contains(&called.name.as_str()) {
                    Author::Declaration(call)
                } else {
                    Author::System(call)
                }
            }
            (author, _) => author,
        }
    }

    pub fn author(&self, statement: usize) -> Author {
        self.authors[statement]
    }

    pub fn name(&self, symbol: SymbolId) -> &'a str {
        &self.assembly.module.symbols[symbol].name
    }

    pub fn definition(&self, symbol: SymbolId) -> Option<usize> {
        self.definitions[symbol]
    }

    /// Whether anything but the insides of system definitions refers to it.
    pub fn is_used(&self, symbol: SymbolId) -> bool {
        self.used[symbol]
    }

    /// Whether it is part of what the user wrote, rather than of a system macro's workings.
    pub fn is_users(&self, symbol: SymbolId) -> bool {
        match self.definitions[symbol].map(|statement| self.authors[statement]) {
            Some(Author::User) => true,
            Some(Author::Declaration(_)) => !self.is_scratch(symbol),
            Some(Author::System(_)) | None => false,
        }
    }

    /// Whether it is named as the system macros name their temporaries.
    pub fn is_scratch(&self, symbol: SymbolId) -> bool {
        let name = self.name(symbol);
        name.starts_with("$$") || name.contains('.')
    }

    /// Its value, if that is a number and the same throughout the module.
    pub fn fixed_number(&self, symbol: SymbolId) -> Option<i32> {
        let symbol = &self.assembly.module.symbols[symbol];
        symbol.number().filter(|_| !symbol.redefined)
    }

    /// The expression of an equate's last assignment.
    pub fn equated(&self, symbol: SymbolId) -> Option<&'a Expr> {
        match &self.assembly.statements[self.definitions[symbol]?].kind {
            StatementKind::Equate {
                symbol: defined,
                value,
            } if *defined == symbol => Some(&value.tree),
            _ => None,
        }
    }

    /// Whether it is a label, or `NAME = .`, which serves as one.
    pub fn is_label(&self, symbol: SymbolId) -> bool {
        let defined = &self.assembly.module.symbols[symbol];
        match defined.kind {
            SymbolKind::Label | SymbolKind::LocalLabel => true,
            SymbolKind::Equate => {
                !defined.redefined
                    && self.is_users(symbol)
                    && matches!(self.equated(symbol), Some(Expr::Here(_)))
            }
            SymbolKind::External => false,
        }
    }

    /// The labels that a statement defines, `NAME = .` included.
    pub fn labels(&self, statement: &'a Statement) -> impl Iterator<Item = SymbolId> + use<'a> {
        let equated = match statement.kind {
            StatementKind::Equate { symbol, .. } if self.is_label(symbol) => Some(symbol),
            _ => None,
        };
        statement.labels.iter().copied().chain(equated)
    }

    /// What `expr` is a distance from, if it is an address in this module: `TABLE` in `TABLE-4`.
    pub fn anchor(&self, expr: &Expr) -> Option<Anchor> {
        match expr {
            Expr::Here(value) => Some(Anchor {
                label: None,
                place: place_in_psect(value)?,
            }),
            Expr::Symbol(symbol, value) => {
                let defined = &self.assembly.module.symbols[*symbol];
                let inherited = self.anchors[*symbol]
                    .filter(|anchor| anchor.label.is_some() && !defined.redefined);
                inherited.or_else(|| {
                    Some(Anchor {
                        label: Some(*symbol),
                        place: place_in_psect(value)?,
                    })
                })
            }
            Expr::Binary(operator @ (Operator::Add | Operator::Subtract), terms) => {
                match (terms[1].value(), operator) {
                    (Value::Absolute(_), _) => self.anchor(&terms[0]),
                    (_, Operator::Add) if terms[0].value().absolute().is_some() => {
                        self.anchor(&terms[1])
                    }
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
