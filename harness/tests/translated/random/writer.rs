//! Writes a random program: its statics, a main routine, and helpers with assorted linkages.
//!
//! R0 to R7 hold data, R8 an index from 0 to 3, R9 a pointer into the shared pool, R10 a pointer
//! into a static array, and R11 a loop counter. A routine calls only later ones, so all end.

use fastrand::Rng;
use vaxeq_vax::isa::DataType;

use super::data::{self, ARRAY_SIZE, POOL, POOL_SIZE, RESULTS, STATICS};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Linkage {
    Procedure,
    Subroutine,
    /// May skip a short branch that follows its call.
    SkipReturn,
    /// Takes a byte that follows its call.
    InlineArgument,
    /// Passes control back once, and then returns.
    Coroutine,
}

pub struct Writer {
    pub rng: Rng,
    pub name: String,
    /// Whether the program may enable arithmetic traps.
    pub traps: bool,
    /// How often, in a hundred, an instruction is floating, decimal or string.
    pub heavy: u32,
    pub text: String,
    pub routines: Vec<Linkage>,
    /// The routine being written.
    pub current: usize,
    /// Statements that may still be written in it.
    pub budget: u32,
    pub labels: u32,
    /// Labels that a branch can reach without changing the depth of the stack.
    pub exits: Vec<String>,
    /// Longwords of data on top of the stack.
    pub pushed: u32,
    /// Whether something other than the routine's return address is on top of the stack.
    pub stack_in_use: bool,
    pub counters: u32,
    pub counting_in_r11: bool,
}

const ALL_SAVED: &str = "R2,R3,R4,R5,R6,R7,R8,R9,R10,R11";

impl Writer {
    pub fn program(mut rng: Rng, name: &str, traps: bool) -> String {
        use Linkage::*;
        let choices = [
            Procedure,
            Procedure,
            Procedure,
            Subroutine,
            Subroutine,
            Subroutine,
            Subroutine,
            SkipReturn,
            InlineArgument,
            Coroutine,
        ];
        let helpers = (0..rng.usize(..4)).map(|_| choices[rng.usize(..choices.len())]);
        let mut writer = Self {
            routines: [Procedure].into_iter().chain(helpers).collect(),
            heavy: [0, 5, 30][rng.usize(..3)],
            rng,
            name: name.into(),
            traps,
            text: format!("\t.PSECT {name}_CODE,EXE,NOWRT\n"),
            current: 0,
            budget: 0,
            labels: 0,
            exits: Vec::new(),
            pushed: 0,
            stack_in_use: false,
            counters: 0,
            counting_in_r11: false,
        };
        writer.main_routine();
        for number in 1..writer.routines.len() {
            writer.current = number;
            writer.helper();
        }
        writer.statics();
        writer.text
    }

    pub fn line(&mut self, statement: impl AsRef<str>) {
        self.text += &format!("\t{}\n", statement.as_ref());
    }

    pub fn new_label(&mut self) -> String {
        self.labels += 1;
        format!("{}$", self.labels)
    }

    pub fn place(&mut self, label: &str) {
        self.text += &format!("{label}:\n");
    }

    pub fn chance(&mut self, percent: u32) -> bool {
        self.rng.u32(..100) < percent
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    /// A name of this program's own.
    pub fn symbol(&self, suffix: impl std::fmt::Display) -> String {
        format!("{}_{suffix}", self.name)
    }

    pub fn routine(&self, number: usize) -> String {
        self.symbol(format!("SUB{number}"))
    }

    fn entry(&mut self, name: &str, registers: &str) {
        let traps = if self.traps {
            self.pick(&["", "", ",IV", ",DV"])
        } else {
            ""
        };
        let mask = format!("{registers}{traps}");
        self.line(format!(
            ".ENTRY {name},^M<{}>",
            mask.trim_start_matches(',')
        ));
    }

    fn set_up_registers(&mut self, with_data: bool) {
        if with_data {
            for register in [0, 2, 4, 6] {
                let address = POOL + 4 * self.rng.u32(..POOL_SIZE / 8);
                self.line(format!("MOVQ @#{address},R{register}"));
            }
        }
        self.line("BICL3 #^C3,4(AP),R8");
        self.line(format!("MOVL #{},R9", POOL + POOL_SIZE / 2));
        self.line(format!("MOVAB {}+16,R10", self.symbol("ARRAY")));
    }

    fn body(&mut self, most: u32) {
        self.budget = self.rng.u32(1..=most);
        let end = self.new_label();
        self.exits = vec![end.clone()];
        while self.budget > 0 {
            self.statement();
        }
        self.place(&end);
    }

    fn main_routine(&mut self) {
        self.entry(&self.name.clone(), ALL_SAVED);
        let with_data = self.chance(75);
        self.set_up_registers(with_data);
        self.body(24);
        if self.chance(30) {
            self.line(format!("MOVPSL @#{}", RESULTS + 64));
        }
        // Registers that are not shown are dead, which gives the translator stores to remove.
        for register in 2..10 {
            if self.chance(60) {
                self.line(format!("MOVL R{register},@#{}", RESULTS + 4 * register));
            }
        }
        self.show_statics();
        self.line("RET");
    }

    fn show_statics(&mut self) {
        let scalars = STATICS.map(|(name, _, data)| (self.symbol(name), data.size()));
        let array = (0..ARRAY_SIZE)
            .step_by(16)
            .map(|at| (format!("{}+{at}", self.symbol("ARRAY")), 16));
        let all: Vec<_> = scalars.into_iter().chain(array).collect();
        for (address, (name, size)) in (RESULTS + 128..).step_by(16).zip(all) {
            let letter = ["B", "W", "L", "Q", "O"][size.ilog2() as usize];
            self.line(format!("MOV{letter} {name},@#{address}"));
        }
    }

    fn helper(&mut self) {
        let (name, linkage) = (self.routine(self.current), self.routines[self.current]);
        if linkage == Linkage::Procedure {
            return self.procedure(&name);
        }
        self.place(&name);
        if linkage == Linkage::InlineArgument {
            self.line("MOVZBL @0(SP),R3");
            self.line("INCL (SP)");
        }
        if linkage == Linkage::Coroutine {
            self.stack_in_use = true;
            self.body(3);
            self.line("JSB @(SP)+");
        }
        self.body(8);
        self.stack_in_use = false;
        if linkage == Linkage::SkipReturn {
            let plain = self.new_label();
            self.branch(&plain);
            self.line("ADDL2 #2,(SP)");
            self.place(&plain);
        }
        self.leave_subroutine();
    }

    /// Returns, jumps to a later subroutine, or falls into the next.
    fn leave_subroutine(&mut self) {
        let later = self.rng.usize(self.current + 1..=self.routines.len());
        if self.routines.get(later) != Some(&Linkage::Subroutine) {
            self.line("RSB");
        } else if later > self.current + 1 {
            self.line(format!("BRW {}", self.routine(later)));
        }
    }

    fn procedure(&mut self, name: &str) {
        if self.chance(60) {
            self.entry(name, ALL_SAVED);
            self.set_up_registers(true);
        } else {
            // It takes and leaves values in registers, against the calling standard.
            let saved: Vec<_> = ALL_SAVED.split(',').filter(|_| self.rng.bool()).collect();
            self.entry(name, &saved.join(","));
        }
        self.body(8);
        self.line("RET");
    }

    fn statics(&mut self) {
        self.line(format!(".PSECT {},NOEXE,WRT,LONG", self.symbol("DATA")));
        for counter in 0..self.counters {
            self.place(&self.symbol(format!("COUNT{counter}")));
            self.line(".LONG 0");
        }
        for (name, directive, data) in STATICS {
            let value = data::constant(&mut self.rng, data);
            self.place(&self.symbol(name));
            self.line(format!("{directive} {value}"));
        }
        if self.chance(30) {
            self.text += &format!("{} = .-{}\n", self.symbol("SIZE"), self.symbol("B"));
        }
        let (directive, data) = self.pick(&[
            (".BYTE", DataType::Byte),
            (".WORD", DataType::Word),
            (".LONG", DataType::Long),
        ]);
        let items = (0..ARRAY_SIZE / data.size()).map(|_| data::constant(&mut self.rng, data));
        let items = items.collect::<Vec<_>>().join(",");
        self.place(&self.symbol("ARRAY"));
        self.line(format!("{directive} {items}"));
    }
}
