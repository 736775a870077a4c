//! Runs trials on the original, which comes first and decides whether an input is in its domain.

mod call;
mod extent;
mod fault;
mod lead;
mod load;
mod outputs;
mod record;
mod space;
mod stack;
mod stub;
mod targets;
mod watch;

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};
use vaxeq_vax::cpu::{Exception, ExceptionKind, Machine};
use vaxeq_vax::isa::PC;

use super::code::Step;
use super::contract::{Contract, ShapeId};
use super::coverage::Coverage;
use super::trial::{Call, Pointer, Region, Source, Trial};
pub use fault::{Fault, Misbehaviour};
pub use record::*;
pub use space::Space;
pub use stack::{Junk, frames};
pub use targets::MOST_TARGETS;
pub use watch::{Feature, Seen, Touch, Watch};

/// The locals of the caller in whose frame a subroutine runs.
pub const CALLER_LOCALS: u32 = 256;

/// What it costs to make a call on both sides and compare it, in instructions.
const CALL_COST: u64 = 60;

/// What a call of an external routine counts as.
const STUB_INSTRUCTIONS: u64 = 60;

/// How far a read may run past the end of a psect. What it finds there is junk, like dead stack.
const OVER_READ: u32 = 3;

fn store(machine: &mut Machine, address: u32, bytes: &[u8]) {
    machine
        .write(address, bytes)
        .expect("inputs lie in writable memory");
}

/// An instruction that has just run.
#[derive(Clone, Copy)]
pub struct Stepped<'a> {
    pub pc: u32,
    /// `None` if the source has no instruction there.
    pub step: Option<&'a Step<'a>>,
    /// The registers as it found them.
    pub before: &'a [u32; 16],
    pub machine: &'a Machine,
    /// Its log has just what the instruction did.
    pub watch: &'a Watch<'a>,
}

pub type AfterStep<'a> = dyn FnMut(Stepped) + 'a;

pub struct Original<'a> {
    contract: &'a Contract<'a>,
    pub space: &'a Space,
    pub machine: Machine,
    pub watch: Watch<'a>,
    stack_junk: Junk,
    pub register_junk: Junk,
    /// The last run, if it was stepped, kept data or its own frame below SP, where a call may overwrite it.
    pub used_dead_stack: bool,
    /// Of external routines, in this run.
    calls_made: u64,
    /// Of the trial.
    calls: u64,
    /// The C's view of each of its buffers.
    shapes: Vec<ShapeId>,
    /// What stubs have stored.
    filled: FxHashMap<u32, outputs::Fill>,
    current_call: usize,
}

impl<'a> Original<'a> {
    pub fn new(
        mut machine: Machine,
        contract: &'a Contract<'a>,
        space: &'a Space,
        junk: Junk,
    ) -> Self {
        load::load(&mut machine, contract, space, junk);
        machine.snapshot();
        Self {
            contract,
            space,
            machine,
            watch: Watch::new(space),
            stack_junk: junk,
            register_junk: Junk::Usual,
            used_dead_stack: false,
            calls_made: 0,
            calls: 0,
            shapes: Vec::new(),
            filled: FxHashMap::default(),
            current_call: 0,
        }
    }

    pub fn run(&mut self, trial: &Trial, limit: u64, record: &mut Record) -> Result<(), Fault> {
        self.run_stepping(trial, limit, record, None)
    }

    /// Keeps up to `room` entries in the watch's log.
    pub fn run_logged(
        &mut self,
        trial: &Trial,
        limit: u64,
        record: &mut Record,
        room: usize,
    ) -> Result<(), Fault> {
        self.watch.log_room = room;
        let ran = self.run(trial, limit, record);
        self.watch.log_room = 0;
        ran
    }

    /// Runs a trial one instruction at a time, with the log on.
    pub fn trace(&mut self, trial: &Trial, limit: u64, after_step: &mut AfterStep) {
        self.watch.log_room = usize::MAX;
        let _ = self.run_stepping(trial, limit, &mut Record::default(), Some(after_step));
        self.watch.log_room = 0;
    }

    /// With `after_step`, goes one instruction at a time, and spoils the stack as soon as it is dead.
    pub fn run_stepping(
        &mut self,
        trial: &Trial,
        limit: u64,
        record: &mut Record,
        mut after_step: Option<&mut AfterStep>,
    ) -> Result<(), Fault> {
        record.clear();
        self.load_inputs(trial);
        if !trial.patches.is_empty() {
            self.record_statics(record);
            std::mem::swap(&mut record.preset, &mut record.written);
        }
        let mut calls = 0..trial.calls.len();
        let ran = calls.try_for_each(|call| {
            if record.ending != Ending::Returned {
                return Err(Fault::EndedEarly);
            }
            if record.is_full() {
                return Err(Fault::Runaway);
            }
            let ran = self.call(trial, call, limit, record, after_step.as_deref_mut());
            self.first_fault(call, ran)
        });
        record.instructions = self.instructions();
        ran?;
        self.record_memory(record);
        if !self.contract.ours() {
            self.record_stored(trial, record);
        }
        Ok(())
    }

    /// Whether the C gets every register of every call and answer, so that none is junk.
    pub fn is_given_registers(&self, Ran { trial, record }: &Ran) -> bool {
        let is_natural = |call: &Call| self.contract.interfaces[call.routine].is_natural();
        self.contract.ours() || record.events.is_empty() && !trial.calls.iter().any(is_natural)
    }

    /// A digest of the last logged run that is the same in any space, unless its length or what each
    /// instruction touched is not. The interpreter may report one access in pieces, or twice.
    pub fn footprint(&self) -> u64 {
        let mut extents: FxHashMap<_, [i32; 2]> = FxHashMap::default();
        for seen in &self.watch.log {
            if let Seen::Read(touch) | Seen::Write(touch) = *seen
                && let Some(Pointer(region, start)) = self
                    .space
                    .pointer(touch.address)
                    .filter(|_| touch.length > 0)
            {
                let end = start + touch.length as i32;
                let is_indexed = self
                    .step(touch.pc)
                    .is_some_and(|step| step.registers.indexes != 0);
                let element = Some(start).filter(|_| is_indexed && touch.length <= 4);
                let extent = extents
                    .entry((self.space.pointer(touch.pc), region, element))
                    .or_insert([start, end]);
                *extent = [extent[0].min(start), extent[1].max(end)];
            }
        }
        let digests = extents.iter().map(|each| FxBuildHasher.hash_one(each));
        digests.fold(self.machine.instructions(), u64::wrapping_add)
    }

    fn instructions(&self) -> u64 {
        self.machine.instructions() + STUB_INSTRUCTIONS * self.calls_made
    }

    /// How long the last run took, in units of about one instruction.
    pub fn cost(&self) -> u64 {
        CALL_COST * self.calls + self.instructions() + self.watch.bytes_moved / 16
    }

    /// What went wrong later may only follow from what the watch saw go wrong earlier.
    fn first_fault(&self, call: usize, ran: Result<(), Fault>) -> Result<(), Fault> {
        let watch = &self.watch;
        if watch.above_stack > 0 {
            return Err(Fault::Arguments { call });
        }
        if watch.left_buffer {
            return Err(Fault::LeftBuffer);
        }
        if let Some(Touch { pc, address, .. }) = watch.wild {
            return Err(Fault::Access { pc, address });
        }
        watch
            .unpredictable
            .map_or(ran, |pc| Err(Fault::Unpredictable { pc }))
    }

    /// Puts memory as it is before a trial's first call.
    pub fn load_inputs(&mut self, trial: &Trial) {
        self.machine.reset();
        self.watch.start();
        self.used_dead_stack = false;
        self.filled.clear();
        self.shapes.clear();
        (self.calls_made, self.calls) = (0, trial.calls.len() as u64);
        for (index, buffer) in trial.buffers.iter().enumerate() {
            let origin = self.space.address(Pointer(Region::Buffer(index as u16), 0));
            let start = origin - buffer.lead;
            self.watch
                .buffers
                .push(start..start + buffer.bytes.len() as u32);
            self.shapes.push(buffer.shape);
            self.watch.bytes_moved += buffer.bytes.len() as u64;
            self.store(start, &buffer.bytes);
            for &(offset, pointer) in &buffer.links {
                self.store(
                    origin.wrapping_add_signed(offset),
                    &self.space.address(pointer).to_le_bytes(),
                );
            }
        }
        for patch in &trial.patches {
            if let Source::Static(region) = patch.to {
                let address = self.space.address(Pointer(region, patch.offset));
                self.store(
                    address,
                    &self.space.bits(patch.value).to_le_bytes()[..patch.size.into()],
                );
                self.watch.mark(address, patch.size.into());
            }
        }
    }

    fn store(&mut self, address: u32, bytes: &[u8]) {
        store(&mut self.machine, address, bytes);
    }

    /// The index of the instruction at an address.
    pub fn step_at(&self, pc: u32) -> Option<usize> {
        self.space.step_at(&self.contract.code, pc)
    }

    pub fn step(&self, pc: u32) -> Option<&'a Step<'a>> {
        Some(&self.contract.code.steps[self.step_at(pc)?])
    }

    /// Adds the watch's feature of this number, and says whether it has a new instruction.
    pub fn cover(&self, coverage: &mut Coverage, feature: u32) -> bool {
        let Feature::Block { first, last, next } = self.watch.features[feature as usize] else {
            return false;
        };
        let steps = self.space.steps(&self.contract.code, first, last);
        coverage.add(steps, self.space.location(next))
    }

    /// Empty where there is no memory.
    pub fn bytes(&self, address: u32, length: u32) -> &[u8] {
        self.machine.read(address, length).unwrap_or_default()
    }

    fn registers(&self) -> Registers {
        let mut registers = Registers::default();
        registers[..12].copy_from_slice(&self.machine.registers()[..12]);
        registers[CONDITION_CODES] = u32::from(self.machine.psw() & 15);
        registers
    }

    fn fault(&self, kind: ExceptionKind) -> Fault {
        let pc = self.machine.registers()[usize::from(PC)];
        match kind {
            ExceptionKind::AccessViolation { address, .. } => Fault::Access { pc, address },
            kind => Fault::Exception(Exception { kind, pc }),
        }
    }

    fn record_memory(&mut self, record: &mut Record) {
        for range in &self.watch.buffers {
            let kept = record.keep(self.bytes(range.start, range.len() as u32));
            record.buffers.push(kept);
        }
        self.record_statics(record);
    }

    fn record_statics(&mut self, record: &mut Record) {
        let Self {
            contract,
            space,
            machine,
            watch,
            ..
        } = self;
        watch.each_written(|run| {
            let start = space
                .pointer(run.start)
                .expect("only static bytes are marked");
            let mut paired = 0;
            for (index, offsets) in contract.statics.overlapping(start, run.len() as u32) {
                let mapping = &contract.statics.mappings[index];
                paired += offsets.len();
                let mut offsets = contract.shapes[mapping.shape].whole(offsets);
                let last = record.written.last().filter(|last| last.mapping == index);
                offsets.start =
                    last.map_or(offsets.start, |last| offsets.start.max(last.offsets().end));
                let bytes = machine.read(
                    space.address(mapping.start.plus(offsets.start)),
                    offsets.len() as u32,
                );
                let bytes = record.keep(bytes.unwrap_or_default());
                record.written.push(Written {
                    mapping: index,
                    offset: offsets.start,
                    bytes,
                });
            }
            if paired < run.len() {
                record.unpaired_write.get_or_insert(run.start);
            }
        });
        record
            .written
            .sort_unstable_by_key(|written| (written.mapping, written.offset));
    }
}
