use sparsense_io::{GraphFile, read_graph};

use super::*;

fn read(text: &str) -> GraphFile {
    read_graph(file(text)).unwrap()
}

fn edges(graph: &GraphFile) -> Vec<(usize, usize, f64)> {
    graph.undirected().unwrap().edges().map(|edge| (edge.from, edge.to, edge.weight)).collect()
}

#[test]
fn a_snap_list_is_directed_with_gaps_and_loops() {
    let text = "# Directed graph: tiny.txt\r\n# Nodes: 4 Edges: 3\r\n# FromNodeId\tToNodeId\r\n10\t2\r\n2\t7\r\n99999999999\t99999999999\r\n";
    let graph = read_graph(file(gzip(text))).unwrap();
    assert_eq!(graph.ids(), ["2", "7", "10", "99999999999"]);
    assert_eq!(
        graph.directed().unwrap().arcs().map(|arc| (arc.from, arc.to)).collect::<Vec<_>>(),
        [(0, 1), (2, 0)]
    );
}

#[test]
fn one_weighted_path_in_every_form() {
    for text in [
        "0 1 2\n1 2 0.5\n2 3 1\n",
        "1,2,2\n2,3,0.5\n3,4,1\n",
        "a b 2\nb c 0.5\nc d 1\n",
        "left,right,length\n0,1,2\n1,2,0.5\n2,3,1\n",
        ",weight,target,source\n0,2,1,0\n1,0.5,2,1\n2,1,3,2\n",
        "0 1 {'weight': 2}\n1 2 {'weight': 0.5}\n2 3 {'weight': 1}\n",
        "0.0e+00 1.0e+00 2.0e+00\n1.0e+00 2.0e+00 5.0e-01\n2.0e+00 3.0e+00 1.0e+00\n",
        "% sym weighted\n1 2 2\n2 3 .5\n3 4 1\n",
        "0 2 0 0\n2 0 0.5 0\n0 0.5 0 1\n0 0 1 0\n",
        "11,12,13,14\n0,2,0,0\n2,0,0.5,0\n0,0.5,0,1\n0,0,1,0\n",
        ",0,1,2,3\n0,0,2,0,0\n1,2,0,0.5,0\n2,0,0.5,0,1\n3,0,0,1,0\n",
        ",i,j,u,v\ni,0,2,0,0\nj,2,0,0.5,0\nu,0,0.5,0,1\nv,0,0,1,0\n",
        "\"8\" \"9\" \"3\" \"4\"\n\"8\" 0 2 0 0\n\"3\" 0 0.5 0 1\n\"9\" 2 0 0.5 0\n\"4\" 0 0 1 0\n",
        "%%MatrixMarket matrix coordinate real symmetric\n% a path\n4 4 3\n2 1 2\n3 2 0.5\n4 3 1\n",
        "%%MatrixMarket matrix array real symmetric\n4 4\n0\n2\n0\n0\n0\n0.5\n0\n0\n1\n0\n",
    ] {
        assert_eq!(edges(&read(text)), [(0, 1, 2.0), (1, 2, 0.5), (2, 3, 1.0)], "{text}");
    }
}

#[test]
fn small_tables_are_matrices_only_with_an_empty_diagonal() {
    assert_eq!(edges(&read("0 1 0\n1 0 1\n0 1 0\n")), [(0, 1, 1.0), (1, 2, 1.0)]);
    assert_eq!(edges(&read("0 1 1\n1 2 1\n0 2 5\n")), [(0, 1, 1.0), (0, 2, 5.0), (1, 2, 1.0)]);
    assert_eq!(read("a,b\nb,007\n7,a\n").ids(), ["a", "b", "007", "7"]);
}

#[test]
fn matrix_market_counts_from_one_and_symmetric_goes_both_ways() {
    let arcs = |symmetry: &str| {
        let graph = read(&format!("%%MatrixMarket matrix coordinate pattern {symmetry}\n5 5 1\n3 1\n"));
        assert_eq!(graph.vertices(), 5);
        graph.directed().unwrap().arcs().map(|arc| (arc.from, arc.to)).collect::<Vec<_>>()
    };
    assert_eq!((arcs("general"), arcs("symmetric")), (vec![(2, 0)], vec![(0, 2), (2, 0)]));
}

#[test]
fn vertices_line_up_by_id_or_in_order() {
    let aligned = |text: &str, columns, ids: Option<&[&str]>| {
        read(text).aligned(columns, ids.map(names).as_deref()).map(|graph| (graph.vertices(), edges(&graph)))
    };
    assert_eq!(aligned("a c\n", 3, Some(&["c", "b", "a"])).unwrap(), (3, vec![(0, 2, 1.0)]));
    assert_eq!(aligned("1 2\n2 2\n2 2\n", 3, Some(&["3", "2", "1"])).unwrap(), (3, vec![(1, 2, 1.0)]));
    assert_eq!(aligned("0 2\n", 3, Some(&["s0", "s1", "s2"])).unwrap(), (3, vec![(0, 2, 1.0)]));
    assert_eq!(aligned("1 4\n", 4, None).unwrap(), (4, vec![(0, 3, 1.0)]));
    assert_eq!(aligned("50 9\n", 2, None).unwrap(), (2, vec![(0, 1, 1.0)]));
    assert_refused(aligned("0 1\n", 3, None), "2 vertices and the readings have 3 columns");
    assert_refused(aligned("a b\n", 2, None), "the vertices have names");
    assert_refused(aligned("a z\n", 2, Some(&["a", "b"])), "vertex \"z\" is not one of the 2 sensors");
}

#[test]
fn bad_graphs_name_the_cause() {
    let banner = "%%MatrixMarket matrix coordinate real general\n";
    for (text, cause) in [
        ("0 1 1\n1 2 -1\n", "line 2: \"-1\" in column 3 is negative"),
        ("0 1 1\n1 2 NaN\n", "line 2: \"NaN\""),
        ("0 1\n1 2\n2 3 4\n", "line 3: expected 2 cells"),
        ("# FromNodeId\n1\n2\n", "two ids"),
        ("0 1 0 0\n1 0 0 0\n", "4 columns and 2 rows"),
        (&format!("{banner}3 3 2\n1 2 1\n"), "truncated"),
        (&format!("{banner}3 3 1\n0 2 1\n"), "line 3: \"0\" is not a vertex from 1 to 3"),
        (&format!("{banner}3 4 1\n1 2 1\n"), "3 by 4"),
        (&format!("{banner}9000000000 9000000000 0\n"), "past the limit"),
    ] {
        assert_refused(read_graph(file(text)), cause);
    }
}

#[test]
fn networkx_attributes_are_one_cell_under_any_delimiter() {
    for mark in [" ", ",", "\t", ";", "|"] {
        let rows =
            ["a b {'road':_'A1',_'weight':_2.5}", "b c {}", "c d {'weight':_np.float64(4.0),_'lit':_True}"];
        let text = rows.join("\n").replace(' ', mark).replace('_', " ");
        let graph = read_graph(file(&text)).unwrap().undirected().unwrap();
        assert_eq!(graph.edges().map(|edge| edge.weight).collect::<Vec<_>>(), [2.5, 1.0, 4.0], "{text}");
    }
}
