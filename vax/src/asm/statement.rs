//! What the assembler hands on besides bytes: each statement as it was written and understood.

use super::Expression;
use crate::isa::{DataType, Opcode, OperandKind};
use crate::object::{PsectId, SymbolId};
use crate::source::Span;

/// One assembled line. Macro bodies and the arms of conditionals that were skipped have none.
#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    /// The labels on this line, local ones too. `.ENTRY` lists its name here.
    pub labels: Vec<SymbolId>,
    /// Where the statement starts. For [`StatementKind::Psect`], where assembly goes on.
    pub psect: PsectId,
    pub offset: u32,
    /// The bytes that it stores or reserves.
    pub size: u32,
    /// From its first label to its last operand.
    pub span: Span,
    /// The text after the semicolon. A continued statement gives its first comment.
    pub comment: Option<Span>,
    /// The index of the innermost [`StatementKind::MacroCall`] that it came from.
    pub call: Option<usize>,
    pub kind: StatementKind,
}

impl Statement {
    pub fn instruction(&self) -> Option<&Instruction> {
        match &self.kind {
            StatementKind::Instruction(instruction) => Some(instruction),
            _ => None,
        }
    }

    pub fn macro_call(&self) -> Option<&MacroCall> {
        match &self.kind {
            StatementKind::MacroCall(call) => Some(call),
            _ => None,
        }
    }

    /// Whether it calls one of the built-in system macros.
    pub fn calls_system_macro(&self) -> bool {
        self.macro_call().is_some_and(|call| call.system)
    }

    /// Visits the expressions that may refer forwards.
    pub(crate) fn each_expression_mut(&mut self, mut visit: impl FnMut(&mut Expression)) {
        match &mut self.kind {
            StatementKind::Instruction(Instruction { operands, .. })
            | StatementKind::Specifiers { operands, .. } => {
                let expressions = operands.iter_mut().map(|each| &mut each.expression);
                expressions.flatten().for_each(visit);
            }
            StatementKind::Data { items, .. } => {
                items.iter_mut().for_each(|item| visit(&mut item.value));
            }
            StatementKind::Text { pieces, .. } => {
                for piece in pieces {
                    if let Piece::Byte(expression) = piece {
                        visit(expression);
                    }
                }
            }
            StatementKind::Equate { value, .. } | StatementKind::Entry { mask: value } => {
                visit(value)
            }
            _ => {}
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum StatementKind {
    /// A line with nothing but labels or a comment, or a blank line of a file.
    Empty,
    Instruction(Instruction),
    /// An `.OPDEF` opcode that the VAX does not have, or a lone specifier from `.REFn`.
    Specifiers {
        code: Option<u16>,
        operands: Vec<Operand>,
    },
    /// `.BYTE`, `.LONG`, `.ADDRESS`, `.F_FLOATING` and their like.
    Data {
        unit: Unit,
        items: Vec<Item>,
    },
    /// `.BLKB` and its like.
    Block {
        unit: Unit,
        count: Expression,
    },
    Text {
        form: TextForm,
        pieces: Vec<Piece>,
    },
    /// `.PACKED`, with the symbol that receives its number of digits.
    Packed {
        digits: u32,
        symbol: Option<SymbolId>,
        bytes: Vec<u8>,
    },
    /// `NAME = value`, and the directives that assign a symbol, such as `.NARG`.
    Equate {
        symbol: SymbolId,
        value: Expression,
    },
    /// The mask word of a procedure, from `.ENTRY` or `.CALL_ENTRY`.
    Entry {
        mask: Expression,
    },
    /// `.PSECT` or `.RESTORE_PSECT`.
    Psect,
    /// `.ALIGN`, `.EVEN` or `.ODD`; the statement's size is the padding.
    Align {
        boundary: u32,
        fill: Option<u8>,
    },
    /// `. = target`. A move forwards counts as the statement's size.
    Origin {
        target: Expression,
    },
    /// The statements that it expands to follow it.
    MacroCall(MacroCall),
    /// Any other directive, by its full name with the dot.
    Directive(&'static str),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub operands: Vec<Operand>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Operand {
    pub kind: OperandKind,
    /// The mode as encoded, which for `0(R1)` is [`Mode::Deferred`].
    pub mode: Mode,
    /// The register in `[Rx]`.
    pub index: Option<u8>,
    /// The literal, displacement, address or branch target, if one was written.
    pub expression: Option<Expression>,
    /// Where its bytes start in the psect.
    pub offset: u32,
    pub size: u8,
}

/// An addressing mode. A `u8` alone is a register, and a `width` is 1, 2 or 4 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// `S^#n`
    Literal,
    /// `I^#n`
    Immediate,
    /// `Rn`
    Register(u8),
    /// `(Rn)`
    Deferred(u8),
    /// `-(Rn)`
    Decrement(u8),
    /// `(Rn)+`
    Increment(u8),
    /// `@(Rn)+`
    IncrementDeferred(u8),
    /// `d(Rn)` or `@d(Rn)`
    Displacement {
        register: u8,
        width: u8,
        deferred: bool,
    },
    /// `address` or `@address`
    Relative { width: u8, deferred: bool },
    /// `@#address`
    Absolute,
    /// `G^address`
    General,
    /// A branch displacement; the expression is the target.
    Branch,
}

/// The element of a data or block directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Plain(DataType),
    /// `.SIGNED_BYTE` or `.SIGNED_WORD`
    Signed(DataType),
    /// `.ADDRESS` or `.BLKA`
    Address,
}

impl Unit {
    pub const fn data_type(self) -> DataType {
        match self {
            Self::Plain(data) | Self::Signed(data) => data,
            Self::Address => DataType::Long,
        }
    }

    pub const fn size(self) -> u32 {
        self.data_type().size()
    }
}

/// `value` or `value[repeat]` in a data directive.
#[derive(Clone, Debug, PartialEq)]
pub struct Item {
    pub value: Expression,
    pub repeat: Option<Box<Expression>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TextForm {
    /// `.ASCII`
    Plain,
    /// `.ASCIZ`: a zero byte follows.
    Terminated,
    /// `.ASCIC`: a count byte leads.
    Counted,
    /// `.ASCID`: an 8-byte descriptor leads.
    Described,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Piece {
    /// `/characters/`
    Characters(Vec<u8>),
    /// `<expression>`
    Byte(Expression),
}

#[derive(Clone, Debug, PartialEq)]
pub struct MacroCall {
    pub name: String,
    /// The actual arguments in the order of the formals, defaults filled in.
    pub arguments: Vec<Vec<u8>>,
    /// Whether the macro is one of the built-in system macros.
    pub system: bool,
}
