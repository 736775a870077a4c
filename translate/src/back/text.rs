//! Writes users' text into comments and literals so that it stays text.

use std::fmt::Write;

/// One line of a comment, with nothing in it that could end, nest or splice the comment.
pub fn comment(line: &str, out: &mut String) {
    let mut previous = ' ';
    for character in line.chars() {
        match (previous, character) {
            ('*', '/') | ('/', '*') => out.push(' '),
            // `??/` is a backslash, which would join this line to the next.
            ('?', '/') if out.ends_with("??") => out.push(' '),
            _ => {}
        }
        let invisible = character.is_control() || is_bidirectional_control(character);
        previous = if invisible && character != '\t' {
            ' '
        } else {
            character
        };
        out.push(previous);
    }
    out.truncate(out.trim_end_matches([' ', '\t']).len());
    if out.ends_with('\\') {
        out.push_str(" .");
    }
}

fn is_bidirectional_control(character: char) -> bool {
    matches!(character, '\u{202A}'..='\u{202E}' | '\u{2066}'..='\u{2069}')
}

/// The lines of a block comment, without the empty ones around them or their common margin.
pub fn block_lines(comment: &str) -> Vec<&str> {
    let lines = comment.trim_end().lines().map(str::trim_end);
    let mut lines: Vec<&str> = lines.skip_while(|line| line.is_empty()).collect();
    let margin_of = |line: &&str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let written = lines.iter().filter(|line| !line.is_empty());
    let margin = written.map(margin_of).min().unwrap_or(0);
    for line in &mut lines {
        *line = line.get(margin..).unwrap_or("");
    }
    lines
}

pub fn string(bytes: &[u8], out: &mut String) {
    out.push('"');
    for (index, &byte) in bytes.iter().enumerate() {
        match byte {
            b'"' => out.push_str("\\\""),
            b'?' if index > 0 && bytes[index - 1] == b'?' => out.push_str("\\?"),
            0 if !bytes.get(index + 1).is_some_and(u8::is_ascii_digit) => out.push_str("\\0"),
            _ => escaped(byte, out),
        }
    }
    out.push('"');
}

pub fn character(byte: u8, out: &mut String) {
    match byte {
        b'\'' => out.push_str("'\\''"),
        0 => out.push_str("'\\0'"),
        128.. => _ = write!(out, "0x{byte:X}"),
        _ => {
            out.push('\'');
            escaped(byte, out);
            out.push('\'');
        }
    }
}

fn escaped(byte: u8, out: &mut String) {
    match byte {
        b'\\' => out.push_str("\\\\"),
        b'\t' => out.push_str("\\t"),
        b'\n' => out.push_str("\\n"),
        b'\r' => out.push_str("\\r"),
        7 => out.push_str("\\a"),
        8 => out.push_str("\\b"),
        12 => out.push_str("\\f"),
        b' '..=b'~' => out.push(char::from(byte)),
        // Three octal digits end by themselves, which a hexadecimal escape does not.
        _ => _ = write!(out, "\\{byte:03o}"),
    }
}
