//! `vaxeq completions` and `vaxeq man`, both made from the definition of the command line.

use std::process::ExitCode;

use anyhow::Result;
use clap::Command;
use clap_mangen::Man;

use super::print;

#[derive(Debug, clap::Args)]
pub struct CompletionsArgs {
    shell: clap_complete::Shell,
}

pub fn completions(args: &CompletionsArgs, mut command: Command) -> Result<ExitCode> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "vaxeq", &mut script);
    print(&String::from_utf8(script)?)?;
    Ok(ExitCode::SUCCESS)
}

/// One page, with a section for each subcommand.
pub fn man(command: Command) -> Result<ExitCode> {
    let mut command = command.disable_help_subcommand(true);
    command.build();
    let mut page = Vec::new();
    let whole = Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    whole.render_description_section(&mut page)?;
    let mut page = String::from_utf8(page)?;
    for subcommand in command.get_subcommands() {
        let (part, mut section) = (Man::new(subcommand.clone()), Vec::new());
        part.render_synopsis_section(&mut section)?;
        part.render_description_section(&mut section)?;
        part.render_options_section(&mut section)?;
        let heading = format!(".SH \"VAXEQ {}\"", subcommand.get_name().to_uppercase());
        page += &String::from_utf8(section)?
            .replace(".SH SYNOPSIS", &heading)
            .replace(".SH DESCRIPTION", ".PP")
            .replace(".SH OPTIONS\n", "");
    }
    print(&page)?;
    Ok(ExitCode::SUCCESS)
}
