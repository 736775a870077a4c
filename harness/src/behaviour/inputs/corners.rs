//! Tries each pair of an entry's numbers at their extremes, as the overflow of a division needs.

use std::sync::Arc;

use super::Entry;
use super::sort::Sort;
use super::survey::Input;

/// Of an entry's numbers, how many are paired.
const MOST_NUMBERS: usize = 8;
/// A costlier entry is left to chance.
const MOST_COST: u64 = 1000;
const EXTREMES: usize = 5;

/// Two inputs, and the number for each.
pub type Corner = [(Input, u32); 2];

/// The pairs of one entry that are still to be tried.
pub struct Corners {
    pub entry: Arc<Entry>,
    pairs: Vec<[Input; 2]>,
    tried: usize,
}

impl Corners {
    pub fn of(entry: &Arc<Entry>) -> Option<Self> {
        let is_number = |input: &&Input| {
            input.sort == Sort::Integer && input.size <= 4 && input.value.number().is_some()
        };
        let numbers: Vec<Input> = entry
            .survey
            .inputs
            .iter()
            .filter(is_number)
            .take(MOST_NUMBERS)
            .copied()
            .collect();
        let with_later = |(index, &first): (usize, &Input)| {
            numbers[index + 1..]
                .iter()
                .map(move |&second| [first, second])
        };
        let pairs = numbers.iter().enumerate().flat_map(with_later).collect();
        (entry.cost <= MOST_COST && entry.trial.calls.len() == 1).then(|| Self {
            entry: Arc::clone(entry),
            pairs,
            tried: 0,
        })
    }
}

impl Iterator for Corners {
    type Item = Corner;

    fn next(&mut self) -> Option<Self::Item> {
        let [first, second] = *self.pairs.get(self.tried / (EXTREMES * EXTREMES))?;
        let extreme = |input: Input, which: usize| {
            let least = 1u32 << (8 * input.size - 1);
            (input, [least, u32::MAX, least - 1, 0, 1][which % EXTREMES])
        };
        self.tried += 1;
        Some([
            extreme(first, self.tried),
            extreme(second, (self.tried - 1) / EXTREMES),
        ])
    }
}
