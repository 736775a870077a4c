//! What rules ask for, filed where each stage will look.

use std::collections::BTreeMap;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Assembly, Signatures, StatementKind};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::isa::Operation;
use vaxeq_vax::object::SymbolId;

use super::layouts::{Member, Record, Storage, Structure};
use super::node::{Kind, Node};
use super::reader::Reader;
use super::replacement::Replacement;

/// A rule that is wrong is usually wrong at every statement.
const MOST_ERRORS: usize = 10;

#[derive(Clone, Debug)]
pub struct Action {
    pub node: Node,
    /// The rule that made it, such as `site.rhai:12`.
    pub origin: String,
}

/// Statements are given by their index. The default changes nothing.
#[derive(Debug, Default)]
pub struct Edits {
    pub(crate) names: FxHashMap<SymbolId, String>,
    /// The C names that rules declare, which no MACRO name may take.
    pub(crate) reserved: Vec<String>,
    /// And the tags of their structs.
    pub(crate) tags: Vec<String>,
    /// An empty comment drops the statement's own.
    pub(crate) comments: FxHashMap<usize, String>,
    pub(crate) unlabelled: FxHashSet<usize>,
    /// By the statement where each starts.
    pub(crate) code: FxHashMap<usize, Replacement>,
    /// The initialisers of data statements.
    pub(crate) values: FxHashMap<usize, Node>,
    pub(crate) types: FxHashMap<usize, Storage>,
    pub(crate) items: BTreeMap<usize, Vec<Node>>,
    /// The equates that have no `#define` of their own, and whether a rule defines each instead.
    pub(crate) equates: FxHashMap<SymbolId, bool>,
    /// By their first data statement.
    pub(crate) structures: BTreeMap<usize, Structure>,
    pub(crate) members: FxHashMap<usize, Member>,
    pub(crate) records: Vec<Record>,
    /// The members of those records, by offset symbol.
    pub(crate) fields: FxHashMap<SymbolId, Member>,
    /// The symbols that rules' nodes name.
    pub(crate) symbols: FxHashMap<String, SymbolId>,
    pub(crate) called: FxHashSet<SymbolId>,
    pub(crate) addressed: Vec<SymbolId>,
    /// Whether the module is part of the VMS library.
    pub(crate) is_library: bool,
    /// Whether Fortran calls it, and shares its overlaid psects.
    pub fortran: bool,
}

impl Edits {
    /// Of several actions that replace one statement, the last counts.
    pub fn new(assembly: &Assembly, actions: &[Action]) -> Result<Self, Vec<Diagnostic>> {
        if actions.is_empty() && assembly.unknown.is_empty() {
            return Ok(Self::default());
        }
        let is_replacing = |action: &Action| action.node.kind == Kind::Replace;
        let replacing = actions
            .iter()
            .enumerate()
            .filter(|(_, action)| is_replacing(action));
        let last: FxHashMap<i64, usize> = replacing
            .map(|(index, action)| (action.node.number, index))
            .collect();
        let counted = (actions.iter().enumerate())
            .filter(|&(index, action)| !is_replacing(action) || last[&action.node.number] == index);
        let mut reader = Reader::new(assembly);
        let wrong = counted.filter_map(|(_, action)| reader.read(action, Reader::action).err());
        let mut errors: Vec<Diagnostic> = wrong.take(MOST_ERRORS).collect();

        let is_replaced = |at: usize| {
            let mut callers = std::iter::successors(Some(at), |&at| assembly.statements[at].call);
            callers.any(|at| last.contains_key(&(at as i64)))
        };
        let left = assembly
            .unknown
            .iter()
            .filter(|unknown| !is_replaced(unknown.statement));
        errors.extend(left.take(MOST_ERRORS).map(|unknown| unknown.error.clone()));
        if errors.is_empty() {
            Ok(reader.finish())
        } else {
            Err(errors)
        }
    }

    /// The replaced statements that no VAX can run in user mode.
    pub fn unrunnable(&self, assembly: &Assembly) -> Vec<usize> {
        let cannot_run = |&at: &usize| match &assembly.statements[at].kind {
            StatementKind::Instruction(instruction) => matches!(
                instruction.opcode.operation(),
                Operation::Privileged | Operation::Customer | Operation::ChangeMode
            ),
            kind => matches!(kind, StatementKind::Specifiers { code: Some(_), .. }),
        };
        let replaced = self.code.values().flat_map(|code| code.statements.clone());
        replaced.filter(cannot_run).collect()
    }
}

/// What `takes` says of the unknown operators, with which the module is to be assembled again.
pub fn signatures(assembly: &Assembly, actions: &[Action]) -> Result<Signatures, Vec<Diagnostic>> {
    let mut reader = Reader::new(assembly);
    let taking = actions
        .iter()
        .filter(|action| action.node.kind == Kind::Takes);
    taking
        .map(|action| reader.read(action, |reader, node| reader.signature(node)))
        .collect::<Result<_, _>>()
        .map_err(|error| vec![error])
}
