//! Writes out a trial's input for people.

use super::names::Names;
use super::{bytes, number, shown};
use crate::behaviour::condition::Expression;
use crate::behaviour::contract::Scalar;
use crate::behaviour::original::bits_of;
use crate::behaviour::trial::{Buffer, Call, Value};

/// Structs with more scalars than this are shown as bytes.
const MOST_MEMBERS: usize = 24;

/// The calls in order, then what their pointers lead to, then all else that is set.
pub fn lines(names: &Names) -> Vec<String> {
    let trial = &names.ran.trial;
    let calls: Vec<String> = trial.calls.iter().map(|each| call(names, each)).collect();
    let mut lines: Vec<String> = calls
        .chunk_by(String::eq)
        .map(|same| {
            if same.len() == 1 {
                same[0].clone()
            } else {
                format!("{}, {} times", same[0], same.len())
            }
        })
        .collect();
    let named = trial
        .buffers
        .iter()
        .zip(&names.buffers)
        .filter(|(_, name)| !name.is_empty());
    lines.extend(named.map(|(buffer, name)| format!("{name} -> {}", contents(names, buffer))));
    lines.extend(trial.patches.iter().map(|patch| {
        let scalar = Scalar {
            vax_size: patch.size.into(),
            ..Scalar::LONG
        };
        format!(
            "{} = {}",
            names.source(patch.to, patch.offset),
            value(names, patch.value, 0, scalar)
        )
    }));
    lines
}

fn value(names: &Names, value: Value, high: u32, scalar: Scalar) -> String {
    match value {
        Value::Pointer(pointer) => format!("&{}", names.pointer(pointer)),
        Value::Number(low) => shown(u64::from(high) << 32 | u64::from(low), scalar),
    }
}

fn call(names: &Names, call: &Call) -> String {
    let interface = &names.contract.interfaces[call.routine];
    let arguments = call.arguments.iter().enumerate().map(|(index, value)| {
        (
            Expression::Argument(index),
            *value,
            call.arguments.get(index + 1),
        )
    });
    let mut registers: Vec<_> = call.registers.iter().collect();
    registers.sort_by_key(|(number, _)| number);
    let registers = registers
        .into_iter()
        .map(|&(number, value)| (Expression::Register(number), value, None));
    let mut inputs = arguments.chain(registers);
    let mut texts = Vec::new();
    while let Some((from, held, next)) = inputs.next() {
        let scalar = interface
            .parameters
            .iter()
            .find(|parameter| parameter.from == from)
            .map_or(Scalar::LONG, |parameter| parameter.scalar);
        let high = next
            .and_then(|next| next.number())
            .filter(|_| scalar.vax_size == 8);
        if high.is_some() {
            inputs.next();
        }
        let (name, text) = (
            names.input(call.routine, &from),
            value(names, held, high.unwrap_or(0), scalar),
        );
        texts.push(
            if text
                .strip_prefix('&')
                .is_some_and(|target| target.split('#').next() == Some(&name))
            {
                text[1..].to_owned()
            } else {
                format!("{name}={text}")
            },
        );
    }
    format!("{}({})", interface.routine.name, texts.join(", "))
}

fn contents(names: &Names, buffer: &Buffer) -> String {
    let shape = &names.contract.shapes[buffer.shape];
    if let Some(members) =
        members(names, buffer).filter(|_| shape.vax_size > 1 || !shape.is_plain())
    {
        return format!("{{ {} }}", members.join(", "));
    }
    let start = if buffer.lead > 0 {
        format!(" from offset -{}", buffer.lead)
    } else {
        String::new()
    };
    let links = buffer.links.iter().map(|&(offset, pointer)| {
        format!(
            ", &{} at {}",
            names.pointer(pointer),
            number(offset as u64, 4)
        )
    });
    format!(
        "{}{start}{}",
        bytes(&buffer.bytes),
        links.collect::<String>()
    )
}

fn members(names: &Names, buffer: &Buffer) -> Option<Vec<String>> {
    let offsets: Vec<(i32, String)> = buffer
        .extent()
        .take(8 * MOST_MEMBERS)
        .map(|offset| (offset, names.member("", buffer.shape, offset)))
        .collect();
    let members: Vec<_> = offsets.chunk_by(|left, right| left.1 == right.1).collect();
    let describe = |member: &[(i32, String)]| {
        let (offset, size) = (member[0].0, member.len());
        let bits = bits_of(&buffer.bytes[(offset + buffer.lead as i32) as usize..][..size]);
        let held = buffer
            .link(offset)
            .map_or(Value::Number(bits as u32), Value::Pointer);
        let scalar = names.contract.shapes[buffer.shape]
            .part_at(offset, size as u32)
            .map_or(Scalar::bytes(size as u32), |part| part.scalar);
        format!(
            "{} = {}",
            member[0].1,
            value(names, held, (bits >> 32) as u32, scalar)
        )
    };
    (members.len() <= MOST_MEMBERS && offsets.len() == buffer.bytes.len())
        .then(|| members.into_iter().map(describe).collect())
}
