use sparsense::Seed;

use crate::terminal::Terminal;

/// What every command is given besides its own arguments.
pub struct Globals {
    pub seed: Seed,
    pub progress: Terminal,
}
