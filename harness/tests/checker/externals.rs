//! What stubs are given and what they store, for ports that keep their variables where C likes them.

use vaxeq::report::Verdict;

use crate::hidden::caught;
use crate::support::Project;

const TYPES: &str = "struct dsc { uint16_t length; uint8_t type, class; char *text; }; \
    struct item { uint16_t length, code; void *buffer; uint16_t *returned; };";

#[test]
fn an_output_in_an_unpaired_static_is_filled() {
    let source = "N: .LONG 0\n.ENTRY F,^M<>\n PUSHAL N\n CALLS #1,G^COUNT\n ADDL3 N,N,R0\n RET";
    let c = "void count(unsigned *); unsigned f(void) { unsigned got = 0; count(&got); return 2 * got; }";
    caught(source, c, "2 * got", "0");
}

#[test]
fn a_known_output_need_not_be_set_first_and_is_followed_to_the_next_call() {
    let source = ".ENTRY F,^M<>\n CLRQ -(SP)\n CLRQ -(SP)\n $GETTIM_S (SP)\n $GETTIM_S 8(SP)\n\
        PUSHL 4(AP)\n PUSHAQ 4(SP)\n PUSHAQ 16(SP)\n CALLS #3,G^LIB$SUB_TIMES\n RET";
    let c = "int sys$gettim(int64_t *), lib$sub_times(int64_t *, int64_t *, int64_t *); \
        int f(int64_t *out) { int64_t a, b; sys$gettim(&a); sys$gettim(&b); return lib$sub_times(&b, &a, out); }";
    caught(source, c, "&b, &a", "&a, &b");
}

#[test]
fn each_item_of_a_list_is_compared_and_filled() {
    let source = "PID: .LONG 0\nUIC: .LONG 0\nLIST: .WORD 4,^X319\n .LONG PID,0\n .WORD 4,^X304\n .LONG UIC,0,0\n\
        .ENTRY F,^M<>\n $GETJPIW_S ITMLST=LIST\n SUBL3 PID,UIC,R0\n RET";
    let c = format!(
        "{TYPES} int sys$getjpiw(int, void *, void *, void *, void *, void *, int); \
        int f(void) {{ unsigned a, b; struct item all[] = {{ {{ 4, 0x319, &a }}, {{ 4, 0x304, &b }}, {{ 0 }} }}; \
        sys$getjpiw(0, 0, 0, all, 0, 0, 0); return b - a; }}"
    );
    caught(source, &c, "b - a", "a - b");
    caught(source, &c, "0x304", "0x305");
    caught(source, &c, "{ 0 }", "{ 4, 1 }");
}

#[test]
fn a_returned_length_fits_its_buffer_and_is_passed_on() {
    let source = ".ENTRY F,^M<R2>\n SUBL2 #16,SP\n MOVC5 #0,(SP),#0,#16,(SP)\n PUSHL SP\n PUSHL #16\n MOVL SP,R2\n PUSHL #77\n\
        PUSHL R2\n PUSHL #0\n PUSHL R2\n CALLS #3,G^LIB$GET_INPUT\n PUSHL R2\n CALLS #1,G^LIB$PUT_OUTPUT\n RET";
    let c = format!(
        "{TYPES} int lib$get_input(void *, void *, uint16_t *), lib$put_output(); \
        int f(void) {{ char line[16]; uint16_t n = 16; struct dsc d = {{ 16, 0, 0, line }}; \
        lib$get_input(&d, 0, &n); d.length = n; return lib$put_output(&d); }}"
    );
    caught(source, &c, "d.length = n;", "");
}

#[test]
fn wider_pointers_may_ask_for_more_memory() {
    let source = "SIZE: .LONG 8\nNEW: .LONG 0\n.ENTRY F,^M<>\n PUSHAL NEW\n PUSHAL SIZE\n CALLS #2,G^LIB$GET_VM\n\
        MOVL NEW,R0\n CLRL (R0)\n MOVL 4(AP),4(R0)\n RET";
    let c = "struct node { struct node *next; int key; }; int lib$get_vm(const int *, struct node **); \
        struct node *f(int key) { int bytes = sizeof(struct node); struct node *made; \
        lib$get_vm(&bytes, &made); made->next = 0; made->key = key; return made; }";
    caught(source, c, "sizeof(struct node)", "12");
}

#[test]
fn an_external_sees_the_globals_that_were_set_before_it() {
    let source = ".ENTRY F,^M<>\n MOVL 4(AP),G^MODE\n CALLS #0,G^APP$RUN\n RET";
    let c = "extern int mode; int app$run(void); int f(int m) { mode = m; return app$run(); }";
    let case = caught(
        source,
        c,
        "mode = m; return app$run();",
        "int status = app$run(); mode = m; return status;",
    );
    assert_eq!(case.findings[0].symbol, "MODE at the call of APP$RUN");
}

#[test]
fn r1_is_junk_after_a_call_in_register_style() {
    let source = "F:: PUSHL R2\n CALLS #1,G^EMIT\n INCL R2\n RSB";
    let c = "uint32_t r0, r1, r2; int emit(int); void f(void) { r0 = emit(r2); r2++; }";
    assert_eq!(
        Project::pair(source, c).check(&[]).verdict,
        Verdict::Equivalent
    );
}

#[test]
fn what_a_service_only_reads_is_left_alone() {
    let passed_on = ".ENTRY F,^M<>\n PUSHL 4(AP)\n CALLS #1,G^LIB$PUT_OUTPUT\n TSTL @4(AP)\n RET";
    let written =
        "TEXT: .ASCII /hello/\n.ENTRY F,^M<>\n $QIOW_S CHAN=4(AP),FUNC=#48,P1=TEXT,P2=#5\n RET";
    let narrow = "N: .WORD 0,7\n.ENTRY F,^M<>\n MOVW 4(AP),N\n PUSHL #2\n PUSHL #1\n PUSHL #0\n PUSHAW N\n CALLS #4,G^OTS$CVT_L_TI\n RET";
    for (source, c) in [
        (
            passed_on,
            "int lib$put_output(void *); int f(void *text) { return lib$put_output(text); }",
        ),
        (
            written,
            "int sys$qiow(int, int, int, void *, void *, int, char *, int, int, int, int, int); \
            int f(uint16_t to) { return sys$qiow(0, to, 48, 0, 0, 0, \"hello\", 5, 0, 0, 0, 0); }",
        ),
        (
            narrow,
            "int ots$cvt_l_ti(void *, void *, int, int); int f(short v) { return ots$cvt_l_ti(&v, 0, 1, 2); }",
        ),
    ] {
        let case = Project::pair(source, c).check(&[]);
        assert_eq!(case.verdict, Verdict::Equivalent, "{:#?}", case.findings);
    }
}

#[test]
fn a_long_buffer_is_compared_for_the_length_beside_it() {
    let source = "BLOCK: .BLKB 8192\n.ENTRY F,^M<>\n MOVB 4(AP),BLOCK+8000\n PUSHL #8192\n PUSHAB BLOCK\n CALLS #2,G^SEND\n RET";
    let c = "int send(char *, int); int f(char c) { static char all[8192]; all[8000] = c; return send(all, 8192); }";
    caught(source, c, "all[8000]", "all[8001]");
}

#[test]
fn a_byte_counter_wraps_among_external_calls() {
    let source = "N: .BYTE 0\n.ENTRY F,^M<>\n CALLS #0,G^LOCK\n INCB N\n CALLS #0,G^UNLOCK\n MOVZBL N,R0\n RET";
    let c = "void lock(void), unlock(void); int f(void) { static uint8_t next; lock(); next++; unlock(); return next; }";
    caught(source, c, "static uint8_t", "static int");
}
