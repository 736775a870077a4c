//! The linker: places psects as the VMS linker does, resolves symbols and fills relocated fields.

mod globals;
mod layout;
mod relocate;
mod search;

use std::collections::BTreeMap;

pub use globals::undefined;
pub use layout::image_section;
pub use search::search;

use crate::object::{MAX_IMAGE_SIZE, Module, PsectId};

pub const PAGE: u32 = 512;

#[derive(Clone, Debug)]
pub struct Options {
    /// The lowest address of the image.
    pub base: u32,
    /// If not zero, each psect starts a segment of its own, this many unmapped bytes or more
    /// after the one before. What is over a whole number of pages lies inside the segment.
    pub gap: u32,
    /// Values for the symbols that no module defines.
    pub externals: BTreeMap<String, u32>,
    /// Cuts a value that is too big for its field, and lists it in [`Image::stretched`], so that
    /// any code can lie anywhere.
    pub stretch: bool,
    /// Places the psects in the opposite order to VMS's.
    pub reverse: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            base: PAGE,
            gap: 0,
            externals: BTreeMap::new(),
            stretch: false,
            reverse: false,
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Image {
    /// In address order. Each starts on a page boundary.
    pub segments: Vec<Segment>,
    /// One for each module, in the order given.
    pub modules: Vec<Placement>,
    /// The value of every global symbol that a module defines.
    pub globals: BTreeMap<String, u32>,
    /// The first transfer address that a module gives.
    pub transfer: Option<u32>,
    /// The whole value of each field that was cut, by its address. The interpreter takes a
    /// displacement from here.
    pub stretched: BTreeMap<u32, i32>,
}

#[derive(Clone, Debug)]
pub struct Segment {
    pub address: u32,
    pub bytes: Vec<u8>,
    pub writable: bool,
}

/// Where one module went.
#[derive(Clone, Debug, Default)]
pub struct Placement {
    /// The addresses of each of its psects; empty, at zero, for an absolute one.
    pub psects: Vec<std::ops::Range<u32>>,
    /// The value of each of its symbols, externals included.
    pub symbols: Vec<u32>,
}

/// An address in terms of the modules that were linked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub module: usize,
    pub psect: PsectId,
    pub offset: u32,
}

impl Image {
    /// The psect that holds an address; of overlaid ones, the first.
    pub fn locate(&self, address: u32) -> Option<Place> {
        self.modules
            .iter()
            .enumerate()
            .find_map(|(module, placement)| {
                let psect = placement
                    .psects
                    .iter()
                    .position(|range| range.contains(&address))?;
                let offset = address - placement.psects[psect].start;
                Some(Place {
                    module,
                    psect,
                    offset,
                })
            })
    }

    pub fn address(&self, place: Place) -> u32 {
        self.modules[place.module].psects[place.psect]
            .start
            .wrapping_add(place.offset)
    }

    /// The first page boundary after everything in the image.
    pub fn end(&self) -> u32 {
        let end = |last: &Segment| last.address + last.bytes.len() as u32;
        self.segments.last().map_or(0, end).next_multiple_of(PAGE)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Problem {
    #[error("{symbol} is defined in both module {first} and module {second}")]
    Duplicate {
        symbol: String,
        first: String,
        second: String,
    },
    #[error("{symbol} is not defined; it is used in module {}", modules.join(", "))]
    Undefined {
        symbol: String,
        modules: Vec<String>,
    },
    #[error(
        "{symbol} in module {module} is defined in terms of itself, or through too many modules"
    )]
    Circular { symbol: String, module: String },
    #[error(
        "module {module}, psect {psect}, offset {offset:#X}: {value:#X} does not fit its {size}-byte field"
    )]
    Truncated {
        module: String,
        psect: String,
        offset: u32,
        value: i32,
        size: u8,
    },
    #[error("the image is larger than the limit of {} MiB", MAX_IMAGE_SIZE >> 20)]
    TooLarge,
}

/// Everything that stopped a link. It displays as one problem a line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}", .0.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
pub struct LinkError(pub Vec<Problem>);

impl LinkError {
    fn unless_empty(problems: Vec<Problem>) -> Result<(), Self> {
        problems.is_empty().then_some(()).ok_or(Self(problems))
    }
}

pub fn link(modules: &[&Module], options: &Options) -> Result<Image, LinkError> {
    let mut image = layout::place(modules, options).ok_or(LinkError(vec![Problem::TooLarge]))?;
    let globals = globals::Globals::collect(modules, options)?;
    relocate::fill(&mut image, modules, &globals, options.stretch)?;
    Ok(image)
}
