//! The check of whole programs: ports that are right, ports that are wrong, and what is in doubt.

use vaxeq::report::{Case, Verdict};

use crate::support::{Project, assert_contains, brief, can_build};

/// Shows the time, copies its input to OUT.TXT, and erases OLD.TXT. With none of that it fails.
const PROGRAM: &str = "\
        .PSECT  DATA,NOEXE,LONG
OLD:    $FAB    FNM=<OLD.TXT>
NEW:    $FAB    FNM=<OUT.TXT>,RAT=CR
RAB:    $RAB    FAB=NEW,RBF=TEXT
LINE:   .LONG   23
        .ADDRESS TEXT
TEXT:   .BLKB   23
        .PSECT  CODE,NOWRT
        .ENTRY  MAIN,0
        $ERASE  OLD
        BLBS    R0,10$
        RET
10$:    $ASCTIM_S ,LINE
        PUSHAQ  LINE
        CALLS   #1,G^LIB$PUT_OUTPUT
        $CREATE NEW
        $CONNECT RAB
20$:    PUSHAW  RAB+RAB$W_RSZ
        PUSHL   #0
        PUSHAQ  LINE
        CALLS   #3,G^LIB$GET_INPUT
        BLBC    R0,30$
        $PUT    RAB
        BRB     20$
30$:    MOVL    #1,R0
        RET
        .END    MAIN
";

/// `FAULT` chooses a mistake, so that one build shows them all.
const PORT: &str = r#"#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>
#define IS(name) (getenv("FAULT") && !strcmp(getenv("FAULT"), name))
int main(void)
{
    char line[80];
    if (!IS("keeps") && remove("old.txt")) { perror("old.txt"); return 1; }
    time_t now = time(NULL);
    strftime(line, sizeof line, IS("hour") ? "%e-%^b-%Y %I:%M:%S.00" : "%e-%^b-%Y %T.00", localtime(&now));
    printf(IS("unended") ? "%s" : "%s\n", line);
    if (IS("link")) return symlink("nowhere", "out.txt");
    FILE *out = IS("unwritten") ? tmpfile() : fopen("out.txt", "w");
    while (fgets(line, sizeof line, stdin))
        if (!IS("drops") || *line != '\n') fputs(line, out);
    if (IS("litters")) fopen("Out.txt", "w");
    if (IS("warns")) fputs("careful\n", stderr);
    if (IS("crashes")) abort();
    while (IS("hangs")) ;
    while (IS("floods")) fputs("more, and more, and more, and more\n", out);
    return IS("fails");
}
"#;

const RUN: &str =
    "[[cases.p.runs]]\ninput = { file = \"in.txt\" }\nfiles = { \"old.txt\" = \"\" }\n";
const FAILING_RUN: &str = "[[cases.p.runs]]\n";

fn project(settings: &str) -> Project {
    Project::new(&[
        ("p.mar", PROGRAM),
        ("p.c", PORT),
        ("in.txt", "one\n\nthree\n"),
        ("vaxeq.toml", &format!("version = 1\n{settings}")),
    ])
}

/// A program with one empty run, and a port that prints some text.
fn printing(body: &str, text: &str, settings: &str) -> Project {
    let project = project(&format!("[[cases.p.runs]]\n{settings}"));
    project.write("p.mar", format!(".ENTRY MAIN,0\n{body}\n.END MAIN\n"));
    let port = format!("#include <stdio.h>\nint main(void) {{ fputs({text:?}, stdout); }}");
    project.write("p.c", port);
    project
}

fn check(project: &Project, options: &[&str]) -> Case {
    let mut report = project.report(&[&["check", "p.mar"], options].concat());
    report.cases.remove(0)
}

#[test]
fn a_port_by_hand_passes_with_its_clock_stopped() {
    let project = project(&format!(
        "{RUN}{RUN}clock = \"1-JAN-2040 0:00:01\"\n{FAILING_RUN}"
    ));
    let ended = project.run(&["check", "p.mar", "--junit", "j.xml", "--html", "r.html"]);
    assert_eq!(ended.status, 0, "{}{}", ended.stdout, ended.stderr);
    for text in [ended.stdout, project.read("j.xml"), project.read("r.html")] {
        assert_contains(&text, "MAIN, as a whole program: equivalent, 3 runs");
        assert_contains(
            &text,
            "not compared: the wording of the message that DCL shows",
        );
    }
    assert!(!project.path().join("out.txt").exists());
}

#[test]
fn each_kind_of_mistake_is_found_and_shown() {
    let faults = [
        (
            "hour",
            r#"SYS$OUTPUT "17-MAR-1995 14:26:53.00\n" "17-MAR-1995 02:26:53.00\n""#,
        ),
        (
            "unended",
            r#"SYS$OUTPUT "17-MAR-1995 14:26:53.00\n" "17-MAR-1995 14:26:53.00""#,
        ),
        ("drops", r#"OUT.TXT "\n" "three\n""#),
        ("keeps", "old.txt absent a file"),
        ("unwritten", "OUT.TXT a file absent"),
        ("link", "OUT.TXT a file a link or special file"),
        ("litters", "Out.txt absent a file"),
        ("warns", r#"SYS$ERROR missing "careful\n""#),
        ("fails", "$STATUS exits with status 0 exits with status 1"),
        ("crashes", "the end exits with status 0 crashes (SIGABRT)"),
        ("hangs", "the end exits with status 0 never ends"),
        ("floods", "the end exits with status 0 writes far more"),
    ];
    let runs = faults.map(|(fault, _)| format!("{RUN}environment.FAULT = \"{fault}\"\n"));
    let case = check(&project(&runs.concat()), &[]);
    assert_eq!(case.verdict, Verdict::Differs);
    let examples = case.routines[0].counterexamples.iter();
    let found: Vec<_> = examples.map(|example| example.finding.clone()).collect();
    assert_eq!(
        brief(&found),
        faults.map(|(_, brief)| format!("outcome {brief}"))
    );
    assert_contains(&found[2].message, "Line 2 of OUT.TXT");
}

#[test]
fn only_one_line_may_stand_for_the_message_of_a_failure() {
    for (errors, verdict) in [
        ("", Verdict::Equivalent),
        ("failed\n", Verdict::Equivalent),
        ("debug\nfailed\n", Verdict::Differs),
    ] {
        let project = printing("MOVL #44,R0\nRET", "", "");
        project.write(
            "p.c",
            format!(
                "#include <stdio.h>\nint main(void) {{ fputs({errors:?}, stderr); return 1; }}"
            ),
        );
        assert_eq!(check(&project, &[]).verdict, verdict, "{errors}");
    }
}

#[test]
fn an_old_version_must_survive_unless_it_is_ignored() {
    let run = "[[cases.p.runs]]\nfiles = { \"old.txt\" = \"\", \"out.txt\" = \"precious\" }\n";
    let case = check(&project(run), &[]);
    assert_eq!(brief(&case.findings), ["outcome out.txt;1 a file absent"]);
    let ignoring =
        format!("{run}ignore = {{ \"OUT.TXT;1\" = \"No versions.\" }}\n{RUN}{FAILING_RUN}");
    let case = check(&project(&ignoring), &[]);
    assert_eq!(case.verdict, Verdict::Equivalent);
    assert_eq!(
        case.routines[0].waived,
        ["OUT.TXT;1 differs in run 1: No versions."]
    );
}

#[test]
fn a_line_that_no_run_reaches_stops_a_pass() {
    let project = project(RUN);
    let case = check(&project, &[]);
    assert_eq!(case.verdict, Verdict::Inconclusive);
    let unreached = case.routines[0].unreached.iter();
    assert_eq!(
        unreached.map(|line| line.place.line).collect::<Vec<_>>(),
        [12]
    );
    assert_eq!(
        check(&project, &["--min-coverage", "90"]).verdict,
        Verdict::Equivalent
    );
    let hint = case.notes[0].hint.as_ref().unwrap();
    project.write("vaxeq.toml", format!("version = 1\n{RUN}{hint}"));
    assert_eq!(check(&project, &[]).verdict, Verdict::Equivalent);
}

#[test]
fn a_handler_that_never_ran_is_unreached() {
    let body = "MOVAB H,(FP)\nMOVL #1,R0\nRET\nH: .WORD 0\nCLRL R0\nRET\nDEAD: NOP\nRSB";
    let case = check(&printing(body, "", ""), &[]);
    let unreached = case.routines[0].unreached.iter();
    assert_eq!(
        unreached.map(|line| line.place.line).collect::<Vec<_>>(),
        [6, 7]
    );
}

#[test]
fn in_our_own_c_stubs_reach_what_runs_do_not() {
    let project = project(RUN);
    assert_eq!(project.run(&["translate", "p.mar", "-o", "out"]).status, 0);
    let options = ["--c", "out/p.c", "--trials", "500"];
    let case = check(&project, &options);
    assert_eq!(case.verdict, Verdict::Equivalent, "{case:?}");
    assert_contains(
        &case.routines[0].assumptions[0],
        "stubs stand for VMS in 1 instruction",
    );

    // The library in the folder is what will be shipped.
    let host = project.read("out/vaxhost.c");
    project.write(
        "out/vaxhost.c",
        host.replace("putc_unlocked('\\n'", "putc_unlocked('\\r'"),
    );
    assert_eq!(check(&project, &options).verdict, Verdict::Differs);
}

#[test]
fn a_run_that_shows_nothing_about_the_c_is_inconclusive() {
    let shows = |value| {
        format!(
            "$FAO_S F,L,L,{value}\nPUSHAQ L\nCALLS #1,G^LIB$PUT_OUTPUT\nRET\n\
             F: .ASCID /!XL/\nL: .ASCID /12345678/"
        )
    };
    let outside = "$CREATE F\nRET\n.ALIGN LONG\nF: $FAB FNM=<[-]X>".to_owned();
    for (body, doubt) in [
        ("10$: BRB 10$".to_owned(), "within its `limit` of 100000"),
        ("TSTL @#0\nRET".to_owned(), "takes an access violation"),
        (shows("#F"), "where it is loaded"),
        (shows("R7"), "an unset register"),
        (outside, "outside its folder"),
    ] {
        let case = check(&printing(&body, "x\n", "limit = 100000"), &[]);
        assert_eq!(case.verdict, Verdict::Inconclusive, "{case:?}");
        assert_contains(&case.routines[0].doubts[0], doubt);
    }
}

#[test]
fn the_cache_and_shards_see_every_input() {
    let project = project(&format!(
        "{RUN}environment.FAULT = \"drops\"\n{FAILING_RUN}"
    ));
    project.write("p.c", format!("#include \"more.h\"\n{PORT}"));
    let verdict_with = |name, text| {
        project.write(name, text);
        let shard = project.report(&["check", "p.mar", "--shard", "1/1"]);
        (shard.verdict, shard.run.part.unwrap().whole)
    };
    let (first, whole) = verdict_with("more.h", "");
    let (second, other_whole) = verdict_with("in.txt", "no blank line\n");
    assert_eq!([first, second], [Verdict::Differs, Verdict::Equivalent]);
    assert_ne!(whole, other_whole);
    let header = "#include <stdio.h>\n#define remove(name) 0";
    assert_eq!(verdict_with("more.h", header).0, Verdict::Differs);
}

#[test]
fn the_modules_of_a_program_are_found_and_covered() {
    let project = printing("CALLS #0,GREET\nRET", "hello\n", "");
    let module = |text| {
        format!(
            ".ENTRY GREET,0\nPUSHAQ T\nCALLS #1,G^LIB$PUT_OUTPUT\nBLBS R0,10$\nINCL R0\n10$: RET\n\
             .ENTRY UNUSED,0\nRET\nT: .ASCID /{text}/\n.END"
        )
    };
    project.write("greet.mar", module("hello"));
    let case = check(&project, &[]);
    let unreached = case.routines[0].unreached.iter().map(ToString::to_string);
    assert_eq!(unreached.collect::<Vec<_>>(), ["greet.mar:5: INCL R0"]);
    project.write("greet.mar", module("hullo"));
    assert_eq!(check(&project, &[]).verdict, Verdict::Differs);

    project.write("other.mar", module("hello"));
    assert_contains(&check(&project, &[]).error.unwrap(), "in `link`");
    project.write(
        "vaxeq.toml",
        "version = 1\n[cases.p]\nlink = [\"other.mar\"]\nruns = [{}]",
    );
    std::fs::remove_file(project.path().join("p.c")).unwrap();
    assert_eq!(
        check(&project, &["--trials", "500"]).verdict,
        Verdict::Equivalent
    );
}

#[test]
fn a_runner_runs_the_c() {
    let project = project(&format!("{RUN}{FAILING_RUN}"));
    assert_eq!(
        check(&project, &["--runner", "env"]).verdict,
        Verdict::Equivalent
    );
    assert_eq!(
        check(&project, &["--runner", "env FAULT=fails"]).verdict,
        Verdict::Differs
    );
}

#[test]
fn the_clock_is_stopped_under_a_sanitizer() {
    if can_build("clang", "-fsanitize=address,undefined") {
        let project = project(&format!("{RUN}{FAILING_RUN}"));
        let case = check(&project, &["--cc", "clang", "--sanitize"]);
        assert_eq!(case.verdict, Verdict::Equivalent);
    }
}

#[test]
fn a_run_that_is_not_valid_is_an_error() {
    for (settings, message) in [
        ("[[runs]]", "[[cases.NAME.runs]]"),
        ("[[cases.p.runs]]\nargs = []", "did you mean `arguments`?"),
        (
            "[[cases.p.runs]]\ninput = { path = \"x\" }",
            "{ file = \"PATH\" }",
        ),
        (
            "[[cases.p.runs]]\ninput = { file = \"x\" }",
            "cannot read x",
        ),
        (
            "[[cases.p.runs]]\nfiles = { \"../x\" = \"\" }",
            "inside the run's folder",
        ),
        ("[[cases.p.runs]]\nclock = \"noon\"", "`clock` must be"),
        ("[[cases.p.runs]]\nignore = { x = \"\" }", "needs a reason"),
    ] {
        let ended = project(settings).run(&["check", "p.mar"]);
        assert_eq!(ended.status, 2, "{settings}");
        assert_contains(&(ended.stdout + &ended.stderr), message);
    }
}
