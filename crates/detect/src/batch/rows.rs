use ndarray::ArrayView2;

/// The rows of a block from [`score_in_blocks`](sparsense_core::score_in_blocks).
pub(super) fn rows_of<'a, T>(block: ArrayView2<'a, T>) -> std::slice::ChunksExact<'a, T> {
    block.to_slice().expect("blocks are in standard layout").chunks_exact(block.ncols().max(1))
}
