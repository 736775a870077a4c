//! An instruction's operands as rules see them, taken apart.

use std::collections::BTreeMap;

use vaxeq_vax::asm::{Assembly, Mode};
use vaxeq_vax::object::Value;

use super::source::Source;
use crate::name_map::Place;
use crate::operand::place_in_psect;

/// An addressing mode. The numbers are part of the record form, and never change.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    Literal = 1,
    Immediate,
    Register,
    Deferred,
    Decrement,
    Increment,
    IncrementDeferred,
    Displacement,
    DisplacementDeferred,
    Address,
    AddressDeferred,
    Branch,
}

impl Form {
    pub fn name(self) -> &'static str {
        const NAMES: [&str; 12] = [
            "S^#", "I^#", "Rn", "(Rn)", "-(Rn)", "(Rn)+", "@(Rn)+", "d(Rn)", "@d(Rn)", "address",
            "@address", "branch",
        ];
        NAMES[self as usize - 1]
    }

    fn with_register(mode: Mode) -> (Self, Option<u8>) {
        match mode {
            Mode::Literal => (Self::Literal, None),
            Mode::Immediate => (Self::Immediate, None),
            Mode::Register(number) => (Self::Register, Some(number)),
            Mode::Deferred(number) => (Self::Deferred, Some(number)),
            Mode::Decrement(number) => (Self::Decrement, Some(number)),
            Mode::Increment(number) => (Self::Increment, Some(number)),
            Mode::IncrementDeferred(number) => (Self::IncrementDeferred, Some(number)),
            Mode::Displacement {
                register,
                deferred: true,
                ..
            } => (Self::DisplacementDeferred, Some(register)),
            Mode::Displacement { register, .. } => (Self::Displacement, Some(register)),
            Mode::Relative { deferred: true, .. } => (Self::AddressDeferred, None),
            Mode::Relative { .. } | Mode::Absolute | Mode::General => (Self::Address, None),
            Mode::Branch => (Self::Branch, None),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Specifier {
    pub form: Form,
    pub register: Option<u8>,
    pub index: Option<u8>,
    /// Where it starts in the instruction.
    pub start: u8,
    /// Of its expression, if that is a number.
    pub value: Option<i32>,
    /// The statement that its address lies in, and how far in.
    pub target: Option<(usize, u32)>,
}

/// Takes a module's operands apart.
pub struct Specifiers {
    /// The statement that starts at each place.
    starts: BTreeMap<Place, usize>,
}

impl Specifiers {
    pub fn new(assembly: &Assembly) -> Self {
        let sized = assembly
            .statements
            .iter()
            .enumerate()
            .filter(|(_, each)| each.size > 0);
        let starts = sized.map(|(index, each)| (Place::start_of(each), index));
        Self {
            starts: starts.collect(),
        }
    }

    /// None for an argument of anything but an instruction.
    pub fn get(&self, source: Source, statement: usize, position: usize) -> Option<Specifier> {
        let operand = source.operand(statement, position)?;
        let (form, register) = Form::with_register(operand.mode);
        let value = operand
            .expression
            .as_ref()
            .map(|expression| &expression.value);
        Some(Specifier {
            form,
            register,
            index: operand.index,
            start: (operand.offset - source.statement(statement).offset) as u8,
            value: value.and_then(Value::absolute),
            target: value.and_then(|value| self.holder(source, place_in_psect(value)?)),
        })
    }

    fn holder(&self, source: Source, place: Place) -> Option<(usize, u32)> {
        let (start, &index) = self
            .starts
            .range(Place { offset: 0, ..place }..=place)
            .next_back()?;
        let beyond = place.offset - start.offset;
        (beyond < source.statement(index).size).then_some((index, beyond))
    }
}
