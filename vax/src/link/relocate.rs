//! Copies each module's bytes into the image and fills the fields that waited for addresses.

use super::globals::Globals;
use super::{Image, LinkError, Placement, Problem, Segment};
use crate::object::{Module, Psect, Relocation, RelocationKind, Symbol, Value};
use crate::starlet::system_symbol;

/// How many modules a symbol's definition may pass through before it counts as circular.
const MAX_INDIRECTION: u32 = 2;
const ABSOLUTE_MODE: u8 = 0x9F;
const LONG_RELATIVE_MODE: u8 = 0xEF;

pub(super) fn fill(
    image: &mut Image,
    modules: &[&Module],
    globals: &Globals,
    stretch: bool,
) -> Result<(), LinkError> {
    let resolver = Resolver {
        modules,
        globals,
        placements: &image.modules,
    };
    let mut problems = Vec::new();
    let symbols = (0..modules.len()).map(|index| resolver.symbol_values(index, &mut problems));
    let symbols: Vec<_> = symbols.collect();
    for (index, module) in modules.iter().enumerate() {
        for (psect, range) in module.psects.iter().zip(&image.modules[index].psects) {
            if range.is_empty() {
                continue;
            }
            let memory = memory_from(&mut image.segments, range.start);
            for (field, value) in resolver.copy_psect(index, psect, range.start, memory) {
                match stretch {
                    true => _ = image.stretched.insert(range.start + field.offset, value),
                    false => problems.push(truncated(module, psect, field, value)),
                }
            }
        }
    }
    for (&name, &(module, symbol)) in &globals.defined {
        let value = resolver.symbol(module, symbol, 0).unwrap_or_default();
        image.globals.insert(name.to_owned(), value as u32);
    }
    image.transfer = modules.iter().enumerate().find_map(|(index, module)| {
        Some(resolver.value(index, module.transfer.as_ref()?, 0)? as u32)
    });
    for (placement, symbols) in image.modules.iter_mut().zip(symbols) {
        placement.symbols = symbols;
    }
    LinkError::unless_empty(problems)
}

/// From an address to the end of its segment.
fn memory_from(segments: &mut [Segment], address: u32) -> &mut [u8] {
    let segment = &mut segments[segments.partition_point(|each| each.address <= address) - 1];
    &mut segment.bytes[(address - segment.address) as usize..]
}

fn truncated(module: &Module, psect: &Psect, field: &Relocation, value: i32) -> Problem {
    Problem::Truncated {
        module: module.name.clone(),
        psect: psect.name.clone(),
        offset: field.offset,
        value,
        size: field.size,
    }
}

struct Resolver<'a> {
    modules: &'a [&'a Module],
    globals: &'a Globals<'a>,
    placements: &'a [Placement],
}

impl Resolver<'_> {
    fn symbol_values(&self, index: usize, problems: &mut Vec<Problem>) -> Vec<u32> {
        let module = self.modules[index];
        let values = module.symbols.iter().map(|symbol| {
            self.symbol(index, symbol, 0).unwrap_or_else(|| {
                let (symbol, module) = (symbol.name.clone(), module.name.clone());
                problems.push(Problem::Circular { symbol, module });
                0
            }) as u32
        });
        values.collect()
    }

    /// Puts a psect in the memory at `start`, and gives each field whose value had to be cut.
    fn copy_psect<'p>(
        &self,
        module: usize,
        psect: &'p Psect,
        start: u32,
        memory: &mut [u8],
    ) -> Vec<(&'p Relocation, i32)> {
        for stored in &psect.stored {
            let stored = stored.start as usize..stored.end as usize;
            memory[stored.clone()].copy_from_slice(&psect.bytes[stored]);
        }
        let cut = psect.relocations.iter().filter_map(|field| {
            let bytes = &mut memory[field.offset as usize..field.end() as usize];
            let value = self.relocate(module, field, start + field.offset, bytes);
            (!field.kind.holds(value, field.size)).then_some((field, value))
        });
        cut.collect()
    }

    /// Fills the field at `address` with as much of its value as fits, and gives the whole value.
    fn relocate(
        &self,
        module: usize,
        relocation: &Relocation,
        address: u32,
        field: &mut [u8],
    ) -> i32 {
        let target = self.value(module, &relocation.value, 0).unwrap_or_default();
        let displacement = target.wrapping_sub((address + field.len() as u32) as i32);
        let (value, field) = match relocation.kind {
            RelocationKind::Displacement => (displacement, field),
            RelocationKind::General if self.is_constant(module, &relocation.value) => {
                field[0] = ABSOLUTE_MODE;
                (target, &mut field[1..])
            }
            RelocationKind::General => {
                field[0] = LONG_RELATIVE_MODE;
                (displacement, &mut field[1..])
            }
            _ => (target, field),
        };
        let bits = match relocation.kind {
            RelocationKind::Literal => value & 63,
            _ => value,
        };
        field.copy_from_slice(&bits.to_le_bytes()[..field.len()]);
        value
    }

    fn definition(&self, module: usize, symbol: usize) -> Option<&Symbol> {
        let name = self.modules[module].symbols[symbol].name.as_str();
        self.globals.defined.get(name).map(|&(_, symbol)| symbol)
    }

    fn is_constant(&self, module: usize, value: &Value) -> bool {
        match *value {
            Value::External { symbol, .. } => self
                .definition(module, symbol)
                .is_none_or(|symbol| matches!(symbol.value, Some(Value::Absolute(_)))),
            _ => value.absolute().is_some(),
        }
    }

    fn symbol(&self, module: usize, symbol: &Symbol, depth: u32) -> Option<i32> {
        if let Some(value) = &symbol.value {
            return self.value(module, value, depth);
        }
        match self.globals.defined.get(symbol.name.as_str()) {
            Some(_) if depth > MAX_INDIRECTION => None,
            Some(&(module, symbol)) => self.symbol(module, symbol, depth + 1),
            None => {
                let supplied = self.globals.supplied.get(&symbol.name).copied();
                Some(
                    supplied
                        .or_else(|| system_symbol(&symbol.name))
                        .unwrap_or(0) as i32,
                )
            }
        }
    }

    fn value(&self, module: usize, value: &Value, depth: u32) -> Option<i32> {
        Some(match *value {
            Value::Absolute(value) => value,
            Value::Relative { psect, offset } => {
                offset.wrapping_add(self.placements[module].psects[psect].start as i32)
            }
            Value::External { symbol, offset } => {
                let symbol = &self.modules[module].symbols[symbol];
                offset.wrapping_add(self.symbol(module, symbol, depth)?)
            }
            Value::EntryMask(symbol) => self
                .definition(module, symbol)
                .and_then(|s| s.entry_mask)
                .map_or(0, i32::from),
            Value::Complex(ref formula) => formula.operator.apply(
                self.value(module, &formula.left, depth)?,
                self.value(module, &formula.right, depth)?,
            ),
        })
    }
}
