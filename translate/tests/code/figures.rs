//! How readable the C is, counted over many modules.
//!
//! `VAXEQ_MODULES` names a file that lists them, each as a path and any `--library FILE`
//! options on a line. The default is the corpus.

use std::collections::HashSet;
use std::fs;
use std::path::PathBuf;

use vaxeq_translate::front::flow::{self, Flow};
use vaxeq_translate::rules::Edits;
use vaxeq_translate::{Input, library::translate_with_library};
use vaxeq_vax::asm::{self, Assembly, File, Options, StatementKind};
use vaxeq_vax::isa::Operation;

use crate::functions;

#[derive(Debug, Default)]
struct Figures {
    modules: usize,
    routines: usize,
    general: usize,
    /// Conditional or not, with each CASE as one.
    branches: usize,
    conditional_branches: usize,
    flag_tests: usize,
    gotos: usize,
    instructions: usize,
    lines: usize,
}

/// Each module's source, and then its macro libraries.
fn modules() -> Vec<Vec<PathBuf>> {
    let Some(list) = std::env::var_os("VAXEQ_MODULES") else {
        let corpus = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus")).unwrap();
        let paths = corpus.map(|entry| entry.unwrap().path());
        let sources = paths.filter(|path| path.extension().is_some_and(|e| e == "mar"));
        return sources.map(|path| vec![path]).collect();
    };
    let paths = |line: &str| {
        line.split_whitespace()
            .step_by(2)
            .map(PathBuf::from)
            .collect()
    };
    fs::read_to_string(list)
        .unwrap()
        .lines()
        .map(paths)
        .collect()
}

fn assemble(paths: &[PathBuf]) -> Option<Assembly> {
    let read = |path: &PathBuf| File {
        name: path.display().to_string(),
        bytes: fs::read(path).unwrap(),
    };
    let files: Vec<File> = paths.iter().map(read).collect();
    let options = Options {
        libraries: &files[1..],
        // What `.LIBRARY` names is among those that are given.
        find_library: Some(&|_| paths[1..].last().map(read)),
        ..Options::default()
    };
    asm::assemble("m.mar", &files[0].bytes, &options).ok()
}

fn without_comments(c: &str) -> String {
    let mut pieces = c.split("/*");
    let first = pieces.next().into_iter();
    first
        .chain(pieces.map(|piece| piece.split_once("*/").map_or(piece, |(_, rest)| rest)))
        .collect()
}

impl Figures {
    fn add_flow(&mut self, flow: &Flow) {
        for node in &flow.nodes {
            let operation = node.instruction.as_ref().map(|i| i.opcode.operation());
            let is_conditional = node.next.len() == 2 && operation != Some(Operation::Case);
            self.conditional_branches += usize::from(is_conditional);
            self.branches += usize::from(node.next.len() > 1 || operation == Some(Operation::Jump));
        }
        let statements = flow.layout.assembly.statements.iter();
        self.instructions += statements
            .filter(|s| matches!(s.kind, StatementKind::Instruction(_)))
            .count();
    }

    /// A routine is a plain function, with or without an entry, or else only an entry.
    fn add_forms(&mut self, functions: &[&str]) {
        let is_alias = |text: &str| text.lines().count() == 4 && text.contains("_entry();");
        let names = (functions.iter().filter(|text| !is_alias(text)))
            .filter_map(|text| text.split('(').next()?.rsplit(' ').next());
        let names: HashSet<&str> = names.filter(|&name| name != "main").collect();
        let entered = || names.iter().filter_map(|name| name.strip_suffix("_entry"));
        let general = entered().filter(|name| !names.contains(name)).count();
        self.general += general;
        self.routines += names.len() - entered().count() + general;
    }

    fn add_text(&mut self, c: &str) {
        let c = without_comments(c);
        let routines = functions(&c).filter(|text| !text.starts_with("static VAX_STARTUP"));
        let routines: Vec<&str> = routines.collect();
        self.add_forms(&routines);
        for line in routines.into_iter().flat_map(str::lines).map(str::trim) {
            self.lines += usize::from(!line.is_empty());
            self.gotos += usize::from(line.starts_with("goto "));
            let masks = line
                .split("& ")
                .skip(1)
                .map(|mask| mask.trim_start_matches('('));
            let names = masks.filter_map(|mask| mask.split([' ', ')']).next());
            self.flag_tests += names
                .filter(|name| ["VAX_N", "VAX_Z", "VAX_V", "VAX_C"].contains(name))
                .count();
        }
    }
}

#[test]
fn the_c_is_mostly_plain() {
    let mut figures = Figures::default();
    for paths in modules() {
        let edits = Edits::default();
        let Some(assembly) = assemble(&paths) else {
            continue;
        };
        let input = Input {
            assembly: &assembly,
            stem: "m",
            edits: &edits,
        };
        if let (Ok(flow), Ok(translation)) = (
            flow::analyse_all(&[input]).remove(0),
            translate_with_library(&[input]).0.remove(0),
        ) {
            figures.modules += 1;
            figures.add_flow(&flow);
            figures.add_text(&translation.source);
        }
    }
    println!("{figures:#?}");
    assert!(figures.modules >= 60);
    // The corpus is rich in the idioms that need flags or the general form.
    assert!(figures.general * 5 <= figures.routines);
    assert!(figures.flag_tests * 5 <= figures.conditional_branches);
    assert!(figures.gotos * 10 <= figures.branches);
}
