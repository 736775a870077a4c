//! Reads a run's log for what the original took as input, and what it compared.

mod origin;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::isa::{AP, Operation};

use super::causes::Tracker;
use super::globals::Globals;
use super::site::Site;
use super::sort::{Sort, sort};
use crate::behaviour::code::{R0_TO_AP, R0_TO_R11, Step, numbers};
use crate::behaviour::contract::Contract;
use crate::behaviour::original::{Original, Record, Seen, Target, Touch};
use crate::behaviour::trial::{Buffer, Patch, Pointer, Source, Trial, Value};
use crate::pair::Style;

const MOST_INPUTS: usize = 400;
const MOST_COMPARES: usize = 200;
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
    /// One that the trial always sets, whatever reads it.
    fn longword(site: Site, value: Value) -> Self {
        Self {
            site,
            size: 4,
            sort: Sort::Integer,
            value,
            pc: 0,
            unset: false,
        }
    }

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
    /// It read global data that are not taken for inputs.
    pub trusts_globals: bool,
}

struct Surveyor<'a> {
    contract: &'a Contract<'a>,
    original: &'a Original<'a>,
    trial: &'a Trial,
    record: &'a Record,
    globals: &'a Globals,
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
        globals: &Globals,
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
                    self.add(Input::longword(
                        Site::Argument {
                            call,
                            offset: 4 * index,
                        },
                        value,
                    ));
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
            let input = Input::longword(site, self.value(bits, 4));
            self.add(input);
            self.track(|tracker| tracker.set_register(offset as u8 / 4, input));
        }
        for target in &self.record.targets[event.targets.clone()] {
            self.output_of_external(target);
        }
        if !event.called {
            self.track(Tracker::take_codes_from_r1);
        }
        self.settled |= 0b11;
    }

    /// A known output is an input even if the original only hands it to another external.
    fn output_of_external(&mut self, target: &Target) {
        let shape = &self.contract.shapes[target.shape];
        let room = if target.most.is_some() {
            2
        } else {
            target.writable.min(target.certain as u32)
        };
        let fits = |&length: &u32| length <= room && shape.part_at(0, length).is_some();
        if let Some(length) = [4, 2, 1]
            .into_iter()
            .find(fits)
            .filter(|_| target.is_output)
        {
            self.read(Touch {
                pc: 0,
                address: target.address,
                length,
            });
        }
    }

    fn block(&mut self, first: u32, last: u32) {
        let (code, space) = (&self.contract.code, self.original.space);
        let interface = &self.contract.interfaces[self.trial.calls[self.call].routine];
        let given = if interface.is_procedure() {
            R0_TO_R11
        } else {
            R0_TO_AP
        };
        for index in space.steps(code, first, last) {
            let step = &code.steps[index];
            let fresh = step.registers.reads & !self.settled & given;
            self.settled |= step.registers.reads | step.registers.writes;
            let saved = interface.reach.restored & step.registers.pushes;
            self.survey.registers |= fresh & !saved;
            numbers(fresh).for_each(|number| self.read_register(step, number as u8));
            self.track(|tracker| tracker.step(index, step, space.address_of(step.at)));
        }
    }

    fn read_register(&mut self, step: &Step, number: u8) {
        let (call, given) = (self.call, self.trial.calls[self.call].register(number));
        let interface = &self.contract.interfaces[self.trial.calls[call].routine];
        // A register is no input to a procedure in natural C, and stays junk.
        if interface.is_natural() && interface.is_procedure() && given.is_none() {
            return;
        }
        let input = Input {
            site: Site::Register { call, number },
            size: 4,
            sort: match sort(step, 4) {
                float @ Sort::Float(_) => float,
                _ => Sort::Integer,
            },
            value: match number {
                AP => given.unwrap_or(Value::Number(0)),
                _ => self.trial.register(call, number),
            },
            pc: self.original.space.address_of(step.at),
            unset: number != AP,
        };
        self.add(input);
        self.track(|tracker| tracker.set_register(number, input));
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
}
