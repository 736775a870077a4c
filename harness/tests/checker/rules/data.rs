//! Rules that change data, names and comments, and the shipped examples.

use super::{PAYROLL, SMALL, assert_fails, assert_gives};

const LOGGING: &str = include_str!("../../../../examples/rules/logging.rhai");

#[test]
fn record_macros_become_structs() {
    let rules = include_str!("../../../../examples/rules/records.rhai");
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
    let rules = include_str!("../../../../examples/rules/naming.rhai");
    assert_gives(
        PAYROLL,
        rules,
        &["void payroll_week_entry(void);", " total +="],
    );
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
fn marked_data_become_labeled_structures() {
    let parts = [
        "struct VAX_PACKED crane_tag {",
        "char filler0[3];",
        "/* lifts today */",
        "crane = { .filler0 = \"QAY\", .limits = { 20, 35 } };",
        "#define CRANESZ ((int)sizeof(struct crane_tag))",
        "crane.limits[1]",
    ];
    let source = include_str!("../../../../examples/rules/labeled.mar");
    let rules = include_str!("../../../../examples/rules/labeled.rhai");
    assert!(!assert_gives(source, rules, &parts).contains("STRUCTURE"));
}

#[test]
fn a_directive_takes_a_type_and_a_value_even_in_a_table() {
    let source = "ONE: .WORD 7\nTABLE: .LONG 1\n.LONG 255\n.LONG 3\n\
                  .ENTRY SUM,0\nADDL3 TABLE,TABLE+4,R0\nADDW2 ONE,R0\nRET\n.END\n";
    let rules = r#"
        statements(".WORD")[0].replace(ctype("uint16_t"));
        statements(".LONG")[1].replace(ctype("uint32_t"), hex(255));"#;
    assert_gives(source, rules, &["uint16_t one = 7;", "= 0xFF"]);
}

#[test]
fn a_marker_that_a_rule_drops_is_not_refused() {
    let source = SMALL.replace("; first", "; LBLSTR start");
    assert_gives(&source, r#"statements(".WORD")[0].set_comment("");"#, &[]);
}

#[test]
fn text_stays_text_and_names_give_way() {
    let rules = r#"
        let s = statements("INCL")[0];
        let text = "\" */ ??/ \n #error \\";
        s.declare(object("note", array_of(ctype("char"), 40), string(text)));
        s.replace(remark(text), binary("-=", register(0), unary("-", unary("-", -1))));
        s.set_comment(text);
        rename("HEAD", name("while"));
        rename("TAIL", name("note"));"#;
    assert_gives(SMALL, rules, &["while_ ", "note_["]);
}

#[test]
fn names_that_would_break_the_c_are_refused() {
    let refused = [
        (r#"object("while", int)"#, "a keyword"),
        (r#"object("memcpy", int)"#, "has already"),
        (r#"object("bump", int)"#, "the module has already"),
        (r#"object("bump_entry", int)"#, "uniform entries"),
        (r#"object("mine", int), object("mine", int)"#, "twice"),
        (r#"object("mine", ctype("return"))"#, "not a type"),
        (r#"object("mine", int, symbol("HEAD"))"#, "not a constant"),
        (r#"define("lowest", 1)"#, "a capital letter"),
        (r#"define("LIMIT", 9), define("LIMIT", 9)"#, "twice"),
        (
            r#"struct_definition("pair", field("LIMIT", int))"#,
            "has already",
        ),
        (r#"local("r0", int)"#, "has already"),
        (r#"include("../mine.h")"#, "not the name of a header"),
    ];
    for (nodes, reason) in refused {
        let rules = format!("let int = ctype(\"int\"); statements(\"INCL\")[0].replace({nodes});");
        assert_fails("r.rhai", &rules, &["r.rhai:1", reason]);
    }
}

#[test]
fn structures_that_overlap_are_refused() {
    let rules = r#"
        let data = statements([".WORD", ".BLKB"]);
        data[0].structure("both", name("pair"), data[0].part("first"), data[1].part("second"));
        data[1].structure("last", name("single"), data[1].part("only"));"#;
    assert_fails(
        "r.rhai",
        rules,
        &["r.rhai:4: this overlaps the structure `both`"],
    );
}
