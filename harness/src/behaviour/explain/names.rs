//! Names the things in a trial as the user knows them: `item.on_hand`, not an address.

use vaxeq_translate::arguments::Expression;
use vaxeq_vax::isa::REGISTER_NAMES;

use crate::behaviour::contract::{Contract, Holder, ShapeId};
use crate::behaviour::judge::Spot;
use crate::behaviour::original::{CALLERS_POINTERS, CONDITION_CODES, Ran, STACK_MOVEMENT};
use crate::behaviour::trial::{Occasion, Pointer, Region, Source, Value};

pub struct Names<'a> {
    pub contract: &'a Contract<'a>,
    pub ran: &'a Ran,
    /// Each buffer is named after the first thing that points at it.
    pub buffers: Vec<String>,
}

impl<'a> Names<'a> {
    pub fn new(contract: &'a Contract<'a>, ran: &'a Ran) -> Self {
        let trial = &ran.trial;
        let mut names = Self {
            contract,
            ran,
            buffers: vec![String::new(); trial.buffers.len()],
        };
        let mut order = Vec::new();
        for (index, call) in trial.calls.iter().enumerate().rev() {
            let mark = if index == trial.last_call() {
                String::new()
            } else {
                format!("#{}", index + 1)
            };
            let arguments = call
                .arguments
                .iter()
                .enumerate()
                .map(|(index, value)| (Expression::Argument(index), value));
            let mut inputs: Vec<_> = arguments
                .chain(
                    call.registers
                        .iter()
                        .map(|(number, value)| (Expression::Register(*number), value)),
                )
                .collect();
            inputs.sort_by_key(|(_, value)| value.pointer().is_some_and(|pointer| pointer.1 != 0));
            for (from, value) in inputs {
                names.give(
                    *value,
                    |names| names.input(call.routine, &from) + &mark,
                    &mut order,
                );
            }
        }
        for patch in &trial.patches {
            names.give(
                patch.value,
                |names| format!("@{}", names.source(patch.to, patch.offset)),
                &mut order,
            );
        }
        let mut done = 0;
        while let Some(&index) = order.get(done) {
            for &(offset, pointer) in &trial.buffers[index].links {
                names.give(
                    Value::Pointer(pointer),
                    |names| names.linked(index, offset),
                    &mut order,
                );
            }
            done += 1;
        }
        names
    }

    fn give(&mut self, value: Value, name: impl FnOnce(&Self) -> String, order: &mut Vec<usize>) {
        if let Some(index) = value
            .pointer()
            .and_then(Pointer::buffer)
            .filter(|&index| self.buffers[index].is_empty())
        {
            self.buffers[index] = name(self);
            order.push(index);
        }
    }

    pub fn linked(&self, index: usize, offset: i32) -> String {
        match self.in_buffer(index, offset) {
            name if name.starts_with('*') => format!("({name})"),
            name if name.ends_with(']') => format!("@{name}"),
            name => name,
        }
    }

    /// `*count` if the buffer is one scalar, or else such as `item.key` or `text[3]`.
    pub fn in_buffer(&self, index: usize, offset: i32) -> String {
        let (name, buffer) = (&self.buffers[index], &self.ran.trial.buffers[index]);
        let member = self.member(name, buffer.shape, offset);
        let is_scalar = buffer.extent() == (0..self.contract.shapes[buffer.shape].vax_size.max(2))
            && self.contract.shapes[buffer.shape].vax_size > 1;
        if is_scalar && member.strip_prefix(name) == Some("[0]") {
            format!("*{name}")
        } else {
            member
        }
    }

    /// The C's name for an argument or register, or else the VAX's.
    pub fn input(&self, routine: usize, from: &Expression) -> String {
        let mut parameters = self.contract.interfaces[routine].parameters.iter();
        match (
            parameters.find(|parameter| parameter.from == *from && !parameter.name.is_empty()),
            from,
        ) {
            (Some(parameter), _) => parameter.name.clone(),
            (_, Expression::Register(number)) => REGISTER_NAMES[usize::from(*number)].into(),
            (_, Expression::Argument(index)) => format!("arg{}", index + 1),
            _ => "argc".into(),
        }
    }

    pub fn external(&self, index: usize) -> &'a str {
        &self.contract.externals[index].name
    }

    pub fn source(&self, source: Source, offset: i32) -> String {
        let call = |of: Occasion| {
            format!(
                "call {} of {}",
                of.earlier + 1,
                self.external(of.external.into())
            )
        };
        match source {
            Source::Static(region) => self.pointer(Pointer(region, offset)),
            Source::Answer(of) => format!("R{} from {}", offset / 4, call(of)),
            Source::Output {
                of,
                argument,
                via: None,
            } => format!("arg{}[{offset}] after {}", argument + 1, call(of)),
            Source::Output {
                of,
                argument,
                via: Some(via),
            } => format!("@arg{}[{via}][{offset}] after {}", argument + 1, call(of)),
        }
    }

    /// The scalar at a VAX offset in memory of some shape.
    pub fn member(&self, base: &str, shape: ShapeId, offset: i32) -> String {
        let (types, shape) = (
            &self.contract.subject.program.types,
            &self.contract.shapes[shape],
        );
        let Some(ty) = shape.ty.filter(|&ty| types[ty].size > 0) else {
            return format!("{base}[{offset}]");
        };
        let c_offset = shape.c_offset(offset);
        let (element, inside) = (
            c_offset.div_euclid(shape.c_size),
            c_offset.rem_euclid(shape.c_size),
        );
        match types.path_at(ty, inside as u32) {
            path if element == 0 && !path.is_empty() => format!("{base}{path}"),
            path => format!("{base}[{element}]{path}"),
        }
    }

    /// What a pointer points at.
    pub fn pointer(&self, pointer: Pointer) -> String {
        match pointer.0 {
            Region::Buffer(index) => match (self.buffers.get(usize::from(index)), pointer.1) {
                (Some(name), 0) => name.clone(),
                (Some(name), offset) => format!("{name}{offset:+}"),
                (None, _) => "nothing".into(),
            },
            _ => self.contract.name(pointer),
        }
    }

    pub fn spot(&self, spot: Spot, offset: i32) -> String {
        let Ran { trial, record } = self.ran;
        let called = |event: usize| self.external(record.events[event].occasion.external.into());
        let register = |number: usize| match number {
            STACK_MOVEMENT => "the change in SP",
            CONDITION_CODES => "NZVC",
            _ if number == CALLERS_POINTERS[0] => "AP",
            _ if number == CALLERS_POINTERS[1] => "FP",
            _ => REGISTER_NAMES[number],
        };
        match spot {
            Spot::Result { .. } => "R0".into(),
            Spot::Register { number, .. } => register(number).into(),
            Spot::Buffer(index) => self.in_buffer(index, offset - trial.buffers[index].lead as i32),
            Spot::Static(mapping) => self.in_static(mapping, offset),
            Spot::Visible(index) => {
                let event = record
                    .events
                    .partition_point(|event| event.visible.end <= index);
                format!(
                    "{} at the call of {}",
                    self.in_static(record.visible[index].mapping, offset),
                    called(event)
                )
            }
            Spot::Argument {
                event,
                index: usize::MAX,
            } => format!("{}'s argument count", called(event)),
            Spot::Argument { event, index } => format!("{}'s arg{}", called(event), index + 1),
            Spot::Given { event, number } => format!("{}'s {}", called(event), register(number)),
            Spot::Target(index) => {
                self.member(&self.target(index), record.targets[index].shape, offset)
            }
        }
    }

    /// The pointer that leads to a target.
    pub fn target(&self, index: usize) -> String {
        let (record, target) = (&self.ran.record, &self.ran.record.targets[index]);
        if let Some((parent, at)) = target.parent {
            return format!(
                "@{}",
                self.spot(Spot::Target(record.group_of(index).start + parent), at)
            );
        }
        if let Some(event) = record.event_of(index).map(|event| &record.events[event]) {
            return format!(
                "{}'s arg{}",
                self.external(event.occasion.external.into()),
                target.argument + 1
            );
        }
        let Some(stored) = record
            .stored
            .iter()
            .find(|stored| stored.targets.contains(&index))
        else {
            return "R0".into();
        };
        match stored.place.buffer() {
            Some(buffer) => self.linked(buffer, stored.place.1),
            None => self.contract.name(stored.place),
        }
    }

    /// Our own C has the MACRO's names, in objects that may be far larger than one label's.
    fn in_static(&self, mapping: usize, offset: i32) -> String {
        let (mapping, program) = (
            &self.contract.statics.mappings[mapping],
            &self.contract.subject.program,
        );
        match mapping.holder {
            Holder::Object(object) if !self.contract.ours() => {
                let (object, c_offset) = (
                    &program.objects[object],
                    mapping.c_offset + self.contract.shapes[mapping.shape].c_offset(offset),
                );
                format!(
                    "{}{}",
                    object.name,
                    program.types.path_at(object.ty, c_offset as u32)
                )
            }
            _ => self.contract.name(mapping.start.plus(offset)),
        }
    }
}

/// A name less the offsets, indexes and call numbers in it, and with a chain of links as one.
pub fn generalise(name: &str) -> String {
    let mut general = String::new();
    let mut rest = name;
    while let Some((before, after)) = rest.split_once(['[', '+', '#']) {
        general += before;
        rest = after.trim_start_matches(|character: char| {
            character.is_ascii_digit() || "-]".contains(character)
        });
    }
    general += rest;
    let mut members: Vec<&str> = general.trim_start_matches(['@', '*']).split('.').collect();
    members.dedup();
    members.join(".")
}
