//! Each stage of the translator in source lines a second, on modules of growing size.

use criterion::{BenchmarkId, Criterion, Throughput, criterion_group, criterion_main};
use vaxeq_translate::front::{self, Linkage};
use vaxeq_translate::module::{self, Globals};
use vaxeq_translate::rules::Edits;
use vaxeq_translate::{Input, back, translate};
use vaxeq_vax::asm::{self, Options};

const SIZES: [usize; 3] = [1_000, 10_000, 100_000];

/// A name, what starts the module, what is repeated to fill it, and what ends it.
/// `@@` stands for a number that makes the names unique.
const SHAPES: [(&str, &str, &str, &str); 3] = [
    ("routines", "", ROUTINE, ""),
    (
        "one routine",
        "TOTAL: .LONG 0\n.ENTRY HUGE,^M<R2,R3,R4>\n",
        STRETCH,
        "RET\n",
    ),
    ("data", "", DATA, ""),
];

const ROUTINE: &str = "\
; Sums the counts in list @@.
LIMIT_@@ = 40+<2*4>
        .PSECT  DATA,NOEXE,LONG
TABLE_@@: .LONG 1,2,3,LIMIT_@@  ; the weights
NAME_@@: .ASCID /List number @@/
        .PSECT  CODE,NOWRT
        .ENTRY  SUM_@@,^M<R2,R3,R4>
        MOVL    4(AP),R2        ; the first node
        MOVL    #3,R3
        CLRL    R0
10$:    MULL3   4(R2),TABLE_@@[R3],R4
        ADDL2   R4,R0           ; add one in
        CMPL    R0,#LIMIT_@@
        BGTR    20$             ; too large
        MOVL    (R2),R2
        SOBGEQ  R3,10$
        RET
20$:    PUSHAQ  NAME_@@
        CALLS   #1,G^LIB$PUT_OUTPUT
        RET
";

const STRETCH: &str = "\
STEP_@@: MOVL   4(AP),R2        ; start again
        MOVZBL  (R2)+,R3
        BEQL    20$
10$:    ADDL2   R3,TOTAL
        BLBC    R3,15$
        XORL2   R3,R0           ; odd
15$:    SOBGTR  R3,10$
20$:    CMPL    R0,R4
        BLSS    STEP_@@
        INCL    R4
";

const DATA: &str = "\
R@@_L_KEY = 0                   ; a record
R@@_W_COUNT = 4
R@@_T_NAME = 6
R@@_C_LENGTH = 16
HEAD_@@: .ASCII /HD/            ; a labeled structure
NEXT_@@: .ADDRESS TEXT_@@
POOL_@@: .BLKB  R@@_C_LENGTH
SIZE_@@ = .-HEAD_@@
TEXT_@@: .ASCID /Message @@/
        .WORD   1,2,SIZE_@@
";

fn translator(criterion: &mut Criterion) {
    for (shape, start, unit, end) in SHAPES {
        let mut group = criterion.benchmark_group(format!("translator/{shape}"));
        group.sample_size(10);
        for lines in SIZES {
            let copies =
                (0..lines / unit.lines().count()).map(|copy| unit.replace("@@", &copy.to_string()));
            let text = format!("{start}{}{end}.END\n", copies.collect::<String>());
            let assembly =
                asm::assemble("bench.mar", text.as_bytes(), &Options::default()).unwrap();
            let edits = Edits::default();
            let linkage = Linkage::new(&[Input {
                assembly: &assembly,
                stem: "bench",
                edits: &edits,
            }]);
            let globals = Globals::new(&linkage);

            let tree = front::analyse(&assembly, &linkage, &edits).unwrap();
            let unit = module::translate(&tree, "bench", &globals).unwrap();

            group.throughput(Throughput::Elements(lines as u64));
            group.bench_function(BenchmarkId::new("front", lines), |b| {
                b.iter(|| front::analyse(&assembly, &linkage, &edits))
            });
            group.bench_function(BenchmarkId::new("module", lines), |b| {
                b.iter(|| module::translate(&tree, "bench", &globals))
            });
            group.bench_function(BenchmarkId::new("back", lines), |b| {
                b.iter(|| [&unit.header, &unit.source].map(back::print))
            });
            group.bench_function(BenchmarkId::new("whole", lines), |b| {
                b.iter(|| translate(&assembly, "bench"))
            });
        }
    }
}

criterion_group!(benches, translator);
criterion_main!(benches);
