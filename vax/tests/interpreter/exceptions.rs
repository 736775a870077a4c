//! Faults and traps that single-instruction vectors do not reach, and UNPREDICTABLE results.

use vaxeq_vax::cpu::{Exception, ExceptionKind, Protection, Stop, psw};

use crate::{Loaded, STACK};

const PC: usize = 15;
const SP: usize = 14;

/// Runs a procedure, which must raise this at the label `HERE`.
fn raises(body: &str, kind: ExceptionKind) -> Loaded {
    let mut loaded = Loaded::procedure(body);
    let pc = loaded.at("HERE");
    assert_eq!(
        loaded.call("MAIN"),
        Stop::Exception(Exception { kind, pc }),
        "{body}"
    );
    assert_eq!(loaded.r(PC) == pc, !kind.is_trap(), "{body}");
    loaded
}

fn returns(body: &str) -> Loaded {
    let mut loaded = Loaded::procedure(body);
    assert_eq!(loaded.call("MAIN"), Stop::Returned, "{body}");
    loaded
}

fn violation(address: u32, write: bool) -> ExceptionKind {
    ExceptionKind::AccessViolation { address, write }
}

#[test]
fn a_fault_undoes_autoincrement_and_the_instruction_can_run_again() {
    let body = "MOVAL X,R1; MOVL #^X9000,R2; BISPSW #1; HERE:: ADWC (R1)+,(R2)+; RET; X:: .LONG 4";
    let mut loaded = raises(body, violation(0x9000, true));
    assert_eq!((loaded.r(1), loaded.r(2)), (loaded.at("X"), 0x9000));
    assert_eq!(loaded.machine.instructions(), 3);
    loaded.machine.map(0x9000, 4, Protection::ReadWrite);
    assert_eq!(loaded.machine.run(1000), Stop::Returned);
    assert_eq!(loaded.machine.read_long(0x9000), Ok(5));
}

#[test]
fn an_access_that_runs_off_a_mapping_changes_nothing() {
    let top = "MOVL #^X70000000,R6";
    for (instruction, write) in [
        ("MOVL #-1,-2(R6)", true),
        ("MOVC5 #0,(R6),#9,#3,-2(R6)", true),
        ("CVTLP #-1,#5,-2(R6)", true),
        ("INSV #-1,#-4,#8,(R6)", false),
        ("TSTD -7(R6)", false),
    ] {
        let loaded = raises(
            &format!("{top}; HERE:: {instruction}"),
            violation(STACK, write),
        );
        assert_eq!(loaded.machine.read_long(STACK - 4), Ok(0), "{instruction}");
    }
}

#[test]
fn a_search_faults_only_if_it_really_reaches_unmapped_memory() {
    let set_up = "MOVL #^X6FFFFFFE,R6; MOVW #^A/AB/,(R6)";
    for (search, stops, runs_on) in [
        ("LOCC TEXT,#-1,(R6)", "B", "C"),
        ("CMPC5 #-1,(R6),#0,#2,TEXT", "AC", "AB"),
        ("MATCHC #2,TEXT,#-1,(R6)", "AB", "BB"),
    ] {
        let with =
            |text| format!("{set_up}; HERE:: {search}; CLRW (R6); RET; TEXT: .ASCII /{text}/");
        returns(&with(stops));
        raises(&with(runs_on), violation(STACK, false));
    }
}

#[test]
fn read_only_and_unmapped_code_fault() {
    let mut loaded =
        Loaded::new(".PSECT C,NOWRT\n.ENTRY MAIN,0\nINCB MAIN\n.ENTRY WILD,0\nJMP @#64\n.END");
    let (main, kind) = (loaded.at("MAIN"), violation(loaded.at("MAIN"), true));
    assert_eq!(
        loaded.call("MAIN"),
        Stop::Exception(Exception { kind, pc: main + 2 })
    );
    let kind = violation(64, false);
    assert_eq!(
        loaded.call("WILD"),
        Stop::Exception(Exception { kind, pc: 64 })
    );
}

#[test]
fn overflow_traps_only_when_the_entry_mask_enables_it() {
    let add = "MOVL #^X7FFFFFFF,R0; HERE:: INCL R0; RET";
    let loaded = raises(
        &format!("CALLS #0,P; .ENTRY P,^M<IV>; {add}"),
        ExceptionKind::IntegerOverflow,
    );
    assert_eq!(
        (loaded.r(0), loaded.machine.psw()),
        (1 << 31, psw::IV | psw::N | psw::V)
    );
    returns(&format!("BISPSW #^X20; CALLS #0,P; RET; .ENTRY P,0; {add}"));
}

#[test]
fn the_trace_bit_traps_after_the_next_instruction() {
    let loaded = raises(
        "BISPSW #^X10; HERE:: INCL R0; INCL R0",
        ExceptionKind::Trace,
    );
    assert_eq!(loaded.r(0), 1);
    let by_ret = "CALLS #0,P; HERE:: NOP; HALT; .ENTRY P,0; BISB2 #^X10,4(FP); RET";
    raises(by_ret, ExceptionKind::Trace);
}

#[test]
fn change_mode_traps_with_its_code() {
    for (mode, letter) in (0..).zip("KESU".chars()) {
        raises(
            &format!("HERE:: CHM{letter} #-2"),
            ExceptionKind::ChangeMode { mode, code: -2 },
        );
    }
}

#[test]
fn unassigned_opcodes_fault() {
    for bytes in ["^X57", "^XFD,0", "^XFF,^XFE"] {
        raises(
            &format!("HERE:: .BYTE {bytes}"),
            ExceptionKind::PrivilegedInstruction,
        );
    }
}

#[test]
fn rei_returns_only_to_user_mode() {
    let rei = |psl: &str| {
        format!("MOVL SP,R1; PUSHL #^X{psl}; PUSHAB ON; HERE:: REI; ON: MOVPSL R0; RET")
    };
    assert_eq!(returns(&rei("03C0004D")).r(0), 0x03C0_004D);
    for psl in [
        "0", "03000000", "03C10000", "07C00000", "03C00100", "83C00000",
    ] {
        let loaded = raises(&rei(psl), ExceptionKind::ReservedOperand);
        assert_eq!(loaded.r(SP), loaded.r(1) - 8);
    }
    raises(&rei("43C00000"), ExceptionKind::Trace);
}

#[test]
fn probe_looks_at_the_first_and_last_byte() {
    for (probe, accessible) in [
        ("PROBER #0,#4,@#^X6FFFFFFC", true),
        ("PROBEW #0,#5,@#^X6FFFFFFC", false),
        ("PROBER #3,#1,@#0", false),
        ("PROBER #0,#1,FIXED", true),
        ("PROBEW #0,#1,FIXED", false),
    ] {
        let body = format!("BISPSW #15; {probe}; MOVPSL R0; RET; .PSECT C,NOWRT; FIXED: .BYTE 0");
        let codes = psw::C | if accessible { 0 } else { psw::Z };
        assert_eq!(returns(&body).r(0) as u16, codes, "{probe}");
    }
}

#[test]
fn unpredictable_results_are_counted() {
    let data = "RET; P: .PACKED 123; BAD: .BYTE ^X1A,^X3C; OUT: .BLKB 300";
    for (instruction, events) in [
        ("MOVP #3,P,OUT", 0),
        ("MOVP #3,BAD,OUT", 1),
        ("ADDP4 #3,P,#3,P", 1),
        ("ASHP #-1,#3,P,#10,#3,OUT", 1),
        ("MOVTC #2,P,#0,OUT,#2,OUT+9", 1),
        ("MOVTUC #3,P,#9,OUT,#3,P+1", 1),
        ("CRC P,#0,#1,P", 1),
        ("MOVAB OUT,R1; ASHL #-1,R1,R1; .BYTE ^X95,^X41,^X81", 1),
        (".BYTE ^XD6,^X8F,0,0,0,0", 1),
        (".BYTE ^XD5,^X5F", 1),
        ("MOVAB OUT,OUT; MOVAB OUT,OUT+4; REMQUE OUT,R0", 0),
        ("MOVAB OUT+8,OUT; MOVAB OUT,OUT+4; REMQUE OUT,R0", 1),
    ] {
        let mut loaded = Loaded::procedure(&format!("{instruction}; {data}"));
        loaded.call("MAIN");
        assert_eq!(
            loaded.machine.unpredictable_events(),
            events,
            "{instruction}"
        );
    }
}
