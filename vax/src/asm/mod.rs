//! The MACRO-32 assembler.
//!
//! The first pass (`assembler`) reads each line once, expands macros, and makes a [`Statement`]
//! whose size is final, as DEC's assembler did. `resolve` then gives forward references their
//! values, and `emit` turns the statements into bytes.

mod assembler;
mod conditional;
mod constants;
mod cursor;
mod data;
mod directive;
mod emit;
mod expression;
mod float;
mod input;
mod instruction;
mod limits;
mod listing;
mod macros;
mod operand;
mod operators;
mod resolve;
mod sections;
mod statement;
mod symbols;
mod tree;
mod unknown;
mod users;
mod word;
mod written;

pub use limits::MAX_FILE_SIZE;
pub use listing::Listing;
pub use statement::*;
pub use tree::{Expr, Expression, FloatConstant};
pub use unknown::{Signatures, Unknown};
pub use word::is_symbol_name;
pub use written::{split_operands, split_statement};

use crate::diagnostic::{Diagnostic, Report};
use crate::object::Module;
use crate::source::Sources;

type Parsed<T> = Result<T, Diagnostic>;

/// A file's name, for messages, and its bytes as they are stored.
#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub bytes: Vec<u8>,
}

/// Fetches the file that a `.LIBRARY` directive names, given the VMS file specification.
pub type FindLibrary<'a> = &'a dyn Fn(&str) -> Option<File>;

#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Symbols that have a value before the first line.
    pub defines: &'a [(String, i32)],
    /// Macro libraries, as `.MLB` files or source; the last is searched first. Source that also
    /// defines symbols is assembled ahead of the module, as a prefix file.
    pub libraries: &'a [File],
    pub find_library: Option<FindLibrary<'a>>,
    /// With these, an operator that nothing defines is listed in [`Assembly::unknown`], and is no error.
    pub signatures: Option<&'a Signatures>,
}

/// Assembles one source file, or reports everything that is wrong with it.
pub fn assemble(name: &str, bytes: &[u8], options: &Options) -> Result<Assembly, Report> {
    let mut assembler = assembler::Assembler::new(options);
    assembler.read(name, bytes, options.libraries);
    assembler.finish()
}

/// An assembled source file.
#[derive(Clone, Debug)]
pub struct Assembly {
    pub module: Module,
    pub sources: Sources,
    /// In the order assembled.
    pub statements: Vec<Statement>,
    pub warnings: Vec<Diagnostic>,
    /// In the order of their statements.
    pub unknown: Vec<Unknown>,
}

/// An object module, as an assembly with no source.
impl From<Module> for Assembly {
    fn from(module: Module) -> Self {
        Self {
            module,
            sources: Sources::default(),
            statements: Vec::new(),
            warnings: Vec::new(),
            unknown: Vec::new(),
        }
    }
}

impl Assembly {
    /// The bytes that a statement stores or reserves; none in an absolute psect.
    pub fn bytes(&self, statement: &Statement) -> &[u8] {
        let start = statement.offset as usize;
        let bytes = &self.module.psects[statement.psect].bytes;
        bytes
            .get(start..start + statement.size as usize)
            .unwrap_or_default()
    }
}
