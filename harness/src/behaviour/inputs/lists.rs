//! Builds doubly linked lists whose links agree, which chance never would.

use super::site::Site;
use crate::behaviour::contract::Contract;
use crate::behaviour::trial::{Pointer, Region, Source, Trial, Value};

fn node(index: usize) -> Pointer {
    Pointer(Region::Buffer(index as u16), 0)
}

/// Makes each backward link of the C's list nodes undo a forward one.
pub fn mend(contract: &Contract, trial: &mut Trial) {
    let queues = trial
        .calls
        .iter()
        .any(|call| contract.interfaces[call.routine].reach.has_queues);
    let links = |trial: &Trial, index: usize| contract.shapes[trial.buffers[index].shape].links;
    let next =
        |trial: &Trial, index: usize| trial.buffers[index].link(links(trial, index)?[0])?.buffer();
    let mut nodes: Vec<usize> = (0..trial.buffers.len())
        .filter(|&index| links(trial, index).is_some())
        .collect();
    nodes.sort_by_cached_key(|&index| {
        (0..trial.buffers.len()).any(|other| next(trial, other) == Some(index))
    });
    let mut done = 0u64;
    for first in nodes {
        let Some([forward, backward]) = links(trial, first).filter(|_| done >> first & 1 == 0)
        else {
            continue;
        };
        let mut chain = Vec::new();
        let mut at = Some(first);
        while let Some(index) = at.filter(|&index| done >> index & 1 == 0) {
            done |= 1 << index;
            chain.push(index);
            at = next(trial, index);
        }
        let end = |index: usize| {
            if queues || at == Some(first) {
                Value::Pointer(node(index))
            } else {
                Value::Number(0)
            }
        };
        let last = chain[chain.len() - 1];
        chain.windows(2).for_each(|pair| {
            Site::Buffer {
                index: pair[1],
                offset: backward,
            }
            .point(trial, node(pair[0]))
        });
        Site::Buffer {
            index: last,
            offset: forward,
        }
        .set(trial, 4, end(first));
        Site::Buffer {
            index: first,
            offset: backward,
        }
        .set(trial, 4, end(last));
    }
}

/// Makes the two longwords at a site the header of an absolute queue with this many new entries.
pub fn make_queue(trial: &mut Trial, header: Site, entries: usize) -> Option<()> {
    let address = match header {
        Site::Buffer { index, offset } => node(index).plus(offset),
        Site::Patch {
            to: Source::Static(region),
            offset,
        } => Pointer(region, offset),
        _ => return None,
    };
    let mut ring = vec![(header, address)];
    for _ in 0..entries {
        let entry = trial.new_buffer()?;
        ring.push((
            Site::Buffer {
                index: entry.buffer()?,
                offset: 0,
            },
            entry,
        ));
    }
    for &(_, pointer) in &ring {
        pointer
            .buffer()
            .into_iter()
            .for_each(|index| trial.buffers[index].cover(pointer.1..pointer.1 + 8));
    }
    for (index, &(site, _)) in ring.iter().enumerate() {
        site.point(trial, ring[(index + 1) % ring.len()].1);
        site.plus(4)
            .point(trial, ring[(index + entries) % ring.len()].1);
    }
    Some(())
}
