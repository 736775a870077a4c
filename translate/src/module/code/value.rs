//! C expressions that know their type, so that arithmetic wraps and casts appear only when needed.

use crate::c::{BinaryOp, Expr, Name, Type, UnaryOp};
use crate::module::Typed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Signed(u32),
    Unsigned(u32),
    /// Plain `char`, whose sign depends on the host.
    Char,
    /// `size_t`, whose width does.
    Size,
    Octa,
}

impl Kind {
    pub const INT: Self = Self::Signed(4);
    pub const LONG: Self = Self::Unsigned(4);
    pub const QUAD: Self = Self::Unsigned(8);

    /// The natural type for an operand of `size` bytes.
    pub fn of_size(size: u32) -> Self {
        match size {
            16 => Self::Octa,
            _ => Self::Unsigned(size),
        }
    }

    fn of(ty: &Type) -> Self {
        match *ty {
            Type::Int {
                bytes,
                signed: true,
            } => Self::Signed(bytes.into()),
            Type::Int { bytes, .. } => Self::Unsigned(bytes.into()),
            Type::Const(ref inner) => Self::of(inner),
            Type::Char => Self::Char,
            _ => Self::Size,
        }
    }

    pub fn c_type(self) -> Type {
        match self {
            Self::Signed(bytes) => Type::signed(bytes as u8),
            Self::Unsigned(bytes) => Type::unsigned(bytes as u8),
            Self::Char => Type::Char,
            Self::Size => Type::named("size_t"),
            Self::Octa => Type::named("vax_octa"),
        }
    }

    /// The values that it holds on every host.
    pub fn range(self) -> (i64, i64) {
        match self {
            Self::Signed(bytes) => (i64::MIN >> (64 - 8 * bytes), i64::MAX >> (64 - 8 * bytes)),
            Self::Unsigned(bytes @ ..8) => (0, (1 << (8 * bytes)) - 1),
            Self::Char => (0, 127),
            Self::Size => (0, u32::MAX.into()),
            Self::Unsigned(_) | Self::Octa => (0, i64::MAX),
        }
    }

    pub fn holds(self, number: i64) -> bool {
        let (least, most) = self.range();
        (least..=most).contains(&number)
    }

    /// Whether C does arithmetic on it modulo its size.
    pub fn wraps(self) -> bool {
        matches!(self, Self::Unsigned(4..) | Self::Size)
    }

    /// Whether C promotes it to `int`, where a sum of two cannot overflow.
    pub fn is_narrow(self) -> bool {
        matches!(self, Self::Signed(..4) | Self::Unsigned(..4) | Self::Char)
    }
}

/// An operand's value is the low bytes of the expression; the rest may be anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    pub expr: Expr,
    pub kind: Kind,
    /// What the expression comes to in C, if it is a constant.
    pub constant: Option<i64>,
    /// Whether it can be evaluated any number of times, none included.
    pub is_pure: bool,
}

impl From<Typed> for Value {
    fn from(typed: Typed) -> Self {
        Self::new(typed.expr, Kind::of(&typed.ty))
    }
}

fn is_literal(expr: &Expr) -> bool {
    matches!(expr, Expr::Int(_) | Expr::Hex(_) | Expr::Unsigned(_))
}

impl Value {
    pub fn new(expr: Expr, kind: Kind) -> Self {
        Self {
            expr,
            kind,
            constant: None,
            is_pure: true,
        }
    }

    pub fn long(expr: Expr) -> Self {
        Self::new(expr, Kind::LONG)
    }

    pub fn int(number: i32) -> Self {
        Self {
            constant: Some(number.into()),
            ..Self::new(Expr::Int(number.into()), Kind::INT)
        }
    }

    /// A constant of up to 64 bits, in hexadecimal unless it is small.
    pub fn bits(number: u64) -> Self {
        let (expr, kind) = match number {
            ..10 => (Expr::Int(number as i64), Kind::INT),
            10..0x8000_0000 => (Expr::Hex(number), Kind::INT),
            0x8000_0000..0x1_0000_0000 => (Expr::Hex(number), Kind::LONG),
            0x1_0000_0000..0x8000_0000_0000_0000 => (Expr::Hex(number), Kind::Signed(8)),
            _ => (Expr::Hex(number), Kind::QUAD),
        };
        Self {
            constant: i64::try_from(number).ok(),
            ..Self::new(expr, kind)
        }
    }

    /// A call of a function with no effects of its own.
    pub fn call<const N: usize>(
        function: impl Into<Name>,
        arguments: [Self; N],
        kind: Kind,
    ) -> Self {
        Self {
            is_pure: arguments.iter().all(|argument| argument.is_pure),
            ..Self::new(Expr::call(function, arguments.map(|a| a.expr)), kind)
        }
    }

    #[must_use]
    pub fn with_effects(self) -> Self {
        Self {
            is_pure: false,
            ..self
        }
    }

    /// A constant's low `size` bytes, sign-extended.
    pub fn signed_constant(&self, size: u32) -> Option<i64> {
        let unused_bits = 64 - 8 * size.min(8);
        self.constant.map(|n| n << unused_bits >> unused_bits)
    }

    /// Its low `size` bytes, sign-extended.
    #[must_use]
    pub fn signed(self, size: u32) -> Self {
        let is_exact = match (self.kind, self.constant) {
            (Kind::Signed(_), Some(number)) => Kind::Signed(size).holds(number),
            (Kind::Signed(bytes), None) => bytes <= size,
            (Kind::Unsigned(bytes), _) => bytes < size.min(4),
            _ => false,
        };
        if is_exact {
            self
        } else {
            self.converted(Kind::Signed(size))
        }
    }

    /// Its low `size` bytes, zero-extended.
    #[must_use]
    pub fn unsigned(self, size: u32) -> Self {
        let is_exact = match (self.kind, self.constant) {
            (_, Some(number)) => Kind::Unsigned(size).holds(number),
            (Kind::Unsigned(bytes), None) => bytes <= size,
            _ => false,
        };
        if is_exact {
            self
        } else {
            self.converted(Kind::Unsigned(size))
        }
    }

    /// In a type of at least 32 bits on which C's arithmetic wraps.
    #[must_use]
    pub fn wrapping(self) -> Self {
        match self.expr {
            _ if self.kind.wraps() => self,
            Expr::Int(number @ 0..) => Self {
                expr: Expr::Unsigned(number as u64),
                kind: Kind::LONG,
                ..self
            },
            _ => self.converted(Kind::LONG),
        }
    }

    /// A signed value as an `int64_t`.
    #[must_use]
    pub fn widened(self) -> Self {
        Self {
            expr: self.expr.cast(Type::I64),
            kind: Kind::Signed(8),
            ..self
        }
    }

    /// Ready to be assigned or passed to something of this kind, with no warning about its size.
    #[must_use]
    pub fn fitted(self, kind: Kind) -> Self {
        match self.constant {
            Some(number) if !kind.holds(number) && kind.is_narrow() => self.converted(kind),
            _ => self,
        }
    }

    #[must_use]
    pub fn converted(self, kind: Kind) -> Self {
        let constant = match kind {
            Kind::Signed(size) => self.signed_constant(size),
            Kind::Unsigned(..8) => self.constant.map(|number| number & kind.range().1),
            _ => self.constant.filter(|&number| kind.holds(number)),
        };
        let is_int = constant.is_some_and(|number| Kind::INT.holds(number));
        let width = kind.range().1.ilog2() / 8 + 1;
        let (expr, kind) = match (self.expr, constant) {
            (expr, Some(number)) if is_literal(&expr) && is_int && kind.is_narrow() => {
                let is_hex = matches!(expr, Expr::Hex(_)) && number >= 0;
                let hex = is_hex.then_some(Expr::Hex(number as u64));
                (hex.unwrap_or(Expr::Int(number)), Kind::INT)
            }
            (Expr::Cast(Type::Int { bytes, .. }, inner), _) if u32::from(bytes) >= width => {
                (inner.cast(kind.c_type()), kind)
            }
            (expr, _) => (expr.cast(kind.c_type()), kind),
        };
        Self {
            expr,
            kind,
            constant,
            is_pure: self.is_pure,
        }
    }

    /// Whether `self op other` can overflow, if C does it in `int`.
    pub fn may_overflow(&self, op: BinaryOp, other: &Self) -> bool {
        let bounds = |value: &Self| match (value.constant, value.kind) {
            (Some(number), _) => [number; 2],
            (None, Kind::Char) => [-128, 255],
            (None, kind) => kind.range().into(),
        };
        let is_arithmetic = matches!(op, BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply);
        let overflows = |a: i64, b: i64| !Kind::INT.holds(apply(op, a, b));
        is_arithmetic
            && !self.kind.wraps()
            && !other.kind.wraps()
            && (bounds(self).iter()).any(|&a| bounds(other).iter().any(|&b| overflows(a, b)))
    }

    /// A sum, difference, product or logical result, right in its low 32 bits.
    #[must_use]
    pub fn combine(self, op: BinaryOp, other: Self) -> Self {
        let (left, right) = match self.may_overflow(op, &other) {
            true if is_literal(&other.expr) && other.constant >= Some(0) => {
                (self, other.wrapping())
            }
            true => (self.wrapping(), other),
            false => (self, other),
        };
        let kind = match (left.kind, right.kind) {
            (Kind::Size, _) | (_, Kind::Size) => Kind::Size,
            (Kind::LONG, _) | (_, Kind::LONG) => Kind::LONG,
            _ => Kind::INT,
        };
        let exact = left
            .constant
            .zip(right.constant)
            .map(|(a, b)| apply(op, a, b));
        let is_pure = left.is_pure && right.is_pure;
        match exact {
            Some(number) if is_literal(&left.expr) && is_literal(&right.expr) => match op {
                BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Multiply => Self::int(number as i32),
                _ => Self::bits((number as u32).into()),
            },
            _ => Self::settled(left.expr.binary(op, right.expr), kind, exact, is_pure),
        }
    }

    /// Gives an unsigned constant that has wrapped the same value on every host.
    fn settled(expr: Expr, kind: Kind, exact: Option<i64>, is_pure: bool) -> Self {
        let value = Self {
            expr,
            kind,
            constant: exact,
            is_pure,
        };
        match exact {
            Some(number) if !kind.holds(number) => value.converted(Kind::LONG),
            _ => value,
        }
    }

    #[must_use]
    pub fn complemented(self) -> Self {
        let kind = if self.kind.is_narrow() {
            Kind::INT
        } else {
            self.kind
        };
        let expr = match self.expr {
            Expr::Unary(UnaryOp::Complement, inner) if kind == Kind::INT => *inner,
            expr => expr.unary(UnaryOp::Complement),
        };
        let exact = self.constant.map(|number| match kind {
            Kind::LONG => !number & i64::from(u32::MAX),
            _ => !number,
        });
        Self::settled(expr, kind, exact, self.is_pure)
    }

    #[must_use]
    pub fn negated(self) -> Self {
        let safe = match Self::int(0).may_overflow(BinaryOp::Subtract, &self) {
            true => self.wrapping(),
            false => self,
        };
        let kind = if safe.kind.is_narrow() {
            Kind::INT
        } else {
            safe.kind
        };
        let expr = match safe.expr {
            Expr::Int(number) => Expr::Int(-number),
            Expr::Unary(UnaryOp::Negate, inner) if kind == Kind::INT => *inner,
            expr => expr.unary(UnaryOp::Negate),
        };
        Self::settled(expr, kind, safe.constant.map(|n| -n), safe.is_pure)
    }

    /// `self op other` in a type that the caller knows to be safe, and knows the result's kind.
    #[must_use]
    pub fn exactly(self, op: BinaryOp, other: Self, kind: Kind) -> Self {
        let exact = self
            .constant
            .zip(other.constant)
            .map(|(a, b)| apply(op, a, b));
        let exact = exact.map(|n| {
            if kind == Kind::LONG {
                n & i64::from(u32::MAX)
            } else {
                n
            }
        });
        let is_pure = self.is_pure && other.is_pure;
        Self::settled(self.expr.binary(op, other.expr), kind, exact, is_pure)
    }

    /// `self + other`, or `self - 4` for a negative number. Adding 0 adds nothing.
    #[must_use]
    pub fn plus(self, other: Self) -> Self {
        match other.expr {
            Expr::Int(0) => self,
            Expr::Int(-0x7FFF_FFFF..0) | Expr::Unary(UnaryOp::Negate, _)
                if other.kind == Kind::INT =>
            {
                self.combine(BinaryOp::Subtract, other.negated())
            }
            _ => self.combine(BinaryOp::Add, other),
        }
    }
}

fn apply(op: BinaryOp, a: i64, b: i64) -> i64 {
    match op {
        BinaryOp::Add => a.wrapping_add(b),
        BinaryOp::Subtract => a.wrapping_sub(b),
        BinaryOp::Multiply => a.wrapping_mul(b),
        BinaryOp::Divide => a.wrapping_div(b),
        BinaryOp::ShiftLeft => a << b,
        BinaryOp::ShiftRight => a >> b,
        BinaryOp::BitAnd => a & b,
        BinaryOp::BitOr => a | b,
        _ => a ^ b,
    }
}
