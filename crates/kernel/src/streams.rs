//! Random streams that depend only on what they are for.

use rand::SeedableRng;

/// One stream of random draws.
pub type Stream = rand_chacha::ChaCha8Rng;

/// Every source of chance in one trial.
///
/// A stream is keyed by seed, trial, kind and entity, so no draw depends on the order of any other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Streams {
    /// The scenario's seed.
    pub seed: u64,
    /// The trial's number, from 0.
    pub trial: u64,
}

impl Streams {
    /// The stream for one `kind` of draw (a name of at most 16 bytes) about one `entity`.
    pub fn stream(self, kind: &str, entity: u64) -> Stream {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&self.seed.to_le_bytes());
        key[8..16].copy_from_slice(&self.trial.to_le_bytes());
        key[16..16 + kind.len()].copy_from_slice(kind.as_bytes());
        let mut stream = Stream::from_seed(key);
        stream.set_stream(entity);
        stream
    }
}

#[cfg(test)]
mod tests {
    use rand::Rng;

    use super::*;

    #[test]
    fn each_part_of_the_key_gives_another_stream() {
        let draw = |seed, trial, kind, entity| Streams { seed, trial }.stream(kind, entity).next_u64();
        let first = draw(1, 0, "noise", 0);
        assert_eq!(first, draw(1, 0, "noise", 0));
        for other in [draw(2, 0, "noise", 0), draw(1, 1, "noise", 0), draw(1, 0, "crash", 0), draw(1, 0, "noise", 1)] {
            assert_ne!(first, other);
        }
    }
}
