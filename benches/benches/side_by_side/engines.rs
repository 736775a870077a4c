//! The ways to run a kernel. Each is a column of the table, and the first is the baseline.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use vaxeq::load::{self, AssemblyOptions};
use vaxeq_vax::isa::Opcode;
use vaxeq_vax::link;

pub struct Engine {
    pub name: &'static str,
    /// From a kernel and a scratch folder to the command that is timed.
    pub prepare: fn(&Path, &Path) -> Result<Command>,
    /// R0, from what the command printed.
    pub checksum: fn(&str) -> Option<u32>,
}

pub const ENGINES: &[Engine] = &[
    Engine {
        name: "SIMH",
        prepare: simh,
        checksum: |text| hexadecimal_after("R0:", text),
    },
    Engine {
        name: "interpreter",
        prepare: interpreter,
        checksum: |text| hexadecimal_after("returned 0x", text),
    },
    Engine {
        name: "translated",
        prepare: translated,
        checksum: |text| hexadecimal_after("R0:", text),
    },
];

fn hexadecimal_after(lead: &str, text: &str) -> Option<u32> {
    let digits = text.split_once(lead)?.1.split_whitespace().next()?;
    u32::from_str_radix(digits, 16).ok()
}

fn interpreter(kernel: &Path, _: &Path) -> Result<Command> {
    let mut command = Command::new(std::env::current_exe()?);
    command
        .env(crate::AS_VAXEQ, "1")
        .arg("run")
        .arg(kernel)
        .args(["--call", "MAIN"]);
    Ok(command)
}

/// The program that `vaxeq translate` and `make` build, with one more file to print R0 at exit.
fn translated(kernel: &Path, scratch: &Path) -> Result<Command> {
    const REPORT: &str = r#"#include <stdio.h>
#include "vaxrt.h"
__attribute__((destructor)) static void report(void) { printf("R0: %X\n", vax.r[0]); }
"#;
    let mut translate = Command::new(std::env::current_exe()?);
    translate
        .env(crate::AS_VAXEQ, "1")
        .arg("translate")
        .arg(kernel)
        .arg("-o")
        .arg(scratch);
    let mut make = Command::new("make");
    make.arg("-C").arg(scratch).arg("LDLIBS=report_r0.c");
    fs::write(scratch.join("report_r0.c"), REPORT)?;
    for mut step in [translate, make] {
        let output = step.output()?;
        ensure!(
            output.status.success(),
            "{step:?} failed: {}",
            String::from_utf8_lossy(&output.stderr)
        );
    }
    Ok(Command::new(scratch.join(load::stem(kernel))))
}

/// Gives `vax780` the image that `vaxeq run` links, followed by `CALLS #0,@#MAIN` and `HALT`.
fn simh(kernel: &Path, scratch: &Path) -> Result<Command> {
    /// The top of its 8 MB of memory.
    const STACK: u32 = 0x80_0000;
    const ABSOLUTE_MODE: u8 = 0x9F;
    let module = load::assemble(kernel, &AssemblyOptions::default())?.module;
    let image = link::link(&[&module], &link::Options::default())?;
    let main = image.globals.get("MAIN").context("there is no MAIN")?;
    let mut memory = vec![0; image.end() as usize];
    for segment in &image.segments {
        memory[segment.address as usize..][..segment.bytes.len()].copy_from_slice(&segment.bytes);
    }
    memory.extend([Opcode::CALLS.code() as u8, 0, ABSOLUTE_MODE]);
    memory.extend(main.to_le_bytes());
    memory.push(Opcode::HALT.code() as u8);
    fs::write(scratch.join("image"), memory)?;
    let start = image.end();
    let script = format!("load -o image 0\nd SP {STACK:X}\nd PC {start:X}\ngo\ne R0\nquit\n");
    fs::write(scratch.join("script"), script)?;
    let mut command = Command::new("vax780");
    command.arg("script").current_dir(scratch);
    Ok(command)
}
