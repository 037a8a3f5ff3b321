/// Trouble with a sensor or the feed.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's text names its fields")]
pub enum Trouble {
    /// Nothing was recorded for `seconds`. That time does not count as quiet.
    Gap { seconds: f64 },
    /// A sensor now picks far more often than it did; its picks weigh less accordingly.
    Chatty { sensor: u32, picks_per_hour: f64 },
    /// `sensors` sensors, `sensor` among them, keep picking together with no wave, and now count as one source of noise.
    SharedNoise { sensor: u32, sensors: usize },
    /// An event got no alarm, because it rested on `sensors` newcomers, `sensor` among them, that are not yet proven.
    Unconfirmed { sensor: u32, sensors: usize },
    /// The number of sensors believed to be offline has changed by a tenth of the network.
    Offline { sensors: usize },
    /// A sensor has sent nothing for `seconds`, which is far longer than it ever did in training.
    Dead { sensor: u32, seconds: f64 },
    /// A sensor has sent one `value` for far more `readings` than it ever did. It is ignored until it moves.
    Stuck { sensor: u32, value: f64, readings: u64 },
    /// The readings scatter far more, or far less, than they did in training.
    NoiseChanged { is_louder: bool },
    /// A sensor's clock is `seconds` ahead of the others'. Its messages are set aside while it is.
    ClockAhead { sensor: u32, seconds: f64 },
    /// A sensor's messages keep coming `seconds` behind the others', which is too late to use them.
    ClockBehind { sensor: u32, seconds: f64 },
    /// The stream's time was `seconds` too far on. It has gone back to the majority's, with the noise of training.
    Rewound { seconds: f64 },
    /// Messages were dropped as repeats or as later than allowed; the last was from `sensor`.
    Late { messages: u64, sensor: u32, seconds: f64 },
    /// Messages were dropped because too many were waiting for their time to come.
    Shed { messages: u64 },
}
