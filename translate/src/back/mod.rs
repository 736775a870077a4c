//! The back end: prints the C tree. It knows nothing of MACRO.

mod declaration;
mod expression;
mod statement;
mod text;

use crate::c::{Expr, File};

/// The text of a C file.
pub fn print(file: &File) -> String {
    let mut printer = Printer::default();
    printer.file(file);
    printer.out
}

/// The text of one expression.
pub fn print_expression(expr: &Expr) -> String {
    let mut printer = Printer::default();
    printer.expression(expr);
    printer.out
}

const INDENT: usize = 4;
/// Indentation stops growing here, so that the text stays linear in the size of the tree.
const DEEPEST_INDENT: usize = 24;
const COMMENT_COLUMN: usize = 48;
const LINE_WIDTH: usize = 100;
/// A statement that reaches past here has its comment above it.
const LAST_COMMENT_COLUMN: usize = 72;

#[derive(Default)]
struct Printer {
    out: String,
    depth: usize,
    line_start: usize,
    /// Where the line that was last indented starts. Wrapped lines come after it.
    opening: usize,
    /// Whether a long line may be broken here: in a statement, and not within a part that wraps.
    wraps: bool,
}

impl Printer {
    fn put(&mut self, text: &str) {
        self.out.push_str(text);
    }

    fn column(&self) -> usize {
        self.out.len() - self.line_start
    }

    fn pad_to(&mut self, column: usize) {
        let missing = column.saturating_sub(self.column());
        self.out.extend(std::iter::repeat_n(' ', missing));
    }

    fn indent(&mut self) {
        self.opening = self.line_start;
        self.pad_to(self.depth.min(DEEPEST_INDENT) * INDENT);
    }

    fn newline(&mut self) {
        self.out.push('\n');
        self.line_start = self.out.len();
    }

    /// One empty line, unless there is one already or a block has just opened.
    fn blank(&mut self) {
        if !(self.out.is_empty() || self.out.ends_with("\n\n") || self.out.ends_with("{\n")) {
            self.newline();
        }
    }

    fn drop_blank(&mut self) {
        if self.out.ends_with("\n\n") {
            self.out.pop();
            self.line_start = self.out.len();
        }
    }

    fn indented(&mut self, print: impl FnOnce(&mut Self)) {
        self.depth += 1;
        print(self);
        self.depth -= 1;
    }

    fn close_brace(&mut self) {
        self.drop_blank();
        self.indent();
        self.put("}");
    }

    /// Ends the line, with a comment beside it.
    fn end_line(&mut self, comment: Option<&str>) {
        let is_long = self.column() > LAST_COMMENT_COLUMN || self.opening < self.line_start;
        if let Some(comment) = comment.filter(|_| self.wraps && is_long) {
            let statement = self.out.split_off(self.opening);
            self.line_start = self.opening;
            let lines: Vec<&str> = comment.lines().map(str::trim).collect();
            self.comment_block(&lines.join("\n"));
            self.put(&statement);
            return self.newline();
        }
        let lines = comment.into_iter().flat_map(str::lines).map(str::trim);
        let mut lines = lines.filter(|line| !line.is_empty());
        let column = COMMENT_COLUMN.max(self.column() + 2);
        if let Some(first) = lines.next() {
            self.pad_to(column);
            self.put("/* ");
            text::comment(first, &mut self.out);
            for line in lines {
                self.newline();
                self.pad_to(column + 3);
                text::comment(line, &mut self.out);
            }
            self.put(" */");
        }
        self.newline();
    }

    /// A comment on lines of its own.
    fn comment_block(&mut self, comment: &str) {
        let lines = text::block_lines(comment);
        match lines[..] {
            [] => return,
            [only] => {
                self.indent();
                self.put("/* ");
                text::comment(only, &mut self.out);
            }
            _ => {
                self.indent();
                self.put("/*");
                self.newline();
                for line in lines {
                    self.indent();
                    self.put(if line.is_empty() { " *" } else { " * " });
                    text::comment(line, &mut self.out);
                    self.newline();
                }
                self.indent();
            }
        }
        self.put(" */");
        self.newline();
    }

    /// Prints a space and then a part of a statement, on a new line if it does not fit this one.
    /// One that does not fit that either is broken in turn.
    fn wrapping(&mut self, mut print: impl FnMut(&mut Self)) {
        let (space, wraps) = (self.out.len(), std::mem::take(&mut self.wraps));
        self.put(" ");
        print(self);
        self.wraps = wraps;
        if wraps && self.column() > LINE_WIDTH - 4 && self.line_start <= space {
            let part = self.out.split_off(space);
            self.newline();
            self.pad_to((self.depth.min(DEEPEST_INDENT) + 2) * INDENT);
            if self.column() + part.len() <= LINE_WIDTH {
                self.put(&part[1..]);
            } else {
                print(self);
            }
        }
    }

    fn separated<T>(&mut self, items: &[T], mut print: impl FnMut(&mut Self, &T)) {
        for (index, item) in items.iter().enumerate() {
            if index > 0 {
                self.put(",");
                self.wrapping(|p| print(p, item));
            } else {
                print(self, item);
            }
        }
    }
}
