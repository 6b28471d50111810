//! `#name = ...` and `!name = ...`, and the spelling of text that uses them.

use std::ops::Range;

use graphfrost_base::{Result, err, limits};

use super::scanner::{continues_prefixed, string_len};
use super::{MlirParser, ParsedAttr, ParsedLocation, Ty};

pub struct Alias {
    meaning: AliasValue,
    span: Range<usize>,
    /// `span` without a location's `loc(` and `)`, which do not nest.
    inner: Range<usize>,
    /// How deeply it nests, and how long it is, with the aliases in it written out.
    depth: usize,
    len: usize,
}

#[derive(Clone)]
pub enum AliasValue {
    Type(Ty),
    Attribute(ParsedAttr),
    Location(ParsedLocation),
}

impl<'s> MlirParser<'s> {
    pub(super) fn define_alias(&mut self) -> Result<()> {
        let (at, sigil) = (self.at, self.peek());
        let name = self.prefixed(sigil, "an alias")?;
        if name.contains('.') {
            let error =
                err!(Invalid, "{name} cannot be an alias: a name with a dot is a dialect's");
            return Err(self.blame(at, error));
        }
        self.expect("=")?;
        if sigil == b'!' {
            self.eat_word("type");
        }
        let (start, allowance) = (self.at, self.allowance.get());
        self.deepest = 0;
        let mut inner = None;
        let meaning = match sigil {
            b'!' => AliasValue::Type(self.ty()?),
            _ if self.eat_word("loc") => {
                let (open, origin) = (self.at, self.enclosed_origin()?);
                inner = Some(open + 1..self.last_end - 1);
                AliasValue::Location(origin)
            }
            _ => AliasValue::Attribute(self.attribute()?.value),
        };
        let span = start..self.last_end;
        let len = span.len() + (allowance - self.allowance.get());
        let inner = inner.unwrap_or(span.clone());
        match self.aliases.insert(name, Alias { meaning, span, inner, depth: self.deepest, len }) {
            Some(_) => Err(self.blame(at, err!(Damaged, "the alias {name} is defined twice"))),
            None => Ok(()),
        }
    }

    /// Whether `name`, which ends at `end`, is an alias and not a dialect's attribute or type.
    pub(super) fn is_alias(&self, name: &str, end: usize) -> bool {
        !name.contains('.') && self.source.get(end) != Some(&b'<')
    }

    /// The meaning of a type or attribute alias, which is used at `at`.
    pub(super) fn expand(&mut self, name: &str, at: usize) -> Result<AliasValue> {
        let &Alias { depth, len, .. } = self.alias(name, at)?;
        self.reach(depth)?;
        self.charge(len)?;
        self.meaning(name, at).cloned()
    }

    pub(super) fn meaning(&self, name: &str, at: usize) -> Result<&AliasValue> {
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
        // The parentheses that are open since a `loc`.
        let mut in_location = 0;
        while let Some(Range { start, end }) = pending.pop() {
            let rest = &self.source[start..end];
            let run = |skip, test: fn(u8) -> bool| {
                skip + rest.iter().skip(skip).take_while(|&&byte| test(byte)).count()
            };
            let len = match rest {
                [] => continue,
                [b'"', ..] => string_len(rest).unwrap_or(rest.len()),
                [b'/', b'/', ..] => run(2, |byte| !matches!(byte, b'\n' | b'\r')),
                [b'#' | b'!', ..] => run(1, continues_prefixed),
                _ => 1,
            };
            pending.push(start + len..end);
            let token = &rest[..len];
            match token {
                b"(" if in_location > 0 || spelled.trim_end().ends_with("loc") => in_location += 1,
                b")" if in_location > 0 => in_location -= 1,
                _ => {}
            }
            let name = str::from_utf8(token).ok().filter(|name| self.is_alias(name, start + len));
            match name.and_then(|name| self.aliases.get(name)) {
                Some(alias) if alias.span.end <= start => {
                    self.charge(alias.span.len())?;
                    pending.push(if in_location > 0 { &alias.inner } else { &alias.span }.clone());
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
