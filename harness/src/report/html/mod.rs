//! A report as one HTML file that works offline. The templates escape all that they are given.

mod caveats;
mod drawing;
mod listing;

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::io::Write;

use anyhow::Result;
use askama::Template;
use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::{Compression, write::GzEncoder};
use rayon::prelude::*;

use super::{Case, Report, Role, Routine, details, printable};
use crate::digest;

/// The bytes of cases that are written out as markup. A browser would take too long over more, so
/// the rest are compressed, and unpacked when they are opened.
const MOST_PLAIN: usize = 4 << 20;
/// How many cases are in memory as markup at once.
const BATCH: usize = 32;

/// All that comes before the cases.
#[derive(Template)]
#[template(path = "top.html")]
struct Top<'a> {
    report: &'a Report,
    hashes: &'a str,
}

/// A case's line in the list.
#[derive(Template)]
#[template(path = "row.html")]
struct Row<'a> {
    case: &'a Case,
    body: String,
    is_packed: bool,
}

/// What opens under a case's line.
#[derive(Template)]
#[template(path = "case.html")]
struct Body<'a> {
    case: &'a Case,
}

#[derive(Template)]
#[template(path = "bottom.html")]
struct Bottom<'a> {
    waivers: Vec<(&'a str, String)>,
    assumptions: Vec<(&'a str, String)>,
    hashes: &'a str,
}

pub fn write(report: &Report, out: &mut dyn Write) -> Result<()> {
    let hashes = &hashes(report);
    Top { report, hashes }.write_into(out)?;
    let mut cases: Vec<_> = report.cases.iter().collect();
    cases.sort_by_key(|case| Reverse(case.verdict));
    let mut size = 0;
    for batch in cases.chunks(BATCH) {
        let is_packed = size > MOST_PLAIN;
        let rows = batch.par_iter().map(|case| row(case, is_packed));
        for row in rows.collect::<Result<Vec<_>>>()? {
            size += row.len();
            out.write_all(row.as_bytes())?;
        }
    }
    let bottom = Bottom {
        waivers: listed(report, caveats::waivers),
        assumptions: listed(report, caveats::assumptions),
        hashes,
    };
    Ok(bottom.write_into(out)?)
}

fn row(case: &Case, is_packed: bool) -> Result<String> {
    let mut body = Body { case }.render()?;
    if is_packed {
        let mut packer = GzEncoder::new(Vec::new(), Compression::new(3));
        packer.write_all(body.as_bytes())?;
        body = BASE64_STANDARD.encode(packer.finish()?);
    }
    Ok(Row {
        case,
        body,
        is_packed,
    }
    .render()?)
}

/// The user's files, as `sha256sum` lists them.
fn hashes(report: &Report) -> String {
    let inputs = report.cases.iter().flat_map(|case| &case.inputs);
    let files: BTreeSet<_> = inputs
        .filter(|input| !input.generated)
        .map(|input| (&input.path, &input.sha256))
        .collect();
    let lines = files
        .iter()
        .map(|(path, sha256)| format!("{sha256}  {path}\n"));
    lines.collect()
}

fn trials(report: &Report) -> u64 {
    report.cases.iter().map(Case::trials).sum()
}

/// How many of a case's branches were taken, and how many it has.
fn branches(case: &Case) -> (u64, u64) {
    let sum = |count: fn(&Routine) -> u32| case.routines.iter().map(count).map(u64::from).sum();
    (
        sum(|routine| routine.branches_covered),
        sum(|routine| routine.branches),
    )
}

/// The cases that have such `lines`, each with its own.
fn listed(report: &Report, lines: fn(&Case) -> String) -> Vec<(&str, String)> {
    let cases = report.cases.iter().map(|case| (&*case.name, lines(case)));
    cases.filter(|(_, lines)| !lines.is_empty()).collect()
}
