//! Control that passes out of plain sight, run as the random programs are.

use fastrand::Rng;

use super::{Program, compare};
use crate::bench::Bench;

/// R0 and R1 show which way the call came back, and what the helpers did.
const CALLER: &str = "
        .ENTRY  TRY,^M<R2,R3,R4>
        CLRQ    R0
        CALL
        BRB     10$
        ADDL2   #100,R0
10$:    RET
INLINE: MOVZBL  @0(SP),R1
        INCL    (SP)
        RSB
PARTNER:INCL    R1
        JSB     @(SP)+
        INCL    R1
        RSB
";

/// Each skips the branch after the call to it.
const SUBROUTINES: [&str; 11] = [
    "JSB PARTNER; INCL R0; JSB @(SP)+; ADDL2 #2,(SP); RSB",
    "BSBW INLINE; .BYTE 7; ADDL2 #2,(SP); RSB",
    "BSBW INLINE; .BYTE 7; POPL R2; JMP 2(R2)",
    "BSBW INLINE; .BYTE 7; POPR #^M<R2>; ADDL2 #2,R2; PUSHL R2; RSB",
    "BSBW INLINE; .BYTE 7; BSBB 1$; RSB; 1$: ADDL2 #2,4(SP); RSB",
    "MOVL #3,R2; 1$: PUSHL R2; SOBGTR R2,1$; ADDL2 #12,SP; INCW (SP); INCL (SP); RSB",
    "MOVL #8,R2; SUBL2 R2,SP; ADDL2 R2,SP; ADDL2 #2,(SP); RSB",
    "MOVL SP,R2; ADDL2 #2,(R2); RSB",
    "POPL R2; BSBB 1$; JMP (R2); 1$: ADDL2 #2,R2; RSB",
    "MOVAB 1$,R2; JMP (R2); 1$: ADDL2 #2,(SP); RSB",
    "MOVAB 1$,R2; JSB (R2); RSB; 1$: ADDL2 #2,4(SP); RSB",
];

fn cases() -> impl Iterator<Item = (&'static str, &'static str)> {
    let subroutines = SUBROUTINES.into_iter().map(|body| ("BSBW CALLEE", body));
    subroutines.chain([
        (
            "CALLS #0,CALLEE",
            ".WORD 0; BSBW INLINE; .BYTE 7; ADDL2 #2,16(FP); RET",
        ),
        (
            "BSBW CALLEE; POPL R3; JSB (R3)",
            "POPL R2; JSB (R2); ADDL2 #2,(SP); RSB",
        ),
        ("BSBW CALLEE; JSB @(SP)+", "JSB @(SP)+; ADDL2 #2,(SP); RSB"),
    ])
}

#[test]
fn a_skip_return_is_found_wherever_it_is_made() {
    let bench = Bench::new().unwrap();
    // One a module, since what is learnt of one routine can cover for another.
    for (call, callee) in cases() {
        let source = format!("{}CALLEE: {callee}\n", CALLER.replace("CALL", call));
        let source = source.replace(';', "\n");
        let program = Program::interpreted(&mut Rng::with_seed(0), "TRY".into(), source);
        let program = program.unwrap_or_else(|| panic!("{callee} does not run"));
        assert!(
            program.runs[0].1.state.registers[0] >= 100,
            "{callee} does not skip"
        );
        let failures = compare(&bench, &[program]).failures;
        assert!(failures.is_empty(), "{}", failures.join("\n"));
    }
}

#[test]
fn code_is_found_by_stepping_over_the_data_before_it() {
    let source = "
        .ENTRY  TRY,^M<R2>
        CLRQ    R0
        MOVAL   LAST,R2
10$:    MOVZBL  4(R2),R1
        JSB     5(R2)[R1]
        MOVL    (R2),R2
        BNEQ    10$
        RET
FIRST:  .LONG   0
        .ASCIC  /DOUBLE/
DOUBLE: ADDL2   R0,R0
        RSB
LAST:   .ADDRESS FIRST
        .ASCIC  /SEVEN/
        ADDL2   #7,R0
        RSB
";
    let program =
        Program::interpreted(&mut Rng::with_seed(0), "TRY".into(), source.into()).unwrap();
    assert_eq!(program.runs[0].1.state.registers[0], 14);
    let failures = compare(&Bench::new().unwrap(), &[program]).failures;
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
