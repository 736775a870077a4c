//! Cuts the source's psects into pieces, and tells whether one matches the object at some offset.

use std::ops::Range;

use super::decode::Reader;
use super::service;
use crate::asm::{Assembly, Expr, Expression, MacroCall, Mode, Operand, Statement, StatementKind};
use crate::object::{Module, Psect, PsectId, Value};

/// A statement, or all the instructions of a call on a system service.
#[derive(Clone)]
pub(super) struct Piece {
    pub range: Range<u32>,
    /// The indexes of its first and last statement. Other psects' statements may lie between.
    pub first: usize,
    pub last: usize,
    pub form: Form,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Fixed,
    Padding { boundary: u32 },
    ServiceCall,
}

/// Bytes of a statement whose value depends on where things lie.
pub(super) struct Field<'a> {
    pub offset: u32,
    pub size: u32,
    pub meaning: Meaning<'a>,
}

pub(super) enum Meaning<'a> {
    /// A displacement from the PC to this.
    Target(&'a Value),
    /// A distance between labels, as in the table of a CASE instruction.
    Distance(&'a Expr),
}

/// The pieces of each psect, in order. Bytes that several statements store belong to the first.
pub(super) fn cut(source: &Assembly) -> Vec<Vec<Piece>> {
    let mut psects = vec![Vec::<Piece>::new(); source.module.psects.len()];
    for (index, statement) in source.statements.iter().enumerate() {
        let pieces = &mut psects[statement.psect];
        let start = pieces.last().map_or(0, |last| last.range.end);
        let end = statement.offset + statement.size;
        let form = match statement.kind {
            StatementKind::Align { boundary, .. } if boundary > 1 && end % boundary == 0 => {
                Form::Padding { boundary }
            }
            StatementKind::MacroCall(_) => continue,
            _ => Form::Fixed,
        };
        let has_bytes = end > start || (end == start && form != Form::Fixed);
        if has_bytes && !source.module.psects[statement.psect].is_absolute() {
            pieces.push(Piece {
                range: start..end,
                first: index,
                last: index,
                form,
            });
            join_service_call(pieces, source);
        }
    }
    psects
}

/// Makes the last piece part of the one before, if both are instructions of one system macro that
/// [`service`] can compare as a whole.
fn join_service_call(pieces: &mut Vec<Piece>, source: &Assembly) {
    let call = |piece: &Piece| {
        let statement = &source.statements[piece.last];
        let (index, call) = system_call(source, statement)?;
        (statement.instruction().is_some() && call.name.starts_with('$')).then_some(index)
    };
    if let [.., earlier, newest] = &mut pieces[..]
        && call(newest).is_some()
        && call(newest) == call(earlier)
    {
        (earlier.range.end, earlier.last) = (newest.range.end, newest.last);
        earlier.form = Form::ServiceCall;
        pieces.pop();
    }
}

/// The outermost call of a system macro that a statement came from, and its index.
pub(super) fn system_call<'a>(
    source: &'a Assembly,
    statement: &Statement,
) -> Option<(usize, &'a MacroCall)> {
    let index = std::iter::successors(statement.call, |&index| source.statements[index].call)
        .take_while(|&index| source.statements[index].calls_system_macro())
        .last()?;
    Some((index, source.statements[index].macro_call()?))
}

/// The fields that the assembler worked out for itself. Those left to the linker are relocations.
pub(super) fn fields(statement: &Statement) -> Vec<Field<'_>> {
    match &statement.kind {
        StatementKind::Instruction(instruction) => instruction
            .operands
            .iter()
            .filter_map(displacement)
            .collect(),
        StatementKind::Data { unit, items }
            if unit.size() <= 4 && items.iter().all(|item| item.repeat.is_none()) =>
        {
            let offsets = (statement.offset..).step_by(unit.size() as usize);
            let placed = items.iter().zip(offsets);
            placed
                .filter_map(|(item, offset)| distance(&item.value, offset, unit.size()))
                .collect()
        }
        _ => Vec::new(),
    }
}

fn displacement(operand: &Operand) -> Option<Field<'_>> {
    let size = match operand.mode {
        Mode::Branch => operand.size.into(),
        Mode::Relative { width, .. } => width.into(),
        _ => return None,
    };
    Some(Field {
        offset: operand.offset + u32::from(operand.size) - size,
        size,
        meaning: Meaning::Target(&operand.expression.as_ref()?.value),
    })
}

fn distance(datum: &Expression, offset: u32, size: u32) -> Option<Field<'_>> {
    let is_distance = datum.value.absolute().is_some() && has_address(&datum.tree);
    let meaning = Meaning::Distance(&datum.tree);
    is_distance.then_some(Field {
        offset,
        size,
        meaning,
    })
}

fn has_address(tree: &Expr) -> bool {
    match tree {
        Expr::Binary(_, terms) => terms.iter().any(has_address),
        _ => matches!(tree.value(), Value::Relative { .. }),
    }
}

/// One psect on both sides, with the bytes marked whose values are not compared until later.
pub(super) struct Matcher<'a> {
    source: &'a Assembly,
    id: PsectId,
    pub object: &'a Psect,
    open_in_source: Vec<bool>,
    open_in_object: Vec<bool>,
}

impl<'a> Matcher<'a> {
    pub fn new(source: &'a Assembly, object: &'a Module, id: PsectId, pieces: &[Piece]) -> Self {
        let mut open_in_source = relocated_bytes(&source.module.psects[id]);
        let statements = pieces.iter().flat_map(|piece| piece.members(source, id));
        for field in statements.flat_map(fields) {
            open_in_source[field.offset as usize..][..field.size as usize].fill(true);
        }
        let object = &object.psects[id];
        Self {
            source,
            id,
            object,
            open_in_source,
            open_in_object: relocated_bytes(object),
        }
    }

    /// Where the piece ends, if the object has it at `offset`. Looks at no more than `limit` bytes.
    pub fn end_of_match(&self, piece: &Piece, offset: u32, limit: usize) -> Option<u32> {
        let end = match piece.form {
            Form::Padding { boundary } => offset.next_multiple_of(boundary),
            Form::ServiceCall => {
                let object = Reader {
                    psect: self.object,
                    id: self.id,
                    offset,
                };
                if let Some(call) = service::match_call(piece.members(self.source, self.id), object)
                {
                    return Some(call.end);
                }
                self.end_of_bytes(piece, offset, limit)?
            }
            Form::Fixed => self.end_of_bytes(piece, offset, limit)?,
        };
        (end <= self.object.size).then_some(end)
    }

    fn end_of_bytes(&self, piece: &Piece, offset: u32, limit: usize) -> Option<u32> {
        let here = piece.range.start as usize..piece.range.end as usize;
        let there = offset as usize..offset as usize + here.len();
        let (ours, theirs) = (
            &self.source.module.psects[self.id].bytes,
            &self.object.bytes,
        );
        let same = |(i, j): (usize, usize)| {
            self.open_in_source[i] || (!self.open_in_object[j] && ours[i] == theirs[j])
        };
        (there.end <= theirs.len() && here.zip(there.clone()).take(limit).all(same))
            .then_some(there.end as u32)
    }
}

impl Piece {
    pub fn members<'a>(
        &self,
        source: &'a Assembly,
        psect: PsectId,
    ) -> impl Iterator<Item = &'a Statement> + use<'a> {
        let statements = source.statements[self.first..=self.last].iter();
        statements.filter(move |statement| statement.psect == psect && statement.size > 0)
    }
}

fn relocated_bytes(psect: &Psect) -> Vec<bool> {
    let mut marks = vec![false; psect.bytes.len()];
    for field in &psect.relocations {
        marks[field.offset as usize..][..field.size.into()].fill(true);
    }
    marks
}
