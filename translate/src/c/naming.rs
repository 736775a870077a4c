//! Turns MACRO names into C names that clash with nothing.
//!
//! A name is lower-cased, or upper-cased for a constant, with `_` for `$` and `.`. One that is
//! taken gets a trailing `_`, and after that a number.

use std::sync::LazyLock;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Name;

/// Keywords, and macros in lower case, which not even a member can be called.
const KEYWORDS: &str = "alignas alignof and asm auto bool break case char complex const constexpr \
    continue default do double else enum errno extern false float for goto i386 if inline int linux \
    long math_errhandling noreturn not nullptr or register restrict return short signed sizeof static \
    static_assert stderr stdin stdout struct switch thread_local true typedef typeof typeof_unqual \
    union unix unsigned void volatile while xor";

/// What translated code calls its registers, flags and temporaries.
const LOCALS: &str = "ap argc argv c carry cc fp main n out pc sp v vax z AP FP PC SP";
const NUMBERED_LOCALS: [&str; 8] = ["arg", "f", "l", "q", "r", "slot", "t", "R"];
const RESERVED_PREFIXES: [&str; 5] = ["vax_", "VAX_", "saved_", "pthread_", "stdc_"];

/// The C library has many functions in several forms. `library.txt` lists the plain one.
const LIBRARY_SUFFIXES: [&str; 9] = [
    "64",
    "_r",
    "_l",
    "_unlocked",
    "f32",
    "f64",
    "f128",
    "f32x",
    "f64x",
];

static KEYWORD_SET: LazyLock<FxHashSet<&str>> =
    LazyLock::new(|| KEYWORDS.split_whitespace().collect());
static GLOBAL_SET: LazyLock<FxHashSet<&str>> = LazyLock::new(|| {
    include_str!("library.txt")
        .split_whitespace()
        .chain(LOCALS.split_whitespace())
        .collect()
});

pub fn is_keyword(name: &str) -> bool {
    KEYWORD_SET.contains(name)
}

/// Whether any translated routine may use the name, for a local or for a part of the run-time.
pub fn is_in_every_routine(name: &str) -> bool {
    let is_numbered = |prefix: &&str| {
        name.strip_prefix(prefix)
            .is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_digit()))
    };
    NUMBERED_LOCALS.iter().any(is_numbered)
        || RESERVED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
}

pub fn is_reserved(name: &str) -> bool {
    let is_limit = ["INT", "UINT"]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        && ["_MIN", "_MAX", "_C", "_WIDTH"]
            .iter()
            .any(|suffix| name.ends_with(suffix));
    let is_variant = |suffix: &&str| {
        name.strip_suffix(suffix)
            .is_some_and(|plain| GLOBAL_SET.contains(plain))
    };
    is_keyword(name)
        || GLOBAL_SET.contains(name)
        || is_limit
        || (name.starts_with("VAX") && name.ends_with("_H"))
        || is_in_every_routine(name)
        || LIBRARY_SUFFIXES.iter().any(is_variant)
}

fn spelled(name: &str, case: fn(&char) -> char) -> String {
    let letter = |c: char| {
        if c.is_ascii_alphanumeric() {
            case(&c)
        } else {
            '_'
        }
    };
    let mut text: String = name.chars().map(letter).collect();
    // Names that start with two underscores are the compiler's.
    if text.is_empty() || text.starts_with("__") || text.starts_with(|c: char| c.is_ascii_digit()) {
        text.insert(0, case(&'x'));
    }
    text
}

/// The C spelling of a label. `10$` becomes `l10`.
pub fn lower(name: &str) -> String {
    match name
        .strip_suffix('$')
        .filter(|digits| digits.bytes().all(|byte| byte.is_ascii_digit()))
    {
        Some(digits) => format!("l{digits}"),
        None => spelled(name, char::to_ascii_lowercase),
    }
}

/// The C spelling of a constant.
pub fn upper(name: &str) -> String {
    spelled(name, char::to_ascii_uppercase)
}

/// The names given out in one C scope.
pub struct Namespace<'a> {
    outer: Option<&'a Namespace<'a>>,
    is_reserved: fn(&str) -> bool,
    /// Each name, with the last number given to a rival for it.
    taken: FxHashMap<Name, u32>,
}

impl<'a> Namespace<'a> {
    pub fn of_members() -> Self {
        Self {
            outer: None,
            is_reserved: is_keyword,
            taken: FxHashMap::default(),
        }
    }

    pub fn of_file(outer: Option<&'a Self>) -> Self {
        Self {
            outer,
            is_reserved,
            taken: FxHashMap::default(),
        }
    }

    fn is_taken(&self, name: &str) -> bool {
        self.taken.contains_key(name) || self.outer.is_some_and(|outer| outer.is_taken(name))
    }

    pub fn reserve(&mut self, name: &str) {
        self.taken.insert(name.into(), 1);
    }

    pub fn claim(&mut self, mut wanted: String) -> Name {
        if (self.is_reserved)(&wanted) || self.is_taken(&wanted) {
            wanted.push('_');
        }
        self.claim_numbered(wanted)
    }

    /// `wanted` as it is, reserved or not, or else with a number.
    pub fn claim_numbered(&mut self, wanted: String) -> Name {
        let mut name = Name::from(wanted);
        if self.is_taken(&name) {
            let contested = name.clone();
            let mut number = self.taken.get(&contested).copied().unwrap_or(1);
            while self.is_taken(&name) {
                number += 1;
                name = format!(
                    "{}_{number}",
                    contested.strip_suffix('_').unwrap_or(&contested)
                )
                .into();
            }
            self.taken.insert(contested, number);
        }
        self.taken.insert(name.clone(), 1);
        name
    }

    /// A label's name. It never ends as a uniform entry's does, so that in every module
    /// `x_entry` is the entry of `X`.
    pub fn claim_label(&mut self, label: &str) -> Name {
        let name = lower(label);
        match name {
            _ if label.starts_with(|c: char| c.is_ascii_digit()) => self.claim_numbered(name),
            _ if name.ends_with(ENTRY_SUFFIX) => self.claim(name + "_"),
            _ => self.claim(name),
        }
    }
}

pub const ENTRY_SUFFIX: &str = "_entry";

/// The name of the uniform entry of the routine with this C name.
pub fn entry_of(label: &Name) -> Name {
    format!("{label}{ENTRY_SUFFIX}").into()
}

/// The tag of the struct that an object or a member of this name is.
pub fn tag_of(name: &str) -> String {
    format!("{}_str", name.trim_end_matches('_'))
}
