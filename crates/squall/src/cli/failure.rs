//! Why a command did not do its job.

use squall_files::{InputError, OutputError};
use squall_scenario::ScenarioError;

/// A message for the user, and the kind of exit status that goes with it.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The user can mend it by changing a file or an argument.
    #[error("{0}")]
    BadInput(String),
    /// Something else went wrong.
    #[error("{0}")]
    Other(String),
    /// Real commands were stopped on request.
    #[error("interrupted; the commands were stopped, and the outputs show how far they got")]
    Interrupted,
    /// The reader of standard output stopped. That is its own choice, so the command says nothing of it.
    #[error("the reader of standard output has stopped")]
    Unread,
}

impl Failure {
    pub(super) fn status(&self) -> u8 {
        match self {
            Self::BadInput(_) => 2,
            Self::Other(_) | Self::Unread => 1,
            Self::Interrupted => super::INTERRUPTED,
        }
    }
}

impl From<InputError> for Failure {
    fn from(error: InputError) -> Self {
        Self::BadInput(error.to_string())
    }
}

impl From<OutputError> for Failure {
    fn from(error: OutputError) -> Self {
        if super::console::is_unread(&error) { Self::Unread } else { Self::Other(error.to_string()) }
    }
}

impl From<ScenarioError> for Failure {
    fn from(error: ScenarioError) -> Self {
        match error {
            ScenarioError::Input(error) => error.into(),
            other => Self::Other(other.to_string()),
        }
    }
}
