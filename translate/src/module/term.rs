//! MACRO's arithmetic in C.
//!
//! MACRO's wraps at 32 bits and C's does not, so each term carries its C type and its value. An
//! operation stays symbolic when C gives the same result, and becomes a number otherwise.

use vaxeq_vax::object::Operator;

use crate::c::{BinaryOp, Expr, Type, UnaryOp};

/// A chain of equates stops being symbolic when the preprocessor would make this many terms of it.
const MOST_TERMS: u32 = 64;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Int,
    Unsigned,
    /// A `size_t` below 2^31.
    Size,
}

/// A point in the declaration of the data: each object's types come first, and then the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Stage {
    pub object: usize,
    pub is_defined: bool,
}

/// What must be declared before an expression can be used, because it takes a size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    pub stage: Option<Stage>,
    /// Whether any of it is missing from the header.
    pub private: bool,
}

impl Needs {
    pub fn and(self, other: Self) -> Self {
        Self {
            stage: self.stage.max(other.stage),
            private: self.private || other.private,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Term {
    pub expr: Expr,
    pub class: Class,
    /// None for an address.
    pub number: Option<i32>,
    pub needs: Needs,
    /// How many the preprocessor would make of it.
    pub terms: u32,
}

impl Term {
    fn new(expr: Expr, class: Class, number: Option<i32>) -> Self {
        Self {
            expr,
            class,
            number,
            needs: Needs::default(),
            terms: 1,
        }
    }

    pub fn decimal(number: i32) -> Self {
        Self::new(Expr::Int(number.into()), Class::Int, Some(number))
    }

    pub fn hex(number: i32) -> Self {
        let class = if number < 0 {
            Class::Unsigned
        } else {
            Class::Int
        };
        Self::new(
            Expr::Hex(number.cast_unsigned().into()),
            class,
            Some(number),
        )
    }

    pub fn size(expr: Expr, number: i32, needs: Needs) -> Self {
        Self {
            needs,
            ..Self::new(expr, Class::Size, Some(number))
        }
    }

    pub fn address(expr: Expr) -> Self {
        Self::new(expr, Class::Unsigned, None)
    }

    /// Its value as C sees it.
    pub fn exact(&self) -> Option<i64> {
        self.number.map(|number| match self.class {
            Class::Unsigned => number.cast_unsigned().into(),
            Class::Int | Class::Size => number.into(),
        })
    }

    fn cast(self, class: Class) -> Self {
        let expr = match (self.expr, class) {
            (expr, _) if self.class == class => expr,
            (Expr::Int(value @ 0..), Class::Unsigned) => Expr::Unsigned(value.unsigned_abs()),
            (expr, Class::Unsigned) => expr.cast(Type::U32),
            (expr, _) => expr.cast(Type::I32),
        };
        Self {
            expr,
            class,
            ..self
        }
    }

    fn without_size(self) -> Self {
        if self.class == Class::Size {
            self.cast(Class::Int)
        } else {
            self
        }
    }

    pub fn unary(self, op: UnaryOp, apply: fn(i32) -> i32) -> Self {
        let term = self.without_size();
        match term.number {
            Some(i32::MIN) if op == UnaryOp::Negate => Self::decimal(i32::MIN),
            number => Self {
                expr: term.expr.unary(op),
                number: number.map(apply),
                ..term
            },
        }
    }

    pub fn binary(self, operator: Operator, right: Self) -> Self {
        let (needs, terms) = (self.needs.and(right.needs), self.terms + right.terms);
        let Some((a, b)) = self.number.zip(right.number) else {
            let (left, right) = (self.without_size(), right.without_size());
            let expr = match operator {
                Operator::Divide => Expr::call("vax_link_divide", [left.expr, right.expr]),
                Operator::Shift => Expr::call("vax_link_shift", [left.expr, right.expr]),
                _ => left.expr.binary(c_operator(operator), right.expr),
            };
            return Self::address(expr);
        };
        let number = operator.apply(a, b);
        match symbolic(self, operator, right, number).filter(|_| terms <= MOST_TERMS) {
            Some((expr, class)) => Self {
                expr,
                class,
                number: Some(number),
                needs,
                terms,
            },
            None => Self::decimal(number),
        }
    }
}

fn c_operator(operator: Operator) -> BinaryOp {
    match operator {
        Operator::Add => BinaryOp::Add,
        Operator::Subtract => BinaryOp::Subtract,
        Operator::Multiply => BinaryOp::Multiply,
        Operator::Divide => BinaryOp::Divide,
        Operator::Shift => BinaryOp::ShiftLeft,
        Operator::And => BinaryOp::BitAnd,
        Operator::Or => BinaryOp::BitOr,
        Operator::Xor => BinaryOp::BitXor,
    }
}

/// The operation in C, if C can give `number` for it with no overflow and no warning.
fn symbolic(
    mut left: Term,
    operator: Operator,
    mut right: Term,
    number: i32,
) -> Option<(Expr, Class)> {
    let (a, b) = (i64::from(left.number?), i64::from(right.number?));
    let mut op = c_operator(operator);
    let exact = match operator {
        Operator::Add => a + b,
        Operator::Subtract => a - b,
        Operator::Multiply => a * b,
        Operator::Divide if a >= 0 && b > 0 => a / b,
        Operator::Shift if (0..32).contains(&b) => (a & 0xFFFF_FFFF) << b,
        Operator::Shift if a >= 0 && (-31..0).contains(&b) => {
            op = BinaryOp::ShiftRight;
            right.expr = match right.expr {
                Expr::Unary(UnaryOp::Negate, count) => *count,
                _ => Expr::Int(-b),
            };
            number.into()
        }
        // Compilers take `2 ^ 8` for a mistaken power.
        Operator::Xor if matches!(left.expr, Expr::Int(2 | 10)) => return None,
        Operator::And | Operator::Or | Operator::Xor => number.into(),
        Operator::Divide | Operator::Shift => return None,
    };
    let overflows = exact != i64::from(number);
    let has =
        |class: Class| left.class == class || (right.class == class && operator != Operator::Shift);
    let stays_size =
        has(Class::Size) && !has(Class::Unsigned) && !overflows && a >= 0 && b >= 0 && number >= 0;
    // Compilers question one `sizeof` divided by another.
    let divides_by_size = operator == Operator::Divide && right.class == Class::Size;
    let class = if overflows || has(Class::Unsigned) {
        Class::Unsigned
    } else if stays_size && !divides_by_size {
        Class::Size
    } else {
        Class::Int
    };
    if class != Class::Size {
        (left, right) = (left.without_size(), right.without_size());
    }
    if overflows {
        left = left.cast(Class::Unsigned);
    }
    Some((left.expr.binary(op, right.expr), class))
}

/// `^A/AB/` as `'A' | 'B' << 8`.
pub fn characters(packed: u32) -> Term {
    let bytes = packed.to_le_bytes();
    let length = bytes
        .iter()
        .rposition(|&byte| byte != 0)
        .map_or(1, |last| last + 1);
    if !bytes[..length].is_ascii() {
        return Term::hex(packed.cast_signed());
    }
    let shifted =
        |at: usize| Expr::Char(bytes[at]).binary(BinaryOp::ShiftLeft, Expr::Int(8 * at as i64));
    let expr = (1..length).fold(Expr::Char(bytes[0]), |text, at| {
        text.binary(BinaryOp::BitOr, shifted(at))
    });
    Term::new(expr, Class::Int, Some(packed.cast_signed()))
}
