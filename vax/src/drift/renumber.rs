//! Rewrites an object module so that its psects and symbols have the numbers that the source gave
//! them. Those that only the object has come after.

use rustc_hash::FxHashMap;

use crate::object::{Module, Psect, PsectId, RelocationKind, Symbol, SymbolId, SymbolKind, Value};
use crate::starlet::system_symbol;

/// A psect or symbol that only the source has is left empty, or without a value.
pub(super) fn renumber(object: &Module, source: &Module) -> Module {
    let psect_names =
        |module: &Module| module.psects.iter().map(|p| Some(p.name.clone())).collect();
    let symbol_names = |module: &Module| {
        let name = |s: &Symbol| (s.kind != SymbolKind::LocalLabel).then(|| s.name.clone());
        module.symbols.iter().map(name).collect()
    };
    let numbers = Numbers {
        psects: numbering(psect_names(object), psect_names(source)),
        symbols: numbering(symbol_names(object), symbol_names(source)),
    };
    let empty = |psect: &Psect| Psect::new(&psect.name, psect.attributes, psect.alignment);
    let mut psects: Vec<_> = source.psects.iter().map(empty).collect();
    for (psect, &id) in object.psects.iter().zip(&numbers.psects) {
        let mut psect = psect.clone();
        resolve_system_constants(&mut psect, object);
        for relocation in &mut psect.relocations {
            relocation.value = numbers.value(&relocation.value);
        }
        put(&mut psects, id, psect);
    }
    let mut symbols: Vec<_> = source
        .symbols
        .iter()
        .map(|s| Symbol::new(&s.name, s.kind))
        .collect();
    for (symbol, &id) in object.symbols.iter().zip(&numbers.symbols) {
        let value = symbol.value.as_ref().map(|value| numbers.value(value));
        put(
            &mut symbols,
            id,
            Symbol {
                value,
                ..symbol.clone()
            },
        );
    }
    Module {
        name: object.name.clone(),
        ident: object.ident.clone(),
        psects,
        symbols,
        transfer: object.transfer.as_ref().map(|value| numbers.value(value)),
    }
}

/// The new number of each of `names`: its place among `known`, or the next place after them.
fn numbering(names: Vec<Option<String>>, known: Vec<Option<String>>) -> Vec<usize> {
    let mut fresh = known.len()..;
    let mut places: FxHashMap<_, _> = known.into_iter().zip(0..).collect();
    let place = |name| places.remove(&name).or_else(|| fresh.next());
    names.into_iter().filter_map(place).collect()
}

fn put<T>(items: &mut Vec<T>, index: usize, item: T) {
    match items.get_mut(index) {
        Some(place) => *place = item,
        None => items.push(item),
    }
}

/// Whether a constant came from a definition macro or from the linker makes no difference.
fn resolve_system_constants(psect: &mut Psect, object: &Module) {
    let Psect {
        relocations, bytes, ..
    } = psect;
    relocations.retain(|field| {
        let (
            RelocationKind::Data | RelocationKind::Signed | RelocationKind::Literal,
            &Value::External { symbol, offset },
        ) = (field.kind, &field.value)
        else {
            return true;
        };
        let Some(value) = system_symbol(&object.symbols[symbol].name) else {
            return true;
        };
        let size = usize::from(field.size);
        bytes[field.offset as usize..][..size]
            .copy_from_slice(&value.wrapping_add_signed(offset).to_le_bytes()[..size]);
        false
    });
}

struct Numbers {
    psects: Vec<PsectId>,
    symbols: Vec<SymbolId>,
}

impl Numbers {
    fn value(&self, value: &Value) -> Value {
        value.map_terms(&|term| match *term {
            Value::Relative { psect, offset } => Value::Relative {
                psect: self.psects[psect],
                offset,
            },
            Value::External { symbol, offset } => Value::External {
                symbol: self.symbols[symbol],
                offset,
            },
            Value::EntryMask(symbol) => Value::EntryMask(self.symbols[symbol]),
            _ => term.clone(),
        })
    }
}
