//! Reads a trace for what each input of a routine is. What it cannot tell is a doubt, never a guess.

mod extent;
mod floats;
mod places;
mod pointer;
mod result;
mod statics;

use std::collections::{BTreeMap, BTreeSet};

use vaxeq_vax::isa::DataType;

use super::trace::{Event, Facts, Input, Linear, Point, Program, Root, Symbol, Tag, Trace};
use crate::arguments::{Form, ResultKind};
pub use extent::Extent;
use floats::Floats;
pub use floats::{Row, Run};
use places::{Owner, Places};
pub use statics::Statics;

pub type Stated = BTreeMap<Input, Form>;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    Value,
    Float(DataType),
    Descriptor,
    Memory(Extent),
}

#[derive(Clone, Debug)]
pub struct Doubt {
    /// It follows the input's name.
    pub reason: String,
    /// The likeliest answer, with `?` for what only the user can say.
    pub form: String,
}

/// What is known of one input.
pub struct Found {
    pub shape: Result<Shape, Doubt>,
    pub floats: Vec<Run>,
    pub is_written: bool,
    /// Whether the routine looks to see if it is zero.
    pub is_tested: bool,
}

pub struct Usage {
    pub inputs: BTreeMap<Input, Found>,
    pub result: Option<ResultKind>,
    /// Why `inputs` may not be the whole truth.
    pub lost: Option<String>,
}

/// What all the routines of a translation are read with.
pub struct Context<'a> {
    pub program: &'a Program<'a>,
    pub statics: &'a Statics<'a>,
    /// Fortran checks no argument's type, so for it less can be left to the caller's compiler.
    pub fortran: bool,
}

struct Reader<'a> {
    context: &'a Context<'a>,
    trace: &'a Trace,
    places: Places<'a>,
    floats: Floats,
    /// The addresses that only mark where another's memory ends, each with that other.
    limits: BTreeSet<(Input, Input)>,
}

impl Usage {
    pub fn of(context: &Context, trace: &Trace, stated: &Stated) -> Self {
        let places = Places::of(trace, stated);
        let floats = Floats::of(trace, &places, context.statics);
        let mut reader = Reader {
            context,
            trace,
            places,
            floats,
            limits: BTreeSet::new(),
        };
        reader.find_limits();
        let (mut used, mut lost) = (BTreeSet::from_iter(stated.keys().copied()), None);
        for (point, event) in &trace.events {
            match *event {
                Event::Used(Tag::Input(input), _) => _ = used.insert(input),
                Event::Lost(reason) => _ = lost.get_or_insert_with(|| reader.at(reason, *point)),
                _ => {}
            }
        }
        let inputs = used
            .into_iter()
            .map(|input| (input, reader.found(input)))
            .collect();
        Self {
            inputs,
            result: reader.result(),
            lost,
        }
    }
}

impl Reader<'_> {
    fn at(&self, reason: &str, point: Point) -> String {
        format!("{reason} ({})", self.context.program.position(point))
    }

    fn doubt<T>(&self, point: Point, reason: &str, form: &str) -> Result<T, Doubt> {
        Err(Doubt {
            reason: self.at(reason, point),
            form: form.to_owned(),
        })
    }

    fn first(&self, is_wanted: impl Fn(&Event) -> bool) -> Option<Point> {
        let mut events = self.trace.events.iter();
        events
            .find(|(_, event)| is_wanted(event))
            .map(|&(point, _)| point)
    }

    fn has(&self, sum: &Linear, root: Root) -> bool {
        self.trace.locals.roots(sum).contains(&root)
    }

    /// An input that is compared with an address is an address too.
    fn find_limits(&mut self) {
        for (_, event) in &self.trace.events {
            let Event::Compared(difference) = event else {
                continue;
            };
            let sides = [1, -1].map(|sign| self.trace.locals.roots(&(difference.clone() * sign)));
            let ([Root::Input(a)], [Root::Input(b)]) = (&sides[0][..], &sides[1][..]) else {
                continue;
            };
            for (limit, start) in [(*a, *b), (*b, *a)] {
                let is_unread = self.places.through(limit).next().is_none()
                    && !self.places.numbers.contains(&Root::Input(limit));
                if is_unread && self.places.through(start).next().is_some() {
                    self.limits.insert((limit, start));
                }
            }
        }
        self.places
            .pointers
            .extend(self.limits.iter().map(|&(limit, _)| Root::Input(limit)));
    }

    fn found(&self, input: Input) -> Found {
        let owner = Owner::Root(Root::Input(input));
        let floats = self.floats.runs.get(&owner).cloned().unwrap_or_default();
        let conflict = self
            .floats
            .conflict(owner, &self.places, &self.trace.locals);
        let shape = match conflict {
            Some(point) => self.doubt(
                point,
                "holds floating point that cannot be told from its other data",
                "?",
            ),
            None if self.places.is_pointer(input) => self.pointer(input, &floats),
            None => self.value(input),
        };
        Found {
            is_written: shape.is_err()
                || self
                    .places
                    .through(input)
                    .any(|placed| placed.access.stored.is_some()),
            is_tested: self
                .first(|event| matches!(*event, Event::Tested(it) if it == input))
                .is_some(),
            floats: if conflict.is_some() {
                Vec::new()
            } else {
                floats
            },
            shape,
        }
    }

    fn value(&self, input: Input) -> Result<Shape, Doubt> {
        let root = Root::Input(input);
        if let Some(data) = self
            .floats
            .of_tag(Tag::Input(input))
            .filter(|&data| data != DataType::H)
        {
            return Ok(Shape::Float(data));
        }
        if let Some(point) =
            self.first(|event| matches!(event, Event::Called(sum) if self.has(sum, root)))
        {
            return self.doubt(
                point,
                "is called, so it must be a uniform entry",
                "resident",
            );
        }
        if let Some(&(point, _)) = self.places.unclear.iter().find(|&&(_, it)| it == root) {
            return self.doubt(
                point,
                "is part of an address, and may be the pointer or the offset",
                "?",
            );
        }
        match self
            .escape(root, false)
            .filter(|_| !self.places.numbers.contains(&root))
        {
            Some((point, how)) => self.doubt(
                point,
                &format!("{how}, and may be a number or an address"),
                "?",
            ),
            None => Ok(Shape::Value),
        }
    }

    /// How something that is or may be an address gets to where the trace cannot follow it.
    fn escape(&self, root: Root, is_address: bool) -> Option<(Point, String)> {
        let may_be_followed = is_address || self.context.fortran || self.places.looks_elsewhere;
        let holds = |sum: &Linear| {
            let is_whole = |sum: &Linear| is_address || matches!(sum.sole(), Some(Symbol::Part(_)));
            let choices = || self.trace.locals.choices(sum, &Facts::default());
            self.has(sum, root)
                && choices()
                    .iter()
                    .any(|(sum, _)| is_whole(sum) && self.has(sum, root))
        };
        self.trace
            .events
            .iter()
            .find_map(|(point, event)| match event {
                Event::Passed(sum, name) if holds(sum) => {
                    Some((*point, format!("is passed to {name}")))
                }
                Event::Kept(sum) if may_be_followed && holds(sum) => {
                    Some((*point, "is stored".to_owned()))
                }
                _ => None,
            })
    }
}
