//! Expands the records of a library made with `LIBRARY/DATA=REDUCE`. Each byte is a Huffman code,
//! in a tree chosen by the byte before it.

use super::{Cursor, ReadError, Result};

/// Where the map's header gives the number of trees and the offset of the first.
const TREE_COUNT: usize = 16;

#[derive(Clone, Debug)]
pub(super) struct Expander {
    trees: Vec<Tree>,
}

/// Nodes come in pairs, for a 0 bit and a 1 bit. A leaf holds a byte; any other node holds the
/// number of the next pair, or zero for the end of the record.
#[derive(Clone, Debug)]
struct Tree {
    leaf_bits: Vec<u8>,
    nodes: Vec<u8>,
    lowest_byte: u8,
    /// For each byte from the lowest, the tree that follows it. Empty if there is only one.
    next: Vec<u16>,
}

impl Expander {
    /// `map` starts at the length that precedes the compression map.
    pub fn parse(mut map: Cursor) -> Result<Self> {
        let length = map.long()? as u32 as usize;
        let map = map.bytes(length)?;
        let mut header = Cursor::at(map, TREE_COUNT)?;
        let count = header.word()?;
        let mut rest = Cursor::at(map, header.word()?.into())?;
        let trees = (0..count).map(|_| {
            let size = rest.clone().word()?;
            Tree::parse(rest.bytes(size.into())?)
        });
        Ok(Self {
            trees: trees.collect::<Result<_>>()?,
        })
    }

    pub fn expand(&self, record: &[u8]) -> Result<Vec<u8>> {
        self.decode(record)
            .ok_or_else(|| ReadError::damaged("a compressed record does not expand"))
    }

    fn decode(&self, record: &[u8]) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        let (mut tree, mut pair) = (self.trees.first()?, 0);
        for bit in record
            .iter()
            .flat_map(|byte| (0..8).map(move |bit| byte >> bit & 1))
        {
            let index = 2 * usize::from(pair) + usize::from(bit);
            let node = *tree.nodes.get(index)?;
            pair = node;
            if tree.leaf_bits[index / 8] >> (index % 8) & 1 != 0 {
                bytes.push(node);
                pair = 0;
                if !tree.next.is_empty() {
                    let next = tree
                        .next
                        .get(usize::from(node.checked_sub(tree.lowest_byte)?))?;
                    tree = self.trees.get(usize::from(*next))?;
                }
            } else if node == 0 {
                return Some(bytes);
            }
        }
        None
    }
}

impl Tree {
    fn parse(bytes: &[u8]) -> Result<Self> {
        let mut header = Cursor::at(bytes, 2)?;
        let (lowest_byte, highest_byte) = (header.byte()?, header.byte()?);
        let span = usize::from(highest_byte.saturating_sub(lowest_byte)) + 1;
        header.bytes(2)?;
        let mut part = |length| match header.word()? {
            0 => Ok(&[][..]),
            offset => Cursor::at(bytes, offset.into())?.bytes(length),
        };
        let (leaf_bits, nodes, next) = (part(span.div_ceil(4))?, part(2 * span)?, part(2 * span)?);
        if leaf_bits.is_empty() {
            return Err(ReadError::damaged("its compression map has no codes"));
        }
        Ok(Self {
            leaf_bits: leaf_bits.to_vec(),
            nodes: nodes.to_vec(),
            lowest_byte,
            next: next
                .as_chunks()
                .0
                .iter()
                .copied()
                .map(u16::from_le_bytes)
                .collect(),
        })
    }
}
