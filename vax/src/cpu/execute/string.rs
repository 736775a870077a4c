//! The character-string instructions that move.

use super::{Arguments, overlap, word};
use crate::cpu::exception::Outcome;
use crate::cpu::state::Cpu;

pub const TABLE_SIZE: u32 = 256;

#[inline(always)]
fn compare_lengths(cpu: &mut Cpu, source: u32, destination: u32) {
    let psw = &mut cpu.state.psw;
    psw.set_compared((source as i16).into(), (destination as i16).into());
}

#[inline(always)]
pub fn move3(cpu: &mut Cpu, &[len, from, to, ..]: &Arguments) -> Outcome {
    move5(cpu, &[len, from, 0, len, to, 0])
}

#[inline(always)]
pub fn move5(cpu: &mut Cpu, &[from_len, from, fill, to_len, to, _]: &Arguments) -> Outcome {
    let (from_len, to_len) = (word(from_len), word(to_len));
    let moved = from_len.min(to_len);
    cpu.will_read(from, moved)?;
    cpu.will_write(to, to_len)?;
    let memory = &mut cpu.state.memory;
    memory.copy(from, to, moved);
    if moved < to_len {
        memory.opened(to + moved, to_len - moved).fill(fill as u8);
    }
    compare_lengths(cpu, from_len, to_len);
    cpu.set_registers([from_len - moved, from + moved, 0, to + to_len, 0, 0]);
    Ok(())
}

/// Translates up to `len` bytes into the scratch buffer, stopping before one that becomes
/// `escape`, and says how many it did.
#[inline(always)]
fn translate(cpu: &mut Cpu, from: u32, len: u32, table: u32, escape: Option<u8>) -> Outcome<u32> {
    let state = &mut *cpu.state;
    let source = state.memory.readable(from, len);
    let entries = state.memory.readable(table, TABLE_SIZE);
    let is_kept = |&byte: &u8| Some(byte) != escape;
    state.scratch.clear();
    if cpu.observer.is_none()
        && source.len() == len as usize
        && let Ok(entries) = <&[u8; TABLE_SIZE as usize]>::try_from(entries)
    {
        let translated = source.iter().map(|&byte| entries[usize::from(byte)]);
        let kept = translated.clone().take_while(is_kept).count();
        state.scratch.extend(translated.take(kept));
        return Ok(kept as u32);
    }
    // Byte by byte, so that only what is really used is reported or can fault.
    for offset in 0..len {
        let byte = cpu.read_byte(from + offset)?;
        let translated = cpu.read_byte(table.wrapping_add(byte.into()))?;
        if !is_kept(&translated) {
            return Ok(offset);
        }
        cpu.state.scratch.push(translated);
    }
    Ok(len)
}

fn store_translated(cpu: &mut Cpu, to: u32, table: u32) -> Outcome {
    let len = cpu.state.scratch.len() as u32;
    cpu.will_write(to, len)?;
    if overlap((to, len), (table, TABLE_SIZE)) {
        cpu.unpredictable("the destination string overlaps the translation table");
    }
    let state = &mut *cpu.state;
    state.memory.opened(to, len).copy_from_slice(&state.scratch);
    Ok(())
}

pub fn move_translated(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    let &[from_len, from, fill, table, to_len, to] = arguments;
    let (from_len, to_len) = (word(from_len), word(to_len));
    let moved = translate(cpu, from, from_len.min(to_len), table, None)?;
    cpu.state.scratch.resize(to_len as usize, fill as u8);
    store_translated(cpu, to, table)?;
    compare_lengths(cpu, from_len, to_len);
    cpu.set_registers([from_len - moved, from + moved, 0, table, 0, to + to_len]);
    Ok(())
}

pub fn move_translated_until(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    let &[from_len, from, escape, table, to_len, to] = arguments;
    let (from_len, to_len) = (word(from_len), word(to_len));
    let most = from_len.min(to_len);
    // A destination that starts inside the source overwrites bytes before they are read.
    let ahead = to.wrapping_sub(from);
    let stride = if (1..most).contains(&ahead) {
        ahead
    } else {
        most
    };
    let mut moved = 0;
    while moved < most {
        let wanted = stride.min(most - moved);
        let done = translate(cpu, from + moved, wanted, table, Some(escape as u8))?;
        store_translated(cpu, to + moved, table)?;
        moved += done;
        if done < wanted {
            break;
        }
    }
    if from != to && overlap((from, moved), (to, moved)) {
        cpu.unpredictable("the strings of MOVTUC overlap");
    }
    compare_lengths(cpu, from_len, to_len);
    cpu.state.psw.v = moved < most;
    let (from_left, to_left) = (from_len - moved, to_len - moved);
    cpu.set_registers([from_left, from + moved, 0, table, to_left, to + moved]);
    Ok(())
}
