//! SHA-256, written as `sha256sum` writes it.

use sha2::{Digest, Sha256};

pub fn of_bytes(bytes: &[u8]) -> String {
    hex::encode(Sha256::digest(bytes))
}

/// The digest of a value's `Debug` form, which spells out every field and any path.
pub fn of_value(value: &impl std::fmt::Debug) -> String {
    of_bytes(format!("{value:?}").as_bytes())
}
