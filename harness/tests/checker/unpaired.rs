//! What has no partner is never passed in silence.

use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains, brief};

#[test]
fn globals_without_partners_are_inconclusive() {
    let source = "LIMIT == 3\nKEPT: .LONG 0\nSHARED:: .LONG 0\nMINE: .LONG 0\nFAR:: .LONG 0\n.ENTRY LOST,0\n RET\nOLD:: .WORD ^M<R2>\n RET\nSUB:: RSB";
    let case = Project::pair(
        source,
        "extern int far; int kept, extra; int old(void) { return far; }",
    )
    .layout(&[]);
    assert_eq!(case.verdict, Verdict::Inconclusive);
    assert_eq!(
        brief(&case.findings),
        [
            "missing LOST",
            "missing SUB",
            "missing SHARED",
            "missing FAR"
        ]
    );
    assert_contains(&case.findings[3].message, "does not define it");
    assert_eq!(
        brief(&case.notes),
        ["missing MINE", "missing LIMIT", "missing extra"]
    );
}

#[test]
fn only_code_that_no_global_reaches_is_a_fragment() {
    let source = "
HELPER: RSB
FRAG:   BSBB    HELPER
        RSB
        .ENTRY  TOP,0
        BSBB    INNER
        PUSHAB  AST
        CASEB   R0,#0,#0
1$:     .WORD   ARM-1$
AFTER:  RET
ARM:    RET
INNER:  RSB
AST:    .WORD   0
        RET";
    let case = Project::pair(source, "void top(void) {}").layout(&[]);
    assert_eq!(brief(&case.findings), ["missing FRAG", "missing AST"]);
}

#[test]
fn comparing_nothing_is_inconclusive() {
    let outcome = Project::pair("A = 1", "").run(&["check", "m.mar"]);
    assert_eq!(outcome.status, 3);
    assert_contains(&outcome.stdout, "nothing was compared");
}
