//! A call's arguments, by name, as Rust values.

use clap::ValueEnum;
use graphfrost_base::{err, listing, quoted};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyDict, PyList, PyMapping, PyRange, PyString, PyTuple};

use crate::running::exception;

#[derive(FromPyObject)]
#[pyo3(transparent)]
pub struct Keywords<'py>(Bound<'py, PyDict>);

impl<'py> Keywords<'py> {
    /// `None` asks for the default.
    pub fn optional<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Option<T>> {
        match self.0.get_item(name)? {
            Some(value) if !value.is_none() => self.extract(name, &value).map(Some),
            _ => Ok(None),
        }
    }

    pub fn required<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<T> {
        self.optional(name)?.ok_or_else(|| PyTypeError::new_err(format!("{name} cannot be None")))
    }

    pub fn switch(&self, name: &str) -> PyResult<bool> {
        Ok(self.optional(name)?.unwrap_or_default())
    }

    /// A list of strings. One string is a list of one, and not of its letters.
    pub fn names(&self, name: &str) -> PyResult<Option<Vec<String>>> {
        let Some(value) = self.optional::<Bound<PyAny>>(name)? else { return Ok(None) };
        if value.is_instance_of::<PyString>() {
            return Ok(Some(vec![self.extract(name, &value)?]));
        }
        let items = value.try_iter().map_err(|cause| self.mistyped(name, cause))?;
        items.map(|item| self.extract(name, &item?)).collect::<PyResult<_>>().map(Some)
    }

    /// The entries of a mapping, in its order.
    pub fn entries<T: FromPyObjectOwned<'py>>(&self, name: &str) -> PyResult<Vec<(String, T)>> {
        match self.optional::<Bound<PyMapping>>(name)? {
            Some(mapping) => self.extract(name, mapping.items()?.as_any()),
            None => Ok(Vec::new()),
        }
    }

    /// Shapes by name, with -1 for a size of `None`.
    pub fn shapes(&self, name: &str) -> PyResult<Vec<(String, Vec<i64>)>> {
        let mut shapes = Vec::new();
        for (key, sizes) in self.entries::<Bound<PyAny>>(name)? {
            if sizes.is_instance_of::<PyString>() {
                return Err(PyTypeError::new_err(format!(
                    "argument {name}: a shape is a list of sizes, such as [None, 4], and not a string"
                )));
            }
            let sizes: Vec<Option<i64>> = self.extract(name, &sizes)?;
            let sizes = Vec::from_iter(sizes.into_iter().map(|size| size.unwrap_or(-1)));
            if let Some(size) = sizes.iter().find(|&&size| size < -1) {
                return Err(
                    self.misused(format!("{size} is not a size; None is one that is unknown"))
                );
            }
            shapes.push((key, sizes));
        }
        Ok(shapes)
    }

    /// Constants by name.
    pub fn constants(&self, name: &str) -> PyResult<Vec<(String, Constant)>> {
        let mut constants = Vec::new();
        for (key, value) in self.entries::<Bound<PyAny>>(name)? {
            let value = self.plain(name, value)?;
            let constant = if value.is_instance_of::<PyString>() {
                Constant::String(self.extract::<String>(name, &value)?.into())
            } else if let Ok(bytes) = value.cast::<PyBytes>() {
                Constant::String(bytes.as_bytes().into())
            } else {
                Constant::Text(self.literal(name, value, 0)?)
            };
            constants.push((key, constant));
        }
        Ok(constants)
    }

    fn literal(&self, name: &str, value: Bound<'py, PyAny>, depth: usize) -> PyResult<String> {
        let mut value = self.plain(name, value)?;
        if value.is_instance_of::<PyBytes>() {
            value = value.call_method0("decode")?;
        }
        if value.is_instance_of::<PyList>()
            || value.is_instance_of::<PyTuple>()
            || value.is_instance_of::<PyRange>()
        {
            if depth >= graphfrost_base::limits::NESTING {
                return Err(self.misused(format!("a value in {name} is nested too deeply")));
            }
            let items = value.try_iter()?.map(|item| self.literal(name, item?, depth + 1));
            return Ok(format!("[{}]", items.collect::<PyResult<Vec<_>>>()?.join(",")));
        }
        if value.is_instance_of::<PyString>() {
            let text: String = self.extract(name, &value)?;
            return match ['"', '\''].into_iter().find(|&quote| !text.contains(quote)) {
                Some(quote) => Ok(format!("{quote}{text}{quote}")),
                None => {
                    Err(self.misused("a string in a list cannot hold both kinds of quote".into()))
                }
            };
        }
        if !value.is_instance_of::<PyBool>() {
            self.extract::<f64>(name, &value)?;
        }
        value.str()?.extract()
    }

    /// Turns NumPy's arrays and scalars into Python's, since their own text is rounded and cut short.
    fn plain(&self, name: &str, value: Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>> {
        if !value.hasattr("tolist")? {
            return Ok(value);
        }
        // Nested lists cannot tell the sizes that follow a 0.
        if let Ok(shape) = value.getattr("shape").and_then(|shape| shape.extract::<Vec<usize>>())
            && shape.iter().rev().skip(1).any(|&size| size == 0)
        {
            return Err(self.misused(format!("{name} cannot take an empty array of shape {shape:?}; give [] if the input declares its other sizes")));
        }
        value.call_method0("tolist")
    }

    /// One of the words that the command's flag takes.
    pub fn choice<T: ValueEnum>(&self, name: &str) -> PyResult<Option<T>> {
        let Some(word) = self.optional::<String>(name)? else { return Ok(None) };
        T::from_str(&word, false).map(Some).map_err(|_| {
            let choices = T::value_variants().iter().filter_map(T::to_possible_value);
            let words = listing(choices.map(|choice| choice.get_name().to_owned()));
            self.misused(format!("{name} cannot be {}; the choices are {words}", quoted(&word)))
        })
    }

    fn extract<T: FromPyObjectOwned<'py>>(
        &self,
        name: &str,
        value: &Bound<'py, PyAny>,
    ) -> PyResult<T> {
        value.extract::<T>().map_err(|cause| self.mistyped(name, cause.into()))
    }

    fn mistyped(&self, name: &str, cause: PyErr) -> PyErr {
        PyTypeError::new_err(format!("argument {name}: {}", cause.value(self.0.py())))
    }

    pub fn misused(&self, message: String) -> PyErr {
        exception(self.0.py(), &err!(Usage, "{message}").into())
    }
}

/// What an input is fixed to.
pub enum Constant {
    String(Vec<u8>),
    /// Numbers and lists, as the command takes them.
    Text(String),
}
