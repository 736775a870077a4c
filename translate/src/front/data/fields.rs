//! Makes a field of each data statement, following the location counter wherever it is moved.

use std::collections::BTreeMap;
use std::ops::Range;

use smallvec::SmallVec;
use vaxeq_vax::asm::{Assembly, Expr, Statement, StatementKind, TextForm, Unit};
use vaxeq_vax::isa::DataType;
use vaxeq_vax::object::SymbolId;

use crate::front::flow::Flow;
use crate::front::node::{BYTE, Node, Shape, arrange, shape_of};
use crate::front::symbols::Symbols;

/// The data and code of one psect.
#[derive(Default)]
pub struct Fields {
    pub size: u32,
    /// Fields that do not overlap, by offset.
    base: BTreeMap<u32, Node>,
    /// Labelled fields that were laid over those.
    overlays: Vec<Node>,
    in_overlay: bool,
    /// Labels that wait for the statement which stores something at their offset.
    waiting: SmallVec<[SymbolId; 1]>,
    waiting_at: u32,
    code: Vec<Range<u32>>,
    /// Each offset that `.ALIGN` led to, with the boundary, in order.
    pub alignments: Vec<(u32, u32)>,
}

/// The fields of each psect. An absolute one has none.
pub fn collect(assembly: &Assembly, flow: &Flow, symbols: &Symbols) -> Vec<Fields> {
    let psects = &assembly.module.psects;
    let mut all: Vec<Fields> = psects.iter().map(|_| Fields::default()).collect();
    for (index, statement) in assembly.statements.iter().enumerate() {
        if psects[statement.psect].is_absolute() {
            continue;
        }
        let fields = &mut all[statement.psect];
        fields.size = psects[statement.psect].size;
        if fields.waiting_at != statement.offset {
            fields.waiting.clear();
            fields.waiting_at = statement.offset;
        }
        if !symbols.edits.unlabelled.contains(&index) {
            fields.waiting.extend(symbols.labels(statement));
        }
        if flow.is_code(index) {
            fields.add_code(statement);
        } else {
            fields.add_data(index, statement);
        }
    }
    for fields in &mut all {
        fields.finish();
    }
    all
}

/// What a statement that stores or reserves bytes looks like.
pub fn shape(statement: &Statement) -> Shape {
    match &statement.kind {
        StatementKind::Data { unit, .. } => shape_of(*unit, statement.size),
        // A symbolic dimension may not always be 1.
        StatementKind::Block { unit, count } if !matches!(count.tree, Expr::Number { .. }) => {
            Shape::Array(*unit)
        }
        StatementKind::Block { unit, .. } => shape_of(*unit, statement.size),
        StatementKind::Text { form, .. } => match (form, statement.size) {
            (TextForm::Counted, 1) => Shape::Scalar(BYTE),
            (TextForm::Described, 8) => Shape::Array(Unit::Plain(DataType::Long)),
            (TextForm::Counted, _) => Shape::Counted,
            (TextForm::Described, _) => Shape::Described,
            (TextForm::Plain | TextForm::Terminated, _) => Shape::Text,
        },
        StatementKind::Entry { .. } => shape_of(Unit::Plain(DataType::Word), statement.size),
        _ => shape_of(BYTE, statement.size),
    }
}

impl Fields {
    fn add_code(&mut self, statement: &Statement) {
        let end = statement.offset + statement.size;
        match self.code.last_mut() {
            Some(last) if last.end == statement.offset => last.end = end,
            _ if statement.size > 0 => self.code.push(statement.offset..end),
            _ => {}
        }
    }

    fn add_data(&mut self, index: usize, statement: &Statement) {
        match statement.kind {
            StatementKind::Align { boundary, .. } => {
                self.alignments
                    .push((statement.offset + statement.size, boundary));
            }
            StatementKind::Origin { .. } => self.in_overlay = false,
            _ => {}
        }
        let only_moves = matches!(
            statement.kind,
            StatementKind::Align { .. } | StatementKind::Origin { .. }
        );
        let overlaps = self.overlapped(statement.offset, statement.size).is_some();
        if statement.size == 0 || (only_moves && (self.waiting.is_empty() || overlaps)) {
            return;
        }
        let mut field = Node::new(statement.offset, statement.size, shape(statement));
        field.labels = std::mem::take(&mut self.waiting);
        field.statements.push(index);
        if !overlaps {
            self.base.insert(field.offset, field);
        } else if !field.labels.is_empty() {
            self.in_overlay = true;
            self.overlays.push(field);
        } else if !self.in_overlay && !matches!(statement.kind, StatementKind::Block { .. }) {
            self.patch(field);
        }
    }

    /// The offset of the last field that has any of these bytes.
    fn overlapped(&self, offset: u32, size: u32) -> Option<u32> {
        let (&start, field) = self.base.range(..offset + size).next_back()?;
        (field.end() > offset).then_some(start)
    }

    /// Stores a field over part of what is there, as the macros that fill in a block do.
    fn patch(&mut self, mut patch: Node) {
        while let Some(mut old) = self
            .overlapped(patch.offset, patch.size)
            .and_then(|at| self.base.remove(&at))
        {
            let unit = match old.shape {
                Shape::Array(unit) => unit,
                _ => BYTE,
            };
            if old.end() > patch.end() {
                let size = old.end() - patch.end();
                self.base.insert(
                    patch.end(),
                    Node::new(patch.end(), size, shape_of(unit, size)),
                );
            }
            if old.offset < patch.offset {
                old.size = patch.offset - old.offset;
                old.shape = shape_of(unit, old.size);
                self.base.insert(old.offset, old);
            } else if old.offset == patch.offset {
                patch.labels = old.labels;
            }
        }
        self.base.insert(patch.offset, patch);
    }

    fn finish(&mut self) {
        self.code.sort_by_key(|code| code.start);
        self.alignments.sort_unstable();
        // Labels in an empty psect still need something to be the address of.
        if self.size == 0 && !self.waiting.is_empty() {
            let mut marker = Node::new(0, 0, Shape::Array(BYTE));
            marker.labels = std::mem::take(&mut self.waiting);
            self.base.insert(0, marker);
        }
    }

    /// All the fields in order, with the gaps among them filled, and if asked the code too.
    pub fn arranged(&mut self, with_code: bool) -> Vec<Node> {
        let mut fields: Vec<Node> = std::mem::take(&mut self.base).into_values().collect();
        fields.append(&mut self.overlays);
        fields.extend(
            self.code
                .iter()
                .map(|code| Node::new(code.start, code.end - code.start, Shape::Code)),
        );
        let mut nodes = arrange(fields, 0, self.size);
        nodes.retain(|node| with_code || node.shape != Shape::Code);
        nodes
    }
}
