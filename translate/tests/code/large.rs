//! One huge routine of any shape gives C of a size in proportion, and needs no deep recursion.

use std::fmt::Write;

use crate::try_translating;

const PIECES: usize = 3000;

#[track_caller]
fn assert_in_proportion(piece: impl Fn(usize) -> String) {
    let mut source = String::from(".ENTRY GO,^M<R2>\nMOVL 4(AP),R2\n");
    for n in 0..PIECES {
        writeln!(source, "L{n}: {}", piece(n)).unwrap();
    }
    writeln!(
        source,
        "L{PIECES}: INCL R0\nMULL2 R0,R1\nADDL2 R1,R0\nINCL R1\nRET"
    )
    .unwrap();
    let c = try_translating(&source).unwrap();
    assert!(
        c.len() < 20 * source.len(),
        "{} bytes from {}",
        c.len(),
        source.len()
    );
}

#[test]
fn many_branches_to_one_exit() {
    assert_in_proportion(|n| format!("INCL R0\nCMPL R2,#{n}\nBNEQ L{}\nJMP L{PIECES}", n + 1));
}

#[test]
fn a_long_chain_of_alternatives() {
    assert_in_proportion(|n| format!("CMPL R2,#{n}\nBNEQ L{}\nMOVL #{n},R0\nJMP L{PIECES}", n + 1));
}

#[test]
fn loops_inside_loops() {
    let back = |n: usize| n.min(PIECES - 1 - n);
    assert_in_proportion(|n| format!("DECL R2\nBLEQ L{}\nJMP L{}", n + 1, back(n)));
}

#[test]
fn a_long_chain_of_switches() {
    assert_in_proportion(|n| {
        format!(
            "CASEL R2,#{n},#0\n1$: .WORD 2$-1$\nBRB L{}\n2$: INCL R0\nJMP L{PIECES}",
            n + 1
        )
    });
}
