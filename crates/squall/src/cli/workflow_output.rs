//! The arguments of every command that writes a workflow.

use std::io::Write;
use std::path::{Path, PathBuf};

use squall_files::{AtomicFile, OutputError};
use squall_petri::net_from_dag;
use squall_workflow::{Format, Workflow, WriteOptions, write_with};

use super::console;

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum FormatName {
    /// Squall's own, as YAML
    #[value(alias = "native")]
    Yaml,
    /// Squall's own, as JSON
    Json,
    /// WfFormat 1.5
    Wfformat,
    /// Pegasus DAX 2.1
    Dax,
    /// Pegasus 5 YAML
    Pegasus,
    /// Graphviz DOT
    Dot,
    /// The Standard Task Graph format
    Stg,
    /// A Petri net that behaves as the DAG does, as YAML
    Net,
}

#[derive(Clone, Debug, clap::Args)]
pub(super) struct WorkflowOutput {
    /// The file to write, in place of standard output; a name that ends in .gz is compressed
    #[arg(short, long, visible_alias = "output", value_name = "FILE")]
    pub out: Option<PathBuf>,
    /// The format; by default it follows the file's extension, or else is yaml
    #[arg(long, visible_alias = "to", ignore_case = true)]
    format: Option<FormatName>,
}

impl WorkflowOutput {
    /// Writes the workflow, and warns of what the format cannot hold.
    pub(super) fn write(&self, workflow: &Workflow, options: &WriteOptions<'_>) -> Result<(), OutputError> {
        let write = |out: &mut dyn Write| match self.format {
            Some(FormatName::Net) => out.write_all(net_from_dag(workflow).as_bytes()).map(|()| Vec::new()),
            _ => write_with(workflow, self.format(), options, out),
        };
        let losses = match &self.out {
            Some(path) => {
                let mut file = AtomicFile::create(path)?;
                let losses = write(&mut file).map_err(|cause| file.error(cause))?;
                file.commit().map(|()| losses)?
            }
            None => console::stream(write)?,
        };
        console::warn(losses);
        Ok(())
    }

    pub(super) fn format(&self) -> Format {
        match self.format.or_else(|| self.out.as_deref().and_then(by_extension)).unwrap_or(FormatName::Yaml) {
            FormatName::Yaml | FormatName::Net => Format::NativeYaml,
            FormatName::Json => Format::NativeJson,
            FormatName::Wfformat => Format::WfFormat,
            FormatName::Dax => Format::Dax,
            FormatName::Pegasus => Format::PegasusYaml,
            FormatName::Dot => Format::Dot,
            FormatName::Stg => Format::Stg,
        }
    }
}

fn by_extension(path: &Path) -> Option<FormatName> {
    match path.to_string_lossy().to_lowercase().trim_end_matches(".gz").rsplit_once('.')?.1 {
        "xml" => Some(FormatName::Dax),
        "gv" => Some(FormatName::Dot),
        "net" => None,
        extension => clap::ValueEnum::from_str(extension, false).ok(),
    }
}
