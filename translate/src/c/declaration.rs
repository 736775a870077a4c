//! What stands at the top level of a C file.

use super::{AggregateKind, Expr, Name, Stmt, Type};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct File {
    /// The include guard of a header.
    pub guard: Option<Name>,
    /// An empty line sets each apart from the one before.
    pub sections: Vec<Vec<Item>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Item {
    /// A comment on lines of its own. Any text is safe.
    Comment(String),
    Blank,
    /// `#include "path"`
    Include(String),
    Define {
        name: Name,
        value: Expr,
        comment: Option<String>,
    },
    Aggregate(Aggregate),
    Enum {
        tag: Option<Name>,
        enumerators: Vec<Enumerator>,
    },
    Variable(Box<Variable>, Option<String>),
    Function(Box<Function>),
    /// A macro used as a declaration, such as an assertion.
    Invocation(Expr),
}

impl Item {
    pub fn variable(variable: Variable, comment: Option<String>) -> Self {
        Self::Variable(Box::new(variable), comment)
    }

    pub fn function(function: Function) -> Self {
        Self::Function(Box::new(function))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Storage {
    /// No keyword: a global definition, or a local.
    #[default]
    Plain,
    Static,
    StaticInline,
    Extern,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    pub storage: Storage,
    /// Macros that follow the declarator, such as `VAX_ALIGNED(8)`.
    pub attributes: Vec<Expr>,
    pub ty: Type,
    pub name: Name,
    pub value: Option<Expr>,
}

impl Variable {
    pub fn new(ty: Type, name: impl Into<Name>, value: Option<Expr>) -> Self {
        Self {
            storage: Storage::Plain,
            attributes: Vec::new(),
            ty,
            name: name.into(),
            value,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Enumerator {
    pub name: Name,
    pub value: Option<Expr>,
    pub comment: Option<String>,
}

/// The definition of a packed struct or union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Aggregate {
    pub kind: AggregateKind,
    pub tag: Option<Name>,
    pub members: Vec<Member>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Member {
    Field {
        ty: Type,
        name: Name,
        comment: Option<String>,
    },
    /// A bit field. One with no name is padding.
    Bits {
        ty: Type,
        name: Option<Name>,
        width: u32,
        comment: Option<String>,
    },
    /// An anonymous struct or union.
    Nested(Aggregate),
    Comment(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    pub storage: Storage,
    /// Macros or keywords that go before the result type, such as `_Noreturn`.
    pub attributes: Vec<Expr>,
    pub result: Type,
    pub name: Name,
    pub parameters: Vec<Parameter>,
    /// `None` makes it a prototype.
    pub body: Option<Vec<Stmt>>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub ty: Type,
    pub name: Name,
}

impl Function {
    pub fn prototype(&self) -> Self {
        Self {
            storage: self.storage,
            attributes: self.attributes.clone(),
            result: self.result.clone(),
            name: self.name.clone(),
            parameters: self.parameters.clone(),
            body: None,
        }
    }
}
