//! Finds the C compiler and makes its commands.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use anyhow::{Context, Result, bail};

use super::runtime::Runtime;
use crate::cleanup::{Process, Scratch};
use crate::memo::Memo;

const TARGET: &str = env!("VAXEQ_TARGET");

/// The user's choice of compiler.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct CompilerOptions {
    /// The program and any leading arguments; empty for `$CC`, or else `cc`.
    pub cc: Vec<String>,
    /// Flags that follow the base flags and `$CFLAGS`.
    pub flags: Vec<String>,
    /// Build with the address and undefined-behaviour sanitizers.
    pub sanitize: bool,
    /// The command that runs what a cross compiler builds; empty to run it directly.
    pub runner: Vec<String>,
}

/// A C compiler that is known to work, with the flags that every one of its runs gets.
#[derive(Debug)]
pub struct Compiler {
    pub program: PathBuf,
    pub flags: Vec<String>,
    /// Such as `gcc 12.2.0`.
    pub version: String,
    /// In bytes.
    pub pointer_size: u32,
    pub options: CompilerOptions,
    /// Where it looks for `<headers>`.
    pub search_path: Vec<PathBuf>,
    /// Its predefined macros, search path and inner commands, as it printed them.
    pub description: String,
    /// The objects of our own that it has built for all cases, by name.
    pub shared: Memo<&'static str, PathBuf>,
    pub(super) runtime: Runtime,
    /// Holds the compiler's own temporary files, which it leaves behind when it is killed.
    scratch: Scratch,
}

/// A compiler run that did not succeed.
#[derive(Debug, thiserror::Error)]
#[error("{}", .messages.trim_end())]
pub struct Failure {
    pub messages: String,
}

impl Compiler {
    pub fn find(options: &CompilerOptions) -> Result<Self> {
        let scratch = Scratch::new().context("cannot make a scratch folder")?;
        let (program, mut flags) = base_command(&options.cc, scratch.path())?;
        flags.extend(options.flags.iter().cloned());
        if options.sanitize {
            flags.push("-fsanitize=address,undefined".into());
            flags.push("-fno-sanitize-recover=all".into());
        }
        let mut compiler = Self {
            program,
            flags,
            version: String::new(),
            pointer_size: 0,
            search_path: Vec::new(),
            description: String::new(),
            options: options.clone(),
            shared: Memo::default(),
            runtime: Runtime::unpack(scratch.path())?,
            scratch,
        };
        compiler.identify()?;
        Ok(compiler)
    }

    /// The compiler with its flags, for compiling or linking. Give it to [`Compiler::run`].
    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.args(&self.flags).env("TMPDIR", self.scratch.path());
        // Its messages are read, so they must not be translated.
        command.env("LC_ALL", "C");
        command
    }

    /// Runs a compiler command, and gives its standard output.
    pub fn run(&self, command: &mut Command) -> Result<String, Failure> {
        Ok(String::from_utf8_lossy(&self.output(command)?.stdout).into_owned())
    }

    fn output(&self, command: &mut Command) -> Result<Output, Failure> {
        let program = self.program.display();
        let output = Process::output(command).map_err(|error| Failure {
            messages: format!(
                "cannot run `{program}`: {error}; install a C compiler, or name one with --cc"
            ),
        })?;
        if output.status.success() {
            return Ok(output);
        }
        let messages = match String::from_utf8_lossy(&output.stderr).trim() {
            "" => format!("`{program}` ended with {}", output.status),
            messages => messages.to_owned(),
        };
        Err(Failure { messages })
    }

    /// A command that runs a program which this compiler linked.
    pub fn execute(&self, program: &Path) -> Command {
        let Some((runner, arguments)) = self.options.runner.split_first() else {
            return Command::new(program);
        };
        let mut command = Command::new(runner);
        command.args(arguments).arg(program);
        command
    }

    /// What to say when such a command does not start.
    pub fn cannot_execute(&self) -> String {
        match self.options.runner.first() {
            Some(runner) => format!("cannot start the runner `{runner}`"),
            None => "cannot run the compiled C; if it is for another kind of machine, name a `runner` such as qemu-aarch64".into(),
        }
    }

    pub fn scratch(&self) -> &Path {
        self.scratch.path()
    }

    /// The macros that its flags define.
    pub(super) fn defined_macros(&self) -> impl Iterator<Item = &str> {
        let definitions = self.flags.iter().enumerate().filter_map(|(index, flag)| {
            match flag.strip_prefix("-D")? {
                "" => self.flags.get(index + 1).map(String::as_str),
                definition => Some(definition),
            }
        });
        definitions.filter_map(|definition| definition.split('=').next())
    }

    /// Asks the compiler what it is and what it builds for, which also tries the flags.
    fn identify(&mut self) -> Result<()> {
        let ask = |flag| {
            self.output(
                self.command()
                    .args([flag, "-w", "-dM", "-E", "-x", "c", "-"]),
            )
        };
        // With -v, the cause of a failure would be lost among all else that it prints.
        let output = ask("-v")
            .map_err(|noisy| ask("-w").err().unwrap_or(noisy))
            .context("the C compiler does not work")?;
        let [macros, search] =
            [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        self.search_path = search
            .lines()
            .skip_while(|line| !line.ends_with("search starts here:"))
            .take_while(|&line| line != "End of search list.")
            .filter_map(|line| line.strip_prefix(' '))
            .map(PathBuf::from)
            .collect();
        self.description = format!("{macros}{search}");
        let value = |name: &str| {
            let definition = format!("#define {name} ");
            macros
                .lines()
                .find_map(|line| line.strip_prefix(&definition))
        };
        let (Some(version), Some(pointer_size)) =
            (value("__VERSION__"), value("__SIZEOF_POINTER__"))
        else {
            bail!(
                "`{}` does not answer as gcc or clang would",
                self.program.display()
            );
        };
        if value("__BYTE_ORDER__") != Some("__ORDER_LITTLE_ENDIAN__") {
            bail!(
                "`{}` builds for a big-endian machine, which vaxeq cannot check",
                self.program.display()
            );
        }
        self.version = match value("__clang_version__") {
            Some(version) => format!("clang {}", version.trim_matches(['"', ' '])),
            None => format!("gcc {}", version.trim_matches('"')),
        };
        self.pointer_size = pointer_size.parse()?;
        Ok(())
    }
}

/// The program and base flags that `cc` chooses, with `$CFLAGS`.
fn base_command(cc: &[String], scratch: &Path) -> Result<(PathBuf, Vec<String>)> {
    let mut build = cc::Build::new();
    build
        .target(TARGET)
        .host(TARGET)
        .opt_level(0)
        .debug(false)
        .pic(false)
        .warnings(false)
        .out_dir(scratch)
        .cargo_metadata(false)
        .cargo_warnings(false);
    if let Some(program) = cc.first() {
        build.compiler(program);
    }
    let command = build
        .try_get_compiler()
        .context("cannot find a C compiler")?
        .to_command();
    let base = command
        .get_args()
        .map(|flag| flag.to_string_lossy().into_owned());
    // `cc` aims at the machine that vaxeq was built for; a cross compiler knows its own target.
    let given = std::env::var("CFLAGS").unwrap_or_default();
    let names_target =
        |flag: &str| flag == "-m64" || flag.starts_with("--target=") || flag.starts_with("-march=");
    let base = base.filter(|flag| !names_target(flag) || given.contains(flag.as_str()));
    let flags = cc.iter().skip(1).cloned().chain(base).collect();
    Ok((command.get_program().into(), flags))
}

/// The program and its flags, as a shell would take them.
impl std::fmt::Display for Compiler {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let program = self.program.to_string_lossy();
        let words = std::iter::once(&*program).chain(self.flags.iter().map(String::as_str));
        f.write_str(&shlex::try_join(words).map_err(|_| std::fmt::Error)?)
    }
}
