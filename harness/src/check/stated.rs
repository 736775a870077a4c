//! Holds what `vaxeq.toml` states about a case against the case itself.

use anyhow::{Result, ensure};
use vaxeq_vax::asm::Assembly;

use crate::config::{Settings, did_you_mean};
use crate::report::{self, Finding, Kind};

/// A misspelt name would lose its settings in silence. A record is named by its equates' prefix.
pub fn check_names(settings: &Settings, assembly: &Assembly) -> Result<()> {
    let module = &assembly.module;
    let known = || {
        module
            .symbols
            .iter()
            .map(|symbol| &symbol.name)
            .chain(module.psects.iter().map(|psect| &psect.name))
    };
    for name in &settings.must_exist {
        let mut rests = known().filter_map(|known| known.strip_prefix(name));
        ensure!(
            rests.any(|rest| rest.is_empty() || rest.starts_with(['$', '_', '.'])),
            "vaxeq.toml has settings for `{name}`, which the module does not have{}",
            did_you_mean(name, known().map(String::as_str))
        );
    }
    Ok(())
}

/// Turns each finding that `vaxeq.toml` accepts into a note with the reason.
pub fn accept_findings(settings: &Settings, report: &mut report::Case) {
    for accept in &settings.accept {
        let is_about = |finding: &Finding| finding.symbol.eq_ignore_ascii_case(&accept.symbol);
        if report.findings.iter().any(is_about)
            && !report.findings.iter().any(|finding| accept.covers(finding))
        {
            let message = format!(
                "vaxeq.toml accepts {} only as {} on the VAX and {} in the C.",
                accept.symbol, accept.vax, accept.c
            );
            report
                .notes
                .push(Finding::new(Kind::Missing, &accept.symbol, message));
        }
        let accepted = report
            .findings
            .extract_if(.., |finding| accept.covers(finding));
        report
            .notes
            .extend(accepted.map(|finding| finding.accepted(&accept.reason)));
    }
}
