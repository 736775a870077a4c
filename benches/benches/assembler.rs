//! The assembler's speed in lines a second, on plain and macro-heavy source of growing size.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use vaxeq_vax::asm::{self, Assembly, Options};
use vaxeq_vax::link;

const SIZES: [usize; 3] = [2_000, 20_000, 200_000];

/// One routine and its data; `@@` stands for a number that makes the names unique.
const PLAIN: &str = "\
; Sums the counts in table @@.
LIMIT_@@ = 40+<2*4>
\t.PSECT\tDATA,NOEXE,LONG
TABLE_@@:\t.LONG\t1,2,3,LIMIT_@@\t; the counts
NAME_@@:\t.ASCID\t/Table number @@/
\t.PSECT\tCODE,NOWRT
\t.ENTRY\tSUM_@@,^M<R2,R3,R4>
\tMOVL\t4(AP),R2\t\t; how many
\tCLRL\tR0
\tMOVAL\tTABLE_@@,R3
10$:\tADDL2\t(R3)[R2],R0\t\t; add one in
\tCMPL\tR0,#LIMIT_@@
\tBGTR\t20$\t\t\t; too large
\tSOBGTR\tR2,10$
\tRET
20$:\tPUSHAQ\tNAME_@@
\tCALLS\t#1,SUM_@@
\tRET
";

const DEFINITIONS: &str = "\
\t.MACRO\tPUSH_ARG ARG
\t.NTYPE\tMODE,ARG
\t.IF\tEQ <MODE@-4>-5
\tPUSHL\tARG
\t.IFF
\tPUSHAB\tARG
\t.ENDC
\t.ENDM
\t.MACRO\tINVOKE NAME,ARGS,FAIL=RET,?OK
COUNT = 0
\t.IRP\tARG,<ARGS>
\tPUSH_ARG ARG
COUNT = COUNT+1
\t.ENDR
\tCALLS\t#COUNT,G^LIB$'NAME
\tBLBS\tR0,OK
\t.IIF\tGT %LENGTH(<FAIL>), FAIL
OK:\t.ENDM
";
const CALLS: &str = "STEP_@@:\tINVOKE\tPUT,<R1,8(AP),STEP_@@>,FAIL=<BRW STEP_@@>\n";
/// What one of those calls expands to.
const EXPANDED_LINES: usize = 30;

fn source(prologue: &str, unit: &str, copies: usize) -> String {
    let mut text = prologue.to_owned();
    for copy in 0..copies {
        text += &unit.replace("@@", &copy.to_string());
    }
    text + "\t.END\n"
}

fn assemble(text: &str) -> Assembly {
    asm::assemble("bench.mar", text.as_bytes(), &Options::default()).unwrap()
}

fn assembler(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("assembler");
    group.sample_size(10);
    for lines in SIZES {
        group.throughput(Throughput::Elements(lines as u64));
        let plain = source("", PLAIN, lines / PLAIN.lines().count());
        group.bench_function(BenchmarkId::new("plain", lines), |b| {
            b.iter(|| assemble(&plain))
        });
        let heavy = source(DEFINITIONS, CALLS, lines / EXPANDED_LINES);
        group.bench_function(BenchmarkId::new("expanded", lines), |b| {
            b.iter(|| assemble(&heavy))
        });
        let module = assemble(&plain).module;
        group.bench_function(BenchmarkId::new("link", lines), |b| {
            b.iter(|| link::link(&[&module], &link::Options::default()).unwrap());
        });
    }
    group.throughput(Throughput::Elements(1));
    group.bench_function("one line", |b| b.iter(|| assemble("\t.END\n")));
}

criterion_group!(benches, assembler);
criterion_main!(benches);
