//! Prints files, types and declarations.

use std::fmt::Write;

use super::Printer;
use super::expression::Level;
use crate::c::{
    Aggregate, AggregateKind, Enumerator, Expr, File, Function, Item, Member, Name, Storage, Type,
    Variable,
};

fn keyword(kind: AggregateKind) -> &'static str {
    match kind {
        AggregateKind::Struct => "struct",
        AggregateKind::Union => "union",
    }
}

impl Printer {
    pub(super) fn file(&mut self, file: &File) {
        if let Some(guard) = &file.guard {
            _ = write!(self.out, "#ifndef {guard}\n#define {guard}\n");
            self.newline();
        }
        for section in &file.sections {
            self.blank();
            section.iter().for_each(|item| self.item(item));
        }
        if file.guard.is_some() {
            self.blank();
            self.put("#endif\n");
        }
        self.drop_blank();
    }

    fn item(&mut self, item: &Item) {
        match item {
            Item::Comment(text) => self.comment_block(text),
            Item::Blank => self.blank(),
            Item::Include(path) => {
                _ = write!(self.out, "#include \"{path}\"");
                self.newline();
            }
            Item::Define {
                name,
                value,
                comment,
            } => {
                _ = write!(self.out, "#define {name} ");
                self.operand(value, Level::Postfix);
                self.end_line(comment.as_deref());
            }
            Item::Aggregate(aggregate) => {
                self.aggregate_line(aggregate);
            }
            Item::Enum { tag, enumerators } => self.enumeration(tag.as_ref(), enumerators),
            Item::Variable(variable, comment) => {
                self.variable(variable);
                self.put(";");
                self.end_line(comment.as_deref());
            }
            Item::Function(function) => self.function(function),
            Item::Invocation(call) => {
                self.expression(call);
                self.put(";");
                self.newline();
            }
        }
    }

    /// A type around a name, which may be empty.
    pub(super) fn declarator(&mut self, ty: &Type, name: &str) {
        let mut element = ty;
        while let Type::Array(inner, _) = element {
            element = inner;
        }
        self.specifier(element);
        if !name.is_empty() && !self.out.ends_with('*') {
            self.put(" ");
        }
        self.put(name);
        let mut array = ty;
        while let Type::Array(inner, length) = array {
            self.put("[");
            if let Some(length) = length {
                self.expression(length);
            }
            self.put("]");
            array = inner;
        }
    }

    fn specifier(&mut self, ty: &Type) {
        match ty {
            Type::Void => self.put("void"),
            Type::Char => self.put("char"),
            Type::Int { bytes, signed } => {
                _ = write!(
                    self.out,
                    "{}int{}_t",
                    if *signed { "" } else { "u" },
                    u32::from(*bytes) * 8
                );
            }
            Type::Named(name) => self.put(name),
            Type::Tagged(kind, tag) => _ = write!(self.out, "{} {tag}", keyword(*kind)),
            Type::Inline(aggregate) => self.aggregate(aggregate),
            Type::Macro(name, argument) => {
                _ = write!(self.out, "{name}(");
                self.expression(argument);
                self.put(")");
            }
            Type::Const(inner) if matches!(**inner, Type::Pointer(_)) => {
                self.specifier(inner);
                self.put("const");
            }
            Type::Const(inner) => {
                self.put("const ");
                self.specifier(inner);
            }
            Type::Pointer(inner) | Type::Array(inner, _) => {
                self.specifier(inner);
                self.put(if self.out.ends_with('*') { "*" } else { " *" });
            }
        }
    }

    fn storage(&mut self, storage: Storage) {
        self.put(match storage {
            Storage::Plain => "",
            Storage::Static => "static ",
            Storage::StaticInline => "static inline ",
            Storage::Extern => "extern ",
        });
    }

    pub(super) fn variable(&mut self, variable: &Variable) {
        self.storage(variable.storage);
        self.declarator(&variable.ty, &variable.name);
        self.attributes_and_value(variable);
    }

    pub(super) fn attributes_and_value(&mut self, variable: &Variable) {
        for attribute in &variable.attributes {
            self.put(" ");
            self.expression(attribute);
        }
        if let Some(value) = &variable.value {
            self.put(" = ");
            self.operand(value, Level::Assignment);
        }
    }

    fn enumeration(&mut self, tag: Option<&Name>, enumerators: &[Enumerator]) {
        self.put("enum ");
        if let Some(tag) = tag {
            _ = write!(self.out, "{tag} ");
        }
        self.put("{");
        self.newline();
        for Enumerator {
            name,
            value,
            comment,
        } in enumerators
        {
            self.pad_to(super::INDENT);
            self.put(name);
            if let Some(value) = value {
                self.put(" = ");
                self.operand(value, Level::Conditional);
            }
            self.put(",");
            self.end_line(comment.as_deref());
        }
        self.put("};");
        self.newline();
    }

    fn aggregate_line(&mut self, aggregate: &Aggregate) {
        self.indent();
        self.aggregate(aggregate);
        self.put(";");
        self.newline();
    }

    fn aggregate(&mut self, aggregate: &Aggregate) {
        self.put(keyword(aggregate.kind));
        self.put(" VAX_PACKED ");
        if let Some(tag) = &aggregate.tag {
            _ = write!(self.out, "{tag} ");
        }
        self.put("{");
        self.newline();
        self.indented(|p| aggregate.members.iter().for_each(|member| p.member(member)));
        self.close_brace();
    }

    fn member(&mut self, member: &Member) {
        let (ty, name, width, comment) = match member {
            Member::Field { ty, name, comment } => (ty, Some(name), None, comment),
            Member::Bits {
                ty,
                name,
                width,
                comment,
            } => (ty, name.as_ref(), Some(width), comment),
            Member::Nested(aggregate) => return self.aggregate_line(aggregate),
            Member::Comment(text) => {
                self.blank();
                return self.comment_block(text);
            }
        };
        self.indent();
        self.declarator(ty, name.map_or("", |name| name));
        if let Some(width) = width {
            self.put(" : ");
            self.expression(&Expr::Int(i64::from(*width)));
        }
        self.put(";");
        self.end_line(comment.as_deref());
    }

    fn function(&mut self, function: &Function) {
        let follows_comment = self.out.ends_with("*/\n");
        if function.body.is_some() && !follows_comment {
            self.blank();
        }
        self.storage(function.storage);
        for attribute in &function.attributes {
            self.expression(attribute);
            self.put(" ");
        }
        self.declarator(&function.result, &function.name);
        self.put(if function.parameters.is_empty() {
            "(void"
        } else {
            "("
        });
        let wraps = std::mem::replace(&mut self.wraps, true);
        self.separated(&function.parameters, |p, parameter| {
            p.declarator(&parameter.ty, &parameter.name)
        });
        self.wraps = wraps;
        self.put(")");
        let Some(body) = &function.body else {
            self.put(";");
            return self.newline();
        };
        self.put("\n{");
        self.newline();
        self.body(body);
        self.close_brace();
        self.newline();
        self.blank();
    }
}
