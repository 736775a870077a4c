//! Builds expressions.

use super::{Aspect, Builder, Built, Cell, Use, flag, identifier};
use crate::c::{BinaryOp, Expr, UnaryOp};
use crate::rules::{Kind, Node};
use crate::runtime::memory_access;

const BINARY: [(&str, BinaryOp); 18] = [
    ("*", BinaryOp::Multiply),
    ("/", BinaryOp::Divide),
    ("%", BinaryOp::Remainder),
    ("+", BinaryOp::Add),
    ("-", BinaryOp::Subtract),
    ("<<", BinaryOp::ShiftLeft),
    (">>", BinaryOp::ShiftRight),
    ("&", BinaryOp::BitAnd),
    ("^", BinaryOp::BitXor),
    ("|", BinaryOp::BitOr),
    ("<", BinaryOp::Less),
    ("<=", BinaryOp::LessEqual),
    (">", BinaryOp::Greater),
    (">=", BinaryOp::GreaterEqual),
    ("==", BinaryOp::Equal),
    ("!=", BinaryOp::NotEqual),
    ("&&", BinaryOp::And),
    ("||", BinaryOp::Or),
];
/// Those before this one have a form that assigns.
const FIRST_COMPARISON: usize = 10;

impl Builder<'_> {
    pub(super) fn expressions(&mut self, nodes: &[Node]) -> Built<Vec<Expr>> {
        nodes.iter().map(|node| self.expression(node)).collect()
    }

    pub fn expression(&mut self, node: &Node) -> Built<Expr> {
        Ok(match (node.kind, &node.children[..]) {
            (Kind::Number, _) => Expr::Int(node.number),
            (Kind::Hex, _) if (i32::MIN.into()..0).contains(&node.number) => {
                Expr::Hex((node.number as u32).into())
            }
            (Kind::Hex, _) => Expr::Hex(node.number.cast_unsigned()),
            (Kind::String, _) => Expr::String(node.text.to_vec()),
            (Kind::Name, _) => Expr::Name(identifier(node)?),
            (Kind::Unary, [operand]) => self.unary(&node.words(), operand)?,
            (Kind::Binary, [left, right]) => self.binary(&node.words(), left, right)?,
            (Kind::Assign, [target, value]) => {
                let value = self.expression(value)?;
                self.place(
                    target,
                    if self.is_conditional {
                        Use::Modify
                    } else {
                        Use::Write
                    },
                )?
                .assign(value)
            }
            (Kind::Choose, [condition, yes, no]) => {
                let condition = self.expression(condition)?;
                self.conditionally(|this| {
                    Ok(condition.choose(this.expression(yes)?, this.expression(no)?))
                })?
            }
            (Kind::Invoke, arguments) => {
                Expr::Call(identifier(node)?, self.expressions(arguments)?)
            }
            (Kind::Cast, [to, value]) => self.expression(value)?.cast(self.ty(to)?),
            (Kind::Member, [object]) => self.expression(object)?.member(identifier(node)?),
            (Kind::Index, [array, index]) => self.expression(array)?.index(self.expression(index)?),
            (Kind::SizeOf, [ty]) if ty.kind.is_type() => Expr::Type(self.ty(ty)?).size_of(),
            (Kind::SizeOf, [value]) => self.expression(value)?.size_of(),
            _ => self.of_the_vax(node)?,
        })
    }

    pub fn initial_value(&mut self, node: &Node) -> Built<Expr> {
        if node.kind != Kind::List {
            return self.expression(node);
        }
        let values = node.children.iter().map(|value| self.initial_value(value));
        Ok(Expr::list(values.collect::<Built<Vec<_>>>()?))
    }

    fn of_the_vax(&mut self, node: &Node) -> Built<Expr> {
        match (node.kind, &node.children[..]) {
            (Kind::Register | Kind::Operand | Kind::Popped, _) => self.place(node, Use::Read),
            (Kind::Flag, _) => {
                let (bit, mask) = flag(node)?;
                self.resolver.flags(bit, Use::Read)?;
                let masked = Expr::name("vax")
                    .member("psw")
                    .binary(BinaryOp::BitAnd, mask);
                Ok(masked.binary(BinaryOp::NotEqual, Expr::Int(0)))
            }
            (Kind::Symbol, _) => self.resolver.symbol(&node.words(), Aspect::Value),
            (Kind::Variable, _) => self.resolver.symbol(&node.words(), Aspect::Variable),
            (Kind::Memory, [address]) => {
                let access =
                    memory_access(node.number).ok_or("`memory` takes a size of 1, 2, 4 or 8")?;
                Ok(Expr::call(access, [self.expression(address)?]))
            }
            (Kind::CallRoutine, arguments) => {
                let mut values = vec![
                    self.resolver.symbol(&node.words(), Aspect::Entry)?,
                    Expr::Int(arguments.len() as i64),
                ];
                values.extend(self.expressions(arguments)?);
                Ok(Expr::call("vax_call_aside", values))
            }
            (kind, _) if kind.is_step() => Err(format!(
                "`{}` can stand only directly in a `replace`",
                kind.signature().name
            )),
            _ => Err(node.misplaced("an expression")),
        }
    }

    fn place(&mut self, node: &Node, how: Use) -> Built<Expr> {
        use Kind::{Index, Member, Memory, Name, String, Unary, Variable};
        let Some(cell) = Cell::of(node)? else {
            let is_lvalue = matches!(
                node.kind,
                Name | Variable | Memory | Member | Index | String
            ) || (node.kind == Unary && *node.text == *b"*");
            return match how == Use::Read || is_lvalue {
                true => self.expression(node),
                false => Err(node.misplaced("something that can be assigned")),
            };
        };
        if self.in_function {
            return Err("a function must be given registers and operands as arguments".to_owned());
        }
        self.resolver.cell(cell, how)
    }

    fn unary(&mut self, symbol: &str, operand: &Node) -> Built<Expr> {
        let (op, how) = match symbol {
            "-" => (UnaryOp::Negate, Use::Read),
            "~" => (UnaryOp::Complement, Use::Read),
            "!" => (UnaryOp::Not, Use::Read),
            "*" => (UnaryOp::Dereference, Use::Read),
            "&" => (UnaryOp::AddressOf, Use::Modify),
            "++" => (UnaryOp::PostIncrement, Use::Modify),
            "--" => (UnaryOp::PostDecrement, Use::Modify),
            _ => return Err(format!("{symbol:?} is not a unary operator of C")),
        };
        Ok(self.place(operand, how)?.unary(op))
    }

    fn binary(&mut self, symbol: &str, left: &Node, right: &Node) -> Built<Expr> {
        let find = |among: &[(&str, BinaryOp)], wanted: &str| {
            among
                .iter()
                .find(|(each, _)| *each == wanted)
                .map(|&(_, op)| op)
        };
        if let Some(op) = find(&BINARY, symbol) {
            return Ok(self
                .expression(left)?
                .binary(op, self.conditionally(|this| this.expression(right))?));
        }
        let assigning = symbol
            .strip_suffix('=')
            .and_then(|plain| find(&BINARY[..FIRST_COMPARISON], plain));
        let op = assigning.ok_or_else(|| format!("{symbol:?} is not a binary operator of C"))?;
        Ok(self
            .place(left, Use::Modify)?
            .update(op, self.expression(right)?))
    }
}
