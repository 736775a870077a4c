//! What lies at each address of a linked program: its label and its line of source.

use serde::Serialize;
use vaxeq_vax::asm::{Assembly, Statement};
use vaxeq_vax::link::Image;
use vaxeq_vax::object::{Symbol, SymbolKind, Value};

#[derive(Serialize)]
pub struct SourceLine {
    pub file: String,
    pub line: u32,
    /// The statement as assembled, which for one from a macro is its expansion.
    pub text: String,
}

impl SourceLine {
    pub fn new(assembly: &Assembly, statement: &Statement) -> Self {
        let position = assembly.sources.position(statement.span);
        let text = assembly.sources.text(statement.span);
        Self {
            file: position.file.to_owned(),
            line: position.line,
            text: text.split_ascii_whitespace().collect::<Vec<_>>().join(" "),
        }
    }
}

/// Each symbol that stands for an address and has a name of its own, with that address.
pub fn labels<'a>(
    assemblies: &'a [Assembly],
    image: &'a Image,
) -> impl Iterator<Item = (u32, &'a Symbol)> {
    let modules = assemblies.iter().zip(&image.modules);
    modules
        .flat_map(|(assembly, placed)| placed.symbols.iter().copied().zip(&assembly.module.symbols))
        .filter(|(_, symbol)| symbol.kind != SymbolKind::LocalLabel)
        .filter(|(_, symbol)| matches!(symbol.value, Some(Value::Relative { .. })))
}

/// Both lists are in order of address.
pub struct Places {
    labels: Vec<(u32, String)>,
    /// Each with the index of its module, and its own index there.
    statements: Vec<(u32, (usize, usize))>,
}

impl Places {
    pub fn new(assemblies: &[Assembly], image: &Image) -> Self {
        let mut labels: Vec<_> = labels(assemblies, image)
            .filter(|(_, symbol)| symbol.kind == SymbolKind::Label)
            .map(|(address, symbol)| (address, symbol.name.clone()))
            .collect();
        labels.sort_by_key(|&(address, _)| address);
        let mut statements = Vec::new();
        for (module, assembly) in assemblies.iter().enumerate() {
            for (index, statement) in assembly.statements.iter().enumerate() {
                let psect = &image.modules[module].psects[statement.psect];
                if statement.size > 0 && !psect.is_empty() {
                    statements.push((psect.start + statement.offset, (module, index)));
                }
            }
        }
        statements.sort_unstable();
        Self { labels, statements }
    }

    pub fn statement<'a>(
        &self,
        assemblies: &'a [Assembly],
        address: u32,
    ) -> Option<(&'a Assembly, &'a Statement)> {
        let &(start, (module, index)) = last_at_or_before(&self.statements, address)?;
        let assembly = &assemblies[module];
        let statement = &assembly.statements[index];
        (address - start < statement.size).then_some((assembly, statement))
    }

    /// The last label at or before an address in its psect, and the distance from it.
    pub fn label(&self, image: &Image, address: u32) -> Option<(&str, u32)> {
        let psect = |address| {
            image
                .locate(address)
                .map(|place| (place.module, place.psect))
        };
        let (start, name) = last_at_or_before(&self.labels, address)?;
        (psect(*start)? == psect(address)?).then_some((name, address - start))
    }
}

fn last_at_or_before<T>(sorted: &[(u32, T)], address: u32) -> Option<&(u32, T)> {
    sorted[..sorted.partition_point(|&(start, _)| start <= address)].last()
}
