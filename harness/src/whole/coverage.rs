//! Which of a program's instructions can run, and which did in a run that was compared.

use std::collections::BTreeSet;

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Assembly, Expr, Mode, Statement, StatementKind};
use vaxeq_vax::cpu::Observer;
use vaxeq_vax::isa::{Access, Operation};
use vaxeq_vax::link::{Image, Placement};
use vaxeq_vax::object::Value;

use super::Module;
use crate::behaviour::code::{Code, Reach, location};
use crate::behaviour::{coverage, returns};
use crate::pair::{Linkage, Location, Routine, Style};
use crate::report::SourceLine;

/// Each straight run of instructions: its first and last addresses, and where control went next.
#[derive(Default)]
pub struct Blocks(pub FxHashSet<(u32, u32, Option<u32>)>);

impl Observer for Blocks {
    fn block(&mut self, first: u32, last: u32, next: Option<u32>) {
        self.0.insert((first, last, next));
    }
}

/// That of one module.
pub struct Coverage {
    pub instructions: usize,
    pub branches: usize,
    pub branches_covered: usize,
    /// The lines of those that ran.
    pub reached: BTreeSet<u32>,
    /// Each with the label that it comes under.
    pub unreached: Vec<(SourceLine, String)>,
}

impl Coverage {
    pub fn of(index: usize, modules: &[Module], image: &Image, blocks: &Blocks) -> Self {
        let code = Code::new(&modules[index].original);
        let settings = &modules[index].case.settings.routines;
        let entries = entries(&code, modules);
        let reaches = Reach::of_all(&code, &entries, &|name| returns(name, settings));
        let all = Reach::union(reaches);
        let mut ran = coverage::Coverage::default();
        let locate = |address| locate(&image.modules[index], address);
        for &(first, last, next) in &blocks.0 {
            if let Some(start) = locate(first) {
                let steps = code.steps_between(start, start.offset + (last - first));
                ran.add(steps, next.and_then(locate));
            }
        }
        let reached = all.steps.iter().filter(|&&step| ran.has(step));
        let labelled = |step: usize| {
            (
                code.line(step),
                code.labelled(code.steps[step].at).0.to_owned(),
            )
        };
        Self {
            instructions: all.steps.len(),
            branches: all.branches.len(),
            branches_covered: ran.branches_taken(&all),
            reached: reached.map(|&step| code.place(step).line).collect(),
            unreached: ran.missed(&all).map(labelled).collect(),
        }
    }
}

fn locate(placement: &Placement, address: u32) -> Option<Location> {
    let psects = &placement.psects;
    let psect = psects.iter().position(|range| range.contains(&address))?;
    let offset = address - psects[psect].start;
    Some(Location { psect, offset })
}

/// Where control can enter a module: its transfer address, the globals that other modules name,
/// and all code whose address it takes, such as handlers and action routines.
fn entries(code: &Code, modules: &[Module]) -> Vec<Routine> {
    let Assembly {
        module, statements, ..
    } = code.assembly;
    let symbols = modules
        .iter()
        .flat_map(|each| &each.original.module.symbols);
    let externals = symbols.filter(|symbol| symbol.value.is_none());
    // The library calls its own routines, and a module may replace one.
    let imported: FxHashSet<_> = externals.map(|symbol| &symbol.name).collect();
    let is_used =
        |name: &String| imported.contains(name) || vaxeq_vax::vms::library::provides(name);
    let globals = module
        .symbols
        .iter()
        .filter(|symbol| symbol.global && is_used(&symbol.name));
    let mut values: Vec<Value> = globals.filter_map(|symbol| symbol.value.clone()).collect();
    values.extend(module.transfer.clone());
    for expression in statements.iter().flat_map(address_expressions) {
        // A table may hold the difference of two labels, so each term counts as well as the whole.
        expression.each_term(&mut |term| values.push(term.value()));
    }
    let places: BTreeSet<_> = values.iter().filter_map(location).collect();
    let entry = |at: Location| Routine {
        name: String::new(),
        linkage: match code.step_at(at) {
            Some(_) => Linkage::Jsb,
            None => Linkage::Call,
        },
        at,
        function: None,
        style: Style::Ours,
    };
    places.into_iter().map(entry).collect()
}

/// All of a statement's expressions but for where it plainly goes, which [`Reach`] follows.
fn address_expressions(statement: &Statement) -> Vec<&Expr> {
    match &statement.kind {
        StatementKind::Data { items, .. } => items.iter().map(|item| &item.value.tree).collect(),
        StatementKind::Instruction(instruction) => {
            use Operation::{Call, Jump, Subroutine};
            let transfers = matches!(instruction.opcode.operation(), Call | Jump | Subroutine);
            let mut operands = &instruction.operands[..];
            if let [others @ .., last] = operands
                && (last.kind.access == Access::Branch
                    || transfers
                        && last.index.is_none()
                        && !matches!(last.mode, Mode::Displacement { .. }))
            {
                operands = others;
            }
            let expressions = operands
                .iter()
                .filter_map(|operand| operand.expression.as_ref());
            expressions.map(|expression| &expression.tree).collect()
        }
        _ => Vec::new(),
    }
}
