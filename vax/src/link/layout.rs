//! Gives each psect its address: grouped by attributes, then in order of name.

use std::collections::BTreeMap;

use super::{Image, Options, PAGE, Placement, Segment};
use crate::object::{Attributes, MAX_IMAGE_SIZE, Module, Psect, PsectId};

/// Every module's part of one psect. The first part's attributes hold for all.
type Parts<'a> = Vec<(usize, PsectId, &'a Psect)>;

/// An image with its segments zeroed and its psects placed, or `None` if it is too large.
pub(super) fn place(modules: &[&Module], options: &Options) -> Option<Image> {
    let mut image = Image::default();
    image.modules.extend(modules.iter().map(|module| Placement {
        psects: vec![0..0; module.psects.len()],
        symbols: Vec::new(),
    }));
    let mut next = options.base;
    let mut used = 0u32;
    let mut section = None;
    let mut psects = gather(modules);
    if options.reverse {
        psects.reverse();
    }
    for parts in psects {
        let first = parts[0].2;
        if options.gap > 0 || section != Some(image_section(first)) {
            section = Some(image_section(first));
            let gap = if used == 0 { 0 } else { options.gap };
            next = next.checked_add(gap)?.checked_next_multiple_of(PAGE)?;
            let writable = first.is_writable();
            image.segments.push(Segment {
                address: next,
                bytes: Vec::new(),
                writable,
            });
            next += options.gap % PAGE;
        }
        let end = place_parts(&parts, next, &mut image.modules)?;
        used = used
            .checked_add(end - next)
            .filter(|&used| used <= MAX_IMAGE_SIZE)?;
        next = end;
        let segment = image.segments.last_mut()?;
        segment.bytes.resize((end - segment.address) as usize, 0);
    }
    image.segments.retain(|segment| !segment.bytes.is_empty());
    Some(image)
}

fn gather<'a>(modules: &[&'a Module]) -> Vec<Parts<'a>> {
    let mut by_name: BTreeMap<&str, Parts> = BTreeMap::new();
    for (index, module) in modules.iter().enumerate() {
        for (id, psect) in module.psects.iter().enumerate() {
            if !psect.is_absolute() {
                by_name
                    .entry(&psect.name)
                    .or_default()
                    .push((index, id, psect));
            }
        }
    }
    let mut psects: Vec<Parts> = by_name.into_values().collect();
    psects.sort_by_key(|parts| image_section(parts[0].2));
    psects
}

/// Psects that agree in these attributes share an image section; sections lie in this order. The
/// VMS library's come last, as a shareable image does, so that a program's addresses stay small.
pub fn image_section(psect: &Psect) -> [bool; 4] {
    [
        Attributes::LIB,
        Attributes::VEC,
        Attributes::EXE,
        Attributes::WRT,
    ]
    .map(|each| psect.attributes.has(each))
}

/// Concatenates or overlays the parts from `start`, and returns where they end.
fn place_parts(parts: &Parts, start: u32, placements: &mut [Placement]) -> Option<u32> {
    let alignment = parts.iter().map(|(.., part)| part.alignment).max()?;
    let start = start.checked_next_multiple_of(alignment)?;
    let overlaid = parts[0].2.is_overlaid();
    let mut end = start;
    for &(module, id, part) in parts {
        let address = if overlaid {
            start
        } else {
            end.checked_next_multiple_of(part.alignment)?
        };
        let part_end = address.checked_add(part.size)?;
        placements[module].psects[id] = address..part_end;
        end = end.max(part_end);
    }
    Some(end)
}
