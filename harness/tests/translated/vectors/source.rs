//! Writes a vector's instruction as a MACRO subroutine. Data keep their addresses, as numbers.

use vaxeq_vax::isa::{Access, ESCAPE, Opcode, OperandKind, Operation, PC, REGISTER_NAMES};

use super::{Snapshot, Vector, bytes};

pub struct Subroutine {
    pub operation: Operation,
    /// The instruction and an RSB. A branch goes to a jump to the address that the vector expects.
    pub text: String,
    /// The address after the instruction and any CASE table.
    pub next: u32,
}

/// The instruction stream.
struct Stream<'a> {
    address: u32,
    bytes: &'a [u8],
}

impl Subroutine {
    /// The error says why the vector cannot apply to translated code.
    pub fn of(vector: &Vector) -> Result<Self, &'static str> {
        let start = vector.before.r[usize::from(PC)];
        let run = vector
            .before
            .mem
            .iter()
            .find(|(address, _)| *address == start);
        let code = run.map_or(Vec::new(), |(_, hex)| bytes(hex));
        let mut stream = Stream {
            address: start,
            bytes: &code,
        };
        let opcode = stream.opcode();
        let expected = vector.after.as_ref().map(|after| after.r[usize::from(PC)]);
        let steps_r0_or_r1 = |after: &Snapshot| after.r[..2] != vector.before.r[..2];
        if opcode.operation() == Operation::Call
            && vector.after.as_ref().is_some_and(steps_r0_or_r1)
        {
            return Err("a call that steps R0 or R1, which an unknown procedure is not given");
        }
        let text = if vector.exception.as_deref() == Some("reserved_addressing_mode") {
            // The assembler refuses these, so they reach the translator as hand-assembled bytes.
            let bytes: Vec<_> = code.iter().map(u8::to_string).collect();
            format!("\tNOP\n\t.BYTE {}\n\tRSB\n", bytes.join(","))
        } else {
            stream.statements(opcode, expected)?
        };
        Ok(Self {
            operation: opcode.operation(),
            text,
            next: stream.address,
        })
    }
}

impl Stream<'_> {
    fn take(&mut self, size: u32) -> u128 {
        // Zeros at the end need not be listed.
        let (taken, rest) = self.bytes.split_at(self.bytes.len().min(size as usize));
        (self.address, self.bytes) = (self.address + size, rest);
        taken
            .iter()
            .rfold(0, |value, &byte| value << 8 | u128::from(byte))
    }

    fn displacement(&mut self, size: u32) -> i32 {
        let unused = 32 - 8 * size;
        (self.take(size) as i32) << unused >> unused
    }

    fn opcode(&mut self) -> Opcode {
        let code = match self.take(1) as u8 {
            ESCAPE => u16::from_be_bytes([ESCAPE, self.take(1) as u8]),
            code => code.into(),
        };
        Opcode::from_code(code).expect("a known opcode")
    }

    fn statements(
        &mut self,
        opcode: Opcode,
        expected: Option<u32>,
    ) -> Result<String, &'static str> {
        let kinds = opcode.operands();
        let operands: Result<Vec<_>, _> = kinds.iter().map(|&kind| self.operand(kind)).collect();
        let mut text = format!("\t{} {}\n", opcode.mnemonic(), operands?.join(","));
        let is_case = opcode.operation() == Operation::Case;
        if is_case {
            text += &self.case_table(expected);
        }
        text += "\tRSB\n";
        if is_case || kinds.iter().any(|kind| kind.access == Access::Branch) {
            text += &format!("10$:\tJMP @#{}\n20$:\tHALT\n", expected.unwrap_or(0));
        }
        Ok(text)
    }

    fn case_table(&mut self, expected: Option<u32>) -> String {
        let table = self.address;
        let mut text = String::from("1$:");
        // A selector that is out of range goes to the table's end, whatever bytes follow it.
        while !self.bytes.is_empty() && (self.address == table || Some(self.address) != expected) {
            let target = table.wrapping_add_signed(self.displacement(2));
            let label = if Some(target) == expected { 10 } else { 20 };
            text += &format!("\t.WORD {label}$-1$\n");
        }
        text
    }

    fn operand(&mut self, kind: OperandKind) -> Result<String, &'static str> {
        if kind.access == Access::Branch {
            self.take(kind.data.size());
            return Ok("10$".into());
        }
        let specifier = self.take(1) as u8;
        let (mode, number) = (specifier >> 4, specifier & 15);
        let register = REGISTER_NAMES[usize::from(number)];
        Ok(match (mode, number) {
            (0..=3, _) if kind.access != Access::Read => {
                return Err("a literal destination, which SIMH takes for a register");
            }
            (0..=3, _) => format!("S^#^X{specifier:X}"),
            (4, _) => format!("{}[{register}]", self.operand(kind)?),
            (5, _) => register.into(),
            (6, _) => format!("({register})"),
            (7, _) => format!("-({register})"),
            (8, PC) => format!("I^#^X{:X}", self.take(kind.data.size())),
            (8, _) => format!("({register})+"),
            (9, PC) => format!("@#{}", self.take(4)),
            (9, _) => format!("@({register})+"),
            _ => self.displaced(mode, number),
        })
    }

    fn displaced(&mut self, mode: u8, number: u8) -> String {
        let deferred = if mode % 2 == 1 { "@" } else { "" };
        let (width, size) = [("B", 1), ("W", 2), ("L", 4)][usize::from(mode - 10) / 2];
        let displacement = self.displacement(size);
        match number {
            PC => format!(
                "{deferred}L^{}",
                self.address.wrapping_add_signed(displacement)
            ),
            _ => format!(
                "{deferred}{width}^{displacement}({})",
                REGISTER_NAMES[usize::from(number)]
            ),
        }
    }
}
