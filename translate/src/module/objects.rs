//! Declares and defines the data objects, and writes the function that completes them at start-up.

use rustc_hash::FxHashSet;

use super::declare::{Declarer, above, beside};
use super::initial::Initialiser;
use super::part::{Form, Part, size_of};
use super::scope::{NamedObject, Scope};
use super::slots::Slots;
use super::term::{Needs, Stage};
use crate::c::naming::lower;
use crate::c::{Expr, Function, Item, Name, Stmt, StmtKind, Storage, Type, UnaryOp, Variable};
use crate::front::comments::join;
use crate::front::data::Sharing;
use crate::front::linkage::is_initialised;
use crate::front::node::Role;

/// The C for the module's data.
#[derive(Default)]
pub struct Data {
    pub header: Vec<Item>,
    pub source: Vec<Item>,
    pub address_table: Option<Name>,
    /// What start-up does before it applies the address table.
    copies: Vec<Stmt>,
}

#[derive(Clone, Default)]
pub struct Files {
    pub header: Vec<Item>,
    pub source: Vec<Item>,
}

/// The equates that take the size of one object, or of a type in it.
#[derive(Clone, Default)]
pub struct Defines {
    pub of_types: Files,
    pub of_object: Files,
}
pub fn translate(scope: &mut Scope, stem: &str, defines: Vec<Defines>) -> Data {
    let slots = Slots::new(scope);
    let mut data = Data {
        source: section_order(scope),
        ..Data::default()
    };
    for (
        index,
        Defines {
            of_types,
            of_object,
        },
    ) in defines.into_iter().enumerate()
    {
        data.header.extend(of_types.header);
        data.source.extend(of_types.source);
        data.object(scope, index, &slots, of_object.source);
        data.header.extend(of_object.header);
    }
    data.start_up(scope, stem, slots);
    data
}

impl Data {
    fn object(&mut self, scope: &Scope, index: usize, slots: &Slots, mut defines: Vec<Item>) {
        let named = &scope.objects[index];
        let is_struct = matches!(named.part.form, Form::Struct(_));
        let heading = above(scope, &named.part).filter(|_| named.part.role() != Some(Role::Group));
        if is_struct || heading.is_some() {
            self.source.push(Item::Blank);
        }
        self.source.extend(heading.map(Item::Comment));
        let ty = self.types(scope, index, &named.part);

        let contents = &slots.psects[named.object.psect];
        let initial = Initialiser {
            scope,
            contents,
            position: index,
        }
        .value(&named.part);
        let mut comment = beside(scope, &named.part);
        initial
            .iter()
            .flat_map(|initial| &initial.note)
            .for_each(|line| join(&mut comment, line));
        let is_constant = named.object.read_only && !slots.is_filled[index];
        let mut variable = Variable {
            storage: if named.public {
                Storage::Plain
            } else {
                Storage::Static
            },
            attributes: attributes(scope, named),
            ty: if is_constant { ty.constant() } else { ty },
            name: named.name.clone(),
            value: initial.map(|initial| initial.value),
        };
        if named.public {
            self.export(&mut variable, &named.part, comment.clone());
        }
        if named.object.sharing == Sharing::Overlaid {
            self.overlay(scope, named, &mut variable);
        }
        if mentions_any(variable.value.as_ref(), &defines) {
            self.source.append(&mut defines);
        }
        self.source.push(Item::variable(variable, comment));
        self.source.extend(aliases(scope, named));
        self.source.append(&mut defines);
        if is_struct {
            self.source.push(Item::Blank);
        }
    }

    /// Defines the tagged structs in `part`, inner ones first, and gives its type. A labeled
    /// structure is in the header even if its object is static, unless a dimension prevents that.
    fn types(&mut self, scope: &Scope, index: usize, part: &Part) -> Type {
        let public = scope.objects[index].public;
        for inner in part
            .children
            .iter()
            .filter(|inner| matches!(inner.form, Form::Struct(Some(_))))
        {
            self.types(scope, index, inner);
        }
        let mut declarer = Declarer {
            scope,
            stage: Some(Stage {
                object: index,
                is_defined: false,
            }),
            may_be_private: !public,
            needs: Needs::default(),
        };
        if let Form::Struct(Some(tag)) = &part.form {
            let definition = declarer.definition(part, tag, None);
            let in_header =
                public || (part.role() == Some(Role::Labeled) && !declarer.needs.private);
            let file = if in_header {
                &mut self.header
            } else {
                &mut self.source
            };
            file.extend(in_header.then_some(Item::Blank));
            file.extend(definition);
            file.push(Item::Blank);
        }
        declarer.ty(part)
    }

    fn export(&mut self, variable: &mut Variable, part: &Part, comment: Option<String>) {
        let declaration = Variable {
            storage: Storage::Extern,
            ..Variable::new(variable.ty.clone(), &variable.name, None)
        };
        self.header.push(Item::variable(declaration, comment));
        // Spelling out a struct with no tag again would make another type.
        if let Form::Text(_) | Form::Table = part.form {
            variable.ty = Type::Macro("__typeof__".into(), Box::new(Expr::name(&variable.name)));
        }
    }

    /// The first module to initialise an overlaid psect defines it. Later ones copy their values in.
    fn overlay(&mut self, scope: &Scope, named: &NamedObject, variable: &mut Variable) {
        let assembly = scope.tree.assembly;
        let psect = &assembly.module.psects[named.object.psect];
        let owner = scope.tree.linkage.psects[&psect.name].initialiser;
        if owner.is_some_and(|owner| std::ptr::eq(owner, assembly)) {
            return;
        }
        // An alias needs a definition, which a common symbol is not.
        variable
            .attributes
            .push(Expr::name(if named.aliases.is_empty() {
                "VAX_COMMON"
            } else {
                "VAX_WEAK"
            }));
        if !is_initialised(psect) {
            return;
        }
        let value = variable.value.take();
        let initial = Variable {
            storage: Storage::Static,
            ..Variable::new(variable.ty.clone().constant(), "initial", value)
        };
        let mut block = vec![Stmt::from(StmtKind::Declare(vec![initial]))];
        let slots = psect
            .relocations
            .iter()
            .map(|slot| slot.offset..slot.offset + u32::from(slot.size));
        for range in psect.stored.iter().cloned().chain(slots) {
            let at = |name: Name, ty: Type| {
                Expr::Name(name)
                    .unary(UnaryOp::AddressOf)
                    .cast(ty.pointer())
                    .offset(range.start.into())
            };
            let (to, from) = (
                at(named.name.clone(), Type::Char),
                at("initial".into(), Type::Char.constant()),
            );
            block.push(
                Expr::call(
                    "memcpy",
                    [to, from, Expr::Int((range.end - range.start).into())],
                )
                .into(),
            );
        }
        self.copies.push(StmtKind::Block(block).into());
    }

    fn start_up(&mut self, scope: &mut Scope, stem: &str, slots: Slots) {
        let mut body = vec![Stmt::from(Expr::call("vax_init", []))];
        body.append(&mut self.copies);
        if !slots.table.is_empty() {
            let name = scope.claim(&lower(&format!("{stem}_addresses")));
            let ty = Type::structure("vax_slot").constant().array(None);
            let table = Variable {
                storage: Storage::Static,
                ..Variable::new(ty, &name, Some(Expr::list(slots.table)))
            };
            let heading = "Each longword that holds an address, and what it points to.".to_owned();
            self.source.extend([
                Item::Blank,
                Item::Comment(heading),
                Item::variable(table, None),
            ]);
            body.push(Expr::call("vax_fill_slots", [Expr::name(&name)]).into());
            self.address_table = Some(name);
        }
        body.extend(slots.assignments);
        if body.len() > 1 {
            self.source.push(Item::function(Function {
                storage: Storage::Static,
                attributes: vec![Expr::name("VAX_STARTUP")],
                result: Type::Void,
                name: scope.claim(&lower(&format!("{stem}_start"))),
                parameters: Vec::new(),
                body: Some(body),
            }));
        }
    }
}

fn section(scope: &Scope, psect: &str) -> Option<Expr> {
    scope
        .globals
        .psect(psect)
        .map(|name| Expr::String(name.as_bytes().to_vec()))
}

/// Linkers keep sections in the order in which they first meet them.
fn section_order(scope: &Scope) -> Vec<Item> {
    let sections = &scope.tree.linkage.sections;
    let has_one = scope
        .objects
        .iter()
        .any(|named| named.object.sharing == Sharing::Section);
    let names = sections
        .iter()
        .filter(|_| has_one && sections.len() > 1)
        .filter_map(|psect| section(scope, psect));
    names
        .map(|name| Item::Invocation(Expr::call("VAX_NEXT_SECTION", [name])))
        .collect()
}

fn attributes(scope: &Scope, named: &NamedObject) -> Vec<Expr> {
    let module = &scope.tree.assembly.module;
    let mut attributes = Vec::new();
    let natural = match &named.part.form {
        Form::Scalar(ty) | Form::Array(ty) => size_of(ty).min(4),
        _ => 1,
    };
    let psect = &module.psects[named.object.psect].name;
    let section = section(scope, psect).filter(|_| named.object.sharing == Sharing::Section);
    // Compilers over-align large objects unless told otherwise, which would leave holes in a section.
    if named.object.alignment > natural || section.is_some() {
        attributes.push(Expr::call(
            "VAX_ALIGNED",
            [Expr::Int(named.object.alignment.into())],
        ));
    }
    if let Some(section) = section {
        attributes.push(Expr::call("VAX_SECTION", [section]));
    } else if !named.aliases.is_empty() {
        attributes.push(Expr::name("VAX_USED"));
    }
    if named.label.is_some_and(|label| module.symbols[label].weak) {
        attributes.push(Expr::name("VAX_WEAK"));
    }
    attributes
}

fn aliases<'s>(scope: &'s Scope, named: &'s NamedObject) -> impl Iterator<Item = Item> + 's {
    named.aliases.iter().map(|&(symbol, offset)| {
        let is_weak = scope.tree.assembly.module.symbols[symbol].weak;
        let arguments = [
            Expr::Name(scope.label(symbol)),
            Expr::name(&named.name),
            Expr::Int(offset.into()),
        ];
        Item::Invocation(Expr::call(
            if is_weak {
                "VAX_WEAK_ALIAS"
            } else {
                "VAX_ALIAS"
            },
            arguments,
        ))
    })
}

fn mentions_any(value: Option<&Expr>, defines: &[Item]) -> bool {
    let defined = defines.iter().filter_map(|item| {
        if let Item::Define { name, .. } = item {
            Some(name)
        } else {
            None
        }
    });
    let defined: FxHashSet<&Name> = defined.collect();
    let mut found = false;
    if let Some(value) = value.filter(|_| !defined.is_empty()) {
        value.each_name(&mut |name, _| found |= defined.contains(name));
    }
    found
}
