use sparsense_core::{Dendrogram, Graph, Seed, SparseRows};

use crate::{merges::Merges, spanning::random_parents};

/// The wavelet basis of a random spanning tree (Sharpnack, Krishnamurthy and Singh 2013).
///
/// A subtree is cut at a balancing vertex, which leaves pieces of at most half its size, and that
/// vertex joins the smallest piece. The list of pieces is halved again and again, each halving giving
/// a Haar vector, and then every piece is cut in turn. A pattern that changes across `k` tree edges has
/// at most `k ceil(log2 d) ceil(log2 p)` nonzero coefficients besides the constant, for largest degree `d`.
/// Building costs O(p log p) once the tree is drawn, and applying O(p).
#[derive(Clone, Debug, PartialEq)]
pub struct TreeWavelets {
    /// The basis.
    pub dendrogram: Dendrogram,
    /// The nested pieces, down to single vertices. Each is followed at once by those inside it.
    pub pieces: Vec<Piece>,
    /// Whether the tree came from Wilson's method; see [`spanning_forest`](crate::spanning_forest).
    pub uniform: bool,
}

/// A connected part of the tree, or the whole vertex set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Piece {
    /// The node of the dendrogram that holds its vertices.
    pub node: usize,
    /// 0 for the whole vertex set. The components of a disconnected graph have depth 1.
    pub depth: usize,
}

impl TreeWavelets {
    /// Draws a spanning tree of each component and builds the basis.
    pub fn new(graph: &Graph, seed: Seed) -> Self {
        let (parents, uniform) = random_parents(graph, seed);
        let (dendrogram, pieces) = decompose(&parents);
        Self { dendrogram, pieces, uniform }
    }
}

/// One vertex of a tree laid out in preorder, so that its subtree is the `size` entries from here.
#[derive(Clone, Copy)]
struct PreorderNode {
    vertex: u32,
    size: u32,
}

/// The basis and pieces of the forest in which each vertex has this parent, a root being its own.
pub(crate) fn decompose(parents: &[u32]) -> (Dendrogram, Vec<Piece>) {
    let mut forest = preorder(parents);
    let mut decomposition =
        Decomposition { merges: Merges::new(parents.len()), pieces: Vec::with_capacity(2 * parents.len()) };
    decomposition.piece(&mut forest, 0);
    (decomposition.merges.finish(), decomposition.pieces)
}

fn preorder(parents: &[u32]) -> Vec<PreorderNode> {
    let vertices = parents.len();
    let is_root = |vertex: usize| parents[vertex] as usize == vertex;
    let links = (0..vertices)
        .filter(|&vertex| !is_root(vertex))
        .map(|vertex| (parents[vertex] as usize, vertex, 1.0));
    let children = SparseRows::from_entries(vertices, vertices, links);
    let mut stack: Vec<u32> = (0..vertices as u32).rev().filter(|&vertex| is_root(vertex as usize)).collect();
    let mut order = Vec::with_capacity(vertices);
    while let Some(vertex) = stack.pop() {
        order.push(vertex as usize);
        stack.extend(children.row(vertex as usize).0);
    }
    let mut sizes = vec![1; vertices];
    for &vertex in order.iter().rev().filter(|&&vertex| !is_root(vertex)) {
        sizes[parents[vertex] as usize] += sizes[vertex];
    }
    order.into_iter().map(|vertex| PreorderNode { vertex: vertex as u32, size: sizes[vertex] }).collect()
}

struct Decomposition {
    merges: Merges,
    pieces: Vec<Piece>,
}

impl Decomposition {
    /// Decomposes a tree, or at depth 0 a forest, and returns its node.
    fn piece(&mut self, mut entries: &mut [PreorderNode], depth: usize) -> u32 {
        let index = self.pieces.len();
        self.pieces.push(Piece { node: entries[0].vertex as usize, depth });
        if let [only] = entries {
            return only.vertex;
        }
        if entries[0].size as usize == entries.len() {
            cut(entries);
        }
        let mut nodes = Vec::new();
        while let Some(root) = entries.first() {
            let size = root.size as usize;
            let (part, rest) = entries.split_at_mut(size);
            nodes.push(self.piece(part, depth + 1));
            entries = rest;
        }
        let node = self.merges.join_all(&nodes);
        self.pieces[index].node = node as usize;
        node
    }
}

/// Rearranges a tree of two or more vertices into the forest of its pieces.
fn cut(tree: &mut [PreorderNode]) {
    let vertices = tree.len();
    if vertices == 2 {
        tree[0].size = 1;
        return;
    }
    // The subtrees that hold over half the vertices form a path from the root to the balancing vertex.
    let is_heavy = |entry: &PreorderNode| 2 * entry.size as usize > vertices;
    let centre = tree.iter().rposition(is_heavy).expect("the root is heavy");
    let below = tree[centre].size as usize;
    let (end, above) = (centre + below, vertices - below);
    let next_child = |&child: &usize| Some(child + tree[child].size as usize).filter(|&next| next < end);
    let children = std::iter::successors(Some(centre + 1), next_child);
    let smallest = children.min_by_key(|&child| tree[child].size).expect("the centre is no leaf");
    let smallest_size = tree[smallest].size as usize;

    let joins_above = (1..=smallest_size).contains(&above);
    let leaving = if joins_above { centre + 1..end } else { centre..end };
    for ancestor in tree[..centre].iter_mut().filter(|entry| is_heavy(entry)) {
        ancestor.size -= leaving.len() as u32;
    }
    if joins_above {
        tree[centre].size = 1;
    } else {
        tree[centre].size = smallest_size as u32 + 1;
        tree[centre + 1..smallest + smallest_size].rotate_right(smallest_size);
    }
    tree[leaving.start..].rotate_left(leaving.len());
}
