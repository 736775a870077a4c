//! Each kind of difference in behaviour is found, shrunk and named.

use vaxeq::report::Verdict;

use crate::support::{Project, assert_contains, brief, can_build};

const ADD: &str = "
        .ENTRY  ADD,^M<>
        ADDL3   4(AP),8(AP),R0
        RET";

const STOCK: &str = "
        .ENTRY  TAKE,^M<>
        MOVL    4(AP),R1
        CMPL    8(AP),4(R1)
        BGTRU   10$
        SUBL2   8(AP),4(R1)
10$:    RET";

const OFF_BY_ONE: &str = "struct item { uint32_t part, on_hand; };
    void take(struct item *item, uint32_t count) { if (count < item->on_hand) item->on_hand -= count; }";

#[test]
fn a_counterexample_is_small_and_says_where_to_look() {
    let case = Project::pair(STOCK, OFF_BY_ONE).check(&[]);
    let example = &case.routines[0].counterexamples[0];
    assert_eq!(example.finding.symbol, "item.on_hand");
    assert_eq!(example.finding.vax, Some(0u32.into()));
    assert_eq!(
        example.written_by.as_ref().unwrap().text,
        "SUBL2 8(AP),4(R1)"
    );
    assert_eq!(
        example.input,
        ["TAKE(item, count=1)", "item -> { .part = 0, .on_hand = 1 }"]
    );
}

#[test]
fn the_replay_command_shows_the_difference_until_it_is_fixed() {
    let project = Project::pair(STOCK, OFF_BY_ONE);
    let case = project.check(&[]);
    let words = shlex::split(&case.routines[0].counterexamples[0].replay).unwrap();
    let words: Vec<&str> = words.iter().skip(1).map(String::as_str).collect();
    let replayed = project.report(&words).cases.remove(0);
    assert_eq!(brief(&replayed.findings), brief(&case.findings[..1]));
    assert_eq!(replayed.routines[0].trials, 1);

    project.write("m.c", project.read("m.c").replace("count <", "count <="));
    assert_eq!(project.report(&words).verdict, Verdict::Inconclusive);
    for input in [
        "{",
        r#"{"calls":[{"routine":7}]}"#,
        r#"{"calls":[{"routine":0,"arguments":[[{"buffer":3},0]]}]}"#,
    ] {
        let outcome = project.run(&["check", "m.mar", "--routine", "TAKE", "--replay", input]);
        assert_eq!(outcome.status, 2);
        assert_contains(&outcome.stdout, "--replay");
    }
}

#[test]
fn one_seed_gives_one_report_whatever_the_jobs() {
    let project = Project::pair(
        &format!("{ADD}{STOCK}"),
        &format!("{OFF_BY_ONE} int add(int a, int b) {{ return a | b; }}"),
    );
    let text = |options: &[&str]| {
        project
            .run(&[&["check", "m.mar", "--trials", "3000"], options].concat())
            .stdout
    };
    assert_eq!(text(&["--jobs", "1"]), text(&["--jobs", "4"]));
    assert_ne!(text(&["--seed", "2"]), text(&[]));
}

#[test]
fn exactly_the_trials_asked_for_are_compared() {
    let project = Project::pair(
        ADD,
        "uint32_t add(uint32_t a, uint32_t b) { return a + b; }",
    );
    for (trials, verdict) in [
        (0, Verdict::Inconclusive),
        (1, Verdict::Equivalent),
        (1234, Verdict::Equivalent),
    ] {
        let case = project
            .report(&["check", "m.mar", "--trials", &trials.to_string()])
            .cases
            .remove(0);
        assert_eq!((case.routines[0].trials, case.verdict), (trials, verdict));
    }
    assert_contains(
        &project.run(&["check", "m.mar", "--routine", "SUB"]).stderr,
        "no routine `SUB`",
    );
}

#[test]
fn the_search_goes_on_to_other_classes() {
    let source = "
FIRST:  .LONG   0
SECOND: .LONG   0
        .ENTRY  NOTE,^M<>
        MOVL    4(AP),FIRST
        MOVL    8(AP),SECOND
        RET";
    let c = "static int first, second; void note(int a, int b) { first = a == 5 ? 6 : a; second = b == 3 ? 0 : b; }";
    let mut found = brief(&Project::pair(source, c).check(&[]).findings);
    found.sort();
    found.dedup();
    assert_eq!(found, ["memory first 5 6", "memory second 3 0"]);
}

#[test]
fn a_long_that_keeps_the_carry_differs() {
    let check = |body: &str| {
        Project::pair(ADD, &format!("long add(int a, int b) {{ return {body}; }}"))
            .check(&[])
            .verdict
    };
    assert_eq!(check("(int)((unsigned)a + b)"), Verdict::Equivalent);
    assert_eq!(
        check("(long)a + b"),
        if size_of::<usize>() == 8 {
            Verdict::Differs
        } else {
            Verdict::Equivalent
        }
    );
}

#[test]
fn passing_by_reference_what_was_passed_by_value_differs() {
    let source = ".ENTRY TRIPLE,^M<>\n MULL3 #3,4(AP),R0\n RET";
    assert_eq!(
        Project::pair(source, "unsigned triple(unsigned *n) { return 3 * *n; }")
            .check(&[])
            .verdict,
        Verdict::Differs
    );
    let source = ".ENTRY TRIPLE,^M<>\n MULL3 #3,@4(AP),R0\n RET";
    assert_eq!(
        Project::pair(source, "unsigned triple(unsigned n) { return 3 * n; }")
            .check(&[])
            .verdict,
        Verdict::Differs
    );
}

#[test]
fn a_write_to_a_large_table_that_the_original_leaves_alone_is_seen() {
    let source = "
TABLE:: .BLKL   262144
        .ENTRY  MARK,^M<>
        MOVZWL  4(AP),R0
        INCL    TABLE[R0]
        RET";
    let c = |extra: &str| {
        format!("uint32_t table[262144]; void mark(uint16_t at) {{ table[at]++; {extra} }}")
    };
    assert_eq!(
        Project::pair(source, &c("")).check(&[]).verdict,
        Verdict::Equivalent
    );
    let case = Project::pair(source, &c("if (at == 64) table[200000] = 1;")).check(&[]);
    assert_eq!(brief(&case.findings), ["memory table[200000] 0 1"]);
}

#[test]
fn state_that_only_the_c_has_is_reset_for_each_trial_and_kept_within_one() {
    let memo = |test: &str| {
        format!(
            "uint32_t add(uint32_t a, uint32_t b) {{ static uint32_t x, y, sum; if ({test}) {{ x = a; y = b; sum = a + b; }} return sum; }}"
        )
    };
    assert_eq!(
        Project::pair(ADD, &memo("a != x || b != y"))
            .check(&[])
            .verdict,
        Verdict::Equivalent
    );
    let case = Project::pair(ADD, &memo("!sum")).check(&[]);
    assert_eq!(case.routines[0].counterexamples[0].input.len(), 2);
}

#[test]
fn a_string_behind_a_void_pointer_is_compared() {
    let source = "
TEXT:   .ASCID  /Tape is full/
        .ENTRY  WARN,^M<>
        PUSHAQ  TEXT
        CALLS   #1,G^LIB$PUT_OUTPUT
        RET";
    let c = |text: &str| {
        format!(
            "extern int lib$put_output(void *); struct dsc {{ uint16_t length; uint8_t type, class; const char *at; }};
            int warn(void) {{ struct dsc line = {{ 12, 14, 1, \"{text}\" }}; return lib$put_output(&line); }}"
        )
    };
    assert_eq!(
        Project::pair(source, &c("Tape is full")).check(&[]).verdict,
        Verdict::Equivalent
    );
    let case = Project::pair(source, &c("Tape is fall")).check(&[]);
    assert_eq!(
        brief(&case.findings),
        ["call @LIB$PUT_OUTPUT's arg1[4][9] 117 97"]
    );
}

#[test]
fn a_routine_that_is_passed_in_is_a_stub() {
    let source = ".ENTRY APPLY,^M<>\n PUSHL 8(AP)\n CALLS #1,@4(AP)\n INCL R0\n RET";
    let c = |argument: &str| {
        format!(
            "unsigned apply(unsigned (*action)(int), int n) {{ return action({argument}) + 1; }}"
        )
    };
    assert_eq!(
        Project::pair(source, &c("n")).check(&[]).verdict,
        Verdict::Equivalent
    );
    assert_eq!(
        brief(&Project::pair(source, &c("n & ~1")).check(&[]).findings),
        ["call callback's arg1 1 0"]
    );
}

#[test]
fn register_style_keeps_the_upper_bytes() {
    let source = "LOW:: MOVB R1,R0\n RSB";
    let check = |body: &str| {
        Project::pair(
            source,
            &format!("extern uint32_t r0, r1; void low(void) {{ {body} }}"),
        )
        .check(&[])
    };
    assert_eq!(
        check("r0 = r0 & ~255u | r1 & 255;").verdict,
        Verdict::Equivalent
    );
    assert_contains(&brief(&check("r0 = r1 & 255;").findings)[0], "register R0");
}

#[test]
fn register_style_condition_codes_are_compared_where_the_c_keeps_them() {
    let source = "TEST:: TSTL R1\n RSB";
    let check = |c: &str| Project::pair(source, &format!("extern uint32_t r1; {c}")).check(&[]);
    assert_eq!(
        check("uint32_t psw; void test(void) { psw = (r1 >> 31) * 8 + !r1 * 4; }").verdict,
        Verdict::Equivalent
    );
    assert_eq!(
        brief(&check("uint32_t psw; void test(void) { psw = !r1 * 4; }").findings),
        ["register NZVC 8 0"]
    );
    assert_eq!(
        brief(&check("int cc_n, cc_z; void test(void) { cc_n = r1 >> 31; cc_z = r1; }").findings)
            [0][..13],
        *"register NZVC"
    );
    assert_eq!(
        check("void test(void) { r1 = ~r1; r1 = ~r1; }").routines[0].not_compared,
        ["the condition codes"]
    );
}

#[test]
fn a_subroutines_registers_become_parameters() {
    let source = "GAP:: SUBL3 R2,R5,R0\n RSB";
    let check = |body: &str| {
        Project::pair(
            source,
            &format!("unsigned gap(unsigned low, unsigned high) {{ return {body}; }}"),
        )
        .check(&[])
    };
    assert_eq!(check("high - low").verdict, Verdict::Equivalent);
    assert_eq!(
        check("high == 7 ? 0 : high - low").verdict,
        Verdict::Differs
    );
    let swapped = check("low - high");
    assert_eq!(swapped.verdict, Verdict::Inconclusive);
    assert_contains(
        swapped.notes[0].hint.as_ref().unwrap(),
        "arguments = [\"R2\", \"R5\"]",
    );
}

#[test]
fn other_compilers_and_flags_agree() {
    let project = Project::pair(STOCK, OFF_BY_ONE);
    let builds = [
        ("cc", "-O2 -fpack-struct"),
        ("cc", "-m32"),
        ("clang", "-O1"),
    ];
    for (compiler, flags) in builds
        .into_iter()
        .filter(|(compiler, flags)| can_build(compiler, flags))
    {
        let options = ["--cc", compiler, "--cflags", flags];
        assert_eq!(
            brief(&project.check(&options).findings),
            ["memory item.on_hand 0 1"],
            "{options:?}"
        );
    }
}

#[test]
fn an_external_fills_a_status_block_on_the_stack() {
    let source =
        ".ENTRY GOT,^M<>\n CLRQ -(SP)\n PUSHL SP\n CALLS #1,G^FETCH\n MOVZWL 2(SP),R0\n RET";
    for pointer in ["uint16_t *", "void *"] {
        let c = |result: &str| {
            format!(
                "extern void fetch({pointer}); int got(void) {{ uint16_t status[4] = {{ 0 }}; fetch(status); return {result}; }}"
            )
        };
        let verdicts =
            ["status[1]", "0"].map(|result| Project::pair(source, &c(result)).check(&[]).verdict);
        assert_eq!(
            verdicts,
            [Verdict::Equivalent, Verdict::Differs],
            "{pointer}"
        );
    }
}
