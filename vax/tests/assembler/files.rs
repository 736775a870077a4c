//! Source as it arrives from a VMS disk gives the same bytes as a clean file.

use vaxeq_vax::asm::{self, Options};

use crate::hex;

const LINES: [&[u8]; 7] = [
    b"\t.TITLE\tSAMPLE",
    b"",
    b"TEXT:\t.ASCII\t/caf\xE9/-\t; na\xEFve",
    b"\t\t<10>",
    b"\t.BYTE\t10", // ten characters, so that its record count is a line feed
    b"\tMOVAB\tTEXT,R0",
    b"\t.END",
];
const EXPECTED: &str = "636166E90A0A9EAFF750";

fn bytes_of(file: &[u8]) -> String {
    hex(&asm::assemble("sample", file, &Options::default())
        .unwrap_or_else(|report| panic!("{report}")))
}

fn stream(terminator: &[u8]) -> Vec<u8> {
    LINES.join(terminator)
}

fn records(lines: &[&[u8]]) -> Vec<u8> {
    let mut file = Vec::new();
    for line in lines {
        file.extend((line.len() as u16).to_le_bytes());
        file.extend(*line);
        file.resize(file.len().next_multiple_of(2), 0xFF);
    }
    file
}

#[test]
fn stream_files() {
    let clean = stream(b"\n");
    let variants = [
        stream(b"\r\n"),
        stream(b"\r"),
        stream(b"\r\r\n"),
        stream(b"\n\x0C"),
        [b"\xEF\xBB\xBF", &clean[..]].concat(),
        [&clean[..], b"\x1A"].concat(),
        [&clean[..], &[0; 512]].concat(),
        [&clean[..], b"\nMail trailer: \x01\x02 <unclosed\n"].concat(),
        clean
            .iter()
            .map(|&byte| if byte == b'\t' { b' ' } else { byte })
            .collect(),
        clean.to_ascii_lowercase(),
        clean,
    ];
    for file in variants {
        assert_eq!(bytes_of(&file), EXPECTED, "{}", file.escape_ascii());
    }
}

#[test]
fn variable_length_records() {
    let whole = records(&LINES);
    let mut blocked = [&records(&LINES[..3])[..], &[0xFF, 0xFF]].concat();
    blocked.resize(512, b'?');
    blocked.extend(records(&LINES[3..]));
    let numbered = (100u16..)
        .step_by(100)
        .zip(LINES)
        .map(|(n, line)| [&n.to_le_bytes(), line].concat());
    let numbered: Vec<_> = numbered.collect();
    let variants = [
        records(&numbered.iter().map(Vec::as_slice).collect::<Vec<_>>()),
        [&[0, 0], &whole[..], &[0; 400]].concat(),
        [&whole[..], b"\x7F\x7F left over in the last block"].concat(),
        whole[..whole.len() - 1].to_vec(),
        blocked,
        whole,
    ];
    for file in variants {
        assert_eq!(bytes_of(&file), EXPECTED, "{}", file.escape_ascii());
    }
}

#[test]
fn other_files_are_named_for_what_they_are() {
    let message = |file: &[u8]| {
        asm::assemble("x.mar", file, &Options::default())
            .unwrap_err()
            .to_string()
    };
    assert!(
        message(b"\x7FELF\x02\x01\x01\0\0\0\0\0\x03\0>\0").contains("x.mar: this is a binary file")
    );
    assert!(message(b"\xFF\xFEN\0O\0P\0").contains("UTF-16"));
}
