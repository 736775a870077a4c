//! Builds types and declarations.

use rustc_hash::FxHashSet;

use super::{Builder, Built, identifier};
use crate::c::naming::is_keyword;
use crate::c::{
    Aggregate, AggregateKind, Enumerator, Function, Item, Member, Name, Parameter, Storage, Type,
    Variable,
};
use crate::rules::names::Role;
use crate::rules::{Kind, Node};

const TYPE_KEYWORDS: [&str; 10] = [
    "bool", "char", "double", "float", "int", "long", "short", "signed", "unsigned", "void",
];

impl Builder<'_> {
    pub(super) fn ty(&mut self, node: &Node) -> Built<Type> {
        Ok(match (node.kind, &node.children[..]) {
            (Kind::Type, _)
                if !is_keyword(&node.words()) || TYPE_KEYWORDS.contains(&&*node.words()) =>
            {
                named_type(identifier(node)?)
            }
            (Kind::Type, _) => return Err(format!("{:?} is not a type", node.words())),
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

    fn declare(&mut self, node: &Node, role: Role) -> Built<Name> {
        let name = identifier(node)?;
        self.resolver.declared(&name, role).map(|()| name)
    }

    pub(super) fn variable(&mut self, node: &Node, role: Role) -> Built<Variable> {
        let ty = self.ty(&node.children[0])?;
        let value = node.children.get(1).map(|value| self.initial_value(value));
        Ok(Variable::new(
            ty,
            self.declare(node, role)?,
            value.transpose()?,
        ))
    }

    pub fn item(&mut self, node: &Node) -> Built<Item> {
        Ok(match (node.kind, &node.children[..]) {
            (Kind::Define, [value]) => {
                let Enumerator { name, comment, .. } = self.resolver.constant(node)?;
                let mut built = self.expression(value)?;
                // Code uses an equate as an `int`, which a size is not.
                if value.any(&|part| part.kind == Kind::SizeOf) {
                    built = built.cast(Type::named("int"));
                }
                Item::Define {
                    name,
                    value: built,
                    comment,
                }
            }
            (Kind::Enumeration, enumerators) => Item::Enum {
                tag: (!node.text.is_empty())
                    .then(|| node.spelling().map(Name::from))
                    .transpose()?,
                enumerators: enumerators
                    .iter()
                    .map(|each| self.enumerator(each))
                    .collect::<Built<_>>()?,
            },
            (Kind::StructDefinition, fields) => {
                let members =
                    self.fields(fields, Role::Member)?
                        .into_iter()
                        .map(|Parameter { ty, name }| Member::Field {
                            ty,
                            name,
                            comment: None,
                        });
                Item::Aggregate(Aggregate {
                    kind: AggregateKind::Struct,
                    tag: Some(self.declare(node, Role::Tag)?),
                    members: members.collect(),
                })
            }
            (Kind::Object, _) => Item::variable(
                Variable {
                    storage: Storage::Static,
                    ..self.variable(node, Role::Object)?
                },
                None,
            ),
            (Kind::Function, [result, parameters, body @ ..]) => {
                Item::function(self.function(node, result, parameters, body.first())?)
            }
            (Kind::Include, _) if is_header(&node.words()) => {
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

    fn fields(&mut self, nodes: &[Node], role: Role) -> Built<Vec<Parameter>> {
        let mut seen = FxHashSet::default();
        let field = |node: &Node| {
            let name = self.declare(node.of_kind(Kind::Field)?, role)?;
            if !seen.insert(name.clone()) {
                return Err(format!("`{name}` is declared twice"));
            }
            let ty = self.ty(&node.children[0])?;
            Ok(Parameter { name, ty })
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
        let parameters = self.fields(&parameters.of_kind(Kind::Block)?.children, Role::Local)?;
        self.in_function = true;
        let body = body.map(|body| self.body(body)).transpose();
        self.in_function = false;
        let (storage, role) = match body {
            Ok(Some(_)) => (Storage::Static, Role::Object),
            _ => (Storage::Plain, Role::Prototype),
        };
        let (body, result, name) = (body?, self.ty(result)?, self.declare(node, role)?);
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

/// Whether it names a header in or under a folder that the compiler searches.
fn is_header(path: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric() || "_-.$".contains(c);
    let is_name = |name: &str| !name.is_empty() && name != ".." && name.chars().all(is_letter);
    path.ends_with(".h") && path.split('/').all(is_name)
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
