//! Prints expressions, with the parentheses that C needs and those that compilers ask for.

use std::fmt::Write;

use super::{INDENT, LINE_WIDTH, Printer, text};
use crate::c::{BinaryOp, Designator, Expr, Initializer, UnaryOp};

/// How tightly an expression binds, loosest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Level {
    Assignment,
    Conditional,
    Or,
    And,
    BitOr,
    BitXor,
    BitAnd,
    Equality,
    Relation,
    Shift,
    Sum,
    Product,
    Prefix,
    Postfix,
}

/// The most bytes of a string that go on one line.
const STRING_LINE: usize = 80;

fn spelling(op: BinaryOp) -> (&'static str, Level) {
    match op {
        BinaryOp::Multiply => ("*", Level::Product),
        BinaryOp::Divide => ("/", Level::Product),
        BinaryOp::Remainder => ("%", Level::Product),
        BinaryOp::Add => ("+", Level::Sum),
        BinaryOp::Subtract => ("-", Level::Sum),
        BinaryOp::ShiftLeft => ("<<", Level::Shift),
        BinaryOp::ShiftRight => (">>", Level::Shift),
        BinaryOp::Less => ("<", Level::Relation),
        BinaryOp::LessEqual => ("<=", Level::Relation),
        BinaryOp::Greater => (">", Level::Relation),
        BinaryOp::GreaterEqual => (">=", Level::Relation),
        BinaryOp::Equal => ("==", Level::Equality),
        BinaryOp::NotEqual => ("!=", Level::Equality),
        BinaryOp::BitAnd => ("&", Level::BitAnd),
        BinaryOp::BitXor => ("^", Level::BitXor),
        BinaryOp::BitOr => ("|", Level::BitOr),
        BinaryOp::And => ("&&", Level::And),
        BinaryOp::Or => ("||", Level::Or),
    }
}

fn level(expr: &Expr) -> Level {
    match expr {
        Expr::Binary(op, ..) => spelling(*op).1,
        Expr::Assign(..) => Level::Assignment,
        Expr::Conditional(..) => Level::Conditional,
        Expr::Unary(UnaryOp::PostIncrement | UnaryOp::PostDecrement, _) => Level::Postfix,
        Expr::Unary(..) | Expr::Cast(..) | Expr::Int(..0) => Level::Prefix,
        _ => Level::Postfix,
    }
}

/// Whether `operand` needs parentheses under a binary operator of level `outer`.
fn needs_parentheses(outer: Level, operand: &Expr, on_left: bool) -> bool {
    let inner = level(operand);
    let negation = on_left && matches!(operand, Expr::Unary(UnaryOp::Not, _));
    let misleading = match outer {
        Level::Or => inner == Level::And,
        Level::BitOr | Level::BitXor | Level::BitAnd => {
            negation || (inner != outer && inner < Level::Prefix)
        }
        Level::Equality | Level::Relation => negation || inner <= Level::Shift,
        Level::Shift => inner < Level::Prefix,
        _ => false,
    };
    misleading || inner < outer || (inner == outer && !on_left)
}

impl Printer {
    pub(super) fn expression(&mut self, expr: &Expr) {
        match expr {
            Expr::Int(value) if *value == i64::from(i32::MIN) => self.put("INT32_MIN"),
            Expr::Int(i64::MIN) => self.put("INT64_MIN"),
            Expr::Int(value) => _ = write!(self.out, "{value}"),
            Expr::Unsigned(value) => _ = write!(self.out, "{value}u"),
            Expr::Hex(value @ 0x100_0000..) => _ = write!(self.out, "0x{value:08X}"),
            Expr::Hex(value) => _ = write!(self.out, "0x{value:X}"),
            Expr::Char(byte) => text::character(*byte, &mut self.out),
            Expr::String(bytes) => self.string(bytes),
            Expr::Name(name) => self.put(name),
            Expr::Unary(op, operand) => self.unary(*op, operand),
            Expr::Binary(op, left, right) => self.binary(*op, left, right),
            Expr::Assign(op, target, value) => {
                self.operand(target, Level::Prefix);
                self.put(" ");
                self.put(op.map_or("", |op| spelling(op).0));
                self.put("= ");
                self.operand(value, Level::Assignment);
            }
            Expr::Conditional(condition, yes, no) => {
                let is_test = matches!(level(condition), Level::Equality | Level::Relation);
                self.operand(
                    condition,
                    if is_test {
                        Level::Equality
                    } else {
                        Level::Prefix
                    },
                );
                self.put(" ? ");
                self.operand(yes, Level::Or);
                self.put(" : ");
                self.operand(no, Level::Conditional);
            }
            Expr::Call(function, arguments) => {
                self.put(function);
                self.put("(");
                self.separated(arguments, |p, argument| {
                    p.operand(argument, Level::Assignment)
                });
                self.put(")");
            }
            Expr::Cast(ty, operand) => {
                self.put("(");
                self.declarator(ty, "");
                self.put(")");
                self.operand(operand, Level::Prefix);
            }
            Expr::Member(object, member) => {
                let (object, separator) = match &**object {
                    Expr::Unary(UnaryOp::Dereference, pointer) => (pointer, "->"),
                    _ => (object, "."),
                };
                self.operand(object, Level::Postfix);
                self.put(separator);
                self.put(member);
            }
            Expr::Index(array, index) => {
                self.operand(array, Level::Postfix);
                self.put("[");
                self.expression(index);
                self.put("]");
            }
            Expr::Type(ty) => self.declarator(ty, ""),
            Expr::List(values) => self.list(values),
        }
    }

    /// Prints `expr` so that it binds at least as tightly as `least`.
    pub(super) fn operand(&mut self, expr: &Expr, least: Level) {
        self.parenthesised_if(level(expr) < least, expr);
    }

    /// The test of an `if` or a loop, where a bare assignment would draw a warning.
    pub(super) fn condition(&mut self, expr: &Expr) {
        self.parenthesised_if(level(expr) == Level::Assignment, expr);
    }

    fn parenthesised_if(&mut self, needed: bool, expr: &Expr) {
        if needed {
            self.put("(");
        }
        self.expression(expr);
        if needed {
            self.put(")");
        }
    }

    fn unary(&mut self, op: UnaryOp, operand: &Expr) {
        let (before, after) = match op {
            UnaryOp::Negate => ("-", ""),
            UnaryOp::Complement => ("~", ""),
            UnaryOp::Not => ("!", ""),
            UnaryOp::Dereference => ("*", ""),
            UnaryOp::AddressOf => ("&", ""),
            UnaryOp::PreIncrement => ("++", ""),
            UnaryOp::PreDecrement => ("--", ""),
            UnaryOp::PostIncrement => ("", "++"),
            UnaryOp::PostDecrement => ("", "--"),
        };
        let starts_with_minus = matches!(
            operand,
            Expr::Int(..0) | Expr::Unary(UnaryOp::Negate | UnaryOp::PreDecrement, _)
        );
        let enclose = !after.is_empty() || (op == UnaryOp::Negate && starts_with_minus);
        self.put(before);
        self.operand(
            operand,
            if enclose {
                Level::Postfix
            } else {
                Level::Prefix
            },
        );
        self.put(after);
    }

    fn binary(&mut self, op: BinaryOp, left: &Expr, right: &Expr) {
        let (symbol, outer) = spelling(op);
        self.parenthesised_if(needs_parentheses(outer, left, true), left);
        self.put(" ");
        self.put(symbol);
        let print =
            |p: &mut Self| p.parenthesised_if(needs_parentheses(outer, right, false), right);
        if outer <= Level::And {
            self.wrapping(print);
        } else {
            self.put(" ");
            print(self);
        }
    }

    /// A long string becomes adjacent literals, broken after its own line feeds.
    fn string(&mut self, bytes: &[u8]) {
        if bytes.len() <= STRING_LINE {
            return text::string(bytes, &mut self.out);
        }
        let column = self.column().min((self.depth + 6) * INDENT);
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        for (index, line) in lines.flat_map(|line| line.chunks(STRING_LINE)).enumerate() {
            if index > 0 {
                self.newline();
                self.pad_to(column);
            }
            text::string(line, &mut self.out);
        }
    }

    fn initializer(&mut self, item: &Initializer) {
        match &item.designator {
            Some(Designator::Member(member)) => _ = write!(self.out, ".{member} = "),
            Some(Designator::Elements(first, last)) => {
                _ = write!(self.out, "[{first} ... {last}] = ")
            }
            None => {}
        }
        self.operand(&item.value, Level::Assignment);
        if let Some(note) = &item.note {
            self.put(" /* ");
            text::comment(note, &mut self.out);
            self.put(" */");
        }
    }

    /// On one line if it fits. Otherwise plain values fill lines, and others take a line each.
    fn list(&mut self, items: &[Initializer]) {
        if self.list_on_one_line(items) {
            return;
        }
        self.put("{");
        self.newline();
        self.indented(|p| {
            for item in items {
                let is_plain = !matches!(item.designator, Some(Designator::Member(_)))
                    && !matches!(item.value, Expr::List(_));
                p.fill(item);
                if !is_plain || item.comment.is_some() {
                    p.end_line(item.comment.as_deref());
                }
            }
        });
        if self.column() > 0 {
            self.newline();
        }
        self.close_brace();
    }

    fn list_on_one_line(&mut self, items: &[Initializer]) -> bool {
        let named = items.len() > 3
            && items
                .iter()
                .any(|item| matches!(item.designator, Some(Designator::Member(_))));
        if named || items.len() > LINE_WIDTH / 3 || items.iter().any(|item| item.comment.is_some())
        {
            return false;
        }
        let (length, line_start) = (self.out.len(), self.line_start);
        self.put("{ ");
        self.separated(items, Self::initializer);
        self.put(" }");
        let fits = self.line_start == line_start && self.column() < LINE_WIDTH;
        if !fits {
            self.out.truncate(length);
            self.line_start = line_start;
        }
        fits
    }

    /// Adds a value and its comma to the current line, or starts a new line when that is full.
    fn fill(&mut self, item: &Initializer) {
        if self.column() > LINE_WIDTH - 16 {
            self.newline();
        }
        if self.column() > 0 {
            self.put(" ");
        }
        self.indent();
        self.initializer(item);
        self.put(",");
    }
}
