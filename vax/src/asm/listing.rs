//! The listing: each source line with its address and bytes, expansions, psects and symbols.

use std::fmt::{self, Display, Formatter};

use super::{Assembly, Statement, StatementKind};
use crate::object::{Symbol, SymbolKind, Value};
use crate::source::{Origin, Span};

const BYTES_PER_ROW: usize = 8;
/// Longer data is cut short, with `...`.
const MAX_ROWS: usize = 32;
const BYTES_WIDTH: usize = 3 * BYTES_PER_ROW;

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
            self.row(f, own, &number.to_string(), line)?;
            let follows = |next: &&Statement| {
                matches!(sources.origin(next.span), Origin::Expansion { .. })
                    && sources.in_file(next.span).end <= line.end
            };
            while let Some(expanded) = statements.next_if(follows) {
                if self.is_shown(expanded) {
                    self.row(f, Some(expanded), "+", sources.lines(expanded.span))?;
                }
            }
        }
        Ok(())
    }

    /// Of a system macro's expansion, only the lines that take memory are of interest.
    fn is_shown(&self, statement: &Statement) -> bool {
        let call = statement.call.map(|call| &self.0.statements[call].kind);
        let system = matches!(call, Some(StatementKind::MacroCall(call)) if call.system);
        match statement.kind {
            _ if system => !self.0.bytes(statement).is_empty(),
            StatementKind::Empty | StatementKind::Directive(_) => !statement.labels.is_empty(),
            _ => true,
        }
    }

    fn row(
        &self,
        f: &mut Formatter<'_>,
        statement: Option<&Statement>,
        number: &str,
        text: Span,
    ) -> fmt::Result {
        let placed =
            statement.filter(|statement| statement.size > 0 || !statement.labels.is_empty());
        let address = placed.map_or(String::new(), |statement| {
            format!("{:08X}", statement.offset)
        });
        let mut rows = statement
            .map(|statement| self.contents(statement))
            .unwrap_or_default()
            .into_iter();
        let first = rows.next().unwrap_or_default();
        // The text starts on a tab stop, so that its own tabs line up.
        let line = format!(
            "{address:8} {first:BYTES_WIDTH$}{number:>6} {}",
            self.0.sources.text(text)
        );
        writeln!(
            f,
            "{}",
            line.replace(|c: char| c.is_control() && c != '\t' && c != '\n', " ")
                .trim_end()
        )?;
        rows.try_for_each(|row| writeln!(f, "{:8} {row}", ""))
    }

    /// The rows of the bytes column.
    fn contents(&self, statement: &Statement) -> Vec<String> {
        match &statement.kind {
            StatementKind::Equate { value, .. } => {
                return vec![format!("= {}", self.value(&value.value))];
            }
            StatementKind::Block { .. } | StatementKind::Origin { .. } => return Vec::new(),
            _ => {}
        }
        let relocations = &self.0.module.psects[statement.psect].relocations;
        let show = |(byte, offset): (&u8, u32)| {
            let before = relocations.partition_point(|field| field.offset <= offset);
            let relocated = relocations[..before]
                .last()
                .is_some_and(|field| offset < field.offset + u32::from(field.size));
            if relocated {
                "??".to_owned()
            } else {
                format!("{byte:02X}")
            }
        };
        let bytes = self.0.bytes(statement);
        let shown: Vec<_> = bytes
            .iter()
            .zip(statement.offset..)
            .take(MAX_ROWS * BYTES_PER_ROW)
            .map(show)
            .collect();
        let cut = (shown.len() < bytes.len()).then(|| "...".to_owned());
        shown
            .chunks(BYTES_PER_ROW)
            .map(|row| row.join(" "))
            .chain(cut)
            .collect()
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::Absolute(value) => format!("{value:08X}"),
            Value::Relative { offset, .. } => format!("{offset:08X}'"),
            _ => "????????".to_owned(),
        }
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
            let value = symbol
                .value
                .as_ref()
                .map(|value| self.value(value))
                .unwrap_or_default();
            writeln!(
                f,
                "{}",
                format!("{:31} {value:9} {scope:8}  {psect}", symbol.name).trim_end()
            )?;
        }
        Ok(())
    }
}
