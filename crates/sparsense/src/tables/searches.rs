//! The searches by name. Any detector of the catalogue that needs no examples is one too.

use sparsense_core::{Progress, Seed};
use sparsense_models::noise::Noise;
use sparsense_scan::{Cap, Search, Table};

use crate::{
    Result,
    catalogue::{self, DETECTORS, Entry, FitInput, Fitted, Key, Spec},
};

type Choose = fn(&Spec) -> Result<Search<'static>>;

const SUBSET_NEIGHBOURS: usize = 20;
const CAP: &[Key] = &[
    Key { name: "max-share", help: "the largest share of the population in a cluster [0.5]" },
    Key { name: "max-sensors", help: "the most sensors in a cluster [no limit]" },
];

/// The searches that only a scan has.
pub const SEARCHES: &[Entry<Choose>] = &[
    Entry {
        name: "auto",
        summary: "circles, paths and connected patches under one p-value (the default)",
        keys: &[],
        fit: |_| Ok(Search::Auto),
    },
    Entry {
        name: "kulldorff",
        summary: "circles around every sensor, as in SaTScan",
        keys: CAP,
        fit: |spec| cap(spec).map(Search::Circles),
    },
    Entry {
        name: "neighbourhoods",
        summary: "the sensors nearest in hops to every vertex of the graph",
        keys: CAP,
        fit: |spec| cap(spec).map(Search::Neighbourhoods),
    },
    Entry {
        name: "subset",
        summary: "the linear-time subset scan: any subset of a neighbourhood",
        keys: &[Key { name: "neighbours", help: "the sensors in each neighbourhood [20]" }],
        fit: |spec| Ok(Search::Subsets { neighbours: spec.get("neighbours")?.unwrap_or(SUBSET_NEIGHBOURS) }),
    },
];

fn cap(spec: &Spec) -> Result<Cap> {
    let usual = Cap::default();
    Ok(Cap {
        share: spec.get("max-share")?.unwrap_or(usual.share),
        sensors: spec.get("max-sensors")?.unwrap_or(usual.sensors),
    })
}

/// The search that `spec` names. A detector of the catalogue is kept in `fitted`.
pub(super) fn choose<'a>(
    spec: &Spec,
    table: &Table,
    fitted: &'a mut Option<Fitted>,
    seed: Seed,
    progress: &dyn Progress,
) -> Result<Search<'a>> {
    let own = SEARCHES.iter().map(|entry| Entry {
        fit: Some(entry.fit),
        name: entry.name,
        summary: entry.summary,
        keys: entry.keys,
    });
    let others = DETECTORS.iter().map(|entry| Entry {
        fit: None,
        name: entry.name,
        summary: entry.summary,
        keys: entry.keys,
    });
    if let Some(choose) = spec.find("detector", &own.chain(others).collect::<Vec<_>>())?.fit {
        return choose(spec);
    }
    let (positions, graph) = (table.sensors().positions(), table.graph());
    // Whatever the table holds, the detector sees standardised excesses.
    let noise = Noise::gaussian(1.0)?;
    let input = FitInput {
        positions,
        graph,
        noise: Some(&noise),
        seed,
        progress,
        ..FitInput::new(table.sensors().count())
    };
    Ok(Search::Detector(&**fitted.insert(catalogue::fit(spec, &input)?)))
}
