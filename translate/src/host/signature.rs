//! Joins what the user has said of a routine to what its code shows, or asks for what is missing.

use std::collections::{BTreeMap, BTreeSet};

use vaxeq_vax::isa::DataType;
use vaxeq_vax::object::Module;

use super::settings::{Entry, entries, question};
use super::trace::{Input, Trace};
use super::usage::{Context, Doubt, Extent, Found, Row, Run, Shape, Stated, Usage};
use super::{Description, Question};
use crate::arguments::{Expression, Form, Invalid, ResultKind};

#[derive(Clone, Debug, PartialEq)]
pub enum Kind {
    Value,
    Quad,
    Float(DataType),
    Resident,
    Descriptor,
    Memory {
        extent: Extent,
        floats: Vec<Run>,
        is_written: bool,
    },
}

pub struct Parameter {
    pub input: Input,
    pub kind: Kind,
    /// Whether a null pointer here, with none but those after it, shortens the argument list.
    pub is_dropped: bool,
}

pub struct Signature {
    pub parameters: Vec<Parameter>,
    pub result: ResultKind,
}

impl Kind {
    pub fn is_wide(&self) -> bool {
        matches!(self, Self::Quad | Self::Float(DataType::D | DataType::G))
    }

    pub fn is_address(&self) -> bool {
        matches!(
            self,
            Self::Resident | Self::Descriptor | Self::Memory { .. }
        )
    }
}

impl Signature {
    pub fn of(
        context: &Context,
        module: &Module,
        trace: &Trace,
        said: Option<&Description>,
    ) -> Result<Result<Self, Question>, Invalid> {
        let mut usage = Usage::of(context, trace, &Stated::new());
        let entries = entries(said.map_or(&[], |said| said.arguments), module, &usage)?;
        if !entries.is_empty() {
            let forms = entries
                .iter()
                .map(|entry| (entry.input, entry.form.clone().unwrap_or(Form::Resident)));
            usage = Usage::of(context, trace, &forms.collect());
        }
        let kinds = kinds(context, &entries, &usage);
        let result = said.and_then(|said| said.result).or(usage.result);
        let is_listed = said.is_some() && (!entries.is_empty() || kinds.is_empty());
        let lost = usage
            .lost
            .as_ref()
            .filter(|_| !is_listed || kinds.iter().any(|(_, kind)| kind.is_err()));
        let parameter = |(input, kind): &(Input, Result<Kind, Doubt>)| {
            let kind = kind.clone().ok()?;
            let is_tested = usage.inputs.get(input).is_some_and(|found| found.is_tested);
            let is_dropped =
                kind.is_address() && !is_tested && usage.inputs.contains_key(&Input::Count);
            Some(Parameter {
                input: *input,
                kind,
                is_dropped,
            })
        };
        let parameters: Option<Vec<_>> = kinds.iter().map(parameter).collect();
        Ok(match (parameters, result, lost) {
            (Some(parameters), Some(result), None) => Ok(Self { parameters, result }),
            _ => Err(question(&kinds, &entries, lost, result.is_none())),
        })
    }

    pub fn kind(&self, input: Input) -> Option<&Kind> {
        self.parameters
            .iter()
            .find(|each| each.input == input)
            .map(|each| &each.kind)
    }
}

/// Each parameter: those that are stated in their order, and then the rest.
fn kinds(context: &Context, entries: &[Entry], usage: &Usage) -> Vec<(Input, Result<Kind, Doubt>)> {
    let mut kinds = BTreeMap::new();
    let mut wanted = BTreeSet::from_iter(
        usage
            .inputs
            .keys()
            .copied()
            .filter(|&input| input != Input::Count),
    );
    for entry in entries {
        let kind = entry
            .form
            .clone()
            .and_then(|form| stated(entry.input, form, usage));
        if let Ok(Kind::Memory { extent, .. }) = &kind {
            extent
                .ends
                .iter()
                .for_each(|end| mentions(end, &mut wanted));
        }
        kinds.insert(entry.input, kind);
    }
    if let Some(&Input::Argument(last)) = wanted.last() {
        wanted.extend((0..last).map(Input::Argument));
    }
    let has_text = context.fortran
        && usage
            .inputs
            .values()
            .any(|found| matches!(found.shape, Ok(Shape::Descriptor)));
    let mut order: Vec<Input> = entries.iter().map(|entry| entry.input).collect();
    for input in wanted {
        let is_upper_half = kinds
            .iter()
            .any(|(lower, kind)| lower.next() == input && kind.as_ref().is_ok_and(Kind::is_wide));
        if !is_upper_half && !kinds.contains_key(&input) {
            let kind = match usage.inputs.get(&input) {
                None if has_text => Err(unknown(
                    "is not used, and if it is CHARACTER it has a hidden length",
                )),
                _ if usage.lost.is_some() => Err(unknown("")),
                found => inferred(found),
            };
            kinds.insert(input, kind);
            order.push(input);
        }
    }
    order
        .into_iter()
        .filter_map(|input| kinds.remove_entry(&input))
        .collect()
}

fn unknown(reason: &str) -> Doubt {
    Doubt {
        reason: reason.to_owned(),
        form: "?".to_owned(),
    }
}

fn mentions(expression: &Expression, inputs: &mut BTreeSet<Input>) {
    match expression {
        Expression::Load { address: inner, .. }
        | Expression::Narrow { value: inner, .. }
        | Expression::Length(inner) => {
            mentions(inner, inputs);
        }
        Expression::Binary(_, terms) => terms.iter().for_each(|term| mentions(term, inputs)),
        _ => inputs.extend(Input::of(expression).filter(|&input| input != Input::Count)),
    }
}

pub fn inferred(found: Option<&Found>) -> Result<Kind, Doubt> {
    let Some(Found {
        shape,
        floats,
        is_written,
        ..
    }) = found
    else {
        return Ok(Kind::Value);
    };
    Ok(match shape.clone()? {
        Shape::Value => Kind::Value,
        Shape::Float(data) => Kind::Float(data),
        Shape::Descriptor => Kind::Descriptor,
        Shape::Memory(extent) => Kind::Memory {
            extent,
            floats: floats.clone(),
            is_written: *is_written,
        },
    })
}

fn stated(input: Input, form: Form, usage: &Usage) -> Result<Kind, Doubt> {
    let found = &usage.inputs[&input];
    let address = || Box::new(input.expression());
    let memory = |size, floats| Kind::Memory {
        extent: Extent {
            starts: Vec::new(),
            ends: vec![size],
        },
        floats,
        is_written: found.is_written || usage.lost.is_some(),
    };
    let text = |length| {
        memory(
            Expression::binary("+", length, Expression::Number(1)),
            Vec::new(),
        )
    };
    Ok(match form {
        _ if input == Input::Count => Kind::Value,
        Form::Inferred | Form::Struct(_) if usage.lost.is_some() => return Err(unknown("")),
        Form::Inferred | Form::Struct(_) => inferred(Some(found))?,
        Form::Value => Kind::Value,
        Form::Quad => Kind::Quad,
        Form::Float(data) => Kind::Float(data),
        Form::Resident => Kind::Resident,
        Form::Descriptor => Kind::Descriptor,
        Form::String => text(Expression::Length(address())),
        Form::Counted => text(Expression::Load {
            address: address(),
            size: 1,
            signed: false,
        }),
        Form::Buffer(size) => memory(size, found.floats.clone()),
        Form::Floats(data, count) => memory(
            Form::bytes_of(data, count),
            vec![(Row::array(data.size().into(), None), data)],
        ),
    })
}
