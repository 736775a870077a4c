//! Errors and warnings about source text, and how they are shown.

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::source::{Origin, Sources, Span};

/// How many of the innermost and outermost macro calls are shown around an error.
const CALLS_SHOWN: usize = 3;
/// The most bytes shown of a span, and of its line on either side.
const MAX_EXCERPT: u32 = 400;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Severity {
    /// From `.PRINT`.
    Note,
    Warning,
    Error,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(severity: Severity, span: Span, message: impl Into<String>) -> Self {
        Self {
            severity,
            message: message.into(),
            span,
            help: None,
        }
    }

    pub fn error(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Error, span, message)
    }

    pub fn warning(span: Span, message: impl Into<String>) -> Self {
        Self::new(Severity::Warning, span, message)
    }

    #[must_use]
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// The message, its source line with carets, and the macro calls that led there.
    pub fn render(&self, sources: &Sources) -> String {
        let level = match self.severity {
            Severity::Note => Level::NOTE,
            Severity::Warning => Level::WARNING,
            Severity::Error => Level::ERROR,
        };
        let mut chain = vec![self.span];
        let mut span = self.span;
        while let Origin::Expansion { call } = sources.origin(span) {
            span = *call;
            chain.push(span);
        }
        if chain.len() > 2 * CALLS_SHOWN {
            chain.drain(CALLS_SHOWN..chain.len() - CALLS_SHOWN);
        }
        let excerpts = chain.iter().rev().enumerate().map(|(depth, &span)| {
            let label = (depth + 1 < chain.len()).then_some("in the expansion of this");
            excerpt(sources, span, label)
        });
        let group = Group::with_title(level.primary_title(&self.message))
            .elements(excerpts)
            .elements(self.help.iter().map(|help| Level::HELP.message(help)));
        Renderer::plain().render(&[group])
    }
}

fn excerpt<'a>(
    sources: &'a Sources,
    span: Span,
    label: Option<&'a str>,
) -> Snippet<'a, annotate_snippets::Annotation<'a>> {
    let first_line = sources.lines(Span {
        end: span.start,
        ..span
    });
    let span = Span {
        end: span.end.min(first_line.end).min(span.start + MAX_EXCERPT),
        ..span
    };
    let lines = Span {
        start: first_line.start.max(span.start.saturating_sub(MAX_EXCERPT)),
        end: first_line.end.min(span.end + MAX_EXCERPT),
    };
    // Each part is decoded alone, so that the carets fall between characters.
    let mut text = sources
        .text(Span {
            end: span.start,
            ..lines
        })
        .into_owned();
    let start = text.len();
    text += &sources.text(span);
    let marked = start..text.len();
    text += &sources.text(Span {
        start: span.end,
        ..lines
    });
    let position = sources.position(span);
    let path = match sources.origin(span) {
        Origin::File { .. } => position.file,
        Origin::Expansion { .. } => "expansion",
    };
    Snippet::source(text)
        .path(path)
        .line_start(position.line as usize)
        .annotation(AnnotationKind::Primary.span(marked).label(label))
}

/// Diagnostics with the text that they point into. It displays as all of them, rendered.
#[derive(Clone, Debug)]
pub struct Report {
    pub sources: Sources,
    pub diagnostics: Vec<Diagnostic>,
}

/// Renders diagnostics one after another, with a blank line between.
pub fn render_all(diagnostics: &[Diagnostic], sources: &Sources) -> String {
    let rendered: Vec<_> = diagnostics
        .iter()
        .map(|each| each.render(sources))
        .collect();
    rendered.join("\n\n")
}

impl std::fmt::Display for Report {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&render_all(&self.diagnostics, &self.sources))
    }
}

impl std::error::Error for Report {}
