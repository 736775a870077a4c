//! What the wrappers for host code infer from a routine, and what they ask instead.

use vaxeq_translate::Input;
use vaxeq_translate::host::{self, Descriptions, Wrappers};
use vaxeq_translate::rules::Edits;

use crate::assemble;

/// Those of `F`, whose statements are parted by `|`.
fn wrappers(body: &str, fortran: bool) -> Wrappers {
    let assembly = assemble(&format!(
        ".ENTRY F,^M<R2,R3,R4,R5>\n{}\nRET\n.END\n",
        body.replace('|', "\n")
    ));
    let mut edits = Edits::default();
    edits.fortran = fortran;
    let input = Input {
        assembly: &assembly,
        stem: "m",
        edits: &edits,
    };
    let (mut own, _) = host::translate(&[input], &[Descriptions::new()]).unwrap();
    own.remove(0).unwrap().wrappers.unwrap()
}

/// The bounds of each buffer, with no casts.
fn bounds(body: &str) -> String {
    let Wrappers {
        source, questions, ..
    } = wrappers(body, false);
    assert!(questions.is_empty(), "{body}: {questions:?}");
    let buffers = source
        .lines()
        .filter_map(|line| line.split_once("VAX_BY_REFERENCE, .pointer = "));
    let buffers: Vec<_> = buffers
        .map(|(_, rest)| rest.trim_end_matches([',', '}']))
        .collect();
    ["(int64_t)", "(int32_t)", "vax_number", "vax_", "."]
        .iter()
        .fold(buffers.join("; "), |text, noise| text.replace(noise, ""))
}

#[test]
fn lengths_come_from_the_code() {
    for (body, expected) in [
        (
            "MOVL 4(AP),R1|MOVW -2(R1),R0|CLRQ 12(R1)",
            "arg1, start = -2, end = 20",
        ),
        (
            "MOVC5 #0,(SP),#0,8(AP),@4(AP)",
            "arg1, end = (uint16_t)arg2",
        ),
        (
            "MOVL 4(AP),R1|MOVZBL (R1)+,R0|LOCC #32,R0,(R1)",
            "arg1, end = (uint8_t)peek((arg1), 1) + 1",
        ),
        (
            "CVTPL 8(AP),@4(AP),R0",
            "arg1, end = ((uint16_t)arg2 >> 1) + 1",
        ),
        (
            "BBSS 8(AP),@4(AP),1$|1$:",
            "arg1, start = arg2 >> 3, end = (arg2 >> 3) + 1",
        ),
        (
            "MOVZBL 8(AP),R0|XORB2 #1,R0|MOVZBL R0,R0|MOVW @4(AP)[R0],R0",
            "arg1, end = 512",
        ),
        (
            "FFS #0,#32,@4(AP),R0|BBSC R0,@4(AP),1$|1$:",
            "arg1, end = 5",
        ),
        // A loop that tests at its foot makes one turn even for a count of zero.
        (
            "MOVQ 4(AP),R1|1$: CLRL (R1)+|SOBGTR R2,1$",
            "arg1, end = most(4 * arg2, 4)",
        ),
        (
            "MOVQ 4(AP),R1|1$: CLRL (R1)+|SOBGEQ R2,1$",
            "arg1, end = most((4 * arg2) + 4, 4)",
        ),
        (
            "MOVQ 4(AP),R1|1$: TSTL R2|BEQL 2$|CLRW (R1)+|DECL R2|BRB 1$|2$:",
            "arg1, end = 2 * arg2",
        ),
        (
            "MOVQ 4(AP),R1|BRB 2$|1$: CLRB (R1)[R2]|2$: SOBGEQ R2,1$",
            "arg1, end = arg2",
        ),
        (
            "CLRL R1|1$: CLRB @4(AP)[R1]|ACBL #12,#3,R1,1$",
            "arg1, end = 13",
        ),
        (
            "MULL3 8(AP),12(AP),R2|MOVL 4(AP),R1|BRB 2$|1$: CLRB (R1)+|2$: SOBGEQ R2,1$",
            "arg1, end = arg2 * arg3",
        ),
        (
            "MOVQ 4(AP),R0|MOVL 12(AP),R2|BRB 2$|1$: MOVB (R0)+,R3|BEQL 2$|MOVB R3,(R1)+|2$: SOBGEQ R2,1$",
            "arg1, end = arg3; arg2, end = arg3",
        ),
        (
            "MOVQ 4(AP),R0|1$: MOVB (R0)+,(R1)+|BNEQ 1$",
            "arg1, end = strlen((arg1)) + 1; arg2, end = strlen((arg1)) + 1",
        ),
        (
            "PUSHL 4(AP)|CALLS #1,G|RET|G: .WORD 0|MOVL 4(AP),R0|BSBB H|RET|H: CLRW 6(R0)|RSB",
            "arg1, start = 6, end = 8",
        ),
        (
            "PUSHL 4(AP)|MOVZWL 8(AP),-(SP)|PUSHL SP|CALLS #1,G^LIB$PUT_OUTPUT",
            "arg1, end = (uint16_t)arg2",
        ),
    ] {
        assert_eq!(bounds(body), expected, "{body}");
    }
}

#[test]
fn types_come_from_the_code() {
    for (body, expected) in [
        (
            "MOVL @4(AP),R0|ADDF2 R0,R0|MOVL R0,@8(AP)|MOVL #1,R0",
            "int32_t f_host(const float *arg1, float *arg2)",
        ),
        (
            "MOVQ @4(AP),R2|MULF3 R2,R3,R0",
            "float f_host(const void *arg1)",
        ),
        ("MOVQ 4(AP),R0|MULG2 R0,R0", "double f_host(double arg1)"),
        ("MOVL PI,R0|RET|PI: .FLOAT 3.14", "float f_host(void)"),
        (
            "MOVQ 4(AP),R0|MOVL #1,R0",
            "int32_t f_host(int32_t arg1, int32_t arg2)",
        ),
        (
            "MOVQ @4(AP),R0|LOCC #9,R0,(R1)|MOVL R1,R0",
            "void *f_host(struct vax_descriptor *arg1)",
        ),
        (
            "MOVQ @4(AP),R2|LOCC #9,R2,(R3)|SUBL3 R3,R1,R0",
            "int32_t f_host(struct vax_descriptor *arg1)",
        ),
        (
            "MOVL 4(AP),R1|CMPW (R1),@8(AP)|ADDL3 @8(AP),4(R1),R1|CLRB (R1)",
            "void f_host(struct vax_descriptor *arg1, const void *arg2)",
        ),
    ] {
        let header = wrappers(body, false).header;
        assert!(header.contains(expected), "{body}: {header}");
    }
}

#[test]
fn what_the_code_does_not_show_is_asked() {
    for (body, fortran, reason) in [
        (
            "MOVL 4(AP),R1|1$: TSTL (R1)+|BGTR 1$",
            false,
            "arg1 points to memory of unknown length",
        ),
        (
            "INCL @8(AP)|MOVC3 @8(AP),(SP),@4(AP)",
            false,
            "arg1 points to memory of unknown length",
        ),
        (
            "MOVL 4(AP),R1|1$: MOVL R1,R2|MOVL (R2),R1|BEQL 2$|CLRL 4(R1)|BRB 1$|2$:",
            false,
            "arg1 points to memory of unknown length",
        ),
        (
            "MOVL @4(AP),R1|CLRL (R1)",
            false,
            "arg1 points to memory that may hold addresses",
        ),
        (
            "ADDL3 4(AP),8(AP),R1|CLRB (R1)",
            false,
            "may be the pointer or the offset",
        ),
        (
            "INSQUE @4(AP),HEAD|RET|HEAD: .QUAD 0",
            false,
            "arg1 is an address that is stored",
        ),
        (
            "PUSHL 4(AP)|CALLS #1,ELSEWHERE",
            false,
            "arg1 is passed to ELSEWHERE",
        ),
        (
            "CLRQ -(SP)|PUSHL SP|CALLS #1,G^LIB$GET_INPUT|MOVC3 (SP),@4(SP),@4(AP)",
            false,
            "arg1 points to memory of unknown length",
        ),
        (
            "$QIOW_S FUNC=#35,P1=@4(AP)",
            false,
            "arg1 is passed to SYS$QIOW",
        ),
        (
            "SUBL2 #8,SP|MOVC3 #8,@4(AP),(SP)|ADDF3 (SP),4(SP),R0",
            false,
            "arg1 is copied to or from floating",
        ),
        (
            "CVTLF 8(AP),-(SP)|MOVC3 #4,(SP),@4(AP)",
            false,
            "arg1 is copied to or from floating",
        ),
        (
            "SUBL2 #64,SP|MOVL 8(AP),R1|MOVL @4(AP),(SP)[R1]|ADDF3 (SP),4(SP),R0",
            false,
            "arg1 is copied to or from floating",
        ),
        (
            "MOVF @4(AP),R0|BICW2 #^X8000,R0",
            false,
            "its result may be floating point",
        ),
        (
            "MOVF @4(AP),R0|MNEGF @8(AP),R1",
            false,
            "its result may be floating point",
        ),
        ("CALLS #0,@4(AP)", false, "arg1 is called"),
        (
            "CALLG (AP),ELSEWHERE",
            false,
            "all of its arguments must be listed",
        ),
        (
            "MOVZBL (AP),R1|MOVL (AP)[R1],R0",
            false,
            "it takes any number of arguments",
        ),
        (
            "BLBS 8(AP),1$|INCL @4(AP)|RET|1$: MULF2 #2,@4(AP)",
            false,
            "cannot be told from its other data",
        ),
        (
            "TSTF @4(AP)|MOVC3 #4,@4(AP),@8(AP)",
            false,
            "arg2 is copied to or from floating-point numbers",
        ),
        (
            "CVTLF 4(AP),R0|BGTR 1$|MOVL #20,R0|1$:",
            false,
            "its result may be floating point",
        ),
        ("MOVZWL @4(AP),R0", true, "may or may not be a descriptor"),
        (
            "MOVL 4(AP),ELSEWHERE",
            true,
            "may be a number or an address",
        ),
    ] {
        let questions = format!("{:?}", wrappers(body, fortran).questions);
        assert!(questions.contains(reason), "{body}: {questions}");
    }
}

#[test]
fn code_that_is_too_long_to_follow_is_asked_about_from_its_start() {
    let long = "INCL R0|".repeat(21_000);
    let found = wrappers(
        &format!("MOVQ 4(AP),R2|BSBB 1$|RET|1$: ADDL2 R2,(R3)|{long}RSB"),
        false,
    );
    let question = &found.questions[0];
    assert!(
        question.reasons[0].contains("too much code"),
        "{question:?}"
    );
    assert_eq!(question.arguments.as_deref().unwrap(), ["?", "?"]);
}
