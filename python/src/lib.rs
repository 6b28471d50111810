//! `graphfrost._native`: hands Python's arguments to the library, and its reports back.
//!
//! The signatures, the documentation and the classes that users see are in `../graphfrost`.

#![cfg(feature = "module")]

mod keywords;
mod options;
mod running;
mod shown;
mod weights;

#[pyo3::pymodule(name = "_native")]
mod native {
    use std::ffi::OsString;
    use std::path::PathBuf;

    use graphfrost::cli;
    use pyo3::prelude::*;

    use crate::keywords::Keywords;
    use crate::options;
    use crate::running::run;
    #[pymodule_export]
    use crate::shown::Page;
    use crate::shown::Shown;
    #[pymodule_export]
    use crate::weights::Weights;

    #[pymodule_export]
    #[allow(non_upper_case_globals)]
    const __version__: &str = env!("CARGO_PKG_VERSION");

    #[pyfunction]
    fn main(py: Python<'_>, words: Vec<OsString>) -> u8 {
        py.detach(|| cli::main(&words) as u8)
    }

    fn model_and_out(given: &Keywords) -> PyResult<(PathBuf, PathBuf)> {
        Ok((given.required("model")?, given.required("out")?))
    }

    #[pyfunction]
    fn freeze(py: Python<'_>, given: Keywords) -> PyResult<Shown> {
        let ((model, out), options) = (model_and_out(&given)?, options::freeze(&given)?);
        run(py, move || {
            let report = graphfrost::freeze(model, &out, &options)?;
            Ok(Shown::new(&report, &cli::freeze_summary(&report, &out), &report.warnings))
        })
    }

    #[pyfunction]
    fn export(py: Python<'_>, given: Keywords) -> PyResult<Shown> {
        let ((model, out), options) = (model_and_out(&given)?, options::export(&given)?);
        run(py, move || {
            let report = graphfrost::export(model, &out, &options)?;
            Ok(Shown::new(&report, &cli::export_summary(&report, &out), &report.warnings))
        })
    }

    #[pyfunction]
    fn convert(py: Python<'_>, given: Keywords) -> PyResult<Shown> {
        let ((model, out), options) = (model_and_out(&given)?, options::convert(&given)?);
        run(py, move || {
            let report = graphfrost::convert(model, &out, &options)?;
            let text = format!("Wrote {}\n", graphfrost_base::escaped(&out.to_string_lossy()));
            Ok(Shown::new(&report, &text, &report.warnings))
        })
    }

    #[pyfunction]
    fn inspect(py: Python<'_>, given: Keywords) -> PyResult<Shown> {
        let (path, options) = (given.required::<PathBuf>("path")?, options::inspect(&given)?);
        let (page, all) = (given.optional::<PathBuf>("html")?, given.switch("all")?);
        run(py, move || {
            let report = graphfrost::inspect(path, &options)?;
            if let Some(page) = page {
                report.write_html(page)?;
            }
            let shown = Shown::new(&report, &cli::inspection_text(&report, all), &report.warnings);
            Ok(shown.with_page(move || report.html()))
        })
    }

    #[pyfunction]
    fn inspect_tensor(py: Python<'_>, given: Keywords) -> PyResult<Shown> {
        let (path, options) = (given.required::<PathBuf>("path")?, options::inspect(&given)?);
        let (name, all) = (given.required::<String>("tensor")?, given.switch("all")?);
        for other in ["signature", "outputs", "input_shape", "nodes", "html"] {
            if let Some(value) = given.optional::<Bound<PyAny>>(other)?
                && value.is_truthy()?
            {
                return Err(given.misused(format!("give either tensor= or {other}=")));
            }
        }
        run(py, move || {
            let tensor = graphfrost::inspect_tensor(path, &name, &options)?;
            Ok(Shown::new(&tensor, &cli::tensor_text(&name, &tensor, all), &[]))
        })
    }

    #[pyfunction]
    fn verify(py: Python<'_>, given: Keywords) -> PyResult<Shown> {
        let mut paths: Vec<PathBuf> = given.required("more_paths")?;
        paths.insert(0, given.required("path")?);
        let options = options::verify(py, &given)?;
        run(py, move || {
            let models = Vec::from_iter(cli::verify_all(&paths, &options)?);
            let text = String::from_iter(models.iter().map(cli::verification_text));
            Ok(Shown::new(&cli::VerifyJson::from(models), &text, &[]))
        })
    }

    #[pyfunction]
    fn diff(py: Python<'_>, given: Keywords) -> PyResult<Shown> {
        let (a, b): (PathBuf, PathBuf) = (given.required("a")?, given.required("b")?);
        let (page, all) = (given.optional::<PathBuf>("html")?, given.switch("all")?);
        let options = options::diff(&given)?;
        run(py, move || {
            let diff = graphfrost::diff(a, b, &options)?;
            if let Some(page) = page {
                diff.write_html(page)?;
            }
            Ok(Shown::new(&diff, &diff.styled(all), diff.warnings()).with_page(move || diff.html()))
        })
    }
}
