//! Writes one routine's wrappers. They only describe the arguments; the run-time moves them.

use vaxeq_vax::isa::DataType;

use super::signature::{Kind, Parameter, Signature};
use super::size::combined;
use super::trace::Input;
use super::usage::{Row, Run};
use crate::arguments::{Expression, ResultKind};

/// A routine that has a wrapper.
pub struct Wrapped<'a> {
    pub symbol: &'a str,
    /// The C names of its uniform entry and its wrapper.
    pub entry: &'a str,
    pub name: &'a str,
    pub is_subroutine: bool,
    pub signature: &'a Signature,
}

pub fn parameter_name(input: Input) -> String {
    input.to_string().to_lowercase()
}

pub fn integer_type(size: u32, signed: bool) -> String {
    format!("{}int{}_t", if signed { "" } else { "u" }, 8 * size)
}

fn float_type(data: DataType) -> &'static str {
    if data == DataType::F {
        "float"
    } else {
        "double"
    }
}

/// The run-time's name for a type.
fn format_of(data: DataType) -> String {
    format!("VAX_{data:?}_FLOATING")
}

/// The rows of an array of `struct vax_floats`, with the one that ends it.
pub fn float_rows(runs: impl Iterator<Item = Run>) -> Vec<String> {
    let row = |(
        Row {
            offset,
            stride,
            count,
            ..
        },
        data,
    ): Run| {
        let count = count.map_or("VAX_ALL".to_owned(), |count| count.to_string());
        format!("{{{}, {offset}, {stride}, {count}}}", format_of(data))
    };
    runs.map(row).chain(["{0}".to_owned()]).collect()
}

fn declare(ty: &str, name: &str) -> String {
    format!("{ty}{}{name}", if ty.ends_with('*') { "" } else { " " })
}

fn function(result: &str, name: &str, parameters: &[String]) -> String {
    let list = if parameters.is_empty() {
        "void".to_owned()
    } else {
        parameters.join(", ")
    };
    format!("{}({list})", declare(result, name))
}

impl Parameter {
    fn name(&self) -> String {
        parameter_name(self.input)
    }

    fn declaration(&self) -> String {
        let ty = match &self.kind {
            Kind::Value => "int32_t".to_owned(),
            Kind::Quad => "int64_t".to_owned(),
            Kind::Float(data) => float_type(*data).to_owned(),
            Kind::Resident => "void *".to_owned(),
            Kind::Descriptor => "struct vax_descriptor *".to_owned(),
            Kind::Memory {
                extent,
                floats,
                is_written,
            } => {
                let is_all = |&(row, _): &Run| {
                    let size = [Expression::Number(row.end())];
                    row.offset == 0
                        && row.stride == row.size
                        && (row.count.is_none() || extent.ends == size)
                };
                let item = floats
                    .iter()
                    .find(|run| is_all(run))
                    .map_or("void", |&(_, data)| float_type(data));
                format!("{}{item} *", if *is_written { "" } else { "const " })
            }
        };
        declare(&ty, &self.name())
    }

    /// Its rows in an array of `struct vax_argument`.
    fn rows(&self, signature: &Signature) -> Result<Vec<String>, String> {
        let name = self.name();
        let row = |input: Input, members: String| match input {
            Input::Argument(index) => Some(format!("{{.place = {}, {members}}}", index + 1)),
            Input::Register(number) => {
                Some(format!("{{.place = VAX_REGISTER({number}), {members}}}"))
            }
            Input::Count => None,
        };
        let value = match self.kind {
            Kind::Float(data) => format!("vax_from_ieee({}, {name})", format_of(data)),
            _ => name.clone(),
        };
        let members = match &self.kind {
            Kind::Value | Kind::Quad | Kind::Float(_) => format!(".value = (uint32_t){value}"),
            Kind::Resident => format!(".passing = VAX_RESIDENT, .pointer = {name}"),
            Kind::Descriptor => format!(".passing = VAX_BY_DESCRIPTOR, .pointer = {name}"),
            Kind::Memory { extent, floats, .. } => {
                let mut members = format!(".passing = VAX_BY_REFERENCE, .pointer = {name}");
                for (member, function, offsets) in [
                    ("start", "vax_least", &extent.starts),
                    ("end", "vax_most", &extent.ends),
                ] {
                    let offset = combined(function, offsets, signature)?;
                    members.extend((offset != "0").then(|| format!(", .{member} = {offset}")));
                }
                if !floats.is_empty() {
                    members += &format!(
                        ",\n         .floats = VAX_FLOATS({})",
                        float_rows(floats.iter().copied()).join(", ")
                    );
                }
                members
            }
        };
        let upper = row(
            self.input.next(),
            format!(".value = (uint32_t)((uint64_t){value} >> 32)"),
        );
        Ok(row(self.input, members)
            .into_iter()
            .chain(upper.filter(|_| self.kind.is_wide()))
            .collect())
    }
}

impl Wrapped<'_> {
    /// The result's C type, and what makes one of `call`, which gives R1:R0.
    fn result(&self, call: &str) -> (&'static str, String) {
        let float = |data| {
            (
                float_type(data),
                format!(
                    "({})vax_to_ieee({}, {call})",
                    float_type(data),
                    format_of(data)
                ),
            )
        };
        let cast = |ty| (ty, format!("({ty}){call}"));
        match self.signature.result {
            ResultKind::None | ResultKind::Descriptor => ("void", call.to_owned()),
            ResultKind::Byte => cast("uint8_t"),
            ResultKind::Word => cast("uint16_t"),
            ResultKind::Long => cast("int32_t"),
            ResultKind::Quad => cast("int64_t"),
            ResultKind::Logical => ("int32_t", format!("{call} & 1")),
            ResultKind::Pointer => ("void *", format!("vax_host_pointer((uint32_t){call})")),
            ResultKind::FFloating => float(DataType::F),
            ResultKind::FComplex => ("float _Complex", format!("vax_complex({call})")),
            ResultKind::DFloating => float(DataType::D),
            ResultKind::GFloating => float(DataType::G),
        }
    }

    fn returning(&self, value: &str) -> String {
        format!(
            "    {}{value};\n}}\n",
            if self.result("").0 == "void" {
                ""
            } else {
                "return "
            }
        )
    }

    pub fn prototype(&self) -> String {
        let parameters: Vec<_> = self
            .signature
            .parameters
            .iter()
            .map(Parameter::declaration)
            .collect();
        function(self.result("").0, self.name, &parameters)
    }

    /// Those in the argument list, in its order.
    fn listed(&self) -> Vec<&Parameter> {
        let mut listed = Vec::from_iter(&self.signature.parameters);
        listed.retain(|parameter| matches!(parameter.input, Input::Argument(_)));
        listed.sort_by_key(|parameter| parameter.input);
        listed
    }

    fn count(&self) -> String {
        self.listed()
            .iter()
            .fold("0".to_owned(), |shorter, parameter| {
                let Input::Argument(index) = parameter.input else {
                    return shorter;
                };
                let count = index + 1 + usize::from(parameter.kind.is_wide());
                match parameter.is_dropped {
                    true => format!("{} ? {count} : {shorter}", parameter.name()),
                    false => count.to_string(),
                }
            })
    }

    /// `blocks` is the C for the COMMON blocks that it must convert.
    pub fn definition(&self, blocks: &str) -> Result<String, String> {
        let rows = self
            .signature
            .parameters
            .iter()
            .map(|parameter| parameter.rows(self.signature));
        let rows = rows.collect::<Result<Vec<_>, _>>()?.concat();
        let mut text = format!(
            "{}\n{{\n    static const struct vax_routine routine = {{\"{}\", {}, {}, {blocks}}};\n",
            self.prototype(),
            self.symbol,
            self.entry,
            if self.is_subroutine {
                "VAX_BY_JSB"
            } else {
                "VAX_BY_CALLS"
            },
        );
        if self.signature.kind(Input::Count).is_none() {
            text += &format!("    int32_t argc = {};\n", self.count());
        }
        let arguments = if rows.is_empty() {
            "NULL".to_owned()
        } else {
            text += &format!(
                "    struct vax_argument arguments[] = {{\n        {},\n    }};\n",
                rows.join(",\n        ")
            );
            "arguments".to_owned()
        };
        let call = format!("vax_invoke(&routine, argc, {arguments}, {})", rows.len());
        Ok(text + &self.returning(&self.result(&call).1))
    }

    /// How Fortran calls it, as on the VAX.
    pub fn fortran_call(&self) -> String {
        let arguments = self
            .listed()
            .into_iter()
            .skip(usize::from(self.signature.result == ResultKind::Descriptor));
        let argument = |parameter: &Parameter| match parameter.kind.is_address() {
            true => parameter.name(),
            false => format!("%VAL({})", parameter.name()),
        };
        format!(
            "{}({})",
            self.symbol,
            Vec::from_iter(arguments.map(argument)).join(", ")
        )
    }

    /// gfortran passes the lengths of text last, but that of a function's result straight after it.
    pub fn fortran_definition(&self, name: &str) -> String {
        let (mut parameters, mut lengths) = (Vec::new(), Vec::new());
        for parameter in self.listed() {
            if parameter.kind != Kind::Descriptor {
                parameters.push(parameter.declaration());
                continue;
            }
            parameters.push(format!("char *{}", parameter.name()));
            let is_result =
                parameters.len() == 1 && self.signature.result == ResultKind::Descriptor;
            if is_result {
                &mut parameters
            } else {
                &mut lengths
            }
            .push(format!("size_t {}_length", parameter.name()));
        }
        let argument = |parameter: &Parameter| match parameter.kind {
            Kind::Descriptor => format!(
                "{0} ? VAX_DESCRIPTOR({0}, {0}_length) : NULL",
                parameter.name()
            ),
            _ if parameter.input == Input::Count => self.count(),
            _ => parameter.name(),
        };
        let arguments = Vec::from_iter(self.signature.parameters.iter().map(argument)).join(", ");
        let prototype = function(self.result("").0, name, &[parameters, lengths].concat());
        format!(
            "{prototype}\n{{\n{}",
            self.returning(&format!("{}({arguments})", self.name))
        )
    }
}
