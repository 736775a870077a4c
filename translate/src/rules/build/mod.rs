//! Turns a rule's nodes into the C tree. What a MACRO name or operand is in C, the caller says.

mod declaration;
mod expression;
mod statement;

use super::names::Role;
use super::node::{Kind, Node};
use crate::c::{Enumerator, Expr, Name};
pub use declaration::named_type;

pub type Built<T> = Result<T, String>;

pub const ONLY_IN_CODE: &str =
    "registers, operands and flags can be used only in what replaces an instruction";

/// Something of the MACRO routine's that a replacement uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    Register(i64),
    Operand {
        statement: i64,
        index: i64,
    },
    /// The longword that comes off the stack after this many others.
    Popped(i64),
}

impl Cell {
    pub fn of(node: &Node) -> Built<Option<Self>> {
        Ok(match (node.kind, &node.children[..]) {
            (Kind::Register, _) => Some(Self::Register(node.number)),
            (Kind::Popped, _) => Some(Self::Popped(node.number)),
            (Kind::Operand, [index]) => Some(Self::Operand {
                statement: node.number,
                index: index.of_kind(Kind::Number)?.number,
            }),
            _ => None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Assigned, whatever happens.
    Write,
    Modify,
}

/// What is asked of a MACRO symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Value,
    Variable,
    Entry,
}

pub trait Resolver {
    fn symbol(&mut self, name: &str, aspect: Aspect) -> Built<Expr>;

    /// The constant that a rule defines under this name, which may be an equate's.
    fn constant(&mut self, node: &Node) -> Built<Enumerator>;

    /// Hears of each name that a rule declares.
    fn declared(&mut self, _name: &str, _role: Role) -> Built<()> {
        Ok(())
    }

    fn cell(&mut self, _cell: Cell, _use: Use) -> Built<Expr> {
        Err(ONLY_IN_CODE.to_owned())
    }

    /// Hears that these bits of the PSW are read or set, and says whether anything reads them.
    fn flags(&mut self, _bits: u16, _use: Use) -> Built<bool> {
        Err(ONLY_IN_CODE.to_owned())
    }
}

pub struct Builder<'r> {
    resolver: &'r mut dyn Resolver,
    /// Whether what is being built may not run.
    is_conditional: bool,
    in_function: bool,
}

/// The condition codes, from bit 0 of the PSW.
const FLAGS: [&str; 4] = ["VAX_C", "VAX_V", "VAX_Z", "VAX_N"];

/// A flag's bit in the PSW, and the run-time's name for that.
fn flag(node: &Node) -> Built<(u16, Expr)> {
    let bit = FLAGS
        .iter()
        .position(|name| name["VAX_".len()..].eq_ignore_ascii_case(&node.words()));
    let bit = bit.ok_or_else(|| format!("{:?} is not a flag: N, Z, V or C", node.words()))?;
    Ok((1 << bit, Expr::name(FLAGS[bit])))
}

fn identifier(node: &Node) -> Built<Name> {
    node.identifier().map(Name::from)
}

impl<'r> Builder<'r> {
    pub fn new(resolver: &'r mut dyn Resolver) -> Self {
        Self {
            resolver,
            is_conditional: false,
            in_function: false,
        }
    }

    fn conditionally<T>(&mut self, build: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        let outer = std::mem::replace(&mut self.is_conditional, true);
        let built = build(self);
        self.is_conditional = outer;
        built
    }
}
