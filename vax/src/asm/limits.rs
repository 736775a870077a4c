//! Bounds on one assembly, so that runaway source is refused quickly and in little memory.

/// The size of a source file or macro library.
pub const MAX_FILE_SIZE: usize = 128 << 20;
/// Macro calls and repeat blocks inside one another.
pub(super) const MAX_MACRO_DEPTH: usize = 1000;
/// Angle brackets and unary operators inside one another.
pub(super) const MAX_NESTING: u32 = 100;
/// Equates that each wait for a later one.
pub(super) const MAX_FORWARD_CHAIN: u32 = 100;
pub(super) const MAX_DIAGNOSTICS: usize = 1000;
pub(super) const MAX_LIBRARIES: usize = 64;

/// Something that expansion and repetition use up.
#[derive(Clone, Copy)]
pub(super) enum Resource {
    Lines,
    Text,
    /// Operands, terms, arguments and repeated addresses: each is kept in memory.
    Parts,
    /// Bytes stored or reserved.
    Storage,
}

impl Resource {
    const fn limit(self) -> u64 {
        match self {
            Self::Lines => 2_000_000,
            Self::Text => 64 << 20,
            Self::Parts => 5_000_000,
            Self::Storage => crate::object::MAX_IMAGE_SIZE as u64,
        }
    }

    fn exhausted(self) -> String {
        let limit = self.limit();
        let what = match self {
            Self::Lines => format!("expansion exceeds the limit of {limit} lines"),
            Self::Text => format!("expansion exceeds the limit of {} MiB of text", limit >> 20),
            Self::Parts => format!("expansion exceeds the limit of {limit} operands and terms"),
            Self::Storage => format!("the module exceeds the limit of {} MiB", limit >> 20),
        };
        what + "; assembly stops here"
    }
}

#[derive(Default)]
pub(super) struct Budget {
    used: [u64; 4],
}

impl Budget {
    /// Fails, with the message to show, once the resource has run out.
    pub fn spend(&mut self, resource: Resource, amount: u64) -> Result<(), String> {
        let used = &mut self.used[resource as usize];
        *used = used.saturating_add(amount);
        if *used > resource.limit() {
            Err(resource.exhausted())
        } else {
            Ok(())
        }
    }
}
