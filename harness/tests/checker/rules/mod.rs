//! Rules, in scripts and in MACRO-32: what they make of the C, and that `check` judges it.

mod code;
mod data;
mod modules;

use std::process::Command;

use vaxeq::report::Verdict;
use vaxeq_translate::rules::Kind;

use crate::support::{Project, assert_contains, brief, outcome};

const PAYROLL: &str = include_str!("../../../../examples/rules/payroll.mar");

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
    assert_eq!(translated.status, 0, "{}", translated.stderr);
    let strict = [
        "-std=c11",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-fsyntax-only",
        "out/m.c",
    ];
    let compiled = outcome(Command::new("cc").args(strict).current_dir(project.path()));
    assert_eq!(compiled.stderr, "");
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
    project.run(&["translate", "m.mar", "-o", "out"]);
    assert_contains(&project.read("out/m.h"), "#define LIMIT 8");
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
    assert_fails("r.rhai", "fn f() { f() } f()", &["r.rhai:1", "too deeply"]);
    assert_fails("r.rhai", "let s = \"x\"; loop { s += s; }", &["r.rhai"]);
    assert_fails(
        "r.rhai",
        "let n = number(1); loop { n = list(n, n); }",
        &["a tree may have"],
    );
    let hoard =
        "let s = \"x\"; for i in 0..20 { s += s; } let all = []; loop { all.push(string(s)); }";
    assert_fails("r.rhai", hoard, &["too much memory"]);
    let nest = "let f = || 1; loop { let inner = f; f = || inner; }";
    assert_fails("r.rhai", nest, &["was stopped"]);
    let flood = "let n = number(1); for i in 0..14 { n = list(n, n); } loop { declare(0, n); }";
    assert_fails("r.rhai", flood, &["too much C"]);
    assert_fails("r.rhai", "import \"m\" as m;", &["r.rhai:1"]);
    assert_fails("r.rhai", "sleep(5);", &["r.rhai:1: a rule cannot sleep"]);
}

#[test]
fn the_manual_lists_every_node_with_its_code() {
    let manual = include_str!("../../../../docs/rules.md");
    for &kind in Kind::ALL {
        assert_contains(
            manual,
            &format!("| {} | `{}(", kind as u32, kind.signature().name),
        );
    }
}

#[test]
fn a_script_sees_what_a_module_does() {
    let rules = r#"
        let s = statements("MOVB")[0];
        let from = s.specifiers[0];
        let to = s.specifiers[1];
        s.fail(`${from.mode} ${from.register}, ${to.target.symbol}+${to.beyond}`);"#;
    assert_fails("r.rhai", rules, &["r.rhai:5: (Rn)+ 2, TAIL+1", "m.mar:7"]);
}
