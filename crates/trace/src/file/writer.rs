//! Writing a trace as its run goes.

use std::io::Write;
use std::path::Path;

use serde::Serialize;
use squall_files::{AtomicFile, OutputError};

use super::header::{FORMAT_NAME, FORMAT_VERSION, Header, Signature};
use crate::record::{Record, Sink};

/// Streams records to a file, gzipped if its name ends in `.gz`. Numbers are written so that they read back exactly.
///
/// The file appears on [`finish`](Self::finish). Dropping the writer leaves any older file as it was.
#[derive(Debug)]
pub struct TraceWriter {
    file: AtomicFile,
}

#[derive(Serialize)]
struct FirstLine<'a> {
    #[serde(flatten)]
    signature: Signature,
    #[serde(flatten)]
    header: &'a Header,
}

impl TraceWriter {
    /// Starts a trace.
    pub fn create(path: impl AsRef<Path>, header: &Header) -> Result<Self, OutputError> {
        let mut writer = Self { file: AtomicFile::create(path)? };
        let signature = Signature { format: FORMAT_NAME.into(), version: FORMAT_VERSION.into() };
        writer.write_line(&FirstLine { signature, header })?;
        Ok(writer)
    }

    /// Adds a record.
    pub fn write(&mut self, record: &Record) -> Result<(), OutputError> {
        self.write_line(record)
    }

    /// Puts the file in its place. The trace of an interrupted run has no last record, and so reads as incomplete.
    pub fn finish(self) -> Result<(), OutputError> {
        self.file.commit()
    }

    fn write_line(&mut self, value: &impl Serialize) -> Result<(), OutputError> {
        let written = serde_json::to_writer(&mut self.file, value).map_err(Into::into);
        written.and_then(|()| self.file.write_all(b"\n")).map_err(|cause| self.file.error(cause))
    }
}

impl Sink for TraceWriter {
    fn record(&mut self, record: Record) -> Result<(), Box<dyn std::error::Error + Send + Sync>> {
        Ok(self.write(&record)?)
    }
}
