//! The level holds on noise that no textbook null describes.

mod kinds;

use crate::support::{quick, run};
use kinds::{Kind, Maker, ONE_PERIOD, SERIES};
use rayon::prelude::*;
use sparsense_core::Seed;
use sparsense_scan::{Cap, Search, Settings};

/// The shares of so many tables whose best p-value is at most 0.05, and at most 0.5.
fn flagged((_, shape, make): &Kind, tables: u64, search: &Search<'_>) -> [f64; 2] {
    let p_value = |seed| {
        let settings = Settings { search: search.clone(), seed: Seed(seed), ..quick() };
        run(&make(&mut Maker::new(*shape, seed)), &settings).clusters.first().map_or(1.0, |best| best.p_value)
    };
    let p_values: Vec<_> = (0..tables).into_par_iter().map(p_value).collect();
    [0.05, 0.5]
        .map(|level| p_values.iter().filter(|&&p_value| p_value <= level).count() as f64 / tables as f64)
}

fn assert_level_holds(names: &[&str], search: &Search<'_>) {
    for name in names {
        let kind = ONE_PERIOD.iter().chain(SERIES).find(|kind| kind.0 == *name).unwrap();
        // An exact test flags more than 8 of 60 with a chance of 0.3%.
        let [share, _] = flagged(kind, 60, search);
        assert!(share < 8.5 / 60.0, "{name}: {share}");
    }
}

#[test]
fn fields_and_clumps_in_one_period() {
    assert_level_holds(&["noisy field", "slope", "sparse overdispersed"], &Search::Auto);
}

#[test]
fn skewed_and_lasting_series() {
    let names = ["rain", "lognormal, autocorrelated", "own trends", "lasting counts", "binary on a field"];
    assert_level_holds(&names, &Search::Circles(Cap::default()));
}

#[test]
#[ignore = "takes minutes, and prints the figures of the manual"]
fn survey() {
    for kind in ONE_PERIOD.iter().chain(SERIES) {
        let [strict, loose] = flagged(kind, 200, &Search::Auto);
        println!("{:30} {strict:.3} {loose:.2}", kind.0);
        assert!(strict < 0.2, "{}", kind.0);
    }
}
