//! A report as JUnit XML, with one test for each case.

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::{Case, Report, Verdict, text};

pub fn render(report: &Report) -> Result<String> {
    let mut suite = TestSuite::new("vaxeq");
    for case in &report.cases {
        suite.add_test_case(test(case)?);
    }
    let mut junit = quick_junit::Report::new("vaxeq");
    junit.add_test_suite(suite);
    Ok(junit.to_string()?)
}

/// An inconclusive case is a failure of that type: CI systems count a skipped test as a pass.
fn test(case: &Case) -> Result<TestCase> {
    let details = text::details(case)?;
    let mut status = match case.verdict {
        Verdict::Equivalent => TestCaseStatus::success(),
        Verdict::Error => TestCaseStatus::non_success(NonSuccessKind::Error),
        Verdict::Differs | Verdict::Inconclusive => {
            TestCaseStatus::non_success(NonSuccessKind::Failure)
        }
    };
    status
        .set_type(case.verdict.to_string())
        .set_message(details.lines().next().unwrap_or_default())
        .set_description(details.as_str());
    let mut test = TestCase::new(text::printable(&case.name), status);
    test.set_classname("vaxeq");
    let compiler = case
        .compiler
        .as_ref()
        .map(|compiler| text::printable(&compiler.to_string()))
        .unwrap_or_default();
    test.set_system_out(if case.verdict == Verdict::Equivalent {
        details + &compiler
    } else {
        compiler
    });
    Ok(test)
}
