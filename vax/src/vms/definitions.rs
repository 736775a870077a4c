//! The definition macros, such as `$SSDEF`, made from `constants.txt`. That table has a line for
//! each macro's name, followed by a `SYMBOL=value` line for each of its symbols.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

const TABLE: &str = include_str!("constants.txt");

static VALUES: LazyLock<FxHashMap<&str, &str>> = LazyLock::new(|| {
    TABLE
        .lines()
        .filter_map(|line| line.split_once('='))
        .collect()
});

pub(super) fn value(symbol: &str) -> Option<u32> {
    let value: i64 = VALUES.get(symbol)?.parse().ok()?;
    Some(value as u32)
}

pub(super) fn macro_text(name: &str) -> Option<String> {
    let equates = equates(name)?;
    let symbols = equates.lines().filter_map(|line| line.split_once('='));
    let globals: String = symbols
        .flat_map(|(symbol, _)| [".GLOBAL ", symbol, "\n"])
        .collect();
    // The macro empties itself, so that a second call costs nothing.
    Some(format!(
        ".MACRO {name} $GBL\n$GBLINI $GBL\n{equates}\n\
         .IF NOT_EQUAL $$GLOBAL\n{globals}.ENDC\n\
         .MACRO {name} GBL\n.ENDM\n.ENDM\n"
    ))
}

fn equates(name: &str) -> Option<&'static str> {
    let find = |text: &str, needle: &str| memchr::memmem::find(text.as_bytes(), needle.as_bytes());
    if !name.starts_with('$') {
        return None;
    }
    let heading = format!("\n{name}\n");
    let rest = &TABLE[find(TABLE, &heading)? + heading.len()..];
    Some(&rest[..find(rest, "\n$").unwrap_or(rest.len())])
}
