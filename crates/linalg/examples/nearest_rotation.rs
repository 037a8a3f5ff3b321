//! Finds the rotation that best carries one set of points onto another.

use ndarray::array;
use sparsense_linalg::{Result, polar, product};

fn main() -> Result<()> {
    let before = array![[1.0, 0.0], [0.0, 2.0], [-1.0, -1.0]];
    let after = array![[0.02, 0.99], [-2.01, 0.03], [1.0, -0.98]];
    let rotation = polar(product(before.t(), after.view()).view())?;
    println!("{rotation:.3}");
    Ok(())
}
