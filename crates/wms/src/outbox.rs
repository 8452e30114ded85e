//! What a run puts out as it goes.

use std::collections::VecDeque;

use squall_trace::{Record, Sink};

use crate::backend::Signal;
use crate::error::BoxedError;
use crate::result::Traffic;

pub(crate) struct Outbox<'run> {
    /// What the engine has yet to hear from its backend.
    pub(crate) signals: VecDeque<Signal>,
    pub(crate) traffic: Traffic,
    sink: Option<&'run mut dyn Sink>,
    /// Why the sink takes no more records.
    pub(crate) sink_error: Option<BoxedError>,
}

impl<'run> Outbox<'run> {
    pub(crate) fn new(sink: Option<&'run mut dyn Sink>) -> Self {
        Self { signals: VecDeque::new(), traffic: Traffic::default(), sink, sink_error: None }
    }

    /// Once this is false, it stays so.
    #[inline]
    pub(crate) fn is_recording(&self) -> bool {
        self.sink.is_some()
    }

    /// Emits a record, which is built only if there is a sink.
    #[inline(always)]
    pub(crate) fn record(&mut self, build: impl FnOnce() -> Record) {
        if self.is_recording() {
            self.emit(build());
        }
    }

    #[cold]
    #[inline(never)]
    fn emit(&mut self, record: Record) {
        if let Some(Err(error)) = self.sink.as_mut().map(|sink| sink.record(record)) {
            self.sink = None;
            self.sink_error = Some(error);
        }
    }
}
