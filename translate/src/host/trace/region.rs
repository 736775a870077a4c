//! The part of a flow graph that a start leads to, found in time that does not depend on the rest.

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::front::flow::{Node, postorder};

const USUAL_SIZE: usize = 28;

pub struct Region {
    /// Its nodes, each before all that it leads to, loops aside.
    pub order: Vec<usize>,
    /// For each of those, whether a loop comes back to it.
    pub is_head: Vec<bool>,
    /// The rank from which no node leads back to an earlier one.
    pub past_loops: usize,
    pub is_whole: bool,
    ranks: FxHashMap<usize, usize>,
}

/// The nodes nearest to a start, which is the first, and the index of each among them.
struct Nearest {
    found: Vec<usize>,
    indexes: FxHashMap<usize, usize>,
    is_whole: bool,
}

impl Nearest {
    /// Stops at `most` nodes beyond the start.
    fn to(nodes: &[Node], start: usize, most: usize) -> Self {
        let mut nearest = Self {
            found: vec![start],
            indexes: FxHashMap::with_capacity_and_hasher(USUAL_SIZE, FxBuildHasher),
            is_whole: false,
        };
        nearest.indexes.insert(start, 0);
        let mut done = 0;
        while let Some(&node) = nearest.found.get(done) {
            for &next in &nodes[node].next {
                if nearest.indexes.contains_key(&next) {
                    continue;
                } else if nearest.found.len() > most {
                    return nearest;
                }
                nearest.indexes.insert(next, nearest.found.len());
                nearest.found.push(next);
            }
            done += 1;
        }
        nearest.is_whole = true;
        nearest
    }
}

impl Region {
    /// `None` if the start leads to more than `most` nodes.
    pub fn whole(nodes: &[Node], start: usize, most: usize) -> Option<Self> {
        let nearest = Nearest::to(nodes, start, most);
        nearest.is_whole.then(|| Self::ordered(nodes, nearest))
    }

    /// The start, and the nearest `most` that it leads to.
    pub fn nearest(nodes: &[Node], start: usize, most: usize) -> Self {
        Self::ordered(nodes, Nearest::to(nodes, start, most))
    }

    fn ordered(
        nodes: &[Node],
        Nearest {
            found,
            mut indexes,
            is_whole,
        }: Nearest,
    ) -> Self {
        let mut order = postorder(found.len(), [0], |index| {
            let next = nodes[found[index]].next.iter().rev();
            next.filter_map(|node| indexes.get(node).copied())
        });
        order.reverse();
        order.iter_mut().for_each(|index| *index = found[*index]);
        indexes.extend(order.iter().copied().zip(0..));
        let (mut is_head, mut past_loops) = (vec![false; order.len()], 0);
        for (from, &node) in order.iter().enumerate() {
            for &to in nodes[node].next.iter().filter_map(|next| indexes.get(next)) {
                if to <= from {
                    (is_head[to], past_loops) = (true, from + 1);
                }
            }
        }
        Self {
            order,
            is_head,
            past_loops,
            is_whole,
            ranks: indexes,
        }
    }

    /// A node's index in `order`.
    pub fn rank(&self, node: usize) -> Option<usize> {
        self.ranks.get(&node).copied()
    }
}
