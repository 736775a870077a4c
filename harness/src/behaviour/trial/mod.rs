//! One input to both sides. It holds no address, so it means the same wherever things are loaded.

mod buffer;
mod links;
mod repeats;

use serde::{Deserialize, Serialize};
use vaxeq_translate::arguments::Expression;

use crate::pair::Location;
pub use buffer::{Buffer, MOST_LEAD, MOST_LENGTH};

/// The most buffers that a trial may have.
pub const MOST_BUFFERS: usize = 64;
/// Enough to wrap a word.
pub const MOST_CALLS: usize = 66_000;

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Trial {
    /// The last is the call under check. Those before it build up state.
    #[serde(with = "repeats")]
    pub calls: Vec<Call>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub buffers: Vec<Buffer>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub patches: Vec<Patch>,
    /// Decides what the registers that are not inputs hold.
    pub junk: u32,
    /// Pointers were made to share a buffer, which a C port may assume that they never do.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overlap: bool,
    /// The external call after this many others does not return, which ends an endless run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cut_at: Option<u16>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Call {
    pub routine: usize,
    /// The argument list, or for a JSB the longwords above the return address.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub registers: Vec<(u8, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Value {
    Number(u32),
    Pointer(Pointer),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Pointer(pub Region, pub i32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Region {
    Buffer(u16),
    Psect(u16),
    External(u16),
}

/// A value that comes from outside the module other than as an argument.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Patch {
    pub to: Source,
    pub offset: i32,
    /// 1 to 4 bytes.
    pub size: u8,
    pub value: Value,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// Static data, as another module might have left it before the first call.
    Static(Region),
    /// R0 and R1, as eight bytes, on return from an external routine.
    Answer(Occasion),
    /// What an external routine stores through an argument, or through the pointer at `via` in that.
    Output {
        of: Occasion,
        argument: u8,
        via: Option<u16>,
    },
}

/// The call of an external routine that follows `earlier` calls of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Occasion {
    pub external: u16,
    pub earlier: u16,
}

impl Clone for Trial {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    /// Reuses every allocation, because this runs for each trial.
    fn clone_from(&mut self, source: &Self) {
        self.calls.resize_with(source.calls.len(), Call::default);
        for (call, from) in self.calls.iter_mut().zip(&source.calls) {
            call.routine = from.routine;
            call.arguments.clone_from(&from.arguments);
            call.registers.clone_from(&from.registers);
        }
        self.buffers
            .resize_with(source.buffers.len(), Buffer::default);
        for (buffer, from) in self.buffers.iter_mut().zip(&source.buffers) {
            buffer.bytes.clone_from(&from.bytes);
            buffer.links.clone_from(&from.links);
            (buffer.lead, buffer.shape, buffer.fixed) = (from.lead, from.shape, from.fixed);
        }
        self.patches.clone_from(&source.patches);
        (self.junk, self.overlap, self.cut_at) = (source.junk, source.overlap, source.cut_at);
    }
}

impl Trial {
    pub fn last_call(&self) -> usize {
        self.calls.len() - 1
    }

    /// What a register that is not an input holds. It is never a valid address.
    pub fn junk_register(&self, call: usize, number: u8) -> u32 {
        let mixed = (!self.junk ^ (call as u32) << 8 ^ u32::from(number)).wrapping_mul(0x9E37_79B1);
        (mixed ^ mixed >> 15) & 0x3FFF_FFFF | 0x8000_0000
    }

    /// What a register holds when a call is made.
    pub fn register(&self, call: usize, number: u8) -> Value {
        let junk = || Value::Number(self.junk_register(call, number));
        self.calls[call].register(number).unwrap_or_else(junk)
    }

    /// What a call of an external routine stores.
    pub fn outputs(&self, occasion: Occasion) -> impl Iterator<Item = &Patch> {
        self.patches
            .iter()
            .filter(move |patch| matches!(patch.to, Source::Output { of, .. } if of == occasion))
    }

    /// A pointer to a new, empty buffer, unless there are too many.
    pub fn new_buffer(&mut self) -> Option<Pointer> {
        let index = self.buffers.len();
        (index < MOST_BUFFERS).then(|| {
            self.buffers.push(Buffer::default());
            Pointer(Region::Buffer(index as u16), 0)
        })
    }

    /// The values that are not inside a buffer.
    pub fn values(&mut self) -> impl Iterator<Item = &mut Value> {
        let calls = self.calls.iter_mut().flat_map(|call| {
            let registers = call.registers.iter_mut().map(|(_, value)| value);
            call.arguments.iter_mut().chain(registers)
        });
        let patches = self.patches.iter_mut().map(|patch| &mut patch.value);
        calls.chain(patches)
    }
}

impl Patch {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.to == other.to
            && self.offset < other.offset + i32::from(other.size)
            && other.offset < self.offset + i32::from(self.size)
    }
}

impl Call {
    /// An argument or a register, or with `next` one that follows it.
    pub fn get(&self, from: &Expression, next: usize) -> Option<Value> {
        match *from {
            Expression::Argument(index) => self.arguments.get(index + next).copied(),
            Expression::Register(number) => self.register(number + next as u8),
            _ => None,
        }
    }

    /// An argument that the list lacks is not added.
    pub fn set(&mut self, to: &Expression, next: usize, value: Value) {
        match *to {
            Expression::Argument(index) if index + next < self.arguments.len() => {
                self.arguments[index + next] = value
            }
            Expression::Register(number) => self.set_register(number + next as u8, value),
            _ => {}
        }
    }

    pub fn register(&self, number: u8) -> Option<Value> {
        self.registers
            .iter()
            .find(|(each, _)| *each == number)
            .map(|&(_, value)| value)
    }

    pub fn set_register(&mut self, number: u8, value: Value) {
        match self.registers.iter_mut().find(|(each, _)| *each == number) {
            Some((_, held)) => *held = value,
            None => self.registers.push((number, value)),
        }
    }
}

/// The bits that the first `size` bytes of a longword have: at least one byte's, and at most all.
pub fn mask(size: u32) -> u32 {
    u32::MAX >> (32 - 8 * size.clamp(1, 4))
}

impl Value {
    pub fn number(self) -> Option<u32> {
        match self {
            Self::Number(number) => Some(number),
            Self::Pointer(_) => None,
        }
    }

    pub fn pointer(self) -> Option<Pointer> {
        match self {
            Self::Pointer(pointer) => Some(pointer),
            Self::Number(_) => None,
        }
    }
}

impl Pointer {
    pub fn plus(self, bytes: i32) -> Self {
        Self(self.0, self.1.wrapping_add(bytes))
    }

    pub fn to(at: Location) -> Self {
        Self(Region::Psect(at.psect as u16), at.offset as i32)
    }

    pub fn location(self) -> Option<Location> {
        let Region::Psect(psect) = self.0 else {
            return None;
        };
        Some(Location {
            psect: psect.into(),
            offset: self.1.try_into().ok()?,
        })
    }

    pub fn buffer(self) -> Option<usize> {
        match self.0 {
            Region::Buffer(index) => Some(index.into()),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn to(buffer: u16) -> Pointer {
        Pointer(Region::Buffer(buffer), 0)
    }

    fn list_with_a_lost_node() -> Trial {
        let node = |byte, links| Buffer {
            bytes: vec![byte; 300],
            links,
            ..Buffer::default()
        };
        let arguments = vec![Value::Number(7), Value::Pointer(to(2))];
        Trial {
            calls: [Call {
                arguments,
                ..Call::default()
            }]
            .into(),
            buffers: vec![
                node(0xA0, vec![]),
                node(0xA1, vec![]),
                node(0xA2, vec![(4, to(0))]),
            ],
            ..Trial::default()
        }
    }

    #[test]
    fn pruning_keeps_what_is_reachable_and_its_links() {
        let mut trial = list_with_a_lost_node();
        trial.prune();
        let firsts: Vec<u8> = trial.buffers.iter().map(|buffer| buffer.bytes[0]).collect();
        assert_eq!(firsts, [0xA2, 0xA0]);
        assert_eq!(trial.calls[0].arguments[1], Value::Pointer(to(0)));
        assert_eq!(trial.buffers[0].link(4), Some(to(1)));
    }

    #[test]
    fn a_trial_survives_being_written_out() {
        let mut trial = list_with_a_lost_node();
        trial.buffers[0].bytes.extend([1, 1, 2, 0x2A]);
        trial.calls.extend(vec![Call::default(); 500]);
        let text = serde_json::to_string(&trial).unwrap();
        assert!(text.contains(r#"{"routine":0,"times":500}"#), "{text}");
        assert!(text.contains("A0*300,0101022A"), "{text}");
        assert_eq!(serde_json::from_str::<Trial>(&text).unwrap(), trial);
    }
}
