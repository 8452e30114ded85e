//! Tables, SVG charts and HTML reports.
//!
//! Plain data goes in and text comes out. This crate does not know how a run is made.

mod chart;
mod number;
mod table;

pub use chart::{Axis, Chart, ChartKind, Point, Role, Scale, Series};
pub use number::{percent, significant, thousands};
pub use table::Table;
