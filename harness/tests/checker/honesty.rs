//! What a verdict says when the original, and not the C, leaves something open.

use vaxeq::report::{Case, Verdict};

use crate::support::{Project, assert_contains, brief};

fn with_settings(source: &str, c: &str, settings: &str) -> Case {
    let project = Project::pair(source, c);
    project.write(
        "vaxeq.toml",
        format!("version = 1\n[cases.m.routines.F]\n{settings}"),
    );
    project.check(&[])
}

fn set_aside(case: &Case) -> String {
    case.routines[0]
        .set_aside
        .iter()
        .map(|each| format!("{}\n", each.reason))
        .collect()
}

const DEAD_BRANCH: &str = ".ENTRY F,^M<>\n MOVZBL 4(AP),R0\n BGEQ 10$\n CLRL R0\n10$: RET";

#[test]
fn unreached_lines_are_listed_and_the_hint_settles_them() {
    let project = Project::pair(DEAD_BRANCH, "int f(int n) { return n & 255; }");
    let case = project.check(&[]);
    assert_eq!(
        (case.verdict, case.routines[0].unreached[0].place.line),
        (Verdict::Inconclusive, 4)
    );
    assert_eq!(
        project.check(&["--min-coverage", "75"]).routines[0].waived,
        ["--min-coverage accepts 75% of the instructions"]
    );
    assert_eq!(
        project.check(&["--min-coverage", "76"]).verdict,
        Verdict::Inconclusive
    );
    project.write(
        "vaxeq.toml",
        format!("version = 1\n{}", case.notes[0].hint.as_ref().unwrap()),
    );
    assert_eq!(project.check(&[]).verdict, Verdict::Equivalent);
}

#[test]
fn only_the_bits_of_r0_that_are_set_are_compared() {
    let source = ".ENTRY F,^M<>\n MOVW 4(AP),R0\n RET";
    let case = Project::pair(source, "int16_t f(int n) { return n; }").check(&[]);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_contains(
        &case.routines[0].not_compared[0],
        "R0, where it depends on a register that is never set",
    );
    assert_eq!(
        Project::pair(source, "int16_t f(int n) { return n & 0x7FFF; }")
            .check(&[])
            .verdict,
        Verdict::Differs
    );
}

#[test]
fn junk_is_not_blamed_on_the_c() {
    for (instruction, cause) in [
        ("ADDL3 R7,#1,(R1)", "a register that is never set"),
        ("MULL3 -40(SP),#3,(R1)", "dead stack"),
        ("MOVAB F,R0\n ROTL #-3,R0,(R1)", "the load address"),
    ] {
        let source = format!(".ENTRY F,^M<>\n MOVL 4(AP),R1\n {instruction}\n MOVL #9,4(R1)\n RET");
        let c = |second| format!("void f(int *out) {{ out[0] = 77; out[1] = {second}; }}");
        let case = Project::pair(&source, &c(9)).check(&[]);
        assert_eq!(case.verdict, Verdict::Equivalent, "{instruction}");
        assert_contains(
            &case.routines[0].not_compared.join("\n"),
            &format!("out, where it depends on {cause}"),
        );
        assert_eq!(
            brief(&Project::pair(&source, &c(8)).check(&[]).findings),
            ["memory out[1] 9 8"]
        );
    }
}

#[test]
fn no_one_bit_of_an_address_is_blamed_on_the_c() {
    // Bit 24 is the same in each of the first few places where the original is loaded.
    let source = ".ENTRY F,^M<>\n MOVAB F,R0\n EXTZV #24,#1,R0,@4(AP)\n RET";
    let case = Project::pair(source, "void f(int *out) { *out = 0; }").check(&["--trials", "50"]);
    assert_eq!(case.verdict, Verdict::Inconclusive);
    assert_contains(&set_aside(&case), "depends on the load address");
}

#[test]
fn a_result_that_is_never_compared_is_no_pass() {
    let (source, c) = (
        ".ENTRY F,^M<>\n CLRL @4(AP)\n RET",
        "int f(int *out) { *out = 0; return 1; }",
    );
    assert_eq!(
        Project::pair(source, c).check(&[]).verdict,
        Verdict::Inconclusive
    );
    assert_eq!(
        with_settings(source, c, "result = 'none'").verdict,
        Verdict::Equivalent
    );
}

#[test]
fn inputs_that_trap_are_set_aside() {
    let case = Project::pair(
        ".ENTRY F,^M<>\n DIVL3 4(AP),#100,R0\n RET",
        "int f(int n) { return 100 / n; }",
    )
    .check(&[]);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_eq!(
        set_aside(&case),
        "the original raises integer divide by zero at line 2\n"
    );
}

#[test]
fn an_unchecked_index_is_set_aside_and_a_checked_one_is_followed() {
    let source = |check: &str| {
        format!(
            "LOW: .BYTE 1,2,3,4\nHIGH: .BYTE 5,6,7,8\n.ENTRY F,^M<>\n CLRL R0\n MOVZBL 4(AP),R1\n{check}\n MOVZBL LOW[R1],R0\n9$: RET"
        )
    };
    let c = "const uint8_t low[] = {1, 2, 3, 4}, high[] = {5, 6, 7, 8}; int f(uint8_t n) { return n < 4 ? low[n] : 0; }";
    let case = Project::pair(&source(""), c).check(&[]);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_contains(&set_aside(&case), "an index leaves its table at line 7");
    assert_eq!(
        brief(
            &Project::pair(&source("CMPL R1,#8\nBGEQU 9$"), c)
                .check(&[])
                .findings
        ),
        ["register R0 5 0"]
    );
}

#[test]
fn a_masked_index_is_followed_across_labels() {
    let source = "LOW: .LONG 10,20\nHIGH: .LONG 30,40\n.ENTRY F,^M<>\n BICL3 #^C3,4(AP),R0\n MOVL LOW[R0],R0\n RET";
    let port = |last| {
        format!(
            "int f(int n) {{ static const int all[] = {{ 10, 20, 30, {last} }}; return all[n & 3]; }}"
        )
    };
    assert_eq!(
        Project::pair(source, &port(40)).check(&[]).verdict,
        Verdict::Equivalent
    );
    assert_eq!(
        Project::pair(source, &port(41)).check(&[]).verdict,
        Verdict::Differs
    );
}

#[test]
fn a_label_inside_a_table_hides_no_wrong_entry() {
    let source = "DAYS: .BYTE 31\nFEB: .BYTE 28,31,30,31,30,31,31,30,31,30,31\n\
        .ENTRY F,^M<>\n MOVZBL 4(AP),R1\n MOVZBL DAYS[R1],R0\n RET";
    let check = |entries: &str| {
        let c = format!(
            "int f(uint8_t n) {{ static const char all[256] = {{ {entries} }}; return all[n]; }}"
        );
        Project::pair(source, &c).check(&[])
    };
    let right = check("31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31");
    assert_eq!(right.verdict, Verdict::Equivalent);
    let wrong = check("31, 28, 31, 30, 31, 31, 31, 31, 30, 31, 30, 31");
    assert_eq!(wrong.verdict, Verdict::Inconclusive);
    assert_contains(&wrong.routines[0].doubts[0], "differs at FEB+4");
    // One entry that agrees by chance does not show that the C has one table.
    assert_eq!(check("31, 28").verdict, Verdict::Equivalent);
}

#[test]
fn a_test_of_a_pointers_bits_hides_no_rare_fault() {
    let port = "int f(int *p, int n) { return *p + (n >= 1000 && n != 65535); }";
    for (test, verdict) in [
        ("BBS #31,R1,9$", Verdict::Differs),
        ("BITL #3,R1\n BNEQ 9$", Verdict::Differs),
        ("BBS #20,R1,1$\n1$:", Verdict::Inconclusive),
    ] {
        let source = format!(
            ".ENTRY F,^M<>\n MOVL 4(AP),R1\n {test}\n MOVL (R1),R0\n CMPL 8(AP),#1000\n BLSS 9$\n INCL R0\n9$: RET"
        );
        assert_eq!(
            Project::pair(&source, port).check(&[]).verdict,
            verdict,
            "{test}"
        );
    }
}

#[test]
fn clearing_across_labels_is_meant() {
    let source =
        "A: .LONG 1\nB: .LONG 2\n.ENTRY F,^M<>\n MOVAL A,R0\n CLRL (R0)+\n CLRL (R0)\n RET";
    let case = Project::pair(
        source,
        "static int a = 1, b = 2; void f(void) { a = 0; (void)b; }",
    )
    .check(&[]);
    assert_eq!(brief(&case.findings), ["memory b 0 2"]);
}

const SWAP: &str =
    ".ENTRY F,^M<>\n XORL2 @4(AP),@8(AP)\n XORL2 @8(AP),@4(AP)\n XORL2 @4(AP),@8(AP)\n RET";
const SWAP_C: &str = "void f(int *a, int *b) { int kept = *a; *a = *b; *b = kept; }";

#[test]
fn a_difference_that_needs_overlap_is_an_assumption_unless_it_is_allowed() {
    let case = Project::pair(SWAP, SWAP_C).check(&[]);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_contains(
        case.routines[0].assumed_away[0].needs.as_ref().unwrap(),
        "no two pointers share a buffer",
    );
    assert_eq!(
        with_settings(SWAP, SWAP_C, "overlap = true").verdict,
        Verdict::Differs
    );
}

const HALVE: &str = ".ENTRY F,^M<>\n ASHL #-1,@4(AP),R0\n RET";

#[test]
fn assumptions_narrow_the_inputs() {
    let c = "struct box { int size; }; int f(struct box *box) { return box->size / 2; }";
    assert_eq!(Project::pair(HALVE, c).check(&[]).verdict, Verdict::Differs);
    for condition in ["box->size >= 0", "long(arg1) % 2 == 0"] {
        let case = with_settings(HALVE, c, &format!("assume = ['{condition}']"));
        assert_eq!(
            (case.verdict, &case.routines[0].assumptions[0][..]),
            (Verdict::Equivalent, condition)
        );
    }
    assert_eq!(
        with_settings(HALVE, c, "assume = ['0']").verdict,
        Verdict::Inconclusive
    );
}

#[test]
fn a_waiver_does_not_hide_the_next_fault() {
    let waiver = "waivers = [{ when = '*n < 0', reason = 'sizes are never negative' }]";
    let case = with_settings(HALVE, "int f(int *n) { return *n / 2; }", waiver);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_contains(
        &case.routines[0].waived[0],
        "where *n < 0: sizes are never negative",
    );
    let case = with_settings(
        HALVE,
        "int f(int *n) { return *n == 2 ? 0 : *n / 2; }",
        waiver,
    );
    assert_eq!(brief(&case.findings), ["register R0 1 0"]);
}

#[test]
fn a_declared_buffer_bounds_the_original() {
    let source = ".ENTRY F,^M<>\n MOVZBL 8(AP),R0\n CLRB @4(AP)[R0]\n RET";
    let c = "void f(char *text, uint8_t at) { if (at < 16) text[at] = 0; }";
    assert_eq!(
        Project::pair(source, c).check(&[]).verdict,
        Verdict::Differs
    );
    let case = with_settings(source, c, "arguments = ['buffer(16)']");
    assert_eq!(
        (case.verdict, &set_aside(&case)[..]),
        (Verdict::Equivalent, "the original leaves a buffer\n")
    );
}

#[test]
fn floating_point_is_compared_within_the_tolerance() {
    let (source, c) = (
        ".ENTRY F,^M<>\n DIVF3 #3.0,4(AP),R0\n RET",
        "float f(float x) { return x * 0.333f; }",
    );
    assert_eq!(
        Project::pair(source, c).check(&[]).verdict,
        Verdict::Differs
    );
    assert_eq!(
        with_settings(source, c, "tolerance = 0.01").verdict,
        Verdict::Equivalent
    );
}

#[test]
fn a_short_argument_list_is_tried_where_the_count_is_read() {
    let source = ".ENTRY F,^M<>\n MOVL #10,R0\n TSTB (AP)\n BEQL 9$\n MOVL 4(AP),R0\n9$: RET";
    let c = |default| format!("int f(int count, int n) {{ return count ? n : {default}; }}");
    assert_eq!(
        with_settings(source, &c(10), "arguments = ['argc']").verdict,
        Verdict::Equivalent
    );
    assert_eq!(
        brief(&with_settings(source, &c(8), "arguments = ['argc']").findings),
        ["register R0 10 8"]
    );
    let case = Project::pair(source, "int f(int n) { return n; }").check(&[]);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_eq!(
        case.routines[0].assumed_away[0].needs.as_deref(),
        Some("callers pass just the arguments that the C has")
    );
}

#[test]
fn wrong_settings_name_the_cause() {
    let project = Project::pair(HALVE, "int f(int *n) { return *n >> 1; }");
    for (settings, cause) in [
        ("asume = []", "did you mean `assume`"),
        ("assume = ['m > 0']", "`m` is not"),
        ("arguments = ['text']", "`text` is not one of"),
        ("arguments = ['', '']", "the C has 1 parameters"),
        (
            "waivers = [{ reason = 'because' }]",
            "needs `when` or `lines`",
        ),
    ] {
        project.write(
            "vaxeq.toml",
            format!("version = 1\n[cases.m.routines.F]\n{settings}"),
        );
        let outcome = project.run(&["check", "m.mar"]);
        assert_eq!(outcome.status, 2);
        assert_contains(&(outcome.stdout + &outcome.stderr), cause);
    }
}

#[test]
fn our_own_c_passes_where_the_original_takes_liberties() {
    for code in [
        "MOVZBL 4(AP),R1\n BICL2 #^C3,R1\n MOVZBL LATER(R1),R0",
        "MOVAB LATER,R1\n MOVW #5,R1\n MOVL #1,R0",
        "MOVL 4(AP),R1\n MOVZBL (R1),R0\n MOVB R0,R1",
        "CLRL R0\n BLBC LAST,9$\n INCL R0",
        "BSBW ELSEWHERE",
    ] {
        let source = format!(
            ".ENTRY F,^M<>\n {code}\n9$: RET\n.PSECT DATA\nLATER: .BYTE 1,2,3,4\nLAST:: .BYTE 0\n.END\n"
        );
        assert_eq!(
            Project::new(&[("m.mar", &source)]).check(&[]).verdict,
            Verdict::Equivalent,
            "{code}"
        );
    }
}

#[test]
fn a_subroutine_of_which_nothing_is_compared_is_no_pass() {
    let case = Project::pair("F:: CMPL R0,R1\n RSB", "void f(int a, int b) {}").check(&[]);
    assert_eq!(case.verdict, Verdict::Inconclusive);
}

#[test]
fn a_dropped_high_half_is_listed() {
    let case = Project::pair(
        ".ENTRY F,^M<>\n EMUL 4(AP),4(AP),#0,R0\n RET",
        "unsigned f(unsigned n) { return n * n; }",
    )
    .check(&[]);
    assert_eq!(
        case.routines[0].not_compared,
        ["R1, which the original sets together with R0"]
    );
}

#[test]
fn a_double_that_passes_through_a_float_differs() {
    let source = ".ENTRY F,^M<>\n CLRL R0\n CMPD @4(AP),@8(AP)\n BLEQ 9$\n INCL R0\n9$: RET";
    let check = |cast: &str| {
        Project::pair(
            source,
            &format!("int f(double *a, double *b) {{ return {cast}*a > {cast}*b; }}"),
        )
        .check(&[])
        .verdict
    };
    assert_eq!(
        [check(""), check("(float)")],
        [Verdict::Equivalent, Verdict::Differs]
    );
}
