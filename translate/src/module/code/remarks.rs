//! Finds the comments that go above and beside each instruction.

use vaxeq_vax::asm::{Statement, StatementKind};

use crate::c::{Item, Stmt, StmtKind};
use crate::front::comments::join;
use crate::front::flow::{Flow, RoutineId};
use crate::module::Scope;

pub struct Remarks<'a> {
    flow: &'a Flow<'a>,
    scope: &'a Scope<'a>,
    statements: &'a [Statement],
    /// The statements whose leading lines have a place already.
    is_claimed: Vec<bool>,
    headings: Vec<Vec<Stmt>>,
}

impl<'a> Remarks<'a> {
    pub fn new(flow: &'a Flow<'a>, scope: &'a Scope<'a>) -> Self {
        let statements = &flow.layout.assembly.statements;
        let mut remarks = Self {
            flow,
            scope,
            statements,
            is_claimed: vec![false; statements.len()],
            headings: Vec::new(),
        };
        let heads = flow.routines.iter().map(|routine| flow.head(routine));
        remarks.headings = heads.map(|head| remarks.above(head.statement)).collect();
        remarks
    }

    /// The lines that lead up to a statement and hold no code or data of their own.
    fn leaders(&self, index: usize) -> std::ops::Range<usize> {
        let is_leader = |&at: &usize| {
            let line = &self.statements[at];
            let is_macros_data = line.call.is_some() && !self.flow.is_code(at);
            line.size == 0 || matches!(line.kind, StatementKind::Align { .. }) || is_macros_data
        };
        index - (0..index).rev().take_while(is_leader).count()..index
    }

    /// The comment lines and blank lines above a statement, the first time that they are asked for.
    pub fn above(&mut self, index: usize) -> Vec<Stmt> {
        let mut lines: Vec<Stmt> = Vec::new();
        if std::mem::replace(&mut self.is_claimed[index], true) {
            return lines;
        }
        for leader in self.leaders(index).filter(|&at| !self.is_caller(at, index)) {
            let line = &self.statements[leader];
            let is_blank = line.kind == StatementKind::Empty
                && line.comment.is_none()
                && line.labels.is_empty()
                && line.call.is_none();
            match (
                self.scope.comment(leader),
                lines.last_mut().map(|s| &mut s.kind),
            ) {
                (Some(text), Some(StmtKind::Comment(block))) => {
                    block.push('\n');
                    block.push_str(&text);
                }
                (Some(text), _) => lines.push(StmtKind::Comment(text).into()),
                (None, _) if is_blank => lines.push(StmtKind::Blank.into()),
                (None, _) => {}
            }
        }
        lines
    }

    /// The macro calls that a statement came from, innermost first.
    fn callers(&self, index: usize) -> impl Iterator<Item = usize> {
        std::iter::successors(self.statements[index].call, |&at| self.statements[at].call)
    }

    fn is_caller(&self, call: usize, index: usize) -> bool {
        self.callers(index).any(|caller| caller == call)
    }

    /// A statement's own comment, after those of the macro calls that it is the start of.
    pub fn beside(&self, index: usize) -> Option<String> {
        let mut text = None;
        if self.statements[index].call.is_some() {
            let leaders = self.leaders(index);
            let calls: Vec<usize> = self
                .callers(index)
                .take_while(|at| leaders.contains(at))
                .collect();
            for line in calls
                .into_iter()
                .rev()
                .filter_map(|at| self.scope.comment(at))
            {
                join(&mut text, &line);
            }
        }
        self.scope
            .comment(index)
            .inspect(|line| join(&mut text, line));
        text.filter(|text| !text.trim().is_empty())
    }

    /// What goes above a routine's function.
    pub fn heading(&mut self, id: RoutineId) -> Vec<Item> {
        let routine = &self.flow.routines[id];
        let mask = routine.mask.map(|_| self.flow.head(routine).statement);
        let lines = std::mem::take(&mut self.headings[id]).into_iter();
        let mut items: Vec<Item> = lines
            .map(|line| match line.kind {
                StmtKind::Comment(text) => Item::Comment(text),
                _ => Item::Blank,
            })
            .collect();
        while items.last() == Some(&Item::Blank) {
            items.pop();
        }
        items.extend(mask.and_then(|at| self.beside(at)).map(Item::Comment));
        items
    }

    /// The instructions that the user wrote and nothing reaches, as a comment.
    pub fn unreached(&self) -> Vec<Item> {
        let mut is_reached = vec![false; self.statements.len()];
        (self.flow.nodes.iter()).for_each(|node| is_reached[node.statement] = true);
        let sources = &self.flow.layout.assembly.sources;
        let mut text = None;
        for (index, statement) in self.statements.iter().enumerate() {
            let is_own =
                matches!(statement.kind, StatementKind::Instruction(_)) && statement.call.is_none();
            if is_own && !is_reached[index] {
                let above = self.leaders(index).filter_map(|at| self.scope.comment(at));
                above.for_each(|line| join(&mut text, &format!(" ;{line}")));
                let line = sources.position(statement.span).line;
                let written = sources.text(sources.lines(statement.span));
                join(&mut text, &format!(" line {line}: {}", written.trim()));
            }
        }
        let comment = text.map(|lines| format!(" Nothing reaches these instructions:\n{lines}"));
        comment.map_or_else(Vec::new, |text| vec![Item::Blank, Item::Comment(text)])
    }
}
