//! The sampler under loads, on a simulated clock and with seeded randomness.

use std::time::Duration;

use super::sampler::{Allowance, Sampler};
use super::shares::{Limit, PERIOD, SampleLimits};

const LIMITS: SampleLimits = SampleLimits {
    overall: Limit { count: 300.0, window: PERIOD },
    of_a_type: Limit { count: 30.0, window: PERIOD },
};
const MINUTE: u64 = 60_000;

/// A site's type, its number of threads, and its errors in each millisecond.
type Load = (usize, usize, Box<dyn Fn(u64) -> u64>);

struct SimulatedSample {
    time: Duration,
    site: usize,
    weight: u64,
    /// Whether it is one of its site's first five in the period.
    is_first: bool,
}

struct Simulation {
    types: Vec<usize>,
    totals: Vec<u64>,
    samples: Vec<SimulatedSample>,
    questions: u64,
}

fn steady(type_index: usize, a_second: u64) -> Load {
    // Sites of one rate do not all err in the same millisecond.
    let phase = fastrand::u64(..1000);
    let until = move |ms: u64| (ms + phase) * a_second / 1000;
    (type_index, 1, Box::new(move |ms| until(ms + 1) - until(ms)))
}

fn run(limits: SampleLimits, millis: u64, loads: &[Load]) -> Simulation {
    let mut sampler = Sampler::new(limits, fastrand::u64(..));
    loads.iter().for_each(|load| sampler.add_site(load.0));
    let mut allowances: Vec<_> =
        loads.iter().map(|load| vec![Allowance::default(); load.1]).collect();
    let mut totals = vec![0; loads.len()];
    let mut samples = Vec::new();
    let mut questions = 0;
    let mut at_period_start = totals.clone();
    for ms in 0..millis {
        // The recorder thread is always a little late.
        if ms % 1001 == 0 {
            sampler.begin_period(limits, Duration::from_millis(ms), |site| totals[site]);
            at_period_start.clone_from(&totals);
        }
        for (site, (_, threads, errors_at)) in loads.iter().enumerate() {
            let errors = errors_at(ms);
            let allowance = &mut allowances[site][fastrand::usize(..*threads)];
            let mut done = 0;
            while done < errors {
                let passes = allowance.passes(sampler.period());
                let skipped = if passes { allowance.left.min(errors - done - 1) } else { 0 };
                allowance.left -= skipped;
                done += 1 + skipped;
                totals[site] += 1 + skipped;
                if passes {
                    continue;
                }
                let part = (site as f64 + (done - 1) as f64 / errors as f64) / loads.len() as f64;
                let time = Duration::from_millis(ms) + Duration::from_millis(1).mul_f64(part);
                let is_first = totals[site] - at_period_start[site] <= 5;
                let weight = sampler.ask(site, allowance, totals[site], || time);
                samples.extend(weight.map(|weight| SimulatedSample {
                    time,
                    site,
                    weight,
                    is_first,
                }));
                questions += 1;
            }
        }
    }
    Simulation { types: loads.iter().map(|load| load.0).collect(), totals, samples, questions }
}

/// Runs a minute of the loads with several seeds, checks the limits, and then `check`s.
fn each_minute(loads: impl Fn() -> Vec<Load>, check: impl Fn(&Simulation)) {
    for seed in [0, 3, 23] {
        fastrand::seed(seed);
        let outcome = run(LIMITS, MINUTE, &loads());
        for (index, sample) in outcome.samples.iter().enumerate() {
            let earlier = outcome.samples[..=index].iter().rev();
            let second = earlier.take_while(|other| other.time + PERIOD > sample.time);
            assert!(second.clone().count() <= 300, "at {:?}", sample.time);
            let of_type = second.filter(|it| outcome.types[it.site] == outcome.types[sample.site]);
            assert!(sample.is_first || of_type.count() <= 30, "at {:?}", sample.time);
        }
        check(&outcome);
    }
}

impl Simulation {
    fn of(&self, site: usize) -> impl Iterator<Item = &SimulatedSample> {
        self.samples.iter().filter(move |sample| sample.site == site)
    }

    #[track_caller]
    fn assert_all_sampled(&self, sites: std::ops::Range<usize>) {
        sites
            .for_each(|site| assert_eq!(self.of(site).count() as u64, self.totals[site], "{site}"));
    }

    #[track_caller]
    fn assert_weights_are_true(&self) {
        for (site, &total) in self.totals.iter().enumerate() {
            let estimate: u64 = self.of(site).map(|sample| sample.weight).sum();
            assert!(
                (total * 95 / 100..=total).contains(&estimate),
                "{site}: {estimate} of {total}"
            );
        }
    }
}

fn with_rare_sites(mut loads: Vec<Load>) -> Vec<Load> {
    loads.splice(..0, (0..20).map(|site| steady(site % 2 * site, 1)));
    loads
}

#[test]
fn among_a_million_errors_a_second_every_rare_one_is_sampled() {
    each_minute(
        || with_rare_sites(vec![steady(0, 1_000_000)]),
        |outcome| {
            outcome.assert_all_sampled(0..20);
            outcome.assert_weights_are_true();
            // Ten rare sites have its type, and leave it twenty a second.
            assert!(outcome.of(20).count() > 15 * 60, "{}", outcome.of(20).count());
            assert!(outcome.questions < 60 * 60, "{}", outcome.questions);
        },
    );
}

#[test]
fn a_noisy_site_has_samples_all_through_each_second() {
    each_minute(
        || vec![steady(0, 1_000_000)],
        |outcome| {
            let times: Vec<_> = outcome.of(0).map(|sample| sample.time).skip(90).collect();
            let longest_gap = times.windows(2).map(|pair| pair[1] - pair[0]).max().unwrap();
            assert!(longest_gap < PERIOD / 3, "{longest_gap:?}");
        },
    );
}

#[test]
fn hundreds_of_noisy_sites_share_fairly_and_leave_room_for_rare_ones() {
    for count in [3, 40, 300] {
        let noisy = |site: usize| steady(site % 50, 1000_u64 << (site % 8));
        each_minute(
            || with_rare_sites((0..count).map(noisy).collect()),
            |outcome| {
                // Until a period has passed, nothing tells a noisy site from a rare one.
                let settled = |site| outcome.of(site).filter(|it| it.time >= 3 * PERIOD).count();
                (0..20).for_each(|site| assert_eq!(settled(site), 57, "{count}: {site}"));
                let shares = (20..outcome.totals.len()).map(settled);
                let least = shares.clone().min().unwrap();
                let most = shares.max().unwrap();
                assert!(most <= 2 * least + 10, "{count}: from {least} to {most}");
                if count < 300 {
                    outcome.assert_weights_are_true();
                }
            },
        );
    }
}

#[test]
fn bursts_keep_the_limits_and_their_weights() {
    for (every, lasting) in [(700, 1), (2000, 50), (3300, 400), (10_000, 20), (9000, 2500)] {
        let burst = move |ms| if (ms + 900) % every < lasting { 2000 } else { 0 };
        each_minute(
            || with_rare_sites(vec![(0, 1, Box::new(burst)), (1, 8, Box::new(burst))]),
            |outcome| {
                outcome.assert_all_sampled(0..20);
                outcome.assert_weights_are_true();
            },
        );
    }
}

#[test]
fn shifting_loads_keep_the_limits_and_their_weights() {
    let rates = [1, 1000, 0, 10, 3000, 2];
    let shifting = |site: u64| -> Load {
        let errors = move |ms| rates[((ms + 1300 * site) / 7300 + site) as usize % rates.len()];
        (site as usize % 2, 1 + 5 * site as usize, Box::new(errors))
    };
    each_minute(
        || with_rare_sites((0..6).map(shifting).collect()),
        |outcome| {
            outcome.assert_all_sampled(0..20);
            outcome.assert_weights_are_true();
        },
    );
}

#[test]
fn a_site_under_its_share_has_all_its_errors_sampled() {
    each_minute(|| vec![steady(0, 20), steady(1, 1_000_000)], |it| it.assert_all_sampled(0..1));
}

#[test]
fn first_fives_get_in_past_the_limit_of_their_type_until_the_overall_one_is_full() {
    let five = || -> Load { (0, 1, Box::new(|ms| if ms % 1001 == 7 { 5 } else { 0 })) };
    each_minute(|| (0..60).map(|_| five()).collect(), |it| it.assert_all_sampled(0..60));
    each_minute(|| (0..61).map(|_| five()).collect(), |it| assert_eq!(it.samples.len(), 60 * 300));
}

#[test]
fn without_limits_every_error_is_a_sample_and_with_zero_none() {
    for (count, samples) in [(f64::INFINITY, 30_000), (0.0, 0)] {
        let limit = Limit { count, window: PERIOD };
        let outcome =
            run(SampleLimits { overall: limit, of_a_type: limit }, 3000, &[steady(0, 10_000)]);
        assert_eq!(outcome.samples.len(), samples);
        assert!(samples > 0 || outcome.questions < 100, "{}", outcome.questions);
    }
}
