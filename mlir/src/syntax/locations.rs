//! `loc(...)`, reduced to the two things that it can tell: a node's name and its Python stack.

use std::sync::Arc;

use graphfrost_base::{Result, err, limits};
use graphfrost_ir::{Frame, Name};

use super::MlirParser;
use super::aliases::AliasValue;

#[derive(Clone, Default)]
pub struct ParsedLocation {
    pub name: Option<Name>,
    /// Innermost first, and no more than [`limits::NESTING`] frames.
    pub stack: Arc<[Frame]>,
}

#[derive(Clone, Default)]
pub enum Loc<'s> {
    #[default]
    Unknown,
    Inline(ParsedLocation),
    /// An alias, which may be defined further down, and where it is used.
    Alias(&'s str, usize),
}

impl ParsedLocation {
    /// The frames, where a name is that of the innermost one's function.
    fn into_frames(self) -> Arc<[Frame]> {
        match (self.name, &*self.stack) {
            (Some(function), [first, rest @ ..]) if first.function.is_empty() => {
                [Frame { function, ..first.clone() }].iter().chain(rest).cloned().collect()
            }
            _ => self.stack,
        }
    }
}

impl<'s> MlirParser<'s> {
    pub fn resolve(&self, loc: &Loc<'_>) -> Result<ParsedLocation> {
        match *loc {
            Loc::Unknown => Ok(ParsedLocation::default()),
            Loc::Inline(ref origin) => Ok(origin.clone()),
            Loc::Alias(name, at) => match self.meaning(name, at)? {
                AliasValue::Location(origin) => Ok(origin.clone()),
                _ => Err(self.blame(at, err!(Damaged, "the alias {name} is not a location"))),
            },
        }
    }

    pub(super) fn optional_loc(&mut self) -> Result<Loc<'s>> {
        if !self.eat_word("loc") {
            return Ok(Loc::Unknown);
        }
        self.expect("(")?;
        let loc = if self.peek() == b'#' { self.loc_alias()? } else { Loc::Inline(self.origin()?) };
        self.expect(")").map(|()| loc)
    }

    fn loc_alias(&mut self) -> Result<Loc<'s>> {
        let at = self.at;
        Ok(Loc::Alias(self.prefixed(b'#', "an alias")?, at))
    }

    pub(super) fn enclosed_origin(&mut self) -> Result<ParsedLocation> {
        self.expect("(")?;
        let origin = self.origin()?;
        self.expect(")").map(|()| origin)
    }

    fn origin(&mut self) -> Result<ParsedLocation> {
        self.nested(|parser| match parser.peek() {
            b'#' => parser.loc_alias().and_then(|alias| parser.resolve(&alias)),
            b'"' => parser.name_or_place(),
            _ if parser.eat_word("unknown") => Ok(ParsedLocation::default()),
            _ if parser.eat_word("callsite") => parser.call_site(),
            _ if parser.eat_word("fused") => parser.fused(),
            _ => Err(parser.expected("a location")),
        })
    }

    fn name_or_place(&mut self) -> Result<ParsedLocation> {
        let text = Name::from(String::from_utf8_lossy(&self.string()?));
        if self.eat(":") {
            let line = self.decimal()?;
            let column = if self.eat(":") { self.decimal()? } else { 0 };
            if self.eat_word("to") {
                self.advance(self.span_of(0, |byte| byte == b':' || byte.is_ascii_digit()));
            }
            let frame = Frame { file: text, line, column, function: Name::default() };
            return Ok(ParsedLocation { name: None, stack: [frame].into() });
        }
        let inner =
            if self.peek() == b'(' { self.enclosed_origin()? } else { ParsedLocation::default() };
        // `"MatMul:"` labels the op's type.
        Ok(ParsedLocation {
            name: Some(text).filter(|text| !text.ends_with(':')),
            stack: inner.into_frames(),
        })
    }

    /// `(callee at caller)`. A long stack nests in its callers, so those are read in a loop.
    fn call_site(&mut self) -> Result<ParsedLocation> {
        self.expect("(")?;
        let ParsedLocation { name, stack } = self.origin()?;
        let (mut frames, mut open) = (stack.to_vec(), 1);
        loop {
            self.expect_word("at")?;
            let continues = self.eat_word("callsite");
            if continues {
                self.expect("(")?;
                open += 1;
            }
            let room = limits::NESTING - frames.len();
            frames.extend(self.origin()?.into_frames().iter().take(room).cloned());
            if !continues {
                (0..open).try_for_each(|_| self.expect(")"))?;
                return Ok(ParsedLocation { name, stack: frames.into() });
            }
        }
    }

    /// TensorFlow lists the nodes that a node was made from, and then the node itself.
    fn fused(&mut self) -> Result<ParsedLocation> {
        self.skip_angles()?;
        self.expect("[")?;
        let parts = self.list("]", Self::origin)?;
        let traced = parts.iter().rfind(|part| !part.stack.is_empty());
        Ok(ParsedLocation {
            name: parts.iter().rev().find_map(|part| part.name.clone()),
            stack: traced.map(|part| part.stack.clone()).unwrap_or_default(),
        })
    }
}
