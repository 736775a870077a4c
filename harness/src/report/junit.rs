//! A report as JUnit XML, with one test for each case.

use std::io::Write;

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::details::details;
use super::{Case, Failure, Report, Verdict, printable};

pub fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    let mut suite = TestSuite::new("vaxeq");
    for (name, value) in report.run.stated() {
        suite.add_property((name, printable(&value)));
    }
    let failures = report.failures();
    for case in &report.cases {
        suite.add_test_case(test(case, failures.get(case.name.as_str()))?);
    }
    let mut junit = quick_junit::Report::new("vaxeq");
    junit.add_test_suite(suite);
    Ok(junit.serialize(out)?)
}

/// An inconclusive case is a failure of that type, because CI systems count a skipped test as a pass.
fn test(case: &Case, failure: Option<&Failure>) -> Result<TestCase> {
    let verdict = failure.map(|failure| failure.verdict);
    let mut status = match verdict {
        None if case.verdict == Verdict::Equivalent => TestCaseStatus::success(),
        None => TestCaseStatus::skipped(),
        Some(Verdict::Error) => TestCaseStatus::non_success(NonSuccessKind::Error),
        Some(_) => TestCaseStatus::non_success(NonSuccessKind::Failure),
    };
    let details = details(case, true)?;
    let message = failure
        .map(|failure| failure.cause.clone())
        .or_else(|| case.cause());
    status
        .set_type(verdict.unwrap_or(case.verdict).to_string())
        .set_message(printable(&message.unwrap_or_default()))
        .set_description(details.as_str());
    let mut out = match status {
        TestCaseStatus::Success { .. } => details,
        _ => String::new(),
    };
    out.extend(
        case.compiler
            .iter()
            .map(|compiler| printable(&format!("Compiled by {compiler}"))),
    );
    let mut test = TestCase::new(printable(&case.name), status);
    test.set_classname("vaxeq").set_system_out(out);
    test.extra
        .insert("file".into(), printable(&case.source).into());
    Ok(test)
}
