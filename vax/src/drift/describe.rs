//! Puts the differences into words.

use std::ops::Range;

use super::align::Stretch;
use super::piece::system_call;
use super::quote::{QUOTED_BYTES, Quoter};
use super::{Difference, Sides};
use crate::asm::Statement;
use crate::object::{Module, Psect, PsectId, Symbol, Value};
use crate::starlet::system_symbol;

impl Difference {
    /// One that belongs to no line of the source.
    fn in_general(name: &str, message: String) -> Self {
        Self {
            name: name.to_owned(),
            span: None,
            message,
        }
    }
}

impl Sides<'_> {
    pub(super) fn differences(&self, original: &Module) -> Vec<Difference> {
        let (ours, theirs) = (Quoter::new(&self.source.module), Quoter::new(original));
        let mut found = Vec::new();
        for (id, psect) in self.object.psects.iter().enumerate() {
            if let Some(message) = psect_difference(self.source.module.psects.get(id), psect) {
                found.push(Difference::in_general(&psect.name, message));
            }
            let stretches = self
                .alignments
                .get(id)
                .into_iter()
                .flat_map(|alignment| &alignment.stretches);
            found.extend(
                stretches
                    .filter(|stretch| !stretch.matches)
                    .map(|stretch| self.describe(id, stretch, &ours, &theirs)),
            );
        }
        found.extend(self.symbol_differences());
        found.extend(self.module_differences());
        found
    }

    fn describe(
        &self,
        id: PsectId,
        stretch: &Stretch,
        ours: &Quoter,
        theirs: &Quoter,
    ) -> Difference {
        let pieces = &self.alignments[id].pieces;
        let nearest = pieces.get(stretch.pieces.start).or(pieces.last());
        let statement = nearest.map(|piece| &self.source.statements[piece.first]);
        let span = statement.map(|statement| self.source.sources.in_file(statement.span));
        let is_code = self.is_code(id, stretch);
        let alike = if is_code {
            0
        } else {
            self.alike_at_start(id, stretch)
        };
        let quote = |side: &Quoter, range: &Range<u32>| {
            side.quote(id, range.start + alike..range.end, is_code)
        };
        let mut message = match (stretch.source.is_empty(), stretch.object.is_empty()) {
            (true, _) => {
                let side = if stretch.pieces.start < pieces.len() {
                    "before"
                } else {
                    "after"
                };
                format!(
                    "The object has {} {side} this, which the source lacks.",
                    quote(theirs, &stretch.object)
                )
            }
            (_, true) => format!(
                "The source assembles to {}, which the object lacks.",
                quote(ours, &stretch.source)
            ),
            _ => format!(
                "The source assembles to {}, but the object has {}.",
                quote(ours, &stretch.source),
                quote(theirs, &stretch.object)
            ),
        };
        if let Some((_, call)) = statement.and_then(|each| system_call(self.source, each)) {
            message += &format!(
                " The object may have been made with another release's {}.",
                call.name
            );
        }
        Difference {
            name: ours.address(id, (stretch.source.start + alike) as i32),
            span,
            message,
        }
    }

    /// How much of a long stretch of data to pass over, so that its quotation shows the difference.
    fn alike_at_start(&self, id: PsectId, stretch: &Stretch) -> u32 {
        let ours = &self.source.module.psects[id].bytes
            [stretch.source.start as usize..stretch.source.end as usize];
        let theirs = &self.object.psects[id].bytes
            [stretch.object.start as usize..stretch.object.end as usize];
        let first = ours.iter().zip(theirs).position(|(a, b)| a != b);
        first.filter(|&first| first >= QUOTED_BYTES).unwrap_or(0) as u32
    }

    /// Whether a stretch has instructions or, if it is only in the object, lies beside them.
    pub(super) fn is_code(&self, id: PsectId, stretch: &Stretch) -> bool {
        let pieces = &self.alignments[id].pieces;
        let near = match stretch.pieces.clone() {
            none if none.is_empty() => none.start.saturating_sub(1)..pieces.len().min(none.end + 1),
            some => some,
        };
        let is_instruction = |statement: &Statement| statement.instruction().is_some();
        pieces[near]
            .iter()
            .any(|piece| piece.members(self.source, id).any(is_instruction))
    }

    fn symbol_differences(&self) -> impl Iterator<Item = Difference> {
        let ours = &self.source.module.symbols;
        // Each release of VMS has its own list of the constants that `$SSDEF GLOBAL` exports.
        let is_system =
            |symbol: &Symbol| exported(symbol).is_some() && system_symbol(&symbol.name).is_some();
        let exports_system = ours.iter().any(is_system);
        let symbols = self.object.symbols.iter().enumerate();
        symbols.filter_map(move |(id, symbol)| {
            let values = (ours.get(id).and_then(exported), exported(symbol));
            let is_lone_constant = matches!(
                values,
                (Some(Value::Absolute(_)), None) | (None, Some(Value::Absolute(_)))
            );
            if is_lone_constant && exports_system && symbol.name.contains('$') {
                return None;
            }
            let message = self.symbol_difference(&symbol.name, values)?;
            Some(Difference::in_general(&symbol.name, message))
        })
    }

    /// From the values that the source and the object export under a name.
    fn symbol_difference(
        &self,
        name: &str,
        values: (Option<&Value>, Option<&Value>),
    ) -> Option<String> {
        Some(match values {
            (None, None) => return None,
            (Some(ours), Some(theirs)) if self.same(ours, theirs, 4) => return None,
            (Some(Value::Absolute(ours)), Some(Value::Absolute(theirs))) => {
                format!("{name} is {ours} in the source, but {theirs} in the object.")
            }
            (Some(_), Some(_)) => format!("{name} is at another place in the object."),
            (Some(_), None) => {
                format!("The source has the global symbol {name}, which the object lacks.")
            }
            (None, Some(_)) => {
                format!("The object has the global symbol {name}, which the source lacks.")
            }
        })
    }

    fn module_differences(&self) -> impl Iterator<Item = Difference> {
        let (ours, theirs) = (&self.source.module, &self.object);
        let same_start = match (&ours.transfer, &theirs.transfer) {
            (Some(ours), Some(theirs)) => self.same(ours, theirs, 4),
            (ours, theirs) => ours == theirs,
        };
        let start = (!same_start)
            .then(|| "The source and the object start the program at different places.".to_owned());
        let (stated, found) = (ours.ident.trim(), theirs.ident.trim());
        let version = (!stated.is_empty() && !stated.eq_ignore_ascii_case(found)).then(|| {
            format!("The source's .IDENT is \"{stated}\", but the object's is \"{found}\".")
        });
        let messages = start.into_iter().chain(version);
        messages.map(|message| Difference::in_general(&ours.name, message))
    }
}

fn exported(symbol: &Symbol) -> Option<&Value> {
    symbol.value.as_ref().filter(|_| symbol.global)
}

fn psect_difference(ours: Option<&Psect>, theirs: &Psect) -> Option<String> {
    let traits = |psect: &Psect| {
        format!(
            "{} and aligned to {}",
            psect.attributes.keywords().join(","),
            psect.alignment
        )
    };
    let name = &theirs.name;
    match ours {
        _ if theirs.bytes.is_empty() => None,
        None => Some(format!(
            "The object has {} bytes in psect {name}, which the source lacks.",
            theirs.size
        )),
        Some(ours) => (traits(ours) != traits(theirs)).then(|| {
            format!(
                "Psect {name} is {} in the source, but {} in the object.",
                traits(ours),
                traits(theirs)
            )
        }),
    }
}
