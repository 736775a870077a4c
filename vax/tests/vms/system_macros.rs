//! The built-in macros, against what their documented interfaces call for.

use std::collections::BTreeSet;

use vaxeq_vax::object::{Psect, Value};
use vaxeq_vax::starlet::{system_macro, system_symbol};
use vaxeq_vax::vms::library;

use crate::{assemble, linked_bytes, try_assemble};

/// Checks that two sources link to the same bytes.
#[track_caller]
fn same(with_macros: &str, by_hand: &str) {
    let bytes = |source: &str| {
        linked_bytes(
            &assemble(&format!("A: .LONG 0|B: .LONG 0|{source}")).module,
            Psect::BLANK,
        )
    };
    assert_eq!(bytes(with_macros), bytes(by_hand), "{with_macros}");
}

#[track_caller]
fn defines(source: &str, expected: &[(&str, i32, bool)]) {
    let module = assemble(source).module;
    for &(name, value, global) in expected {
        let symbol = module.symbol(name).unwrap_or_else(|| panic!("{name}"));
        assert_eq!(
            (&symbol.value, symbol.global),
            (&Some(Value::Absolute(value)), global),
            "{name}"
        );
    }
}

#[track_caller]
fn fails(source: &str, expected: &str) {
    let report = try_assemble(source, &[]).unwrap_err().to_string();
    assert!(report.contains(expected), "{report}");
}

#[test]
fn every_definition_macro_gives_its_table() {
    let table = include_str!("../../src/starlet/constants.txt");
    let calls: Vec<_> = table.lines().filter(|line| line.starts_with('$')).collect();
    let module = assemble(&calls.join("|")).module;
    assert!(calls.len() > 100 && module.symbols.len() > 10_000);
    for symbol in module
        .symbols
        .iter()
        .filter(|symbol| !symbol.name.starts_with('$'))
    {
        let linked = system_symbol(&symbol.name).map(|value| Value::Absolute(value as i32));
        assert_eq!(symbol.value, linked, "{}", symbol.name);
    }
    defines(
        "$ssdef|$SSDEF|$IODEF GLOBAL",
        &[("SS$_ACCVIO", 12, false), ("IO$_READVBLK", 49, true)],
    );
    same(
        "10$: $SSDEF|MOVL #SS$_NORMAL,R0|BRB 10$",
        "10$: MOVL #1,R0|BRB 10$",
    );
}

#[test]
fn constants_may_be_left_to_the_linker() {
    same("MOVL #RMS$_EOF,R0", "MOVL I^#98938,R0");
}

#[test]
fn a_definition_macro_without_values_warns() {
    assert!(
        assemble("$UCBDEF").warnings[0]
            .message
            .contains("$UCBDEF are not built in")
    );
    fails("$SITEDEF", "--library");
}

#[test]
fn every_service_has_all_its_forms() {
    let lines = include_str!("../../src/starlet/services.txt")
        .lines()
        .filter(|line| !line.starts_with('#'));
    for line in lines {
        let (names, arguments) = line.split_once(' ').unwrap_or((line, ""));
        let count = arguments
            .split([' ', '+'])
            .filter(|word| !word.is_empty())
            .count() as i32;
        for name in names.split(',') {
            let source =
                format!(".DISABLE GLOBAL|LIST: ${name}|SIZE = .-LIST|${name}_S|${name}_G LIST");
            defines(
                &source,
                &[
                    ("SIZE", 4 + 4 * count, false),
                    (&format!("{name}$_NARGS"), count, false),
                ],
            );
        }
    }
    assert_eq!(system_macro("$NOSUCH_S"), None);
}

#[test]
fn services_push_their_arguments() {
    same(
        "$QIOW_S CHAN=A,FUNC=#49,IOSB=B,P1=(R2)[R3],P2=R4,P4=#32",
        "CLRQ -(SP)|PUSHL #32|PUSHL #0|PUSHL R4|PUSHAL (R2)[R3]|CLRQ -(SP)|PUSHAB B|\
         MOVZWL #49,-(SP)|MOVZWL A,-(SP)|PUSHL #0|CALLS #12,G^SYS$QIOW",
    );
    same("$exit_s", "PUSHL #1|CALLS #1,G^SYS$EXIT");
    same("$GETTIM_S -(SP)", "PUSHAQ -(SP)|CALLS #1,G^SYS$GETTIM");
    same(
        "$FAO_S A,,B,#1,P2=R5",
        "PUSHL R5|PUSHL #1|PUSHAB B|PUSHL #0|PUSHAB A|CALLS #5,G^SYS$FAO",
    );
    same("$ENQ_S NULLARG=#7", "$ENQ_S RSDM_ID=#7");
    same("$OUTPUT A,#3,B", "$QIOW_S ,A,#48,P1=B,P2=#3,P4=#32");
    same(
        "$GETMSG MSGID=12,BUFADR=B|$GETMSG_G A",
        ".LONG 5,12,0,B,15,0|CALLG A,G^SYS$GETMSG",
    );
    same("$FAO A,,B,7,8|.LONG FAO$_P2", ".LONG 5,A,0,B,7,8,20");
}

#[test]
fn rms_calls_take_blocks_registers_or_the_argument_list() {
    same("$OPEN FAB=A", "PUSHAL A|CALLS #1,G^SYS$OPEN");
    same(
        "$GET RAB=R6,SUC=B",
        "PUSHAL B|PUSHL #0|PUSHL R6|CALLS #3,G^SYS$GET",
    );
    same(
        "$OPEN #A|$FAB_STORE #A,FNS=R1",
        "PUSHL #A|CALLS #1,G^SYS$OPEN|MOVL #A,R0|MOVB R1,52(R0)",
    );
    same("$CLOSE", "CALLG (AP),G^SYS$CLOSE");
    same(
        "$RENAME OLDFAB=A,NEWFAB=R2",
        "PUSHL R2|PUSHL #0|PUSHL #0|PUSHAL A|CALLS #4,G^SYS$RENAME",
    );
}

/// Checks a block against zeros into which `fields` are stored, each as `offset directive value`.
#[track_caller]
fn block(call: &str, length: &str, fields: &[&str]) {
    let stores = fields
        .iter()
        .map(|field| format!(".=START+{}", field.replacen(' ', "|", 1)));
    let stores = stores.collect::<Vec<_>>().join("|");
    same(call, &format!("$RMSALLDEF|START: .BLKB {length}|{stores}"));
}

#[test]
fn rms_blocks_put_each_field_at_its_offset() {
    block(
        "$FAB FAC=<get,put>,SHR=<GET,UPI>,FOP=<SQO,CIF>,ORG=IDX,RAT=CR,MRS=80,NAM=A,FNA=B,FNS=4,GBC=3,CHAN_MODE=1",
        "80",
        &[
            "0 .BYTE 3,80",
            "FAB$B_FAC .BYTE 3,^X42",
            "FAB$L_FOP .LONG FAB$M_SQO!FAB$M_CIF",
            "FAB$B_ORG .BYTE 32,2,2",
            "FAB$W_MRS .WORD 80",
            "FAB$L_NAM .LONG A,B",
            "FAB$B_FNS .BYTE 4",
            "FAB$W_GBC .WORD 3,4",
        ],
    );
    block(
        "$RAB FAB=A,RAC=KEY,ROP=<LOC>,UBF=B,USZ=9,PBF=B,PSZ=2,MBC=5",
        "68",
        &[
            "0 .BYTE 1,68",
            "RAB$L_FAB .LONG A",
            "RAB$B_RAC .BYTE 1",
            "RAB$L_ROP .LONG RAB$M_LOC",
            "RAB$L_UBF .LONG B",
            "RAB$W_USZ .WORD 9",
            "RAB$L_PBF .LONG B",
            "RAB$B_PSZ .BYTE 2",
            "RAB$B_MBC .BYTE 5",
        ],
    );
    block(
        "$NAM ESA=A,ESS=9,NOP=SYNCHK",
        "96",
        &[
            "0 .BYTE 2,96",
            "NAM$L_ESA .LONG A",
            "NAM$B_ESS .BYTE 9",
            "NAM$B_NOP .BYTE 8",
        ],
    );
    block(
        "$XABKEY REF=1,POS=<9,11>,SIZ=<2,20>,DTP=PAC,KNM=A,PROLOG=3,NXT=B",
        "XAB$C_KEYLEN",
        &[
            "0 .BYTE 21,100",
            "XAB$L_NXT .LONG B",
            "XAB$B_FLG .BYTE 3,5",
            "XAB$B_REF .BYTE 1",
            "XAB$W_POS0 .WORD 9,11",
            "XAB$B_SIZ0 .BYTE 2,20",
            "XAB$L_KNM .LONG A",
            "XAB$B_PROLOG .BYTE 3",
        ],
    );
    block(
        "$XABPRO PRO=<RWED,rw,,R>,UIC=<10,17>",
        "88",
        &[
            "0 .BYTE 19,88",
            "XAB$W_PRO .WORD ^XEFC0",
            "XAB$W_MBM .WORD 15,8",
        ],
    );
    block(
        "$XABALL AID=1,ALQ=24,AOP=<CBT>,RFI=<1,2,3>",
        "32",
        &[
            "0 .BYTE 20,32",
            "XAB$B_AOP .BYTE 32",
            "XAB$L_ALQ .LONG 24",
            "XAB$B_AID .BYTE 1",
            "XAB$W_RFI .WORD 1,2,3",
        ],
    );
    for kind in "ALL DAT FHC ITM JNL KEY PRO RDT RU SUM TRM".split(' ') {
        assemble(&format!(
            "X: $XAB{kind}|ASSUME .-X EQ XAB$C_{kind}LEN|$XAB{kind}_STORE X,NXT=X"
        ));
    }
    fails("$FAB FAC=<GET,FETCH>", "no option called FETCH");
}

#[test]
fn a_file_name_goes_in_its_own_psect() {
    let module = assemble("$FAB FNM=<SYS$DISK:[A]B.DAT;1>,DNM=<.X>").module;
    assert_eq!(linked_bytes(&module, "$RMSNAM"), b"SYS$DISK:[A]B.DAT;1.X");
    assert_eq!(linked_bytes(&module, Psect::BLANK)[52..54], [19, 2]);
}

#[test]
fn store_macros_tell_keywords_from_operands() {
    same(
        "$FAB_STORE FAB=A,FAC=<GET,PUT>,RFM=FIX,FNA=B",
        "MOVAL A,R0|MOVB #3,22(R0)|MOVAL B,44(R0)|MOVB #1,31(R0)",
    );
    same(
        "$FAB_STORE (R7),FOP=4(AP),ORG=B,NAM=R2,LNM_MODE=#1",
        "MOVL 4(AP),4(R7)|INSV #1,#0,#2,74(R7)|MOVL R2,40(R7)|MOVB B,29(R7)",
    );
    same(
        "$RAB_STORE RFA=R2,ROP=#<1!2>",
        "MOVL R2,16(R0)|MOVW R3,20(R0)|MOVL #3,4(R0)",
    );
    same(
        "$NAM_STORE DVI=(R1),FID=A",
        "MOVQ (R1),20(R0)|MOVQ 8(R1),28(R0)|MOVL A,36(R0)|MOVW A+4,40(R0)",
    );
    same("$XABKEY_STORE POS=<#1,R2>", "MOVW #1,30(R0)|MOVW R2,32(R0)");
    same(
        "$XABPRO_STORE PRO=<R,W>,UIC=A",
        "MOVW #^XFFDE,8(R0)|MOVL A,12(R0)",
    );
}

#[test]
fn state_tables_are_laid_out_for_the_parser() {
    let module = assemble(
        "$INIT_STATE STATES,KEYS|$STATE TOP|$TRAN 'GO',tpa$_exit|$TRAN 'X*',TOP|$TRAN !INNER,,,5,STATES,7|\
         $STATE INNER|$TRAN '<'|$TRAN <','>|$TRAN '`'|$TRAN TPA$_EOS,TPA$_FAIL,INNER|$END_STATE",
    )
    .module;
    let states = [
        &[0, 0x11, 0xFF, 0xFF][..],
        &[1, 0x11, 0xF8, 0xFF],
        &[
            0xF8, 0x6F, 1, 12, 0, 7, 0, 0, 0, 0xEB, 0xFF, 0xFF, 0xFF, 5, 0, 0, 0,
        ],
        &[b'<', 0, b',', 0, b'`', 0],
        &[0xF7, 0x95, 0xF4, 0xFF, 0xFF, 0xFF, 0xFE, 0xFF],
    ];
    assert_eq!(linked_bytes(&module, "_LIB$STATE$"), states.concat());
    assert_eq!(linked_bytes(&module, "_LIB$KEY0$"), [4, 0, 7, 0]);
    assert_eq!(linked_bytes(&module, "_LIB$KEY1$"), b"GO\xFFX\xFF\xFF");
}

#[test]
fn structures_and_lists_define_symbols() {
    defines(
        ".MACRO $RECDEF GBL|$DEFINI REC,GBL,4|$DEF REC$L_KEY .BLKL 1|$DEF REC$T_NAME,.BLKB,6|$EQU REC$C_SIZE <.>|\
         $DEFEND REC,GBL,DEF|.ENDM|$RECDEF GLOBAL|$RECDEF",
        &[
            ("REC$L_KEY", 4, true),
            ("REC$T_NAME", 8, true),
            ("REC$C_SIZE", 14, true),
        ],
    );
    defines(
        "$EQULST K_,,10,2,<<A>,<B,99>,C>",
        &[("K_A", 10, false), ("K_B", 99, false), ("K_C", 12, false)],
    );
    defines(
        "_VIELD F,1,<<ON,,M>,<,2>,<SIZE,3,M>>|$VIELD G,,<NEXT>",
        &[
            ("F_M_ON", 2, false),
            ("F_V_SIZE", 4, false),
            ("F_S_SIZE", 3, false),
            ("F_M_SIZE", 0x70, false),
            ("G$V_NEXT", 7, false),
        ],
    );
    defines(
        "$SHR_MSGDEF COPY,103,LOCAL,<<OPENIN,ERROR>>",
        &[("COPY$_OPENIN", 0x0067_109A, false)],
    );
    defines(
        "$OFFSET 8,,<<A,2>,B>|$OFFSET 0,NEGATIVE,<<C,2>,D>",
        &[("A", 8, false), ("B", 10, false), ("D", -6, false)],
    );
    fails("ASSUME 1+1 LE 2|ASSUME 3 EQ 4", "3 EQ 4");
}

#[test]
fn branch_macros_expand_to_instructions() {
    same("IFNORD #4,(AP),A", "PROBER #0,#4,(AP)|BEQL A");
    same("CASE R1,<A,B>,LIMIT=#3", "CASEW R1,#3,#1|T: .WORD A-T,B-T");
    same(
        "DISPATCH R1,<<7,A>,<5,B>>,TYPE=L",
        "CASEL R1,#5,#2|T: .WORD B-T,6,A-T",
    );
}

#[test]
fn the_whole_library_links_over_the_host_procedures_alone() {
    let assemblies: Vec<_> = library::SOURCES
        .iter()
        .map(library::Source::assemble)
        .collect();
    for (source, assembly) in library::SOURCES.iter().zip(&assemblies) {
        let symbols = assembly
            .module
            .symbols
            .iter()
            .filter(|symbol| symbol.global && symbol.value.is_some());
        assert_eq!(
            BTreeSet::from_iter(symbols.map(|symbol| symbol.name.as_str())),
            source.globals().collect()
        );
        assert!(assembly.warnings.is_empty(), "{}", source.name);
    }
    let manual = include_str!("../../../docs/library.md");
    let modules: Vec<_> = assemblies.iter().map(|assembly| &assembly.module).collect();
    let undefined = vaxeq_vax::link::undefined(&modules);
    assert!(
        undefined.iter().all(|name| name.starts_with("HOST$")),
        "{undefined:?}"
    );
    let provided: Vec<&str> = library::SOURCES
        .iter()
        .flat_map(library::Source::globals)
        .collect();
    for name in provided
        .into_iter()
        .filter(|name| !name.contains("$$"))
        .chain(undefined)
    {
        let name = name.strip_prefix("SYS").unwrap_or(name);
        assert!(
            manual.contains(&format!("`{name}`")),
            "docs/library.md lacks {name}"
        );
    }
}
