//! Sums of symbols, which is how a trace knows addresses and lengths.

use std::fmt;
use std::ops::{Add, Mul, Sub};
use std::rc::Rc;

use vaxeq_vax::isa::REGISTER_NAMES;

use crate::arguments::Expression;

/// Something that a caller gives a routine.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Input {
    Count,
    Register(u8),
    /// A longword of the argument list, from 0.
    Argument(usize),
}

/// An input, or memory at a fixed distance from where one points, as it is at the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Part {
    pub input: Input,
    pub offset: Option<i64>,
    pub size: u32,
    pub signed: bool,
}

/// A label in a module's data.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Label {
    pub module: usize,
    pub psect: usize,
    pub offset: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Symbol {
    /// The address of the routine's argument list, which is on the stack.
    Stack,
    Static(Label),
    Part(Part),
    /// Arithmetic on parts that is not a sum.
    Formula(Rc<Expression>),
    /// A number that is known only as the routine runs. Later ones sort last.
    Local(usize),
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Linear {
    pub constant: i64,
    /// In order of symbol, with no zero factor.
    pub terms: Vec<(Symbol, i64)>,
}

impl Input {
    pub fn of(place: &Expression) -> Option<Self> {
        match *place {
            Expression::Count => Some(Self::Count),
            Expression::Register(number) => Some(Self::Register(number)),
            Expression::Argument(index) => Some(Self::Argument(index)),
            _ => None,
        }
    }

    pub fn expression(self) -> Expression {
        match self {
            Self::Count => Expression::Count,
            Self::Register(number) => Expression::Register(number),
            Self::Argument(index) => Expression::Argument(index),
        }
    }

    /// The one that holds the upper half of a quadword that starts here.
    pub fn next(self) -> Self {
        match self {
            Self::Count => Self::Argument(0),
            Self::Register(number) => Self::Register(number + 1),
            Self::Argument(index) => Self::Argument(index + 1),
        }
    }

    pub fn whole(self) -> Linear {
        Linear::from(Symbol::Part(Part {
            input: self,
            offset: None,
            size: 4,
            signed: true,
        }))
    }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Count => f.write_str("argc"),
            Self::Register(number) => f.write_str(REGISTER_NAMES[usize::from(number)]),
            Self::Argument(index) => write!(f, "arg{}", index + 1),
        }
    }
}

impl Part {
    fn expression(self) -> Expression {
        let Self { size, signed, .. } = self;
        let value = Box::new(self.input.expression());
        match self.offset {
            None if size == 4 => *value,
            None => Expression::Narrow {
                value,
                size,
                signed,
            },
            Some(offset) => {
                let address = (self.input.whole() + offset).expression();
                Expression::Load {
                    address: address.map_or(value, Box::new),
                    size,
                    signed,
                }
            }
        }
    }
}

impl Linear {
    pub fn number(&self) -> Option<i64> {
        self.terms.is_empty().then_some(self.constant)
    }

    /// The symbol that it is, give or take a constant.
    pub fn sole(&self) -> Option<&Symbol> {
        match &self.terms[..] {
            [(symbol, 1)] => Some(symbol),
            _ => None,
        }
    }

    pub fn factor(&self, symbol: &Symbol) -> i64 {
        self.terms
            .iter()
            .find(|(each, _)| each == symbol)
            .map_or(0, |&(_, factor)| factor)
    }

    /// The latest local in it, and its factor.
    pub fn newest(&self) -> Option<(usize, i64)> {
        match self.terms.last()? {
            &(Symbol::Local(id), factor) => Some((id, factor)),
            _ => None,
        }
    }

    pub fn replaced(&self, local: usize, value: &Self) -> Self {
        let symbol = Symbol::Local(local);
        let mut rest = self.clone();
        rest.terms.retain(|(each, _)| *each != symbol);
        rest + value.clone() * self.factor(&symbol)
    }

    /// Whether it is an address in the stack or the modules' own data.
    pub fn is_own(&self) -> bool {
        matches!(
            self.terms.first(),
            Some((Symbol::Stack | Symbol::Static(_), 1))
        )
    }

    /// Divided by `divisor` and rounded down, if that can be said without a new local.
    pub fn divided(&self, divisor: i64) -> Option<Self> {
        if self.terms.iter().all(|(_, factor)| factor % divisor == 0) {
            let terms = self
                .terms
                .iter()
                .map(|(symbol, factor)| (symbol.clone(), factor / divisor));
            return Some(Self {
                constant: self.constant.div_euclid(divisor),
                terms: terms.collect(),
            });
        }
        let places = (divisor.count_ones() == 1).then_some(divisor.trailing_zeros())?;
        self.formula(">>", &i64::from(places).into())
    }

    /// Formulas do not nest, or they could double in size with each instruction.
    pub fn formula(&self, operator: &'static str, right: &Self) -> Option<Self> {
        let mut terms = self.terms.iter().chain(&right.terms);
        if terms.any(|(symbol, _)| matches!(symbol, Symbol::Formula(_))) {
            return None;
        }
        let formula = Expression::binary(operator, self.expression()?, right.expression()?);
        Some(Symbol::Formula(Rc::new(formula)).into())
    }

    /// `None` unless a wrapper can work it out before the call.
    pub fn expression(&self) -> Option<Expression> {
        let mut terms = Vec::new();
        for (symbol, factor) in &self.terms {
            let value = match symbol {
                Symbol::Part(part) => part.expression(),
                Symbol::Formula(formula) => Expression::clone(formula),
                _ => return None,
            };
            terms.push(match factor.checked_abs()? {
                1 => (*factor < 0, value),
                times => (
                    *factor < 0,
                    Expression::binary("*", Expression::Number(times), value),
                ),
            });
        }
        if self.constant != 0 {
            terms.push((
                self.constant < 0,
                Expression::Number(self.constant.checked_abs()?),
            ));
        }
        terms.sort_by_key(|&(is_negative, _)| is_negative);
        let sum = terms.into_iter().fold(None, |sum, (is_negative, term)| {
            Some(match (sum, term) {
                (Some(sum), term) => {
                    Expression::binary(if is_negative { "-" } else { "+" }, sum, term)
                }
                (None, term) if !is_negative => term,
                (None, Expression::Number(number)) => Expression::Number(-number),
                (None, term) => Expression::binary("-", Expression::Number(0), term),
            })
        });
        Some(sum.unwrap_or(Expression::Number(0)))
    }
}

impl From<i64> for Linear {
    fn from(constant: i64) -> Self {
        Self {
            constant,
            terms: Vec::new(),
        }
    }
}

impl From<Symbol> for Linear {
    fn from(symbol: Symbol) -> Self {
        Self {
            constant: 0,
            terms: vec![(symbol, 1)],
        }
    }
}

impl<T: Into<Linear>> Add<T> for Linear {
    type Output = Self;

    fn add(mut self, other: T) -> Self {
        let other = other.into();
        self.constant = self.constant.wrapping_add(other.constant);
        for (symbol, factor) in other.terms {
            match self.terms.binary_search_by(|(each, _)| each.cmp(&symbol)) {
                Ok(at) => self.terms[at].1 = self.terms[at].1.wrapping_add(factor),
                Err(at) => self.terms.insert(at, (symbol, factor)),
            }
        }
        self.terms.retain(|(_, factor)| *factor != 0);
        self
    }
}

impl<T: Into<Linear>> Sub<T> for Linear {
    type Output = Self;

    fn sub(self, other: T) -> Self {
        self + other.into() * -1
    }
}

/// Products keep 32 bits, as the machine's do.
impl Mul<i64> for Linear {
    type Output = Self;

    fn mul(mut self, times: i64) -> Self {
        let scale = |number: &mut i64| {
            *number = (number.wrapping_mul(times) as i32).into();
            *number != 0
        };
        scale(&mut self.constant);
        self.terms.retain_mut(|(_, factor)| scale(factor));
        self
    }
}
