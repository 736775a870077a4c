//! The record form in which a MACRO module reads statements and writes nodes.
//!
//! docs/rules.md gives the offsets. Texts lie after the fixed records, and are given as a length
//! and an offset from the start of the whole.

use vaxeq_translate::rules::{Kind, Node, Source, Specifier, Specifiers};
use vaxeq_vax::asm::Assembly;
use vaxeq_vax::object::{Symbol, SymbolKind};

const STATEMENT_SIZE: usize = 124;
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

    fn specifier(&mut self, specifier: Option<Specifier>) -> &mut Self {
        let Some(Specifier {
            form,
            register,
            index,
            start,
            value,
            target,
        }) = specifier
        else {
            return self
                .bytes(&[0, u8::MAX, u8::MAX, 0])
                .long(0)
                .long(NONE)
                .long(0);
        };
        let (target, beyond) = target.map_or((NONE, 0), |(at, beyond)| (at as u32, beyond));
        self.bytes(&[
            form as u8,
            register.unwrap_or(u8::MAX),
            index.unwrap_or(u8::MAX),
            start,
        ])
        .long(value.unwrap_or(0).cast_unsigned())
        .long(target)
        .long(beyond)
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
    specifiers: Specifiers,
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
    let mut encoder = Encoder {
        source,
        start: statements.len() * STATEMENT_SIZE + symbols.len() * SYMBOL_SIZE,
        rest: Vec::new(),
        specifiers: Specifiers::new(assembly),
    };
    let mut out = Fields::default();
    out.long(statements.len() as u32).long(symbols.len() as u32);
    for (index, in_system_macro) in source.system_flags().into_iter().enumerate() {
        encoder.statement(index, in_system_macro, &mut out);
    }
    for symbol in symbols {
        let number = symbol.number();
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
        let texts = source.operands(index);
        let mut operands = Fields::default();
        for (position, text) in texts.iter().enumerate() {
            operands.specifier(self.specifiers.get(source, index, position));
            self.text(text, &mut operands);
        }
        out.bytes(&[
            source.class(index) as u8,
            flags([in_system_macro, source.is_constant(index)]),
        ]);
        out.bytes(&(texts.len().min(0xFFFF) as u16).to_le_bytes())
            .long(self.put(&operands.0));
        out.long(source.line(index))
            .long(statement.call.map_or(NONE, |call| call as u32));
        out.long(source.expansion(index).len() as u32)
            .long(source.value(index).unwrap_or(0).cast_unsigned());
        out.long(statement.size).long(0);
        self.text(
            Vec::from_iter(source.labels(index)).join(",").as_bytes(),
            out,
        );
        self.text(source.comment(index), out);
        out.name(&source.operator(index))
            .name(source.symbol(index).map_or("", |id| &symbols[id].name));
        self.text(source.psect(index).as_bytes(), out);
        out.long(statement.offset);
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
