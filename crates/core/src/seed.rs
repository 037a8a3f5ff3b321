use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};

/// The generator of one trial.
pub type TrialRng = rand_chacha::ChaCha8Rng;

/// The one source of randomness. A trial's draws depend on its index, never on its thread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Seed(pub u64);

impl Seed {
    /// The generator of trial `index`: ChaCha stream `index` of this seed.
    pub fn trial(self, index: u64) -> TrialRng {
        let mut rng = TrialRng::seed_from_u64(self.0);
        rng.set_stream(index);
        rng
    }

    /// An unrelated seed for one purpose, so that training, calibration and tests share no draws.
    pub fn derive(self, purpose: &str) -> Self {
        // Trials count up from zero, so these streams are never a trial's.
        let step = |seed: Self, byte: u8| Self(seed.trial(!u64::from(byte)).next_u64());
        purpose.bytes().fold(self, step)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trials_and_purposes_are_repeatable_and_distinct() {
        let first = |seed: Seed, trial| seed.trial(trial).next_u64();
        assert_eq!(first(Seed(1), 5), first(Seed(1), 5));
        assert_ne!(first(Seed(1), 5), first(Seed(1), 6));
        assert_ne!(Seed(1).derive("train"), Seed(1).derive("test"));
    }
}
