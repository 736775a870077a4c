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

    fn ends_cleanly(&self, offset: u32) -> bool {
        self.storage.is_spare(offset, self.label_end(offset))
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
        // The padding at the end of the last struct of an array is inside the array's storage.
        let padded =
            leaves.last()?.path.contains('[') && self.label_end(end) - end < 8 && end > self.start;
        (self.ends_cleanly(end)
            || (padded
                && self
                    .storage
                    .between(end, self.label_end(end))
                    .iter()
                    .all(|item| item.blank)))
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
            && self.ends_cleanly(run.end())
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

    fn search(&self, leaves: &[Leaf], resize: bool) -> Option<Vec<Run>> {
        let origin = Step {
            run: Run {
                offset: self.start,
                size: 0,
                count: 0,
            },
            cost: 0,
            previous: 0,
        };
        let mut levels = vec![vec![origin]];
        for (index, leaf) in leaves.iter().enumerate() {
            let padding = index.checked_sub(1).map_or(0, |before| {
                leaf.c.offset.saturating_sub(leaves[before].c.end())
            });
            let mut steps = Vec::new();
            for (previous, before) in levels[index].iter().enumerate() {
                for (offset, skip) in self.starts(before.run.end(), padding, leaf) {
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
            levels.push(steps);
        }
        let endings = levels
            .last()?
            .iter()
            .enumerate()
            .filter_map(|(index, step)| match self.ends_cleanly(step.run.end()) {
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

    /// Where a leaf can start when the one before ends at `end`, and what skipping to there costs.
    fn starts(&self, end: u32, c_padding: u32, leaf: &Leaf) -> Vec<(u32, u32)> {
        let aligned =
            self.start + (end - self.start).next_multiple_of(leaf.planned.size.clamp(1, 4));
        let item_end = self.storage.item_at(end).map_or(end, |item| item.end);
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
            runs.push((
                declared,
                if !resize || self.agrees(declared) {
                    0
                } else {
                    MISFIT
                },
            ));
        }
        if !resize {
            return runs;
        }
        runs.push((
            Run {
                count: 0,
                ..declared
            },
            ABSENT,
        ));
        let Some(item) = self.storage.item_at(offset).filter(|_| offset < self.end) else {
            return runs;
        };
        let label_end = self.storage.next_label(offset + 1).min(self.end);
        let ends = [item.end.min(label_end), label_end];
        let unit = if item.is_typed() {
            item.unit
        } else {
            declared.size
        };
        let mut others = vec![
            (unit, declared.count, RESIZED),
            (item.unit, declared.count, MISFIT),
        ];
        for length in ends.map(|end| end - offset) {
            match leaf.is_array {
                true => others.extend([
                    (declared.size, length / declared.size, RESIZED),
                    (unit, length / unit, MISFIT),
                ]),
                false if length <= 8 && length.is_power_of_two() => {
                    others.push((length, 1, MISFIT))
                }
                false => {}
            }
            if leaf.is_array
                && !item.is_typed()
                && length % declared.count == 0
                && matches!(length / declared.count, 2 | 4 | 8)
                && declared.size > 1
            {
                others.push((length / declared.count, declared.count, RESIZED));
            }
        }
        let others = others.into_iter().map(|(size, count, cost)| {
            (
                Run {
                    offset,
                    size,
                    count,
                },
                cost,
            )
        });
        let others =
            others.filter(|&(run, _)| run != declared && run.count > 0 && self.fits(leaf, run));
        runs.extend(others.map(|(run, cost)| (run, cost + u32::from(!self.agrees(run)))));
        runs
    }
}
