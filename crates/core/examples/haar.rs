//! A pattern that follows a hierarchy has few Haar coefficients.

use sparsense_core::{Dendrogram, Projection};

fn main() -> sparsense_core::Result<()> {
    let projection = Projection::Tree(Dendrogram::new(vec![[0, 1], [2, 3], [4, 5]])?);
    let mut coefficients = [0.0; 4];
    projection.project(&[1.0, 1.0, 0.0, 0.0], &mut coefficients);
    println!("{coefficients:?}");
    Ok(())
}
