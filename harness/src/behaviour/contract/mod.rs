//! How values correspond on the two sides: each routine's parameters, the externals and the statics.

mod external;
mod interface;
mod shape;
mod shapes;
mod statics;

use std::ops::Range;

use anyhow::{Context, Result};
use vaxeq_vax::asm::{Statement, StatementKind};

use super::code::{Code, Reach, start_of};
use super::trial::{Pointer, Region, Trial};
use crate::config::routine::{self, Routines};
use crate::pair::{Location, Register, Style};
use crate::report::{self, Finding, toml_key};
use crate::subject::Subject;
pub use external::{External, returns};
pub use interface::{Interface, Parameter};
pub use shape::{Kind, Scalar, Shape, ShapeId};
pub use shapes::Shapes;
pub use statics::{Holder, Statics};

/// The relative error allowed in an F number, and in a wider one, unless the user sets another.
pub const TOLERANCES: [f64; 2] = [1e-5, 1e-10];

const LONGEST_TABLE: usize = 2048;

pub struct Contract<'a> {
    pub subject: &'a Subject,
    pub code: Code<'a>,
    pub shapes: Shapes<'a>,
    /// One for each routine of the pairing.
    pub interfaces: Vec<Interface<'a>>,
    pub externals: Vec<External>,
    pub statics: Statics,
    /// The C's register globals.
    pub registers: Vec<(&'a Register, Scalar)>,
}

impl<'a> Contract<'a> {
    pub fn new(subject: &'a Subject, settings: &'a Routines) -> Result<Self> {
        let code = Code::new(&subject.assembly);
        let pairing = &subject.pairing;
        let mut shapes = Shapes::new(subject, &code);
        let reaches = Reach::of_all(&code, &pairing.routines, &|name| {
            external::returns(name, settings)
        });
        let mut interfaces = Vec::new();
        for (routine, reach) in pairing.routines.iter().zip(reaches) {
            let own = routine::of(settings, &routine.name);
            let interface = Interface::new(subject, routine, reach, own, &mut shapes);
            interfaces
                .push(interface.with_context(|| format!("in the settings of {}", routine.name))?);
        }
        let registers = pairing
            .registers
            .iter()
            .map(|register| (register, shapes.scalar(register.ty, 4)))
            .collect();
        let mut externals = external::of_module(subject, settings, &mut shapes)?;
        let statics = Statics::new(subject, &externals, &mut shapes);
        external::add_callbacks_and_strangers(subject, &mut shapes, &mut externals);
        Ok(Self {
            subject,
            code,
            shapes,
            interfaces,
            externals,
            statics,
            registers,
        })
    }

    pub fn ours(&self) -> bool {
        self.subject.pairing.ours
    }

    /// The condition codes that a routine finds. They are clear unless the C can be told them.
    pub fn codes_on_entry(&self, trial: &Trial, call: usize) -> u32 {
        let interface = &self.interfaces[trial.calls[call].routine];
        trial.junk_register(call, Register::CODES as u8) & self.codes_kept(interface)
    }

    /// The condition codes that the C has, going into a routine and coming out.
    pub fn codes_kept(&self, interface: &Interface) -> u32 {
        match interface.routine.style {
            _ if interface.is_procedure() => 0,
            Style::Ours => 15,
            Style::Register => self
                .registers
                .iter()
                .fold(0, |codes, (register, _)| codes | register.codes),
            Style::Natural => 0,
        }
    }

    /// The stub that stands for any routine whose address a caller passes with no C type.
    pub fn any_callback(&self) -> Option<Pointer> {
        let index = self
            .externals
            .iter()
            .position(|external| external.style == Style::Ours && external.is_callback);
        index.map(|index| Pointer(Region::External(index as u16), 0))
    }

    /// A note with the lines for `vaxeq.toml` that give a routine a setting.
    pub fn hint(&self, routine: &str, setting: &str, advice: &str) -> Finding {
        let (table, key) = (&self.subject.table, toml_key(routine));
        Finding {
            hint: Some(format!("[{table}.routines.{key}]\n{setting}")),
            ..Finding::new(
                report::Kind::Missing,
                routine,
                format!("{routine}: {advice}."),
            )
        }
    }

    /// The MACRO's name for a place in static memory.
    pub fn name(&self, pointer: Pointer) -> String {
        let base = match (pointer.location(), pointer.0) {
            (Some(at), _) => return self.code.name(at),
            (_, Region::Psect(psect)) => self.subject.assembly.module.psects[usize::from(psect)]
                .name
                .clone(),
            (_, Region::External(index)) => self.externals[usize::from(index)].name.clone(),
            (_, Region::Buffer(index)) => format!("buffer{}", index + 1),
        };
        if pointer.1 == 0 {
            base
        } else {
            format!("{base}{:+}", pointer.1)
        }
    }

    /// The short tables of which an entry shows only in a trial that reads it: numbers that have no
    /// partner, and global arrays that other modules fill.
    pub fn tables(&self) -> Vec<Range<Location>> {
        let is_table = |data: &&&Statement| {
            let mapping = self.statics.containing(Pointer::to(start_of(data)));
            match data.kind {
                StatementKind::Data { .. } => mapping.is_none(),
                StatementKind::Block { .. } => {
                    mapping.is_some_and(|index| self.statics.mappings[index].global)
                }
                _ => false,
            }
        };
        let mut tables = Vec::new();
        for at in self
            .code
            .data
            .iter()
            .filter(is_table)
            .map(|data| start_of(data))
        {
            let extent = self.code.labelled(at).1;
            if !self.ours() && extent.len() <= LONGEST_TABLE {
                tables.push(
                    Location {
                        offset: extent.start,
                        ..at
                    }..Location {
                        offset: extent.end,
                        ..at
                    },
                );
            }
        }
        tables.dedup();
        tables
    }

    /// The offsets of the object that holds a static place: the C's if it is paired, else the label's.
    pub fn object_around(&self, pointer: Pointer) -> Range<i32> {
        match (self.statics.containing(pointer), pointer.location()) {
            (Some(mapping), _) => self.statics.mappings[mapping].object.clone(),
            (None, Some(at)) => {
                let extent = self.code.labelled(at).1;
                extent.start as i32..extent.end as i32
            }
            (None, None) => pointer.1..pointer.1,
        }
    }
}
