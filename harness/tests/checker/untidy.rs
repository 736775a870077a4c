//! Code as it is found on old systems must pass against its own translation, with no settings.

use vaxeq::report::{Case, Verdict};

use crate::support::{Project, assert_contains};

fn project(source: &str) -> Project {
    Project::new(&[("m.mar", &format!("{source}\n.END\n"))])
}

#[track_caller]
fn passes(source: &str) -> Case {
    let case = project(source).check(&["--trials", "3000"]);
    assert_eq!(case.verdict, Verdict::Equivalent, "{:#?}", case.routines);
    case
}

#[track_caller]
fn differs_once_edited(source: &str, from: &str, to: &str) -> Case {
    let project = project(source);
    assert_eq!(project.run(&["translate", "m.mar", "-o", "out"]).status, 0);
    let c = project.read("out/m.c");
    assert_contains(&c, from);
    project.write("out/m.c", c.replace(from, to));
    let case = project.check(&["--c", "out/m.c", "--trials", "3000"]);
    assert_eq!(case.verdict, Verdict::Differs);
    case
}

#[test]
fn a_probed_argument_becomes_a_pointer_and_never_a_number_that_only_the_c_can_reach() {
    passes(
        ".ENTRY PEEK,^M<>
        MOVL    #^X20400000,R0          ; the search tries literals, and this is in the C's stack
        MOVL    4(AP),R1
        PROBER  #0,#2,(R1)
        BEQL    20$
        CMPW    (R1),#^X010E
        BNEQ    20$
        MOVL    #7,R0
20$:    RET",
    );
}

#[test]
fn a_byte_of_an_address_that_matches_only_in_the_c_is_no_difference() {
    for fetch in ["MOVB TEXT[R1],COPY", "MOVC3 #1,TEXT[R1],COPY"] {
        let project = project(&format!(
            ".PSECT DATA
COPY:   .BLKB   8
TEXT:   .BLKB   3
        .ADDRESS TEXT
        .PSECT  CODE,NOWRT
        .ENTRY  BLANK,^M<R2,R3,R4,R5>
        BICL3   #^C7,4(AP),R1
        CMPB    R1,#7
        BEQL    20$
        {fetch}
        BISB3   #^X3F,COPY,R1
        CLRB    COPY
        CMPB    R1,#^X3F
        BEQL    30$
20$:    CLRL    R0
        RET
30$:    MOVL    #1,R0
        RET"
        ));
        let case = project.check(&[]);
        assert_eq!(case.verdict, Verdict::Equivalent, "{fetch}");
        assert_contains(
            &format!("{:?}", case.routines[0].set_aside),
            "part of an address",
        );
    }
}

#[test]
fn a_checked_index_that_still_reads_instructions_is_set_aside() {
    let case = passes(
        "LIMITS: .BYTE   3,5,7
        .ENTRY  LIMIT,^M<>
        CLRL    R0
        MOVL    4(AP),R1
        CMPL    R1,#9
        BGTRU   10$
        MOVZBL  LIMITS[R1],R0
10$:    RET",
    );
    let reasons = format!("{:?}", case.routines[0].set_aside);
    assert_contains(&reasons, "an index leaves its table at line 7");
}

#[test]
fn the_order_of_psects_is_not_the_cs_to_keep() {
    passes(
        ".PSECT  ZED
LAST:   .LONG   0
        .PSECT  ABLE
FIRST:  .LONG   0
        .PSECT  CODE,NOWRT
        .ENTRY  ORDER,^M<R2>
        MOVAB   FIRST,R1
        MOVAB   LAST,R2
        CMPL    R1,R2
        MOVPSL  R0
        RET",
    );
}

#[test]
fn a_success_code_of_another_module_is_odd() {
    passes(
        ".ENTRY  TRY,^M<>
        BSBB    STEP
        BLBC    R0,10$
        MOVL    #5,R0
10$:    RET
STEP:   MOVL    #APP_NORMAL,R0
        BLBS    4(AP),20$
        MOVL    #APP_BADARG,R0
20$:    RSB",
    );
}

#[test]
fn tests_that_lie_behind_a_checksum_are_reached() {
    let project = project(
        ".ENTRY  VALID,^M<R2,R3>
        MOVL    4(AP),R1
        MOVL    R1,R2
        CLRL    R3
        MOVL    #40,R0
10$:    ADDW2   (R1)+,R3
        SOBGTR  R0,10$
        CMPW    R3,(R1)
        BNEQ    20$
        CMPW    6(R2),#12345
        BNEQ    20$
        CMPL    20(R2),#^A/HOME/
        BNEQ    20$
        BBC     #13,50(R2),20$
        INCL    R0
20$:    RET",
    );
    assert_eq!(
        project.check(&["--trials", "30000"]).verdict,
        Verdict::Equivalent
    );
}

#[test]
fn the_callers_argument_list_is_an_input() {
    passes(
        ".ENTRY  NARGS,^M<R2,R3>
        MOVL    8(FP),R2
        MOVZBL  (R2),R0
        BEQL    10$
        MOVL    4(R2),R1
10$:    RET",
    );
}

#[test]
fn a_count_of_more_arguments_than_were_pushed_shows_nothing_of_the_frame() {
    let case = passes(
        ".ENTRY  SHOW,^M<>
        MOVB    #1,-(SP)
        CALLS   #5,G^DISPLAY
        RET",
    );
    assert_contains(&case.routines[0].not_compared.join(" "), "DISPLAY's arg");
}

#[test]
fn a_call_over_a_frame_that_was_popped_is_no_difference() {
    let project = project(
        ".ENTRY  OUTER,^M<>
        PUSHL   4(AP)
        CALLS   #1,INNER
        RET
        .ENTRY  INNER,^M<>
        BLBC    4(AP),10$
        TSTL    (SP)+
10$:    CALLS   #0,G^LIB$STOP",
    );
    assert_ne!(project.check(&[]).verdict, Verdict::Differs);
}

#[test]
fn a_local_that_lands_on_the_frame_is_found() {
    let source = ".ENTRY SHOW,^M<>\n SUBL2 #8,SP\n CVTLP 4(AP),#10,(SP)\n CVTPL #10,(SP),R0\n RET";
    differs_once_edited(source, "SP -= 8", "SP += 8");
}

#[test]
fn a_bound_that_is_off_by_one_is_found_in_a_loop() {
    let source = ".ENTRY DIGITS,^M<R2>
        MOVZBL  8(AP),R2
        CLRL    R0
        BRB     20$
10$:    MOVZBL  @4(AP)[R2],R1
        SUBL2   #^A/0/,R1
        CMPL    R1,#9
        BGTRU   30$
        ADDL2   R1,R0
20$:    SOBGEQ  R2,10$
30$:    RET";
    differs_once_edited(source, "> 9", "> 10");
}

#[test]
fn a_handler_in_code_that_is_also_read_as_data_is_known() {
    passes(
        ".PSECT  CODE,NOWRT
        .ENTRY  GUARD,^M<R2,R3,R4,R5>
        MOVAW   RESCUE,(FP)
        MOVC5   #0,.,#0,#4,@4(AP)
        CALLS   #0,G^RISK
        RET
RESCUE: .WORD   0
        RET",
    );
}

#[test]
fn a_store_just_past_the_last_object_is_found() {
    let source = ".PSECT DATA
COSTS:  .LONG   1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16
        .PSECT  CODE,NOWRT
        .ENTRY  PRICE,^M<>
        MOVL    4(AP),R0
        CMPL    R0,#16
        BGEQU   10$
        MOVL    8(AP),COSTS[R0]
10$:    RET";
    differs_once_edited(source, "< 16", "<= 16");
}

#[test]
fn a_self_relative_queue_hides_no_fault() {
    let source = ".PSECT DATA,QUAD
HEAD:   .QUAD   0
NODE:   .QUAD   0
DEPTH:  .LONG   0
        .PSECT  CODE,NOWRT
        .ENTRY  POST,^M<>
        INSQHI  NODE,HEAD
        CMPL    DEPTH,#77
        BNEQ    10$
        ADDL2   #3,DEPTH
10$:    RET";
    differs_once_edited(source, "+= 3", "+= 4");
}

#[test]
fn an_entry_that_is_queued_twice_leaves_the_same_links() {
    passes(
        ".PSECT DATA,QUAD\nHEAD: .QUAD 0\nNODE: .QUAD 0\n.ENTRY TWICE,^M<>\n INSQTI NODE,HEAD\n INSQTI NODE,HEAD\n RET",
    );
}

const SERVER: &str = ".PSECT DATA
SERVED: .LONG   0
        .PSECT  CODE,NOWRT
        .ENTRY  SERVE,^M<>
10$:    CALLS   #0,G^AWAIT
        BLBC    R0,10$
        ADDL2   #3,SERVED
        BRB     10$";

#[test]
fn a_loop_that_never_ends_is_compared_up_to_one_of_its_calls() {
    let listed = passes(SERVER).routines[0].not_compared.join("\n");
    assert_contains(&listed, "the rest of a run that goes on calling externals");

    differs_once_edited(SERVER, "+= 3", "+= 4");
}

#[test]
fn the_handler_in_force_at_a_trap_or_a_call_is_compared() {
    for risk in ["DIVL3 4(AP),8(AP),R0", "CALLS #0,G^RISK"] {
        let source = format!(
            ".ENTRY GUARD,^M<>\n MOVAB RESCUE,(FP)\n {risk}\n RET\n.ENTRY RESCUE,^M<>\n RET"
        );
        passes(&source);
        let case = differs_once_edited(&source, "VAX_LONG(FP) = ", "(void)");
        assert_eq!(
            case.findings[0].message,
            "The original has the condition handler RESCUE, and the C has no condition handler."
        );
    }
}

#[test]
fn a_writable_jump_table_is_no_input() {
    passes(
        "TABLE:  .WORD   ONE-TABLE,TWO-TABLE
        .ENTRY  PICK,^M<R2>
        EXTZV   #0,#1,4(AP),R0
        CVTWL   TABLE[R0],R0
        JSB     TABLE[R0]
        RET
ONE:    MOVL    #1,R0
        RSB
TWO:    MOVL    #2,R0
        RSB",
    );
}

#[test]
fn the_distance_between_two_buffers_is_not_the_cs_to_keep() {
    passes(
        ".ENTRY  FITS,^M<R2>
        MOVQ    4(AP),R1
        TSTB    (R2)
        MOVZBL  (R1),R0
        ADDL2   R0,R1
        CLRL    R0
        CMPL    R1,R2
        BGEQU   10$
        INCL    R0
10$:    RET",
    );
}

#[test]
fn code_behind_a_changed_return_address_is_covered_through_its_caller() {
    let source = |fail: &str| {
        format!(
            ".PSECT  CODE,NOWRT
        .ENTRY  TWICE,^M<R2>
        MOVL    4(AP),R2
        BSBB    TEST
        ADDL3   R2,R2,R0
        RET
TEST:   TSTL    R2
        BGEQ    10$
        MOVAB   FAIL,(SP)
10$:    RSB
FAIL:   {fail}
        RET"
        )
    };
    assert_eq!(passes(&source("CLRL R0")).routines.len(), 1);
    let partly_dead = source("MOVZBL R2,R0\n BGEQ 20$\n CLRL R0\n20$:");
    assert_eq!(
        project(&partly_dead).check(&[]).verdict,
        Verdict::Inconclusive
    );
}

#[test]
fn a_stack_in_static_data_does_not_make_constants_writable() {
    let source = ".PSECT  ABLE,NOEXE,WRT
        .BLKL   100
TOP:    .LONG   0
        .PSECT  CODE,NOWRT
LIMIT:  .LONG   5
        .ENTRY  ASK,^M<>
        MOVAL   TOP,SP
        PUSHAL  LIMIT
        CALLS   #1,G^LOOK
        MOVL    LIMIT,R0
        RET";
    passes(source);
}

#[test]
fn a_local_that_the_c_does_not_clear_is_noticed() {
    let source = ".ENTRY  ZERO,^M<>
        SUBL2   #8,SP
        CLRL    -4(FP)
        PUSHAL  -4(FP)
        CALLS   #1,G^LOOK
        RET";
    differs_once_edited(source, "VAX_LONG(FP - 4) = 0;", "VAX_WORD(FP - 4) = 0;");
}

#[test]
fn frames_left_in_a_buffer_are_not_blamed_on_the_c() {
    let source = ".ENTRY  SWAP,^M<>
        BLBC    4(AP),10$
        MOVL    8(AP),SP
10$:    CALLS   #0,G^WORK
        RET";
    assert_ne!(project(source).check(&[]).verdict, Verdict::Differs);
}

#[test]
fn a_list_of_one_argument_gets_any_value() {
    let source = ".ENTRY  MOST,^M<>
        CLRL    R0
        MOVZBL  (AP)+,R1
        BEQL    30$
        ADDL2   #3,AP
        MOVL    (AP),R0
10$:    CMPL    (AP)+,R0
        BLEQ    20$
        MOVL    -4(AP),R0
20$:    SOBGTR  R1,10$
30$:    RET";
    differs_once_edited(source, "r0 = VAX_LONG(AP);", "r0 = VAX_WORD(AP);");
}
