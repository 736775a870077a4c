//! Finds where the checker enters the module: its global routines, and code that none reaches.

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Instruction, Mode, StatementKind};
use vaxeq_vax::isa::{Access, Opcode, Operation};

use super::{Content, Item, Label, Location, Outline, each_symbol};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Linkage {
    Call,
    Jsb,
    /// Code that no global entry reaches. It is entered as by JSB, and may run off the end.
    Fragment,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub name: String,
    pub at: Location,
    pub linkage: Linkage,
    pub global: bool,
}

pub(super) fn find(outline: &Outline) -> Vec<Entry> {
    let transfer = outline
        .assembly
        .module
        .transfer
        .as_ref()
        .and_then(Location::of);
    let (mut entries, mut others): (Vec<_>, Vec<_>) = candidates(outline)
        .into_iter()
        .partition(|entry| entry.global || Some(entry.at) == transfer);
    let flow = Flow::new(outline);
    let mut reached = FxHashSet::default();
    for entry in &entries {
        flow.reach(entry.at, &mut reached);
    }
    // A fragment's helper may stand before it, so code that nothing leads to is taken first.
    let mut led_to = FxHashSet::default();
    for next in others
        .iter()
        .filter(|entry| !reached.contains(&entry.at))
        .flat_map(|entry| flow.successors(entry.at))
    {
        flow.reach(next, &mut led_to);
    }
    others.sort_by_key(|entry| led_to.contains(&entry.at));
    for entry in others {
        if !reached.contains(&entry.at) {
            flow.reach(entry.at, &mut reached);
            entries.push(entry);
        }
    }
    entries
}

/// Every label of code, and the first instruction of a psect when that has none.
fn candidates(outline: &Outline) -> Vec<Entry> {
    let entry = |name: &str, at, item: &Item, global| {
        let linkage = match item.content {
            Content::EntryMask => Linkage::Call,
            _ if global => Linkage::Jsb,
            _ => Linkage::Fragment,
        };
        Entry {
            name: name.to_owned(),
            at,
            linkage,
            global,
        }
    };
    let labelled = outline.labels.iter().filter_map(|label| {
        let item = outline
            .item_at(label.at)
            .filter(|item| starts_code(outline, label, item))?;
        Some(entry(&label.name, label.at, item, label.global))
    });
    let unlabelled = outline
        .storage
        .iter()
        .enumerate()
        .filter_map(|(psect, storage)| {
            let item = storage.items.iter().find(|item| item.is_code())?;
            let at = Location {
                psect,
                offset: item.offset,
            };
            // The jumps of a transfer vector only give a shareable image its fixed addresses.
        let kind = item.statement.map(|index| &outline.assembly.statements[index].kind);
        let is_vector = matches!(kind, Some(StatementKind::Instruction(jump)) if jump.opcode.operation() == Operation::Jump)
            && item.offset.checked_sub(2).and_then(|mask| storage.item_at(mask)).is_some_and(|mask| !mask.is_code());
        (storage.next_label(item.offset) != item.offset && !is_vector)
                .then(|| entry(&outline.name_of(at), at, item, false))
        });
    labelled.chain(unlabelled).collect()
}

/// A label that ends a table can stand at the same address as the `.ENTRY` that follows.
fn starts_code(outline: &Outline, label: &Label, item: &Item) -> bool {
    let statements = &outline.assembly.statements;
    let is_alias = |index: usize| matches!(statements[index].kind, StatementKind::Equate { .. });
    item.offset == label.at.offset
        && match item.statement.map(|index| &statements[index].kind) {
            Some(StatementKind::Entry { .. })
                if item
                    .statement
                    .is_some_and(|index| !statements[index].labels.is_empty()) =>
            {
                label.statement == item.statement || label.statement.is_some_and(is_alias)
            }
            Some(StatementKind::Data { .. }) => item.content == Content::EntryMask,
            _ => item.is_code() && label.statement.is_some(),
        }
}

/// Where control can go, erring towards more.
struct Flow<'a> {
    outline: &'a Outline<'a>,
    /// Some transfer has a computed target, so any code whose address is taken may be reached.
    computes_targets: bool,
}

impl<'a> Flow<'a> {
    fn new(outline: &'a Outline<'a>) -> Self {
        let computes_targets = outline
            .assembly
            .statements
            .iter()
            .any(|statement| match &statement.kind {
                StatementKind::Instruction(instruction) if transfers(instruction) => {
                    instruction.operands.last().is_some_and(|target| {
                        let fixed = matches!(
                            target.mode,
                            Mode::Branch
                                | Mode::Absolute
                                | Mode::General
                                | Mode::Relative {
                                    deferred: false,
                                    ..
                                }
                        );
                        !fixed || target.index.is_some()
                    })
                }
                _ => false,
            });
        Self {
            outline,
            computes_targets,
        }
    }

    fn reach(&self, start: Location, reached: &mut FxHashSet<Location>) {
        let mut pending = vec![start];
        while let Some(at) = pending.pop() {
            if reached.insert(at) {
                pending.extend(self.successors(at));
            }
        }
    }

    fn successors(&self, at: Location) -> Vec<Location> {
        let Some(item) = self.outline.item_at(at) else {
            return Vec::new();
        };
        let after = Location {
            offset: item.end,
            ..at
        };
        let labelled = self.outline.storage[at.psect].next_label(item.end) == item.end;
        // Data that code runs into goes on to the code after it, and a table to its next line.
        let mut goes_on = item.is_code() || item.content == Content::Alignment || !labelled;
        let mut next = Vec::new();
        match item
            .statement
            .map(|index| &self.outline.assembly.statements[index].kind)
        {
            Some(StatementKind::Instruction(instruction)) => {
                let count = instruction.operands.len();
                for (index, operand) in instruction.operands.iter().enumerate() {
                    let is_target = operand.kind.access == Access::Branch
                        || (transfers(instruction) && index + 1 == count);
                    let expression = operand
                        .expression
                        .as_ref()
                        .filter(|_| is_target || self.computes_targets);
                    next.extend(expression.and_then(|expression| Location::of(&expression.value)));
                }
                let operation = instruction.opcode.operation();
                goes_on = !matches!(
                    operation,
                    Operation::Jump | Operation::Ret | Operation::Rsb | Operation::Rei
                ) && instruction.opcode != Opcode::HALT;
            }
            Some(StatementKind::Data { items, .. }) => {
                for item in items {
                    each_symbol(&item.value, &mut |_, value| {
                        next.extend(Location::of(value))
                    });
                }
            }
            _ => {}
        }
        // Nothing runs on into a procedure: a call before its mask does not return.
        let into_mask = self
            .outline
            .item_at(after)
            .is_some_and(|item| item.content == Content::EntryMask);
        next.extend((goes_on && !into_mask).then_some(after));
        next
    }
}

fn transfers(instruction: &Instruction) -> bool {
    matches!(
        instruction.opcode.operation(),
        Operation::Call | Operation::Subroutine | Operation::Jump
    )
}
