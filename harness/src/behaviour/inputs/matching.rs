//! Changes an input so that a compare comes out equal, or nearly.

use smallvec::SmallVec;

use super::site::Site;
use super::sort::Sort;
use super::survey::Input;
use super::{Entry, Explorer};
use crate::behaviour::trial::{Trial, Value, mask};

impl Explorer<'_> {
    pub(super) fn follow_compare(&mut self, entry: &Entry, trial: &mut Trial) {
        if let Some(&(sides, size)) = self.values.pick(&entry.survey.compares) {
            self.match_number(sides, size, &entry.survey.inputs, trial);
        }
    }

    /// Gives an input that one side of a compare came from the value of the other side.
    pub(super) fn match_number(
        &mut self,
        mut sides: [u64; 2],
        size: u32,
        inputs: &[Input],
        trial: &mut Trial,
    ) {
        sides.rotate_left(self.values.rng.usize(..2));
        let [from, to] = sides;
        let space = self.original.space;
        let start = self.values.rng.usize(..inputs.len());
        let mut in_turn = inputs[start..].iter().chain(&inputs[..start]);
        if let Some(to) = space.pointer(to as u32).filter(|_| size == 4) {
            let gives_it =
                |input: &&Input| input.size == 4 && space.bits(input.value) == from as u32;
            let reachable = to
                .buffer()
                .map_or(self.contract.ours(), |index| index < trial.buffers.len());
            if let Some(input) = in_turn.clone().find(gives_it).filter(|_| reachable) {
                trial.overlap |= !matches!(input.site, Site::Buffer { .. } | Site::Patch { .. });
                return input.site.point(trial, to);
            }
            if space.pointer(from as u32).is_none() {
                return;
            }
        }
        let gives_it = |input: &&Input| {
            (input.value.number().is_some() || to == 0)
                && (space.bits(input.value) ^ from as u32) & mask(input.size.min(size)) == 0
        };
        let nudge = self.values.nudge();
        match in_turn.find(gives_it).filter(|_| !self.values.one_in(4)) {
            // These bits of a D or G number lie just past those that a `float` has.
            Some(input) if size == 8 => input.site.set_bytes(
                trial,
                &(to ^ u64::from(nudge & 1) << self.values.rng.u32(43..48)).to_le_bytes(),
            ),
            Some(input) => self.set_number(
                trial,
                input.site,
                input.size.min(size),
                (to as u32).wrapping_add(nudge),
            ),
            None => {
                let (input, gap) = (
                    &inputs[start],
                    (to.wrapping_sub(from) as u32).wrapping_add(nudge),
                );
                if let Value::Number(old) = input.value {
                    let new = match self.values.rng.u8(..8) {
                        0..3 => old.wrapping_add(gap),
                        3 | 4 => old.wrapping_sub(gap),
                        5 => old ^ to as u32,
                        6 => old ^ (from ^ to) as u32,
                        _ => to as u32,
                    };
                    self.set_number(trial, input.site, input.size.min(4), new);
                }
            }
        }
    }

    pub(super) fn follow_strings(&mut self, entry: &Entry, trial: &mut Trial) {
        match self.values.pick(&entry.survey.strings) {
            Some(pair) => self.match_string(pair, &entry.survey.inputs, trial),
            None => self.refill_buffer(trial),
        }
    }

    /// Puts one of two strings that were compared where the other may have come from.
    pub(super) fn match_string(
        &mut self,
        pair: &[Vec<u8>; 2],
        inputs: &[Input],
        trial: &mut Trial,
    ) {
        let side = self.values.rng.usize(..2);
        let (from, to) = (&pair[side], &pair[1 - side]);
        let texts: SmallVec<[&Input; 16]> = inputs
            .iter()
            .filter(|input| input.sort != Sort::Integer && input.value.number().is_some())
            .take(16)
            .collect();
        let starts_alike = |input: &&&Input| {
            input
                .value
                .number()
                .is_some_and(|first| from.first() == Some(&(first as u8)))
        };
        let alike = texts
            .iter()
            .rev()
            .find(starts_alike)
            .filter(|_| !self.values.one_in(4));
        let Some(input) = alike.or_else(|| self.values.pick(&texts)) else {
            return;
        };
        let offset = if to.len() == 1 || self.values.one_in(4) {
            self.values.rng.u32(..input.size)
        } else {
            0
        };
        let length = if self.values.one_in(4) {
            self.values.rng.usize(..=to.len())
        } else {
            to.len()
        };
        let mut text: SmallVec<[u8; 64]> = to[..length].into();
        // A near miss: one character changed, or one more.
        match self.values.rng.u8(..6) {
            0 if length > 0 => {
                text[self.values.rng.usize(..length)] = self.values.number(0, 1) as u8
            }
            1 => text.push(self.values.number(0, 1) as u8),
            _ => {}
        }
        let site = input.site.plus(offset);
        if let Site::Buffer { index, offset } = site {
            self.values.grow(
                &mut trial.buffers[index],
                offset..offset + text.len() as i32,
            );
        }
        site.set_bytes(trial, &text);
        // A count that made the string too short or too long follows it.
        let counts = inputs
            .iter()
            .filter(|each| each.size <= 4 && each.value == Value::Number(from.len() as u32));
        if let Some(count) = counts.into_iter().find(|_| self.values.rng.bool()) {
            count
                .site
                .set(trial, count.size, Value::Number(text.len() as u32));
        }
    }
}
