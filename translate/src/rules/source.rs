//! A module's statements as rules see them.

use std::borrow::Cow;
use std::ops::Range;

use vaxeq_vax::asm::{
    Assembly, Expr, Operand, Piece, Statement, StatementKind, TextForm, Unit, Unknown,
    split_operands, split_statement,
};
use vaxeq_vax::isa::DataType;
use vaxeq_vax::object::SymbolId;

/// The numbers are part of the record form, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Empty = 0,
    Instruction = 1,
    Data = 2,
    Equate = 3,
    Macro = 4,
    Directive = 5,
    /// Its operator is one that nothing defines.
    Unknown = 6,
}

impl Class {
    pub fn name(self) -> &'static str {
        [
            "empty",
            "instruction",
            "data",
            "equate",
            "macro",
            "directive",
            "unknown",
        ][self as usize]
    }
}

#[derive(Clone, Copy)]
pub struct Source<'a>(pub &'a Assembly);

impl<'a> Source<'a> {
    pub fn statement(self, index: usize) -> &'a Statement {
        &self.0.statements[index]
    }

    fn unknown(self, index: usize) -> Option<&'a Unknown> {
        let found = self
            .0
            .unknown
            .binary_search_by_key(&index, |each| each.statement);
        found.ok().map(|at| &self.0.unknown[at])
    }

    pub fn class(self, index: usize) -> Class {
        match self.statement(index).kind {
            _ if self.unknown(index).is_some() => Class::Unknown,
            StatementKind::Empty => Class::Empty,
            StatementKind::Instruction(_) | StatementKind::Specifiers { .. } => Class::Instruction,
            StatementKind::Data { .. }
            | StatementKind::Block { .. }
            | StatementKind::Text { .. }
            | StatementKind::Packed { .. } => Class::Data,
            StatementKind::Equate { .. } => Class::Equate,
            StatementKind::MacroCall(_) => Class::Macro,
            _ => Class::Directive,
        }
    }

    /// The opcode, directive or macro, in its standard spelling; `=` for an equate.
    pub fn operator(self, index: usize) -> Cow<'a, str> {
        Cow::Borrowed(match &self.statement(index).kind {
            _ if let Some(unknown) = self.unknown(index) => &unknown.name,
            StatementKind::Empty => "",
            StatementKind::Specifiers { .. } => {
                return self.written(index).0.into();
            }
            StatementKind::Instruction(instruction) => instruction.opcode.mnemonic(),
            StatementKind::Data { unit, .. } => directives(*unit)[0],
            StatementKind::Block { unit, .. } => directives(*unit)[1],
            StatementKind::Text {
                form: TextForm::Plain,
                ..
            } => ".ASCII",
            StatementKind::Text {
                form: TextForm::Terminated,
                ..
            } => ".ASCIZ",
            StatementKind::Text {
                form: TextForm::Counted,
                ..
            } => ".ASCIC",
            StatementKind::Text {
                form: TextForm::Described,
                ..
            } => ".ASCID",
            StatementKind::Packed { .. } => ".PACKED",
            StatementKind::Equate { .. } => "=",
            StatementKind::Entry { .. } => ".ENTRY",
            StatementKind::Psect => ".PSECT",
            StatementKind::Align { .. } => ".ALIGN",
            StatementKind::Origin { .. } => ".=",
            StatementKind::MacroCall(call) => &call.name,
            StatementKind::Directive(name) => name,
        })
    }

    fn written(self, index: usize) -> (String, Vec<Vec<u8>>) {
        split_statement(self.0.sources.bytes(self.statement(index).span))
    }

    /// As written; a macro's in the order of its formals, and a string directive's characters.
    pub fn operands(self, index: usize) -> Vec<Vec<u8>> {
        match &self.statement(index).kind {
            _ if let Some(unknown) = self.unknown(index) => unknown.arguments.clone(),
            StatementKind::Empty => Vec::new(),
            StatementKind::MacroCall(call) => call.arguments.clone(),
            StatementKind::Equate { value, .. } | StatementKind::Origin { target: value } => {
                split_operands(self.0.sources.bytes(value.span))
            }
            StatementKind::Text { pieces, .. } => {
                let bytes = pieces.iter().flat_map(|piece| match piece {
                    Piece::Characters(characters) => characters.clone(),
                    Piece::Byte(byte) => vec![byte.value.absolute().unwrap_or(0) as u8],
                });
                vec![bytes.collect()]
            }
            _ => {
                let (operator, mut operands) = self.written(index);
                // It is a MOVL whose first operand is not written.
                if operator == "POPL" {
                    operands.insert(0, b"(SP)+".into());
                }
                operands
            }
        }
    }

    /// The operand of an instruction that is written at this position.
    pub fn operand(self, index: usize, position: usize) -> Option<&'a Operand> {
        let operands = match &self.statement(index).kind {
            StatementKind::Instruction(instruction) => &instruction.operands,
            StatementKind::Specifiers { operands, .. } => operands,
            _ => return None,
        };
        match self.unknown(index) {
            Some(unknown) => operands.get(unknown.positions.binary_search(&position).ok()?),
            None => operands.get(position),
        }
    }

    /// Whether it gives a symbol its only value, and that is made of numbers alone.
    pub fn is_constant(self, index: usize) -> bool {
        matches!(&self.statement(index).kind, StatementKind::Equate { symbol, value }
            if is_plain(&value.tree) && !self.0.module.symbols[*symbol].redefined)
    }

    pub fn psect(self, index: usize) -> &'a str {
        &self.0.module.psects[self.statement(index).psect].name
    }

    pub fn labels(self, index: usize) -> impl Iterator<Item = &'a str> {
        let labels = self.statement(index).labels.iter();
        labels.map(|&label| self.0.module.symbols[label].name.as_str())
    }

    pub fn comment(self, index: usize) -> &'a [u8] {
        self.statement(index)
            .comment
            .map_or(&[], |span| self.0.sources.bytes(span).trim_ascii())
    }

    pub fn line(self, index: usize) -> u32 {
        self.0.sources.position(self.statement(index).span).line
    }

    /// The symbol that an equate assigns, or else the statement's first label.
    pub fn symbol(self, index: usize) -> Option<SymbolId> {
        match self.statement(index).kind {
            StatementKind::Equate { symbol, .. } => Some(symbol),
            _ => self.statement(index).labels.first().copied(),
        }
    }

    /// The value of an equate, or the count of a block, if it is a number.
    pub fn value(self, index: usize) -> Option<i32> {
        match &self.statement(index).kind {
            StatementKind::Equate { value, .. } | StatementKind::Block { count: value, .. } => {
                value.value.absolute()
            }
            _ => None,
        }
    }

    /// The statements that a macro call expands to, at any depth. They follow it.
    pub fn expansion(self, index: usize) -> Range<usize> {
        let inside = self.0.statements[index + 1..]
            .iter()
            .take_while(|inner| inner.call >= Some(index));
        index + 1..index + 1 + inside.count()
    }

    /// For each statement, whether it comes from inside a system macro.
    pub fn system_flags(self) -> Vec<bool> {
        let mut flags: Vec<bool> = Vec::with_capacity(self.0.statements.len());
        for statement in &self.0.statements {
            let is_systems = |call: usize| flags[call] || self.statement(call).calls_system_macro();
            flags.push(statement.call.is_some_and(is_systems));
        }
        flags
    }
}

/// The directive that stores a unit, and the one that reserves it.
fn directives(unit: Unit) -> [&'static str; 2] {
    match (unit, unit.data_type()) {
        (Unit::Address, _) => [".ADDRESS", ".BLKA"],
        (Unit::Signed(_), DataType::Byte) => [".SIGNED_BYTE", ".BLKB"],
        (Unit::Signed(_), _) => [".SIGNED_WORD", ".BLKW"],
        (_, DataType::Byte) => [".BYTE", ".BLKB"],
        (_, DataType::Word) => [".WORD", ".BLKW"],
        (_, DataType::Long) => [".LONG", ".BLKL"],
        (_, DataType::Quad) => [".QUAD", ".BLKQ"],
        (_, DataType::Octa) => [".OCTA", ".BLKO"],
        (_, DataType::F) => [".F_FLOATING", ".BLKF"],
        (_, DataType::D) => [".D_FLOATING", ".BLKD"],
        (_, DataType::G) => [".G_FLOATING", ".BLKG"],
        (_, DataType::H) => [".H_FLOATING", ".BLKH"],
    }
}

/// Whether an expression has no label or location counter in it.
fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Here(_) => false,
        Expr::Symbol(_, value) => value.absolute().is_some(),
        Expr::Negate(term) | Expr::Complement(term) => is_plain(term),
        Expr::Binary(_, terms) => terms.iter().all(is_plain),
        _ => true,
    }
}
