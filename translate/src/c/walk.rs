//! Visits the names that a part of the tree refers to.

use super::{Aggregate, Expr, Item, Member, Name, Stmt, StmtKind, Type, Variable};

/// Receives each name, and whether it stands where it is evaluated, unlike one inside `sizeof`.
type Visit<'v, 'a> = &'v mut dyn FnMut(&'a Name, bool);

impl Item {
    pub fn each_name<'a>(&'a self, visit: Visit<'_, 'a>) {
        match self {
            Self::Comment(_) | Self::Blank | Self::Include(_) => {}
            Self::Define { value: expr, .. } | Self::Invocation(expr) => expr.each_name(visit),
            Self::Aggregate(aggregate) => aggregate.each_name(visit),
            Self::Enum { enumerators, .. } => {
                enumerators
                    .iter()
                    .flat_map(|each| &each.value)
                    .for_each(|value| value.each_name(visit));
            }
            Self::Variable(variable, _) => variable.each_name(visit),
            Self::Function(function) => {
                function.result.each_name(visit);
                function
                    .parameters
                    .iter()
                    .for_each(|parameter| parameter.ty.each_name(visit));
                function.body.iter().for_each(|body| in_body(body, visit));
            }
        }
    }
}

impl Aggregate {
    fn each_name<'a>(&'a self, visit: Visit<'_, 'a>) {
        for member in &self.members {
            match member {
                Member::Field { ty, .. } => ty.each_name(visit),
                Member::Nested(inner) => inner.each_name(visit),
                Member::Bits { .. } | Member::Comment(_) => {}
            }
        }
    }
}

impl Variable {
    fn each_name<'a>(&'a self, visit: Visit<'_, 'a>) {
        self.ty.each_name(visit);
        self.value.iter().for_each(|value| value.each_name(visit));
    }
}

impl Type {
    fn each_name<'a>(&'a self, visit: Visit<'_, 'a>) {
        match self {
            Self::Void | Self::Char | Self::Int { .. } => {}
            Self::Named(name) | Self::Tagged(_, name) => visit(name, false),
            Self::Inline(aggregate) => aggregate.each_name(visit),
            Self::Macro(_, argument) => argument.each_name(visit),
            Self::Const(inner) | Self::Pointer(inner) => inner.each_name(visit),
            Self::Array(element, length) => {
                element.each_name(visit);
                length.iter().for_each(|length| length.each_name(visit));
            }
        }
    }
}

impl Expr {
    pub fn each_name<'a>(&'a self, visit: Visit<'_, 'a>) {
        match self {
            Self::Int(_) | Self::Unsigned(_) | Self::Hex(_) | Self::Char(_) | Self::String(_) => {}
            Self::Name(name) => visit(name, true),
            Self::Unary(_, inner) | Self::Member(inner, _) => inner.each_name(visit),
            Self::Binary(_, left, right)
            | Self::Assign(_, left, right)
            | Self::Index(left, right) => {
                left.each_name(visit);
                right.each_name(visit);
            }
            Self::Conditional(condition, yes, no) => {
                [condition, yes, no]
                    .into_iter()
                    .for_each(|part| part.each_name(visit));
            }
            Self::Call(function, arguments)
                if matches!(function.as_str(), "sizeof" | "offsetof") =>
            {
                arguments
                    .iter()
                    .for_each(|argument| argument.each_name(&mut |name, _| visit(name, false)));
            }
            Self::Call(function, arguments) => {
                visit(function, true);
                arguments
                    .iter()
                    .for_each(|argument| argument.each_name(visit));
            }
            Self::Cast(ty, inner) => {
                ty.each_name(visit);
                inner.each_name(visit);
            }
            Self::Type(ty) => ty.each_name(visit),
            Self::List(items) => items.iter().for_each(|item| item.value.each_name(visit)),
        }
    }
}

fn in_body<'a>(body: &'a [Stmt], visit: Visit<'_, 'a>) {
    for statement in body {
        match &statement.kind {
            StmtKind::Expr(expr) | StmtKind::Return(Some(expr)) => expr.each_name(visit),
            StmtKind::Declare(variables) => variables
                .iter()
                .for_each(|variable| variable.each_name(visit)),
            StmtKind::Block(inner) | StmtKind::Forever(inner) => in_body(inner, visit),
            StmtKind::If {
                condition,
                then,
                otherwise,
            } => {
                condition.each_name(visit);
                in_body(then, visit);
                in_body(otherwise, visit);
            }
            StmtKind::While { condition, body } | StmtKind::DoWhile { body, condition } => {
                condition.each_name(visit);
                in_body(body, visit);
            }
            StmtKind::Switch { value, cases } => {
                value.each_name(visit);
                for case in cases {
                    case.labels
                        .iter()
                        .flatten()
                        .for_each(|label| label.each_name(visit));
                    in_body(&case.body, visit);
                }
            }
            StmtKind::Break
            | StmtKind::Continue
            | StmtKind::Return(None)
            | StmtKind::Goto(_)
            | StmtKind::Label(_)
            | StmtKind::Comment(_)
            | StmtKind::Blank => {}
        }
    }
}
