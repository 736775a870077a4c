//! Compares equates with the C's constants and bit fields.

use super::causes::Causes;
use super::numbers::{number, radix_slip};
use super::{Findings, Sides};
use crate::outline::Equate;
use crate::pair::{Basis, BitField, PairedEquate, Row, Shape};
use crate::report::{Finding, Kind};

/// `causes` has one entry for each shape.
pub fn compare(sides: &Sides, causes: &[Causes], found: &mut Findings) {
    let shapes = sides.paired.shapes.iter().zip(causes);
    let differing: Vec<_> = shapes
        .filter(|(_, causes)| causes.wide_pointers || !causes.phrases.is_empty())
        .collect();
    for paired in &sides.paired.equates {
        compare_constant(sides, paired, &differing, found);
    }
    for field in &sides.paired.bit_fields {
        compare_bit_field(field, found);
    }
}

/// `differing` are the shapes that could explain a difference.
fn compare_constant(
    sides: &Sides,
    paired: &PairedEquate,
    differing: &[(&Shape, &Causes)],
    found: &mut Findings,
) {
    let equate = &sides.outline.equates[paired.equate];
    let (vax, c) = (as_c_reads_it(equate.value, paired.value), paired.value);
    if vax == c {
        return;
    }
    let is_measured = sides.program.measures.contains(&paired.c_name);
    let cause = differing
        .iter()
        .filter_map(|&(shape, causes)| Some((relation(equate, c, is_measured, shape)?, causes)))
        .min_by_key(|&(relation, _)| relation);
    let only_pointers = cause
        .is_some_and(|(relation, causes)| relation == Relation::Gives && causes.phrases.is_empty());
    let why = match cause {
        Some((_, causes)) if only_pointers || !causes.phrases.is_empty() => {
            format!(", because of {}.", causes.listed())
        }
        _ => format!(".{}", radix_slip(vax.into(), c.into())),
    };
    let c_name = match paired.c_name == equate.name {
        true => String::new(),
        false => format!("`{}` is ", paired.c_name),
    };
    let [vax_shown, c_shown] = [vax, c].map(|value| number(value.into()));
    let message = format!(
        "{} is {vax_shown} on the VAX, and {c_name}{c_shown} in the C{why}",
        equate.name
    );
    let finding = Finding::new(Kind::Equate, &equate.name, message)
        .values(vax, c)
        .places(
            sides.outline.place_of(equate.statement),
            paired.place.clone(),
        );
    found.add(finding, !only_pointers);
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

/// Numbers can agree by chance, so the equate must also name the shape, or else its partner, whose
/// value is `c`, must be measured by `sizeof` or `offsetof`.
fn relation(equate: &Equate, c: i64, is_measured: bool, shape: &Shape) -> Option<Relation> {
    let vax = i64::from(equate.value);
    let (vax_size, c_size) = (i64::from(shape.vax_size).max(1), i64::from(shape.c_size));
    let is_size = vax > 0 && vax % vax_size == 0 && c == vax / vax_size * c_size;
    let is_offset = |row: &Row| (vax, c) == (row.vax.offset.into(), row.c.offset.into());
    let gives = is_size || shape.rows.iter().any(is_offset);
    let mentions = match shape.basis {
        Basis::Storage { at, .. } => {
            let extent = at..at.after(shape.vax_size);
            equate.measures.iter().any(|label| extent.contains(label))
        }
        Basis::Offsets { .. } => {
            let is_length =
                shape.size_is_stated && vax == vax_size && equate.name.starts_with(&shape.vax_name);
            gives && (is_length || shape.rows.iter().any(|row| row.vax_name == equate.name))
        }
    };
    match gives && (mentions || is_measured) {
        true => Some(Relation::Gives),
        false => mentions.then_some(Relation::Mentions),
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
