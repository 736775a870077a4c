//! Writes and compiles the wrapper: the user's file, followed by one probe for each name.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use rustc_hash::FxHashSet;

use super::dependencies::{self, Headers};
use super::{Build, Survey, as_argument};
use crate::inspect::ObjectFile;

/// Every probe takes this many lines, so that a line number in an error identifies it.
const PROBE_LINES: usize = 3;

/// A compiled wrapper.
pub struct Wrapper {
    pub object: PathBuf,
    pub probes: Vec<Probe>,
}

/// A question for the compiler about `name`. The answer is the variable `symbol`.
pub struct Probe {
    pub name: String,
    pub symbol: String,
    pub question: Question,
}

pub enum Question {
    /// Two `long long`s: whether the macro is an integer constant, and its value.
    Constant,
    /// A pointer to the object or function.
    Address,
    /// A pointer to a static variable inside a function, through its assembler symbol.
    LocalAddress(String),
    /// A null pointer to the type of an extern. clang describes externs in no other way.
    Type,
}

impl Probe {
    fn text(&self) -> String {
        let Self { name, symbol, .. } = self;
        match &self.question {
            Question::Constant => format!(
                "#ifdef {name}\n__extension__ const long long {symbol}[2] = {{ \
                 __builtin_constant_p({name}) && __builtin_classify_type({name}) < 5, \
                 __builtin_constant_p({name}) && __builtin_classify_type({name}) < 5 ? (long long)({name}) : 0 }};\n#endif\n"
            ),
            Question::Address => {
                format!("#undef {name}\n__typeof__({name}) *const {symbol} = &{name};\n\n")
            }
            Question::LocalAddress(local) => {
                format!(
                    "extern char {symbol}_local __asm__(\"{local}\");\nchar *const {symbol} = &{symbol}_local;\n\n"
                )
            }
            Question::Type => format!("#undef {name}\n__typeof__({name}) *{symbol} = 0;\n\n"),
        }
    }

    /// An address probe of a name that is only declared would break the link.
    fn dangles(&self, object: &ObjectFile) -> bool {
        object
            .pointee(&self.symbol)
            .is_some_and(|target| !target.is_defined())
    }
}

impl Build<'_> {
    /// A probe is a guess. Those that the compiler refuses are dropped, and the rest tried again.
    pub(super) fn wrap(
        &self,
        survey: &Survey,
        unit: usize,
        wanted: &dyn Fn(&str) -> bool,
    ) -> Result<Wrapper> {
        let source = self.scratch.join(format!("vaxeq_wrapper{unit}.c"));
        let object = source.with_extension("o");
        let mut probes = probes(survey, unit, wanted);
        loop {
            std::fs::write(&source, probes.iter().map(Probe::text).collect::<String>())?;
            let mut command = self.compile(&object);
            dependencies::request(&mut command, Headers::All, &object);
            command
                .args(["-w", "-include"])
                .arg(as_argument(&survey.source))
                .arg(&source);
            let asked = probes.len();
            let outcome = self.compiler.run(&mut command);
            if let Err(failure) = &outcome {
                let refused = refused_probes(&failure.messages, &source);
                let mut index = 0..;
                probes.retain(|_| index.next().is_some_and(|index| !refused.contains(&index)));
            } else {
                let bytes = std::fs::read(&object)?;
                let compiled = ObjectFile::parse(&bytes)?;
                probes.retain(|probe| !probe.dangles(&compiled));
            }
            match outcome {
                _ if probes.len() < asked => {}
                Ok(_) => return Ok(Wrapper { object, probes }),
                Err(failure) => bail!("{} does not compile:\n{failure}", survey.source.display()),
            }
        }
    }
}

/// Constants come first, because the other probes undefine macros.
fn probes(survey: &Survey, unit: usize, wanted: &dyn Fn(&str) -> bool) -> Vec<Probe> {
    let constants = survey
        .macros
        .keys()
        .filter(|name| wanted(name))
        .map(|name| (name, Question::Constant));
    let possible = survey
        .possible
        .iter()
        .filter(|name| wanted(name) && !survey.definitions.contains(*name));
    let addresses = survey
        .definitions
        .iter()
        .chain(possible)
        .map(|name| (name, Question::Address));
    let locals = survey
        .local_statics
        .iter()
        .filter(|(name, _)| wanted(name) && !survey.definitions.contains(*name));
    let locals = locals.map(|(name, symbol)| (name, Question::LocalAddress(symbol.clone())));
    let externs = survey.externs.iter().map(|name| (name, Question::Type));
    let questions = constants.chain(addresses).chain(locals).chain(externs);
    let probe = |(index, (name, question)): (usize, (&String, Question))| Probe {
        name: name.clone(),
        symbol: format!("vaxeq_probe_{unit}_{index}"),
        question,
    };
    questions.enumerate().map(probe).collect()
}

/// The indices of the probes at which the compiler's messages report an error.
fn refused_probes(messages: &str, wrapper: &Path) -> FxHashSet<usize> {
    let prefix = format!("{}:", wrapper.display());
    let index = |message: &str| {
        let (line, rest) = message.strip_prefix(&prefix)?.split_once(':')?;
        let blamed = rest.contains("error") || rest.contains("in expansion of macro");
        blamed.then_some(line.parse::<usize>().ok()?.checked_sub(1)? / PROBE_LINES)
    };
    messages.lines().filter_map(index).collect()
}
