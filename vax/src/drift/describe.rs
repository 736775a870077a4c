//! Puts the differences into words.

use std::ops::Range;

use super::align::Stretch;
use super::decode::Reader;
use super::piece::system_call;
use super::{Difference, Sides};
use crate::asm::{Instruction, Mode, Operand, Statement, StatementKind};
use crate::isa::REGISTER_NAMES;
use crate::object::{Module, Psect, PsectId, Symbol, SymbolKind, Value};
use crate::source::Span;
use crate::starlet::system_symbol;

/// How many instructions, or bytes of data, a message quotes.
const QUOTED_INSTRUCTIONS: usize = 4;
const QUOTED_BYTES: usize = 16;

impl Sides<'_> {
    pub(super) fn differences(&self, original: &Module) -> Vec<Difference> {
        let (ours, theirs) = (Names::new(&self.source.module), Names::new(original));
        let mut found = Vec::new();
        for (id, psect) in self.object.psects.iter().enumerate() {
            if let Some(message) = psect_difference(self.source.module.psects.get(id), psect) {
                found.push(Difference {
                    name: psect.name.clone(),
                    span: None,
                    message,
                });
            }
            let stretches = self
                .alignments
                .get(id)
                .into_iter()
                .flat_map(|alignment| &alignment.stretches);
            found.extend(
                stretches
                    .filter(|stretch| !stretch.matches)
                    .map(|stretch| self.describe(id, stretch, &ours, &theirs)),
            );
        }
        found.extend(self.symbol_differences());
        found.extend(self.module_differences());
        found
    }

    fn describe(&self, id: PsectId, stretch: &Stretch, ours: &Names, theirs: &Names) -> Difference {
        let pieces = &self.alignments[id].pieces;
        let nearest = pieces.get(stretch.pieces.start).or(pieces.last());
        let statement = nearest.map(|piece| &self.source.statements[piece.statements.0]);
        let span = statement.map(|statement| self.source.sources.in_file(statement.span));
        let is_code = self.is_code(id, stretch);
        let alike = if is_code {
            0
        } else {
            self.alike_at_start(id, stretch)
        };
        let quote = |names: &Names, range: &Range<u32>| {
            names.quote(id, range.start + alike..range.end, is_code)
        };
        let mut message = match (stretch.source.is_empty(), stretch.object.is_empty()) {
            (true, _) => {
                let side = if stretch.pieces.start < pieces.len() {
                    "before"
                } else {
                    "after"
                };
                format!(
                    "The object has {} {side} this, which the source lacks.",
                    quote(theirs, &stretch.object)
                )
            }
            (_, true) => format!(
                "The source assembles to {}, which the object lacks.",
                quote(ours, &stretch.source)
            ),
            _ => format!(
                "The source assembles to {}, but the object has {}.",
                quote(ours, &stretch.source),
                quote(theirs, &stretch.object)
            ),
        };
        if let Some(call) = statement.and_then(|statement| system_call(self.source, statement))
            && let StatementKind::MacroCall(call) = &self.source.statements[call].kind
        {
            message += &format!(
                " The object may have been made with another release's {}.",
                call.name
            );
        }
        Difference {
            name: ours.address(id, (stretch.source.start + alike) as i32),
            span,
            message,
        }
    }

    /// How much of a long stretch of data to pass over, so that its quotation shows the difference.
    fn alike_at_start(&self, id: PsectId, stretch: &Stretch) -> u32 {
        let ours = &self.source.module.psects[id].bytes
            [stretch.source.start as usize..stretch.source.end as usize];
        let theirs = &self.object.psects[id].bytes
            [stretch.object.start as usize..stretch.object.end as usize];
        let first = ours.iter().zip(theirs).position(|(a, b)| a != b);
        first.filter(|&first| first >= QUOTED_BYTES).unwrap_or(0) as u32
    }

    /// Whether a stretch has instructions or, if it is only in the object, lies beside them.
    pub(super) fn is_code(&self, id: PsectId, stretch: &Stretch) -> bool {
        let pieces = &self.alignments[id].pieces;
        let near = match stretch.pieces.clone() {
            none if none.is_empty() => none.start.saturating_sub(1)..pieces.len().min(none.end + 1),
            some => some,
        };
        let is_instruction =
            |statement: &Statement| matches!(statement.kind, StatementKind::Instruction(_));
        pieces[near]
            .iter()
            .any(|piece| piece.members(self.source, id).any(is_instruction))
    }

    fn symbol_differences(&self) -> impl Iterator<Item = Difference> {
        fn exported(symbol: &Symbol) -> Option<&Value> {
            symbol.value.as_ref().filter(|_| symbol.global)
        }
        // Each release of VMS has its own list of the constants that `$SSDEF GLOBAL` exports.
        let is_system =
            |symbol: &Symbol| exported(symbol).is_some() && system_symbol(&symbol.name).is_some();
        let exports_system = self.source.module.symbols.iter().any(is_system);
        self.object
            .symbols
            .iter()
            .enumerate()
            .filter_map(move |(id, symbol)| {
                let name = symbol.name.clone();
                let message = match (
                    self.source.module.symbols.get(id).and_then(exported),
                    exported(symbol),
                ) {
                    (None, None) => return None,
                    (Some(ours), Some(theirs)) if self.same(ours, theirs, 4) => return None,
                    (Some(Value::Absolute(ours)), Some(Value::Absolute(theirs))) => {
                        format!("{name} is {ours} in the source, but {theirs} in the object.")
                    }
                    (Some(_), Some(_)) => format!("{name} is at another place in the object."),
                    (Some(Value::Absolute(_)), None) | (None, Some(Value::Absolute(_)))
                        if exports_system && name.contains('$') =>
                    {
                        return None;
                    }
                    (Some(_), None) => {
                        format!("The source has the global symbol {name}, which the object lacks.")
                    }
                    (None, Some(_)) => {
                        format!("The object has the global symbol {name}, which the source lacks.")
                    }
                };
                Some(Difference {
                    name,
                    span: None,
                    message,
                })
            })
    }

    fn module_differences(&self) -> impl Iterator<Item = Difference> {
        let (ours, theirs) = (&self.source.module, &self.object);
        let same_start = match (&ours.transfer, &theirs.transfer) {
            (Some(ours), Some(theirs)) => self.same(ours, theirs, 4),
            (ours, theirs) => ours == theirs,
        };
        let start = (!same_start)
            .then(|| "The source and the object start the program at different places.".to_owned());
        let (stated, found) = (ours.ident.trim(), theirs.ident.trim());
        let version = (!stated.is_empty() && !stated.eq_ignore_ascii_case(found)).then(|| {
            format!("The source's .IDENT is \"{stated}\", but the object's is \"{found}\".")
        });
        start.into_iter().chain(version).map(|message| Difference {
            name: ours.name.clone(),
            span: None,
            message,
        })
    }
}

fn psect_difference(ours: Option<&Psect>, theirs: &Psect) -> Option<String> {
    let traits = |psect: &Psect| {
        format!(
            "{} and aligned to {}",
            psect.attributes.keywords().join(","),
            psect.alignment
        )
    };
    let name = &theirs.name;
    match ours {
        _ if theirs.bytes.is_empty() => None,
        None => Some(format!(
            "The object has {} bytes in psect {name}, which the source lacks.",
            theirs.size
        )),
        Some(ours) => (traits(ours) != traits(theirs)).then(|| {
            format!(
                "Psect {name} is {} in the source, but {} in the object.",
                traits(ours),
                traits(theirs)
            )
        }),
    }
}

/// Writes a module's contents with its labels in place of addresses.
struct Names<'a> {
    module: &'a Module,
    /// In order of psect and offset.
    labels: Vec<((PsectId, i32), &'a str)>,
}

impl<'a> Names<'a> {
    fn new(module: &'a Module) -> Self {
        let label = |symbol: &'a Symbol| match (symbol.kind, &symbol.value) {
            (SymbolKind::Label, &Some(Value::Relative { psect, offset })) => {
                Some(((psect, offset), symbol.name.as_str()))
            }
            _ => None,
        };
        let mut labels: Vec<_> = module.symbols.iter().filter_map(label).collect();
        labels.sort_unstable();
        Self { module, labels }
    }

    fn quote(&self, id: PsectId, range: Range<u32>, is_code: bool) -> String {
        let psect = &self.module.psects[id];
        let mut reader = Reader {
            psect,
            id,
            offset: range.start,
        };
        let mut parts = Vec::new();
        while reader.offset < range.end
            && parts.len()
                < if is_code {
                    QUOTED_INSTRUCTIONS
                } else {
                    QUOTED_BYTES
                }
        {
            let mut ahead = reader;
            match ahead
                .instruction(Span::default())
                .filter(|_| is_code && ahead.offset <= range.end)
            {
                Some(instruction) => {
                    parts.push(self.instruction(&instruction));
                    reader = ahead;
                }
                None => {
                    let field = reader.relocation();
                    parts.push(field.map_or(
                        format!("{:02X}", psect.bytes[reader.offset as usize]),
                        |field| self.value(&field.value),
                    ));
                    reader.offset += field.map_or(1, |field| field.size.into());
                }
            }
        }
        let text = parts.join(if is_code { "; " } else { " " });
        if reader.offset < range.end {
            format!("`{text} ...` ({} bytes)", range.len())
        } else {
            format!("`{text}`")
        }
    }

    fn instruction(&self, instruction: &Instruction) -> String {
        let operands: Vec<_> = instruction
            .operands
            .iter()
            .map(|operand| self.operand(operand))
            .collect();
        format!("{} {}", instruction.opcode.mnemonic(), operands.join(","))
            .trim_end()
            .to_owned()
    }

    fn operand(&self, operand: &Operand) -> String {
        let name = |register: u8| REGISTER_NAMES[usize::from(register)];
        let size = |width: u8, deferred: bool| {
            format!(
                "{}{}^",
                if deferred { "@" } else { "" },
                ["B", "W", "L"][usize::from(width / 2)]
            )
        };
        let value = operand
            .expression
            .as_ref()
            .map_or(String::new(), |e| self.value(&e.value));
        let base = match operand.mode {
            Mode::Literal => format!("#{value}"),
            Mode::Immediate => format!("I^#{value}"),
            Mode::Register(register) => name(register).to_owned(),
            Mode::Deferred(register) => format!("({})", name(register)),
            Mode::Decrement(register) => format!("-({})", name(register)),
            Mode::Increment(register) => format!("({})+", name(register)),
            Mode::IncrementDeferred(register) => format!("@({})+", name(register)),
            Mode::Displacement {
                register,
                width,
                deferred,
            } => format!("{}{value}({})", size(width, deferred), name(register)),
            Mode::Relative { width, deferred } => format!("{}{value}", size(width, deferred)),
            Mode::Absolute => format!("@#{value}"),
            Mode::General => format!("G^{value}"),
            Mode::Branch => value,
        };
        operand
            .index
            .into_iter()
            .fold(base, |base, index| format!("{base}[{}]", name(index)))
    }

    fn value(&self, value: &Value) -> String {
        match *value {
            Value::Absolute(number) => number.to_string(),
            Value::Relative { psect, offset } => self.address(psect, offset),
            Value::External { symbol, offset } => beyond(&self.module.symbols[symbol].name, offset),
            Value::EntryMask(symbol) => format!("<mask of {}>", self.module.symbols[symbol].name),
            Value::Complex(ref formula) => {
                let sign = ["+", "-", "*", "/", "@", "&", "!", "\\"][formula.operator as usize];
                format!(
                    "<{}{sign}{}>",
                    self.value(&formula.left),
                    self.value(&formula.right)
                )
            }
        }
    }

    fn address(&self, psect: PsectId, offset: i32) -> String {
        let before = &self.labels[..self
            .labels
            .partition_point(|&(place, _)| place <= (psect, offset))];
        match before.last() {
            Some(&((home, start), name)) if home == psect => {
                beyond(name, offset.wrapping_sub(start))
            }
            _ => beyond(&self.module.psects[psect].name, offset),
        }
    }
}

fn beyond(name: &str, offset: i32) -> String {
    if offset == 0 {
        name.to_owned()
    } else {
        format!("{name}{offset:+}")
    }
}
