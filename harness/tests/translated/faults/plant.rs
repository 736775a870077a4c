//! Finds the places in a C file's functions where one fault can be planted.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Operator,
    Constant,
    Width,
    Signedness,
    Offset,
    DroppedStatement,
}

pub const KINDS: [Kind; 6] = {
    use Kind::*;
    [
        Operator,
        Constant,
        Width,
        Signedness,
        Offset,
        DroppedStatement,
    ]
};

#[rustfmt::skip]
const REPLACEMENTS: [(Kind, &[(&str, &str)]); 4] = [
    (Kind::Operator, &[
        (" + ", " - "), (" - ", " + "), (" * ", " + "), (" / ", " % "), (" & ", " | "), (" | ", " ^ "),
        (" ^ ", " | "), (" << ", " >> "), (" >> ", " << "), (" < ", " <= "), (" <= ", " < "),
        (" > ", " >= "), (" >= ", " > "), (" == ", " != "), (" != ", " == "), (" && ", " || "),
        (" || ", " && "), (" += ", " -= "), (" -= ", " += "), (" |= ", " ^= "), (" &= ", " |= "),
        (" ^= ", " |= "), ("++", "--"), ("--", "++"),
    ]),
    (Kind::Width, &[
        ("int8_t", "int16_t"), ("int16_t", "int8_t"), ("int16_t", "int32_t"), ("int32_t", "int16_t"),
        ("int64_t", "int32_t"), ("VAX_BYTE(", "VAX_WORD("), ("VAX_WORD(", "VAX_BYTE("),
        ("VAX_WORD(", "VAX_LONG("), ("VAX_LONG(", "VAX_WORD("), ("VAX_QUAD(", "VAX_LONG("),
    ]),
    (Kind::Signedness, &[("(int", "(uint"), ("(uint8", "(int8"), ("(uint16", "(int16"), ("(uint32", "(int32")]),
    (Kind::Offset, &[
        ("VAX_BYTE(", "VAX_BYTE(1 + "), ("VAX_WORD(", "VAX_WORD(2 + "), ("VAX_LONG(", "VAX_LONG(4 + "),
        ("VAX_QUAD(", "VAX_QUAD(4 + "), ("vax_addr(", "1 + vax_addr("), ("_at(", "_at(4 + "), ("]", " + 1]"),
    ]),
];

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: Kind,
    place: Range<usize>,
    replacement: String,
}

impl Fault {
    pub fn plant(&self, source: &str) -> String {
        let mut faulty = source.to_owned();
        faulty.replace_range(self.place.clone(), &self.replacement);
        faulty
    }

    /// The line's number, and its text before and after.
    pub fn describe(&self, source: &str) -> String {
        let index = source[..self.place.start].matches('\n').count();
        let line = |text: &str| text.lines().nth(index).unwrap().trim().to_owned();
        format!(
            "line {}\n  - {}\n  + {}",
            index + 1,
            line(source),
            line(&self.plant(source))
        )
    }
}

/// The text with its comments blanked, so that every place stays where it was.
fn without_comments(source: &str) -> String {
    let mut code = source.to_owned();
    while let Some(start) = code.find("/*") {
        let end = start + code[start..].find("*/").expect("a closed comment") + 2;
        code.replace_range(start..end, &" ".repeat(end - start));
    }
    code
}

pub fn all(source: &str) -> Vec<Fault> {
    let mut faults = Vec::new();
    let (mut start, mut in_function) = (0, false);
    for line in without_comments(source).split_inclusive('\n') {
        in_function = line == "{\n" || in_function && !line.starts_with('}');
        if in_function {
            let mut add = |kind, place: Range<usize>, replacement| {
                let place = start + place.start..start + place.end;
                faults.push(Fault {
                    kind,
                    place,
                    replacement,
                });
            };
            in_line(line, &mut add);
        }
        start += line.len();
    }
    faults
}

fn in_line(line: &str, add: &mut impl FnMut(Kind, Range<usize>, String)) {
    for (kind, replacements) in REPLACEMENTS {
        for (old, new) in replacements {
            for (at, _) in line.match_indices(old) {
                add(kind, at..at + old.len(), new.to_string());
            }
        }
    }
    let is_word = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '.';
    let mut at = 0;
    for word in line.split(|c| !is_word(c)) {
        if is_constant(word) {
            add(Kind::Constant, at..at + word.len(), format!("({word} + 1)"));
        }
        at += word.len() + 1;
    }
    let statement = line.trim();
    if statement.ends_with(';') {
        let at = line.len() - line.trim_start().len();
        add(Kind::DroppedStatement, at..at + statement.len(), ";".into());
    }
}

/// A number or an equate, but not a register or one of the run-time's macros.
fn is_constant(word: &str) -> bool {
    let is_equate =
        word.len() > 3 && !word.contains(char::is_lowercase) && !word.starts_with("VAX_");
    word.starts_with(|c: char| c.is_ascii_digit()) || is_equate
}
