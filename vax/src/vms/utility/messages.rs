//! A message file (`.MSG`): its condition values, and a table like that in `message_table.mar`.

use std::fmt::Write;

use super::scanner::Scanner;
use super::{Result, counted};

const DIRECTIVES: [&str; 8] = [
    "BASE", "END", "FACILITY", "IDENT", "LITERAL", "PAGE", "SEVERITY", "TITLE",
];
/// In order of value, but that the last two are the same.
const SEVERITIES: [&str; 6] = [
    "WARNING",
    "SUCCESS",
    "ERROR",
    "INFORMATIONAL",
    "SEVERE",
    "FATAL",
];
const QUALIFIERS: [&str; 3] = ["FAO_COUNT", "IDENTIFICATION", "USER_VALUE"];
const CUSTOMER: u32 = 1 << 27;
const FACILITY_SPECIFIC: u32 = 1 << 15;
/// The highest message number stands for the facility's name.
const FACILITY_ENTRY: u32 = 0xFFF8;
const LAST_NUMBER: u32 = 4094;
const LAST_FACILITY: u32 = 2047;

#[derive(Default)]
struct File {
    /// Its prefix, and the bits that it gives each condition value.
    facility: Option<(String, u32)>,
    severity: Option<u32>,
    number: u32,
    equates: String,
    table: String,
}

pub fn compile(mut scanner: Scanner, mut name: String) -> Result<String> {
    let mut file = File::default();
    while let Some(first) = scanner.peek() {
        if scanner.eat('.') {
            file.directive(&mut scanner, &mut name)?;
        } else if first != '\n' {
            file.message(&mut scanner)?;
        }
        scanner.expect('\n')?;
    }
    let File { equates, table, .. } = file;
    // The external brings in the library's part, even for a program that calls none of it.
    Ok(format!(
        "\t.TITLE\t{name}\n\t.EXTERNAL LIB$$MESSAGES\n{equates}\t.PSECT\tMESSAGES,NOWRT,NOEXE\n\
         LIB$$OWN_MESSAGES::\n{table}\t.LONG\t0\n\t.END\n"
    ))
}

fn severity(keyword: &str) -> Option<u32> {
    let index = SEVERITIES.iter().position(|each| *each == keyword)?;
    Some(index.min(4) as u32)
}

impl File {
    fn directive(&mut self, scanner: &mut Scanner, name: &mut String) -> Result<()> {
        match scanner.keyword(&DIRECTIVES)? {
            "BASE" => self.number = scanner.number(LAST_NUMBER)?,
            "END" => self.facility = None,
            "FACILITY" => self.facility(scanner)?,
            "LITERAL" => self.literals(scanner)?,
            "SEVERITY" => self.severity = severity(scanner.keyword(&SEVERITIES)?),
            "TITLE" => {
                *name = scanner.word()?;
                scanner.skip_line();
            }
            _ => scanner.skip_line(),
        }
        Ok(())
    }

    fn facility(&mut self, scanner: &mut Scanner) -> Result<()> {
        let (mut prefix, mut bits) = (None, CUSTOMER | FACILITY_SPECIFIC);
        let mut qualifiers = |scanner: &mut Scanner| {
            while scanner.eat('/') {
                match scanner.keyword(&["PREFIX", "SHARED", "SYSTEM"])? {
                    "PREFIX" => prefix = Some(scanner.expect('=').and_then(|()| scanner.word())?),
                    "SHARED" => bits &= !FACILITY_SPECIFIC,
                    _ => bits &= !CUSTOMER,
                }
            }
            Ok(())
        };
        qualifiers(scanner)?;
        let name = scanner.word()?;
        qualifiers(scanner)?;
        scanner.eat(',');
        let number = scanner.number(LAST_FACILITY)?;
        qualifiers(scanner)?;
        bits |= number << 16;
        let usual = if bits & CUSTOMER == 0 { "$_" } else { "_" };
        self.facility = Some((prefix.unwrap_or(format!("{name}{usual}")), bits));
        (self.severity, self.number) = (None, 1);
        _ = writeln!(self.equates, "{name}$_FACILITY == {}", bits >> 16);
        self.entry(bits | FACILITY_ENTRY, 0, &name, "");
        Ok(())
    }

    /// A literal with no value has one more than the last, or 1.
    fn literals(&mut self, scanner: &mut Scanner) -> Result<()> {
        let mut next = "1".to_owned();
        loop {
            let name = scanner.word()?;
            if scanner.eat('=') {
                let expression = scanner.word_with("+-*/@^() \t")?;
                next = expression.replace('(', "<").replace(')', ">");
            }
            _ = writeln!(self.equates, "{name} == {next}");
            next = format!("{name}+1");
            if !scanner.eat(',') {
                return Ok(());
            }
        }
    }

    fn message(&mut self, scanner: &mut Scanner) -> Result<()> {
        let name = scanner.word()?;
        let (mut ident, mut level, mut count) = (name.clone(), self.severity, 0);
        let mut qualifiers = |scanner: &mut Scanner| {
            while scanner.eat('/') {
                let keyword = scanner.keyword(&[&SEVERITIES[..], &QUALIFIERS].concat())?;
                level = severity(keyword).or(level);
                match (keyword, scanner.eat('=')) {
                    ("FAO_COUNT", true) => count = scanner.number(255)?,
                    ("IDENTIFICATION", true) => ident = scanner.word()?,
                    (_, true) => _ = scanner.number(255)?,
                    (_, false) => {}
                }
            }
            Ok(())
        };
        qualifiers(scanner)?;
        let text = scanner.text()?;
        qualifiers(scanner)?;
        let (Some((prefix, bits)), Some(level)) = (&self.facility, level) else {
            return scanner.fail(format!("{name} needs a .FACILITY and a severity"));
        };
        if self.number > LAST_NUMBER {
            return scanner.fail(format!("a message's number is limited to {LAST_NUMBER}"));
        }
        let value = bits | self.number << 3 | level;
        self.number += 1;
        _ = writeln!(self.equates, "{prefix}{name} == ^X{value:08X}");
        self.entry(value, count, &ident, &text);
        Ok(())
    }

    fn entry(&mut self, value: u32, count: u32, ident: &str, text: &str) {
        _ = write!(self.table, "\t.LONG\t^X{value:08X}\n\t.BYTE\t{count}\n");
        self.table += &(counted(ident) + &counted(text));
    }
}
