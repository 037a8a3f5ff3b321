//! The level holds on noise that no textbook null describes.

mod kinds;

use crate::support::{quick, run};
use kinds::{Kind, Maker, ONE_PERIOD, SERIES};
use rayon::prelude::*;
use sparsense_core::Seed;
use sparsense_scan::Settings;

/// The shares of so many tables whose best p-value is at most 0.05, is at most 0.5, and is withheld.
fn flagged((_, shape, make): &Kind, tables: u64) -> [f64; 3] {
    let p_value = |seed| {
        let outcome = run(&make(&mut Maker::new(*shape, seed)), &Settings { seed: Seed(seed), ..quick() });
        outcome.clusters.first().map_or(1.0, |best| best.p_value.unwrap_or(f64::NAN))
    };
    let p_values: Vec<_> = (FIRST_SEED..FIRST_SEED + tables).into_par_iter().map(p_value).collect();
    let tests: [fn(&&f64) -> bool; 3] = [|&&p| p <= 0.05, |&&p| p <= 0.5, |p| p.is_nan()];
    tests.map(|test| p_values.iter().filter(test).count() as f64 / tables as f64)
}

/// The priors were set on tables with lower seeds, and corrected once on these.
const FIRST_SEED: u64 = 10_000;

/// Whether a share of so many tables is within two standard errors of 0.08, or below it.
fn is_tolerable(share: f64, tables: u64) -> bool {
    share <= 0.08 + 2.0 * (0.08 * 0.92 / tables as f64).sqrt()
}

#[test]
fn a_faint_field_is_seldom_flagged() {
    let [share, _, withheld] = flagged(ONE_PERIOD.iter().find(|kind| kind.0 == "faint field").unwrap(), 40);
    assert!(is_tolerable(share, 40) && withheld == 0.0, "{share}, {withheld} withheld");
}

#[test]
#[ignore = "takes minutes, and prints the figures of the manual"]
fn survey() {
    let mut failed = Vec::<&&str>::new();
    for kind @ (name, (sensors, periods), _) in ONE_PERIOD.iter().chain(SERIES) {
        // Fewer of the dearer tables keep the whole to about four minutes.
        let tables = if *sensors > 500 {
            60
        } else if *periods > 1 {
            100
        } else {
            200
        };
        let [strict, loose, withheld] = flagged(kind, tables);
        println!("{name:30} {tables:4} {strict:.3} {loose:.2} {withheld:.3}");
        // Withholding p-values must not be how the level is kept.
        failed.extend((!is_tolerable(strict, tables) || !is_tolerable(withheld, tables)).then_some(name));
    }
    assert!(failed.is_empty(), "{failed:?}");
}
