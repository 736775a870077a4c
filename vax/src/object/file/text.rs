//! Text and relocation records: a program for a small stack machine that stores a module's bytes.
//! What it cannot work out before link time becomes a relocation.

use rustc_hash::FxHashMap;

use super::command::{Command, Source};
use super::directory::Directory;
use super::{Allowance, Cursor, ReadError, Result};
use crate::object::{Operator, Relocation, RelocationKind, Relocations, SymbolId, Value};

/// What a relocation counts against the allowance: about the memory that it takes.
const RELOCATION_COST: u64 = 256;

pub(super) fn run<'a>(
    records: impl Iterator<Item = Cursor<'a>>,
    directory: &mut Directory,
    allowance: &mut Allowance,
) -> Result<()> {
    let mut machine = Machine {
        relocations: vec![Relocations::default(); directory.module.psects.len()],
        directory,
        allowance,
        stack: Vec::new(),
        location: Value::Absolute(0),
        literals: FxHashMap::default(),
        locations: FxHashMap::default(),
    };
    for mut record in records {
        while !record.is_empty() {
            machine.step(&mut record)?;
        }
    }
    let relocations = machine.relocations;
    for (psect, relocations) in directory.module.psects.iter_mut().zip(relocations) {
        psect.relocations = relocations.into_vec();
    }
    Ok(())
}

struct Machine<'a> {
    directory: &'a mut Directory,
    allowance: &'a mut Allowance,
    stack: Vec<Value>,
    /// Where the next store goes. Stores in an absolute psect go nowhere.
    location: Value,
    /// For each psect.
    relocations: Vec<Relocations>,
    literals: FxHashMap<u8, Value>,
    locations: FxHashMap<i32, Value>,
}

impl Machine<'_> {
    fn step(&mut self, record: &mut Cursor) -> Result<()> {
        match Command::decode(record.byte()?)? {
            Command::Push(source) => self.fetch(source, record).and_then(|v| self.push(v))?,
            Command::Store {
                kind,
                size,
                repeated,
            } => {
                let count = if repeated { self.pop_number()? } else { 1 };
                let value = self.pop()?;
                self.store_value(kind, size, &value, count as u32)?;
            }
            Command::StoreBytes(length) => self.store(record.bytes(length.into())?, 1)?,
            Command::RepeatBytes => {
                let count = self.pop_number()?;
                self.store(record.counted()?, count as u32)?;
            }
            Command::StoreBits => self.store_bits(record.byte()?, record.byte()?)?,
            Command::StoreDistance => {
                let distance = within_limit(self.pop_distance()?)?;
                self.store_value(RelocationKind::Data, 4, &distance, 1)?;
            }
            Command::Nothing => {}
            Command::Combine(operator) => {
                let (right, left) = (self.pop()?, self.pop()?);
                self.push(left.combine(operator, right))?;
            }
            Command::Negate => self.pop().and_then(|v| self.push(v.negated()))?,
            Command::Complement => self.pop().and_then(|v| self.push(v.complemented()))?,
            Command::Select => {
                let (test, if_false, if_true) = (self.pop_number()?, self.pop()?, self.pop()?);
                self.push(if test & 1 != 0 { if_true } else { if_false })?;
            }
            Command::Redefine => record.skip(0, 1)?,
            Command::SaveLiteral => {
                let value = self.pop()?;
                self.literals.insert(record.byte()?, value);
            }
            Command::SetLocation => self.location = self.pop_place()?,
            Command::Advance => self.advance(record.long()?),
            Command::SaveLocation => {
                let index = self.pop_number()?;
                self.locations.insert(index, self.location.clone());
            }
            Command::RestoreLocation => {
                self.location = self.fetch(Source::SavedLocation, record)?
            }
        }
        Ok(())
    }

    fn fetch(&mut self, source: Source, record: &mut Cursor) -> Result<Value> {
        Ok(match source {
            Source::Symbol { local } => {
                let symbol = self.symbol(local, record)?;
                let defined = self.directory.module.symbols[symbol].value.clone();
                defined.unwrap_or(Value::External { symbol, offset: 0 })
            }
            Source::EntryMask { local } => {
                let symbol = self.symbol(local, record)?;
                match self.directory.module.symbols[symbol].entry_mask {
                    Some(mask) => Value::Absolute(mask.into()),
                    None => Value::EntryMask(symbol),
                }
            }
            Source::Signed(size) => Value::Absolute(record.signed(size)?),
            Source::Byte => Value::Absolute(record.byte()?.into()),
            Source::Word => Value::Absolute(record.word()?.into()),
            Source::Address { wide, size } => {
                let (psect, offset) = (record.index(wide)?, record.signed(size)?);
                self.directory.address(psect, offset)?
            }
            // The check is taken to succeed.
            Source::ArgumentCheck => {
                record.skip(0, 1)?;
                record.skip(2, 1)?;
                Value::Absolute(1)
            }
            Source::SavedLiteral => saved(self.literals.get(&record.byte()?))?,
            Source::SavedLocation => {
                let index = self.pop_number()?;
                saved(self.locations.get(&index))?
            }
        })
    }

    fn symbol(&mut self, local: bool, record: &mut Cursor) -> Result<SymbolId> {
        let environment = local.then(|| record.word()).transpose()?;
        Ok(self.directory.symbol((environment, record.name()?)))
    }

    fn store_value(
        &mut self,
        kind: RelocationKind,
        size: u8,
        value: &Value,
        count: u32,
    ) -> Result<()> {
        use RelocationKind::{Data, Literal, Signed};
        if let (Signed | Data | Literal, Value::Absolute(number)) = (kind, value) {
            return self.store(&number.to_le_bytes()[..size.into()], count);
        }
        self.allowance.spend(RELOCATION_COST * u64::from(count))?;
        (0..count).try_for_each(|_| self.store_field(kind, size, value))
    }

    /// An address less a base, for which -1 stands for the location. A constant stays as it is.
    fn pop_distance(&mut self) -> Result<Value> {
        Ok(match (self.pop()?, self.pop()?) {
            (constant @ Value::Absolute(_), _) => constant,
            (address, Value::Absolute(-1)) => {
                address.combine(Operator::Subtract, self.location.clone())
            }
            (address, base) => address.combine(Operator::Subtract, base),
        })
    }

    /// Sets a bit field at the location, which does not move.
    fn store_bits(&mut self, position: u8, width: u8) -> Result<()> {
        let (value, start) = (self.pop_number()?, self.location.clone());
        let Value::Relative { psect, offset } = start else {
            return Ok(());
        };
        let bits = usize::from(position)..usize::from(position) + usize::from(width);
        let mut old = Cursor::at(
            &self.directory.module.psects[psect].bytes,
            offset as u32 as usize,
        )?;
        let mut bytes = old.bytes(bits.end.div_ceil(8))?.to_vec();
        for (bit, from) in bits.zip(0..) {
            let (byte, set) = (&mut bytes[bit / 8], (value.unbounded_shr(from) & 1) as u8);
            *byte = *byte & !(1 << (bit % 8)) | set << (bit % 8);
        }
        self.store(&bytes, 1)?;
        self.location = start;
        Ok(())
    }

    fn store_field(&mut self, kind: RelocationKind, size: u8, value: &Value) -> Result<()> {
        let start = self.location.clone();
        self.store(&[0; Relocation::GENERAL_SIZE as usize][..size.into()], 1)?;
        if let Value::Relative { psect, offset } = start {
            self.relocations[psect].add(Relocation {
                offset: offset as u32,
                size,
                kind,
                value: value.clone(),
            });
        }
        Ok(())
    }

    fn store(&mut self, bytes: &[u8], count: u32) -> Result<()> {
        let length = bytes.len() as u64 * u64::from(count);
        self.allowance.spend(length)?;
        if let (&Value::Relative { psect, offset }, 1..) = (&self.location, length) {
            let (target, start) = (&mut self.directory.module.psects[psect], offset as u32);
            if u64::from(start) + length > target.size.into() {
                return Err(ReadError::damaged(format!(
                    "it stores outside psect {}",
                    target.name
                )));
            }
            target.store(start, &bytes.repeat(count as usize));
            self.relocations[psect].overwrite(start..start + length as u32);
        }
        self.advance(length as i32);
        Ok(())
    }

    fn advance(&mut self, distance: i32) {
        self.location = self
            .location
            .clone()
            .combine(Operator::Add, Value::Absolute(distance));
    }

    fn push(&mut self, value: Value) -> Result<()> {
        self.stack.push(within_limit(value)?);
        Ok(())
    }

    fn pop(&mut self) -> Result<Value> {
        self.stack
            .pop()
            .ok_or_else(|| ReadError::damaged("a linker command has no operand"))
    }

    fn pop_place(&mut self) -> Result<Value> {
        match self.pop()? {
            place @ (Value::Absolute(_) | Value::Relative { .. }) => Ok(place),
            _ => Err(ReadError::Unsupported("a store into another module".into())),
        }
    }

    fn pop_number(&mut self) -> Result<i32> {
        let number = self.pop()?.absolute();
        number.ok_or_else(|| ReadError::Unsupported("a count that another module sets".into()))
    }
}

fn saved(value: Option<&Value>) -> Result<Value> {
    value
        .cloned()
        .ok_or_else(|| ReadError::damaged("it uses a value that it never saved"))
}

fn within_limit(value: Value) -> Result<Value> {
    if value.terms() > Value::MAX_TERMS {
        let what = format!("an expression of over {} terms", Value::MAX_TERMS);
        return Err(ReadError::Unsupported(what));
    }
    Ok(value)
}
