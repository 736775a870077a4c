//! What VMS's STARLET libraries gave every MACRO program: the system macros, and the constants that
//! the linker found there. Nothing here is read or built until a program names it.

mod definitions;
mod services;

/// The macros that are written out in full. Names that start with `$$` are their helpers.
const WRITTEN: [&str; 6] = [
    include_str!("macros/calls.mar"),
    include_str!("macros/structures.mar"),
    include_str!("macros/rms_blocks.mar"),
    include_str!("macros/rms_stores.mar"),
    include_str!("macros/tables.mar"),
    include_str!("macros/control.mar"),
];

/// What a back quote stands for in those files: a delimiter that no argument contains.
const UNTYPABLE: &str = "\x7F";

/// The source of the built-in macro with this upper-case name, from `.MACRO` to `.ENDM`.
pub fn system_macro(name: &str) -> Option<String> {
    written_macro(name)
        .map(|text| text.replace('`', UNTYPABLE))
        .or_else(|| definitions::macro_text(name))
        .or_else(|| services::macro_text(name))
}

/// The value of a constant, such as `SS$_NORMAL`, that a program may leave to the linker.
pub fn system_symbol(name: &str) -> Option<u32> {
    name.contains('$').then(|| definitions::value(name))?
}

/// Whether a VMS file specification names a macro library that the built-in macros stand for.
pub(crate) fn is_system_library(specification: &str) -> bool {
    let file = specification
        .rsplit([':', ']', '>'])
        .next()
        .unwrap_or_default();
    let name = file.split(['.', ';']).next().unwrap_or_default().trim();
    ["STARLET", "LIB"]
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
}

/// A written macro starts and ends in the first column; the definitions nested in it do not.
fn written_macro(name: &str) -> Option<&'static str> {
    const END: &str = "\n.ENDM\n";
    let heading = format!("\n.MACRO {name} ");
    WRITTEN.iter().find_map(|file| {
        let rest = &file[memchr::memmem::find(file.as_bytes(), heading.as_bytes())? + 1..];
        Some(&rest[..rest.find(END)? + END.len()])
    })
}
