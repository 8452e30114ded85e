//! Layered random DAGs. A chain, a bag and a join are the extreme cases.

use rand::seq::index;
use rand_distr::{Binomial, Distribution};
use squall_kernel::{Bytes, Duration};

use super::builder::Builder;
use super::spec::{GenerateSpec, WorkflowKind};
use crate::interval::Interval;
use crate::{FileId, NewTask};

const DEFAULT_PARENTS: f64 = 3.0;
const DEFAULT_RUNTIME: &str = "10s..100s";
const DEFAULT_SIZE: &str = "1MB..100MB";

/// The shape of a layered DAG. Every layer but the last is full.
pub(super) struct Layers {
    width: usize,
    density: f64,
}

impl Layers {
    pub(super) fn of(spec: &GenerateSpec) -> Self {
        match spec.kind {
            WorkflowKind::Chain => Self { width: 1, density: 1.0 },
            WorkflowKind::Bag => Self { width: spec.tasks, density: 1.0 },
            WorkflowKind::Join => Self { width: spec.tasks - 1, density: 1.0 },
            _ => {
                let width = spec.width.unwrap_or(spec.tasks.isqrt()).min(spec.tasks);
                Self { width, density: spec.density.unwrap_or((DEFAULT_PARENTS / width as f64).min(1.0)) }
            }
        }
    }

    pub(super) fn expected_edges(&self, tasks: usize) -> f64 {
        (tasks - self.width) as f64 * (self.width as f64 * self.density).max(1.0)
    }
}

/// Each task writes one file, which its children read. A task of the first layer reads an entry file.
pub(super) fn build(builder: &mut Builder, spec: &GenerateSpec) {
    let Layers { width, density } = Layers::of(spec);
    let runtimes: Interval<Duration> = spec.runtime.unwrap_or_else(|| DEFAULT_RUNTIME.parse().expect("it is a range"));
    let sizes: Interval<Bytes> = spec.size.unwrap_or_else(|| DEFAULT_SIZE.parse().expect("it is a range"));
    let parent_counts = Binomial::new(width as u64, density).expect("a valid density is a probability");
    let file = |builder: &mut Builder, stem| {
        let size = sizes.draw(&mut builder.stream);
        builder.sized_file(stem, size)
    };

    let (mut above, mut layer, mut inputs) = (Vec::<FileId>::new(), Vec::new(), Vec::new());
    for _ in 0..spec.tasks {
        if layer.len() == width {
            std::mem::swap(&mut above, &mut layer);
            layer.clear();
        }
        inputs.clear();
        if above.is_empty() {
            inputs.push(file(builder, "input"));
        } else {
            // One parent at least keeps the task in its layer.
            let parents = parent_counts.sample(&mut builder.stream).max(1) as usize;
            inputs.extend(index::sample(&mut builder.stream, width, parents).into_iter().map(|place| above[place]));
            inputs.sort_unstable();
        }
        let output = file(builder, "data");
        let runtime = Some(runtimes.draw(&mut builder.stream));
        builder.add(NewTask { category: "task", runtime, inputs: &inputs, outputs: &[output], ..NewTask::default() });
        layer.push(output);
    }
}
