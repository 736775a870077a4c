//! What lies where: the statement and label at a place, and the data that are really code.

use std::cell::OnceCell;

use rustc_hash::{FxHashMap, FxHashSet};
use vaxeq_vax::asm::{Assembly, Expr, Instruction, Statement, StatementKind};
use vaxeq_vax::isa::{Access, Operation};
use vaxeq_vax::object::{Relocation, SymbolId, SymbolKind, Value};

use crate::name_map::Place;
use crate::operand::{constant, fixed_address, goes_on, place_of};
use crate::rules::{Edits, Replacement};

pub struct Layout<'a> {
    pub assembly: &'a Assembly,
    pub edits: &'a Edits,
    /// For each psect, the statements that take up room, in order of offset.
    sized: Vec<Vec<usize>>,
    /// Their offsets, which are searched far faster than the statements themselves.
    offsets: Vec<Vec<u32>>,
    roles: Vec<Role>,
    /// For each psect, where its last instruction ends.
    code_ends: Vec<u32>,
    labels: FxHashMap<Place, SymbolId>,
    /// The places that a JSB or BSB names.
    subroutines: OnceCell<FxHashSet<Place>>,
    /// The index of each relocation in its psect.
    relocations: OnceCell<FxHashMap<Place, usize>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Other,
    Instruction,
    /// An instruction that `.=` has let something else be assembled over.
    Patched,
    Mask,
    CaseTable,
}

impl<'a> Layout<'a> {
    pub(super) fn new(assembly: &'a Assembly, edits: &'a Edits) -> Self {
        let psects = &assembly.module.psects;
        let mut layout = Self {
            assembly,
            edits,
            sized: vec![Vec::new(); psects.len()],
            offsets: Vec::new(),
            roles: vec![Role::Other; assembly.statements.len()],
            code_ends: vec![0; psects.len()],
            labels: FxHashMap::default(),
            subroutines: OnceCell::new(),
            relocations: OnceCell::new(),
        };
        for (index, statement) in assembly.statements.iter().enumerate() {
            if statement.size > 0 && !psects[statement.psect].is_absolute() {
                layout.add(index, statement);
            }
        }
        for psect in 0..psects.len() {
            layout.sized[psect].sort_by_key(|&index| assembly.statements[index].offset);
            layout.settle_overlaps(psect);
            let offsets = layout.sized[psect]
                .iter()
                .map(|&index| assembly.statements[index].offset);
            layout.offsets.push(offsets.collect());
        }
        layout.find_labels();
        layout.find_case_tables();
        layout.find_masks();
        layout
    }

    fn add(&mut self, index: usize, statement: &Statement) {
        self.sized[statement.psect].push(index);
        match statement.kind {
            StatementKind::Entry { .. } => {
                self.roles[index] = Role::Mask;
                return;
            }
            StatementKind::Instruction(_) => {}
            _ if self.edits.code.contains_key(&index) => {}
            _ => return,
        }
        self.roles[index] = Role::Instruction;
        let end = &mut self.code_ends[statement.psect];
        *end = (*end).max(statement.offset + statement.size);
    }

    /// Where statements share bytes with an instruction, leaves only the instruction there.
    fn settle_overlaps(&mut self, psect: usize) {
        let statements = &self.assembly.statements;
        let end = |index: usize| statements[index].offset + statements[index].size;
        let is_instruction = |index: usize| statements[index].instruction().is_some();
        let code: Vec<usize> = self.sized[psect]
            .iter()
            .copied()
            .filter(|&index| is_instruction(index))
            .collect();
        self.sized[psect].retain(|&index| {
            let first = code.partition_point(|&other| end(other) <= statements[index].offset);
            let overlaps = |&&other: &&usize| statements[other].offset < end(index);
            let mut others = code[first..]
                .iter()
                .take_while(overlaps)
                .filter(|&&other| other != index)
                .peekable();
            let is_kept = is_instruction(index) || others.peek().is_none();
            let stores = !matches!(
                statements[index].kind,
                StatementKind::Block { .. } | StatementKind::Origin { .. }
            );
            if stores {
                others.for_each(|&other| self.roles[other] = Role::Patched);
            }
            is_kept
        });
    }

    /// Of several labels at one place, an entry point wins, then a global, then any with a name.
    fn find_labels(&mut self) {
        let symbols = &self.assembly.module.symbols;
        let rank = |id: SymbolId| {
            let symbol = &symbols[id];
            let is_named = symbol.kind == SymbolKind::Label;
            (symbol.entry_mask.is_some(), symbol.global, is_named)
        };
        for statement in &self.assembly.statements {
            for label in statement
                .labels
                .iter()
                .copied()
                .chain(self.equated_label(statement))
            {
                if let Some(place) = symbols[label].value.as_ref().and_then(place_of) {
                    let best = self.labels.entry(place).or_insert(label);
                    if rank(label) > rank(*best) {
                        *best = label;
                    }
                }
            }
        }
    }

    /// `NAME = .` before an instruction or an entry mask is as good as a label.
    fn equated_label(&self, statement: &Statement) -> Option<SymbolId> {
        let StatementKind::Equate { symbol, value } = &statement.kind else {
            return None;
        };
        let is_here = matches!(value.tree, Expr::Here(_));
        let place = place_of(&value.value).filter(|_| is_here)?;
        let heads_code = [place, place.plus(2)].map(|at| self.instruction_at(at).is_some());
        (heads_code.contains(&true) && !self.assembly.module.symbols[*symbol].redefined)
            .then_some(*symbol)
    }

    fn find_case_tables(&mut self) {
        for statement in &self.assembly.statements {
            let Some(case) = statement.instruction() else {
                continue;
            };
            if case.opcode.operation() == Operation::Case {
                let table = Place::end_of(statement);
                let end = table.offset + 2 * self.case_words(case, table);
                let inside: Vec<usize> = self
                    .from(table)
                    .take_while(|(_, words)| words.offset + words.size <= end)
                    .map(|(index, _)| index)
                    .collect();
                for index in inside {
                    self.roles[index] = Role::CaseTable;
                }
            }
        }
    }

    /// Older code writes the mask as a `.WORD`.
    fn find_masks(&mut self) {
        let (called, accessed) = self.called_and_accessed();
        for (index, statement) in self.assembly.statements.iter().enumerate() {
            let StatementKind::Data { items, .. } = &statement.kind else {
                continue;
            };
            let (place, code) = (
                Place::start_of(statement),
                Place::start_of(statement).plus(2),
            );
            let could_be = statement.size == 2 && self.roles[index] == Role::Other;
            if !could_be || self.instruction_at(code).is_none() {
                continue;
            }
            let looks_like_one = items.iter().any(|item| {
                matches!(item.value.tree, Expr::Mask(_))
                    || matches!(item.value.value, Value::EntryMask(_))
            });
            let is_only_way_in = self.label(place).is_some()
                && self.name(code).is_none()
                && !accessed.contains(&place);
            if looks_like_one || is_only_way_in || called.contains(&place) {
                self.roles[index] = Role::Mask;
            }
        }
    }

    fn called_and_accessed(&self) -> (FxHashSet<Place>, FxHashSet<Place>) {
        let transfer = self.assembly.module.transfer.as_ref().and_then(place_of);
        let (mut called, mut accessed) = (FxHashSet::from_iter(transfer), FxHashSet::default());
        for instruction in self
            .assembly
            .statements
            .iter()
            .filter_map(Statement::instruction)
        {
            for (index, operand) in instruction.operands.iter().enumerate() {
                let Some(place) = fixed_address(operand).and_then(place_of) else {
                    continue;
                };
                if instruction.opcode.operation() == Operation::Call && index == 1 {
                    called.insert(place);
                } else if !matches!(operand.kind.access, Access::Address | Access::Branch) {
                    accessed.insert(place);
                }
            }
        }
        (called, accessed)
    }

    /// How many displacements follow a CASE: as many as its limit asks for, if they are there.
    pub(super) fn case_words(&self, case: &Instruction, table: Place) -> u32 {
        let wanted = constant(&case.operands[2]).map(|limit| limit.saturating_add(1));
        let mut end = table.offset;
        for (_, words) in self.from(table) {
            let is_table = match words.kind {
                StatementKind::Data { unit, .. } => wanted.is_some() || unit.size() == 2,
                _ => false,
            };
            if !is_table || words.offset > end || Some((end - table.offset) / 2) == wanted {
                break;
            }
            end = words.offset + words.size;
        }
        ((end - table.offset) / 2).min(wanted.unwrap_or(u32::MAX))
    }

    /// The statements of a psect, with their indexes, from the one that holds `place`.
    pub(super) fn from(&self, place: Place) -> impl Iterator<Item = (usize, &'a Statement)> {
        let statements = &self.assembly.statements;
        let sized = &self.sized[place.psect];
        let after = self.offsets[place.psect].partition_point(|&offset| offset <= place.offset);
        sized[after.saturating_sub(1)..]
            .iter()
            .map(move |&index| (index, &statements[index]))
            .skip_while(move |(_, first)| first.offset + first.size <= place.offset)
    }

    /// The statement that the byte at `place` belongs to.
    pub fn holder(&self, place: Place) -> Option<usize> {
        let (index, statement) = self.from(place).next()?;
        (statement.offset <= place.offset).then_some(index)
    }

    pub fn instruction_at(&self, place: Place) -> Option<(usize, &'a Instruction)> {
        let index = self.holder(place)?;
        let statement = &self.assembly.statements[index];
        Some((index, statement.instruction()?)).filter(|_| statement.offset == place.offset)
    }

    /// What a rule puts in place of the code that starts at `place`, in this statement.
    pub(super) fn replacement(&self, statement: usize, place: Place) -> Option<&'a Replacement> {
        self.edits
            .code
            .get(&statement)
            .filter(|replacement| replacement.start == place)
    }

    pub(super) fn is_replaced(&self, place: Place) -> bool {
        let holder = self.holder(place);
        holder.is_some_and(|statement| self.replacement(statement, place).is_some())
    }

    /// The first place from here on that is not in a CASE table.
    pub(super) fn past_table(&self, place: Place) -> Place {
        let table = self
            .from(place)
            .take_while(|&(index, _)| self.roles[index] == Role::CaseTable);
        table
            .last()
            .map_or(place, |(_, words)| Place::end_of(words))
    }

    pub(super) fn is_code(&self, statement: usize) -> bool {
        self.roles[statement] != Role::Other
    }

    /// Whether only the final bytes say what an instruction is.
    pub(super) fn is_patched(&self, statement: usize) -> bool {
        self.roles[statement] == Role::Patched
    }

    pub fn holds_code(&self, place: Place) -> bool {
        place.offset < self.code_ends[place.psect]
            && self.holder(place).is_some_and(|index| self.is_code(index))
    }

    pub(super) fn holds_data(&self, place: Place) -> bool {
        self.holder(place).is_some_and(|index| {
            let kind = &self.assembly.statements[index].kind;
            !self.is_code(index) && !matches!(kind, StatementKind::Align { .. })
        })
    }

    /// The instructions that run straight on into `place`, the nearest first.
    pub(super) fn run_before(&self, place: Place) -> impl Iterator<Item = Place> {
        let before = |place: &Place| {
            let statement = &self.assembly.statements[self.holder(place.plus(u32::MAX))?];
            goes_on(statement.instruction()?).then(|| Place::start_of(statement))
        };
        std::iter::successors(before(&place), before)
    }

    pub(super) fn is_mask(&self, place: Place) -> bool {
        self.holder(place).is_some_and(|index| {
            self.roles[index] == Role::Mask
                && self.assembly.statements[index].offset == place.offset
        })
    }

    pub(super) fn starts_subroutine(&self, place: Place) -> bool {
        let all = self.subroutines.get_or_init(|| {
            let instructions = self
                .assembly
                .statements
                .iter()
                .filter_map(Statement::instruction);
            instructions
                .filter(|call| call.opcode.operation() == Operation::Subroutine)
                .filter_map(|call| place_of(fixed_address(call.operands.first()?)?))
                .collect()
        });
        all.contains(&place)
    }

    pub(super) fn is_past_code(&self, place: Place) -> bool {
        place.offset >= self.code_ends[place.psect]
    }

    pub fn label(&self, place: Place) -> Option<SymbolId> {
        self.labels.get(&place).copied()
    }

    /// The label at a place, unless it is a local one.
    pub fn name(&self, place: Place) -> Option<SymbolId> {
        let symbols = &self.assembly.module.symbols;
        self.label(place)
            .filter(|&id| symbols[id].kind != SymbolKind::LocalLabel)
    }

    /// The little-endian number in `size` bytes.
    pub fn number(&self, place: Place, size: u32) -> Option<u128> {
        let start = place.offset as usize;
        let psect = &self.assembly.module.psects[place.psect];
        let bytes = psect.bytes.get(start..start + size as usize)?;
        Some(bytes.iter().rfold(0, |high, &low| high << 8 | low as u128))
    }

    pub(super) fn relocation(&self, place: Place) -> Option<&'a Relocation> {
        let psects = &self.assembly.module.psects;
        let indexes = self.relocations.get_or_init(|| {
            let mut indexes = FxHashMap::default();
            for (psect, contents) in psects.iter().enumerate() {
                for (index, &Relocation { offset, .. }) in contents.relocations.iter().enumerate() {
                    indexes.insert(Place { psect, offset }, index);
                }
            }
            indexes
        });
        Some(&psects[place.psect].relocations[*indexes.get(&place)?])
    }
}
