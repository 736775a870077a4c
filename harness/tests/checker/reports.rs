//! JUnit, HTML and baselines.

use serde_json::Value;
use vaxeq::report::ChangeKind::{self, Added, Fixed, Gone, LessCovered, New};

use crate::support::{Project, assert_contains, outcome};

const SIGN: &str = ".ENTRY SIGN,^M<>\n CLRL R0\n TSTL 4(AP)\n BGEQ 10$\n INCL R0\n10$: RET\n.END\n";

fn add_case(project: &Project, name: &str, vax: u32, c: u32) {
    project.write(
        &format!("t/{name}.mar"),
        format!("V: .LONG {vax}\nW: .LONG {}\n", vax / 10),
    );
    project.write(
        &format!("t/{name}.c"),
        format!("int v = {c}, w = {};", c / 10),
    );
}

#[test]
fn junit_has_a_test_for_each_case() {
    let project = Project::new(&[
        ("t/broken.mar", "NONSENSE ]]> \x1B\u{FFFF}<&\n"),
        ("t/lost.mar", "V:: .LONG 0\n"),
        ("t/lost.c", ""),
    ]);
    add_case(&project, "a<&\"b", 1, 2);
    add_case(&project, "same", 1, 1);
    assert_eq!(
        project
            .run(&["check", "t", "--junit", "out/junit.xml"])
            .status,
        1
    );
    let xml = project.read("out/junit.xml");
    let junit = quick_junit::Report::deserialize_from_str(&xml).unwrap();
    assert_eq!((junit.tests, junit.failures, junit.errors), (4, 2, 1));
    assert_eq!(junit.test_suites[0].test_cases[0].name.as_str(), "a<&\"b");
    assert!(!xml.contains(['\x1B', '\u{FFFF}']));
    assert_contains(&xml, "V starts as 1 on the VAX");
    assert_contains(&xml, "type=\"inconclusive\"");
}

#[test]
fn html_stands_alone_and_keeps_source_as_text() {
    let source = format!(
        "; </pre><script>alert(1)</script>\nS: .BYTE 1\n .LONG 2\n{}",
        SIGN.replace("TSTL 4(AP)", "TSTL R0")
    );
    let project = Project::new(&[
        ("<b>.mar", &source),
        (
            "<b>.c",
            "struct { char a; int b; } s = {1, 2};\nvoid sign(void) {} /* <img src=x> */",
        ),
    ]);
    let json = project
        .run(&[
            "check",
            "<b>.mar",
            "--html=direct.html",
            "--trials=50",
            "--seed=77",
            "--format=json",
        ])
        .stdout;
    let html = project.read("direct.html");
    for markup in [
        "<script>alert",
        "<img",
        "<b>.mar",
        "src=\"",
        "href=\"h",
        "url(",
    ] {
        assert!(!html.contains(markup), "{markup}");
    }
    let parts = [
        "alert(1)",
        "<dt>seed</dt><dd>77</dd>",
        "class=\"drift\" style",
        "<mark class=\"unreached\">     8   INCL R0",
        "SIGN does not compare",
        "-O0",
    ];
    for part in parts {
        assert_contains(&html, part);
    }
    let sha256sum =
        outcome(std::process::Command::new("sha256sum").arg(project.path().join("<b>.c")));
    assert_contains(
        &html,
        &format!("{}  &#60;b&#62;.c\n", &sha256sum.stdout[..64]),
    );

    // JSON carries no text, so a page made from it shows the files only while they are unchanged.
    project.write("report.json", json);
    project.run(&["report", "report.json", "--html=later.html"]);
    assert_eq!(project.read("later.html"), html);
    project.write("<b>.mar", "; edited");
    project.run(&["report", "report.json", "--html=later.html"]);
    assert!(!project.read("later.html").contains("edited"));
}

#[test]
fn a_report_that_cannot_be_written_stops_the_run_first() {
    let project = Project::pair("V: .LONG 1", "int v = 1;");
    let outcome = project.run(&["check", "m.mar", "--html=m.c/report.html"]);
    assert_eq!((outcome.status, outcome.stdout.as_str()), (2, ""));
    assert_contains(&outcome.stderr, "cannot write m.c/report.html");
}

#[test]
fn a_report_replaces_an_earlier_one_and_never_a_source() {
    let project = Project::pair("V: .LONG 1", "int v = 1;");
    for (option, name) in [("--junit", "m.mar"), ("--html", "m.c")] {
        let before = project.read(name);
        let outcome = project.run(&["check", option, name, "m.mar"]);
        assert_eq!((outcome.status, project.read(name)), (2, before));
        assert_contains(&outcome.stderr, "it is not a report");
        for _ in 0..2 {
            assert_eq!(project.run(&["check", option, "report", "m.mar"]).status, 0);
        }
    }
}

#[test]
fn a_full_disk_at_the_end_does_not_lose_the_verdicts() {
    let project = Project::pair("V: .LONG 1", "int v = 1;");
    let outcome = project.run(&["check", "m.mar", "--html=/dev/full"]);
    assert_eq!(outcome.status, 2);
    assert_contains(&outcome.stdout, "1 case: 1 equivalent");
    assert_contains(&outcome.stderr, "No space left");
}

/// The file was written by the first release, and must never be changed.
#[test]
fn a_stored_report_opens_whole() {
    let stored = include_str!("stored/report-1.json");
    let project = Project::new(&[("stored.json", stored)]);
    let outcome = project.run(&["report", "stored.json", "--format=json", "--html=page.html"]);
    let [was, now] = [stored, &outcome.stdout].map(|text| serde_json::from_str(text).unwrap());
    assert!(holds(&now, &was), "{}", outcome.stdout);
    assert_eq!(outcome.status, 1);
}

/// Later releases may add fields.
fn holds(whole: &Value, part: &Value) -> bool {
    match part {
        Value::Object(fields) => fields.iter().all(|(name, part)| holds(&whole[name], part)),
        Value::Array(items) => items
            .iter()
            .enumerate()
            .all(|(index, part)| holds(&whole[index], part)),
        _ => whole == part,
    }
}

#[test]
fn a_baseline_fails_only_on_what_got_worse() {
    let project = Project::new(&[
        ("t/sign.mar", SIGN),
        ("t/sign.c", "int sign(int x) { return x < 0; }"),
    ]);
    for (name, c) in [("broken", 2), ("mended", 2), ("removed", 2), ("same", 1)] {
        add_case(&project, name, 1, c);
    }
    let check = ["check", "t", "--trials=200", "--min-coverage=50"];
    project.write(
        "before.json",
        project
            .run(&[&check[..], &["--format=json"]].concat())
            .stdout,
    );
    let expect = |status: u8, expected: &[(&str, ChangeKind)]| {
        let report = project.report(&[&check[..], &["--baseline=before.json"]].concat());
        let changes: Vec<_> = report
            .changes
            .iter()
            .flat_map(|changes| &changes.cases)
            .map(|each| (each.name.as_str(), each.change))
            .collect();
        assert_eq!((report.exit_status(), &changes[..]), (status, expected));
    };
    expect(0, &[]);

    add_case(&project, "added", 1, 1);
    add_case(&project, "mended", 1, 1);
    std::fs::remove_file(project.path().join("t/removed.mar")).unwrap();
    expect(0, &[("added", Added), ("mended", Fixed), ("removed", Gone)]);

    project.write(
        "t/vaxeq.toml",
        "version = 1\n[cases.sign.routines.SIGN]\nassume = ['x >= 0']",
    );
    expect(
        3,
        &[
            ("added", Added),
            ("mended", Fixed),
            ("sign", LessCovered),
            ("removed", Gone),
        ],
    );

    add_case(&project, "broken", 1, 12);
    add_case(&project, "same", 1, 2);
    expect(
        1,
        &[
            ("added", Added),
            ("broken", New),
            ("mended", Fixed),
            ("same", New),
            ("sign", LessCovered),
            ("removed", Gone),
        ],
    );
}

#[test]
fn a_baseline_sees_a_constant_or_object_that_has_lost_its_partner() {
    let project = Project::pair(
        "K = 1\nV: .LONG 2\nW: .LONG 3",
        "#define K 1\nint v = 2, w = 3;",
    );
    project.write(
        "before.json",
        project.run(&["check", "m.mar", "--format=json"]).stdout,
    );
    project.write("m.c", "int w = 3;");
    let outcome = project.run(&["check", "m.mar", "--baseline=before.json"]);
    assert_eq!(outcome.status, 3);
    assert_contains(
        &outcome.stdout,
        "K is no longer compared; V is no longer compared",
    );
}

#[test]
fn one_source_finds_itself_in_the_baseline_of_its_tree() {
    let project = Project::new(&[]);
    add_case(&project, "deep/known", 1, 2);
    project.write(
        "before.json",
        project.run(&["check", "t", "--format=json"]).stdout,
    );
    let alone = ["check", "t/deep/known.mar", "--baseline=before.json"];
    let report = project.report(&alone);
    assert_eq!(report.exit_status(), 0);
    assert!(report.changes.unwrap().cases.is_empty());

    add_case(&project, "new", 1, 3);
    let report = project.report(&["check", "t", "--baseline=before.json"]);
    assert_contains(
        &report.failures()["new"].cause,
        "not in the baseline: V starts as 1",
    );
}

#[test]
fn html_lists_waivers_apart_from_assumptions() {
    let project = Project::pair("V: .LONG 1\nSPARE: .LONG 2", "int v = 5;");
    project.write(
        "vaxeq.toml",
        "version = 1\naccept = [{ symbol = 'V', vax = 1, c = 5, reason = 'a <new> rate' }]",
    );
    assert_eq!(project.run(&["check", "m.mar", "--html=r.html"]).status, 0);
    let page = project.read("r.html");
    let (_, lists) = page.split_once("id=\"waivers\"").unwrap();
    let (waivers, assumptions) = lists.split_once("id=\"caveats\"").unwrap();
    assert_contains(waivers, "a &#60;new&#62; rate");
    assert_contains(assumptions, "SPARE");
    assert!(!waivers.contains("SPARE") && !assumptions.contains("Accepted"));
}

#[test]
fn a_baseline_sees_what_is_no_longer_compared_and_skips_known_failures_in_junit() {
    let project = Project::new(&[
        ("t/lost.mar", SIGN),
        ("t/lost.c", "int sign(int x) { return x < 0; }"),
        ("t/unpaired.mar", &format!("V: .LONG 1\n{SIGN}")),
        (
            "t/unpaired.c",
            "int v = 1; int sign(int x) { return x < 0; }",
        ),
        ("t/mended.mar", "NONSENSE\n"),
        ("t/mended.c", ""),
    ]);
    add_case(&project, "known", 1, 2);
    project.write(
        "before.json",
        project
            .run(&["check", "t", "--trials=50", "--format=json"])
            .stdout,
    );
    std::fs::remove_file(project.path().join("t/lost.c")).unwrap();
    project.write("t/vaxeq.toml", "version = 1\ncases.unpaired.pair.SIGN = ''");
    project.write("t/mended.mar", "V:: .LONG 0\n");
    let report = project.report(&[
        "check",
        "t",
        "--trials=50",
        "--baseline=before.json",
        "--junit=junit.xml",
    ]);
    let changes = report.changes.unwrap().cases;
    let changes: Vec<_> = changes
        .iter()
        .map(|each| (each.change, each.detail.as_str()))
        .collect();
    assert_eq!(
        changes,
        [
            (
                LessCovered,
                "it was checked against t/lost.c, and now only against our translation"
            ),
            (Fixed, "was error, and is inconclusive"),
            (LessCovered, "SIGN is no longer compared"),
        ]
    );
    let junit = quick_junit::Report::deserialize_from_str(&project.read("junit.xml")).unwrap();
    assert_eq!((junit.tests, junit.failures, junit.errors), (4, 2, 0));
}
