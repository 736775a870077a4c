//! The fast path against the general one, on random programs. These show what single instructions
//! cannot: faults in linking, fusion, undoing, instruction counts and stale code.

use std::collections::BTreeSet;

use fastrand::Rng;
use vaxeq_vax::cpu::{self, ExceptionKind, Machine, Observer, Protection, Stop};
use vaxeq_vax::isa::{DataType, Operation};

use crate::random::{self, CODE, END, Program};

/// `VAXEQ_SEEDS` asks for a longer search. The first two once told the paths apart.
fn seeds() -> impl Iterator<Item = u64> {
    let count = std::env::var("VAXEQ_SEEDS").map_or(1_500, |count| count.parse().unwrap());
    [1_666, 18_245].into_iter().chain(0..count)
}

/// What an observer hears, apart from order and repetition.
#[derive(Debug, Default, PartialEq)]
struct Heard {
    accesses: BTreeSet<(u32, bool, u32, u32)>,
    comparisons: BTreeSet<(u32, u64, u64)>,
    /// The transfers that did not lead a little way forwards, which falling through may.
    jumps: BTreeSet<(u32, Option<u32>)>,
}

#[derive(Default)]
struct Recorder {
    heard: Heard,
    blocks: Vec<(u32, u32, Option<u32>)>,
}

impl Observer for Recorder {
    fn block(&mut self, first: u32, last: u32, next: Option<u32>) {
        self.blocks.push((first, last, next));
        if next.is_none_or(|next| !(last + 1..last + 80).contains(&next)) {
            self.heard.jumps.insert((last, next));
        }
    }

    fn read(&mut self, pc: u32, address: u32, len: u32) {
        self.heard.accesses.insert((pc, false, address, len));
    }

    fn write(&mut self, pc: u32, address: u32, len: u32) {
        self.heard.accesses.insert((pc, true, address, len));
    }

    fn compare(&mut self, pc: u32, left: u64, right: u64, _: DataType) {
        self.heard.comparisons.insert((pc, left, right));
    }
}

/// A new machine each time, because one remembers not to pre-decode what has been overwritten.
fn load(program: &Program) -> Machine {
    let mut machine = Machine::new().unwrap();
    machine.map(CODE, END - CODE, Protection::ReadWrite);
    machine.write(CODE, &program.memory).unwrap();
    *machine.registers_mut() = program.registers;
    machine.set_psw(program.psw);
    machine.snapshot();
    machine
}

fn visible(machine: &Machine) -> impl PartialEq + std::fmt::Debug {
    let counts = (machine.instructions(), machine.unpredictable_events());
    (*machine.registers(), machine.psw(), counts)
}

/// Steps over an instruction that faulted, and mends what would make most of the rest fault.
fn carry_on(machine: &mut Machine, program: &Program, stop: Stop) {
    let Stop::Exception(exception) = stop else {
        return;
    };
    let instruction = cpu::decode(exception.pc, machine.readable(exception.pc, 80));
    if !exception.kind.is_trap() {
        machine.registers_mut()[6..15].copy_from_slice(&program.registers[6..15]);
        machine.registers_mut()[15] = instruction.map_or(CODE, |instruction| instruction.next);
    }
    machine.set_psw(machine.psw() & !cpu::psw::T);
}

/// Each block starts where the last led, and only its last instruction can be a branch.
fn check_blocks(blocks: &[(u32, u32, Option<u32>)], start: u32, machine: &Machine, stop: Stop) {
    let mut expected = Some(start);
    for &(first, _, next) in blocks {
        assert_eq!(Some(first), expected);
        expected = next;
    }
    let faulted = matches!(stop, Stop::Exception(exception) if !exception.kind.is_trap());
    assert_eq!(expected, (!faulted).then_some(machine.registers()[15]));
}

#[test]
fn both_paths_do_the_same() {
    let (mut instructions, mut late_faults, mut rewritten) = (0, 0, 0);
    for seed in seeds() {
        let (program, mut rng) = (random::program(seed), Rng::with_seed(seed));
        let [mut general, mut fast, mut observed] = [&program; 3].map(load);
        for turn in 0..40 {
            if turn == 30 {
                instructions += general.instructions();
                rewritten += u32::from(general.read(CODE, 400).unwrap() != &program.memory[..400]);
                for machine in [&mut general, &mut fast, &mut observed] {
                    machine.reset();
                }
            }
            let limit = rng.choice([3, 64, 65, 100, 150, 400]).unwrap();
            let (start, before) = (general.registers()[15], general.instructions());
            let (mut defined, mut seen) = (Recorder::default(), Recorder::default());
            let stop = general.run_general(limit, Some(&mut defined));
            let stops = [fast.run(limit), observed.run_observed(limit, &mut seen)];
            assert_eq!(stops, [stop; 2], "seed {seed}");
            check_blocks(&seen.blocks, start, &observed, stop);
            if let Stop::Exception(exception) = stop {
                // The paths find a fault at different points of the instruction.
                for heard in [&mut defined.heard, &mut seen.heard] {
                    heard.accesses.retain(|access| access.0 != exception.pc);
                    heard
                        .comparisons
                        .retain(|comparison| comparison.0 != exception.pc);
                }
                let is_late = general.instructions() > before + 2;
                late_faults += u32::from(
                    is_late && matches!(exception.kind, ExceptionKind::AccessViolation { .. }),
                );
            }
            assert_eq!(seen.heard, defined.heard, "seed {seed}");
            for machine in [&fast, &observed] {
                assert_eq!(
                    visible(machine),
                    visible(&general),
                    "seed {seed}, {stop:X?}"
                );
                assert!(
                    machine.read(CODE, END - CODE) == general.read(CODE, END - CODE),
                    "seed {seed}"
                );
            }
            for machine in [&mut general, &mut fast, &mut observed] {
                carry_on(machine, &program, stop);
            }
        }
    }
    // The programs must really do what this test is for.
    let programs = seeds().count() as u32;
    assert!(instructions > 500 * u64::from(programs), "{instructions}");
    assert!(
        late_faults > programs && rewritten > programs / 20,
        "{late_faults}, {rewritten}"
    );
}

#[test]
fn observed_blocks_end_at_every_branch() {
    for seed in seeds().take(300) {
        let mut machine = load(&random::program(seed));
        machine.map(CODE, 512, Protection::ReadOnly);
        let mut recorder = Recorder::default();
        machine.run_observed(500, &mut recorder);
        let mut count = 0;
        let in_code = |&&(_, last, _): &&(u32, u32, _)| (CODE..CODE + 432).contains(&last);
        for &(mut pc, last, next) in recorder.blocks.iter().filter(in_code) {
            while pc != last {
                let instruction = cpu::decode(pc, machine.readable(pc, 80)).unwrap();
                assert_ne!(
                    instruction.opcode.operation(),
                    Operation::Branch,
                    "seed {seed}"
                );
                (pc, count) = (instruction.next, count + 1);
            }
            count += u64::from(next.is_some());
        }
        if recorder.blocks.iter().all(|block| in_code(&block)) {
            assert_eq!(count, machine.instructions(), "seed {seed}");
        }
    }
}

#[test]
fn random_bytes_run_alike_and_cannot_harm_the_host() {
    for seed in seeds() {
        let (mut program, mut rng) = (random::program(seed), Rng::with_seed(seed));
        rng.fill(&mut program.memory[..512]);
        // The ends of the address space are where arithmetic on addresses would overflow.
        for register in &mut program.registers[..15] {
            *register = rng
                .choice([
                    *register,
                    *register,
                    rng.clone().u32(..16),
                    !rng.clone().u32(..16),
                ])
                .unwrap();
        }
        let [mut general, mut fast] = [&program; 2].map(load);
        for _ in 0..40 {
            let stop = general.run_general(200, None);
            assert_eq!(fast.run(200), stop, "seed {seed}");
            assert_eq!(visible(&fast), visible(&general), "seed {seed}, {stop:X?}");
            let pc = rng.u32(CODE..CODE + 512);
            (general.registers_mut()[15], fast.registers_mut()[15]) = (pc, pc);
        }
    }
}
