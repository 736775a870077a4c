//! The C that a rule gives in place of instructions.

use vaxeq_vax::isa::Access;

use super::lowering::Lowering;
use super::operand::Location;
use crate::c::{Enumerator, Expr, StmtKind, Type};
use crate::front::flow::Set;
use crate::front::flow::operand::stepping;
use crate::module::Scope;
use crate::rules::build::{Aspect, Builder, Built, Cell, Resolver, Use};
use crate::rules::{Node, Replacement};

struct Operands<'a> {
    scope: &'a Scope<'a>,
    cells: &'a [Cell],
    /// For each cell, its value and its lvalue.
    forms: Vec<(Expr, Expr)>,
    flags_are_live: bool,
}

impl<'a> Lowering<'a> {
    pub fn replaced(&mut self, replacement: &'a Replacement) {
        let operands = &replacement.instruction.operands;
        // The rule may use an operand any number of times, and a register must step once.
        self.is_careful = operands.iter().any(|operand| stepping(operand).is_some());
        let locations = self.operands(&replacement.instruction);
        let forms = locations
            .into_iter()
            .zip(operands)
            .map(|(location, operand)| {
                let size = if operand.kind.access == Access::Address {
                    4
                } else {
                    operand.kind.data.size()
                };
                let lvalue = match location {
                    Location::Cell(cell) => self.cell_lvalue(cell, size),
                    ref other => self.read(other.clone()),
                };
                (self.read(location).unsigned(size).expr, lvalue.expr)
            });
        let mut resolver = Operands {
            forms: forms.collect(),
            scope: self.scope,
            cells: &replacement.cells,
            flags_are_live: self.step.live.meets(Set::flags(14)),
        };
        let body = Builder::new(&mut resolver)
            .statements(&replacement.body)
            .unwrap_or_default();
        if body
            .iter()
            .any(|statement| matches!(statement.kind, StmtKind::Declare(_)))
        {
            self.emit(StmtKind::Block(body));
        } else {
            body.into_iter().for_each(|statement| self.emit(statement));
        }
    }
}

impl Resolver for Operands<'_> {
    fn symbol(&mut self, name: &str, aspect: Aspect) -> Built<Expr> {
        self.scope.symbol(name, aspect)
    }

    fn constant(&mut self, node: &Node) -> Built<Enumerator> {
        Resolver::constant(&mut self.scope, node)
    }

    fn cell(&mut self, cell: Cell, how: Use) -> Built<Expr> {
        let found = self
            .cells
            .iter()
            .zip(&self.forms)
            .find(|(known, _)| **known == cell);
        let (_, (value, lvalue)) = found.ok_or("the operand was not noted")?;
        Ok(if how == Use::Read {
            value.clone()
        } else {
            lvalue.clone()
        })
    }

    fn set_flags(&mut self, value: Expr) -> Built<Option<Expr>> {
        let codes = Expr::call("vax_sign_cc", [value.cast(Type::I32)]);
        Ok(self
            .flags_are_live
            .then(|| Expr::call("vax_set_nzv", [codes])))
    }
}
