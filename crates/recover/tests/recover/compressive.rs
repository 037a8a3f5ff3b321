use proptest::{prelude::*, test_runner::RngSeed};
use sparsense_basis::TreeWavelets;
use sparsense_core::{Positive, Seed};
use sparsense_models::{graphs, patterns};
use sparsense_recover::{
    Error,
    compressive::{self, BlockSearch, Instrument, InstrumentError, Meter, Simulated},
};

fn positive(value: f64) -> Positive {
    value.try_into().unwrap()
}

fn instrument(sensors: usize, active: &[usize], deviation: f64, trial: u64) -> Simulated {
    Simulated::new(
        patterns::indicator(sensors, active, 1.0).unwrap().to_vec(),
        deviation,
        Seed(1).trial(trial),
    )
}

/// A lattice side, a block side that fits, and a place for it.
fn axes() -> impl Strategy<Value = (usize, usize, usize)> {
    (1..30_usize).prop_flat_map(|side| {
        (1..=side).prop_flat_map(move |block| (Just(side), Just(block), 0..=side - block))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, ..Default::default() })]

    #[test]
    fn with_no_noise_any_block_is_found(rows in axes(), columns in axes()) {
        let (search, corner) = (BlockSearch::new([rows.0, columns.0], [rows.1, columns.1]).unwrap(), [rows.2, columns.2]);
        let mut plate = instrument(rows.0 * columns.0, &search.cells(corner).collect::<Vec<_>>(), 0.0, 0);
        prop_assert_eq!(search.adaptive(&mut Meter::new(&mut plate, positive(7.0)), positive(1.0)).unwrap(), corner);
        let found = search.passive(&mut Meter::new(&mut plate, positive(7.0)), 8.try_into().unwrap(), &mut Seed(2).trial(0));
        prop_assert_eq!(found.unwrap(), corner);
    }

    #[test]
    fn with_little_noise_any_interval_is_found(start in 0..200_usize, length in 1..56_usize) {
        let hierarchy = TreeWavelets::new(&graphs::path(256).unwrap(), Seed(1)).dendrogram;
        let active: Vec<usize> = (start..start + length).collect();
        let (mut line, budget, level) = (instrument(256, &active, 1e-4, start as u64), positive(256.0), positive(1.0));
        let found = [
            compressive::exact_search(&mut Meter::new(&mut line, budget), &hierarchy, level, 2),
            compressive::approximate_search(&mut Meter::new(&mut line, budget), &hierarchy, positive(1e-4)),
            compressive::sequential_search(&mut Meter::new(&mut line, budget), length, level, &mut Seed(2).trial(0)),
            compressive::direct_search(&mut Meter::new(&mut line, budget), length),
        ];
        for found in found {
            prop_assert_eq!(&found.unwrap(), &active);
        }
    }
}

#[test]
fn detection_has_the_predicted_mean() {
    let detect = |trial| {
        let mut network = instrument(400, &[1, 5, 9, 200], 2.0, trial);
        compressive::detect(&mut Meter::new(&mut network, positive(100.0)), positive(2.0)).unwrap()
    };
    assert!(((0..2000).map(detect).sum::<f64>() / 2000.0 - 1.0).abs() < 0.07);
}

#[test]
fn the_meter_keeps_bad_measurements_from_the_instrument() {
    struct Counting(usize);
    impl Instrument for Counting {
        fn sensors(&self) -> usize {
            3
        }
        fn measure(&mut self, weights: &[(usize, f64)]) -> Result<f64, InstrumentError> {
            self.0 += 1;
            if weights[0].0 == 2 { Err("unplugged".into()) } else { Ok(0.0) }
        }
    }
    let mut counting = Counting(0);
    let mut meter = Meter::new(&mut counting, positive(6.0));
    meter.measure(&[(0, 2.0), (1, -1.0)]).unwrap();
    assert!(matches!(meter.measure(&[(0, 1.1)]), Err(Error::OverBudget { left: 1.0, .. })));
    for weights in [&[(0, f64::NAN)][..], &[(3, 0.1)], &[(1, 0.1), (1, 0.1)]] {
        assert!(meter.measure(weights).is_err());
    }
    assert_eq!(meter.measure(&[(2, 1.0)]).unwrap_err().to_string(), "the instrument failed: unplugged");
    assert!(matches!(compressive::detect(&mut meter, positive(1.0)), Err(Error::BudgetSpent)));
    assert_eq!(counting.0, 2);
    assert!(BlockSearch::new([4, 4], [5, 1]).is_err() && BlockSearch::new([4, 4], [0, 1]).is_err());
}
