//! Campaigns: sweeps and Monte Carlo trials, with their tables and charts.

mod charts;
mod chosen;
mod text;

pub use charts::{NamedChart, charts, save_charts};
pub use squall_campaign::*;
pub use text::describe;
