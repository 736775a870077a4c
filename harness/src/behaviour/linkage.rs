//! What exploring the original shows of how the C must be called and linked.

use anyhow::Result;
use vaxeq_vax::isa::REGISTER_NAMES;

use super::code::{R0_TO_AP, numbers};
use super::contract::{Contract, Interface};
use super::inputs::{Pool, pools};
use super::original::Space;
use super::trial::{Source, Trial};
use crate::config::routine::{self, Routines};
use crate::pair::Style;
use crate::report::Finding;

/// The input registers of each subroutine whose C has parameters in their place.
pub struct Guesses(Vec<Guess>);

struct Guess {
    routine: usize,
    name: String,
    registers: Vec<String>,
    /// There is a register for each parameter.
    fits: bool,
}

pub fn guess_registers(contract: &Contract, space: &Space, seed: u64) -> Result<Guesses> {
    let mut guesses = Vec::new();
    for (routine, interface) in contract.interfaces.iter().enumerate() {
        if interface.can_run()
            && interface.is_natural()
            && !interface.is_procedure()
            && interface.settings.arguments.is_empty()
        {
            let read = pools::survey(contract, space, routine, &[], seed, pools::WORK)?
                .iter()
                .fold(0, |read, entry| read | entry.registers());
            let registers =
                numbers(read & R0_TO_AP).map(|number| REGISTER_NAMES[number].to_owned());
            let registers = named_by_parameters(interface).unwrap_or_else(|| registers.collect());
            let (name, fits) = (
                interface.routine.name.clone(),
                registers.len() == interface.parameters.len(),
            );
            guesses.extend((!registers.is_empty()).then_some(Guess {
                routine,
                name,
                registers,
                fits,
            }));
        }
    }
    Ok(Guesses(guesses))
}

/// The registers of a function such as `f(uint32_t r2, uint32_t r0)`.
fn named_by_parameters(interface: &Interface) -> Option<Vec<String>> {
    let names = interface
        .parameters
        .iter()
        .map(|parameter| parameter.name.to_uppercase());
    let registers: Vec<String> = names
        .filter(|name| REGISTER_NAMES[..12].contains(&name.as_str()))
        .collect();
    (!registers.is_empty() && registers.len() == interface.parameters.len()).then_some(registers)
}

impl Guesses {
    pub fn added_to(&self, stated: &Routines) -> Routines {
        let mut all = stated.clone();
        for Guess {
            name, registers, ..
        } in self.0.iter().filter(|guess| guess.fits)
        {
            let own = routine::RoutineSettings {
                arguments: registers.clone(),
                ..routine::of(stated, name).clone()
            };
            all.insert(name.clone(), own);
        }
        all
    }

    pub fn hints(&self, contract: &Contract) -> impl Iterator<Item = Finding> {
        self.0.iter().filter(|guess| !guess.fits).map(|guess| {
            let setting = format!("arguments = {:?}", guess.registers);
            contract.hint(
                &guess.name,
                &setting,
                "say which register each parameter is",
            )
        })
    }

    pub fn mark(&self, contract: &mut Contract) {
        for guess in &self.0 {
            let interface = &mut contract.interfaces[guess.routine];
            interface.guessed = guess.fits;
            let obstacle = || {
                format!(
                    "the original reads {}, and which of those the C's parameters are is not known",
                    guess.registers.join(", ")
                )
            };
            interface.obstacle = (!guess.fits).then(obstacle);
        }
    }
}

/// Whether the C is given an address in 32 bits. Otherwise its addresses are as high as the
/// host makes them, so that a truncated pointer shows.
pub fn needs_low_addresses(contract: &Contract, pools: &[Pool]) -> bool {
    let has_registers = contract
        .interfaces
        .iter()
        .any(|interface| interface.routine.style == Style::Register);
    let mut trials = pools.iter().flatten().map(|entry| &entry.trial);
    !contract.ours() && (has_registers || trials.any(|trial| has_narrow_pointer(contract, trial)))
}

fn has_narrow_pointer(contract: &Contract, trial: &Trial) -> bool {
    let in_calls = trial.calls.iter().any(|call| {
        contract.interfaces[call.routine]
            .parameters
            .iter()
            .filter(|parameter| parameter.scalar.c_size < 8)
            .any(|parameter| {
                let value = call.get(&parameter.from, 0);
                value.is_some_and(|value| value.pointer().is_some())
            })
    });
    let in_buffers = trial.buffers.iter().any(|buffer| {
        let is_narrow = |&(offset, _): &(i32, _)| {
            contract.shapes[buffer.shape]
                .part_at(offset, 4)
                .is_some_and(|part| part.scalar.c_size < 8)
        };
        buffer.links.iter().any(is_narrow)
    });
    let in_answers = trial.patches.iter().any(|patch| match patch.to {
        Source::Answer(of) => {
            patch.value.pointer().is_some()
                && contract.externals[usize::from(of.external)]
                    .result
                    .is_some_and(|result| result.c_size < 8)
        }
        _ => false,
    });
    in_calls || in_buffers || in_answers
}
