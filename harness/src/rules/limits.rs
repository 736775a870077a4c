//! Stops a script that takes too many steps, too much time or too much memory.
//!
//! Rhai bounds each value, but neither their sum nor what closures and nodes hold. So this watches
//! what the script's thread allocates.

use std::time::Duration;

use rhai::Engine;
use rustix::time::{ClockId, clock_gettime};
use vaxeq_vax::asm::Assembly;

use crate::allocator::held;

/// Each limit is so much, and so much more for each statement and symbol.
struct Allowance(u64, u64);

const STEPS: Allowance = Allowance(2_000_000, 500);
const MICROSECONDS: Allowance = Allowance(10_000_000, 100);
const BYTES: Allowance = Allowance(64 << 20, 2048);
const NODES: Allowance = Allowance(500_000, 64);
/// In one value.
const ELEMENTS: Allowance = Allowance(100_000, 16);
const BYTES_PER_ELEMENT: usize = 16;
/// A deeply nested value takes more stack to drop or print than memory to hold.
const STACK_PER_BYTE: usize = 8;
const STEPS_BETWEEN_CLOCKS: u64 = 256;

#[derive(Clone, Copy)]
pub struct Limits {
    size: u64,
}

impl Limits {
    pub fn for_module(assembly: &Assembly) -> Self {
        let size = assembly.statements.len() + assembly.module.symbols.len();
        Self { size: size as u64 }
    }

    fn of(self, Allowance(fixed, each): Allowance) -> u64 {
        fixed + each * self.size
    }

    /// How many nodes all of a script's actions may have.
    pub fn nodes(self) -> u64 {
        self.of(NODES)
    }

    /// Only the part of this stack that is used takes memory.
    pub fn on_own_stack<T>(self, run: impl FnOnce() -> T) -> T {
        stacker::grow(STACK_PER_BYTE * self.of(BYTES) as usize, run)
    }

    pub fn impose(self, engine: &mut Engine) {
        let elements = self.of(ELEMENTS) as usize;
        engine
            .set_max_array_size(elements)
            .set_max_map_size(elements)
            .set_max_string_size(elements * BYTES_PER_ELEMENT);
        let time = Duration::from_micros(self.of(MICROSECONDS));
        watch(engine, self.of(STEPS), time, self.of(BYTES));
    }
}

fn watch(engine: &mut Engine, most_steps: u64, most_time: Duration, most_bytes: u64) {
    let deadline = processor_time() + most_time;
    let ceiling = held().saturating_add_unsigned(most_bytes);
    engine.on_progress(move |steps| {
        let is_late = || steps.is_multiple_of(STEPS_BETWEEN_CLOCKS) && processor_time() > deadline;
        if held() > ceiling {
            Some("the rule takes too much memory, and was stopped".into())
        } else {
            (steps > most_steps || is_late())
                .then(|| "the rule runs on too long, and was stopped".into())
        }
    });
}

fn processor_time() -> Duration {
    Duration::try_from(clock_gettime(ClockId::ThreadCPUTime)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn time_stops_a_script_that_has_steps_to_spare() {
        let mut engine = Engine::new_raw();
        watch(&mut engine, u64::MAX, Duration::from_millis(1), u64::MAX);
        let error = engine.run("loop {}").unwrap_err();
        assert!(matches!(*error, rhai::EvalAltResult::ErrorTerminated(..)));
    }
}
