//! Where a routine keeps each register, and the declarations of its variables.

use rustc_hash::FxHashMap;
use vaxeq_vax::isa::REGISTER_NAMES;

use super::value::Kind;
use crate::c::{Expr, Name, Stmt, StmtKind, Type, UnaryOp, Variable};
use crate::front::flow::{Cell, Routine, Set};

const LOCAL_NAMES: [&str; 12] = [
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "r11",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Home {
    /// A local variable, which is a parameter if the register is an input.
    Local,
    /// The caller's variable, through a pointer parameter.
    Pointer,
    Machine,
    /// R1 in a procedure that shares it with no callee: a local that is stored on return.
    Copy,
}

pub fn home(routine: &Routine, register: u8) -> Home {
    let bit = 1 << register;
    if register >= 12 || routine.machine & bit != 0 {
        Home::Machine
    } else if routine.delivered() & bit != 0 {
        if register == 1 {
            Home::Copy
        } else {
            Home::Machine
        }
    } else if register != 0 && routine.outputs.has(Cell::Register(register)) {
        Home::Pointer
    } else {
        Home::Local
    }
}

/// Whether the function's value is R0.
pub fn returns_r0(routine: &Routine) -> bool {
    routine.outputs.has(Cell::Register(0)) && home(routine, 0) == Home::Local
}

/// The registers that are parameters, and whether each is a pointer.
pub fn register_parameters(routine: &Routine) -> impl Iterator<Item = (u8, bool)> {
    (0..12).filter_map(|register| match home(routine, register) {
        Home::Pointer => Some((register, true)),
        Home::Local if routine.inputs.has(Cell::Register(register)) => Some((register, false)),
        _ => None,
    })
}

pub fn local_name(cell: Cell) -> Name {
    match cell {
        Cell::Register(number) => LOCAL_NAMES[usize::from(number)].into(),
        Cell::Slot(number) => format!("slot{}", number + 1).into(),
    }
}

pub fn argument_name(number: u32) -> Name {
    format!("arg{number}").into()
}

pub fn machine_register(number: u8) -> Expr {
    Expr::name(REGISTER_NAMES[usize::from(number & 15)])
}

/// A register or slot as an lvalue.
pub fn cell(routine: &Routine, cell: Cell) -> Expr {
    match cell {
        Cell::Register(number) => match home(routine, number.min(15)) {
            Home::Machine => machine_register(number),
            Home::Pointer => Expr::Name(local_name(cell)).unary(UnaryOp::Dereference),
            Home::Local | Home::Copy => Expr::Name(local_name(cell)),
        },
        Cell::Slot(_) => Expr::Name(local_name(cell)),
    }
}

pub fn address_of(lvalue: Expr) -> Expr {
    match lvalue {
        Expr::Unary(UnaryOp::Dereference, pointer) => *pointer,
        _ => lvalue.unary(UnaryOp::AddressOf),
    }
}

/// Variables that hold a value for the length of an instruction. Each instruction reuses them.
#[derive(Default)]
pub struct Temporaries {
    all: Vec<(Type, Name)>,
    in_use: Vec<usize>,
}

impl Temporaries {
    pub fn release(&mut self) {
        self.in_use.clear();
    }

    pub fn take(&mut self, ty: Type) -> Name {
        let is_free = |&at: &usize| self.all[at].0 == ty && !self.in_use.contains(&at);
        let index = (0..self.all.len()).find(is_free).unwrap_or_else(|| {
            let is_result =
                ty == Type::structure("vax_result") && self.all.iter().all(|other| other.0 != ty);
            let name = match is_result {
                true => "out".into(),
                false => format!("t{}", self.all.len() + 1).into(),
            };
            self.all.push((ty, name));
            self.all.len() - 1
        });
        self.in_use.push(index);
        self.all[index].1.clone()
    }
}

/// Which names a function mentions, and whether it does more than assign to each.
#[derive(Default)]
pub struct Mentions(FxHashMap<Name, bool>);

impl Mentions {
    pub fn of(body: &[Stmt]) -> Self {
        let mut mentions = Self::default();
        mentions.statements(body);
        mentions
    }

    pub fn is_read(&self, name: &str) -> bool {
        self.0.get(name) == Some(&true)
    }

    fn statements(&mut self, body: &[Stmt]) {
        for statement in body {
            match &statement.kind {
                StmtKind::Expr(expr) => self.effect(expr),
                StmtKind::Return(Some(expr)) => self.expression(expr),
                StmtKind::If {
                    condition,
                    then,
                    otherwise,
                } => {
                    self.expression(condition);
                    self.statements(then);
                    self.statements(otherwise);
                }
                StmtKind::While { condition, body } | StmtKind::DoWhile { condition, body } => {
                    self.expression(condition);
                    self.statements(body);
                }
                StmtKind::Forever(body) | StmtKind::Block(body) => self.statements(body),
                StmtKind::Declare(variables) => {
                    let values = variables.iter().filter_map(|local| local.value.as_ref());
                    values.for_each(|value| self.expression(value));
                }
                StmtKind::Switch { value, cases } => {
                    self.expression(value);
                    cases.iter().for_each(|case| self.statements(&case.body));
                }
                _ => {}
            }
        }
    }

    /// An expression whose value is not used.
    fn effect(&mut self, expr: &Expr) {
        match expr {
            Expr::Assign(_, target, value) => {
                self.effect(target);
                self.expression(value);
            }
            Expr::Unary(UnaryOp::PostIncrement | UnaryOp::PostDecrement, target) => {
                self.effect(target)
            }
            Expr::Name(name) => _ = self.0.entry(name.clone()).or_insert(false),
            _ => self.expression(expr),
        }
    }

    fn expression(&mut self, expr: &Expr) {
        match expr {
            Expr::Name(name) => _ = self.0.insert(name.clone(), true),
            Expr::Unary(_, inner) | Expr::Cast(_, inner) | Expr::Member(inner, _) => {
                self.expression(inner)
            }
            Expr::Assign(None, ..) => self.effect(expr),
            Expr::Binary(_, a, b) | Expr::Assign(_, a, b) | Expr::Index(a, b) => {
                self.expression(a);
                self.expression(b);
            }
            Expr::Conditional(a, b, c) => [a, b, c].into_iter().for_each(|e| self.expression(e)),
            Expr::Call(_, arguments) => arguments.iter().for_each(|e| self.expression(e)),
            Expr::List(items) => items.iter().for_each(|item| self.expression(&item.value)),
            _ => {}
        }
    }
}

/// What goes at the top of a function whose parameters are `parameters`.
pub fn declarations(
    routine: &Routine,
    temporaries: Temporaries,
    parameters: &[Name],
    mentions: &Mentions,
) -> Vec<Stmt> {
    let registers = (0..12).map(Cell::Register);
    let slots = (0..Set::SLOTS)
        .filter(|_| routine.has_slots)
        .map(Cell::Slot);
    let cells = registers.chain(slots).map(|cell| {
        let first_value = routine.inputs.has(cell).then(|| match cell {
            Cell::Register(number) => machine_register(number),
            Cell::Slot(_) => Expr::Int(0),
        });
        Variable::new(Kind::LONG.c_type(), local_name(cell), first_value)
    });
    let others = temporaries
        .all
        .into_iter()
        .map(|(ty, name)| Variable::new(ty, name, None));
    let mut variables: Vec<Variable> = (cells.chain(others))
        .filter(|local| mentions.0.contains_key(&local.name) && !parameters.contains(&local.name))
        .collect();
    variables.sort_by_key(|variable| variable.ty != Type::U32);
    let names = parameters
        .iter()
        .chain(variables.iter().map(|local| &local.name));
    let unread: Vec<Stmt> = (names.filter(|name| !mentions.is_read(name)))
        .map(|name| Expr::name(name).cast(Type::Void).into())
        .collect();
    let declared = (!variables.is_empty()).then(|| StmtKind::Declare(variables).into());
    let mut lines: Vec<Stmt> = declared.into_iter().chain(unread).collect();
    lines.extend((!lines.is_empty()).then(|| StmtKind::Blank.into()));
    lines
}
