//! Divides each psect into its items.

use vaxeq_vax::asm::{Assembly, Expr, Statement, StatementKind, TextForm, Unit};
use vaxeq_vax::isa::{DataType, Operation};
use vaxeq_vax::object::{Psect, SymbolKind};

use super::{Content, FloatFormat, Item, Label, Location, Storage};

pub(super) fn psects(assembly: &Assembly, labels: &[Label]) -> Vec<Storage> {
    let psects = &assembly.module.psects;
    let mut declared = vec![Vec::new(); psects.len()];
    for (index, statement) in assembly.statements.iter().enumerate() {
        if statement.size > 0 && !psects[statement.psect].is_absolute() {
            declare(assembly, index, &mut declared[statement.psect]);
        }
    }
    let mut storage: Vec<_> = declared
        .into_iter()
        .zip(psects)
        .map(|(items, psect)| arrange(items, psect))
        .collect();
    for label in labels {
        storage[label.at.psect].label_offsets.push(label.at.offset);
    }
    for each in &mut storage {
        mark_code(assembly, each);
    }
    // A local label has no name to pair, but the data before it ends there all the same.
    for symbol in assembly
        .module
        .symbols
        .iter()
        .filter(|symbol| symbol.kind == SymbolKind::LocalLabel)
    {
        if let Some(Location { psect, offset }) = symbol.value.as_ref().and_then(Location::of)
            && storage[psect]
                .item_at(offset)
                .is_some_and(|item| !item.is_code())
        {
            storage[psect].label_offsets.push(offset);
        }
    }
    storage
        .iter_mut()
        .for_each(|each| each.label_offsets.sort_unstable());
    storage
}

fn declare(assembly: &Assembly, index: usize, items: &mut Vec<Item>) {
    let statement = &assembly.statements[index];
    let mut add = |start: u32, end: u32, unit, content, directive| {
        let (offset, end) = (statement.offset + start, statement.offset + end);
        items.push(Item {
            offset,
            end,
            unit,
            content,
            blank: false,
            directive,
            statement: Some(index),
        });
    };
    let size = statement.size;
    match &statement.kind {
        StatementKind::Data { unit, .. } => {
            add(0, size, unit.size(), content_of(*unit), directives(*unit).0)
        }
        StatementKind::Block { unit, .. } if unit.size() == 1 => {
            add(0, size, 1, Content::Bytes, ".BLKB")
        }
        StatementKind::Block { unit, .. } => {
            add(0, size, unit.size(), content_of(*unit), directives(*unit).1)
        }
        StatementKind::Text { form, .. } => match form {
            TextForm::Plain => add(0, size, 1, Content::Text, ".ASCII"),
            TextForm::Terminated => add(0, size, 1, Content::Text, ".ASCIZ"),
            TextForm::Counted => add(0, size, 1, Content::Text, ".ASCIC"),
            TextForm::Described => {
                add(0, 2, 2, Content::Integer, ".ASCID");
                add(2, 4, 1, Content::Integer, ".ASCID");
                add(4, 8, 4, Content::Address, ".ASCID");
                add(8, size, 1, Content::DescribedText, ".ASCID");
            }
        },
        StatementKind::Packed { .. } => add(0, size, 1, Content::Bytes, ".PACKED"),
        StatementKind::Align { .. } => add(0, size, 1, Content::Alignment, ".ALIGN"),
        StatementKind::Entry { .. } => add(0, size, 2, Content::EntryMask, ".ENTRY"),
        StatementKind::Instruction(_) | StatementKind::Specifiers { .. } => {
            add(0, size, 1, Content::Code, "code")
        }
        _ => {}
    }
}

fn content_of(unit: Unit) -> Content {
    match unit.data_type() {
        _ if unit == Unit::Address => Content::Address,
        DataType::F => Content::Float(FloatFormat::F),
        DataType::D => Content::Float(FloatFormat::D),
        DataType::G => Content::Float(FloatFormat::G),
        DataType::H => Content::Float(FloatFormat::H),
        _ => Content::Integer,
    }
}

/// The directives that store and that reserve a unit.
fn directives(unit: Unit) -> (&'static str, &'static str) {
    match unit.data_type() {
        _ if unit == Unit::Address => (".ADDRESS", ".BLKA"),
        DataType::Byte => (".BYTE", ".BLKB"),
        DataType::Word => (".WORD", ".BLKW"),
        DataType::Long => (".LONG", ".BLKL"),
        DataType::Quad => (".QUAD", ".BLKQ"),
        DataType::Octa => (".OCTA", ".BLKO"),
        DataType::F => (".F_FLOATING", ".BLKF"),
        DataType::D => (".D_FLOATING", ".BLKD"),
        DataType::G => (".G_FLOATING", ".BLKG"),
        DataType::H => (".H_FLOATING", ".BLKH"),
    }
}

/// Puts items in order. `.=` can overlap them, and then each ends where the next starts.
fn arrange(mut declared: Vec<Item>, psect: &Psect) -> Storage {
    let size = if psect.is_absolute() { 0 } else { psect.size };
    let gap = |offset, end| Item {
        offset,
        end,
        unit: 1,
        content: Content::Bytes,
        blank: false,
        directive: ".BLKB",
        statement: None,
    };
    declared.sort_by_key(|item| item.offset);
    let mut items = vec![gap(0, declared.first().map_or(size, |first| first.offset))];
    for (index, &item) in declared.iter().enumerate() {
        let next = declared.get(index + 1).map_or(size, |next| next.offset);
        items.extend([
            Item {
                end: item.end.min(next),
                ..item
            },
            gap(item.end, next),
        ]);
    }
    items.retain(|item| item.offset < item.end);
    let mut relocated: Vec<_> = psect
        .relocations
        .iter()
        .map(|relocation| relocation.offset)
        .collect();
    relocated.sort_unstable();
    for item in &mut items {
        let next_relocated =
            relocated.get(relocated.partition_point(|&offset| offset < item.offset));
        let bytes = &psect.bytes[item.offset as usize..item.end as usize];
        item.blank = next_relocated.is_none_or(|&offset| offset >= item.end)
            && bytes.iter().all(|&byte| byte == 0);
    }
    Storage {
        items,
        size,
        label_offsets: Vec::new(),
    }
}

/// Some `.WORD`s are code: the table after a `CASE`, and the mask before a procedure's body.
fn mark_code(assembly: &Assembly, storage: &mut Storage) {
    let statement = |item: &Item| item.statement.map(|index| &assembly.statements[index]);
    let mut in_table = false;
    for index in 0..storage.items.len() {
        let item = storage.items[index];
        let is_words = item.content == Content::Integer && item.unit == 2;
        let body = storage
            .items
            .get(index + 1)
            .filter(|next| next.content == Content::Code);
        let is_mask = body.is_some_and(|body| {
            !storage.is_labelled(body.offset) || statement(&item).is_some_and(is_written_as_mask)
        });
        if is_words && in_table {
            storage.items[index].content = Content::Code;
        } else if is_words && item.size() == 2 && storage.is_labelled(item.offset) && is_mask {
            storage.items[index].content = Content::EntryMask;
        }
        in_table = match statement(&item).map(|statement| &statement.kind) {
            Some(StatementKind::Instruction(instruction)) => {
                instruction.opcode.operation() == Operation::Case
            }
            _ => in_table && is_words && !item.blank,
        };
    }
}

fn is_written_as_mask(statement: &Statement) -> bool {
    matches!(&statement.kind, StatementKind::Data { items, .. } if items.iter().any(|item| matches!(item.value.tree, Expr::Mask(_))))
}
