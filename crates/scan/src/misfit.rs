//! A check of the fitted null on the one thing that a p-value rests on: the upper tail of the clusters.
//!
//! Events add strong clusters, however many, with a fringe around each. A null whose tail is too light also
//! leaves a crowd of borderline clusters, or the same strong one again and again.

use crate::{null::is_switch, search::Peak, significance::NullDistribution, table::Table};

/// A null that fits leaves under one telltale cluster on average, and so many in one table of a thousand.
const TOO_MANY: usize = 5;

/// Why the null cannot be trusted, if these clusters, best first, show that.
pub(crate) fn misfit(clusters: &[Peak<'_>], null: &NullDistribution) -> Option<String> {
    let (mut strong, mut count) = (Vec::<&Peak<'_>>::new(), 0);
    for peak in clusters.iter().take_while(|peak| null.p_value(peak.score) <= 0.5) {
        let touches = |event: &&Peak<'_>| {
            event.periods.start <= peak.periods.end && peak.periods.start <= event.periods.end
        };
        let recurs =
            |event: &&Peak<'_>| peak.members.contains(&event.centre) || event.members.contains(&peak.centre);
        let is_strong = null.is_above_all(peak.score);
        count += usize::from(!strong.iter().any(touches) && (!is_strong || strong.iter().any(recurs)));
        strong.extend(is_strong.then_some(peak));
    }
    (count >= TOO_MANY).then(|| {
        format!(
            "No null fits this table, so its clusters have no p-values: {count} of them are borderline or recur in one \
             place, where the best null seldom gives one."
        )
    })
}

/// Why the best cluster of readings cannot be tested, if it stands out and is mostly switches.
pub(crate) fn untestable(clusters: &[Peak<'_>], null: &NullDistribution, table: &Table) -> Option<String> {
    let best = clusters.first().filter(|best| null.p_value(best.score) <= 0.5)?;
    let switches = Vec::from_iter(best.members.iter().filter(|&&sensor| is_switch(table, sensor as usize)));
    (2 * switches.len() > best.members.len()).then(|| {
        format!(
            "No null fits this table, so its clusters have no p-values: sensor {:?} of the best one changes too \
             seldom to show what is usual for it. A baseline period would settle that.",
            table.sensors().ids()[*switches[0] as usize]
        )
    })
}
