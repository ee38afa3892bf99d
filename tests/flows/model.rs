//! Random programs of blocks give what a simple model of the rules says.

use std::collections::BTreeMap;

use fastrand::Rng;
use jfr::flow::{self, Handle};
use jfr_testing::isolated;

use crate::outline::{assert_times_add_up, format, outlines, profile};

/// A block that runs `turns` times.
struct Step {
    label: &'static str,
    end: &'static str,
    turns: u64,
    /// Whether its children run through a handle, after all else in the flow.
    is_late: bool,
    children: Vec<Step>,
}

fn random_steps(random: &mut Rng, depth: u32, may_be_late: bool) -> Vec<Step> {
    let count = if depth == 0 { 0 } else { random.usize(..4) };
    let step = |_| {
        let turns = if depth == 1 && random.u8(..25) == 0 { 600 } else { random.u64(1..3) };
        Step {
            label: ["a", "b", "c"][random.usize(..3)],
            end: ["", "", "", "x"][random.usize(..4)],
            turns,
            is_late: may_be_late && turns < 3 && random.u8(..3) == 0,
            children: random_steps(random, depth - 1, may_be_late),
        }
    };
    (0..count).map(step).collect()
}

fn run<'a>(steps: &'a [Step], late: &mut Vec<(Handle, &'a [Step])>) {
    for step in steps.iter().flat_map(|step| (0..step.turns).map(move |_| step)) {
        let block = flow::block(step.label);
        if step.is_late {
            late.push((flow::current(), &step.children));
        } else {
            run(&step.children, late);
        }
        if !step.end.is_empty() {
            block.end_with(step.end);
        }
    }
}

fn run_flow(steps: &[Step]) {
    let (_flow, mut late) = (flow::begin("f"), Vec::new());
    run(steps, &mut late);
    while let Some((handle, steps)) = late.pop() {
        handle.run(|| run(steps, &mut late));
    }
}

#[derive(Default)]
struct Model {
    count: u64,
    children: Vec<((&'static str, &'static str), Model)>,
}

impl Model {
    fn add(&mut self, steps: &[Step], times: u64) {
        self.count += times;
        for step in steps {
            let key = (step.label, step.end);
            let known = self.children.iter().position(|(other, _)| *other == key);
            let position = known.unwrap_or(self.children.len());
            self.children.extend(known.is_none().then(|| (key, Self::default())));
            self.children[position].1.add(&step.children, times * step.turns);
        }
    }

    /// Without order and counts.
    fn identity(&self) -> String {
        let children = self.children.iter().map(|(key, child)| (key, child.identity()));
        format!("{:?}", children.collect::<BTreeMap<_, _>>())
    }

    fn outline(&self, (label, end): (&str, &str)) -> String {
        let children = self.children.iter().map(|(key, child)| child.outline(*key));
        format(label, end, self.count, children.collect())
    }
}

/// Each block with those around it, which tells all of a tree but its order.
fn unordered(outline: &str) -> Vec<Vec<&str>> {
    let (mut around, mut all) = (Vec::new(), Vec::new());
    for part in outline.split_inclusive(['(', ')', ',']) {
        let name = part.trim_matches(['(', ')', ',', ' ']);
        all.extend((!name.is_empty()).then(|| [&around[..], &[name]].concat()));
        match part.chars().last() {
            Some('(') => around.push(name),
            Some(')') => _ = around.pop(),
            _ => {}
        }
    }
    all.sort();
    all
}

fn check(may_be_late: bool) {
    flow::use_stacks(false);
    for seed in 0..30 {
        let mut random = Rng::with_seed(seed);
        let programs =
            [1, 1, 1, 1, 2, 2, 3, 4].map(|it| random_steps(&mut random, it, may_be_late));
        let order: Vec<_> = (0..12).map(|_| &programs[random.usize(..8)]).collect();
        let mut models = BTreeMap::<_, Model>::new();
        for steps in &order {
            let mut alone = Model::default();
            alone.add(steps, 1);
            models.entry(alone.identity()).or_default().add(steps, 1);
        }
        let snapshot = profile(|| order.iter().for_each(|steps| run_flow(steps)));
        assert!(snapshot.overflows().is_empty(), "seed {seed}: {snapshot}");
        let mut expected: Vec<_> = models.values().map(|it| it.outline(("f", ""))).collect();
        let mut found = outlines(&snapshot);
        if may_be_late {
            for all in [&mut expected, &mut found] {
                all.iter_mut().for_each(|it| *it = format!("{:?}", unordered(it)));
            }
        } else {
            snapshot.flows().iter().for_each(|it| assert_times_add_up(it.times(), it.blocks()));
        }
        expected.sort();
        found.sort();
        assert_eq!(found, expected, "seed {seed}");
    }
}

#[test]
fn nested_loops_with_end_labels_match_the_model() {
    isolated("", || check(false));
}

#[test]
fn so_do_blocks_that_begin_after_their_parents_have_ended() {
    isolated("", || check(true));
}
