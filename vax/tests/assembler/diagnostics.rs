//! What is refused, and the text that users read.

use vaxeq_vax::asm::{self, Listing, Options};

use crate::{assemble, fails, try_assemble};

#[test]
fn faulty_statements() {
    fails(&[
        ("MOVL R0", "takes 2 operands, but has 1"),
        ("RET R0", "takes 0 operands"),
        ("CLRL #1", "cannot be written"),
        ("MOVAL R1,R2", "no address"),
        ("CLRL R1[R2]", "cannot be indexed"),
        ("CLRL (R1)+[R1]", "index register"),
        ("CLRL 4(X)", "expected a register"),
        ("TSTL W^#1", "addressing mode"),
        ("TSTL S^#64", "short literal"),
        ("TSTL B^200(R1)", "signed byte"),
        ("TSTB #256", "does not fit in a byte"),
        ("BRB A|.BLKB 128|A:", "128 bytes away"),
        ("BRB 1$|A:|1$:", "1$ is not defined"),
        ("A:|A:", "already defined"),
        ("A:|A=1", "is a label"),
        ("R1=1", "is a register"),
        ("A=B|B=A", "in terms of itself"),
        (".BLKB N|N=1", "N has no value"),
        ("A: .BLKB A", "not an address"),
        (".LONG 1 2", "expected the end"),
        (".LONG ^O8", "base 8"),
        (".QUAD ^X10000000000000000", "quadword"),
        (".SIGNED_BYTE 128", "signed byte"),
        (".FLOAT 1E39", "out of range"),
        (".ASCII /open", "no closing `/`"),
        (".=.-1", "before the start"),
        (".PSECT P,WRONG", "psect attribute"),
        (".ENTRY A,^M<FP>", "AP or FP"),
        (".DISABLE GLOBAL|.EXTERNAL A|.LONG A,B", "B is not defined"),
        (".RESTORE", ".SAVE_PSECT"),
        (".IF EQ 1", "no .ENDC"),
        (".ENDC", "no .IF"),
        (".MACRO M", "no .ENDM"),
        (".MACRO M A|.ENDM|M 1,2", "too many arguments"),
        (".MACRO M A|.ENDM|M 1,B=2", "no argument B"),
        (".MEXIT", "outside"),
        (".ERROR 5 ; too small;", "5 too small"),
    ]);
}

#[test]
fn all_errors_are_shown_with_their_lines_and_calls() {
    let source = "\t.LIBRARY /SITE$LIB:TOOLS/|\t.MACRO\tSWAP A,B|\tMOVL\tA,B|\t.ENDM|\
                  \tBRB\t9$\t; caf\u{e9}|\tSWAP\tR1,#2|\tLOG\t<started>";
    insta::assert_snapshot!(try_assemble(source).unwrap_err());
}

#[test]
fn the_listing_shows_addresses_bytes_expansions_and_symbols() {
    let source = "\t.TITLE\tDEMO|\t.IDENT\t/V1/|\t.MACRO\tZERO WHERE|\tCLRL\tWHERE|\t.ENDM|\
                  COUNT=2|\t.PSECT\tDATA,NOEXE,LONG|NAME::\t.ASCID\t/demo/|TABLE:\t.REPT\tCOUNT|\
                  \t.WORD\t.-TABLE|\t.ENDR|\t.PSECT\tCODE,NOWRT|\t.ENTRY\tSTART,^M<R2>|\
                  \tZERO\tTABLE\t; first|\tCALLS\t#0,-|\t\tG^OTHER|\tRET";
    insta::assert_snapshot!(Listing(&assemble(source)));
}

#[test]
fn the_upper_bits_of_a_constant_are_never_dropped_in_silence() {
    fails(&[
        (".QUAD 1+^X100000000", "a wider constant must stand alone"),
        (
            "MOVQ #^C^A/ABCDEFGH/,R0",
            "a wider constant must stand alone",
        ),
    ]);
    for source in [".LONG 4294967296", "X=^X123456789", "MOVL #^A/ABCDE/,R0"] {
        let warnings = assemble(source).warnings;
        assert!(
            warnings[0].message.contains("only the low 32 bits"),
            "{source}"
        );
    }
    assert_eq!(
        assemble(".QUAD -^X100000000|.LONG -1,^XFFFFFFFF").warnings,
        []
    );
}

#[test]
fn a_pasted_character_is_shown_whole() {
    fails(&[
        ("MOVL\u{A0}R0,R1", "found `\\u{a0}`"),
        (".LONG \u{2013}1", "found `\u{2013}`"),
    ]);
}

#[test]
fn a_label_that_clashes_with_a_define_says_so() {
    let options = Options {
        defines: &[("X".to_owned(), 1)],
        ..Options::default()
    };
    let report = asm::assemble("test.mar", b"X: NOP\n.END", &options).unwrap_err();
    assert!(report.to_string().contains("`--define` gives it a value"));
}
