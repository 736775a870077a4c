//! Tests of the C that the translator writes, compiled and run. docs/testing.md gives the methods.

mod bench;
mod corpus;
mod faults;
mod random;
mod vectors;

use std::io::Write;
use std::path::{Path, PathBuf};

fn workspace() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..")
}

/// A number from the environment, which turns a quick sample into a full measurement.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| {
        text.parse()
            .unwrap_or_else(|_| panic!("{name} is not a number"))
    })
}

/// Prints even when the test passes.
fn announce(text: &str) {
    let line = format!("{text}\n");
    std::io::stdout().write_all(line.as_bytes()).unwrap();
}
