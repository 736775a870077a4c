//! Names as the assembler compares them: in upper case, and cut to 31 characters.

use std::hash::{Hash, Hasher};

const MAX_LENGTH: usize = 31;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Word {
    bytes: [u8; MAX_LENGTH],
    length: u8,
}

pub(super) const fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | b'.')
}

/// Whether source could define a symbol of this name.
pub fn is_symbol_name(name: &str) -> bool {
    let word = Word::new(name);
    !matches!(name, "" | ".")
        && name.bytes().all(is_word_byte)
        && !word.starts_with_digit()
        && word.register().is_none()
}

impl Word {
    pub fn new(text: impl AsRef<[u8]>) -> Self {
        let mut word = Self::default();
        text.as_ref().iter().for_each(|&byte| word.push(byte));
        word
    }

    pub fn push(&mut self, byte: u8) {
        if let Some(slot) = self.bytes.get_mut(usize::from(self.length)) {
            *slot = byte.to_ascii_uppercase();
            self.length += 1;
        }
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes[..usize::from(self.length)]
    }

    pub fn as_str(&self) -> &str {
        str::from_utf8(self.bytes()).unwrap_or_default()
    }

    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn starts_with_digit(&self) -> bool {
        self.bytes[0].is_ascii_digit()
    }

    /// The number in a local label such as `10$`.
    pub fn local_label(&self) -> Option<u32> {
        self.starts_with_digit()
            .then(|| self.as_str().strip_suffix('$')?.parse().ok())?
    }

    pub fn register(&self) -> Option<u8> {
        match *self.bytes() {
            [b'R', digit @ b'0'..=b'9'] => Some(digit - b'0'),
            [b'R', b'1', digit @ b'0'..=b'2'] => Some(10 + digit - b'0'),
            [b'A', b'P'] => Some(crate::isa::AP),
            [b'F', b'P'] => Some(crate::isa::FP),
            [b'S', b'P'] => Some(crate::isa::SP),
            [b'P', b'C'] => Some(crate::isa::PC),
            _ => None,
        }
    }
}

impl Hash for Word {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(self.bytes());
    }
}

impl std::fmt::Display for Word {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.as_str())
    }
}
