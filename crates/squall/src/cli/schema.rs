//! `squall schema`

use super::{Failure, console};

pub(super) fn run() -> Result<(), Failure> {
    Ok(console::print_json(&crate::schema())?)
}
