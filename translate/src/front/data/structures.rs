//! Finds labeled structures: data between LBLSTR markers, or closed by `NAME = .-FIRST`.

use std::cmp::Reverse;

use vaxeq_vax::asm::{Assembly, Expr, Statement, StatementKind};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::object::{Operator, PsectId, SymbolId};
use vaxeq_vax::source::Span;

use crate::front::comments::{Marker, find_marker};
use crate::front::flow::Flow;
use crate::front::symbols::{Author, Symbols};
use crate::operand::place_in_psect;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Structure {
    pub start: u32,
    pub end: u32,
    /// The label that names it.
    pub first: Option<SymbolId>,
    pub marked: bool,
}

/// A structure whose start marker has been seen.
struct Open {
    marker: Span,
    /// Known once a label or data has followed the marker.
    start: Option<(PsectId, Structure)>,
}

struct Finder<'a> {
    symbols: &'a Symbols<'a>,
    open: Option<Open>,
    /// Whether an equate has closed the last marked structure, so that its end marker is spare.
    may_end_again: bool,
    found: Vec<Vec<Structure>>,
    errors: Vec<Diagnostic>,
}

/// For each psect, its structures in order. They do not overlap.
pub fn find(
    assembly: &Assembly,
    flow: &Flow,
    symbols: &Symbols,
) -> Result<Vec<Vec<Structure>>, Vec<Diagnostic>> {
    let found = declared_by_rules(assembly, symbols);
    let mut finder = Finder {
        symbols,
        open: None,
        may_end_again: false,
        found,
        errors: Vec::new(),
    };
    for (index, statement) in assembly.statements.iter().enumerate() {
        let comment = (statement.comment)
            .filter(|_| !symbols.edits.comments.contains_key(&index))
            .map_or(&[][..], |span| assembly.sources.bytes(span));
        let (mut starts, mut ends, mut rest) = (false, false, comment);
        while let Some((marker, range)) = find_marker(rest) {
            *(if marker == Marker::Start {
                &mut starts
            } else {
                &mut ends
            }) = true;
            rest = &rest[range.end..];
        }
        let span = statement.comment.unwrap_or(statement.span);
        if starts {
            finder.abandon("another one starts");
            finder.open = Some(Open {
                marker: span,
                start: None,
            });
        }
        if flow.is_code(index) {
            finder.abandon("code follows");
        } else {
            finder.extend(statement);
            finder.close_by_equate(statement, symbols.author(index) == Author::User);
        }
        if ends {
            finder.close_by_marker(span);
        }
    }
    finder.abandon("the module ends");
    if !finder.errors.is_empty() {
        return Err(finder.errors);
    }
    Ok(finder.found.into_iter().map(without_overlaps).collect())
}

fn declared_by_rules(assembly: &Assembly, symbols: &Symbols) -> Vec<Vec<Structure>> {
    let mut found = vec![Vec::new(); assembly.module.psects.len()];
    for (&first, declared) in &symbols.edits.structures {
        let (psect, start) = (
            assembly.statements[first].psect,
            assembly.statements[first].offset,
        );
        let own = || {
            assembly.statements[declared.statements.clone()]
                .iter()
                .filter(|each| each.psect == psect)
        };
        found[psect].push(Structure {
            start,
            end: own()
                .map(|each| each.offset + each.size)
                .max()
                .unwrap_or(start),
            first: own()
                .filter(|each| each.offset == start)
                .find_map(|each| each.labels.first().copied()),
            marked: true,
        });
    }
    found
}

impl<'a> Finder<'a> {
    fn abandon(&mut self, reason: &str) {
        if let Some(open) = self.open.take() {
            let error = Diagnostic::error(
                open.marker,
                format!("this labeled structure is still open when {reason}"),
            );
            let help =
                "close it with `NAME = .-FIRST`, or with a comment that contains `LBLSTR end`";
            self.errors.push(error.with_help(help));
            self.may_end_again = true;
        }
    }

    fn extend(&mut self, statement: &'a Statement) {
        let Some(open) = &mut self.open else { return };
        let first = self.symbols.labels(statement).next();
        let is_data = statement.size > 0 && !matches!(statement.kind, StatementKind::Align { .. });
        if open.start.is_none() && (first.is_some() || is_data) {
            let offset = statement.offset;
            open.start = Some((
                statement.psect,
                Structure {
                    start: offset,
                    end: offset,
                    first,
                    marked: true,
                },
            ));
        }
        if let Some((psect, structure)) = &mut open.start
            && *psect == statement.psect
        {
            structure.end = structure.end.max(statement.offset + statement.size);
        }
    }

    fn close_by_equate(&mut self, statement: &Statement, by_user: bool) {
        let StatementKind::Equate { value, .. } = &statement.kind else {
            return;
        };
        let Expr::Binary(Operator::Subtract, terms) = &value.tree else {
            return;
        };
        let [Expr::Here(_), Expr::Symbol(first, start)] = &**terms else {
            return;
        };
        let start = place_in_psect(start)
            .map(|place| place.offset)
            .or(start.absolute().map(i32::cast_unsigned));
        let (Some(start), Some(_), true) =
            (start, value.value.absolute(), self.symbols.is_label(*first))
        else {
            return;
        };
        let closes = |open: &mut Open| {
            open.start.is_some_and(|(psect, structure)| {
                psect == statement.psect && structure.start == start
            })
        };
        if let Some(Open {
            start: Some((psect, structure)),
            ..
        }) = self.open.take_if(closes)
        {
            self.found[psect].push(structure);
            self.may_end_again = true;
        } else if by_user {
            let structure = Structure {
                start,
                end: statement.offset,
                first: Some(*first),
                marked: false,
            };
            self.found[statement.psect].push(structure);
        }
    }

    fn close_by_marker(&mut self, span: Span) {
        match self.open.take() {
            Some(Open {
                start: Some((psect, structure)),
                ..
            }) => self.found[psect].push(structure),
            Some(open) => self.errors.push(Diagnostic::error(
                open.marker,
                "this labeled structure holds no data",
            )),
            None if self.may_end_again => {}
            None => self.errors.push(Diagnostic::error(
                span,
                "this marker ends a labeled structure, but none is open",
            )),
        }
        self.may_end_again = false;
    }
}

/// Keeps the marked structures, and of the others the outermost that touch none of those.
fn without_overlaps(mut structures: Vec<Structure>) -> Vec<Structure> {
    structures.retain(|structure| structure.start < structure.end);
    structures
        .sort_by_key(|structure| (structure.start, !structure.marked, Reverse(structure.end)));
    let mut kept: Vec<Structure> = Vec::new();
    for structure in structures {
        if structure.marked {
            kept.pop_if(|last| !last.marked && last.end > structure.start);
        }
        if kept.last().is_none_or(|last| last.end <= structure.start) {
            kept.push(structure);
        }
    }
    kept
}
