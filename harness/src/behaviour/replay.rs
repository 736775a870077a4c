//! A trial as text on a command line.

use anyhow::{Context, Result, ensure};

use super::contract::Contract;
use super::options::Options;
use super::original::Space;
use super::trial::{MOST_BUFFERS, MOST_LEAD, MOST_LENGTH, Pointer, Source, Trial};

/// The command that runs just this trial.
pub fn command(contract: &Contract, options: &Options, routine: &str, trial: &Trial) -> String {
    let text = serde_json::to_string(trial).expect("a trial is plain data");
    let source = contract.subject.source.to_string_lossy();
    let words = [&*source]
        .into_iter()
        .chain(options.flags.iter().map(String::as_str))
        .chain(["--routine", routine]);
    format!(
        "vaxeq check {} --replay '{text}'",
        shlex::try_join(words).unwrap_or_default()
    )
}

/// The trial that [`command`] wrote, if it is for this routine.
pub fn read(
    contract: &Contract,
    space: &Space,
    text: &str,
    routine: usize,
) -> Result<Option<Trial>> {
    let trial: Trial =
        serde_json::from_str(text).context("--replay takes an input as a report printed it")?;
    ensure!(
        fits(contract, space, &trial),
        "the input given to --replay is not one for this module"
    );
    Ok((trial.calls[trial.last_call()].routine == routine).then_some(trial))
}

fn fits(contract: &Contract, space: &Space, trial: &Trial) -> bool {
    let calls_fit = trial.calls.iter().all(|call| {
        let runs = contract
            .interfaces
            .get(call.routine)
            .is_some_and(|interface| interface.can_run());
        runs && call.arguments.len() <= 255
            && call.registers.iter().all(|&(number, _)| number <= 12)
    });
    let buffers_fit = trial.buffers.iter().all(|buffer| {
        let has = |&(offset, _): &(i32, Pointer)| {
            buffer.extent().start <= offset && offset <= buffer.extent().end - 4
        };
        buffer.lead <= MOST_LEAD.min(buffer.bytes.len() as u32)
            && buffer.extent().end <= MOST_LENGTH as i32
            && buffer.links.iter().all(has)
    });
    let is_near = |offset: i32| offset.unsigned_abs() < 1 << 29;
    let leads_somewhere = |pointer: &Pointer| {
        is_near(pointer.1)
            && pointer
                .buffer()
                .map_or(space.has(pointer.0), |index| index < trial.buffers.len())
    };
    let patches_fit = trial.patches.iter().all(|patch| {
        let is_there = match patch.to {
            Source::Answer(of) | Source::Output { of, .. } => {
                usize::from(of.external) < contract.externals.len()
            }
            Source::Static(region) => contract
                .statics
                .is_writable(Pointer(region, patch.offset), patch.size.into()),
        };
        (1..=4).contains(&patch.size) && is_near(patch.offset) && is_there
    });
    !trial.calls.is_empty()
        && trial.buffers.len() <= MOST_BUFFERS
        && calls_fit
        && buffers_fit
        && patches_fit
        && trial.pointers().iter().all(leads_somewhere)
}
