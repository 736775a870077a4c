//! The global symbol directory: the records of a module that declare its psects and symbols.

use rustc_hash::FxHashMap;

use super::{Allowance, Cursor, ReadError, Result};
use crate::object::{
    Attributes, MAX_IMAGE_SIZE, Module, Psect, PsectId, Symbol, SymbolId, SymbolKind, Value,
};

const WEAK: u16 = 1 << 0;
const DEFINED: u16 = 1 << 1;
const RELOCATABLE: u16 = 1 << 3;
/// As a power of two: a page of any machine.
const MAX_ALIGNMENT: u8 = 16;

/// What follows a symbol's value. Each of the three families of entries has all three forms.
#[derive(Clone, Copy, PartialEq)]
enum Form {
    Plain,
    EntryPoint,
    Procedure,
}

#[derive(Clone, Copy, PartialEq)]
enum Family {
    Narrow,
    /// With a word for the psect's number.
    Wide,
    /// Visible only in one environment of this module.
    Local,
}

/// A symbol's name, with its environment if it is local.
pub(super) type Key = (Option<u16>, String);

pub(super) struct Directory {
    pub module: Module,
    known: FxHashMap<Key, SymbolId>,
}

impl Directory {
    pub fn new(module: Module) -> Self {
        Self {
            module,
            known: FxHashMap::default(),
        }
    }

    pub fn read(&mut self, mut record: Cursor, allowance: &mut Allowance) -> Result<()> {
        const FORMS: [Form; 3] = [Form::Plain, Form::EntryPoint, Form::Procedure];
        while !record.is_empty() {
            match usize::from(record.byte()?) {
                0 => self.read_psect(&mut record, allowance)?,
                kind @ 1..=3 => self.read_symbol(&mut record, Family::Narrow, FORMS[kind - 1])?,
                kind @ 4..=6 => self.read_symbol(&mut record, Family::Wide, FORMS[kind - 4])?,
                kind @ 9..=11 => self.read_symbol(&mut record, Family::Local, FORMS[kind - 9])?,
                // A version check: flags and three names.
                7 => record.skip(2, 3)?,
                // An environment: flags, its parent and a name.
                8 => record.skip(4, 1)?,
                12..=18 => {
                    return Err(ReadError::Unsupported("a shareable image's symbols".into()));
                }
                kind => return Err(ReadError::damaged(format!("no symbol has type {kind}"))),
            }
        }
        Ok(())
    }

    fn read_psect(&mut self, record: &mut Cursor, allowance: &mut Allowance) -> Result<()> {
        let (alignment, attributes) = (record.byte()?, Attributes(record.word()?));
        let (size, name) = (record.long()? as u32, record.name()?);
        if alignment > MAX_ALIGNMENT {
            return Err(ReadError::damaged(format!(
                "psect {name} has no valid alignment"
            )));
        }
        let mut psect = Psect::new(name, attributes, 1 << alignment);
        psect.size = size;
        if !psect.is_absolute() {
            if size > MAX_IMAGE_SIZE {
                return Err(ReadError::TooLarge);
            }
            allowance.spend(size.into())?;
            psect.bytes = vec![0; size as usize];
        }
        self.module.psects.push(psect);
        Ok(())
    }

    fn read_symbol(&mut self, record: &mut Cursor, family: Family, form: Form) -> Result<()> {
        let (_data_type, flags) = (record.byte()?, record.word()?);
        let environment = (family == Family::Local)
            .then(|| record.word())
            .transpose()?;
        let mut value = None;
        if flags & DEFINED != 0 || form != Form::Plain {
            let (psect, offset) = (record.index(family != Family::Narrow)?, record.long()?);
            value = Some(match flags & RELOCATABLE {
                0 => Value::Absolute(offset),
                _ => Value::Relative { psect, offset },
            });
        }
        let entry_mask = (form != Form::Plain).then(|| record.word()).transpose()?;
        let key = (environment, record.name()?);
        if form == Form::Procedure {
            let (_fewest, most) = (record.byte()?, record.byte()?);
            for _ in 0..most {
                record.skip(1, 1)?;
            }
        }
        let is_new = !self.known.contains_key(&key);
        let id = self.symbol(key);
        let symbol = &mut self.module.symbols[id];
        // A definition settles the matter, and a strong reference outranks a weak one.
        if value.is_some() {
            symbol.weak = flags & WEAK != 0;
            symbol.kind = if flags & RELOCATABLE != 0 {
                SymbolKind::Label
            } else {
                SymbolKind::Equate
            };
            (symbol.value, symbol.entry_mask) = (value, entry_mask);
        } else if symbol.value.is_none() {
            symbol.weak = flags & WEAK != 0 && (is_new || symbol.weak);
        }
        Ok(())
    }

    /// Checks the psect of each symbol, now that all are declared.
    pub fn place_symbols(&mut self) -> Result<()> {
        for id in 0..self.module.symbols.len() {
            if let Some(Value::Relative { psect, offset }) = self.module.symbols[id].value {
                self.module.symbols[id].value = Some(self.address(psect, offset)?);
            }
        }
        Ok(())
    }

    /// The symbol of this name, which is external until something defines it.
    pub fn symbol(&mut self, key: Key) -> SymbolId {
        let symbols = &mut self.module.symbols;
        *self
            .known
            .entry(key)
            .or_insert_with_key(|(environment, name)| {
                symbols.push(Symbol {
                    global: environment.is_none(),
                    ..Symbol::new(name, SymbolKind::External)
                });
                symbols.len() - 1
            })
    }

    pub fn address(&self, psect: PsectId, offset: i32) -> Result<Value> {
        match self.module.psects.get(psect) {
            Some(declared) if declared.is_absolute() => Ok(Value::Absolute(offset)),
            Some(_) => Ok(Value::Relative { psect, offset }),
            None => Err(ReadError::damaged(format!("psect {psect} is not declared"))),
        }
    }
}
