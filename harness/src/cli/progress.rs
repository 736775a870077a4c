//! What a run of several cases says on standard error while it lasts.

use std::io::{self, Write};
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use anyhow::Result;
use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::report::text::{brief, styled};
use crate::report::{Case, Verdict};

/// How often a log, which cannot show a bar, is told how far the run has got.
const LOG_SECONDS: u64 = 30;

pub struct Progress {
    /// It is drawn only on a terminal.
    bar: ProgressBar,
    cases: u64,
    failing: AtomicU64,
    cached: AtomicU64,
    logged: AtomicU64,
}

impl Progress {
    pub fn start(cases: usize) -> Result<Self> {
        let target = match cases {
            0 | 1 => ProgressDrawTarget::hidden(),
            _ => ProgressDrawTarget::stderr(),
        };
        let cases = cases as u64;
        let bar = ProgressBar::with_draw_target(Some(cases), target).with_style(
            ProgressStyle::with_template("[{elapsed_precise}] {bar:20} {pos}/{len} cases{msg}")?,
        );
        bar.enable_steady_tick(Duration::from_millis(500));
        Ok(Self {
            bar,
            cases,
            failing: 0.into(),
            cached: 0.into(),
            logged: 0.into(),
        })
    }

    pub fn finished(&self, case: &Case) {
        let fails = case.verdict != Verdict::Equivalent;
        self.failing.fetch_add(fails.into(), Ordering::Relaxed);
        self.cached
            .fetch_add(case.from_cache.into(), Ordering::Relaxed);
        self.bar.inc(1);
        self.bar.set_message(self.outlook());
        if fails {
            self.say(&brief(case, styled(case.verdict).for_stderr()));
        }
        let period = self.bar.elapsed().as_secs() / LOG_SECONDS;
        if self.bar.is_hidden() && self.logged.fetch_max(period, Ordering::Relaxed) < period {
            self.say(&format!(
                "{}/{} cases{}",
                self.bar.position(),
                self.cases,
                self.bar.message()
            ));
        }
    }

    /// Verdicts from the cache take no time, so they are left out of the estimate.
    fn outlook(&self) -> String {
        let [failing, cached] =
            [&self.failing, &self.cached].map(|count| count.load(Ordering::Relaxed));
        let done = self.bar.position();
        let mut outlook = format!(", {failing} failing, {cached} cached");
        if done > cached {
            let left = self
                .bar
                .elapsed()
                .mul_f64((self.cases - done) as f64 / (done - cached) as f64);
            outlook += &format!(", about {:#} to go", HumanDuration(left));
        }
        outlook
    }

    fn say(&self, line: &str) {
        if self.cases > 1 {
            let _ = self.bar.suspend(|| writeln!(io::stderr(), "{line}"));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
        if *self.failing.get_mut() > 0 {
            self.say("");
        }
    }
}
