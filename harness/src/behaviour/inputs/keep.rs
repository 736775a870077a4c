//! Keeps the trials that show something new, and chooses which to build on.

use std::sync::Arc;

use super::corners::Corners;
use super::{Entry, Explorer, QUICK, SLOWEST, Site, globals};
use crate::behaviour::original::{Fault, Feature, Record};
use crate::behaviour::trial::{Source, Trial, Value};

const MOST_ENTRIES: usize = 2000;

impl Explorer<'_> {
    pub(super) fn choose_parent(&mut self) -> Option<Arc<Entry>> {
        if self.entries.is_empty() || self.values.one_in(200) && 4 * self.repair_work <= self.work {
            return None;
        }
        // Each entry gets about the same share of the work, so a costly one is chosen less often.
        let count = self.entries.len();
        let first = if self.values.one_in(4) {
            count - count.div_ceil(4)
        } else {
            0
        };
        let mut chosen = &self.entries[self.cheapest];
        let fair = 3 * chosen.cost;
        for _ in 0..8 {
            let entry = &self.entries[self.values.rng.usize(first..count)];
            if self.values.rng.u64(..entry.cost) < fair.max(self.usual_cost) {
                chosen = entry;
                break;
            }
        }
        Some(Arc::clone(chosen))
    }

    /// Whether the last run showed a feature more or less often than any entry does.
    pub(super) fn is_new(&mut self, trial: &Trial) -> bool {
        let watch = &self.original.watch;
        self.seen.resize(watch.features.len(), 0);
        let only_if_unseen =
            trial.calls.len() > 1 && !self.stateful || self.entries.len() >= MOST_ENTRIES;
        let mut is_new = false;
        for &feature in &watch.shown {
            let (seen, count) = (
                &mut self.seen[feature as usize],
                watch.counts[feature as usize],
            );
            let count = if matches!(
                watch.features[feature as usize],
                Feature::Near { .. } | Feature::Entry { .. }
            ) {
                1
            } else {
                count
            };
            let bit = 1
                << if count <= 3 {
                    count - 1
                } else {
                    count.ilog2().min(6) + 1
                };
            if *seen & bit != 0 || only_if_unseen && *seen != 0 {
                continue;
            }
            if trial.overlap {
                is_new |= *seen == 0 && self.seen_with_overlap.insert(feature);
            } else {
                (*seen, is_new) = (*seen | bit, true);
            }
        }
        is_new
    }

    /// Whether the last run went through a block that no entry does.
    pub(super) fn shows_unseen_block(&self) -> bool {
        let watch = &self.original.watch;
        watch
            .shown
            .iter()
            .map(|&feature| feature as usize)
            .any(|feature| {
                self.seen.get(feature).is_none_or(|&seen| seen == 0)
                    && matches!(watch.features[feature], Feature::Block { next: 1.., .. })
            })
    }

    /// Keeps a trial, and leaves the original as if it had just run it.
    pub(super) fn adopt(&mut self, trial: &mut Trial, record: &mut Record) -> Result<(), Fault> {
        let mut kept = trial.clone();
        kept.prune();
        self.accept_related_pointers(&mut kept);
        self.settle(&mut kept, record)?;
        kept.cut_at.take_if(|_| !record.is_cut);
        let path = self.original.watch.path();
        let survey = self.survey(&kept, record);
        survey
            .strings
            .iter()
            .flatten()
            .for_each(|word| self.values.learn_word(word));
        // What the original reads of junk that it could have been given becomes part of the trial.
        let before = kept.clone();
        kept.patches.retain(|patch| {
            !survey.is_whole || survey.inputs.iter().any(|input| input.takes(patch))
        });
        for input in &survey.inputs {
            let is_unset = match input.site {
                Site::Register { call, number } => kept.calls[call].register(number).is_none(),
                Site::Patch {
                    to: to @ Source::Output { .. },
                    offset,
                } => {
                    input.size <= 4
                        && kept
                            .patches
                            .iter()
                            .all(|patch| patch.to != to || patch.offset.abs_diff(offset) >= 4)
                }
                _ => false,
            };
            if input.unset && is_unset && input.value.number().is_some() {
                input.site.set(&mut kept, input.size, input.value);
            }
        }

        if self.settle(&mut kept, record).is_err() || self.original.watch.path() != path {
            kept = before;
            self.settle(&mut kept, record)?;
        }
        let space = self.original.space;
        let gives_result = !self.interface.is_natural() || self.interface.result.is_some();
        let result = record
            .returns
            .last()
            .filter(|_| gives_result)
            .map(|returned| returned.registers[0]);
        let branches = self.extend_frontier();
        self.entries.push(Arc::new(Entry {
            trial: kept.clone(),
            branches,
            reads_buffers: survey
                .inputs
                .iter()
                .any(|input| matches!(input.site, Site::Buffer { .. })),
            survey,
            cost: self.original.cost(),
            path: self.original.watch.path(),
            result: result.map(|bits| space.value(bits)),
            changed: globals::changed(self.contract, record),
            writes_statics: !record.written.is_empty() || record.unpaired_write.is_some(),
        }));
        self.corners
            .extend(self.entries.last().and_then(Corners::of));
        self.rank_entries();
        *trial = kept;
        Ok(())
    }

    /// Notes what the last run reached, and gives its conditional branches.
    fn extend_frontier(&mut self) -> Vec<usize> {
        let (code, original) = (&self.contract.code, &self.original);
        let mut branches = Vec::new();
        for &number in &original.watch.shown {
            let feature = original.watch.features[number as usize];
            original.cover(&mut self.frontier.reached, number);
            if let Feature::Block { last, .. } = feature {
                branches.extend(
                    original
                        .step_at(last)
                        .filter(|&step| code.steps[step].decides()),
                );
            }
        }
        self.frontier.is_spent = false;
        branches.sort_unstable();
        branches.dedup();
        branches
    }

    /// When even the cheapest entry is slow, tries it with small numbers and short buffers.
    pub(super) fn lighten(&mut self) {
        let Some(entry) = self
            .entries
            .get(self.cheapest)
            .filter(|entry| entry.cost > QUICK / 2)
            .cloned()
        else {
            return;
        };
        let mut trial = entry.trial.clone();
        for input in entry
            .survey
            .inputs
            .iter()
            .filter(|input| matches!(input.size, 2 | 4))
        {
            if input.value.number().is_some_and(|number| number >= 64) {
                input.site.set(
                    &mut trial,
                    input.size,
                    Value::Number(1 + self.values.small() % 16),
                );
            }
        }
        trial
            .buffers
            .iter_mut()
            .filter(|buffer| buffer.links.is_empty())
            .for_each(|buffer| buffer.cut(16));
        let mut record = Record::default();
        if self.settle(&mut trial, &mut record).is_ok() && 2 * self.original.cost() < entry.cost {
            let _ = self.adopt(&mut trial, &mut record);
        }
    }

    /// Leaves out of all trials a routine whose differences would hide this one's.
    pub fn stop_calling(&mut self, routine: usize) {
        if self.banned.insert(routine) {
            self.partners.retain(|&partner| partner != routine);
            self.entries
                .retain(|entry| entry.trial.calls.iter().all(|call| call.routine != routine));
            self.seen.clear();
            self.frontier = Default::default();
            self.rank_entries();
        }
    }

    fn rank_entries(&mut self) {
        let mut costs: Vec<(u64, usize)> = self
            .entries
            .iter()
            .map(|entry| entry.cost)
            .zip(0..)
            .collect();
        costs.sort_unstable();
        self.cheapest = costs.first().map_or(0, |&(_, index)| index);
        self.usual_cost = costs.get(costs.len() / 4).map_or(0, |&(cost, _)| cost);
    }

    /// Lets global data be set from now on.
    pub fn open_globals(&mut self) {
        self.globals.all_open = true;
        self.frontier = Default::default();
        self.limit = SLOWEST;
        for entry in std::mem::take(&mut self.entries) {
            let _ = self.adopt(&mut entry.trial.clone(), &mut Record::default());
        }
    }
}
