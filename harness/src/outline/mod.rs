//! The original module as the checker sees it: storage, labels, equates and entry points.

mod divide;
mod entries;
mod equates;
mod flow;
mod storage;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Assembly, Expr, Expression, Instruction, Operand, StatementKind};
use vaxeq_vax::object::{SymbolId, SymbolKind, Value};

pub use entries::{Entry, Linkage};
pub use equates::Equate;
pub use storage::{Content, FloatFormat, Item, Storage};

use crate::inspect::Place;

/// A place in the module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub psect: usize,
    pub offset: u32,
}

pub struct Outline<'a> {
    pub assembly: &'a Assembly,
    /// One for each psect.
    pub storage: Vec<Storage>,
    /// In the order of memory.
    pub labels: Vec<Label>,
    pub equates: Vec<Equate>,
    /// Global routines, then code that none of them reaches.
    pub entries: Vec<Entry>,
    /// The ends that `SIZE = .-FIRST` or LBLSTR markers give to what starts at a place.
    pub stated_ends: FxHashMap<Location, Vec<u32>>,
}

/// A named address: a label, an equate to one, or the start of an overlaid psect.
#[derive(Debug)]
pub struct Label {
    pub name: String,
    pub at: Location,
    pub global: bool,
    pub statement: Option<usize>,
}

impl<'a> Outline<'a> {
    pub fn new(assembly: &'a Assembly) -> Self {
        let definitions = definitions(assembly);
        let labels = labels(assembly, &definitions);
        let mut outline = Self {
            assembly,
            storage: divide::psects(assembly, &labels),
            equates: equates::list(assembly, &definitions),
            stated_ends: equates::stated_ends(assembly),
            entries: Vec::new(),
            labels,
        };
        outline.entries = entries::find(&outline);
        outline
    }

    pub fn item_at(&self, at: Location) -> Option<&Item> {
        self.storage[at.psect].item_at(at.offset)
    }

    fn statement_of(&self, item: &Item) -> Option<&StatementKind> {
        item.statement
            .map(|index| &self.assembly.statements[index].kind)
    }

    pub fn is_data(&self, at: Location) -> bool {
        self.item_at(at).is_some_and(|item| !item.is_code())
    }

    /// The first byte from `start` up to offset `end` that is given a value other than zero.
    /// It stops at labelled text, which the C may keep as a literal.
    pub fn first_value(&self, start: Location, end: u32) -> Option<Location> {
        let bytes = &self.assembly.module.psects[start.psect].bytes;
        let storage = &self.storage[start.psect];
        let is_literal =
            |item: &Item| item.content == Content::Text && storage.is_labelled(item.offset);
        let items = storage
            .between(start.offset, end)
            .iter()
            .take_while(|item| !is_literal(item));
        let mut values = items.filter(|item| item.is_stored() && !item.blank);
        let offset = values.find_map(|item| {
            let mut offsets = item.offset.max(start.offset)..item.end.min(end);
            offsets.find(|&offset| item.content == Content::Address || bytes[offset as usize] != 0)
        })?;
        Some(Location { offset, ..start })
    }

    pub fn operands(&self) -> impl Iterator<Item = &Operand> {
        operands(self.assembly)
    }

    /// The indices of the labels from `start` up to, and not including, offset `end`.
    pub fn labels_between(&self, start: Location, end: u32) -> std::ops::Range<usize> {
        let position = |at| self.labels.partition_point(|label| label.at < at);
        position(start)..position(Location {
            offset: end.max(start.offset),
            ..start
        })
    }

    /// `LABEL`, or `LABEL+2` from the nearest label before.
    pub fn name_of(&self, at: Location) -> String {
        let before = self.labels[..self.labels.partition_point(|label| label.at <= at)].last();
        let (name, start) = match before {
            Some(label) if label.at.psect == at.psect => (&label.name, label.at.offset),
            _ => (&self.assembly.module.psects[at.psect].name, 0),
        };
        match at.offset - start {
            0 => name.clone(),
            distance => format!("{name}+{distance}"),
        }
    }

    pub fn place_of(&self, statement: Option<usize>) -> Option<Place> {
        let position = self
            .assembly
            .sources
            .position(self.assembly.statements[statement?].span);
        Some(Place {
            file: position.file.to_owned(),
            line: position.line,
        })
    }

    pub fn place_at(&self, at: Location) -> Option<Place> {
        self.place_of(self.item_at(at)?.statement)
    }
}

impl Location {
    pub fn after(self, bytes: u32) -> Self {
        Self {
            offset: self.offset + bytes,
            ..self
        }
    }

    /// The place that a value stands for, if it is an address in the module.
    pub fn of(value: &Value) -> Option<Self> {
        match *value {
            Value::Relative { psect, offset } => Some(Self {
                psect,
                offset: offset.try_into().ok()?,
            }),
            _ => None,
        }
    }
}

fn operands(assembly: &Assembly) -> impl Iterator<Item = &Operand> {
    instructions(assembly).flat_map(|instruction| &instruction.operands)
}

fn instructions(assembly: &Assembly) -> impl Iterator<Item = &Instruction> {
    assembly
        .statements
        .iter()
        .filter_map(|statement| match &statement.kind {
            StatementKind::Instruction(instruction) => Some(instruction),
            _ => None,
        })
}

/// The statement that last defines each symbol.
fn definitions(assembly: &Assembly) -> FxHashMap<SymbolId, usize> {
    let mut definitions = FxHashMap::default();
    for (index, statement) in assembly.statements.iter().enumerate() {
        definitions.extend(statement.labels.iter().map(|&label| (label, index)));
        if let StatementKind::Equate { symbol, .. } = statement.kind {
            definitions.insert(symbol, index);
        }
    }
    definitions
}

fn labels(assembly: &Assembly, definitions: &FxHashMap<SymbolId, usize>) -> Vec<Label> {
    let module = &assembly.module;
    let named = module
        .symbols
        .iter()
        .enumerate()
        .filter_map(|(id, symbol)| {
            let at = Location::of(symbol.value.as_ref()?)?;
            let statement = definitions.get(&id).copied();
            let internal = symbol.kind == SymbolKind::Equate
                && statement.is_some_and(|index| is_system(assembly, index));
            let counts = symbol.kind != SymbolKind::LocalLabel && !symbol.redefined && !internal;
            (counts && at.offset <= module.psects[at.psect].size).then(|| Label {
                name: symbol.name.clone(),
                at,
                global: symbol.global,
                statement,
            })
        });
    let mut labels: Vec<_> = named.collect();
    let taken: FxHashSet<_> = labels.iter().map(|label| label.name.clone()).collect();
    for (index, psect) in module.psects.iter().enumerate() {
        if psect.is_overlaid()
            && !psect.is_absolute()
            && psect.size > 0
            && !taken.contains(&psect.name)
        {
            let at = Location {
                psect: index,
                offset: 0,
            };
            labels.push(Label {
                name: psect.name.clone(),
                at,
                global: true,
                statement: None,
            });
        }
    }
    labels.sort_by_key(|label| (label.at, label.statement));
    labels
}

/// Whether a statement comes from one of the built-in system macros.
fn is_system(assembly: &Assembly, statement: usize) -> bool {
    let call = assembly.statements[statement]
        .call
        .map(|call| &assembly.statements[call].kind);
    matches!(call, Some(StatementKind::MacroCall(call)) if call.system)
}

/// Calls `visit` with each symbol in an expression, and the value that it had there.
fn each_symbol(expression: &Expression, visit: &mut impl FnMut(SymbolId, &Value)) {
    let mut pending = vec![&expression.tree];
    while let Some(tree) = pending.pop() {
        match tree {
            Expr::Symbol(symbol, value) => visit(*symbol, value),
            Expr::Negate(term) | Expr::Complement(term) => pending.push(term),
            Expr::Binary(_, terms) => pending.extend(terms.iter()),
            _ => {}
        }
    }
}
