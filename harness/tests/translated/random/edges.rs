//! Operands at the edges of the run-time's quick paths, which random programs seldom meet.

use fastrand::Rng;

use super::{Program, compare};
use crate::bench::Bench;

const DATA: &str = "
NINES:  .PACKED 9999999999999999
WIDE:   .PACKED -9876543210987654321098765432109
MANY:   .PACKED 12345678901234567
PRIME:  .PACKED 7654321
OUT:    .BLKB   16
ONE:    .ASCII  /the quick brown fox jumps                     !/
TWO:    .ASCII  /the quick brown fox jumps        /
CRC16:  .LONG   0,^XCC01,^XD801,^X1400,^XF001,^X3C00,^X2800,^XE401
        .LONG   ^XA001,^X6C00,^X7800,^XB401,^X5000,^X9C01,^X8801,^X4400
; A coefficient far too small to see, which still decides a tie.
TERMS:  .LONG   ^X40C0,^X8080
";

/// Each leaves its results in R0 to R5. Floating operands are given as their bits.
const CASES: [&str; 18] = [
    "MOVL #^X4080,R0; MOVL #^X3480,R1; ADDF3 R0,R1,R2; MNEGF R0,R0; SUBF3 R1,R0,R3",
    "MOVL #^X00014080,R0; MULF3 #1.5,R0,R1; DIVF3 #3.0,R0,R2",
    "MOVL #^XFFFF407F,R0; MOVL #^X0080,R1; MULF3 R0,R1,R2; MULF3 #2.0,R1,R3; DIVF3 R0,R1,R4",
    "MOVL #^XFFFF7F7F,R0; ADDF3 R0,R0,R1; SUBF3 R0,R1,R2; DIVF3 R1,R0,R3",
    "MOVL #^X1234007F,R0; ADDF3 R0,#1.5,R1; MULF3 R0,#1.5,R2; SUBF3 #1.5,#1.5,R3",
    "MOVL #^XFFFF7FFF,R0; ADDF2 R0,R0",
    "MOVL #^X00014080,R0; POLYF R0,#1,TERMS; CLRL R3",
    "EMODF #1.0E30,#255,#3.3,R0,R1; EMODD #-1234.567,#9,#89.1,R2,R4",
    "MULP #16,NINES,#16,NINES,#31,OUT; MOVO OUT,R0; MOVPSL R4; CLRL R5",
    "MULP #7,PRIME,#16,NINES,#31,OUT; MOVO OUT,R0; CLRL R5",
    "DIVP #7,PRIME,#31,WIDE,#31,OUT; MOVO OUT,R0; CLRL R5",
    "DIVP #16,NINES,#31,WIDE,#31,OUT; MOVO OUT,R0; CLRL R5",
    "DIVP #17,MANY,#31,WIDE,#31,OUT; MOVO OUT,R0; CLRL R5",
    "CVTPS #31,WIDE,#31,ONE; CVTSP #31,ONE,#31,OUT; MOVO OUT,R0",
    "CVTPS #31,WIDE,#31,ONE; MOVB #^A/:/,ONE+13; CVTSP #31,ONE,#31,OUT",
    "CMPC5 #47,ONE,#32,#33,TWO; CLRL R1; CLRL R3",
    "INCB TWO+21; CMPC3 #33,ONE,TWO; MOVL R0,R4; SKPC #32,#22,ONE+25; CLRL R1; CLRL R3",
    "CRC CRC16,#-1,#47,ONE; CLRL R3",
];

fn program(number: usize, case: &str) -> Program {
    let name = format!("EDGE{number}");
    let code = case.replace(';', "\n");
    let mut source = format!("{DATA}.ENTRY {name},0\n{code}\nRET\n");
    for label in DATA
        .lines()
        .filter_map(|line| Some(line.split_once(':')?.0))
    {
        source = source.replace(label, &format!("{label}_{number}"));
    }
    Program::interpreted(&mut Rng::with_seed(0), name, source)
        .unwrap_or_else(|| panic!("{case} does not run"))
}

#[test]
fn the_edges_of_quick_paths_agree_with_the_interpreter() {
    let numbered = CASES.iter().enumerate();
    let programs: Vec<_> = numbered
        .map(|(number, case)| program(number, case))
        .collect();
    let failures = compare(&Bench::new().unwrap(), &programs).failures;
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
