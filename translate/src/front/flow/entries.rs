//! Finds every way into the code, and every use of code as data.

use vaxeq_vax::asm::{Expr, Expression, Instruction, Mode, StatementKind};
use vaxeq_vax::diagnostic::Diagnostic;
use vaxeq_vax::isa::{Access, Operation};
use vaxeq_vax::object::Value;

use super::graph::Graph;
use super::returns::Returns;
use super::{Layout, Node, Target, pointers, rewriting};
use crate::name_map::Place;
use crate::operand::{
    fixed_address, goes_on, is_immediate, is_indirect, is_unused_address, is_written, place_of,
};

pub fn explore<'a, 'i>(
    layout: Layout<'a>,
    returns: &'i Returns,
) -> Result<Graph<'a, 'i>, Vec<Diagnostic>> {
    let mut explorer = Explorer {
        graph: Graph::new(layout, returns),
        scanned: 0,
        addressed: Vec::new(),
        measured: Vec::new(),
        written: Vec::new(),
    };
    explorer.declared_entries();
    explorer.data_references();
    explorer.follow();
    explorer.computed_targets();
    explorer.code_after_data();
    explorer.fragments();
    explorer.code_after_data();
    explorer.externals_called_by_pointer();
    let mut graph = explorer.graph;
    graph
        .errors
        .extend(rewriting::refusals(&graph, &explorer.written));
    if graph.errors.is_empty() {
        return Ok(graph);
    }
    graph.errors.sort_by_key(|error| error.span.start);
    graph.errors.dedup();
    Err(graph.errors)
}

struct Explorer<'a, 'i> {
    graph: Graph<'a, 'i>,
    /// The nodes before this one have had their operands looked at.
    scanned: usize,
    /// The instructions whose address is taken.
    addressed: Vec<Place>,
    /// The instructions whose distance from something is an operand.
    measured: Vec<Place>,
    /// Each fixed address that is written to, and the statement that writes.
    written: Vec<(Place, usize)>,
}

/// The addresses that an expression is made from.
fn places_in(tree: &Expr) -> Vec<Place> {
    let mut places = Vec::new();
    tree.each_term(&mut |term| {
        if let Expr::Symbol(_, value) | Expr::Here(value) = term {
            places.extend(place_of(value));
        }
    });
    places
}

/// The label that an address is reckoned from: `TABLE-4` is about TABLE, whatever lies before.
pub fn anchor(expression: &Expression) -> Option<Place> {
    place_of(&expression.value)?;
    places_in(&expression.tree).first().copied()
}

impl Explorer<'_, '_> {
    fn is_start(&self, place: Place) -> bool {
        let layout = &self.graph.layout;
        layout.is_mask(place) || layout.instruction_at(place).is_some() || layout.is_replaced(place)
    }

    fn declared_entries(&mut self) {
        let module = &self.graph.layout.assembly.module;
        for (id, symbol) in module.symbols.iter().enumerate() {
            let place = symbol.value.as_ref().and_then(place_of);
            if let Some(place) = place.filter(|&place| symbol.global && self.is_start(place)) {
                self.graph.expose(place, 0).globals.push(id);
            }
        }
        if let Some(place) = module.transfer.as_ref().and_then(place_of) {
            let node = self.graph.procedure_at(place, 0);
            self.graph.exposures.entry(node).or_default().fragment = true;
            self.graph.transfer = Some(node);
        }
    }

    fn data_references(&mut self) {
        let assembly = self.graph.layout.assembly;
        for (index, statement) in assembly.statements.iter().enumerate() {
            if let StatementKind::Data { items, .. } = &statement.kind
                && !self.graph.layout.is_code(index)
            {
                for item in items {
                    self.value(&item.value, index);
                }
                self.expose_measured();
            }
        }
        for &symbol in &self.graph.layout.edits.addressed {
            if let Some(place) = assembly.module.symbols[symbol]
                .value
                .as_ref()
                .and_then(place_of)
            {
                self.address(place, place, 0);
            }
        }
    }

    /// Follows control and operands until neither leads to more code.
    fn follow(&mut self) {
        self.graph.follow();
        while let Some(node) = self.graph.nodes.get_mut(self.scanned) {
            let (place, statement) = (node.place, node.statement);
            if let Some(instruction) = node.instruction.take() {
                self.operands(&instruction, place, statement);
                self.graph.nodes[self.scanned].instruction = Some(instruction);
            }
            self.scanned += 1;
            self.graph.follow();
        }
    }

    fn operands(&mut self, instruction: &Instruction, start: Place, statement: usize) {
        use Operation::{Call, Jump, MoveAddress, PushAddress, Subroutine};
        let operation = instruction.opcode.operation();
        for (index, operand) in instruction.operands.iter().enumerate() {
            let Some(expression) = &operand.expression else {
                continue;
            };
            let is_target = matches!(operation, Call | Jump | Subroutine)
                && index + 1 == instruction.operands.len();
            let is_fixed = fixed_address(operand).is_some();
            if operand.mode == Mode::Branch || (is_target && is_fixed) {
                continue;
            }
            let wants_address = is_target || matches!(operation, MoveAddress | PushAddress);
            if is_immediate(operand) || (wants_address && is_fixed) {
                self.value(expression, statement);
            } else if let Some(place) = anchor(expression) {
                // `MOVC5 #0,.,...` needs an address and nothing there.
                if is_unused_address(instruction, index)
                    && is_fixed
                    && self.graph.layout.holds_code(place)
                {
                    self.graph.literals.push((place, 1));
                    continue;
                }
                let is_accessed = !wants_address || is_indirect(operand);
                if is_written(instruction, index) && !is_indirect(operand) {
                    let exact = fixed_address(operand).and_then(place_of);
                    self.written.push((exact.unwrap_or(place), statement));
                }
                if self.graph.layout.holds_code(place) {
                    self.graph.images.insert(place.psect);
                    if !is_accessed {
                        self.expose_run(place, statement);
                    }
                }
            }
            if is_immediate(operand) && operand.kind.access != Access::Read {
                let size = operand.kind.data.size();
                let offset = operand.offset + u32::from(operand.size) - size;
                self.graph.literals.push((Place { offset, ..start }, size));
                if expression.value.absolute().is_none() {
                    self.graph.images.insert(start.psect);
                }
            }
        }
    }

    /// An expression whose value the program can keep and use as it likes.
    fn value(&mut self, expression: &Expression, from: usize) {
        let places = places_in(&expression.tree);
        match (&expression.value, places.first()) {
            (_, None) => {}
            (Value::Absolute(_), _) => self.measured.extend(places),
            (Value::Complex(_), _) => places.iter().for_each(|&at| self.address(at, at, from)),
            (value, Some(&anchor)) => self.address(anchor, place_of(value).unwrap_or(anchor), from),
        }
    }

    fn address(&mut self, anchor: Place, place: Place, from: usize) {
        let layout = &self.graph.layout;
        let before = layout.holder(anchor.plus(u32::MAX));
        let ends_code =
            layout.holder(anchor).is_none() && before.is_some_and(|i| layout.is_code(i));
        if !layout.holds_code(anchor) && !ends_code {
            return;
        }
        // A label between data and code may be meant as the end of the data.
        let ends_data = self.follows_data(anchor);
        if !self.is_start(place) || place != anchor || (ends_data && !layout.is_mask(place)) {
            self.graph.images.insert(place.psect);
        }
        if self.is_start(place) {
            self.graph.expose(place, from).addressed = true;
            self.addressed.push(place);
        }
    }

    /// An offset may be added to a code address, so both ends of it are ways in.
    fn expose_measured(&mut self) {
        for place in std::mem::take(&mut self.measured) {
            if self.is_start(place) {
                self.graph.images.insert(place.psect);
                self.graph.expose(place, 0).addressed = true;
            }
        }
    }

    /// An index may select any instruction of the straight run that `base` is in.
    fn expose_run(&mut self, base: Place, from: usize) {
        let mut run = Vec::from_iter(self.graph.layout.run_before(base));
        for (_, statement) in self.graph.layout.from(base) {
            let StatementKind::Instruction(instruction) = &statement.kind else {
                break;
            };
            run.push(Place::start_of(statement));
            if !goes_on(instruction) {
                break;
            }
        }
        for place in run {
            self.graph.expose(place, from).addressed = true;
        }
        self.addressed.push(base);
    }

    fn computes_targets(&self) -> bool {
        let is_computed = |node: &Node| node.control.target() == Some(Target::Computed);
        self.graph.nodes.iter().any(is_computed)
    }

    fn follows_data(&self, place: Place) -> bool {
        self.graph.layout.holds_data(place.plus(u32::MAX))
    }

    /// A program may step over data to the code after it, as in a dictionary of named routines.
    /// It is taken to if nothing else leads to some such code, or if the psect is an image anyway.
    fn code_after_data(&mut self) {
        if !self.computes_targets() {
            return;
        }
        let statements = self.graph.layout.assembly.statements.iter();
        let places: Vec<Place> = (statements
            .filter(|statement| statement.size > 0)
            .map(Place::start_of))
        .filter(|&place| self.is_start(place) && self.follows_data(place))
        .collect();
        for &place in &places {
            if !self.graph.is_reached(place) {
                self.graph.images.insert(place.psect);
            }
        }
        for place in places {
            if self.graph.images.contains(&place.psect) {
                let is_fragment =
                    !self.graph.is_reached(place) && self.graph.layout.name(place).is_some();
                let exposure = self.graph.expose(place, 0);
                exposure.fragment |= is_fragment;
                exposure.addressed |= !exposure.resumed;
            }
        }
        self.follow();
    }

    /// Code that nothing reaches is a table of jumps if it comes after a label whose address is
    /// taken, and an unrolled loop if it runs into one.
    fn computed_targets(&mut self) {
        if !self.computes_targets() {
            return;
        }
        self.expose_measured();
        self.follow();
        let mut bases = std::mem::take(&mut self.addressed);
        bases.sort_unstable();
        let mut covered = None;
        for base in bases {
            self.expose_unreached_before(base);
            if self.graph.layout.is_mask(base) || covered.is_some_and(|end| base <= end) {
                continue;
            }
            let layout = &self.graph.layout;
            let places = layout
                .from(base)
                .map(|(_, statement)| Place::start_of(statement));
            let block: Vec<Place> = places
                .take_while(|&place| place == base || layout.name(place).is_none())
                .filter(|&place| layout.instruction_at(place).is_some())
                .collect();
            covered = block.last().copied();
            for place in block {
                if !self.graph.is_reached(place) {
                    self.graph.images.insert(place.psect);
                    self.graph.expose(place, 0).addressed = true;
                    self.follow();
                }
            }
        }
    }

    fn expose_unreached_before(&mut self, base: Place) {
        let run = self.graph.layout.run_before(base);
        for place in Vec::from_iter(run.take_while(|&place| !self.graph.is_reached(place))) {
            self.graph.images.insert(place.psect);
            self.graph.expose(place, 0).addressed = true;
        }
        self.follow();
    }

    fn fragments(&mut self) {
        let assembly = self.graph.layout.assembly;
        for (index, statement) in assembly.statements.iter().enumerate() {
            let place = Place::start_of(statement);
            if self.graph.layout.is_code(index)
                && self.graph.layout.name(place).is_some()
                && !self.graph.is_reached(place)
                && self.is_start(place)
            {
                self.graph.expose(place, index).fragment = true;
                self.follow();
            }
        }
        self.computed_targets();
    }

    /// Compilers load an external routine's address into a register, and call it from there.
    fn externals_called_by_pointer(&mut self) {
        let Graph { nodes, called, .. } = &mut self.graph;
        for node in nodes.iter() {
            if let Some((source, register)) = pointers::load(node)
                && let Some(&Value::External { symbol, offset: 0 }) = fixed_address(source)
                && !called.contains(&symbol)
                && pointers::is_called(nodes, node, register)
            {
                called.insert(symbol);
            }
        }
    }
}
