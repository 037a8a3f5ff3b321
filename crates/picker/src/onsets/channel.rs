//! One channel's octave bands, and the evidence that their energy has just risen.

use std::{f32::consts::TAU, sync::LazyLock};

use super::{FRAME, LOOK_BACK, bands::Bands};

/// The centre of the highest band, in cycles a sample.
const TOP_BAND: f32 = 0.32;
/// The quality factor of a resonator an octave wide.
const QUALITY: f32 = std::f32::consts::SQRT_2;
/// Two such resonators in a row pass this many independent values a cycle.
const FREEDOM_PER_CYCLE: f32 = 1.8;
/// A band rings for this many cycles after a break in the samples.
const RINGING_CYCLES: f32 = 2.0;
/// What a band must show before it counts, so that the many quiet ones do not drown the few that have risen.
const ALLOWANCE: f32 = 0.5;
/// Keeps the energies within the range of `f32`.
const LOUDEST: f64 = 1e11;
const QUIETEST: f32 = 1e-12;
/// After this many missing frames the background is learned afresh.
const LONGEST_BRIDGE: u32 = 32;
/// Sums are kept over 1, 2, 4 and so on to 64 frames.
const LEVELS: usize = 7;
const KEPT_FRAMES: usize = 64;
pub(super) const KEPT_SAMPLES: usize = 2 * LOOK_BACK;

/// The frames after a supposed onset, and the levels of the near and the far background before it.
pub(super) const SCALES: [(usize, usize, usize); 2] = [(2, 3, 5), (6, 4, 6)];

pub(super) struct Bank {
    feedback: [Bands; 2],
    /// Independent values in a frame.
    freedom: Bands,
    /// In frames.
    ringing: Bands,
}

pub(super) static BANK: LazyLock<Bank> = LazyLock::new(|| {
    let each =
        |of: &dyn Fn(f32) -> f32| Bands(std::array::from_fn(|band| of(TAU * TOP_BAND / (1 << band) as f32)));
    let damping = |angle: f32| angle.sin() / (2.0 * QUALITY);
    Bank {
        feedback: [
            each(&|angle| 2.0 * angle.cos() / (1.0 + damping(angle))),
            each(&|angle| (damping(angle) - 1.0) / (1.0 + damping(angle))),
        ],
        freedom: each(&|angle| FREEDOM_PER_CYCLE * FRAME as f32 * angle.sin() / TAU),
        ringing: each(&|angle| RINGING_CYCLES * TAU / angle / FRAME as f32),
    }
});

/// How each band's energy compares with what came before.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rise {
    /// The logarithm of the likelihood ratio, less the allowance.
    pub evidence: Bands,
    /// The energy of a frame before.
    pub background: Bands,
    /// The energy since, as a multiple of that.
    pub ratio: Bands,
}

#[derive(Clone, Debug)]
pub(super) struct Channel {
    /// The last samples, by their index; NaN where they were missing.
    pub raw: [f64; KEPT_SAMPLES],
    /// Each band's energy in them.
    pub energies: [Bands; LOOK_BACK],
    /// What the samples are multiplied by.
    pub gain: f64,
    inputs: [f64; 4],
    /// The last two outputs of each resonator.
    outputs: [Bands; 4],
    /// Sliding sums that double, since a running sum would never forget a large quake's rounding errors.
    sums: [[Bands; LEVELS]; KEPT_FRAMES],
    /// Frames since the background was begun, since the last break, and since the last sample.
    age: usize,
    unbroken: u32,
    missing: u32,
}

impl Channel {
    pub fn new() -> Self {
        Self {
            raw: [f64::NAN; KEPT_SAMPLES],
            energies: [Bands::default(); LOOK_BACK],
            gain: 1.0,
            inputs: [0.0; 4],
            outputs: Default::default(),
            sums: [Default::default(); KEPT_FRAMES],
            age: 0,
            unbroken: 0,
            missing: LONGEST_BRIDGE + 1,
        }
    }

    /// Whether it could pick now, or is only bridging a short gap.
    #[inline(always)]
    pub fn is_live(&self) -> bool {
        let (after, near, _) = SCALES[0];
        self.age >= after + (1 << near)
    }

    /// Takes the frame that starts at sample `first`.
    #[inline(always)]
    pub fn take(&mut self, bank: &Bank, frame: &[f64; FRAME], first: i64) {
        let slot = first as usize / FRAME * FRAME;
        self.raw[slot % KEPT_SAMPLES..][..FRAME].copy_from_slice(frame);
        if frame.iter().fold(false, |is_missing, value| is_missing | !value.is_finite()) {
            return self.bridge(slot);
        }
        if self.missing > 0 {
            self.resume(frame);
        }
        // All the resonators have their zeros in common, and applying these first removes any offset exactly.
        let mut inputs = [0.0; FRAME + 4];
        inputs[..4].copy_from_slice(&self.inputs);
        inputs[4..].copy_from_slice(frame);
        self.inputs.copy_from_slice(&frame[FRAME - 4..]);
        let mut drive = [0.0; FRAME];
        for (at, drive) in drive.iter_mut().enumerate() {
            let bend = self.gain * ((inputs[at + 4] - inputs[at + 2]) - (inputs[at + 2] - inputs[at]));
            let bend = if bend < LOUDEST { bend } else { LOUDEST };
            *drive = if bend > -LOUDEST { bend } else { -LOUDEST } as f32;
        }
        let ([last, earlier], [mut a, mut b, mut c, mut d]) = (bank.feedback, self.outputs);
        let mut total = Bands::all(QUIETEST);
        for (drive, energy) in drive.into_iter().zip(&mut self.energies[slot % LOOK_BACK..][..FRAME]) {
            (a, b) = (earlier * b + drive + last * a, a);
            (c, d) = (earlier * d + a + last * c, c);
            *energy = c * c;
            total = total + *energy;
        }
        (self.outputs, self.unbroken) = ([a, b, c, d], self.unbroken.saturating_add(1));
        self.add(total);
    }

    #[inline(always)]
    fn add(&mut self, mut sum: Bands) {
        self.age += 1;
        for level in 0..LEVELS {
            self.sums[self.age % KEPT_FRAMES][level] = sum;
            sum = sum + self.sum(level, 1 << level);
        }
    }

    /// The energy in `2^level` frames that ended some frames ago.
    #[inline(always)]
    fn sum(&self, level: usize, ago: usize) -> Bands {
        self.sums[self.age.wrapping_sub(ago) % KEPT_FRAMES][level]
    }

    /// Lets the background stand in for a missing frame.
    #[cold]
    fn bridge(&mut self, slot: usize) {
        const LEVEL: usize = SCALES[0].1;
        (self.missing, self.unbroken) = (self.missing.saturating_add(1), 0);
        let usual = self.sum(LEVEL, 0) / self.age.clamp(1, 1 << LEVEL) as f32;
        self.energies[slot % LOOK_BACK..][..FRAME].fill(usual / FRAME as f32);
        if self.missing > LONGEST_BRIDGE { self.age = 0 } else { self.add(usual) }
    }

    #[cold]
    fn resume(&mut self, frame: &[f64; FRAME]) {
        if self.missing > LONGEST_BRIDGE {
            let spread = frame.iter().map(|value| (value - frame[0]).abs()).fold(0.0, f64::max);
            // A power of two changes no rounding.
            self.gain = Some((-spread.log2().round()).exp2()).filter(|gain| gain.is_normal()).unwrap_or(1.0);
            self.sums.fill(Default::default());
            self.energies.fill(Bands::default());
            self.outputs = Default::default();
        }
        (self.inputs, self.missing) = ([frame[0]; 4], 0);
    }

    /// Tests the last frames against those before them, as two samples of Gaussian noise.
    ///
    /// The louder of two backgrounds counts, so that a coda is not taken for one new onset after another.
    #[inline(always)]
    pub fn rise(&self, bank: &Bank, scale: usize) -> Rise {
        let (after, near, far) = SCALES[scale];
        if self.age < after + (1 << near) {
            return Rise::default();
        }
        let before = (self.age - after).min(1 << far) as f32;
        let background =
            (self.sum(near, after) * (1.0 / (1 << near) as f32)).max(self.sum(far, after) * before.recip());
        let recent = if after == 2 { self.sum(1, 0) } else { self.sum(2, 0) + self.sum(1, 4) };
        let ratio = (recent / (background * after as f32)).max(Bands::all(1.0));
        // Each is half a number of degrees of freedom.
        let [new, old] = [after as f32, before].map(|frames| bank.freedom * (0.5 * frames) + 0.4);
        let evidence = (new + old) * ((old + new * ratio) / (new + old)).ln() - new * ratio.ln() - ALLOWANCE;
        let quiet_for = self.unbroken as f32 - after as f32;
        let evidence = evidence.zip(bank.ringing, |evidence, ringing| {
            if (ringing <= quiet_for) & (evidence > 0.0) { evidence } else { 0.0 }
        });
        Rise { evidence, background, ratio }
    }
}
