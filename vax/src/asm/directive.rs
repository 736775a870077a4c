//! The directives that describe the module: its name, entry points, symbols and options.

use super::assembler::Assembler;
use super::cursor::Cursor;
use super::macros::keyword_arguments;
use super::symbols::Declaration;
use super::word::{Word, is_word_byte};
use super::{Expr, Expression, Item, Parsed, StatementKind, Unit};
use crate::diagnostic::{Diagnostic, Severity};
use crate::isa::DataType;
use crate::object::{Operator, SymbolId, Value};
use crate::source::Span;

/// The registers that a procedure may ask to have saved.
const SAVED_REGISTERS: std::ops::RangeInclusive<u8> = 2..=11;

impl Assembler<'_> {
    /// `.TITLE`
    pub fn title(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let text = cursor.free_text();
        let name = text
            .split(|&byte| !is_word_byte(byte))
            .next()
            .unwrap_or_default();
        if !name.is_empty() {
            self.title = Word::new(name).to_string();
        }
        Ok(())
    }

    /// `.IDENT`
    pub fn ident(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        match cursor.delimited() {
            Ok(text) => self.ident = String::from_utf8_lossy(text).to_ascii_uppercase(),
            Err(fault) => self.report(Diagnostic {
                severity: Severity::Warning,
                ..fault
            }),
        }
        cursor.free_text();
        Ok(())
    }

    /// `.END`
    pub fn end(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        self.ended = true;
        if is_word_byte(cursor.peek()) {
            self.transfer = Some(self.expression(cursor)?);
        }
        cursor.free_text();
        Ok(())
    }

    /// `.ENTRY`
    pub fn entry(
        &mut self,
        cursor: &mut Cursor,
        labels: &mut Vec<SymbolId>,
    ) -> Parsed<StatementKind> {
        let (name, span) = cursor.name("the procedure's name")?;
        labels.extend(self.label(name, span, true));
        cursor.eat(b',');
        let mask = self.optional_expression(cursor)?;
        self.advance(2, span)?;
        Ok(StatementKind::Entry { mask })
    }

    /// `.CALL_ENTRY`: on a VAX, a mask of the `PRESERVE` registers, under any `LABEL`.
    pub fn call_entry(
        &mut self,
        cursor: &mut Cursor,
        labels: &mut Vec<SymbolId>,
    ) -> Parsed<StatementKind> {
        const PARAMETERS: [&str; 8] = [
            "MAX_ARGS",
            "HOME_ARGS",
            "QUAD_ARGS",
            "INPUT",
            "OUTPUT",
            "SCRATCH",
            "PRESERVE",
            "LABEL",
        ];
        let start = cursor.mark();
        let [.., preserve, label] = keyword_arguments(cursor, &self.symbols, PARAMETERS)?;
        let span = cursor.span_from(start);
        if !label.is_empty() {
            labels.extend(self.label(Word::new(label), span, true));
        }
        let names = preserve.split(|&byte| !is_word_byte(byte));
        let registers = names.filter_map(|name| Word::new(name).register());
        let saved = registers.filter(|register| SAVED_REGISTERS.contains(register));
        let mask = saved.fold(0, |mask, register| mask | 1 << register);
        self.advance(2, span)?;
        Ok(StatementKind::Entry {
            mask: Expression::new(Expr::Mask(mask), span),
        })
    }

    /// `.MASK`
    pub fn mask(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let (name, span) = cursor.name("a procedure's name")?;
        let symbol = self.symbols.intern(name, span);
        let mut tree = Expr::Symbol(symbol, Value::EntryMask(symbol));
        if cursor.eat(b',') {
            tree = Expr::Binary(
                Operator::Or,
                Box::new([tree, self.expression(cursor)?.tree]),
            );
        }
        self.advance(2, span)?;
        let items = vec![Item {
            value: Expression::new(tree, span),
            repeat: None,
        }];
        Ok(StatementKind::Data {
            unit: Unit::Plain(DataType::Word),
            items,
        })
    }

    /// `.GLOBAL`, `.EXTERNAL` and `.WEAK`.
    pub fn declare(&mut self, cursor: &mut Cursor, declaration: Declaration) -> Parsed<()> {
        for (name, span) in cursor.names("a symbol")? {
            self.count_part(span)?;
            self.symbols.declare(name, declaration);
            // Declared among code or data, it is a reference even if nothing uses it.
            if !self.sections.defines_only_symbols() {
                self.symbols.intern(name, span);
            }
        }
        Ok(())
    }

    /// `.ENABLE` and `.DISABLE`.
    pub fn enable(&mut self, cursor: &mut Cursor, on: bool) -> Parsed<()> {
        for (option, span) in cursor.names("an option")? {
            match option.as_str() {
                "ABSOLUTE" | "AMA" => self.settings.absolute_addressing = on,
                "GLOBAL" | "GBL" => self.settings.undefined_is_external = on,
                "TRUNCATION" | "FPT" => self.settings.truncate_floats = on,
                "LOCAL_BLOCK" | "LSB" => {
                    self.symbols.scope.held = on;
                    if on {
                        self.symbols.start_block();
                    }
                }
                "DEBUG" | "DBG" | "SUPPRESSION" | "SUP" | "TRACEBACK" | "TBK" | "VECTOR" => {}
                // The Alpha compiler's own.
                "FLAGGING" | "OVERFLOW" | "QUADWORD" => {}
                _ => {
                    return Err(Diagnostic::error(
                        span,
                        format!("there is no option {option}"),
                    ));
                }
            }
        }
        Ok(())
    }

    /// `.DEFAULT`
    pub fn default_displacement(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let before = *cursor;
        if cursor.word().bytes() != b"DISPLACEMENT" {
            return Err(before.expected("DISPLACEMENT"));
        }
        cursor.eat(b',');
        let before = *cursor;
        self.settings.displacement = match cursor.word().bytes() {
            b"BYTE" => 1,
            b"WORD" => 2,
            b"LONG" => 4,
            _ => return Err(before.expected("BYTE, WORD or LONG")),
        };
        Ok(())
    }

    /// `.PRINT`, `.WARN` and `.ERROR`: the message is a value, unless zero, and the comment.
    pub fn message(&mut self, cursor: &mut Cursor, span: Span, severity: Severity) -> Parsed<()> {
        let mut parts = Vec::new();
        if cursor.peek() == b'"' {
            parts.push(String::from_utf8_lossy(cursor.delimited()?).into_owned());
        } else {
            let value = self.optional_expression(cursor)?.value.as_offset();
            parts.extend(
                value
                    .filter(|&value| value != 0)
                    .map(|value| value.to_string()),
            );
        }
        cursor.skip_operands();
        let mut ahead = *cursor;
        ahead.next_line();
        let comment = ahead.comment.map(|comment| self.sources.text(comment));
        parts.extend(comment.map(|text| text.trim().trim_end_matches(';').trim_end().to_owned()));
        if parts.is_empty() {
            parts.push(format!("{} was reached", self.sources.text(span)));
        }
        self.report(Diagnostic::new(severity, span, parts.join(" ")));
        Ok(())
    }
}
