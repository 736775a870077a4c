//! The listing: each source line with its address and bytes, expansions, psects and symbols.

use std::fmt::{self, Display, Formatter};

use super::{Assembly, Statement, StatementKind};
use crate::object::{Symbol, SymbolKind, Value};
use crate::source::{Origin, Span};

const ADDRESS_WIDTH: usize = 9;
/// Eight bytes, each followed by a blank.
const BYTES_WIDTH: usize = 24;
const BLANKS: &str = "                        ";
/// Longer data is cut short, with `...`.
const MAX_BYTES: usize = 256;

/// Displays an assembly as a listing. Bytes that the linker fills are shown as `??`.
pub struct Listing<'a>(pub &'a Assembly);

impl Display for Listing<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let module = &self.0.module;
        writeln!(f, "Module {}, version {}\n", module.name, module.ident)?;
        self.lines(f)?;
        self.psects(f)?;
        self.symbols(f)
    }
}

impl Listing<'_> {
    /// Merges the files' lines with the statements, which are in the same order.
    fn lines(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Assembly {
            sources,
            statements,
            ..
        } = self.0;
        let mut statements = statements.iter().peekable();
        for (number, line) in sources.file_lines() {
            let own = statements.next_if(|next| (line.start..=line.end).contains(&next.span.start));
            self.row(f, own, &number, line)?;
            let follows = |next: &&Statement| {
                matches!(sources.origin(next.span), Origin::Expansion { .. })
                    && sources.in_file(next.span).end <= line.end
            };
            while let Some(expanded) = statements.next_if(follows) {
                if self.is_shown(expanded) {
                    self.row(f, Some(expanded), &"+", sources.lines(expanded.span))?;
                }
            }
        }
        Ok(())
    }

    /// Of a system macro's expansion, only the lines that take memory are of interest.
    fn is_shown(&self, statement: &Statement) -> bool {
        let call = statement.call.map(|call| &self.0.statements[call]);
        let system = call.is_some_and(Statement::calls_system_macro);
        match statement.kind {
            _ if system => !self.0.bytes(statement).is_empty(),
            StatementKind::Empty | StatementKind::Directive(_) => !statement.labels.is_empty(),
            _ => true,
        }
    }

    /// One line of text, and further rows for the bytes that do not fit beside it.
    fn row(
        &self,
        f: &mut Formatter<'_>,
        statement: Option<&Statement>,
        number: &dyn Display,
        text: Span,
    ) -> fmt::Result {
        let contents = statement
            .map(|statement| self.contents(statement))
            .unwrap_or_default();
        let (first, rest) = contents.split_at(contents.len().min(BYTES_WIDTH));
        match statement.filter(|statement| statement.size > 0 || !statement.labels.is_empty()) {
            Some(placed) => write!(f, "{:08X} ", placed.offset)?,
            None => f.write_str(&BLANKS[..ADDRESS_WIDTH])?,
        }
        f.write_str(first)?;
        f.write_str(&BLANKS[first.len()..])?;
        write!(f, "{number:>6}")?;
        // The text starts on a tab stop, so that its own tabs line up.
        let text = self.0.sources.text(text);
        let is_unprintable = |c: char| c.is_control() && c != '\t' && c != '\n';
        for part in text.trim_end().split_terminator(is_unprintable) {
            f.write_str(" ")?;
            f.write_str(part)?;
        }
        f.write_str("\n")?;
        for start in (0..rest.len()).step_by(BYTES_WIDTH) {
            let bytes = &rest[start..rest.len().min(start + BYTES_WIDTH)];
            writeln!(f, "{}{}", &BLANKS[..ADDRESS_WIDTH], bytes.trim_end())?;
        }
        Ok(())
    }

    /// The whole of the bytes column.
    fn contents(&self, statement: &Statement) -> String {
        let bytes = match &statement.kind {
            StatementKind::Equate { value, .. } => return format!("= {}", show(&value.value)),
            StatementKind::Block { .. } | StatementKind::Origin { .. } => &[],
            _ => self.0.bytes(statement),
        };
        let all = &self.0.module.psects[statement.psect].relocations;
        let mut fields = &all[all.partition_point(|field| field.end() <= statement.offset)..];
        let mut column = String::with_capacity(BYTES_WIDTH);
        for (&byte, offset) in bytes.iter().zip(statement.offset..).take(MAX_BYTES) {
            match fields.first().filter(|field| field.offset <= offset) {
                Some(field) => {
                    column += "?? ";
                    fields = &fields[usize::from(field.end() == offset + 1)..];
                }
                None => column.extend([hex_digit(byte >> 4), hex_digit(byte & 0xF), ' ']),
            }
        }
        if bytes.len() > MAX_BYTES {
            column += "...";
        }
        column
    }

    fn psects(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "\n{:31} {:8}  {:5}  Attributes",
            "Psect", "Size", "Align"
        )?;
        for psect in self.0.module.psects.iter().filter(|psect| psect.size > 0) {
            let attributes = psect.attributes.keywords().join(",");
            writeln!(
                f,
                "{:31} {:08X}  {:<5}  {attributes}",
                psect.name, psect.size, psect.alignment
            )?;
        }
        Ok(())
    }

    fn symbols(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let module = &self.0.module;
        let mut symbols: Vec<&Symbol> = module
            .symbols
            .iter()
            .filter(|symbol| symbol.kind != SymbolKind::LocalLabel)
            .collect();
        symbols.sort_by_key(|symbol| &symbol.name);
        writeln!(f, "\n{:31} {:9} {:8}  Psect", "Symbol", "Value", "Scope")?;
        for symbol in symbols {
            let scope = match symbol {
                Symbol { weak: true, .. } => "weak",
                Symbol { value: None, .. } => "external",
                Symbol { global: true, .. } => "global",
                _ => "",
            };
            let psect = match symbol.value {
                Some(Value::Relative { psect, .. }) => &module.psects[psect].name,
                _ => "",
            };
            let value = symbol.value.as_ref().map(show).unwrap_or_default();
            writeln!(
                f,
                "{}",
                format!("{:31} {value:9} {scope:8}  {psect}", symbol.name).trim_end()
            )?;
        }
        Ok(())
    }
}

fn hex_digit(nibble: u8) -> char {
    char::from(b"0123456789ABCDEF"[usize::from(nibble)])
}

fn show(value: &Value) -> String {
    match value {
        Value::Absolute(value) => format!("{value:08X}"),
        Value::Relative { offset, .. } => format!("{offset:08X}'"),
        _ => "????????".to_owned(),
    }
}
