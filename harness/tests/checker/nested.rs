//! Offset equates against structs that have structs and unions within them.

use crate::faults::differs;
use crate::honest_ports::passes;

const VARIANT: &str = "REC$L_KEY = 0\nREC$L_ALL = 4\nREC$W_LO = 4\nREC$W_HI = 6";

#[test]
fn inner_members_count_from_the_start_of_the_record() {
    let short =
        "struct rec { uint32_t key; union { uint32_t all; struct { uint16_t lo, hi; }; }; };";
    passes(VARIANT, short, 3, &[]);
    let whole = "struct halves { uint16_t rec$w_lo, rec$w_hi; };
        struct recdef { uint32_t rec$l_key; union { uint32_t rec$l_all; struct halves rec$r_halves; } rec$r_overlay; };";
    passes(VARIANT, whole, 3, &[]);
}

#[test]
fn a_fault_in_any_member_of_a_union() {
    let record = |inner: &str| {
        format!("struct rec {{ uint32_t key; union {{ uint32_t all; {inner}; }}; }};")
    };
    let swapped = ["offset REC$W_HI 2 0", "offset REC$W_LO 0 2"];
    differs(
        VARIANT,
        &record("struct { uint16_t hi, lo; }"),
        &swapped,
        "another order",
    );
    differs(
        VARIANT,
        &record("uint8_t lo"),
        &["size REC$W_LO 2 1"],
        "Use `uint16_t`",
    );
    differs(
        VARIANT,
        &record("uint16_t hi"),
        &["offset REC$W_HI 2 0"],
        "lacks 2 bytes",
    );
}

#[test]
fn padding_in_an_inner_struct() {
    let source = "REC$L_KEY = 0\nREC$W_A = 4\nREC$L_B = 6\nREC$L_Z = 12";
    let c = "struct rec { uint32_t key; struct { uint16_t a; uint32_t b; } in; uint32_t z; };";
    differs(
        source,
        c,
        &["offset REC$L_B 2 4", "size REC+4 6 8"],
        "`rec.in.b`",
    );
}

#[test]
fn bit_fields_that_overlay_a_longword() {
    let source = "REC$L_KEY = 0\nREC$L_FLAGS = 4\nREC$V_A = 0\nREC$V_B = 1";
    let record = |bits: &str| {
        format!(
            "struct rec {{ uint32_t key; union {{ uint32_t flags; struct {{ unsigned {bits}; }}; }}; }};"
        )
    };
    passes(source, &record("a : 1, b : 1"), 2, &[]);
    differs(
        source,
        &record("b : 1, a : 1"),
        &["offset REC$V_B 1 0", "offset REC$V_A 0 1"],
        "bit 0",
    );
}

#[test]
fn a_struct_that_holds_a_whole_record_is_not_that_record() {
    let source = "REC$L_KEY = 0\nREC$L_ID = 4\nREC$C_LENGTH = 8";
    let c = "struct rec { uint32_t rec$l_key, rec$l_id; };
        struct before { struct rec rec; int extra; }; struct after { int extra; struct rec rec; };";
    passes(source, c, 1, &[]);
}

#[test]
fn a_name_that_recurs_in_two_variants_pairs_with_neither() {
    let source = "REC$L_KEY = 0\nREC$W_CODE = 4\nREC$L_END = 8";
    let c = "struct rec { uint32_t key; union { struct { uint16_t code; } a; struct { uint16_t x, code; } b; }; uint32_t end; };";
    passes(source, c, 1, &[]);
}

#[test]
fn a_member_of_a_descriptor_is_not_the_field_of_its_name_elsewhere() {
    let source = "R$L_KEY = 0\nR$Q_NAME = 4\nR$W_LEN = 12";
    let c = "struct r { uint32_t key; struct { uint16_t len, kind; uint32_t text; } name; uint16_t total; };";
    passes(source, c, 1, &["size R 14 16"]);
}

#[test]
fn another_struct_may_start_with_a_records_header() {
    let source = "REC$L_KEY = 0\nREC$L_ID = 4\nREC$L_X = 8\nREC$L_Y = 12";
    let c = "struct head { uint32_t rec$l_key, rec$l_id; }; struct other { struct head head; char note; double d; };";
    passes(source, c, 1, &["missing REC$L_X"]);
}

#[test]
fn a_spare_member_does_not_pair_with_an_overlay() {
    let source = "R$L_KEY = 0\nR$L_TIME = 4\nR$W_HIGH = 6\nR$L_END = 12";
    passes(
        source,
        "struct r { uint32_t key, time, spare, end; };",
        1,
        &[],
    );
}
