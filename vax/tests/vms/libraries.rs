//! Macro and object libraries, and library search.

use vaxeq_vax::asm::File;
use vaxeq_vax::link;
use vaxeq_vax::object::{Library, ReadError};

use crate::writer::*;
use crate::{damaged, try_assemble};

const OBJECTS: u8 = 1;
const MACROS: u8 = 2;

/// Macros that store their own number, and are long enough to cross blocks.
fn macro_library(compress: bool) -> Vec<u8> {
    let member = |n: usize| {
        let text = format!(".MACRO M{n} X|; {}|.BYTE {n},X|.ENDM", "-+".repeat(20 * n));
        Member {
            name: format!("M{n}"),
            symbols: Vec::new(),
            records: text.split('|').map(|line| line.into()).collect(),
        }
    };
    library(MACROS, &Vec::from_iter((0..8).map(member)), compress)
}

fn object_library() -> Vec<u8> {
    let member = |name: &'static str, needs: &[(&str, bool)]| {
        let references = needs.iter().map(|&(name, weak)| reference(name, weak));
        let declarations: Vec<_> = [psect("P", 2), entry_point(name, 0, 0)]
            .into_iter()
            .chain(references)
            .collect();
        Member {
            name: name.into(),
            symbols: vec![name],
            records: module(name, &declarations, &[immediate(&[0, 0])]),
        }
    };
    let members = [
        member("A", &[("B", false), ("C", true)]),
        member("B", &[("A", false), ("MINE", false)]),
        member("C", &[]),
        member("MINE", &[]),
    ];
    library(OBJECTS, &members, false)
}

fn file(bytes: Vec<u8>) -> [File; 1] {
    [File {
        name: "SITE.MLB".into(),
        bytes,
    }]
}

#[test]
fn macros_come_from_plain_and_compressed_libraries() {
    for compress in [false, true] {
        let assembly = try_assemble("m7 1|M0 2|M5 3", &file(macro_library(compress))).unwrap();
        assert_eq!(assembly.module.psects[0].bytes, [7, 1, 0, 2, 5, 3]);
    }
}

#[test]
fn an_index_may_have_levels() {
    let mut bytes = macro_library(false);
    // Block 3 becomes the root, with one entry that leads to block 2.
    bytes[1024..1045].copy_from_slice(b"\x09\0\0\0\0\0\0\0\0\0\0\0\x02\0\0\0\xFF\xFF\x02M7");
    bytes[0xC8] = 3;
    let library = Library::parse(&bytes).unwrap().unwrap();
    assert!((0..8).all(|n| library.macro_text(&format!("M{n}")).unwrap().is_some()));
    bytes[1036] = 3;
    assert!(matches!(Library::parse(&bytes), Err(ReadError::Damaged(_))));
}

#[test]
fn a_search_takes_only_what_is_strongly_needed() {
    let library = Library::parse(&object_library()).unwrap().unwrap();
    let main = crate::assemble("MINE:: CALLS #0,G^A").module;
    let found = link::search(&[&main], None, |symbol| library.module_defining(symbol)).unwrap();
    assert_eq!(
        Vec::from_iter(found.iter().map(|module| &module.name)),
        ["A", "B"]
    );
}

#[test]
fn the_wrong_kind_of_library_is_named() {
    let report = try_assemble("", &file(object_library()))
        .unwrap_err()
        .to_string();
    assert!(
        report.contains("this is an object library, not a macro library"),
        "{report}"
    );
}

#[test]
fn damaged_libraries_are_refused_or_read_without_a_panic() {
    let mut random = fastrand::Rng::with_seed(5);
    for file in [macro_library(false), macro_library(true), object_library()] {
        let mut refused = 0;
        for _ in 0..1000 {
            let read_all = |library: Library| match file[0] {
                MACROS => (0..8).try_for_each(|n| library.macro_text(&format!("M{n}")).map(drop)),
                _ => ["A", "B", "C", "MINE"]
                    .iter()
                    .try_for_each(|name| library.module(name).map(drop)),
            };
            let outcome = Library::parse(&damaged(&file, &mut random))
                .and_then(|library| library.map_or(Ok(()), read_all));
            refused += usize::from(outcome.is_err());
        }
        assert!((50..950).contains(&refused), "{refused}");
    }
}
