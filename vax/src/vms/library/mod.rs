//! The run-time library of VMS, written in MACRO-32 over a few `HOST$` procedures. The interpreter
//! runs these modules and the translator turns them into C. Each is assembled only when needed.

use std::convert::Infallible;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use crate::asm::{self, Assembly, File, Options};
use crate::link;
use crate::object::Module;

/// What a host calls to signal a fault or trap: `(signal array, FP, 0)`, with R0 and R1 as they were.
pub const RAISE: &str = "LIB$$RAISE";
/// What a host calls with R0 when the main program returns.
pub const EXIT: &str = "SYS$EXIT";

const COMMON: &str = include_str!("common.mar");

/// The directives and macros whose first operand is a global procedure.
const DEFINERS: [&str; 5] = [".ENTRY", "ALIAS", "SERVICE", "CONVERSION", "REAL"];

#[derive(Debug, PartialEq, Eq)]
pub struct Source {
    /// Usable as a file's stem.
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! sources {
    ($($name:literal)*) => {
        &[$(Source { name: concat!("vms_", $name), text: include_str!(concat!($name, ".mar")) }),*]
    };
}

pub const SOURCES: &[Source] = sources![
    "arithmetic" "command_items" "command_types" "command_words" "commands" "conditions" "console"
    "convert" "descriptors" "events" "exit" "fao" "files" "formats" "heap" "information" "logicals"
    "memory" "message_table" "messages" "names" "parser" "paths" "reals" "records" "scalars"
    "search" "streams" "strings" "terminal" "text" "time" "wildcards"
];

static INDEX: LazyLock<FxHashMap<&str, &Source>> = LazyLock::new(|| {
    SOURCES
        .iter()
        .flat_map(|source| source.globals().map(move |name| (name, source)))
        .collect()
});

/// The module that defines a global symbol.
fn find(symbol: &str) -> Option<&'static Source> {
    INDEX.get(symbol).copied()
}

pub fn provides(symbol: &str) -> bool {
    find(symbol).is_some()
}

/// The modules that a program and some more `wanted` symbols need, assembled.
pub fn needed(
    program: &[&Module],
    wanted: impl IntoIterator<Item = String>,
) -> Vec<(&'static Source, Assembly)> {
    let mut assemblies = Vec::new();
    let Ok(_) = link::search(program, wanted, |symbol| {
        Ok::<_, Infallible>(find(symbol).map(|source| {
            let assembly = source.assemble();
            let module = assembly.module.clone();
            assemblies.push((source, assembly));
            module
        }))
    });
    assemblies
}

impl Source {
    /// The global symbols that it defines.
    pub fn globals(&self) -> impl Iterator<Item = &'static str> + use<> {
        let name = |line: &'static str| match line.split_once("::") {
            Some((label, _)) if !line.starts_with('\t') => Some(label),
            _ => {
                let mut words = line.strip_prefix('\t')?.split(['\t', ' ', ',']);
                DEFINERS.contains(&words.next()?).then(|| words.next())?
            }
        };
        self.text
            .lines()
            .filter_map(name)
            .filter(|name| name.contains('$'))
    }

    /// Its definitions are weak, so that a program's own routine of the same name is the one used.
    pub fn assemble(&self) -> Assembly {
        let libraries = &[File {
            name: "vms_common.mar".to_owned(),
            bytes: COMMON.into(),
        }];
        let options = Options {
            libraries,
            ..Options::default()
        };
        let mut assembly = asm::assemble(
            &format!("{}.mar", self.name),
            self.text.as_bytes(),
            &options,
        )
        .unwrap_or_else(|report| panic!("the library's tests assemble every module\n{report}"));
        for symbol in &mut assembly.module.symbols {
            symbol.weak |= symbol.global && symbol.value.is_some();
        }
        assembly
    }
}
