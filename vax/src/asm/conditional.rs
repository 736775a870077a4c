//! Conditional assembly: `.IF` blocks, their subconditionals, and `.IIF`.

use super::Parsed;
use super::assembler::Assembler;
use super::cursor::{Cursor, is_blank};
use super::macros::{Argument, argument};
use crate::diagnostic::Diagnostic;
use crate::source::Span;

/// Which outcome of a block's test assembles the lines that follow.
#[derive(Clone, Copy)]
pub(super) enum Arm {
    True,
    False,
    Both,
}

struct Block {
    span: Span,
    /// `None` if the test was not made, so that every arm is skipped.
    outcome: Option<bool>,
    arm: Arm,
}

#[derive(Default)]
pub(super) struct Conditionals {
    open: Vec<Block>,
}

impl Conditionals {
    pub fn depth(&self) -> usize {
        self.open.len()
    }

    pub fn is_skipping(&self) -> bool {
        self.open.last().is_some_and(|block| {
            !matches!(
                (block.outcome, block.arm),
                (Some(true), Arm::True) | (Some(false), Arm::False) | (Some(_), Arm::Both)
            )
        })
    }

    /// Passes a line that is not assembled, minding only the directives that end the skipping.
    pub fn skip_line(&mut self, cursor: &mut Cursor) {
        let directive = cursor.directive_ahead().unwrap_or_default();
        match directive.bytes() {
            b".IF" => {
                let span = cursor.span_from(cursor.at);
                self.open.push(Block {
                    span,
                    outcome: None,
                    arm: Arm::True,
                });
            }
            b".ENDC" => self.close_to(self.depth() - 1),
            b".IF_FALSE" | b".IFF" | b".ELSE" => self.set_arm(Arm::False),
            b".IF_TRUE" | b".IFT" => self.set_arm(Arm::True),
            b".IF_TRUE_FALSE" | b".IFTF" => self.set_arm(Arm::Both),
            _ => {}
        }
        cursor.next_line();
    }

    fn set_arm(&mut self, arm: Arm) {
        if let Some(block) = self.open.last_mut() {
            block.arm = arm;
        }
    }

    /// `.IF_TRUE`, `.IF_FALSE` and `.IF_TRUE_FALSE`.
    pub fn switch(&mut self, arm: Arm, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        self.require_block(cursor, span)?;
        self.set_arm(arm);
        Ok(())
    }

    /// `.ENDC`
    pub fn close(&mut self, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        self.require_block(cursor, span)?;
        self.open.pop();
        Ok(())
    }

    /// Programmers often repeat the condition after these directives, where it means nothing.
    fn require_block(&self, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        cursor.free_text();
        if self.open.is_empty() {
            Err(Diagnostic::error(span, "no .IF is open"))
        } else {
            Ok(())
        }
    }

    pub fn close_to(&mut self, depth: usize) {
        self.open.truncate(depth);
    }

    /// An error for the outermost block that is still open.
    pub fn close_all(&mut self) -> Option<Diagnostic> {
        let outermost = self.open.drain(..).next()?;
        Some(Diagnostic::error(outermost.span, "this .IF has no .ENDC"))
    }
}

impl Assembler<'_> {
    /// `.IF`
    pub fn open_conditional(&mut self, cursor: &mut Cursor, span: Span) -> Parsed<()> {
        let outcome = self.condition(cursor);
        cursor.skip_operands();
        let block = Block {
            span,
            outcome: outcome.as_ref().ok().copied(),
            arm: Arm::True,
        };
        self.conditionals.open.push(block);
        outcome.map(drop)
    }

    /// `.IIF`: if the condition holds, the cursor is left at the statement.
    pub fn immediate_condition(&mut self, cursor: &mut Cursor) -> Parsed<bool> {
        let holds = self.condition(cursor)?;
        cursor.eat(b',');
        if !holds {
            cursor.skip_operands();
        }
        Ok(holds)
    }

    fn condition(&mut self, cursor: &mut Cursor) -> Parsed<bool> {
        let (test, span) = cursor.name("a condition")?;
        cursor.eat(b',');
        Ok(match test.as_str() {
            "EQUAL" | "EQ" => self.tested_value(cursor)? == 0,
            "NOT_EQUAL" | "NE" => self.tested_value(cursor)? != 0,
            "GREATER" | "GT" => self.tested_value(cursor)? > 0,
            "LESS_EQUAL" | "LE" => self.tested_value(cursor)? <= 0,
            "LESS_THAN" | "LT" => self.tested_value(cursor)? < 0,
            "GREATER_EQUAL" | "GE" => self.tested_value(cursor)? >= 0,
            "DEFINED" | "DF" => self.symbols_are(cursor, true)?,
            "NOT_DEFINED" | "NDF" => self.symbols_are(cursor, false)?,
            "BLANK" | "B" => self.is_blank(cursor)?,
            "NOT_BLANK" | "NB" => !self.is_blank(cursor)?,
            "IDENTICAL" | "IDN" => self.are_identical(cursor)?,
            "DIFFERENT" | "DIF" => !self.are_identical(cursor)?,
            _ => {
                return Err(Diagnostic::error(
                    span,
                    format!("there is no condition {test}"),
                ));
            }
        })
    }

    fn tested_value(&mut self, cursor: &mut Cursor) -> Parsed<i32> {
        Ok(self.constant(cursor)?.0)
    }

    /// Tests one symbol, or several joined by `&` and `!`.
    fn symbols_are(&self, cursor: &mut Cursor, defined: bool) -> Parsed<bool> {
        let test = |cursor: &mut Cursor| -> Parsed<bool> {
            let bracketed = cursor.eat(b'<');
            let name = cursor.word();
            if bracketed {
                cursor.expect(b'>')?;
            }
            Ok(self.symbols.value(&name).is_some() == defined)
        };
        let mut holds = test(cursor)?;
        loop {
            if cursor.eat(b'&') {
                holds &= test(cursor)?;
            } else if cursor.eat(b'!') {
                holds |= test(cursor)?;
            } else {
                return Ok(holds);
            }
        }
    }

    fn is_blank(&self, cursor: &mut Cursor) -> Parsed<bool> {
        Ok(argument(cursor, &self.symbols)?
            .text
            .iter()
            .all(|&byte| is_blank(byte)))
    }

    fn are_identical(&self, cursor: &mut Cursor) -> Parsed<bool> {
        let compared = |Argument {
                            mut text,
                            delimited,
                        }| {
            if !delimited {
                text.make_ascii_uppercase();
            }
            text
        };
        let first = compared(argument(cursor, &self.symbols)?);
        cursor.eat(b',');
        Ok(first == compared(argument(cursor, &self.symbols)?))
    }
}
