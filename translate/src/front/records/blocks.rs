//! Makes the data of `$FAB`, `$RAB` and `$NAM` instances of the records that describe them.

use vaxeq_vax::asm::{Assembly, StatementKind};

use crate::front::data::Object;
use crate::front::node::{Node, Shape};
use crate::front::symbols::{Author, Symbols};

/// Each macro, the prefix of its record's symbols, and its size.
const BLOCKS: [(&str, &str, u32); 3] = [
    ("$FAB", "FAB", 80),
    ("$RAB", "RAB", 68),
    ("$NAM", "NAM", 96),
];

/// Gives the prefix and size of each record that has an instance.
pub fn mark_instances(
    assembly: &Assembly,
    symbols: &Symbols,
    objects: &mut [Object],
) -> Vec<(&'static str, u32)> {
    let block_of = |node: &Node| {
        let Author::System(call) = symbols.author(*node.statements.first()?) else {
            return None;
        };
        let StatementKind::MacroCall(called) = &assembly.statements[call].kind else {
            return None;
        };
        BLOCKS
            .iter()
            .find(|&&(name, _, size)| called.name == name && node.size == size)
    };
    let mut instanced = Vec::new();
    for object in objects {
        object.node.each_mut(&mut |node| {
            if let Some(&(_, prefix, size)) = block_of(node) {
                node.shape = Shape::Instance(prefix);
                instanced.push((prefix, size));
            }
        });
    }
    instanced.sort_unstable();
    instanced.dedup();
    instanced
}
