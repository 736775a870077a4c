//! The HTML report of 2,000 cases, in headless Chromium with no network.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use vaxeq::cleanup::Process;
use vaxeq::report::{Case, Verdict};

use crate::support::{Project, has_tool};

const COMMENT: &str = "; </pre><img src=x> &amp;";

/// What `browser.js` saw in the page.
fn browse(project: &Project, page: &str) -> Value {
    let script = include_str!("browser.js");
    project.write(
        "read.html",
        page.replace("</body>", &format!("<script>{script}</script></body>")),
    );
    let mut command = Command::new("timeout");
    command
        .args([
            "120",
            "chromium",
            "--headless",
            "--no-sandbox",
            "--disable-gpu",
            "--disable-dev-shm-usage",
        ])
        .args([
            "--disable-background-networking",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ])
        .args([
            "--enable-logging=stderr",
            "--window-size=1300,900",
            "--user-data-dir=profile",
        ])
        .arg(format!("file://{}/read.html", project.path().display()))
        .current_dir(project.path())
        .env("HOME", project.path())
        .env("TMPDIR", project.path())
        .stderr(Stdio::piped());
    let mut browser = Process::spawn(&mut command).unwrap();
    let mut log = BufReader::new(browser.stderr.take().unwrap())
        .lines()
        .map_while(Result::ok);
    let seen = log.find_map(|line| {
        Some(
            line.split_once("SEEN ")?
                .1
                .rsplit_once(" END")?
                .0
                .to_owned(),
        )
    });
    serde_json::from_str(&seen.expect("the page does not answer")).unwrap()
}

#[test]
fn a_large_report_can_be_filtered_sorted_and_opened() {
    if !has_tool("chromium") {
        return;
    }
    let project = Project::pair(
        &format!("{COMMENT}\nS: .BYTE 1\n .LONG 2\n.ENTRY ONE,0\n MOVL #1,R0\n RET"),
        "struct { char a; int b; } s = {1, 2};\nint one(void) { return 1; }",
    );
    let mut report = project.report(&["check", "m.mar", "--trials=20"]);
    let case = report.cases.remove(0);
    let copies = (0..2000).map(|number| Case {
        name: format!("case{number}"),
        ..case.clone()
    });
    report.cases = copies.collect();
    report.cases.push(Case {
        verdict: Verdict::Equivalent,
        ..Case::new("passes".into(), "p.mar".into())
    });
    project.write("many.json", serde_json::to_vec(&report).unwrap());
    assert_eq!(
        project
            .run(&["report", "many.json", "--html=many.html"])
            .status,
        1
    );
    let opened = [false, true].map(|was_packed| json!({
        "wasPacked": was_packed, "driftInBytes": 3, "isSideBySide": true, "comment": format!("1  {COMMENT}"), "reached": true,
    }));
    let expected = json!({
        "listed": 2001, "found": 11, "passing": ["passes"], "sorted": ["case0", "case1", "case2"],
        "reversed": "passes", "opened": opened, "injected": 0, "fetched": 0,
    });
    assert_eq!(browse(&project, &project.read("many.html")), expected);
}
