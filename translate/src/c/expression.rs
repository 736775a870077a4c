//! C expressions, and short ways to build them.

use super::{Name, Type};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expr {
    /// In decimal. It has type `int` whenever it fits one.
    Int(i64),
    /// In decimal, with the suffix `u`.
    Unsigned(u64),
    /// In hexadecimal, with no suffix: `int` up to 0x7FFFFFFF, then `unsigned`, then 64 bits.
    Hex(u64),
    /// A character constant. Codes above 127 print as numbers, so it is never negative.
    Char(u8),
    String(Vec<u8>),
    Name(Name),
    Unary(UnaryOp, Box<Expr>),
    Binary(BinaryOp, Box<Expr>, Box<Expr>),
    /// `a = b`, or with an operator `a += b`.
    Assign(Option<BinaryOp>, Box<Expr>, Box<Expr>),
    Conditional(Box<Expr>, Box<Expr>, Box<Expr>),
    /// A call of a function, or of a macro that behaves as one.
    Call(Name, Vec<Expr>),
    Cast(Type, Box<Expr>),
    /// `a.b`, which prints as `p->b` when `a` is `*p`.
    Member(Box<Expr>, Name),
    Index(Box<Expr>, Box<Expr>),
    /// A type as the argument of `sizeof`, `offsetof` or a macro.
    Type(Type),
    /// `{ a, b }`. Under a cast it is a compound literal.
    List(Vec<Initializer>),
}

/// One value between braces.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Initializer {
    pub designator: Option<Designator>,
    pub value: Expr,
    /// A few words right after the value.
    pub note: Option<String>,
    /// Ends the line.
    pub comment: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Designator {
    /// `.member =`
    Member(Name),
    /// `[first ... last] =`
    Elements(u32, u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum UnaryOp {
    Negate,
    Complement,
    Not,
    Dereference,
    AddressOf,
    PreIncrement,
    PreDecrement,
    PostIncrement,
    PostDecrement,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BinaryOp {
    Multiply,
    Divide,
    Remainder,
    Add,
    Subtract,
    ShiftLeft,
    ShiftRight,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
    Equal,
    NotEqual,
    BitAnd,
    BitXor,
    BitOr,
    And,
    Or,
}

impl BinaryOp {
    /// Whether C has an assignment that applies it, such as `+=`.
    pub fn can_update(self) -> bool {
        use BinaryOp::*;
        matches!(
            self,
            Multiply
                | Divide
                | Remainder
                | Add
                | Subtract
                | ShiftLeft
                | ShiftRight
                | BitAnd
                | BitXor
                | BitOr
        )
    }
}

impl From<Expr> for Initializer {
    fn from(value: Expr) -> Self {
        Self {
            designator: None,
            value,
            note: None,
            comment: None,
        }
    }
}

impl Expr {
    pub fn name(name: impl Into<Name>) -> Self {
        Self::Name(name.into())
    }

    pub fn call(function: impl Into<Name>, arguments: impl Into<Vec<Expr>>) -> Self {
        Self::Call(function.into(), arguments.into())
    }

    pub fn list(values: impl IntoIterator<Item = Expr>) -> Self {
        Self::List(values.into_iter().map(Initializer::from).collect())
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        Self::Unary(op, Box::new(self))
    }

    pub fn binary(self, op: BinaryOp, right: Expr) -> Self {
        Self::Binary(op, Box::new(self), Box::new(right))
    }

    pub fn assign(self, value: Expr) -> Self {
        Self::Assign(None, Box::new(self), Box::new(value))
    }

    /// `self op= value`
    pub fn update(self, op: BinaryOp, value: Expr) -> Self {
        Self::Assign(Some(op), Box::new(self), Box::new(value))
    }

    /// `self ? yes : no`
    pub fn choose(self, yes: Expr, no: Expr) -> Self {
        Self::Conditional(Box::new(self), Box::new(yes), Box::new(no))
    }

    pub fn cast(self, to: Type) -> Self {
        Self::Cast(to, Box::new(self))
    }

    pub fn member(self, name: impl Into<Name>) -> Self {
        Self::Member(Box::new(self), name.into())
    }

    pub fn index(self, index: Expr) -> Self {
        Self::Index(Box::new(self), Box::new(index))
    }

    pub fn size_of(self) -> Self {
        Self::call("sizeof", [self])
    }

    /// `self + n`, `self - n` or just `self`.
    pub fn offset(self, by: i64) -> Self {
        match by {
            0 => self,
            ..0 => self.binary(BinaryOp::Subtract, Self::Int(-by)),
            _ => self.binary(BinaryOp::Add, Self::Int(by)),
        }
    }
}
