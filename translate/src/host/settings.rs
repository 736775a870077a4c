//! A routine's `arguments` in `vaxeq.toml`: reads those that are given, and writes those to ask for.

use std::cell::RefCell;

use vaxeq_vax::object::Module;

use super::Question;
use super::signature::{Kind, inferred};
use super::trace::Input;
use super::usage::{Doubt, Usage};
use crate::arguments::{Expression, Form, Invalid, float_word, input, split_entry};

/// An entry of `arguments`, which is no use to a wrapper if it names a parameter of the port.
pub struct Entry<'a> {
    pub input: Input,
    pub text: &'a str,
    pub form: Result<Form, Doubt>,
}

/// What an entry that names no place is about, if it follows one about the argument list.
fn place_after(input: Input, is_wide: bool) -> Option<Input> {
    let last = if is_wide { input.next() } else { input };
    matches!(input, Input::Argument(_)).then(|| last.next())
}

pub fn entries<'a>(
    texts: &'a [String],
    module: &Module,
    usage: &Usage,
) -> Result<Vec<Entry<'a>>, Invalid> {
    let mut entries: Vec<Entry> = Vec::new();
    let mut next = Input::Argument(0);
    for text in texts {
        let (place, words) = split_entry(text)?;
        let input = place.as_ref().and_then(Input::of).unwrap_or(next);
        let is_inferred_wide =
            || matches!(inferred(usage.inputs.get(&input)), Ok(kind) if kind.is_wide());
        let is_wide = Form::is_wide(words) || (words.is_empty() && is_inferred_wide());
        next = place_after(input, is_wide).unwrap_or(next);
        if entries.iter().any(|entry| entry.input == input)
            || matches!(input, Input::Argument(255..))
        {
            return Err(Invalid::new(format!(
                "`{text}` is one too many for {input}"
            )));
        }
        entries.push(Entry {
            input,
            text,
            form: form(words, module)?,
        });
    }
    Ok(entries)
}

fn form(words: &str, module: &Module) -> Result<Result<Form, Doubt>, Invalid> {
    let stranger = RefCell::new(None);
    let form = Form::parse(words, &|name| {
        let equate = || module.symbol(&name.to_ascii_uppercase())?.number();
        input(name)
            .or_else(|| equate().map(|value| Expression::Number(value.into())))
            .or_else(|| {
                stranger.replace(Some(name.to_owned()));
                Some(Expression::Number(0))
            })
    })?;
    Ok(stranger.into_inner().map_or(Ok(form), |name| {
        let reason =
            format!("has a length with `{name}` in it, which is not argN, a register or an equate");
        Err(Doubt {
            reason,
            form: "buffer(?)".to_owned(),
        })
    }))
}

pub fn question(
    kinds: &[(Input, Result<Kind, Doubt>)],
    entries: &[Entry],
    lost: Option<&String>,
    needs_result: bool,
) -> Question {
    let doubts = kinds.iter().filter_map(|(input, kind)| {
        let doubt = kind
            .as_ref()
            .err()
            .filter(|doubt| !doubt.reason.is_empty())?;
        Some(format!("{input} {}", doubt.reason))
    });
    let unlisted = lost.map(|lost| format!("all of its arguments must be listed, because {lost}"));
    let mut reasons: Vec<String> = unlisted.into_iter().chain(doubts).collect();
    let arguments = (!reasons.is_empty()).then(|| arguments(kinds, entries));
    if needs_result {
        let reason = "its result may be floating point, of a type that the code does not settle";
        reasons.push(reason.to_owned());
    }
    Question {
        reasons,
        arguments,
        needs_result,
        ..Question::default()
    }
}

/// The entries that the user has given and that will do, and `?` for what is in doubt.
fn arguments(kinds: &[(Input, Result<Kind, Doubt>)], entries: &[Entry]) -> Vec<String> {
    let (mut arguments, mut next) = (Vec::new(), Input::Argument(0));
    for &(input, ref kind) in kinds {
        let words = match kind {
            Err(doubt) => &doubt.form,
            Ok(Kind::Float(data)) => float_word(*data).unwrap_or_default(),
            Ok(_) => "",
        };
        let given = entries.iter().find(|entry| entry.input == input);
        arguments.push(match given.filter(|_| kind.is_ok()) {
            Some(entry) => entry.text.to_owned(),
            None if input == next => words.to_owned(),
            None if words.is_empty() => input.to_string(),
            None => format!("{input}: {words}"),
        });
        next = place_after(input, kind.as_ref().is_ok_and(Kind::is_wide)).unwrap_or(next);
    }
    arguments
}
