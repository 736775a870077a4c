//! Tests of the interpreter beyond single instructions.

mod exceptions;
mod host;
mod paths;
mod programs;
mod random;

use vaxeq_vax::cpu::{Machine, Protection, Stop};
use vaxeq_vax::link::{self, Image};
use vaxeq_vax::{asm, isa};

/// The top of the stack. The page above it is not mapped.
const STACK: u32 = 0x7000_0000;

/// A module, loaded into a machine that has a stack and a snapshot.
struct Loaded {
    machine: Machine,
    image: Image,
}

impl Loaded {
    fn new(source: impl AsRef<[u8]>) -> Self {
        let assembly = asm::assemble("test.mar", source.as_ref(), &asm::Options::default());
        let module = assembly.unwrap_or_else(|report| panic!("{report}")).module;
        let image = link::link(&[&module], &link::Options::default()).unwrap();
        let mut machine = Machine::new().unwrap();
        machine.load(&image);
        machine.map(STACK - 0x10_0000, 0x10_0000, Protection::ReadWrite);
        machine.registers_mut()[usize::from(isa::SP)] = STACK;
        machine.snapshot();
        Self { machine, image }
    }

    /// A procedure `MAIN` with this body, in which `;` stands for a new line. Its psect is writable.
    fn procedure(body: &str) -> Self {
        Self::new(format!(
            ".ENTRY MAIN,0\n{}\n.END\n",
            body.replace(';', "\n")
        ))
    }

    fn at(&self, global: &str) -> u32 {
        self.image.globals[global]
    }

    fn start(&mut self, entry: &str) {
        self.machine.reset();
        self.machine.start_call(self.at(entry), &[]).unwrap();
    }

    fn call(&mut self, entry: &str) -> Stop {
        self.start(entry);
        self.machine.run(1 << 32)
    }

    fn r(&self, register: usize) -> u32 {
        self.machine.registers()[register]
    }
}
