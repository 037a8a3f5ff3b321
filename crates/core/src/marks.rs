use serde::{Deserialize, Serialize};

/// What an amplitude measures.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Motion {
    /// Peak ground velocity, in metres a second.
    #[default]
    Velocity,
    /// Peak ground acceleration, in metres a second squared.
    Acceleration,
    /// A digitiser's counts, or any other unit whose sensitivity is not known.
    Counts,
}

/// What a picker says of a pick besides its time and label. Each part is optional, and the default has none.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(from = "StoredMarks", into = "StoredMarks")]
pub struct Marks {
    // Absent parts have values of their own, since options would make every message a third larger.
    score: f32,
    amplitude: f32,
    motion: Motion,
    p_percent: Option<u8>,
}

#[derive(Serialize, Deserialize)]
struct StoredMarks(Option<f64>, Option<(f64, Motion)>, Option<f64>);

impl Default for Marks {
    fn default() -> Self {
        Self { score: f32::NEG_INFINITY, amplitude: 0.0, motion: Motion::Velocity, p_percent: None }
    }
}

impl Marks {
    /// Adds the picker's confidence, on any scale on which more is surer. One that is not finite is left out.
    pub fn with_score(self, score: f64) -> Self {
        if (score as f32).is_finite() { Self { score: score as f32, ..self } } else { self }
    }

    /// Adds the peak amplitude, whose sign is dropped. One that is zero or not finite is left out.
    pub fn with_amplitude(self, amplitude: f64, motion: Motion) -> Self {
        let amplitude = amplitude.abs() as f32;
        if amplitude.is_normal() { Self { amplitude, motion, ..self } } else { self }
    }

    /// Adds a soft label: the probability that the wave is P rather than S. One outside 0 to 1 is left out.
    pub fn with_p_probability(self, probability: f64) -> Self {
        let percent = (0.0..=1.0).contains(&probability).then(|| (100.0 * probability).round() as u8);
        Self { p_percent: percent.or(self.p_percent), ..self }
    }

    /// The picker's confidence.
    #[inline]
    pub fn score(&self) -> Option<f64> {
        self.score.is_finite().then_some(self.score.into())
    }

    /// The peak amplitude, which is positive, and what it measures.
    #[inline]
    pub fn amplitude(&self) -> Option<(f64, Motion)> {
        (self.amplitude > 0.0).then_some((self.amplitude.into(), self.motion))
    }

    /// The probability that the wave is P rather than S.
    #[inline]
    pub fn p_probability(&self) -> Option<f64> {
        self.p_percent.map(|percent| f64::from(percent) / 100.0)
    }

    /// Whether the picker said nothing.
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }
}

impl From<Marks> for StoredMarks {
    fn from(marks: Marks) -> Self {
        Self(marks.score(), marks.amplitude(), marks.p_probability())
    }
}

impl From<StoredMarks> for Marks {
    fn from(StoredMarks(score, amplitude, p_probability): StoredMarks) -> Self {
        let (amplitude, motion) = amplitude.unwrap_or_default();
        Self::default()
            .with_score(score.unwrap_or(f64::NAN))
            .with_amplitude(amplitude, motion)
            .with_p_probability(p_probability.unwrap_or(f64::NAN))
    }
}
