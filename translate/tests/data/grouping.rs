//! Which labels become objects of their own, and which stay beside their neighbours.

use crate::{translated, try_translating};

const DATA: &str = ".PSECT DATA,NOEXE\nA: .LONG 1\nB: .LONG 2\nD: .LONG 3\n";

/// The offset and size of each object.
fn extents(data: &str, code: &str) -> Vec<(u32, u32)> {
    let names = translated(&format!(
        "{data}\n.PSECT CODE\n.ENTRY GO,^M<R2>\n{code}\nRET\n.END"
    ))
    .names;
    names
        .objects
        .iter()
        .map(|object| (object.place.offset, object.size))
        .collect()
}

#[test]
fn labels_that_are_only_read_and_written_stand_alone() {
    assert_eq!(
        extents(DATA, "ADDL3 A,B,D\nMOVB A+3,R0"),
        [(0, 4), (4, 4), (8, 4)]
    );
}

#[test]
fn an_access_across_an_edge_joins_what_it_covers() {
    assert_eq!(extents(DATA, "MOVQ A,R0"), [(0, 8), (8, 4)]);
    assert_eq!(extents(DATA, "MOVL D-2,R0"), [(0, 4), (4, 8)]);
    assert_eq!(extents(DATA, "EXTZV #30,#4,B,R0"), [(0, 4), (4, 8)]);
    assert_eq!(extents(DATA, "MOVL #D-A,R0"), [(0, 8), (8, 4)]);
}

#[test]
fn a_pointer_in_a_register_is_followed() {
    assert_eq!(
        extents(DATA, "MOVAL B,R2\nMOVL (R2),R0"),
        [(0, 4), (4, 4), (8, 4)]
    );
    assert_eq!(
        extents(DATA, "MOVAL B,R2\nBLBS R0,10$\nRET\n10$: MOVL -4(R2),R0"),
        [(0, 8), (8, 4)]
    );
}

#[test]
fn an_address_that_gets_away_joins_everything() {
    let escapes = [
        "MOVL B[R1],R0",
        "MOVL B(R1),R0",
        "MOVAL B,R0",
        "MOVL #B,R0",
        "MOVAL B,R2\nMOVL (R2)+,R0",
        "BBS R1,B,10$\n10$: NOP",
        "PUSHAL B\nCALLS #1,G^OTHER",
    ];
    for code in escapes {
        assert_eq!(extents(DATA, code), [(0, 12)], "{code}");
    }
    assert_eq!(extents(&DATA.replace("B:", "B::"), ""), [(0, 12)]);
    assert_eq!(
        extents(&DATA.replace(".LONG 3", ".ADDRESS B"), ""),
        [(0, 12)]
    );
}

#[test]
fn a_marker_holds_a_pointer_in_unless_the_code_plainly_crosses_it() {
    let marked = DATA.replace(".LONG 2", ".LONG 2 ; LBLSTR start, LBLSTR end");
    assert_eq!(extents(&marked, "MOVL B[R1],R0"), [(0, 4), (4, 4), (8, 4)]);
    assert_eq!(extents(&marked, "MOVQ B,R0"), [(0, 4), (4, 8)]);
    assert_eq!(extents(&marked, "MOVC3 #8,B,(R1)"), [(0, 4), (4, 8)]);
}

#[test]
fn a_closing_equate_does_not_hold_a_pointer_in() {
    let closed = DATA.replace("D:", "BSIZE = .-B\nD:");
    assert_eq!(extents(&closed, "MOVL B[R1],R0"), [(0, 12)]);
    assert_eq!(
        extents(&closed.replace("B:", "B::"), ""),
        [(0, 4), (4, 4), (8, 4)]
    );
}

#[test]
fn an_access_past_the_last_psect_has_room_made_for_it() {
    for code in ["MOVQ D,R0", "MOVAL D,R2\nCLRW 6(R2)"] {
        assert_eq!(extents(DATA, code), [(0, 4), (4, 4), (8, 8)], "{code}");
    }
    assert_eq!(extents(DATA, "MOVC3 #10,D,(R1)"), [(0, 18)]);
    assert_eq!(extents(DATA, "LOCC #0,#65535,D"), [(0, 12)]);
}

#[test]
fn an_access_to_what_cannot_lie_beside_its_psect_is_refused_at_its_line() {
    let into_code = ".PSECT A\nW: .WORD 1\n.PSECT B\nGO:: MOVL W,R0\nRSB";
    let before_all = ".PSECT A,NOEXE\nW: .WORD 1\n.PSECT B\nGO:: MOVL W-2,R0\nRSB";
    for source in [into_code, before_all] {
        let error = try_translating(source).unwrap_err();
        assert!(
            error.contains("m.mar:4:") && error.contains("out of a psect"),
            "{error}"
        );
    }
}
