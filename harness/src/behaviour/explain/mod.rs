//! Puts a trial's differences into words.

mod input;
mod names;

use std::ops::Range;

use vaxeq_vax::cpu::float;
use vaxeq_vax::isa::Opcode;

use super::condition::extend;
use super::contract::{Contract, Kind as ScalarKind, Scalar};
use super::judge::{Deed, Difference, Mismatch, Spot};
use super::original::{Original, Record, Seen, Touch, bits_of};
use super::port::{Death, Placed, Ran};
use super::trial::{Pointer, Region};
use crate::report::{Finding, Kind, Value};
use names::{Names, generalise};

/// How many of one trial's differences are shown.
const MOST_SHOWN: usize = 6;
const MOST_BYTES_SHOWN: usize = 48;
const LONGEST_LOG: usize = 4_000_000;

/// Differences that probably have one cause.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Class {
    pub routine: usize,
    pub kind: Kind,
    pub symbol: String,
    pub death: Option<Death>,
}

pub struct Explanation {
    /// The first is the one that its class is named for.
    pub findings: Vec<Finding>,
    /// The instruction that gave the first its value on the VAX.
    pub writer: Option<usize>,
}

impl Class {
    pub fn is_hang(&self) -> bool {
        self.death == Some(Death::Hung)
    }

    pub fn of(contract: &Contract, ran: &Ran, difference: &Difference) -> Self {
        let routine = ran.trial.calls[ran.trial.last_call()].routine;
        let (kind, symbol) = subject(&Names::new(contract, ran), difference);
        let death = match difference {
            // A sanitizer's message may quote the input.
            Difference::Died(Death::Sanitizer(message)) => {
                Some(Death::Sanitizer(message.split(": ").take(2).collect()))
            }
            Difference::Died(death) => Some(death.clone()),
            _ => None,
        };
        Self {
            routine,
            kind,
            symbol: generalise(&symbol),
            death,
        }
    }
}

pub fn general_name(contract: &Contract, ran: &Ran, mismatch: &Mismatch) -> String {
    generalise(&Names::new(contract, ran).spot(mismatch.spot, mismatch.offset))
}

pub fn input(contract: &Contract, ran: &Ran) -> Vec<String> {
    input::lines(&Names::new(contract, ran))
}

/// What kind of difference it is, and in what.
fn subject(names: &Names, difference: &Difference) -> (Kind, String) {
    let Ran { trial, .. } = names.ran;
    match difference {
        Difference::Value(Mismatch { spot, offset, .. }) => {
            let kind = match spot {
                Spot::Result { .. } | Spot::Register { .. } => Kind::Register,
                Spot::Buffer(_) | Spot::Static(_) => Kind::Memory,
                Spot::Argument { .. } | Spot::Given { .. } | Spot::Target(_) => Kind::Call,
            };
            (kind, names.spot(*spot, *offset))
        }
        Difference::Course {
            vax: Deed::Calls { external, .. },
            ..
        }
        | Difference::Course {
            c: Deed::Calls { external, .. },
            ..
        } => {
            let ends_process = matches!(
                names.external(*external),
                "exit" | "_exit" | "_Exit" | "quick_exit" | "__assert_fail"
            );
            (
                if ends_process {
                    Kind::Outcome
                } else {
                    Kind::Call
                },
                names.external(*external).to_owned(),
            )
        }
        Difference::Guard { buffer, .. } => {
            (Kind::Memory, format!("outside {}", names.buffers[*buffer]))
        }
        Difference::Overrun { object } => (Kind::Memory, format!("outside {object}")),
        Difference::Course { .. } | Difference::Died(_) => (
            Kind::Outcome,
            names.contract.interfaces[trial.calls[trial.last_call()].routine]
                .routine
                .name
                .clone(),
        ),
    }
}

pub fn differences(
    contract: &Contract,
    original: &mut Original,
    ran: &Ran,
    placed: Option<Placed>,
    all: &[Difference],
) -> Explanation {
    original.watch.log_room = LONGEST_LOG;
    let _ = original.run(
        &ran.trial,
        ran.record.instructions + 1,
        &mut Record::default(),
    );
    original.watch.log_room = 0;
    let explainer = Explainer {
        names: Names::new(contract, ran),
        original,
        placed,
        all,
    };
    let mut findings: Vec<Finding> = Vec::new();
    let mut shown: Vec<(Spot, Range<i32>)> = Vec::new();
    for difference in all {
        let mut finding = match difference {
            _ if findings.len() == MOST_SHOWN => break,
            Difference::Value(each)
                if shown
                    .iter()
                    .any(|(spot, extent)| *spot == each.spot && extent.contains(&each.offset)) =>
            {
                continue;
            }
            Difference::Value(mismatch) => {
                shown.push((mismatch.spot, explainer.extent(mismatch)));
                explainer.value(mismatch, shown[shown.len() - 1].1.clone())
            }
            other => explainer.other(other),
        };
        finding.kind = subject(&explainer.names, difference).0;
        if findings
            .iter()
            .all(|earlier| earlier.message != finding.message)
        {
            findings.push(finding);
        }
    }
    Explanation {
        writer: explainer.writer(&all[0]),
        findings,
    }
}

struct Explainer<'a> {
    names: Names<'a>,
    /// It has just run the trial, with its log on.
    original: &'a Original<'a>,
    placed: Option<Placed<'a>>,
    all: &'a [Difference],
}

impl Explainer<'_> {
    fn address(&self, spot: Spot, offset: i32) -> Option<u32> {
        spot.address(
            self.names.contract,
            self.original.space,
            self.names.ran,
            offset,
        )
    }

    /// The log as far as the moment at which a spot is compared.
    fn log_until(&self, spot: Spot) -> &[Seen] {
        let (log, events) = (&self.original.watch.log, &self.names.ran.record.events);
        let is_end = |seen: &Seen| match (spot, seen) {
            (Spot::Result { call } | Spot::Register { call, .. }, &Seen::Call(next)) => next > call,
            (Spot::Argument { event, .. } | Spot::Given { event, .. }, &Seen::External(each)) => {
                each == event
            }
            (Spot::Target(target), &Seen::External(each)) => events[each].targets.contains(&target),
            _ => false,
        };
        &log[..log.iter().position(is_end).unwrap_or(log.len())]
    }

    fn last_write(&self, mismatch: &Mismatch) -> Option<Touch> {
        let address = self.address(mismatch.spot, mismatch.offset)?;
        self.log_until(mismatch.spot)
            .iter()
            .rev()
            .find_map(|seen| match *seen {
                Seen::Write(touch)
                    if (touch.address..touch.address + touch.length).contains(&address) =>
                {
                    Some(touch)
                }
                _ => None,
            })
    }

    /// The instruction that wrote a value, or that made the call or return which the C did not.
    fn writer(&self, difference: &Difference) -> Option<usize> {
        let code = &self.names.contract.code;
        let (spot, register) = match *difference {
            Difference::Value(Mismatch {
                spot: spot @ Spot::Result { .. },
                ..
            }) => (spot, Some(0)),
            Difference::Value(Mismatch {
                spot: spot @ (Spot::Register { number, .. } | Spot::Given { number, .. }),
                ..
            }) => (spot, Some(number).filter(|&number| number < 12)),
            Difference::Value(Mismatch {
                spot: spot @ Spot::Argument { .. },
                ..
            }) => (spot, None),
            Difference::Value(mismatch) => {
                return self.original.step_at(self.last_write(&mismatch)?.pc);
            }
            Difference::Course { events, .. } => (
                Spot::Given {
                    event: events,
                    number: 0,
                },
                None,
            ),
            _ => return None,
        };
        let mut steps =
            self.log_until(spot)
                .iter()
                .rev()
                .flat_map(|seen| match (seen, self.original.space) {
                    (&Seen::Block { first, last }, space) => space
                        .location(first)
                        .map_or(0..0, |start| {
                            code.steps_between(start, start.offset + (last - first))
                        })
                        .rev(),
                    _ => (0..0).rev(),
                });
        // A call of a routine of the module's own only passes on what that one wrote.
        let writes = |&step: &usize| {
            register.is_none_or(|number| {
                code.steps[step].registers.writes >> number & 1 == 1
                    || code.steps[step].instruction.opcode == Opcode::POPR
            })
        };
        steps.find(writes)
    }

    /// The whole of the value that a differing byte is part of.
    fn extent(&self, mismatch: &Mismatch) -> Range<i32> {
        let Mismatch {
            spot,
            offset,
            scalar,
            ..
        } = *mismatch;
        if scalar.kind != ScalarKind::Bytes {
            return offset..offset + scalar.vax_size as i32;
        }
        let name = self.names.spot(spot, offset);
        let length = match spot {
            Spot::Static(mapping) => self.names.contract.statics.mappings[mapping].length,
            _ => (offset..offset + 8)
                .find(|&other| spot.byte(&self.names.ran.record, other).is_none())
                .unwrap_or(offset + 8),
        };
        let same_name =
            |other: &i32| (0..length).contains(other) && self.names.spot(spot, *other) == name;
        let named = (offset - 7..=offset)
            .rev()
            .take_while(same_name)
            .last()
            .unwrap_or(offset)
            ..(offset..offset + 8)
                .take_while(same_name)
                .last()
                .unwrap_or(offset)
                + 1;
        let written = self
            .last_write(mismatch)
            .zip(self.address(spot, 0))
            .filter(|(touch, _)| matches!(touch.length, 2 | 4 | 8));
        match written {
            _ if named.len() > 1 => named,
            Some((touch, start)) => {
                touch.address.wrapping_sub(start) as i32
                    ..(touch.address + touch.length).wrapping_sub(start) as i32
            }
            None => {
                offset
                    ..(offset..)
                        .take(MOST_BYTES_SHOWN)
                        .take_while(|&next| self.differing_byte(spot, next).is_some())
                        .last()
                        .unwrap_or(offset)
                        + 1
            }
        }
    }

    fn differing_byte(&self, spot: Spot, offset: i32) -> Option<[u8; 2]> {
        self.all.iter().find_map(|difference| match difference {
            Difference::Value(each) if each.spot == spot && each.offset == offset => {
                Some([each.vax as u8, each.c as u8])
            }
            _ => None,
        })
    }

    fn value(&self, mismatch: &Mismatch, extent: Range<i32>) -> Finding {
        let Mismatch {
            spot,
            mut scalar,
            mut vax,
            mut c,
            ..
        } = *mismatch;
        let record = &self.names.ran.record;
        let name = self.names.spot(spot, extent.start.max(0));
        let mut texts = None;
        if scalar.kind == ScalarKind::Bytes {
            let unchanged = |offset| {
                spot.byte(record, offset).or_else(|| {
                    self.original
                        .bytes(self.address(spot, offset)?, 1)
                        .first()
                        .copied()
                })
            };
            let pairs = extent.clone().map(|offset| {
                self.differing_byte(spot, offset)
                    .unwrap_or_else(|| [unchanged(offset).unwrap_or(0); 2])
            });
            let (ours, theirs): (Vec<u8>, Vec<u8>) = pairs.map(|[vax, c]| (vax, c)).unzip();
            texts = (!matches!(ours.len(), 1 | 2 | 4 | 8)).then(|| {
                [bytes(&ours), bytes(&theirs)].map(|text| (Value::Text(text.clone()), text))
            });
            (scalar, vax, c) = (
                Scalar::bytes(ours.len() as u32),
                bits_of(&ours),
                bits_of(&theirs),
            );
        }
        let [(vax, vax_text), (c, c_text)] =
            texts.unwrap_or_else(|| [self.vax_side(vax, scalar), self.c_side(c, scalar)]);
        let calls = self.names.ran.trial.calls.len();
        let subject = match spot {
            Spot::Result { call } if call + 1 < calls => format!("The result of call {}", call + 1),
            Spot::Result { .. } => "The result".into(),
            Spot::Register { call, .. } if call + 1 < calls => {
                format!("{name} after call {}", call + 1)
            }
            _ => name.clone(),
        };
        Finding::new(
            Kind::Memory,
            name,
            format!(
                "{subject} is {vax_text} on the VAX and {c_text} in the C{}.",
                self.at_entry(spot)
            ),
        )
        .values(vax, c)
    }

    /// The input does not list a register that the original never reads.
    fn at_entry(&self, spot: Spot) -> String {
        let trial = &self.names.ran.trial;
        match spot {
            Spot::Register {
                call,
                number: number @ ..12,
            } if trial.calls[call].register(number as u8).is_none() => {
                format!(
                    "; it was 0x{:X} on entry",
                    trial.junk_register(call, number as u8)
                )
            }
            _ => String::new(),
        }
    }

    fn vax_side(&self, bits: u64, scalar: Scalar) -> (Value, String) {
        let space = self.original.space;
        let pointer = space
            .pointer(bits as u32)
            .map(|pointer| format!("&{}", self.names.pointer(pointer)));
        let address = pointer.or_else(|| {
            space
                .stack()
                .contains(&(bits as u32))
                .then(|| "an address on the stack".into())
        });
        side(
            address.filter(|_| scalar.vax_size == 4),
            bits,
            scalar,
            || shown(bits, scalar),
        )
    }

    fn c_side(&self, bits: u64, scalar: Scalar) -> (Value, String) {
        let address = self
            .placed
            .filter(|_| scalar.c_size >= 4)
            .and_then(|placed| {
                let address = placed.addresses.target(bits);
                let in_buffer = placed.buffer_at(address).map(|(index, offset)| {
                    self.names
                        .pointer(Pointer(Region::Buffer(index as u16), offset as i32))
                });
                let in_static = || {
                    placed
                        .addresses
                        .mapping_at(address)
                        .map(|(mapping, offset)| {
                            self.names.contract.name(
                                self.names.contract.statics.mappings[mapping]
                                    .start
                                    .plus(offset),
                            )
                        })
                };
                let unknown = || {
                    (scalar.is_pointer() && bits > u32::MAX.into())
                        .then(|| "an address that the original has nothing for".into())
                };
                in_buffer
                    .or_else(in_static)
                    .map(|name| format!("&{name}"))
                    .or_else(unknown)
            });
        let size = scalar.c_size.max(scalar.vax_size);
        side(
            address,
            bits,
            Scalar {
                vax_size: size,
                ..scalar
            },
            || match scalar.kind {
                ScalarKind::Float(_) => scalar.c_float(bits).to_string(),
                _ if scalar.is_pointer() && bits == 0 => "NULL".into(),
                _ => number(bits, size),
            },
        )
    }

    fn deed(&self, deed: &Deed) -> String {
        match deed {
            Deed::Returns => "returns".into(),
            Deed::Calls { external, by_jsb } => format!(
                "calls {}{}",
                self.names.external(*external),
                if *by_jsb { " by JSB" } else { "" }
            ),
            Deed::Raises(name) => format!("raises {}", name.replace('_', " ")),
            Deed::Garbles => "writes far outside its data".into(),
        }
    }

    fn other(&self, difference: &Difference) -> Finding {
        let (kind, symbol) = subject(&self.names, difference);
        let record = &self.names.ran.record;
        let after = |events: usize| match events.checked_sub(1) {
            Some(last) => format!(
                "After its call of {}, the",
                self.names
                    .external(record.events[last].occasion.external.into())
            ),
            None => "The".into(),
        };
        let untouched = || "leaves it alone".to_owned();
        let (start, vax, c) = match difference {
            Difference::Course { events, vax, c } => (after(*events), self.deed(vax), self.deed(c)),
            Difference::Died(death) => (after(0), "finishes".into(), death.to_string()),
            Difference::Guard { buffer, offset } => {
                let (name, length) = (
                    &self.names.buffers[*buffer],
                    self.names.ran.trial.buffers[*buffer].bytes.len(),
                );
                let place = if *offset < 0 {
                    format!("Before the start of {name}")
                } else {
                    format!("Past the {length} bytes of {name}")
                };
                (
                    format!("{place} there is other memory: the"),
                    untouched(),
                    "writes to it".into(),
                )
            }
            Difference::Overrun { object } => (
                format!("Past the end of {object} there is other memory: the"),
                untouched(),
                "writes to it".into(),
            ),
            Difference::Value(_) => unreachable!("values are explained apart"),
        };
        Finding::new(
            kind,
            symbol,
            format!("{start} original {vax}, and the C {c}."),
        )
        .values(vax, c)
    }
}

fn side(
    address: Option<String>,
    bits: u64,
    scalar: Scalar,
    text: impl FnOnce() -> String,
) -> (Value, String) {
    let is_number = address.is_none() && !matches!(scalar.kind, ScalarKind::Float(_));
    let text = address.unwrap_or_else(text);
    (
        if is_number {
            Value::Number(extend(bits, scalar.vax_size, scalar.is_signed()))
        } else {
            Value::Text(text.clone())
        },
        text,
    )
}

/// A VAX value that is not an address.
fn shown(bits: u64, scalar: Scalar) -> String {
    match scalar.kind {
        ScalarKind::Float(format) => float::to_f64(format, bits.into())
            .map_or("a reserved operand".into(), |value| value.to_string()),
        _ if scalar.is_pointer() && bits == 0 => "NULL".into(),
        _ => number(bits, scalar.vax_size),
    }
}

/// In decimal, and in hexadecimal too where that says more.
fn number(bits: u64, size: u32) -> String {
    match (
        extend(bits, size, size >= 4),
        extend(bits, size, false) as u64,
    ) {
        (small @ -999..=9, _) => small.to_string(),
        (value, bits) => format!("{value} (0x{bits:X})"),
    }
}

fn bytes(bytes: &[u8]) -> String {
    let first = &bytes[..bytes.len().min(MOST_BYTES_SHOWN)];
    let more = if first.len() < bytes.len() {
        format!("... ({} bytes)", bytes.len())
    } else {
        String::new()
    };
    let printable = first
        .iter()
        .filter(|byte| (b' '..=b'~').contains(byte))
        .count();
    match 2 * printable >= first.len().max(1) {
        true => format!("\"{}\"{more}", first.escape_ascii()),
        false => format!(
            "[{}]{more}",
            first
                .iter()
                .map(|byte| format!("{byte:02X}"))
                .collect::<Vec<_>>()
                .join(" ")
        ),
    }
}
