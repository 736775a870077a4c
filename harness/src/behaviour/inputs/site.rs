//! A place in a trial that holds an input, and how to change it.

use crate::behaviour::original::bits_of;
use crate::behaviour::trial::{Patch, Pointer, Source, Trial, Value, mask};

/// The most bytes of one input that are set in statics or by an external.
const LONGEST_PATCH: usize = 96;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Site {
    /// At this byte of the arguments.
    Argument {
        call: usize,
        offset: usize,
    },
    Register {
        call: usize,
        number: u8,
    },
    Buffer {
        index: usize,
        offset: i32,
    },
    Patch {
        to: Source,
        offset: i32,
    },
}

impl Site {
    pub fn plus(self, bytes: u32) -> Self {
        match self {
            Self::Argument { call, offset } => Self::Argument {
                call,
                offset: offset + bytes as usize,
            },
            Self::Register { call, number } => Self::Register {
                call,
                number: number + (bytes / 4) as u8,
            },
            Self::Buffer { index, offset } => Self::Buffer {
                index,
                offset: offset + bytes as i32,
            },
            Self::Patch { to, offset } => Self::Patch {
                to,
                offset: offset + bytes as i32,
            },
        }
    }

    /// The same for sites that play the same part in different calls or nodes.
    pub fn role(self) -> Self {
        match self {
            Self::Argument { offset, .. } => Self::Argument { call: 0, offset },
            Self::Register { number, .. } => Self::Register { call: 0, number },
            Self::Buffer { offset, .. } => Self::Buffer { index: 0, offset },
            Self::Patch { .. } => self,
        }
    }

    /// Sets up to four bytes. A site that the trial no longer has is left alone.
    pub fn set(self, trial: &mut Trial, size: u32, value: Value) {
        let size = size.min(4);
        let merged = |old: Value, shift: usize| match (old, value) {
            (Value::Number(old), Value::Number(new)) => {
                let mask = mask(size) << (8 * shift);
                Value::Number(old & !mask | new << (8 * shift) & mask)
            }
            _ => value,
        };
        match self {
            Self::Argument { call, offset } => {
                if let Some(argument) = trial.calls[call].arguments.get_mut(offset / 4) {
                    *argument = merged(*argument, offset % 4);
                }
            }
            Self::Register { call, number } if number <= 12 => {
                let old = trial.calls[call]
                    .register(number)
                    .unwrap_or(Value::Number(0));
                trial.calls[call].set_register(number, merged(old, 0));
            }
            Self::Register { .. } => {}
            Self::Buffer { index, offset } => {
                let buffer = &mut trial.buffers[index];
                buffer.unlink(offset, size);
                let bytes = buffer.slice(offset, size);
                let length = bytes.len();
                bytes.copy_from_slice(&value.number().unwrap_or(0).to_le_bytes()[..length]);
                buffer.links.extend(
                    value
                        .pointer()
                        .filter(|_| length == 4)
                        .map(|pointer| (offset, pointer)),
                );
            }
            Self::Patch { to, offset } => {
                // An answer is a whole register, however little of it is read.
                let size = if matches!(to, Source::Answer(_)) {
                    4
                } else {
                    size as u8
                };
                let new = Patch {
                    to,
                    offset,
                    size,
                    value,
                };
                trial.patches.retain(|patch| !patch.overlaps(&new));
                trial.patches.push(new);
            }
        }
    }

    /// Sets any number of bytes, but leaves a buffer's pointers as they are.
    pub fn set_bytes(self, trial: &mut Trial, bytes: &[u8]) {
        if let Self::Buffer { index, offset } = self {
            let kept = trial.buffers[index].slice(offset, bytes.len() as u32);
            return kept.copy_from_slice(&bytes[..kept.len()]);
        }
        for (piece, at) in bytes[..bytes.len().min(LONGEST_PATCH)]
            .chunks(4)
            .zip((0..).step_by(4))
        {
            self.plus(at).set(
                trial,
                piece.len() as u32,
                Value::Number(bits_of(piece) as u32),
            );
        }
    }

    pub fn point(self, trial: &mut Trial, pointer: Pointer) {
        self.set(trial, 4, Value::Pointer(pointer));
    }
}
