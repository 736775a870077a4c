//! Compiles a C file just as its owner would, to be linked into a whole program.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};

use super::dependencies::{self, Headers};
use super::{Build, as_argument};

pub struct Object {
    pub path: PathBuf,
    /// The source and the headers that it includes, but for the system's.
    pub own_files: Vec<PathBuf>,
    /// Every file that the compiler read.
    pub inputs: Vec<PathBuf>,
}

impl Build<'_> {
    /// `number` keeps apart the objects of one build.
    pub fn object(&self, source: &Path, number: usize) -> Result<Object> {
        let path = self.scratch.join(format!("{number}.o"));
        let run = |step: &str, headers| {
            let mut command = self.command();
            dependencies::request(&mut command, headers, &path);
            command.args(["-x", "c", step, "-o"]).arg(&path);
            self.compiler
                .run(command.arg(as_argument(source)))
                .map_err(|failure| anyhow!("{} does not compile:\n{failure}", source.display()))?;
            anyhow::Ok(dependencies::read(&path)?)
        };
        let own_files = match source.starts_with(self.scratch) {
            true => Vec::new(),
            false => run("-E", Headers::NotSystem)?,
        };
        let inputs = run("-c", Headers::All)?;
        Ok(Object {
            path,
            own_files,
            inputs,
        })
    }
}
