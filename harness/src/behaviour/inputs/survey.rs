//! Reads a run's log for what the original took as input, and what it compared.

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::isa::{AP, Operation};

use super::causes::Tracker;
use super::site::Site;
use super::sort::{Sort, sort};
use crate::behaviour::contract::Contract;
use crate::behaviour::original::{Original, Record, Seen, Target, Touch, bits_of};
use crate::behaviour::trial::{
    Buffer, Occasion, Patch, Pointer, Region, Source, Trial, Value, mask,
};
use crate::pair::Style;

const MOST_INPUTS: usize = 400;
const MOST_COMPARES: usize = 200;
/// How many of the latest targets of external calls a read is looked for in.
const RECENT_TARGETS: usize = 32;

#[derive(Clone, Copy, Debug)]
pub struct Input {
    pub site: Site,
    pub size: u32,
    pub sort: Sort,
    /// Of its first four bytes.
    pub value: Value,
    /// The instruction that read it, or zero.
    pub pc: u32,
    /// Unless the trial sets it, it is junk.
    pub unset: bool,
}

impl Input {
    pub fn takes(&self, patch: &Patch) -> bool {
        let Site::Patch { to, offset } = self.site else {
            return false;
        };
        to == patch.to
            && offset < patch.offset + i32::from(patch.size)
            && patch.offset < offset + self.size as i32
    }
}

/// The two sides of a compare.
#[derive(Clone)]
pub enum Comparand {
    /// With their size.
    Numbers([u64; 2], u32),
    Strings([Vec<u8>; 2]),
}

#[derive(Clone, Default)]
pub struct Survey {
    /// In the order that they were first read.
    pub inputs: Vec<Input>,
    /// No input is missing for want of room.
    pub is_whole: bool,
    pub compares: Vec<([u64; 2], u32)>,
    pub strings: Vec<[Vec<u8>; 2]>,
    /// The registers that the last call read before it set them, other than to save them.
    pub registers: u16,
}

struct Surveyor<'a> {
    contract: &'a Contract<'a>,
    original: &'a Original<'a>,
    trial: &'a Trial,
    record: &'a Record,
    /// Whether paired global data count as inputs. All data do for our own C, and external data always.
    globals: bool,
    survey: Survey,
    tracker: Option<&'a mut Tracker>,
    known: FxHashSet<(Site, u32)>,
    call: usize,
    events: usize,
    /// The registers that the call has set or read.
    settled: u16,
    /// How many external calls there had been when each address was last written.
    written: FxHashMap<u32, usize>,
    /// The run of single bytes that the last reads made up.
    run: Option<Input>,
}

impl Survey {
    /// `original` has just run the trial with its log on, and is left as it was before the first call.
    pub fn take(
        contract: &Contract,
        original: &mut Original,
        trial: &Trial,
        record: &Record,
        globals: bool,
        tracker: Option<&mut Tracker>,
    ) -> Self {
        let log = std::mem::take(&mut original.watch.log);
        let has_room = log.len() < super::LONGEST_LOG;
        original.load_inputs(trial);
        let (survey, known, written) = Default::default();
        let mut surveyor = Surveyor {
            contract,
            original,
            trial,
            record,
            globals,
            survey,
            tracker,
            known,
            call: 0,
            events: 0,
            settled: 0,
            written,
            run: None,
        };
        log.into_iter().for_each(|seen| surveyor.see(seen));
        surveyor.end_run();
        surveyor.survey.is_whole = has_room && surveyor.known.len() < MOST_INPUTS;
        surveyor.survey
    }
}

impl Surveyor<'_> {
    fn track(&mut self, follow: impl FnOnce(&mut Tracker)) {
        self.tracker.as_deref_mut().map(follow);
    }

    fn see(&mut self, seen: Seen) {
        self.track(|tracker| match &seen {
            Seen::Call(_) => tracker.start_call(),
            Seen::Write(touch) => tracker.write(*touch),
            &Seen::Compare {
                pc,
                left,
                right,
                size,
            } => tracker.compare(pc, Comparand::Numbers([left, right], size)),
            Seen::Strings { pc, pair } => tracker.compare(*pc, Comparand::Strings(pair.clone())),
            _ => {}
        });
        let survey = &mut self.survey;
        match seen {
            Seen::Call(call) => {
                (self.call, self.settled, survey.registers) = (call, 0, 0);
                for (index, &value) in self.trial.calls[call].arguments.iter().enumerate() {
                    self.add(Input {
                        site: Site::Argument {
                            call,
                            offset: 4 * index,
                        },
                        size: 4,
                        sort: Sort::Integer,
                        value,
                        pc: 0,
                        unset: false,
                    });
                }
            }
            Seen::External(event) => self.external(event),
            Seen::Block { first, last } => self.block(first, last),
            Seen::Read(touch) => self.read(touch),
            Seen::Write(touch) => self.written.extend(
                (touch.address..u32::MAX)
                    .take(touch.length.min(512) as usize)
                    .map(|address| (address, self.events)),
            ),
            Seen::Compare {
                left, right, size, ..
            } if survey.compares.len() < MOST_COMPARES
                && !survey.compares.contains(&([left, right], size)) =>
            {
                survey.compares.push(([left, right], size));
            }
            Seen::Strings { pair, .. } if survey.strings.len() < MOST_COMPARES => {
                survey.strings.push(pair)
            }
            _ => {}
        }
    }

    fn add(&mut self, input: Input) {
        let is_new = self.known.insert((input.site, input.size));
        let inputs = &mut self.survey.inputs;
        if is_new && inputs.len() < MOST_INPUTS {
            inputs.push(input);
        } else if is_new {
            // The end of a long run matters as much as its start.
            inputs[MOST_INPUTS / 2 + self.known.len() % (MOST_INPUTS / 2)] = input;
        } else if let Some(first) = inputs
            .iter_mut()
            .rev()
            .take(64)
            .find(|each| each.site == input.site && each.size == input.size)
        {
            *first = Input {
                value: first.value,
                sort: if input.sort == Sort::Integer {
                    first.sort
                } else {
                    input.sort
                },
                ..input
            };
        }
    }

    fn value(&self, bits: u32, size: u32) -> Value {
        // A number can fall by chance in the wide space that is kept for buffers.
        let is_there = |pointer: &Pointer| {
            let near = |buffer: &Buffer| {
                (buffer.extent().start - 64..buffer.extent().end + 64).contains(&pointer.1)
            };
            size >= 4
                && pointer
                    .buffer()
                    .is_none_or(|index| self.trial.buffers.get(index).is_some_and(near))
        };
        self.original
            .space
            .pointer(bits)
            .filter(is_there)
            .map_or(Value::Number(bits), Value::Pointer)
    }

    fn external(&mut self, index: usize) {
        self.events = index + 1;
        let event = &self.record.events[index];
        let external = &self.contract.externals[usize::from(event.occasion.external)];
        let count = match external.style {
            _ if !event.returns => 0,
            Style::Natural => external
                .result
                .map_or(1, |scalar| scalar.vax_size as usize / 4),
            _ => 2,
        };
        self.track(|tracker| tracker.leave_external(event.called));
        for (&bits, offset) in event.answer.iter().zip([0, 4]).take(count) {
            let site = Site::Patch {
                to: Source::Answer(event.occasion),
                offset,
            };
            let input = Input {
                site,
                size: 4,
                sort: Sort::Integer,
                value: self.value(bits, 4),
                pc: 0,
                unset: false,
            };
            self.add(input);
            self.track(|tracker| tracker.set_register(offset as u8 / 4, input));
        }
        if !event.called {
            self.track(Tracker::take_codes_from_r1);
        }
        self.settled |= 0b11;
    }

    fn block(&mut self, first: u32, last: u32) {
        let (code, space) = (&self.contract.code, self.original.space);

        let call = &self.trial.calls[self.call];
        let interface = &self.contract.interfaces[call.routine];
        for index in space.steps(code, first, last) {
            let step = &code.steps[index];
            let mut fresh = step.registers.reads
                & !self.settled
                & if interface.is_procedure() {
                    0x0FFF
                } else {
                    0x1FFF
                };
            self.settled |= step.registers.reads | step.registers.writes;
            let saved = interface.reach.restored & step.registers.pushes;
            self.survey.registers |= fresh & !saved;
            while fresh != 0 {
                let number = fresh.trailing_zeros() as u8;
                fresh &= fresh - 1;
                // A register is no input to a procedure in natural C, and stays junk.
                if !interface.is_natural()
                    || !interface.is_procedure()
                    || call.register(number).is_some()
                {
                    let unset = if number == 12 {
                        0
                    } else {
                        self.trial.junk_register(self.call, number)
                    };
                    let (site, value) = (
                        Site::Register {
                            call: self.call,
                            number,
                        },
                        call.register(number).unwrap_or(Value::Number(unset)),
                    );
                    let input = Input {
                        site,
                        size: 4,
                        sort: Some(sort(step, 4))
                            .filter(|sort| matches!(sort, Sort::Float(_)))
                            .unwrap_or(Sort::Integer),
                        value,
                        pc: space.address_of(step.at),
                        unset: number < 12,
                    };
                    self.add(input);
                    self.track(|tracker| tracker.set_register(number, input));
                }
            }
            self.track(|tracker| tracker.step(index, step, space.address_of(step.at)));
        }
    }

    fn read(&mut self, mut touch: Touch) {
        let step = self.original.step(touch.pc);
        // BLBS reads a longword of what is often a byte.
        if step.is_some_and(|step| {
            step.operation() == Operation::BranchOnLowBit
                && self.original.space.statics.contains(&touch.address)
                && !step.registers.defers
        }) {
            touch.length = 1;
        }
        let Some((site, bits)) = self.site(touch).filter(|_| touch.length > 0) else {
            return self.track(|tracker| tracker.read(touch, None));
        };
        let sort = step.map_or(Sort::Integer, |step| sort(step, touch.length));
        let input = Input {
            site,
            size: touch.length,
            sort,
            value: self.value(bits, touch.length),
            pc: touch.pc,
            unset: self.original.space.stack().contains(&touch.address),
        };
        self.add(input);
        self.track(|tracker| tracker.read(touch, Some(input)));
        match &mut self.run {
            Some(run) if input.size == 1 && run.site.plus(run.size) == site => run.size += 1,
            Some(run) if input.size == 1 && run.site.plus(run.size - 1) == site => {}
            _ if input.size == 1 => {
                self.end_run();
                self.run = Some(Input {
                    sort: Sort::Text,
                    ..input
                });
            }
            _ => {}
        }
        if matches!(input.size, 8 | 16) && sort == Sort::Integer {
            self.add(Input { size: 4, ..input });
            (4..input.size).step_by(4).for_each(|offset| {
                self.read(Touch {
                    address: touch.address + offset,
                    length: 4,
                    ..touch
                })
            });
        }
    }

    fn end_run(&mut self) {
        if let Some(run) = self.run.take().filter(|run| run.size > 1) {
            self.add(run);
        }
    }

    /// The input that a read takes, and its first bytes.
    fn site(
        &self,
        Touch {
            address, length, ..
        }: Touch,
    ) -> Option<(Site, u32)> {
        let space = self.original.space;
        let written = self.written.get(&address).copied();
        if let Some((occasion, target)) = self.output(address, length, written) {
            let (to, offset) = (target.source(occasion), (address - target.address) as i32);
            let patch = self
                .trial
                .patches
                .iter()
                .find(|patch| patch.to == to && patch.offset == offset);
            let before = self
                .record
                .slice(&target.bytes)
                .get(offset as usize..)
                .unwrap_or_default();
            let bits = patch.map_or(bits_of(before) as u32, |patch| space.bits(patch.value));
            return Some((Site::Patch { to, offset }, bits & mask(length)));
        }
        let arguments = &self.trial.calls[self.call].arguments;
        let list = space.stack_top - 4 * arguments.len() as u32..space.stack_top;
        if list.contains(&address) {
            let offset = (address - list.start) as usize;
            let bits = space.bits(arguments[offset / 4]) >> (8 * (offset % 4)) & mask(length);
            return Some((
                Site::Argument {
                    call: self.call,
                    offset,
                },
                bits,
            ));
        }
        if length == 4 && written.is_none() && Some(address) == self.callers_ap(list.start) {
            let (call, number) = (self.call, AP);
            let bits = self.trial.calls[call]
                .register(number)
                .map_or(0, |value| space.bits(value));
            return Some((Site::Register { call, number }, bits));
        }
        let pointer = space.pointer(address).filter(|_| written.is_none())?;
        let site = match pointer.0 {
            Region::Buffer(index) if usize::from(index) < self.trial.buffers.len() => {
                Site::Buffer {
                    index: index.into(),
                    offset: pointer.1,
                }
            }
            region => self.can_set(pointer, length).then_some(Site::Patch {
                to: Source::Static(region),
                offset: pointer.1,
            })?,
        };
        Some((
            site,
            bits_of(self.original.bytes(address, length.min(4))) as u32,
        ))
    }

    /// Where a procedure's frame has its caller's AP, for one that counts its caller's arguments.
    fn callers_ap(&self, first_argument: u32) -> Option<u32> {
        let interface = &self.contract.interfaces[self.trial.calls[self.call].routine];
        let mask = bits_of(
            self.original
                .bytes(self.original.space.address_of(interface.routine.at), 2),
        );
        let after_ap = 4 * (3 + (mask & 0xFFF).count_ones() + 1);
        (self.contract.ours() && interface.is_procedure()).then(|| first_argument - after_ap)
    }

    /// The latest external call that could have stored these bytes since the original did.
    fn output(
        &self,
        address: u32,
        length: u32,
        written: Option<usize>,
    ) -> Option<(Occasion, &Target)> {
        let events = self.record.events[..self.events]
            .iter()
            .skip(written.unwrap_or(0))
            .rev();
        let targets = events.flat_map(|event| {
            self.record.targets[event.targets.clone()]
                .iter()
                .map(|target| (event.occasion, target))
        });
        targets.take(RECENT_TARGETS).find(|(_, target)| {
            let offset = address.wrapping_sub(target.address);
            offset < target.writable
                && length.min(4) <= target.widest
                && self.contract.shapes[target.shape]
                    .part_at(offset as i32, length.min(4))
                    .is_some()
        })
    }

    fn can_set(&self, pointer: Pointer, length: u32) -> bool {
        let statics = &self.contract.statics;
        let is_global = statics
            .containing(pointer)
            .is_some_and(|index| statics.mappings[index].global);
        let is_open = self.contract.ours()
            || matches!(pointer.0, Region::External(_))
            || self.globals && is_global;
        is_open && statics.is_writable(pointer, length)
    }
}
