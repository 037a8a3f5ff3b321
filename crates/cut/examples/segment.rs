//! Finds the raised stretch of a noisy line of readings, at several costs of a boundary.

use sparsense_cut::{FlowNetwork, Link, Workspace};

fn main() -> sparsense_core::Result<()> {
    let readings = [0.1, 0.9, -0.2, 0.0, 1.2, 0.8, 0.3, 1.1, 1.3, 0.1, -0.1, 0.2];
    let gains = readings.map(|reading| reading - 0.5);
    let mut links: Vec<_> = (1..readings.len() as u32).map(|to| Link::new(to - 1, to, 0.0)).collect();
    let mut workspace = Workspace::default();
    let mut network = FlowNetwork::new(readings.len(), &mut links, &mut workspace)?;
    for cost in [0.0, 0.15, 0.5] {
        network.set_capacities(std::iter::repeat(cost))?;
        let cut = network.cut(&gains)?;
        let picture: String = cut.inside.iter().map(|&inside| if inside { '#' } else { '.' }).collect();
        println!("cost {cost:.2}: {picture} is worth {:.2}", cut.value);
    }
    Ok(())
}
