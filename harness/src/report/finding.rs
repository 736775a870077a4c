//! Verdicts and findings.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::inspect::Place;

const ACCEPTED: &str = "Accepted (";

/// Ordered by rank: the verdict of a whole is the greatest of its parts'.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Equivalent,
    Inconclusive,
    Error,
    Differs,
}

impl Verdict {
    pub fn rank(self) -> u8 {
        self as u8
    }

    pub fn exit_status(self) -> u8 {
        match self {
            Self::Equivalent => 0,
            Self::Differs => 1,
            Self::Error => 2,
            Self::Inconclusive => 3,
        }
    }
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Offset,
    Size,
    Equate,
    Data,
    Register,
    Memory,
    Call,
    Outcome,
    Missing,
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

/// One side of a finding.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(i64),
    Text(String),
}

impl From<i64> for Value {
    fn from(number: i64) -> Self {
        Self::Number(number)
    }
}

impl From<u32> for Value {
    fn from(number: u32) -> Self {
        Self::Number(number.into())
    }
}

impl From<String> for Value {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// A way in which the C is not the original. Among a case's notes, it does not affect the verdict.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    pub kind: Kind,
    pub symbol: String,
    pub vax: Option<Value>,
    pub c: Option<Value>,
    /// Whole sentences that give both values and the cause.
    pub message: String,
    /// The routine whose trials showed it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub routine: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vax_place: Option<Place>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub c_place: Option<Place>,
    /// Lines for `vaxeq.toml` that may settle it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

impl Finding {
    pub fn new(kind: Kind, symbol: impl Into<String>, message: impl Into<String>) -> Self {
        Self {
            kind,
            symbol: symbol.into(),
            vax: None,
            c: None,
            message: message.into(),
            routine: None,
            vax_place: None,
            c_place: None,
            hint: None,
        }
    }

    pub fn values(mut self, vax: impl Into<Value>, c: impl Into<Value>) -> Self {
        (self.vax, self.c) = (Some(vax.into()), Some(c.into()));
        self
    }

    pub fn places(mut self, vax: Option<Place>, c: Option<Place>) -> Self {
        (self.vax_place, self.c_place) = (vax, c);
        self
    }

    /// The note that it becomes when `vaxeq.toml` accepts it.
    pub fn accepted(self, reason: &str) -> Self {
        Self {
            message: format!("{ACCEPTED}{reason}): {}", self.message),
            hint: None,
            ..self
        }
    }

    pub fn is_accepted(&self) -> bool {
        self.message.starts_with(ACCEPTED)
    }

    /// Such as `acct.mar:4 and acct.c:9`.
    pub fn places_text(&self) -> Option<String> {
        let places = [&self.vax_place, &self.c_place].into_iter().flatten();
        places
            .map(Place::to_string)
            .reduce(|vax, c| format!("{vax} and {c}"))
    }

    /// What has no partner was not compared, so it cannot be said to differ.
    pub fn verdict(&self) -> Verdict {
        match self.kind {
            Kind::Missing => Verdict::Inconclusive,
            _ => Verdict::Differs,
        }
    }
}
