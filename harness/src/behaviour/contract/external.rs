//! What lies outside the module: routines, which become stubs on both sides, and data.

use anyhow::{Context, Result};
use vaxeq_translate::arguments::Service;
use vaxeq_vax::link;

use super::interface::{self, Parameter};
use super::{Scalar, ShapeId, Shapes};
use crate::config::routine::{self, RoutineSettings, Routines};
use crate::inspect::{Signature, TypeId, TypeKind};
use crate::pair::{self, Partner, Style};
use crate::subject::Subject;

const NEVER_RETURN: [&str; 3] = ["SYS$EXIT", "LIB$STOP", "LIB$DO_COMMAND"];

const SUCCESSES: [&str; 7] = ["NORMAL", "SUCCESS", "SUCC", "OK", "OKAY", "DONE", "PRESENT"];

/// How many bytes external data have when the C does not say.
const UNSTATED_SIZE: u32 = 1024;

/// The parts of the C library that neither depend on nor change anything outside the process.
const PURE: &str = include_str!("pure_functions.txt");

pub struct External {
    pub name: String,
    /// `None` when the C has nothing for it.
    pub c_name: Option<String>,
    /// The C's own definition of it.
    pub defined: Option<Partner>,
    /// Its size on the VAX and its shape, when it is data.
    pub data: Option<(u32, ShapeId)>,
    pub style: Style,
    pub parameters: Vec<Parameter>,
    /// More arguments may follow the parameters.
    pub variadic: bool,
    pub result: Option<Scalar>,
    pub returns: bool,
    /// What VMS's routine of this name does with its arguments. Our own C has the same bytes, and needs none.
    pub service: Option<&'static Service>,
    /// The C library has it, and it is not replaced.
    pub is_real: bool,
    /// It stands for a routine whose address the caller passes in.
    pub is_callback: bool,
}

pub fn returns(name: &str, settings: &Routines) -> bool {
    routine::of(settings, name)
        .returns
        .unwrap_or(!NEVER_RETURN.contains(&name))
}

/// Whether an undefined symbol of the C is left to the libraries, rather than made a stub.
fn runs_for_real(name: &str) -> bool {
    let is_pure = |name: &str| PURE.split_whitespace().any(|each| each == name);
    let inner = name.trim_start_matches('_');
    let inner = ["isoc99_", "isoc23_"]
        .iter()
        .find_map(|prefix| inner.strip_prefix(prefix))
        .unwrap_or(inner);
    let is_compiler_support =
        name.starts_with('_') && inner == name.trim_start_matches('_') && !inner.ends_with("_chk");
    let ends_the_process = matches!(inner, "exit" | "Exit" | "assert_fail");
    is_pure(inner.trim_end_matches("_chk"))
        || name.strip_suffix(['f', 'l']).is_some_and(is_pure)
        || name.starts_with("vax_")
        || is_compiler_support && !ends_the_process
}

impl External {
    fn new(name: &str, c_name: Option<&str>, style: Style) -> Self {
        Self {
            name: name.to_owned(),
            c_name: c_name.map(str::to_owned),
            defined: None,
            data: None,
            style,
            parameters: Vec::new(),
            variadic: true,
            result: Some(Scalar::LONG),
            returns: true,
            service: Service::named(name).filter(|_| style != Style::Ours),
            is_real: c_name.is_some_and(runs_for_real),
            is_callback: false,
        }
    }

    /// An external of unknown value may be a status code, whose low bit says whether it is a success.
    /// Any value will do that is the same on both sides; the one that its name suggests reaches more code.
    pub fn is_odd(&self) -> bool {
        let code = self.name.rsplit('_').next().unwrap_or_default();
        self.style == Style::Ours
            && self.data.is_some()
            && SUCCESSES.iter().any(|word| code.ends_with(word))
    }

    fn take_signature(
        &mut self,
        subject: &Subject,
        signature: &Signature,
        settings: &RoutineSettings,
        shapes: &mut Shapes,
    ) -> Result<()> {
        if self.style == Style::Ours {
            return Ok(());
        }
        self.parameters = interface::parameters(subject, Some(signature), None, settings, shapes)?;
        self.variadic = signature.variadic || !signature.prototyped;
        self.result = interface::result(subject, signature.result, false, shapes);
        if self.parameters.is_empty() && !subject.pairing.registers.is_empty() {
            self.style = Style::Register;
        }
        Ok(())
    }

    fn take_data_type(&mut self, subject: &Subject, mut ty: TypeId, shapes: &mut Shapes) {
        let types = &subject.program.types;
        let mut size = subject.pairing.vax_size(types, ty);
        while let TypeKind::Array { element, .. } = types[ty].kind {
            ty = element;
        }
        let shape = shapes.of(ty);
        if size == 0 {
            size = shapes[shape].whole(0..UNSTATED_SIZE as i32).end as u32;
        }
        self.data = Some((size, shape));
    }
}

fn style(subject: &Subject) -> Style {
    if subject.pairing.ours {
        Style::Ours
    } else {
        Style::Natural
    }
}

/// One for each external of the pairing, in its order.
pub(super) fn of_module(
    subject: &Subject,
    settings: &Routines,
    shapes: &mut Shapes,
) -> Result<Vec<External>> {
    let program = &subject.program;
    let describe = |paired: &pair::External| {
        let (c_name, ty, mut signature) = match paired.partner {
            None => (None, None, None),
            Some(Partner::Extern(index)) => (
                Some(&program.externs[index].name),
                program.externs[index].ty,
                None,
            ),
            Some(Partner::Object(index)) => (
                Some(&program.objects[index].name),
                Some(program.objects[index].ty),
                None,
            ),
            Some(Partner::Function(index)) => (
                Some(&program.functions[index].name),
                None,
                Some(&program.functions[index].signature),
            ),
        };
        let mut external = External::new(&paired.name, c_name.map(String::as_str), style(subject));
        external.returns = returns(&paired.name, settings);
        external.defined = paired
            .partner
            .filter(|partner| !matches!(partner, Partner::Extern(_)));
        match ty.map(|ty| (ty, &program.types[ty].kind)) {
            Some((_, TypeKind::Function(declared))) => signature = Some(declared),
            Some((ty, _)) => external.take_data_type(subject, ty, shapes),
            None => {}
        }
        if let Some(signature) = signature {
            let own = routine::of(settings, &paired.name);
            external
                .take_signature(subject, signature, own, shapes)
                .with_context(|| format!("in the settings of {}", paired.name))?;
        }
        Ok(external)
    };
    subject.pairing.externals.iter().map(describe).collect()
}

/// Adds a stub for each type of callback, and for what only one side refers to.
pub(super) fn add_callbacks_and_strangers(
    subject: &Subject,
    shapes: &mut Shapes,
    externals: &mut Vec<External>,
) {
    let callback = |index: usize| {
        let c_name = format!("vaxeq_callback{index}");
        External {
            is_callback: true,
            ..External::new("callback", Some(&c_name), style(subject))
        }
    };
    // A callback's own parameters can add more.
    while let Some(&ty) = shapes
        .callbacks
        .get(externals.len() - subject.pairing.externals.len())
    {
        let mut external = callback(externals.len());
        if let TypeKind::Function(signature) = &subject.program.types[ty].kind {
            let taken =
                external.take_signature(subject, signature, &RoutineSettings::default(), shapes);
            taken.expect("only settings can be wrong");
        }
        externals.push(external);
    }
    if subject.pairing.ours {
        externals.push(callback(externals.len()));
    }
    for undefined in &subject.program.externs {
        let name = &undefined.name;
        let is_register = subject
            .pairing
            .registers
            .iter()
            .any(|register| register.name == *name);
        let is_paired = externals
            .iter()
            .any(|external| external.c_name.as_ref() == Some(name));
        if is_register || is_paired || runs_for_real(name) || subject.pairing.ours && name == "vax"
        {
            continue;
        }
        let mut external = External::new(name, Some(name), Style::Natural);
        let data = undefined
            .ty
            .filter(|&ty| !matches!(subject.program.types[ty].kind, TypeKind::Function(_)));
        external.data = data.map(|ty| {
            (
                subject.program.types[ty].size.max(UNSTATED_SIZE),
                ShapeId::default(),
            )
        });
        externals.push(external);
    }
    for name in link::undefined(&[subject.original()]) {
        if !externals.iter().any(|external| external.name == name) {
            externals.push(External::new(name, None, style(subject)));
        }
    }
}
