//! The record form in which a MACRO module reads statements and writes nodes.
//!
//! docs/rules.md gives the offsets. Texts lie after the fixed records, and are given as a length
//! and an offset from the start of the whole.

use std::collections::BTreeMap;

use vaxeq_translate::rules::{Kind, Node, Source};
use vaxeq_vax::asm::{Assembly, Expr, Mode, Operand, StatementKind};
use vaxeq_vax::object::{PsectId, Symbol, SymbolKind, Value};

const STATEMENT_SIZE: usize = 112;
const SYMBOL_SIZE: usize = 40;
const NAME_SIZE: usize = 32;
const NONE: u32 = u32::MAX;

#[derive(Default)]
struct Fields(Vec<u8>);

impl Fields {
    fn bytes(&mut self, bytes: &[u8]) -> &mut Self {
        self.0.extend_from_slice(bytes);
        self
    }

    fn long(&mut self, value: u32) -> &mut Self {
        self.bytes(&value.to_le_bytes())
    }

    /// A counted string, padded with zeros.
    fn name(&mut self, name: &str) -> &mut Self {
        let name = &name.as_bytes()[..name.len().min(NAME_SIZE - 1)];
        self.bytes(&[name.len() as u8])
            .bytes(name)
            .bytes(&[0; NAME_SIZE][name.len() + 1..])
    }
}

struct Encoder<'a> {
    source: Source<'a>,
    /// Where `rest` starts in the whole.
    start: usize,
    rest: Vec<u8>,
    /// The statement that starts at each place.
    places: BTreeMap<(PsectId, u32), usize>,
}

/// The number of statements, the number of symbols, and then the records.
pub fn encode(assembly: &Assembly) -> Vec<u8> {
    let (statements, source) = (&assembly.statements, Source(assembly));
    let symbols: Vec<&Symbol> = assembly
        .module
        .symbols
        .iter()
        .filter(|symbol| symbol.kind != SymbolKind::LocalLabel)
        .collect();
    let sized = statements
        .iter()
        .enumerate()
        .filter(|(_, statement)| statement.size > 0);
    let mut encoder = Encoder {
        source,
        start: statements.len() * STATEMENT_SIZE + symbols.len() * SYMBOL_SIZE,
        rest: Vec::new(),
        places: sized
            .map(|(index, statement)| ((statement.psect, statement.offset), index))
            .collect(),
    };
    let mut out = Fields::default();
    out.long(statements.len() as u32).long(symbols.len() as u32);
    for (index, in_system_macro) in source.system_flags().into_iter().enumerate() {
        encoder.statement(index, in_system_macro, &mut out);
    }
    for symbol in symbols {
        let number = symbol.value.as_ref().and_then(Value::absolute);
        let facts = [
            symbol.global,
            symbol.kind == SymbolKind::Label,
            symbol.kind == SymbolKind::External,
            number.is_some(),
        ];
        out.long(flags(facts).into())
            .long(number.unwrap_or(0).cast_unsigned())
            .name(&symbol.name);
    }
    out.bytes(&encoder.rest);
    out.0
}

fn flags<const COUNT: usize>(facts: [bool; COUNT]) -> u8 {
    facts
        .into_iter()
        .rfold(0, |bits, fact| bits << 1 | u8::from(fact))
}

/// Whether an expression is made of numbers alone, with no label or location counter.
fn is_plain(expr: &Expr) -> bool {
    match expr {
        Expr::Here(_) => false,
        Expr::Symbol(_, value) => value.absolute().is_some(),
        Expr::Negate(term) | Expr::Complement(term) => is_plain(term),
        Expr::Binary(_, terms) => terms.iter().all(is_plain),
        _ => true,
    }
}

impl Encoder<'_> {
    fn put(&mut self, bytes: &[u8]) -> u32 {
        self.rest.extend_from_slice(bytes);
        (self.start + self.rest.len() - bytes.len()) as u32
    }

    fn text(&mut self, text: &[u8], out: &mut Fields) {
        out.long(text.len() as u32).long(self.put(text));
    }

    fn statement(&mut self, index: usize, in_system_macro: bool, out: &mut Fields) {
        let (source, statement) = (self.source, self.source.statement(index));
        let symbols = &source.0.module.symbols;
        let is_constant = matches!(&statement.kind, StatementKind::Equate { symbol, value } if is_plain(&value.tree) && !symbols[*symbol].redefined);
        let texts = source.operands(index);
        let mut operands = Fields::default();
        for (position, text) in texts.iter().enumerate() {
            let operand = match &statement.kind {
                StatementKind::Instruction(instruction) => instruction.operands.get(position),
                _ => None,
            };
            self.operand(operand, statement.offset, &mut operands);
            self.text(text, &mut operands);
        }
        out.bytes(&[
            source.class(index) as u8,
            flags([in_system_macro, is_constant]),
        ]);
        out.bytes(&(texts.len().min(0xFFFF) as u16).to_le_bytes())
            .long(self.put(&operands.0));
        out.long(source.line(index))
            .long(statement.call.map_or(NONE, |call| call as u32));
        out.long(source.expansion(index).len() as u32)
            .long(source.value(index).unwrap_or(0).cast_unsigned());
        out.long(statement.size).long(0);
        let labels: Vec<&str> = statement
            .labels
            .iter()
            .map(|&label| symbols[label].name.as_str())
            .collect();
        self.text(labels.join(",").as_bytes(), out);
        self.text(source.comment(index), out);
        out.name(source.operator(index))
            .name(source.symbol(index).map_or("", |id| &symbols[id].name));
    }

    fn operand(&self, operand: Option<&Operand>, start: u32, out: &mut Fields) {
        let (mode, register) = operand.map_or((0, 0), |operand| mode_and_register(operand.mode));
        let value = operand
            .and_then(|operand| operand.expression.as_ref())
            .map(|expression| &expression.value);
        let (target, beyond) = value
            .and_then(|value| self.target(value))
            .unwrap_or((NONE, 0));
        let index = operand.and_then(|operand| operand.index).unwrap_or(u8::MAX);
        out.bytes(&[
            mode,
            register,
            index,
            operand.map_or(0, |operand| (operand.offset - start) as u8),
        ]);
        out.long(value.and_then(Value::absolute).unwrap_or(0).cast_unsigned())
            .long(target)
            .long(beyond);
    }

    /// The statement that an address lies in, and how far in.
    fn target(&self, value: &Value) -> Option<(u32, u32)> {
        let &Value::Relative { psect, offset } = value else {
            return None;
        };
        let offset = u32::try_from(offset).ok()?;
        let (&(_, start), &index) = self
            .places
            .range((psect, 0)..=(psect, offset))
            .next_back()?;
        (offset - start < self.source.statement(index).size)
            .then_some((index as u32, offset - start))
    }
}

fn mode_and_register(mode: Mode) -> (u8, u8) {
    match mode {
        Mode::Literal => (1, 0),
        Mode::Immediate => (2, 0),
        Mode::Register(register) => (3, register),
        Mode::Deferred(register) => (4, register),
        Mode::Decrement(register) => (5, register),
        Mode::Increment(register) => (6, register),
        Mode::IncrementDeferred(register) => (7, register),
        Mode::Displacement {
            register, deferred, ..
        } => (8 + u8::from(deferred), register),
        Mode::Relative { deferred, .. } => (10 + u8::from(deferred), 0),
        Mode::Absolute | Mode::General => (10, 0),
        Mode::Branch => (12, 0),
    }
}

/// A node's kind, number and text, how many children it has, and those read so far.
type Unfinished<'a> = (Kind, i64, &'a [u8], usize, Vec<Node>);

/// The trees that a module wrote: each node as four longwords and its text, before its children.
pub fn decode(mut bytes: &[u8]) -> Result<Vec<Node>, String> {
    const CUT_SHORT: &str = "a node has fewer children than it said";
    let mut open: Vec<Unfinished> = Vec::new();
    let mut trees = Vec::new();
    while let Some((heading, rest)) = bytes.split_first_chunk::<16>() {
        let [code, children, number, length] =
            std::array::from_fn(|at| u32::from_le_bytes(heading.as_chunks().0[at]));
        let kind = Kind::from_code(code).ok_or_else(|| format!("{code} is not a kind of node"))?;
        let text;
        (text, bytes) = rest.split_at_checked(length as usize).ok_or(CUT_SHORT)?;
        open.push((
            kind,
            number.cast_signed().into(),
            text,
            children as usize,
            Vec::new(),
        ));
        while let Some((kind, number, text, _, children)) =
            open.pop_if(|(.., wanted, children)| children.len() == *wanted)
        {
            let siblings = open
                .last_mut()
                .map_or(&mut trees, |(.., children)| children);
            siblings.push(Node::new(kind, number, text, children)?);
        }
    }
    if open.is_empty() {
        Ok(trees)
    } else {
        Err(CUT_SHORT.to_owned())
    }
}
