//! Runaway source is refused, with the limit that it passed.

use crate::{assemble, fails};

#[test]
fn each_limit_is_enforced() {
    fails(&[
        (".MACRO M|M|.ENDM|M", "nest deeper than the limit of 1000"),
        (".MACRO M A|M A'A'A'A|.ENDM|M X", "64 MiB of text"),
        (".REPT 2000000000||.ENDR", "2000000 lines"),
        (".LONG X[60000000]", "operands and terms"),
        (".BLKO 2000000000", "256 MiB"),
        (&format!(".LONG {}1", "<".repeat(100_000)), "nests deeper"),
        (&format!(".LONG {}1", "-".repeat(100_000)), "nests deeper"),
        (&format!(".LONG {}1", "1+".repeat(100_000)), "1000 terms"),
        ("A=X|.REPT 40|A=A*A|.ENDR", "1000 terms"),
        (".FLOAT 1E2000000000", "out of range"),
    ]);
}

#[test]
fn reporting_stops_after_a_thousand_errors() {
    let report = crate::try_assemble(".REPT 1000000|BAD|.ENDR").unwrap_err();
    assert!(report.to_string().contains("more than 1000 messages"));
}

#[test]
fn deep_recursion_within_the_limit_works() {
    let source = ".MACRO DOWN N|.IF GT N|.BYTE 1|K=N-1|DOWN \\K|.ENDC|.ENDM|DOWN 990";
    assert_eq!(assemble(source).module.psects[0].size, 990);
}
