//! Writes object files and libraries for the tests to read.

pub type Record = Vec<u8>;

/// PIC, relocatable, executable, readable and writable.
const ATTRIBUTES: [u8; 2] = [0xC9, 1];

pub fn counted(name: &str) -> Vec<u8> {
    [&[name.len() as u8], name.as_bytes()].concat()
}

pub fn psect(name: &str, size: u32) -> Vec<u8> {
    [
        &[0, 2][..],
        &ATTRIBUTES,
        &size.to_le_bytes(),
        &counted(name),
    ]
    .concat()
}

/// A procedure in the first psect.
pub fn entry_point(name: &str, offset: u32, mask: u16) -> Vec<u8> {
    [
        &[2, 0, 10, 0, 0][..],
        &offset.to_le_bytes(),
        &mask.to_le_bytes(),
        &counted(name),
    ]
    .concat()
}

pub fn constant(name: &str, value: u32) -> Vec<u8> {
    [&[1, 0, 2, 0, 0][..], &value.to_le_bytes(), &counted(name)].concat()
}

pub fn reference(name: &str, weak: bool) -> Vec<u8> {
    [&[1, 0, weak.into(), 0][..], &counted(name)].concat()
}

/// The command that stores these bytes.
pub fn immediate(bytes: &[u8]) -> Vec<u8> {
    [&[(bytes.len() as u8).wrapping_neg()], bytes].concat()
}

pub fn push_symbol(name: &str) -> Vec<u8> {
    [vec![0], counted(name)].concat()
}

/// A module whose text starts in its first psect. As compilers do, it declares things last.
pub fn module(name: &str, declarations: &[Vec<u8>], commands: &[Vec<u8>]) -> Vec<Record> {
    vec![
        [
            vec![0, 0, 0, 0, 2],
            counted(name),
            counted("V1"),
            vec![b' '; 34],
        ]
        .concat(),
        b"\0\x01a compiler".to_vec(),
        [vec![2, 4, 0, 0, 80], commands.concat()].concat(),
        vec![5, 0xFE, 1, 2],
        [vec![1], declarations.concat()].concat(),
        vec![3, 0],
    ]
}

pub fn variable_length(records: &[Record]) -> Vec<u8> {
    let framed = |record: &Record| {
        [
            &(record.len() as u16).to_le_bytes()[..],
            record,
            &[0xEE][..record.len() % 2],
        ]
        .concat()
    };
    records.iter().flat_map(framed).collect()
}

pub struct Member {
    pub name: String,
    pub symbols: Vec<&'static str>,
    pub records: Vec<Record>,
}

/// A library with a header block, two index blocks, and then the members. With `compress`, its map
/// follows them.
pub fn library(kind: u8, members: &[Member], compress: bool) -> Vec<u8> {
    const FIRST_DATA_BLOCK: usize = 4;
    const PAYLOAD: usize = 506;
    let (mut names, mut symbols, mut data) = (Vec::new(), Vec::new(), Vec::new());
    for member in members {
        let (block, offset) = (
            FIRST_DATA_BLOCK + data.len() / PAYLOAD,
            6 + data.len() % PAYLOAD,
        );
        let entry = |name| {
            [
                &(block as u32).to_le_bytes()[..],
                &(offset as u16).to_le_bytes(),
                &counted(name),
            ]
            .concat()
        };
        names.extend(entry(&member.name));
        symbols.extend(member.symbols.iter().flat_map(|symbol| entry(symbol)));
        let body = member.records.iter().map(|record| {
            if compress {
                compressed(record)
            } else {
                record.clone()
            }
        });
        let records: Vec<_> = [vec![0xAD; 16]]
            .into_iter()
            .chain(body)
            .chain([b"w\0w".to_vec()])
            .collect();
        data.extend(variable_length(&records));
    }
    let mut blocks = vec![vec![0; 512]];
    blocks.extend(
        [names, symbols]
            .map(|keys| [&(keys.len() as u16).to_le_bytes()[..], &[0; 10], &keys].concat()),
    );
    for chunk in data.chunks(PAYLOAD) {
        blocks.push([&[0, 0][..], &(blocks.len() as u32 + 2).to_le_bytes(), chunk].concat());
    }
    let signature: u32 = if compress { 0x1307_1956 } else { 0x0DEC_2581 };
    let map_block = blocks.len() as u32 + 1;
    for (at, value) in [
        (0, kind.into()),
        (4, signature),
        (0x8C, map_block),
        (0xC8, 2),
        (0xD0, 3),
    ] {
        blocks[0][at..at + 4].copy_from_slice(&value.to_le_bytes());
    }
    blocks.iter_mut().for_each(|block| block.resize(512, 0));
    [blocks.concat(), compression_map()].concat()
}

/// Two trees for 7-bit text, which take turns. In each, a byte `n` is `n` bits of one value and then
/// one of the other, and 128 of the first value end a record.
fn compression_map() -> Vec<u8> {
    let tree = |turn: u8| {
        let nodes = (0..128u8).flat_map(|n| {
            if turn == 0 {
                [n, (n + 1) % 128]
            } else {
                [(n + 1) % 128, n]
            }
        });
        let header = [0x2C, 2, 0, 127, 0, 0, 12, 0, 44, 0, 0x2C, 1];
        [
            header.to_vec(),
            vec![0x55 << turn; 32],
            nodes.collect(),
            [1 - turn, 0].repeat(128),
        ]
        .concat()
    };
    let map = [vec![0; 16], vec![2, 0, 20, 0], tree(0), tree(1)].concat();
    [(map.len() as u32).to_le_bytes().to_vec(), map].concat()
}

fn compressed(record: &[u8]) -> Vec<u8> {
    let mut bits = Vec::new();
    for (n, &byte) in record.iter().chain(&[128]).enumerate() {
        bits.extend(vec![n % 2 == 0; byte.into()]);
        bits.push(n % 2 != 0);
    }
    bits.chunks(8)
        .map(|bits| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit)))
        .collect()
}
