//! Looks for a plainer trial behind one that differs, so that the difference is put down to its real cause.

use anyhow::Result;

use super::bench::Bench;
use super::explain::Class;
use super::original::Ran;
use super::trial::Trial;

/// A trial of more calls than this is cut by halves.
const MANY_CALLS: usize = 40;

impl Bench<'_> {
    /// Cuts a trial back to the routine whose call first differs.
    pub fn cut_to_cause(&mut self, ran: &mut Ran, class: &mut Class) -> Result<()> {
        let mut agreeing = 0;
        while ran.trial.calls.len() > MANY_CALLS.max(agreeing + 1) {
            let middle = agreeing.midpoint(ran.trial.calls.len());
            if !self.try_change(ran, class, |trial| trial.calls.truncate(middle))? {
                agreeing = middle;
            }
        }
        loop {
            let calls = &ran.trial.calls;
            let Some(last) = calls
                .iter()
                .rposition(|call| call.routine != calls[calls.len() - 1].routine)
            else {
                return Ok(());
            };
            if !self.try_change(ran, class, |trial| trial.calls.truncate(last + 1))? {
                return Ok(());
            }
        }
    }

    /// Keeps a change if the trial still differs, in whatever way.
    pub fn try_change(
        &mut self,
        ran: &mut Ran,
        class: &mut Class,
        change: impl FnOnce(&mut Trial),
    ) -> Result<bool> {
        let mut changed = Ran {
            trial: ran.trial.clone(),
            ..Ran::default()
        };
        change(&mut changed.trial);
        if self
            .explorer
            .run_again(&mut changed, ran.record.generous_limit())
            .is_err()
        {
            return Ok(false);
        }
        let found = self.class(&changed)?;
        Ok(found
            .map(|found| (*ran, *class) = (changed, found))
            .is_some())
    }
}
