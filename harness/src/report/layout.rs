//! The two layouts side by side.

use std::collections::BTreeSet;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::count;

const NO_PARTNER: &str = "(no partner)";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub tables: Vec<Table>,
    pub equates: Vec<EquateRow>,
}

/// An object, or a record that offset equates describe.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    /// The whole. Its offset is in its psect.
    pub vax: Cell,
    pub c: Option<Cell>,
    pub lines: Vec<Line>,
    /// How many further members there are.
    pub omitted: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Line {
    pub vax: Option<Cell>,
    pub c: Option<Cell>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Cell {
    /// Empty for a hole.
    pub name: String,
    pub offset: u32,
    pub size: u32,
    /// Its directive or C type.
    pub declared: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct EquateRow {
    pub name: String,
    pub vax: i64,
    pub c: Option<i64>,
}

impl Layout {
    /// The objects, records and equates that have partners.
    pub fn compared_names(&self) -> BTreeSet<&str> {
        let tables = self.tables.iter().filter(|table| table.c.is_some());
        let equates = self.equates.iter().filter(|equate| equate.c.is_some());
        let names = tables.map(|table| &*table.vax.name);
        names.chain(equates.map(|equate| &*equate.name)).collect()
    }

    /// How many objects and records, and how many equates, have partners.
    pub fn compared(&self) -> (usize, usize) {
        let tables = self.tables.iter().filter(|table| table.c.is_some());
        (
            tables.count(),
            self.equates
                .iter()
                .filter(|equate| equate.c.is_some())
                .count(),
        )
    }
}

impl Line {
    pub fn differs(&self) -> bool {
        let extent = |cell: &Option<Cell>| cell.as_ref().map(|cell| (cell.offset, cell.size));
        extent(&self.vax) != extent(&self.c)
    }
}

impl EquateRow {
    pub fn differs(&self) -> bool {
        self.c.is_some_and(|c| c != self.vax)
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = if self.name.is_empty() {
            "(hole)"
        } else {
            &self.name
        };
        f.pad(
            format!(
                "{:>6} {:>5}  {name}  {}",
                self.offset, self.size, self.declared
            )
            .trim_end(),
        )
    }
}

/// The VAX's side of a printed row, whether the C differs, and the C's side.
type Printed = (String, bool, String);

impl Table {
    fn rows(&self) -> impl Iterator<Item = Printed> {
        let Self {
            vax, c, omitted, ..
        } = self;
        let sized = |cell: &Cell| format!("{}: {}", cell.name, count(cell.size as usize, "byte"));
        let title = (
            format!("{} {}", sized(vax), vax.declared),
            c.as_ref().is_some_and(|c| c.size != vax.size),
            c.as_ref().map_or(NO_PARTNER.into(), sized),
        );
        let text = |cell: &Option<Cell>| cell.as_ref().map(Cell::to_string).unwrap_or_default();
        let lines = self
            .lines
            .iter()
            .map(move |line| (text(&line.vax), line.differs(), text(&line.c)));
        let more =
            (*omitted > 0).then(|| (format!("{:14}and {omitted} more", ""), false, String::new()));
        [title].into_iter().chain(lines).chain(more)
    }
}

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows: Vec<_> = self.tables.iter().flat_map(Table::rows).collect();
        for equate in &self.equates {
            let c = equate.c.map_or(NO_PARTNER.into(), |c| c.to_string());
            rows.push((
                format!("{} = {}", equate.name, equate.vax),
                equate.differs(),
                c,
            ));
        }
        if !rows.is_empty() {
            rows.insert(0, ("VAX (offset, size)".into(), false, "C".into()));
        }
        let width = rows.iter().map(|(vax, ..)| vax.len()).max().unwrap_or(0);
        for (vax, differs, c) in rows {
            let line = format!("  {vax:width$}  {}  {c}", if differs { '!' } else { '|' });
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}
