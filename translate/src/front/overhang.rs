//! Accesses that leave their psect, such as a MOVL of its last word.
//!
//! Where the VAX linker would put other data there, both psects are anchored, and so lie as on the
//! VAX. Where it would put nothing, the psect gets a margin of zeros. Any other is refused.

use std::collections::BTreeMap;
use std::ops::Range;

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Assembly, Instruction};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::isa::{Opcode, Operation};
use vaxeq_vax::link::image_section;
use vaxeq_vax::object::{Psect, PsectId, Value};

use super::data::pointer::{exact_reach, literal_length};
use super::flow::{Analysed, Flow, Node};
use super::linkage::SharedPsect;
use crate::Input;
use crate::operand::{fixed_address, is_written};

/// The most that an access may leave its psect by.
const WIDEST: i64 = 0x1_0000;

type Shared<'a> = BTreeMap<String, SharedPsect<'a>>;

#[derive(Clone, Debug)]
pub struct Overhangs<'a> {
    pub assembly: &'a Assembly,
    /// The bytes to add to each of its psects.
    pub margins: Vec<u32>,
    pub refusals: Vec<Diagnostic>,
}

/// One module's contribution to a psect.
#[derive(Clone, Copy)]
struct Part<'a> {
    module: usize,
    id: PsectId,
    psect: &'a Psect,
}

struct Image<'a, 's> {
    /// Those that take up room, in the order in which the VAX linker lays them.
    parts: Vec<Part<'a>>,
    /// The index in `parts` of each module's psects.
    ranks: FxHashMap<(usize, PsectId), usize>,
    /// The module and the value of each global symbol.
    globals: FxHashMap<&'a str, (usize, &'a Value)>,
    shared: &'s mut Shared<'a>,
    modules: Vec<Overhangs<'a>>,
}

pub fn settle<'a>(
    modules: &[Input<'a>],
    flows: &[Analysed],
    shared: &mut Shared<'a>,
) -> Vec<Overhangs<'a>> {
    let mut image = Image::new(modules, shared);
    for (module, flow) in flows.iter().enumerate() {
        let Ok(flow) = flow else { continue };
        for node in &flow.nodes {
            if image.admit_operands(module, flow, node).is_none() {
                let span = flow.layout.assembly.statements[node.statement].span;
                let error = Diagnostic::error(
                    span,
                    "this reaches out of a psect, to what cannot lie beside it in C",
                );
                let help = "declare the data as wide as they are accessed, or move what is meant into one psect";
                image.modules[module].refusals.push(error.with_help(help));
            }
        }
    }
    image.modules
}

/// The bytes that an operand is sure to be used for, counted from its address.
fn touched(
    flow: &Flow,
    node: &Node,
    instruction: &Instruction,
    position: usize,
) -> Option<Range<i64>> {
    let is_whole_string = instruction.opcode == Opcode::MOVC3 || is_written(instruction, position);
    let string = || {
        fixed_address(&instruction.operands[position]).filter(|_| is_whole_string)?;
        Some(0..literal_length(instruction, position)?.into())
    };
    let bytes = exact_reach(
        &flow.layout,
        instruction,
        position,
        node.place.plus(node.size),
    );
    match instruction.opcode.operation() {
        Operation::BranchOnLowBit => bytes.map(|_| 0..1),
        _ => bytes.or_else(string).filter(|bytes| !bytes.is_empty()),
    }
}

impl<'a, 's> Image<'a, 's> {
    fn new(modules: &[Input<'a>], shared: &'s mut Shared<'a>) -> Self {
        let (mut parts, mut globals, mut found) = (Vec::new(), FxHashMap::default(), Vec::new());
        for (module, &Input { assembly, .. }) in modules.iter().enumerate() {
            let psects = &assembly.module.psects;
            parts.extend(
                (0..)
                    .zip(psects)
                    .map(|(id, psect)| Part { module, id, psect }),
            );
            for symbol in assembly
                .module
                .symbols
                .iter()
                .filter(|symbol| symbol.global)
            {
                globals.extend(
                    symbol
                        .value
                        .iter()
                        .map(|value| (symbol.name.as_str(), (module, value))),
                );
            }
            found.push(Overhangs {
                assembly,
                margins: vec![0; psects.len()],
                refusals: Vec::new(),
            });
        }
        parts.retain(|part| part.psect.size > 0 && !part.psect.is_absolute());
        parts.sort_by_key(|part| (image_section(part.psect), &part.psect.name));
        Self {
            ranks: (parts.iter().map(|part| (part.module, part.id)))
                .zip(0..)
                .collect(),
            parts,
            globals,
            shared,
            modules: found,
        }
    }

    /// `None` if one cannot be translated.
    fn admit_operands(&mut self, module: usize, flow: &Flow, node: &Node) -> Option<()> {
        let Some(instruction) = node.instruction.as_deref() else {
            return Some(());
        };
        for (position, operand) in instruction.operands.iter().enumerate() {
            if let Some(address) = &operand.expression
                && let Some((rank, offset)) = self.locate(module, &address.value)
                && let Some(bytes) = touched(flow, node, instruction, position)
            {
                self.admit_before(rank, -(offset + bytes.start))?;
                self.admit_after(rank, offset + bytes.end - self.size(rank))?;
            }
        }
        Some(())
    }

    /// The rank of the part that an address is counted from, and its offset there.
    fn locate(&self, module: usize, address: &Value) -> Option<(usize, i64)> {
        match *address {
            Value::Relative { psect, offset } => {
                Some((*self.ranks.get(&(module, psect))?, offset.into()))
            }
            Value::External { symbol, offset } => {
                let name = &self.modules[module].assembly.module.symbols[symbol].name;
                let &(definer, value) = self.globals.get(name.as_str())?;
                let is_label = matches!(value, Value::Relative { .. });
                let (rank, label) = self.locate(definer, Some(value).filter(|_| is_label)?)?;
                Some((rank, label + i64::from(offset)))
            }
            _ => None,
        }
    }

    fn size(&self, rank: usize) -> i64 {
        let psect = self.parts[rank].psect;
        let overlay = psect
            .is_overlaid()
            .then(|| self.shared.get(&psect.name))
            .flatten();
        overlay.map_or(psect.size, |overlay| overlay.size).into()
    }

    /// The first of `ranks` that is other storage in the same image section.
    fn neighbour(&self, rank: usize, mut ranks: impl Iterator<Item = usize>) -> Option<usize> {
        let own = self.parts[rank].psect;
        let other =
            ranks.find(|&other| !own.is_overlaid() || self.parts[other].psect.name != own.name)?;
        (image_section(self.parts[other].psect) == image_section(own)).then_some(other)
    }

    fn admit_before(&mut self, mut rank: usize, mut bytes: i64) -> Option<()> {
        while bytes > 0 {
            let previous = self.neighbour(rank, (0..rank).rev())?;
            self.anchor([previous, rank])?;
            (rank, bytes) = (previous, bytes - self.size(previous));
        }
        Some(())
    }

    fn admit_after(&mut self, mut rank: usize, mut bytes: i64) -> Option<()> {
        while bytes > 0 {
            let next = self.neighbour(rank, rank + 1..self.parts.len());
            let Some(next) = next.filter(|&next| bytes > self.gap(rank, next)) else {
                return (bytes <= WIDEST).then(|| self.add_margin(rank, bytes as u32));
            };
            self.anchor([rank, next])?;
            (rank, bytes) = (next, bytes - self.gap(rank, next) - self.size(next));
        }
        Some(())
    }

    /// The bytes that alignment is sure to leave between two parts.
    fn gap(&self, rank: usize, next: usize) -> i64 {
        let [own, next] = [rank, next].map(|rank| self.parts[rank].psect.alignment);
        (-self.size(rank)).rem_euclid(own.min(next).max(1).into())
    }

    /// `None` unless both can be sections.
    fn anchor(&mut self, ranks: [usize; 2]) -> Option<()> {
        ranks.into_iter().try_for_each(|rank| {
            let shared = self.shared.get_mut(&self.parts[rank].psect.name)?;
            shared.anchored = true;
            (!shared.overlaid).then_some(())
        })
    }

    fn add_margin(&mut self, rank: usize, bytes: u32) {
        let Part { module, id, psect } = self.parts[rank];
        match self
            .shared
            .get_mut(&psect.name)
            .filter(|shared| shared.overlaid)
        {
            Some(overlay) => overlay.size += bytes,
            None => {
                let margin = &mut self.modules[module].margins[id];
                *margin = bytes.max(*margin);
            }
        }
    }
}
