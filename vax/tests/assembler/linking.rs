//! Placing psects and resolving symbols across modules.

use vaxeq_vax::link::{self, Image, LinkError, Options, Place};

use crate::assemble;

fn link_with(sources: &[&str], options: &Options) -> Result<Image, LinkError> {
    let modules: Vec<_> = sources
        .iter()
        .map(|source| assemble(source).module)
        .collect();
    link::link(&modules.iter().collect::<Vec<_>>(), options)
}

fn linked(sources: &[&str]) -> Image {
    link_with(sources, &Options::default()).unwrap()
}

#[test]
fn psects_lie_by_attributes_and_then_by_name() {
    let image = linked(&[
        ".PSECT A,EXE,NOWRT|CODE:: NOP|.PSECT Z,NOEXE|LAST:: .BYTE 1|\
                          .PSECT B,NOEXE|FIRST:: .BYTE 2|.PSECT R,NOEXE,NOWRT|FIXED:: .BYTE 3",
    ]);
    let addresses = ["FIXED", "FIRST", "LAST", "CODE"].map(|name| image.globals[name]);
    assert_eq!(addresses, [0x200, 0x400, 0x401, 0x600]);
    assert_eq!(
        image
            .segments
            .iter()
            .map(|each| each.writable)
            .collect::<Vec<_>>(),
        [false, true, false]
    );
}

#[test]
fn contributions_are_concatenated_with_their_alignment() {
    let image = linked(&[".PSECT D|.BYTE 1", ".PSECT D,LONG|.BYTE 2"]);
    assert_eq!(image.segments[0].bytes, [1, 0, 0, 0, 2]);
    assert_eq!(
        image.locate(0x204),
        Some(Place {
            module: 1,
            psect: 1,
            offset: 0
        })
    );
    assert_eq!(image.locate(0x202), None);
}

#[test]
fn an_overlay_keeps_what_a_later_module_only_reserves() {
    let image = linked(&[".PSECT C,OVR|.BYTE 1,2", ".PSECT C,OVR|.BLKB 1|.BYTE 8,9"]);
    assert_eq!(image.segments[0].bytes, [1, 8, 9]);
}

#[test]
fn fields_are_filled() {
    let user = "JSB G^THERE|JSB G^FIVE|BRW THERE|PUSHL S^#FIVE|.WORD FIVE*2+<THERE-.>|.MASK THERE";
    let image = linked(&[user, "FIVE==5|.ENTRY THERE,^M<R2>|.END THERE"]);
    let expected = [
        0x16, 0xEF, 15, 0, 0, 0, 0x16, 0x9F, 5, 0, 0, 0, 0x31, 6, 0, 0xDD, 5, 14, 0, 4, 0, 4, 0,
    ];
    assert_eq!(image.segments[0].bytes, expected);
    assert_eq!(image.transfer, Some(0x215));
}

#[test]
fn weak_symbols() {
    let image = linked(&[
        ".WEAK NONE,V|V=1|.BYTE NONE+7",
        "V==2|SAME==3",
        "SAME==3|.BYTE V",
    ]);
    assert_eq!(image.segments[0].bytes, [7, 2]);
}

#[test]
fn the_caller_sets_the_base_the_gaps_and_externals() {
    let options = Options {
        base: 0x10000,
        gap: 0x1000,
        externals: [("X".to_owned(), 0x44)].into(),
        ..Options::default()
    };
    let image = link_with(&[".PSECT A|.BYTE X|.PSECT B|.BYTE 2"], &options).unwrap();
    let segments: Vec<_> = image
        .segments
        .iter()
        .map(|each| (each.address, each.bytes[0]))
        .collect();
    assert_eq!(segments, [(0x10000, 0x44), (0x11200, 2)]);
}

#[test]
fn problems_name_their_modules() {
    let message = |sources: &[&str]| {
        link_with(sources, &Options::default())
            .unwrap_err()
            .to_string()
    };
    assert_eq!(
        message(&[".TITLE ONE|A:: .LONG GONE", ".TITLE TWO|A:: .LONG GONE"]),
        "A is defined in both module ONE and module TWO\nGONE is not defined; it is used in module ONE, TWO"
    );
    assert!(
        message(&[".TITLE ONE|A: .BYTE A"]).contains("module ONE, psect . BLANK ., offset 0x0")
    );
    assert!(message(&["A==B+1", "B==A+1"]).contains("in terms of itself"));
}
