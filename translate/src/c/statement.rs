//! C statements.

use super::{Expr, Name, Variable};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stmt {
    pub kind: StmtKind,
    /// Printed beside the statement's first line; further lines of it go below. Any text is safe.
    pub comment: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum StmtKind {
    Expr(Expr),
    /// Variables of one type, declared on one line.
    Declare(Vec<Variable>),
    Block(Vec<Stmt>),
    /// An empty `otherwise` is no `else`; one that holds only an `If` prints as `else if`.
    If {
        condition: Expr,
        then: Vec<Stmt>,
        otherwise: Vec<Stmt>,
    },
    While {
        condition: Expr,
        body: Vec<Stmt>,
    },
    DoWhile {
        body: Vec<Stmt>,
        condition: Expr,
    },
    /// `for (;;)`
    Forever(Vec<Stmt>),
    Switch {
        value: Expr,
        cases: Vec<Case>,
    },
    Break,
    Continue,
    Return(Option<Expr>),
    Goto(Name),
    /// May stand anywhere: the back end adds a `;` where C needs one.
    Label(Name),
    /// A comment on lines of its own.
    Comment(String),
    Blank,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Case {
    /// `None` is `default`.
    pub labels: Vec<Option<Expr>>,
    /// One that runs into the next case is marked `VAX_FALLTHROUGH;` by the back end.
    pub body: Vec<Stmt>,
}

impl From<StmtKind> for Stmt {
    fn from(kind: StmtKind) -> Self {
        Self {
            kind,
            comment: None,
        }
    }
}

impl From<Expr> for Stmt {
    fn from(expr: Expr) -> Self {
        StmtKind::Expr(expr).into()
    }
}

impl Stmt {
    /// Whether it is only there for the reader.
    pub fn is_remark(&self) -> bool {
        matches!(self.kind, StmtKind::Comment(_) | StmtKind::Blank)
    }
}
