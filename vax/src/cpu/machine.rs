//! The machine as its host sees it: registers, memory, snapshots, and calls in and out.

use std::io;
use std::ops::Range;

use super::exception::ExceptionKind;
use super::execute::frame::{self, ArgumentList, Frame};
use super::fast::Cache;
use super::memory::{Memory, Protection, WrittenPage};
use super::psw::Psw;
use super::run::HOST_RETURN;
use super::state::{Cpu, FP, PC, State};
use crate::link::Image;

/// A user-mode VAX. It reserves address space for all of guest memory, but uses only what is
/// touched.
pub struct Machine {
    pub(super) state: Box<State>,
    pub(super) cache: Cache,
    pub(super) instructions: u64,
    /// The registers and the PSW at the snapshot.
    saved: ([u32; 16], Psw),
}

impl Machine {
    /// A machine with nothing mapped. It fails only if the host refuses the address space.
    pub fn new() -> io::Result<Self> {
        Ok(Self {
            state: State::new(Memory::new()?),
            cache: Cache::default(),
            instructions: 0,
            saved: ([0; 16], Psw::from_bits(0)),
        })
    }

    #[inline]
    pub fn registers(&self) -> &[u32; 16] {
        self.state.slots.registers()
    }

    #[inline]
    pub fn registers_mut(&mut self) -> &mut [u32; 16] {
        self.state.slots.registers_mut()
    }

    #[inline]
    pub fn psw(&self) -> u16 {
        self.state.psw.bits()
    }

    #[inline]
    pub fn set_psw(&mut self, psw: u16) {
        self.state.psw = Psw::from_bits(psw);
    }

    /// The instructions completed since the last reset. One that faults does not count.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    /// How often since the last reset an instruction's result was UNPREDICTABLE.
    pub fn unpredictable_events(&self) -> u64 {
        self.state.unpredictable_events
    }

    /// Sets the protection of every page that a range touches. Memory starts as zeros, and keeps
    /// its contents while it is unmapped. The top 64 KiB cannot be mapped.
    pub fn map(&mut self, address: u32, len: u32, protection: Protection) {
        self.state.memory.map(address, len, protection);
    }

    pub fn load(&mut self, image: &Image) {
        self.state.memory.stretched.extend(&image.stretched);
        for segment in &image.segments {
            let (address, len) = (segment.address, segment.bytes.len() as u32);
            self.map(address, len, Protection::ReadWrite);
            let mapped = self.state.memory.readable(address, len).len();
            self.write(address, &segment.bytes[..mapped])
                .expect("what was just mapped is writable");
            if !segment.writable {
                self.map(address, len, Protection::ReadOnly);
            }
        }
    }

    /// Makes a run stop when control reaches any of these addresses, mapped or not.
    pub fn add_gate(&mut self, addresses: Range<u32>) {
        self.state.gates.add(addresses);
        self.state.memory.invalidate_code();
    }

    #[inline]
    pub fn read(&self, address: u32, len: u32) -> Result<&[u8], ExceptionKind> {
        self.state.memory.read(address, len)
    }

    /// As much of a range as can be read, from its start.
    pub fn readable(&self, address: u32, len: u32) -> &[u8] {
        self.state.memory.readable(address, len)
    }

    #[inline]
    pub fn read_long(&self, address: u32) -> Result<u32, ExceptionKind> {
        self.read(address, 4)?;
        Ok(self.state.memory.get(address, 4) as u32)
    }

    /// Writes all of `bytes` or none, as the guest would.
    #[inline]
    pub fn write(&mut self, address: u32, bytes: &[u8]) -> Result<(), ExceptionKind> {
        let len = u32::try_from(bytes.len()).unwrap_or(u32::MAX);
        self.state.memory.open(address, len)?;
        self.state
            .memory
            .opened(address, len)
            .copy_from_slice(bytes);
        Ok(())
    }

    #[inline]
    pub fn write_long(&mut self, address: u32, value: u32) -> Result<(), ExceptionKind> {
        self.write(address, &value.to_le_bytes())
    }

    pub fn push(&mut self, value: u32) -> Result<(), ExceptionKind> {
        self.cpu().push(value)
    }

    /// Marks the contents of memory, the registers and the PSW as what a reset returns to.
    pub fn snapshot(&mut self) {
        self.state.memory.snapshot();
        self.saved = (*self.registers(), self.state.psw);
    }

    /// Returns to the snapshot, in time proportional to the pages written. Protections, gates
    /// and pre-decoded code stay.
    pub fn reset(&mut self) {
        self.state.memory.reset();
        (*self.state.slots.registers_mut(), self.state.psw) = self.saved;
        self.state.gates.called = false;
        self.state.unpredictable_events = 0;
        self.instructions = 0;
    }

    /// The pages written since the snapshot or the last reset, by the guest or the host.
    pub fn written_pages(&self) -> impl Iterator<Item = WrittenPage<'_>> {
        self.state.memory.written_pages()
    }

    /// Pushes the arguments and does a CALLS, so that the procedure's RET ends the run.
    pub fn start_call(&mut self, entry: u32, arguments: &[u32]) -> Result<(), ExceptionKind> {
        self.start_call_from(HOST_RETURN, entry, arguments)
    }

    /// The same, with another address for the RET to go on at.
    pub fn start_call_from(
        &mut self,
        return_to: u32,
        entry: u32,
        arguments: &[u32],
    ) -> Result<(), ExceptionKind> {
        let mut cpu = self.cpu();
        for &argument in arguments.iter().rev() {
            cpu.push(argument)?;
        }
        let list = ArgumentList::Stacked(arguments.len() as u32);
        self.state.slots[PC] = frame::call(&mut cpu, list, entry, return_to)?;
        Ok(())
    }

    /// Does a JSB, so that the subroutine's RSB ends the run.
    pub fn start_subroutine(&mut self, entry: u32) -> Result<(), ExceptionKind> {
        self.push(HOST_RETURN)?;
        self.state.slots[PC] = entry;
        Ok(())
    }

    /// Does a RET, as for a gate that was called.
    pub fn finish_call(&mut self) -> Result<(), ExceptionKind> {
        self.state.slots[PC] = frame::ret(&mut self.cpu())?;
        Ok(())
    }

    /// Does an RSB, as for a gate that JSB reached.
    pub fn finish_subroutine(&mut self) -> Result<(), ExceptionKind> {
        self.state.slots[PC] = self.cpu().pop()?;
        Ok(())
    }

    /// The call frames, innermost first, for as long as each is readable and above the last.
    pub fn frames(&self) -> impl Iterator<Item = Frame> {
        let memory = &self.state.memory;
        std::iter::successors(Frame::at(memory, self.state.slots[FP]), |inner| {
            Frame::at(memory, inner.caller).filter(|outer| outer.address >= inner.end)
        })
    }

    fn cpu(&mut self) -> Cpu<'_> {
        Cpu::new(&mut self.state, None, HOST_RETURN)
    }
}
