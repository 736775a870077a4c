//! The straight-line instructions of a random program, and their operands.

use vaxeq_vax::isa::{Access, DataType, Opcode, OperandKind, Operation};

use super::data::{self, ARGUMENT_COUNT, PACKED, POINTERS, POOL, POOL_SIZE, STATICS};
use super::writer::Writer;

/// Any operands of the right types will do for these.
const UNCONSTRAINED: [Operation; 25] = {
    use Operation::*;
    [
        Add,
        AddWithCarry,
        BitClear,
        BitSet,
        BitTest,
        Clear,
        Compare,
        Complement,
        Convert,
        ConvertRounded,
        Decrement,
        Divide,
        ExtendedDivide,
        ExtendedModulus,
        ExtendedMultiply,
        Increment,
        Move,
        Multiply,
        Negate,
        Rotate,
        Subtract,
        SubtractWithCarry,
        Test,
        Xor,
        ZeroExtend,
    ]
};

/// Instructions whose operands need care. [`Writer::fill`] says what each lower-case word becomes.
const LIGHT: [&str; 18] = [
    "ASHL count,long,result",
    "ASHL count,long,result",
    "ASHQ count,quad,quad_result",
    "ROTL count,long,result",
    "EXTV position,size,base,result",
    "EXTZV position,size,base,result",
    "INSV long,position,size,base",
    "CMPV position,size,base,long",
    "CMPZV position,size,base,long",
    "FFS position,size,base,result",
    "FFC position,size,base,result",
    "MOVAB sum,result",
    "MOVAL sum,result",
    "INDEX R8,#0,#3,long,long,result",
    "BICL3 #^C3,long,R8",
    "BISPSW flags",
    "BICPSW flags",
    "MOVPSL result",
];

const HEAVY: [&str; 25] = [
    "MOVC3 length,text,text",
    "MOVC5 length,text,byte,length,text",
    "CMPC3 length,text,text",
    "CMPC5 length,text,byte,length,text",
    "LOCC byte,length,text",
    "SKPC byte,length,text",
    "MATCHC R8,text,length,text",
    "SCANC length,text,table,byte",
    "SPANC length,text,table,byte",
    "MOVTC length,text,byte,table,length,text",
    "CRC table,long,length,text",
    "ADDP4 packed,packed",
    "ADDP6 packed,packed,packed",
    "SUBP4 packed,packed",
    "SUBP6 packed,packed,packed",
    "MULP packed,packed,packed",
    "DIVP packed,packed,packed",
    "ASHP count,packed,#5,packed",
    "CMPP4 packed,packed",
    "CVTLP long,packed",
    "CVTPL packed,result",
    "CVTPS packed,length,text",
    "POLYF #0.75,R8,table",
    "POLYD #-1.3,R8,table",
    "POLYG #0.1,R8,table",
];

impl Writer {
    pub fn instruction(&mut self) {
        let heavy = self.chance(self.heavy);
        if !self.chance(if heavy { 50 } else { 22 }) {
            return self.unconstrained(heavy, &UNCONSTRAINED);
        }
        let template = self.pick(if heavy { &HEAVY[..] } else { &LIGHT[..] });
        let (mnemonic, operands) = template.split_once(' ').unwrap();
        // Decimal strings must not overlap.
        let mut strings = PACKED.to_vec();
        self.rng.shuffle(&mut strings);
        let operands: Vec<_> = operands
            .split(',')
            .map(|word| self.fill(word, &mut strings))
            .collect();
        self.line(format!("{mnemonic} {}", operands.join(",")));
    }

    pub fn comparison(&mut self) {
        let floating = self.chance(self.heavy);
        self.unconstrained(
            floating,
            &[Operation::Compare, Operation::Test, Operation::BitTest],
        );
    }

    fn unconstrained(&mut self, floating: bool, operations: &[Operation]) {
        let opcode = loop {
            let opcode = self.pick(Opcode::ALL);
            let has_floats = opcode.operands().iter().any(|kind| kind.data.is_float());
            if has_floats == floating && operations.contains(&opcode.operation()) {
                break opcode;
            }
        };
        let mut operands: Vec<_> = opcode
            .operands()
            .iter()
            .map(|&kind| self.operand(kind))
            .collect();
        // Too many divisions by zero would end too many runs early.
        let divides = matches!(
            opcode.operation(),
            Operation::Divide | Operation::ExtendedDivide
        );
        if divides && !floating && self.chance(85) {
            operands[0] = format!("#{}", self.pick(&[-1, -7, 1, 2, 3, 10, 16, 127]));
        }
        self.line(format!("{} {}", opcode.mnemonic(), operands.join(",")));
    }

    fn fill(&mut self, word: &str, strings: &mut Vec<(u32, u32)>) -> String {
        match word {
            "byte" => self.source(DataType::Byte),
            "long" => self.source(DataType::Long),
            "quad" => self.source(DataType::Quad),
            "result" => self.place_of(DataType::Long),
            "quad_result" => self.place_of(DataType::Quad),
            "count" if self.chance(25) => self.source(DataType::Byte),
            "count" => format!("#{}", self.rng.i32(-36..36)),
            "position" => self.position(),
            "size" | "length" if self.chance(20) => "R8".into(),
            "size" => format!("#{}", self.rng.u32(..=32)),
            "length" => format!("#{}", self.rng.u32(..32)),
            "base" => self.field_base(),
            "sum" => format!(
                "{}(R{})[R{}]",
                self.rng.i32(-200..200),
                self.rng.u32(..8),
                self.rng.u32(..9)
            ),
            "flags" if self.traps && self.chance(40) => format!("#{}", self.rng.u32(..256) & !0x10),
            "flags" => format!("#{}", self.rng.u32(..16)),
            "text" => format!("@#{}", POOL + POOL_SIZE / 2 + self.rng.u32(..48)),
            "table" => format!("@#{POOL}"),
            "packed" => strings
                .pop()
                .map(|(at, digits)| format!("#{digits},@#{at}"))
                .unwrap(),
            literal => literal.into(),
        }
    }

    pub fn position(&mut self) -> String {
        match self.chance(25) {
            true => "R8".into(),
            false => format!("#{}", self.rng.u32(..32)),
        }
    }

    /// A field may spill into the next register or longword.
    pub fn field_base(&mut self) -> String {
        match self.rng.u32(..4) {
            0 => self.symbol(self.pick_static(DataType::Quad)),
            1 => format!("{}(R9)", self.rng.i32(-32..32)),
            _ => format!("R{}", self.rng.u32(..7)),
        }
    }

    fn operand(&mut self, kind: OperandKind) -> String {
        match kind.access {
            Access::Read => self.source(kind.data),
            _ => self.place_of(kind.data),
        }
    }

    pub fn source(&mut self, data: DataType) -> String {
        match self.rng.u32(..100) {
            0..25 => format!("#{}", data::constant(&mut self.rng, data)),
            25..32 if data.size() <= 4 && !data.is_float() => {
                format!("{}(AP)", 4 * self.rng.u32(1..=ARGUMENT_COUNT))
            }
            _ => self.place_of(data),
        }
    }

    fn pick_static(&self, data: DataType) -> &'static str {
        STATICS.iter().find(|entry| entry.2 == data).unwrap().0
    }

    /// An operand that can be read or written.
    fn place_of(&mut self, data: DataType) -> String {
        let size = data.size();
        // Random bits as floating point are mostly huge or tiny.
        if data.is_float() && self.chance(70) {
            return self.symbol(self.pick_static(data));
        }
        match self.rng.u32(..100) {
            0..10 => self.symbol(self.pick_static(data)),
            10..12 => {
                let name = self.pick(&["B", "W", "L", "M", "Q"]);
                format!("{}+{}", self.symbol(name), self.rng.u32(..3))
            }
            12..15 => format!("{}+{}", self.symbol("ARRAY"), size * self.rng.u32(..4)),
            15..18 => format!("{}[R8]", self.symbol("ARRAY")),
            18..21 => format!("{}(R10)", self.rng.i32(-16..32)),
            21..25 => format!("{}(R9){}", self.rng.i32(-64..64), self.pick(&["", "[R8]"])),
            25..30 => self
                .pick(&["(R9)", "(R9)+", "(R9)+", "-(R9)", "(R9)+[R8]"])
                .into(),
            30..32 => format!(
                "@L^{}{}",
                POINTERS + 4 * self.rng.u32(..4),
                self.pick(&["", "[R8]"])
            ),
            32..50 if 4 * self.pushed >= size => {
                format!(
                    "{}(SP)",
                    4 * self.rng.u32(..=self.pushed - size.div_ceil(4))
                )
            }
            _ => format!("R{}", self.rng.u32(..=8 - size.div_ceil(4))),
        }
    }
}
