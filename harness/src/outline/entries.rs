//! Finds where the checker enters the module: its global routines, and code that none reaches.

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::StatementKind;
use vaxeq_vax::isa::Operation;

use super::flow::Flow;
use super::{Content, Item, Label, Location, Outline, Storage};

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
            (!storage.is_labelled(item.offset) && !is_transfer_vector(outline, storage, item))
                .then(|| entry(&outline.name_of(at), at, item, false))
        });
    labelled.chain(unlabelled).collect()
}

/// Its jumps, each after a mask, only give a shareable image its fixed addresses.
fn is_transfer_vector(outline: &Outline, storage: &Storage, first: &Item) -> bool {
    let mask = first
        .offset
        .checked_sub(2)
        .and_then(|offset| storage.item_at(offset));
    let jumps = matches!(
        outline.statement_of(first),
        Some(StatementKind::Instruction(jump)) if jump.opcode.operation() == Operation::Jump
    );
    jumps && mask.is_some_and(|mask| !mask.is_code())
}

/// A label that ends a table can stand at the same address as the `.ENTRY` that follows.
fn starts_code(outline: &Outline, label: &Label, item: &Item) -> bool {
    let statements = &outline.assembly.statements;
    let is_alias = |index: usize| matches!(statements[index].kind, StatementKind::Equate { .. });
    item.offset == label.at.offset
        && match outline.statement_of(item) {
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
