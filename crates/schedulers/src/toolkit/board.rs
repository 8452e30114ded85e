//! A schedule in the making.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use rustc_hash::FxHashMap;
use squall_kernel::{Duration, Id, IdVec, Time};
use squall_platform::VmId;
use squall_wms::{Assignment, AttemptId, Cores, Plan, Role};
use squall_workflow::TaskId;

use super::calendar::{Calendar, Fit, Place, Request};
use super::costs::{Costs, KindId};
use super::offers::{Duplicated, Offer, Offers};
use super::ranks::is_less;
use super::timed::Timed;

/// Where and when an attempt is planned.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Slot {
    pub(crate) vm: VmId,
    pub(crate) start: Time,
    pub(crate) finish: Time,
    /// The parent whose copy on the same VM it waits for.
    pub(crate) awaits: Option<TaskId>,
}

/// Tasks placed so far. A task is placed after its parents. It is given a VM and a time, and its cores only at the end.
#[derive(Debug)]
pub(crate) struct Board<'a> {
    pub(crate) costs: &'a Costs<'a>,
    pub(crate) calendar: Calendar,
    slots: IdVec<TaskId, Slot>,
    placed: Vec<TaskId>,
    offers: Offers,
    offered: Option<TaskId>,
    pub(super) duplicates: Vec<(TaskId, Slot)>,
    pub(super) duplicated: Option<Duplicated>,
}

impl<'a> Board<'a> {
    pub(crate) fn new(costs: &'a Costs<'a>) -> Self {
        let count = costs.workflow.task_count();
        Self {
            costs,
            calendar: Calendar::new(costs),
            slots: IdVec::filled(Slot { vm: VmId(0), start: Time::ZERO, finish: Time::ZERO, awaits: None }, count),
            placed: Vec::with_capacity(count),
            offers: Offers::new(costs),
            offered: None,
            duplicates: Vec::new(),
            duplicated: None,
        }
    }

    /// Where a placed task is.
    #[inline]
    pub(crate) fn slot(&self, task: TaskId) -> Slot {
        self.slots[task]
    }

    /// The terms on which a task can run: those of single VMs that do better than their type, then those of types.
    pub(crate) fn offers(&mut self, task: TaskId) -> &[Offer] {
        if self.offered.replace(task) != Some(task) {
            self.offers.gather(self.costs, &self.slots, self.duplicated.as_ref(), task);
        }
        &self.offers.list
    }

    /// The terms on one VM, if the task can run there.
    pub(crate) fn offer_on(&mut self, task: TaskId, vm: VmId) -> Option<Offer> {
        let places = [Place::Vm(vm), Place::Any(self.costs.kind_of[vm])];
        let offer = self.offers(task).iter().find(|offer| places.contains(&offer.place))?;
        Some(Offer { place: Place::Vm(vm), ..*offer })
    }

    /// The earliest slot on these terms.
    #[inline]
    pub(crate) fn take_up(&mut self, task: TaskId, offer: Offer, fit: Fit) -> Slot {
        let Offer { place, kind, ready, length, awaits } = offer;
        let request = Request { need: self.costs.need(task, kind), ready, length, fit };
        let (start, vm) = self.calendar.earliest(place, request);
        Slot { vm, start, finish: start + length, awaits }
    }

    /// The earliest slot on one VM, if the task can run there.
    pub(crate) fn on(&mut self, task: TaskId, vm: VmId, fit: Fit) -> Option<Slot> {
        self.offer_on(task, vm).map(|offer| self.take_up(task, offer, fit))
    }

    /// The slot with the earliest finish; of those that tie, the one on the lowest VM.
    pub(crate) fn best(&mut self, task: TaskId, fit: Fit) -> Slot {
        self.best_by(task, fit, |_| Duration::ZERO)
    }

    /// Like [`best`](Self::best), with a penalty for each type added to the finish. An infinite one rules a type out.
    pub(crate) fn best_by(&mut self, task: TaskId, fit: Fit, penalty: impl Fn(KindId) -> Duration) -> Slot {
        let (mut best, mut least) = (None::<Slot>, Duration::INFINITY);
        for place in 0..self.offers(task).len() {
            let offer = self.offers.list[place];
            let penalty = penalty(offer.kind);
            let lowest_vm = match offer.place {
                Place::Vm(vm) => vm,
                Place::Any(kind) => self.costs.groups[kind].vms[0],
            };
            let wins = |score, vm| is_less(score, least) || (!is_less(least, score) && best.is_some_and(|b| vm < b.vm));
            if wins((offer.ready + offer.length).elapsed() + penalty, lowest_vm) {
                let slot = self.take_up(task, offer, fit);
                let score = slot.finish.elapsed() + penalty;
                if wins(score, slot.vm) {
                    (best, least) = (Some(slot), score);
                }
            }
        }
        best.expect("every task can run on some type of the fleet")
    }

    /// Places a task where it finishes first.
    pub(crate) fn place(&mut self, task: TaskId, fit: Fit) {
        let slot = self.best(task, fit);
        self.book(task, slot);
    }

    /// Places a task in a slot that has room.
    pub(crate) fn book(&mut self, task: TaskId, slot: Slot) {
        self.placed.push(task);
        self.put_back(task, slot);
    }

    /// Frees the slot of a placed task, which must be [put back](Self::put_back).
    pub(crate) fn lift(&mut self, task: TaskId) {
        let Slot { vm, start, finish, .. } = self.slots[task];
        self.calendar.cancel(vm, self.costs.need(task, self.costs.kind_of[vm]), start, finish);
    }

    /// Gives a lifted task a slot again.
    pub(crate) fn put_back(&mut self, task: TaskId, slot: Slot) {
        self.slots[task] = slot;
        self.reserve(task, slot);
    }

    pub(super) fn reserve(&mut self, task: TaskId, slot: Slot) {
        self.calendar.book(slot.vm, self.costs.need(task, self.costs.kind_of[slot.vm]), slot.start, slot.finish);
    }

    /// Orders the attempts by start, and gives each the cores that have been idle longest, which leaves the most
    /// slack for transfers that take longer than estimated.
    pub(crate) fn into_plan(self) -> Plan {
        let Self { costs, slots, placed, duplicates, calendar, .. } = self;
        drop(calendar);
        let booking = |number: usize| match duplicates.get(number) {
            Some(&(task, slot)) => (task, slot, Role::Duplicate),
            None => (placed[number - duplicates.len()], slots[placed[number - duplicates.len()]], Role::Primary),
        };
        // Parents were placed first, so they stay ahead of children that start at the same moment.
        let numbers = 0..duplicates.len() + placed.len();
        let mut order: Vec<_> =
            numbers.clone().map(|number| (booking(number).1.start.seconds().to_bits(), number)).collect();
        order.sort_unstable();

        let mut idle = IdleCores::new(costs);
        let mut awaited = FxHashMap::<(TaskId, VmId), Option<AttemptId>>::default();
        awaited.extend(numbers.filter_map(|number| Some(((booking(number).1.awaits?, booking(number).1.vm), None))));
        let mut attempts = Vec::with_capacity(order.len());
        for (task, slot, role) in order.into_iter().map(|(_, number)| booking(number)) {
            if costs.workflow.is_light(task) {
                continue;
            }
            if let Some(attempt) = awaited.get_mut(&(task, slot.vm)) {
                *attempt = Some(AttemptId::from_index(attempts.len()));
            }
            let awaits = slot.awaits.and_then(|parent| awaited[&(parent, slot.vm)]).into_iter().collect();
            let cores = idle.take(slot, costs.workflow.cores(task));
            attempts.push(Assignment { cores, role, awaits, ..Assignment::new(task, slot.vm) });
        }
        // A plan of tasks that take no time ends a few instants after zero.
        let end = slots.iter().map(|slot| slot.finish.elapsed()).filter(|end| end.seconds().is_normal()).max();
        Plan { leases: Vec::new(), attempts, makespan: Some(end.unwrap_or_default()) }
    }
}

/// For each VM: the cores that have not been used, and the others by when they fall idle.
struct IdleCores(IdVec<VmId, (std::ops::Range<u32>, BinaryHeap<Reverse<Timed>>)>);

impl IdleCores {
    fn new(costs: &Costs<'_>) -> Self {
        Self(costs.kind_of.ids().map(|vm| (0..costs.kind(vm).spec.cores, BinaryHeap::new())).collect())
    }

    fn take(&mut self, slot: Slot, count: u32) -> Cores {
        let (unused, used) = &mut self.0[slot.vm];
        let next = || unused.next().or_else(|| used.pop().map(|Reverse(key)| key.number()));
        let mut cores: Cores = std::iter::from_fn(next).take(count as usize).collect();
        cores.iter().for_each(|&core| used.push(Reverse(Timed::new(slot.finish, core))));
        cores.sort_unstable();
        cores
    }
}
