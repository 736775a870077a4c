//! Seeded random structures: an exact port of each passes, and one with a single fault does not.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::support::Project;

const STRUCTURES: usize = 600;

#[derive(Clone)]
struct Member {
    /// The size of an element.
    unit: usize,
    values: Vec<u8>,
    /// Whether the MACRO labels it, and whether the C has that name.
    labelled: bool,
    named: bool,
}

fn members(random: &mut Rng) -> Vec<Member> {
    let mut member = |_| Member {
        unit: 1 << random.usize(..4),
        values: (0..random.usize(1..4)).map(|_| random.u8(1..100)).collect(),
        labelled: random.bool(),
        named: random.bool(),
    };
    (0..5).map(&mut member).collect()
}

/// Changes the width, the length or a value of one member.
fn spoil(members: &mut [Member], random: &mut Rng) {
    let member = &mut members[random.usize(..members.len())];
    match random.usize(..4) {
        0 => member.unit = if member.unit == 8 { 4 } else { 2 * member.unit },
        1 => member.values.push(0),
        2 => _ = member.values.pop(),
        _ => member.values[0] += 1,
    }
}

fn list(values: &[u8]) -> String {
    values
        .iter()
        .map(u8::to_string)
        .collect::<Vec<_>>()
        .join(",")
}

fn macro_text(number: usize, members: &[Member]) -> String {
    let line = |(index, member): (usize, &Member)| {
        let label = if member.labelled {
            format!("S{number}M{index}:")
        } else {
            String::new()
        };
        let directive = [".BYTE", ".WORD", ".LONG", ".QUAD"][member.unit.ilog2() as usize];
        let values = member
            .values
            .iter()
            .map(|value| format!(" {directive} {value}\n"));
        label + &values.collect::<String>()
    };
    format!(
        "S{number}:\n{}S{number}SIZE = .-S{number}\n",
        members.iter().enumerate().map(line).collect::<String>()
    )
}

fn c_text(number: usize, members: &[Member]) -> String {
    let (mut declarations, mut values) = (String::new(), String::new());
    for (index, member) in members
        .iter()
        .enumerate()
        .filter(|(_, member)| !member.values.is_empty())
    {
        let name = if member.named {
            format!("s{number}m{index}")
        } else {
            format!("other{index}")
        };
        declarations += &format!("int{}_t {name}[{}]; ", 8 * member.unit, member.values.len());
        values += &format!("{{{}}},", list(&member.values));
    }
    format!("struct PACKED {{ {declarations}}} s{number} = {{ {values} }};\n")
}

#[test]
fn exactly_the_faulty_structures_have_findings() {
    let mut random = Rng::with_seed(1);
    let (mut source, mut port, mut faulty) = (String::new(), String::new(), BTreeSet::new());
    for number in 0..STRUCTURES {
        let mut members = members(&mut random);
        source += &macro_text(number, &members);
        if random.bool() {
            spoil(&mut members, &mut random);
            faulty.insert(number);
        }
        port += &c_text(number, &members);
    }
    let case = Project::pair(&source, &port).layout(&[]);
    // Each structure has one line of the C, after the two that every port starts with.
    let blamed: BTreeSet<_> = case
        .findings
        .iter()
        .map(|finding| finding.c_place.as_ref().unwrap().line as usize - 3)
        .collect();
    assert_eq!(
        blamed.symmetric_difference(&faulty).collect::<Vec<_>>(),
        [&0; 0]
    );
}
