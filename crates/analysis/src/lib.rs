//! Replay, explanations, diffs and exports of traces.
