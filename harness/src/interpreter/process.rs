//! Runs a program to its end: serves its host calls, has the library signal its faults and traps,
//! and has it exit as VMS would.

use anyhow::{Context, Result, ensure};
use vaxeq_vax::cpu::{Exception, Machine, Observer, Protection, Stop};
use vaxeq_vax::isa::SP;
use vaxeq_vax::link::Image;
use vaxeq_vax::vms::library;

use super::ending::Ending;
use super::host::{self, Host, Served, Surroundings};
use super::program::{Entry, Program, late_library};
use super::{STACK_SIZE, STACK_TOP, signal, trace};

/// In a status: its message has been shown.
const SHOWN: u32 = 1 << 28;
/// Some code looks a little way above its arguments, where VMS has frames of its own.
const HEADROOM: u32 = 512;

pub struct Process<'a> {
    machine: Machine,
    program: &'a Program,
    host: Host,
    /// In instructions.
    pub limit: u64,
    pub trace: bool,
    pub observer: Option<&'a mut dyn Observer>,
    /// Loaded when a program that was linked without the library turns out to need it.
    late_library: Option<Image>,
}

/// The machine as it was at an exception.
struct Raised {
    exception: Exception,
    registers: [u32; 16],
    psw: u16,
    instructions: u64,
}

impl<'a> Process<'a> {
    pub fn new(program: &'a Program, surroundings: Surroundings) -> Result<Self> {
        let mut machine = Machine::new().context("cannot reserve address space for the VAX")?;
        machine.load(&program.image);
        machine.map(STACK_TOP - STACK_SIZE, STACK_SIZE, Protection::ReadWrite);
        machine.registers_mut()[usize::from(SP)] = STACK_TOP - HEADROOM;
        Ok(Self {
            host: Host::new(&mut machine, &program.image, surroundings),
            machine,
            program,
            limit: u64::MAX,
            trace: false,
            observer: None,
            late_library: None,
        })
    }

    /// Puts junk in the registers and the stack, where a program starts with zeros.
    pub fn litter(&mut self) -> Result<()> {
        const DEPTH: u32 = 1 << 20;
        self.machine.registers_mut()[..12].fill(0xA5A5_A5A5);
        let junk = vec![0xA5; DEPTH as usize];
        Ok(self.machine.write(STACK_TOP - HEADROOM - DEPTH, &junk)?)
    }

    pub fn start(&mut self, entry: Entry, arguments: &[i32]) -> Result<()> {
        let arguments: Vec<u32> = arguments.iter().map(|&argument| argument as u32).collect();
        match entry {
            Entry::Procedure(address) => {
                ensure!(
                    arguments.len() <= 255,
                    "a procedure takes at most 255 arguments"
                );
                (self.machine.start_call(address, &arguments)).with_context(|| {
                    format!("there is no valid entry mask at address {address:08X}")
                })
            }
            Entry::Subroutine(address) => {
                ensure!(
                    arguments.len() <= 12,
                    "a JSB routine takes at most 12 arguments, in R0 to R11"
                );
                self.machine.registers_mut()[..arguments.len()].copy_from_slice(&arguments);
                Ok(self.machine.start_subroutine(address)?)
            }
        }
    }

    /// R0 is the status of a main program, but a mere result of any other routine.
    pub fn run(mut self, is_main: bool) -> Result<Ending> {
        let ending = self.run_and_exit(is_main);
        // What it has written is kept, however it ended.
        let output = self.host.finish();
        let mut ending = ending?;
        ending.output = output.context("cannot write the program's output")?;
        Ok(ending)
    }

    fn run_and_exit(&mut self, is_main: bool) -> Result<Ending> {
        let mut ending = self.run_call()?;
        if ending.returned() {
            let status = if is_main { ending.result() } else { 1 };
            (self.trace, self.limit) = (false, self.limit.saturating_add(ending.instructions));
            ending.then(self.exit(status)?);
        }
        Ok(ending)
    }

    fn exit(&mut self, status: u32) -> Result<Ending> {
        // Without the library there is no exit handler or open file, and success has no message.
        if status % 2 == 1 && !self.program.image.globals.contains_key(library::EXIT) {
            return Ok(self.exited(status, None));
        }
        let exit = self.library_entry(library::EXIT);
        self.machine
            .start_call(exit, &[status])
            .context("the program returned with its stack lost")?;
        self.run_call()
    }

    fn library_entry(&mut self, name: &str) -> u32 {
        if let Some(&address) = self.program.image.globals.get(name) {
            return address;
        }
        let load = || {
            let image = late_library();
            self.machine.load(&image);
            image
        };
        self.late_library.get_or_insert_with(load).globals[name]
    }

    fn run_to_stop(&mut self) -> Stop {
        let left = self.limit.saturating_sub(self.machine.instructions());
        match &mut self.observer {
            Some(observer) => self.machine.run_observed(left, *observer),
            None if self.trace => trace::run(&mut self.machine, self.program, self.limit),
            None => self.machine.run(left),
        }
    }

    fn run_call(&mut self) -> Result<Ending> {
        let mut last = None;
        loop {
            let mut stop = self.run_to_stop();
            if let Stop::Gate { address, .. } = stop {
                let served = match address {
                    host::RESUME => signal::resume(&mut self.machine).map(|()| Served::Continue),
                    _ => self.host.serve(&mut self.machine, address),
                };
                match served {
                    Ok(Served::Continue) => continue,
                    Ok(Served::Exit(status)) => return Ok(self.exited(status, last)),
                    Ok(Served::Breach(breach)) => return Err(breach.into()),
                    Err(kind) => stop = Stop::Exception(Exception { kind, pc: address }),
                }
            }
            let Stop::Exception(exception) = stop else {
                return Ok(Ending::new(&self.machine, self.program, stop));
            };
            let raised = Raised {
                exception,
                registers: *self.machine.registers(),
                psw: self.machine.psw(),
                instructions: self.machine.instructions(),
            };
            let search = self.library_entry(library::RAISE);
            if signal::raise(&mut self.machine, exception.kind, search).is_err() {
                return Ok(self.unhandled(raised));
            }
            last = Some(raised);
        }
    }

    fn exited(&mut self, status: u32, last: Option<Raised>) -> Ending {
        let is_cause = |raised: &Raised| status == signal::condition(raised.exception.kind) | SHOWN;
        match last.filter(is_cause) {
            Some(raised) => self.unhandled(raised),
            None => Ending::exited(&self.machine, self.program, status),
        }
    }

    /// The stack above the exception is still as it was, so its callers can be shown.
    fn unhandled(&mut self, raised: Raised) -> Ending {
        *self.machine.registers_mut() = raised.registers;
        self.machine.set_psw(raised.psw);
        let mut ending = Ending::new(
            &self.machine,
            self.program,
            Stop::Exception(raised.exception),
        );
        ending.instructions = raised.instructions;
        ending
    }
}
