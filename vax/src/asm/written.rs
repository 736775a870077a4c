//! Takes the text of an assembled statement apart again, for those who want it as it was written.

use super::cursor::Cursor;

/// A statement's operator in upper case, and its operands. Labels and any `.IIF` are passed over.
pub fn split_statement(text: &[u8]) -> (String, Vec<Vec<u8>>) {
    let mut cursor = Cursor::new(text, 0, 0);
    loop {
        let word = cursor.word();
        if word.bytes() == b".IIF" {
            let condition = cursor.word();
            let compares = matches!(
                condition.bytes(),
                b"IDN" | b"IDENTICAL" | b"DIF" | b"DIFFERENT"
            );
            cursor.eat(b',');
            for _ in 0..=usize::from(compares) {
                operand(&mut cursor);
            }
        } else if cursor.eat(b':') {
            cursor.eat(b':');
        } else {
            return (
                word.to_string(),
                split_operands(&text[cursor.at.min(text.len())..]),
            );
        }
    }
}

/// Each operand, less continuation marks and the comments after those.
pub fn split_operands(text: &[u8]) -> Vec<Vec<u8>> {
    let mut cursor = Cursor::new(text, 0, 0);
    std::iter::from_fn(|| (cursor.peek() != b'\n').then(|| operand(&mut cursor))).collect()
}

/// Reads up to a comma that is outside brackets and `^A` text, and passes that.
fn operand(cursor: &mut Cursor) -> Vec<u8> {
    let (mut text, mut depth) = (Vec::new(), 0);
    loop {
        let byte = cursor.peek_adjacent();
        if byte == b'\n' || (byte == b',' && depth <= 0) {
            cursor.eat(b',');
            return text.trim_ascii().to_vec();
        }
        depth += i32::from(byte == b'<') - i32::from(byte == b'>');
        text.push(byte);
        cursor.advance();
        if matches!(text[..], [.., b'^', b'A' | b'a']) {
            let delimiter = cursor.peek();
            if let Ok(characters) = cursor.delimited() {
                text.extend([&[delimiter], characters, &[delimiter]].concat());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_in_text_masks_and_comments_part_nothing() {
        let text = b"A: B:: .IIF DIF <X>,<Y>, locc #^a/,/,- ; one, two\n\t#^M<R0,R1>, (R1)";
        let operands = ["#^a/,/", "#^M<R0,R1>", "(R1)"].map(Vec::from);
        assert_eq!(split_statement(text), ("LOCC".to_owned(), operands.into()));
    }
}
