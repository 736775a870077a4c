//! The control flow of a random program: branches, loops, CASE, the stack and calls.

use vaxeq_vax::isa::DataType;

use super::data::{ARGUMENT_COUNT, ARGUMENTS};
use super::writer::{Linkage, Writer};

const CONDITIONS: [&str; 12] = [
    "BEQL", "BNEQ", "BGTR", "BLEQ", "BGEQ", "BLSS", "BGTRU", "BLEQU", "BGEQU", "BLSSU", "BVC",
    "BVS",
];
const BIT_BRANCHES: [&str; 8] = [
    "BBS", "BBC", "BBSS", "BBCS", "BBSC", "BBCC", "BBSSI", "BBCCI",
];

impl Writer {
    pub fn statement(&mut self) {
        self.budget = self.budget.saturating_sub(1);
        match self.rng.u32(..100) {
            _ if self.budget == 0 => self.instruction(),
            0..12 => self.conditional(),
            12..18 => self.repetition(),
            18..23 => self.early_exit(),
            23..25 => self.case(),
            25..29 => self.with_pushed_data(),
            29..41 => self.call(),
            _ => self.instruction(),
        }
    }

    fn block(&mut self) {
        for _ in 0..self.rng.u32(1..=3) {
            self.statement();
        }
    }

    fn block_with_exits(&mut self, exits: &[&String]) {
        let outer = self.exits.len();
        self.exits.extend(exits.iter().copied().cloned());
        self.block();
        self.exits.truncate(outer);
    }

    /// A conditional branch, often on flags that some earlier statement left.
    pub fn branch(&mut self, target: &str) {
        let statement = match self.rng.u32(..10) {
            0 => format!(
                "{} {},",
                self.pick(&["BLBS", "BLBC"]),
                self.source(DataType::Long)
            ),
            1 => format!(
                "{} {},{},",
                self.pick(&BIT_BRANCHES),
                self.position(),
                self.field_base()
            ),
            kind => {
                if kind < 6 {
                    self.comparison();
                }
                format!("{} ", self.pick(&CONDITIONS))
            }
        };
        self.line(statement + target);
    }

    fn far_branch(&mut self, target: &str) {
        let over = self.new_label();
        self.branch(&over);
        self.line(format!("BRW {target}"));
        self.place(&over);
    }

    fn conditional(&mut self) {
        let (otherwise, end) = (self.new_label(), self.new_label());
        match self.chance(70) {
            true => self.branch(&otherwise),
            false => self.far_branch(&otherwise),
        }
        self.block_with_exits(&[&otherwise, &end]);
        let has_else = self.chance(40);
        if has_else {
            self.line(format!("BRW {end}"));
        }
        self.place(&otherwise);
        if has_else {
            self.block();
        }
        self.place(&end);
    }

    fn early_exit(&mut self) {
        if self.exits.is_empty() || self.chance(15) {
            let over = self.new_label();
            self.branch(&over);
            let in_subroutine = self.routines[self.current] != Linkage::Procedure;
            let by_rsb = in_subroutine && !self.stack_in_use && self.chance(80);
            self.line(if by_rsb { "RSB" } else { "RET" });
            self.place(&over);
        } else {
            let target = self.exits[self.rng.usize(..self.exits.len())].clone();
            self.far_branch(&target);
        }
    }

    fn repetition(&mut self) {
        let in_r11 = self.current == 0 && !self.counting_in_r11;
        let counter = if in_r11 {
            self.counting_in_r11 = true;
            "R11".into()
        } else {
            self.counters += 1;
            self.symbol(format!("COUNT{}", self.counters - 1))
        };
        let [top, test, end] = [(); 3].map(|()| self.new_label());
        let times = self.rng.u32(1..5);
        let (start, step) = match self.rng.u32(..6) {
            0 => (times, format!("SOBGTR {counter},")),
            1 => (times, format!("SOBGEQ {counter},")),
            2 => (
                0,
                format!("{} #{times},{counter},", self.pick(&["AOBLSS", "AOBLEQ"])),
            ),
            3 => (times, format!("DECL {counter}\n\tBGTR ")),
            4 => (
                0,
                format!("ACB{} #{times},#2,{counter},", self.pick(&["B", "W", "L"])),
            ),
            _ => (
                times,
                format!("ACB{} #0,#-1,{counter},", self.pick(&["B", "W", "L"])),
            ),
        };
        self.line(format!("MOVL #{start},{counter}"));
        match self.rng.u32(..8) {
            0 | 1 => self.line(format!("BRW {test}")),
            2 => self.far_branch(&test), // a loop with two ways in
            _ => {}
        }
        self.place(&top);
        self.block_with_exits(&[&test, &end]);
        self.place(&test);
        self.line(step + &top);
        self.place(&end);
        self.counting_in_r11 &= !in_r11;
    }

    fn case(&mut self) {
        let (letter, data) = self.pick(&[
            ("B", DataType::Byte),
            ("W", DataType::Word),
            ("L", DataType::Long),
        ]);
        let selector = if self.chance(60) {
            "R8".into()
        } else {
            self.source(data)
        };
        let (table, end) = (self.new_label(), self.new_label());
        let arms: Vec<_> = (0..self.rng.usize(1..4))
            .map(|_| self.new_label())
            .collect();
        let (base, limit) = (self.rng.i32(-1..2), self.rng.u32(..4));
        self.line(format!("CASE{letter} {selector},#{base},#{limit}"));
        self.place(&table);
        for _ in 0..=limit {
            let target = arms.get(self.rng.usize(..=arms.len())).unwrap_or(&end);
            self.line(format!(".WORD {target}-{table}"));
        }
        for arm in &arms {
            if self.chance(60) {
                self.instruction();
            }
            if self.chance(70) {
                self.line(format!("BRW {end}"));
            }
            self.place(arm);
            self.block_with_exits(&[&end]);
        }
        self.place(&end);
    }

    /// A block that runs with something on the stack, and so cannot branch out.
    fn sealed_block(&mut self, pushed: u32) {
        let exits = std::mem::take(&mut self.exits);
        let outer = (self.pushed, self.stack_in_use);
        (self.pushed, self.stack_in_use) = (pushed, true);
        self.block();
        (self.pushed, self.stack_in_use) = outer;
        self.exits = exits;
    }

    fn with_pushed_data(&mut self) {
        if self.chance(30) {
            let mask = self.rng.u32(1..256);
            self.line(format!("PUSHR #{mask}"));
            self.sealed_block(self.pushed + mask.count_ones());
            return self.line(format!("POPR #{mask}"));
        }
        let value = self.source(DataType::Long);
        self.line(format!("PUSHL {value}"));
        self.sealed_block(self.pushed + 1);
        let register = self.rng.u32(..8);
        match self.rng.u32(..4) {
            0 => self.line("ADDL2 #4,SP"),
            1 => self.line(format!("ADDL2 (SP)+,R{register}")),
            _ => self.line(format!("POPL R{register}")),
        }
    }

    fn call(&mut self) {
        if self.current + 1 == self.routines.len() {
            return self.instruction();
        }
        let callee = self.rng.usize(self.current + 1..self.routines.len());
        let (name, linkage) = (self.routine(callee), self.routines[callee]);
        if linkage == Linkage::Procedure {
            return self.call_procedure(&name);
        }
        let opcode = self.pick(&["BSBW", "JSB"]);
        self.line(format!("{opcode} {name}"));
        match linkage {
            Linkage::SkipReturn => {
                let over = self.new_label();
                self.line(format!("BRB {over}"));
                self.instruction();
                self.place(&over);
            }
            Linkage::InlineArgument => {
                let argument = self.rng.u8(..);
                self.line(format!(".BYTE {argument}"));
            }
            Linkage::Coroutine => {
                self.sealed_block(0);
                self.line("JSB @(SP)+");
            }
            Linkage::Procedure | Linkage::Subroutine => {}
        }
    }

    fn call_procedure(&mut self, name: &str) {
        match self.rng.u32(..10) {
            0 => self.line(format!("CALLG (AP),{name}")),
            1 => self.line(format!("CALLG @#{ARGUMENTS},{name}")),
            _ => {
                for _ in 0..ARGUMENT_COUNT {
                    let argument = self.source(DataType::Long);
                    self.line(format!("PUSHL {argument}"));
                    self.pushed += 1;
                }
                self.pushed -= ARGUMENT_COUNT;
                self.line(format!("CALLS #{ARGUMENT_COUNT},{name}"));
            }
        }
    }
}
