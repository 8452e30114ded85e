//! Tables, SVG charts and HTML reports.
