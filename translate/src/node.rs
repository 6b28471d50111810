//! A TensorFlow node as a rule sees it. An attribute that the rule does not read must be at its default.

use std::cell::RefCell;
use std::ops::Index;

use graphfrost_base::{Error, Result, err, quoted};
use graphfrost_ir::{Attr, DType};
use graphfrost_ops::{NodeView, geometry};
use graphfrost_portable::{Builder, Size, Value};
use graphfrost_proto::ops;

pub struct TfNode<'a> {
    view: NodeView<'a, Value>,
    pub result_count: usize,
    /// Whether a condition decides if the node runs.
    pub is_in_branch: bool,
    read: RefCell<Vec<&'static str>>,
}

impl Index<&str> for TfNode<'_> {
    type Output = Value;

    fn index(&self, name: &str) -> &Value {
        &self.view[name]
    }
}

impl<'a> TfNode<'a> {
    pub fn new(view: NodeView<'a, Value>, result_count: usize, is_in_branch: bool) -> Self {
        Self { view, result_count, is_in_branch, read: RefCell::default() }
    }

    pub fn op(&self) -> &'a str {
        self.view.op()
    }

    /// The tensor that the op works on, which ops name in various ways.
    pub fn first(&self) -> Value {
        *self.view.first()
    }

    pub fn list(&self, name: &str) -> &'a [Value] {
        self.view.list(name)
    }

    pub fn optional(&self, name: &str) -> Option<Value> {
        self.view.has_operand(name).then(|| self[name])
    }

    pub fn has_attr(&self, key: &str) -> bool {
        self.view.has_attr(key)
    }

    /// Passes over those of the attributes that the op has, since they change no result.
    pub fn ignore(&self, keys: &[&'static str]) {
        self.read.borrow_mut().extend(keys);
    }

    fn reading(&self, key: &'static str) -> &NodeView<'a, Value> {
        self.ignore(&[key]);
        &self.view
    }

    pub fn attr(&self, key: &'static str) -> Result<Attr> {
        self.reading(key).attr(key).ok_or_else(|| missing(key))
    }

    pub fn flag(&self, key: &'static str) -> bool {
        self.reading(key).flag(key)
    }

    pub fn int(&self, key: &'static str) -> Result<i64> {
        self.reading(key).int(key).ok_or_else(|| missing(key))
    }

    pub fn ints(&self, key: &'static str) -> Vec<i64> {
        self.reading(key).ints(key)
    }

    pub fn float(&self, key: &'static str) -> Result<f32> {
        self.reading(key).float(key).ok_or_else(|| missing(key))
    }

    pub fn str(&self, key: &'static str) -> Result<&'a str> {
        self.reading(key).str(key).ok_or_else(|| missing(key))
    }

    pub fn dtype(&self, key: &'static str) -> Result<DType> {
        self.view.dtype(key).ok_or_else(|| missing(key))
    }

    /// Whether the op's `data_format` has the channels second, and not last.
    pub fn has_channels_first(&self) -> Result<bool> {
        match if self.has_attr("data_format") { self.str("data_format")? } else { "NHWC" } {
            "NHWC" | "NDHWC" => Ok(false),
            "NCHW" | "NCDHW" => Ok(true),
            other => Err(err!(Unsupported, "its data_format is {}", quoted(other))),
        }
    }

    /// Gives `rule` the images with their channels last, and its result the op's own order of axes.
    pub fn with_channels_last(
        &self,
        b: &mut Builder,
        images: Value,
        rule: impl FnOnce(&mut Builder, Value) -> Result<Value>,
    ) -> Result<Value> {
        if !self.has_channels_first()? {
            return rule(b, images);
        }
        let images = b.to_channels_last(images)?;
        let result = rule(b, images)?;
        b.to_channels_first(result)
    }

    /// The elements of an operand that must be a constant.
    pub fn integers(&self, b: &mut Builder, name: &str) -> Result<Vec<i64>> {
        let known = Size::all_known(&b.elements(self[name])?);
        known.ok_or_else(|| err!(Unsupported, "its operand {name} is not constant"))
    }

    pub fn integer(&self, b: &mut Builder, name: &str) -> Result<i64> {
        only(self.integers(b, name)?, name)
    }

    /// An operand with one integer, which may be computed.
    pub fn size(&self, b: &mut Builder, name: &str) -> Result<Size> {
        only(b.elements(self[name])?, name)
    }

    /// The axis of `x` that a constant operand names.
    pub fn axis(&self, b: &mut Builder, name: &str, x: Value) -> Result<usize> {
        axis(self.integer(b, name)?, b.rank(x))
    }

    /// The distinct axes of `x` that a constant operand names, in order.
    pub fn axes(&self, b: &mut Builder, name: &str, x: Value) -> Result<Vec<usize>> {
        let named = self.integers(b, name)?.into_iter().map(|named| axis(named, b.rank(x)));
        let mut axes = named.collect::<Result<Vec<_>>>()?;
        axes.sort_unstable();
        axes.dedup();
        Ok(axes)
    }

    /// Types and the lengths of lists need no reading: the operands and results show them.
    pub fn check_all_read(&self) -> Result<()> {
        let def = ops::builtin(self.op()).expect("a view is of a built-in op");
        let counts =
            |key: &str| def.input_arg.iter().chain(&def.output_arg).any(|it| it.number_attr == key);
        for attr in &def.attr {
            let key = attr.name.as_str();
            if attr.r#type.contains("type") || counts(key) || self.read.borrow().contains(&key) {
                continue;
            }
            let default = attr.default_value.as_ref().map(Attr::from);
            if default.is_none() || self.view.attr(key) != default {
                return Err(err!(Unsupported, "its attribute {key} is not at its default"));
            }
        }
        Ok(())
    }
}

pub fn axis(named: i64, rank: usize) -> Result<usize> {
    geometry::axis(named, rank).ok_or_else(|| err!(Invalid, "it has no axis {named}"))
}

fn only<T: Copy>(elements: Vec<T>, name: &str) -> Result<T> {
    match elements[..] {
        [only] => Ok(only),
        _ => Err(err!(Invalid, "its operand {name} must have one element")),
    }
}

fn missing(key: &str) -> Error {
    err!(Invalid, "it lacks the attribute {key}")
}

/// Refuses a form of an op that no rule is written for, or that TensorFlow rejects.
pub fn require(holds: bool, otherwise: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(err!(Unsupported, "{otherwise}")) }
}
