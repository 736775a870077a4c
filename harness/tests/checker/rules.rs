//! Rules, in scripts and in MACRO-32: what they make of the C, and that `check` judges it.

use vaxeq::report::Verdict;
use vaxeq_translate::rules::{Kind, bootstrap};

use crate::support::{Project, assert_contains, brief};

const PAYROLL: &str = include_str!("../../../examples/rules/payroll.mar");
const LOGGING: &str = include_str!("../../../examples/rules/logging.rhai");

const SMALL: &str = "
LIMIT = 9                       ; the most
HEAD:   .WORD   1               ; first
TAIL:   .BLKB   4
        .ENTRY  BUMP,^M<R2>
        MOVL    4(AP),R2
        MOVB    (R2)+,TAIL+1    ; keep
        MOVZBL  (R2),R0
        INCL    R0
        BLBC    R0,10$
        DECL    R0
        BNEQ    10$
        ADDW2   #LIMIT,HEAD
10$:    RET
        .END
";

/// The header and source that the rules give, and the verdict on them.
fn with_rules(source: &str, name: &str, rules: &str) -> (String, Verdict) {
    let project = Project::new(&[("m.mar", source), (name, rules)]);
    let translated = project.run(&["translate", "m.mar", "-o", "out", "--rules", name]);
    assert_eq!((translated.status, translated.stderr.as_str()), (0, ""));
    let case = project
        .report(&["check", "m.mar", "--trials=2000", "--rules", name])
        .cases
        .remove(0);
    assert_eq!(case.error, None);
    (
        project.read("out/m.h") + &project.read("out/m.c"),
        case.verdict,
    )
}

#[track_caller]
fn assert_gives(source: &str, rules: &str, parts: &[&str]) -> String {
    let (c, verdict) = with_rules(source, "r.rhai", rules);
    parts.iter().for_each(|part| assert_contains(&c, part));
    assert_eq!(verdict, Verdict::Equivalent, "{c}");
    c
}

#[track_caller]
fn assert_fails(name: &str, rules: &str, parts: &[&str]) {
    let project = Project::new(&[("m.mar", SMALL), (name, rules)]);
    let failed = project.run(&["translate", "m.mar", "-o", "out", "--rules", name]);
    parts
        .iter()
        .for_each(|part| assert_contains(&failed.stderr, part));
    assert_eq!(failed.status, 2);
    assert!(!project.path().join("out").exists());
}

#[test]
fn record_macros_become_structs() {
    let rules = include_str!("../../../examples/rules/records.rhai");
    assert_gives(
        PAYROLL,
        rules,
        &[
            "struct VAX_PACKED employee {",
            "char surname[14];",
            "employee_at(r2)->earned +=",
        ],
    );
}

#[test]
fn a_logging_macro_becomes_one_call() {
    let c = assert_gives(
        PAYROLL,
        LOGGING,
        &[
            "log_event(LOG_K_WARNING, ",
            ", r3);",
            "/* Overtime worked */",
        ],
    );
    assert_eq!(c.matches("site_log_entry,").count(), 1);
}

#[test]
fn a_naming_convention_renames_symbols() {
    let rules = include_str!("../../../examples/rules/naming.rhai");
    assert_gives(
        PAYROLL,
        rules,
        &["void payroll_week_entry(void);", " total +="],
    );
}

#[test]
fn a_wrong_rule_ends_in_differs() {
    let by_two = r#"for s in statements("INCL") { s.replace(binary("+=", s.operand(0), 2)); }"#;
    assert_eq!(with_rules(SMALL, "r.rhai", by_two).1, Verdict::Differs);

    let wrong =
        r#"statements("=")[0].replace(define("LIMIT", 8)); statements(".WORD")[0].replace(2);"#;
    let project = Project::new(&[
        ("m.mar", SMALL),
        ("r.rhai", wrong),
        ("vaxeq.toml", "version = 1\nrules = ['r.rhai']"),
    ]);
    let mut findings = brief(&project.layout(&[]).findings);
    findings.sort();
    assert_eq!(findings, ["data HEAD 1 2", "equate LIMIT 9 8"]);
}

#[test]
fn marks_comments_and_a_structure() {
    let rules = r#"
        for s in statements() { s.mark = s.kind == "data"; }
        let data = statements().filter(|s| s.mark);
        data[0].structure("queue", name("ring"), data[0].part("count", ctype("uint16_t")), data[1].part("bytes"));
        data[0].set_comment("");
        statements("MOVB")[0].set_comment("was */ " + statements("MOVB")[0].comment);"#;
    let parts = [
        "struct VAX_PACKED ring {",
        "uint16_t count;",
        "struct ring queue",
        "{ .count = 1 }",
        "queue.bytes[1] =",
        "was * / keep",
    ];
    assert!(!assert_gives(SMALL, rules, &parts).contains("first"));
}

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
fn an_error_shows_both_lines() {
    assert_fails("r.rhai", "let a = ;", &["r.rhai:1", "let a = ;"]);
    assert_fails(
        "r.rhai",
        "for s in statements(\"INCL\") {\nif s.size > 0 { throw \"no\"; }\n}",
        &["r.rhai:2: no", "m.mar:9", "INCL    R0"],
    );
    assert_fails(
        "r.rhai",
        "let s = statements(\"INCL\")[0];\ns.replace(s.operand(1));",
        &["r.rhai:2: INCL has no operand 1", "m.mar:9"],
    );
    assert_fails(
        "r.rhai",
        "statements(\"INCL\")[0].replace(\"r0++;\");",
        &["r.rhai:1", "needs nodes"],
    );
    assert_fails(
        "r.rhai",
        "rename(\"HEAD\", name(\"a; b\"));",
        &["needs a C identifier", "m.mar:3"],
    );
    assert_fails("r.txt", "", &["r.txt cannot be rules"]);
}

#[test]
fn a_script_is_confined() {
    assert_fails("r.rhai", "\nloop {}", &["r.rhai:2", "was stopped"]);
    assert_fails("r.rhai", "fn f() { f() } f()", &["r.rhai"]);
    assert_fails("r.rhai", "let s = \"x\"; loop { s += s; }", &["r.rhai"]);
    assert_fails(
        "r.rhai",
        "let n = number(1); loop { n = list(n, n); }",
        &["a tree may have"],
    );
    assert_fails("r.rhai", "import \"m\" as m;", &["r.rhai:1"]);
    assert_fails("r.rhai", "sleep(5);", &["r.rhai:1: a rule cannot sleep"]);
}

#[test]
fn a_module_makes_enums() {
    let source = "; Tides\nTIDE_K_LOW = 4 ; ebb\nTIDE_K_FLOOD = TIDE_K_LOW+3\nSIDE_PORT = 0\nSIDE_STARBOARD = 1\nSIDE_COUNT = 7\n\
                  BOAT_L_ID = 0\nBOAT_L_CREW = 4\n.ENTRY TURN,0\nMOVL #TIDE_K_FLOOD+SIDE_STARBOARD,R0\nRET\n.END\n";
    let (c, verdict) = with_rules(source, "enums.mar", bootstrap::ENUMS);
    let parts = [
        "/* Tides */\nenum tide {\n    TIDE_K_LOW = 4,",
        "/* ebb */",
        "TIDE_K_FLOOD = TIDE_K_LOW + 3,",
        "enum side {",
        "#define SIDE_COUNT 7",
        "#define BOAT_L_ID",
    ];
    parts.iter().for_each(|part| assert_contains(&c, part));
    assert_eq!(verdict, Verdict::Equivalent);
}

#[test]
fn a_module_gives_a_meaning_to_what_is_refused() {
    assert_eq!(
        with_rules(bootstrap::TALLY, "patches.mar", bootstrap::PATCHES).1,
        Verdict::Equivalent
    );
}

#[test]
fn a_module_that_goes_wrong_is_named() {
    let module = |body: &str| format!(".ENTRY RULES,0\n{body}\nRET\n.END\n");
    assert_fails(
        "hang.mar",
        &module("10$: BRB 10$"),
        &["hang.mar", "was stopped"],
    );
    assert_fails(
        "crash.mar",
        &module("CLRL @#0"),
        &["the rule module crash.mar failed"],
    );
    assert_fails(
        "files.mar",
        &module("CALLS #0,G^SYS$OPEN"),
        &["files.mar refers to SYS$OPEN"],
    );
    assert_fails(
        "junk.mar",
        &module("CLRQ -(SP)\nCLRQ -(SP)\nPUSHL #99\nCALLS #5,G^RULE$NODE"),
        &["junk.mar", "99 is not a kind"],
    );
}

#[test]
fn the_bootstrap_reaches_its_fixed_point() {
    let shown = Project::new(&[("payroll.mar", PAYROLL)]).run(&[
        "bootstrap",
        "payroll.mar",
        "--trials=2000",
    ]);
    assert_contains(
        &shown.stdout,
        "the same C for 1 of the 1 sources, with 2 enums",
    );
    assert_eq!(shown.status, 0, "{}{}", shown.stdout, shown.stderr);
}

#[test]
fn the_manual_lists_every_node_with_its_code() {
    let manual = include_str!("../../../docs/rules.md");
    for &kind in Kind::ALL {
        assert_contains(
            manual,
            &format!("| {} | `{}(", kind as u32, kind.signature().name),
        );
    }
}
