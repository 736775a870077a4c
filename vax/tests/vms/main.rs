//! What comes from VMS: system macros, object files, libraries, and source against object.

mod drift;
mod libraries;
mod objects;
mod system_macros;
mod writer;

use vaxeq_vax::asm::{self, Assembly, File, Options};
use vaxeq_vax::diagnostic::Report;
use vaxeq_vax::link::{self, Image};
use vaxeq_vax::object::Module;

/// Assembles `source`, in which `|` stands for a line break.
fn try_assemble(source: &str, libraries: &[File]) -> Result<Assembly, Report> {
    let text = source.replace('|', "\n") + "\n.END\n";
    asm::assemble(
        "test.mar",
        text.as_bytes(),
        &Options {
            libraries,
            ..Options::default()
        },
    )
}

#[track_caller]
fn assemble(source: &str) -> Assembly {
    try_assemble(source, &[]).unwrap_or_else(|report| panic!("{source}\n{report}"))
}

/// Links a module, giving each undefined symbol an address that follows from its name.
#[track_caller]
fn link_alone(module: &Module) -> Image {
    let address = |name: &str| {
        name.bytes()
            .fold(0, |sum, byte| (sum * 31 + u32::from(byte)) % 0x7001)
    };
    let externals = link::undefined(&[module])
        .into_iter()
        .map(|name| (name.to_owned(), address(name)));
    link::link(
        &[module],
        &link::Options {
            externals: externals.collect(),
            ..link::Options::default()
        },
    )
    .unwrap()
}

/// The linked contents of one of a module's psects.
#[track_caller]
fn linked_bytes(module: &Module, psect: &str) -> Vec<u8> {
    let image = link_alone(module);
    let range =
        &image.modules[0].psects[module.psects.iter().position(|p| p.name == psect).unwrap()];
    let segment = image
        .segments
        .iter()
        .rfind(|segment| segment.address <= range.start)
        .unwrap();
    segment.bytes[(range.start - segment.address) as usize..][..range.len()].to_vec()
}

/// A copy of a file with a few bytes changed, and perhaps cut short.
fn damaged(file: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut copy = file.to_vec();
    let used: Vec<usize> = (0..file.len())
        .filter(|&at| {
            file[at.saturating_sub(3)..=at]
                .iter()
                .any(|&byte| byte != 0)
        })
        .collect();
    for _ in 0..random.usize(1..4) {
        copy[used[random.usize(..used.len())]] = if random.bool() {
            random.u8(..)
        } else {
            random.u8(..85)
        };
    }
    if random.u8(..10) == 0 {
        copy.truncate(random.usize(..file.len()));
    }
    copy
}
