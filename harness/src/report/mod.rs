//! What a run found, and the forms in which it is written.

mod finding;

pub use finding::{Finding, Kind, Value, Verdict};
