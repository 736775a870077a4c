//! Translates the routines.
//!
//! `function` makes a C function of each. `lowering` walks its steps and hands each instruction to
//! `integer`, `float`, `field`, `string`, `branch` or `call`, which build on `operand`, `store`
//! and `value`. `structure` then nests the blocks.

mod branch;
mod call;
mod condition;
mod field;
mod float;
mod function;
mod immediate;
mod integer;
mod locals;
mod lowering;
mod naming;
mod operand;
mod remarks;
mod replaced;
mod store;
mod string;
mod structure;
mod tidy;
mod value;

use super::Scope;
use crate::c::{Expr, Function, Item, Stmt, StmtKind, Storage, Type, Variable};
use crate::front::flow::Flow;
use naming::Names;
use remarks::Remarks;

#[derive(Default)]
pub struct Code {
    /// For the header.
    pub exports: Vec<Item>,
    /// These go before the data, which may hold the addresses of code.
    pub declarations: Vec<Item>,
    /// These go after the data.
    pub tables: Vec<Item>,
    pub definitions: Vec<Item>,
}

pub fn translate(flow: &Flow, scope: &mut Scope) -> Code {
    let mut code = Code::default();
    let names = naming::name_routines(flow, scope);
    code.declarations = literals(flow, scope);
    code.tables = label_table(flow, scope, &names);
    let mut remarks = Remarks::new(flow, scope);
    for id in 0..flow.routines.len() {
        code.definitions.push(Item::Blank);
        code.definitions.extend(remarks.heading(id));
        for (index, function) in
            function::functions(flow, scope, &names, &mut remarks, id).enumerate()
        {
            match function.storage {
                Storage::Plain => code.exports.push(Item::function(function.prototype())),
                _ => code.declarations.push(Item::function(function.prototype())),
            }
            code.definitions.extend((index > 0).then_some(Item::Blank));
            code.definitions.push(Item::function(function));
        }
    }
    code.definitions.extend(remarks.unreached());
    if let Some(entry) = flow.transfer.and_then(|id| names[id].entry.clone()) {
        let status = Expr::call(
            "vax_main",
            [Expr::Name(entry), Expr::name("argc"), Expr::name("argv")],
        );
        let parameter = |ty, name: &'static str| crate::c::Parameter {
            ty,
            name: name.into(),
        };
        let main = Function {
            result: Type::named("int"),
            parameters: vec![
                parameter(Type::named("int"), "argc"),
                parameter(Type::Char.pointer().pointer(), "argv"),
            ],
            ..function::void("main".into(), vec![StmtKind::Return(Some(status)).into()])
        };
        code.definitions.extend([Item::Blank, Item::function(main)]);
    }
    code
}

/// An immediate whose address is taken needs an object, unless its psect has an image.
fn literals(flow: &Flow, scope: &mut Scope) -> Vec<Item> {
    let mut items = Vec::new();
    for (place, size) in std::collections::BTreeMap::from_iter(flow.literals.iter().copied()) {
        if flow.has_image(place.psect) {
            continue;
        }
        let name = scope.claim(&format!("literal{}", items.len() + 1));
        scope.name_code(place, name.clone(), false);
        let bytes = flow.layout.number(place, size).unwrap_or(0).to_le_bytes();
        let values = bytes[..size as usize].iter();
        let variable = Variable {
            storage: Storage::Static,
            attributes: vec![Expr::name("VAX_UNUSED")],
            ..Variable::new(
                Type::U8.constant().array(None),
                name,
                Some(Expr::list(values.map(|&byte| Expr::Int(byte.into())))),
            )
        };
        items.push(Item::variable(variable, None));
    }
    items
}

/// Tells the dispatcher which function runs each address in an image that code may jump to.
fn label_table(flow: &Flow, scope: &mut Scope, names: &[Names]) -> Vec<Item> {
    let rows: Vec<Expr> = (flow.routines.iter().zip(names))
        .filter(|(routine, _)| routine.exposure.addressed || routine.exposure.resumed)
        .filter_map(|(routine, names)| {
            let place = Some(flow.head(routine).place).filter(|at| flow.has_image(at.psect))?;
            let entry = Expr::Name(names.entry.clone()?);
            Some(Expr::list([scope.pointer(place)?, entry]))
        })
        .collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let (table, count) = (scope.claim("code_labels"), Expr::Int(rows.len() as i64));
    let register = Expr::call("vax_add_labels", [Expr::name(&table), count]);
    let ty = Type::structure("vax_label").constant().array(None);
    let variable = Variable {
        storage: Storage::Static,
        ..Variable::new(ty, table, Some(Expr::list(rows)))
    };
    let constructor = Function {
        storage: Storage::Static,
        attributes: vec![Expr::name("VAX_STARTUP")],
        ..function::void(scope.claim("add_code_labels"), vec![Stmt::from(register)])
    };
    let (variable, constructor) = (Item::variable(variable, None), Item::function(constructor));
    vec![Item::Blank, variable, Item::Blank, constructor]
}
