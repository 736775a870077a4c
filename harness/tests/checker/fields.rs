//! Offset equates that overlap, are negative, leave a size open, or share names with another struct.

use crate::faults::differs;
use crate::honest_ports::passes;
use crate::support::{Project, brief};

const BOX: &str = "BOX$W_X = 0\nBOX$W_Y = 2\nBOX$W_X2 = 4\nBOX$W_Y2 = 6\nBOX$K_LENGTH = 8";
const BLOCK: &str =
    "BLK$L_SIZE = -8\nBLK$W_KIND = -4\nBLK$W_USES = -2\nBLK$L_DATA = 0\nBLK$C_LENGTH = 4";

#[test]
fn a_member_struct_with_some_of_the_names_is_only_part_of_the_record() {
    let corners = |point: &str| {
        format!(
            "struct pt {{ {point}; }}; struct box {{ struct pt lo, hi; }}; struct box *f(struct box *b) {{ return b; }}"
        )
    };
    let source = format!("{BOX}\n.ENTRY F,0\nRET");
    passes(&source, &corners("int16_t x, y"), 2, &[]);
    let swapped = ["offset BOX$W_Y 2 0", "offset BOX$W_X 0 2"];
    differs(&source, &corners("int16_t y, x"), &swapped, "another order");
    let later = "BOX$L_ID = 0\nBOX$W_X = 4\nBOX$W_Y = 6\nBOX$K_LENGTH = 8";
    let c = "struct pt { int16_t x, y; }; struct box { int32_t id; struct pt at; };";
    passes(later, c, 2, &[]);
}

#[test]
fn a_struct_with_a_few_of_the_names_yields_to_the_one_with_the_records_name() {
    let c = "struct pt { int32_t x, y; }; struct box { int16_t left, top, right, bottom; };";
    passes(BOX, c, 1, &[]);
}

#[test]
fn a_field_inside_an_array_does_not_stand_for_the_next_member() {
    let fields = "R$W_RFA = 0\nR$W_RFA4 = 4\nR$L_CTX = 8";
    let record = |rfa: &str| format!("struct r {{ uint16_t {rfa}; uint32_t ctx; }};");
    for evidence in ["R$S_RFA = 6", "R$L_RFA0 = 0"] {
        passes(
            &format!("{fields}\n{evidence}"),
            &record("rfa[3], spare"),
            1,
            &[],
        );
    }
    let apart = "R$T_NAME = 0\nR$W_NAMELEN = 4\nR$L_CTX = 8";
    let c = "struct r { char name[6]; uint16_t count; uint32_t ctx; };";
    differs(
        apart,
        c,
        &["size R$T_NAME 4 6", "offset R$W_NAMELEN 4 6"],
        "6 elements",
    );
}

#[test]
fn two_names_for_one_field_do_not_stand_for_two_members() {
    let source = "R$L_KEY = 0\nR$L_STV = 4\nR$W_CHAN = 4\nR$L_END = 12";
    passes(
        source,
        "struct r { uint32_t key, value, spare, end; };",
        1,
        &[],
    );
}

#[test]
fn negative_offsets_count_from_the_start_of_their_struct() {
    let whole = "struct blk { uint32_t size; uint16_t kind, uses; uint32_t data; };";
    passes(BLOCK, whole, 1, &[]);
    let header = "struct head { uint32_t size; uint16_t kind, uses; };";
    passes(
        BLOCK,
        &format!("{header} struct blk {{ uint32_t data; }};"),
        2,
        &[],
    );
    passes(
        BLOCK,
        &format!("{header} struct blk {{ struct head head; uint32_t data; }};"),
        2,
        &[],
    );
    let swapped = ["offset BLK$W_USES 6 4", "offset BLK$W_KIND 4 6"];
    differs(
        BLOCK,
        "struct blk { uint32_t size; uint16_t uses, kind; };",
        &swapped,
        "BLK-8",
    );
    let narrow = "struct blk { uint32_t size; uint16_t kind; uint8_t uses; uint32_t data; };";
    differs(BLOCK, narrow, &["size BLK$W_USES 2 1"], "Use `uint16_t`");
}

#[test]
fn a_negative_offset_with_no_member_is_noted() {
    let source = format!("{BLOCK}\n.ENTRY F,0\nMOVL BLK$L_SIZE(R1),R0\nRET");
    let c = "struct blk { uint32_t data; }; int f(void) { return 0; }";
    passes(&source, c, 1, &["missing BLK$L_SIZE"]);
}

#[test]
fn an_array_that_stops_short_in_padding() {
    let record = |length: u32| format!("struct r {{ char name[{length}]; uint32_t id; }};");
    let open = "R$T_NAME = 0\nR$L_ID = 12";
    passes(open, &record(12), 1, &[]);
    passes(open, &record(10), 1, &["size R$T_NAME 12 10"]);
    let last = "R$L_ID = 0\nR$T_NAME = 4\nR$C_LENGTH = 16";
    passes(
        last,
        "struct r { uint32_t id; char name[10]; };",
        1,
        &["size R$T_NAME 12 10"],
    );
    let reserved =
        |space: &str| format!("$DEFINI R\n$DEF R$T_NAME {space}\n$DEF R$L_ID .BLKL 1\n$DEFEND R");
    differs(
        &reserved(".BLKB 12"),
        &record(10),
        &["size R$T_NAME 12 10"],
        "10 elements",
    );
    passes(&reserved(".BLKB 10\n.BLKB 2"), &record(10), 1, &[]);
    let shared = "struct r { char name[11], end; uint32_t id; };";
    passes(&reserved(".BLKB 12"), shared, 1, &[]);
}

#[test]
fn a_short_array_is_seen_behind_wide_pointers_and_in_a_union() {
    let source = "R$L_NEXT = 0\nR$Q_TIME = 4\nR$W_ID = 12";
    let c = "struct r { void *next; uint32_t time[1]; uint16_t id; };";
    let found = brief(&Project::pair(source, c).layout(&[]).findings);
    assert_eq!(found[0], "size R$Q_TIME 8 4");
    let source = "R$L_KIND = 0\nR$L_SUM = 4\nR$T_TEXT = 4\nR$C_LENGTH = 16";
    let c = "struct r { uint32_t kind; union { int32_t sum; char text[10]; } u; };";
    passes(source, c, 2, &["size R$T_TEXT 12 10"]);
}

#[test]
fn a_shared_struct_is_compared_where_the_record_holds_it() {
    let source = "E$L_FLINK = 0\nE$L_BLINK = 4\nE$L_A = 8\nE$L_B = 12\nE$L_C = 16";
    let record = |links: &str| {
        format!(
            "struct links {{ uint32_t {links}; }}; struct e {{ struct links q; uint32_t a, b, c; }};"
        )
    };
    passes(source, &record("flink, blink"), 2, &[]);
    let swapped = ["offset E$L_BLINK 4 0", "offset E$L_FLINK 0 4"];
    differs(source, &record("blink, flink"), &swapped, "another order");
}

#[test]
fn system_blocks_as_older_headers_declare_them() {
    let fab = "struct FAB { char head[31]; uint8_t fab$b_rfm; uint32_t fab$l_jnl, fab$l_xab; char rest[40]; };";
    passes("$FABDEF", fab, 1, &[]);
    let fib = |last: &str| {
        format!(
            "struct fib {{ uint32_t fib$l_acctl; uint16_t fib$w_fid[3], fib$w_did[3]; uint32_t fib$l_wcc; uint16_t fib$w_nmctl, fib$w_exctl; uint32_t {last}; }};"
        )
    };
    passes("$FIBDEF", &fib("fib$l_exsz, fib$l_exvbn"), 1, &[]);
    differs(
        "$FIBDEF",
        &fib("fib$l_exsz"),
        &["size FIB 96 28"],
        "missing at the end",
    );
    let c =
        "struct file { int32_t handle; uint16_t length; }; struct dsc { uint16_t dsc$w_length; };";
    passes("$DSCDEF", c, 1, &[]);
}
