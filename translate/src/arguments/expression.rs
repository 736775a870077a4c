//! The expressions of `assume`, waivers and buffer sizes: C's operators over a call's inputs.

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Expression {
    Number(i64),
    /// A longword of the argument list, from 0, sign-extended like the registers.
    Argument(usize),
    Register(u8),
    Count,
    /// The address of a place in the module.
    Label {
        psect: usize,
        offset: i32,
    },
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
    fn label(&self, _psect: usize, _offset: i32) -> Option<u32> {
        None
    }
}

impl Expression {
    /// `None` when it reads memory or an argument that is not there, or divides by zero.
    pub fn value(&self, inputs: &dyn Inputs) -> Option<i64> {
        Some(match self {
            Self::Number(number) => *number,
            Self::Argument(index) => extend(inputs.argument(*index)?.into(), 4, true),
            Self::Register(number) => extend(inputs.register(*number).into(), 4, true),
            Self::Count => inputs.count() as i64,
            Self::Label { psect, offset } => inputs.label(*psect, *offset)?.into(),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::Invalid;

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
