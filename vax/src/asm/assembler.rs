//! The first pass: its state, and how one statement is taken apart.

use rustc_hash::FxHashMap;

use super::conditional::Conditionals;
use super::cursor::{Cursor, is_blank};
use super::input::Frame;
use super::instruction::UserOpcode;
use super::limits::{Budget, MAX_DIAGNOSTICS, Resource};
use super::macros::{Macros, OpenBlock};
use super::operators::{self, Action};
use super::sections::Sections;
use super::symbols::Symbols;
use super::word::Word;
use super::{
    Assembly, Expression, Options, Parsed, Signatures, Statement, StatementKind, Unknown, emit,
    resolve,
};
use crate::diagnostic::{Diagnostic, Report, Severity};
use crate::object::{Module, SymbolId};
use crate::source::{Sources, Span};

pub(super) struct Assembler<'a> {
    pub sources: Sources,
    pub statements: Vec<Statement>,
    pub diagnostics: Vec<Diagnostic>,
    pub symbols: Symbols,
    pub sections: Sections,
    pub macros: Macros<'a>,
    pub conditionals: Conditionals,
    pub user_opcodes: FxHashMap<Word, UserOpcode>,
    pub signatures: Option<&'a Signatures>,
    pub unknown: Vec<Unknown>,
    pub settings: Settings,
    /// The files and expansions being read, innermost last.
    pub frames: Vec<Frame>,
    /// A definition or repeat block whose body starts on the next line.
    pub open_block: Option<OpenBlock>,
    pub title: String,
    pub ident: String,
    pub transfer: Option<Expression>,
    /// Whether `.END` has been read.
    pub ended: bool,
    /// Whether a limit was passed, after which nothing more is read or reported.
    pub abandoned: bool,
    budget: Budget,
}

/// What `.ENABLE`, `.DISABLE` and `.DEFAULT` set.
pub(super) struct Settings {
    pub absolute_addressing: bool,
    pub truncate_floats: bool,
    pub undefined_is_external: bool,
    /// The width of a relative operand whose target is not known yet.
    pub displacement: u8,
}

impl<'a> Assembler<'a> {
    pub fn new(options: &Options<'a>) -> Self {
        Self {
            sources: Sources::default(),
            statements: Vec::new(),
            diagnostics: Vec::new(),
            symbols: Symbols::with_defines(options.defines),
            sections: Sections::new(),
            macros: Macros::new(options.find_library),
            conditionals: Conditionals::default(),
            user_opcodes: FxHashMap::default(),
            signatures: options.signatures,
            unknown: Vec::new(),
            settings: Settings {
                absolute_addressing: false,
                truncate_floats: false,
                undefined_is_external: true,
                displacement: 4,
            },
            frames: Vec::new(),
            open_block: None,
            title: ".MAIN.".to_owned(),
            ident: "0".to_owned(),
            transfer: None,
            ended: false,
            abandoned: false,
            budget: Budget::default(),
        }
    }

    pub fn report(&mut self, diagnostic: Diagnostic) {
        if self.abandoned {
            return;
        }
        if self.diagnostics.len() < MAX_DIAGNOSTICS {
            self.diagnostics.push(diagnostic);
        } else if diagnostic.severity == Severity::Error {
            let message = format!("more than {MAX_DIAGNOSTICS} messages; assembly stops here");
            self.abandon(Diagnostic::error(diagnostic.span, message));
        }
    }

    /// Reports an error that ends the assembly.
    pub fn abandon(&mut self, diagnostic: Diagnostic) -> Diagnostic {
        if !std::mem::replace(&mut self.abandoned, true) {
            self.diagnostics.push(diagnostic.clone());
        }
        diagnostic
    }

    pub fn spend(&mut self, resource: Resource, amount: u64, span: Span) -> Parsed<()> {
        let spent = self.budget.spend(resource, amount);
        spent.map_err(|message| self.abandon(Diagnostic::error(span, message)))
    }

    /// Counts an operand or term. Those written out in a file are bounded by its size.
    pub fn count_part(&mut self, span: Span) -> Parsed<()> {
        self.spend(Resource::Parts, u64::from(self.frames.len() > 1), span)
    }

    /// Assembles the statement at the cursor, and leaves the cursor on the line after it.
    pub fn statement(&mut self, cursor: &mut Cursor) {
        let start = cursor.mark();
        let (psect, offset) = self.sections.position();
        let call = self.frames.last().and_then(|frame| frame.call);
        let mut labels = Vec::new();
        let parsed = self
            .labels_and_operation(cursor, &mut labels)
            .and_then(|kind| {
                if cursor.at_end() {
                    Ok(kind)
                } else {
                    Err(cursor.expected("the end of the statement"))
                }
            });
        let kind = parsed.unwrap_or_else(|error| {
            self.report(error);
            cursor.skip_operands();
            StatementKind::Empty
        });
        let span = cursor.span_from(start);
        cursor.next_line();
        let comment = cursor.comment;
        let (psect, offset, size) = match (&kind, self.sections.position()) {
            (StatementKind::Psect, (psect, offset)) => (psect, offset, 0),
            (_, (_, end)) => (psect, offset, end.saturating_sub(offset)),
        };
        let is_bare =
            matches!(kind, StatementKind::Empty) && labels.is_empty() && comment.is_none();
        if !is_bare || self.frames.len() == 1 {
            self.statements.push(Statement {
                labels,
                psect,
                offset,
                size,
                span,
                comment,
                call,
                kind,
            });
        }
    }

    fn labels_and_operation(
        &mut self,
        cursor: &mut Cursor,
        labels: &mut Vec<SymbolId>,
    ) -> Parsed<StatementKind> {
        while !cursor.at_end() {
            let (word, span) = cursor.name("a label, instruction, directive or macro")?;
            // In `.ASCII :text:` the colon is a delimiter.
            let spaced = is_blank(cursor.peek_adjacent());
            let is_directive =
                || spaced && word.bytes()[0] == b'.' && operators::find(&word).is_some();
            match cursor.peek() {
                b':' if !is_directive() => {
                    cursor.advance();
                    let global = cursor.eat(b':');
                    self.count_part(span)?;
                    labels.extend(self.label(word, span, global));
                }
                b'=' if !is_directive() => return self.assignment(word, span, cursor),
                _ if word.bytes() == b".IIF" => {
                    if !self.immediate_condition(cursor)? {
                        return Ok(StatementKind::Directive(".IIF"));
                    }
                }
                _ => return self.operation(word, span, cursor, labels),
            }
        }
        Ok(StatementKind::Empty)
    }

    /// Defines a label here. A fault is reported at once, so that the rest of the line is read.
    pub fn label(&mut self, name: Word, span: Span, global: bool) -> Option<SymbolId> {
        let defined =
            self.symbols
                .define_label(name, span, self.sections.here(), global, &self.sources);
        defined.map_err(|error| self.report(error)).ok()
    }

    fn assignment(&mut self, name: Word, span: Span, cursor: &mut Cursor) -> Parsed<StatementKind> {
        cursor.advance();
        let global = cursor.eat(b'=');
        let value = self.expression(cursor)?;
        if name.bytes() == b"." {
            return self.set_origin(value);
        }
        let symbol = self
            .symbols
            .assign(name, span, value.value.clone(), global)?;
        Ok(StatementKind::Equate { symbol, value })
    }

    /// Looks an operator up in the manual's order: macros, `.OPDEF`, built in, libraries.
    fn operation(
        &mut self,
        name: Word,
        span: Span,
        cursor: &mut Cursor,
        labels: &mut Vec<SymbolId>,
    ) -> Parsed<StatementKind> {
        if let Some(definition) = self.macros.defined(&name) {
            return self.call_macro(&definition, span, cursor);
        }
        if let Some(opcode) = self.user_opcodes.get(&name) {
            return self.user_instruction(&opcode.clone(), name, span, cursor);
        }
        match operators::find(&name) {
            Some((_, Action::Instruction(opcode))) => self.instruction(opcode, span, cursor),
            Some((_, Action::Statement(read))) => read(self, cursor),
            Some((_, Action::Entry(read))) => read(self, cursor, labels),
            Some((name, Action::Control(read))) => {
                read(self, cursor, span).map(|()| StatementKind::Directive(name))
            }
            Some((name, Action::Ignore)) => {
                cursor.skip_operands();
                Ok(StatementKind::Directive(name))
            }
            None => match self.macros.load(name, span)? {
                Some(definition) => self.call_macro(&definition, span, cursor),
                None => self.unknown_operator(name, span, cursor),
            },
        }
    }

    /// Runs the second pass, unless the first was abandoned.
    pub fn finish(mut self) -> Result<Assembly, Report> {
        let mut psects = Vec::new();
        if !self.abandoned {
            resolve::resolve(&mut self);
            psects = self.sections.take_psects();
            for error in emit::emit(&self.statements, &mut psects) {
                self.report(error);
            }
        }
        let Self {
            sources,
            statements,
            mut diagnostics,
            ..
        } = self;
        diagnostics.sort_by_cached_key(|each| sources.in_file(each.span).start);
        diagnostics.dedup();
        if diagnostics
            .iter()
            .any(|each| each.severity == Severity::Error)
        {
            return Err(Report {
                sources,
                diagnostics,
            });
        }
        let module = Module {
            name: self.title,
            ident: self.ident,
            psects,
            symbols: self.symbols.table,
            transfer: self.transfer.map(|transfer| transfer.value),
        };
        Ok(Assembly {
            module,
            sources,
            statements,
            warnings: diagnostics,
            unknown: self.unknown,
        })
    }
}
