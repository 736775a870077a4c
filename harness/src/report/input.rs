//! The files that a verdict is about.

use serde::{Deserialize, Serialize};

use crate::digest;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub path: String,
    pub role: Role,
    pub sha256: String,
    /// It is our translation, which exists only during the run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub generated: bool,
    /// Kept only for a shard or an HTML report, and never for a library.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Source,
    Library,
    Object,
    Rules,
    /// What a run of a whole program is given.
    Data,
    C,
}

impl Input {
    pub fn new(path: String, role: Role, bytes: &[u8]) -> Self {
        let text = match role {
            Role::Source => {
                Some(String::from_utf8_lossy(&vaxeq_vax::source::clean(bytes)).into_owned())
            }
            Role::C => Some(String::from_utf8_lossy(bytes).into_owned()),
            Role::Library | Role::Object | Role::Rules | Role::Data => None,
        };
        Self {
            path,
            role,
            sha256: digest::of_bytes(bytes),
            generated: false,
            text,
        }
    }

    /// Takes the text from the file, if the report lacks it and the file has not changed since.
    pub fn recover_text(&mut self) {
        if self.text.is_none()
            && matches!(self.role, Role::Source | Role::C)
            && !self.generated
            && let Ok(file) = crate::load::read(self.path.as_ref())
            && digest::of_bytes(&file.bytes) == self.sha256
        {
            self.text = Self::new(file.name, self.role, &file.bytes).text;
        }
    }
}
