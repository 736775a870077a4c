//! Finds where a struct starts that does not start at offset 0 of its record.

use super::key;
use super::offsets::{Group, Symbol};
use crate::inspect::{Record, Types};

/// A member that has a field's name.
struct Named<'s, 'a> {
    field: &'s Symbol<'a>,
    c_offset: u32,
}

/// The group as a struct sees it that has members for negative offsets; `None` for any other.
pub fn with_header<'a>(types: &Types, record: &Record, group: &Group<'a>) -> Option<Group<'a>> {
    if group.header.is_empty() {
        return None;
    }
    let body = named(record, &group.fields);
    let is_body = |c_offset: u32| body.iter().any(|member| member.c_offset == c_offset);
    let mut header = named(record, &group.header);
    header.retain(|member| !is_body(member.c_offset));
    let mut has_body = !body.is_empty();
    if header.is_empty() && !is_body(0) {
        // The header may be a struct of its own, which comes first.
        header = named(types.record(record.members.first()?.ty)?, &group.header);
        has_body = true;
    }
    let fields = group.fields.iter().filter(|_| has_body);
    let origin = origin(&header, is_body(0))?;
    Some(group.counted_from(origin, group.header.iter().chain(fields)))
}

/// The group as a struct sees it that holds only the fields which it names.
pub fn as_part<'a>(record: &Record, group: &Group<'a>) -> Option<Group<'a>> {
    let mut named = named(record, &group.fields);
    named.sort_by_key(|member| member.field.offset());
    let fields = named.iter().map(|member| member.field);
    Some(group.counted_from(origin(&named, false)?, fields))
}

fn named<'s, 'a>(record: &Record, fields: &'s [Symbol<'a>]) -> Vec<Named<'s, 'a>> {
    let members = record.members.iter().filter(|member| member.bits.is_none());
    let named = members.filter_map(|member| {
        let name = key(&member.name);
        // VMS's negative offsets are few and seldom meant, so only a whole name stands for one.
        let field =
            fields.iter().find(
                |field| match field.equate.system && field.equate.value < 0 {
                    true => field.keys[0] == name,
                    false => field.keys.contains(&name),
                },
            )?;
        Some(Named {
            field,
            c_offset: member.offset,
        })
    });
    named.collect()
}

/// A struct starts at its lowest field, less any members that it starts with and no field names.
fn origin(named: &[Named], starts_with_field: bool) -> Option<i32> {
    let lowest = named.iter().map(|member| member.field.equate.value).min()?;
    let leading = named.iter().map(|member| member.c_offset).min()?;
    let leading = if starts_with_field {
        0
    } else {
        leading.min(1 << 24)
    };
    Some(lowest - leading.cast_signed())
}
