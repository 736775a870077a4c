//! The symbol table during assembly, and the blocks that give local labels their scope.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Parsed;
use super::word::Word;
use crate::diagnostic::Diagnostic;
use crate::object::{Symbol, SymbolId, SymbolKind, Value};
use crate::source::{Sources, Span};

#[derive(Default)]
pub(super) struct Symbols {
    pub table: Vec<Symbol>,
    /// Where each symbol was defined, or else first used. One from `--define` has the default span.
    pub places: Vec<Span>,
    by_name: FxHashMap<Word, SymbolId>,
    /// Local labels, by block and number.
    locals: FxHashMap<(u32, u32), SymbolId>,
    declared: FxHashSet<(Word, Declaration)>,
    pub scope: Scope,
    blocks: u32,
}

/// `.GLOBAL`, `.EXTERNAL` or `.WEAK`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Declaration {
    Global,
    External,
    Weak,
}

/// The current local label block.
#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    block: u32,
    /// Under `.ENABLE LOCAL_BLOCK`, labels and psects do not end it.
    pub held: bool,
}

impl Symbols {
    pub fn with_defines(defines: &[(String, i32)]) -> Self {
        let mut symbols = Self::default();
        for (name, value) in defines {
            let id = symbols.intern(Word::new(name), Span::default());
            symbols.table[id].kind = SymbolKind::Equate;
            symbols.table[id].value = Some(Value::Absolute(*value));
        }
        symbols
    }

    pub fn start_block(&mut self) {
        self.blocks += 1;
        self.scope.block = self.blocks;
    }

    /// Starts a new local label block, unless the current one is held open.
    pub fn end_block(&mut self) {
        if !self.scope.held {
            self.start_block();
        }
    }

    fn find(&self, name: &Word) -> Option<SymbolId> {
        match name.local_label() {
            Some(number) => self.locals.get(&(self.scope.block, number)).copied(),
            None => self.by_name.get(name).copied(),
        }
    }

    /// The value of a symbol that is defined by now.
    pub fn value(&self, name: &Word) -> Option<&Value> {
        self.table[self.find(name)?].value.as_ref()
    }

    /// The symbol of this name, which counts as external until it is defined.
    pub fn intern(&mut self, name: Word, span: Span) -> SymbolId {
        let next = self.table.len();
        let (id, kind) = match name.local_label() {
            Some(number) => (
                *self
                    .locals
                    .entry((self.scope.block, number))
                    .or_insert(next),
                SymbolKind::LocalLabel,
            ),
            None => (
                *self.by_name.entry(name).or_insert(next),
                SymbolKind::External,
            ),
        };
        if id == next {
            self.table.push(Symbol::new(name.as_str(), kind));
            self.places.push(span);
        }
        id
    }

    /// Forgets the symbols first mentioned in this block since the table had `count` entries.
    pub fn forget_since(&mut self, count: usize) {
        self.places.truncate(count);
        for symbol in self.table.drain(count..) {
            let name = Word::new(symbol.name);
            match name.local_label() {
                Some(number) => self.locals.remove(&(self.scope.block, number)),
                None => self.by_name.remove(&name),
            };
        }
    }

    pub fn define_label(
        &mut self,
        name: Word,
        span: Span,
        value: Value,
        global: bool,
        sources: &Sources,
    ) -> Parsed<SymbolId> {
        let local = name.local_label().is_some();
        if !local {
            check_name(name, span)?;
            self.end_block();
        }
        let id = self.intern(name, span);
        let symbol = &mut self.table[id];
        // Two structure definitions may give one offset the same name.
        let agrees = value.absolute().is_some() && symbol.value.as_ref() == Some(&value);
        if symbol.value.is_some() && !agrees {
            let help = match self.places[id] {
                place if place == Span::default() => "`--define` gives it a value".to_owned(),
                place => format!("the first definition is at {}", sources.position(place)),
            };
            return Err(
                Diagnostic::error(span, format!("{name} is already defined")).with_help(help),
            );
        }
        if !local {
            symbol.kind = SymbolKind::Label;
            symbol.global |= global;
        }
        symbol.value = Some(value);
        self.places[id] = span;
        Ok(id)
    }

    pub fn assign(
        &mut self,
        name: Word,
        span: Span,
        value: Value,
        global: bool,
    ) -> Parsed<SymbolId> {
        if name.local_label().is_none() {
            check_name(name, span)?;
        }
        let id = self.intern(name, span);
        let symbol = &mut self.table[id];
        let changes = symbol.value.as_ref().is_some_and(|old| *old != value);
        match symbol.kind {
            SymbolKind::Label if changes => {
                let message = format!("{name} is a label, so it cannot be given another value");
                return Err(Diagnostic::error(span, message));
            }
            SymbolKind::External => symbol.kind = SymbolKind::Equate,
            _ => {}
        }
        symbol.redefined |= changes;
        symbol.global |= global;
        symbol.value = Some(value);
        self.places[id] = span;
        Ok(id)
    }

    /// Makes a name global, if the module turns out to define or use it.
    pub fn declare(&mut self, name: Word, declaration: Declaration) {
        self.declared.insert((name, declaration));
    }

    pub fn is_declared_external(&self, id: SymbolId) -> bool {
        self.declared
            .contains(&(Word::new(&self.table[id].name), Declaration::External))
    }

    pub fn apply_declarations(&mut self) {
        for (name, declaration) in &self.declared {
            if let Some(&id) = self.by_name.get(name) {
                self.table[id].global = true;
                self.table[id].weak |= *declaration == Declaration::Weak;
            }
        }
    }
}

fn check_name(name: Word, span: Span) -> Parsed<()> {
    let fault = if name.starts_with_digit() {
        "starts with a digit"
    } else if name.register().is_some() {
        "is a register"
    } else if name.bytes() == b"." {
        "is the location counter"
    } else {
        return Ok(());
    };
    Err(Diagnostic::error(
        span,
        format!("`{name}` {fault}, so it cannot name a symbol"),
    ))
}
