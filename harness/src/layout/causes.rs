//! Puts into words why two layouts differ.

use super::bytes;
use crate::inspect::{Type, TypeKind};
use crate::pair::Row;
use crate::report::count;

/// How many causes one message names.
const CAUSES_LISTED: usize = 5;

/// Why the two sides of a shape differ.
#[derive(Debug, Default)]
pub struct Causes {
    /// Such as "2 bytes of padding before `line.baud`".
    pub phrases: Vec<String>,
    /// The C has pointers of more than 4 bytes, so its offsets cannot be the VAX's.
    pub wide_pointers: bool,
}

impl Causes {
    pub fn listed(&self) -> String {
        match self.phrases.split_last() {
            None => "the host's wider pointers".into(),
            Some((only, [])) => only.clone(),
            Some((_, others)) if others.len() >= CAUSES_LISTED => {
                format!("{} and more", others[..CAUSES_LISTED].join(", "))
            }
            Some((last, others)) => format!("{} and {last}", others.join(", ")),
        }
    }
}

/// Why a member has the wrong size.
pub struct Cause {
    pub phrase: String,
    pub advice: String,
    /// Nothing can tell, as long as the member is a static variable on its own.
    pub harmless_alone: bool,
}

/// `narrowed` is the size that an element would have with 4-byte pointers.
pub fn size_cause(row: &Row, ty: Option<&Type>, narrowed: u32) -> Cause {
    let (name, vax, c) = (&row.c_name, row.vax, row.c);
    let source = if row.directive.is_empty() {
        "the MACRO"
    } else {
        row.directive
    };
    let cause = |phrase, advice, harmless_alone| Cause {
        phrase,
        advice,
        harmless_alone,
    };
    if vax.count == 0 {
        return cause(
            format!("the extra member `{name}`"),
            "Remove it, or keep it outside the struct.".into(),
            false,
        );
    }
    if let Some(ty) =
        ty.filter(|ty| vax.size != narrowed && !matches!(ty.kind, TypeKind::Record(_)))
    {
        let wide = format!("{}-byte `{}`", c.size, ty.name);
        let article = if c.size == 8 { "an" } else { "a" };
        let advice = format!(
            "it uses {article} {wide} where {source} gives {}.{}",
            bytes(vax.size),
            replacement(ty, vax.size)
        );
        return cause(
            format!("the {wide} of `{name}`"),
            advice,
            matches!(ty.kind, TypeKind::Float) && vax.count == c.count,
        );
    }
    if c.count == vax.count + 1 && ty.is_some_and(|ty| ty.name.ends_with("char")) {
        let advice = format!(
            "it has room for the string's terminator (NUL), which {source} does not have. Give it {} elements.",
            vax.count
        );
        return cause(
            format!("the string's terminator (NUL) in `{name}`"),
            advice,
            true,
        );
    }
    let advice = match ty {
        Some(_) if c.count != vax.count => format!(
            "it has {} where the MACRO has {}.",
            count(c.count as usize, "element"),
            vax.count
        ),
        _ => "its members or bit fields fill another number of bytes.".to_owned(),
    };
    cause(format!("the length of `{name}`"), advice, false)
}

fn replacement(ty: &Type, size: u32) -> String {
    match (&ty.kind, size) {
        (TypeKind::Integer { signed } | TypeKind::Enum { signed, .. }, 1 | 2 | 4 | 8) => {
            format!(
                " Use `{}int{}_t`.",
                if *signed { "" } else { "u" },
                8 * size
            )
        }
        (TypeKind::Float, 4) => " Use `float`.".into(),
        (TypeKind::Float, 8) => " Use `double`.".into(),
        _ => String::new(),
    }
}
