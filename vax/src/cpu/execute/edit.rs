//! EDITPC: an interpreter for its pattern operators.

use super::Arguments;
use super::packed::{Packed, note_overlap, trap_overflow};
use crate::cpu::exception::{ExceptionKind::ReservedOperand, Outcome};
use crate::cpu::state::Cpu;

const END: u8 = 0x00;
const END_FLOAT: u8 = 0x01;
const CLEAR_SIGNIFICANCE: u8 = 0x02;
const SET_SIGNIFICANCE: u8 = 0x03;
const STORE_SIGN: u8 = 0x04;
const LOAD_FILL: u8 = 0x40;
const LOAD_SIGN: u8 = 0x41;
const LOAD_PLUS: u8 = 0x42;
const LOAD_MINUS: u8 = 0x43;
const INSERT: u8 = 0x44;
const BLANK_ZERO: u8 = 0x45;
const REPLACE_SIGN: u8 = 0x46;
const ADJUST_INPUT: u8 = 0x47;
// These three have a repeat count in their low nibble.
const FILL: u8 = 0x80;
const MOVE: u8 = 0x90;
const FLOAT: u8 = 0xA0;

struct Editor<'a, 'b> {
    cpu: &'a mut Cpu<'b>,
    source: Packed,
    /// The digits of the source that are yet to be used, and the zeros to supply before them.
    digits_left: u32,
    zeros_left: u32,
    pattern: u32,
    start: u32,
    to: u32,
    fill: u8,
    sign: u8,
    negative: bool,
    all_zero: bool,
    overflow: bool,
    significant: bool,
}

pub fn edit(cpu: &mut Cpu, &[len, from, pattern, to, ..]: &Arguments) -> Outcome {
    let source = Packed::new(cpu, len, from)?;
    let number = source.load(cpu)?;
    let mut editor = Editor {
        cpu,
        source,
        digits_left: source.digits,
        zeros_left: 0,
        pattern,
        start: to,
        to,
        fill: b' ',
        sign: if number.negative { b'-' } else { b' ' },
        negative: number.negative,
        all_zero: true,
        overflow: false,
        significant: false,
    };
    editor.run()?;
    let Editor { cpu, all_zero, .. } = editor;
    let negative = editor.negative && !all_zero;
    let psw = &mut cpu.state.psw;
    psw.set_codes(negative, all_zero, editor.overflow, editor.significant);
    cpu.set_registers([source.digits, from, 0, editor.pattern - 1, 0, editor.to]);
    note_overlap(cpu, source.range(), (to, editor.to - to));
    note_overlap(
        cpu,
        (pattern, editor.pattern - pattern),
        (to, editor.to - to),
    );
    trap_overflow(cpu)
}

impl Editor<'_, '_> {
    #[inline(always)]
    fn run(&mut self) -> Outcome {
        loop {
            match self.pattern_byte()? {
                END if self.digits_left + self.zeros_left == 0 => return Ok(()),
                END_FLOAT => self.end_float()?,
                CLEAR_SIGNIFICANCE => self.significant = false,
                SET_SIGNIFICANCE => self.significant = true,
                STORE_SIGN => self.put(self.sign)?,
                operator @ LOAD_FILL..=ADJUST_INPUT => {
                    let operand = self.pattern_byte()?;
                    self.with_operand(operator, operand)?;
                }
                operator if operator & 15 != 0 && (FILL..=FLOAT).contains(&(operator & !15)) => {
                    (0..operator & 15).try_for_each(|_| self.repeatable(operator & !15))?;
                }
                _ => return Err(ReservedOperand),
            }
        }
    }

    #[inline(always)]
    fn with_operand(&mut self, operator: u8, operand: u8) -> Outcome {
        match operator {
            LOAD_FILL => self.fill = operand,
            LOAD_SIGN => self.sign = operand,
            LOAD_PLUS if !self.negative => self.sign = operand,
            LOAD_MINUS if self.negative => self.sign = operand,
            INSERT => self.put_if_significant(operand)?,
            BLANK_ZERO => self.fill_back_if_zero(operand, operand)?,
            REPLACE_SIGN => self.fill_back_if_zero(operand, 1)?,
            ADJUST_INPUT => self.adjust_input(operand.into())?,
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    fn repeatable(&mut self, operator: u8) -> Outcome {
        if operator == FILL {
            return self.put(self.fill);
        }
        let digit = self.next_digit()?;
        // Once there is significance, EO$FLOAT no longer notices that the source is not zero.
        if digit != 0 && (operator == MOVE || !self.significant) {
            if operator == FLOAT {
                self.end_float()?;
            }
            (self.significant, self.all_zero) = (true, false);
        }

        self.put_if_significant(b'0' + digit)
    }

    #[inline(always)]
    fn pattern_byte(&mut self) -> Outcome<u8> {
        let byte = self.cpu.read_byte(self.pattern)?;
        self.pattern += 1;
        Ok(byte)
    }

    #[inline(always)]
    fn next_digit(&mut self) -> Outcome<u8> {
        if self.zeros_left > 0 {
            self.zeros_left -= 1;
            return Ok(0);
        }
        self.digits_left = self.digits_left.checked_sub(1).ok_or(ReservedOperand)?;
        let nibbles_after = self.digits_left + 1;
        let address = self.source.address + self.source.digits / 2 - nibbles_after / 2;
        Ok((self.cpu.state.memory.get(address, 1) as u8) >> (nibbles_after % 2 * 4) & 15)
    }

    #[inline(always)]
    fn put(&mut self, byte: u8) -> Outcome {
        self.cpu.write(self.to, 1, byte.into())?;
        self.to += 1;
        Ok(())
    }

    #[inline(always)]
    fn put_if_significant(&mut self, byte: u8) -> Outcome {
        self.put(if self.significant { byte } else { self.fill })
    }

    #[inline(always)]
    fn end_float(&mut self) -> Outcome {
        if !std::mem::replace(&mut self.significant, true) {
            self.put(self.sign)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn fill_back_if_zero(&mut self, back: u8, count: u8) -> Outcome {
        if back == 0 || u32::from(back) > self.to - self.start {
            self.cpu
                .unpredictable("an EDITPC pattern reaches back outside its result");
        }
        if self.all_zero {
            let from = self.to.wrapping_sub(back.into());
            self.cpu.will_write(from, count.into())?;
            let memory = &mut self.cpu.state.memory;
            memory.opened(from, count.into()).fill(self.fill);
        }
        Ok(())
    }

    #[inline(always)]
    fn adjust_input(&mut self, count: u32) -> Outcome {
        if !(1..=31).contains(&count) {
            self.cpu
                .unpredictable("an EDITPC pattern adjusts its input to an impossible length");
            return Err(ReservedOperand);
        }
        self.zeros_left = 0;
        while self.digits_left > count {
            if self.next_digit()? != 0 {
                (self.overflow, self.significant, self.all_zero) = (true, true, false);
            }
        }
        self.zeros_left = count - self.digits_left;
        Ok(())
    }
}
