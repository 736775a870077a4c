//! Offset equates that overlap, are negative, leave a size open, or share names with another struct.

use crate::faults::differs;
use crate::honest_ports::passes;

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
