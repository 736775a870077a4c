//! Lists what has no partner. A global without one keeps the case from passing.

use rustc_hash::FxHashSet;

use super::{Findings, Sides, listing};
use crate::inspect::Object;
use crate::outline::Label;
use crate::pair::{Basis, Linkage, Routine, key};
use crate::report::{Finding, Kind, toml_key, toml_string};

/// A hint suggests a partner only when the C has at most this many names to spare.
const NAMES_SEARCHED: usize = 200;

pub fn list(sides: &Sides, found: &mut Findings) {
    let Sides {
        outline, paired, ..
    } = sides;
    let (functions, objects) = (spare_functions(sides), spare_objects(sides));
    for each in &paired.pairing.routines {
        routine(sides, each, &functions, found);
    }
    let names: Vec<_> = objects.iter().map(|object| object.name.as_str()).collect();
    restructured(sides, found);
    data(sides, &names, found);
    equates(sides, found);
    if !paired.pairing.ours {
        hidden(sides, found);
        let globals = objects.iter().filter(|object| object.global);
        let globals = functions
            .into_iter()
            .chain(globals.map(|object| object.name.as_str()));
        found.notes.extend(listing(
            "These globals of the C have no partner in the MACRO",
            globals,
        ));
    }
    let labels = outline.labels.iter().map(|label| label.name.as_str());
    let names = labels.chain(outline.equates.iter().map(|equate| equate.name.as_str()));
    found.notes.extend(listing(
        "vaxeq.toml says that these have no partner, so they are not compared",
        names.filter(|name| sides.guide.names.is_dropped(name)),
    ));
}

/// The global functions that stand for no routine.
fn spare_functions<'a>(sides: &Sides<'a>) -> Vec<&'a str> {
    let routines = sides.paired.pairing.routines.iter();
    let taken: FxHashSet<_> = routines.filter_map(|routine| routine.function).collect();
    let functions = sides.program.functions.iter().enumerate();
    let spare = functions.filter(|(index, function)| function.global && !taken.contains(index));
    spare.map(|(_, function)| function.name.as_str()).collect()
}

/// The objects that stand for no data, equate or register.
fn spare_objects<'a>(sides: &Sides<'a>) -> Vec<&'a Object> {
    let registers = &sides.paired.pairing.registers;
    let is_register = |object: &Object| {
        registers
            .iter()
            .any(|register| register.name == object.name)
    };
    let objects = sides.program.objects.iter().enumerate();
    let spare = objects
        .filter(|(index, object)| !sides.paired.objects.contains(index) && !is_register(object));
    spare.map(|(_, object)| object).collect()
}

fn routine(sides: &Sides, routine: &Routine, spare: &[&str], found: &mut Findings) {
    let name = &routine.name;
    let place = sides.outline.place_at(routine.at);
    let Some(function) = routine
        .function
        .map(|index| &sides.program.functions[index])
    else {
        let what = if routine.linkage == Linkage::Fragment {
            "The code at"
        } else {
            "The routine"
        };
        let message = format!("{what} {name} has no function in the C, so it is not checked.");
        return found
            .findings
            .push(unpaired(sides, name, message, spare).places(place, None));
    };
    let symbol = || sides.outline.assembly.module.symbol(name);
    if !function.global && symbol().is_some_and(|symbol| symbol.global) {
        let message = format!(
            "{name} is global, and `{}` is static: other modules cannot call it.",
            function.name
        );
        found
            .notes
            .push(Finding::new(Kind::Missing, name, message).places(place, function.place.clone()));
    }
}

fn restructured(sides: &Sides, found: &mut Findings) {
    for (label, c_name) in &sides.paired.restructured {
        let label = &sides.outline.labels[*label];
        let name = &label.name;
        let message = format!(
            "`{c_name}` keeps the data of {name} in another form, so it is compared only through what the routines do with it."
        );
        let finding = Finding::new(Kind::Missing, name, message);
        found.add(
            finding.places(sides.outline.place_of(label.statement), None),
            label.global,
        );
    }
}

fn data(sides: &Sides, spare: &[&str], found: &mut Findings) {
    let Sides {
        outline, paired, ..
    } = sides;
    let local_starts = paired.shapes.iter().filter_map(|shape| match shape.basis {
        Basis::Storage { at, global: false } => Some(at),
        _ => None,
    });
    let local_starts: FxHashSet<_> = local_starts.collect();
    let (mut uncompared, mut unnamed) = (Vec::new(), Vec::new());
    for (index, label) in outline.labels.iter().enumerate() {
        let is_code = outline.item_at(label.at).is_some_and(|item| item.is_code());
        let covered = paired.pairing.covers(label.at);
        let is_psect_name = label.statement.is_none();
        if is_code
            || paired.labels.contains(&index)
            || sides.guide.names.is_dropped(&label.name)
            || (covered && is_psect_name)
        {
            continue;
        }
        // A label at the end of a psect has no data of its own.
        let has_data = outline.is_data(label.at);
        if label.global && has_data && (!covered || local_starts.contains(&label.at)) {
            found.findings.push(unpaired_data(sides, label, spare));
        } else if has_data && !covered && !found.pointed_to.contains(&label.at) {
            uncompared.push(label.name.as_str());
        } else if label.global && !paired.pairing.ours {
            unnamed.push(label.name.as_str());
        }
    }
    found.notes.extend(listing(
        "These labels have no partner in the C, so their data is not compared",
        uncompared,
    ));
    found.notes.extend(listing(
        "These global labels have no name in the C, and are compared only by position",
        unnamed,
    ));
}

/// Global data that agrees is still of no use to other modules if the C keeps it static.
fn hidden(sides: &Sides, found: &mut Findings) {
    let is_static = |label: &&Label| {
        let field = sides.paired.pairing.field_at(label.at);
        field.is_some_and(|field| !sides.program.objects[field.object].global)
    };
    let globals = sides.outline.labels.iter().filter(|label| label.global);
    found.notes.extend(listing(
        "These labels are global, and their objects in the C are static, so other modules cannot use them",
        globals.filter(is_static).map(|label| label.name.as_str()),
    ));
}

fn unpaired_data(sides: &Sides, label: &Label, spare: &[&str]) -> Finding {
    let name = &label.name;
    let wanted = sides.guide.names.key(name);
    let message = match sides
        .program
        .externs
        .iter()
        .find(|each| key(&each.name) == wanted)
    {
        Some(declared) => format!(
            "The C declares `{}` but does not define it, so {name} is not compared. Add the file that does, with --c.",
            declared.name
        ),
        None => format!("The global data {name} has no object in the C."),
    };
    unpaired(sides, name, message, spare).places(sides.outline.place_of(label.statement), None)
}

fn equates(sides: &Sides, found: &mut Findings) {
    let Sides {
        outline, paired, ..
    } = sides;
    let constants = paired
        .equates
        .iter()
        .map(|each| &outline.equates[each.equate].name);
    let members = paired
        .shapes
        .iter()
        .flat_map(|shape| &shape.rows)
        .map(|row| &row.vax_name);
    let compared: FxHashSet<_> = constants
        .chain(members)
        .chain(paired.bit_fields.iter().map(|field| &field.equate))
        .collect();
    let unpaired = outline.equates.iter().filter(|equate| {
        !equate.system
            && !compared.contains(&equate.name)
            && !sides.guide.names.is_dropped(&equate.name)
    });
    let globals = unpaired.clone().filter(|equate| equate.global);
    found.notes.extend(listing(
        "These global equates have no constant in the C, so they are not compared",
        globals.map(|equate| equate.name.as_str()),
    ));
    let negative = unpaired.filter(|equate| {
        equate.value < 0
            && equate.is_offset
            && !equate.is_frame_offset
            && !equate.global
            && !paired.pairing.ours
    });
    found.notes.extend(listing(
        "These negative offsets have no member or constant in the C, so they are not compared",
        negative.map(|equate| equate.name.as_str()),
    ));
}

/// A finding whose hint pairs the name with the likeliest of the C's `spare` names.
fn unpaired(sides: &Sides, name: &str, mut message: String, spare: &[&str]) -> Finding {
    if let Some(stated) = sides
        .guide
        .names
        .stated(name)
        .filter(|_| !sides.paired.pairing.ours)
    {
        message += &format!(" vaxeq.toml pairs it with `{stated}`, which the C does not define.");
    }
    let likeness = |other: &str| strsim::jaro_winkler(&key(name), &key(other));
    let candidates = spare
        .iter()
        .filter(|&&other| spare.len() <= NAMES_SEARCHED && other != "main");
    let likeliest = candidates.max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let partner = likeliest.map_or("\"\"  # it is meant to have no partner".into(), |other| {
        toml_string(other)
    });
    let hint = format!("[{}.pair]\n{} = {partner}", sides.table, toml_key(name));
    Finding {
        hint: Some(hint),
        ..Finding::new(Kind::Missing, name, message)
    }
}
