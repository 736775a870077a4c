//! Small helpers for the text of any report.

/// `1 case`, `2 cases`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Text as a TOML string, for a hint.
pub fn toml_string(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A name as a TOML key, for a hint.
pub fn toml_key(name: &str) -> String {
    let is_bare = !name.is_empty()
        && name
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare {
        name.to_owned()
    } else {
        toml_string(name)
    }
}

pub fn indent(text: &str, margin: &str) -> String {
    text.lines()
        .map(|line| {
            if line.is_empty() {
                "\n".into()
            } else {
                format!("{margin}{line}\n")
            }
        })
        .collect()
}

/// Names and messages come from users' files. They must not drive the terminal, reorder what is
/// shown, or hold what XML forbids.
pub fn printable(text: &str) -> String {
    let is_unfit = |character: char| match character {
        '\n' | '\t' => false,
        '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}' | '\u{FFFE}' | '\u{FFFF}' => true,
        _ => character.is_control(),
    };
    text.replace(is_unfit, "\u{FFFD}")
}
