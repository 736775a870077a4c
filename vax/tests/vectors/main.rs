//! Runs single-instruction vectors on both of the interpreter's paths.

mod file;

use std::collections::BTreeMap;

use vaxeq_vax::cpu::{Machine, Observer, Protection, Stop};

use file::{Vector, read_vectors};

const MEMORY: std::ops::Range<u32> = 0x1_0000..0x4_0000;

struct Unconcerned;

impl Observer for Unconcerned {}

type Engine = (&'static str, fn(&mut Machine) -> Stop);

const ENGINES: [Engine; 3] = [
    ("fast", |machine| machine.run(1)),
    ("observed", |machine| {
        machine.run_observed(1, &mut Unconcerned)
    }),
    ("general", |machine| machine.run_general(1, None)),
];

fn same<T: PartialEq + std::fmt::Debug>(what: &str, got: T, expected: T) -> Result<(), String> {
    match got == expected {
        true => Ok(()),
        false => Err(format!("{what} {got:X?}, expected {expected:X?}")),
    }
}

/// The bytes other than zero, as all were at the snapshot.
fn contents(machine: &Machine) -> BTreeMap<u32, u8> {
    let pages = machine.written_pages();
    let bytes = pages.flat_map(|page| (page.address..).zip(page.after.iter().copied()));
    bytes.filter(|&(_, byte)| byte != 0).collect()
}

fn check(
    machine: &mut Machine,
    vector: &Vector,
    run: fn(&mut Machine) -> Stop,
) -> Result<(), String> {
    machine.reset();
    *machine.registers_mut() = vector.before.r;
    machine.set_psw(vector.before.psw);
    for (address, byte) in vector.before.bytes() {
        machine
            .write(address, &[byte])
            .map_err(|error| error.to_string())?;
    }
    let exception = match run(machine) {
        Stop::Exception(exception) => Some(exception.kind.name()),
        _ => None,
    };
    same("exception", exception, vector.exception.as_deref())?;
    let Some(after) = &vector.after else {
        return Ok(());
    };
    same("registers", machine.registers(), &after.r)?;
    same("PSW", machine.psw(), after.psw)?;
    let mut expected: BTreeMap<_, _> = vector.before.bytes().chain(after.bytes()).collect();
    expected.retain(|_, byte| *byte != 0);
    same("memory", contents(machine), expected)
}

#[test]
fn vectors() {
    let mut machine = Machine::new().unwrap();
    machine.map(MEMORY.start, MEMORY.len() as u32, Protection::ReadWrite);
    machine.snapshot();
    let (mut passed, mut failed) = (0, 0);
    for vector in read_vectors() {
        let outcome = ENGINES.into_iter().try_for_each(|(engine, run)| {
            check(&mut machine, &vector, run)
                .map_err(|difference| format!("{engine}: {difference}"))
        });
        match outcome {
            Ok(()) => passed += 1,
            Err(difference) => {
                println!("{}, {difference}", vector.name);
                failed += 1;
            }
        }
    }
    // Written directly, because the test harness hides what a passing test prints.
    let summary = format!("{passed} passed, {failed} failed\n");
    std::io::Write::write_all(&mut std::io::stdout(), summary.as_bytes()).unwrap();
    assert!(passed > 0 && failed == 0);
}
