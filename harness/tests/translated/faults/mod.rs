//! Measures the checker's power: plants single faults in the corpus's C, and counts those found.
//! `VAXEQ_FAULTS` sets how many of each kind, and `VAXEQ_SEED` which.

mod plant;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use rayon::prelude::*;
use tempfile::TempDir;

use crate::corpus::{modules, translate, vaxeq};
use crate::{announce, setting};
use plant::{Fault, KINDS};

/// Finds most faults, and saves running the default search to its end.
const SHORT_SEARCH: [&str; 2] = ["--trials", "500"];
/// A second look at a fault that passed.
const OTHER_SEARCH: [&str; 2] = ["--seed", "7"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Caught,
    /// It passed, but another search shows that it changes behaviour.
    Missed,
    /// It passed both searches, and someone must read it.
    Survived,
}

struct Subject {
    module: PathBuf,
    /// Holds the header and the run-time.
    folder: TempDir,
    source: String,
}

impl Subject {
    fn new(module: PathBuf) -> Self {
        let folder = TempDir::new().unwrap();
        let source = fs::read_to_string(translate(&module, folder.path())).unwrap();
        Self {
            module,
            folder,
            source,
        }
    }

    /// Optimised assembly language, if the text compiles.
    fn compiled(&self, file: &Path, text: &str) -> Option<Vec<u8>> {
        fs::write(file, text).unwrap();
        let mut cc = Command::new("cc");
        let output = cc
            .args(["-O2", "-S", "-o", "-", "-I"])
            .arg(self.folder.path())
            .arg(file)
            .output()
            .unwrap();
        output.status.success().then_some(output.stdout)
    }

    fn differs(&self, file: &Path, options: &[&str]) -> bool {
        let mut check = vaxeq();
        check
            .arg("check")
            .arg(&self.module)
            .arg("--c")
            .arg(file)
            .arg("--no-cache")
            .args(options);
        let output = check
            .arg(format!("--cflags=-I{}", self.folder.path().display()))
            .output()
            .unwrap();
        assert_ne!(output.status.code(), Some(2), "{check:?}: {output:?}");
        output.status.code() == Some(1)
    }

    /// None if the fault does not compile, or compiles to the same code as before.
    fn try_fault(&self, fault: &Fault) -> Option<Fate> {
        let folder = TempDir::new().unwrap();
        let file = folder
            .path()
            .join(self.module.file_name()?)
            .with_extension("c");
        let sound = self
            .compiled(&file, &self.source)
            .expect("the translation compiles");
        if self.compiled(&file, &fault.plant(&self.source))? == sound {
            return None;
        }
        Some(
            match self.differs(&file, &SHORT_SEARCH) || self.differs(&file, &[]) {
                true => Fate::Caught,
                false if self.differs(&file, &OTHER_SEARCH) => Fate::Missed,
                false => Fate::Survived,
            },
        )
    }
}

#[test]
#[ignore = "a measurement that takes minutes"]
fn the_checker_catches_planted_faults() {
    let subjects: Vec<_> = modules().into_iter().map(Subject::new).collect();
    let mut faults = Vec::new();
    for subject in &subjects {
        faults.extend(
            plant::all(&subject.source)
                .into_iter()
                .map(|fault| (subject, fault)),
        );
    }
    Rng::with_seed(setting("VAXEQ_SEED", 0)).shuffle(&mut faults);

    let wanted = setting("VAXEQ_FAULTS", 60) as usize;
    let of_kind = |kind| {
        let candidates = faults.iter().filter(|(_, fault)| fault.kind == kind);
        let tried = candidates
            .filter_map(|(subject, fault)| Some((*subject, fault, subject.try_fault(fault)?)));
        tried.take(wanted).collect::<Vec<_>>()
    };
    let results: Vec<_> = KINDS.into_par_iter().flat_map(of_kind).collect();

    let mut counts = BTreeMap::<_, usize>::new();
    for (subject, fault, fate) in &results {
        *counts.entry((*fate, fault.kind)).or_default() += 1;
        if *fate != Fate::Caught {
            let name = subject.module.file_name().unwrap().display();
            announce(&format!(
                "{fate:?}: {name}, {}",
                fault.describe(&subject.source)
            ));
        }
    }
    announce(&format!("{counts:?}"));
    let count = |wanted| results.iter().filter(|result| result.2 == wanted).count();
    let (caught, missed) = (count(Fate::Caught), count(Fate::Missed));
    assert!(
        caught > 0 && 100 * caught >= 98 * (caught + missed),
        "{caught} caught, {missed} missed"
    );
}
