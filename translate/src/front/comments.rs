//! Gives each comment to the statement that it describes, and takes the LBLSTR markers out.

use std::ops::Range;

use vaxeq_vax::asm::{Assembly, Statement, StatementKind};

use super::flow::Flow;
use super::symbols::{Author, Symbols};
use crate::rules::Edits;

/// A comment alone on its line, and at least this far in, continues the one above it.
const CONTINUATION_COLUMN: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Marker {
    Start,
    End,
}

/// The marker in a comment, and the text that goes with it.
pub fn find_marker(comment: &[u8]) -> Option<(Marker, Range<usize>)> {
    let spelled = |at: usize, word: &str| {
        comment
            .get(at..at + word.len())
            .is_some_and(|text| text.eq_ignore_ascii_case(word.as_bytes()))
    };
    let mut starts = (0..comment.len()).filter(|&at| comment[at] | 0x20 == b'l');
    let (marker, mut start, mut end) = starts.find_map(|at| {
        [(Marker::Start, "LBLSTR start"), (Marker::End, "LBLSTR end")]
            .into_iter()
            .find(|(_, words)| spelled(at, words))
            .map(|(marker, words)| (marker, at, at + words.len()))
    })?;
    if spelled(end, " marker") {
        end += " marker".len();
    }
    if start > 0 && spelled(start - 1, "(") && spelled(end, ")") {
        (start, end) = (start - 1, end + 1);
    }
    Some((marker, start..end))
}

fn without_markers(mut comment: String) -> String {
    while let Some((_, marker)) = find_marker(comment.as_bytes()) {
        comment.replace_range(marker, "");
    }
    comment
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// Inside a system macro.
    Hidden,
    /// Part of the comment of the statement before it.
    Continuation,
    /// Goes with the module as a whole.
    Banner,
    /// Goes with the statement of this index, which may be itself.
    For(usize),
}

pub struct Comments<'a> {
    assembly: &'a Assembly,
    edits: &'a Edits,
    roles: Vec<Role>,
    /// For each statement, the first of those before it whose comments go with it.
    leaders: Vec<usize>,
    in_code: Vec<bool>,
}

/// Whether the statement becomes something in C, beside which a comment can stand.
fn is_subject(index: usize, statement: &Statement, symbols: &Symbols) -> bool {
    match statement.kind {
        StatementKind::Equate { symbol, .. } => {
            symbols.is_users(symbol)
                && symbols.definition(symbol) == Some(index)
                && !symbols.is_label(symbol)
        }
        StatementKind::Align { .. }
        | StatementKind::Origin { .. }
        | StatementKind::MacroCall(_) => false,
        _ => statement.size > 0,
    }
}

impl<'a> Comments<'a> {
    pub fn new(assembly: &'a Assembly, flow: &Flow, symbols: &Symbols<'a>) -> Self {
        let count = assembly.statements.len();
        let mut comments = Self {
            assembly,
            edits: symbols.edits,
            roles: vec![Role::Banner; count],
            leaders: (0..count).collect(),
            in_code: (0..count).map(|index| flow.is_code(index)).collect(),
        };
        comments.assign_subjects(symbols);
        for index in 0..count {
            if symbols.author(index) != Author::User {
                comments.roles[index] = Role::Hidden;
            } else if comments.continues(index) {
                comments.roles[index] = Role::Continuation;
            }
        }
        comments
    }

    fn assign_subjects(&mut self, symbols: &Symbols) {
        let statements = &self.assembly.statements;
        let mut waiting = self.banner_length(symbols);
        // A call that makes code keeps its comments for the code, even if it makes data first.
        let mut kept = 0..0;
        for (index, statement) in statements.iter().enumerate() {
            if is_subject(index, statement, symbols) {
                if self.in_code[index] {
                    self.roles[std::mem::take(&mut kept)].fill(Role::For(index));
                }
                self.roles[waiting..=index].fill(Role::For(index));
                self.leaders[index] = waiting;
                waiting = index + 1;
            } else if statement.call.is_none() && index >= waiting && self.makes_code(index) {
                (kept, waiting) = (waiting..index + 1, index + 1);
            }
        }
    }

    fn makes_code(&self, call: usize) -> bool {
        let statements = &self.assembly.statements;
        let mut inside =
            (call + 1..statements.len()).take_while(|&inner| statements[inner].call.is_some());
        inside.any(|inner| self.in_code[inner])
    }

    /// The lines that head the file: up to the last directive or system macro call that comes
    /// before anything is defined.
    fn banner_length(&self, symbols: &Symbols) -> usize {
        let mut length = 0;
        for (index, statement) in self.assembly.statements.iter().enumerate() {
            match statement.kind {
                _ if !statement.labels.is_empty() => break,
                _ if matches!(symbols.author(index), Author::System(_)) && statement.size == 0 => {}
                StatementKind::Empty => {}
                StatementKind::Directive(".TITLE" | ".IDENT") => length = index + 1,
                StatementKind::Directive(_) | StatementKind::Psect => length = index,
                StatementKind::MacroCall(ref call) if call.system => length = index,
                _ => break,
            }
        }
        length
    }

    fn continues(&self, index: usize) -> bool {
        let statements = &self.assembly.statements;
        let (statement, Some(previous)) = (&statements[index], index.checked_sub(1)) else {
            return false;
        };
        let Some(comment) = statement.comment else {
            return false;
        };
        let follows_remark = statements[previous].comment.is_some()
            && (statements[previous].kind != StatementKind::Empty
                || self.roles[previous] == Role::Continuation)
            && self.roles[previous] != Role::Hidden;
        if statement.kind != StatementKind::Empty || !statement.labels.is_empty() || !follows_remark
        {
            return false;
        }
        let sources = &self.assembly.sources;
        let margin = sources
            .bytes(sources.lines(comment))
            .iter()
            .take_while(|&&byte| byte != b';');
        margin
            .map(|&byte| if byte == b'\t' { 8 } else { 1 })
            .sum::<usize>()
            >= CONTINUATION_COLUMN
    }

    /// One statement's own comment, less any marker.
    fn line(&self, index: usize) -> Option<String> {
        if let Some(text) = self.edits.comments.get(&index) {
            return (!text.is_empty()).then(|| format!(" {text}"));
        }
        let span = self.assembly.statements[index].comment?;
        let sources = &self.assembly.sources;
        let text = sources.text(span);
        if find_marker(text.as_bytes()).is_none() {
            return Some(text.trim_start_matches(';').to_owned());
        }
        let rest = without_markers(text.into_owned());
        rest.contains(char::is_alphanumeric).then_some(rest)
    }

    /// A statement's comment with the lines that continue it.
    fn whole(&self, index: usize) -> Option<String> {
        if matches!(self.roles[index], Role::Hidden | Role::Continuation) {
            return None;
        }
        let mut text = self.line(index);
        let following = (index + 1..self.roles.len())
            .take_while(|&next| self.roles[next] == Role::Continuation);
        for line in following.filter_map(|next| self.line(next)) {
            join(&mut text, &line);
        }
        text
    }

    /// The comment of a statement that is code, or that leads up to code.
    pub fn in_code(&self, index: usize) -> Option<String> {
        match self.roles[index] {
            Role::For(subject) if self.in_code[subject] => self.whole(index),
            _ => None,
        }
    }

    /// Whether the comment of a statement that leads up to a definition belongs on its line.
    fn stands_beside(&self, index: usize) -> bool {
        let statement = &self.assembly.statements[index];
        match statement.kind {
            _ if !statement.labels.is_empty() => true,
            StatementKind::MacroCall(_) => {
                matches!(self.roles[index], Role::For(subject) if self.is_inside(subject, index))
            }
            _ => false,
        }
    }

    fn is_inside(&self, statement: usize, call: usize) -> bool {
        let callers = |&inner: &usize| self.assembly.statements[inner].call;
        std::iter::successors(callers(&statement), callers).any(|outer| outer == call)
    }

    /// What stands beside a data statement or an equate.
    pub fn beside(&self, subject: usize) -> Option<String> {
        let mut text = None;
        let lines = (self.leaders[subject]..=subject)
            .filter(|&index| index == subject || self.stands_beside(index));
        for line in lines.filter_map(|index| {
            self.system_call(index, subject)
                .or_else(|| self.whole(index))
        }) {
            join(&mut text, &line);
        }
        text.filter(|text| !text.trim().is_empty())
    }

    /// A system macro's data are bare numbers, so the call says best what they are.
    fn system_call(&self, index: usize, subject: usize) -> Option<String> {
        let statement = &self.assembly.statements[index];
        let StatementKind::MacroCall(call) = &statement.kind else {
            return None;
        };
        let stores = !self
            .assembly
            .bytes(&self.assembly.statements[subject])
            .is_empty();
        let sources = &self.assembly.sources;
        (call.system && stores && self.roles[index] != Role::Hidden).then(|| {
            let lines = sources
                .text(sources.lines(statement.span))
                .replace('\t', " ");
            let start = lines.to_ascii_uppercase().find(&call.name).unwrap_or(0);
            without_markers(lines[start..].to_owned())
        })
    }

    /// The comment lines above a data statement or an equate. Blank lines alone give empty text.
    pub fn above(&self, subject: usize) -> Option<String> {
        self.block((self.leaders[subject]..subject).filter(|&index| !self.stands_beside(index)))
    }

    /// The title, the comments that head the module, and any that end it.
    pub fn banner(&self) -> Option<String> {
        self.block((0..self.roles.len()).filter(|&index| self.roles[index] == Role::Banner))
    }

    fn block(&self, lines: impl Iterator<Item = usize>) -> Option<String> {
        let mut text: Option<String> = None;
        for index in lines.filter(|&index| self.roles[index] != Role::Hidden) {
            let statement = &self.assembly.statements[index];
            if let StatementKind::Directive(".TITLE" | ".SUBTITLE" | ".IDENT") = statement.kind {
                let written = self.assembly.sources.text(statement.span);
                let (_, words) = written.trim().split_once([' ', '\t']).unwrap_or_default();
                join(&mut text, &format!(" {}", words.trim()));
            }
            let is_blank = statement.kind == StatementKind::Empty && statement.comment.is_none();
            match self.whole(index) {
                Some(line) => join(&mut text, &line),
                None if is_blank && !text.as_ref().is_some_and(|text| text.ends_with('\n')) => {
                    join(&mut text, "")
                }
                None => {}
            }
        }
        text
    }
}

/// Adds a line to a comment.
pub fn join(comment: &mut Option<String>, line: &str) {
    match comment {
        Some(text) => {
            text.push('\n');
            text.push_str(line);
        }
        None => *comment = Some(line.to_owned()),
    }
}
