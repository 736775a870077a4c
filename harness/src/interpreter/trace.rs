//! `--trace`: a line for each instruction, with its source and what it changed.

use std::fmt::Write as _;
use std::io::{self, BufWriter, Write as _};

use vaxeq_vax::cpu::{self, Machine, Observer, Stop, psw};
use vaxeq_vax::isa::{PC, REGISTER_NAMES};

use super::program::Program;

/// The most bytes of one write that are shown.
const MAX_BYTES: u32 = 16;

const PSW_BITS: [(u16, &str); 8] = [
    (psw::N, "N"),
    (psw::Z, "Z"),
    (psw::V, "V"),
    (psw::C, "C"),
    (psw::T, "+T"),
    (psw::IV, "+IV"),
    (psw::FU, "+FU"),
    (psw::DV, "+DV"),
];

/// What one instruction did beyond the registers.
#[derive(Default)]
struct Effects {
    /// Each an address and a length.
    writes: Vec<(u32, u32)>,
    unpredictable: Option<&'static str>,
}

impl Observer for Effects {
    fn write(&mut self, _: u32, address: u32, len: u32) {
        match self.writes.last_mut() {
            Some(last) if *last == (address, len) => {}
            Some((start, so_far)) if start.wrapping_add(*so_far) == address => *so_far += len,
            _ => self.writes.push((address, len)),
        }
    }

    fn unpredictable(&mut self, _: u32, what: &'static str) {
        self.unpredictable = Some(what);
    }
}

/// Runs to the end, or until nobody is reading the trace and so quietly from there.
pub fn run(machine: &mut Machine, program: &Program, limit: u64) -> Stop {
    let mut out = BufWriter::new(io::stderr().lock());
    while machine.instructions() < limit {
        let (registers, psw, count) = (*machine.registers(), machine.psw(), machine.instructions());
        let instruction = describe(machine, program, registers[usize::from(PC)]);
        let mut effects = Effects::default();
        let stop = machine.run_observed(1, &mut effects);
        if machine.instructions() == count {
            effects.writes.clear();
        }
        let changes =
            register_changes(machine, &registers, psw) + &effects.describe(machine, program);
        let written = writeln!(out, "{}", format!("{instruction:<60}{changes}").trim_end());
        if stop != Stop::Limit {
            return stop;
        }
        if written.is_err() {
            break;
        }
    }
    machine.run(limit - machine.instructions())
}

fn describe(machine: &Machine, program: &Program, pc: u32) -> String {
    if let Some(source) = program.source_line(pc) {
        return format!("{pc:08X}  {}:{}  {}", source.file, source.line, source.text);
    }
    let text = cpu::decode(pc, machine.readable(pc, cpu::PAGE_SIZE))
        .map_or_else(|_| "?".to_owned(), |instruction| instruction.to_string());
    format!("{pc:08X}  {}  {text}", program.name(pc))
}

fn register_changes(machine: &Machine, before: &[u32; 16], psw_before: u16) -> String {
    let mut text = String::new();
    for (n, value) in machine.registers()[..usize::from(PC)].iter().enumerate() {
        if *value != before[n] {
            let _ = write!(text, " {}={value:08X}", REGISTER_NAMES[n]);
        }
    }
    if machine.psw() != psw_before {
        text += " PSW=";
        for (bit, name) in PSW_BITS {
            text += match machine.psw() & bit {
                0 if bit < psw::T => "-",
                0 => "",
                _ => name,
            };
        }
    }
    text
}

impl Effects {
    /// A write of up to a longword shows as a number, and a longer one as its bytes in order.
    fn describe(&self, machine: &Machine, program: &Program) -> String {
        let mut text = String::new();
        for &(address, len) in &self.writes {
            let mut bytes = machine.readable(address, len.min(MAX_BYTES)).to_vec();
            let name = program.name(address);
            let _ = if matches!(len, 1 | 2 | 4) {
                bytes.reverse();
                write!(text, " [{name}]={}", hex::encode_upper(bytes))
            } else {
                let more = if len > MAX_BYTES { "..." } else { "" };
                write!(text, " [{name}:{len}]={}{more}", hex::encode_upper(bytes))
            };
        }
        if let Some(what) = self.unpredictable {
            let _ = write!(text, " UNPREDICTABLE: {what}");
        }
        text
    }
}
