//! Two layouts drawn one above the other, byte by byte, in strips as wide as the page.

use std::collections::BTreeSet;

use crate::report::{Cell, Line, Table};

/// The bytes in a strip. The style sheet has as many columns.
const WIDTH: u32 = 32;

pub struct Strip<'a> {
    pub offset: u32,
    /// How many bytes before it are left out, because no member starts or ends in them.
    pub skipped: u32,
    pub sides: [(&'static str, Vec<Block<'a>>); 2],
}

/// The part of a member or hole that lies in one strip.
pub struct Block<'a> {
    pub cell: &'a Cell,
    /// From 1.
    pub column: u32,
    pub bytes: u32,
    pub class: &'static str,
}

pub fn strips(table: &Table) -> Vec<Strip<'_>> {
    let cells = table
        .lines
        .iter()
        .flat_map(|line| [&line.vax, &line.c])
        .flatten();
    let edges = cells.flat_map(|cell| [cell.offset, last_byte(cell)]);
    let offsets: BTreeSet<_> = edges.map(|edge| edge / WIDTH * WIDTH).collect();
    let mut drawn = 0;
    let strip = |offset: u32| Strip {
        offset,
        skipped: offset - std::mem::replace(&mut drawn, offset.saturating_add(WIDTH)),
        sides: [
            ("VAX", blocks(table, offset, |line| line.vax.as_ref())),
            ("C", blocks(table, offset, |line| line.c.as_ref())),
        ],
    };
    offsets.into_iter().map(strip).collect()
}

fn last_byte(cell: &Cell) -> u32 {
    cell.offset.saturating_add(cell.size.saturating_sub(1))
}

fn blocks(table: &Table, offset: u32, side: fn(&Line) -> Option<&Cell>) -> Vec<Block<'_>> {
    let blocks = table.lines.iter().filter_map(|line| {
        let cell = side(line).filter(|cell| cell.size > 0)?;
        let first = cell.offset.max(offset);
        let bytes = last_byte(cell)
            .min(offset + (WIDTH - 1))
            .checked_sub(first)?
            + 1;
        let class = match (cell.name.is_empty(), line.differs()) {
            (true, _) => "hole",
            (false, true) => "drift",
            (false, false) => "same",
        };
        Some(Block {
            cell,
            column: first - offset + 1,
            bytes,
            class,
        })
    });
    blocks.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_member_is_drawn_at_its_ends() {
        let cell = |offset, size| Cell {
            name: "A".into(),
            offset,
            size,
            declared: String::new(),
        };
        let line = Line {
            vax: Some(cell(2, 1000)),
            c: Some(cell(4, 1000)),
        };
        let table = Table {
            vax: cell(0, 1002),
            c: Some(cell(0, 1004)),
            lines: vec![line],
            omitted: 0,
        };
        let extents = |strip: &Strip| {
            let sides = strip
                .sides
                .each_ref()
                .map(|(_, blocks)| (blocks[0].column, blocks[0].bytes));
            (strip.offset, strip.skipped, sides)
        };
        let drawn: Vec<_> = strips(&table).iter().map(extents).collect();
        assert_eq!(
            drawn,
            [(0, 0, [(3, 30), (5, 28)]), (992, 960, [(1, 10), (1, 12)])]
        );
    }
}
