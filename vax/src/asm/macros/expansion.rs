//! Defines and calls macros, and runs repeat blocks.

use std::rc::Rc;

use super::arguments::{self, argument};
use super::definition::{self, Definition, Formals};
use super::template::Template;
use crate::asm::assembler::Assembler;
use crate::asm::cursor::Cursor;
use crate::asm::input::Frame;
use crate::asm::limits::Resource;
use crate::asm::word::Word;
use crate::asm::{MacroCall, Parsed, Statement, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// A block whose first line has been read.
pub(in crate::asm) struct OpenBlock {
    span: Span,
    is_macro: bool,
    /// `None` if that line was faulty, so that the body is only passed over.
    purpose: Option<Purpose>,
}

enum Purpose {
    Define(Word, Formals),
    Repeat(u32),
    ForEach(Word, Vec<Vec<u8>>),
}

/// The rounds of a repeat block that are still to come.
pub(in crate::asm) enum Repeats {
    None,
    Times {
        left: u32,
        block: Span,
    },
    ForEach {
        body: Template,
        values: std::vec::IntoIter<Vec<u8>>,
        block: Span,
    },
}

impl Assembler<'_> {
    fn open(&mut self, span: Span, is_macro: bool, purpose: Parsed<Purpose>) -> Parsed<()> {
        let block = self.open_block.insert(OpenBlock {
            span,
            is_macro,
            purpose: None,
        });
        block.purpose = Some(purpose?);
        Ok(())
    }

    /// `.MACRO`
    pub fn open_macro(&mut self, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        let header = definition::header(cursor, &self.symbols);
        self.open(
            span,
            true,
            header.map(|(name, formals)| Purpose::Define(name, formals)),
        )
    }

    /// `.REPEAT`
    pub fn open_repeat(&mut self, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        let count = self.constant(cursor);
        self.open(
            span,
            false,
            count.map(|(count, _)| Purpose::Repeat(count.max(0).unsigned_abs())),
        )
    }

    /// `.IRP`
    pub fn open_irp(&mut self, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        let purpose = self.formal_and_string(cursor).and_then(|(formal, list)| {
            let values = arguments::list(&mut Cursor::new(&list, 0, 0), &self.symbols);
            let mut values = values.map_err(|error| Diagnostic { span, ..error })?;
            cursor.eat(b',');
            values.extend(arguments::list(cursor, &self.symbols)?);
            Ok(Purpose::ForEach(formal, values))
        });
        self.open(span, false, purpose)
    }

    /// `.IRPC`
    pub fn open_irpc(&mut self, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        let purpose = self.formal_and_string(cursor).map(|(formal, string)| {
            Purpose::ForEach(formal, string.into_iter().map(|byte| vec![byte]).collect())
        });
        self.open(span, false, purpose)
    }

    fn formal_and_string(&mut self, cursor: &mut Cursor) -> Parsed<(Word, Vec<u8>)> {
        let (formal, span) = cursor.name("a formal argument")?;
        cursor.eat(b',');
        let string = argument(cursor, &self.symbols)?.text;
        self.spend(Resource::Parts, string.len() as u64 / 2, span)?;
        Ok((formal, string))
    }

    /// Reads the body of the block that was just opened, and defines or starts it.
    pub fn close_block(
        &mut self,
        block: OpenBlock,
        text: &[u8],
        cursor: &mut Cursor,
    ) -> Parsed<()> {
        let Some(body) = definition::body(text, cursor, block.is_macro) else {
            let closer = if block.is_macro { ".ENDM" } else { ".ENDR" };
            self.ended = self.frames.len() == 1;
            return Err(Diagnostic::error(
                block.span,
                format!("this block has no {closer}"),
            ));
        };
        // A repeat block stands for all its lines, unless its first was rewritten elsewhere.
        let last_line = cursor.span_from(cursor.at - 1).start;
        let span = Span {
            end: block.span.end.max(last_line),
            ..block.span
        };
        match block.purpose {
            Some(Purpose::Define(name, formals)) => {
                let body = Template::new(body, &formals);
                self.macros.define(Definition {
                    name,
                    formals,
                    body,
                    system: self.in_system_macro(),
                });
                Ok(())
            }
            Some(Purpose::Repeat(count @ 1..)) if !body.is_empty() => {
                let text = self.add_expansion(&body, span)?;
                self.next_round(body.into(), text, count, span)
            }
            Some(Purpose::ForEach(formal, values)) => {
                let body = Template::new(body, &Formals::named([formal]));
                self.next_value(body, values.into_iter(), span)
            }
            _ => Ok(()),
        }
    }

    fn in_system_macro(&self) -> bool {
        let call = self.frames.last().and_then(|frame| frame.call);
        let statement = call.and_then(|call| self.statements.get(call));
        statement.is_some_and(Statement::calls_system_macro)
    }

    /// Starts the next round of a frame that has been read to its end, if it has one.
    pub fn repeat(&mut self, frame: Frame) -> Parsed<()> {
        match frame.repeats {
            Repeats::Times {
                left: left @ 1..,
                block,
            } => self.next_round(frame.text, frame.span, left, block),
            Repeats::ForEach {
                body,
                values,
                block,
            } => self.next_value(body, values, block),
            _ => Ok(()),
        }
    }

    /// Starts the first of `rounds` readings of a body, which lies at `span` in the sources.
    fn next_round(&mut self, body: Rc<[u8]>, span: Span, rounds: u32, block: Span) -> Parsed<()> {
        self.spend(Resource::Text, body.len() as u64, block)?;
        let left = rounds - 1;
        self.push_frame(body, span, Repeats::Times { left, block });
        Ok(())
    }

    fn next_value(
        &mut self,
        body: Template,
        mut values: std::vec::IntoIter<Vec<u8>>,
        block: Span,
    ) -> Parsed<()> {
        if let Some(value) = values.next() {
            let (text, span) = self.expand(&body, &[value], block)?;
            self.push_frame(
                text.into(),
                span,
                Repeats::ForEach {
                    body,
                    values,
                    block,
                },
            );
        }
        Ok(())
    }

    fn expand(
        &mut self,
        body: &Template,
        values: &[Vec<u8>],
        call: Span,
    ) -> Parsed<(Vec<u8>, Span)> {
        self.spend(Resource::Text, body.size(values), call)?;
        let text = body.fill(values);
        let span = self.add_expansion(&text, call)?;
        Ok((text, span))
    }

    /// Reads a call's arguments, and makes its expansion the next text to be read.
    pub fn call_macro(
        &mut self,
        definition: &Definition,
        name: Span,
        cursor: &mut Cursor,
    ) -> Parsed<StatementKind> {
        let start = cursor.at;
        let mut actuals = arguments::actuals(cursor, &self.symbols, &definition.formals)?;
        let operands = cursor.span_from(start);
        let call = if operands.range().is_empty() {
            name
        } else {
            Span {
                end: operands.end,
                ..name
            }
        };
        self.spend(Resource::Parts, actuals.values.len() as u64 / 2, call)?;
        for (value, formal) in actuals.values.iter_mut().zip(&definition.formals.list) {
            if value.is_empty() && formal.creates_label {
                *value = self.macros.create_label();
            } else if value.is_empty() {
                self.spend(Resource::Text, formal.default.len() as u64, call)?;
                value.clone_from(&formal.default);
            }
        }
        let (text, span) = self.expand(&definition.body, &actuals.values, call)?;
        let statement = self.statements.len();
        let frame = self.push_frame(text.into(), span, Repeats::None);
        frame.call = Some(statement);
        frame.argument_count = Some(actuals.positional);
        Ok(StatementKind::MacroCall(MacroCall {
            name: definition.name.to_string(),
            arguments: actuals.values,
            system: definition.system,
        }))
    }

    /// `.MEXIT`
    pub fn exit_expansion(&mut self, span: Span) -> Parsed<()> {
        let [_, .., innermost] = &mut self.frames[..] else {
            return Err(Diagnostic::error(
                span,
                ".MEXIT is outside any macro or repeat block",
            ));
        };
        innermost.exited = true;
        Ok(())
    }
}
