//! Prints statements.

use super::Printer;
use super::expression::Level;
use crate::c::{Case, Expr, Stmt, StmtKind, Type, Variable};

/// Whether a body can go without braces.
fn is_one_line(body: &[Stmt]) -> bool {
    use StmtKind::{Break, Continue, Expr, Goto, Return};
    matches!(
        body,
        [Stmt {
            kind: Expr(_) | Break | Continue | Return(_) | Goto(_),
            ..
        }]
    )
}

/// Whether a label before `rest` would have no statement to hold on to.
fn lacks_statement(rest: &[Stmt]) -> bool {
    let next = rest.iter().find(|statement| !statement.is_remark());
    next.is_none_or(|statement| matches!(statement.kind, StmtKind::Declare(_)))
}

fn can_run_off_end(body: &[Stmt]) -> bool {
    match body
        .iter()
        .rfind(|statement| !statement.is_remark())
        .map(|last| &last.kind)
    {
        Some(StmtKind::Break | StmtKind::Continue | StmtKind::Return(_) | StmtKind::Goto(_)) => {
            false
        }
        Some(StmtKind::If {
            then, otherwise, ..
        }) => can_run_off_end(then) || can_run_off_end(otherwise),
        Some(StmtKind::Block(inner)) => can_run_off_end(inner),
        _ => true,
    }
}

impl Printer {
    /// Prints `body` one level deeper.
    pub(super) fn body(&mut self, body: &[Stmt]) {
        let wraps = std::mem::replace(&mut self.wraps, true);
        self.indented(|p| {
            for (index, statement) in body.iter().enumerate() {
                p.statement(statement, &body[index + 1..]);
            }
        });
        self.wraps = wraps;
    }

    fn statement(&mut self, statement: &Stmt, rest: &[Stmt]) {
        let comment = statement.comment.as_deref();
        match &statement.kind {
            StmtKind::Blank => self.blank(),
            StmtKind::Comment(text) => self.comment_block(text),
            StmtKind::Label(name) => {
                self.put(name);
                self.put(if lacks_statement(rest) { ":;" } else { ":" });
                self.end_line(comment);
            }
            StmtKind::Expr(expr) => self.simple("", Some(expr), comment),
            StmtKind::Break => self.simple("break", None, comment),
            StmtKind::Continue => self.simple("continue", None, comment),
            StmtKind::Return(None) => self.simple("return", None, comment),
            StmtKind::Return(Some(value)) => self.simple("return ", Some(value), comment),
            StmtKind::Goto(label) => self.simple("goto ", Some(&Expr::name(label)), comment),
            StmtKind::Declare(variables) => self.locals(variables, comment),
            StmtKind::Block(body) => {
                self.indent();
                self.braced("{", body, comment);
                self.newline();
            }
            StmtKind::If { .. } => self.if_chain(statement),
            StmtKind::While { condition, body } => {
                self.indent();
                self.test("while (", condition);
                self.controlled(body, comment);
            }
            StmtKind::DoWhile { body, condition } => {
                self.indent();
                self.braced("do {", body, None);
                self.test(" while (", condition);
                self.put(";");
                self.end_line(comment);
            }
            StmtKind::Forever(body) => {
                self.indent();
                self.put("for (;;)");
                self.controlled(body, comment);
            }
            StmtKind::Switch { value, cases } => self.switch(value, cases, comment),
        }
    }

    fn simple(&mut self, keyword: &str, value: Option<&Expr>, comment: Option<&str>) {
        self.indent();
        self.put(keyword);
        if let Some(value) = value {
            self.expression(value);
        }
        self.put(";");
        self.end_line(comment);
    }

    fn locals(&mut self, variables: &[Variable], comment: Option<&str>) {
        let Some((first, others)) = variables.split_first() else {
            return;
        };
        self.indent();
        self.variable(first);
        for variable in others {
            let shares_type =
                variable.ty == first.ty && !matches!(first.ty, Type::Pointer(_) | Type::Array(..));
            if shares_type && self.column() < super::LINE_WIDTH - 16 {
                self.put(", ");
                self.put(&variable.name);
                self.attributes_and_value(variable);
            } else {
                self.put(";");
                self.newline();
                self.indent();
                self.variable(variable);
            }
        }
        self.put(";");
        self.end_line(comment);
    }

    fn test(&mut self, opening: &str, condition: &Expr) {
        self.put(opening);
        self.condition(condition);
        self.put(")");
    }

    /// Leaves the line open after the closing brace.
    fn braced(&mut self, opening: &str, body: &[Stmt], comment: Option<&str>) {
        self.put(opening);
        self.end_line(comment);
        self.body(body);
        self.close_brace();
    }

    fn controlled(&mut self, body: &[Stmt], comment: Option<&str>) {
        if is_one_line(body) {
            self.end_line(comment);
            self.body(body);
        } else {
            self.braced(" {", body, comment);
            self.newline();
        }
    }

    /// Every arm of an `if` … `else if` … `else` has braces, or none has.
    fn if_chain(&mut self, statement: &Stmt) {
        let mut arms = Vec::new();
        let mut rest = std::slice::from_ref(statement);
        while let [
            Stmt {
                kind:
                    StmtKind::If {
                        condition,
                        then,
                        otherwise,
                    },
                comment,
            },
        ] = rest
        {
            arms.push((Some(condition), &then[..], comment.as_deref()));
            rest = otherwise;
        }
        if !rest.is_empty() {
            arms.push((None, rest, None));
        }
        let braces = !arms.iter().all(|(_, body, _)| is_one_line(body));
        for (index, (condition, body, comment)) in arms.into_iter().enumerate() {
            self.indent();
            if index > 0 {
                self.put(if braces { " else" } else { "else" });
            }
            if let Some(condition) = condition {
                self.test(if index > 0 { " if (" } else { "if (" }, condition);
            }
            if braces {
                self.braced(" {", body, comment);
            } else {
                self.controlled(body, comment);
            }
        }
        if braces {
            self.newline();
        }
    }

    fn switch(&mut self, value: &Expr, cases: &[Case], comment: Option<&str>) {
        self.indent();
        self.test("switch (", value);
        self.put(" {");
        self.end_line(comment);
        for (index, case) in cases.iter().enumerate() {
            self.case_labels(case);
            self.body(&case.body);
            if index + 1 < cases.len() && can_run_off_end(&case.body) {
                self.indented(|p| p.simple("VAX_FALLTHROUGH", None, None));
            }
        }
        self.close_brace();
        self.newline();
    }

    fn case_labels(&mut self, case: &Case) {
        for (index, label) in case.labels.iter().enumerate() {
            self.indent();
            match label {
                Some(value) => {
                    self.put("case ");
                    self.operand(value, Level::Or);
                }
                None => self.put("default"),
            }
            let bare = index + 1 == case.labels.len() && lacks_statement(&case.body);
            self.put(if bare { ":;" } else { ":" });
            self.newline();
        }
    }
}
