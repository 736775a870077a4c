//! The C that translated code is built with, and which parts of it a module needs.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

#[derive(Debug, PartialEq, Eq)]
pub struct RuntimeFile {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! embed {
    ($($name:literal,)*) => {
        &[$(RuntimeFile { name: $name, text: include_str!(concat!("../runtime/", $name)) },)*]
    };
}

pub static FILES: &[RuntimeFile] = embed![
    "vaxbcd.h",
    "vaxcall.c",
    "vaxcall.h",
    "vaxcode.h",
    "vaxcopy.c",
    "vaxcopy.h",
    "vaxdata.h",
    "vaxdec.c",
    "vaxdec.h",
    "vaxedit.c",
    "vaxfloat.c",
    "vaxfloat.h",
    "vaxhost.c",
    "vaxhost.h",
    "vaxieee.c",
    "vaxieee.h",
    "vaxpoly.h",
    "vaxqueue.c",
    "vaxqueue.h",
    "vaxreal.h",
    "vaxresult.h",
    "vaxretry.c",
    "vaxretry.h",
    "vaxrt.c",
    "vaxrt.h",
    "vaxstr.c",
    "vaxstr.h",
    "vaxwide.h",
    "vaxwrap.h",
];

/// What every module's header includes.
pub(crate) const DATA_HEADER: &str = "vaxdata.h";

/// What follows a module's stem in the names of its wrappers' files, and what those include.
pub const WRAPPER_SUFFIX: &str = ".host";
pub(crate) const WRAPPER_HEADER: &str = "vaxwrap.h";

/// What every module's source includes.
const CODE_HEADERS: [&str; 1] = ["vaxcode.h"];

/// What a module includes if it uses a name that they have, and no earlier header has.
const OPTIONAL_HEADERS: [&str; 7] = [
    "vaxresult.h",
    "vaxstr.h",
    "vaxqueue.h",
    "vaxfloat.h",
    "vaxpoly.h",
    "vaxdec.h",
    "vaxretry.h",
];

/// The run-time file of this name.
pub fn file(name: &str) -> Option<&'static RuntimeFile> {
    FILES.iter().find(|file| file.name == name)
}

impl RuntimeFile {
    pub fn is_source(&self) -> bool {
        self.name.ends_with(".c")
    }

    fn includes(&self) -> impl Iterator<Item = &'static RuntimeFile> {
        let heading = self
            .text
            .lines()
            .take_while(|line| !line.ends_with(['{', ';']));
        heading.filter_map(|line| file(line.strip_prefix("#include \"")?.strip_suffix('"')?))
    }

    /// A source implements the header that it includes first.
    fn implements(&self, header: &RuntimeFile) -> bool {
        self.is_source()
            && self
                .includes()
                .next()
                .is_some_and(|first| first.name == header.name)
    }
}

/// The first header to have each of the run-time's names.
static DECLARED_IN: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    let mut declared = FxHashMap::default();
    let headers = ["vaxrt.h", DATA_HEADER]
        .into_iter()
        .chain(CODE_HEADERS)
        .chain(OPTIONAL_HEADERS);
    for header in headers.filter_map(file) {
        let words = header
            .text
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        for word in words.filter(|word| is_own(word)) {
            declared.entry(word).or_insert(header.name);
        }
    }
    declared
});

fn is_own(word: &str) -> bool {
    let rest = word.strip_prefix("vax_").or(word.strip_prefix("VAX_"));
    rest.is_some_and(|rest| !rest.is_empty())
}

/// The headers that a source which uses these names must include.
pub(crate) fn headers_for<'a>(names: impl Iterator<Item = &'a str>) -> Vec<&'static str> {
    let needed: Vec<&str> = names
        .filter_map(|name| DECLARED_IN.get(name).copied())
        .collect();
    CODE_HEADERS
        .into_iter()
        .chain(
            OPTIONAL_HEADERS
                .into_iter()
                .filter(|header| needed.contains(header)),
        )
        .collect()
}

/// All the files that it takes to build a module which includes `headers`, in order of name.
pub(crate) fn files_for(headers: &[&str]) -> Vec<&'static RuntimeFile> {
    let mut pending: Vec<_> = headers
        .iter()
        .copied()
        .chain([DATA_HEADER])
        .filter_map(file)
        .collect();
    let mut files: Vec<&RuntimeFile> = Vec::new();
    while let Some(next) = pending.pop() {
        if files.iter().all(|file| file.name != next.name) {
            files.push(next);
            pending.extend(
                next.includes()
                    .chain(FILES.iter().filter(|source| source.implements(next))),
            );
        }
    }
    files.sort_by_key(|file| file.name);
    files
}

/// The files that wrappers need beyond those that every module does.
pub fn wrapper_files() -> impl Iterator<Item = &'static RuntimeFile> {
    let usual = files_for(&[]);
    let all = files_for(&[WRAPPER_HEADER]);
    all.into_iter().filter(move |file| !usual.contains(file))
}

/// The macro for the integer of this size at a VAX address.
pub(crate) fn memory_access(size: i64) -> Option<&'static str> {
    match size {
        1 => Some("VAX_BYTE"),
        2 => Some("VAX_WORD"),
        4 => Some("VAX_LONG"),
        8 => Some("VAX_QUAD"),
        _ => None,
    }
}
