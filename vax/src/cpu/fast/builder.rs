//! Building a block: adding operations, and bringing operands to slots.
//!
//! A block runs on past conditional branches and follows unconditional ones, as far as a call, a
//! return, a computed jump or an instruction that it already holds.

use rustc_hash::FxHashMap;

use super::Style;
use super::chain::{Code, Handler, handler};
use super::handlers::compute::Shape;
use super::handlers::{control, data, hooks};
use super::lower::After;
use super::op::{Address, FIRST_CONSTANT, FIRST_TEMPORARY, Op, ZERO};
use crate::cpu::arithmetic::Bits;
use crate::cpu::decode::{Base, Instruction, Mode, Operand, Reference, fetch};
use crate::cpu::execute::frame::EntryMask;
use crate::cpu::state::{Cpu, Slot, State};
use crate::isa::{Access, Opcode};

/// The most instructions in a block.
pub const MAX_BLOCK: u8 = 64;

/// The slot of each constant that operations name, by its value and its count of longwords.
#[derive(Default)]
pub struct Constants {
    slots: FxHashMap<(Bits, Slot), Slot>,
    used: Slot,
}

impl Constants {
    /// There is still room for the two blocks that one run can add.
    pub fn are_full(&self) -> bool {
        self.used > 60_000
    }

    pub fn clear(&mut self) {
        self.slots.clear();
        self.used = 0;
    }
}

/// Where a result is computed, and the slot with the address that it must then be stored at.
#[derive(Clone, Copy)]
pub struct Output {
    pub slot: Slot,
    pub address: Option<Slot>,
    size: u32,
}

pub struct Builder<'a> {
    code: &'a mut Code,
    constants: &'a mut Constants,
    state: &'a mut State,
    style: Style,
    /// What the next operation starts from.
    template: Op,
    next_temporary: Slot,
    /// The last operation's shape, if it computes and completes the instruction before this one.
    pub fusable: Option<Shape>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(
        code: &'a mut Code,
        constants: &'a mut Constants,
        state: &'a mut State,
        style: Style,
    ) -> Self {
        let template = Op {
            run: handler!(control::decline),
            slots: [ZERO; _],
            at: Address::new(ZERO, 0),
            in_memory: false,
            target: 0,
            pc: 0,
            next: 0,
            opcode: Opcode::NOP,
            instructions_before: 0,
            instructions_after: 1,
            position: 0,
        };
        Self {
            code,
            constants,
            state,
            style,
            template,
            next_temporary: FIRST_TEMPORARY,
            fusable: None,
        }
    }

    /// Builds the block that starts at `pc`, and gives the index of its first operation.
    pub fn block(mut self, pc: u32) -> usize {
        let start = self.code.len();
        self.instructions(pc);
        start
    }

    fn instructions(&mut self, mut pc: u32) {
        let mut visited = Vec::new();
        let most = if self.style.single { 1 } else { MAX_BLOCK };
        let mut announcement = None;
        for count in 0..most {
            let instruction = self.fetch(pc, count == 0);
            if instruction.is_none() && count > 0 {
                break;
            }
            (self.template.pc, self.template.instructions_before) = (pc, count);
            self.template.instructions_after = count + 1;
            (self.template.position, self.next_temporary) = (0, FIRST_TEMPORARY);
            if self.style.observed {
                let at = *announcement.get_or_insert_with(|| self.announce_block());
                self.code.op_mut(at).target = pc;
            }
            let Some(instruction) = instruction else {
                self.decline();
                return;
            };
            (self.template.opcode, self.template.next) = (instruction.opcode, instruction.next);
            visited.push(pc);
            pc = instruction.next;
            match self.lower(&instruction) {
                After::Next => {}
                After::Conditional => announcement = None,
                After::Always(target) => {
                    (pc, announcement, self.fusable) = (target, None, None);
                    if visited.contains(&target) {
                        break;
                    }
                }
                After::Never => return,
            }
        }
        self.emit(handler!(control::branch), &[]).target = pc;
    }

    /// The mask of the procedure at `entry`, if it may be pre-decoded; it is then watched.
    pub fn entry_mask(&mut self, entry: u32) -> Option<EntryMask> {
        let mask = EntryMask::at(&mut Cpu::new(self.state, None, entry), entry).ok()?;
        (!self.state.gates.contains(entry) && self.state.memory.watch_code(entry, 2, false))
            .then_some(mask)
    }

    /// The instruction at `pc`, if it may be pre-decoded; its bytes are then watched.
    fn fetch(&mut self, pc: u32, is_first: bool) -> Option<Instruction> {
        let (Ok(instruction), None) = fetch(&self.state.memory, pc) else {
            return None;
        };
        let len = instruction.next - pc;
        (!self.state.gates.contains(pc) && self.state.memory.watch_code(pc, len, is_first))
            .then_some(instruction)
    }

    fn announce_block(&mut self) -> usize {
        self.emit(handler!(hooks::block), &[]);
        self.code.len() - 1
    }

    pub fn is_observed(&self) -> bool {
        self.style.observed
    }

    pub fn decline(&mut self) -> After {
        self.emit(handler!(control::decline), &[]);
        After::Never
    }

    pub fn emit(&mut self, run: Handler, slots: &[Slot]) -> &mut Op {
        let mut op = Op {
            run,
            ..self.template
        };
        op.slots[..slots.len()].copy_from_slice(slots);
        self.template.position += 1;
        self.fusable = None;
        self.code.push(op)
    }

    pub fn last_op(&mut self) -> &mut Op {
        self.code.op_mut(self.code.len() - 1)
    }

    /// Tells the observer, if there is one, of the access that the next operation makes.
    pub fn announce(&mut self, at: Address, size: u32, access: Access) {
        if self.style.observed {
            let size = self.constant(size.into(), 4);
            self.emit(hooks::access(access), &[size]).at = Address { step: 0, ..at };
        }
    }

    pub fn announce_comparison(&mut self, left: Slot, right: Slot) {
        if self.style.observed {
            self.emit(handler!(hooks::compare), &[left, right]);
        }
    }

    pub fn constant(&mut self, value: Bits, size: u32) -> Slot {
        let (constants, count) = (&mut *self.constants, size.div_ceil(4) as Slot);
        *constants.slots.entry((value, count)).or_insert_with(|| {
            let slot = FIRST_CONSTANT + constants.used;
            constants.used += count;
            self.state.slots.set(slot, size.max(4), value);
            slot
        })
    }

    pub fn temporary(&mut self) -> Slot {
        self.next_temporary += 4;
        self.next_temporary - 4
    }

    pub fn load(&mut self, at: Address, size: u32) -> Slot {
        let value = self.temporary();
        self.announce(at, size, Access::Read);
        self.emit(data::loader(size, at), &[value]).at = at;
        value
    }

    /// A new slot that gets the value of an address.
    pub fn resolve(&mut self, at: Address) -> Slot {
        let address = self.temporary();
        self.emit(handler!(data::resolve), &[address]).at = at;
        address
    }

    /// The address of a memory operand. If it is deferred, its pointer is loaded now.
    pub fn address(&mut self, reference: Reference, size: u32) -> Address {
        let step = if reference.deferred { 4 } else { size as i8 };
        let mut at = match reference.base {
            Base::Fixed(address) => Address::new(ZERO, address as i32),
            Base::Displacement(register, by) => Address::new(register.into(), by),
            Base::Increment(register) => Address::stepping(register.into(), step),
            Base::Decrement(register) => Address::stepping(register.into(), -step),
        };
        if reference.deferred {
            at = Address::new(self.load(at, 4), 0);
        }
        if let Some(index) = reference.index {
            if at.step != 0 {
                at = Address::new(self.resolve(at), 0);
            }
            (at.index, at.scale) = (index.into(), size as u8);
        }
        at
    }

    /// A slot with the value of the first operand, or its address if that is what it gives.
    /// The value stays right while the others are evaluated.
    pub fn input(&mut self, operands: &[Operand]) -> Slot {
        let (operand, later) = (&operands[0], &operands[1..]);
        let size = operand.size();
        match operand.mode {
            Mode::Constant(value) => self.constant(value, size),
            Mode::Register(register) => self.register(register, size, later),
            Mode::Memory(reference) => {
                let at = self.address(reference, size);
                match (operand.kind.access, at) {
                    (Access::Read, _) => self.load(at, size),
                    (_, at) if at.index != ZERO || at.step != 0 => self.resolve(at),
                    (_, at) if at.base == ZERO => self.constant((at.displacement as u32).into(), 4),
                    (_, at) if at.displacement == 0 => self.register(at.base as u8, 4, later),
                    (_, at) => self.resolve(at),
                }
            }
        }
    }

    /// Slots for the first `N` operands; those that there are not are zero.
    pub fn inputs<const N: usize>(&mut self, operands: &[Operand], count: usize) -> [Slot; N] {
        std::array::from_fn(|n| {
            if n < count {
                self.input(&operands[n..])
            } else {
                ZERO
            }
        })
    }

    /// A register itself, or a copy of it if a later operand steps it.
    fn register(&mut self, register: u8, size: u32, later: &[Operand]) -> Slot {
        let registers = register..register + size.div_ceil(4) as u8;
        let mut stepped = later.iter().filter_map(Operand::stepped_register);
        if !stepped.any(|stepped| registers.contains(&stepped)) {
            return register.into();
        }
        let copy = self.temporary();
        for (to, from) in (copy..).zip(registers) {
            self.emit(handler!(data::resolve), &[to]).at = Address::new(from.into(), 0);
        }
        copy
    }

    /// Makes ready an operand that is written or modified.
    pub fn output(&mut self, operand: &Operand) -> Output {
        let (size, access) = (operand.size(), operand.kind.access);
        let (slot, address) = match operand.mode {
            Mode::Memory(reference) => {
                let at = self.address(reference, size);
                let (slot, address) = (self.temporary(), self.temporary());
                self.announce(at, size, access);
                self.emit(data::locator(size, at), &[slot, address]).at = at;
                (slot, Some(address))
            }
            Mode::Register(register) => (register.into(), None),
            Mode::Constant(_) => unreachable!("only an operand that is read decodes as a constant"),
        };
        Output {
            slot,
            address,
            size,
        }
    }

    /// Stores a result that has been computed, if it belongs in memory.
    pub fn store(&mut self, output: Output) {
        if let Some(address) = output.address {
            self.emit(data::storer(output.size), &[output.slot, address]);
        }
    }
}
