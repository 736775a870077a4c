//! Turns a text file, however it left VMS, into lines that each end in a line feed.

use super::records::record_at;

const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";
const CONTROL_Z: u8 = 0x1A;
const MAX_RECORD: usize = 0x7FFF;

/// The lines of a stream or variable-length-record file. Other bytes are kept as they are.
pub fn clean(file: &[u8]) -> Vec<u8> {
    let mut text = Vec::with_capacity(file.len() + 1);
    let mut add = |line: &[u8]| {
        text.extend_from_slice(trim_end(line, b"\r"));
        text.push(b'\n');
    };
    let (records, stream) = variable_records(file);
    let header = if has_control_field(&records) { 2 } else { 0 };
    records
        .iter()
        .for_each(|record| add(trim_record(&record[header..])));
    if records.is_empty() || !stream.is_empty() {
        stream_lines(stream).for_each(add);
    }
    text
}

fn trim_end<'a>(text: &'a [u8], unwanted: &[u8]) -> &'a [u8] {
    let last = text.iter().rposition(|byte| !unwanted.contains(byte));
    &text[..last.map_or(0, |last| last + 1)]
}

fn without_padding(text: &[u8]) -> &[u8] {
    trim_end(text, &[0, CONTROL_Z, b'\r', b'\n'])
}

fn trim_record(record: &[u8]) -> &[u8] {
    without_padding(record.strip_prefix(BYTE_ORDER_MARK).unwrap_or(record))
}

fn stream_lines(file: &[u8]) -> impl Iterator<Item = &[u8]> {
    let text = trim_record(file);
    // Stream_CR files have no line feeds at all.
    let terminator = if text.contains(&b'\n') { b'\n' } else { b'\r' };
    text.split(move |&byte| byte == terminator)
}

/// The records that a file starts with, and what comes after them.
fn variable_records(file: &[u8]) -> (Vec<&[u8]>, &[u8]) {
    let mut records = Vec::new();
    // Two characters of text read as a count of 2,304 or more, which no first line reaches.
    if file.get(1).is_none_or(|&high| high >= b'\t') {
        return (records, file);
    }
    let end = without_padding(file).len();
    let mut at = 0;
    while at < end
        && let Some((record, next)) = record_at(file, at)
        && record.is_none_or(|record| record.len() <= MAX_RECORD)
    {
        records.extend(record);
        at = next;
    }
    (records, file.get(at..end).unwrap_or_default())
}

/// Whether each record starts with two bytes of line number or carriage control (the VFC format).
fn has_control_field(records: &[&[u8]]) -> bool {
    const NEW_LINE: u8 = 0x8D;
    matches!(records.first(), Some([_, 0..b'\t' | NEW_LINE, ..]))
        && records.iter().all(|record| record.len() >= 2)
}

/// What cleaned text really is, if its start shows that it is not 8-bit text.
pub(crate) fn foreign_format(text: &[u8]) -> Option<&'static str> {
    const SAMPLE: usize = 256;
    if matches!(text, [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..]) {
        return Some("UTF-16 text (save it as UTF-8 or Latin-1)");
    }
    let sample = &text[..text.len().min(SAMPLE)];
    let controls = sample
        .iter()
        .filter(|byte| matches!(byte, 0..=6 | 0x10..=0x19 | 0x1C..=0x1F));
    (controls.count() * 25 > sample.len()).then_some("a binary file")
}
