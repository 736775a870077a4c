//! A temporary project folder in which to run `vaxeq`.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;
use vaxeq::report::{Case, Finding, Report};

pub struct Project(TempDir);

pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(files: &[(&str, &str)]) -> Self {
        let project = Self(TempDir::new().unwrap());
        for (name, text) in files {
            project.write(name, text);
        }
        project
    }

    /// `m.mar` and `m.c`, which has the fixed-width types without needing the system's headers.
    pub fn pair(macro_text: &str, c: &str) -> Self {
        const TYPES: &str = "typedef __INT8_TYPE__ int8_t; typedef __UINT8_TYPE__ uint8_t; \
            typedef __INT16_TYPE__ int16_t; typedef __UINT16_TYPE__ uint16_t; typedef __INT32_TYPE__ int32_t; \
            typedef __UINT32_TYPE__ uint32_t; typedef __INT64_TYPE__ int64_t; typedef __UINTPTR_TYPE__ uintptr_t;\n\
            #define PACKED __attribute__((packed))\n";
        Self::new(&[
            ("m.mar", &format!("{macro_text}\n.END\n")),
            ("m.c", &format!("{TYPES}{c}\n")),
        ])
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, contents).unwrap();
    }

    /// Writes a shell script.
    pub fn script(&self, name: &str, body: &str) {
        // Were this process to write it, a child that another test forks could hold it open.
        let write = "mkdir -p \"$(dirname \"$1\")\" && printf '#!/bin/sh\\n%s\\n' \"$2\" > \"$1\" && chmod +x \"$1\"";
        let mut shell = Command::new("sh");
        assert!(
            shell
                .current_dir(self.path())
                .args(["-c", write, "sh", name, body])
                .status()
                .unwrap()
                .success()
        );
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path().join(name)).unwrap()
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.program(env!("CARGO_BIN_EXE_vaxeq"), arguments)
    }

    /// A shell that has `vaxeq` and the project's `bin` on its path, and stops at the first failure.
    pub fn shell(&self, commands: &str) -> Command {
        let ours = Path::new(env!("CARGO_BIN_EXE_vaxeq")).parent().unwrap();
        let path = format!(
            "{}:{}/bin:{}",
            ours.display(),
            self.path().display(),
            std::env::var("PATH").unwrap()
        );
        let mut shell = self.program("sh", &["-ec", commands]);
        shell.env("PATH", path).env("HOME", self.path());
        shell
    }

    fn program(&self, program: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new(program);
        command
            .current_dir(self.path())
            .args(arguments)
            .env_remove("CFLAGS")
            .env_remove("CC")
            .env("VAXEQ_CACHE_DIR", self.path().join(".cache"));
        command
    }

    pub fn run(&self, arguments: &[&str]) -> Outcome {
        outcome(&mut self.command(arguments))
    }

    /// The JSON report, whose verdict the exit status must agree with.
    pub fn report(&self, arguments: &[&str]) -> Report {
        let Outcome {
            status,
            stdout,
            stderr,
        } = outcome(self.command(arguments).arg("--format=json"));
        let report: Report =
            serde_json::from_str(&stdout).unwrap_or_else(|error| panic!("{error}: {stderr}"));
        assert_eq!(status, i32::from(report.exit_status()));
        report
    }

    /// A short check of `m.mar`, which must be free of errors.
    pub fn check(&self, options: &[&str]) -> Case {
        let short: &[&str] = if options.contains(&"--trials") {
            &[]
        } else {
            &["--trials", "5000"]
        };
        let case = self
            .report(&[&["check", "m.mar"], short, options].concat())
            .cases
            .remove(0);
        assert_eq!(case.error, None);
        case
    }

    /// The layout of `m.mar`, which must be free of errors.
    pub fn layout(&self, options: &[&str]) -> Case {
        let case = self
            .report(&[&["layout", "m.mar"], options].concat())
            .cases
            .remove(0);
        assert_eq!(case.error, None);
        case
    }
}

pub fn outcome(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Outcome {
        status: output.status.code().unwrap(),
        stdout: text(output.stdout),
        stderr: text(output.stderr),
    }
}

/// Each finding as `kind symbol vax c`.
pub fn brief(findings: &[Finding]) -> Vec<String> {
    let brief = |finding: &Finding| {
        let values = [&finding.vax, &finding.c]
            .into_iter()
            .flatten()
            .map(|value| format!(" {value}"));
        format!(
            "{} {}{}",
            finding.kind,
            finding.symbol,
            values.collect::<String>()
        )
    };
    findings.iter().map(brief).collect()
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(text.contains(part), "`{part}` is not in:\n{text}");
}

/// Whether this machine can build a program so. Tests leave out the builds that it cannot.
pub fn can_build(compiler: &str, flags: &str) -> bool {
    let project = Project::new(&[(
        "empty.c",
        "#include <stdio.h>\nint main(void) { return 0; }",
    )]);
    let mut command = Command::new(compiler);
    command
        .args(flags.split_whitespace())
        .arg("empty.c")
        .current_dir(project.path());
    command.output().is_ok_and(|output| output.status.success())
}

/// Whether this machine has a program. A test that needs it is left out if not, except in CI.
pub fn has_tool(program: &str) -> bool {
    let found = Command::new(program).arg("--version").output().is_ok();
    assert!(
        found || std::env::var_os("VAXEQ_ALL_TOOLS").is_none(),
        "{program} is not installed"
    );
    found
}
