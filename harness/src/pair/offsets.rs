//! Groups offset equates, such as `REC$L_KEY`, into the records that they describe.

use std::collections::BTreeMap;

use super::{Names, key};
use crate::outline::{Equate, Outline};

/// The letters between a record's prefix and a field's name that VMS gives to fields.
const FIELD_CODES: [&str; 18] = [
    "B", "W", "L", "Q", "O", "A", "T", "F", "D", "G", "H", "P", "Z", "R", "AB", "AW", "AL", "AQ",
];
/// Those for bit positions, masks, sizes and constants.
const OTHER_CODES: [&str; 5] = ["V", "M", "S", "C", "K"];

/// The equates that share a prefix.
#[derive(Clone, Debug, Default)]
pub struct Group<'a> {
    pub prefix: &'a str,
    /// In the order of their offsets.
    pub fields: Vec<Symbol<'a>>,
    /// The fields at negative offsets, which lie before what the record's address points to.
    pub header: Vec<Symbol<'a>>,
    /// The offset from which `fields` count.
    pub origin: i32,
    /// Bit positions, masks, sizes and constants.
    pub others: Vec<Symbol<'a>>,
}

#[derive(Clone, Debug)]
pub struct Symbol<'a> {
    pub equate: &'a Equate,
    /// `L` in `REC$L_KEY`; empty if the name has none.
    pub code: &'a str,
    /// `KEY` in `REC$L_KEY`.
    pub field: &'a str,
    /// The keys of the member names that it can pair with, the whole name's first.
    pub keys: Vec<String>,
    /// A member with its whole name can hardly be anything else.
    pub is_distinctive: bool,
    /// That of its group.
    origin: i32,
}

impl Symbol<'_> {
    pub fn offset(&self) -> u32 {
        (self.equate.value - self.origin).cast_unsigned()
    }

    /// The size that its code stands for, or else that its directive reserves.
    pub fn width(&self, is_float: bool) -> Option<u32> {
        match (self.code, is_float) {
            ("B", _) => Some(1),
            ("W", _) => Some(2),
            ("L", _) | ("F", true) => Some(4),
            ("Q", _) | ("D" | "G", true) => Some(8),
            ("", _) => self
                .equate
                .reserves
                .filter(|space| space.is_scalar)
                .map(|space| space.bytes),
            _ => None,
        }
    }
}

impl<'a> Group<'a> {
    pub fn other(&self, code: &str, field: &str) -> Option<&Symbol<'a>> {
        self.others
            .iter()
            .find(|symbol| symbol.code == code && symbol.field == field)
    }

    /// The group with only these fields, which count from `origin`.
    pub fn counted_from<'s>(
        &self,
        origin: i32,
        fields: impl Iterator<Item = &'s Symbol<'a>>,
    ) -> Self
    where
        'a: 's,
    {
        let fields = fields.filter(|field| field.equate.value >= origin);
        Self {
            prefix: self.prefix,
            fields: fields
                .map(|field| Symbol {
                    origin,
                    ..field.clone()
                })
                .collect(),
            header: Vec::new(),
            origin,
            others: self.others.clone(),
        }
    }

    /// The bytes that a field's `S` equate gives it. Beside a `V` equate, that counts bits.
    pub fn stated_size(&self, field: &Symbol) -> Option<u32> {
        let is_bits = field.code != "T" && self.other("V", field.field).is_some();
        self.other("S", field.field)
            .filter(|_| !is_bits)
            .map(Symbol::offset)
    }

    /// How many bytes a field is known to span: by its size, or by the fields that divide it, as
    /// `FID_NUM` and `FID_SEQ` do `FID`.
    pub fn span(&self, field: &Symbol) -> u32 {
        let later = &self.fields[self
            .fields
            .partition_point(|each| each.offset() < field.offset())..];
        let others = later
            .iter()
            .filter(|each| each.equate.name != field.equate.name);
        let mut end = field.offset();
        for piece in others.filter(|each| each.field.starts_with(field.field)) {
            if piece.offset() > end {
                break;
            }
            end = end.max(piece.offset() + piece.width(false).unwrap_or(1));
        }
        self.stated_size(field).unwrap_or(end - field.offset())
    }

    /// The equate that gives the record's size, if only one size is given. None says whether it
    /// counts a header.
    pub fn length(&self) -> Option<&'a Equate> {
        let last = self
            .fields
            .last()
            .filter(|_| self.origin == 0)?
            .equate
            .value;
        let is_length = |symbol: &&Symbol| {
            let named =
                ["LENGTH", "LEN", "SIZE", "SIZ", "BLN", self.prefix].contains(&symbol.field);
            named && ["C", "K", "S"].contains(&symbol.code) && symbol.equate.value >= last
        };
        let mut lengths = self
            .others
            .iter()
            .filter(is_length)
            .map(|symbol| symbol.equate);
        let first = lengths.next()?;
        lengths
            .all(|other| other.value == first.value)
            .then_some(first)
    }
}

pub fn groups<'a>(outline: &'a Outline, names: &Names) -> Vec<Group<'a>> {
    let mut groups: BTreeMap<&str, Group> = BTreeMap::new();
    for equate in outline
        .equates
        .iter()
        .filter(|equate| !equate.is_frame_offset && !names.is_dropped(&equate.name))
    {
        let (prefix, code, field) = split(&equate.name);
        let stated = names
            .stated(&equate.name)
            .is_some_and(|partner| partner.contains('.'));
        let spellings = [
            field.to_owned(),
            format!("{code}{field}"),
            format!("{prefix}{field}"),
        ];
        let keys = match stated {
            true => vec![names.key(&equate.name)],
            false => std::iter::once(&equate.name)
                .chain(&spellings)
                .map(|name| key(name))
                .collect(),
        };
        let symbol = Symbol {
            equate,
            code,
            field,
            keys,
            is_distinctive: stated || !prefix.is_empty(),
            origin: 0,
        };
        let group = groups.entry(prefix).or_insert_with(|| Group {
            prefix,
            ..Group::default()
        });
        if OTHER_CODES.contains(&code) && !stated {
            group.others.push(symbol);
        } else if equate.value.unsigned_abs() < 1 << 24
            && (!code.is_empty() || equate.is_offset || stated)
        {
            match equate.value {
                0.. => group.fields.push(symbol),
                _ => group.header.push(symbol),
            }
        }
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    for group in &mut groups {
        group.fields.sort_by_key(Symbol::offset);
        group.header.sort_by_key(|field| field.equate.value);
    }
    groups
}

/// A name's prefix, type code and field. With no code, the prefix is its first word.
fn split(name: &str) -> (&str, &str, &str) {
    const SEPARATORS: [char; 3] = ['$', '_', '.'];
    for (at, _) in name.match_indices(SEPARATORS).filter(|&(at, _)| at > 0) {
        if let Some((code, field)) = name[at + 1..].split_once(SEPARATORS)
            && !field.is_empty()
            && (FIELD_CODES.contains(&code) || OTHER_CODES.contains(&code))
        {
            return (name[..at].trim_end_matches(SEPARATORS), code, field);
        }
    }
    name.split_once(SEPARATORS)
        .map_or(("", "", name), |(prefix, field)| (prefix, "", field))
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn names_split_into_prefix_code_and_field() {
        assert_eq!(split("REC$L_KEY"), ("REC", "L", "KEY"));
        assert_eq!(split("JOB_Q_W_NEXT_ID"), ("JOB", "Q", "W_NEXT_ID"));
        assert_eq!(split("MY_REC$AB_TEXT"), ("MY_REC", "AB", "TEXT"));
        assert_eq!(split("NODE_NEXT"), ("NODE", "", "NEXT"));
        assert_eq!(split("NEXT"), ("", "", "NEXT"));
    }
}
