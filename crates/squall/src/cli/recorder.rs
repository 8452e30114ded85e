//! The outputs that are made from a run's records.

use std::path::PathBuf;

use squall_files::OutputError;
use squall_scenario::Scenario;
use squall_trace::{Record, RunLog, Sink, TraceWriter};
use squall_wms::BoxedError;

use super::attempts::AttemptsFile;
use super::task_log::TaskLog;

#[derive(Debug, clap::Args)]
pub(super) struct RecordArgs {
    /// Write a row for each attempt
    #[arg(long, value_name = "CSV")]
    attempts: Option<PathBuf>,
    /// Print each task's waiting, execution and total time, and its worker; or write them to a file
    #[arg(long, value_name = "CSV")]
    log: Option<Option<PathBuf>>,
    /// Write the trace, as JSON Lines; a name that ends in .gz is compressed
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
}

impl RecordArgs {
    pub(super) fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.attempts.iter().chain(self.log.iter().flatten()).chain(&self.trace)
    }
}

pub(super) struct Recorder {
    attempts: Option<AttemptsFile>,
    /// With the file to write it to, if any.
    log: Option<(RunLog, Option<PathBuf>)>,
    trace: Option<TraceWriter>,
}

impl Recorder {
    pub(super) fn create(args: &RecordArgs, scenario: &Scenario, trial: u64) -> Result<Self, OutputError> {
        Ok(Self {
            attempts: args.attempts.as_deref().map(AttemptsFile::create).transpose()?,
            log: args.log.clone().map(|file| (RunLog::new(scenario.setup.clone()), file)),
            trace: args
                .trace
                .as_ref()
                .map(|path| TraceWriter::create(path, &scenario.trace_header(trial)))
                .transpose()?,
        })
    }

    pub(super) fn wants_records(&self) -> bool {
        self.attempts.is_some() || self.log.is_some() || self.trace.is_some()
    }

    /// Puts the files in their places. Returns the log, if it is to be shown.
    pub(super) fn finish(self) -> Result<Option<TaskLog>, OutputError> {
        self.trace.map(TraceWriter::finish).transpose()?;
        self.attempts.map(AttemptsFile::finish).transpose()?;
        match self.log {
            Some((log, Some(file))) => TaskLog::of(&log).write_csv(&file).map(|()| None),
            log => Ok(log.map(|(log, _)| TaskLog::of(&log))),
        }
    }
}

impl Sink for Recorder {
    fn record(&mut self, record: Record) -> Result<(), BoxedError> {
        self.attempts.iter_mut().try_for_each(|attempts| attempts.write(&record))?;
        self.trace.iter_mut().try_for_each(|trace| trace.write(&record))?;
        self.log.as_mut().map_or(Ok(()), |(log, _)| log.record(record))
    }
}
