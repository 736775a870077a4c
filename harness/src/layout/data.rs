//! Compares the initial values of paired data.

use rustc_hash::FxHashSet;

use super::addresses::{Addresses, Agreement};
use super::numbers::{number, radix_slip};
use super::{Findings, Sides, floats, member_of};
use crate::outline::Content;
use crate::pair::{Element, Field, Location, integer};
use crate::report::{Finding, Kind, Value, count};

/// How many bytes of a string are shown on each side of its first difference.
const CONTEXT: u32 = 12;

/// An element of a field, with its value on each side.
struct Difference {
    at: Location,
    c_offset: u32,
    vax: Value,
    c: Value,
}

pub fn compare(sides: &Sides, found: &mut Findings) {
    let addresses = Addresses::new(sides);
    let mut reported = FxHashSet::default();
    for field in &sides.paired.pairing.fields {
        let misdirected = misdirected(sides, &addresses, field, found);
        let mut differences = misdirected
            .into_iter()
            .chain(plain_differences(sides, &addresses, field));
        if let Some(first) = differences.next()
            && reported.insert((field.object, member_of(&field.c_name)))
        {
            found
                .findings
                .push(finding(sides, field, first, differences.count()));
        }
    }
}

/// The addresses in a field that differ. Those that cannot be compared become notes.
fn misdirected(
    sides: &Sides,
    addresses: &Addresses,
    field: &Field,
    found: &mut Findings,
) -> Vec<Difference> {
    let mut differences = Vec::new();
    for (at, c_offset, agreement) in addresses.in_field(field) {
        if !matches!(agreement, Agreement::Unknown(_)) {
            found.pointed_to.extend(addresses.target_of(at));
        }
        match agreement {
            Agreement::Same => {}
            Agreement::Different { vax, c } => differences.push(Difference {
                at,
                c_offset,
                vax: vax.into(),
                c: c.into(),
            }),
            // Our start-up code stores such values, and the trials compare them.
            Agreement::Unknown(_) if sides.paired.pairing.ours => {}
            Agreement::Unknown(why) => {
                let name = sides.outline.name_of(at);
                let message = format!("The initial value of {name} is not compared: {why}.");
                found.notes.push(Finding::new(Kind::Data, name, message));
            }
        }
    }
    differences
}

/// The elements that hold no address on either side, and differ.
fn plain_differences<'a>(
    sides: &'a Sides,
    addresses: &'a Addresses,
    field: &'a Field,
) -> impl Iterator<Item = Difference> {
    let psect = &sides.outline.assembly.module.psects[field.at.psect];
    let object = &sides.program.objects[field.object];
    let vax = &psect.bytes[field.at.offset as usize..][..(field.count * field.vax_size) as usize];
    let c = &object.bytes[field.c_offset as usize..][..(field.count * field.c_size) as usize];
    let is_same = vax == c && !matches!(field.element, Element::Float(_));
    let elements = vax
        .chunks(field.vax_size as usize)
        .zip(c.chunks(field.c_size as usize))
        .zip(0..if is_same { 0 } else { field.count });
    elements.filter_map(move |((vax, c), index)| {
        let at = field.at.after(index * field.vax_size);
        let c_offset = field.c_offset + index * field.c_size;
        let (vax, c) = differing_values(field.element, vax, c)?;
        // Another module may give an overlaid psect its value.
        let is_given = sides.outline.is_data(at)
            && (!psect.is_overlaid()
                || psect.stored.iter().any(|range| range.contains(&at.offset)));
        (is_given && !addresses.touches(field, at, c_offset)).then_some(Difference {
            at,
            c_offset,
            vax,
            c,
        })
    })
}

fn differing_values(element: Element, vax: &[u8], c: &[u8]) -> Option<(Value, Value)> {
    if let Element::Float(format) = element {
        return floats::differing(format, vax, c);
    }
    let signed = element == Element::Integer { signed: true };
    let c_value = integer(c, signed);
    // A wider C variable may hold the value with or without its sign.
    let same = c_value == integer(vax, signed)
        || (c.len() > vax.len() && c_value == integer(vax, !signed));
    let value = |value: i128| {
        i64::try_from(value).map_or_else(|_| format!("{value:#X}").into(), Value::Number)
    };
    (!same).then(|| (value(integer(vax, signed)), value(c_value)))
}

fn finding(sides: &Sides, field: &Field, difference: Difference, others: usize) -> Finding {
    let Difference {
        at,
        c_offset,
        vax,
        c,
    } = difference;
    let object = &sides.program.objects[field.object];
    let name = sides.outline.name_of(at);
    let c_name = format!(
        "{}{}",
        object.name,
        sides.program.types.path_at(object.ty, c_offset)
    );
    let is_text = sides
        .outline
        .item_at(at)
        .is_some_and(|item| matches!(item.content, Content::Text | Content::DescribedText));
    let (shown, detail) = match (&vax, &c) {
        (&Value::Number(vax), &Value::Number(c)) => {
            let detail = if is_text && field.c_size == 1 {
                texts(sides, field, c_offset - field.c_offset)
            } else {
                radix_slip(vax.into(), c.into())
            };
            ([vax, c].map(|value| number(value.into())), detail)
        }
        (vax, c) => ([vax, c].map(Value::to_string), String::new()),
    };
    let more = if others == 0 {
        String::new()
    } else {
        format!(" It also differs in {}.", count(others, "other element"))
    };
    let message = format!(
        "{name} starts as {} on the VAX, and `{c_name}` as {} in the C.{detail}{more}",
        shown[0], shown[1]
    );
    Finding::new(Kind::Data, name, message)
        .values(vax, c)
        .places(sides.outline.place_at(at), object.place.clone())
}

/// The text around the character at `index`, on both sides.
fn texts(sides: &Sides, field: &Field, index: u32) -> String {
    let around =
        index.saturating_sub(CONTEXT) as usize..(index + CONTEXT).min(field.count) as usize;
    let vax = &sides.outline.assembly.module.psects[field.at.psect].bytes
        [field.at.offset as usize..][around.clone()];
    let c = &sides.program.objects[field.object].bytes[field.c_offset as usize..][around];
    format!(
        " The text there is \"{}\" and \"{}\".",
        vax.escape_ascii(),
        c.escape_ascii()
    )
}
