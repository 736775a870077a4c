//! Turns a rule's nodes into the C tree. What a MACRO name or operand is in C, the caller says.

use super::node::{Kind, Node};
use crate::c::{
    Aggregate, AggregateKind, BinaryOp, Enumerator, Expr, Function, Item, Member, Name, Parameter,
    Stmt, StmtKind, Storage, Type, UnaryOp, Variable,
};

pub type Built<T> = Result<T, String>;

pub const ONLY_IN_CODE: &str =
    "registers, operands and flags can be used only in what replaces an instruction";

/// Something of the MACRO routine's that a replacement uses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cell {
    Register(i64),
    Operand { statement: i64, index: i64 },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Use {
    Read,
    /// Assigned, whatever happens.
    Write,
    Modify,
}

/// What is asked of a MACRO symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Value,
    Variable,
    Entry,
}

pub trait Resolver {
    fn symbol(&mut self, name: &str, aspect: Aspect) -> Built<Expr>;

    /// The constant that a rule defines under this name, which may be an equate's.
    fn constant(&mut self, node: &Node) -> Built<Enumerator>;

    /// Hears of each name that a rule declares.
    fn declared(&mut self, _name: &str) {}

    fn cell(&mut self, _cell: Cell, _use: Use) -> Built<Expr> {
        Err(ONLY_IN_CODE.to_owned())
    }

    /// The statement that sets N and Z by a longword, if anything reads them.
    fn set_flags(&mut self, _value: Expr) -> Built<Option<Expr>> {
        Err(ONLY_IN_CODE.to_owned())
    }
}

pub struct Builder<'r> {
    resolver: &'r mut dyn Resolver,
    /// Whether what is being built may not run.
    is_conditional: bool,
    in_function: bool,
}

const BINARY: [(&str, BinaryOp); 18] = [
    ("*", BinaryOp::Multiply),
    ("/", BinaryOp::Divide),
    ("%", BinaryOp::Remainder),
    ("+", BinaryOp::Add),
    ("-", BinaryOp::Subtract),
    ("<<", BinaryOp::ShiftLeft),
    (">>", BinaryOp::ShiftRight),
    ("&", BinaryOp::BitAnd),
    ("^", BinaryOp::BitXor),
    ("|", BinaryOp::BitOr),
    ("<", BinaryOp::Less),
    ("<=", BinaryOp::LessEqual),
    (">", BinaryOp::Greater),
    (">=", BinaryOp::GreaterEqual),
    ("==", BinaryOp::Equal),
    ("!=", BinaryOp::NotEqual),
    ("&&", BinaryOp::And),
    ("||", BinaryOp::Or),
];
/// Those before this one have a form that assigns.
const FIRST_COMPARISON: usize = 10;

fn identifier(node: &Node) -> Built<Name> {
    node.identifier().map(Name::from)
}

impl<'r> Builder<'r> {
    pub fn new(resolver: &'r mut dyn Resolver) -> Self {
        Self {
            resolver,
            is_conditional: false,
            in_function: false,
        }
    }

    fn expressions(&mut self, nodes: &[Node]) -> Built<Vec<Expr>> {
        nodes.iter().map(|node| self.expression(node)).collect()
    }

    fn conditionally<T>(&mut self, build: impl FnOnce(&mut Self) -> Built<T>) -> Built<T> {
        let outer = std::mem::replace(&mut self.is_conditional, true);
        let built = build(self);
        self.is_conditional = outer;
        built
    }

    pub fn expression(&mut self, node: &Node) -> Built<Expr> {
        Ok(match (node.kind, &node.children[..]) {
            (Kind::Number, _) => Expr::Int(node.number),
            (Kind::Hex, _) if (i32::MIN.into()..0).contains(&node.number) => {
                Expr::Hex((node.number as u32).into())
            }
            (Kind::Hex, _) => Expr::Hex(node.number.cast_unsigned()),
            (Kind::String, _) => Expr::String(node.text.to_vec()),
            (Kind::Name, _) => Expr::Name(identifier(node)?),
            (Kind::Unary, [operand]) => self.unary(&node.words(), operand)?,
            (Kind::Binary, [left, right]) => self.binary(&node.words(), left, right)?,
            (Kind::Assign, [target, value]) => {
                let value = self.expression(value)?;
                self.place(
                    target,
                    if self.is_conditional {
                        Use::Modify
                    } else {
                        Use::Write
                    },
                )?
                .assign(value)
            }
            (Kind::Choose, [condition, yes, no]) => {
                let condition = self.expression(condition)?;
                self.conditionally(|this| {
                    Ok(condition.choose(this.expression(yes)?, this.expression(no)?))
                })?
            }
            (Kind::Invoke, arguments) => {
                Expr::Call(identifier(node)?, self.expressions(arguments)?)
            }
            (Kind::Cast, [to, value]) => self.expression(value)?.cast(self.ty(to)?),
            (Kind::Member, [object]) => self.expression(object)?.member(identifier(node)?),
            (Kind::Index, [array, index]) => self.expression(array)?.index(self.expression(index)?),
            (Kind::SizeOf, [ty]) if ty.kind.is_type() => Expr::Type(self.ty(ty)?).size_of(),
            (Kind::SizeOf, [value]) => self.expression(value)?.size_of(),
            (Kind::List, values) => Expr::list(self.expressions(values)?),
            _ => self.of_the_vax(node)?,
        })
    }

    fn of_the_vax(&mut self, node: &Node) -> Built<Expr> {
        match (node.kind, &node.children[..]) {
            (Kind::Register | Kind::Operand, _) => self.place(node, Use::Read),
            (Kind::Symbol, _) => self.resolver.symbol(&node.words(), Aspect::Value),
            (Kind::Variable, _) => self.resolver.symbol(&node.words(), Aspect::Variable),
            (Kind::Memory, [address]) => {
                let access =
                    memory_access(node.number).ok_or("`memory` takes a size of 1, 2, 4 or 8")?;
                Ok(Expr::call(access, [self.expression(address)?]))
            }
            (Kind::CallRoutine, arguments) => {
                let mut values = vec![
                    self.resolver.symbol(&node.words(), Aspect::Entry)?,
                    Expr::Int(arguments.len() as i64),
                ];
                values.extend(self.expressions(arguments)?);
                Ok(Expr::call("vax_call_aside", values))
            }
            _ => Err(node.misplaced("an expression")),
        }
    }

    fn place(&mut self, node: &Node, how: Use) -> Built<Expr> {
        let cell = match (node.kind, &node.children[..]) {
            (Kind::Register, _) => Cell::Register(node.number),
            (Kind::Operand, [index]) => Cell::Operand {
                statement: node.number,
                index: index.of_kind(Kind::Number)?.number,
            },
            _ => return self.expression(node),
        };
        if self.in_function {
            return Err("a function must be given registers and operands as arguments".to_owned());
        }
        self.resolver.cell(cell, how)
    }

    fn unary(&mut self, symbol: &str, operand: &Node) -> Built<Expr> {
        let (op, how) = match symbol {
            "-" => (UnaryOp::Negate, Use::Read),
            "~" => (UnaryOp::Complement, Use::Read),
            "!" => (UnaryOp::Not, Use::Read),
            "*" => (UnaryOp::Dereference, Use::Read),
            "&" => (UnaryOp::AddressOf, Use::Modify),
            "++" => (UnaryOp::PostIncrement, Use::Modify),
            "--" => (UnaryOp::PostDecrement, Use::Modify),
            _ => return Err(format!("{symbol:?} is not a unary operator of C")),
        };
        Ok(self.place(operand, how)?.unary(op))
    }

    fn binary(&mut self, symbol: &str, left: &Node, right: &Node) -> Built<Expr> {
        let find = |among: &[(&str, BinaryOp)], wanted: &str| {
            among
                .iter()
                .find(|(each, _)| *each == wanted)
                .map(|&(_, op)| op)
        };
        if let Some(op) = find(&BINARY, symbol) {
            return Ok(self
                .expression(left)?
                .binary(op, self.conditionally(|this| this.expression(right))?));
        }
        let assigning = symbol
            .strip_suffix('=')
            .and_then(|plain| find(&BINARY[..FIRST_COMPARISON], plain));
        let op = assigning.ok_or_else(|| format!("{symbol:?} is not a binary operator of C"))?;
        Ok(self
            .place(left, Use::Modify)?
            .update(op, self.expression(right)?))
    }

    pub fn ty(&mut self, node: &Node) -> Built<Type> {
        Ok(match (node.kind, &node.children[..]) {
            (Kind::Type, _) => named_type(identifier(node)?),
            (Kind::StructType, _) => Type::structure(identifier(node)?),
            (Kind::PointerTo, [target]) if target.kind != Kind::ArrayOf => {
                self.ty(target)?.pointer()
            }
            (Kind::ArrayOf, [element, length]) => {
                self.ty(element)?.array(Some(self.expression(length)?))
            }
            (Kind::ConstOf, [plain]) => self.ty(plain)?.constant(),
            _ => return Err(node.misplaced("a type")),
        })
    }

    pub fn statements(&mut self, nodes: &[Node]) -> Built<Vec<Stmt>> {
        nodes
            .iter()
            .filter_map(|node| self.statement(node).transpose())
            .collect()
    }

    fn body(&mut self, node: &Node) -> Built<Vec<Stmt>> {
        let nodes = if node.kind == Kind::Block {
            &node.children
        } else {
            std::slice::from_ref(node)
        };
        self.conditionally(|this| this.statements(nodes))
    }

    fn statement(&mut self, node: &Node) -> Built<Option<Stmt>> {
        let kind = match (node.kind, &node.children[..]) {
            (Kind::Block, inner) => StmtKind::Block(self.statements(inner)?),
            (Kind::If, [condition, then, otherwise @ ..]) => StmtKind::If {
                condition: self.expression(condition)?,
                then: self.body(then)?,
                otherwise: otherwise
                    .first()
                    .map_or(Ok(Vec::new()), |other| self.body(other))?,
            },
            (Kind::While, [condition, body]) => StmtKind::While {
                condition: self.expression(condition)?,
                body: self.body(body)?,
            },
            (Kind::Return, value) if self.in_function => {
                StmtKind::Return(self.expressions(value)?.pop())
            }
            (Kind::Return, _) => {
                return Err("`return_value` can be used only in a function".to_owned());
            }
            (Kind::Local, _) => StmtKind::Declare(vec![self.variable(node)?]),
            (Kind::Remark, _) => StmtKind::Comment(node.words().into_owned()),
            (Kind::SetFlags, [value]) if !self.in_function && !self.is_conditional => {
                let value = self.expression(value)?;
                return Ok(self.resolver.set_flags(value)?.map(Stmt::from));
            }
            (Kind::SetFlags, _) => {
                return Err(
                    "`set_flags` cannot be used in a function or under a condition".to_owned(),
                );
            }
            _ => StmtKind::Expr(self.expression(node)?),
        };
        Ok(Some(kind.into()))
    }

    fn declare(&mut self, node: &Node) -> Built<Name> {
        identifier(node).inspect(|name| self.resolver.declared(name))
    }

    fn variable(&mut self, node: &Node) -> Built<Variable> {
        let (ty, value) = (
            self.ty(&node.children[0])?,
            self.expressions(&node.children[1..])?.pop(),
        );
        Ok(Variable::new(ty, self.declare(node)?, value))
    }

    pub fn item(&mut self, node: &Node) -> Built<Item> {
        Ok(match (node.kind, &node.children[..]) {
            (Kind::Define, [value]) => {
                let Enumerator { name, comment, .. } = self.resolver.constant(node)?;
                Item::Define {
                    name,
                    value: self.expression(value)?,
                    comment,
                }
            }
            (Kind::Enumeration, enumerators) => Item::Enum {
                tag: (!node.text.is_empty())
                    .then(|| identifier(node))
                    .transpose()?,
                enumerators: enumerators
                    .iter()
                    .map(|each| self.enumerator(each))
                    .collect::<Built<_>>()?,
            },
            (Kind::StructDefinition, fields) => {
                let members = self
                    .fields(fields)?
                    .into_iter()
                    .map(|Parameter { ty, name }| Member::Field {
                        ty,
                        name,
                        comment: None,
                    });
                Item::Aggregate(Aggregate {
                    kind: AggregateKind::Struct,
                    tag: Some(identifier(node)?),
                    members: members.collect(),
                })
            }
            (Kind::Object, _) => Item::Variable(
                Variable {
                    storage: Storage::Static,
                    ..self.variable(node)?
                },
                None,
            ),
            (Kind::Function, [result, parameters, body @ ..]) => {
                Item::Function(self.function(node, result, parameters, body.first())?)
            }
            (Kind::Include, _)
                if node
                    .text
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"_-./".contains(byte)) =>
            {
                Item::Include(node.words().into_owned())
            }
            (Kind::Include, _) => {
                return Err(format!("{:?} is not the name of a header", node.words()));
            }
            _ => return Err(node.misplaced("a declaration")),
        })
    }

    fn enumerator(&mut self, node: &Node) -> Built<Enumerator> {
        let constant = self.resolver.constant(node.of_kind(Kind::Enumerator)?)?;
        Ok(Enumerator {
            value: self.expressions(&node.children)?.pop().or(constant.value),
            ..constant
        })
    }

    fn fields(&mut self, nodes: &[Node]) -> Built<Vec<Parameter>> {
        let field = |node: &Node| {
            Ok(Parameter {
                name: identifier(node.of_kind(Kind::Field)?)?,
                ty: self.ty(&node.children[0])?,
            })
        };
        nodes.iter().map(field).collect()
    }

    fn function(
        &mut self,
        node: &Node,
        result: &Node,
        parameters: &Node,
        body: Option<&Node>,
    ) -> Built<Function> {
        let parameters = self.fields(&parameters.of_kind(Kind::Block)?.children)?;
        parameters
            .iter()
            .for_each(|parameter| self.resolver.declared(&parameter.name));
        self.in_function = true;
        let body = body.map(|body| self.body(body)).transpose();
        self.in_function = false;
        let (body, result, name) = (body?, self.ty(result)?, self.declare(node)?);
        let storage = if body.is_some() {
            Storage::Static
        } else {
            Storage::Plain
        };
        Ok(Function {
            storage,
            attributes: Vec::new(),
            result,
            name,
            parameters,
            body,
        })
    }
}

pub fn memory_access(size: i64) -> Option<&'static str> {
    match size {
        1 => Some("VAX_BYTE"),
        2 => Some("VAX_WORD"),
        4 => Some("VAX_LONG"),
        8 => Some("VAX_QUAD"),
        _ => None,
    }
}

pub fn named_type(name: Name) -> Type {
    let (signed, rest) = name
        .strip_prefix('u')
        .map_or((true, name.as_str()), |rest| (false, rest));
    match (name.as_str(), rest) {
        ("char", _) => Type::Char,
        (_, "int8_t") => Type::Int { bytes: 1, signed },
        (_, "int16_t") => Type::Int { bytes: 2, signed },
        (_, "int32_t") => Type::Int { bytes: 4, signed },
        (_, "int64_t") => Type::Int { bytes: 8, signed },
        _ => Type::Named(name),
    }
}
