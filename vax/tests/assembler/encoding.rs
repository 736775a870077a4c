//! The bytes of instructions, expressions and data.

use vaxeq_vax::isa::{Access, Opcode};

use crate::{assemble, constant, gives};

#[test]
fn every_opcode_assembles_to_its_code() {
    for &opcode in Opcode::ALL {
        let written = |access| {
            if access == Access::Branch {
                "HERE"
            } else {
                "(R1)"
            }
        };
        let operands: Vec<_> = opcode
            .operands()
            .iter()
            .map(|kind| written(kind.access))
            .collect();
        let assembly = assemble(&format!(
            "HERE: {} {}",
            opcode.mnemonic(),
            operands.join(",")
        ));
        let code = opcode.code().to_be_bytes();
        let code = code.strip_prefix(&[0]).unwrap_or(&code);
        assert!(
            assembly.module.psects[0].bytes.starts_with(code),
            "{opcode:?}"
        );
    }
}

#[test]
fn other_names_for_opcodes() {
    gives(&[
        ("ADDL R1,R2", "C0 51 52"),
        ("MOVC R0,(R1),(R2)", "28 50 61 62"),
        ("CMPP R0,(R1),(R2)", "35 50 61 62"),
        ("ADDP R0,(R1),R2,(R3)", "20 50 61 52 63"),
        ("A: BSB A|BCC A|BNEQU A", "10FE 1EFC 12FA"),
        ("clrd r2|PUSHAF (R1)|CLRH R0", "7C52 DF61 FD7C50"),
        ("POPL 4(R3)", "D0 8E A304"),
    ]);
}

#[test]
fn addressing_modes() {
    gives(&[
        (
            "TSTL R12|TSTL (AP)|TSTL -(SP)|TSTL (FP)+|TSTL @(R1)+",
            "D55C D56C D57E D58D D591",
        ),
        (
            "TSTL 0(R1)|TSTL B^0(R1)|TSTL @0(R1)|TSTL @(R1)",
            "D561 D5A100 D5B100 D5B100",
        ),
        (
            "TSTL 127(R1)|TSTL 128(R1)|TSTL -128(R1)",
            "D5A17F D5C18000 D5A180",
        ),
        (
            "TSTL -129(R1)|TSTL @32768(R1)|TSTL L^1(R1)",
            "D5C17FFF D5F100800000 D5E101000000",
        ),
        (
            "TSTL @#^X1100|TSTL G^X|TSTL G^X[R2]",
            "D59F00110000 D5?????????? D542??????????",
        ),
        ("TSTL (R1)+[R2]|TSTL @4 ( AP ) [ R3 ]", "D54281 D543BC04"),
        (
            "TSTL #63|TSTL #64|TSTB #-1|TSTW I^#1",
            "D53F D58F40000000 958FFF B58F0100",
        ),
        (
            "MOVQ #-2,R0|MOVQ #^X80000000,R0",
            "7D8FFEFFFFFFFFFFFFFF50 7D8F000000800000000050",
        ),
        (".ENABLE ABSOLUTE|A: TSTL A|TSTL B^A", "D59F???????? D5AFF7"),
    ]);
}

#[test]
fn a_size_is_fixed_when_the_operand_is_read() {
    gives(&[
        ("TSTL A|A:", "D5EF00000000"),
        ("A: TSTL A", "D5AFFD"),
        (".DEFAULT DISPLACEMENT,WORD|TSTL A|A:", "D5CF0000"),
        ("TSTL N(R1)|N=0", "D5C10000"),
        ("A: TSTL A(R1)", "D5C1????"),
        ("TSTL #N|TSTL S^#N|N=5|TSTL #N", "D58F05000000 D505 D505"),
        ("A: .PSECT OTHER|TSTL A", "D5EF????????"),
        ("JMP @I^#16", "179F10000000"),
        (
            ".EXTERNAL X|TSTL X(R1)|TSTL Y(R1)|TSTL B^X(R1)",
            "D5E1???????? D5C1???? D5A1??",
        ),
        ("TSTL 4", "D5EF????????"),
        ("A: .BYTE 0|B: TSTL #B-A", "00 D501"),
    ]);
    let size = |gap: u32, operand: &str| {
        assemble(&format!("A: .BLKB {gap}|TSTL {operand}"))
            .module
            .psects[0]
            .size
            - gap
    };
    assert_eq!([size(125, "A"), size(126, "A")], [3, 4]);
    assert_eq!([size(32764, "A"), size(32765, "A")], [4, 6]);
}

#[test]
fn expressions_run_left_to_right() {
    let cases = [
        ("1+2*3", 9),
        ("1+<2*3>", 7),
        ("-7/2", -3),
        ("1@4!1\\3&^XFE", 18),
        ("^X80000000@-31", -1),
        ("1@32", 0),
        ("-+-5", 5),
        ("^C^XFF", -256),
        ("^X<10+FF-^D10>", 261),
        ("^B101+^O17", 20),
        ("^A/AB/", 0x4241),
        ("^A;-;", 0x2D),
        ("^M<R0,AP,IV,DV>", 0xD001),
        ("^MR3", 8),
        ("^F1.0", 0x4080),
        ("1.5", 0x40C0),
        ("4294967295", -1),
        ("10.", 10),
        ("1 + - ; goes on|2", 3),
        ("LATER+1|LATER=LAST*2|LAST=4", 9),
    ];
    for (expression, value) in cases {
        assert_eq!(
            constant(&assemble(&format!("X={expression}")), "X"),
            Some(value),
            "{expression}"
        );
    }
}

#[test]
fn a_symbol_has_its_value_of_the_moment_or_else_its_last() {
    gives(&[(".BYTE N|N=1|.BYTE N|N=N+1|.BYTE N|N=7", "07 01 02")]);
}

#[test]
fn data() {
    gives(&[
        (
            ".BYTE 1,-1,255,2[3]|.WORD 258|.LONG",
            "01FFFF020202 0201 00000000",
        ),
        (".WORD 1,,2|.BYTE 5[0]", "0100 0000 0200"),
        (".SIGNED_BYTE -128|.SIGNED_WORD -2", "80 FEFF"),
        (
            "A: .ADDRESS A,X|.LONG X[2]",
            "???????????????? ????????????????",
        ),
        ("A: .BYTE .-A,.-A", "00 01"),
        (
            ".QUAD ^X0123456789ABCDEF|.QUAD -36000000000",
            "EFCDAB8967452301 00983B9EF7FFFFFF",
        ),
        (
            "N=-1|.QUAD N|.QUAD ^A/ABCDEFGH/",
            "FFFFFFFFFFFFFFFF 4142434445464748",
        ),
        (".OCTA -1", "FFFFFFFFFFFFFFFF FFFFFFFFFFFFFFFF"),
        (
            ".PACKED -12,N|.PACKED +500|.PACKED 0|.BYTE N",
            "012D 500C 0C 02",
        ),
        (
            ".BLKW 2|.BLKB|.BYTE 1|.EVEN|.ODD|.BYTE 2",
            "00000000 00 01 00 02",
        ),
        (
            ".PSECT P,LONG|.BYTE 1|.ALIGN LONG,^A/ /|.ALIGN 2|.BYTE 2",
            "01202020 02",
        ),
        (
            "A: .LONG X,Y|.=A+4|.WORD 7|.=A+9|.BYTE 1",
            "???????? 07000000 00 01",
        ),
    ]);
}

#[test]
fn strings() {
    gives(&[
        (".ASCII /a;b/<13>\"/\" ; comment", "613B62 0D 2F"),
        (
            ".ASCIC /a string with a \0/",
            "10 6120737472696E672077697468206120",
        ),
        (".ASCII ;ab;", "6162"),
        (".ASCII :a:|.ASCII /-/ - ; more|/b/", "61 2D62"),
        (".ASCIZ //|.ASCIC /ab/<LATER>|LATER=9", "00 03616209"),
        (".ASCID /ab/", "0200 0E01 ???????? 6162"),
    ]);
}

#[test]
fn floating_constants_are_rounded_exactly() {
    gives(&[
        (
            ".FLOAT 1,-0.75,0.1,-0.0",
            "80400000 40C00000 CC3ECDCC 00000000",
        ),
        (".ENABLE TRUNCATION|.F_FLOATING 0.1", "CC3ECCCC"),
        (
            ".FLOAT 16777217,1.7014117E38,2.9387359E-39",
            "804C0100 FF7FFFFF 80000000",
        ),
        (".FLOAT 0.99999999999", "80400000"),
        (".DOUBLE 0.1", "CC3ECCCCCCCCCDCC"),
        (".G_FLOATING 0.1", "D93F999999999A99"),
        (".H_FLOATING 0.1", "FD3F 9999 9999 9999 9999 9999 9999 9A99"),
        (
            "TSTF #0.5|TSTD #1|TSTG #120.|TSTH #1.125",
            "5300 7308 FD533F FD7309",
        ),
        (
            "TSTF #0|TSTF #-1|TSTF #128",
            "538F00000000 538F80C00000 538F00440000",
        ),
        ("ONE=^F1.0|TWO=2|TSTF #ONE|TSTF #TWO", "5308 538F02000000"),
    ]);
}

#[test]
fn local_labels_have_block_scope() {
    gives(&[
        ("A:|1$: BRB 1$|B: BRB 01$|1$:", "11FE 1100"),
        (
            ".ENABLE LSB|A: BRB 1$|B: NOP|1$:|.DISABLE LSB|C:|1$:",
            "1101 01",
        ),
        (
            "BRB 1$|.SAVE LOCAL_BLOCK|.PSECT D|X: .BYTE 9|.RESTORE|1$:",
            "1100 09",
        ),
    ]);
}

#[test]
fn entry_points_and_made_up_opcodes() {
    gives(&[
        (
            ".ENTRY A,^M<R2,IV>|.ENTRY B|.MASK A,^M<R3>|.MASK X",
            "0440 0000 0C40 ????",
        ),
        (
            "A: .CALL_ENTRY MAX_ARGS=2, PRESERVE=<R2,R11>|B: .JSB_ENTRY INPUT=<R0>",
            "0408",
        ),
        (
            ".OPDEF MOVL3 ^XA9FF,RL,WB|MOVL3 #64,R1",
            "FFA9 8F40000000 51",
        ),
        (".OPDEF CALL ^X10,BB|A: CALL A", "10FE"),
        (".REF2 #64|.REF8 (R1)[R2]", "8F4000 4261"),
    ]);
}

#[test]
fn an_absolute_psect_gives_offsets_and_no_bytes() {
    gives(&[
        (
            ".PSECT S,ABS|KEY: .BLKL|NEXT: .LONG 0|SIZE:|.PSECT C|MOVL #SIZE,NEXT(R1)",
            "D008A104",
        ),
        (
            ".PSECT S,ABS|.=-8|LOW: .BLKL|HIGH: .BLKL|.PSECT C|CLRL HIGH(FP)",
            "D4ADFC",
        ),
    ]);
}
