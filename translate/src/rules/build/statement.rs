//! Builds statements.

use super::{Builder, Built, Use, flag};
use crate::c::{Expr, Stmt, StmtKind, Type, UnaryOp};
use crate::rules::names::Role;
use crate::rules::{Kind, Node};

const N_Z_AND_V: u16 = 14;

impl Builder<'_> {
    pub fn statements(&mut self, nodes: &[Node]) -> Built<Vec<Stmt>> {
        nodes
            .iter()
            .filter_map(|node| self.statement(node).transpose())
            .collect()
    }

    pub(super) fn body(&mut self, node: &Node) -> Built<Vec<Stmt>> {
        let nodes = if node.kind == Kind::Block {
            &node.children
        } else {
            std::slice::from_ref(node)
        };
        self.conditionally(|this| this.statements(nodes))
    }

    fn statement(&mut self, node: &Node) -> Built<Option<Stmt>> {
        let kind = match (node.kind, &node.children[..]) {
            (Kind::Block, inner) => StmtKind::Block(self.statements(inner)?),
            (Kind::If, [condition, then, otherwise @ ..]) => StmtKind::If {
                condition: self.expression(condition)?,
                then: self.body(then)?,
                otherwise: otherwise
                    .first()
                    .map_or(Ok(Vec::new()), |other| self.body(other))?,
            },
            (Kind::While, [condition, body]) => StmtKind::While {
                condition: self.expression(condition)?,
                body: self.body(body)?,
            },
            (Kind::Return, value) if self.in_function => {
                StmtKind::Return(self.expressions(value)?.pop())
            }
            (Kind::Return, _) => {
                return Err("`return_value` can be used only in a function".to_owned());
            }
            (Kind::Local, _) => StmtKind::Declare(vec![self.variable(node, Role::Local)?]),
            (Kind::Remark, _) => StmtKind::Comment(node.words().into_owned()),
            (Kind::SetFlags | Kind::SetFlag, [value]) => return self.set_flags(node, value),
            _ => return self.evaluated(node).map(Some),
        };
        Ok(Some(kind.into()))
    }

    /// An expression as a statement, in a form that no compiler warns of.
    fn evaluated(&mut self, node: &Node) -> Built<Stmt> {
        Ok(match self.expression(node)? {
            effect @ (Expr::Assign(..)
            | Expr::Unary(UnaryOp::PostIncrement | UnaryOp::PostDecrement, _)) => effect.into(),
            call if matches!(node.kind, Kind::Invoke | Kind::CallRoutine) => call.into(),
            unused => unused.cast(Type::Void).into(),
        })
    }

    /// Nothing, if nothing reads the flags.
    fn set_flags(&mut self, node: &Node, value: &Node) -> Built<Option<Stmt>> {
        if self.in_function || self.is_conditional {
            return Err("flags cannot be set in a function or under a condition".to_owned());
        }
        let built = self.expression(value)?;
        let (bits, setting) = if node.kind == Kind::SetFlag {
            let (bit, mask) = flag(node)?;
            (bit, Expr::call("vax_set_flag", [mask, built]))
        } else {
            let codes = Expr::call("vax_sign_cc", [built.cast(Type::I32)]);
            (N_Z_AND_V, Expr::call("vax_set_nzv", [codes]))
        };
        let is_read = self.resolver.flags(bits, Use::Write)?;
        Ok((is_read || value.has_effects()).then(|| setting.into()))
    }
}
