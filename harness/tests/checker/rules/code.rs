//! Rules that replace code: branches, the stack, and what the original cannot run.

use vaxeq::report::Verdict;

use super::{SMALL, assert_fails, assert_gives, with_rules};
use crate::support::{Project, assert_contains};

const FLOW: &str = "
        .MACRO  REQUIRE VALUE,LIMIT,STATUS,?OK
        CMPL    VALUE,LIMIT
        BLEQU   OK
        MOVL    #STATUS,R0
        RET
OK:     .ENDM
        .MACRO  TWICE
        BSBW    DOUBLE
        INCL    R0
        BSBW    DOUBLE
        .ENDM
        .PSECT  DATA
CALLED: .LONG   0
        .PSECT  CODE
        .ENTRY  PICK,^M<R2,R3>  ; picks
        REQUIRE 4(AP),#20,8     ; in range?
        MOVL    4(AP),R2
        CLRL    R0
10$:    ADDL2   R2,R0
        SOBGTR  R2,10$          ; again
        CASEB   8(AP),#0,#1
20$:    .WORD   30$-20$,40$-20$
        PUSHL   R0
        MOVL    8(AP),-(SP)
        CALLS   #2,G^NOTE
        RET
30$:    TWICE
        BRB     50$
40$:    MOVQ    8(AP),R2
        CMPL    R2,R3
        BLSSU   50$
        PUSHL   R3
        PUSHL   R2
        CALLS   #2,DIFFERENCE
50$:    RET
DOUBLE: ADDL2   R0,R0
        RSB
        .ENTRY  DIFFERENCE,0
        SUBL3   8(AP),4(AP),R0
        MOVL    R0,R1
        RET
        .END
";

const FLOW_RULES: &str = r#"
    for s in statements() {
        if s.caller != () { continue; }
        let x = s.expansion;
        switch s.operator {
            ".ENTRY" => s.replace(binary("+=", variable("CALLED"), 0)),
            "REQUIRE" => s.replace(go_to(x[1].operand(0), binary("<=", x[0].operand(0), x[0].operand(1))),
                                   assign(register(0), x[2].operand(0)), instruction("RET")),
            "SOBGTR" => s.replace(local("left", ctype("int32_t"), binary("-", s.operand(0), 1)),
                                  assign(s.operand(0), name("left")), go_to(s.operand(1), binary(">", name("left"), 0))),
            "CASEB" => {
                let table = statements(".WORD")[0];
                s.replace([0, 1].map(|n| go_to(table.operand(n), binary("==", s.operand(0), n))));
            }
            "PUSHL" => s.replace(push_long(s.operand(0))),
            "MOVL" | "MOVQ" => s.replace(assign(s.operand(1), s.operand(0))),
            "TWICE" => s.replace(x[0].as_written(), unary("++", register(0)), instruction("JSB", symbol("DOUBLE"))),
            "BRB" => s.replace(go_to(s.operand(0))),
            "CMPL" => s.replace(set_flag("C", binary("<", s.operand(0), s.operand(1)))),
            "BLSSU" => s.replace(go_to(s.operand(0), flag("C"))),
            "CALLS" if s.operands[1] == "DIFFERENCE" => s.replace(assign(register(0), binary("-", popped(0), popped(1))), assign(register(1), register(0))),
        }
    }
"#;

const FOREIGN: &str = "
        .OPDEF  BITREV ^X01FF,RL,WL
        SITEDEF GLOBAL
        .ENTRY  ORDER,^M<R2>
        MOVQ    4(AP),R0
        CMPL    R0,R1
        BLEQ    10$
        SWAPL   <put the least first>,R0,R1
        BAILOUT R0,20$
10$:    RET
20$:    BITREV  R1,R0
        MFPR    #18,R2
        ADDL2   R2,R0
        RET
        .ENTRY  APART,0
        MNEGL   4(AP),R0
        RET
        .END
";

const FOREIGN_RULES: &str = r#"
    for s in statements("SITEDEF") { s.replace(); }
    for s in statements("SWAPL") {
        s.takes("T,ML,ML");
        s.replace(local("held", ctype("uint32_t"), s.operand(1)), assign(s.operand(1), s.operand(2)), assign(s.operand(2), name("held")));
        s.set_comment(s.operands[0]);
    }
    for s in statements("BAILOUT") { s.takes("RL,BW"); s.replace(go_to(s.operand(1), unary("!", s.operand(0)))); }
    for s in statements("BITREV") { s.replace(assign(s.operand(1), invoke("__builtin_bswap32", s.operand(0)))); }
    for s in statements("MFPR") { s.replace(assign(s.operand(1), 0)); }
"#;

#[test]
fn instructions_are_replaced_with_their_operands_and_flags() {
    let rules = r#"
        for s in statements(["INCL", "DECL", "MOVB"]) {
            switch s.operator {
                "INCL" => s.replace(assign(register(0), binary("+", 1, register(0)))),
                "DECL" => s.replace(binary("-=", s.operand(0), 1), set_flags(s.operand(0))),
                _ => s.replace(if_else(s.operand(0), [assign(s.operand(1), s.operand(0))], [assign(s.operand(1), 0)])),
            }
        }"#;
    assert_gives(SMALL, rules, &["r0 = 1 + r0;", "r0 -= 1;"]);
}

#[test]
fn branches_pushes_calls_and_returns_are_replaced() {
    let parts = [
        "if (arg1 > 20)",
        "int32_t left = r2 - 1;",
        "(uint8_t)arg2 == 0",
        "vax_call(note_entry, t",
        "r0++;",
        "vax_set_flag(VAX_C, r2 < r3);",
        "called += 0;",
    ];
    let c = assert_gives(FLOW, FLOW_RULES, &parts);
    assert_eq!(c.matches("in range?").count(), 1);
}

#[test]
fn a_wrong_branch_ends_in_differs() {
    let rules = FLOW_RULES.replace(r#"binary("<=""#, r#"binary("<""#);
    assert_eq!(with_rules(FLOW, "r.rhai", &rules).1, Verdict::Differs);
}

#[test]
fn every_instruction_can_be_made_again() {
    let rules = r#"
        for s in statements().filter(|s| s.kind == "instruction") {
            let operands = [];
            for n in 0..s.operands.len() { operands.push(s.operand(n)); }
            let same = if s.operator == "CASEB" { s.as_written() } else { instruction(s.operator, operands) };
            s.replace(remark(`was ${s.operator}`), same);
        }"#;
    assert_gives(FLOW, rules, &["was SOBGTR", "was CASEB", "switch ("]);
}

#[test]
fn opcodes_that_are_written_as_data_are_replaced() {
    let source = ".ENTRY NEXT,0\nMOVL 4(AP),R0\n.BYTE ^XD6,^X50\nRET\n.END\n";
    let rules = r#"statements(".BYTE")[0].replace(block(binary("+=", register(0), 1)));"#;
    assert_gives(source, rules, &["r0 += 1;"]);
}

#[test]
fn what_the_original_cannot_run_is_translated_and_never_passes() {
    let (c, verdict) = with_rules(FOREIGN, "r.rhai", FOREIGN_RULES);
    for part in [
        "held = r0;",
        "put the least first",
        "if (!r0)",
        "bswap32(r1)",
        "r2 = 0;",
    ] {
        assert_contains(&c, part);
    }
    assert_eq!(verdict, Verdict::Inconclusive);

    let project = Project::new(&[("m.mar", FOREIGN), ("r.rhai", FOREIGN_RULES)]);
    let case = project.check(&["--rules", "r.rhai", "--min-coverage", "1"]);
    let named: Vec<_> = case
        .findings
        .iter()
        .map(|finding| &finding.symbol)
        .collect();
    assert_eq!(named, ["BAILOUT", "BITREV", "MFPR", "SITEDEF", "SWAPL"]);
    let verdicts: Vec<_> = case
        .routines
        .iter()
        .map(|routine| routine.verdict)
        .collect();
    assert_eq!(verdicts, [Verdict::Inconclusive, Verdict::Equivalent]);
}

#[test]
fn an_unknown_operator_that_no_rule_replaces_is_still_an_error() {
    let project = Project::new(&[("m.mar", FOREIGN), ("r.rhai", "")]);
    let failed = project.run(&["translate", "m.mar", "-o", "out", "--rules", "r.rhai"]);
    assert_contains(&failed.stderr, "SWAPL is not an instruction");
    assert_eq!(failed.status, 2);
}

#[test]
fn steps_that_have_no_meaning_are_refused() {
    let refused = [
        ("if_else(1, push_long(1))", "only directly in a `replace`"),
        (
            "instruction(\"RET\"), remark(\"more\")",
            "nothing can follow",
        ),
        (
            "push_long(s.operand(0)), push_long(s.operand(0))",
            "on both sides",
        ),
        (
            "local(\"kept\", ctype(\"int\")), push_long(1), name(\"kept\")",
            "does not outlast",
        ),
        ("go_to(s.operand(0))", "needs a label"),
        ("instruction(\"CLRL\", 1)", "a VAX operand"),
        ("assign(1, 2)", "can be assigned"),
        ("set_flag(\"Q\", 1)", "not a flag"),
    ];
    for (nodes, reason) in refused {
        let rules = format!("let s = statements(\"MOVB\")[0]; s.replace({nodes});");
        assert_fails("r.rhai", &rules, &["r.rhai:1", reason, "m.mar:7"]);
    }
}
