//! A configuration's text as words, strings and marks, without its comments.

use super::syntax::Fault;

const MARKS: [char; 5] = ['{', '}', '=', ';', ','];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    Word(&'a str),
    /// What is between the quotes. No value that is read here has a use for escapes.
    Quoted(&'a str),
    Mark(char),
    End,
}

impl Token<'_> {
    /// For a message.
    pub(super) fn describe(self) -> String {
        match self {
            Self::Word(text) | Self::Quoted(text) => format!("`{text:.40}`"),
            Self::Mark(mark) => format!("`{mark}`"),
            Self::End => "the end of the file".to_owned(),
        }
    }
}

pub(super) struct Tokens<'a> {
    rest: &'a str,
    /// The line on which `rest` begins.
    rest_line: usize,
    /// The line on which the latest token began.
    pub(super) line: usize,
}

impl<'a> Tokens<'a> {
    pub(super) fn new(text: &'a str) -> Self {
        Self { rest: text, rest_line: 1, line: 1 }
    }

    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        self.rest = rest;
        self.rest_line += taken.matches('\n').count();
        taken
    }

    fn take_until(&mut self, is_end: impl FnMut(char) -> bool) -> &'a str {
        self.take(self.rest.find(is_end).unwrap_or(self.rest.len()))
    }

    pub(super) fn next(&mut self) -> Result<Token<'a>, Fault> {
        let is_blank = |it: char| it.is_whitespace() || it == '\u{feff}';
        self.take_until(|it| !is_blank(it));
        while self.rest.starts_with('#') {
            self.take_until(|it| matches!(it, '\n' | '\r'));
            self.take_until(|it| !is_blank(it));
        }
        let Some(first) = self.rest.chars().next() else { return Ok(Token::End) };
        self.line = self.rest_line;
        if MARKS.contains(&first) {
            self.take(1);
            return Ok(Token::Mark(first));
        }
        if !matches!(first, '"' | '\'') {
            // The comma in node[1,3] separates nothing.
            let mut in_brackets = false;
            return Ok(Token::Word(self.take_until(|it| {
                in_brackets = it == '[' || in_brackets && it != ']';
                let is_mark = MARKS.contains(&it) && !(in_brackets && it == ',');
                is_mark || is_blank(it) || matches!(it, '#' | '"')
            })));
        }
        self.take(1);
        let mut is_escaped = false;
        let text = self.take_until(|it| {
            let is_end = it == first && !is_escaped;
            is_escaped = first == '"' && it == '\\' && !is_escaped;
            is_end
        });
        if self.rest.is_empty() {
            return Err(Fault::new(self.line, format!("this {first} is never closed")));
        }
        self.take(1);
        Ok(Token::Quoted(text))
    }
}
