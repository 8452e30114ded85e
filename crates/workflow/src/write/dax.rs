//! DAX 2.1, with the `runtime` and `size` attributes that workflow simulators read.

use std::io::{self, Write};

use quick_xml::escape::escape;

use super::labels::allowed_name;
use super::loss::Losses;
use super::pegasus::{in_id, in_text, mebibytes, prepare, transformation, uses};
use super::{Out, WriteOptions};
use crate::dag::Workflow;

pub(super) fn write(
    workflow: &Workflow,
    options: &WriteOptions<'_>,
    losses: &mut Losses<'_>,
    out: &mut Out<'_>,
) -> io::Result<()> {
    let labels = prepare(workflow, losses);
    let children = workflow.tasks().filter(|&task| !workflow.parents(task).is_empty());
    writeln!(
        out,
        "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<adag xmlns=\"http://pegasus.isi.edu/schema/DAX\" version=\"2.1\" \
         count=\"1\" index=\"0\" name=\"{}\" jobCount=\"{}\" fileCount=\"0\" childCount=\"{}\">",
        allowed_name(options.name, in_id),
        workflow.task_count(),
        children.clone().count(),
    )?;
    for id in workflow.tasks() {
        let task = workflow.task(id);
        let name = escape(allowed_name(transformation(&task), in_text));
        write!(out, "  <job id=\"{}\" name=\"{name}\"", labels.task(id))?;
        if let Some(runtime) = task.runtime {
            write!(out, " runtime=\"{}\"", runtime.seconds())?;
        }
        if task.cores > 1 {
            write!(out, " cores=\"{}\"", task.cores)?;
        }
        writeln!(out, ">")?;
        if mebibytes(&task) > 0.0 {
            writeln!(out, "    <profile namespace=\"pegasus\" key=\"memory\">{}</profile>", mebibytes(&task))?;
        }
        for (file, link) in uses(&task) {
            let (name, size) = (escape(labels.file(file)), workflow.size(file).0);
            writeln!(out, "    <uses file=\"{name}\" link=\"{link}\" size=\"{size}\"/>")?;
        }
        writeln!(out, "  </job>")?;
    }
    for child in children {
        writeln!(out, "  <child ref=\"{}\">", labels.task(child))?;
        for &parent in workflow.parents(child) {
            writeln!(out, "    <parent ref=\"{}\"/>", labels.task(parent))?;
        }
        writeln!(out, "  </child>")?;
    }
    writeln!(out, "</adag>")
}
