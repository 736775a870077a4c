//! Asks for what a routine's wrapper lacks, with the lines of `vaxeq.toml` that would give it.

use serde::Serialize;
use vaxeq_translate::host::Question;

use crate::case::Case;
use crate::config;
use crate::report::{toml_key, toml_string};

#[derive(Serialize)]
pub struct Unwrapped {
    routine: String,
    reasons: Vec<String>,
    /// With `?` where the answers go. `None` if no setting would help.
    settings: Option<String>,
}

impl Unwrapped {
    pub fn new(case: &Case, question: &Question) -> Self {
        let mut lines = String::new();
        if let Some(arguments) = &question.arguments {
            let entries: Vec<String> = arguments.iter().map(|entry| toml_string(entry)).collect();
            lines += &format!("arguments = [{}]\n", entries.join(", "));
        }
        if question.needs_result {
            lines += "result = \"?\"\n";
        }
        let table = format!(
            "[{}.routines.{}]\n",
            case.table(),
            toml_key(&question.routine)
        );
        Self {
            routine: question.routine.clone(),
            reasons: question.reasons.clone(),
            settings: (!lines.is_empty()).then(|| table + &lines),
        }
    }
}

/// All that follows its first line can be pasted.
pub fn note<'a>(routines: impl Iterator<Item = &'a Unwrapped>) -> Option<String> {
    let paragraph = |Unwrapped {
                         routine,
                         reasons,
                         settings,
                     }: &Unwrapped| {
        let reasons: String = reasons
            .iter()
            .map(|reason| format!("# {routine}: {reason}\n"))
            .collect();
        format!("\n{reasons}{}", settings.as_deref().unwrap_or_default())
    };
    let paragraphs: String = routines.map(paragraph).collect();
    (!paragraphs.is_empty()).then(|| {
        format!(
            "these routines have no wrapper for host code yet. To call one from C or Fortran, \
             put its lines in {} (after `version = {}`) and answer each `?`.\n{paragraphs}",
            config::FILE_NAME,
            config::VERSION,
        )
    })
}
