//! Runs single-instruction vectors on both of the interpreter's paths: those in the file that
//! `VAXEQ_VECTORS` names, plain or gzipped, or else the sample beside this file.
//!
//! A vector is a line of JSON. `before` and `after` hold the sixteen registers, the PSW, and runs
//! of memory as an address and hexadecimal bytes. `after` lists only the bytes that changed, and
//! is absent when no more than the kind of `exception` is defined.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::PathBuf;

use flate2::read::MultiGzDecoder;
use serde::Deserialize;
use vaxeq_vax::cpu::{Machine, Observer, Protection, Stop};

const MEMORY: std::ops::Range<u32> = 0x1_0000..0x4_0000;

#[derive(Deserialize)]
struct Vector {
    name: String,
    before: Snapshot,
    exception: Option<String>,
    after: Option<Snapshot>,
}

#[derive(Deserialize)]
struct Snapshot {
    r: [u32; 16],
    psw: u16,
    mem: Vec<(u32, String)>,
}

impl Snapshot {
    fn bytes(&self) -> impl Iterator<Item = (u32, u8)> {
        self.mem.iter().flat_map(|(address, hex)| {
            let byte = |at| u8::from_str_radix(&hex[at..at + 2], 16).expect("hexadecimal bytes");
            (*address..).zip((0..hex.len()).step_by(2).map(byte))
        })
    }
}

struct Unconcerned;

impl Observer for Unconcerned {}

type Engine = (&'static str, fn(&mut Machine) -> Stop);

const ENGINES: [Engine; 3] = [
    ("fast", |machine| machine.run(1)),
    ("observed", |machine| {
        machine.run_observed(1, &mut Unconcerned)
    }),
    ("general", |machine| machine.run_general(1, None)),
];

fn same<T: PartialEq + std::fmt::Debug>(what: &str, got: T, expected: T) -> Result<(), String> {
    match got == expected {
        true => Ok(()),
        false => Err(format!("{what} {got:X?}, expected {expected:X?}")),
    }
}

/// The bytes other than zero, as all were at the snapshot.
fn contents(machine: &Machine) -> BTreeMap<u32, u8> {
    let pages = machine.written_pages();
    let bytes = pages.flat_map(|page| (page.address..).zip(page.after.iter().copied()));
    bytes.filter(|&(_, byte)| byte != 0).collect()
}

fn check(
    machine: &mut Machine,
    vector: &Vector,
    run: fn(&mut Machine) -> Stop,
) -> Result<(), String> {
    machine.reset();
    *machine.registers_mut() = vector.before.r;
    machine.set_psw(vector.before.psw);
    for (address, byte) in vector.before.bytes() {
        machine
            .write(address, &[byte])
            .map_err(|error| error.to_string())?;
    }
    let exception = match run(machine) {
        Stop::Exception(exception) => Some(exception.kind.name()),
        _ => None,
    };
    same("exception", exception, vector.exception.as_deref())?;
    let Some(after) = &vector.after else {
        return Ok(());
    };
    same("registers", machine.registers(), &after.r)?;
    same("PSW", machine.psw(), after.psw)?;
    let mut expected: BTreeMap<_, _> = vector.before.bytes().chain(after.bytes()).collect();
    expected.retain(|_, byte| *byte != 0);
    same("memory", contents(machine), expected)
}

fn open_vectors() -> impl BufRead {
    let sample = || PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("tests/vectors/sample.jsonl.gz");
    // Cargo runs a test in its package, but a relative path is meant from the workspace.
    let workspace = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join("..");
    let path = std::env::var_os("VAXEQ_VECTORS").map_or_else(sample, |named| {
        let named = PathBuf::from(named);
        if named.exists() {
            named
        } else {
            workspace.join(named)
        }
    });
    let file = File::open(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let reader: Box<dyn Read> = match path.extension() {
        Some(extension) if extension == "gz" => Box::new(MultiGzDecoder::new(file)),
        _ => Box::new(file),
    };
    BufReader::new(reader)
}

#[test]
fn vectors() {
    let mut machine = Machine::new().unwrap();
    machine.map(MEMORY.start, MEMORY.len() as u32, Protection::ReadWrite);
    machine.snapshot();
    let (mut passed, mut failed) = (0, 0);
    for line in open_vectors().lines().map(Result::unwrap) {
        if line.trim().is_empty() {
            continue;
        }
        let vector: Vector = serde_json::from_str(&line).unwrap();
        let outcome = ENGINES.into_iter().try_for_each(|(engine, run)| {
            check(&mut machine, &vector, run)
                .map_err(|difference| format!("{engine}: {difference}"))
        });
        match outcome {
            Ok(()) => passed += 1,
            Err(difference) => {
                println!("{}, {difference}", vector.name);
                failed += 1;
            }
        }
    }
    // Written directly, because the test harness hides what a passing test prints.
    let summary = format!("{passed} passed, {failed} failed\n");
    std::io::Write::write_all(&mut std::io::stdout(), summary.as_bytes()).unwrap();
    assert!(passed > 0 && failed == 0);
}
