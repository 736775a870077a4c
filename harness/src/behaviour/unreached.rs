//! What lets code pass that no compared trial or run reached: a waiver, or `--min-coverage`.

use crate::config::routine::Waiver;
use crate::report::{Routine, count};

/// Takes what a waiver names out of `unreached`, and says so in the report.
pub fn waive<T>(
    waiver: &Waiver,
    unreached: &mut Vec<T>,
    line: impl Fn(&T) -> u32,
    report: &mut Routine,
) {
    let waived = unreached.extract_if(.., |each| waiver.lines.contains(&line(each)));
    if let waived @ 1.. = waived.count() {
        let number = count(waived, "instruction");
        report
            .waived
            .push(format!("{number} never reached: {}", waiver.reason));
    }
}

/// Whether enough was reached. If that is not all, the report says so.
pub fn is_enough(report: &mut Routine, min_coverage: f64) -> bool {
    let missed = 100.0 * report.unreached.len() as f64 / f64::from(report.instructions.max(1));
    let is_enough = 100.0 - missed >= min_coverage;
    if is_enough && !report.unreached.is_empty() {
        report.waived.push(format!(
            "--min-coverage accepts {min_coverage}% of the instructions"
        ));
    }
    is_enough
}

/// The setting that would waive these lines.
pub fn waiver(lines: impl Iterator<Item = u32>) -> String {
    let mut lines: Vec<u32> = lines.collect();
    lines.dedup();
    format!("waivers = [{{ lines = {lines:?}, reason = \"why they cannot run\" }}]")
}
