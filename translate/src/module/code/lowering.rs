//! Walks a routine's steps, making blocks of C statements.

use rustc_hash::FxHashMap;
use vaxeq_vax::asm::Instruction;
use vaxeq_vax::cpu::psw;
use vaxeq_vax::isa::{Opcode, Operation};
use vaxeq_vax::object::SymbolKind;

use super::call::Pending;
use super::condition::Source;
use super::locals::{self, Temporaries};
use super::naming::Names;
use super::remarks::Remarks;
use super::structure::{Arm, Block, Branch, Exit, Switch};
use super::value::{Kind, Value};
use crate::c::{Expr, Name, Stmt, StmtKind, Type};
use crate::front::comments::join;
use crate::front::flow::{Cell, Control, Fault, Flow, Routine, Set, Step, StepId, flags_written};
use crate::module::Scope;

/// How an instruction chooses among its successors.
pub enum Choice {
    None,
    /// The branch is taken if this holds.
    If(Value),
    /// The value, and the label for each entry of the table.
    Switch(Expr, Vec<Expr>),
}

/// How often branches will evaluate what an instruction leaves for them to test.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Uses {
    Never,
    /// By the very next step, so it may have effects.
    Once,
    Many,
}

pub struct Lowering<'a> {
    pub flow: &'a Flow<'a>,
    pub scope: &'a Scope<'a>,
    pub names: &'a [Names],
    pub routine: &'a Routine,
    pub id: StepId,
    pub step: &'a Step,
    /// Whether operands must be evaluated one by one, into temporaries.
    pub is_careful: bool,
    pub temporaries: Temporaries,
    /// The arguments that have been pushed for the next call, last first.
    pub arguments: Vec<Pending>,
    pub statements: Vec<Stmt>,
    /// What is to go beside the next statement.
    pub comment: Option<String>,
    sources: FxHashMap<StepId, Source>,
}

impl<'a> Lowering<'a> {
    pub fn blocks(
        flow: &'a Flow<'a>,
        scope: &'a Scope<'a>,
        names: &'a [Names],
        remarks: &mut Remarks,
        routine: &'a Routine,
    ) -> (Vec<Block>, Temporaries) {
        let first = routine.steps.start;
        let mut lowering = Self {
            flow,
            scope,
            names,
            routine,
            id: first,
            step: &flow.steps[first],
            is_careful: false,
            temporaries: Temporaries::default(),
            arguments: Vec::new(),
            statements: Vec::new(),
            comment: None,
            sources: FxHashMap::default(),
        };
        let starts: Vec<StepId> = (routine.steps.clone())
            .filter(|&id| lowering.starts_block(id))
            .collect();
        let mut block_at = vec![0; routine.steps.len()];
        (starts.iter().zip(0..)).for_each(|(&start, block)| block_at[start - first] = block);
        let blocks = starts
            .iter()
            .map(|&start| lowering.block(start, &block_at, remarks));
        (blocks.collect(), lowering.temporaries)
    }

    fn starts_block(&self, id: StepId) -> bool {
        match self.flow.steps[id].previous[..] {
            [previous] => {
                id == self.routine.steps.start || self.flow.steps[previous].next.len() > 1
            }
            _ => true,
        }
    }

    /// `block_at` has the block that each of the routine's steps starts, if it starts one.
    fn block(&mut self, start: StepId, block_at: &[usize], remarks: &mut Remarks) -> Block {
        let mut id = start;
        let choice = loop {
            let choice = self.step(id, remarks);
            match self.step.next[..] {
                [next] if !self.starts_block(next) => id = next,
                _ => break choice,
            }
        };
        let first = self.routine.steps.start;
        let exit = self.exit(choice, |step| block_at[step - first]);
        let comment = self.comment.take().map(StmtKind::Comment);
        self.statements.extend(comment.map(Stmt::from));
        let node = &self.flow.nodes[self.flow.steps[start].node];
        Block {
            body: self.statements.drain(..).collect(),
            exit,
            label: self
                .flow
                .layout
                .label(node.place)
                .map(|label| self.label_name(label)),
            position: node.statement,
        }
    }

    fn label_name(&self, label: usize) -> Name {
        let symbol = &self.flow.layout.assembly.module.symbols[label];
        match symbol.kind {
            SymbolKind::LocalLabel => ["l", symbol.name.trim_end_matches('$')].concat().into(),
            _ => self.scope.label(label),
        }
    }

    fn exit(&mut self, choice: Choice, block_at: impl Fn(StepId) -> usize) -> Exit {
        let next = &self.step.next;
        match choice {
            Choice::None => next
                .first()
                .map_or(Exit::Leave, |&next| Exit::Goto(block_at(next))),
            Choice::If(condition) => Exit::If(Branch {
                condition: condition.expr,
                yes: block_at(next[1]),
                no: block_at(next[0]),
                comment: self.comment.take(),
            }),
            Choice::Switch(value, labels) => {
                let arms = labels.into_iter().enumerate().map(|(index, label)| Arm {
                    label,
                    target: block_at(next[index + 1]),
                    comment: self.table_comment(index as u32),
                });
                Exit::Switch(Switch {
                    value,
                    arms: arms.collect(),
                    default: block_at(next[0]),
                    comment: self.comment.take(),
                })
            }
        }
    }

    /// The comment on the line where an entry of a CASE table starts.
    fn table_comment(&self, index: u32) -> Option<String> {
        let node = &self.flow.nodes[self.step.node];
        let place = node.place.plus(node.size + 2 * index);
        let statement = self.flow.layout.holder(place)?;
        let starts_line = self.flow.layout.assembly.statements[statement].offset == place.offset;
        self.scope.comment(statement).filter(|_| starts_line)
    }

    fn step(&mut self, id: StepId, remarks: &mut Remarks) -> Choice {
        let flow = self.flow;
        (self.id, self.step, self.is_careful) = (id, &flow.steps[id], false);
        if self.arguments.is_empty() {
            self.temporaries.release();
        }
        let Some(instruction) = flow.instruction(self.step) else {
            self.control(None);
            return Choice::None;
        };
        let is_live = self.step.is_live();
        let statement = flow.nodes[self.step.node].statement;
        self.statements.extend(remarks.above(statement));
        // A save or restore that C has no need of takes its comment with it.
        if (is_live || self.step.effects.copies.is_empty()) && flow.nodes[self.step.node].is_first()
        {
            remarks
                .beside(statement)
                .inspect(|text| join(&mut self.comment, text));
        }
        if !is_live {
            return Choice::None;
        }
        self.protect_arguments();
        let choice = match flow.is_attempt(self.step) {
            true => self.attempt(instruction),
            false => self.instruction(instruction),
        };
        match choice {
            Choice::If(condition) if self.step.next[0] == self.step.next[1] => {
                self.discard(condition);
                Choice::None
            }
            choice => choice,
        }
    }

    /// An instruction that a handler may have tried again, with the test that it branches on.
    fn attempt(&mut self, instruction: &'a Instruction) -> Choice {
        self.statements.push(Expr::call("VAX_TRY", []).into());
        let choice = match self.instruction(instruction) {
            Choice::None => Choice::None,
            Choice::If(condition) => Choice::If(self.spill(condition)),
            Choice::Switch(value, labels) => {
                Choice::Switch(self.spill(Value::long(value)).expr, labels)
            }
        };
        self.statements.push(Expr::call("vax_done", []).into());
        choice
    }

    fn instruction(&mut self, instruction: &'a Instruction) -> Choice {
        use Operation::*;
        let node = &self.flow.nodes[self.step.node];
        let is_float = instruction.operands.iter().any(|o| o.kind.data.is_float());
        match instruction.opcode.operation() {
            _ if self.step.control != Control::Run => self.control(Some(instruction)),
            Nop if let Some(code) = node.code() => return self.replaced(instruction, code),
            _ if self.routine.has_slots && self.step.only_moves_sp() => {
                self.move_over_slots(instruction)
            }
            Jump | Nop => {}
            Privileged => self.fault("VAX_PRIVILEGED_INSTRUCTION"),
            Breakpoint => self.fault("VAX_BREAKPOINT"),
            Customer => self.fault("VAX_CUSTOMER_INSTRUCTION"),
            Branch | BranchOnLowBit | AddOneBranch | SubtractOneBranch | AddCompareBranch
            | Case => {
                return self.branch(instruction);
            }
            BranchOnBit => return self.branch_on_bit(instruction),
            ExtractField | CompareField | InsertField | FindFirst => self.field(instruction),
            PushRegisters | PopRegisters => self.register_list(instruction),
            _ if is_float && instruction.opcode.operation() != Polynomial => {
                self.float(instruction)
            }
            MoveChars | MoveTranslated | MoveTranslatedUntil | CompareChars | LocateChar
            | ScanChars | MatchChars | Crc | MovePacked | ComparePacked | AddPacked
            | SubtractPacked | MultiplyPacked | DividePacked | ShiftPacked | LongToPacked
            | PackedToLong | PackedToSeparate | PackedToTrailing | SeparateToPacked
            | TrailingToPacked | EditPacked | Polynomial | InsertQueue | RemoveQueue
            | InsertRelative | RemoveRelative | ExtendedDivide | Probe => {
                self.by_runtime(instruction)
            }
            _ => self.integer(instruction),
        }
        Choice::None
    }

    pub fn emit(&mut self, kind: impl Into<Stmt>) {
        let comment = self.comment.take();
        self.statements.push(Stmt {
            comment,
            ..kind.into()
        });
    }

    pub fn fault(&mut self, exception: &'static str) {
        self.emit(Expr::call("vax_fault", [Expr::name(exception)]));
    }

    pub fn bad_code(&mut self, fault: Fault) {
        match fault {
            Fault::AddressingMode => self.fault("VAX_RESERVED_ADDRESSING_MODE"),
            Fault::Opcode => self.fault("VAX_PRIVILEGED_INSTRUCTION"),
            Fault::Stray => self.emit(Expr::call("vax_runs_into_data", [])),
            Fault::Returned => self.emit(Expr::call("vax_not_reached", [])),
        }
    }

    /// Evaluates a value for its effects, if it has any.
    pub fn discard(&mut self, value: Value) {
        match value.expr {
            _ if value.is_pure => {}
            Expr::Assign(..) => self.emit(value.expr),
            Expr::Call(ref name, _) if name.starts_with("vax_") => self.emit(value.expr),
            expr => self.emit(expr.cast(Type::Void)),
        }
    }

    /// Evaluates a value now, into a temporary.
    pub fn spill(&mut self, value: Value) -> Value {
        if value.constant.is_some() {
            return value;
        }
        let kind = match value.kind {
            Kind::Signed(8) | Kind::QUAD | Kind::Octa => value.kind,
            _ => Kind::LONG,
        };
        let temporary = Expr::Name(self.temporaries.take(kind.c_type()));
        self.emit(temporary.clone().assign(value.expr));
        Value::new(temporary, kind)
    }

    /// A value that can be used more than once.
    pub fn keep(&mut self, value: Value) -> Value {
        if value.is_pure {
            value
        } else {
            self.spill(value)
        }
    }

    pub fn cell(&self, cell: Cell) -> Value {
        Value::long(locals::cell(self.routine, cell))
    }

    pub fn register(&self, number: u8) -> Value {
        self.cell(Cell::Register(number))
    }

    /// Whether anything reads, from the PSW, a flag that the instruction sets.
    pub fn flags_are_live(&self, opcode: Opcode) -> bool {
        self.step.live.meets(Set::flags(flags_written(opcode)))
    }

    /// Whether an overflow might trap.
    pub fn checks_overflow(&self) -> bool {
        self.routine.enables & psw::IV != 0
    }

    pub fn tests(&self) -> Uses {
        let is_next = |&next: &StepId| self.flow.steps[next].setter == Some(self.id);
        match self.step.tests {
            0 => Uses::Never,
            1 if self.step.next.iter().any(is_next) => Uses::Once,
            _ => Uses::Many,
        }
    }

    /// Leaves what the paired branches will test.
    pub fn offer(&mut self, source: Source) {
        if self.step.tests > 0 {
            self.sources.insert(self.id, source);
        }
    }

    /// What the current branch tests.
    pub fn source(&self) -> Source {
        let offered = self.step.setter.map(|setter| self.sources[&setter].clone());
        offered.unwrap_or_else(Source::psw)
    }

    /// How often [`Self::conclude`] and the branches will evaluate the flags.
    pub fn flag_uses(&self, opcode: Opcode) -> Uses {
        match (self.tests(), self.flags_are_live(opcode)) {
            (Uses::Never, true) => Uses::Once,
            (_, true) => Uses::Many,
            (uses, false) => uses,
        }
    }

    /// Puts an instruction's flags in the PSW if they are live, and offers them to its branches.
    pub fn conclude(&mut self, opcode: Opcode, source: Source) {
        if self.flags_are_live(opcode) {
            let setter = match flags_written(opcode) & psw::C {
                0 => "vax_set_nzv",
                _ => "vax_set_nzvc",
            };
            self.emit(Expr::call(setter, [source.clone().codes()]));
        }
        self.offer(source);
    }

    /// A value that is fit to be evaluated as often as `uses` says.
    pub fn for_uses(&mut self, value: Value, uses: Uses) -> Value {
        match uses {
            Uses::Once => value,
            Uses::Many => self.keep(value),
            Uses::Never => {
                self.discard(value);
                Value::int(0)
            }
        }
    }
}
