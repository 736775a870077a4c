//! The translator in source lines a second, on modules of growing size: each stage, and the whole
//! `vaxeq translate` command. This program runs itself as `vaxeq`.

use std::hint::black_box;
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use anyhow::{Result, ensure};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, BenchmarkId, Criterion, SamplingMode, Throughput};
use vaxeq_benches::children_seconds;
use vaxeq_translate::front::{self, Linkage, flow};
use vaxeq_translate::module::{self, Globals};
use vaxeq_translate::rules::Edits;
use vaxeq_translate::{Input, back};
use vaxeq_vax::asm::{self, Options};

const SIZES: [usize; 2] = [10_000, 100_000];

/// A name, what starts the module, what is repeated to fill it, and what ends it.
/// `@@` stands for a number that makes the names unique.
const SHAPES: [(&str, &str, &str, &str); 4] = [
    ("routines", "", ROUTINE, ""),
    (
        "one routine",
        "TOTAL: .LONG 0\n.ENTRY HUGE,^M<R2,R3,R4>\n",
        STRETCH,
        "RET\n",
    ),
    ("data", "", DATA, ""),
    ("skip returns", SKIPPERS, SKIPPED, ""),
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

const SKIPPERS: &str = "\
        .PSECT  CODE,NOWRT
SKIP:   TSTL    R2
        BEQL    10$
        ADDL2   #2,(SP)
10$:    RSB
INLINE: MOVL    (SP),R1
        ADDL2   (R1)+,R0
        MOVL    R1,(SP)
        RSB
";

const SKIPPED: &str = "\
        .ENTRY  TRY_@@,^M<R2>
        MOVL    4(AP),R2
        JSB     SKIP
        BRB     10$
        JSB     INLINE
        .LONG   @@
        INCL    R0
        RET
10$:    CLRL    R0
        RET
";

fn main() -> Result<ExitCode> {
    if std::env::args().nth(1).as_deref() == Some("translate") {
        return Ok(vaxeq::cli::main());
    }
    let mut criterion = Criterion::default().configure_from_args();
    for (shape, start, unit, end) in SHAPES {
        let mut group = criterion.benchmark_group(format!("translator/{shape}"));
        group.sample_size(10).sampling_mode(SamplingMode::Flat);
        for lines in SIZES {
            let copies =
                (0..lines / unit.lines().count()).map(|copy| unit.replace("@@", &copy.to_string()));
            let text = format!("{start}{}{end}.END\n", copies.collect::<String>());
            group.throughput(Throughput::Elements(lines as u64));
            stages(&mut group, &text, lines)?;
            command(&mut group, &text, lines)?;
        }
    }
    criterion.final_summary();
    Ok(ExitCode::SUCCESS)
}

fn stages(group: &mut BenchmarkGroup<WallTime>, text: &str, lines: usize) -> Result<()> {
    let inputs = [Input {
        assembly: &asm::assemble("bench.mar", text.as_bytes(), &Options::default())?,
        stem: "bench",
        edits: &Edits::default(),
    }];
    let flows = flow::analyse_all(&inputs);
    let linkage = Linkage::new(&inputs, &flows);
    let globals = Globals::new(&linkage);
    let flow = flows[0].as_ref().expect("it translates");
    let tree = front::analyse(flow, &linkage).expect("it translates");
    let unit = module::translate(&tree, "bench", &globals).expect("it translates");

    let mut time = |stage: &str, run: &dyn Fn()| {
        group.bench_function(BenchmarkId::new(stage, lines), |b| b.iter(run));
    };
    time("flow", &|| _ = black_box(flow::analyse_all(&inputs)));
    time("front", &|| _ = black_box(front::analyse(flow, &linkage)));
    time("module", &|| {
        _ = black_box(module::translate(&tree, "bench", &globals))
    });
    time("back", &|| {
        _ = black_box([&unit.header, &unit.source].map(back::print))
    });
    Ok(())
}

fn command(group: &mut BenchmarkGroup<WallTime>, text: &str, lines: usize) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let source = folder.path().join("bench.mar");
    std::fs::write(&source, text)?;
    let run = |_| processor_time(&source).expect("the command runs");
    group.bench_function(BenchmarkId::new("command", lines), |b| {
        b.iter_custom(|runs| (0..runs).map(run).sum())
    });
    Ok(())
}

/// Of one `vaxeq translate` into an empty folder, the kernel's share included.
fn processor_time(source: &Path) -> Result<Duration> {
    let output = tempfile::tempdir()?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("translate")
        .arg(source)
        .arg("-o")
        .arg(output.path());
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let before = children_seconds()?;
    ensure!(command.status()?.success(), "{command:?} failed");
    Ok(Duration::from_secs_f64(children_seconds()? - before))
}
