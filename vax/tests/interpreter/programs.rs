//! Whole programs whose results are known: the edge cases, and the kernels of the benchmarks.

use std::fs;
use std::path::{Path, PathBuf};

use vaxeq_vax::cpu::Stop;

use crate::Loaded;

/// The path in an environment variable, or a default; both are relative to the workspace.
fn path(variable: &str, default: &str) -> PathBuf {
    let named = std::env::var_os(variable).unwrap_or(default.into());
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(named)
}

/// The rows under a table's heading: a name, and hexadecimal values for R0 and the next registers.
fn expectations(table: &Path) -> Vec<(String, Vec<u32>)> {
    let row = |line: &str| {
        let mut cells = line.split_whitespace();
        let name = cells.next().unwrap().to_owned();
        let value = |cell: &str| u32::from_str_radix(cell.trim_start_matches("0x"), 16).unwrap();
        (name, cells.map(value).collect())
    };
    let rows: Vec<_> = fs::read_to_string(table)
        .unwrap()
        .lines()
        .skip(1)
        .map(row)
        .collect();
    assert!(!rows.is_empty());
    rows
}

#[test]
fn edge_cases_give_their_values() {
    let source = path("VAXEQ_EDGE_CASES", "vax/tests/interpreter/corners.mar");
    let mut loaded = Loaded::new(fs::read(&source).unwrap());
    for (entry, expected) in expectations(&source.with_extension("tsv")) {
        assert_eq!(loaded.call(&entry), Stop::Returned, "{entry}");
        assert_eq!(
            loaded.machine.registers()[..expected.len()],
            expected,
            "{entry}"
        );
    }
}

#[test]
fn kernels_give_their_checksums() {
    let folder = path("VAXEQ_KERNELS", "benches/kernels");
    for (kernel, expected) in expectations(&folder.join("expected.tsv")) {
        let mut loaded = Loaded::new(fs::read(folder.join(&kernel).with_extension("mar")).unwrap());
        assert_eq!(loaded.call("MAIN"), Stop::Returned, "{kernel}");
        assert_eq!([loaded.r(0)], *expected, "{kernel}");
    }
}
