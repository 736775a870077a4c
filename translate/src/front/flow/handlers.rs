//! Which modules set condition handlers, and which instructions a handler may have tried again.

use vaxeq_vax::asm::{Assembly, Instruction, Mode, Operand, StatementKind};
use vaxeq_vax::isa::{AP, Access, FP, Operation};
use vaxeq_vax::object::Value;

use super::{Control, Flow, Layout, Step};
use crate::operand::{base, displacement, field_end, fixed_address, is_indirect};

const ESTABLISH: &str = "LIB$ESTABLISH";
/// System routines that change the handler in the frame of whoever calls them.
pub(super) const SET_HANDLERS: [&str; 2] = [ESTABLISH, "LIB$REVERT"];
/// The system's handlers, neither of which continues.
const FINAL_HANDLERS: [&str; 2] = ["LIB$SIG_TO_RET", "LIB$SIG_TO_STOP"];

/// Whether a module gives any of its procedures a condition handler.
pub fn sets_handler(assembly: &Assembly) -> bool {
    let is_named = |name: &&str| assembly.module.symbol(name).is_some();
    SET_HANDLERS.iter().any(is_named) || handler_stores(assembly).next().is_some()
}

/// Whether a module sets a handler that might continue from a fault.
pub(super) fn may_continue(layout: &Layout) -> bool {
    let module = &layout.assembly.module;
    let is_final = |store: &Instruction| match store.opcode.operation() {
        Operation::Clear => true,
        Operation::MoveAddress => matches!(
            fixed_address(&store.operands[0]),
            Some(&Value::External { symbol, .. })
                if FINAL_HANDLERS.contains(&module.symbols[symbol].name.as_str())
        ),
        _ => false,
    };
    !layout.edits.is_library
        && (module.symbol(ESTABLISH).is_some() || !handler_stores(layout.assembly).all(is_final))
}

/// The instructions that write to 0(FP).
fn handler_stores(assembly: &Assembly) -> impl Iterator<Item = &Instruction> {
    let is_store = |operand: &Operand| {
        let is_in_frame = matches!(
            operand.mode,
            Mode::Deferred(FP) | Mode::Displacement { register: FP, .. }
        );
        let is_first = is_in_frame && !is_indirect(operand) && displacement(operand) == Some(0);
        is_first && operand.index.is_none() && operand.kind.access == Access::Write
    };
    let statements = assembly.statements.iter();
    statements.filter_map(move |statement| match &statement.kind {
        StatementKind::Instruction(store) if store.operands.iter().any(is_store) => Some(store),
        _ => None,
    })
}

impl Flow<'_> {
    /// Whether a step may fault and be tried again. All its work must then be done in its own place.
    pub fn is_attempt(&self, step: &Step) -> bool {
        self.may_continue
            && step.control == Control::Run
            && self.nodes[step.node].code().is_none()
            && self.instruction(step).is_some_and(may_fault)
    }
}

/// Whether an instruction may fault in a way that a handler could mend.
fn may_fault(instruction: &Instruction) -> bool {
    use Operation::*;
    let mut operands = instruction.operands.iter();
    match instruction.opcode.operation() {
        MoveAddress | PushAddress => {
            operands.next().is_some_and(is_indirect) || operands.any(is_risky)
        }
        ExtractField | CompareField | InsertField | FindFirst | BranchOnBit => {
            field_end(instruction).is_none() || operands.any(is_risky)
        }
        MoveChars | MoveTranslated | MoveTranslatedUntil | CompareChars | LocateChar
        | ScanChars | MatchChars | Crc | MovePacked | ComparePacked | AddPacked
        | SubtractPacked | MultiplyPacked | DividePacked | ShiftPacked | LongToPacked
        | PackedToLong | PackedToSeparate | PackedToTrailing | SeparateToPacked
        | TrailingToPacked | EditPacked | InsertQueue | RemoveQueue | InsertRelative
        | RemoveRelative => true,
        _ => operands.any(is_risky),
    }
}

/// Whether an operand is floating, or is at an address that the program has worked out.
fn is_risky(operand: &Operand) -> bool {
    operand.kind.data.is_float()
        || is_indirect(operand)
        || operand.index.is_some()
        || base(operand).is_some_and(|register| register < AP)
        || fixed_address(operand).is_some_and(|address| address.absolute().is_some())
}
