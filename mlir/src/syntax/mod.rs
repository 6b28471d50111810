//! From text to a tree of generic ops. Custom syntax and old spellings end here.
//!
//! The parser reads bytes directly, since MLIR's tokens depend on context (`2x3xf32`). It recurses
//! no deeper than [`limits::NESTING`], aliases included, and goes over no byte more than a fixed
//! number of times at each depth.

mod aliases;
mod attributes;
mod custom;
mod dense;
mod locations;
mod ops;
mod quantized;
mod scanner;
mod short_forms;
mod types;

use std::cell::Cell;
use std::ops::Range;
use std::path::Path;

use aliases::Alias;
use graphfrost_base::{HashMap, limits};
use graphfrost_ir::{Attr, Frame, Name, Type};

pub use attributes::attr_value;
pub use locations::{Loc, ParsedLocation};
pub use types::Ty;

pub struct MlirParser<'s> {
    whole: &'s [u8],
    /// The file up to the end of the split that is being read.
    source: &'s [u8],
    /// The start of the next token.
    at: usize,
    /// The end of the last token.
    last_end: usize,
    depth: usize,
    /// The greatest depth since the start of the alias that is being defined.
    deepest: usize,
    /// The bytes that aliases and counts may still stand for.
    allowance: Cell<usize>,
    /// The aliases defined so far, each under its name with the `#` or `!`.
    aliases: HashMap<&'s str, Alias>,
    /// An offset, and its line and column. It only moves forward.
    mark: (usize, Frame),
}

impl<'s> MlirParser<'s> {
    pub fn new(whole: &'s [u8], file: &Path) -> Self {
        let start = Frame {
            file: file.to_string_lossy().as_ref().into(),
            line: 1,
            column: 1,
            function: Name::default(),
        };
        Self {
            whole,
            source: &[],
            at: 0,
            last_end: 0,
            depth: 0,
            deepest: 0,
            allowance: whole.len().max(1 << 16).saturating_mul(limits::ALIAS_GROWTH).into(),
            aliases: HashMap::default(),
            mark: (0, start),
        }
    }
}

#[derive(Default)]
pub struct MlirOp<'s> {
    pub at: usize,
    pub position: Frame,
    pub name: String,
    /// Each name, and how many results it stands for.
    pub results: Vec<(&'s str, usize)>,
    pub operands: Vec<Operand<'s>>,
    /// Empty for an island or a graph in custom syntax, whose terminator gives them.
    pub result_types: Vec<Type>,
    pub attrs: Dict,
    /// The keys of `attrs` that were written as properties.
    pub properties: Vec<String>,
    /// `None` for a region without a block.
    pub regions: Vec<Option<Block<'s>>>,
    pub loc: Loc<'s>,
}

/// `%name#index`, and the type that the use states, if it states one.
pub struct Operand<'s> {
    pub at: usize,
    pub name: &'s str,
    pub index: usize,
    pub ty: Option<Type>,
}

#[derive(Default)]
pub struct Block<'s> {
    pub params: Vec<Param<'s>>,
    pub ops: Vec<MlirOp<'s>>,
}

pub struct Param<'s> {
    pub at: usize,
    pub position: Frame,
    pub name: &'s str,
    pub ty: Type,
    pub loc: Loc<'s>,
}

#[derive(Clone)]
pub struct Attribute {
    pub value: ParsedAttr,
    /// Where it is spelled. Empty if custom syntax implied it.
    pub span: Range<usize>,
}

#[derive(Clone)]
pub enum ParsedAttr {
    Unit,
    /// A value that an `AttrValue` holds exactly.
    Exact(Attr),
    /// A number that an `AttrValue` holds in another width.
    Widened(Attr),
    Type(Ty),
    FunctionType(Vec<Type>, Vec<Type>),
    Array(Vec<Attribute>),
    /// `array<i32: ...>`.
    Integers(Vec<i64>),
    Dict(Dict),
    /// Only its spelling is known.
    Other,
}

/// Entries with distinct keys.
#[derive(Clone, Default)]
pub struct Dict(pub Vec<(String, Attribute)>);

impl Dict {
    pub fn take(&mut self, key: &str) -> Option<Attribute> {
        let position = self.0.iter().position(|(found, _)| found == key)?;
        Some(self.0.remove(position).1)
    }

    fn imply(&mut self, key: &str, value: ParsedAttr) {
        self.take(key);
        self.0.push((key.to_owned(), value.into()));
    }
}

impl From<ParsedAttr> for Attribute {
    fn from(value: ParsedAttr) -> Self {
        Self { value, span: 0..0 }
    }
}

impl Attribute {
    /// The value, if it is a number, string, symbol or the like.
    pub fn plain(&self) -> Option<&Attr> {
        if let ParsedAttr::Exact(attr) | ParsedAttr::Widened(attr) = &self.value {
            Some(attr)
        } else {
            None
        }
    }

    pub fn items(&self) -> Option<&[Self]> {
        if let ParsedAttr::Array(items) = &self.value { Some(items) } else { None }
    }
}
