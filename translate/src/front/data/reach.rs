//! Finds which items must stay beside their neighbours, because code may reach from one to another.
//!
//! An access of known size joins the items that it covers. An address that is given away may be
//! moved any distance in either direction, so it joins all items up to the nearest marked structure.

use std::ops::Range;

use vaxeq_vax::asm::{Assembly, Expr, Expression, Instruction, Mode, Statement, StatementKind};
use vaxeq_vax::isa::Access;
use vaxeq_vax::object::{Operator, PsectId, Value};

use super::items::{Bounds, Item};
use super::pointer::{exact_reach, literal_length};
use crate::front::flow::{Flow, Layout};
use crate::front::node::Shape;
use crate::front::symbols::{Anchor, Symbols};
use crate::name_map::Place;
use crate::operand::{each_expression, is_indirect, place_in_psect};

/// What is known about the items of one psect.
pub struct Reach {
    /// For each item, the last that must stay in one piece with it.
    joined_to: Vec<usize>,
    /// For each item, the run that a pointer into it may wander over.
    zones: Vec<Range<usize>>,
    addressed: Vec<bool>,
    /// Whether an instruction names the psect's data as its destination.
    pub is_written: bool,
}

impl Reach {
    fn new(items: &[Item]) -> Self {
        let is_one_zone = |item: &Item, next: &Item| {
            item.node.end() == next.node.offset
                && item.bounds != Bounds::Marked
                && next.bounds != Bounds::Marked
        };
        let mut zones = Vec::with_capacity(items.len());
        for zone in items.chunk_by(is_one_zone) {
            let start = zones.len();
            zones.resize(start + zone.len(), start..start + zone.len());
        }
        Self {
            joined_to: (0..items.len()).collect(),
            zones,
            addressed: vec![false; items.len()],
            is_written: false,
        }
    }

    fn join(&mut self, items: Range<usize>) {
        if let Some(last) = self.joined_to.get_mut(items.start) {
            *last = items.end.saturating_sub(1).max(*last);
        }
    }

    fn escape(&mut self, item: usize) {
        self.addressed[item] = true;
        self.join(self.zones[item].clone());
    }

    /// For padding that was added to the psect.
    pub fn join_last(&mut self) {
        self.join(self.zones.len().saturating_sub(2)..self.zones.len());
    }

    pub fn join_all(&mut self) {
        self.join(0..self.zones.len());
        self.addressed.fill(true);
    }

    /// For each item, whether it must follow the one before it.
    pub fn joined(&self) -> impl Iterator<Item = bool> {
        self.joined_to
            .iter()
            .enumerate()
            .scan(0, |reach, (index, &last)| {
                let joined = index > 0 && *reach >= index;
                *reach = last.max(*reach);
                Some(joined)
            })
    }

    /// Whether the program can see the item's address.
    pub fn is_addressed(&self, item: usize) -> bool {
        self.addressed[item]
    }

    /// C aligns only the start of an object, so one that has `.ALIGN` inside it must start aligned.
    pub fn keep_alignments(&mut self, items: &[Item], alignments: &[(u32, u32)]) {
        let joined: Vec<bool> = self.joined().collect();
        let (mut needed, mut addressed, mut inside) = (1, false, alignments);
        for (index, item) in items.iter().enumerate().rev() {
            while let [rest @ .., (offset, boundary)] = inside
                && *offset >= item.node.offset
            {
                needed = if *offset < item.node.end() {
                    needed.max(*boundary)
                } else {
                    needed
                };
                inside = rest;
            }
            addressed |= self.addressed[index];
            if joined[index] {
                continue;
            }
            if addressed && index > 0 && !item.node.offset.is_multiple_of(needed) {
                self.join(index - 1..index + 1);
            } else {
                (needed, addressed) = (1, false);
            }
        }
    }
}

struct Analysis<'a> {
    symbols: &'a Symbols<'a>,
    items: &'a [Vec<Item>],
    layout: &'a Layout<'a>,
    reaches: Vec<Reach>,
}

pub fn analyse(
    assembly: &Assembly,
    flow: &Flow,
    symbols: &Symbols,
    items: &[Vec<Item>],
) -> Vec<Reach> {
    let reaches = items.iter().map(|items| Reach::new(items)).collect();
    let mut analysis = Analysis {
        symbols,
        items,
        layout: &flow.layout,
        reaches,
    };
    for (index, statement) in assembly.statements.iter().enumerate() {
        each_expression(statement, |expression| {
            analysis.differences(&expression.tree)
        });
        match &statement.kind {
            StatementKind::Instruction(instruction) => analysis.instruction(statement, instruction),
            StatementKind::Equate { .. } => {}
            _ if flow.is_code(index) => {}
            _ => each_expression(statement, |expression| analysis.give_away(expression)),
        }
    }
    for (psect, contents) in assembly.module.psects.iter().enumerate() {
        let in_data = |offset: u32| analysis.item_at(Place { psect, offset }).is_some();
        let slots: Vec<_> = contents
            .relocations
            .iter()
            .filter(|slot| in_data(slot.offset))
            .collect();
        slots
            .into_iter()
            .for_each(|slot| analysis.give_away_value(&slot.value));
    }
    let globals = assembly
        .module
        .symbols
        .iter()
        .filter(|symbol| symbol.global);
    globals
        .filter_map(|symbol| place_in_psect(symbol.value.as_ref()?))
        .for_each(|place| analysis.export(place));
    let addressed = symbols
        .edits
        .addressed
        .iter()
        .map(|&symbol| &assembly.module.symbols[symbol]);
    addressed
        .filter_map(|symbol| symbol.value.as_ref())
        .for_each(|value| analysis.give_away_value(value));
    analysis.unnamed_items();
    analysis.reaches
}

impl Analysis<'_> {
    fn item_at(&self, place: Place) -> Option<usize> {
        let items = &self.items[place.psect];
        let index = items
            .partition_point(|item| item.node.offset <= place.offset)
            .checked_sub(1)?;
        (place.offset < items[index].node.end()).then_some(index)
    }

    /// The item that holds the place, or else ends there.
    fn item_near(&self, place: Place) -> Option<usize> {
        let items = &self.items[place.psect];
        let index = items
            .partition_point(|item| item.node.offset <= place.offset)
            .checked_sub(1)?;
        (place.offset <= items[index].node.end()).then_some(index)
    }

    /// Joins the items that have any of these bytes.
    fn cover(&mut self, psect: PsectId, bytes: Range<i64>) {
        let items = &self.items[psect];
        let first = items.partition_point(|item| i64::from(item.node.end()) <= bytes.start);
        let end = items.partition_point(|item| i64::from(item.node.offset) < bytes.end);
        self.reaches[psect].join(first..end);
    }

    fn escape(&mut self, place: Place) {
        if let Some(item) = self.item_near(place) {
            self.reaches[place.psect].escape(item);
        }
    }

    fn give_away_value(&mut self, value: &Value) {
        match value {
            Value::Complex(formula) => {
                self.give_away_value(&formula.left);
                self.give_away_value(&formula.right);
            }
            _ => place_in_psect(value)
                .into_iter()
                .for_each(|place| self.escape(place)),
        }
    }

    fn give_away(&mut self, expression: &Expression) {
        match (self.symbols.anchor(&expression.tree), &expression.value) {
            (Some(anchor), &Value::Relative { psect, offset }) => {
                self.escape(anchor.place);
                self.keep_end_label(anchor);
                let (from, to) = (i64::from(anchor.place.offset), i64::from(offset));
                self.cover(psect, from.min(to)..from.max(to));
            }
            (_, value) => self.give_away_value(value),
        }
    }

    /// Of two labels at one place, the first may mark the end of what comes before.
    fn keep_end_label(&mut self, Anchor { label, place }: Anchor) {
        if let (Some(label), Some(item @ 1..)) = (label, self.item_at(place))
            && let [earlier @ .., _] = &self.items[place.psect][item].node.labels[..]
            && earlier.contains(&label)
        {
            self.reaches[place.psect].join(item - 1..item + 1);
        }
    }

    /// Other modules may do anything with a global label, unless its extent is published.
    fn export(&mut self, place: Place) {
        match self.item_at(place) {
            Some(item) if self.items[place.psect][item].bounds == Bounds::Closed => {
                self.reaches[place.psect].addressed[item] = true;
            }
            Some(_) => self.escape(place),
            None => {}
        }
    }

    /// Data with no label can only be reached from a neighbour, or from a return address.
    fn unnamed_items(&mut self) {
        for (items, reach) in self.items.iter().zip(&mut self.reaches) {
            for (index, item) in items.iter().enumerate() {
                let follows_addressed =
                    reach.zones[index].start < index && reach.addressed[index - 1];
                if item.node.labels.is_empty()
                    && item.node.shape != Shape::Padding
                    && follows_addressed
                {
                    reach.escape(index);
                }
            }
        }
    }

    /// The distance between two labels is a number in the program, so it has to stay true.
    fn differences(&mut self, expr: &Expr) {
        expr.each_term(&mut |term| {
            if let Expr::Binary(Operator::Subtract, terms) = term
                && let Some(from) = place_in_psect(&terms[1].value())
                && let Some(to) =
                    place_in_psect(&terms[0].value()).filter(|to| to.psect == from.psect)
            {
                let (low, high) = (from.offset.min(to.offset), from.offset.max(to.offset));
                self.cover(from.psect, i64::from(low)..i64::from(high));
            }
        });
    }

    fn instruction(&mut self, statement: &Statement, instruction: &Instruction) {
        let after = Place::end_of(statement);
        for (position, operand) in instruction.operands.iter().enumerate() {
            let Some(expression) = operand
                .expression
                .as_ref()
                .filter(|_| operand.mode != Mode::Branch)
            else {
                continue;
            };
            let Value::Relative { psect, offset } = expression.value else {
                self.give_away_value(&expression.value);
                continue;
            };
            let may_write = matches!(
                operand.kind.access,
                Access::Write | Access::Modify | Access::Field
            );
            self.reaches[psect].is_written |= may_write && !is_indirect(operand);

            let offset = i64::from(offset);
            match exact_reach(self.layout, instruction, position, after) {
                Some(bytes) => {
                    let anchor = self.symbols.anchor(&expression.tree);
                    let from = anchor.map_or(offset, |anchor| i64::from(anchor.place.offset));
                    self.cover(
                        psect,
                        from.min(offset + bytes.start.min(0))
                            ..(from + 1).max(offset + bytes.end.max(1)),
                    );
                    if let (Access::Address, Some(item)) = (
                        operand.kind.access,
                        anchor.and_then(|a| self.item_near(a.place)),
                    ) {
                        self.reaches[psect].addressed[item] = true;
                    }
                }
                None => {
                    self.give_away(expression);
                    let length =
                        literal_length(instruction, position).unwrap_or(operand.kind.data.size());
                    self.cover(psect, offset..offset + i64::from(length));
                }
            }
        }
    }
}
