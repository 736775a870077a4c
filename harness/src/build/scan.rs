//! Finds names in C text that are worth asking the compiler about. Nothing here is trusted.

use rustc_hash::{FxHashMap, FxHashSet};

#[derive(Debug, Default)]
pub struct Names {
    /// Every identifier outside comments, strings and directives.
    pub identifiers: FxHashSet<String>,
    /// Every identifier inside a directive.
    pub in_directives: FxHashSet<String>,
    /// The macros whose text could be an expression, each with its line.
    pub macros: Vec<(String, u32)>,
    /// Each macro, or name before `=`, with an identifier in the text that gives its value.
    pub uses: Vec<(String, String)>,
}

impl Names {
    fn define(&mut self, name: &[u8], value: &[&[u8]]) {
        self.uses
            .extend(identifiers(value).map(|used| (text_of(name), used)));
    }

    fn add_assignments(&mut self, tokens: &[&[u8]]) {
        for clause in tokens.split(|token| matches!(*token, b"," | b";")) {
            if let Some(at) = clause.iter().position(|&token| token == b"=")
                && let Some(name) = clause[..at].iter().rfind(|&&token| token != b" ")
            {
                self.define(name, &clause[at..]);
            }
        }
    }
}

/// The names whose values come, by way of `uses`, from the size of a type or the offset of a member.
pub fn measures(uses: &[(String, String)]) -> FxHashSet<String> {
    let mut users: FxHashMap<&str, Vec<&str>> = FxHashMap::default();
    for (name, used) in uses {
        users.entry(used).or_default().push(name);
    }
    let mut pending = vec!["sizeof", "offsetof", "__builtin_offsetof"];
    let mut measures = FxHashSet::default();
    while let Some(name) = pending.pop() {
        pending.extend(users.remove(name).into_iter().flatten());
        measures.insert(name.to_owned());
    }
    measures
}

fn identifiers(tokens: &[&[u8]]) -> impl Iterator<Item = String> {
    let is_identifier = |token: &&&[u8]| is_word(token[0]) && !token[0].is_ascii_digit();
    tokens
        .iter()
        .filter(is_identifier)
        .map(|token| text_of(token))
}

fn text_of(token: &[u8]) -> String {
    String::from_utf8_lossy(token).into_owned()
}

pub fn scan(text: &[u8]) -> Names {
    let mut names = Names::default();
    let mut lexer = Lexer { text, line: 1 };
    while !lexer.text.is_empty() {
        let (line, tokens) = lexer.logical_line();
        match without_leading_blanks(&tokens).as_slice() {
            [b"#", b"define", name, rest @ ..] => {
                names.define(name, rest);
                if let [b" ", body @ ..] = rest
                    && could_be_expression(body)
                {
                    names.macros.push((text_of(name), line));
                }
            }
            _ => names.add_assignments(&tokens),
        }
        let is_directive = tokens
            .iter()
            .find(|&&token| token != b" ")
            .is_some_and(|&token| token == b"#");
        let set = if is_directive {
            &mut names.in_directives
        } else {
            &mut names.identifiers
        };
        set.extend(identifiers(&tokens));
    }
    names
}

/// Drops the blanks before each of the first three tokens. The one after a macro's name matters.
fn without_leading_blanks<'a>(tokens: &[&'a [u8]]) -> Vec<&'a [u8]> {
    let mut kept = Vec::new();
    for &token in tokens {
        if token != b" " || kept.len() >= 3 {
            kept.push(token);
        }
    }
    kept
}

/// Text that is unbalanced would make the compiler blame the probes after it too.
fn could_be_expression(body: &[&[u8]]) -> bool {
    let count = |wanted: &[u8]| body.iter().filter(|&&token| token == wanted).count();
    let balanced = [(b"(", b")"), (b"[", b"]"), (b"{", b"}")]
        .iter()
        .all(|(open, close)| count(*open) == count(*close));
    balanced && count(b" ") < body.len() && (count(b";") == 0 || count(b"{") > 0)
}

fn is_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte == b'$'
}

struct Lexer<'a> {
    text: &'a [u8],
    line: u32,
}

impl<'a> Lexer<'a> {
    /// The first line's number, and the tokens up to a line end that is not continued.
    /// White space and comments are each one blank.
    fn logical_line(&mut self) -> (u32, Vec<&'a [u8]>) {
        let (first, mut tokens) = (self.line, Vec::new());
        loop {
            let (length, blank) = match self.text {
                [] => break,
                [b'\r', b'\n', ..] => (1, true),
                [b'\n' | b'\r', ..] => {
                    self.text = &self.text[1..];
                    self.line += 1;
                    break;
                }
                [b'\\', b'\n', ..] => (2, true),
                [b'\\', b'\r', b'\n', ..] => (3, true),
                [b'/', b'*', rest @ ..] => (
                    rest.windows(2)
                        .position(|end| end == b"*/")
                        .map_or(rest.len() + 2, |at| at + 4),
                    true,
                ),
                [b'/', b'/', ..] => (self.span(|byte| byte != b'\n' && byte != b'\r'), true),
                [quote @ (b'"' | b'\''), ..] => (self.quoted(*quote), false),
                [byte, ..] if is_word(*byte) => (self.span(is_word), false),
                [byte, ..] => (1, !byte.is_ascii_graphic()),
            };
            let (token, rest) = self.text.split_at(length);
            self.text = rest;
            self.line += token.iter().filter(|&&byte| byte == b'\n').count() as u32;
            tokens.push(if blank { b" " } else { token });
        }
        (first, tokens)
    }

    fn span(&self, within: impl Fn(u8) -> bool) -> usize {
        self.text.iter().take_while(|&&byte| within(byte)).count()
    }

    /// The length of a literal, which ends with its line if it is not closed.
    fn quoted(&self, quote: u8) -> usize {
        let mut at = 1;
        while let Some(&byte) = self.text.get(at) {
            match byte {
                b'\n' | b'\r' => return at,
                b'\\' => at += 2,
                _ if byte == quote => return at + 1,
                _ => at += 1,
            }
        }
        self.text.len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_macros_that_could_be_numbers_are_listed() {
        let names = scan(
            b"\xEF\xBB\xBF#define A 1\r\n  # define SS$_B \\\r\n (2)\n#define F(x) x\n#define EMPTY \n\
              /* #define GONE 1\n*/\n#define BEGIN {\n#define Z/**/3",
        );
        assert_eq!(
            names.macros,
            [("A".into(), 1), ("SS$_B".into(), 2), ("Z".into(), 9)]
        );
    }

    #[test]
    fn comments_and_strings_hold_no_identifiers() {
        let names = scan(b"char *a = \"b\\\" c\"; // d\n/* e */ char f = '\"', g = 0x1F;");
        let mut found: Vec<_> = names.identifiers.into_iter().collect();
        found.sort();
        assert_eq!(found, ["a", "char", "f", "g"]);
    }
}
