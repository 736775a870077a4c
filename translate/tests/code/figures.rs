//! How readable the C is, counted over many modules.
//!
//! `VAXEQ_MODULES` names a file that lists them, a path first on each line. The default is the corpus.

use std::fs;
use std::path::PathBuf;

use vaxeq_translate::front::flow::{self, Conventions, Flow};
use vaxeq_translate::rules::Edits;
use vaxeq_translate::translate;
use vaxeq_vax::asm::{self, Options, StatementKind};
use vaxeq_vax::isa::Operation;

use crate::functions;

#[derive(Debug, Default)]
struct Figures {
    modules: usize,
    routines: usize,
    general: usize,
    /// Plain functions that keep every register in the machine state.
    shared_registers: usize,
    /// Conditional or not, with each CASE as one.
    branches: usize,
    conditional_branches: usize,
    flag_tests: usize,
    gotos: usize,
    instructions: usize,
    lines: usize,
}

fn modules() -> Vec<PathBuf> {
    let Some(list) = std::env::var_os("VAXEQ_MODULES") else {
        let corpus = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../corpus")).unwrap();
        let paths = corpus.map(|entry| entry.unwrap().path());
        return paths
            .filter(|path| path.extension().is_some_and(|e| e == "mar"))
            .collect();
    };
    let list = fs::read_to_string(list).unwrap();
    let paths = list
        .lines()
        .filter_map(|line| line.split_whitespace().next());
    paths.map(PathBuf::from).collect()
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
        for routine in &flow.routines {
            self.routines += 1;
            self.general += usize::from(routine.traits.general);
            self.shared_registers += usize::from(routine.traits.opaque && !routine.traits.general);
        }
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

    fn add_text(&mut self, c: &str) {
        let c = without_comments(c);
        let routines = functions(&c).filter(|text| !text.starts_with("static VAX_STARTUP"));
        for line in routines.flat_map(str::lines).map(str::trim) {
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
    for path in modules() {
        let edits = Edits::default();
        let Ok(assembly) = asm::assemble("m.mar", &fs::read(&path).unwrap(), &Options::default())
        else {
            continue;
        };
        if let (Ok(flow), Ok(translation)) = (
            flow::analyse(&assembly, &Conventions::default(), &edits),
            translate(&assembly, "m"),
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
