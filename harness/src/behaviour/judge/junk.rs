//! Follows dead stack and parts of addresses through a run, to see whether they decide a branch.
//!
//! Replays with other junk and other addresses miss a test that few values pass, such as one for a blank.

use rustc_hash::FxHashSet;
use vaxeq_vax::asm::{Mode, Operand};
use vaxeq_vax::cpu::Machine;
use vaxeq_vax::isa::{Access, Operation, SP};

use crate::behaviour::code::{R0_TO_R11, Step, numbers};
use crate::behaviour::original::{Original, Ran, Seen, Stepped, Touch, Watch, bits_of};

/// A routine that takes more stack than this at once has set SP from something else.
const LARGEST_LOCALS: u32 = 1 << 16;

pub fn decides_a_branch(original: &mut Original, ran: &Ran) -> bool {
    let (mut junk, limit) = (Junk::default(), ran.record.instructions + 1);
    original.trace(&ran.trial, limit, &mut |stepped| junk.after(stepped));
    junk.has_decided
}

/// Where junk is. In doubt it is taken to be gone, so that the C is not excused.
#[derive(Default)]
struct Junk {
    memory: FxHashSet<u32>,
    /// A bit for each byte.
    registers: [u8; 16],
    codes: bool,
    has_decided: bool,
}

impl Junk {
    fn after(&mut self, stepped: Stepped) {
        let Stepped { machine, watch, .. } = stepped;
        let old_stack = stepped.before[usize::from(SP)];
        let (mut reads, mut writes, mut is_far) = (Vec::new(), Vec::new(), false);
        for seen in &watch.log {
            match seen {
                Seen::Call(_) => self.registers = [0; 16],
                Seen::External(_) => {
                    reads.clear();
                    (self.registers[0], self.registers[1], self.codes) = (0, 0, false);
                }
                Seen::Filled(touch) => self.store(*touch, |_| false),
                Seen::Read(touch) => reads.push(*touch),
                Seen::Write(touch) => writes.push(*touch),
                &Seen::Compare {
                    left,
                    right,
                    size: 4,
                    ..
                } => is_far |= watch.orders_by_distance([left as u32, right as u32]),
                _ => {}
            }
        }
        let now = machine.registers()[usize::from(SP)];
        if old_stack.saturating_sub(now) <= LARGEST_LOCALS {
            self.memory.extend(now..old_stack);
        }
        if let Some(step) = stepped.step {
            let loaded = reads
                .iter()
                .rev()
                .flat_map(|touch| self.load(step, *touch, machine, watch));
            let part = (is_far || tests_part_of_register(step, machine, watch)).then_some(true);
            self.follow(step, loaded.chain(part).collect(), &writes);
        }
    }

    /// For each byte that is read, whether it is junk.
    fn load(&self, step: &Step, touch: Touch, machine: &Machine, watch: &Watch) -> Vec<bool> {
        let operation = step.operation();
        let is_whole = |start: u32| {
            let offset = start.wrapping_sub(touch.address);
            match operation {
                Operation::MoveChars => offset.saturating_add(4) <= touch.length,
                Operation::BitTest | Operation::BranchOnBit => !tests_changing_bits(step),
                _ => {
                    matches!(touch.length, 4 | 8 | 16)
                        && offset < touch.length
                        && offset.is_multiple_of(4)
                }
            }
        };
        let starts_cut_address = |start| {
            !is_whole(start) && watch.is_in_use(machine.read(start, 4).map_or(0, bits_of) as u32)
        };
        let is_junk = |address: u32| {
            self.memory.contains(&address)
                || (address.saturating_sub(3)..=address).any(starts_cut_address)
        };
        (touch.address..u32::MAX)
            .take(touch.length as usize)
            .map(is_junk)
            .collect()
    }

    fn store(&mut self, to: Touch, is_junk: impl Fn(u32) -> bool) {
        for offset in 0..to.length {
            match is_junk(offset) {
                true => self.memory.insert(to.address.wrapping_add(offset)),
                false => self.memory.remove(&to.address.wrapping_add(offset)),
            };
        }
    }

    /// For each byte that the instruction takes from registers as data, whether it is junk.
    fn in_registers(&self, step: &Step) -> impl Iterator<Item = bool> {
        let operands = step.instruction.operands.iter();
        operands
            .filter(|operand| matches!(operand.kind.access, Access::Read | Access::Modify))
            .flat_map(move |operand| {
                let (first, size) = match operand.mode {
                    Mode::Register(number) => {
                        (usize::from(number), operand.kind.data.size() as usize)
                    }
                    _ => (0, 0),
                };
                (0..size)
                    .map(move |byte| self.registers[(first + byte / 4) % 16] >> (byte % 4) & 1 == 1)
            })
    }

    fn follow(&mut self, step: &Step, mut bytes: Vec<bool>, writes: &[Touch]) {
        use Operation::*;
        let operation = step.operation();
        match operation {
            Call | Ret | Rsb | PushRegisters | PopRegisters => bytes.clear(),
            _ => bytes.extend(self.in_registers(step)),
        }
        let any = bytes.contains(&true);
        self.has_decided |= match operation {
            Branch => self.codes,
            BranchOnLowBit => bytes.first() == Some(&true),
            _ => any && step.decides(),
        };
        let copies = matches!(operation, Move | Push | ZeroExtend | MoveChars);
        let result = |offset: u32| {
            if copies {
                bytes.get(offset as usize) == Some(&true)
            } else {
                any
            }
        };
        writes.iter().for_each(|touch| self.store(*touch, result));
        if !step.decides() && !matches!(operation, Jump | Subroutine | Rsb) {
            self.codes = any && operation != MoveChars;
        }
        if matches!(operation, Ret | PopRegisters) {
            self.registers[if operation == Ret { 2 } else { 0 }..].fill(0);
        }
        let mut implied = step.registers.writes & !step.registers.stepped;
        for operand in &step.instruction.operands {
            if let (Mode::Register(first), Access::Write | Access::Modify) =
                (operand.mode, operand.kind.access)
            {
                for byte in 0..operand.kind.data.size() {
                    let number = (usize::from(first) + byte as usize / 4) % 16;
                    self.registers[number] = self.registers[number] & !(1 << (byte % 4))
                        | u8::from(result(byte)) << (byte % 4);
                    implied &= !(1 << number);
                }
            }
        }
        for number in numbers(implied & R0_TO_R11) {
            self.registers[number] = if any && !copies { 0xF } else { 0 };
        }
    }
}

fn tests_part_of_register(step: &Step, machine: &Machine, watch: &Watch) -> bool {
    let holds_address = |operand: &Operand| matches!(operand.mode, Mode::Register(number) if watch.is_in_use(machine.registers()[usize::from(number)]));
    tests_changing_bits(step) && step.instruction.operands.iter().any(holds_address)
}

/// Whether it tests bits of an address other than its sign and alignment, which the C's has too.
fn tests_changing_bits(step: &Step) -> bool {
    const KEPT: u32 = 0x8000_000F;
    let literal = step.literals().next();
    match step.operation() {
        Operation::BitTest => literal.is_none_or(|mask| mask & !KEPT != 0),
        Operation::BranchOnBit => literal.is_none_or(|bit| KEPT >> (bit % 32) & 1 == 0),
        _ => false,
    }
}
