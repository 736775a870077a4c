//! Sets the two layouts side by side, for the report.

use rustc_hash::FxHashMap;

use super::Sides;
use super::equates::as_c_reads_it;
use crate::pair::{Basis, Location, Row, Shape};
use crate::report::{Cell, EquateRow, Layout, Line, Table};

/// A long array of structs shows only its start.
const ROWS_SHOWN: usize = 256;

pub fn make(sides: &Sides) -> Layout {
    let mut tables: Vec<_> = sides
        .paired
        .shapes
        .iter()
        .map(|shape| table(sides, shape))
        .chain(unpaired(sides))
        .collect();
    tables.sort_by(|(a, first), (b, second)| {
        (a.is_none(), a, &first.vax.name).cmp(&(b.is_none(), b, &second.vax.name))
    });
    let mut tables: Vec<_> = tables.into_iter().map(|(_, table)| table).collect();
    tables.dedup();
    Layout {
        tables,
        equates: equates(sides),
    }
}

fn table(sides: &Sides, shape: &Shape) -> (Option<Location>, Table) {
    let at = match shape.basis {
        Basis::Storage { at, .. } => Some(at),
        Basis::Offsets { .. } => None,
    };
    let mut lines = Vec::new();
    let mut ends = (0, 0);
    for row in shape.rows.iter().take(ROWS_SHOWN) {
        lines.extend(holes(ends, (row.vax.offset, row.c.offset)));
        lines.push(line(sides, row));
        ends = (ends.0.max(row.vax.end()), ends.1.max(row.c.end()));
    }
    let omitted = shape.rows.len().saturating_sub(ROWS_SHOWN);
    lines.extend(holes(ends, (shape.vax_size, shape.c_size)).filter(|_| omitted == 0));
    let vax = whole(sides, &shape.vax_name, at, shape.vax_size);
    let c = Cell {
        name: shape.c_name.clone(),
        offset: 0,
        size: shape.c_size,
        declared: String::new(),
    };
    (
        at,
        Table {
            vax,
            c: Some(c),
            lines,
            omitted,
        },
    )
}

fn whole(sides: &Sides, name: &str, at: Option<Location>, size: u32) -> Cell {
    let psects = &sides.outline.assembly.module.psects;
    let declared = at.map_or("from offset equates".into(), |at| {
        format!("at {} in psect {}", at.offset, psects[at.psect].name)
    });
    Cell {
        name: name.to_owned(),
        offset: at.map_or(0, |at| at.offset),
        size,
        declared,
    }
}

fn line(sides: &Sides, row: &Row) -> Line {
    let element = row
        .c_type
        .map_or("bytes", |ty| &sides.program.types[ty].name);
    let declared = if row.c.count == 1 {
        element.to_owned()
    } else {
        format!("{element}[{}]", row.c.count)
    };
    let vax = Cell {
        name: row.vax_name.clone(),
        offset: row.vax.offset,
        size: row.vax.bytes(),
        declared: row.directive.to_owned(),
    };
    let name = row
        .c_name
        .split_once('.')
        .filter(|(outer, _)| !outer.contains('['))
        .map_or(&*row.c_name, |(_, member)| member);
    let c = Cell {
        name: name.to_owned(),
        offset: row.c.offset,
        size: row.c.bytes(),
        declared,
    };
    Line {
        vax: (vax.size > 0).then_some(vax),
        c: Some(c),
    }
}

/// The bytes that no member has, between two pairs of VAX and C offsets.
fn holes(from: (u32, u32), to: (u32, u32)) -> Option<Line> {
    let hole = |offset: u32, end: u32| {
        (end > offset).then(|| Cell {
            name: String::new(),
            offset,
            size: end - offset,
            declared: String::new(),
        })
    };
    let line = Line {
        vax: hole(from.0, to.0),
        c: hole(from.1, to.1),
    };
    (line.vax.is_some() || line.c.is_some()).then_some(line)
}

/// A table for each label of data that the C does not have.
fn unpaired(sides: &Sides) -> impl Iterator<Item = (Option<Location>, Table)> {
    let outline = sides.outline;
    let labels = outline
        .labels
        .iter()
        .filter(|label| outline.is_data(label.at) && !sides.paired.pairing.covers(label.at));
    labels.map(|label| {
        let (storage, start) = (&outline.storage[label.at.psect], label.at.offset);
        let end = storage.data_end(start, storage.next_label(start + 1));
        let vax = whole(sides, &label.name, Some(label.at), end - start);
        (
            Some(label.at),
            Table {
                vax,
                c: None,
                lines: Vec::new(),
                omitted: 0,
            },
        )
    })
}

fn equates(sides: &Sides) -> Vec<EquateRow> {
    let mut values = FxHashMap::default();
    for paired in &sides.paired.equates {
        let shown = values.entry(paired.equate).or_insert(paired.value);
        if as_c_reads_it(sides.outline.equates[paired.equate].value, paired.value) != paired.value {
            *shown = paired.value;
        }
    }
    let rows = sides
        .outline
        .equates
        .iter()
        .enumerate()
        .filter_map(|(index, equate)| {
            let c = values.get(&index).copied();
            (c.is_some() || !equate.system).then(|| EquateRow {
                name: equate.name.clone(),
                vax: as_c_reads_it(equate.value, c.unwrap_or(0)),
                c,
            })
        });
    rows.collect()
}
