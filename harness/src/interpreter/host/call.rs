//! The arguments of a call on the host, as they lie in the machine.

use std::io;

use vaxeq_vax::cpu::Machine;
use vaxeq_vax::isa::AP;

/// Arguments are numbered from 1. A buffer is two of them: its length and its address.
pub struct Call<'a> {
    pub machine: &'a mut Machine,
}

impl Call<'_> {
    pub fn long(&self, number: u32) -> io::Result<u32> {
        let list = self.machine.registers()[usize::from(AP)];
        let address = list.wrapping_add(4 * number);
        self.machine.read_long(address).map_err(io::Error::other)
    }

    pub fn bytes(&self, number: u32) -> io::Result<&[u8]> {
        let length = self.long(number)?;
        if length == 0 {
            return Ok(&[]);
        }
        let address = self.long(number + 1)?;
        self.machine.read(address, length).map_err(io::Error::other)
    }

    /// Stores bytes at the address that an argument holds.
    pub fn store(&mut self, number: u32, bytes: &[u8]) -> io::Result<()> {
        let address = self.long(number)?;
        self.machine.write(address, bytes).map_err(io::Error::other)
    }

    /// Puts as much of `bytes` in a buffer as fits, and returns their whole length.
    pub fn give(&mut self, number: u32, bytes: &[u8]) -> io::Result<u32> {
        let fitting = &bytes[..bytes.len().min(self.long(number)? as usize)];
        if !fitting.is_empty() {
            self.store(number + 1, fitting)?;
        }
        Ok(bytes.len() as u32)
    }
}
