//! Both sides of one routine, ready to be asked about any trial.

use std::ops::ControlFlow;
use std::sync::OnceLock;

use anyhow::Result;

use super::contract::Contract;
use super::explain::{self, Class, Explanation};
use super::inputs::{Explorer, Pool};
use super::judge::Judge;
use super::original::{Ran, Space};
use super::port::{Executable, Outcome, Placed, Port};

/// What all the routines of a case share.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub contract: &'a Contract<'a>,
    pub spaces: &'a [Space],
    /// [`Space::spares`], once they have been needed.
    pub spares: &'a OnceLock<Vec<Space>>,
    /// What exploring the original alone found for each routine.
    pub pools: &'a [Pool],
    pub seed: u64,
}

pub struct Bench<'a> {
    pub contract: &'a Contract<'a>,
    pub explorer: Explorer<'a>,
    pub port: Port<'a>,
    executable: &'a Executable,
    /// Our own C at other addresses, once it has been needed.
    moved: Option<Port<'a>>,
    pub judge: Judge<'a>,
    spares: &'a OnceLock<Vec<Space>>,
    /// One that replays in those.
    second_judge: Option<Judge<'a>>,
    /// Multiplies the time that the C is allowed.
    pub patience: u64,
}

impl<'a> Bench<'a> {
    pub fn new(
        Setting {
            contract,
            spaces,
            spares,
            pools,
            seed,
        }: Setting<'a>,
        routine: usize,
        executable: &'a Executable,
    ) -> Result<Self> {
        let options = &contract.subject.compiler.options;
        Ok(Self {
            contract,
            explorer: Explorer::new(contract, &spaces[0], routine, pools, seed)?,
            port: Port::start(contract, &spaces[0], executable, false)?,
            executable,
            moved: None,
            spares,
            second_judge: None,
            judge: Judge::new(contract, spaces)?,
            patience: if options.sanitize || !options.runner.is_empty() {
                20
            } else {
                1
            },
        })
    }

    /// All that has been done, in units of about one instruction.
    pub fn work(&self) -> u64 {
        self.explorer.work + self.judge.cost()
    }

    /// Runs one trial on the C, and gives the judge to `then` if the trial differs.
    fn ask<T>(
        &mut self,
        ran: &Ran,
        mut then: impl FnMut(&mut Judge<'a>, Option<Placed>) -> T,
    ) -> Result<Option<T>> {
        let mut answer = None;
        self.port.run(
            std::slice::from_ref(ran),
            self.patience,
            |_, outcome, addresses| {
                let placed = match &outcome {
                    Outcome::Finished(finished) => Some(finished.placed),
                    _ => None,
                };
                let differs = self.judge.judge(ran, outcome, addresses).is_none()
                    && !self.judge.differences.is_empty();
                answer = differs.then(|| then(&mut self.judge, placed));
                ControlFlow::Break(())
            },
        )?;
        Ok(answer)
    }

    /// The class of a trial's first difference, if it has one.
    pub fn class(&mut self, ran: &Ran) -> Result<Option<Class>> {
        let contract = self.contract;
        self.ask(ran, |judge, _| {
            Class::of(contract, ran, &judge.differences[0])
        })
    }

    /// Whether a trial differs when it is run alone in a fresh process.
    pub fn repeats(&mut self, ran: &Ran) -> Result<bool> {
        self.port.refresh()?;
        Ok(self.class(ran)?.is_some())
    }

    /// Whether a difference comes from where things happen to lie. This is too slow to ask of every trial.
    pub fn is_by_chance(&mut self, ran: &Ran, class: &Class) -> Result<bool> {
        Ok(class.death.is_none() && self.is_excused_elsewhere(ran)?
            || self.contract.ours() && self.agrees_elsewhere(ran)?)
    }

    /// Whether every value that differs changes with the original's load address after all.
    fn is_excused_elsewhere(&mut self, ran: &Ran) -> Result<bool> {
        let start = || {
            Judge::new(
                self.contract,
                self.spares.get_or_init(|| Space::spares(self.contract)),
            )
        };
        let second = self.second_judge.take().map_or_else(start, Ok)?;
        let usual = std::mem::replace(&mut self.judge, second);
        let class = self.class(ran);
        let second = std::mem::replace(&mut self.judge, usual);
        let is_excused = second.differences.is_empty() && !second.excused.is_empty();
        self.second_judge = Some(second);
        class.map(|_| is_excused)
    }

    /// Whether our own C agrees when it has other addresses. Then the original looks at the bytes of
    /// an address, and the C's usual one happens to hold what it looks for.
    fn agrees_elsewhere(&mut self, ran: &Ran) -> Result<bool> {
        let start = || {
            Port::start(
                self.contract,
                self.explorer.original.space,
                self.executable,
                true,
            )
        };
        let moved = self.moved.take().map_or_else(start, Ok)?;
        let usual = std::mem::replace(&mut self.port, moved);
        let repeats = self.repeats(ran);
        self.moved = Some(std::mem::replace(&mut self.port, usual));
        Ok(!repeats?)
    }

    /// Runs a trial alone in a fresh process, and says what differs.
    pub fn explain(&mut self, ran: &Ran) -> Result<Option<Explanation>> {
        let contract = self.contract;
        self.port.refresh()?;
        self.ask(ran, |judge, placed| {
            let differences = judge.differences.clone();
            explain::differences(contract, judge.original(), ran, placed, &differences)
        })
    }
}
