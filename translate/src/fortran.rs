//! What gfortran expects of the routines and COMMON blocks that it is linked with.

/// The most that it takes a COMMON block to be aligned to.
pub const COMMON_ALIGNMENT: u32 = 64;

/// What it calls a routine or a COMMON block.
pub fn link_name(name: &str) -> String {
    match name {
        "$BLANK" => "__BLNK__".to_owned(),
        _ => name.to_ascii_lowercase() + "_",
    }
}

/// Whether Fortran could have a routine or a COMMON block of this name.
pub fn is_name(name: &str) -> bool {
    name == "$BLANK"
        || (name.starts_with(|c: char| c.is_ascii_alphabetic()) && !name.contains(['.', ' ']))
}
