//! How much longer `vaxeq translate` takes with each example's rules than with none.
//!
//! This program also plays `vaxeq`, so that each run is a whole command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, Stdio};

use anyhow::{Context, Result, ensure};
use vaxeq_benches::children_seconds;

const ROUNDS: usize = 11;
const COPIES: usize = 1000;
const SCRIPTS: [&str; 4] = ["records", "logging", "naming", "labeled"];

/// An example, where the part of it that is repeated starts, and the names that must then differ.
const LARGE: [(&str, &str, &str); 2] = [
    (
        "payroll",
        "\tRECORD\tEMPLOYEE",
        "EMPLOYEE BADGE SURNAME HOURS RATE EARNED TOTAL $WEEK",
    ),
    ("labeled", "\t.PSECT", "CRANE CODE LIMITS HOOK OWNER LIFT"),
];

fn main() -> Result<ExitCode> {
    if std::env::args().nth(1).as_deref() == Some("translate") {
        return Ok(vaxeq::cli::main());
    }
    let checkout = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let examples = checkout.join("examples/rules");
    let mut choices = vec![None];
    choices.extend(SCRIPTS.map(|name| Some(examples.join(format!("{name}.rhai")))));
    choices.push(Some(checkout.join("translate/bootstrap/enums.mar")));
    println!(
        "{:22} {:>8} {} enums.mar",
        "",
        "no rules",
        SCRIPTS.map(|name| format!("{name:>8}")).join(" ")
    );

    let scratch = tempfile::tempdir()?;
    for (name, start, unique) in LARGE {
        let small = examples.join(format!("{name}.mar"));
        let large = scratch.path().join("large.mar");
        fs::write(
            &large,
            repeated(&fs::read_to_string(&small)?, start, unique)?,
        )?;
        row(&format!("{name}.mar"), &small, &choices)?;
        row(&format!("{name}.mar, {COPIES} times"), &large, &choices)?;
    }
    Ok(ExitCode::SUCCESS)
}

fn repeated(source: &str, start: &str, unique: &str) -> Result<String> {
    let (head, rest) = source.split_at(source.find(start).context("the example has changed")?);
    let body = rest.replace("\t.END\n", "");
    let copy = |number: usize| {
        let rename = |text: String, name: &str| text.replace(name, &format!("{name}{number}X"));
        unique.split(' ').fold(body.clone(), rename)
    };
    Ok(format!(
        "{head}{}\t.END\n",
        (0..COPIES).map(copy).collect::<String>()
    ))
}

/// The choices take turns, so that the machine's moods fall on all alike.
fn row(name: &str, source: &Path, choices: &[Option<PathBuf>]) -> Result<()> {
    let mut least = vec![f64::MAX; choices.len()];
    for _ in 0..ROUNDS {
        for (least, rules) in least.iter_mut().zip(choices) {
            *least = least.min(milliseconds(source, rules.as_deref())?);
        }
    }
    let ratios = least[1..=SCRIPTS.len()]
        .iter()
        .map(|time| format!("{:8.2} ", time / least[0]));
    let module = least[SCRIPTS.len() + 1] - least[0];
    println!(
        "{name:22} {:5.1} ms {}  +{module:.0} ms",
        least[0],
        ratios.collect::<String>()
    );
    Ok(())
}

/// The processor time of one command and its children.
fn milliseconds(source: &Path, rules: Option<&Path>) -> Result<f64> {
    let folder = tempfile::tempdir()?;
    let mut command = Command::new(std::env::current_exe()?);
    command
        .arg("translate")
        .arg(source)
        .arg("-o")
        .arg(folder.path());
    command.args(
        rules
            .into_iter()
            .flat_map(|rules| [Path::new("--rules"), rules]),
    );
    let before = children_seconds()?;
    ensure!(
        command.stdout(Stdio::null()).status()?.success(),
        "{command:?} failed"
    );
    Ok((children_seconds()? - before) * 1e3)
}
