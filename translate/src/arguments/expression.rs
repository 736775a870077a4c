//! The expressions of `assume`, waivers and buffer sizes: C's operators over a call's inputs.

use super::Invalid;

/// Deeper or longer expressions than this are refused, so that neither walk overflows the stack.
const MOST_TERMS: usize = 200;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expression {
    Number(i64),
    /// A longword of the argument list, from 0, sign-extended like the registers.
    Argument(usize),
    Register(u8),
    Count,
    /// The bytes at an address, extended.
    Load {
        address: Box<Expression>,
        size: u32,
        signed: bool,
    },
    /// The low bytes of a value, extended.
    Narrow {
        value: Box<Expression>,
        size: u32,
        signed: bool,
    },
    /// How many bytes at an address come before a NUL.
    Length(Box<Expression>),
    Binary(&'static str, Box<[Expression; 2]>),
}

/// A call, just before it is made.
pub trait Inputs {
    fn argument(&self, index: usize) -> Option<u32>;
    fn register(&self, number: u8) -> u32;
    fn count(&self) -> usize;
    fn load(&self, address: u32, size: u32) -> Option<u32>;
}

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

    /// `None` when it reads memory or an argument that is not there, or divides by zero.
    pub fn value(&self, inputs: &dyn Inputs) -> Option<i64> {
        Some(match self {
            Self::Number(number) => *number,
            Self::Argument(index) => extend(inputs.argument(*index)?.into(), 4, true),
            Self::Register(number) => extend(inputs.register(*number).into(), 4, true),
            Self::Count => inputs.count() as i64,
            Self::Load {
                address,
                size,
                signed,
            } => extend(
                inputs.load(address.value(inputs)? as u32, *size)?.into(),
                *size,
                *signed,
            ),
            Self::Narrow {
                value,
                size,
                signed,
            } => extend(value.value(inputs)? as u64, *size, *signed),
            Self::Length(address) => {
                let start = address.value(inputs)? as u32;
                let bytes = (0..).map(|offset| inputs.load(start.wrapping_add(offset), 1));
                bytes
                    .take_while(|&byte| byte != Some(0))
                    .try_fold(0, |length, byte| byte.map(|_| length + 1))?
            }
            Self::Binary(operator, terms) => match (*operator, terms[0].value(inputs)?) {
                ("&&", 0) => 0,
                ("||", left) if left != 0 => 1,
                (operator, left) => apply(operator, left, terms[1].value(inputs)?)?,
            },
        })
    }

    pub fn holds(&self, inputs: &dyn Inputs) -> bool {
        self.value(inputs).is_some_and(|value| value != 0)
    }

    /// Every number in it, as hints for the search.
    pub fn numbers(&self) -> Vec<u32> {
        match self {
            Self::Number(number) => vec![*number as u32],
            Self::Load { address: inner, .. } | Self::Narrow { value: inner, .. } => {
                inner.numbers()
            }
            Self::Binary(_, terms) => terms.iter().flat_map(Self::numbers).collect(),
            _ => Vec::new(),
        }
    }

    pub fn binary(operator: &'static str, left: Self, right: Self) -> Self {
        Self::Binary(operator, Box::new([left, right]))
    }
}

/// The low `size` bytes of `bits`, extended.
pub fn extend(bits: u64, size: u32, signed: bool) -> i64 {
    let spare = 64 - 8 * size.clamp(1, 8);
    if signed {
        (bits << spare) as i64 >> spare
    } else {
        (bits << spare >> spare) as i64
    }
}

fn apply(operator: &str, left: i64, right: i64) -> Option<i64> {
    // A longword is equal to both of its spellings, such as -1 and 0xFFFFFFFF.
    let is_long = |value: i64| (i32::MIN.into()..=u32::MAX.into()).contains(&value);
    let equal = left == right || is_long(left) && is_long(right) && left as u32 == right as u32;
    Some(match operator {
        "&&" | "||" => (right != 0).into(),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "==" => equal.into(),
        "!=" => (!equal).into(),
        "<=" => (left <= right).into(),
        ">=" => (left >= right).into(),
        "<" => (left < right).into(),
        ">" => (left > right).into(),
        "<<" => left.checked_shl(right.try_into().ok()?)?,
        ">>" => left.checked_shr(right.try_into().ok()?)?,
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "*" => left.wrapping_mul(right),
        "/" => left.checked_div(right)?,
        _ => left.checked_rem(right)?,
    })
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

#[cfg(test)]
mod tests {
    use super::*;

    struct TwoArguments;

    impl Inputs for TwoArguments {
        fn argument(&self, index: usize) -> Option<u32> {
            [0xFFFF_FFFE, 0x1000].get(index).copied()
        }
        fn register(&self, number: u8) -> u32 {
            number.into()
        }
        fn count(&self) -> usize {
            2
        }
        fn load(&self, address: u32, _: u32) -> Option<u32> {
            [b'A'.into(), 0, 0x1234_80FF]
                .get(address.checked_sub(0x1000)? as usize)
                .copied()
        }
    }

    fn parse(text: &str) -> Result<Expression, Invalid> {
        Expression::parse(text, &|name| {
            (name == "item->size").then_some(Expression::Number(40))
        })
    }

    #[test]
    fn values_follow_c() {
        for (text, value) in [
            ("1 + 2 * 3 << 1", Some(14)),
            ("arg1 < 0 && u32(arg1) > 5 && arg1 == 0xFFFFFFFE", Some(1)),
            ("word(arg2 + 2) | r3", Some(0x80FF)),
            ("i8(byte(arg2+2))", Some(-1)),
            ("argc < 3 || arg3 == 1", Some(1)),
            ("!(item->size - 'A' & 1)", Some(0)),
            ("strlen(arg2)", Some(1)),
            ("strlen(arg2 + 2)", None),
            ("arg3", None),
            ("1 / (argc - 2)", None),
        ] {
            assert_eq!(parse(text).unwrap().value(&TwoArguments), value, "{text}");
        }
    }

    #[test]
    fn errors_name_the_cause() {
        for (text, cause) in [
            ("arg1 <", "a value is missing"),
            ("lenght > 0", "`lenght` is not"),
            ("arg1 = 1", "unexpected `= 1`"),
            ("(arg1", "`)` is missing"),
            ("'é'", "one character"),
            (&"(".repeat(5000), "more than 200 terms"),
        ] {
            let message = parse(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
