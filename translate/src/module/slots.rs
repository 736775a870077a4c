//! The fields that the VAX linker would fill: constants are put in place, addresses go in the
//! address table, and anything else is computed when the program starts.

use std::borrow::Cow;

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::{Expr as Source, StatementKind};
use vaxeq_vax::object::{PsectId, Relocation, RelocationKind, Value};

use super::part::{Form, Part, size_of};
use super::scope::Scope;
use crate::back::print_expression;
use crate::c::{BinaryOp, Expr, Stmt, Type, UnaryOp};
use crate::front::symbols::Anchor;
use crate::name_map::Place;

/// The initial bytes of one psect.
pub struct Contents<'a> {
    pub bytes: Cow<'a, [u8]>,
    /// For each offset that start-up fills, a few words on what with.
    pub targets: FxHashMap<u32, String>,
}

pub struct Slots<'a> {
    pub psects: Vec<Contents<'a>>,
    /// `{ slot, target }`
    pub table: Vec<Expr>,
    pub assignments: Vec<Stmt>,
    /// Whether start-up writes to each object.
    pub is_filled: Vec<bool>,
}

impl<'a> Slots<'a> {
    pub fn new(scope: &Scope<'a>) -> Self {
        let psects = &scope.tree.assembly.module.psects;
        let contents = psects.iter().map(|psect| Contents {
            bytes: Cow::from(&psect.bytes),
            targets: FxHashMap::default(),
        });
        let mut slots = Self {
            psects: contents.collect(),
            table: Vec::new(),
            assignments: Vec::new(),
            is_filled: vec![false; scope.objects.len()],
        };
        for named in &scope.objects {
            let (bytes, end) = (
                &mut slots.psects[named.object.psect].bytes,
                named.part.end() as usize,
            );
            if bytes.len() < end {
                bytes.to_mut().resize(end, 0);
            }
        }
        let sources = sources(scope);
        for (psect, contents) in psects.iter().enumerate() {
            let mut relocations: Vec<_> = contents.relocations.iter().collect();
            relocations.sort_by_key(|relocation| relocation.offset);
            for relocation in relocations {
                let place = Place {
                    psect,
                    offset: relocation.offset,
                };
                let source = sources
                    .get(&place)
                    .copied()
                    .filter(|source| source.value() == relocation.value);
                if let Some(object) = scope
                    .object_near(place)
                    .filter(|_| !scope.tree.is_code(place))
                {
                    slots.fill(scope, object, relocation, source);
                }
            }
        }
        slots
    }

    fn store(&mut self, psect: PsectId, relocation: &Relocation, value: i32) {
        let size = usize::from(relocation.size.min(4));
        let bytes = self.psects[psect].bytes.to_mut();
        bytes[relocation.offset as usize..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }

    fn fill(
        &mut self,
        scope: &Scope,
        object: usize,
        relocation: &Relocation,
        source: Option<&Source>,
    ) {
        let psect = scope.objects[object].object.psect;
        let is_relative = matches!(
            relocation.kind,
            RelocationKind::Displacement | RelocationKind::General
        );
        if let Some(number) = scope.number_of(&relocation.value).filter(|_| !is_relative) {
            return self.store(psect, relocation, number);
        }
        self.is_filled[object] = true;
        let slot = slot(scope, object, relocation.offset);
        let described = match target(scope, &relocation.value, source)
            .filter(|_| relocation.size == 4 && !is_relative)
        {
            Some((target, beyond)) => {
                self.store(psect, relocation, beyond);
                let described = match &target {
                    Expr::Unary(UnaryOp::AddressOf, object) => print_expression(object),
                    _ => print_expression(&target),
                };
                self.table.push(Expr::list([slot, target]));
                format!("{}&{described}", if beyond == 0 { "" } else { "+ " })
            }
            None => {
                let value = source.map_or_else(
                    || scope.value_term(&relocation.value),
                    |source| scope.term(source),
                );
                self.assignments
                    .push(assignment(slot, relocation, value.expr).into());
                "set at start-up".to_owned()
            }
        };
        self.psects[psect]
            .targets
            .insert(relocation.offset, described);
    }
}

/// The expression that was written for each data item that is not a plain number.
fn sources<'a>(scope: &Scope<'a>) -> FxHashMap<Place, &'a Source> {
    let mut sources = FxHashMap::default();
    for statement in &scope.tree.assembly.statements {
        let StatementKind::Data { unit, items } = &statement.kind else {
            continue;
        };
        let mut offset = statement.offset;
        for item in items {
            let repeat = item
                .repeat
                .as_ref()
                .and_then(|repeat| repeat.value.absolute())
                .unwrap_or(1)
                .max(0)
                .cast_unsigned();
            if item.value.value.absolute().is_none() {
                let places = (0..repeat).map(|copy| Place {
                    psect: statement.psect,
                    offset: offset + copy * unit.size(),
                });
                sources.extend(places.map(|place| (place, &item.value.tree)));
            }
            offset += repeat * unit.size();
        }
    }
    sources
}

/// A pointer to the field at `offset`.
fn slot(scope: &Scope, object: usize, offset: u32) -> Expr {
    let named = &scope.objects[object];
    let whole = Expr::name(&named.name);
    let holds = |part: &Part| match &part.form {
        Form::Scalar(_) => part.offset == offset,
        Form::Array(ty) => (offset - part.offset).is_multiple_of(size_of(ty)),
        _ => false,
    };
    match named.part.find(&whole, offset, &holds) {
        Some((
            array,
            Part {
                form: Form::Array(ty),
                offset: start,
                ..
            },
        )) => array
            .index(Expr::Int(((offset - start) / size_of(ty)).into()))
            .unary(UnaryOp::AddressOf),
        Some((scalar, _)) => scalar.unary(UnaryOp::AddressOf),
        None => whole
            .unary(UnaryOp::AddressOf)
            .cast(Type::Char.pointer())
            .offset((offset - named.part.offset).into()),
    }
}

/// A constant pointer and a distance from it, if the value is an address.
fn target(scope: &Scope, value: &Value, source: Option<&Source>) -> Option<(Expr, i32)> {
    match *value {
        Value::Relative { psect, offset } => {
            let own = u32::try_from(offset).ok().map(|offset| Anchor {
                label: None,
                place: Place { psect, offset },
            });
            let anchor = source
                .and_then(|source| scope.tree.symbols.anchor(source))
                .or(own)?;
            let (pointer, beyond) = scope.pointer_near(anchor)?;
            Some((
                pointer,
                offset.wrapping_sub((anchor.place.offset - beyond).cast_signed()),
            ))
        }
        Value::External { symbol, offset } => Some((scope.external_pointer(symbol), offset)),
        _ => None,
    }
}

fn assignment(slot: Expr, relocation: &Relocation, mut value: Expr) -> Expr {
    let start = Expr::call("vax_addr", [slot]);
    if matches!(
        relocation.kind,
        RelocationKind::Displacement | RelocationKind::General
    ) {
        value = value.binary(
            BinaryOp::Subtract,
            start.clone().offset(relocation.size.into()),
        );
    }
    match relocation.size {
        1 => Expr::call("VAX_BYTE", [start]),
        2 => Expr::call("VAX_WORD", [start]),
        size => Expr::call("VAX_LONG", [start.offset(i64::from(size) - 4)]),
    }
    .assign(value)
}
