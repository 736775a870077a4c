//! Runs a program to its end: serves its host calls, has the library signal its faults and traps,
//! and has it exit as VMS would.

use anyhow::{Context, Result, ensure};
use vaxeq_vax::cpu::{Exception, ExceptionKind, Machine, Observer, Protection, Stop};
use vaxeq_vax::isa::{FP, PC, SP};
use vaxeq_vax::link::Image;
use vaxeq_vax::starlet::system_symbol;
use vaxeq_vax::vms::library;

use super::ending::Ending;
use super::host::{self, Host, Served, Surroundings};
use super::program::{Entry, Program, late_library};
use super::{STACK_SIZE, STACK_TOP, trace};

/// In a PSL: the current and previous modes.
const USER_MODE: u32 = 0x03C0_0000;
/// In a status: its message has been shown.
const SHOWN: u32 = 1 << 28;
/// The longwords that are pushed for an exception, of which the last two are its PC and PSL.
const SIGNAL_BLOCK: usize = 6;
/// The stack that the library needs to show a condition's message.
const ROOM_TO_SIGNAL: u32 = 8 << 10;
/// In a call frame.
const SAVED_PC: u32 = 16;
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
        let mut ending = self.run_call()?;
        if ending.returned() {
            let status = if is_main { ending.result() } else { 1 };
            (self.trace, self.limit) = (false, self.limit.saturating_add(ending.instructions));
            ending.then(self.exit(status)?);
        }
        ending.output = self
            .host
            .finish()
            .context("cannot write the program's output")?;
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

    fn run_call(&mut self) -> Result<Ending> {
        let mut last = None;
        loop {
            let left = self.limit.saturating_sub(self.machine.instructions());
            let mut stop = match &mut self.observer {
                Some(observer) => self.machine.run_observed(left, *observer),
                None if self.trace => trace::run(&mut self.machine, self.program, self.limit),
                None => self.machine.run(left),
            };
            if let Stop::Gate { address, .. } = stop {
                let served = match address {
                    host::RESUME => self.resume().map(|()| Served::Continue),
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
            if self.raise(exception.kind).is_err() {
                return Ok(self.unhandled(raised));
            }
            last = Some(raised);
        }
    }

    /// Pushes the signal array, and calls the library so that it returns to [`Self::resume`].
    fn raise(&mut self, kind: ExceptionKind) -> Result<(), ExceptionKind> {
        let raise = self.library_entry(library::RAISE);
        let machine = &mut self.machine;
        let [frame, stack, pc] =
            [FP, SP, PC].map(|register| machine.registers()[usize::from(register)]);
        machine.read_long(stack.wrapping_sub(ROOM_TO_SIGNAL))?;
        let mut array = signal(kind);
        array.extend([pc, USER_MODE | u32::from(machine.psw())]);
        array.insert(0, array.len() as u32);
        let start = stack.wrapping_sub(4 * array.len() as u32);
        let block = array.into_iter().rev().chain(std::iter::repeat(0));
        block
            .take(SIGNAL_BLOCK)
            .try_for_each(|longword| machine.push(longword))?;
        machine.set_psw(0);
        machine.start_call(raise, &[start, frame, 0])?;
        machine.write_long(
            machine.registers()[usize::from(FP)] + SAVED_PC,
            host::RESUME,
        )
    }

    /// Goes on at the signal array's PC and PSL, which a handler may have changed.
    fn resume(&mut self) -> Result<(), ExceptionKind> {
        let machine = &mut self.machine;
        let end = machine.registers()[usize::from(SP)].wrapping_add(4 * SIGNAL_BLOCK as u32);
        let (pc, psl) = (
            machine.read_long(end.wrapping_sub(8))?,
            machine.read_long(end.wrapping_sub(4))?,
        );
        machine.registers_mut()[usize::from(SP)] = end;
        machine.registers_mut()[usize::from(PC)] = pc;
        machine.set_psw(psl as u16 & 0xFF);
        Ok(())
    }

    fn exited(&mut self, status: u32, last: Option<Raised>) -> Ending {
        match last.filter(|raised| status == signal(raised.exception.kind)[0] | SHOWN) {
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

/// The condition value of an exception, and its arguments.
fn signal(kind: ExceptionKind) -> Vec<u32> {
    use ExceptionKind::*;
    let (name, arguments) = match kind {
        AccessViolation { address, write } => ("SS$_ACCVIO", vec![u32::from(write) << 2, address]),
        ChangeMode { mode: 3, code } => ("SS$_CMODUSER", vec![code as u32]),
        ChangeMode { code, .. } => ("SS$_CMODSUPR", vec![code as u32]),
        ReservedOperand => ("SS$_ROPRAND", vec![]),
        ReservedAddressingMode => ("SS$_RADRMOD", vec![]),
        PrivilegedInstruction => ("SS$_OPCDEC", vec![]),
        CustomerInstruction => ("SS$_OPCCUS", vec![]),
        Breakpoint => ("SS$_BREAK", vec![]),
        Trace => ("SS$_TBIT", vec![]),
        IntegerOverflow => ("SS$_INTOVF", vec![]),
        IntegerDivideByZero => ("SS$_INTDIV", vec![]),
        DecimalOverflow => ("SS$_DECOVF", vec![]),
        DecimalDivideByZero => ("SS$_FLTDIV", vec![]),
        SubscriptRange => ("SS$_SUBRNG", vec![]),
        FloatingOverflow => ("SS$_FLTOVF_F", vec![]),
        FloatingUnderflow => ("SS$_FLTUND_F", vec![]),
        FloatingDivideByZero => ("SS$_FLTDIV_F", vec![]),
    };
    system_symbol(name).into_iter().chain(arguments).collect()
}
