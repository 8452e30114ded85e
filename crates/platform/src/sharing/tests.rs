//! Answers worked by hand, and random histories held against plain progressive filling.

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use squall_kernel::{Bytes, Id, Rate, Time};

use super::{FlowSet, LinkId, PathId};

fn at(seconds: f64) -> Time {
    Time::from_seconds(seconds)
}

/// A flow set with these links, and with paths that name them by position.
fn network(capacities: &[f64], paths: &[&[u32]]) -> FlowSet {
    let mut flows = FlowSet::default();
    for &capacity in capacities {
        flows.add_link(Rate::from_bytes_per_second(capacity));
    }
    for path in paths {
        flows.add_path(&path.iter().map(|&link| LinkId(link)).collect::<Vec<_>>());
    }
    flows
}

/// Runs to the end, and returns each instant at which flows end, with their sorted tags.
fn drain(flows: &mut FlowSet) -> Vec<(f64, Vec<u64>)> {
    std::iter::from_fn(|| {
        let (now, mut tags) = (flows.next_finish()?, Vec::new());
        flows.take_finished(now, &mut tags);
        tags.sort_unstable();
        Some((now.seconds(), tags))
    })
    .collect()
}

fn rate(flows: &mut FlowSet, path: u32) -> Option<(f64, u32)> {
    flows.rate(PathId(path)).map(|(rate, link)| (rate.bytes_per_second(), link.0))
}

#[test]
fn a_late_flow_halves_the_rate_until_it_ends() {
    let mut flows = network(&[10.0], &[&[0]]);
    flows.start(at(0.0), PathId(0), Bytes(100), 1);
    assert_eq!(flows.next_finish(), Some(at(10.0)));
    flows.start(at(4.0), PathId(0), Bytes(10), 2);
    // Flow 2 takes 10 / 5 = 2 s. By then flow 1 has 100 - 40 - 10 = 50 bytes left, at 10 a second.
    assert_eq!(drain(&mut flows), [(6.0, vec![2]), (11.0, vec![1])]);
    assert_eq!(rate(&mut flows, 0), None);
}

#[test]
fn what_a_limited_flow_leaves_goes_to_the_others() {
    let mut flows = network(&[4.0, 10.0], &[&[0], &[0, 1], &[1]]);
    for (path, size) in [(0, 2), (1, 10), (2, 32)] {
        flows.start(at(0.0), PathId(path), Bytes(size), path.into());
    }
    // Link 0 gives its two flows 2 each, which leaves 8 of link 1.
    assert_eq!([0, 1, 2].map(|path| rate(&mut flows, path)), [Some((2.0, 0)), Some((2.0, 0)), Some((8.0, 1))]);
    // From 1 s, flow 1 has 8 bytes left at 4, and flow 2 has 24 at 6. From 3 s, flow 2 has 12 at 10.
    assert_eq!(drain(&mut flows), [(1.0, vec![0]), (3.0, vec![1]), (4.2, vec![2])]);
}

#[test]
fn a_bottleneck_moves_and_comes_back() {
    let mut flows = network(&[6.0, 8.0], &[&[0, 1], &[1]]);
    flows.start(at(0.0), PathId(0), Bytes(22), 0);
    assert_eq!(rate(&mut flows, 0), Some((6.0, 0)));
    flows.start(at(1.0), PathId(1), Bytes(4), 1);
    assert_eq!(rate(&mut flows, 0), Some((4.0, 1)));
    // Flow 0 moves 6 bytes, then 4, and its last 12 at 6 a second.
    assert_eq!(drain(&mut flows), [(2.0, vec![1]), (4.0, vec![0])]);
}

#[test]
fn an_aborted_flow_frees_its_share_and_never_ends() {
    let mut flows = network(&[10.0], &[&[0]]);
    flows.start(at(0.0), PathId(0), Bytes(20), 1);
    flows.start(at(0.0), PathId(0), Bytes(50), 2);
    assert_eq!(flows.next_finish(), Some(at(4.0)));
    flows.abort(at(2.0), PathId(0), 1);
    // Flow 2 has 50 - 2 * 5 = 40 bytes left, at 10 a second.
    assert_eq!(drain(&mut flows), [(6.0, vec![2])]);
}

#[test]
fn flows_that_only_rounding_separates_end_together() {
    // 1 / (0.1 + 0.2) and 1 / 0.3 differ in their last bit.
    let mut flows = network(&[0.1 + 0.2, 0.3], &[&[0], &[1]]);
    flows.start(at(0.0), PathId(0), Bytes(1), 0);
    flows.start(at(0.0), PathId(1), Bytes(1), 1);
    assert_eq!(drain(&mut flows).into_iter().map(|(_, tags)| tags).collect::<Vec<_>>(), [[0, 1]]);
}

#[test]
fn a_flow_too_short_for_the_clock_still_ends() {
    let mut flows = network(&[1e12], &[&[0]]);
    flows.start(at(1e9), PathId(0), Bytes(1), 7);
    assert_eq!(drain(&mut flows), [(1e9, vec![7])]);
}

#[test]
fn a_long_busy_run_does_not_drift() {
    // Flow 0 never lets link 1 rest. Beside it, 30,000 flows of 7 bytes cross one after another, each held by link 0
    // to 3 a second. That takes 70,000 s, in which flow 0 gets the other 7 a second; its last 10 bytes take 1 s more.
    let mut flows = network(&[3.0, 10.0], &[&[1], &[0, 1]]);
    flows.start(at(0.0), PathId(0), Bytes(490_010), 0);
    let (mut now, mut tags) = (at(0.0), Vec::new());
    for tag in 1..=30_000 {
        flows.start(now, PathId(1), Bytes(7), tag);
        now = flows.next_finish().expect("a flow is live");
        flows.take_finished(now, &mut tags);
    }
    assert!(tags.into_iter().eq(1..=30_000));
    let end = flows.next_finish().expect("flow 0 is live").seconds();
    assert!((end / 70_001.0 - 1.0).abs() < 1e-11, "{end}");
}

struct PlainFlow {
    tag: u64,
    path: usize,
    left: f64,
    rate: f64,
}

/// The oracle: every flow has its own bytes left, and every change solves the whole network afresh.
#[derive(Default)]
struct Plain {
    capacities: Vec<f64>,
    paths: Vec<Vec<usize>>,
    flows: Vec<PlainFlow>,
}

impl Plain {
    fn crossing(&self, link: usize) -> impl Iterator<Item = &PlainFlow> {
        self.flows.iter().filter(move |flow| self.paths[flow.path].contains(&link))
    }

    /// The link with the least fair share fixes the flows that cross it, until every flow has a rate.
    fn fill(&mut self) {
        let (mut spare, mut rising) = (self.capacities.clone(), vec![0.0; self.capacities.len()]);
        for flow in &mut self.flows {
            flow.rate = 0.0;
            self.paths[flow.path].iter().for_each(|&link| rising[link] += 1.0);
        }
        while let Some((tightest, share)) = (0..spare.len())
            .filter(|&link| rising[link] > 0.0)
            .map(|link| (link, spare[link] / rising[link]))
            .min_by(|a, b| a.1.total_cmp(&b.1))
        {
            for flow in &mut self.flows {
                if flow.rate == 0.0 && self.paths[flow.path].contains(&tightest) {
                    flow.rate = share;
                    for &link in &self.paths[flow.path] {
                        spare[link] -= share;
                        rising[link] -= 1.0;
                    }
                }
            }
        }
    }
}

/// One random history, told to the solver and to the oracle.
struct History {
    seed: u64,
    random: ChaCha8Rng,
    /// Whether sizes and capacities are a few small whole numbers, so that ties abound.
    tied: bool,
    /// Whether there are many links and most paths cross the first, as they do a switch.
    star: bool,
    fast: FlowSet,
    plain: Plain,
    now: f64,
    started: u64,
}

impl History {
    const SLACK: f64 = 1e-9;

    fn new(seed: u64) -> Self {
        let (random, tied) = (ChaCha8Rng::seed_from_u64(seed), seed.is_multiple_of(2));
        let (star, fast, plain) = (seed.is_multiple_of(3), FlowSet::default(), Plain::default());
        let mut history = Self { seed, random, tied, star, fast, plain, now: 0.0, started: 0 };
        let scale = if star { 4 } else { 1 };
        (0..history.random.random_range(1..=12) * scale).for_each(|_| history.add_link());
        (0..history.random.random_range(1..=20) * scale).for_each(|_| history.add_path());
        history
    }

    fn amount(&mut self) -> f64 {
        if self.tied { self.random.random_range(1..=3).into() } else { 10f64.powf(self.random.random_range(1.0..3.0)) }
    }

    fn add_link(&mut self) {
        let is_switch = self.star && self.plain.capacities.is_empty();
        let capacity = self.amount() * if is_switch { 5.0 } else { 1.0 };
        self.fast.add_link(Rate::from_bytes_per_second(capacity));
        self.plain.capacities.push(capacity);
    }

    fn add_path(&mut self) {
        let all: Vec<_> = (0..self.plain.capacities.len()).collect();
        let length = self.random.random_range(1..=1 + self.seed as usize % 5);
        let mut links: Vec<_> = all.sample(&mut self.random, length).copied().collect();
        if self.star && !links.contains(&0) && self.random.random_bool(0.8) {
            links[0] = 0;
        }
        self.fast.add_path(&links.iter().map(|&link| LinkId::from_index(link)).collect::<Vec<_>>());
        self.plain.paths.push(links);
    }

    fn start(&mut self) {
        let (path, size) = (self.random.random_range(0..self.plain.paths.len()), Bytes(self.amount() as u64));
        self.started += 1;
        self.fast.start(at(self.now), PathId::from_index(path), size, self.started);
        self.plain.flows.push(PlainFlow { tag: self.started, path, left: size.as_f64(), rate: 0.0 });
    }

    fn abort(&mut self) {
        if !self.plain.flows.is_empty() {
            let flow = self.plain.flows.swap_remove(self.random.random_range(0..self.plain.flows.len()));
            self.fast.abort(at(self.now), PathId::from_index(flow.path), flow.tag);
        }
    }

    fn change(&mut self) {
        match self.random.random_range(0..100) {
            0 => self.add_link(),
            1..3 => self.add_path(),
            3..5 => (0..self.random.random_range(5..30)).for_each(|_| self.start()),
            5..20 => self.abort(),
            20..60 => self.start(),
            _ => {}
        }
    }

    /// Each path has the oracle's rate, and names a full link of its own on which no flow is faster.
    fn check_rates(&mut self) {
        let seed = self.seed;
        for (path, links) in self.plain.paths.iter().enumerate() {
            let wanted = self.plain.flows.iter().find(|flow| flow.path == path).map(|flow| flow.rate);
            let got = rate(&mut self.fast, path as u32).map(|(rate, link)| (rate, link as usize));
            assert_eq!(got.is_some(), wanted.is_some(), "seed {seed}");
            let Some(((rate, link), wanted)) = got.zip(wanted) else { continue };
            assert!((rate / wanted - 1.0).abs() < Self::SLACK, "seed {seed}: rate {rate}, not {wanted}");
            let load: f64 = self.plain.crossing(link).map(|flow| flow.rate).sum();
            assert!(links.contains(&link) && load > self.plain.capacities[link] * (1.0 - Self::SLACK), "seed {seed}");
            assert!(self.plain.crossing(link).all(|flow| flow.rate < rate * (1.0 + Self::SLACK)), "seed {seed}");
        }
    }

    /// Moves `part` of the way to the next end, and says whether there is one.
    fn advance(&mut self, part: f64) -> bool {
        let seed = self.seed;
        self.plain.fill();
        let next = self.fast.next_finish();
        self.check_rates();
        let wanted = self.plain.flows.iter().map(|flow| self.now + flow.left / flow.rate).min_by(f64::total_cmp);
        assert_eq!(next.is_some(), wanted.is_some(), "seed {seed}");
        let Some((next, wanted)) = next.map(Time::seconds).zip(wanted) else { return false };
        assert!(next >= self.now && (next / wanted - 1.0).abs() < Self::SLACK, "seed {seed}: {next}, not {wanted}");
        let until = if part < 1.0 { self.now + (next - self.now) * part } else { next };
        self.plain.flows.iter_mut().for_each(|flow| flow.left -= flow.rate * (until - self.now));
        self.now = until;
        if part == 1.0 {
            self.finish();
        }
        true
    }

    fn finish(&mut self) {
        let (seed, mut tags) = (self.seed, Vec::new());
        self.fast.take_finished(at(self.now), &mut tags);
        assert!(!tags.is_empty(), "seed {seed}");
        for tag in tags {
            let position = self.plain.flows.iter().position(|flow| flow.tag == tag).expect("only live flows end");
            let flow = self.plain.flows.swap_remove(position);
            assert!(flow.left.abs() <= flow.rate * self.now * Self::SLACK, "seed {seed}: {} bytes left", flow.left);
        }
    }
}

#[test]
fn random_histories_agree_with_progressive_filling() {
    for seed in 0..300 {
        let mut history = History::new(seed);
        for _ in 0..150 {
            (0..history.random.random_range(0..3)).for_each(|_| history.change());
            let part = *[0.0, 0.5, 1.0, 1.0].choose(&mut history.random).expect("there are choices");
            history.advance(part);
        }
        while history.advance(1.0) {}
    }
}
