//! The shared memory through which the checker and `driver.c` talk.
//!
//! It has a header, a script, the replies to it, and the buffers that the C works on in place.
//! Scripts and replies are 64-bit words. "Bytes" are a length and then that many, padded to a word.

macro_rules! constants {
    ($($(#[$doc:meta])* $name:ident = $value:expr;)*) => {
        $($(#[$doc])* pub const $name: u64 = $value;)*

        /// The same constants, for the driver.
        pub fn header() -> String {
            [$((stringify!($name), $name)),*].map(|(name, value)| format!("#define {name} {value}ull\n")).concat()
        }
    };
}

constants! {
    MOST_TRIALS = 1024;
    SCRIPT_AT = 1 << 16;
    REPLIES_AT = SCRIPT_AT + (16 << 20);
    REPLY_BYTES = 32 << 20;
    /// Kept free for the words that precede bytes.
    SPARE_REPLY_BYTES = 64;
    BUFFERS_AT = REPLIES_AT + REPLY_BYTES;
    AREA_BYTES = BUFFERS_AT + (32 << 20);

    HEADER_AREA = 0;
    HEADER_BASE = 1;
    /// The limit on the C's memory, or zero.
    HEADER_MEMORY = 2;
    /// How long one trial may run.
    HEADER_TICKS = 3;
    /// The trial that is running, or `NO_TRIAL`.
    HEADER_TRIAL = 4;
    /// How the last worker ended, as `wait` gives it.
    HEADER_STATUS = 5;
    /// For each trial, the word at which its replies start.
    HEADER_REPLY_STARTS = 8;

    COMMAND_RUN = 1;
    COMMAND_RETIRE = 2;
    ANSWER_DONE = 1;
    ANSWER_DIED = 2;

    OP_END = 0;
    /// Its number, a length in words, and the external calls to expect. Each of those is a stub's
    /// number, two words of answer, and a script. `NO_STUB` ends them.
    OP_TRIAL = 1;
    /// A thunk's number, a function, a count and that many words.
    OP_CALL = 2;
    /// An address and bytes.
    OP_POKE = 3;
    /// An address and a length, like the next two.
    OP_PEEK = 4;
    OP_RESTORE = 5;
    /// Reports what has changed, and restores it.
    OP_COLLECT = 6;
    /// The driver's `struct capture`.
    OP_CAPTURE = 7;
    /// A captured target, an offset and bytes.
    OP_FILL = 8;
    /// Skips the trial's remaining calls.
    OP_ABANDON = 9;

    /// The results, as bytes.
    REPLY_RETURNED = 1;
    /// A stub's number, and its arguments as bytes. In translated code a `REPLY_READ` of the
    /// condition handlers follows this and the next.
    REPLY_STUB = 2;
    /// The condition's name, as bytes.
    REPLY_TRAP = 3;
    REPLY_READ = 4;
    /// An address, the bytes there and the bytes that were there.
    REPLY_CHANGE = 5;

    NO_TRIAL = u64::MAX;
    NO_STUB = u64::MAX;
    /// In place of a capture's parent: its offset is an argument's number, or else an address.
    IN_ARGUMENTS = u64::MAX;
    IN_MEMORY = u64::MAX - 1;
    MOST_TARGETS = crate::behaviour::original::MOST_TARGETS as u64;
    MOST_HANDLERS = crate::behaviour::original::MOST_HANDLERS as u64;
    MOST_RESULTS = 16;
    PIECE_BYTES = 256;
    TICK_MICROSECONDS = 4000;
    EXIT_HUNG = 121;
    EXIT_FULL = 122;
}

/// The number of an external's stub. Our own C's stubs say whether they were reached by JSB.
pub fn stub_number(external: usize, by_jsb: bool) -> u64 {
    2 * external as u64 + u64::from(by_jsb)
}

#[derive(Default)]
pub struct Script(pub Vec<u8>);

impl Script {
    #[inline]
    pub fn put(&mut self, words: &[u64]) {
        self.0.reserve(8 * words.len());
        words
            .iter()
            .for_each(|word| self.0.extend_from_slice(&word.to_le_bytes()));
    }

    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.put(&[bytes.len() as u64]);
        self.0.extend_from_slice(bytes);
        self.0.resize(self.0.len().next_multiple_of(8), 0);
    }

    /// Leaves room for the length of what follows, which [`Script::close`] fills in.
    pub fn open(&mut self) -> usize {
        self.put(&[0]);
        self.0.len()
    }

    pub fn close(&mut self, opened: usize) {
        let words = (self.0.len() - opened) as u64 / 8;
        self.0[opened - 8..opened].copy_from_slice(&words.to_le_bytes());
    }
}

#[derive(Clone, Copy)]
pub enum Reply<'a> {
    Returned(&'a [u8]),
    Stub {
        number: u64,
        arguments: &'a [u8],
    },
    Trap(&'a [u8]),
    Read(&'a [u8]),
    Change {
        address: u64,
        now: &'a [u8],
        was: &'a [u8],
    },
}

/// The C may have overwritten anything, so this just ends at whatever makes no sense.
#[derive(Clone)]
pub struct Replies<'a>(pub &'a [u8]);

impl<'a> Replies<'a> {
    fn word(&mut self) -> Option<u64> {
        let (word, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(u64::from_le_bytes(*word))
    }

    fn bytes(&mut self) -> Option<&'a [u8]> {
        let length = usize::try_from(self.word()?).ok()?;
        let (padded, rest) = self
            .0
            .split_at_checked(length.checked_next_multiple_of(8)?)?;
        self.0 = rest;
        Some(&padded[..length])
    }
}

impl<'a> Iterator for Replies<'a> {
    type Item = Reply<'a>;

    fn next(&mut self) -> Option<Reply<'a>> {
        Some(match self.word()? {
            REPLY_RETURNED => Reply::Returned(self.bytes()?),
            REPLY_STUB => Reply::Stub {
                number: self.word()?,
                arguments: self.bytes()?,
            },
            REPLY_TRAP => Reply::Trap(self.bytes()?),
            REPLY_READ => Reply::Read(self.bytes()?),
            REPLY_CHANGE => Reply::Change {
                address: self.word()?,
                now: self.bytes()?,
                was: self.bytes()?,
            },
            _ => return None,
        })
    }
}

/// The word at an index, or zero if there is none.
pub fn word(bytes: &[u8], index: usize) -> u64 {
    bytes
        .get(8 * index..)
        .and_then(<[u8]>::first_chunk)
        .map_or(0, |word| u64::from_le_bytes(*word))
}
