//! Makes one call of a trial, and runs it to its end.

use smallvec::SmallVec;
use vaxeq_translate::arguments::Inputs;
use vaxeq_vax::cpu::{Exception, ExceptionKind, Stop};
use vaxeq_vax::isa::{AP, FP, PC, SP};

use super::{
    AfterStep, CALLER_LOCALS, CALLERS_POINTERS, Ending, Fault, Junk, Original, Record, Return,
    STACK_MOVEMENT, Seen, Stepped, bits_of,
};
use crate::behaviour::contract::Interface;
use crate::behaviour::trial::{Call, Pointer, Region, Trial};
use crate::pair::Style;

/// A call's arguments, for the conditions and sizes in the settings to look at.
pub(super) struct Given<'a> {
    pub original: &'a Original<'a>,
    pub list: &'a [u32],
}

impl Inputs for Given<'_> {
    fn argument(&self, index: usize) -> Option<u32> {
        self.list.get(index).copied()
    }

    fn register(&self, number: u8) -> u32 {
        self.original.machine.registers()[usize::from(number)]
    }

    fn count(&self) -> usize {
        self.list.len()
    }

    fn load(&self, address: u32, size: u32) -> Option<u32> {
        Some(bits_of(self.original.machine.read(address, size).ok()?) as u32)
    }

    fn label(&self, psect: usize, offset: i32) -> Option<u32> {
        Some(
            self.original
                .space
                .address(Pointer(Region::Psect(psect as u16), offset)),
        )
    }
}

impl Original<'_> {
    /// Sets up a call. Gives the stack pointer that a subroutine which leaves the stack alone returns with.
    fn enter(
        &mut self,
        trial: &Trial,
        index: usize,
        interface: &Interface,
    ) -> Result<u32, ExceptionKind> {
        let call = &trial.calls[index];
        let space = self.space;
        // Only natural C is not given the registers, so only there are they junk.
        let junk = if interface.is_natural() {
            self.register_junk
        } else {
            Junk::Usual
        };
        if index > 0 {
            self.spoil(self.machine.registers()[usize::from(SP)]..space.stack_top);
        }
        self.machine.set_psw(0);
        let registers = self.machine.registers_mut();
        for number in 0..12 {
            registers[usize::from(number)] = junk.from(trial.junk_register(index, number));
        }
        (
            registers[usize::from(AP)],
            registers[usize::from(FP)],
            registers[usize::from(SP)],
        ) = (0, 0, space.stack_top);
        if interface.is_framed() {
            self.machine.start_call(space.caller, &[])?;
            self.machine.registers_mut()[usize::from(SP)] -= CALLER_LOCALS;
        }
        for &(number, value) in &call.registers {
            self.machine.registers_mut()[usize::from(number)] = space.bits(value);
        }
        let arguments = call.arguments.iter().map(|&value| space.bits(value));
        let entry = space.address_of(interface.routine.at);
        if interface.is_procedure() {
            self.machine
                .start_call(entry, &arguments.collect::<SmallVec<[u32; 16]>>())?;
            return Ok(space.stack_top);
        }
        self.machine
            .set_psw(self.contract.codes_on_entry(trial, index) as u16);
        arguments
            .rev()
            .try_for_each(|argument| self.machine.push(argument))?;
        let balanced = self.machine.registers()[usize::from(SP)];
        self.machine.start_subroutine(entry)?;
        Ok(balanced)
    }

    pub(super) fn call(
        &mut self,
        trial: &Trial,
        index: usize,
        limit: u64,
        record: &mut Record,
        mut after_step: Option<&mut AfterStep>,
    ) -> Result<(), Fault> {
        let routine = trial.calls[index].routine;
        let interface = &self.contract.interfaces[routine];
        self.watch.note(|| Seen::Call(index));
        self.current_call = index;
        let balanced = self
            .enter(trial, index, interface)
            .map_err(|kind| self.fault(kind))?;
        if !interface.assume.is_empty() || !interface.waivers.is_empty() {
            self.test_conditions(&trial.calls[index], record)?;
        }
        while record.ending == Ending::Returned {
            let allowed = limit.saturating_sub(self.instructions());
            let stop = match after_step.as_deref_mut() {
                Some(after_step) => self.step_until_stop(allowed, after_step),
                None => self.machine.run_observed(allowed, &mut self.watch),
            };
            match stop {
                Stop::Returned => break,
                Stop::Limit => return Err(Fault::Runaway),
                Stop::Gate { address, called } => match self.space.external_at(address) {
                    Some(external) => self.stub(trial, routine, external, called, record)?,
                    None => self
                        .machine
                        .finish_subroutine()
                        .map_err(|kind| self.fault(kind))?,
                },
                Stop::Exception(exception) => {
                    (record.ending, record.handlers) =
                        (self.trap(exception, interface)?, self.handlers())
                }
            }
        }
        if record.ending == Ending::Returned {
            let mut registers = self.registers();
            let stack_pointer = self.machine.registers()[usize::from(SP)];
            registers[STACK_MOVEMENT] = stack_pointer.wrapping_sub(balanced);
            for (index, number) in CALLERS_POINTERS.into_iter().zip([AP, FP]) {
                registers[index] = self.machine.registers()[usize::from(number)];
            }
            let targets = self.result_targets(interface, registers[0], record);
            record.returns.push(Return {
                registers,
                events: record.events.len(),
                targets,
            });
        }
        Ok(())
    }

    /// Holds a call that has been set up against its assumptions and waivers.
    fn test_conditions(&self, call: &Call, record: &mut Record) -> Result<(), Fault> {
        let interface = &self.contract.interfaces[call.routine];
        let list: SmallVec<[u32; 16]> = call
            .arguments
            .iter()
            .map(|&value| self.space.bits(value))
            .collect();
        let given = Given {
            original: self,
            list: &list,
        };
        if !interface
            .assume
            .iter()
            .all(|condition| condition.holds(&given))
        {
            return Err(Fault::Excluded);
        }
        let mut waivers = interface.waivers.iter();
        let waiver = waivers.position(|when| when.as_ref().is_some_and(|when| when.holds(&given)));
        record.waiver = record
            .waiver
            .or(waiver.map(|waiver| (call.routine, waiver)));
        Ok(())
    }

    fn step_until_stop(&mut self, allowed: u64, after_step: &mut AfterStep) -> Stop {
        for _ in 0..allowed {
            let registers = *self.machine.registers();
            let [pc, before] = [PC, SP].map(|number| registers[usize::from(number)]);
            self.watch.lowest_stored = u32::MAX;
            let stop = self.machine.run_observed(1, &mut self.watch);
            let [after, frame] =
                [SP, FP].map(|number| self.machine.registers()[usize::from(number)]);
            let has_popped_frame = (self.space.stack().start..after).contains(&frame);
            self.used_dead_stack |= (has_popped_frame
                || self.watch.lowest_stored < before.min(after))
                && !matches!(stop, Stop::Exception(_));
            after_step(Stepped {
                pc,
                step: self.step(pc),
                before: &registers,
                machine: &self.machine,
                watch: &self.watch,
            });
            self.watch.log.clear();
            self.spoil(before..after);
            if !matches!(stop, Stop::Limit) {
                return stop;
            }
        }
        Stop::Limit
    }

    /// Our own C must raise what the original does; other C has no way to.
    fn trap(&self, exception: Exception, interface: &Interface) -> Result<Ending, Fault> {
        // A call faults only when what it is given is no procedure.
        let is_expected = self.step(exception.pc).is_some_and(|step| !step.is_call());
        match exception.kind {
            ExceptionKind::AccessViolation { address, .. } => Err(Fault::Access {
                pc: exception.pc,
                address,
            }),
            ExceptionKind::CustomerInstruction
            | ExceptionKind::PrivilegedInstruction
            | ExceptionKind::ChangeMode { .. }
                if !self.contract.subject.unrunnable.is_empty() =>
            {
                Err(Fault::Exception(exception))
            }
            _ if interface.routine.style == Style::Ours && is_expected => {
                Ok(Ending::Trap(exception))
            }
            _ => Err(Fault::Exception(exception)),
        }
    }
}
