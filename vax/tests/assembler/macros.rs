//! Macros, repeat blocks, conditionals and libraries.

use vaxeq_vax::asm::{self, File, Options};

use crate::{assemble, gives, hex};

#[test]
fn arguments() {
    let with = |call: &str| format!(".MACRO M A=1,B=2 C=3|.BYTE A,B,C|.ENDM M|{call}");
    let text = |call: &str| format!(".MACRO T S|.ASCII \"S\"|.ENDM|{call}");
    gives(&[
        (&with("M"), "010203"),
        (&with("m 4 5 , 6 ; comment"), "040506"),
        (&with("M ,5"), "010503"),
        (&with("M C=9, a = <4 + 4>"), "080209"),
        (&with("M B=7,4,-|5"), "040503"),
        (&with("M ^X10,^M<R0,R1>,<1+1>*2"), "100304"),
        (&with("N=6|M \\N"), "060203"),
        (&text("T <a, <;>>"), "612C203C3B3E"),
        (&text("T ^%<b%"), "3C62"),
        (&text("T a<b"), "613C62"),
        (&with("M A=4,-|; B=5,-|  ; nor this|C=6"), "040206"),
        (&text("T x=1"), "783D31"),
        (&text("T <a,- ; comment|b>"), "612C62"),
    ]);
}

#[test]
fn concatenation_and_created_labels() {
    gives(&[
        (
            ".MACRO M OP,T,N|L'N'X: OP''T R'N|BRB L5X|.ENDM|M CLR,L,5",
            "D455 11FC",
        ),
        (
            ".MACRO M A|.ASCII /A.A 'A' AA/|.ENDM|M z",
            "412E41 20 7A 20 4141",
        ),
        (
            ".MACRO M ?L|BRB L|NOP|L: .ENDM|M|M|M 5$|BRB 5$",
            "110101 110101 110101 11FE",
        ),
    ]);
}

#[test]
fn definitions_nest_recur_and_override() {
    gives(&[
        (
            ".MACRO MAKE N,V|.MACRO N|.BYTE V|.ENDM N|.ENDM MAKE|MAKE X,7|X",
            "07",
        ),
        (
            ".MACRO ONCE|.BYTE 1|.MACRO ONCE|.ENDM|.BYTE 2|.ENDM|ONCE|ONCE",
            "0102",
        ),
        (
            ".MACRO DOWN N|.IF GT N|.BYTE N|K=N-1|DOWN \\K|.ENDC|.ENDM|DOWN 3",
            "030201",
        ),
        (".MACRO NOP|.BYTE 9|.ENDM|NOP|.MDELETE NOP|NOP", "09 01"),
        (".MACRO M A|.IF NB A|.MEXIT|.ENDC|.BYTE 1|.ENDM|M X|M", "01"),
    ]);
}

#[test]
fn repeat_blocks() {
    gives(&[
        (
            "N=0|.REPT 3|N=N+1|.BYTE N|.ENDR|.REPEAT -1|.BYTE 9|.ENDR",
            "010203",
        ),
        (
            ".IRP X,<1,,<2,3> 4>|.BYTE X|.ENDR|.IRP X,<>|.BYTE 9|.ENDR",
            "01 00 0203 04",
        ),
        (".IRPC C,<a b>|.ASCII /C/|.ENDR", "612062"),
        (
            ".IRP A,<1,2>|.IRP B,<3,4>|.BYTE A''B|.ENDR|.ENDR",
            "0D0E1718",
        ),
        (
            ".IRP X,<1,2,3>|.IIF EQ X-3,.MEXIT|.BYTE X|.ENDR|.BYTE 9",
            "010209",
        ),
        (".MACRO M|.REPT 2|.BYTE 1|.ENDM|.BYTE 2|.ENDM|M", "010102"),
    ]);
}

#[test]
fn conditionals() {
    let holds = [
        "EQ 0",
        "NOT_EQUAL,1",
        "GT 1",
        "LE 0",
        "LT -1",
        "GE 0",
        "DF A",
        "NDF Z",
        "DF A!Z",
        "B <>",
        "B,",
        "NB <,>",
        "IDN a,A",
        "DIF <a>,<A>",
        "IDENTICAL <x y> <x y>",
    ];
    for condition in holds {
        gives(&[(
            &format!("A=0|.IF {condition}|.BYTE 1|.IFF|.BYTE 2|.ENDC"),
            "01",
        )]);
    }
    gives(&[
        (
            ".IF NE 0|.BYTE 1|.IFF|.BYTE 2|.IFT|.BYTE 3|.IFTF|.BYTE 4|.ENDC ne 0",
            "0204",
        ),
        (
            ".IF DF Z|.IF EQ Z|nonsense|.IF_FALSE|.BYTE 1|.ENDC|.END|.ENDC|.BYTE 2",
            "02",
        ),
        (
            ".IIF NDF Z, Z=3|.IIF DF Z, A: .IIF B,,.BYTE Z|.IIF NE 0, .BYTE 1,-|2",
            "03",
        ),
    ]);
    assert!(assemble(".IIF DF Z,NOP").module.symbol("Z").is_none());
}

#[test]
fn argument_attributes() {
    let count = |call: &str| format!(".MACRO M A,B,C,D=1|.NARG N|.BYTE N|.ENDM|{call}");
    gives(&[
        (&count("M|M X,Y|M X,C=Y|M ,X,,"), "00020103"),
        (".NCHR N,<a, b>|.BYTE N", "04"),
    ]);
    let types = [
        ("#5", "0000"),
        ("#500", "1F00"),
        ("@#X", "2F00"),
        ("G^X", "3F00"),
        ("R3", "5300"),
        ("-(SP)", "7E00"),
        ("4(AP)", "AC00"),
        ("X", "EF00"),
        ("(R1)[R4]", "4461"),
    ];
    for (operand, code) in types {
        gives(&[(&format!(".NTYPE T,{operand}|.WORD T"), code)]);
    }
    assert!(assemble(".NTYPE T,X+1$").module.symbol("X").is_none());
}

#[test]
fn string_operators() {
    let inside = |line: &str, argument: &str| format!(".MACRO M S|{line}|.ENDM|M {argument}");
    gives(&[
        (
            &inside(".BYTE %LENGTH(S),%length(<a b>),%LENGTH()", "4(AP)"),
            "050300",
        ),
        (
            &inside(".BYTE %LOCATE(<C>,S),%LOCATE(Z,S),%LOCATE(A,S,1)", "ABCA"),
            "020403",
        ),
        (
            &inside("N=%LOCATE(<=>,S)|%EXTRACT(0,N,S)=7|.BYTE KEY", "KEY=1"),
            "07",
        ),
        (&inside(".BYTE %LENGTH(%EXTRACT(1,99,S))", "ABC"), "02"),
        (
            &inside(".IRPC C,%EXTRACT(1,2,S)|.BYTE C|.ENDR", "1234"),
            "0203",
        ),
        (&inside(".ASCII /5%/ ; %LENGTH(", "X"), "3525"),
        (
            &inside(
                ".BYTE %LOCATE(<$>,S),%EXTRACT(0,1,S),%LENGTH(S)",
                "<7$A, (;/>",
            ),
            "010708",
        ),
        (
            &inside(".ASCII -%LENGTH(S)-|.BYTE %LENGTH(S)", "XY"),
            "3202",
        ),
        (".MACRO M LENGTH|.BYTE %LENGTH(LENGTH)|.ENDM|M 100", "03"),
        (".ASCII /%LENGTH(A)/", "254C454E475448284129"),
    ]);
}

fn file(name: &str, text: &str) -> File {
    File {
        name: name.to_owned(),
        bytes: text.replace('|', "\n").into_bytes(),
    }
}

#[test]
fn the_last_library_is_searched_first_and_opcodes_need_mcall() {
    let libraries = [file(
        "a",
        "Site macros, 1987|.MACRO X|.BYTE 1|.ENDM|.MACRO Y|.BYTE 2|.ENDM|.MACRO NOP|.BYTE 3|.ENDM",
    )];
    let find =
        |name: &str| (name == "LIB:SITE").then(|| file("b", "; site|.MACRO Y|.BYTE 4|.ENDM"));
    let options = Options {
        libraries: &libraries,
        find_library: Some(&find),
        ..Options::default()
    };
    let source = file(
        "m",
        ".LIBRARY /LIB:SITE/|.LIBRARY /GONE/|X|Y|NOP|.MCALL NOP|NOP|.END",
    );
    assert_eq!(
        hex(&asm::assemble("m", &source.bytes, &options).unwrap()),
        "01040103"
    );
}

#[test]
fn defines_come_first_and_then_a_prefix_file() {
    let libraries = [file("prefix", ".IF DF VAX|SIZE=VAX*2|.ENDC")];
    let defines = [("vax".to_owned(), 2)];
    let options = Options {
        libraries: &libraries,
        defines: &defines,
        ..Options::default()
    };
    assert_eq!(
        hex(&asm::assemble("m", b"PUSHL #SIZE\n.END", &options).unwrap()),
        "DD04"
    );
}
