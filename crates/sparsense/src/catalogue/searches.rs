//! The searches that only a scan has.

use sparsense_scan::{Cap, Search};

use super::{Entry, Fitter, Key, Spec};
use crate::Result;

/// As many as `ss-k` has in a group, so that the two compare.
const SUBSET_NEIGHBOURS: usize = 20;
const CAP: &[Key] = &[
    Key { name: "max-share", help: "the largest share of the population in a cluster [0.5]" },
    Key { name: "max-sensors", help: "the most sensors in a cluster [no limit]" },
];

pub(super) const AUTO: Entry<Fitter> = Entry {
    name: "auto",
    summary: "circles, paths and connected patches under one p-value (the default)",
    keys: &[],
    fit: Fitter::Table(|_| Ok(Search::Auto)),
};

pub(super) const KULLDORFF: Entry<Fitter> = Entry {
    name: "kulldorff",
    summary: "circles around every sensor, as in SaTScan",
    keys: CAP,
    fit: Fitter::Table(|spec| cap(spec).map(Search::Circles)),
};

pub(super) const NEIGHBOURHOODS: Entry<Fitter> = Entry {
    name: "neighbourhoods",
    summary: "the sensors nearest in hops to every vertex of the graph",
    keys: CAP,
    fit: Fitter::Table(|spec| cap(spec).map(Search::Neighbourhoods)),
};

pub(super) const SUBSET: Entry<Fitter> = Entry {
    name: "subset",
    summary: "the linear-time subset scan: any subset of a neighbourhood",
    keys: &[Key { name: "neighbours", help: "the sensors in each neighbourhood [20]" }],
    fit: Fitter::Table(|spec| {
        Ok(Search::Subsets { neighbours: spec.get("neighbours")?.unwrap_or(SUBSET_NEIGHBOURS) })
    }),
};

fn cap(spec: &Spec) -> Result<Cap> {
    let usual = Cap::default();
    Ok(Cap {
        share: spec.get("max-share")?.unwrap_or(usual.share),
        sensors: spec.get("max-sensors")?.unwrap_or(usual.sensors),
    })
}
