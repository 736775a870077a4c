//! Small improvements to finished statements.

use crate::c::{Expr, Stmt, StmtKind, UnaryOp};
use crate::front::comments::join;

/// Tidies a function's body.
pub fn tidy(body: &mut Vec<Stmt>) {
    tidy_list(body);
    let last = body.iter().rposition(|statement| !statement.is_remark());
    if let Some(last) = last.filter(|&at| body[at].kind == StmtKind::Return(None)) {
        let comment = body.remove(last).comment.map(StmtKind::Comment);
        body.extend(comment.map(Stmt::from));
    }
}

fn tidy_list(list: &mut Vec<Stmt>) {
    let is_blank = |statement: &Stmt| statement.kind == StmtKind::Blank;
    while list.pop_if(|last| is_blank(last)).is_some() {}
    list.drain(..list.iter().take_while(|first| is_blank(first)).count());
    for statement in list.iter_mut() {
        match &mut statement.kind {
            StmtKind::If {
                then, otherwise, ..
            } => [then, otherwise].into_iter().for_each(tidy_list),
            StmtKind::While { body, .. }
            | StmtKind::DoWhile { body, .. }
            | StmtKind::Forever(body) => tidy_list(body),
            StmtKind::Switch { cases, .. } => {
                cases.iter_mut().for_each(|case| tidy_list(&mut case.body))
            }
            _ => {}
        }
    }
    fold_return(list);
}

/// Makes a closing `r0 = value; return r0;` into `return value;`.
pub fn fold_return(list: &mut Vec<Stmt>) {
    let Some((last, others)) = list.split_last_mut() else {
        return;
    };
    let Some(at) = others
        .iter()
        .rposition(|other| other.kind != StmtKind::Blank)
    else {
        return;
    };
    let before = &mut others[at];
    let (StmtKind::Expr(Expr::Assign(None, target, value)), StmtKind::Return(Some(returned))) =
        (&before.kind, &mut last.kind)
    else {
        return;
    };
    let result = match returned {
        // Its other argument, R1, might be read first.
        Expr::Call(name, pair) if name.as_str() == "vax_return" && !may_change_locals(value) => {
            &mut pair[0]
        }
        result => result,
    };
    if *result == Expr::name("r0") && *result == **target {
        result.clone_from(value);
        let closing = std::mem::replace(&mut last.comment, before.comment.take());
        closing.inspect(|text| join(&mut last.comment, text));
        list.drain(at..list.len() - 1);
    }
}

fn may_change_locals(expr: &Expr) -> bool {
    match expr {
        Expr::Assign(..) => true,
        Expr::Unary(UnaryOp::Negate | UnaryOp::Complement | UnaryOp::Dereference, inner)
        | Expr::Cast(_, inner)
        | Expr::Member(inner, _) => may_change_locals(inner),
        Expr::Unary(..) => true,
        Expr::Binary(_, a, b) | Expr::Index(a, b) => may_change_locals(a) || may_change_locals(b),
        Expr::Call(name, arguments) => {
            name.as_str() == "VAX_NEXT" || arguments.iter().any(may_change_locals)
        }
        _ => false,
    }
}
