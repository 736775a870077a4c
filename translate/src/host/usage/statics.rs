//! The floating-point numbers in the modules' own data: those declared so, and those used so.

use std::collections::{BTreeMap, BTreeSet};

use vaxeq_vax::asm::StatementKind;
use vaxeq_vax::isa::DataType;

use super::floats::{Floats, Row, Run};
use super::places::{Owner, Places};
use crate::host::trace::{Label, Program, Trace};
use crate::operand::place_of;

/// A psect, by its name and, unless it is overlaid, its module.
type Area<'a> = (&'a str, Option<usize>);

pub struct Statics<'a> {
    /// By module and psect.
    areas: Vec<Vec<Area<'a>>>,
    /// Every label, and the end of every psect.
    labels: BTreeSet<Label>,
    /// By where each starts.
    runs: BTreeMap<(Area<'a>, i64), Run>,
}

impl<'a> Statics<'a> {
    pub fn declared(program: &Program<'a>) -> Self {
        let mut statics = Self {
            areas: Vec::new(),
            labels: BTreeSet::new(),
            runs: BTreeMap::new(),
        };
        for (module, flow) in program.flows.iter().enumerate() {
            let assembly = flow.layout.assembly;
            let psects = &assembly.module.psects;
            statics.areas.push(
                psects
                    .iter()
                    .map(|psect| {
                        (
                            psect.name.as_str(),
                            (!psect.is_overlaid()).then_some(module),
                        )
                    })
                    .collect(),
            );
            let labels = assembly
                .module
                .symbols
                .iter()
                .filter_map(|symbol| place_of(symbol.value.as_ref()?));
            let ends = psects.iter().map(|psect| psect.size).enumerate();
            let places = labels.map(|place| (place.psect, place.offset)).chain(ends);
            statics.labels.extend(places.map(|(psect, offset)| Label {
                module,
                psect,
                offset,
            }));
            for statement in &assembly.statements {
                if let StatementKind::Data { unit, .. } | StatementKind::Block { unit, .. } =
                    statement.kind
                    && matches!(unit.data_type(), DataType::F | DataType::D | DataType::G)
                {
                    let label = Label {
                        module,
                        psect: statement.psect,
                        offset: statement.offset,
                    };
                    let row = Row::array(
                        unit.size().into(),
                        Some((statement.size / unit.size()).into()),
                    );
                    statics
                        .runs
                        .extend(statics.anchored(label, (row, unit.data_type())));
                }
            }
        }
        statics
    }

    /// Adds those that routines use as floating point and never as anything else.
    pub fn add_used(&mut self, traces: impl Iterator<Item = Trace>) {
        let (mut used, mut integers) = (BTreeMap::new(), BTreeSet::new());
        for trace in traces {
            let trace = &trace;
            let places = Places::of(trace, &BTreeMap::new());
            let floats = Floats::of(trace, &places, self);
            for placed in &places.placed {
                if let (Owner::Static(label), Some(row)) =
                    (placed.owner, floats.integer_row(placed, &trace.locals))
                {
                    integers.insert((self.area(label), i64::from(label.offset) + row.offset));
                }
            }
            for (&owner, runs) in &floats.runs {
                let Owner::Static(label) = owner else {
                    continue;
                };
                let runs = runs.iter().filter(|(_, data)| *data != DataType::H);
                for (start, run) in runs.filter_map(|&run| self.anchored(label, run)) {
                    let longest: &mut Run = used.entry(start).or_insert(run);
                    longest.0.count = longest.0.count.max(run.0.count);
                }
            }
        }
        used.retain(|start, _| !integers.contains(start));
        for (start, run) in used {
            if self
                .runs
                .get(&start)
                .is_none_or(|(row, _)| row.end() < run.0.end())
            {
                self.runs.insert(start, run);
            }
        }
    }

    fn area(&self, label: Label) -> Area<'a> {
        self.areas[label.module][label.psect]
    }

    /// A run from a label as one in its psect. One of unknown length ends at the next label.
    fn anchored(&self, label: Label, (row, data): Run) -> Option<((Area<'a>, i64), Run)> {
        let offset = u32::try_from(i64::from(label.offset) + row.offset).ok()?;
        let mut later = self.labels.range(
            Label {
                offset: offset.checked_add(1)?,
                ..label
            }..=Label {
                offset: u32::MAX,
                ..label
            },
        );
        let next = later.next()?;
        let end = if row.count.is_some() {
            later.next_back().unwrap_or(next)
        } else {
            next
        };
        let room = (i64::from(end.offset - offset) - row.size).div_euclid(row.stride) + 1;
        let count = row.count.unwrap_or(room).min(room);
        let row = Row {
            offset: offset.into(),
            count: Some(count),
            ..row
        };
        (count > 0).then_some(((self.area(label), row.offset), (row, data)))
    }

    /// The run that may hold the byte this far from a label, as one from that label.
    pub(super) fn near(&self, label: Label, offset: i64) -> Option<Run> {
        let (area, origin) = (self.area(label), i64::from(label.offset));
        let (_, &(row, data)) = self
            .runs
            .range((area, i64::MIN)..=(area, origin + offset))
            .next_back()?;
        Some((
            Row {
                offset: row.offset - origin,
                ..row
            },
            data,
        ))
    }

    pub fn in_overlay(&self, psect: &'a str) -> impl Iterator<Item = Run> {
        let area = (psect, None);
        self.runs
            .range((area, 0)..=(area, i64::MAX))
            .map(|(_, &run)| run)
    }
}
