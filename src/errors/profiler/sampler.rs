//! Chooses which errors become samples. It knows no thread and no clock.
//!
//! A thread asks only now and then, and is told how many errors to let pass before it asks again.
//! The [`Shares`] say how many samples a site should get, and its stride spreads them over the
//! errors that it is expected to have. However wrong that turns out, the limits hold.

use std::time::Duration;

use super::recent::SlidingCount;
use super::shares::{FIRST, Limit, PERIOD, SampleLimits, Shares};

/// For this many periods after it was noisy, only a site's very first error counts as rare.
const MEMORY: u64 = 10;

/// While a site has more errors than expected, each stride is at most this many times the last.
const GROWTH: u64 = 8;

/// How many errors at one site a thread may skip before it asks the sampler again.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Allowance {
    /// The period in which the allowance is valid.
    period: u64,
    /// How many errors to let pass.
    pub(super) left: u64,
    /// The errors up to `target`, a copy of [`SiteSampling::target`], were divided into this many
    /// parts, of which the thread got one.
    parts: u64,
    target: u64,
}

impl Allowance {
    /// Uses the allowance for one error. Returns `false` if the thread must ask the sampler.
    #[inline(always)]
    pub(super) fn passes(&mut self, period: u64) -> bool {
        let passes = self.period == period && self.left > 0;
        self.left -= u64::from(passes);
        passes
    }
}

#[derive(Debug, Default)]
struct SiteSampling {
    type_index: usize,
    /// The last period in which the site had an error, to which the next four fields refer.
    period: u64,
    /// How many threads have asked about the site.
    threads: u64,
    /// How often they have asked.
    asked: u64,
    /// How many samples the site has had.
    taken: u64,
    /// How many samples the site may have.
    share: u64,
    /// The site's total of errors at the start of the period.
    total_at_start: u64,
    /// The total at the site's last sample.
    total_sampled: u64,
    /// The total and the time when the sampler last decided about an error of the site.
    last_asked: (u64, Duration),
    /// How many errors the next sample should stand for.
    stride: u64,
    /// The total at which the stride ends.
    target: u64,
    /// The last period in which the site was noisy, and for how many periods in a row it had been.
    noisy: Option<(u64, u64)>,
    /// The site's errors in its last noisy period.
    latest: u64,
    /// The most errors in a recent period. It decays by a quarter in each noisy period.
    peak: u64,
}

#[derive(Debug)]
pub(super) struct Sampler {
    limits: SampleLimits,
    shares: Shares,
    sites: Vec<SiteSampling>,
    /// The sites that have had errors in this period.
    active: Vec<usize>,
    period: u64,
    period_start: Duration,
    all: SlidingCount,
    of_noisy_sites: SlidingCount,
    by_type: Vec<SlidingCount>,
    random: fastrand::Rng,
}

impl Sampler {
    pub(super) fn new(limits: SampleLimits, seed: u64) -> Self {
        Self {
            limits,
            shares: Shares::new(limits, [].into_iter()),
            sites: Vec::new(),
            active: Vec::new(),
            period: 1,
            period_start: Duration::ZERO,
            all: SlidingCount::default(),
            of_noisy_sites: SlidingCount::default(),
            by_type: Vec::new(),
            random: fastrand::Rng::with_seed(seed),
        }
    }

    /// Sites are numbered in the order of these calls.
    pub(super) fn add_site(&mut self, type_index: usize) {
        self.sites.push(SiteSampling { type_index, ..SiteSampling::default() });
        self.by_type.resize_with(self.by_type.len().max(type_index + 1), SlidingCount::default);
    }

    /// The number of the present period, which is never 0.
    pub(super) fn period(&self) -> u64 {
        self.period
    }

    /// The last period in which a thread has asked about this site.
    pub(super) fn last_period_of(&self, site: usize) -> u64 {
        self.sites[site].period
    }

    /// Forgets all that has happened so far, since no recording has had samples of it.
    pub(super) fn forget(&mut self, total_of: impl Fn(usize) -> u64) {
        for (index, site) in self.sites.iter_mut().enumerate() {
            let type_index = site.type_index;
            let period = site.period;
            let total = total_of(index);
            *site = SiteSampling {
                type_index,
                period,
                total_at_start: total,
                total_sampled: total,
                ..SiteSampling::default()
            };
        }
        self.active.clear();
        self.all = SlidingCount::default();
        self.of_noisy_sites = SlidingCount::default();
        self.by_type.fill_with(SlidingCount::default);
    }

    /// Lets a thread's errors at a site pass for the rest of the period.
    pub(super) fn let_pass(&mut self, site: usize) -> Allowance {
        self.touch(site);
        Allowance { period: self.period, left: u64::MAX, ..Allowance::default() }
    }

    /// Takes note of an error that was recorded whatever the limits.
    pub(super) fn note_sampled(&mut self, site: usize) {
        self.touch(site);
        self.sites[site].total_sampled += 1;
    }

    /// Begins the next period. Every thread then asks again at its next error of each site.
    pub(super) fn begin_period(
        &mut self,
        limits: SampleLimits,
        now: Duration,
        total_of: impl Fn(usize) -> u64,
    ) {
        let counts = self.active.drain(..).map(|index| {
            let site = &mut self.sites[index];
            (site.type_index, site.end_period(total_of(index)))
        });
        self.shares = Shares::new(limits, counts);
        self.limits = limits;
        self.period += 1;
        self.period_start = now;
    }

    /// Decides about an error that `allowance` did not let pass, and which made the site's `total`.
    /// Returns its weight if it is a sample.
    pub(super) fn ask(
        &mut self,
        index: usize,
        allowance: &mut Allowance,
        total: u64,
        clock: impl FnOnce() -> Duration,
    ) -> Option<u64> {
        self.touch(index);
        let site = &mut self.sites[index];
        site.asked += 1;
        site.threads += u64::from(allowance.period != self.period);
        if site.asked > FIRST && site.target.saturating_sub(total) > site.stride / 8 {
            *allowance = site.allowance_after(*allowance, total);
            return None;
        }
        let now = clock();
        let is_taken = self.admit(index, now);
        let site = &mut self.sites[index];
        site.taken += u64::from(is_taken);
        let time_left = (self.period_start + PERIOD).saturating_sub(now).max(PERIOD / 10);
        site.stride = site.next_stride(total, now, time_left, is_taken);
        site.last_asked = (total, now);
        // At random, so that errors that come in a fixed order all have their chance.
        site.target = total.saturating_add(site.stride - self.random.u64(..=site.stride / 4));
        *allowance = site.allowance_after(*allowance, total);
        if !is_taken {
            return None;
        }
        let sampled = site.total_sampled;
        // Another thread's sample may have stood for this error already.
        site.total_sampled = total.max(sampled + 1);
        Some(site.total_sampled - sampled)
    }

    /// Takes note that the site has had an error in this period.
    pub(super) fn touch(&mut self, index: usize) {
        let site = &mut self.sites[index];
        if site.period != self.period {
            site.period = self.period;
            let share = self.shares.of_site(site.type_index, site.was_noisy_within(1));
            site.threads = 0;
            site.asked = 0;
            site.taken = 0;
            site.stride = 1;
            site.share = (share + self.random.f64()) as u64;
            self.active.push(index);
        }
    }

    /// Whether the limits have room for a sample. If so, it counts toward them.
    fn admit(&mut self, index: usize, now: Duration) -> bool {
        let (site, SampleLimits { overall, of_a_type }) = (&self.sites[index], self.limits);
        let of_type = &mut self.by_type[site.type_index];
        let has_room = |recent: &mut SlidingCount, limit: Limit, part: f64| {
            (recent.count(now, limit.window) as f64) < limit.count * part
        };
        let is_first = site.asked <= FIRST;
        let is_rare = is_first && !site.was_noisy_within(if site.asked == 1 { 1 } else { MEMORY });
        // A noisy site's first five go before the later samples of others.
        let noisy_part = self.shares.noisy_part * if is_first { 1.2 } else { 1.0 };
        let is_fair = is_rare
            || site.taken < site.share
                && has_room(&mut self.of_noisy_sites, overall, noisy_part)
                && (is_first || has_room(of_type, of_a_type, 1.0));
        // A burst may leave the noisy sites' window a moment before it leaves the overall one.
        let is_admitted =
            is_fair && has_room(&mut self.all, overall, if is_rare { 1.0 } else { 0.95 });
        if is_admitted {
            self.all.add(now, overall.window);
            of_type.add(now, of_a_type.window);
            if !is_rare {
                self.of_noisy_sites.add(now, overall.window);
            }
        }
        is_admitted
    }
}

impl SiteSampling {
    /// Threads divide the rest of the stride, so that one of them asks near its end.
    fn allowance_after(&self, last: Allowance, total: u64) -> Allowance {
        // A thread that asks twice in a stride has more than an equal part of the errors.
        let is_again = (last.period, last.target) == (self.period, self.target);
        let parts = if is_again { last.parts / 2 } else { self.threads }.max(1);
        let left = self.target.saturating_sub(total + 1) / parts;
        Allowance { period: self.period, left, parts, target: self.target }
    }

    fn was_noisy_within(&self, periods: u64) -> bool {
        self.noisy.is_some_and(|(last, _)| self.period - last <= periods)
    }

    /// Ends the period, and returns how many errors the site had in it.
    fn end_period(&mut self, total: u64) -> u64 {
        let count = total - std::mem::replace(&mut self.total_at_start, total);
        if count > FIRST {
            let run = self.noisy.filter(|_| self.was_noisy_within(1)).map_or(0, |(_, run)| run);
            self.noisy = Some((self.period, run + 1));
            self.latest = count;
            self.peak = count.max(self.peak - self.peak / 4);
        }
        count
    }

    /// The errors to expect in this period. A steady site is expected to go on as it was, and any
    /// other site to repeat its largest burst.
    fn expected(&self) -> u64 {
        let is_steady = self.was_noisy_within(1) && self.noisy.is_some_and(|(_, run)| run >= 2);
        if is_steady { self.latest } else { self.peak }
    }

    /// How many errors the next sample should stand for.
    fn next_stride(&self, total: u64, now: Duration, time_left: Duration, was_taken: bool) -> u64 {
        let count = total - self.total_at_start;
        let left = self.share.saturating_sub(self.taken);
        if self.asked < FIRST || self.share == u64::MAX {
            return 1;
        } else if left == 0 {
            return u64::MAX;
        }
        // Some samples are kept back for errors beyond those that are expected.
        let spare = self.share / 8;
        let stride = if count < self.expected() && left > spare {
            // The first sample of the next period ends the last stride.
            (self.expected() - count).div_ceil(left - spare + 1)
        } else if count <= self.taken && left > self.share / 3 {
            1
        } else {
            let errors = total - self.last_asked.0;
            let time = now.saturating_sub(self.last_asked.1);
            let still_to_come = errors as f64 * time_left.div_duration_f64(time);
            ((still_to_come / left as f64) as u64).min(self.stride.saturating_mul(GROWTH))
        };
        // A site that the limits turn away asks ever less often.
        stride.max(if was_taken { 1 } else { self.stride.saturating_mul(2) })
    }
}
