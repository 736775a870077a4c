//! Each port in a folder of pairs gets the verdict that its `expected.tsv` gives, with no options.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::support::Project;

/// `VAXEQ_PAIRS` may name another folder of the same form.
fn folder() -> PathBuf {
    let own = || Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/pairs");
    std::env::var_os("VAXEQ_PAIRS")
        .map_or_else(own, PathBuf::from)
        .canonicalize()
        .unwrap()
}

#[test]
fn every_verdict_is_right() {
    let (folder, project) = (folder(), Project::new(&[]));
    let table = std::fs::read_to_string(folder.join("expected.tsv")).unwrap();
    let rows: Vec<Vec<&str>> = table
        .lines()
        .skip(1)
        .map(|line| line.split('\t').collect())
        .collect();
    assert!(rows.len() >= 20);
    let wrong = rows.par_iter().filter_map(|row| {
        let path = |file: &str| folder.join(row[0]).join(file).display().to_string();
        let report = project.report(&[
            "check",
            &path(&format!("{}.mar", row[0])),
            "--c",
            &path(row[1]),
        ]);
        (report.verdict.to_string() != row[2])
            .then(|| format!("{}/{} is {}", row[0], row[1], report.verdict))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), Vec::<String>::new());
}
