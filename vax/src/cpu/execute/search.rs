//! The character-string instructions that compare and search. They stop early, so a string may
//! run into unmapped memory without a fault.

use super::string::TABLE_SIZE;
use super::{Arguments, word};
use crate::cpu::exception::Outcome;
use crate::cpu::state::Cpu;

/// Compares eight bytes at a time; the strings are equally long.
#[inline(always)]
fn first_difference(left: &[u8], right: &[u8]) -> Option<usize> {
    let mut same = 0;
    for (&left, &right) in left.as_chunks().0.iter().zip(right.as_chunks().0) {
        match u64::from_le_bytes(left) ^ u64::from_le_bytes(right) {
            0 => same += 8,
            different => return Some(same + different.trailing_zeros() as usize / 8),
        }
    }
    let mut rest = left[same..].iter().zip(&right[same..]);
    Some(same + rest.position(|(left, right)| left != right)?)
}

#[inline(always)]
fn first_other_than(byte: u8, string: &[u8]) -> Option<usize> {
    let (chunks, rest) = string.as_chunks();
    for (n, &chunk) in chunks.iter().enumerate() {
        let different = u64::from_le_bytes(chunk) ^ u64::from_le_bytes([byte; 8]);
        if different != 0 {
            return Some(8 * n + different.trailing_zeros() as usize / 8);
        }
    }
    Some(8 * chunks.len() + rest.iter().position(|&other| other != byte)?)
}

/// Most searches end within a word or two, sooner than a vector search can start.
#[inline(always)]
fn first_equal_to(byte: u8, string: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let (chunks, _) = string[..string.len().min(16)].as_chunks();
    for (n, &chunk) in chunks.iter().enumerate() {
        let different = u64::from_le_bytes(chunk) ^ u64::from_le_bytes([byte; 8]);
        let zeros = different.wrapping_sub(ONES) & !different & ONES << 7;
        if zeros != 0 {
            return Some(8 * n + zeros.trailing_zeros() as usize / 8);
        }
    }
    Some(8 * chunks.len() + memchr::memchr(byte, &string[8 * chunks.len()..])?)
}

/// The offset at which `find` stops in a string, or its length.
#[inline(always)]
fn search(
    cpu: &mut Cpu,
    (address, len): (u32, u32),
    find: impl FnOnce(&[u8]) -> Option<usize>,
) -> Outcome<u32> {
    match find(cpu.state.memory.readable(address, len)) {
        Some(offset) => {
            cpu.report_read(address, offset as u32 + 1);
            Ok(offset as u32)
        }
        None => cpu.will_read(address, len).map(|()| len),
    }
}

#[inline(always)]
fn set_found(cpu: &mut Cpu, left: u32, address: u32) {
    cpu.set_registers([left, address]);
    cpu.state.psw.set_computed(left as i32, false, false);
}

#[inline(always)]
fn search_for_byte(
    cpu: &mut Cpu,
    &[byte, len, address, ..]: &Arguments,
    find: impl FnOnce(u8, &[u8]) -> Option<usize>,
) -> Outcome {
    let (byte, len) = (byte as u8, word(len));
    let offset = search(cpu, (address, len), |string| find(byte, string))?;
    if let Some(observer) = &mut cpu.observer {
        observer.compare_bytes(cpu.pc, &[byte], cpu.state.memory.readable(address, len));
    }
    set_found(cpu, len - offset, address + offset);
    Ok(())
}

#[inline(always)]
pub fn locate(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    search_for_byte(cpu, arguments, first_equal_to)
}

#[inline(always)]
pub fn skip(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    search_for_byte(cpu, arguments, first_other_than)
}

/// SCANC stops at a byte whose table entry has a bit of the mask, and SPANC at one that has none.
#[inline(always)]
pub fn scan<const HAS_BIT: bool>(cpu: &mut Cpu, arguments: &Arguments) -> Outcome {
    let &[len, address, table, mask, ..] = arguments;
    let len = word(len);
    let stops = |entry: u8| (entry & mask as u8 != 0) == HAS_BIT;
    let mut offset = 0;
    let memory = &cpu.state.memory;
    if cpu.observer.is_none()
        && let Ok(entries) = <&[u8; 256]>::try_from(memory.readable(table, TABLE_SIZE))
    {
        let string = memory.readable(address, len).iter();
        offset = string
            .take_while(|&&byte| !stops(entries[usize::from(byte)]))
            .count() as u32;
    }
    // Byte by byte, so that only what is really used is reported or can fault.
    while offset < len {
        let byte = cpu.read_byte(address + offset)?;
        if stops(cpu.read_byte(table.wrapping_add(byte.into()))?) {
            break;
        }
        offset += 1;
    }
    set_found(cpu, len - offset, address + offset);
    cpu.state.slots[2] = 0;
    cpu.state.slots[3] = table;
    Ok(())
}

#[inline(always)]
pub fn compare3(cpu: &mut Cpu, &[len, left, right, ..]: &Arguments) -> Outcome {
    compare5(cpu, &[len, left, 0, len, right, 0])
}

/// How many bytes two strings of `len` have in common at their start.
#[inline(always)]
fn common_prefix(cpu: &mut Cpu, left: u32, right: u32, len: u32) -> Outcome<u32> {
    let memory = &cpu.state.memory;
    let (left_bytes, right_bytes) = (memory.readable(left, len), memory.readable(right, len));
    let readable = left_bytes.len().min(right_bytes.len());
    if let Some(same) = first_difference(&left_bytes[..readable], &right_bytes[..readable]) {
        cpu.report_read(left, same as u32 + 1);
        cpu.report_read(right, same as u32 + 1);
        return Ok(same as u32);
    }
    let needed = len.min(readable as u32 + 1);
    cpu.will_read(left, needed)?;
    cpu.will_read(right, needed)?;
    Ok(len)
}

#[inline(always)]
pub fn compare5(
    cpu: &mut Cpu,
    &[left_len, left, fill, right_len, right, _]: &Arguments,
) -> Outcome {
    let (left_len, right_len, fill) = (word(left_len), word(right_len), fill as u8);
    let shorter = left_len.min(right_len);
    let mut same = common_prefix(cpu, left, right, shorter)?;
    if same == shorter && left_len != right_len {
        let longer = if left_len > right_len { left } else { right };
        let tail = (longer + shorter, left_len.abs_diff(right_len));
        same += search(cpu, tail, |tail| first_other_than(fill, tail))?;
    }
    cpu.report_strings((left, left_len), (right, right_len));
    let byte_at_end = |address: u32, len: u32| match same < len {
        true => cpu.state.memory.get(address + same, 1) as i8,
        false => fill as i8,
    };
    let (left_byte, right_byte) = (byte_at_end(left, left_len), byte_at_end(right, right_len));
    cpu.state
        .psw
        .set_compared(left_byte.into(), right_byte.into());
    let (in_left, in_right) = (same.min(left_len), same.min(right_len));
    let (left_rest, right_rest) = (left_len - in_left, right_len - in_right);
    cpu.set_registers([left_rest, left + in_left, right_rest, right + in_right]);
    Ok(())
}

/// The offset just after the first `object` in `source`.
fn end_of_match(object: &[u8], source: &[u8]) -> Option<usize> {
    let Some(&first) = object.first() else {
        return Some(0);
    };
    memchr::memchr_iter(first, source)
        .find(|&start| source[start..].starts_with(object))
        .map(|start| start + object.len())
}

/// MATCHC.
pub fn find(cpu: &mut Cpu, &[object_len, object, source_len, source, ..]: &Arguments) -> Outcome {
    let (object_len, source_len) = (word(object_len), word(source_len));
    let mut end = None;
    if object_len <= source_len {
        cpu.report_read(object, object_len);
        let memory = &cpu.state.memory;
        let sought = memory.read(object, object_len)?;
        end = end_of_match(sought, memory.readable(source, source_len)).map(|end| end as u32);
        cpu.will_read(source, end.unwrap_or(source_len))?;
    }
    cpu.report_strings((object, object_len), (source, source_len));
    let (matched, end) = end.map_or((0, source_len), |end| (object_len, end));
    set_found(cpu, object_len - matched, object + matched);
    cpu.state.slots[2] = source_len - end;
    cpu.state.slots[3] = source.wrapping_add(end);
    Ok(())
}
