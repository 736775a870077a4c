//! Reads the answers to a wrapper's probes into the C model.

use anyhow::{Result, ensure};
use rustc_hash::FxHashMap;
use vaxeq_vax::object::MAX_IMAGE_SIZE;

use super::wrapper::{Probe, Question, Wrapper};
use super::{Survey, dependencies};
use crate::inspect::{
    Constant, DebugInfo, Entry, Extern, Function, Object, ObjectFile, Program, RENAMED_MAIN,
    Symbol, TypeId, TypeKind, TypeReader, Unit,
};

/// Adds a unit to `program`, and gives the global symbols that it defines.
pub fn add_unit(program: &mut Program, survey: &Survey, wrapper: &Wrapper) -> Result<Vec<String>> {
    let bytes = std::fs::read(&wrapper.object)?;
    let mut object = ObjectFile::parse(&bytes)?;
    for probe in &wrapper.probes {
        if let Question::LocalAddress(symbol) = &probe.question {
            object.name_local(symbol, &probe.name);
        }
    }
    let debug = DebugInfo::read(&object, &survey.files)?;
    let mut answers = Answers::new(
        &object,
        &debug,
        TypeReader::new(&debug, &mut program.types),
        program.units.len(),
    );
    program.constants.extend(answers.types.enumerators());
    let mut extern_types = FxHashMap::default();
    for probe in &wrapper.probes {
        match probe.question {
            Question::Constant => program.constants.extend(answers.constant(probe, survey)),
            Question::Type => {
                _ = extern_types.insert(probe.name.as_str(), answers.probed_type(probe))
            }
            Question::Address | Question::LocalAddress(_) => match object.pointee(&probe.symbol) {
                Some(symbol) if symbol.is_function() => {
                    program.functions.extend(answers.function(probe, symbol))
                }
                Some(symbol) => program.objects.extend(answers.object(probe, symbol)?),
                None => {}
            },
        }
    }
    let undefined = object
        .symbols()
        .filter(|symbol| !symbol.is_defined() && symbol.name != "_GLOBAL_OFFSET_TABLE_");
    for Symbol { name, .. } in undefined {
        // No probe sees an extern that is declared inside a function, but gcc describes it.
        let ty = extern_types.get(name).copied().flatten();
        let ty = ty.or_else(|| Some(answers.types.type_of(debug.declaration(name)?)));
        program.externs.push(Extern {
            name: (*name).to_owned(),
            ty,
        });
    }
    program.measures.extend(survey.measures.iter().cloned());
    let mut inputs = dependencies::read(&wrapper.object)?;
    inputs.retain(|input| *input != wrapper.object.with_extension("c"));
    program.units.push(Unit {
        source: survey.source.clone(),
        wrapped: wrapper.object.clone(),
        untouched: survey.untouched.clone(),
        own_files: survey.files.clone(),
        inputs,
    });
    Ok(object.exports())
}

struct Answers<'a> {
    object: &'a ObjectFile<'a>,
    debug: &'a DebugInfo,
    types: TypeReader<'a>,
    unit: usize,
    /// Variables and functions by name: a definition where there is one, and file scope first.
    entries: FxHashMap<&'a str, &'a Entry>,
}

impl<'a> Answers<'a> {
    fn new(
        object: &'a ObjectFile<'a>,
        debug: &'a DebugInfo,
        types: TypeReader<'a>,
        unit: usize,
    ) -> Self {
        let locals = debug
            .file_scope()
            .flat_map(|function| debug.local_statics(function));
        let declarations = debug.file_scope().filter(|entry| !entry.is_definition());
        let definitions = debug.file_scope().filter(|entry| entry.is_definition());
        let entries = locals
            .chain(declarations)
            .chain(definitions)
            .map(|entry| (entry.name.as_str(), entry))
            .collect();
        Self {
            object,
            debug,
            types,
            unit,
            entries,
        }
    }

    fn probed_type(&mut self, probe: &Probe) -> Option<TypeId> {
        self.types
            .target_of(self.entries.get(probe.symbol.as_str())?)
    }

    fn constant(&self, probe: &Probe, survey: &Survey) -> Option<Constant> {
        let (bytes, _) = self.object.value(self.object.symbol(&probe.symbol)?, 16);
        (bytes[0] != 0).then_some(Constant {
            name: probe.name.clone(),
            value: i64::from_le_bytes(*bytes.last_chunk()?),
            place: survey.macros[&probe.name].clone(),
        })
    }

    fn function(&mut self, probe: &Probe, symbol: &Symbol) -> Option<Function> {
        // Only the function's own entry names its parameters.
        let entry = self.entries.get(probe.name.as_str()).copied();
        let ty = entry
            .map(|entry| self.types.type_of(entry))
            .or_else(|| self.probed_type(probe))?;
        let TypeKind::Function(signature) = &self.types.types()[ty].kind else {
            return None;
        };
        Some(Function {
            name: if probe.name == RENAMED_MAIN {
                "main"
            } else {
                &probe.name
            }
            .to_owned(),
            unit: self.unit,
            global: symbol.is_global(),
            signature: signature.clone(),
            address_symbol: probe.symbol.clone(),
            place: entry.and_then(|entry| self.debug.place(entry)),
        })
    }

    fn object(&mut self, probe: &Probe, symbol: &Symbol) -> Result<Option<Object>> {
        let entry = self.entries.get(probe.name.as_str()).copied();
        let ty = match probe.question {
            Question::LocalAddress(_) => entry.map(|entry| self.types.type_of(entry)),
            _ => self.probed_type(probe),
        };
        let Some(ty) = ty else { return Ok(None) };
        let types = self.types.types();
        // A sanitizer's red zone also counts in the symbol's size, so the type's comes first.
        let size = if types.is_open_ended(ty) {
            symbol.size()
        } else {
            types[ty].size.into()
        };
        ensure!(
            size <= MAX_IMAGE_SIZE.into(),
            "the C object `{}` is larger than the limit of {} MB",
            probe.name,
            MAX_IMAGE_SIZE >> 20
        );
        if symbol.size() < size {
            // The optimiser has shrunk a static inside a function, which no probe can prevent.
            return Ok(None);
        }
        let (bytes, slots) = self.object.value(symbol, size as usize);
        Ok(Some(Object {
            name: probe.name.clone(),
            unit: self.unit,
            global: symbol.is_global(),
            read_only: self.object.is_read_only(symbol),
            ty,
            bytes,
            slots,
            address_symbol: probe.symbol.clone(),
            place: entry.and_then(|entry| self.debug.place(entry)),
        }))
    }
}
