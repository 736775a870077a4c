//! The two layouts side by side.

use std::fmt;

use serde::{Deserialize, Serialize};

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

impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rows = Vec::new();
        let text = |cell: &Option<Cell>| cell.as_ref().map(Cell::to_string).unwrap_or_default();
        for Table {
            vax,
            c,
            lines,
            omitted,
        } in &self.tables
        {
            let title = format!(
                "{}: {} {}",
                vax.name,
                super::count(vax.size as usize, "byte"),
                vax.declared
            );
            let c_title = c.as_ref().map_or("(no partner)".into(), |c| {
                format!("{}: {}", c.name, super::count(c.size as usize, "byte"))
            });
            rows.push((
                title,
                c.as_ref().is_some_and(|c| c.size != vax.size),
                c_title,
            ));
            rows.extend(
                lines
                    .iter()
                    .map(|line| (text(&line.vax), line.differs(), text(&line.c))),
            );
            rows.extend(
                (*omitted > 0)
                    .then(|| (format!("{:14}and {omitted} more", ""), false, String::new())),
            );
        }
        for equate in &self.equates {
            rows.push((
                format!("{} = {}", equate.name, equate.vax),
                equate.differs(),
                equate.c.map_or("(no partner)".into(), |c| c.to_string()),
            ));
        }
        let heading = ("VAX (offset, size)".to_owned(), false, "C".to_owned());
        let width = rows
            .iter()
            .chain([&heading])
            .map(|(vax, ..)| vax.len())
            .max()
            .unwrap_or(0);
        for (vax, differs, c) in [&heading]
            .into_iter()
            .filter(|_| !rows.is_empty())
            .chain(&rows)
        {
            writeln!(
                f,
                "{}",
                format!("  {vax:width$}  {}  {c}", if *differs { '!' } else { '|' }).trim_end()
            )?;
        }
        Ok(())
    }
}
