//! The backend that runs real commands.
