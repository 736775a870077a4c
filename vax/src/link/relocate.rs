//! Copies each module's bytes into the image and fills the fields that waited for addresses.

use std::collections::BTreeMap;

use super::globals::Globals;
use super::{Image, LinkError, Placement, Problem, Segment};
use crate::object::{Module, Relocation, RelocationKind, Symbol, Value};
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
    let mut problems = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        let resolver = Resolver {
            modules,
            globals,
            placements: &image.modules,
        };
        let values = module.symbols.iter().map(|symbol| {
            resolver.symbol(index, symbol, 0).unwrap_or_else(|| {
                let (symbol, module) = (symbol.name.clone(), module.name.clone());
                problems.push(Problem::Circular { symbol, module });
                0
            }) as u32
        });
        image.modules[index].symbols = values.collect();
    }
    let resolver = Resolver {
        modules,
        globals,
        placements: &image.modules,
    };
    for index in 0..modules.len() {
        resolver.copy_module(
            index,
            &mut image.segments,
            stretch.then_some(&mut image.stretched),
            &mut problems,
        );
    }
    for (&name, &(module, symbol)) in &globals.defined {
        let value = resolver.symbol(module, symbol, 0).unwrap_or_default();
        image.globals.insert(name.to_owned(), value as u32);
    }
    image.transfer = modules.iter().enumerate().find_map(|(index, module)| {
        Some(resolver.value(index, module.transfer.as_ref()?, 0)? as u32)
    });
    if problems.is_empty() {
        Ok(())
    } else {
        Err(LinkError(problems))
    }
}

struct Resolver<'a> {
    modules: &'a [&'a Module],
    globals: &'a Globals<'a>,
    placements: &'a [Placement],
}

impl Resolver<'_> {
    fn copy_module(
        &self,
        index: usize,
        segments: &mut [Segment],
        mut stretched: Option<&mut BTreeMap<u32, i32>>,
        problems: &mut Vec<Problem>,
    ) {
        let module = self.modules[index];
        for (psect, range) in module.psects.iter().zip(&self.placements[index].psects) {
            if range.is_empty() {
                continue;
            }
            let segment = &mut segments[segments.partition_point(|s| s.address <= range.start) - 1];
            let memory = &mut segment.bytes[(range.start - segment.address) as usize..];
            for stored in &psect.stored {
                let stored = stored.start as usize..stored.end as usize;
                memory[stored.clone()].copy_from_slice(&psect.bytes[stored]);
            }
            for relocation in &psect.relocations {
                let &Relocation { offset, size, .. } = relocation;
                let field = &mut memory[offset as usize..][..usize::from(size)];
                if let Err(value) = self.relocate(index, relocation, range.start + offset, field) {
                    if let Some(stretched) = stretched.as_deref_mut() {
                        let cut = if relocation.kind == RelocationKind::Literal {
                            value & 63
                        } else {
                            value
                        };
                        field.copy_from_slice(&cut.to_le_bytes()[..field.len()]);
                        stretched.insert(range.start + offset, value);
                        continue;
                    }
                    let (module, psect) = (module.name.clone(), psect.name.clone());
                    problems.push(Problem::Truncated {
                        module,
                        psect,
                        offset,
                        value,
                        size,
                    });
                }
            }
        }
    }

    /// Fills the field at `address`, or returns the value that does not fit it.
    fn relocate(
        &self,
        module: usize,
        relocation: &Relocation,
        address: u32,
        field: &mut [u8],
    ) -> Result<(), i32> {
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
        if !relocation.kind.holds(value, relocation.size) {
            return Err(value);
        }
        field.copy_from_slice(&value.to_le_bytes()[..field.len()]);
        Ok(())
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
