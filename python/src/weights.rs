//! The bytes behind `load_weights`.

use std::path::PathBuf;

use pyo3::exceptions::PyKeyError;
use pyo3::prelude::*;
use pyo3::types::PyByteArray;

use crate::running::{exception, run};

#[pyclass(frozen, module = "graphfrost._native")]
pub struct Weights(graphfrost::Weights);

#[pymethods]
impl Weights {
    #[new]
    fn open(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        run(py, move || graphfrost::Weights::open(path)).map(Self)
    }

    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|weight| weight.name()).collect()
    }

    /// NumPy's name for the dtype, the shape and the elements.
    fn read<'py>(
        &self,
        py: Python<'py>,
        name: &str,
    ) -> PyResult<(&str, &[i64], Bound<'py, PyByteArray>)> {
        let weight = self.0.get(name).ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        // The array's own memory is filled, so that a large weight is never held twice.
        let elements = PyByteArray::new_with(py, weight.byte_len().try_into()?, |buffer| {
            py.detach(|| self.0.read_into(name, buffer)).map_err(|error| exception(py, &error))
        })?;
        Ok((weight.numpy_dtype(), weight.shape(), elements))
    }
}
