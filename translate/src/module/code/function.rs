//! Makes a routine's C functions: the plain one, and the uniform entry in front of it.

use super::locals::{self, Mentions, machine_register};
use super::lowering::Lowering;
use super::naming::Names;
use super::remarks::Remarks;
use super::structure;
use crate::c::{Expr, Function, Name, Parameter, Stmt, Storage, Type};
use crate::front::flow::{Cell, Flow, Routine, RoutineId, Step};
use crate::module::Scope;

/// `void name(void)`
pub fn void(name: Name, body: Vec<Stmt>) -> Function {
    Function {
        storage: Storage::Plain,
        attributes: Vec::new(),
        result: Type::Void,
        name,
        parameters: Vec::new(),
        body: Some(body),
    }
}

pub fn functions(
    flow: &Flow,
    scope: &Scope,
    names: &[Names],
    remarks: &mut Remarks,
    id: RoutineId,
) -> impl Iterator<Item = Function> + use<> {
    let (routine, own) = (&flow.routines[id], &names[id]);
    let (blocks, temporaries) = Lowering::blocks(flow, scope, names, remarks, routine);
    let mut statements = structure::recover(blocks);
    super::tidy::tidy(&mut statements);
    let parameters = parameters(routine);
    let taken: Vec<Name> = parameters.iter().map(|p| p.name.clone()).collect();
    let mut body = locals::declarations(routine, temporaries, &taken, &Mentions::of(&statements));
    body.append(&mut statements);

    let mut functions = Vec::new();
    if !routine.traits.general {
        let returns = locals::returns_r0(routine);
        let ends = |step: &Step| step.next.is_empty();
        // gcc warns of an endless loop that is all there is to a function with a result.
        if returns && !flow.steps[routine.steps.clone()].iter().any(ends) {
            body.push(Expr::call("vax_not_reached", []).into());
        }
        functions.push(Function {
            storage: Storage::Static,
            result: if returns { Type::U32 } else { Type::Void },
            parameters,
            ..void(own.function.clone(), body)
        });
        body = entry_body(routine, &own.function);
    }
    if let Some(entry) = &own.entry {
        let mut function = void(entry.clone(), body);
        if routine.exposure.globals.is_empty() {
            function.storage = Storage::Static;
            let is_only_for_host = routine.exposure.fragment && flow.transfer != Some(id);
            if is_only_for_host || routine.exposure.addressed {
                function.attributes.push(Expr::name("VAX_UNUSED"));
            }
        }
        let symbols = &flow.layout.assembly.module.symbols;
        if routine
            .exposure
            .globals
            .first()
            .is_some_and(|&global| symbols[global].weak)
        {
            function.attributes.push(Expr::name("VAX_WEAK"));
        }
        let alias = |name: &Name| void(name.clone(), vec![Expr::call(entry, []).into()]);
        functions.extend([function].into_iter().chain(own.aliases.iter().map(alias)));
    }
    functions.into_iter()
}

fn parameters(routine: &Routine) -> Vec<Parameter> {
    let arguments = routine
        .parameters
        .unwrap_or_default()
        .numbers()
        .map(|number| Parameter {
            ty: Type::U32,
            name: locals::argument_name(number),
        });
    let registers = locals::register_parameters(routine).map(|(number, is_pointer)| Parameter {
        ty: if is_pointer {
            Type::U32.pointer()
        } else {
            Type::U32
        },
        name: locals::local_name(Cell::Register(number)),
    });
    arguments.chain(registers).collect()
}

pub fn enter(mask: u16) -> Expr {
    Expr::call("vax_enter", [super::value::Value::bits(mask.into()).expr])
}

/// Hands the machine's state to the plain function, and takes its results back.
fn entry_body(routine: &Routine, function: &Name) -> Vec<Stmt> {
    let arguments = routine
        .parameters
        .unwrap_or_default()
        .numbers()
        .map(|number| Expr::call("VAX_ARG", [Expr::Int(number.into())]));
    let registers =
        locals::register_parameters(routine).map(|(number, is_pointer)| match is_pointer {
            true => locals::address_of(machine_register(number)),
            false => machine_register(number),
        });
    let mut call = Expr::call(function, Vec::from_iter(arguments.chain(registers)));
    if locals::returns_r0(routine) {
        call = machine_register(0).assign(call);
    }
    let is_ret = routine.mask.is_some() || routine.traits.ret;
    let leave = Expr::call(if is_ret { "vax_ret" } else { "vax_rsb" }, []);
    let lines = routine.mask.map(enter).into_iter().chain([call, leave]);
    lines.map(Stmt::from).collect()
}
