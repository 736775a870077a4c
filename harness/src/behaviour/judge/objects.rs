//! Follows which object each address came from, to find the accesses that leave it.

use std::ops::Range;

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Expr, Mode, Operand};
use vaxeq_vax::isa::{Access, FP, Operation, SP};
use vaxeq_vax::object::Value as ObjectValue;

use crate::behaviour::code::{R0_TO_R11, Step, location, numbers, operand_value};
use crate::behaviour::contract::Contract;
use crate::behaviour::original::{Original, Seen, Space, Stepped, Touch, bits_of, frames};
use crate::behaviour::trial::{Pointer, Region, Source, Trial};

/// An instruction's last access of one kind outside its object.
pub struct Stray {
    pub touch: Touch,
    /// The original had compared or masked the index, and it led to static data.
    pub checked: bool,
    /// It led to other data, and not to instructions or the gap after a psect, which no C has.
    pub into_data: bool,
}

pub fn trace(
    contract: &Contract,
    original: &mut Original,
    trial: &Trial,
    limit: u64,
) -> Vec<Stray> {
    let mut tracer = Tracer {
        contract,
        space: original.space,
        objects: Default::default(),
        registers: [0; 16],
        frames: Vec::new(),
        returns: Vec::new(),
        compared: FxHashSet::default(),
        sets_statics: trial
            .patches
            .iter()
            .any(|patch| matches!(patch.to, Source::Static(_))),
        wrapped: 0,
        queued: Vec::new(),
        strays: Vec::new(),
    };
    original.trace(trial, limit, &mut |stepped| tracer.after(stepped));
    tracer.strays
}

/// Follows which object each address in a register came from.
struct Tracer<'a> {
    contract: &'a Contract<'a>,
    space: &'a Space,
    objects: [Option<Range<u32>>; 16],
    /// Before the instruction.
    registers: [u32; 16],
    frames: Vec<Range<u32>>,
    /// Where the open subroutines' return addresses are.
    returns: Vec<Range<u32>>,
    compared: FxHashSet<u32>,
    sets_statics: bool,
    /// The registers whose value comes from arithmetic that overflowed.
    wrapped: u16,
    /// The entries that have been put in a queue, and are still in it.
    queued: Vec<u32>,
    strays: Vec<Stray>,
}

impl Tracer<'_> {
    fn after(&mut self, stepped: Stepped) {
        let machine = stepped.machine;
        self.registers = *stepped.before;
        if let Some(step) = stepped.step {
            self.check(step, &stepped.watch.log, stepped.pc);
            self.check_queue(step, stepped);
            self.follow(step, machine.registers());
            self.note_mask(step, machine.registers());
            self.note_overflow(step, machine.psw());
            let top = machine.registers()[usize::from(SP)];
            self.returns.retain(|place| place.start >= top);
            if step.operation() == Operation::Subroutine {
                self.returns.push(top..top + 4);
            }
        }
        if self.frames.first().map(|frame| frame.start)
            != Some(machine.registers()[usize::from(FP)])
        {
            self.frames = frames(machine).collect();
        }
    }

    fn object_at(&self, pointer: Pointer) -> Range<u32> {
        let offsets = self.contract.object_around(pointer);
        self.space.address(Pointer(pointer.0, offsets.start))
            ..self.space.address(Pointer(pointer.0, offsets.end))
    }

    /// The object that an operand names or is based on.
    fn object_of(&self, operand: &Operand) -> Option<Range<u32>> {
        let named = operand
            .expression
            .as_ref()
            .and_then(|expression| first_label(&expression.tree));
        named
            .map(|pointer| self.object_at(pointer))
            .or_else(|| match operand.mode {
                Mode::Register(number)
                | Mode::Deferred(number)
                | Mode::Increment(number)
                | Mode::Decrement(number)
                | Mode::Displacement {
                    register: number, ..
                } => self.objects[usize::from(number)].clone(),
                _ => None,
            })
    }

    /// The address of an operand that is not deferred.
    fn address_of(&self, operand: &Operand) -> Option<u32> {
        let is_deferred = matches!(
            operand.mode,
            Mode::Displacement { deferred: true, .. } | Mode::Relative { deferred: true, .. }
        );
        let index = operand
            .index
            .map_or(0, |number| self.registers[usize::from(number)]);
        let base = self.base_of(operand).filter(|_| !is_deferred)?;
        Some(base.wrapping_add(index.wrapping_mul(operand.kind.data.size())))
    }

    /// Before any index or deferral.
    fn base_of(&self, operand: &Operand) -> Option<u32> {
        let value = || match *operand_value(operand)? {
            ObjectValue::Absolute(number) => Some(number as u32),
            ObjectValue::Relative { psect, offset } => Some(
                self.space
                    .address(Pointer(Region::Psect(psect as u16), offset)),
            ),
            _ => None,
        };
        let register = |number: u8| self.registers[usize::from(number)];
        match operand.mode {
            Mode::Deferred(number) | Mode::Increment(number) => Some(register(number)),
            Mode::Decrement(number) => {
                Some(register(number).wrapping_sub(operand.kind.data.size()))
            }
            Mode::Displacement {
                register: number, ..
            } => Some(register(number).wrapping_add(value()?)),
            Mode::Relative { .. } | Mode::Absolute | Mode::General => value(),
            _ => None,
        }
    }

    fn check(&mut self, step: &Step, log: &[Seen], pc: u32) {
        for seen in log {
            match *seen {
                Seen::Call(_) => self.compared.clear(),
                Seen::Compare { left, right, .. } if left != 0 && right != 0 => {
                    self.compared.extend([left as u32, right as u32])
                }
                Seen::Read(touch) | Seen::Write(touch)
                    if touch.pc == pc
                        && (self.wraps(step) || self.pushes_onto_buffer(step, touch)) =>
                {
                    self.note_stray(step, touch, false)
                }
                Seen::Read(touch) | Seen::Write(touch)
                    if touch.pc == pc && self.leaves_object(step, touch) =>
                {
                    self.note_stray(step, touch, self.is_data(touch))
                }
                _ => {}
            }
        }
    }

    /// Whether an index is so large that it comes round to its table again. Only our own C does the same.
    fn wraps(&self, step: &Step) -> bool {
        let overflows = |operand: &Operand| {
            let index = operand
                .index
                .map_or(0, |number| self.registers[usize::from(number)]);
            (index as i32)
                .checked_mul(operand.kind.data.size() as i32)
                .is_none()
        };
        let has_wrapped = (step.registers.indexes | step.registers.bases) & self.wrapped != 0;
        !self.contract.ours() && (has_wrapped || step.instruction.operands.iter().any(overflows))
    }

    /// To queue an entry twice tangles the links, which natural C need not do in the same way.
    fn check_queue(&mut self, step: &Step, Stepped { pc, machine, .. }: Stepped) {
        let link = |address: u32| Some(bits_of(machine.read(address, 4).ok()?) as u32);
        if step.operation() == Operation::RemoveQueue {
            self.queued.retain(|&entry| {
                link(entry).and_then(|next| link(next.wrapping_add(4))) == Some(entry)
            });
        }
        if step.operation() != Operation::InsertQueue || self.contract.ours() {
            return;
        }
        let operand = &step.instruction.operands[0];
        let deferred = || link(self.base_of(operand)?);
        if let Some(address) = self.address_of(operand).or_else(deferred) {
            if self.queued.contains(&address) {
                self.note_stray(
                    step,
                    Touch {
                        pc,
                        address,
                        length: 8,
                    },
                    false,
                );
            }
            self.queued.push(address);
        }
    }

    fn note_overflow(&mut self, step: &Step, psw: u16) {
        const OVERFLOW: u16 = 2;
        let (carries_on, overflowed) = (
            step.registers.reads & self.wrapped != 0,
            psw & OVERFLOW != 0,
        );
        let wraps = match step.operation() {
            Operation::Multiply | Operation::Shift => overflowed,
            Operation::Add => overflowed || carries_on,
            Operation::MoveAddress => self.wraps(step),
            _ => false,
        };
        let is_long = step
            .instruction
            .operands
            .last()
            .is_some_and(|result| result.kind.data.size() == 4);
        let results = step.registers.writes & !step.registers.stepped;
        self.wrapped = self.wrapped & !results | if wraps && is_long { results } else { 0 };
    }

    /// A stack in a buffer leaves frames and return addresses there, which are the C's own affair.
    fn pushes_onto_buffer(&self, step: &Step, touch: Touch) -> bool {
        let top = self.registers[usize::from(SP)];
        step.is_call() && self.space.slot(top).is_some() && touch.address < top
    }

    fn note_stray(&mut self, step: &Step, touch: Touch, into_data: bool) {
        let is_alike =
            |stray: &&mut Stray| stray.touch.pc == touch.pc && stray.into_data == into_data;
        if let Some(stray) = self.strays.iter_mut().find(is_alike) {
            stray.touch = touch;
            return;
        }
        let used = match touch.length {
            ..=16 => step.registers.indexes | step.registers.bases,
            _ => step.registers.reads,
        };
        let mut indexes = numbers(used & R0_TO_R11).map(|number| self.registers[number]);
        let checked = self.space.statics.contains(&touch.address)
            && indexes
                .any(|index| (1..0x1_0000).contains(&index) && self.compared.contains(&index));
        self.strays.push(Stray {
            touch,
            checked,
            into_data,
        });
    }

    /// Cutting an index down to some bits checks it as well as a compare does.
    fn note_mask(&mut self, step: &Step, after: &[u32; 16]) {
        if matches!(
            step.operation(),
            Operation::BitClear | Operation::ExtractField
        ) {
            let written = numbers(step.registers.writes & R0_TO_R11);
            self.compared.extend(written.map(|number| after[number]));
        }
    }

    fn is_data(&self, touch: Touch) -> bool {
        let code = &self.contract.code;
        // A longword may be read for the sake of its first byte.
        let last = touch.address
            + if touch.length > 4 {
                touch.length - 1
            } else {
                0
            };
        [touch.address, last]
            .into_iter()
            .filter_map(|address| self.space.location(address))
            .all(|at| {
                let before = code.steps[..code.steps_between(at, at.offset).end].last();
                let in_code =
                    before.is_some_and(|step| step.at.psect == at.psect && at < step.end());
                let is_paired = self.contract.statics.containing(Pointer::to(at)).is_some();
                is_paired
                    || !self.contract.ours()
                        && !in_code
                        && at.offset < code.assembly.module.psects[at.psect].size
            })
    }

    fn leaves_object(
        &self,
        step: &Step,
        Touch {
            address, length, ..
        }: Touch,
    ) -> bool {
        // The links of a self-relative queue are offsets, which can lead anywhere once they are made up.
        if self.sets_statics
            && self.space.statics.contains(&address)
            && matches!(
                step.operation(),
                Operation::InsertRelative | Operation::RemoveRelative
            )
        {
            let mut objects = step
                .instruction
                .operands
                .iter()
                .filter_map(|operand| self.object_of(operand));
            return !objects
                .any(|object| object.start <= address && address + length <= object.end);
        }
        let Some(pointer) = self
            .space
            .pointer(address)
            .filter(|pointer| pointer.buffer().is_none())
        else {
            // A local buffer ends where a frame or a return address starts.
            let is_field = step
                .instruction
                .operands
                .iter()
                .any(|operand| operand.kind.access == Access::Field);
            let by_pointer = is_field
                || step.registers.defers
                || (step.registers.indexes | step.registers.bases) & R0_TO_R11 != 0;
            let enters = |frame: &Range<u32>| {
                address + length > frame.start
                    && address < if by_pointer { frame.end } else { frame.start }
            };
            return self.frames.iter().chain(&self.returns).any(enters);
        };
        let operands = &step.instruction.operands;
        let own = operands
            .iter()
            .find(|operand| self.address_of(operand) == Some(address));
        // A bit field or an entry of a table lies some way from its operand.
        let base = || {
            operands
                .iter()
                .find(|operand| operand.kind.access == Access::Field)
        };
        let object = own
            .or_else(base)
            .and_then(|operand| self.object_of(operand))
            .unwrap_or_else(|| self.object_at(pointer));
        address < object.start || address + length > object.end
    }

    fn follow(&mut self, step: &Step, after: &[u32; 16]) {
        let gives_address = |operand: &&Operand| {
            operand.kind.access == Access::Address
                || operand.kind.access != Access::Write
                    && matches!(operand.mode, Mode::Register(_) | Mode::Immediate)
        };
        let sources: Vec<Range<u32>> = step
            .instruction
            .operands
            .iter()
            .filter(gives_address)
            .filter_map(|operand| self.object_of(operand))
            .collect();
        for number in (0..13).filter(|&number| after[number] != self.registers[number]) {
            let value = after[number];
            let stepped = self.objects[number]
                .clone()
                .filter(|_| step.registers.stepped >> number & 1 == 1);
            let source = sources
                .iter()
                .find(|object| (object.start..=object.end).contains(&value))
                .or(sources.first())
                .cloned();
            let pointer = self
                .space
                .pointer(value)
                .filter(|pointer| pointer.buffer().is_none());
            self.objects[number] = pointer.map(|pointer| {
                stepped
                    .or(source)
                    .unwrap_or_else(|| self.object_at(pointer))
            });
        }
    }
}

/// The label in an expression such as `TABLE-4`, whose value may lie in another object.
fn first_label(expression: &Expr) -> Option<Pointer> {
    match expression {
        Expr::Symbol(_, value) => location(value).map(Pointer::to),
        Expr::Binary(_, terms) if location(&expression.value()).is_some() => {
            terms.iter().find_map(first_label)
        }
        _ => None,
    }
}
