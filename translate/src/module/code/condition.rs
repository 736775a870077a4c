//! What a conditional branch tests, as a C condition.

use vaxeq_vax::cpu::psw::{C, N, V, Z};

use super::value::{Kind, Value};
use crate::c::{BinaryOp, Expr, UnaryOp};

/// Where the condition codes come from.
#[derive(Clone, Debug)]
pub enum Source {
    /// Two integers of this size. A result is compared with zero.
    Comparison(Value, Value, u32),
    /// The bits that BITx found, of this size.
    Bits(Value, u32),
    /// An `int` that is below, at or above zero. V and C are clear.
    Order(Value),
    /// Z says whether this is zero, and the others are clear.
    Zero(Value),
    /// The four bits themselves.
    Codes(Expr),
}

impl Source {
    pub fn psw() -> Self {
        Self::Codes(Expr::name("vax").member("psw"))
    }

    /// All four bits, as the PSW has them.
    pub fn codes(self) -> Expr {
        match self {
            Self::Comparison(value, _, 8) => Expr::call("vax_quad_cc", [value.expr]),
            Self::Comparison(a, b, size) => {
                Expr::call("vax_order_cc", [a.signed(size).expr, b.signed(size).expr])
            }
            Self::Bits(value, size) => Self::Order(value.signed(size)).codes(),
            Self::Order(value) => Expr::call("vax_sign_cc", [value.expr]),
            Self::Zero(value) => Expr::call("vax_zero_cc", [value.expr]),
            Self::Codes(codes) => codes,
        }
    }

    /// Whether any of `flags` is set.
    pub fn any(self, flags: u16) -> Expr {
        let op = match flags {
            Z => BinaryOp::Equal,
            N | C => BinaryOp::Less,
            _ => BinaryOp::LessEqual,
        };
        let plain = match (&self, flags) {
            (Self::Comparison(a, b, size), _) if flags != V => {
                comparison(a.clone(), op, b.clone(), *size, flags & N != 0)
            }
            (Self::Bits(value, _), Z) if value.constant.is_none() => {
                Some(negate(value.expr.clone()))
            }
            (Self::Order(value), _) | (Self::Zero(value), Z) if flags & (C | V) == 0 => {
                Some(value.expr.clone().binary(op, Expr::Int(0)))
            }
            _ => None,
        };
        plain.unwrap_or_else(|| {
            let names = [(N, "VAX_N"), (Z, "VAX_Z"), (V, "VAX_V"), (C, "VAX_C")].into_iter();
            let chosen = names
                .filter(|(bit, _)| flags & bit != 0)
                .map(|(_, name)| Expr::name(name));
            let mask = chosen.reduce(|a, b| a.binary(BinaryOp::BitOr, b));
            self.codes()
                .binary(BinaryOp::BitAnd, mask.unwrap_or(Expr::Int(0)))
        })
    }
}

/// `a op b`, unless the answer is so foregone that a compiler would warn of it.
fn comparison(a: Value, op: BinaryOp, b: Value, size: u32, is_signed: bool) -> Option<Expr> {
    if a.constant.is_some() && b.constant.is_none() {
        return comparison(b, mirrored(op), a, size, is_signed);
    }
    let suits = |value: &Value| {
        b.constant
            .is_some_and(|n| n != 0 && value.kind == Kind::Char && value.kind.holds(n))
    };
    let is_signed = match op {
        BinaryOp::Equal if suits(&a) || (a.kind == Kind::Char && b.constant == Some(0)) => {
            return Some(a.expr.binary(op, b.expr));
        }
        BinaryOp::Equal => match b.constant {
            Some(number) => {
                number < 0
                    || (matches!(a.kind, Kind::Signed(bytes) if bytes <= size)
                        && Kind::Signed(size).holds(number))
            }
            None => a.kind == Kind::Signed(size) && b.kind == a.kind,
        },
        _ => is_signed,
    };
    let convert = |value: Value| {
        if is_signed {
            value.signed(size)
        } else {
            value.unsigned(size)
        }
    };
    let (a, b) = (convert(a), convert(b));
    let (least, most) = a.kind.range();
    let is_open = match (op, b.constant) {
        (_, None) => a.expr != b.expr,
        _ if a.constant.is_some() => false,
        (BinaryOp::Less | BinaryOp::GreaterEqual, Some(number)) => least < number && number <= most,
        (BinaryOp::LessEqual | BinaryOp::Greater, Some(number)) => least <= number && number < most,
        (_, Some(number)) => a.kind.holds(number),
    };
    is_open.then(|| a.expr.binary(op, b.expr))
}

/// The operator that says the same with its operands exchanged.
fn mirrored(op: BinaryOp) -> BinaryOp {
    match op {
        BinaryOp::Less => BinaryOp::Greater,
        BinaryOp::LessEqual => BinaryOp::GreaterEqual,
        _ => op,
    }
}

pub fn negate(condition: Expr) -> Expr {
    use BinaryOp::{And, Equal, Greater, GreaterEqual, Less, LessEqual, NotEqual, Or};
    match condition {
        Expr::Unary(UnaryOp::Not, inner) => *inner,
        Expr::Binary(And, left, right) => negate(*left).binary(Or, negate(*right)),
        Expr::Binary(Or, left, right) => negate(*left).binary(And, negate(*right)),
        Expr::Binary(op, left, right) => {
            let opposite = match op {
                Less => GreaterEqual,
                LessEqual => Greater,
                Greater => LessEqual,
                GreaterEqual => Less,
                Equal => NotEqual,
                NotEqual => Equal,
                _ => return Expr::Binary(op, left, right).unary(UnaryOp::Not),
            };
            Expr::Binary(opposite, left, right)
        }
        _ => condition.unary(UnaryOp::Not),
    }
}
