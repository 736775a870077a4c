//! The faults and traps that user-mode code can raise.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, thiserror::Error)]
pub enum ExceptionKind {
    #[error("access violation {} address {address:08X}", if *write { "writing" } else { "reading" })]
    AccessViolation { address: u32, write: bool },
    #[error("reserved operand")]
    ReservedOperand,
    #[error("reserved addressing mode")]
    ReservedAddressingMode,
    /// Also an opcode that the architecture does not assign.
    #[error("reserved or privileged instruction")]
    PrivilegedInstruction,
    #[error("opcode reserved to customers")]
    CustomerInstruction,
    #[error("breakpoint")]
    Breakpoint,
    #[error("trace trap")]
    Trace,
    /// CHMK, CHME, CHMS or CHMU: `mode` is 0 to 3 in that order.
    #[error("change mode trap with code {code}")]
    ChangeMode { mode: u8, code: i16 },
    #[error("integer overflow")]
    IntegerOverflow,
    #[error("integer divide by zero")]
    IntegerDivideByZero,
    #[error("decimal overflow")]
    DecimalOverflow,
    #[error("decimal divide by zero")]
    DecimalDivideByZero,
    #[error("subscript out of range")]
    SubscriptRange,
    #[error("floating overflow")]
    FloatingOverflow,
    #[error("floating underflow")]
    FloatingUnderflow,
    #[error("floating divide by zero")]
    FloatingDivideByZero,
}

impl ExceptionKind {
    /// A trap comes after its instruction has completed. The rest are faults, which leave the
    /// registers, PC and PSW as they were before it.
    pub const fn is_trap(self) -> bool {
        matches!(
            self,
            Self::Trace
                | Self::ChangeMode { .. }
                | Self::IntegerOverflow
                | Self::IntegerDivideByZero
                | Self::DecimalOverflow
                | Self::DecimalDivideByZero
                | Self::SubscriptRange
        )
    }

    /// The name that JSON uses.
    pub const fn name(self) -> &'static str {
        match self {
            Self::AccessViolation { .. } => "access_violation",
            Self::ReservedOperand => "reserved_operand",
            Self::ReservedAddressingMode => "reserved_addressing_mode",
            Self::PrivilegedInstruction => "privileged_instruction",
            Self::CustomerInstruction => "customer_instruction",
            Self::Breakpoint => "breakpoint",
            Self::Trace => "trace",
            Self::ChangeMode { .. } => "change_mode",
            Self::IntegerOverflow => "integer_overflow",
            Self::IntegerDivideByZero => "integer_divide_by_zero",
            Self::DecimalOverflow => "decimal_overflow",
            Self::DecimalDivideByZero => "decimal_divide_by_zero",
            Self::SubscriptRange => "subscript_range",
            Self::FloatingOverflow => "floating_overflow",
            Self::FloatingUnderflow => "floating_underflow",
            Self::FloatingDivideByZero => "floating_divide_by_zero",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Exception {
    pub kind: ExceptionKind,
    /// The address of the instruction that raised it.
    pub pc: u32,
}

pub(super) type Outcome<T = ()> = Result<T, ExceptionKind>;
