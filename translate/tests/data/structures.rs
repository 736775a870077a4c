//! Labeled structures, records and tables.

use crate::{assert_contains, text_of, try_translating};

#[test]
fn labeled_structures() {
    insta::assert_snapshot!(text_of(include_str!("samples/labeled.mar")));
}

#[test]
fn records() {
    insta::assert_snapshot!(text_of(include_str!("samples/records.mar")));
}

#[test]
fn tables() {
    insta::assert_snapshot!(text_of(include_str!("samples/tables.mar")));
}

#[test]
fn code_names_the_members_of_a_labeled_structure() {
    let text = text_of(
        "; LBLSTR start
        LOG:    .LONG   0
        KIND:   .ASCII  /AB/
        MARKS:  .BLKW   4       ; LBLSTR end
        NOTE::  MOVZBL  KIND+1,R0
                MOVW    R0,MARKS+4
                MOVW    R0,MARKS[R1]
                RSB",
    );
    assert_contains(
        &text,
        &[
            "log_.kind[1]",
            "log_.marks[2] =",
            "VAX_ELEMENT(log_.marks, r1) =",
        ],
    );
    assert!(!text.contains("LBLSTR"));
}

#[test]
fn code_names_the_members_of_records() {
    let text = text_of(
        "LINK = 0
        RANK = LINK+4
        JOB_L_ID = 0
        JOB_W_FLAGS = 4
        JOB_V_HELD = 3
        STEP::  MOVL    LINK(R2),JOB_L_ID(R3)
                BBC     #JOB_V_HELD,JOB_W_FLAGS(R3),10$
                CLRW    RANK(R2)
        10$:    RSB",
    );
    assert_contains(
        &text,
        &[
            "job_at(r3)->id =",
            "link_record_at(r2)->link",
            "->rank =",
            "held : 1;",
            "job_at(r3)->held",
        ],
    );
}

#[test]
fn a_member_is_used_only_at_its_own_size() {
    let text = text_of("JOB_L_ID = 0\nJOB_L_RANK = 4\nGET:: MOVZWL JOB_L_RANK(R2),R0\nRSB");
    assert_contains(&text, &["VAX_WORD(r2 + JOB_L_RANK)"]);
}

#[test]
fn rms_blocks_are_instances_of_their_records() {
    let text =
        text_of(".PSECT D,LONG\nIN: $FAB FNM=<a.dat>\n.PSECT C\nGET:: MOVL IN+FAB$L_STV,R0\nRSB");
    assert_contains(&text, &["struct fab in", ".fns = 5", "in.stv"]);
}

#[test]
fn a_marker_that_is_out_of_place_is_an_error_at_its_line() {
    let error = |source: &str| try_translating(source).unwrap_err();
    assert_contains(
        &error("A: .LONG 0\n; LBLSTR start\nB: .LONG 0"),
        &["m.mar:2", "the module ends", "LBLSTR end"],
    );
    assert_contains(
        &error("B: .LONG 0 ; LBLSTR start\nC: RSB\n; LBLSTR end"),
        &["m.mar:1", "code follows"],
    );
    assert_contains(
        &error("B: .LONG 0 ; LBLSTR start\nC: .LONG 0 ; LBLSTR start\nN=.-C"),
        &["m.mar:1", "another one"],
    );
    assert_contains(
        &error("B: .LONG 0\n; LBLSTR end"),
        &["m.mar:2", "none is open"],
    );
    assert_contains(
        &error("; LBLSTR start\n; LBLSTR end"),
        &["m.mar:1", "no data"],
    );
    assert!(try_translating("; LBLSTR start\nB: .LONG 0\nN=.-B\n; LBLSTR end").is_ok());
}

#[test]
fn packed_digits_can_be_read() {
    assert_contains(&text_of("RATE:: .PACKED 10725"), &["{ 0x10, 0x72, 0x5C }"]);
}
