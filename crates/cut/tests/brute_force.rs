//! The solver against a search of every subset.

use proptest::{prelude::*, test_runner::RngSeed};
use sparsense_cut::{Link, Network, Workspace};

const VERTICES: usize = 9;

fn value(gains: &[f64], links: &[Link], inside: impl Fn(usize) -> bool) -> f64 {
    let gain: f64 = (0..gains.len()).filter(|&vertex| inside(vertex)).map(|vertex| gains[vertex]).sum();
    let leaving = links.iter().filter(|link| inside(link.ends().0) != inside(link.ends().1));
    gain - leaving.map(|link| link.capacity).sum::<f64>()
}

fn links() -> impl Strategy<Value = Vec<Link>> {
    let special = prop::sample::select(vec![0.0, 1e-12, 0.5, 1.0, 1e12, f64::INFINITY]);
    let link = (0..VERTICES as u32, 0..VERTICES as u32, prop_oneof![special, 0.0..2.0]);
    prop::collection::vec(link.prop_map(|(from, to, capacity)| Link::new(from, to, capacity)), 0..24)
}

fn gains() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(prop_oneof![(-2..=2).prop_map(f64::from), -3.0..3.0], VERTICES)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 1000, ..Default::default() })]

    #[test]
    fn every_cut_of_a_run_is_the_best(
        links in links(),
        run in prop::collection::vec((gains(), 0.1..3.0), 1..4),
    ) {
        let (mut carrying, mut workspace) = (links.clone(), Workspace::default());
        let mut network = Network::new(VERTICES, &mut carrying, &mut workspace).unwrap();
        for (gains, scale) in run {
            let scaled: Vec<_> = links.iter().map(|link| Link { capacity: scale * link.capacity, ..*link }).collect();
            network.set_capacities(scaled.iter().map(|link| link.capacity)).unwrap();
            let cut = network.cut(&gains).unwrap();
            let values = (0..1 << VERTICES).map(|set| value(&gains, &scaled, |vertex| set >> vertex & 1 == 1));
            let best = values.fold(0.0, f64::max);
            prop_assert!((value(&gains, &scaled, |vertex| cut.inside[vertex]) - best).abs() < 1e-10);
            prop_assert!((cut.value - best).abs() < 1e-10);
            prop_assert!(cut.divides || best < gains.iter().sum::<f64>().max(0.0) + 1e-10);
        }
    }
}

#[test]
fn a_long_path_carries_everything_to_its_far_end() {
    let vertices = 100_000;
    let mut links: Vec<_> = (1..vertices).map(|to| Link::new(to - 1, to, 1e6)).collect();
    let mut gains = vec![-1.0; vertices as usize];
    gains[0] = f64::from(vertices);
    let mut workspace = Workspace::default();
    let mut network = Network::new(gains.len(), &mut links, &mut workspace).unwrap();
    let cut = network.cut(&gains).unwrap();
    assert!((cut.value - 1.0).abs() < 1e-6 && !cut.divides && cut.inside.iter().all(|&inside| inside));
}

#[test]
fn bad_links_and_gains_are_refused() {
    let mut workspace = Workspace::default();
    for link in [Link::new(0, 2, 1.0), Link::new(0, 1, -1.0), Link::new(0, 1, f64::NAN)] {
        assert!(Network::new(2, &mut [link], &mut workspace).is_err());
    }
    let mut network = Network::new(2, &mut [], &mut workspace).unwrap();
    assert!(network.cut(&[1.0]).is_err() && network.cut(&[1.0, f64::NAN]).is_err());
}
