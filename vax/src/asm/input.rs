//! Feeds the first pass its lines, from a stack of files and expansions.

use std::rc::Rc;

use super::assembler::Assembler;
use super::cursor::Cursor;
use super::limits::{MAX_FILE_SIZE, MAX_MACRO_DEPTH, Resource};
use super::macros::Repeats;
use super::{File, Parsed};
use crate::diagnostic::Diagnostic;
use crate::source::{self, Origin, Span};

/// A file or expansion, and how far it has been read.
pub(super) struct Frame {
    pub text: Rc<[u8]>,
    /// Where the text lies in the assembly's sources.
    pub span: Span,
    pub at: usize,
    /// The statement of the innermost macro call.
    pub call: Option<usize>,
    /// How many positional arguments that call has.
    pub argument_count: Option<usize>,
    /// What is to be read after this text.
    pub repeats: Repeats,
    /// How many conditional blocks were open at the start.
    pub outer_conditionals: usize,
    /// Whether `.MEXIT` has ended it.
    pub exited: bool,
}

impl Assembler<'_> {
    /// Reads the libraries and then the module.
    pub fn read(&mut self, name: &str, bytes: &[u8], libraries: &[File]) {
        for library in libraries {
            match self.macros.add_library(library) {
                Ok(true) => {
                    self.read_file(&library.name, &library.bytes);
                }
                Ok(false) => {}
                Err(message) => self.refuse_file(&library.name, message),
            }
        }
        let Some(end) = self.read_file(name, bytes) else {
            return;
        };
        if !self.ended {
            self.report(Diagnostic::warning(end, "the file ends without .END"));
        }
    }

    /// Assembles a file, and returns where it ends.
    fn read_file(&mut self, name: &str, bytes: &[u8]) -> Option<Span> {
        if bytes.len() > MAX_FILE_SIZE {
            let limit = MAX_FILE_SIZE >> 20;
            self.refuse_file(name, format!("the file exceeds the limit of {limit} MiB"));
            return None;
        }
        let text = source::clean(bytes);
        if let Some(kind) = source::foreign_format(&text) {
            self.refuse_file(name, format!("this is {kind}, not MACRO source"));
            return None;
        }
        let span = self.sources.add_file(name, &text);
        self.ended = false;
        self.push_frame(text.into(), span, Repeats::None);
        while !self.ended && !self.abandoned && !self.frames.is_empty() {
            if let Err(error) = self.step() {
                self.report(error);
            }
        }
        self.frames.clear();
        if let Some(unclosed) = self.conditionals.close_all() {
            self.report(unclosed);
        }
        Some(Span {
            start: span.end - 1,
            end: span.end - 1,
        })
    }

    fn refuse_file(&mut self, name: &str, message: String) {
        let start = self.sources.add_file(name, b"\n").start;
        self.abandon(Diagnostic::error(
            Span { start, end: start },
            format!("{name}: {message}"),
        ));
    }

    /// Deals with the next line of the innermost frame, or with its end.
    fn step(&mut self) -> Parsed<()> {
        let depth = self.frames.len() - 1;
        let frame = &self.frames[depth];
        if frame.exited || frame.at >= frame.text.len() {
            return self.end_frame();
        }
        let text = Rc::clone(&frame.text);
        let mut cursor = Cursor::new(&text, frame.span.start, frame.at);
        if depth > 0 {
            self.spend(Resource::Lines, 1, cursor.span_from(cursor.at))?;
        }
        if self.conditionals.is_skipping() {
            self.conditionals.skip_line(&mut cursor);
        } else if depth > 0
            && let Some((line, span)) = self.apply_string_operators(&text, &mut cursor)?
        {
            let mut rewritten = Cursor::new(&line, span.start, 0);
            self.statement(&mut rewritten);
            // A final hyphen that closed a string only seemed to continue the line.
            cursor.back_up(memchr::memchr_iter(b'\n', &line[rewritten.at..]).count());
        } else {
            self.statement(&mut cursor);
        }
        let block = self.open_block.take();
        let closed = block.map_or(Ok(()), |block| self.close_block(block, &text, &mut cursor));
        self.frames[depth].at = cursor.at;
        closed
    }

    fn end_frame(&mut self) -> Parsed<()> {
        match self.frames.pop() {
            Some(frame) if frame.exited => {
                self.conditionals.close_to(frame.outer_conditionals);
                Ok(())
            }
            Some(frame) => self.repeat(frame),
            None => Ok(()),
        }
    }

    /// Records text that the statement at `call` expanded to.
    pub fn add_expansion(&mut self, text: &[u8], call: Span) -> Parsed<Span> {
        if self.frames.len() > MAX_MACRO_DEPTH {
            let message = format!("macros nest deeper than the limit of {MAX_MACRO_DEPTH}");
            let help = "a macro that calls itself needs a condition that stops it";
            return Err(self.abandon(Diagnostic::error(call, message).with_help(help)));
        }
        Ok(self.sources.add(Origin::Expansion { call }, text))
    }

    /// Makes `text` the next to be read, inside the current macro call.
    pub fn push_frame(&mut self, text: Rc<[u8]>, span: Span, repeats: Repeats) -> &mut Frame {
        let outer = self.frames.last();
        self.frames.push_mut(Frame {
            text,
            span,
            at: 0,
            call: outer.and_then(|frame| frame.call),
            argument_count: outer.and_then(|frame| frame.argument_count),
            repeats,
            outer_conditionals: self.conditionals.depth(),
            exited: false,
        })
    }
}
