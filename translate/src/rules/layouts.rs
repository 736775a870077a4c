//! The structures and records that rules declare.

use std::ops::Range;

use vaxeq_vax::object::SymbolId;

use super::build::{Built, named_type};
use super::names::Role;
use super::node::{Kind, Node};
use super::reader::Reader;
use super::source::{Class, Source};
use crate::c::Type;

/// What a rule says about one member.
#[derive(Clone, Debug)]
pub struct Member {
    pub name: String,
    pub storage: Option<Storage>,
}

/// An integer or a character, or an array of them.
#[derive(Clone, Debug)]
pub struct Storage {
    pub element: Type,
    pub is_array: bool,
    pub size: u32,
}

/// Data statements that make one object.
#[derive(Clone, Debug)]
pub struct Structure {
    pub name: String,
    pub tag: String,
    /// From its first statement, which may be only a label, to its last.
    pub statements: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Record {
    pub tag: String,
    /// Each offset symbol, with its value and the size of its member.
    pub fields: Vec<(SymbolId, u32, u32)>,
}

const LARGEST: i64 = 1 << 20;

fn storage(node: &Node) -> Built<Storage> {
    let (element, count) = match (node.kind, &node.children[..]) {
        (Kind::ArrayOf, [element, count]) => (element, Some(count.of_kind(Kind::Number)?.number)),
        _ => (node, None),
    };
    let (element, size) = match named_type(element.of_kind(Kind::Type)?.identifier()?.into()) {
        Type::Char if count.is_some() => (Type::Char, 1),
        Type::Char => (Type::U8, 1),
        ty @ Type::Int { bytes, .. } => (ty, u32::from(bytes)),
        _ => {
            return Err(
                "a member's type must be char or one of int8_t to uint64_t, or an array of one"
                    .to_owned(),
            );
        }
    };
    match count.unwrap_or(1) {
        length @ 1..LARGEST => Ok(Storage {
            element,
            is_array: count.is_some(),
            size: size * length as u32,
        }),
        length => Err(format!("an array cannot have {length} elements")),
    }
}

impl Reader<'_> {
    /// The first statement of a line, or of its expansion, that takes up room.
    fn first_sized(&self, line: usize) -> Option<usize> {
        (line..Source(self.assembly).expansion(line).end)
            .find(|&at| self.assembly.statements[at].size > 0)
    }

    /// A type that fits a data statement.
    pub(super) fn storage_of(&self, at: usize, ty: &Node) -> Built<Storage> {
        match (storage(ty)?, self.assembly.statements[at].size) {
            (storage, size) if storage.size == size => Ok(storage),
            (Storage { size, .. }, wanted) => Err(format!(
                "the type has {size} bytes, and the statement on line {} has {wanted}",
                Source(self.assembly).line(at)
            )),
        }
    }

    /// The translator keeps a member apart from keywords and from other members.
    fn member_name(&mut self, node: &Node) -> Built<String> {
        let name = node.spelling()?;
        self.names.admit(&name, Role::Member).map(|()| name)
    }

    pub(super) fn structure(&mut self, start: usize, node: &Node) -> Built<()> {
        let source = Source(self.assembly);
        let (name, tag) = (
            node.spelling()?,
            node.children[0].of_kind(Kind::Name)?.spelling()?,
        );
        let mut end = start;
        for part in &node.children[1..] {
            end = end.max(self.part(start, part.of_kind(Kind::Part)?)?);
        }
        let first = (start..end)
            .find(|&at| source.statement(at).size > 0)
            .unwrap_or(start);
        self.may_be_structure(first..end)?;
        match (start..=first).find_map(|at| source.statement(at).labels.first()) {
            Some(&label) => self.rename(label, name.clone())?,
            None => self.names.admit(&name, Role::Object)?,
        }
        self.edits.structures.insert(
            first,
            Structure {
                name,
                tag,
                statements: start..end,
            },
        );
        Ok(())
    }

    /// Files a member of the structure at `start`, and gives the statement after it.
    fn part(&mut self, start: usize, part: &Node) -> Built<usize> {
        let line = self.statement(part.number)?;
        let at = self.first_sized(line).filter(|_| line >= start);
        let at = at.ok_or_else(|| {
            format!(
                "the part `{}` is not data that follow this statement",
                part.words()
            )
        })?;
        let storage = part.children.first().map(|ty| self.storage_of(at, ty));
        let member = Member {
            name: self.member_name(part)?,
            storage: storage.transpose()?,
        };
        self.edits.members.insert(at, member);
        Ok(Source(self.assembly).expansion(line).end)
    }

    /// One that starts with the same data as an earlier one takes its place.
    fn may_be_structure(&self, statements: Range<usize>) -> Built<()> {
        let (source, first) = (Source(self.assembly), statements.start);
        let psect = source.statement(first).psect;
        let is_here = |at: usize| source.statement(at).psect == psect;
        let is_code = |at: usize| is_here(at) && source.class(at) == Class::Instruction;
        if self.assembly.module.psects[psect].is_absolute() || statements.clone().any(is_code) {
            return Err(
                "a structure must be data in a relocatable psect; for offsets, use `record`"
                    .to_owned(),
            );
        }
        let structures = &self.edits.structures;
        let before = structures.range(..first).next_back();
        let mut others = before
            .into_iter()
            .chain(structures.range(first + 1..statements.end));
        match others.find(|&(&at, other)| is_here(at) && other.statements.end > first) {
            Some((_, other)) => Err(format!("this overlaps the structure `{}`", other.name)),
            None => Ok(()),
        }
    }

    pub(super) fn record(&mut self, node: &Node) -> Built<()> {
        let mut fields = Vec::new();
        for offset in node.children.iter() {
            let symbol = self.symbol_named(&offset.of_kind(Kind::Offset)?.words())?;
            let defined = &self.assembly.module.symbols[symbol];
            let value = defined.number().filter(|_| !defined.redefined);
            let value = value.filter(|&value| (0..LARGEST).contains(&value.into()));
            let value = value.ok_or_else(|| format!("{} is not a fixed offset", defined.name))?;
            let field = offset.children[0].of_kind(Kind::Field)?;
            let storage = storage(&field.children[0])?;
            fields.push((symbol, value.cast_unsigned(), storage.size));
            let name = self.member_name(field)?;
            self.edits.fields.insert(
                symbol,
                Member {
                    name,
                    storage: Some(storage),
                },
            );
        }
        self.edits.records.push(Record {
            tag: node.spelling()?,
            fields,
        });
        Ok(())
    }
}
