//! Message files and command definitions, which VMS compiled with utilities of their own. Here
//! each becomes a MACRO module of constants and tables, for the library to read.

mod commands;
mod messages;
mod scanner;

use std::fmt::Write;

use scanner::Scanner;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Utility {
    Message,
    CommandDefinition,
}

#[derive(Debug, thiserror::Error)]
#[error("line {line}: {message}")]
pub struct Error {
    pub line: u32,
    pub message: String,
}

type Result<T> = std::result::Result<T, Error>;

impl Utility {
    /// The one that reads files of a type.
    pub fn of(extension: &str) -> Option<Self> {
        match extension.to_ascii_uppercase().as_str() {
            "MSG" => Some(Self::Message),
            "CLD" => Some(Self::CommandDefinition),
            _ => None,
        }
    }

    /// The MACRO for a file. Its stem names the module, if the file does not.
    pub fn compile(self, stem: &str, file: &[u8]) -> Result<String> {
        let text: String = crate::source::clean(file)
            .into_iter()
            .map(char::from)
            .collect();
        let stem = stem.to_ascii_uppercase();
        let name = Some(stem).filter(|stem| crate::asm::is_symbol_name(stem));
        let name = name.unwrap_or_else(|| "TABLES".to_owned());
        match self {
            Self::Message => messages::compile(Scanner::new(&text, false), name),
            Self::CommandDefinition => commands::compile(Scanner::new(&text, true), name),
        }
    }
}

/// A directive that stores text as a counted string, whatever its characters.
fn counted(text: &str) -> String {
    let mut operand = "/".to_owned();
    for character in text.chars() {
        match character {
            ' '..='~' if character != '/' => operand.push(character),
            _ => _ = write!(operand, "/<{}>/", u32::from(character)),
        }
    }
    format!("\t.ASCIC\t{operand}/\n")
}
