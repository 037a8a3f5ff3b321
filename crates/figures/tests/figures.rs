//! The index, the plots, and the claims that are cheap to check.

use sparsense::{Seed, Silent};
use sparsense_figures::{
    FIGURES, FigureRun, Recipe,
    plot::{Axis, Figure, Subplot},
};

#[test]
fn names_are_distinct_and_a_wrong_one_lists_them() {
    assert!(FIGURES.iter().all(|entry| FIGURES.iter().filter(|other| other.name == entry.name).count() == 1));
    assert!(Recipe::find("figure-3").unwrap_err().to_string().contains("figure-5"));
    assert!(FigureRun::new(true, Some("no such folder".into()), Seed(0), &Silent).is_err());
}

#[test]
fn figures_without_their_data_say_so() {
    let context = FigureRun::new(true, None, Seed(0), &Silent).unwrap();
    for name in ["figure-8", "figure-9", "figure-10", "figure-11"] {
        let svg = Recipe::find(name).unwrap().draw(&context).unwrap().svg().unwrap();
        assert!(svg.contains("STAND-IN") && svg.contains("Quick run"), "{name}");
    }
}

#[test]
fn a_detector_that_cannot_meet_the_budget_is_named_and_the_rest_are_drawn() {
    let context = FigureRun::new(true, None, Seed(0), &Silent).unwrap();
    let svg = Recipe::find("figure-12").unwrap().draw(&context).unwrap().svg().unwrap();
    assert!(svg.contains("cannot keep the budget") && svg.contains("ss-k") && svg.contains("mixture"));
}

#[test]
fn on_the_latent_tree_learning_beats_haar_and_nothing_beats_the_limit() {
    let folder = tempfile::tempdir().unwrap();
    let context = FigureRun::new(true, None, Seed(0), &Silent).unwrap();
    Recipe::find("figure-5").unwrap().draw(&context).unwrap().write(folder.path(), "table").unwrap();
    let table = std::fs::read_to_string(folder.path().join("table.csv")).unwrap();
    let auc = |name| {
        let start = format!("(a) Gaussian noise,{name},0.5,");
        table
            .lines()
            .find_map(|line| line.strip_prefix(&start)?.trim_end_matches(',').parse::<f64>().ok())
            .unwrap()
    };
    for learned in ["slsa", "ica"] {
        assert!([auc("avg"), auc("haar"), auc(learned), auc("limit")].is_sorted_by(|a, b| a < b), "{table}");
    }
}

#[test]
fn names_stay_text_and_odd_values_draw() {
    let panel = Subplot::new("<b>", Axis::log("x"), Axis::linear("y"))
        .line("=1+1", [[0.0, f64::NAN], [2.0, 1.0 / 3.0]]);
    let empty = Subplot::new("empty", Axis::linear("x"), Axis::log("y"));
    let folder = tempfile::tempdir().unwrap();
    Figure::new("title", [panel, empty]).write(folder.path(), "test").unwrap();
    let read = |name| std::fs::read_to_string(folder.path().join(name)).unwrap();
    assert!(read("test.svg").contains("&lt;b&gt;"));
    assert!(read("test.csv").contains("2,0.33333,") && !read("test.csv").contains(",=1+1"));
}
