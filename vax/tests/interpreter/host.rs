//! The machine as a host drives it: limits, gates, snapshots, observers, and code that changes.

use vaxeq_vax::cpu::{self, Machine, Observer, Protection, Stop};
use vaxeq_vax::isa::DataType;

use crate::{Loaded, STACK};

#[test]
fn a_run_stops_at_its_exact_limit_and_can_go_on() {
    let mut loaded = Loaded::procedure("10$: INCL R0; CMPL R0,#-1; BNEQ 10$");
    loaded.start("MAIN");
    let mut total = 0;
    for limit in [0, 1, 2, 63, 64, 65, 1000, 100_001] {
        assert_eq!(loaded.machine.run(limit), Stop::Limit);
        total += limit;
        assert_eq!(loaded.machine.instructions(), total);
        assert_eq!(u64::from(loaded.r(0)), total.div_ceil(3));
    }
}

#[test]
fn gates_stop_calls_jumps_and_code_that_runs_on() {
    let body = "PUSHL #7; CALLS #1,@#^X80000000; JSB @#^X80000002; INCL R0; END:: HALT";
    let mut loaded = Loaded::procedure(body);
    let end = loaded.at("END");
    for gate in [
        0x8000_0002..0x8000_0008,
        end..end + 1,
        0x8000_0000..0x8000_0004,
    ] {
        loaded.machine.add_gate(gate);
    }
    let gate = |address, called| Stop::Gate { address, called };
    // The second time, all the code is already linked.
    for _ in 0..2 {
        assert_eq!(loaded.call("MAIN"), gate(0x8000_0000, true));
        assert_eq!(loaded.machine.read_long(loaded.r(12) + 4), Ok(7));
        assert_eq!(loaded.machine.frames().count(), 2);
        loaded.machine.finish_call().unwrap();
        assert_eq!(loaded.machine.run(1000), gate(0x8000_0002, false));
        loaded.machine.finish_subroutine().unwrap();
        assert_eq!(loaded.machine.run(1000), gate(end, false));
        assert_eq!((loaded.r(0), loaded.r(14)), (1, loaded.r(13)));
    }
}

#[test]
fn a_reset_undoes_what_guest_and_host_wrote() {
    let mut loaded =
        Loaded::procedure("INCL N; MOVL N,R0; RET; N:: .LONG 4; .BLKB 2000; FAR:: .LONG 9");
    let (near, far) = (loaded.at("N"), loaded.at("FAR"));
    for _ in 0..3 {
        assert_eq!((loaded.call("MAIN"), loaded.r(0)), (Stop::Returned, 5));
        assert_eq!(loaded.machine.read_long(far), Ok(9));
        loaded.machine.write_long(far, 1).unwrap();
        let pages = loaded.machine.written_pages();
        let written: Vec<_> = pages
            .map(|page| (page.address, page.before != page.after))
            .collect();
        assert_eq!(
            written,
            [STACK - 1, near, far].map(|at| (at & !(cpu::PAGE_SIZE - 1), true))
        );
    }
    loaded.machine.snapshot();
    assert_eq!((loaded.call("MAIN"), loaded.r(0)), (Stop::Returned, 6));
}

#[test]
fn a_page_that_was_written_can_be_protected() {
    let mut machine = Machine::new().unwrap();
    machine.map(0x1000, 0x400, Protection::ReadWrite);
    machine.write_long(0x11FE, 5).unwrap();
    machine.map(0x1200, 1, Protection::ReadOnly);
    assert!(machine.write_long(0x11FE, 6).is_err());
    assert_eq!(machine.read_long(0x11FE), Ok(5));
    machine.map(0x1200, 1, Protection::None);
    assert!(machine.read_long(0x11FE).is_err());
    machine.map(0xFFFE_FE00, u32::MAX, Protection::ReadWrite);
    assert_eq!(machine.readable(0xFFFE_FFFF, u32::MAX).len(), 1);
    assert!(machine.write_long(u32::MAX, 0).is_err());
}

#[test]
fn code_that_changes_is_run_as_it_now_is() {
    for (body, expected) in [
        // The very next instruction, and then an earlier one on each turn of a loop.
        ("MOVB #9,A+1; A: MOVL #1,R0; RET", 9),
        (
            "MOVL #50,R1; A: ADDL2 #1,R0; INCB A+1; SOBGTR R1,A; RET",
            1275,
        ),
        ("MOVC3 #3,B,A; A: MOVL #1,R0; RET; B: MOVL #6,R0", 6),
        ("BBSS #2,A+1,A; A: MOVL #1,R0; RET", 5),
        // An entry mask, which the caller's code has built in.
        (
            "MOVL #2,R3; A: CLRL R2; CALLS #0,P; ADDL2 R2,R0; MOVW #^M<R2>,P; SOBGTR R3,A; RET; \
          .ENTRY P,0; MOVL #8,R2; RET",
            8,
        ),
        // Code that is made on the stack, which a reset then wipes.
        (
            "PUSHL #^X055003D0; JSB (SP); MOVB #4,1(SP); MOVL R0,R1; JSB (SP); MULL2 R1,R0; RET",
            12,
        ),
    ] {
        let mut loaded = Loaded::procedure(body);
        for _ in 0..3 {
            assert_eq!(
                (loaded.call("MAIN"), loaded.r(0)),
                (Stop::Returned, expected),
                "{body}"
            );
        }
    }
}

#[test]
fn code_that_a_reset_takes_back_is_forgotten() {
    let mut loaded = Loaded::procedure("A:: MOVL #1,R0; RET");
    loaded.start("MAIN");
    loaded.machine.write(loaded.at("A") + 1, &[2]).unwrap();
    assert_eq!((loaded.machine.run(1000), loaded.r(0)), (Stop::Returned, 2));
    assert_eq!((loaded.call("MAIN"), loaded.r(0)), (Stop::Returned, 1));
}

#[test]
fn a_program_with_more_constants_than_slots_runs() {
    let body = "N = 0; .REPT 70000; N = N+1; XORL2 #N+100,R0; .ENDR; RET";
    let mut loaded = Loaded::procedure(body);
    let expected = (101..=70_100).fold(0, |all, n| all ^ n);
    assert_eq!(
        (loaded.call("MAIN"), loaded.r(0)),
        (Stop::Returned, expected)
    );
}

/// What it hears, with addresses as distances from the label `TEXT`.
struct Log(u32, Vec<String>);

impl Observer for Log {
    fn read(&mut self, _: u32, address: u32, len: u32) {
        self.1.push(format!("read {} {len}", address - self.0));
    }

    fn write(&mut self, _: u32, address: u32, len: u32) {
        self.1.push(format!("write {} {len}", address - self.0));
    }

    fn compare(&mut self, _: u32, left: u64, right: u64, data: DataType) {
        self.1.push(format!("{data:?} {left} {right}"));
    }

    fn compare_bytes(&mut self, _: u32, left: &[u8], right: &[u8]) {
        self.1
            .push(format!("{} {}", left.escape_ascii(), right.escape_ascii()));
    }
}

#[test]
fn an_observer_hears_what_is_really_touched_and_compared() {
    for (instruction, expected) in [
        ("CMPB TEXT+1,#-1", "read 1 1; Byte 98 255"),
        ("INCW TEXT+2", "read 2 2; write 2 2"),
        ("LOCC #^A/c/,#6,TEXT", "read 0 3; c abcabd"),
        ("CMPC3 #3,TEXT,TEXT+3", "read 0 3; read 3 3; abc abd"),
        ("MOVC5 #5,TEXT,#0,#2,TEXT+4", "read 0 2; write 4 2"),
        ("EXTZV #15,#2,TEXT,R0", "read 1 2"),
        ("CASEW #7,#2,#0; .WORD 0", "Word 7 2; Word 7 2"),
        ("AOBLSS #1,R0,.", "Long 1 1"),
    ] {
        let mut loaded = Loaded::procedure(&format!("{instruction}; TEXT:: .ASCII /abcabd/"));
        let mut log = Log(loaded.at("TEXT"), Vec::new());
        loaded.start("MAIN");
        loaded.machine.run_observed(1, &mut log);
        assert_eq!(log.1.join("; "), expected);
    }
}

#[test]
fn instructions_disassemble() {
    for text in [
        "ADDL3 #5,@-4(FP)[R2],-(SP)",
        "MOVQ @(R1)+,(R2)",
        "MULF2 #1.5,R11",
        "BBC #^X1234,(R3)+,^X200",
    ] {
        let loaded = Loaded::procedure(&text.replace("^X200", "MAIN"));
        let pc = loaded.at("MAIN") + 2;
        let instruction = cpu::decode(pc, loaded.machine.readable(pc, 80)).unwrap();
        assert_eq!(instruction.to_string(), text);
    }
}
