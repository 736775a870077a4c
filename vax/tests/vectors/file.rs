//! Reads the vectors in the file that `VAXEQ_VECTORS` names, plain or gzipped, or else the sample
//! beside this file.
//!
//! A vector is a line of JSON. `before` and `after` hold the sixteen registers, the PSW, and runs
//! of memory as an address and hexadecimal bytes. `after` lists only the bytes that changed, and
//! is absent when no more than the kind of `exception` is defined.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use serde::Deserialize;

#[derive(Deserialize)]
pub struct Vector {
    pub name: String,
    pub before: Snapshot,
    pub exception: Option<String>,
    pub after: Option<Snapshot>,
}

#[derive(Deserialize)]
pub struct Snapshot {
    pub r: [u32; 16],
    pub psw: u16,
    pub mem: Vec<(u32, String)>,
}

impl Snapshot {
    pub fn bytes(&self) -> impl Iterator<Item = (u32, u8)> {
        let runs = self.mem.iter();
        runs.flat_map(|(address, hex)| (*address..).zip(bytes(hex)))
    }
}

pub fn bytes(hex: &str) -> Vec<u8> {
    let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).expect("hexadecimal bytes");
    (0..hex.len()).step_by(2).map(byte).collect()
}

pub fn read_vectors() -> impl Iterator<Item = Vector> {
    let named = std::env::var_os("VAXEQ_VECTORS");
    let named = named.unwrap_or("vax/tests/vectors/sample.jsonl.gz".into());
    // Cargo runs a test in its package, but a relative path may be meant from the workspace.
    let path = match Path::new(&named) {
        path if path.exists() => path.to_owned(),
        path => Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path),
    };
    let file = File::open(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let reader: Box<dyn Read> = match path.extension() {
        Some(extension) if extension == "gz" => Box::new(MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    let lines = BufReader::new(reader).lines().map(Result::unwrap);
    lines
        .filter(|line| !line.trim().is_empty())
        .map(|line| serde_json::from_str(&line).unwrap())
}
