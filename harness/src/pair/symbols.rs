//! Pairs what needs only a name: routines, externals, registers and equates.

use std::collections::BTreeMap;

use vaxeq_vax::object::SymbolKind;

use super::{External, Guide, Linkage, Names, Partner, Register, Routine, Style};
use crate::inspect::{Object, Place, Program, TypeKind};
use crate::outline::Outline;

/// An equate, with one of the C constants of its name. Each C file can have its own.
#[derive(Clone, Debug)]
pub struct PairedEquate {
    pub equate: usize,
    pub c_name: String,
    pub value: i64,
    pub place: Option<Place>,
    /// The `const` variable that holds it, if it is one.
    pub object: Option<usize>,
}

pub(super) fn routines(program: &Program, guide: &Guide, has_registers: bool) -> Vec<Routine> {
    let mut functions: Vec<_> = (0..program.functions.len()).collect();
    functions.sort_by_key(|&index| !program.functions[index].global);
    let c_names: Vec<_> = functions
        .iter()
        .map(|&index| program.functions[index].name.as_str())
        .collect();
    let entries: Vec<_> = guide
        .entries
        .iter()
        .filter(|entry| !guide.names.is_dropped(&entry.name))
        .collect();
    let partners = guide
        .names
        .assign(entries.iter().map(|entry| entry.name.as_str()), &c_names);
    let routines = entries.iter().zip(partners).map(|(entry, partner)| {
        let function = partner.map(|partner| functions[partner]);
        let uses_registers = function.is_some_and(|index| {
            let signature = &program.functions[index].signature;
            let returns = !matches!(program.types[signature.result].kind, TypeKind::Void);
            has_registers
                && signature.parameters.is_empty()
                && !(returns && entry.linkage == Linkage::Call)
        });
        let style = match guide.translated {
            Some(_) => Style::Ours,
            None if uses_registers => Style::Register,
            None => Style::Natural,
        };
        Routine {
            name: entry.name.clone(),
            at: entry.at,
            linkage: entry.linkage,
            function,
            style,
        }
    });
    routines.collect()
}

pub(super) fn externals(outline: &Outline, program: &Program, names: &Names) -> Vec<External> {
    let externs = program
        .externs
        .iter()
        .enumerate()
        .map(|(index, each)| (each.name.as_str(), Partner::Extern(index)));
    let functions = program
        .functions
        .iter()
        .enumerate()
        .filter(|(_, each)| each.global);
    let objects = program
        .objects
        .iter()
        .enumerate()
        .filter(|(_, each)| each.global);
    let (c_names, symbols): (Vec<_>, Vec<_>) = externs
        .chain(functions.map(|(index, each)| (each.name.as_str(), Partner::Function(index))))
        .chain(objects.map(|(index, each)| (each.name.as_str(), Partner::Object(index))))
        .unzip();
    let externals = outline
        .assembly
        .module
        .symbols
        .iter()
        .filter(|symbol| symbol.kind == SymbolKind::External);
    let externals: Vec<_> = externals.map(|symbol| symbol.name.as_str()).collect();
    let partners = names.assign(externals.iter().copied(), &c_names);
    let external = |(name, partner): (&str, Option<usize>)| External {
        name: name.to_owned(),
        partner: partner.map(|index| symbols[index]),
    };
    externals.into_iter().zip(partners).map(external).collect()
}

/// What ports call the processor status word, and with `?` as N, Z, V or C, one condition code.
const STATUS_WORDS: [&str; 4] = ["psw", "psl", "cc", "nzvc"];
const CONDITION_CODES: [&str; 8] = [
    "cc_?", "cc?", "psw_?", "psl_?", "?_flag", "?flag", "flag_?", "?_bit",
];

/// Each name that a register-style global may have, with the register and condition codes that it holds.
pub(super) fn register_names() -> impl Iterator<Item = (String, usize, u32)> {
    let general = (0..12).map(|number| (format!("r{number}"), number, 0));
    let words = STATUS_WORDS.map(|name| (name.to_owned(), Register::CODES, 15));
    let codes = ["c", "v", "z", "n"]
        .into_iter()
        .zip([1, 2, 4, 8])
        .flat_map(|(letter, bit)| {
            CONDITION_CODES.map(|form| (form.replace('?', letter), Register::CODES, bit))
        });
    general.chain(words).chain(codes)
}

pub(super) fn registers(program: &Program) -> Vec<Register> {
    let register = |(wanted, number, codes): (String, usize, u32)| {
        let defined = program
            .objects
            .iter()
            .enumerate()
            .map(|(index, each)| (&each.name, Some(each.ty), Some(index)));
        let declared = program
            .externs
            .iter()
            .map(|each| (&each.name, each.ty, None));
        let (name, ty, object) = defined
            .chain(declared)
            .find(|(name, ..)| name.eq_ignore_ascii_case(&wanted))?;
        let ty = ty.filter(|&ty| {
            matches!(program.types[ty].size, 1..=8) && program.types.record(ty).is_none()
        })?;
        Some(Register {
            number,
            codes,
            name: name.clone(),
            ty,
            object,
        })
    };
    let found: Vec<Register> = register_names().filter_map(register).collect();
    // Without registers, `cc` is just a name.
    if found.iter().any(|register| register.codes == 0) {
        found
    } else {
        Vec::new()
    }
}

pub(super) fn equates(outline: &Outline, program: &Program, guide: &Guide) -> Vec<PairedEquate> {
    let mut constants: BTreeMap<&str, Vec<_>> = BTreeMap::new();
    for constant in &program.constants {
        constants
            .entry(&constant.name)
            .or_default()
            .push((constant.value, &constant.place, None));
    }
    for (index, object) in program.objects.iter().enumerate() {
        if let Some(value) = constant_value(program, object) {
            constants
                .entry(&object.name)
                .or_default()
                .push((value, &object.place, Some(index)));
        }
    }
    // The translator's name map lists every equate that it wrote.
    let comparable = |&index: &usize| {
        let equate = &outline.equates[index];
        guide.names.stated(&equate.name).is_some()
            || (guide.translated.is_none() && !equate.is_frame_offset)
    };
    let equates: Vec<_> = (0..outline.equates.len()).filter(comparable).collect();
    let c_names: Vec<_> = constants.keys().copied().collect();
    let partners = guide.names.assign(
        equates
            .iter()
            .map(|&index| outline.equates[index].name.as_str()),
        &c_names,
    );
    let mut paired = Vec::new();
    for (equate, c_name) in equates
        .into_iter()
        .zip(partners)
        .filter_map(|(equate, partner)| Some((equate, c_names[partner?])))
    {
        for &(value, place, object) in &constants[c_name] {
            paired.push(PairedEquate {
                equate,
                c_name: c_name.to_owned(),
                value,
                place: place.clone(),
                object,
            });
        }
    }
    paired.dedup_by_key(|each| (each.equate, each.value, each.object));
    paired
}

/// The value of an integer variable that cannot change.
fn constant_value(program: &Program, object: &Object) -> Option<i64> {
    let (TypeKind::Integer { signed } | TypeKind::Enum { signed, .. }) =
        program.types[object.ty].kind
    else {
        return None;
    };
    (object.read_only && object.slots.is_empty() && object.bytes.len() <= 8)
        .then(|| super::integer(&object.bytes, signed) as i64)
}
