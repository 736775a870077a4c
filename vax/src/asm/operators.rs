//! The permanent symbols: every directive and mnemonic, under each of its spellings.

use std::sync::LazyLock;

use rustc_hash::FxHashMap;

use super::assembler::Assembler;
use super::conditional::Arm;
use super::cursor::Cursor;
use super::symbols::Declaration;
use super::word::Word;
use super::{Parsed, StatementKind, TextForm, Unit};
use crate::diagnostic::{Diagnostic, Severity};
use crate::isa::DataType::{Byte, D, F, G, H, Long, Octa, Quad};
use crate::isa::{DataType, Opcode};
use crate::object::SymbolId;
use crate::source::Span;

#[derive(Clone, Copy)]
pub(super) enum Action {
    Instruction(Opcode),
    /// A directive with a kind of statement of its own.
    Statement(fn(&mut Assembler, &mut Cursor) -> Parsed<StatementKind>),
    /// One that also adds to the statement's labels.
    Entry(fn(&mut Assembler, &mut Cursor, &mut Vec<SymbolId>) -> Parsed<StatementKind>),
    /// One that only changes the assembler's state. The span is the directive's name.
    Control(fn(&mut Assembler, &mut Cursor, Span) -> Parsed<()>),
    /// One that has no effect on the module.
    Ignore,
}

use Action::{Control, Entry, Ignore, Statement};

/// Each directive's spellings, the full one first.
#[rustfmt::skip]
const DIRECTIVES: &[(&[&str], Action)] = &[
    (&[".BYTE"], Statement(|a, c| a.data(c, Unit::Plain(Byte)))),
    (&[".WORD"], Statement(|a, c| a.data(c, Unit::Plain(DataType::Word)))),
    (&[".LONG"], Statement(|a, c| a.data(c, Unit::Plain(Long)))),
    (&[".QUAD"], Statement(|a, c| a.data(c, Unit::Plain(Quad)))),
    (&[".OCTA"], Statement(|a, c| a.data(c, Unit::Plain(Octa)))),
    (&[".ADDRESS"], Statement(|a, c| a.data(c, Unit::Address))),
    (&[".SIGNED_BYTE"], Statement(|a, c| a.data(c, Unit::Signed(Byte)))),
    (&[".SIGNED_WORD"], Statement(|a, c| a.data(c, Unit::Signed(DataType::Word)))),
    (&[".F_FLOATING", ".FLOAT"], Statement(|a, c| a.data(c, Unit::Plain(F)))),
    (&[".D_FLOATING", ".DOUBLE"], Statement(|a, c| a.data(c, Unit::Plain(D)))),
    (&[".G_FLOATING"], Statement(|a, c| a.data(c, Unit::Plain(G)))),
    (&[".H_FLOATING"], Statement(|a, c| a.data(c, Unit::Plain(H)))),
    (&[".PACKED"], Statement(|a, c| a.packed(c))),
    (&[".ASCII"], Statement(|a, c| a.text(c, TextForm::Plain))),
    (&[".ASCIZ"], Statement(|a, c| a.text(c, TextForm::Terminated))),
    (&[".ASCIC"], Statement(|a, c| a.text(c, TextForm::Counted))),
    (&[".ASCID"], Statement(|a, c| a.text(c, TextForm::Described))),
    (&[".BLKA"], Statement(|a, c| a.block(c, Unit::Address))),
    (&[".BLKB"], Statement(|a, c| a.block(c, Unit::Plain(Byte)))),
    (&[".BLKW"], Statement(|a, c| a.block(c, Unit::Plain(DataType::Word)))),
    (&[".BLKL"], Statement(|a, c| a.block(c, Unit::Plain(Long)))),
    (&[".BLKQ"], Statement(|a, c| a.block(c, Unit::Plain(Quad)))),
    (&[".BLKO"], Statement(|a, c| a.block(c, Unit::Plain(Octa)))),
    (&[".BLKF"], Statement(|a, c| a.block(c, Unit::Plain(F)))),
    (&[".BLKD"], Statement(|a, c| a.block(c, Unit::Plain(D)))),
    (&[".BLKG"], Statement(|a, c| a.block(c, Unit::Plain(G)))),
    (&[".BLKH"], Statement(|a, c| a.block(c, Unit::Plain(H)))),

    (&[".PSECT"], Statement(|a, c| a.psect(c))),
    (&[".SAVE_PSECT", ".SAVE"], Control(|a, c, _| a.save_psect(c))),
    (&[".RESTORE_PSECT", ".RESTORE"], Statement(|a, c| a.restore_psect(c))),
    (&[".ALIGN"], Statement(|a, c| a.align(c))),
    (&[".EVEN"], Statement(|a, c| a.align_to_parity(c, 0))),
    (&[".ODD"], Statement(|a, c| a.align_to_parity(c, 1))),

    (&[".ENTRY"], Entry(|a, c, labels| a.entry(c, labels))),
    (&[".CALL_ENTRY"], Entry(|a, c, labels| a.call_entry(c, labels))),
    (&[".MASK"], Statement(|a, c| a.mask(c))),
    (&[".GLOBAL", ".GLOBL"], Control(|a, c, _| a.declare(c, Declaration::Global))),
    (&[".EXTERNAL", ".EXTRN"], Control(|a, c, _| a.declare(c, Declaration::External))),
    (&[".WEAK"], Control(|a, c, _| a.declare(c, Declaration::Weak))),

    (&[".TITLE"], Control(|a, c, _| a.title(c))),
    (&[".IDENT"], Control(|a, c, _| a.ident(c))),
    (&[".SUBTITLE", ".SBTTL"], Control(|_, c, _| { c.free_text(); Ok(()) })),
    (&[".ENABLE", ".ENABL"], Control(|a, c, _| a.enable(c, true))),
    (&[".DISABLE", ".DSABL"], Control(|a, c, _| a.enable(c, false))),
    (&[".DEFAULT"], Control(|a, c, _| a.default_displacement(c))),
    (&[".PRINT"], Control(|a, c, span| a.message(c, span, Severity::Note))),
    (&[".WARN"], Control(|a, c, span| a.message(c, span, Severity::Warning))),
    (&[".ERROR"], Control(|a, c, span| a.message(c, span, Severity::Error))),
    (&[".END"], Control(|a, c, _| a.end(c))),

    (&["POPL"], Statement(|a, c| a.pop(c))),
    (&[".OPDEF"], Control(|a, c, _| a.define_opcode(c))),
    (&[".REF1"], Statement(|a, c| a.lone_operand(c, Byte))),
    (&[".REF2"], Statement(|a, c| a.lone_operand(c, DataType::Word))),
    (&[".REF4"], Statement(|a, c| a.lone_operand(c, Long))),
    (&[".REF8"], Statement(|a, c| a.lone_operand(c, Quad))),
    (&[".REF16"], Statement(|a, c| a.lone_operand(c, Octa))),

    (&[".IF"], Control(|a, c, span| a.open_conditional(c, span))),
    (&[".IF_FALSE", ".IFF", ".ELSE"], Control(|a, c, span| a.conditionals.switch(Arm::False, c, span))),
    (&[".IF_TRUE", ".IFT"], Control(|a, c, span| a.conditionals.switch(Arm::True, c, span))),
    (&[".IF_TRUE_FALSE", ".IFTF"], Control(|a, c, span| a.conditionals.switch(Arm::Both, c, span))),
    (&[".ENDC"], Control(|a, c, span| a.conditionals.close(c, span))),

    (&[".MACRO"], Control(|a, c, span| a.open_macro(c, span))),
    (&[".REPEAT", ".REPT"], Control(|a, c, span| a.open_repeat(c, span))),
    (&[".IRP"], Control(|a, c, span| a.open_irp(c, span))),
    (&[".IRPC"], Control(|a, c, span| a.open_irpc(c, span))),
    (&[".ENDM"], Control(|_, _, span| Err(Diagnostic::error(span, "no macro definition is open")))),
    (&[".ENDR"], Control(|_, _, span| Err(Diagnostic::error(span, "no repeat block is open")))),
    (&[".MEXIT"], Control(|a, _, span| a.exit_expansion(span))),
    (&[".LIBRARY"], Control(|a, c, _| a.library(c))),
    (&[".MCALL"], Control(|a, c, _| a.load_macros(c))),
    (&[".MDELETE"], Control(|a, c, _| a.macros.delete_all(c))),
    (&[".NARG"], Statement(|a, c| a.argument_count(c))),
    (&[".NCHR"], Statement(|a, c| a.character_count(c))),
    (&[".NTYPE"], Statement(|a, c| a.operand_type(c))),

    // These steer DEC's listing, its debugger, and the building of shareable images.
    (&[".SHOW", ".LIST"], Ignore),
    (&[".NOSHOW", ".NLIST"], Ignore),
    (&[".PAGE"], Ignore),
    (&[".CROSS"], Ignore),
    (&[".NOCROSS"], Ignore),
    (&[".DEBUG"], Ignore),
    (&[".TRANSFER"], Ignore),
    (&[".LINK"], Ignore),

    // Hints to the Alpha compiler, which mean nothing on a VAX.
    (&[".JSB_ENTRY", ".JSB32_ENTRY"], Ignore),
    (&[".EXCEPTION_ENTRY"], Ignore),
    (&[".GLOBAL_LABEL"], Ignore),
    (&[".PRESERVE"], Ignore),
    (&[".NOPRESERVE"], Ignore),
    (&[".SET_REGISTERS"], Ignore),
    (&[".SYMBOL_ALIGNMENT"], Ignore),
    (&[".BRANCH_LIKELY"], Ignore),
    (&[".BRANCH_UNLIKELY"], Ignore),
];

/// Mnemonics that are other names for an opcode. A name such as `ADDL` for `ADDL2` is derived.
#[rustfmt::skip]
const ALIASES: &[(&str, Opcode)] = &[
    ("BNEQU", Opcode::BNEQ), ("BEQLU", Opcode::BEQL), ("BCC", Opcode::BGEQU), ("BCS", Opcode::BLSSU),
    ("CLRF", Opcode::CLRL), ("CLRD", Opcode::CLRQ), ("CLRG", Opcode::CLRQ), ("CLRH", Opcode::CLRO),
    ("MOVAF", Opcode::MOVAL), ("MOVAD", Opcode::MOVAQ), ("MOVAG", Opcode::MOVAQ), ("MOVAH", Opcode::MOVAO),
    ("PUSHAF", Opcode::PUSHAL), ("PUSHAD", Opcode::PUSHAQ), ("PUSHAG", Opcode::PUSHAQ), ("PUSHAH", Opcode::PUSHAO),
    ("BSB", Opcode::BSBB),
];

static OPERATORS: LazyLock<FxHashMap<Word, (&str, Action)>> = LazyLock::new(|| {
    let mut table = FxHashMap::default();
    for (spellings, action) in DIRECTIVES {
        table.extend(
            spellings
                .iter()
                .map(|name| (Word::new(name), (spellings[0], *action))),
        );
    }
    let own = Opcode::ALL
        .iter()
        .map(|&opcode| (opcode.mnemonic(), opcode));
    // The table lists each family's shortest form first, and that is what the bare name means.
    let bare = own
        .clone()
        .map(|(name, opcode)| (name.trim_end_matches(char::is_numeric), opcode));
    for (name, opcode) in own.chain(ALIASES.iter().copied()).chain(bare) {
        table
            .entry(Word::new(name))
            .or_insert((opcode.mnemonic(), Action::Instruction(opcode)));
    }
    table
});

/// The full name of a directive or mnemonic, and what to do with its statement.
pub(super) fn find(name: &Word) -> Option<(&'static str, Action)> {
    OPERATORS.get(name).copied()
}
