//! Nextflow's `trace.txt`: a table with a row for each attempt, and no edges or files.

mod order;
mod values;

use csv::{ReaderBuilder, StringRecord};
use squall_files::Source;
use squall_kernel::{Bytes, Duration, Time};

use self::order::{Span, Tag};
use self::values::Status;
use super::builder::{Builder, TaskName};
use super::fault::{Fault, Place};
use super::repair::RepairKind;
use super::visit::parse_number;
use super::{Loaded, ReadOptions};
use crate::format::Format;
use crate::interner::Interner;
use crate::recorded::RecordedRun;

const SEPARATORS: [char; 4] = ['\t', ',', ';', '|'];
/// A trace's columns are chosen by its user, but no other table has two of these.
const TELLING_COLUMNS: [&str; 8] = ["task_id", "native_id", "hash", "process", "status", "submit", "realtime", "%cpu"];
/// How many lines may come before the header, such as a title.
const MAX_LINES_ABOVE: usize = 10;
/// The resolution of a trace's times.
const TICK: Duration = Duration::from_seconds(0.001);

/// The header line, and the separator that it uses.
fn header(text: &str) -> Option<(&str, char)> {
    let lines = text.split(['\n', '\r']).filter(|line| !line.trim().is_empty()).take(MAX_LINES_ABOVE);
    lines.flat_map(|line| SEPARATORS.map(|separator| (line, separator))).find(|&(line, separator)| {
        let cells = line.split(separator).take(100).map(|cell| cell.trim().trim_matches('"'));
        // A native task may have a list such as `[a, hash, status, b]`.
        cells.filter(|cell| TELLING_COLUMNS.iter().any(|column| cell.eq_ignore_ascii_case(column))).count() >= 2
            && !line.contains([':', '[', '#'])
    })
}

pub(super) fn is_trace(text: &str) -> bool {
    header(text).is_some()
}

pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Loaded, Fault> {
    let (line, separator) = header(&source.text).expect("the format was told by its header");
    let start = source.offset_of(line).unwrap_or(0);
    let mut table = ReaderBuilder::new();
    let mut table = table.delimiter(separator as u8).flexible(true).from_reader(&source.text.as_bytes()[start..]);
    let broken =
        |error: csv::Error| Place::byte(start).fault(format_args!("{error}\nhelp: use the trace as it was written"));
    let columns = Columns::new(table.headers().map_err(broken)?);

    let mut trace =
        Trace { builder: Builder::new(Format::NextflowTrace), tags: Interner::default(), spans: Vec::new() };
    let mut cells = StringRecord::new();
    while table.read_record(&mut cells).map_err(broken)? {
        let offset = start + cells.position().map_or(0, |position| position.byte() as usize);
        let line = source.text[offset..].trim_start_matches(['\r', '\n']);
        trace.add(&Row { cells: &cells, columns: &columns, line, separator, source })?;
    }
    trace.finish(Place::byte(start), options)
}

/// The columns that are read.
#[derive(Clone, Copy)]
enum Column {
    TaskId,
    Name,
    Process,
    Tag,
    Status,
    Submit,
    Start,
    Complete,
    Duration,
    Realtime,
    Cpus,
    CpuPercent,
    Memory,
    PeakRss,
}

/// Their names, in the same order.
const COLUMN_NAMES: [&str; 14] = [
    "task_id", "name", "process", "tag", "status", "submit", "start", "complete", "duration", "realtime", "cpus",
    "%cpu", "memory", "peak_rss",
];

struct Columns {
    positions: [Option<usize>; COLUMN_NAMES.len()],
    header: StringRecord,
    /// The header's cells, up to its last named one.
    count: usize,
}

impl Columns {
    fn new(header: &StringRecord) -> Self {
        let positions = COLUMN_NAMES.map(|name| header.iter().position(|cell| cell.trim().eq_ignore_ascii_case(name)));
        Self { positions, header: header.clone(), count: filled_cells(header) }
    }
}

fn filled_cells(cells: &StringRecord) -> usize {
    cells.len() - cells.iter().rev().take_while(|cell| cell.trim().is_empty()).count()
}

struct Row<'a> {
    cells: &'a StringRecord,
    columns: &'a Columns,
    /// The text from the row's start.
    line: &'a str,
    separator: char,
    source: &'a Source,
}

impl Row<'_> {
    fn text(&self, column: Column) -> Option<&str> {
        let cell = self.cells.get(self.columns.positions[column as usize]?)?.trim();
        (!matches!(cell, "" | "-")).then_some(cell)
    }

    fn value<T>(&self, column: Column, parse: fn(&str) -> Result<T, String>) -> Result<Option<T>, Fault> {
        self.text(column).map(parse).transpose().map_err(|problem| {
            let cell =
                self.columns.positions[column as usize].and_then(|index| self.line.split(self.separator).nth(index));
            let name = COLUMN_NAMES[column as usize];
            Place::of(cell.unwrap_or(self.line), self.source).fault(format_args!("in the column `{name}`, {problem}"))
        })
    }

    fn place(&self) -> Place {
        Place::of(self.line, self.source)
    }

    /// When the task was submitted, and the earliest that it can have ended.
    fn times(&self) -> Result<Option<(Time, Time)>, Fault> {
        let started = self.value(Column::Start, values::time)?;
        let submitted = self.value(Column::Submit, values::time)?;
        let Some(first) = submitted.or(started) else { return Ok(None) };
        let after = |time: Option<Time>, column| {
            self.value(column, values::least_duration)
                .map(|length| time.zip(length).map(|(time, length)| time + length))
        };
        let ended = (self.value(Column::Complete, values::time)?)
            .or(after(submitted, Column::Duration)?)
            .or(after(started.or(submitted), Column::Realtime)?);
        Ok(Some((first, ended.unwrap_or(first).max(first + TICK))))
    }
}

struct Trace {
    builder: Builder,
    tags: Interner<Tag>,
    spans: Vec<Span>,
}

impl Trace {
    fn add(&mut self, row: &Row<'_>) -> Result<(), Fault> {
        let (filled, expected) = (filled_cells(row.cells), row.columns.count);
        if filled == 0 || *row.cells == row.columns.header {
            return Ok(());
        }
        if filled > expected || row.cells.len() < expected {
            let help = "check that the file is whole, and trace no `script` or `env`, which span lines";
            let found = row.cells.len();
            return Err(row.place().fault(format_args!("this row has {found} cells, not {expected}\nhelp: {help}")));
        }
        let status = match row.columns.positions[Column::Status as usize] {
            Some(_) => row.value(Column::Status, values::status)?.unwrap_or(Status::Unfinished),
            None => Status::Completed,
        };
        match status {
            Status::Completed => self.add_task(row)?,
            Status::Cached => self.builder.repairs.add(RepairKind::CachedTask, 1),
            Status::Unfinished => self.builder.repairs.add(RepairKind::UnfinishedAttempt, 1),
        }
        Ok(())
    }

    fn add_task(&mut self, row: &Row<'_>) -> Result<(), Fault> {
        let given_name = row.text(Column::Name).or(row.text(Column::Process));
        let name = given_name.unwrap_or("task");
        let (process, tag) = name.split_once(" (").map_or((name, None), |(it, tag)| (it, tag.strip_suffix(')')));
        // Names repeat, so each gets the task's number.
        let id = match row.text(Column::TaskId) {
            Some(number) => format!("{name} #{number}"),
            None => format!("{name} #{}", self.builder.declared.len() + 1),
        };
        let task = self.builder.declare(&id, row.place())?;
        let process = self.builder.categories.intern(row.text(Column::Process).unwrap_or(process));
        self.builder.drafts[task].category = Some(process);
        self.add_resources(task, row)?;
        if let Some((submitted, ended)) = row.times()?.filter(|_| given_name.is_some()) {
            let tag = row.text(Column::Tag).or(tag).map(|tag| self.tags.intern(tag));
            self.spans.push(Span { task, process, tag, submitted, ended });
        }
        Ok(())
    }

    fn add_resources(&mut self, task: TaskName, row: &Row<'_>) -> Result<(), Fault> {
        let builder = &mut self.builder;
        if let Some(cores) = row.value(Column::Cpus, parse_number)? {
            builder.set_cores(task, cores, row.place())?;
        } else if let Some(percent) = row.value(Column::CpuPercent, values::percent)?.filter(|&it| it >= 150.0) {
            builder.set_cores(task, (percent / 100.0).round(), row.place())?;
            builder.repairs.add(RepairKind::InferredCores, 1);
        }
        let draft = &mut builder.drafts[task];
        draft.runtime = row.value(Column::Realtime, values::duration)?;
        draft.peak_memory = row.value(Column::PeakRss, values::size)?.unwrap_or_default();
        // The task completed, so a request below its peak was not enforced.
        if let Some(request) = row.value(Column::Memory, values::size)?.filter(|&request| request > Bytes::ZERO) {
            draft.memory = request.max(draft.peak_memory);
            builder.repairs.add(RepairKind::RaisedMemory, usize::from(draft.memory > request));
        }
        Ok(())
    }

    fn finish(self, header: Place, options: &ReadOptions) -> Result<Loaded, Fault> {
        let Self { mut builder, spans, .. } = self;
        let tasks = builder.declared.len();
        if tasks == 0 {
            return Err(header.fault("the trace has no COMPLETED row\nhelp: use the trace of a run without `-resume`"));
        }
        builder.repairs.add(RepairKind::InferredOrder, spans.len());
        builder.repairs.add(RepairKind::NoOrder, tasks - spans.len());
        builder.repairs.add(RepairKind::NoData, tasks);
        order::infer(&spans).into_iter().try_for_each(|(parent, child)| builder.add_edge(parent, child))?;

        let (first, last) = (spans.iter().map(|span| span.submitted).min(), spans.iter().map(|span| span.ended).max());
        let run = |(first, last): (Time, Time)| RecordedRun {
            makespan: last - first,
            system: Some("Nextflow".into()),
            ..RecordedRun::default()
        };
        Ok(Loaded { recorded: first.zip(last).map(run), edges: 0, ..builder.finish(options)? })
    }
}
