//! Divides a period's samples among the noisy sites, by what each site had in the last period.

use std::time::Duration;

use crate::hashing::HashMap;
use jfr_annotations::settings::Throttle;

/// How long a period is.
pub(super) const PERIOD: Duration = Duration::from_secs(1);

/// A site's first this many errors in each period have priority. A site that has more is *noisy*.
pub(super) const FIRST: u64 = 5;

/// The most samples in a time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Limit {
    /// Infinite if the setting is `off`.
    pub(super) count: f64,
    pub(super) window: Duration,
}

impl Limit {
    pub(super) fn in_a_period(self) -> f64 {
        self.count * PERIOD.div_duration_f64(self.window)
    }
}

impl From<Throttle> for Limit {
    fn from(throttle: Throttle) -> Self {
        let count = throttle.count().map_or(f64::INFINITY, |count| count as f64);
        Self { count, window: throttle.window().unwrap_or(PERIOD) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct SampleLimits {
    pub(super) overall: Limit,
    pub(super) of_a_type: Limit,
}

/// How many samples each noisy site may have in one period.
#[derive(Debug)]
pub(super) struct Shares {
    limits: SampleLimits,
    /// The part of the overall limit that noisy sites have together. The rest is kept for others.
    pub(super) noisy_part: f64,
    overall: Level,
    by_type: HashMap<usize, Level>,
}

/// What one site gets of a limit that several share.
#[derive(Clone, Copy, Debug)]
struct Level {
    /// For a site that was noisy in the last period.
    planned: f64,
    /// For a site that turns noisy in this period.
    unplanned: f64,
}

impl Shares {
    /// `counts` has the type and the number of errors of each site that had any.
    pub(super) fn new(limits: SampleLimits, counts: impl Iterator<Item = (usize, u64)>) -> Self {
        let mut types = HashMap::<_, (f64, Vec<f64>)>::default();
        for (type_index, count) in counts {
            let (quiet, noisy) = types.entry(type_index).or_default();
            if count <= FIRST { *quiet += count as f64 } else { noisy.push(count as f64) }
        }
        let mut all_quiet = 0.0;
        let mut demands = Vec::new();
        let mut by_type = HashMap::default();
        for (type_index, (quiet, mut noisy)) in types {
            let level = Level::of(limits.of_a_type.in_a_period() - quiet, &mut noisy);
            demands.extend(noisy.iter().map(|count| count.min(level.planned.max(FIRST as f64))));
            by_type.insert(type_index, level);
            all_quiet += quiet;
        }
        let overall = limits.overall.in_a_period();
        let noisy_part = (1.0 - 1.25 * all_quiet / overall.max(1.0)).clamp(0.1, 2.0 / 3.0);
        Self { limits, noisy_part, overall: Level::of(noisy_part * overall, &mut demands), by_type }
    }

    /// The share of a site of this type, with its first five. It may be less than one.
    pub(super) fn of_site(&self, type_index: usize, was_noisy: bool) -> f64 {
        let choose = |level: &Level| if was_noisy { level.planned } else { level.unplanned };
        let of_type = self.by_type.get(&type_index).map(choose);
        let of_type = of_type.unwrap_or(self.limits.of_a_type.in_a_period());
        of_type.max(FIRST as f64).min(choose(&self.overall))
    }
}

impl Level {
    /// Divides `room` by max-min fairness: sites that ask for little get all of it, and the others
    /// get equal parts of the rest.
    fn of(room: f64, demands: &mut [f64]) -> Self {
        demands.sort_unstable_by(f64::total_cmp);
        let level = |newcomers: usize| {
            let mut room = room.max(0.0);
            let mut sharing = demands.len() + newcomers;
            for &demand in demands.iter() {
                if sharing == 1 || demand * sharing as f64 > room {
                    break;
                }
                room -= demand;
                sharing -= 1;
            }
            room / sharing.max(1) as f64
        };
        Self { planned: level(0), unplanned: level(1) }
    }
}
