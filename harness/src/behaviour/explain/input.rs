//! Writes out a trial's input for people.

use vaxeq_translate::arguments::Expression;

use super::names::Names;
use super::numbers::{bytes, shown};
use crate::behaviour::contract::Scalar;
use crate::behaviour::original::bits_of;
use crate::behaviour::trial::{Call, Source, Value};

/// Structs with more bytes than this are not shown member by member.
const MOST_BYTES: usize = 160;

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
    let named = names
        .buffers
        .iter()
        .enumerate()
        .filter(|(_, name)| !name.is_empty());
    lines.extend(named.map(|(index, name)| format!("{name} -> {}", contents(names, index))));
    lines.extend(trial.patches.iter().map(|patch| {
        let result = match patch.to {
            Source::Answer(of) if patch.offset == 0 => {
                names.contract.externals[usize::from(of.external)].result
            }
            _ => None,
        };
        let scalar = result.unwrap_or(Scalar {
            vax_size: patch.size.into(),
            ..Scalar::LONG
        });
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

fn contents(names: &Names, index: usize) -> String {
    let buffer = &names.ran.trial.buffers[index];
    let shape = &names.contract.shapes[buffer.shape];
    if let Some(members) = members(names, index).filter(|_| shape.vax_size > 1 || !shape.is_plain())
    {
        return members;
    }
    let start = if buffer.lead > 0 {
        format!(" from offset -{}", buffer.lead)
    } else {
        String::new()
    };
    let links = buffer.links.iter().map(|&(offset, _)| {
        format!(
            ", at {offset} {}",
            link(names, index, offset).unwrap_or_default()
        )
    });
    format!(
        "{}{start}{}",
        bytes(&buffer.bytes),
        links.collect::<String>()
    )
}

/// A buffer that is named after this very pointer has a line of its own.
fn link(names: &Names, index: usize, offset: i32) -> Option<String> {
    let target = names.pointer(names.ran.trial.buffers[index].link(offset)?);
    Some(if target == names.linked(index, offset) {
        "(below)".into()
    } else {
        format!("&{target}")
    })
}

fn members(names: &Names, index: usize) -> Option<String> {
    let buffer = &names.ran.trial.buffers[index];
    let shape = &names.contract.shapes[buffer.shape];
    let paths: Vec<(i32, String)> = buffer
        .extent()
        .take(MOST_BYTES)
        .map(|offset| (offset, names.member("", buffer.shape, offset)))
        .collect();
    let scalars: Vec<&[(i32, String)]> = paths
        .chunk_by(|left, right| left.1 == right.1)
        .filter(|scalar| !scalar[0].1.contains('+'))
        .collect();
    // The characters of an array are shown together.
    let array = |scalar: &[(i32, String)]| {
        scalar[0]
            .1
            .rsplit_once('[')
            .filter(|(_, last)| scalar.len() == 1 && !last.contains('.'))
            .map(|(array, _)| array.to_owned())
    };
    let members: Vec<_> = scalars
        .chunk_by(|left, right| array(left).is_some() && array(left) == array(right))
        .collect();
    let describe = |member: &&[&[(i32, String)]]| {
        let ((offset, path), size) = (&member[0][0], member.len() * member[0].len());
        let held = &buffer.bytes[(offset + buffer.lead as i32) as usize..][..size];
        let scalar = shape
            .part_at(*offset, size as u32)
            .map_or(Scalar::bytes(size as u32), |part| part.scalar);
        let text = match array(member[0]) {
            Some(array) => return format!("{array} = {}", bytes(held)),
            None => link(names, index, *offset).unwrap_or_else(|| shown(bits_of(held), scalar)),
        };
        if path.contains('.') {
            format!("{path} = {text}")
        } else {
            text
        }
    };
    let texts: Vec<String> = members.iter().map(describe).collect();
    (paths.len() == buffer.bytes.len()).then(|| {
        if scalars.len() == 1 {
            texts.concat()
        } else {
            format!("{{ {} }}", texts.join(", "))
        }
    })
}
