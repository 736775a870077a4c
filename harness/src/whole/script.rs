//! A run of a program with all its bytes, which are read once so that both sides get the same.

use std::path::Path;

use anyhow::{Context, Result};
use chrono::NaiveDateTime;

use crate::config::run::{DEFAULT_CLOCK, Run};

pub struct Script<'a> {
    pub run: &'a Run,
    /// Such as `run 2 (no orders)`.
    pub title: String,
    pub input: Vec<u8>,
    pub files: Vec<(&'a str, Vec<u8>)>,
    pub clock: NaiveDateTime,
}

impl<'a> Script<'a> {
    /// `number` counts from 1. `note` is shown each file that is read.
    pub fn load(run: &'a Run, number: usize, note: &mut dyn FnMut(&Path, &[u8])) -> Result<Self> {
        let name = run.name.as_ref().map(|name| format!(" ({name})"));
        let title = format!("run {number}{}", name.unwrap_or_default());
        let context = format!("{title} in vaxeq.toml is not valid");
        Self::read(run, title, note).context(context)
    }

    fn read(run: &'a Run, title: String, note: &mut dyn FnMut(&Path, &[u8])) -> Result<Self> {
        run.validate()?;
        let files = run.files.iter();
        let files = files.map(|(name, contents)| Ok((name.as_str(), contents.bytes(note)?)));
        let clock = NaiveDateTime::parse_from_str(&run.clock, "%d-%b-%Y %H:%M:%S");
        Ok(Self {
            run,
            title,
            files: files.collect::<Result<_>>()?,
            input: run.input.bytes(note)?,
            clock: clock.with_context(|| format!("`clock` must be such as \"{DEFAULT_CLOCK}\""))?,
        })
    }

    /// What a counterexample shows as its input.
    pub fn summary(&self) -> Vec<String> {
        let mut lines = vec![self.title.clone()];
        if !self.run.arguments.is_empty() {
            lines.push(format!("arguments {:?}", self.run.arguments));
        }
        let input = (!self.input.is_empty()).then_some(("input", &self.input));
        let files = self.files.iter().map(|(name, bytes)| (*name, bytes));
        for (name, bytes) in input.into_iter().chain(files) {
            lines.push(format!("{name}: {}", super::compare::quote(bytes, 0)));
        }
        lines
    }
}
