//! Puts a trial's differences into words.

mod input;
mod names;
mod numbers;
mod value;
mod writer;

use std::ops::Range;

use super::contract::Contract;
use super::judge::{Deed, Difference, Mismatch, Spot};
use super::original::{Original, Ran, Record};
use super::port::{Death, Placed};
use crate::report::{Finding, Kind};
use names::{Names, generalise};

/// How many of one trial's differences are shown.
const MOST_SHOWN: usize = 6;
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
                Spot::Target(index) if names.ran.record.event_of(*index).is_none() => Kind::Memory,
                Spot::Argument { .. } | Spot::Given { .. } | Spot::Target(_) | Spot::Visible(_) => {
                    Kind::Call
                }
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
    let limit = ran.record.instructions + 1;
    let _ = original.run_logged(&ran.trial, limit, &mut Record::default(), LONGEST_LOG);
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
    fn deed(&self, deed: &Deed) -> String {
        match deed {
            Deed::Returns => "returns".into(),
            Deed::Calls { external, by_jsb } => format!(
                "calls {}{}",
                self.names.external(*external),
                if *by_jsb { " by JSB" } else { "" }
            ),
            Deed::Raises(name) => format!("raises {}", name.replace('_', " ")),
            Deed::Establishes(Some(handler)) => {
                format!("has the condition handler {}", self.names.pointer(*handler))
            }
            Deed::Establishes(None) => "has another condition handler".into(),
            Deed::HasNoHandler => "has no condition handler".into(),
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
