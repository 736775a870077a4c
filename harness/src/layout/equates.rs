//! Compares equates with the C's constants and bit fields.

use super::shapes::Causes;
use super::{Findings, Sides};
use crate::outline::Equate;
use crate::pair::{Basis, BitField, Location, PairedEquate, Shape};
use crate::report::{Finding, Kind};

/// `causes` has one entry for each shape.
pub fn compare(sides: &Sides, causes: &[Causes], found: &mut Findings) {
    for paired in &sides.paired.equates {
        let equate = &sides.outline.equates[paired.equate];
        let (vax, c) = (as_c_reads_it(equate.value, paired.value), paired.value);
        if vax == c {
            continue;
        }
        let shapes = sides
            .paired
            .shapes
            .iter()
            .zip(causes)
            .filter(|(_, causes)| causes.wide_pointers || !causes.phrases.is_empty());
        let cause = shapes
            .filter_map(|(shape, causes)| Some((relation(equate, paired, shape)?, causes)))
            .min_by_key(|&(relation, _)| relation);
        let only_pointers = cause.is_some_and(|(relation, causes)| {
            relation == Relation::Gives && causes.phrases.is_empty()
        });
        let why = match cause {
            Some((_, causes)) if only_pointers || !causes.phrases.is_empty() => {
                format!(", because of {}.", causes.listed())
            }
            _ => format!(".{}", radix_slip(vax.into(), c.into())),
        };
        let c_name = if paired.c_name == equate.name {
            String::new()
        } else {
            format!("`{}` is ", paired.c_name)
        };
        let message = format!(
            "{} is {} on the VAX, and {c_name}{} in the C{why}",
            equate.name,
            number(vax.into()),
            number(c.into())
        );
        let finding = Finding::new(Kind::Equate, &equate.name, message).values(vax, c);
        found.add(
            finding.places(
                sides.outline.place_of(equate.statement),
                paired.place.clone(),
            ),
            !only_pointers,
        );
    }
    for field in &sides.paired.bit_fields {
        compare_bit_field(field, found);
    }
}

/// A longword has no sign, so the C may have either reading of it.
pub fn as_c_reads_it(vax: i32, c: i64) -> i64 {
    if c > i32::MAX.into() {
        vax.cast_unsigned().into()
    } else {
        vax.into()
    }
}

/// How an equate depends on a shape, the closest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Relation {
    /// On each side it is the shape's size, a multiple of that, or a member's offset.
    Gives,
    /// Its expression names a label of the shape.
    Mentions,
}

fn relation(equate: &Equate, paired: &PairedEquate, shape: &Shape) -> Option<Relation> {
    let (vax, c) = (i64::from(equate.value), paired.value);
    let (vax_size, c_size) = (i64::from(shape.vax_size).max(1), i64::from(shape.c_size));
    let is_size = vax > 0 && vax % vax_size == 0 && c == vax / vax_size * c_size;
    let is_offset = shape
        .rows
        .iter()
        .any(|row| (vax, c) == (row.vax.offset.into(), row.c.offset.into()));
    let gives = (is_size || is_offset).then_some(Relation::Gives);
    match shape.basis {
        Basis::Storage { at, .. } => {
            let inside = |label: &Location| {
                label.psect == at.psect
                    && (at.offset..at.offset + shape.vax_size).contains(&label.offset)
            };
            equate
                .measures
                .iter()
                .any(inside)
                .then(|| gives.unwrap_or(Relation::Mentions))
        }
        Basis::Offsets { .. } => {
            let is_named = equate.name.starts_with(&shape.vax_name)
                || shape.rows.iter().any(|row| row.vax_name == equate.name);
            gives.filter(|_| is_named || is_size)
        }
    }
}

fn compare_bit_field(field: &BitField, found: &mut Findings) {
    let mask =
        |position: &u32| (1u32.unbounded_shl(field.width).wrapping_sub(1)).unbounded_shl(*position);
    let (readings, kind, what) = match field.code.as_str() {
        "V" => (field.positions.clone(), Kind::Offset, "starts at bit"),
        "M" => (
            field.positions.iter().map(mask).collect(),
            Kind::Offset,
            "has the mask",
        ),
        _ => (vec![field.width], Kind::Size, "has the width"),
    };
    if !readings.contains(&field.value) {
        let (vax, c) = (field.value, readings[0]);
        let message = format!(
            "{} is {} on the VAX, and the bit field `{}` {what} {} in the C.",
            field.equate,
            number(vax.into()),
            field.c_name,
            number(c.into())
        );
        let finding = Finding::new(kind, &field.equate, message).values(vax, c);
        found.add(
            finding.places(field.vax_place.clone(), field.c_place.clone()),
            field.exposed,
        );
    }
}

/// Large numbers are mostly masks and status codes, which people know in hexadecimal.
pub fn number(value: i128) -> String {
    if value > 0xFFFF {
        format!("{value} ({value:#X})")
    } else {
        value.to_string()
    }
}

/// A sentence, if the C has the VAX's digits in another radix.
pub fn radix_slip(vax: i128, c: i128) -> String {
    let spellings = |value: i128| {
        [
            ("decimal", value.to_string()),
            ("octal", format!("{value:o}")),
            ("hexadecimal", format!("{value:x}")),
        ]
    };
    let pairs = spellings(vax)
        .into_iter()
        .flat_map(|meant| spellings(c).map(|read| (meant.clone(), read)));
    let mut slips = pairs
        .filter(|(meant, read)| meant.1 == read.1 && (meant.0 == "decimal" || read.0 == "decimal"));
    slips
        .next()
        .map_or_else(String::new, |((meant, digits), (read, _))| {
            format!(" The C may have read {meant} {digits} as {read}.")
        })
}
