//! Reads an expression from its text.

use super::{Expression, Invalid};

/// Deeper or longer expressions than this are refused, so that neither walk overflows the stack.
const MOST_TERMS: usize = 200;

/// Binary operators, loosest first. Within a level, an operator precedes any that it starts with.
const LEVELS: [&[&str]; 10] = [
    &["||"],
    &["&&"],
    &["|"],
    &["^"],
    &["&"],
    &["==", "!="],
    &["<=", ">=", "<", ">"],
    &["<<", ">>"],
    &["+", "-"],
    &["*", "/", "%"],
];

impl Expression {
    /// `named` gives the meaning of a name such as `limit` or `item->count`.
    pub fn parse(text: &str, named: &dyn Fn(&str) -> Option<Expression>) -> Result<Self, Invalid> {
        let mut parser = Parser {
            rest: text,
            named,
            terms: 0,
        };
        let whole = parser.binary(0).and_then(|whole| match parser.rest.trim() {
            "" => Ok(whole),
            rest => Err(format!("unexpected `{rest}`")),
        });
        whole.map_err(|cause| Invalid(format!("in `{text}`: {cause}")))
    }
}

struct Parser<'a> {
    rest: &'a str,
    named: &'a dyn Fn(&str) -> Option<Expression>,
    terms: usize,
}

impl<'a> Parser<'a> {
    fn take(&mut self, token: &str) -> bool {
        let found = self.rest.trim_start().strip_prefix(token);
        self.rest = found.unwrap_or(self.rest);
        found.is_some()
    }

    fn operator(&mut self, level: usize) -> Option<&'static str> {
        let rest = self.rest.trim_start();
        let all = LEVELS.iter().copied().flatten();
        let longest = all
            .filter(|operator| rest.starts_with(**operator))
            .max_by_key(|operator| operator.len())?;
        (LEVELS[level].contains(longest) && self.take(longest)).then_some(longest)
    }

    fn binary(&mut self, level: usize) -> Result<Expression, String> {
        if level == LEVELS.len() {
            return self.term();
        }
        let mut left = self.binary(level + 1)?;
        while let Some(operator) = self.operator(level) {
            left = Expression::binary(operator, left, self.binary(level + 1)?);
        }
        Ok(left)
    }

    fn term(&mut self) -> Result<Expression, String> {
        self.terms += 1;
        if self.terms > MOST_TERMS {
            return Err(format!("more than {MOST_TERMS} terms"));
        }
        for (sign, operator, left) in [("-", "-", 0), ("~", "^", -1), ("!", "==", 0)] {
            if self.take(sign) {
                return Ok(Expression::binary(
                    operator,
                    Expression::Number(left),
                    self.term()?,
                ));
            }
        }
        if self.take("(") {
            return self.bracketed();
        }
        if self.take("'") {
            let &[character, b'\'', ..] = self.rest.as_bytes() else {
                return Err("a character constant has one character".into());
            };
            self.rest = &self.rest[2..];
            return Ok(Expression::Number(character.into()));
        }
        let word = self.word();
        if word.is_empty() {
            return Err("a value is missing".into());
        }
        if self.take("(") {
            return function(word, Box::new(self.bracketed()?));
        }
        let number = match word.strip_prefix("0x").or(word.strip_prefix("0X")) {
            Some(digits) => i64::from_str_radix(digits, 16),
            None => word.parse(),
        };
        let value = number
            .ok()
            .map(Expression::Number)
            .or_else(|| (self.named)(word))
            .or_else(|| input(word));
        value.ok_or_else(|| {
            format!("`{word}` is not argN, argc, a register, a C parameter or an equate")
        })
    }

    fn bracketed(&mut self) -> Result<Expression, String> {
        let inner = self.binary(0)?;
        self.take(")")
            .then_some(inner)
            .ok_or_else(|| "a `)` is missing".into())
    }

    /// A number, or a name with any `*` before it and `->member` after it.
    fn word(&mut self) -> &'a str {
        let text = self.rest.trim_start();
        let in_name = |c: char| c.is_ascii_alphanumeric() || "_$.".contains(c);
        let mut rest = text
            .strip_prefix('*')
            .unwrap_or(text)
            .trim_start_matches(in_name);
        while let Some(member) = rest.strip_prefix("->") {
            rest = member.trim_start_matches(in_name);
        }
        self.rest = rest;
        &text[..text.len() - rest.len()]
    }
}

fn function(name: &str, operand: Box<Expression>) -> Result<Expression, String> {
    let load = |address, size, signed| Expression::Load {
        address,
        size,
        signed,
    };
    let narrow = |value, size, signed| Expression::Narrow {
        value,
        size,
        signed,
    };
    Ok(match name {
        "byte" => load(operand, 1, false),
        "word" => load(operand, 2, false),
        "long" => load(operand, 4, true),
        "u8" | "i8" => narrow(operand, 1, name == "i8"),
        "u16" | "i16" => narrow(operand, 2, name == "i16"),
        "u32" | "i32" => narrow(operand, 4, name == "i32"),
        "strlen" => Expression::Length(operand),
        _ => {
            return Err(format!(
                "`{name}` is not one of the functions byte, word, long, strlen, u8, i8, u16, i16, u32 and i32"
            ));
        }
    })
}

/// `argc`, `arg1`..., `R0`...`R11` or `AP`.
pub fn input(word: &str) -> Option<Expression> {
    let word = word.to_ascii_uppercase();
    if let Some(number) = vaxeq_vax::isa::REGISTER_NAMES[..13]
        .iter()
        .position(|name| *name == word)
    {
        return Some(Expression::Register(number as u8));
    }
    match word.strip_prefix("ARG")? {
        "C" => Some(Expression::Count),
        number => Some(Expression::Argument(
            number.parse::<u8>().ok()?.checked_sub(1)?.into(),
        )),
    }
}
