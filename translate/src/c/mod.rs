//! The C syntax tree: what the module stage builds and the back end prints.
//!
//! Nodes hold meaning only. Parentheses, braces, escapes and layout are the back end's business.

mod declaration;
mod expression;
mod name;
pub(crate) mod naming;
mod statement;
mod types;
mod walk;

pub use declaration::{
    Aggregate, Enumerator, File, Function, Item, Member, Parameter, Storage, Variable,
};
pub use expression::{BinaryOp, Designator, Expr, Initializer, UnaryOp};
pub use name::Name;
pub use statement::{Case, Stmt, StmtKind};
pub use types::{AggregateKind, Type};
