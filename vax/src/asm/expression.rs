//! Parses expressions. Binary operators have equal priority and apply from left to right.

use super::assembler::Assembler;
use super::constants::{ascii, integer, register_mask};
use super::cursor::Cursor;
use super::float::Decimal;
use super::limits::{MAX_NESTING, Resource};
use super::word::{Word, is_word_byte};
use super::{Expr, Expression, FloatConstant, Parsed};
use crate::diagnostic::Diagnostic;
use crate::isa::DataType;
use crate::object::{Operator, Value};
use crate::source::Span;

/// The letters that make a unary operator after a circumflex.
pub(super) const UNARY_LETTERS: &[u8] = b"ABCDFMOX";

/// What a term inherits from the operators around it.
#[derive(Clone, Copy)]
struct Context {
    radix: u8,
    depth: u32,
}

pub(super) fn too_many_terms(span: Span) -> Diagnostic {
    Diagnostic::error(
        span,
        format!("this value exceeds the limit of {} terms", Value::MAX_TERMS),
    )
}

impl Assembler<'_> {
    /// An expression of 32 bits.
    pub fn expression(&mut self, cursor: &mut Cursor) -> Parsed<Expression> {
        let expression = self.expression_of_any_width(cursor)?;
        if expression.tree.has_wide_term() {
            let message = "only the low 32 bits of this constant are used";
            self.report(Diagnostic::warning(expression.span, message));
        }
        Ok(expression)
    }

    fn expression_of_any_width(&mut self, cursor: &mut Cursor) -> Parsed<Expression> {
        let start = cursor.mark();
        let outermost = Context {
            radix: 10,
            depth: 0,
        };
        let tree = self.terms(cursor, outermost, &mut 0)?;
        let expression = Expression::new(tree, cursor.span_from(start));
        match expression.value.terms() {
            1 => {}
            terms @ ..=Value::MAX_TERMS => {
                self.spend(Resource::Parts, terms.into(), expression.span)?
            }
            _ => return Err(too_many_terms(expression.span)),
        }
        Ok(expression)
    }

    /// An expression that may be left out, and is then zero.
    pub fn optional_expression(&mut self, cursor: &mut Cursor) -> Parsed<Expression> {
        if !cursor.at_item_end() {
            return self.expression(cursor);
        }
        let span = cursor.span_from(cursor.at);
        self.count_part(span)?;
        Ok(Expression::number(0, span))
    }

    /// An expression whose value is needed now.
    pub fn constant(&mut self, cursor: &mut Cursor) -> Parsed<(i32, Expression)> {
        let expression = self.expression(cursor)?;
        let is_address = matches!(expression.value, Value::Relative { .. });
        if let Some(value) = expression.value.as_offset().filter(|_| !is_address) {
            return Ok((value, expression));
        }
        let Some(symbol) = expression.value.find_unknown(&|_| true) else {
            return Err(Diagnostic::error(
                expression.span,
                "this must be a constant, not an address",
            ));
        };
        let name = &self.symbols.table[symbol].name;
        let error = Diagnostic::error(
            expression.span,
            format!("{name} has no value at this point"),
        );
        Err(error.with_help(format!(
            "define it earlier, or pass `--define {name}=VALUE`"
        )))
    }

    /// A value of type `data`: if that is floating, a plain number is converted to it.
    pub fn datum(&mut self, cursor: &mut Cursor, data: DataType) -> Parsed<Expression> {
        if data.is_float() {
            let mut ahead = *cursor;
            let start = ahead.mark();
            if let Some(decimal) = Decimal::read(&mut ahead)
                && (ahead.at_item_end() || ahead.peek() == b'[')
            {
                *cursor = ahead;
                let span = cursor.span_from(start);
                return Ok(Expression::new(self.float(decimal, data, span)?, span));
            }
        }
        if data.size() <= 4 {
            return self.expression(cursor);
        }
        let expression = self.expression_of_any_width(cursor)?;
        if expression.tree.has_wide_term() && expression.tree.whole_constant().is_none() {
            let message = "arithmetic has 32 bits, so a wider constant must stand alone";
            return Err(Diagnostic::error(expression.span, message));
        }
        Ok(expression)
    }

    fn float(&mut self, decimal: Decimal, data: DataType, span: Span) -> Parsed<Expr> {
        self.spend(Resource::Parts, decimal.cost(), span)?;
        let truncate = self.settings.truncate_floats && data == DataType::F;
        let Some(bits) = decimal.encode(data, truncate) else {
            return Err(Diagnostic::error(
                span,
                format!("this is out of range for {data:?} floating"),
            ));
        };
        Ok(Expr::Float(Box::new(FloatConstant {
            text: decimal.text,
            bits,
        })))
    }

    fn terms(&mut self, cursor: &mut Cursor, context: Context, count: &mut u32) -> Parsed<Expr> {
        let mut left = self.term(cursor, context, count)?;
        while let Some(operator) = Operator::from_sign(cursor.peek()) {
            cursor.advance();
            let start = cursor.mark();
            let right = self.term(cursor, context, count)?;
            if operator == Operator::Divide && right.value() == Value::Absolute(0) {
                self.report(Diagnostic::warning(
                    cursor.span_from(start),
                    "division by zero gives zero",
                ));
            }
            left = Expr::Binary(operator, Box::new([left, right]));
        }
        Ok(left)
    }

    fn term(&mut self, cursor: &mut Cursor, context: Context, count: &mut u32) -> Parsed<Expr> {
        let first = cursor.peek();
        let here = cursor.span_from(cursor.at);
        *count += 1;
        if *count > Value::MAX_TERMS {
            return Err(too_many_terms(here));
        }
        if context.depth > MAX_NESTING {
            let message = format!("this expression nests deeper than the limit of {MAX_NESTING}");
            return Err(Diagnostic::error(here, message));
        }
        self.count_part(here)?;
        if is_word_byte(first) {
            return self.symbol_or_number(cursor, context.radix);
        }
        if !matches!(first, b'+' | b'-' | b'<' | b'^') {
            return Err(cursor.expected("an expression"));
        }
        cursor.advance();
        let inner = Context {
            depth: context.depth + 1,
            ..context
        };
        match first {
            b'+' => self.term(cursor, inner, count),
            b'-' => Ok(negate(self.term(cursor, inner, count)?)),
            b'^' => self.circumflex(cursor, inner, count),
            _ if cursor.eat(b'>') => Ok(Expr::Number {
                value: 0,
                radix: 10,
            }),
            _ => {
                let group = self.terms(cursor, inner, count)?;
                cursor.expect(b'>')?;
                Ok(group)
            }
        }
    }

    /// The unary operator whose `^` has just been read, and its term.
    fn circumflex(
        &mut self,
        cursor: &mut Cursor,
        context: Context,
        count: &mut u32,
    ) -> Parsed<Expr> {
        let letter = cursor.peek_adjacent().to_ascii_uppercase();
        if !UNARY_LETTERS.contains(&letter) {
            return Err(cursor.expected("A, B, C, D, F, M, O or X after `^`"));
        }
        cursor.advance();
        let radix = match letter {
            b'A' => return ascii(cursor),
            b'C' => {
                return Ok(Expr::Complement(Box::new(
                    self.term(cursor, context, count)?,
                )));
            }
            b'M' => return register_mask(cursor).map(Expr::Mask),
            b'F' => {
                let start = cursor.mark();
                let decimal = Decimal::read(cursor).ok_or_else(|| cursor.expected("a number"))?;
                return self.float(decimal, DataType::F, cursor.span_from(start));
            }
            b'B' => 2,
            b'O' => 8,
            b'D' => 10,
            _ => 16,
        };
        self.term(cursor, Context { radix, ..context }, count)
    }

    fn symbol_or_number(&mut self, cursor: &mut Cursor, radix: u8) -> Parsed<Expr> {
        let before = *cursor;
        if let Some(number) = integer(cursor, radix)? {
            return Ok(number);
        }
        let word = cursor.word();
        let span = cursor.span_from(before.at);
        if word.starts_with_digit() && word.local_label().is_none() {
            *cursor = before;
            return match Decimal::read(cursor) {
                Some(decimal) if radix == 10 && !is_word_byte(cursor.peek_adjacent()) => {
                    self.float(decimal, DataType::F, cursor.span_from(before.at))
                }
                _ => Err(Diagnostic::error(
                    span,
                    format!("`{word}` is not a number in base {radix}"),
                )),
            };
        }
        self.symbol_term(word, span)
    }

    fn symbol_term(&mut self, word: Word, span: Span) -> Parsed<Expr> {
        if word.bytes() == b"." {
            return Ok(Expr::Here(self.sections.here()));
        }
        if word.register().is_some() {
            return Err(Diagnostic::error(
                span,
                format!("register {word} cannot be part of an expression"),
            ));
        }
        let symbol = self.symbols.intern(word, span);
        let value = self.symbols.table[symbol].value.clone();
        Ok(Expr::Symbol(
            symbol,
            value.unwrap_or(Value::External { symbol, offset: 0 }),
        ))
    }
}

fn negate(term: Expr) -> Expr {
    match term {
        Expr::Float(constant) => Expr::Float(Box::new(constant.negated())),
        term => Expr::Negate(Box::new(term)),
    }
}
