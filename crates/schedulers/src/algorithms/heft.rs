//! HEFT: Topcuoglu, Hariri and Wu, 2002.

use squall_wms::Plan;

use crate::toolkit::{Board, Costs, Fit, ranks};

/// Takes tasks by upward rank, and inserts each where it finishes first.
pub(super) fn plan(costs: &Costs<'_>) -> Plan {
    let mut board = Board::new(costs);
    for task in costs.fetching(&ranks::eligible_order(costs.workflow, &ranks::upward(costs))) {
        board.place(task, Fit::Insert);
    }
    board.into_plan()
}
