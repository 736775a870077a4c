//! Writes numbers and bytes for people.

use vaxeq_translate::arguments::extend;
use vaxeq_vax::cpu::float;

use crate::behaviour::contract::{Kind as ScalarKind, Scalar};

pub(super) const MOST_BYTES_SHOWN: usize = 48;

/// A VAX value that is not an address.
pub(super) fn shown(bits: u64, scalar: Scalar) -> String {
    match scalar.kind {
        ScalarKind::Float(format) => float::to_f64(format, bits.into())
            .map_or("a reserved operand".into(), |value| value.to_string()),
        _ if scalar.is_pointer() && bits == 0 => "NULL".into(),
        _ => number(bits, scalar.vax_size),
    }
}

/// In decimal, and in hexadecimal too where that says more.
pub(super) fn number(bits: u64, size: u32) -> String {
    match (
        extend(bits, size, size >= 4),
        extend(bits, size, false) as u64,
    ) {
        (small @ -999..=9, _) => small.to_string(),
        (value, bits) => format!("{value} (0x{bits:X})"),
    }
}

pub(super) fn bytes(bytes: &[u8]) -> String {
    let first = &bytes[..bytes.len().min(MOST_BYTES_SHOWN)];
    let more = if first.len() < bytes.len() {
        format!("... ({} bytes)", bytes.len())
    } else {
        String::new()
    };
    let printable = first
        .iter()
        .filter(|byte| (b' '..=b'~').contains(byte))
        .count();
    match 2 * printable >= first.len().max(1) {
        true => format!("\"{}\"{more}", first.escape_ascii()),
        false => format!(
            "[{}]{more}",
            first
                .iter()
                .map(|byte| format!("{byte:02X}"))
                .collect::<Vec<_>>()
                .join(" ")
        ),
    }
}
