//! Text and relocation records: a program for a small stack machine that stores a module's bytes.
//! What it cannot work out before link time becomes a relocation.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::directory::{Directory, skip};
use super::{Allowance, Cursor, ReadError, Result};
use crate::object::{Operator, PsectId, Relocation, RelocationKind, SymbolId, Value};

/// What a relocation counts against the allowance: about the memory that it takes.
const RELOCATION_COST: u64 = 256;
const LARGEST_FIELD: u32 = 5;

pub(super) fn run<'a>(
    records: impl Iterator<Item = Cursor<'a>>,
    directory: &mut Directory,
    allowance: &mut Allowance,
) -> Result<()> {
    let mut machine = Machine {
        directory,
        allowance,
        stack: Vec::new(),
        location: Value::Absolute(0),
        relocations: BTreeMap::new(),
        literals: FxHashMap::default(),
        locations: FxHashMap::default(),
    };
    for mut record in records {
        while !record.is_empty() {
            machine.step(&mut record)?;
        }
    }
    for ((psect, _), relocation) in machine.relocations {
        directory.module.psects[psect].relocations.push(relocation);
    }
    Ok(())
}

struct Machine<'a> {
    directory: &'a mut Directory,
    allowance: &'a mut Allowance,
    stack: Vec<Value>,
    /// Where the next store goes. Stores in an absolute psect go nowhere.
    location: Value,
    relocations: BTreeMap<(PsectId, u32), Relocation>,
    literals: FxHashMap<u8, Value>,
    locations: FxHashMap<i32, Value>,
}

impl Machine<'_> {
    fn step(&mut self, record: &mut Cursor) -> Result<()> {
        match record.byte()? {
            command @ 0..=19 => {
                let value = self.operand(command, record)?;
                self.push(value)
            }
            command @ 20..=42 => self.store_command(command, record),
            command @ 50..=66 => self.operate(command, record),
            command @ 80..=84 => self.control(command, record),
            // The negated count of the bytes that follow.
            count @ 128.. => self.store(record.bytes(count.wrapping_neg().into())?, 1),
            command => Err(ReadError::damaged(format!(
                "there is no linker command {command}"
            ))),
        }
    }

    fn operand(&mut self, command: u8, record: &mut Cursor) -> Result<Value> {
        Ok(match command {
            0 | 17 => {
                let symbol = self.symbol(command == 17, record)?;
                let defined = self.directory.module.symbols[symbol].value.clone();
                defined.unwrap_or(Value::External { symbol, offset: 0 })
            }
            1..=3 => Value::Absolute(record.signed(1 << (command - 1))?),
            4..=6 | 14..=16 => {
                let psect = record.index(command >= 14)?;
                self.directory
                    .address(psect, record.signed(1 << (command % 10 - 4))?)?
            }
            7 => Value::Absolute(record.byte()?.into()),
            8 => Value::Absolute(record.word()?.into()),
            12 | 19 => {
                let symbol = self.symbol(command == 19, record)?;
                let mask = self.directory.module.symbols[symbol].entry_mask;
                mask.map_or(Value::EntryMask(symbol), |mask| {
                    Value::Absolute(mask.into())
                })
            }
            // Whether an argument is passed as its procedure expects. It is taken to be.
            13 => {
                skip(record, 0, 1)?;
                skip(record, 2, 1)?;
                Value::Absolute(1)
            }
            18 => defined(self.literals.get(&record.byte()?))?,
            _ => return Err(unsupported(command)),
        })
    }

    fn symbol(&mut self, local: bool, record: &mut Cursor) -> Result<SymbolId> {
        let environment = local.then(|| record.word()).transpose()?;
        Ok(self.directory.symbol((environment, record.name()?)))
    }

    fn store_command(&mut self, command: u8, record: &mut Cursor) -> Result<()> {
        use RelocationKind::{Data, Displacement, General, Literal, Signed};
        let repeated = matches!(command, 29..=31 | 35 | 36 | 39..=41);
        let count = if repeated {
            self.pop_number()? as u32
        } else {
            1
        };
        let (kind, size) = match command {
            20 | 29 => (Signed, 1),
            21 | 30 => (Signed, 2),
            22 | 27 | 31 => (Data, 4),
            23 => (Displacement, 1),
            24 => (Displacement, 2),
            25 => (Displacement, 4),
            26 => (Literal, 1),
            28 => (General, 5),
            33 | 35 | 37 | 39 => (Data, 1),
            34 | 36 | 38 | 40 => (Data, 2),
            32 => return self.store_bits(record.byte()?, record.byte()?),
            42 => {
                let distance = self.pop_distance()?;
                self.push(distance)?;
                (Data, 4)
            }
            41 => return self.store(record.counted()?, count),
            _ => return Err(unsupported(command)),
        };
        let value = self.pop()?;
        if let (Signed | Data | Literal, Value::Absolute(number)) = (kind, &value) {
            return self.store(&number.to_le_bytes()[..size.into()], count);
        }
        self.allowance.spend(RELOCATION_COST * u64::from(count))?;
        (0..count).try_for_each(|_| self.store_field(kind, size, &value))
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
        self.store(&[0; LARGEST_FIELD as usize][..size.into()], 1)?;
        if let Value::Relative { psect, offset } = start {
            let (offset, value) = (offset as u32, value.clone());
            self.relocations.insert(
                (psect, offset),
                Relocation {
                    offset,
                    size,
                    kind,
                    value,
                },
            );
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
            // A later store replaces a field that was waiting for the linker.
            let near = (psect, start.saturating_sub(LARGEST_FIELD))..(psect, start + length as u32);
            let overlaps =
                |_: &_, field: &mut Relocation| field.offset + u32::from(field.size) > start;
            self.relocations.extract_if(near, overlaps).for_each(drop);
        }
        self.advance(length as i32);
        Ok(())
    }

    fn operate(&mut self, command: u8, record: &mut Cursor) -> Result<()> {
        use Operator::{Add, And, Divide, Multiply, Or, Shift, Subtract, Xor};
        let result = match command {
            50 => return Ok(()),
            51..=57 | 61 => {
                let operators = [Add, Subtract, Multiply, Divide, And, Or, Xor];
                let operator = operators.get(usize::from(command - 51)).unwrap_or(&Shift);
                let right = self.pop()?;
                self.pop()?.combine(*operator, right)
            }
            58 => Value::Absolute(0).combine(Subtract, self.pop()?),
            59 => self.pop()?.combine(Xor, Value::Absolute(-1)),
            64 => {
                let (test, if_false, if_true) = (self.pop_number()?, self.pop()?, self.pop()?);
                if test & 1 != 0 { if_true } else { if_false }
            }
            // `.TRANSFER`, which matters only to a shareable image.
            65 => return skip(record, 0, 1),
            66 => {
                let value = self.pop()?;
                self.literals.insert(record.byte()?, value);
                return Ok(());
            }
            _ => return Err(unsupported(command)),
        };
        self.push(result)
    }

    fn control(&mut self, command: u8, record: &mut Cursor) -> Result<()> {
        match command {
            80 => match self.pop()? {
                place @ (Value::Absolute(_) | Value::Relative { .. }) => self.location = place,
                _ => return Err(ReadError::Unsupported("a store into another module".into())),
            },
            81 => self.advance(record.long()?),
            82 => {
                let index = self.pop_number()?;
                self.locations.insert(index, self.location.clone());
            }
            _ => {
                let index = self.pop_number()?;
                let place = defined(self.locations.get(&index))?;
                match command {
                    83 => self.location = place,
                    _ => self.push(place)?,
                }
            }
        }
        Ok(())
    }

    fn advance(&mut self, distance: i32) {
        self.location = self
            .location
            .clone()
            .combine(Operator::Add, Value::Absolute(distance));
    }

    fn push(&mut self, value: Value) -> Result<()> {
        if value.terms() > Value::MAX_TERMS {
            let limit = Value::MAX_TERMS;
            return Err(ReadError::Unsupported(format!(
                "an expression of over {limit} terms"
            )));
        }
        self.stack.push(value);
        Ok(())
    }

    fn pop(&mut self) -> Result<Value> {
        self.stack
            .pop()
            .ok_or_else(|| ReadError::damaged("a linker command has no operand"))
    }

    fn pop_number(&mut self) -> Result<i32> {
        let number = self.pop()?.absolute();
        number.ok_or_else(|| ReadError::Unsupported("a count that another module sets".into()))
    }
}

fn defined(value: Option<&Value>) -> Result<Value> {
    value
        .cloned()
        .ok_or_else(|| ReadError::damaged("it uses a value that it never saved"))
}

fn unsupported(command: u8) -> ReadError {
    ReadError::Unsupported(format!("linker command {command}"))
}
