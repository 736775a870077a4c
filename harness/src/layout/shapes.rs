//! Compares the offsets and sizes in one object or record, and says what caused each difference.

use rustc_hash::FxHashSet;

use super::causes::{Cause, Causes, size_cause};
use super::{Findings, Sides, bytes, listing, member_of};
use crate::inspect::{TypeId, TypeKind, Types};
use crate::pair::{Basis, Row, Shape, Slack};
use crate::report::{Finding, Kind, toml_string};

/// How many members are listed as shifted by causes that are already reported.
const SHIFTS_LISTED: usize = 4;
const PACK: &str = "Pack the struct, with __attribute__((packed)) or #pragma pack(1).";

pub fn compare(sides: &Sides, shape: &Shape, found: &mut Findings) -> Causes {
    let wide_pointers = shape
        .rows
        .iter()
        .any(|row| narrowed(sides, row) < row.c.size);
    let causes = Causes {
        phrases: Vec::new(),
        wide_pointers,
    };
    let mut comparer = Comparer {
        sides,
        shape,
        found,
        causes,
        reported: FxHashSet::default(),
        shifts: 0,
    };
    let out_of_order = out_of_order(&shape.rows);
    for (index, row) in shape.rows.iter().enumerate() {
        comparer.offset(index, &out_of_order);
        comparer.size(row);
    }
    comparer.whole();
    comparer.left_out();
    comparer.slack();
    comparer.causes
}

/// The size of one element of a row, were pointers 4 bytes wide.
fn narrowed(sides: &Sides, row: &Row) -> u32 {
    let types = &sides.program.types;
    let with_address = row.c_type.filter(|&ty| has_address(types, ty));
    with_address.map_or(row.c.size, |ty| sides.paired.pairing.vax_size(types, ty))
}

fn has_address(types: &Types, ty: TypeId) -> bool {
    match &types[ty].kind {
        TypeKind::Array { element, .. } => has_address(types, *element),
        TypeKind::Record(record) => record
            .members
            .iter()
            .any(|member| has_address(types, member.ty)),
        _ => types.holds_address(ty),
    }
}

/// For each row, whether it has another rank on the VAX than in the C.
fn out_of_order(rows: &[Row]) -> Vec<bool> {
    let present = || (0..rows.len()).filter(|&index| rows[index].vax.count > 0);
    let mut by_vax: Vec<_> = present().collect();
    by_vax.sort_by_key(|&index| rows[index].vax.offset);
    let mut moved = vec![false; rows.len()];
    for (index, expected) in present().zip(by_vax) {
        moved[index] = index != expected;
    }
    moved
}

struct Comparer<'a> {
    sides: &'a Sides<'a>,
    shape: &'a Shape,
    found: &'a mut Findings,
    causes: Causes,
    reported: FxHashSet<(Kind, String)>,
    shifts: usize,
}

impl Comparer<'_> {
    fn counts(&self) -> bool {
        self.shape.basis != Basis::Offsets { exposed: false }
    }

    fn offset(&mut self, index: usize, out_of_order: &[bool]) {
        let (rows, before) = (&self.shape.rows, index.checked_sub(1));
        let row = &rows[index];
        if row.vax.offset == row.c.offset || row.vax.count == 0 {
            return;
        }
        // Each member of a union counts from its start.
        let overlays = before.is_some_and(|before| row.c.offset < rows[before].c.end());
        let before = before.filter(|_| !overlays);
        let (vax_end, c_end) = before.map_or((0, 0), |before| {
            (rows[before].vax.end(), rows[before].c.end())
        });
        let vax_gap = row.vax.offset.saturating_sub(vax_end);
        let c_gap = row.c.offset.saturating_sub(c_end);
        let follows_moved = before.is_some_and(|before| out_of_order[before]);
        let gap_counts = overlays || !(self.causes.wide_pointers || follows_moved);
        let (name, gap) = (&row.c_name, bytes(c_gap.abs_diff(vax_gap)));
        let shift = if vax_end == c_end {
            String::new()
        } else {
            format!(", on top of {}", self.causes.listed())
        };
        let (phrase, why) = if out_of_order[index] {
            (
                format!("the position of `{name}`"),
                "the members are declared in another order.".to_owned(),
            )
        } else if gap_counts && c_gap > vax_gap {
            (
                format!("{gap} of padding before `{name}`"),
                format!("the compiler puts {gap} of padding before it{shift}. {PACK}"),
            )
        } else if gap_counts && c_gap < vax_gap {
            (
                format!("the {gap} missing before `{name}`"),
                format!("the C lacks {gap} that the MACRO has before it. Add a member there."),
            )
        } else {
            if row.by_name && !self.causes.phrases.is_empty() && self.shifts < SHIFTS_LISTED {
                self.shifts += 1;
                self.report_offset(row, &format!("it is shifted by {}.", self.causes.listed()));
            }
            return;
        };
        if self.reported.insert((Kind::Offset, member_of(name))) {
            self.report_offset(row, &why);
            self.causes.phrases.push(phrase);
        }
    }

    fn report_offset(&mut self, row: &Row, why: &str) {
        let (vax, c) = (row.vax.offset, row.c.offset);
        let message = format!(
            "{} is at offset {vax} of {} on the VAX, and `{}` at {c} in the C: {why}",
            title(row),
            self.shape.vax_name,
            row.c_name
        );
        let finding = Finding::new(Kind::Offset, &row.vax_name, message).values(vax, c);
        self.found.add(
            finding.places(row.vax_place.clone(), row.c_place.clone()),
            self.counts(),
        );
    }

    fn size(&mut self, row: &Row) {
        let narrowed = narrowed(self.sides, row);
        let (vax, c) = (row.vax.bytes(), row.c.bytes());
        // Wide pointers can fill the bytes of the elements that the C lacks.
        let same_bytes = vax == c && (narrowed == row.c.size || row.vax.count == row.c.count);
        if vax == narrowed * row.c.count
            || same_bytes
            || !self.reported.insert((Kind::Size, member_of(&row.c_name)))
        {
            return;
        }
        let cause = size_cause(
            row,
            row.c_type.map(|ty| &self.sides.program.types[ty]),
            narrowed,
        );
        let alone = !self.shape.has_members;
        let harmless = cause.harmless_alone
            && alone
            && matches!(self.shape.basis, Basis::Storage { global: false, .. });
        let (symbol, title) = if alone {
            (&self.shape.vax_name, self.shape.vax_name.clone())
        } else {
            (&row.vax_name, title(row))
        };
        let Cause { phrase, advice, .. } = cause;
        let (whole, c_name) = (&self.shape.vax_name, &row.c_name);
        let message = match vax {
            0 => format!(
                "`{c_name}` takes {} in the C, and nothing in {whole} stands for it. {advice}",
                bytes(c)
            ),
            _ => format!(
                "{title} takes {} on the VAX, and `{c_name}` takes {c} in the C: {advice}",
                bytes(vax)
            ),
        };
        let mut finding = Finding::new(Kind::Size, symbol, message)
            .values(vax, c)
            .places(row.vax_place.clone(), row.c_place.clone());
        finding.hint = (alone && !harmless).then(|| accept_hint(self.sides.table, symbol, vax, c));
        // An inner struct may have said as much of itself.
        let is_same = |last: &Finding| {
            (last.kind, &last.symbol, &last.vax) == (Kind::Size, symbol, &finding.vax)
        };
        if !self.found.findings.last().is_some_and(is_same) {
            self.found.add(finding, self.counts() && !harmless);
        }
        self.causes.phrases.push(phrase);
    }

    fn whole(&mut self) {
        let Shape {
            vax_name,
            c_name,
            vax_size,
            c_size,
            rows,
            ..
        } = self.shape;
        let explained = !self.causes.phrases.is_empty();
        let vax_rest =
            vax_size.saturating_sub(rows.iter().map(|row| row.vax.end()).max().unwrap_or(0));
        let c_rest = c_size.saturating_sub(rows.iter().map(|row| row.c.end()).max().unwrap_or(0));
        let mut counts = explained;
        let mut advice = "";
        if vax_rest > c_rest {
            self.causes.phrases.push(format!(
                "the {} missing at the end of `{c_name}`",
                bytes(vax_rest - c_rest)
            ));
            counts = true;
        } else if c_rest > vax_rest && !self.causes.wide_pointers && vax_size != c_size {
            self.causes.phrases.push(format!(
                "{} of padding at the end of `{c_name}`",
                bytes(c_rest - vax_rest)
            ));
            counts |= self.shape.size_is_stated;
            advice = if explained { "" } else { PACK };
        }
        if vax_size == c_size || (explained && !self.shape.has_members && vax_rest == 0) {
            return;
        }
        let message = format!(
            "{vax_name} takes {} on the VAX, and `{c_name}` takes {c_size} in the C, because of {}. {advice}",
            bytes(*vax_size),
            self.causes.listed()
        );
        let finding =
            Finding::new(Kind::Size, vax_name, message.trim_end()).values(*vax_size, *c_size);
        self.found.add(
            finding.places(self.shape.vax_place.clone(), self.shape.c_place.clone()),
            counts && self.counts(),
        );
    }

    /// Only the MACRO's author knows whether the bytes after such an array are its own or spare.
    fn slack(&mut self) {
        if !self.counts() || !self.causes.phrases.is_empty() {
            return;
        }
        for &Slack { row, room } in &self.shape.slack {
            let row = &self.shape.rows[row];
            let (name, size) = (&row.vax_name, row.vax.bytes());
            let message = format!(
                "{name} has room for {} on the VAX, and `{}` fills {size}. Nothing states the field's size, so the rest is taken for padding.",
                bytes(room),
                row.c_name
            );
            let note = Finding::new(Kind::Size, name, message).values(room, size);
            self.found
                .notes
                .push(note.places(row.vax_place.clone(), row.c_place.clone()));
        }
    }

    /// Padding in the C can stand where the MACRO has something, with every offset and size right.
    fn left_out(&mut self) {
        let Shape {
            c_name, left_out, ..
        } = self.shape;
        let Some(first) = left_out.first().filter(|_| self.causes.phrases.is_empty()) else {
            return;
        };
        match self.shape.basis {
            Basis::Storage { .. } => {
                let message = format!(
                    "{first} starts with a value on the VAX, and `{c_name}` has no member for it."
                );
                let places = (self.shape.vax_place.clone(), self.shape.c_place.clone());
                self.found
                    .findings
                    .push(Finding::new(Kind::Data, first, message).places(places.0, places.1));
            }
            Basis::Offsets { exposed: true } => {
                let what =
                    format!("These offsets have no member in `{c_name}`, so they are not compared");
                self.found
                    .notes
                    .extend(listing(&what, left_out.iter().map(String::as_str)));
            }
            Basis::Offsets { exposed: false } => {}
        }
    }
}

fn accept_hint(table: &str, symbol: &str, vax: u32, c: u32) -> String {
    let symbol = toml_string(symbol);
    format!(
        "[[{table}.accept]]\nsymbol = {symbol}\nvax = {vax}\nc = {c}\nreason = \"why the size does not matter\""
    )
}

/// What to call a row's VAX side at the start of a sentence.
fn title(row: &Row) -> String {
    match row.directive {
        _ if row.by_name => row.vax_name.clone(),
        "" => format!("The field at {}", row.vax_name),
        directive => format!("The {directive} at {}", row.vax_name),
    }
}
