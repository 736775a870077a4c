//! Writes a run of equal calls once, with `times`, so that it fits on a command line.

use std::num::NonZeroUsize;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de::Error};

use super::{Call, MOST_CALLS};

#[derive(Serialize, Deserialize)]
struct Run {
    #[serde(flatten)]
    call: Call,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    times: Option<NonZeroUsize>,
}

pub fn serialize<S: Serializer>(calls: &[Call], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(calls.chunk_by(Call::eq).map(|same| Run {
        call: same[0].clone(),
        times: NonZeroUsize::new(same.len()).filter(|times| times.get() > 1),
    }))
}

pub fn deserialize<'a, D: Deserializer<'a>>(deserializer: D) -> Result<Vec<Call>, D::Error> {
    let runs = Vec::<Run>::deserialize(deserializer)?.into_iter();
    let all = runs.flat_map(|run| std::iter::repeat_n(run.call, run.times.map_or(1, usize::from)));
    let calls: Vec<Call> = all.take(MOST_CALLS + 1).collect();
    (calls.len() <= MOST_CALLS)
        .then_some(calls)
        .ok_or(Error::custom("too many calls"))
}
