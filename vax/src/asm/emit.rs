//! The second pass: turns statements into bytes and relocations.

use super::data::DESCRIPTOR_SIZE;
use super::instruction::opcode_bytes;
use super::limits::MAX_DIAGNOSTICS;
use super::operand::short_literal;
use super::{Expression, Item, Mode, Operand, Piece, Statement, StatementKind, TextForm, Unit};
use crate::diagnostic::Diagnostic;
use crate::isa::{DataType, INDEX_MODE};
use crate::object::{Psect, PsectId, Relocation, RelocationKind, Relocations, Value};

/// The type and class bytes of a static string descriptor.
const STATIC_TEXT: [u8; 2] = [0x0E, 0x01];

/// Fills the psects, and returns the errors that only final values reveal.
pub(super) fn emit(statements: &[Statement], psects: &mut [Psect]) -> Vec<Diagnostic> {
    let mut relocations = vec![Relocations::default(); psects.len()];
    let mut encoder = Encoder::default();
    for psect in psects.iter_mut().filter(|psect| !psect.is_absolute()) {
        psect.bytes = vec![0; psect.size as usize];
    }
    for statement in statements {
        let psect = &mut psects[statement.psect];
        if statement.size == 0 || psect.is_absolute() {
            continue;
        }
        if encoder.errors.len() > MAX_DIAGNOSTICS {
            break;
        }
        encoder.encode(statement);
        if !encoder.bytes.is_empty() {
            psect.store(statement.offset, &encoder.bytes);
            let relocations = &mut relocations[statement.psect];
            relocations.overwrite(statement.offset..encoder.offset());
            for field in encoder.relocations.drain(..) {
                relocations.add(field);
            }
        }
    }
    for (psect, relocations) in psects.iter_mut().zip(relocations) {
        psect.relocations = relocations.into_vec();
    }
    encoder.errors
}

/// Encodes one statement at a time.
#[derive(Default)]
struct Encoder {
    psect: PsectId,
    start: u32,
    bytes: Vec<u8>,
    relocations: Vec<Relocation>,
    errors: Vec<Diagnostic>,
}

impl Encoder {
    fn encode(&mut self, statement: &Statement) {
        (self.psect, self.start) = (statement.psect, statement.offset);
        self.bytes.clear();
        match &statement.kind {
            StatementKind::Instruction(instruction) => {
                self.instruction(Some(instruction.opcode.code()), &instruction.operands);
            }
            StatementKind::Specifiers { code, operands } => self.instruction(*code, operands),
            StatementKind::Data { unit, items } => {
                items.iter().for_each(|item| self.item(*unit, item))
            }
            StatementKind::Text { form, pieces } => self.text(*form, pieces),
            StatementKind::Packed { bytes, .. } => self.bytes.extend(bytes),
            StatementKind::Entry { mask } => self.field(mask, RelocationKind::Data, 2),
            StatementKind::Align {
                fill: Some(fill), ..
            } => self.bytes.resize(statement.size as usize, *fill),
            _ => {}
        }
    }

    fn offset(&self) -> u32 {
        self.start + self.bytes.len() as u32
    }

    fn instruction(&mut self, code: Option<u16>, operands: &[Operand]) {
        self.bytes.extend(code.into_iter().flat_map(opcode_bytes));
        for operand in operands {
            self.bytes
                .extend(operand.index.map(|register| INDEX_MODE | register));
            self.bytes.extend(operand.mode.specifier());
            match (&operand.expression, operand.mode) {
                (Some(expression), mode) => self.extension(mode, expression, operand.kind.data),
                (None, Mode::Displacement { width, .. }) => self.integer(0, width),
                (None, _) => {}
            }
        }
    }

    /// What follows, or stands for, an operand's specifier byte.
    fn extension(&mut self, mode: Mode, expression: &Expression, data: DataType) {
        match mode {
            Mode::Literal => match short_literal(expression, data) {
                Some(literal) => self.bytes.push(literal),
                None => self.field(expression, RelocationKind::Literal, 1),
            },
            Mode::Immediate => self.datum(expression, RelocationKind::Data, data),
            Mode::Displacement { width, .. } => {
                self.field(expression, RelocationKind::Signed, width)
            }
            Mode::Relative { width, .. } => {
                self.field(expression, RelocationKind::Displacement, width)
            }
            Mode::Branch => self.field(expression, RelocationKind::Displacement, data.size() as u8),
            Mode::Absolute => self.field(expression, RelocationKind::Data, 4),
            Mode::General => self.relocate(
                expression.value.clone(),
                RelocationKind::General,
                Relocation::GENERAL_SIZE,
            ),
            _ => {}
        }
    }

    fn item(&mut self, unit: Unit, item: &Item) {
        let kind = if matches!(unit, Unit::Signed(_)) {
            RelocationKind::Signed
        } else {
            RelocationKind::Data
        };
        let count = item
            .repeat
            .as_ref()
            .and_then(|count| count.value.as_offset())
            .unwrap_or(1) as usize;
        if count > 1 && item.value.value.absolute().is_some() {
            let start = self.bytes.len();
            self.datum(&item.value, kind, unit.data_type());
            let copies = self.bytes[start..].repeat(count - 1);
            self.bytes.extend(copies);
        } else {
            (0..count).for_each(|_| self.datum(&item.value, kind, unit.data_type()));
        }
    }

    fn text(&mut self, form: TextForm, pieces: &[Piece]) {
        let length = pieces.iter().map(Piece::size).sum::<usize>() as u128;
        match form {
            TextForm::Counted => self.integer(length, 1),
            TextForm::Described => {
                self.integer(length, 2);
                self.bytes.extend(STATIC_TEXT);
                let offset = (self.start + DESCRIPTOR_SIZE) as i32;
                self.relocate(
                    Value::Relative {
                        psect: self.psect,
                        offset,
                    },
                    RelocationKind::Data,
                    4,
                );
            }
            TextForm::Plain | TextForm::Terminated => {}
        }
        for piece in pieces {
            match piece {
                Piece::Characters(characters) => self.bytes.extend(characters),
                Piece::Byte(expression) => self.field(expression, RelocationKind::Data, 1),
            }
        }
        if form == TextForm::Terminated {
            self.bytes.push(0);
        }
    }

    fn datum(&mut self, expression: &Expression, kind: RelocationKind, data: DataType) {
        let size = data.size() as u8;
        match expression.bits(data) {
            Some(bits) if size > 4 => {
                let spare = (bits as i128).unbounded_shr(8 * u32::from(size));
                if size < 16 && !matches!(spare, 0 | -1) {
                    self.errors.push(Diagnostic::error(
                        expression.span,
                        "this does not fit in a quadword",
                    ));
                }
                self.integer(bits, size);
            }
            _ => {
                self.field(expression, kind, size.min(4));
                self.integer(0, size.saturating_sub(4));
            }
        }
    }

    /// A field of up to four bytes, which is left to the linker unless its contents are known.
    fn field(&mut self, expression: &Expression, kind: RelocationKind, size: u8) {
        let known = match (&expression.value, kind) {
            (&Value::Relative { psect, offset }, RelocationKind::Displacement)
                if psect == self.psect =>
            {
                offset.wrapping_sub((self.offset() + u32::from(size)) as i32)
            }
            (&Value::Absolute(value), _) if kind != RelocationKind::Displacement => value,
            (value, _) => return self.relocate(value.clone(), kind, size),
        };
        if !kind.holds(known, size) {
            self.errors.push(Diagnostic::error(
                expression.span,
                overflow(kind, known, size),
            ));
        }
        self.integer(known as u128, size);
    }

    fn relocate(&mut self, value: Value, kind: RelocationKind, size: u8) {
        self.relocations.push(Relocation {
            offset: self.offset(),
            size,
            kind,
            value,
        });
        self.integer(0, size);
    }

    fn integer(&mut self, value: u128, size: u8) {
        self.bytes
            .extend_from_slice(&value.to_le_bytes()[..usize::from(size)]);
    }
}

fn overflow(kind: RelocationKind, value: i32, size: u8) -> String {
    let unit = if size == 1 { "byte" } else { "word" };
    match kind {
        RelocationKind::Literal => "this does not fit in a short literal".to_owned(),
        RelocationKind::Displacement => {
            format!("the target is {value} bytes away, out of range for a {unit} displacement")
        }
        RelocationKind::Signed => format!("{value} does not fit in a signed {unit}"),
        RelocationKind::Data | RelocationKind::General => {
            format!("{value} does not fit in a {unit}")
        }
    }
}
