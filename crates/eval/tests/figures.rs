//! The registry, and the claims that are cheap to check.

use sparsense::{Seed, Silent};
use sparsense_eval::figures::{self, Context};

#[test]
fn names_are_distinct_and_a_wrong_one_lists_them() {
    assert!(figures::all().all(|entry| figures::all().filter(|other| other.name == entry.name).count() == 1));
    assert!(figures::find("figure-3").unwrap_err().to_string().contains("figure-5"));
    assert!(Context::new(true, Some("no such folder".into()), Seed(0), &Silent).is_err());
}

#[test]
fn figures_without_their_data_say_so() {
    let context = Context::new(true, None, Seed(0), &Silent).unwrap();
    for name in ["figure-8", "figure-9", "figure-10", "figure-11"] {
        let svg = figures::find(name).unwrap().draw(&context).unwrap().svg().unwrap();
        assert!(svg.contains("STAND-IN") && svg.contains("Quick run"), "{name}");
    }
}

#[test]
fn on_the_latent_tree_learning_beats_haar_and_nothing_beats_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let context = Context::new(true, None, Seed(0), &Silent).unwrap();
    figures::find("figure-5").unwrap().draw(&context).unwrap().write(folder.path(), "table").unwrap();
    let table = std::fs::read_to_string(folder.path().join("table.csv")).unwrap();
    let auc = |name| {
        let start = format!("(a) Gaussian noise,{name},0.5,");
        table
            .lines()
            .find_map(|line| line.strip_prefix(&start)?.trim_end_matches(',').parse::<f64>().ok())
            .unwrap()
    };
    for learned in ["slsa", "ica"] {
        assert!([auc("avg"), auc("haar"), auc(learned), auc("limit")].is_sorted(), "{table}");
    }
}
