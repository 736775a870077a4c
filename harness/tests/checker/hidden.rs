//! Faults that lie where a plain run does not look: behind a pointer, in a global, or many calls in.

use vaxeq::report::{Case, Verdict};

use crate::support::{Project, assert_contains};

/// Checks a port that is right, and gives the report on one with `right` changed to `wrong`.
#[track_caller]
pub fn caught(source: &str, c: &str, right: &str, wrong: &str) -> Case {
    assert_contains(c, right);
    let case = Project::pair(source, c).check(&[]);
    assert_eq!(case.verdict, Verdict::Equivalent, "{:#?}", case.routines);
    let case = Project::pair(source, &c.replace(right, wrong)).check(&["--trials", "20000"]);
    assert_eq!(case.verdict, Verdict::Differs, "{:#?}", case.routines);
    case
}

#[test]
fn a_stored_pointer_is_compared_by_what_it_points_at() {
    let text = "TEXT: .ASCIZ /closed/\n";
    let through = format!("{text}.ENTRY F,^M<>\n MOVAB TEXT,@4(AP)\n RET");
    let c = "void f(const char **name) { *name = \"closed\"; }";
    caught(&through, c, "closed", "closet");
    caught(&through, c, "\"closed\"", "(char *)1");
    let global = format!("NAME:: .LONG 0\n{text}.ENTRY F,^M<>\n MOVAB TEXT,NAME\n RET");
    let c = "const char *name; void f(void) { name = \"closed\"; }";
    caught(&global, c, "closed", "closet");
}

#[test]
fn a_descriptors_text_is_compared_whether_it_is_stored_or_returned() {
    let port = |function| {
        format!(
            "struct dsc {{ uint16_t length; uint8_t type, class; const char *text; }};\n{function}"
        )
    };
    let source = "OUT: .BLKB 8\n.ENTRY F,^M<>\n MOVW #^A/OK/,OUT\n MOVL 4(AP),R1\n MOVL #^X010E0002,(R1)\n MOVAB OUT,4(R1)\n RET";
    let c = port("void f(struct dsc *d) { *d = (struct dsc){ 2, 14, 1, \"OK, then\" }; }");
    caught(source, &c, "OK", "OH");
    let source = "TEXT: .ASCID /OK/\n.ENTRY F,^M<>\n MOVAQ TEXT,R0\n RET";
    let c = port(
        "const struct dsc *f(void) { static const struct dsc d = { 2, 14, 1, \"OK\" }; return &d; }",
    );
    caught(source, &c, "OK", "OH");
}

#[test]
fn a_cursor_at_the_end_of_a_buffer_is_not_followed() {
    let source = "LIMIT:: .LONG 0\nBUF: .BLKB 8\nTEXT: .ASCIZ /next/\n.ENTRY F,^M<>\n MOVAB BUF+8,LIMIT\n RET";
    let c = "char *limit; void f(void) { static char room[8]; limit = room + 8; }";
    assert_eq!(
        Project::pair(source, c).check(&[]).verdict,
        Verdict::Equivalent
    );
}

#[test]
fn a_number_beside_a_string_does_not_cut_it_short() {
    for (push, severity) in [
        ("PUSHL #^A/ABC/\n PUSHL #0\n PUSHAB 4(SP)", 0),
        ("PUSHL #1\n PUSHAB TEXT", 1),
    ] {
        let source = format!("TEXT: .ASCIZ /ABC/\n.ENTRY F,^M<>\n {push}\n CALLS #2,G^MOAN\n RET");
        let c = format!(
            "int moan(const char *, int); int f(void) {{ return moan(\"ABC\", {severity}); }}"
        );
        caught(&source, &c, "ABC", "ABD");
    }
}

#[test]
fn an_array_on_the_stack_is_listed_until_its_size_is_given() {
    let source =
        ".ENTRY F,^M<>\n PUSHL #7\n PUSHL #6\n PUSHL #2\n PUSHAL 4(SP)\n CALLS #2,G^PLOT\n RET";
    let c =
        "int plot(const int *, int); int f(void) { int all[] = { 6, 8 }; return plot(all, 2); }";
    let project = Project::pair(source, c);
    assert_contains(
        &project.check(&[]).routines[0].not_compared[0],
        "all but the start of PLOT's arg1",
    );
    project.write(
        "vaxeq.toml",
        "version = 1\n[cases.m.routines.PLOT]\narguments = ['buffer(4 * arg2)']",
    );
    assert_eq!(project.check(&[]).findings[0].symbol, "PLOT's arg1[1]");
}

#[test]
fn a_global_that_the_module_only_reads_is_an_input() {
    let code = ".PSECT CODE\n.ENTRY F,^M<>\n MULL3 SCALE,4(AP),R0\n RET";
    let c = "unsigned scale = 3; int f(int n) { return n * scale; }";
    caught(
        &format!("SCALE:: .LONG 3\n{code}"),
        c,
        "n * scale",
        "n * 3u",
    );
    let c = "struct { unsigned scale; } params_; int f(int n) { return n * params_.scale; }";
    caught(
        &format!(".PSECT PARAMS,OVR,GBL\nSCALE: .BLKL 1\n{code}"),
        c,
        "n * params_.scale",
        "0",
    );
}

#[test]
fn a_global_that_the_module_keeps_is_an_assumption() {
    let source = "ON:: .LONG 0\n.ENTRY F,^M<>\n XORL2 #1,ON\n RET";
    let case = Project::pair(source, "int on; void f(void) { on = !on; }").check(&[]);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_contains(
        &case.routines[0].assumptions[0],
        "the global data that it keeps",
    );
}

#[test]
fn a_word_counter_is_run_until_it_wraps() {
    let source = "SEQ: .WORD 0\n.ENTRY F,^M<>\n INCW SEQ\n MOVZWL SEQ,R0\n RET";
    let c = "unsigned f(void) { static uint16_t next; return ++next; }";
    let case = caught(source, c, "uint16_t", "int16_t");
    assert_eq!(
        case.routines[0].counterexamples[0].input,
        ["F(), 32768 times"]
    );
}

#[test]
fn each_entry_of_a_renamed_state_table_is_read() {
    let source = "STATE: .LONG 0\nNEXT: .BYTE 1,0,0,0, 1,2,0,0, 1,0,3,0, 1,0,0,4, 5,0,0,0, 1,6,0,0, 1,0,7,0, 3,0,0,0\n\
        .ENTRY F,^M<>\n EXTZV #0,#2,4(AP),R1\n MOVL STATE,R0\n MOVAL NEXT[R0],R0\n MOVZBL (R0)[R1],STATE\n MOVL STATE,R0\n RET";
    let c = "int f(int key) { static int now; static const char to[8][4] = \
        { {1}, {1, 2}, {1, 0, 3}, {1, 0, 0, 4}, {5}, {1, 6}, {1, 0, 7}, {3} }; return now = to[now][key & 3]; }";
    caught(source, c, "{3}", "{2}");
}

#[test]
fn equal_bytes_are_not_taken_for_overlap() {
    let source =
        ".ENTRY F,^M<R2,R3>\n CLRL R0\n MOVL @4(AP),R2\n XORL3 @8(AP),R2,R3\n MULL3 R3,R3,R0\n RET";
    let c = "unsigned f(unsigned *a, unsigned *b) { unsigned x = *a ^ *b; return x * x; }";
    let case = caught(source, c, "x * x", "x * x + (!x && *a > 9 && *a % 7 == 3)");
    assert!(case.routines[0].assumed_away.is_empty());
}

#[test]
fn an_index_that_wraps_round_to_its_table_is_set_aside() {
    for fetch in [
        "MOVL 4(AP),R0\n MOVZWL TAX[R0],R0",
        "ASHL #1,4(AP),R0\n MOVZWL TAX(R0),R0",
    ] {
        let source = format!("TAX: .WORD 0,5,10,15\n.ENTRY F,^M<>\n {fetch}\n RET");
        let c =
            "int f(int n) { static const uint16_t rates[] = { 0, 5, 10, 15 }; return rates[n]; }";
        assert_eq!(
            Project::pair(&source, c).check(&[]).verdict,
            Verdict::Equivalent,
            "{fetch}"
        );
    }
}

#[test]
fn a_start_and_an_end_are_not_taken_for_overlap() {
    let source = ".ENTRY F,^M<>\n CLRL R0\n MOVL 4(AP),R1\n1$: CMPL R1,8(AP)\n BGEQU 9$\n ADDL2 (R1)+,R0\n BRB 1$\n9$: RET";
    let c = "unsigned f(unsigned *at, unsigned *end) { unsigned sum = 0; while (at < end) sum += *at++; return sum; }";
    caught(source, c, "+=", "^=");
    let source = ".ENTRY F,^M<>\n MOVL 4(AP),R1\n CLRL R0\n SUBL3 (R1),4(R1),-(SP)\n CMPL (SP),#2\n BLSS 9$\n CLRW @(R1)\n INCL R0\n9$: RET";
    let c = "struct room { char *at, *end; }; int f(struct room *r) { if (r->end - r->at < 2) return 0; r->at[0] = r->at[1] = 0; return 1; }";
    caught(source, c, "< 2", "<= 2");
}

#[test]
fn a_queues_links_need_no_telling_names() {
    let source = ".ENTRY F,^M<>\n MOVL 4(AP),R1\n REMQUE @(R1),R0\n BVC 9$\n CLRL R0\n9$: RET";
    let c = "struct q { struct q *f, *b; }; struct q *f(struct q *h) { struct q *e = h->f; \
        if (e == h) return 0; e->b->f = e->f; e->f->b = e->b; return e; }";
    caught(source, c, "return e;", "return e->f == e->b ? 0 : e;");
}

#[test]
fn text_with_no_nul_is_compared_to_its_end() {
    for (text, literal) in [(".ASCIC /READ/", "\\4READ"), (".ASCII /READ/", "READ")] {
        let source = format!("TEXT: {text}\n.ENTRY F,^M<>\n MOVAB TEXT,R0\n RET");
        caught(
            &source,
            &format!("const char *f(void) {{ return \"{literal}\"; }}"),
            "AD",
            "AP",
        );
    }
}

#[test]
fn a_global_that_is_only_cleared_is_an_input_within_its_assumptions() {
    let source = "ERRS:: .LONG 0\n.ENTRY F,^M<>\n MOVL ERRS,R0\n CLRL ERRS\n RET";
    let c = "int errs; int f(void) { int had = errs; errs = 0; return had; }";
    caught(source, c, "return had", "return 0");
    let project = Project::pair(source, &c.replace("return had", "return had & 255"));
    project.write(
        "vaxeq.toml",
        "version = 1\n[cases.m.routines.F]\nassume = ['ERRS >= 0 && ERRS < 256']",
    );
    assert_eq!(project.check(&[]).verdict, Verdict::Equivalent);
}

#[test]
fn an_entry_that_is_queued_twice_is_set_aside() {
    let source = "HEAD: .ADDRESS HEAD,HEAD\n.ENTRY PUT,^M<>\n INSQUE @4(AP),@HEAD+4\n RET\n\
        .ENTRY GET,^M<>\n REMQUE @HEAD,R0\n BVC 9$\n CLRL R0\n9$: RET";
    let c = "struct q { struct q *f, *b; }; static struct q head = { &head, &head }; \
        void put(struct q *e) { struct q *last = head.b; e->f = &head; e->b = last; head.b = e; last->f = e; } \
        struct q *get(void) { struct q *e = head.f; if (e == &head) return 0; e->b->f = e->f; e->f->b = e->b; return e; }";
    caught(source, c, "head.f;", "head.b;");
}

#[test]
fn the_unread_half_of_a_costly_count_is_varied() {
    let source = ".ENTRY F,^M<R2>\n MOVZWL 4(AP),R2\n CLRL R0\n BRB 3$\n1$: MOVL R2,R1\n2$: ADDL2 R1,R0\n SOBGEQ R1,2$\n3$: SOBGEQ R2,1$\n RET";
    let c = "unsigned f(unsigned count) { unsigned n = count & 0xFFFF; return (n - 1) * n * (n + 1ull) / 6; }";
    caught(source, c, "count & 0xFFFF", "count");
}
