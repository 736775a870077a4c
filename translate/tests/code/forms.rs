//! What each kind of routine looks like, and what is refused.

use insta::assert_snapshot;
use vaxeq_translate::Input;
use vaxeq_translate::library::translate_with_library;
use vaxeq_translate::rules::Edits;

use crate::{assemble, function, try_translating};

#[test]
fn a_procedure_has_parameters_and_comparisons() {
    let source = "
BAL::   .LONG   0
        .ENTRY  POST,^M<R2>
        MOVL    4(AP),R2
        ADDL2   R2,BAL
        BGEQ    10$             ; overdrawn?
        CLRL    BAL
10$:    MOVL    BAL,R0
        RET";
    assert_snapshot!(function(source, "post") + "\n" + &function(source, "post_entry"));
}

#[test]
fn a_subroutine_takes_what_it_reads_and_does_not_give_what_it_restores() {
    let source = "
        .ENTRY  WORDS,^M<R2,R3,R4>
        MOVQ    4(AP),R2
        BSBB    SKIP
        ADDL2   R3,R0
        RET
SKIP:   PUSHR   #^M<R4>
        CLRL    R0
        BRB     20$
10$:    MOVZBL  (R3)+,R4
        CMPB    R4,#^A/0/
        BLSSU   20$
        CMPB    R4,#^A/9/
        BGTRU   20$
        INCL    R0
20$:    SOBGEQ  R2,10$
        POPR    #^M<R4>
        RSB";
    assert_snapshot!(function(source, "words") + "\n" + &function(source, "skip"));
}

#[test]
fn case_is_a_switch_and_pushes_are_arguments() {
    let source = "
        .ENTRY  ACT,^M<R2>
        CASEB   4(AP),#^A/a/,#2
1$:     .WORD   10$-1$,20$-1$,10$-1$
        CLRL    R0
        RET
10$:    MOVL    #1,R2
        BRB     30$
20$:    MOVL    8(AP),R2
30$:    PUSHL   R2
        MOVZBL  4(AP),-(SP)
        CALLS   #2,G^REPORT
        BLBC    R0,40$
        CALLS   #0,G^FLUSH
40$:    RET";
    assert_snapshot!(function(source, "act"));
}

#[test]
fn a_coroutine_takes_the_general_form() {
    let source = "
SAVE::  PUSHL   (SP)
        MOVL    R2,4(SP)
        JSB     @(SP)+
        POPL    R2
        RSB";
    assert_snapshot!(function(source, "save_entry"));
}

#[test]
fn code_that_rewrites_itself_is_refused_at_its_line() {
    let patches = [
        "MOVB #5,10$+1",
        "MOVC3 #1,(R1),10$",
        "MOVAB 10$,R2\n INCB 1(R2)",
        "JSB BUFFER",
    ];
    for patch in patches {
        let source = format!("GO:: {patch}\n10$: MOVL #1,R0\n RSB\nBUFFER: .BLKB 8");
        let error = try_translating(&source).unwrap_err();
        let line = format!("m.mar:{}:", patch.lines().count());
        assert!(
            error.contains(&line) && error.contains("rewrites itself"),
            "{error}"
        );
    }
}

#[test]
fn writing_data_that_lies_beside_code_is_not_refused() {
    let source = "GO:: CLRB TABLE-1[R1]\n MOVAB TABLE-1,R2\n CLRB 1(R2)\n RSB\nTABLE: .BLKB 8";
    try_translating(source).unwrap();
}

#[test]
fn under_a_handler_calls_have_frames_and_unused_reads_still_happen() {
    let source = "
        .ENTRY  TRY,^M<>
        MOVAB   G^CATCH,(FP)
        PUSHL   4(AP)
        CALLS   #1,PEEK
        RET
PEEK:   .WORD   ^M<>
        TSTL    @4(AP)
        RET";
    assert_snapshot!(function(source, "try") + "\n" + &function(source, "peek"));
}

#[test]
fn a_global_equate_for_a_routine_is_another_entry() {
    let source = "FIRST:: RSB\nSECOND == FIRST";
    assert!(function(source, "second_entry").contains("first_entry();"));
}

#[test]
fn cases_take_the_names_of_a_run_of_equates() {
    let source = "
EBB = 4
FLOOD = 5
SPARE = 9
TIDE::  CASEL   R0,#EBB,#2
1$:     .WORD   10$-1$,20$-1$,30$-1$
        RSB
10$:    INCL    R1
20$:    INCL    R2
30$:    INCL    R3
        RSB";
    let c = function(source, "tide");
    for label in ["case EBB:", "case FLOOD:", "case EBB + 2:"] {
        assert!(c.contains(label), "{c}");
    }
}

#[test]
fn an_external_that_is_called_through_a_register_is_a_routine() {
    let source = ".ENTRY GO,^M<R11>\n MOVAB G^HELPER,R11\n CALLS #0,(R11)\n RET";
    assert!(function(source, "go").contains("r11 = vax_addr(helper_entry);"));
}

#[test]
fn a_call_to_the_library_leaves_its_caller_plain() {
    let source = "
        .ENTRY  TELL,^M<R2,R3>
        ADDL3   #1,12(AP),R2
        PUSHL   R2
        CALLS   #1,G^LIB$SIGNAL
        ASHL    #1,R2,R2
        MULL3   R2,R2,R0
        RET";
    let input = Input {
        assembly: &assemble(source),
        stem: "m",
        edits: &Edits::default(),
    };
    let c = translate_with_library(&[input]).0.remove(0).unwrap().source;
    for wanted in [
        " tell(uint32_t arg3)",
        "vax_call(lib_signal_entry, r2)",
        "r2 <<= 1;",
    ] {
        assert!(c.contains(wanted), "{c}");
    }
}

#[test]
fn a_mask_that_an_equate_or_nothing_names_starts_a_procedure() {
    let equated = "BLOCK:: .ADDRESS TIDY\nTIDY = .\n.WORD ^M<>\n MOVL #3,R0\n RET";
    assert!(function(equated, "tidy").contains("return 3;"));
    let unnamed = "BLOCK:: .ADDRESS GO+1\nGO:: RSB\n.WORD ^M<>\n MOVL #3,R0\n RET";
    assert!(function(unnamed, "go_part2").contains("return 3;"));
}

#[test]
fn a_pop_of_its_own_push_is_no_return_address_at_any_depth() {
    let source = "
        .ENTRY  GO,^M<R2>
        BSBB    ROOM
        RET
ROOM:   MOVL    SP,R2
        SUBL2   R0,SP
        PUSHL   R1
        CLRL    R1
        POPL    R1
        ADDL3   R1,#1,(R3)
        MOVL    R2,SP
        RSB";
    assert!(function(source, "go").contains("vax_jsb(room_entry);"));
}

#[test]
fn system_symbols_that_a_module_exports_are_defined() {
    let translation = vaxeq_translate::translate(&assemble("$SSDEF GLOBAL"), "m").unwrap();
    assert!(translation.header.contains("#define SS__NORMAL 1"));
}

#[test]
fn a_test_of_the_low_bit_reads_no_further_than_its_variable() {
    let source = "GO:: BLBS READY,10$\n INCL R0\n10$: RSB\n.PSECT DATA,NOEXE\nREADY:: .BYTE 0";
    assert!(function(source, "go").contains("ready & 1"));
}

#[test]
fn a_handler_finds_a_frame_for_each_procedure_below_it() {
    let source = "
        .ENTRY  OUTER,^M<>
        MOVAB   G^CATCH,(FP)
        CALLS   #0,MIDDLE
        RET
        .ENTRY  MIDDLE,^M<>
        CALLS   #0,INNER
        RET
        .ENTRY  INNER,^M<>
        DIVL2   R1,R0
        RET";
    assert!(function(source, "middle").contains("vax_calls(inner_entry, 0)"));
}

#[test]
fn a_saved_pc_at_an_offset_that_the_linker_gives_is_seen() {
    let source =
        ".ENTRY GO,0\n CALLS #0,1$\n INCL R0\n RET\n1$: .WORD 0\n ADDL2 #2,SF$L_SAVE_PC(FP)\n RET";
    assert!(function(source, "go_entry").contains("vax_calls_from("));
}

#[test]
fn a_return_address_that_another_module_reaches_through_fp_is_refused() {
    let sources = [
        ".ENTRY GO,0\n JSB G^SKIP\n INCL R0\n RET",
        "SKIP:: ADDL2 #2,-4(FP)\n RSB",
    ];
    let (assemblies, edits) = (sources.map(assemble), &Edits::default());
    let inputs = assemblies.each_ref().map(|assembly| Input {
        assembly,
        stem: "m",
        edits,
    });
    let errors = vaxeq_translate::translate_all(&inputs)
        .remove(0)
        .unwrap_err();
    let error = vaxeq_vax::diagnostic::render_all(&errors, &assemblies[0].sources);
    assert!(
        error.contains("m.mar:2:") && error.contains("through FP"),
        "{error}"
    );
}

#[test]
fn a_long_part_of_a_condition_is_broken_too() {
    let source = "A_VERY_LONG_NAME_FOR_THE_OFFSET = 12
        .ENTRY  EARLIER,^M<R2>
        MOVQ    4(AP),R1
        CLRL    R0
        TSTL    R1
        BEQL    20$
        CMPL    A_VERY_LONG_NAME_FOR_THE_OFFSET+4(R1),A_VERY_LONG_NAME_FOR_THE_OFFSET+4(R2)
        BLSSU   10$
        CMPL    A_VERY_LONG_NAME_FOR_THE_OFFSET+8(R1),A_VERY_LONG_NAME_FOR_THE_OFFSET+8(R2)
        BGEQU   20$
10$:    INCL    R0
20$:    RET";
    let c = function(source, "earlier");
    assert!(
        c.lines().all(|line| line.matches(" < ").count() <= 1),
        "{c}"
    );
    assert!(c.contains("||"), "{c}");
}
