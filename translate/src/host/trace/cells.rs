//! The registers and longwords of the stack that a state knows, in a form that is quick to copy.

use std::rc::Rc;

use super::state::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cell {
    Register(u8),
    /// At this distance from the argument list.
    Stack(i64),
}

/// In order of cell.
#[derive(Clone, Debug, Default)]
pub struct Cells(Vec<(Cell, Rc<Value>)>);

impl Cells {
    fn search(&self, cell: Cell) -> Result<usize, usize> {
        match cell {
            // The registers come first, and as a rule all are there.
            Cell::Register(number)
                if (self.0.get(usize::from(number))).is_some_and(|(at, _)| *at == cell) =>
            {
                Ok(number.into())
            }
            _ => self.0.binary_search_by_key(&cell, |&(each, _)| each),
        }
    }

    pub fn get(&self, cell: Cell) -> Option<&Rc<Value>> {
        Some(&self.0[self.search(cell).ok()?].1)
    }

    pub fn get_mut(&mut self, cell: Cell) -> Option<&mut Rc<Value>> {
        let at = self.search(cell).ok()?;
        Some(&mut self.0[at].1)
    }

    pub fn insert(&mut self, cell: Cell, value: Rc<Value>) {
        match self.search(cell) {
            Ok(at) => self.0[at].1 = value,
            Err(at) => self.0.insert(at, (cell, value)),
        }
    }

    pub fn all(&self) -> &[(Cell, Rc<Value>)] {
        &self.0
    }

    pub fn starting_at(&self, first: Cell) -> &[(Cell, Rc<Value>)] {
        &self.0[self.0.partition_point(|&(cell, _)| cell < first)..]
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut Rc<Value>> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    pub fn drop_stack_below(&mut self, top: i64) {
        self.0
            .retain(|(cell, _)| !matches!(*cell, Cell::Stack(offset) if offset < top));
    }
}
