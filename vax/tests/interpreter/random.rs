//! Random programs, made to run a long way: most of their addresses are good and most of their
//! counts small. The rest fault, and some point into the code.

use fastrand::Rng;
use vaxeq_vax::isa::{Access, DataType, ESCAPE, Opcode, OperandKind, Operation};

/// One writable page of code, then data, in the middle of which is the stack.
pub const CODE: u32 = 0x1000;
pub const DATA: u32 = 0x1200;
pub const END: u32 = 0x1A00;

pub struct Program {
    /// From `CODE` to `END`.
    pub memory: Vec<u8>,
    pub registers: [u32; 16],
    pub psw: u16,
}

/// A seed gives one program. Those of odd seeds lean on common integer instructions, so that
/// their blocks are long and their operations fuse.
pub fn program(seed: u64) -> Program {
    let mut maker = Maker {
        rng: Rng::with_seed(seed),
        code: Vec::new(),
        starts: Vec::new(),
        branches: Vec::new(),
    };
    while maker.code.len() < 400 {
        let opcode = maker.opcode(seed % 2 == 1);
        maker.instruction(opcode);
    }
    maker.instruction(Opcode::BRW);
    maker.aim_branches();
    let mut memory = std::mem::take(&mut maker.code);
    memory.resize((DATA - CODE) as usize, Opcode::NOP.code() as u8);
    while memory.len() < (END - CODE) as usize {
        memory.extend(maker.longword().to_le_bytes());
    }
    let mut registers = std::array::from_fn(|n| {
        if n < 6 {
            maker.longword()
        } else {
            maker.pointer()
        }
    });
    (registers[14], registers[15]) = ((DATA + END) / 2, CODE);
    Program {
        memory,
        registers,
        psw: maker.rng.u16(..) & maker.rng.u16(..) & 0xEF,
    }
}

struct Maker {
    rng: Rng,
    code: Vec<u8>,
    starts: Vec<usize>,
    /// The offset and size of each branch displacement.
    branches: Vec<(usize, usize)>,
}

impl Maker {
    fn opcode(&mut self, common: bool) -> Opcode {
        use Operation::*;
        loop {
            let opcode = self.rng.choice(Opcode::ALL).copied().unwrap();
            let is_integer = !opcode
                .operands()
                .iter()
                .any(|operand| operand.data.is_float());
            let odds = match opcode.operation() {
                Branch | Compare | Test | BitTest | Move if is_integer => 1,
                Add | Subtract | BitClear | Increment | Push | ZeroExtend if is_integer => 2,
                Ret | Rsb | Rei | Case | Privileged | SetPsw | ChangeMode => 12,
                _ if common => 10,
                _ => 2,
            };
            if self.rng.u8(..odds) == 0 {
                return opcode;
            }
        }
    }

    fn instruction(&mut self, opcode: Opcode) {
        self.starts.push(self.code.len());
        if opcode.code() > 0xFF {
            self.code.push(ESCAPE);
        }
        self.code.push(opcode.code() as u8);
        for &kind in opcode.operands() {
            let size = kind.data.size() as usize;
            if kind.access == Access::Branch {
                self.branches.push((self.code.len(), size));
                self.code.resize(self.code.len() + size, 0);
            } else {
                self.specifier(kind);
            }
        }
    }

    fn specifier(&mut self, kind: OperandKind) {
        let is_count = matches!(kind.data, DataType::Byte | DataType::Word);
        match (self.rng.u8(..20), kind.access) {
            (0..=4, Access::Read) => self.code.push(self.rng.u8(..64)),
            (5..=9, Access::Read) if is_count => self.code.push(self.rng.u8(..12)),
            (5, Access::Read) => {
                self.code.push(0x8F);
                for _ in 0..kind.data.size() / 4 {
                    let value = self.longword();
                    self.code.extend(value.to_le_bytes());
                }
            }
            (0..=11, access) if access != Access::Address => {
                let registers = if self.rng.u8(..12) == 0 { 16 } else { 4 };
                self.code.push(0x50 | self.rng.u8(..registers));
            }
            (12, _) => {
                self.code.push(0x40 | self.rng.u8(..8));
                self.reference();
            }
            _ => self.reference(),
        }
    }

    /// Few registers are used, so that one often appears twice in an instruction.
    fn reference(&mut self) {
        let register = self
            .rng
            .choice([6, 7, 7, 8, 8, 9, 9, 10, 10, 14, 14, 1])
            .unwrap();
        let (mode, width) = self
            .rng
            .choice([(6, 0), (7, 0), (8, 0), (8, 0), (10, 1), (12, 2)])
            .unwrap();
        match self.rng.u8(..12) {
            0 | 1 => {
                let address = self.pointer();
                self.code.push(0x9F);
                self.code.extend(address.to_le_bytes());
            }
            choice => {
                let deferred = u8::from(choice == 2 && mode >= 8);
                self.code.push((mode + deferred) << 4 | register);
                self.code
                    .extend(&(4 * self.rng.i32(-8..8)).to_le_bytes()[..width]);
            }
        }
    }

    fn aim_branches(&mut self) {
        for &(at, size) in &self.branches {
            let distances = self
                .starts
                .iter()
                .map(|&start| start as i32 - (at + size) as i32);
            let reach = if size == 1 { -30..100 } else { -512..0 };
            let near: Vec<i32> = distances
                .filter(|distance| reach.contains(distance))
                .collect();
            let distance = self.rng.choice(near).unwrap_or(0);
            self.code[at..at + size].copy_from_slice(&distance.to_le_bytes()[..size]);
        }
    }

    fn pointer(&mut self) -> u32 {
        match self.rng.u8(..24) {
            0 => self.rng.u32(CODE..DATA),
            1 => END - self.rng.u32(..8),
            2 => self.rng.u32(DATA..END),
            _ => self.rng.u32(DATA + 256..END - 256) & !7,
        }
    }

    fn longword(&mut self) -> u32 {
        match self.rng.u8(..8) {
            0..=2 => self.pointer(),
            3 => self
                .rng
                .choice([0, 1, !0, 0x7FFF_FFFF, 0x8000_0000, 0x8000, 0x7F])
                .unwrap(),
            4 => self.rng.u32(..40),
            _ => self.rng.u32(..),
        }
    }
}
