//! The interpreter in process: instructions a second, and the costs of a checker's short calls.

use std::hint::black_box;
use std::path::Path;

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use vaxeq_vax::asm::{self, Options};
use vaxeq_vax::cpu::{Machine, Observer, Protection, Stop};
use vaxeq_vax::isa::{DataType, SP};
use vaxeq_vax::link;

const STACK: u32 = 0x7000_0000;
const BUFFER: u32 = 0x6000_0000;

/// Twenty instructions that write a static, the caller's buffer and the stack. `SPARE` is the
/// size of the rest of the image.
const SHORT: &str = "
        .PSECT  DATA,NOEXE,LONG
TOTAL:  .LONG   0
        .BLKB   SPARE
        .PSECT  CODE,NOWRT
        .ENTRY  MAIN,^M<R2,R3>
        MOVL    4(AP),R2
        MOVL    8(AP),R3
        CLRL    R0
10$:    CMPL    (R2),#100
        BGTR    20$
        ADDL2   (R2)+,R0
20$:    SOBGTR  R3,10$
        ADDL2   R0,TOTAL
        MOVL    R0,(R2)
        MOVL    #1,R0
        TSTL    TOTAL
        RET
        .END
";

/// A machine with a snapshot taken, and the address of `MAIN`.
fn machine(source: &[u8], defines: &[(String, i32)]) -> (Machine, u32) {
    let options = Options {
        defines,
        ..Options::default()
    };
    let module = asm::assemble("bench.mar", source, &options).unwrap().module;
    let image = link::link(&[&module], &link::Options::default()).unwrap();
    let mut machine = Machine::new().unwrap();
    machine.load(&image);
    machine.map(STACK - (1 << 20), 1 << 20, Protection::ReadWrite);
    machine.map(BUFFER, 4096, Protection::ReadWrite);
    machine.registers_mut()[usize::from(SP)] = STACK;
    machine.snapshot();
    (machine, image.globals["MAIN"])
}

/// About the least that a checker's hooks can do.
struct Coverage {
    edges: [u8; 256],
    highest: u32,
    compared: u64,
}

impl Observer for Coverage {
    fn block(&mut self, _: u32, last: u32, next: Option<u32>) {
        self.edges[(last ^ next.unwrap_or(0) << 1) as usize % 256] = 1;
    }

    fn read(&mut self, _: u32, address: u32, len: u32) {
        self.highest = self.highest.max(address + len);
    }

    fn write(&mut self, pc: u32, address: u32, len: u32) {
        self.read(pc, address, len);
    }

    fn compare(&mut self, _: u32, left: u64, right: u64, _: DataType) {
        self.compared = left ^ right;
    }
}

fn kernels(criterion: &mut Criterion) {
    const INSTRUCTIONS: u64 = 500_000;
    let mut group = criterion.benchmark_group("interpreter");
    group.throughput(Throughput::Elements(INSTRUCTIONS));
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let paths = folder
        .read_dir()
        .unwrap()
        .map(|entry| entry.unwrap().path());
    for path in paths.filter(|path| vaxeq::load::is_source(path)) {
        let (mut machine, main) = machine(&std::fs::read(&path).unwrap(), &[]);
        group.bench_function(vaxeq::load::stem(&path), |b| {
            b.iter(|| {
                machine.reset();
                machine.start_call(main, &[]).unwrap();
                assert_eq!(machine.run(INSTRUCTIONS), Stop::Limit);
            });
        });
    }
}

fn short_calls(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("short call");
    for spare in [1 << 10, 64 << 20] {
        let (mut machine, main) = machine(SHORT.as_bytes(), &[("SPARE".to_owned(), spare)]);
        let mut coverage = Coverage {
            edges: [0; _],
            highest: 0,
            compared: 0,
        };
        let mut call = |machine: &mut Machine, observed: bool| {
            machine.registers_mut()[..12].copy_from_slice(black_box(&[7; 12]));
            machine
                .write(BUFFER, black_box(&[1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0]))
                .unwrap();
            machine.start_call(main, &[BUFFER, 3]).unwrap();
            let stop = match observed {
                true => machine.run_observed(10_000, &mut coverage),
                false => machine.run(10_000),
            };
            assert_eq!(
                (stop, machine.read_long(BUFFER + 12)),
                (Stop::Returned, Ok(6))
            );
        };
        for (name, observed) in [("plain", false), ("observed", true)] {
            group.bench_function(BenchmarkId::new(name, spare), |b| {
                b.iter(|| {
                    call(&mut machine, observed);
                    machine.reset();
                });
            });
        }
        // A reset is too short to time alone, so this also writes the three pages that it undoes.
        group.bench_function(BenchmarkId::new("dirty and reset", spare), |b| {
            b.iter(|| {
                for address in [link::PAGE, BUFFER, STACK - 4] {
                    machine.write_long(address, 1).unwrap();
                }
                machine.reset();
            });
        });
    }
    group.bench_function("new machine", |b| b.iter(|| Machine::new().unwrap()));
}

criterion_group!(benches, kernels, short_calls);
criterion_main!(benches);
