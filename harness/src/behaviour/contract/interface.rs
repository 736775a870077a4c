//! How one routine is called on each side, and what the user has said of its inputs.

use anyhow::{Context, Result, ensure};
use vaxeq_translate::arguments::{Expression, Form, ResultKind, split_entry};
use vaxeq_vax::asm::StatementKind;
use vaxeq_vax::object::Value;

use super::{Kind, Scalar, Shapes};
use crate::behaviour::code::Reach;
use crate::config::routine::RoutineSettings;
use crate::inspect::{Signature, TypeId, TypeKind};
use crate::pair::{Linkage, Routine, Style};
use crate::subject::Subject;

pub struct Interface<'a> {
    pub routine: &'a Routine,
    pub reach: Reach,
    pub settings: &'a RoutineSettings,
    /// The C's parameters; for other styles than natural, the inputs that the user has described.
    pub parameters: Vec<Parameter>,
    pub variadic: bool,
    /// The natural C's result, even if it is not compared.
    pub returned: Option<Scalar>,
    /// What of R1:R0 is compared with it.
    pub result: Option<Scalar>,
    pub assume: Vec<Expression>,
    /// The condition of each waiver that has one.
    pub waivers: Vec<Option<Expression>>,
    /// Why the routine cannot be called, if it cannot.
    pub obstacle: Option<String>,
    /// Its `arguments` were not stated, but guessed from the registers that it reads.
    pub guessed: bool,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    /// An argument, a register or the argument count.
    pub from: Expression,
    pub scalar: Scalar,
    pub form: Form,
}

impl<'a> Interface<'a> {
    pub fn new(
        subject: &'a Subject,
        routine: &'a Routine,
        reach: Reach,
        settings: &'a RoutineSettings,
        shapes: &mut Shapes,
    ) -> Result<Self> {
        let function = routine.function.filter(|_| routine.style == Style::Natural);
        let signature = function.map(|function| &subject.program.functions[function].signature);
        let parameters = parameters(subject, signature, Some(reach.arguments), settings, shapes)?;
        let returned = signature
            .and_then(|signature| result(subject, signature.result, reach.wide_result, shapes));
        let names = |name: &str| named(subject, signature, &parameters, name);
        let assume = settings
            .assume
            .iter()
            .map(|text| Expression::parse(text, &names));
        let waivers = settings.waivers.iter().map(|waiver| {
            ensure!(
                waiver.when.is_some() || !waiver.lines.is_empty(),
                "a waiver needs `when` or `lines`"
            );
            ensure!(!waiver.reason.trim().is_empty(), "a waiver needs a reason");
            let when = waiver.when.as_ref();
            Ok(when
                .map(|text| Expression::parse(text, &names))
                .transpose()?)
        });
        ensure!(
            settings
                .tolerance
                .is_none_or(|tolerance| (0.0..1.0).contains(&tolerance)),
            "`tolerance` is from 0 up to 1"
        );
        let mut passed = parameters
            .iter()
            .map(|parameter| parameter.scalar)
            .chain(returned);
        let obstacle = passed.any(|scalar| scalar.kind == Kind::Bytes);
        Ok(Self {
            assume: assume.collect::<Result<_, _>>()?,
            waivers: waivers.collect::<Result<_>>()?,
            variadic: signature.is_some_and(|signature| signature.variadic),
            result: returned.and_then(|scalar| as_stated(scalar, settings.result)),
            obstacle: obstacle.then(|| {
                "the C passes a struct or a long double by value, which vaxeq cannot do".into()
            }),
            guessed: false,
            routine,
            reach,
            settings,
            parameters,
            returned,
        })
    }

    pub fn is_natural(&self) -> bool {
        self.routine.style == Style::Natural
    }

    pub fn is_procedure(&self) -> bool {
        self.routine.linkage == Linkage::Call
    }

    /// A subroutine that is run inside a caller's frame.
    pub fn is_framed(&self) -> bool {
        !self.is_procedure() && self.reach.needs_frame
    }

    /// The length of a full argument list.
    pub fn arguments(&self) -> usize {
        let declared = self.declared_arguments();
        if self.is_procedure() {
            declared.max(self.reach.arguments)
        } else {
            declared
        }
    }

    /// How many longwords of the argument list the parameters take.
    pub fn declared_arguments(&self) -> usize {
        self.parameters
            .iter()
            .filter_map(Parameter::arguments_end)
            .max()
            .unwrap_or(0)
    }

    /// Whether one of the C's parameters is the argument count.
    pub fn is_told_count(&self) -> bool {
        self.parameters
            .iter()
            .any(|parameter| parameter.from == Expression::Count)
    }

    pub fn can_run(&self) -> bool {
        self.routine.function.is_some() && self.obstacle.is_none()
    }
}

impl Parameter {
    pub fn arguments_end(&self) -> Option<usize> {
        match self.from {
            Expression::Argument(index) => Some(index + self.scalar.vax_size as usize / 4),
            _ => None,
        }
    }
}

/// Pairs C parameters with longwords, of which the original is known to use `used`.
pub(super) fn parameters(
    subject: &Subject,
    signature: Option<&Signature>,
    used: Option<usize>,
    settings: &RoutineSettings,
    shapes: &mut Shapes,
) -> Result<Vec<Parameter>> {
    let declared = signature.map_or(&[][..], |signature| &signature.parameters);
    let count = signature.map_or(settings.arguments.len(), |_| declared.len());
    ensure!(
        settings.arguments.len() <= count,
        "`arguments` has {} entries, and the C has {count} parameters",
        settings.arguments.len()
    );
    let mut spare = used.map_or(usize::MAX, |used| used.saturating_sub(count));
    let (mut parameters, mut forms, mut next) = (Vec::new(), Vec::new(), 0);
    for index in 0..count {
        let (from, form) = split_entry(settings.arguments.get(index).map_or("", String::as_str))?;
        let declaration = declared.get(index);
        let wide = Form::is_wide(form)
            || form.is_empty()
                && spare > 0
                && declaration.is_some_and(|each| shapes.is_quadword(each.ty));
        spare = spare.saturating_sub(wide.into());
        let scalar = declaration.map_or(Scalar::LONG, |each| {
            shapes.scalar(each.ty, if wide { 8 } else { 4 })
        });
        let name = declaration.map_or(String::new(), |each| each.name.clone());
        let parameter = Parameter {
            name,
            from: from.unwrap_or(Expression::Argument(next)),
            scalar,
            form: Form::Inferred,
        };
        next = parameter.arguments_end().unwrap_or(next);
        parameters.push(parameter);
        forms.push(form);
    }
    for (index, text) in forms.into_iter().enumerate() {
        let form = Form::parse(text, &|name| named(subject, signature, &parameters, name))?;
        if let Form::Struct(name) = &form {
            let mut records = subject.program.types.records();
            let found = records.find(|(_, record)| record.names.iter().any(|each| each == name));
            let (ty, _) = found.with_context(|| format!("the C has no `{text}`"))?;
            parameters[index].scalar.kind = Kind::Pointer {
                to: shapes.of(ty),
                to_const: false,
            };
        } else {
            parameters[index].form = without_types(form);
        }
    }
    Ok(parameters)
}

/// The C's types say where floating-point numbers are, so of those forms only the size matters.
fn without_types(form: Form) -> Form {
    match form {
        Form::Quad | Form::Float(_) => Form::Value,
        Form::Floats(data, count) => Form::Buffer(Form::bytes_of(data, count)),
        Form::Resident => Form::Inferred,
        _ => form,
    }
}

pub(super) fn result(
    subject: &Subject,
    ty: TypeId,
    wide: bool,
    shapes: &mut Shapes,
) -> Option<Scalar> {
    let described = &subject.program.types[ty];
    let wide = shapes.is_quadword(ty)
        || wide && described.size == 8 && matches!(described.kind, TypeKind::Integer { .. });
    (!matches!(described.kind, TypeKind::Void)).then(|| shapes.scalar(ty, if wide { 8 } else { 4 }))
}

fn as_stated(scalar: Scalar, stated: Option<ResultKind>) -> Option<Scalar> {
    let vax_size = match stated {
        Some(ResultKind::None | ResultKind::Descriptor) => return None,
        Some(ResultKind::Byte) => 1,
        Some(ResultKind::Word) => 2,
        Some(ResultKind::Long) => 4,
        Some(ResultKind::Quad) => 8,
        _ => return Some(scalar),
    };
    let is_integer = matches!(scalar.kind, Kind::Integer { .. });
    Some(if is_integer {
        Scalar {
            vax_size,
            c_size: scalar.c_size.min(vax_size),
            ..scalar
        }
    } else {
        scalar
    })
}

/// An equate's value, or the first number under a label.
fn symbol(subject: &Subject, name: &str) -> Option<Expression> {
    let assembly = &subject.assembly;
    let value = assembly
        .module
        .symbol(&name.to_ascii_uppercase())?
        .value
        .as_ref()?;
    let &Value::Relative { psect, offset } = value else {
        return Some(Expression::Number(value.absolute()?.into()));
    };
    let mut there = assembly
        .statements
        .iter()
        .filter(|each| (each.psect, each.offset as i32) == (psect, offset));
    let unit = there.find_map(|statement| match statement.kind {
        StatementKind::Data { unit, .. } | StatementKind::Block { unit, .. } => Some(unit),
        _ => None,
    })?;
    Some(Expression::Load {
        address: Box::new(Expression::Label { psect, offset }),
        size: unit.size().min(4),
        signed: true,
    })
}

/// The meaning of a name in an expression: a symbol, `parameter`, `*parameter` or `parameter->member`.
fn named(
    subject: &Subject,
    signature: Option<&Signature>,
    parameters: &[Parameter],
    name: &str,
) -> Option<Expression> {
    let mut path = name.trim_start_matches('*').split("->");
    let first = path.next()?;
    let Some(index) = parameters
        .iter()
        .position(|parameter| parameter.name == first)
    else {
        return symbol(subject, name);
    };
    let (types, pairing) = (&subject.program.types, &subject.pairing);
    let is_signed = |ty: TypeId| {
        matches!(
            types[ty].kind,
            TypeKind::Integer { signed: true } | TypeKind::Enum { .. }
        )
    };
    let mut ty = signature?.parameters[index].ty;
    let whole = Box::new(parameters[index].from.clone());
    let mut value = Expression::Narrow {
        value: whole,
        size: types[ty].size.min(4),
        signed: is_signed(ty),
    };
    for member in path.map(Some).chain(name.starts_with('*').then_some(None)) {
        let TypeKind::Pointer { target, .. } = types[ty].kind else {
            return None;
        };
        let (mut offset, mut size) = (0, pairing.vax_size(types, target));
        ty = target;
        if let Some(member) = member {
            let members = &types.record(target)?.members;
            let index = members
                .iter()
                .position(|each| each.name == member && each.bits.is_none())?;
            let extent = pairing.records[&target].members[index];
            (offset, size, ty) = (extent.offset, extent.size, members[index].ty);
        }
        let address = Box::new(Expression::binary(
            "+",
            value,
            Expression::Number(offset.into()),
        ));
        value = Expression::Load {
            address,
            size: size.clamp(1, 4),
            signed: is_signed(ty),
        };
    }
    Some(value)
}
