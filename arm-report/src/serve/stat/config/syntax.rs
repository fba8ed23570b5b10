//! One file of a Ganesha configuration. Of other blocks only the extent matters.

use super::tokens::{Token, Tokens};
use crate::serve::access::entry::{self, ENTRIES, Entry};
use crate::serve::endpoint::parse_port;

/// What is wrong, and where.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// From 1.
    pub line: usize,
    /// For a person.
    pub cause: String,
}

impl Fault {
    pub(super) fn new(line: usize, cause: impl Into<String>) -> Self {
        Self { line, cause: cause.into() }
    }
}

/// A `STAT_EXPORTER` block.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    /// `Port`.
    pub port: Option<u16>,
    /// `Access`, each entry after its line.
    pub access: Vec<(usize, Entry)>,
}

/// What matters at the top level of a file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Statement {
    /// `%include`
    Include(String),
    /// `%dir`
    Folder(String),
    /// `%url`
    Url,
    /// `STAT_EXPORTER { … }`
    Block(Block),
}

/// The statements of `text`, each after its line.
pub fn parse(text: &str) -> Result<Vec<(usize, Statement)>, Fault> {
    if let Some((before, _)) = text.split_once('\0') {
        let line = 1 + before.matches('\n').count();
        return Err(Fault::new(line, "a NUL byte: save the file as UTF-8 text, not UTF-16"));
    }
    let (mut tokens, mut statements) = (Tokens::new(text), Vec::new());
    loop {
        let name = match tokens.next()? {
            Token::End => return Ok(statements),
            Token::Mark(';') => continue,
            Token::Word(name) => name,
            other => return Err(unexpected(&tokens, "the name of a block", other)),
        };
        let line = tokens.line;
        let statement = match name.starts_with('%') {
            true => directive(name, &mut tokens)?,
            false => block(name, &mut tokens)?,
        };
        statements.extend(statement.map(|statement| (line, statement)));
    }
}

fn unexpected(tokens: &Tokens<'_>, expected: &str, found: Token<'_>) -> Fault {
    Fault::new(tokens.line, format!("expected {expected}, found {}", found.describe()))
}

fn expect(tokens: &mut Tokens<'_>, mark: char, after: &str) -> Result<(), Fault> {
    let line = tokens.line;
    match tokens.next()? {
        Token::Mark(found) if found == mark => Ok(()),
        other => {
            let expected = format!("`{mark}` after `{after:.40}`");
            Err(Fault { line, ..unexpected(tokens, &expected, other) })
        }
    }
}

fn directive(name: &str, tokens: &mut Tokens<'_>) -> Result<Option<Statement>, Fault> {
    let line = tokens.line;
    let argument = match tokens.next()? {
        Token::Word(text) | Token::Quoted(text) if tokens.line == line => text.to_owned(),
        _ => return Err(Fault::new(line, format!("expected a name after `{name:.40}`"))),
    };
    Ok(match &*name.to_ascii_lowercase() {
        "%include" => Some(Statement::Include(argument)),
        "%dir" => Some(Statement::Folder(argument)),
        "%url" => Some(Statement::Url),
        "%plugin" => None,
        _ => return Err(Fault::new(line, format!("unknown directive `{name:.40}`"))),
    })
}

fn block(name: &str, tokens: &mut Tokens<'_>) -> Result<Option<Statement>, Fault> {
    let unclosed = Fault::new(tokens.line, format!("the block `{name:.40}` is never closed"));
    expect(tokens, '{', name)?;
    if name.eq_ignore_ascii_case("STAT_EXPORTER") {
        return Ok(Some(Statement::Block(settings(tokens)?.ok_or(unclosed)?)));
    }
    let mut depth = 1_usize;
    while depth > 0 {
        match tokens.next()? {
            Token::Mark('{') => depth += 1,
            Token::Mark('}') => depth -= 1,
            Token::End => return Err(unclosed),
            _ => {}
        }
    }
    Ok(None)
}

/// `None` if the file ends first.
fn settings(tokens: &mut Tokens<'_>) -> Result<Option<Block>, Fault> {
    let (mut block, mut token) = (Block::default(), tokens.next()?);
    loop {
        let is_known = |key: &str| ["Access", "Port"].iter().any(|it| it.eq_ignore_ascii_case(key));
        token = match token {
            Token::End => return Ok(None),
            Token::Mark('}') => return Ok(Some(block)),
            Token::Mark(';') => tokens.next()?,
            Token::Word(key) if is_known(key) => values(key, tokens, &mut block)?,
            other => return Err(unexpected(tokens, "Access, Port or `}` in STAT_EXPORTER", other)),
        };
    }
}

/// Reads `= VALUE, VALUE`, and gives the token that ends it.
fn values<'a>(key: &str, tokens: &mut Tokens<'a>, block: &mut Block) -> Result<Token<'a>, Fault> {
    expect(tokens, '=', key)?;
    loop {
        let value = match tokens.next()? {
            Token::Word(value) | Token::Quoted(value) => value,
            other => return Err(unexpected(tokens, &format!("a value for {key}"), other)),
        };
        let line = tokens.line;
        set(block, key, value, line).map_err(|error| Fault::new(line, format!("{error:#}")))?;
        match tokens.next()? {
            Token::Mark(',') => {}
            end @ (Token::Mark(';' | '}') | Token::End) => return Ok(end),
            other => {
                let expected = format!("`;` after the value of {key}");
                return Err(Fault { line, ..unexpected(tokens, &expected, other) });
            }
        }
    }
}

fn set(block: &mut Block, key: &str, value: &str, line: usize) -> anyhow::Result<()> {
    if key.eq_ignore_ascii_case("Port") {
        anyhow::ensure!(block.port.replace(parse_port(value)?).is_none(), "a second Port");
    } else {
        block.access.extend(entry::parse_list(value)?.into_iter().map(|entry| (line, entry)));
        anyhow::ensure!(block.access.len() <= ENTRIES, "the list has more than {ENTRIES} entries");
    }
    Ok(())
}
