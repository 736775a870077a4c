//! Faulty ports: each kind of layout finding fires, with its figures and its cause.

use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains, brief};

const HEADER: &str = "
HDR::   .ASCII  /TAG/
COUNT:  .WORD   7
TOTAL:  .LONG   ^O20
        .BYTE   1,2
HDRSIZ = .-HDR";

const RECORD: &str = "
REC$L_KEY = 0
REC$W_KIND = 4
REC$L_NEXT = 6
REC$B_FLAGS = 10
REC$C_LENGTH = 11
REC$V_MODE = 1
REC$S_MODE = 3
REC$M_DIRTY = 1";

/// The port differs in just these ways, and its first finding names `cause`.
#[track_caller]
pub fn differs(macro_text: &str, c: &str, expected: &[&str], cause: &str) {
    let case = Project::pair(macro_text, c).layout(&[]);
    assert_eq!(brief(&case.findings), expected);
    assert_eq!(case.verdict, Verdict::Differs);
    assert_contains(&case.findings[0].message, cause);
}

#[test]
fn padding_comes_before_what_it_shifts() {
    let c = "struct { char tag[3]; int16_t count; int32_t total; char rest[2]; } hdr = { \"TAG\", 7, 16, {1, 2} };
             #define HDRSIZ sizeof hdr";
    let expected = [
        "offset COUNT 3 4",
        "offset TOTAL 5 8",
        "size HDR 11 16",
        "equate HDRSIZ 11 16",
    ];
    differs(HEADER, c, &expected, "1 byte of padding");
}

#[test]
fn a_terminator_inside_a_struct() {
    let c = "struct PACKED { char tag[4]; int16_t count; int32_t total; char rest[2]; } hdr = { \"TAG\", 7, 16, {1, 2} };";
    let expected = [
        "size HDR+0 3 4",
        "offset COUNT 3 4",
        "offset TOTAL 5 6",
        "size HDR 11 12",
    ];
    differs(HEADER, c, &expected, "terminator");
}

#[test]
fn a_terminator_counted_by_sizeof() {
    let c = "static char name[] = \"XYZ\";\n#define NAMLEN sizeof name";
    differs(
        "NAME: .ASCII /XYZ/\nNAMLEN = .-NAME",
        c,
        &["equate NAMLEN 3 4"],
        "terminator",
    );
}

#[test]
fn a_wide_member_does_not_spoil_the_pairing_of_unnamed_ones() {
    let c = "struct PACKED { char a[3]; int16_t b; int64_t c; char d[2]; } hdr = { \"TAG\", 7, 16, {1, 2} };";
    differs(
        HEADER,
        c,
        &["size TOTAL 4 8", "size HDR 11 15"],
        "8-byte `int64_t`",
    );
}

#[test]
fn members_in_another_order() {
    let c = "struct PACKED { char tag[3]; int32_t total; char rest[2]; int16_t count; } hdr = { \"TAG\", 16, {1, 2}, 7 };";
    differs(
        HEADER,
        c,
        &["offset TOTAL 5 3", "offset TOTAL+4 9 7", "offset COUNT 3 9"],
        "another order",
    );
}

#[test]
fn a_member_left_out_or_added() {
    let short =
        "struct PACKED { char tag[3]; int16_t count; int32_t total; } hdr = { \"TAG\", 7, 16 };";
    differs(
        HEADER,
        short,
        &["size HDR 11 9"],
        "2 bytes missing at the end",
    );
    let gap = "struct PACKED { char tag[3]; int32_t total; char rest[2]; } hdr = { \"TAG\", 16, {1, 2} };";
    differs(
        HEADER,
        gap,
        &["offset TOTAL 5 3", "size HDR 11 9"],
        "lacks 2 bytes",
    );
    let long = "struct PACKED { char tag[3]; int16_t count; char busy; int32_t total; char rest[2]; } hdr = { \"TAG\", 7, 0, 16, {1, 2} };";
    differs(
        HEADER,
        long,
        &["size TOTAL 0 1", "offset TOTAL 5 6", "size HDR 11 12"],
        "nothing in HDR",
    );
}

#[test]
fn markers_say_where_a_structure_ends() {
    let source = "; LBLSTR start\nS: .LONG 1\nLAST: .LONG 2 ; LBLSTR end\nOTHER: .LONG 3";
    differs(
        source,
        "struct { int32_t first; } s = {1};",
        &["size S 8 4"],
        "4 bytes missing at the end",
    );
}

#[test]
fn arrays_and_scalars_of_the_wrong_size() {
    let source = "TABLE: .WORD 1,2\n .WORD 3,4\nSLOT: .BYTE 0\nBUF: .BLKB 16\nWIDE: .LONG 5";
    let c = "static int16_t table[] = {1, 2, 3}; static int slot; static char buf[8]; static int16_t wide = 5;";
    differs(
        source,
        c,
        &[
            "size TABLE 8 6",
            "size SLOT 1 4",
            "size BUF 16 8",
            "size WIDE 4 2",
        ],
        "3 elements where the MACRO has 4",
    );
}

#[test]
fn a_fault_in_an_array_of_structs_is_reported_once() {
    let source = "RATES:\n .REPEAT 300\n .BYTE 1\n .WORD 2\n .ENDR";
    let c = "struct { char code; int16_t rate; } rates[300] = { [0 ... 299] = {1, 2} };";
    let expected = ["offset RATES+1 1 2", "size RATES 900 1200"];
    differs(source, c, &expected, "padding");
    let c = "struct PACKED { char code; int32_t rate; } rates[60] = { [0 ... 59] = {1, 2} };";
    differs(
        &source.replace("300", "60"),
        c,
        &["size RATES+1 2 4", "size RATES 180 300"],
        "Use `int16_t`",
    );
}

#[test]
fn zeros_that_belong_to_a_table_are_not_spare() {
    let zeros = "BUF:\n .REPEAT 100\n .LONG 0\n .ENDR";
    differs(
        zeros,
        "int32_t buf[50];",
        &["size BUF 400 200"],
        "50 elements",
    );
    differs(
        zeros,
        "int32_t buf;",
        &["size BUF 400 4"],
        "missing at the end",
    );
    differs(
        zeros,
        "struct { int32_t a, b; } buf[49];",
        &["size BUF 400 392"],
        "missing at the end",
    );
    differs(
        "T: .WORD 1,2,3\n .WORD 0",
        "int16_t t[] = {1, 2, 3};",
        &["size T 8 6"],
        "3 elements",
    );
    differs(
        "T: .ASCII /abc/\n .BYTE 0",
        "char t[3] = \"abc\";",
        &["size T 4 3"],
        "3 elements",
    );
    differs(
        "T: .ADDRESS T\n .LONG 0",
        "void *t[] = {t};",
        &["size T 8 8"],
        "1 element ",
    );
    let list = "struct { int16_t length, code; } t = {1, 2};";
    differs(
        "T: .WORD 1,2\n .LONG 0",
        list,
        &["size T 8 4"],
        "missing at the end",
    );
}

#[test]
fn a_value_where_the_c_has_only_padding() {
    let c = "struct { char a; int16_t b; } s = {1, 2};";
    differs("S: .BYTE 1,9\nB: .WORD 2", c, &["data S+1"], "no member");
    let c = "struct { int16_t a; char b; } s = {1, 2};";
    differs(
        "S: .WORD 1\n .BYTE 2\n .BYTE 9",
        c,
        &["data S+3"],
        "no member",
    );
    let c = "struct { void *next; int32_t a, c; } s = {&s, 1, 3};";
    differs(
        "S: .ADDRESS S\nA: .LONG 1\n .LONG 2\nC: .LONG 3",
        c,
        &["data A+4"],
        "no member",
    );
}

#[test]
fn wider_pointers_excuse_only_what_measures_the_struct() {
    let source = "NODE$L_NEXT = 0\nNODE$L_ID = 4\nMAXLEN = 80\nNODE$M_BUSY = 4";
    let c = "struct node { struct node *next; int32_t id; };\n#define MAXLEN 160\n#define NODE$M_BUSY 8";
    differs(
        source,
        c,
        &["equate MAXLEN 80 160", "equate NODE$M_BUSY 4 8"],
        "MAXLEN",
    );
}

#[test]
fn a_field_is_as_wide_as_its_directive() {
    let source =
        "$DEFINI REC\n$DEF REC_A .BLKL 1\n$DEF REC_B .BLKL 1\n$DEF REC_Z .BLKL 1\n$DEFEND REC";
    differs(
        source,
        "struct rec { uint32_t a; uint16_t b; uint32_t z; };",
        &["size REC_B 4 2"],
        "Use `uint32_t`",
    );
}

#[test]
fn text_behind_a_pointer_is_compared_to_its_end() {
    let to = |text: &str| format!("data P the address of M the address of \"{text}\"");
    for (lines, text) in [
        (".ASCII /Hello, /\n .ASCIZ /world/", "Hello, "),
        (".ASCII /Hello/\n .BYTE 13,10,0", "Hello"),
        (".BYTE 10\n .ASCIZ /Hello/", "\\nJello"),
    ] {
        let c = format!("char *p = \"{text}\";");
        differs(
            &format!("P: .ADDRESS M\nM: {lines}"),
            &c,
            &[&to(text)],
            "`p`",
        );
    }
}

#[test]
fn a_pointer_to_something_that_has_no_partner() {
    let source = "A: .LONG 1\nP: .ADDRESS A\nQ: .ADDRESS A\nR: .ADDRESS FAR";
    let c = "extern int32_t far; int32_t a = 1, other = 1, *p = &other, *q = &far, *r = 0;";
    let expected = [
        "data P the address of A the address of other",
        "data Q the address of A the address of far",
        "data R FAR 0",
    ];
    differs(source, c, &expected, "`p`");
}

#[test]
fn h_floating_beyond_the_range_of_a_double() {
    let source =
        "BIG: .H_FLOATING 1.0E400\nSMALL: .H_FLOATING 1.0E-400\nWRONG: .H_FLOATING 1.0E-400";
    let case = Project::pair(
        source,
        "long double big = 1e400L, small = 1e-400L, wrong = 0;",
    )
    .layout(&[]);
    let symbols: Vec<_> = case.findings.iter().map(|each| &each.symbol).collect();
    assert_eq!(symbols, ["WRONG"]);
}

#[test]
fn initial_values() {
    let c = "struct PACKED { char tag[3]; int16_t count; int32_t total; char rest[2]; } hdr = { \"TAG\", 7, 20, {1, 3} };";
    differs(
        HEADER,
        c,
        &["data TOTAL 16 20", "data TOTAL+5 2 3"],
        "octal 20 as decimal",
    );
    differs(
        "MSG: .ASCIZ /READY/",
        "static const char msg[] = \"REEDY\";",
        &["data MSG+2 65 69"],
        "\"READY\\x00\" and \"REEDY\\x00\"",
    );
    differs(
        "RATE: .F_FLOATING 1.5",
        "static float rate = 1.25;",
        &["data RATE 1.5 1.25"],
        "`rate`",
    );
    differs(
        "SPACE: .BLKL 2",
        "static int32_t space[2] = {0, -1};",
        &["data SPACE+4 0 -1"],
        "`space[1]`",
    );
}

#[test]
fn address_slots() {
    let source = "A: .LONG 1,2\nT: .ASCIZ /ON/\nP: .ADDRESS A+4\nQ: .ADDRESS T\nR: .ADDRESS A\nS: .LONG 0\nX: .ADDRESS FAR";
    let c = "extern int far, near; static int32_t a[] = {1, 2};
             int32_t *p = a, *r = 0, *s = a; const char *q = \"OFF\"; int *x = &near, *y = &far;";
    let expected = [
        "data P the address of A+4 the address of a",
        "data Q the address of T the address of \"OFF\"",
        "data R the address of A 0",
        "data S 0 the address of a",
        "data X FAR the address of near",
    ];
    differs(source, c, &expected, "`p`");
}

#[test]
fn a_dispatch_table_in_the_wrong_order() {
    let source = "OPS: .ADDRESS UP,DOWN\n.ENTRY UP,0\n RET\n.ENTRY DOWN,0\n RET";
    let c = "void up(void) {} void down(void) {} void (*ops[])(void) = { down, up };";
    differs(
        source,
        c,
        &["data OPS the address of UP the address of down"],
        "1 other element",
    );
}

#[test]
fn equates_as_macros_enumerators_and_constants() {
    let source = "LIMIT = ^X20\nOP_SUB = 2\nSS$_BUSY = 44\nMASK = -8\nWIDE = 1";
    let c = "#define LIMIT 20\nenum { OP_ADD, OP_SUB }; static const int SS__BUSY = 45;\n#define MASK 0xF8\n#define WIDE 0x100000001";
    let expected = [
        "equate LIMIT 32 20",
        "equate OP_SUB 2 1",
        "equate SS$_BUSY 44 45",
        "equate MASK -8 248",
        "equate WIDE 1 4294967297",
    ];
    differs(source, c, &expected, "hexadecimal 20 as decimal");
}

#[test]
fn a_system_constant_that_the_module_leaves_to_the_linker() {
    differs(
        "CODE: .LONG SS$_BADPARAM",
        "#define SS$_BADPARAM 14\nint32_t code = 14;",
        &["equate SS$_BADPARAM 20 14", "data CODE SS$_BADPARAM 14"],
        "hexadecimal",
    );
}

#[test]
fn offset_equates_against_members() {
    let padded = "struct rec { uint32_t key; uint16_t kind; uint32_t next; uint8_t flags; };";
    differs(
        RECORD,
        padded,
        &[
            "offset REC$L_NEXT 6 8",
            "offset REC$B_FLAGS 10 12",
            "size REC 11 16",
        ],
        "2 bytes of padding",
    );
    let narrow = "typedef struct PACKED { uint32_t rec$l_key; uint8_t rec$w_kind, gap; uint32_t link; uint8_t rec$b_flags; } entry;";
    differs(
        RECORD,
        narrow,
        &["size REC$W_KIND 2 1", "size REC+6 0 1"],
        "Use `uint16_t`",
    );
}

#[test]
fn bit_fields() {
    let c = "struct PACKED rec { uint32_t key; uint16_t kind; uint32_t next; uint8_t mode : 2, dirty : 1; };";
    differs(
        RECORD,
        c,
        &[
            "offset REC$V_MODE 1 0",
            "size REC$S_MODE 3 2",
            "offset REC$M_DIRTY 1 4",
        ],
        "starts at bit 0",
    );
}

#[test]
fn an_overlaid_psect_against_its_common_block() {
    let source = ".PSECT TOTALS,OVR,GBL,NOEXE\nSUM: .BLKL 1\nN: .BLKW 1";
    differs(
        source,
        "struct PACKED { int32_t sum, n; } totals_;",
        &["size N 2 4", "size TOTALS 6 8"],
        "`totals_.n`",
    );
}

#[test]
fn the_text_that_users_read() {
    let c = "struct { char tag[3]; int16_t count; int32_t total; char rest[2]; } hdr = { \"TAG\", 7, 16, {1, 2} };
             #define HDRSIZ sizeof hdr";
    let outcome = Project::pair(&format!("{HEADER}\nSPARE: .BLKL 2"), c).run(&["layout", "m.mar"]);
    assert_eq!((outcome.status, outcome.stderr.as_str()), (1, ""));
    let lines: Vec<_> = outcome
        .stdout
        .lines()
        .filter(|line| !line.starts_with("Compiled by"))
        .collect();
    insta::assert_snapshot!(lines.join("\n"));
}
