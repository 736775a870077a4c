//! The CRC instruction.

use std::array;

use super::{Arguments, word};
use crate::cpu::exception::Outcome;
use crate::cpu::state::Cpu;

type Table = [u32; 16];

/// From this many bytes on, it pays to make a table for each nibble of a longword.
const LONG_STREAM: usize = 32;

pub fn crc(cpu: &mut Cpu, &[table, initial, len, stream, ..]: &Arguments) -> Outcome {
    let len = word(len);
    let mut crc = initial;
    if len > 0 {
        cpu.will_read(table, size_of::<Table>() as u32)?;
        cpu.report_read(stream, len);
        let table: Table = array::from_fn(|n| cpu.state.memory.get(table + 4 * n as u32, 4) as u32);
        let is_linear = is_linear(&table);
        let mut bytes = cpu.state.memory.read(stream, len)?;
        if is_linear && bytes.len() >= LONG_STREAM {
            let (longwords, rest) = bytes.as_chunks();
            (crc, bytes) = (by_longwords(&table, crc, longwords), rest);
        }
        for &byte in bytes {
            crc = shift_nibble(&table, shift_nibble(&table, crc ^ u32::from(byte)));
        }
        if !is_linear {
            cpu.unpredictable("the CRC table is not that of a polynomial");
        }
    }
    cpu.set_registers([crc, 0, 0, stream + len]);
    cpu.state.psw.set_computed(crc as i32, false, false);
    Ok(())
}

fn shift_nibble(table: &Table, crc: u32) -> u32 {
    crc >> 4 ^ table[crc as usize % 16]
}

/// Whether each entry is the exclusive or of the entries for its bits, as for any polynomial.
fn is_linear(table: &Table) -> bool {
    let without_lowest_bit = |n: usize| n & (n - 1);
    let follows = |n| table[n] == table[without_lowest_bit(n)] ^ table[n ^ without_lowest_bit(n)];
    (1..16).all(follows)
}

/// With a linear table, the eight nibbles of a longword can be looked up independently.
fn by_longwords(table: &Table, crc: u32, longwords: &[[u8; 4]]) -> u32 {
    let mut tables = [*table; 8];
    for nibble in (0..7).rev() {
        tables[nibble] = tables[nibble + 1].map(|entry| shift_nibble(table, entry));
    }
    longwords.iter().fold(crc, |crc, &longword| {
        let bits = (crc ^ u32::from_le_bytes(longword)) as usize;
        (0..8).fold(0, |crc, n| crc ^ tables[n][(bits >> (4 * n)) % 16])
    })
}
