//! A campaign, and what can be seen of it.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::Value;
use squall::campaign::{self as engine, Control, Luck, Shard, Store, Summary, charts, describe, save_charts};
use squall::cli::parts::Cluster;
use squall::files::Source;

use crate::errors::{Error, raise, warn};
use crate::ray::Ray;
use crate::request::Request;
use crate::values::to_python;

/// A finished campaign.
#[pyclass(frozen, module = "squall._native")]
pub(crate) struct Campaign {
    campaign: engine::Campaign,
    summary: Summary,
    /// The table of runs is in this folder or, with none, in `runs`.
    out: Option<PathBuf>,
    runs: Vec<u8>,
}

#[pyfunction]
pub(crate) fn campaign(
    py: Python<'_>,
    request: &mut Request,
    every_crash: bool,
    threads: Option<NonZeroUsize>,
    out: Option<PathBuf>,
    ray: Option<&str>,
) -> PyResult<Campaign> {
    let wanted = request.take()?;
    let ray = ray.map(|address| Ray::connect(py, address, &wanted.classes)).transpose()?;
    let threads = wanted.classes.threads(threads);
    let done = wanted.classes.stop.clone().watch(py, move |interrupt| {
        let (document, classes) = wanted.open()?;
        let luck = if every_crash { Luck::EveryCrash } else { Luck::Trials };
        let campaign = engine::Campaign::new(document, classes.registry.clone(), luck).map_err(raise)?;
        let open = |folder: &PathBuf| Store::open(&campaign, folder, Shard::WHOLE);
        let store = out.as_ref().map_or_else(|| Ok(Store::in_memory(&campaign)), open).map_err(raise)?;
        let (control, mut runs) = (Control { threads, interrupt: Some(interrupt), ..Control::default() }, Vec::new());
        ray.map(|ray| ray.fill(&campaign, &store, &control)).transpose().map_err(raise)?;
        let summary = campaign.run(&store, &control, out.is_none().then_some(&mut runs)).map_err(raise)?;
        out.iter().try_for_each(|folder| save_charts(&charts(&campaign, &summary), folder)).map_err(raise)?;
        Ok(Campaign { campaign, summary, out: out.map(std::path::absolute).transpose()?, runs })
    })?;
    let points = &done.summary.points;
    let broken: Vec<_> = points.iter().filter_map(|point| Some((&point.place, point.error.as_ref()?))).collect();
    let first =
        |(place, error): &(_, _)| format!("{} of the points cannot run; the first is {place}: {error}", broken.len());
    warn(py, done.summary.warnings.iter().cloned().chain(broken.first().map(first)))?;
    Ok(done)
}

/// The headings and the rows of a CSV table. A column is text unless all its cells are numbers or empty.
fn parse_table(text: &[u8]) -> csv::Result<(Vec<String>, Vec<Vec<Value>>)> {
    let mut reader = csv::Reader::from_reader(text);
    let headings: Vec<String> = reader.headers()?.iter().map(String::from).collect();
    let records = reader.records().collect::<Result<Vec<_>, _>>()?;
    let number = |cell: &str| if cell.is_empty() { Some(Value::Null) } else { cell.parse().ok().map(Value::Number) };
    let is_numeric = |column| records.iter().all(|record| number(&record[column]).is_some());
    let numeric: Vec<bool> = (0..headings.len()).map(is_numeric).collect();
    let cell = |(cell, &numeric): (&str, &bool)| number(cell).filter(|_| numeric).unwrap_or_else(|| cell.into());
    Ok((headings, records.iter().map(|record| record.iter().zip(&numeric).map(cell).collect()).collect()))
}

#[pymethods]
impl Campaign {
    fn summary<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        to_python(py, &self.summary)
    }

    fn text(&self) -> String {
        let file = self.campaign.document().file().map_or("SCENARIO".into(), |file| file.display().to_string());
        describe(&self.campaign, &self.summary, &["squall".into(), "simulate".into(), file])
    }

    fn runs<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let table = py.detach(|| {
            let file = self.out.as_ref().map(|out| Source::read(out.join("runs.csv"))).transpose().map_err(raise)?;
            let text = file.as_ref().map_or(&*self.runs, |file| file.text.as_bytes());
            parse_table(text).map_err(|error| Error::new_err(format!("the table of runs is damaged: {error}")))
        });
        to_python(py, &table?)
    }

    fn charts(&self, py: Python<'_>) -> Vec<(String, String)> {
        py.detach(|| charts(&self.campaign, &self.summary).into_iter().map(|it| (it.name, it.chart.to_svg())).collect())
    }
}
