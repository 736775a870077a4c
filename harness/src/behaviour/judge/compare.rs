//! Compares the course of a trial on the two sides: its external calls, and how each call ended.

use vaxeq_translate::arguments::extend;

use super::{Deed, Difference, Mismatch, Spot};
use crate::behaviour::contract::{Contract, Interface, Scalar};
use crate::behaviour::original::{
    CALLERS_POINTERS, CONDITION_CODES, Ending, Event, MOST_HANDLERS, Record, Registers, Space,
    bits_of,
};
use crate::behaviour::port::{Finished, LOWEST_POINTER, Reply, stub_number, word};
use crate::pair::Style;

pub struct Comparison<'a> {
    pub contract: &'a Contract<'a>,
    pub space: &'a Space,
    pub record: &'a Record,
    pub c: Finished<'a>,
    pub found: &'a mut Vec<Difference>,
    /// Set when floating-point values are compared.
    pub floats: &'a mut bool,
}

impl<'a> Comparison<'a> {
    pub fn run(mut self) {
        if let Err(parted) = self.calls() {
            return self.found.push(parted);
        }
        // A trap leaves translated code in the middle of an instruction.
        if !matches!(self.record.ending, Ending::Trap(_)) {
            self.stored();
            self.buffers();
            self.statics();
        }
    }

    pub(super) fn interface(&self, call: usize) -> &'a Interface<'a> {
        &self.contract.interfaces[self.c.placed.trial.calls[call].routine]
    }

    fn calls(&mut self) -> Result<(), Difference> {
        let record = self.record;
        let mut events = 0;
        for call in 0..self.c.placed.trial.calls.len() {
            let returned = record.returns.get(call);
            while events < returned.map_or(record.events.len(), |returned| returned.events) {
                self.event(events)?;
                events += 1;
            }
            let vax = match (returned, record.ending) {
                (Some(_), _) => Deed::Returns,
                (None, Ending::Trap(trap)) => Deed::Raises(trap.kind.name().into()),
                (None, _) => break,
            };
            match self.c.replies.next() {
                Some(Reply::Returned(words)) if vax == Deed::Returns => self.returned(call, words),
                reply if returned.is_none() && self.deed(reply) == vax => {
                    self.handlers(events, &record.handlers)?
                }
                reply => {
                    return Err(Difference::Course {
                        events,
                        vax,
                        c: self.deed(reply),
                    });
                }
            }
        }
        Ok(())
    }

    fn deed(&self, reply: Option<Reply>) -> Deed {
        match reply {
            Some(Reply::Returned(_)) => Deed::Returns,
            Some(Reply::Trap(name)) => Deed::Raises(String::from_utf8_lossy(name).into_owned()),
            Some(Reply::Stub { number, .. })
                if number / 2 < self.contract.externals.len() as u64 =>
            {
                Deed::Calls {
                    external: number as usize / 2,
                    by_jsb: number % 2 == 1,
                }
            }
            _ => Deed::Garbles,
        }
    }

    pub(super) fn read(&mut self) -> &'a [u8] {
        match self.c.replies.next() {
            Some(Reply::Read(bytes)) => bytes,
            _ => {
                self.found.push(Difference::Course {
                    events: 0,
                    vax: Deed::Returns,
                    c: Deed::Garbles,
                });
                &[]
            }
        }
    }

    fn event(&mut self, index: usize) -> Result<(), Difference> {
        let event = &self.record.events[index];
        let external = usize::from(event.occasion.external);
        let described = &self.contract.externals[external];
        let by_jsb = described.style == Style::Ours && !event.called;
        let words = match self.c.replies.next() {
            Some(Reply::Stub { number, arguments }) if number == stub_number(external, by_jsb) => {
                arguments
            }
            reply => {
                return Err(Difference::Course {
                    events: index,
                    vax: Deed::Calls { external, by_jsb },
                    c: self.deed(reply),
                });
            }
        };
        self.handlers(index, &event.handlers)?;
        self.arguments(index, event, words);
        for target in event.targets.clone() {
            let argument = usize::from(self.record.targets[target].argument);
            self.target(target, word(words, argument));
        }
        for visible in event.visible.clone() {
            self.written(Spot::Visible(visible), &self.record.visible[visible]);
        }
        if described.style == Style::Register && !event.called {
            self.register_globals(&event.registers, None, |number| Spot::Given {
                event: index,
                number,
            });
        }
        Ok(())
    }

    /// Only our own C has condition handlers.
    fn handlers(&mut self, events: usize, vax: &[u32]) -> Result<(), Difference> {
        if !self.contract.ours() {
            return Ok(());
        }
        let c = self.read();
        let pairs =
            (0..MOST_HANDLERS).map(|index| (vax.get(index).copied().unwrap_or(0), word(c, index)));
        let mut unlike =
            pairs.filter(|&(vax, c)| u64::from(vax) != c && !self.same_address(vax, c, 4));
        let deed = |bits: u64, name| {
            if bits == 0 {
                Deed::HasNoHandler
            } else {
                Deed::Establishes(name)
            }
        };
        unlike.next().map_or(Ok(()), |(vax, c)| {
            Err(Difference::Course {
                events,
                vax: deed(vax.into(), self.space.pointer(vax)),
                c: deed(c, None),
            })
        })
    }

    /// An argument that one side leaves out is the same as a zero, unless the C is ours.
    fn arguments(&mut self, index: usize, event: &Event, words: &[u8]) {
        let passed = &self.record.passed[event.passed.clone()];
        let targets = &self.record.targets[event.targets.clone()];
        for (argument, passed) in passed.iter().enumerate() {
            let has_target = targets
                .iter()
                .any(|target| usize::from(target.argument) == argument);
            let c = word(words, argument);
            if !(has_target && self.may_be_copy(passed.bits as u32, c)) {
                self.scalar(
                    Spot::Argument {
                        event: index,
                        index: argument,
                    },
                    0,
                    passed.scalar,
                    passed.bits,
                    c,
                );
            }
        }
        if self.contract.ours() && words.len() / 8 != passed.len() {
            let [vax, c] = [passed.len(), words.len() / 8].map(|count| count as u64);
            let spot = Spot::Argument {
                event: index,
                index: usize::MAX,
            };
            self.found.push(Difference::Value(Mismatch {
                spot,
                offset: 0,
                scalar: Scalar::LONG,
                vax,
                c,
            }));
        }
    }

    /// `pointer` is the C's argument that leads to the target.
    pub(super) fn target(&mut self, index: usize, pointer: u64) {
        let (target, c) = (&self.record.targets[index], self.read());
        let whole = self.contract.ours()
            || target.parent.is_none() && self.same_address(target.address, pointer, 8);
        let length = match c.iter().take(target.certain).position(|&byte| byte == 0) {
            _ if whole => target.bytes.len(),
            Some(end) if target.may_end.contains(&end) => end,
            _ => target.certain,
        };
        // Where the C's pointer was not followed, it has been found to differ or to be a number.
        if !c.is_empty() && !target.is_blank && !self.is_size_of_wider_struct(index, c) {
            self.memory(
                Spot::Target(index),
                &self.contract.shapes[target.shape],
                0..length as i32,
                0,
                self.record.slice(&target.bytes),
                c,
            );
        }
    }

    /// Whether the C asks for more memory than the original only because its pointers are wider: for some
    /// number of the struct that it declares the memory to be, or else for one of any struct.
    fn is_size_of_wider_struct(&self, index: usize, c: &[u8]) -> bool {
        let (contract, target) = (self.contract, &self.record.targets[index]);
        if target.argument != 0 || contract.ours() {
            return false;
        }
        let called = self
            .record
            .event_of(index)
            .map(|event| self.record.events[event].occasion.external);
        let external = called.map(|external| &contract.externals[usize::from(external)]);
        let Some(external) = external
            .filter(|external| ["LIB$GET_VM", "LIB$FREE_VM"].contains(&external.name.as_str()))
        else {
            return false;
        };
        let [vax, c] = [self.record.slice(&target.bytes), c].map(|bytes| bits_of(bytes) as u32);
        let pointer = external
            .parameters
            .get(1)
            .and_then(|base| contract.shapes[base.scalar.pointee()].part_at(0, 4));
        match pointer.map(|pointer| &contract.shapes[pointer.scalar.pointee()]) {
            Some(shape) if shape.vax_size > 1 => {
                u64::from(vax) * shape.c_size as u64 == u64::from(c) * shape.vax_size as u64
            }
            _ => {
                let (types, pairing) = (&contract.subject.program.types, &contract.subject.pairing);
                types
                    .records()
                    .any(|(ty, _)| [pairing.vax_size(types, ty), types[ty].size] == [vax, c])
            }
        }
    }

    fn returned(&mut self, call: usize, words: &[u8]) {
        let (interface, returned) = (self.interface(call), &self.record.returns[call]);
        let registers = &returned.registers;
        match interface.routine.style {
            Style::Ours => {
                let more: &[usize] = if interface.is_procedure() {
                    &CALLERS_POINTERS
                } else {
                    &[CONDITION_CODES]
                };
                for number in (0..CONDITION_CODES).chain(more.iter().copied()) {
                    self.scalar(
                        Spot::Register { call, number },
                        0,
                        Scalar::LONG,
                        registers[number].into(),
                        word(words, number),
                    );
                }
            }
            Style::Register => self.register_globals(registers, Some(call), |number| {
                Spot::Register { call, number }
            }),
            Style::Natural => {
                let (vax, c) = (
                    u64::from(registers[1]) << 32 | u64::from(registers[0]),
                    word(words, 0),
                );
                if let Some(scalar) = interface
                    .result
                    .filter(|_| returned.targets.is_empty() || c < LOWEST_POINTER)
                {
                    self.scalar(
                        Spot::Result { call },
                        0,
                        scalar,
                        extend(vax, scalar.vax_size, false) as u64,
                        c,
                    );
                }
                returned
                    .targets
                    .clone()
                    .for_each(|target| self.target(target, c));
            }
        }
    }

    /// What the C has no global for, or only a narrow one, it leaves as it was when `call` was made.
    fn register_globals(
        &mut self,
        registers: &Registers,
        call: Option<usize>,
        spot: impl Fn(usize) -> Spot,
    ) {
        let trial = self.c.placed.trial;
        let at_entry = |number: usize| match call {
            Some(call) => self.space.bits(trial.register(call, number as u8)),
            None => registers[number],
        };
        let mut held: [_; 12] =
            std::array::from_fn(|number| (Scalar::LONG, u64::from(at_entry(number))));
        let mut codes = 0;
        for &(register, scalar) in &self.contract.registers {
            let (bits, width) = (bits_of(self.read()), 8 * scalar.c_size);
            match register.codes {
                0 if width < 32 => {
                    held[register.number].1 = held[register.number].1 >> width << width | bits
                }
                0 => held[register.number] = (scalar, bits),
                15 => codes |= bits as u32 & 15,
                code => codes |= if bits == 0 { 0 } else { code },
            }
        }
        for (number, (scalar, c)) in held.into_iter().enumerate() {
            self.scalar(spot(number), 0, scalar, registers[number].into(), c);
        }
        let kept = call.map_or(0, |call| self.contract.codes_kept(self.interface(call)));
        self.scalar(
            spot(CONDITION_CODES),
            0,
            Scalar::LONG,
            (registers[CONDITION_CODES] & kept).into(),
            (codes & kept).into(),
        );
    }
}
