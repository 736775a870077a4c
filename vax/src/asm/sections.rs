//! Program sections, their location counters, and the directives that move those.

use rustc_hash::FxHashMap;

use super::assembler::Assembler;
use super::cursor::Cursor;
use super::limits::Resource;
use super::symbols::Scope;
use super::word::Word;
use super::{Expression, Parsed, StatementKind};
use crate::diagnostic::Diagnostic;
use crate::object::{Attributes, Psect, PsectId, Value};
use crate::source::Span;

/// The psect that assembly starts in, and that `.PSECT` alone returns to.
const BLANK: PsectId = 0;
const MAX_ALIGNMENT_POWER: i32 = 9;

/// What `.SAVE_PSECT` keeps.
struct Saved {
    psect: PsectId,
    offset: u32,
    scope: Option<Scope>,
}

pub(super) struct Sections {
    psects: Vec<Psect>,
    counters: Vec<u32>,
    by_name: FxHashMap<Word, PsectId>,
    current: PsectId,
    saved: Vec<Saved>,
}

impl Sections {
    pub fn new() -> Self {
        Self {
            psects: vec![Psect::new(Psect::BLANK, Attributes::DEFAULT, 1)],
            counters: vec![0],
            by_name: FxHashMap::from_iter([(Word::default(), BLANK)]),
            current: BLANK,
            saved: Vec::new(),
        }
    }

    pub fn position(&self) -> (PsectId, u32) {
        (self.current, self.counters[self.current])
    }

    /// The value of `.`.
    pub fn here(&self) -> Value {
        let (psect, offset) = self.position();
        let offset = offset as i32;
        if self.psects[psect].is_absolute() {
            Value::Absolute(offset)
        } else {
            Value::Relative { psect, offset }
        }
    }

    /// Whether assembly is in an absolute psect, or has yet to enter any.
    pub fn defines_only_symbols(&self) -> bool {
        let psect = &self.psects[self.current];
        psect.is_absolute() || (self.current == BLANK && psect.size == 0)
    }

    fn move_to(&mut self, offset: u32) {
        self.counters[self.current] = offset;
        // An absolute psect may lay out negative offsets, as for a stack frame.
        if offset.cast_signed() > 0 {
            let size = &mut self.psects[self.current].size;
            *size = offset.max(*size);
        }
    }

    /// Goes on in the psect of this name, which has these traits if it is new.
    fn enter(&mut self, name: Word, attributes: Attributes, alignment: u32) {
        self.current = *self.by_name.entry(name).or_insert_with(|| {
            self.psects
                .push(Psect::new(name.as_str(), attributes, alignment));
            self.counters.push(0);
            self.psects.len() - 1
        });
    }

    pub fn take_psects(&mut self) -> Vec<Psect> {
        std::mem::take(&mut self.psects)
    }
}

impl Assembler<'_> {
    /// Moves the location counter past bytes that the statement at `span` stores or reserves.
    pub fn advance(&mut self, bytes: u64, span: Span) -> Parsed<()> {
        let (psect, offset) = self.sections.position();
        if !self.sections.psects[psect].is_absolute() {
            self.spend(Resource::Storage, bytes, span)?;
        }
        self.sections.move_to(offset.wrapping_add(bytes as u32));
        Ok(())
    }

    /// Moves the location counter by a signed distance.
    pub fn move_by(&mut self, distance: i64, span: Span) -> Parsed<()> {
        let (psect, offset) = self.sections.position();
        if distance >= 0 {
            return self.advance(distance.unsigned_abs(), span);
        }
        let target = i64::from(offset) + distance;
        if target < 0 && !self.sections.psects[psect].is_absolute() {
            return Err(Diagnostic::error(
                span,
                "this moves before the start of the psect",
            ));
        }
        self.sections.move_to(target as u32);
        Ok(())
    }

    /// `. = target`
    pub fn set_origin(&mut self, target: Expression) -> Parsed<StatementKind> {
        let (psect, offset) = self.sections.position();
        let elsewhere =
            matches!(target.value, Value::Relative { psect: other, .. } if other != psect);
        let Some(to) = target.value.as_offset().filter(|_| !elsewhere) else {
            let message = "the location counter needs a known address in the current psect";
            return Err(Diagnostic::error(target.span, message));
        };
        self.move_by(i64::from(to) - i64::from(offset.cast_signed()), target.span)?;
        Ok(StatementKind::Origin { target })
    }

    /// `.PSECT`
    pub fn psect(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let start = cursor.mark();
        let name = cursor.word();
        let known = self.sections.by_name.get(&name).copied();
        let before = known.map_or((Attributes::DEFAULT, 1), |id| {
            let psect = &self.sections.psects[id];
            (psect.attributes, psect.alignment)
        });
        let (attributes, alignment) = self.psect_attributes(cursor, before)?;
        let span = cursor.span_from(start);
        if known.is_some() && (attributes, alignment) != before {
            let message = "these attributes differ from the psect's first ones, which stay";
            self.report(Diagnostic::warning(span, message));
        }
        self.sections.enter(name, attributes, alignment);
        self.symbols.end_block();
        Ok(StatementKind::Psect)
    }

    fn psect_attributes(
        &mut self,
        cursor: &mut Cursor,
        (mut attributes, mut alignment): (Attributes, u32),
    ) -> Parsed<(Attributes, u32)> {
        while !cursor.at_end() {
            if cursor.eat(b',') {
                continue;
            }
            let mut ahead = *cursor;
            let word = ahead.word();
            let mut keywords = Attributes::KEYWORDS.into_iter();
            match keywords.find(|(_, on, off)| [*on, *off].contains(&word.as_str())) {
                Some((attribute, on, _)) => {
                    attributes = attributes.with(attribute, word.as_str() == on);
                    *cursor = ahead;
                }
                None => alignment = self.alignment(cursor, "a psect attribute or alignment")?,
            }
        }
        Ok((attributes, alignment))
    }

    /// A keyword or a power of two, as a number of bytes.
    fn alignment(&mut self, cursor: &mut Cursor, what: &str) -> Parsed<u32> {
        let mut ahead = *cursor;
        let word = ahead.word();
        let bytes = match word.bytes() {
            b"BYTE" => 1,
            b"WORD" => 2,
            b"LONG" => 4,
            b"QUAD" => 8,
            b"OCTA" => 16,
            b"PAGE" => 512,
            [b'A'..=b'Z', ..] if self.symbols.value(&word).is_none() => {
                return Err(cursor.expected(what));
            }
            _ => {
                let (power, Expression { span, .. }) = self.constant(cursor)?;
                if !(0..=MAX_ALIGNMENT_POWER).contains(&power) {
                    let message = "an alignment is a power of two from 0 to 9, or a keyword";
                    return Err(Diagnostic::error(span, message));
                }
                return Ok(1 << power);
            }
        };
        *cursor = ahead;
        Ok(bytes)
    }

    /// `.ALIGN`
    pub fn align(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let start = cursor.mark();
        let boundary = self.alignment(cursor, "BYTE, WORD, LONG, QUAD, PAGE or a number")?;
        let span = cursor.span_from(start);
        let fill = if cursor.eat(b',') {
            Some(self.constant(cursor)?.0 as u8)
        } else {
            None
        };
        let (psect, offset) = self.sections.position();
        let psect = &self.sections.psects[psect];
        if boundary > psect.alignment && !psect.is_absolute() {
            let message = "this exceeds the psect's own alignment, so linking may undo it";
            self.report(Diagnostic::warning(span, message));
        }
        self.advance(u64::from(offset.wrapping_neg() % boundary), span)?;
        Ok(StatementKind::Align { boundary, fill })
    }

    /// `.EVEN` for a `parity` of 0, and `.ODD` for 1.
    pub fn align_to_parity(&mut self, cursor: &mut Cursor, parity: u32) -> Parsed<StatementKind> {
        let (_, offset) = self.sections.position();
        self.advance(
            u64::from((offset ^ parity) & 1),
            cursor.span_from(cursor.at),
        )?;
        Ok(StatementKind::Align {
            boundary: 2,
            fill: None,
        })
    }

    /// `.SAVE_PSECT`
    pub fn save_psect(&mut self, cursor: &mut Cursor) -> Parsed<()> {
        let before = *cursor;
        let scope = match cursor.word().bytes() {
            b"" => None,
            b"LOCAL_BLOCK" | b"LSB" => Some(self.symbols.scope),
            _ => return Err(before.expected("LOCAL_BLOCK")),
        };
        let (psect, offset) = self.sections.position();
        self.sections.saved.push(Saved {
            psect,
            offset,
            scope,
        });
        Ok(())
    }

    /// `.RESTORE_PSECT`
    pub fn restore_psect(&mut self, cursor: &mut Cursor) -> Parsed<StatementKind> {
        let Some(Saved {
            psect,
            offset,
            scope,
        }) = self.sections.saved.pop()
        else {
            let span = cursor.span_from(cursor.at);
            return Err(Diagnostic::error(span, "no .SAVE_PSECT is left to restore"));
        };
        self.sections.current = psect;
        self.sections.counters[psect] = offset;
        self.symbols.scope = scope.unwrap_or(self.symbols.scope);
        cursor.skip_operands();
        Ok(StatementKind::Psect)
    }
}
