//! A source against the object of a slightly different source.

use vaxeq_vax::asm::{Assembly, StatementKind};
use vaxeq_vax::drift::compare;
use vaxeq_vax::object::{Module, SymbolKind};

use crate::{assemble, linked_bytes};

const SOURCE: &str = ".PSECT DATA,NOEXE,LONG
FIRST: .BLKB 8
SECOND: .BLKB 8
THIRD: .BLKL 1
LIMIT == 40
.PSECT CODE,NOWRT,LONG
.ENTRY SUM,^M<R2>
MOVAB SECOND,R2
CLRL R0
CASEL 4(AP),#0,#1
1$: .WORD 10$-1$,20$-1$
10$: ADDL2 #5,R0
MOVL R0,THIRD
CMPL R0,#100
BLSS 10$
CALLS #0,G^REPORT
20$: MOVZBL (R2),R1
RET
.ALIGN LONG
HELPER: INCL FIRST
BRB HELPER";

/// An assembled module without what an object file does not keep.
fn object(source: &str) -> Module {
    let mut module = assemble(source).module;
    for symbol in module
        .symbols
        .iter_mut()
        .filter(|symbol| !symbol.global && symbol.value.is_some())
    {
        (symbol.kind, symbol.name) = (SymbolKind::LocalLabel, "?".into());
    }
    module
}

fn differences(source: &str, shipped: &str) -> Vec<String> {
    let source = assemble(source);
    let line = |span| source.sources.position(span).line;
    let found = compare(&source, &object(shipped)).differences.into_iter();
    found
        .map(|each| format!("{} {}", each.span.map_or(0, line), each.message))
        .collect()
}

fn instruction_offsets(assembly: &Assembly) -> Vec<(u32, u32)> {
    let instructions = assembly
        .statements
        .iter()
        .filter(|each| matches!(each.kind, StatementKind::Instruction(_)));
    instructions.map(|each| (each.offset, each.size)).collect()
}

#[test]
fn each_change_is_one_difference_and_the_object_is_adopted() {
    assert_eq!(differences(SOURCE, SOURCE), [""; 0]);
    for (old, new, expected) in [
        (
            "#5",
            "#6",
            "12 The source assembles to `ADDL2 #5,R0`, but the object has `ADDL2 #6,R0`.",
        ),
        (
            "CMPL R0",
            "TSTL (R2)+\nCMPL R0",
            "14 The object has `TSTL (R2)+` before this, which the source lacks.",
        ),
        (
            "CLRL R0\n",
            "",
            "9 The source assembles to `CLRL R0`, which the object lacks.",
        ),
        (
            "REPORT",
            "RECORD",
            "16 The source assembles to `CALLS #0,G^REPORT`, but the object has `CALLS #0,G^RECORD`.",
        ),
        (
            "R0,THIRD",
            "R0,FIRST",
            "13 The source assembles to `MOVL R0,L^THIRD`, but the object has `MOVL R0,L^FIRST`.",
        ),
        (
            "BLSS 10$",
            "BLSS 20$",
            "15 The source assembles to `BLSS SUM+20`, but the object has `BLSS SUM+46`.",
        ),
        (
            "FIRST: .BLKB 8",
            "FIRST: .BLKB 10",
            "3 The object has `00 00` before this, which the source lacks.",
        ),
        (
            "^M<R2>",
            "^M<R2,R3>",
            "7 The source assembles to `04 00`, but the object has `0C 00`.",
        ),
        (
            "== 40",
            "== 41",
            "0 LIMIT is 40 in the source, but 41 in the object.",
        ),
        (
            "LIMIT ==",
            "LIMIT =",
            "0 The source has the global symbol LIMIT, which the object lacks.",
        ),
    ] {
        let shipped = SOURCE.replace(old, new);
        assert_eq!(differences(SOURCE, &shipped), [expected]);
        let (adopted, truth) = (
            compare(&assemble(SOURCE), &object(&shipped)).original,
            assemble(&shipped),
        );
        assert_eq!(
            linked_bytes(&adopted.module, "CODE"),
            linked_bytes(&truth.module, "CODE")
        );
        assert_eq!(
            instruction_offsets(&adopted),
            instruction_offsets(&truth),
            "{new}"
        );
        for label in ["SECOND", "THIRD", "HELPER"] {
            assert_eq!(
                adopted.module.symbol(label).unwrap().value,
                truth.module.symbol(label).unwrap().value
            );
        }
    }
}

#[test]
fn another_release_of_a_system_macro_is_no_difference() {
    let source = "NAME: .LONG 0,0|GO:: $ASSIGN_S NAME,(R2)|$RAB_STORE R6,USZ=#9,UBF=NAME|BRB GO";
    let older = "NAME: .LONG 0,0|GO:: PUSHL #0|CLRL -(SP)|PUSHAW (R2)|PUSHAQ NAME|CALLS #4,G^SYS$ASSIGN|\
                 MOVW #9,32(R6)|MOVAL NAME,36(R6)|BRB GO";
    assert_eq!(differences(source, older), [""; 0]);
    for (old, new) in [
        ("PUSHL #0", "PUSHL #1"),
        ("Q NAME", "Q NAME+4"),
        ("(R2)", "(R3)"),
        ("#9,32", "#9,34"),
    ] {
        assert_eq!(
            differences(source, &older.replace(old, new)).len(),
            1,
            "{new}"
        );
    }
}

#[test]
fn any_changed_byte_is_found() {
    let (source, mut random) = (assemble(SOURCE), fastrand::Rng::with_seed(6));
    for _ in 0..2000 {
        let mut changed = object(SOURCE);
        let code = changed
            .psects
            .iter_mut()
            .find(|psect| psect.name == "CODE")
            .unwrap();
        let at = random.usize(..code.bytes.len());
        code.bytes[at] ^= random.u8(1..);
        if linked_bytes(&changed, "CODE") != linked_bytes(&source.module, "CODE") {
            assert!(!compare(&source, &changed).differences.is_empty(), "{at}");
        }
    }
}

#[test]
fn overwritten_data_is_compared_as_it_ends_up() {
    let table = "T: .BYTE .-T,.-T,.-T|.=T+1|.BYTE 9|.=T+3|.ASCII /a text of more than 16 bytes/";
    assert_eq!(differences(table, table), [""; 0]);
    let changed = differences(table, &table.replace("bytes", "bites"));
    assert_eq!(
        changed,
        ["5 The source assembles to `79 74 65 73`, but the object has `69 74 65 73`."]
    );
}
