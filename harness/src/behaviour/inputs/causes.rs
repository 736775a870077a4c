//! Follows inputs through a run, to the branches that they decide and the addresses that they form.
//!
//! This only steers the search, so it may be rough: each result depends on all that its instruction read.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use vaxeq_vax::isa::Operation;

use super::sort::Sort;
use super::survey::{Comparand, Input};
use crate::behaviour::code::{R0_TO_AP, Step, numbers};
use crate::behaviour::original::Touch;

const MOST_CAUSES: usize = 6;
/// How much of a long write is followed.
const LONGEST_WRITE: u32 = 256;

/// The inputs that a value came from, nearest first.
pub type Causes = SmallVec<[Input; 2]>;

/// One run of a conditional branch.
#[derive(Clone)]
pub struct Decision {
    pub step: usize,
    pub inputs: Causes,
    pub compared: Option<Comparand>,
}

/// An index into [`Tracker::sets`]. The first set is empty.
type SetId = usize;

#[derive(Clone, Copy)]
enum Origin {
    Computed(SetId),
    /// The byte this far into the set's first input, moved as it was.
    Copied(SetId, u32),
}

/// What an instruction did. The log has these before the block that holds the instruction.
enum Deed {
    Read(Touch, Option<Input>),
    Write(Touch),
    Compare(Comparand),
}

pub struct Tracker {
    sets: Vec<Causes>,
    registers: [SetId; 16],
    memory: FxHashMap<u32, Origin>,
    codes: (SetId, Option<Comparand>),
    /// The registers at each open CALL, and at each open PUSHR.
    saved: [Vec<[SetId; 16]>; 2],
    deeds: Vec<(u32, Deed)>,
    pub decisions: Vec<Decision>,
    /// What the last instruction took its addresses and operands from.
    pub last: Causes,
}

impl Tracker {
    pub fn new() -> Self {
        Self {
            sets: vec![Causes::new()],
            registers: [0; 16],
            memory: FxHashMap::default(),
            codes: (0, None),
            saved: Default::default(),
            deeds: Vec::new(),
            decisions: Vec::new(),
            last: Causes::new(),
        }
    }

    pub fn start_call(&mut self) {
        self.registers = [0; 16];
    }

    pub fn read(&mut self, touch: Touch, input: Option<Input>) {
        self.deeds.push((touch.pc, Deed::Read(touch, input)));
    }

    pub fn write(&mut self, touch: Touch) {
        self.deeds.push((touch.pc, Deed::Write(touch)));
    }

    pub fn compare(&mut self, pc: u32, compared: Comparand) {
        self.deeds.push((pc, Deed::Compare(compared)));
    }

    pub fn set_register(&mut self, number: u8, input: Input) {
        self.registers[usize::from(number)] = self.keep([input].into_iter().collect());
    }

    /// An external routine has returned, and set R0 and R1.
    pub fn leave_external(&mut self, called: bool) {
        self.deeds.clear();
        if called {
            self.saved[0].pop();
        }
        self.registers[..2].fill(0);
    }

    /// The condition codes come from R1, as an external subroutine leaves them.
    pub fn take_codes_from_r1(&mut self) {
        self.codes = (self.registers[1], None);
    }

    fn keep(&mut self, causes: Causes) -> SetId {
        if causes.is_empty() {
            return 0;
        }
        self.sets.push(causes);
        self.sets.len() - 1
    }

    fn stored(
        &self,
        Touch {
            address, length, ..
        }: Touch,
    ) -> Causes {
        match self.memory.get(&address) {
            None => Causes::new(),
            Some(&Origin::Computed(set)) => self.sets[set].clone(),
            Some(&Origin::Copied(set, offset)) => {
                let whole = self.sets[set][0];
                let is_start = offset == 0 && length == whole.size;
                let part = Input {
                    site: whole.site.plus(offset),
                    size: length,
                    sort: if length > 4 {
                        whole.sort
                    } else {
                        Sort::Integer
                    },
                    ..whole
                };
                [if is_start { whole } else { part }].into_iter().collect()
            }
        }
    }

    fn in_registers(&self, mask: u16) -> impl Iterator<Item = &Input> {
        numbers(mask & R0_TO_AP).flat_map(|number| &self.sets[self.registers[number]])
    }

    /// Follows the instruction at `pc`, which has this index.
    pub fn step(&mut self, index: usize, step: &Step, pc: u32) {
        let deeds: SmallVec<[_; 4]> = self.deeds.extract_if(.., |(at, _)| *at == pc).collect();
        let operation = step.operation();
        let (mut loaded, mut compared) = (Vec::new(), None);
        for (_, deed) in &deeds {
            match deed {
                Deed::Read(touch, input) => {
                    let causes = input.map_or_else(
                        || self.stored(*touch),
                        |input| [input].into_iter().collect(),
                    );
                    loaded.push((*touch, causes));
                }
                Deed::Compare(comparand) => compared = compared.or(Some(comparand.clone())),
                Deed::Write(_) => {}
            }
        }
        let used = step.registers;
        let direct = self.in_registers(used.reads & !used.bases);
        let operands = loaded.iter().rev().flat_map(|(_, causes)| causes);
        let is_number = |input: &&Input| input.value.number().is_some();
        let mut causes = distinct(
            operands
                .chain(direct)
                .chain(self.in_registers(used.bases).filter(is_number)),
        );
        if matches!(
            operation,
            Operation::MoveAddress | Operation::PushAddress | Operation::Probe
        ) {
            causes = distinct(causes.iter().chain(self.in_registers(used.bases)));
        }
        self.last = distinct(self.in_registers(used.bases).chain(&causes));
        if step.decides() {
            let (inputs, compared) = match operation {
                Operation::Branch => (self.sets[self.codes.0].clone(), self.codes.1.clone()),
                _ => (causes.clone(), compared.clone()),
            };
            self.decisions.push(Decision {
                step: index,
                inputs,
                compared,
            });
        }
        let result = self.keep(causes);
        let copies = matches!(
            operation,
            Operation::Move | Operation::MoveChars | Operation::Push
        );
        let source = loaded.pop().filter(|_| copies);
        for (_, deed) in &deeds {
            if let Deed::Write(touch) = deed {
                self.store(*touch, result, source.as_ref());
            }
        }
        self.settle_registers(step, result, compared);
    }

    fn store(&mut self, to: Touch, result: SetId, source: Option<&(Touch, Causes)>) {
        let is_input =
            |(from, causes): &&(Touch, Causes)| causes.len() == 1 && causes[0].size == from.length;
        let copied = source
            .filter(is_input)
            .map(|(from, causes)| (from.length, self.keep(causes.clone())));
        for offset in 0..to.length.min(LONGEST_WRITE) {
            let address = to.address.wrapping_add(offset);
            match copied {
                Some((length, set)) if offset < length => {
                    self.memory.insert(address, Origin::Copied(set, offset))
                }
                _ if result == 0 => self.memory.remove(&address),
                _ => self.memory.insert(address, Origin::Computed(result)),
            };
        }
    }

    fn settle_registers(&mut self, step: &Step, result: SetId, compared: Option<Comparand>) {
        use Operation::*;
        match step.operation() {
            Call => self.saved[0].push(self.registers),
            PushRegisters => self.saved[1].push(self.registers),
            Ret => self.restore(0, 0x1FFC),
            PopRegisters => self.restore(1, step.literals().next().unwrap_or(0) as u16),
            Branch | BranchOnBit | BranchOnLowBit | Jump | Subroutine | Rsb => {}
            _ => {
                let written = step.registers.writes & !step.registers.stepped;
                numbers(written & R0_TO_AP).for_each(|number| self.registers[number] = result);
                self.codes = (result, compared);
            }
        }
    }

    fn restore(&mut self, stack: usize, mask: u16) {
        if let Some(saved) = self.saved[stack].pop() {
            numbers(mask & R0_TO_AP).for_each(|number| self.registers[number] = saved[number]);
        }
    }
}

fn distinct<'a>(inputs: impl Iterator<Item = &'a Input>) -> Causes {
    let mut causes = Causes::new();
    for input in inputs {
        if causes.len() < MOST_CAUSES && causes.iter().all(|known| known.site != input.site) {
            causes.push(*input);
        }
    }
    causes
}
