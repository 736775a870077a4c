//! Writes the C that joins the driver to one case: a thunk for each routine, a stub for each external.

use std::fmt::Write;

use super::protocol::stub_number;
use crate::behaviour::contract::{Contract, External, Interface, Kind, Scalar};
use crate::behaviour::original::CALLER_LOCALS;
use crate::pair::{Partner, Style};

/// How many arguments past the declared ones a variadic function is passed, or its stub records.
pub const MOST_VARIADIC: usize = 24;

const CONVERSIONS: &str = "
#define PUN(from, to, value) ((union { from in; to out; }){ (from)(value) }.out)
";

const NO_RUNTIME: &str = "
uintptr_t vaxeq_start(void) { return 0; }
int vaxeq_handlers(uint64_t *out, int most) { (void)out; (void)most; return -1; }
";

/// The glue's own name for an external. The linker gives the C's references to it.
pub fn symbol(external: usize) -> String {
    format!("vaxeq_external{external}")
}

/// The C's names that the glue stands in for, each with its external.
pub fn replaced<'a>(contract: &'a Contract) -> impl Iterator<Item = (usize, &'a str)> {
    contract
        .externals
        .iter()
        .enumerate()
        .filter_map(|(index, external)| {
            let name = external.c_name.as_deref()?;
            let is_own_data = matches!(external.defined, Some(Partner::Object(_)));
            (!external.is_callback && !is_own_data && !external.is_real).then_some((index, name))
        })
}

pub fn write(contract: &Contract) -> String {
    let mut text = format!("#include \"driver.h\"\n{CONVERSIONS}");
    text += &match contract.ours() {
        true => format!(
            "#define CALLER_LOCALS {CALLER_LOCALS}\n{}",
            include_str!("translated.c")
        ),
        false => NO_RUNTIME.to_owned(),
    };
    for (register, _) in contract
        .registers
        .iter()
        .filter(|(register, _)| register.object.is_none())
    {
        let _ = writeln!(text, "uint64_t {};", register.name);
    }
    for (index, external) in contract
        .externals
        .iter()
        .enumerate()
        .filter(|(_, each)| each.c_name.is_some())
    {
        text += &stand_in(contract, index, external);
    }
    if contract.ours() {
        text += &callable_data(contract);
    }
    let mut thunks = Vec::new();
    for (index, interface) in contract.interfaces.iter().enumerate() {
        thunks.push(match interface.routine.style {
            _ if !interface.can_run() => "0".into(),
            Style::Ours if interface.is_procedure() => "procedure".into(),
            Style::Ours if interface.is_framed() => "subroutine_in_frame".into(),
            Style::Ours => "subroutine".into(),
            Style::Natural | Style::Register => {
                text += &thunk(index, interface);
                format!("thunk{index}")
            }
        });
    }
    text + &format!(
        "vaxeq_thunk *const vaxeq_thunks[] = {{ {} }};\n",
        thunks.join(", ")
    )
}

/// Alone, a module cannot tell that an external whose address it only takes is a routine.
fn callable_data(contract: &Contract) -> String {
    let data = replaced(contract)
        .map(|(index, _)| index)
        .filter(|&index| contract.externals[index].data.is_some());
    let (mut text, mut labels) = (String::new(), String::new());
    for (name, number) in data.map(|index| (symbol(index), stub_number(index, false))) {
        let _ = writeln!(text, "static void call_{name}(void) {{ stub({number}); }}");
        let _ = writeln!(
            labels,
            "vax_add_labels(&(struct vax_label){{ {name}, call_{name} }}, 1);"
        );
    }
    format!("{text}static void add_labels(void) {{\n{labels}}}\n")
}

fn c_type(scalar: Scalar) -> String {
    match scalar.kind {
        Kind::Pointer { .. } | Kind::Callback(_) => "void *".into(),
        Kind::Float(_) => if scalar.c_size == 4 {
            "float"
        } else {
            "double"
        }
        .into(),
        Kind::Bytes => "uintptr_t".into(),
        _ => format!(
            "{}int{}_t",
            if scalar.is_signed() { "" } else { "u" },
            8 * scalar.c_size
        ),
    }
}

fn from_word(scalar: Scalar, word: &str) -> String {
    match scalar.kind {
        Kind::Float(_) => format!(
            "PUN(uint{}_t, {}, {word})",
            8 * scalar.c_size,
            c_type(scalar)
        ),
        _ if scalar.is_pointer() => format!("(void *)(uintptr_t){word}"),
        _ => format!("({}){word}", c_type(scalar)),
    }
}

fn to_word(scalar: Scalar, value: &str) -> String {
    match scalar.kind {
        Kind::Float(_) => format!(
            "PUN({}, uint{}_t, {value})",
            c_type(scalar),
            8 * scalar.c_size
        ),
        _ if scalar.is_pointer() => format!("(uintptr_t){value}"),
        _ => format!("(uint64_t){value}"),
    }
}

fn list(items: Vec<String>, if_empty: &str) -> String {
    if items.is_empty() {
        if_empty.to_owned()
    } else {
        items.join(", ")
    }
}

fn thunk(index: usize, interface: &Interface) -> String {
    let declared = interface
        .parameters
        .iter()
        .filter(|_| interface.is_natural())
        .map(|parameter| parameter.scalar);
    let mut types: Vec<String> = declared.clone().map(c_type).collect();
    let mut arguments: Vec<String> = declared
        .zip(0..)
        .map(|(scalar, at)| from_word(scalar, &format!("in[{at}]")))
        .collect();
    if interface.variadic {
        arguments.extend(
            (types.len()..types.len() + MOST_VARIADIC).map(|at| format!("(uintptr_t)in[{at}]")),
        );
        types.push("...".into());
    }
    let result = interface.returned.map_or("void".into(), c_type);
    let call = format!(
        "(({result} (*)({}))function)({})",
        list(types, "void"),
        list(arguments, "")
    );
    let body = match interface.returned {
        Some(scalar) => format!("out[0] = {}; return 1;", to_word(scalar, &call)),
        None => format!("{call}; return 0;"),
    };
    format!(
        "static unsigned thunk{index}(uintptr_t function, const uint64_t *in, uint64_t *out)\n{{ (void)in; (void)out; {body} }}\n"
    )
}

fn stand_in(contract: &Contract, index: usize, external: &External) -> String {
    let (name, number) = (symbol(index), stub_number(index, false));
    if let Some((size, shape)) = external.data {
        let size = contract.shapes[shape].c_offset(size as i32).max(1);
        return match external.is_odd() {
            false => format!("_Alignas(16) unsigned char {name}[{size}];\n"),
            true => format!(
                "__asm__(\".pushsection .bss\\n.balign 16\\n.skip 1\\n.globl {name}\\n.type {name}, %object\\n\
                 .size {name}, {size}\\n{name}: .skip {size}\\n.popsection\");\nextern unsigned char {name}[];\n"
            ),
        };
    }
    if external.style == Style::Ours {
        return format!("void {name}(void) {{ stub({number}); }}\n");
    }
    let more = Scalar::bytes(0);
    let more = std::iter::repeat_n(more, if external.variadic { MOST_VARIADIC } else { 0 });
    let scalars = external
        .parameters
        .iter()
        .map(|parameter| parameter.scalar)
        .chain(more)
        .zip(0..);
    let parameters = scalars
        .clone()
        .map(|(scalar, at)| format!("{} p{at}", c_type(scalar)))
        .collect();
    let words: Vec<String> = scalars
        .map(|(scalar, at)| to_word(scalar, &format!("p{at}")))
        .collect();
    let call = format!(
        "vaxeq_stub({number}, {}, (const uint64_t[]){{ {} }})",
        words.len(),
        list(words, "0")
    );
    let (result, body) = match external.result {
        Some(scalar) => (
            c_type(scalar),
            format!("return {}", from_word(scalar, &format!("*{call}"))),
        ),
        None => ("void".into(), call),
    };
    format!(
        "{result} {name}({})\n{{ {body}; }}\n",
        list(parameters, "void")
    )
}
