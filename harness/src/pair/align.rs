//! Pairs C members that no label names with the VAX's storage, by their position.
//!
//! The C is believed if it can be: first as its records' layouts plan it, then with each member
//! as declared but padded differently. Failing that, a search finds the cheapest story of which
//! members have the wrong width or length, so that one fault does not shift all that follows.

use super::Run;
use super::leaves::Leaf;
use crate::inspect::{TypeKind, Types};
use crate::outline::{Content, Item, Storage};

/// How many partial stories the search keeps.
const BEAM: usize = 8;

/// What each departure from the C adds to the cost of a story.
const SKIPPED: u32 = 1;
const RESIZED: u32 = 2;
const MISFIT: u32 = 3;
const ABSENT: u32 = 5;

/// A stretch of a psect in which to place leaves.
pub struct Room<'a> {
    pub types: &'a Types,
    pub storage: &'a Storage,
    pub start: u32,
    pub end: u32,
}

#[derive(Clone, Copy)]
struct Step {
    run: Run,
    cost: u32,
    /// The index of the step before, among the previous leaf's.
    previous: usize,
}

impl Room<'_> {
    /// Where each leaf lies in the psect. A leaf that the VAX lacks gets no elements.
    pub fn place(&self, leaves: &[Leaf]) -> Vec<Run> {
        let believed = || self.search(leaves, false);
        self.as_planned(leaves)
            .or_else(believed)
            .or_else(|| self.search(leaves, true))
            .unwrap_or_default()
    }

    /// Where the declaration that is open at `offset` ends: at the next label, or with the room.
    pub fn label_end(&self, offset: u32) -> u32 {
        self.storage
            .next_label(offset.max(self.start + 1))
            .min(self.end)
    }

    /// Whether a port may leave out all that lies between its last leaf and the next label.
    /// It may not if that is more elements of an array, or zeros that end a list.
    pub fn ends_cleanly(&self, leaf: &Leaf, run: Run) -> bool {
        let (start, end) = (run.end(), self.label_end(run.end()));
        let rest = self.storage.between(start, end);
        if end <= start + leaf.padding && rest.iter().all(|item| item.blank) {
            return true;
        }
        let stored: u32 = rest
            .iter()
            .filter(|item| item.is_stored())
            .map(Item::size)
            .sum();
        let goes_on = |next: &Item| {
            (leaf.is_array && next.is_typed() && next.unit == run.size)
                || (leaf.in_array && next.is_stored())
        };
        self.storage.is_spare(start, end) && stored < 4 && !rest.first().is_some_and(goes_on)
    }

    fn as_planned(&self, leaves: &[Leaf]) -> Option<Vec<Run>> {
        let first = leaves.first()?.planned.offset;
        let mut end = self.start;
        let mut runs = Vec::with_capacity(leaves.len());
        for leaf in leaves {
            let offset = self.start + leaf.planned.offset.checked_sub(first)?;
            let run = Run {
                offset,
                size: self.width(leaf, offset, leaf.planned.size),
                ..leaf.planned
            };
            let skipped = self.storage.between(end, offset);
            if offset < end || !skipped.iter().all(|item| item.blank) || !self.fits(leaf, run) {
                return None;
            }
            end = run.end();
            runs.push(run);
        }
        self.ends_cleanly(leaves.last()?, *runs.last()?)
            .then_some(runs)
    }

    /// The size that one element should have at `offset`: a C float takes that of the VAX's.
    fn width(&self, leaf: &Leaf, offset: u32, usual: u32) -> u32 {
        let is_float = leaf
            .ty
            .is_some_and(|ty| matches!(self.types[ty].kind, TypeKind::Float));
        match self.storage.item_at(offset) {
            Some(Item {
                content: Content::Float(_),
                unit,
                ..
            }) if is_float => *unit,
            _ => usual,
        }
    }

    /// Whether a run is inside the room, and takes in further labels only as an array may.
    fn fits(&self, leaf: &Leaf, run: Run) -> bool {
        let label = self.storage.next_label(run.offset + 1);
        if run.end() > self.end || run.end() <= label {
            return run.end() <= self.end;
        }
        // One byte more is a string's terminator, and not the next variable.
        leaf.is_array
            && run.end() > label + 1
            && self.storage.is_spare(run.end(), self.label_end(run.end()))
            && (run.size == 1 || self.agrees(run))
    }

    /// Whether the directives under a run declare elements of its size, or say nothing.
    fn agrees(&self, run: Run) -> bool {
        let items = self.storage.between(run.offset, run.end());
        items.iter().all(|item| {
            if item.is_typed() {
                item.unit == run.size
            } else {
                run.size == 1 || item.content == Content::Bytes
            }
        })
    }

    /// The cheapest story. Only with `resize` may a leaf have another size than the C gives it.
    fn search(&self, leaves: &[Leaf], resize: bool) -> Option<Vec<Run>> {
        let origin = Run {
            offset: self.start,
            size: 0,
            count: 0,
        };
        let mut levels = vec![vec![Step {
            run: origin,
            cost: 0,
            previous: 0,
        }]];
        let mut c_end = leaves.first()?.c.offset;
        for leaf in leaves {
            let padding = leaf.c.offset.saturating_sub(c_end);
            levels.push(self.steps(levels.last()?, padding, leaf, resize));
            c_end = leaf.c.end();
        }
        let (last, steps) = (leaves.last()?, levels.last()?.iter().enumerate());
        let endings = steps.filter_map(|(index, step)| match self.ends_cleanly(last, step.run) {
            true => Some((step.cost, index)),
            false => resize.then_some((step.cost + MISFIT, index)),
        });
        let (_, mut index) = endings.min()?;
        let mut runs = Vec::with_capacity(leaves.len());
        for level in levels[1..].iter().rev() {
            runs.push(level[index].run);
            index = level[index].previous;
        }
        runs.reverse();
        Some(runs)
    }

    /// The cheapest ways to go on from the steps `before` with one more leaf.
    fn steps(&self, before: &[Step], c_padding: u32, leaf: &Leaf, resize: bool) -> Vec<Step> {
        let mut steps = Vec::new();
        for (previous, before) in before.iter().enumerate() {
            for (offset, skip) in self.starts(before.run.end(), c_padding, leaf) {
                let runs = self.runs(leaf, offset, resize).into_iter();
                steps.extend(runs.map(|(run, cost)| Step {
                    run,
                    cost: before.cost + skip + cost,
                    previous,
                }));
            }
        }
        steps.sort_by_key(|step| (step.run.end(), step.cost));
        steps.dedup_by_key(|step| step.run.end());
        steps.sort_by_key(|step| step.cost);
        steps.truncate(BEAM);
        steps
    }

    /// Where a leaf can start when the one before ends at `end`, and what skipping to there costs.
    fn starts(&self, end: u32, c_padding: u32, leaf: &Leaf) -> Vec<(u32, u32)> {
        let aligned =
            self.start + (end - self.start).next_multiple_of(leaf.planned.size.clamp(1, 4));
        // In an array, a zero that is skipped would pass for padding what is a further element.
        let item = self
            .storage
            .item_at(end)
            .filter(|item| !(leaf.in_array && item.is_stored()));
        let item_end = item.map_or(end, |item| item.end);
        let skips = [
            (end + c_padding, 0),
            (aligned, SKIPPED),
            (item_end, SKIPPED),
        ]
        .into_iter();
        let skips = skips.filter(|&(to, _)| {
            end > self.start && to > end && to <= self.end && self.storage.is_spare(end, to)
        });
        skips.chain([(end, 0)]).collect()
    }

    /// The forms that a leaf could have at `offset`, each with its cost.
    fn runs(&self, leaf: &Leaf, offset: u32, resize: bool) -> Vec<(Run, u32)> {
        let usual = if leaf.ty.is_some_and(|ty| self.types.holds_address(ty)) {
            4
        } else {
            leaf.c.size
        };
        let declared = Run {
            offset,
            size: self.width(leaf, offset, usual),
            count: leaf.c.count,
        };
        let mut runs = Vec::new();
        if self.fits(leaf, declared) {
            let misfits = resize && !self.agrees(declared);
            runs.push((declared, if misfits { MISFIT } else { 0 }));
        }
        if resize {
            runs.push((
                Run {
                    count: 0,
                    ..declared
                },
                ABSENT,
            ));
            for (size, count, cost) in self.other_forms(leaf, declared) {
                let run = Run {
                    offset,
                    size,
                    count,
                };
                if run != declared && count > 0 && self.fits(leaf, run) {
                    runs.push((run, cost + u32::from(!self.agrees(run))));
                }
            }
        }
        runs
    }

    /// The sizes and counts that the directives suggest for a leaf, each with its cost.
    fn other_forms(&self, leaf: &Leaf, declared: Run) -> Vec<(u32, u32, u32)> {
        let Run {
            offset,
            size,
            count,
        } = declared;
        let Some(item) = self.storage.item_at(offset).filter(|_| offset < self.end) else {
            return Vec::new();
        };
        let unit = if item.is_typed() { item.unit } else { size };
        let mut forms = vec![(unit, count, RESIZED), (item.unit, count, MISFIT)];
        let label_end = self.storage.next_label(offset + 1).min(self.end);
        for length in [item.end.min(label_end), label_end].map(|end| end - offset) {
            if leaf.is_array {
                forms.extend([
                    (size, length / size, RESIZED),
                    (unit, length / unit, MISFIT),
                ]);
                let divides = length % count == 0 && matches!(length / count, 2 | 4 | 8);
                if divides && !item.is_typed() && size > 1 {
                    forms.push((length / count, count, RESIZED));
                }
            } else if matches!(length, 1 | 2 | 4 | 8) {
                forms.push((length, 1, MISFIT));
            }
        }
        forms
    }
}
