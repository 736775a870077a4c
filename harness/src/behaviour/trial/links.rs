//! Works on a trial's buffers as a graph: what leads to which, and which are shared.

use super::{MOST_BUFFERS, Pointer, Region, Trial, Value};

impl Trial {
    /// The buffers that something leads to, in the order that they are met.
    pub fn reachable(&mut self) -> Vec<usize> {
        let mut order: Vec<usize> = Vec::new();
        let meet = |order: &mut Vec<usize>, pointer: Pointer| {
            order.extend(pointer.buffer().filter(|index| !order.contains(index)));
        };
        self.roots().for_each(|pointer| meet(&mut order, *pointer));
        let mut done = 0;
        while let Some(&index) = order.get(done) {
            self.buffers[index]
                .links
                .iter()
                .for_each(|(_, pointer)| meet(&mut order, *pointer));
            done += 1;
        }
        order
    }

    /// Drops the buffers that nothing leads to.
    pub fn prune(&mut self) {
        let order = self.reachable();
        self.buffers = order
            .iter()
            .map(|&index| std::mem::take(&mut self.buffers[index]))
            .collect();
        self.renumber(|old| {
            order
                .iter()
                .take_while(|&&index| index != usize::from(old))
                .count() as u16
        });
    }

    /// Makes the calls of `earlier` before this trial's own. False if they do not fit.
    pub fn put_after(&mut self, earlier: &Trial) -> bool {
        let first = self.buffers.len();
        if first + earlier.buffers.len() > MOST_BUFFERS {
            return false;
        }
        let mut earlier = earlier.clone();
        earlier.renumber(|index| index + first as u16);
        self.calls.splice(0..0, earlier.calls);
        self.buffers.append(&mut earlier.buffers);
        earlier
            .patches
            .retain(|patch| !self.patches.iter().any(|own| own.overlaps(patch)));
        self.patches.append(&mut earlier.patches);
        self.overlap |= earlier.overlap;
        self.cut_at = None;
        true
    }

    /// Gives each pointer its own copy of a buffer that it shares, unless that leads on to others.
    /// The result has a bit for each such buffer and each copy.
    pub fn separate(&mut self) -> u64 {
        let (old, mut copies, mut used, mut shared) = (self.buffers.clone(), Vec::new(), 0u64, 0);
        self.renumber(|index| {
            let buffer = &old[usize::from(index)];
            let is_shared = used >> index & 1 == 1 && buffer.links.is_empty();
            used |= 1 << index;
            if !is_shared || old.len() + copies.len() == MOST_BUFFERS {
                return index;
            }
            shared |= 1 << index | 1 << (old.len() + copies.len());
            copies.push(buffer.clone());
            (old.len() + copies.len() - 1) as u16
        });
        self.buffers.append(&mut copies);
        shared
    }

    pub fn shares_a_buffer(&self) -> bool {
        let mut regions: Vec<Region> = self
            .pointers()
            .into_iter()
            .map(|pointer| pointer.0)
            .collect();
        regions.sort_unstable();
        regions.windows(2).any(|pair| pair[0] == pair[1])
    }

    /// Every pointer of the trial.
    pub fn pointers(&self) -> Vec<Pointer> {
        let links = self
            .buffers
            .iter()
            .flat_map(|buffer| &buffer.links)
            .map(|&(_, pointer)| pointer);
        self.clone()
            .roots()
            .map(|pointer| *pointer)
            .chain(links)
            .collect()
    }

    fn roots(&mut self) -> impl Iterator<Item = &mut Pointer> {
        self.values().filter_map(|value| match value {
            Value::Pointer(pointer) => Some(pointer),
            Value::Number(_) => None,
        })
    }

    fn renumber(&mut self, mut number: impl FnMut(u16) -> u16) {
        let mut change = |pointer: &mut Pointer| {
            if let Region::Buffer(index) = &mut pointer.0 {
                *index = number(*index);
            }
        };
        self.roots().for_each(&mut change);
        let links = self.buffers.iter_mut().flat_map(|buffer| &mut buffer.links);
        links.for_each(|(_, pointer)| change(pointer));
    }
}
