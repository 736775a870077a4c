//! Ports that are right, in many styles. None may be said to differ.

use vaxeq::report::Verdict;

use crate::support::{Project, brief};

/// The port passes, with just these notes, and `layouts` objects and records were compared.
#[track_caller]
pub fn passes(macro_text: &str, c: &str, layouts: usize, notes: &[&str]) {
    let case = Project::pair(macro_text, c).layout(&[]);
    assert_eq!(brief(&case.findings), [""; 0]);
    assert_eq!(brief(&case.notes), notes);
    assert_eq!(
        (case.verdict, case.layout.compared().0),
        (Verdict::Equivalent, layouts)
    );
}

#[test]
fn the_same_bytes_under_other_types() {
    let source = "TIME: .LONG 1,2\nHALVES: .QUAD 5\nCHARS: .LONG ^A/ABCD/\nGRID: .BYTE 1,2\nROW2: .BYTE 3,4\nRAW: .BLKB 8\nNEG: .BYTE -1";
    let c = "int64_t time = 0x200000001; struct { uint32_t low, high; } halves = {5, 0}; char chars[4] = \"ABCD\";
             char grid[2][2] = {{1, 2}, {3, 4}}; union { int32_t words[2]; char first; } raw; uint8_t neg = 255;";
    passes(source, c, 6, &[]);
}

#[test]
fn padding_that_the_macro_also_has() {
    let source = "S:: .BYTE 1\n .BLKB 1\n .WORD 2\n .BYTE 3\n .ALIGN LONG\n .LONG 4\nLAST: .BYTE 5\nSPARE: .BLKB 3\nSIZE = .-S\nFLAG: .BYTE 0\n .BLKB 3";
    let c = "struct { char a; int16_t b; char c; int32_t d; char last; } s = {1, 2, 3, 4, 5};\n#define SIZE sizeof s\nstatic _Bool flag;";
    passes(
        &format!(".PSECT D,LONG\n{source}"),
        c,
        2,
        &["missing SPARE"],
    );
}

#[test]
fn a_private_string_may_have_a_terminator() {
    let c = "static const char digits[] = \"0123\";\n#define NDIGITS (sizeof digits - 1)";
    passes(
        "DIGITS: .ASCII /0123/\nNDIGITS = .-DIGITS\nNEXT: .BYTE 0",
        c,
        1,
        &["size DIGITS 4 5", "missing NEXT"],
    );
}

#[test]
fn wider_pointers_are_a_note() {
    let source = "NODE$L_NEXT = 0\nNODE$W_ID = 4\nNODE$C_SIZE = 6\nHEAD:: .ADDRESS HEAD\nID: .WORD 9\nHEADSZ = .-HEAD\nAT: .ADDRESS ID\nPOOL: .BLKB 10*NODE$C_SIZE";
    let c = "struct node { struct node *next; uint16_t id; } head = { &head, 9 }, pool[10]; uintptr_t at = (uintptr_t)&head.id;
             #define NODE$C_SIZE sizeof(struct node)
             #define NODE$W_ID __builtin_offsetof(struct node, id)
             #define HEADSZ sizeof head";
    let notes = [
        "size NODE 6 16",
        "size HEAD 6 16",
        "size AT 4 8",
        "size POOL 60 160",
        "equate NODE$W_ID 4 8",
        "equate NODE$C_SIZE 6 16",
        "equate HEADSZ 6 16",
    ];
    passes(source, c, 4, &notes);
}

#[test]
fn a_constant_that_measures_a_struct_with_wider_pointers() {
    let source = "NODE$L_NEXT = 0\nNODE$L_ID = 4\nENTRY_SIZE = 8\nPOOL_SIZE = 80";
    let c = "struct node { struct node *next; int32_t id; };
             #define ENTRY_SIZE sizeof(struct node)
             enum { POOL_SIZE = 10 * ENTRY_SIZE };";
    passes(
        source,
        c,
        1,
        &[
            "size NODE 8 16",
            "equate ENTRY_SIZE 8 16",
            "equate POOL_SIZE 80 160",
        ],
    );
}

#[test]
fn an_offset_with_no_member_is_listed() {
    let source = "REC$L_KEY = 0\nREC$L_ID = 4\nREC$T_DATA = 8";
    passes(
        source,
        "struct rec { uint32_t key, id; };",
        1,
        &["missing REC$T_DATA"],
    );
}

#[test]
fn global_data_that_the_c_keeps_static_is_listed() {
    passes("G:: .LONG 5", "static int32_t g = 5;", 1, &["missing G"]);
}

#[test]
fn zeros_that_fill_a_structs_padding() {
    let source = "S: .LONG 1\n .ASCII /ABC/\n .BYTE 0";
    passes(
        source,
        "struct { int32_t n; char tag[3]; } s = {1, \"ABC\"};",
        1,
        &[],
    );
}

#[test]
fn a_union_given_its_value_through_another_member() {
    passes(
        "U: .LONG 5",
        "union { float f; int32_t i; } u = { .i = 5 };",
        1,
        &[],
    );
}

#[test]
fn strings_that_share_a_line_or_take_several() {
    let source = "P: .ADDRESS M,M+3,L,N\nM: .ASCII /JANFEB/\nL: .ASCII /Hi/\n .BYTE 13,10,0\nN: .BYTE 2\n .ASCII /ON/";
    passes(
        source,
        "char *p[] = { \"JAN\", \"FEB\", \"Hi\\r\\n\", \"ON\" };",
        1,
        &["size P 16 32"],
    );
}

#[test]
fn a_pointer_to_the_end_of_an_area_that_has_no_label() {
    let c = "static int32_t stack[10]; int32_t *top = stack + 10;";
    passes(
        ".BLKL 10\nTOP: .ADDRESS TOP",
        c,
        1,
        &["size TOP 4 8", "data TOP"],
    );
}

#[test]
fn text_kept_in_other_forms() {
    let source = "HELLO: .ASCID /Hello/\nBYE: .ASCID /Bye/\nPROMPT: .ASCIZ /> /\nNAMES: .ADDRESS 1$,2$\n1$: .ASCIC /ON/\n2$: .ASCIZ /OFF/";
    let c = "static struct { uint16_t length; uint8_t type, class; const char *text; } hello = { 5, 14, 1, \"Hello\" };
             static const char bye[] = \"Bye\", *prompt = \"> \", *names[] = { \"ON\", \"OFF\" };";
    passes(
        source,
        c,
        2,
        &[
            "size HELLO 8 16",
            "size NAMES 8 16",
            "missing BYE",
            "missing PROMPT",
        ],
    );
}

#[test]
fn variables_bundled_in_a_struct_or_kept_inside_a_function() {
    let source = "FLAG: .BYTE 1\nTOTAL: .LONG 2\nSEED: .LONG 3\n.ENTRY NEXT,0\n INCL SEED\n RET";
    let c = "static struct { int32_t total; char flag; } state = {2, 1};
             int next(void) { static int32_t seed = 3; return ++seed + state.total; }";
    passes(source, c, 3, &[]);
}

#[test]
fn members_named_without_the_labels_prefix() {
    passes(
        "LN:\nLN_BAUD: .WORD 300\nLN_BITS: .WORD 8",
        "struct { int16_t baud, bits; } ln = {300, 8};",
        1,
        &[],
    );
}

#[test]
fn floats_are_compared_by_value() {
    let source = "F: .F_FLOATING 0.1\nD: .D_FLOATING -2.5E10\nG: .G_FLOATING 0.3\nH: .H_FLOATING 1.75\nW: .FLOAT 0.1\nZ: .BLKL 1";
    let c = "float f = 0.1f, z; double d = -2.5e10, g = 0.3; long double h = 1.75L; static double w = 0.1;";
    passes(source, c, 6, &["size W 4 8"]);
}

#[test]
fn names_that_only_look_like_partners() {
    let source = "COUNT = 10\nFLAGS = 3\nLEN = 8\nEOF = 26\nTEXT = 1\nKIND = 2\nSTATE = 4\nALL = -1\nN = 1\nN = 2\n.ENTRY F,0\n MOVL LEN(AP),R0\n RET";
    let c = "#include <stdio.h>\nstruct other { char flags; int count; }; enum { LEN = 1, N = 7 }; static struct other now;
             #define TEXT \"one\"
             #define KIND struct other
             #define STATE now.count
             #define ALL 0xFFFFFFFFu
             int f(struct other *other) { return other->count + STATE; }";
    passes(source, c, 0, &[]);
}

#[test]
fn a_private_struct_may_unpack_a_record() {
    let source = "MSG_B_KIND = 0\nMSG_L_BODY = 1\n.ENTRY F,0\n RET";
    let c =
        "struct fields { uint8_t kind; uint32_t body; }; void f(const uint8_t *raw) { (void)raw; }";
    passes(source, c, 1, &["offset MSG_L_BODY 1 4", "size MSG 5 8"]);
}

#[test]
fn records_with_spare_bytes_unions_and_bit_fields() {
    let source = "JOB$W_ID = 0\nJOB$L_ARG = 4\nJOB$W_LOW = 4\nJOB$T_NAME = 8\nJOB$S_NAME = 6\nJOB$W_STATE = 14\nJOB$V_HELD = 0\nJOB$V_CLASS = 9\nJOB$M_CLASS = ^X600\nJOB$K_LENGTH = 16";
    let c = "struct job { uint16_t id, spare; union { uint32_t arg; uint16_t low; }; char name[6]; uint16_t held : 1, : 8, class : 2; };";
    passes(source, c, 2, &[]);
}

#[test]
fn a_table_that_ends_in_an_array_of_no_length() {
    passes(
        "LIST: .LONG 3\n .WORD 7,8,9",
        "struct { int32_t count; int16_t items[]; } list = { 3, {7, 8, 9} };",
        1,
        &[],
    );
}

#[test]
fn a_megabyte_of_records() {
    let source = "E$L_KEY = 0\nE$L_NEXT = 4\nHEAP: .BLKB 8*65536\nPLAIN: .BLKL 2*65536";
    let c = "struct e { int32_t key; struct e *next; } heap[65536]; struct { int32_t a, b; } plain[65536];";
    passes(source, c, 3, &["size E 8 16", "size HEAP 524288 1048576"]);
}
