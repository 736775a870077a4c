//! What the C files of one case define and need.

use std::path::PathBuf;

use rustc_hash::FxHashSet;

use super::{Place, Signature, TypeId, Types};

/// The compiled C of one case. Things refer to each other by their index in these lists.
#[derive(Debug, Default)]
pub struct Program {
    pub units: Vec<Unit>,
    pub types: Types,
    pub objects: Vec<Object>,
    pub functions: Vec<Function>,
    /// Every symbol that some unit uses and none defines, those of libc too.
    pub externs: Vec<Extern>,
    pub constants: Vec<Constant>,
    /// The names that the C defines in terms of `sizeof` or `offsetof`.
    pub measures: FxHashSet<String>,
    /// Objects of the translator's run-time, when the C needs it. Link them with the units.
    pub runtime: Vec<PathBuf>,
    /// The folder with the run-time's headers, when the C needs it.
    pub runtime_headers: Option<PathBuf>,
}

/// One C file.
#[derive(Debug)]
pub struct Unit {
    pub source: PathBuf,
    /// The object of the wrapper, which includes the file and exports the `address_symbol`s.
    pub wrapped: PathBuf,
    /// The object of the file as it stands. Our own fresh translation has none.
    pub untouched: Option<PathBuf>,
    /// The source, and the headers that are not the system's.
    pub own_files: Vec<PathBuf>,
    /// Every file that the compiler read for it, system headers too.
    pub inputs: Vec<PathBuf>,
}

/// A variable with static storage.
#[derive(Debug)]
pub struct Object {
    pub name: String,
    pub unit: usize,
    pub global: bool,
    /// It lies in memory that cannot be written.
    pub read_only: bool,
    pub ty: TypeId,
    /// Its initial value, as long as the object. The bytes of a slot are zero.
    pub bytes: Vec<u8>,
    pub slots: Vec<Slot>,
    /// The wrapper defines `void *const ADDRESS_SYMBOL = &object`.
    pub address_symbol: String,
    pub place: Option<Place>,
}

/// An address in an object's initial value.
#[derive(Clone, Debug)]
pub struct Slot {
    pub offset: u32,
    pub target: Target,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    /// A named object, function or extern, plus an offset. A static one is in the slot's unit.
    Symbol { name: String, offset: i64 },
    /// Data with no name, such as a string literal with its terminator.
    Literal(Vec<u8>),
}

/// A function that the C defines: every global one, and each static one that may pair.
#[derive(Debug)]
pub struct Function {
    /// As in the source. The symbol of `main` is [`RENAMED_MAIN`] in both of a unit's objects.
    pub name: String,
    pub unit: usize,
    pub global: bool,
    pub signature: Signature,
    /// The wrapper defines `void *const ADDRESS_SYMBOL = function`.
    pub address_symbol: String,
    pub place: Option<Place>,
}

/// What the user's `main` is called, so that a driver can have its own.
pub const RENAMED_MAIN: &str = "vaxeq_user_main";

/// An undefined symbol.
#[derive(Debug)]
pub struct Extern {
    pub name: String,
    /// A `TypeKind::Function` for a function. `None` when the source never declares the name.
    pub ty: Option<TypeId>,
}

/// An integer `#define` or an enumerator, as the compiler evaluated it.
#[derive(Debug)]
pub struct Constant {
    pub name: String,
    pub value: i64,
    pub place: Option<Place>,
}
