//! `#name = ...` and `!name = ...`, and the spelling of text that uses them.

use std::ops::Range;

use graphfrost_base::{Result, err, limits};

use super::scanner::string_len;
use super::{Origin, Parser, Ty, Value};
use crate::spelling::continues_identifier;

pub struct Alias {
    meaning: Meaning,
    span: Range<usize>,
    /// How deeply it nests, and how long it is, with the aliases in it written out.
    depth: usize,
    len: usize,
}

#[derive(Clone)]
pub enum Meaning {
    Type(Ty),
    Attribute(Value),
    Location(Origin),
}

impl<'s> Parser<'s> {
    pub(super) fn define_alias(&mut self) -> Result<()> {
        let (at, sigil) = (self.at, self.peek());
        let name = self.prefixed(sigil, "an alias")?;
        self.expect("=")?;
        if sigil == b'!' {
            self.eat_word("type");
        }
        let (start, allowance) = (self.at, self.allowance.get());
        self.deepest = 0;
        let meaning = match sigil {
            b'!' => Meaning::Type(self.ty()?),
            _ if self.eat_word("loc") => Meaning::Location(self.enclosed_origin()?),
            _ => Meaning::Attribute(self.attribute()?.value),
        };
        let span = start..self.last_end;
        let len = span.len() + (allowance - self.allowance.get());
        match self.aliases.insert(name, Alias { meaning, span, depth: self.deepest, len }) {
            Some(_) => Err(self.blame(at, err!(Damaged, "the alias {name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// The meaning of a type or attribute alias, which is used at `at`.
    pub(super) fn expand(&mut self, name: &str, at: usize) -> Result<Meaning> {
        let &Alias { depth, len, .. } = self.alias(name, at)?;
        self.reach(depth)?;
        self.charge(len)?;
        self.meaning(name, at).cloned()
    }

    pub(super) fn meaning(&self, name: &str, at: usize) -> Result<&Meaning> {
        Ok(&self.alias(name, at)?.meaning)
    }

    fn alias(&self, name: &str, at: usize) -> Result<&Alias> {
        let undefined = || self.blame(at, err!(Damaged, "the alias {name} is not defined"));
        self.aliases.get(name).ok_or_else(undefined)
    }

    /// Accounts for `bytes` that a few characters stand for.
    pub(super) fn charge(&self, bytes: usize) -> Result<()> {
        let left = self.allowance.get().checked_sub(bytes).ok_or_else(|| {
            let times = limits::ALIAS_GROWTH;
            let error =
                err!(Limit, "the text is too large: it stands for over {times} times its size");
            self.blame(self.last_end, error)
        })?;
        self.allowance.set(left);
        Ok(())
    }

    /// The text of `span` on one line, with its aliases written out and nothing but ASCII in it.
    pub fn spelling(&self, span: Range<usize>) -> Result<String> {
        let (mut spelled, mut pending) = (String::new(), vec![span]);
        while let Some(Range { start, end }) = pending.pop() {
            let rest = &self.source[start..end];
            let run = |skip, test: fn(u8) -> bool| {
                skip + rest.iter().skip(skip).take_while(|&&byte| test(byte)).count()
            };
            let len = match rest {
                [] => continue,
                [b'"', ..] => string_len(rest).unwrap_or(rest.len()),
                [b'/', b'/', ..] => run(2, |byte| !matches!(byte, b'\n' | b'\r')),
                [b'#' | b'!', ..] => run(1, continues_identifier),
                _ => 1,
            };
            pending.push(start + len..end);
            let token = &rest[..len];
            match str::from_utf8(token).ok().and_then(|name| self.aliases.get(name)) {
                Some(alias) if alias.span.end <= start => {
                    self.charge(alias.span.len())?;
                    pending.push(alias.span.clone());
                }
                _ => push_token(token, &mut spelled),
            }
        }
        Ok(spelled)
    }
}

fn push_token(token: &[u8], spelled: &mut String) {
    if token.starts_with(b"//") || token[0].is_ascii_whitespace() {
        if !spelled.ends_with(' ') {
            spelled.push(' ');
        }
        return;
    }
    for &byte in token {
        match byte {
            b' '..=b'~' => spelled.push(byte.into()),
            _ => spelled.push_str(&format!("\\{byte:02X}")),
        }
    }
}
