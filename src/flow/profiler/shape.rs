//! What is kept of the blocks of the first run of a flow.

use std::hash::{DefaultHasher, Hash, Hasher};

use jfr_core::CallPath;

use super::tree::{BlockTree, ListedNode};
use crate::flow::Site;

/// What a block, or the flow itself, is known by.
#[derive(Debug, Default)]
pub(crate) struct Shape {
    pub(crate) site: Option<Site>,
    pub(crate) path: CallPath,
    pub(crate) labels: Vec<String>,
    pub(crate) end_labels: Vec<String>,
    /// 0 for the flow.
    pub(crate) depth: usize,
    /// A hash that identifies this block of this flow in every process of one build.
    pub(crate) key: u64,
}

/// The positions in `list`, each before its children, which are in the order of their starts. Each
/// comes with its depth.
pub(super) fn in_tree_order(tree: &BlockTree, list: &[ListedNode]) -> Vec<(usize, usize)> {
    let mut children = vec![Vec::new(); list.len()];
    for (position, listed) in list.iter().enumerate().skip(1) {
        children[usize::from(listed.parent)].push(position);
    }
    let mut ordered = Vec::new();
    let mut next = vec![(0, 0)];
    while let Some((position, depth)) = next.pop() {
        ordered.push((position, depth));
        children[position].sort_unstable_by_key(|&child| tree[list[child].index].order);
        next.extend(children[position].iter().rev().map(|&child| (child, depth + 1)));
    }
    ordered
}

/// The shapes of a finished tree in tree order, each with its lineage.
pub(super) fn shapes_of(tree: &BlockTree, list: &[ListedNode]) -> Vec<(Shape, u64)> {
    let mut keys = vec![0; list.len()];
    let shape = |(position, depth): (usize, usize)| {
        let listed = &list[position];
        let shape = shape_of(tree, listed, depth, keys[usize::from(listed.parent)]);
        keys[position] = shape.key;
        (shape, listed.lineage)
    };
    in_tree_order(tree, list).into_iter().map(shape).collect()
}

pub(super) fn shape_of(
    tree: &BlockTree,
    listed: &ListedNode,
    depth: usize,
    parent_key: u64,
) -> Shape {
    let node = &tree[listed.index];
    let [labels, end_labels]: [Vec<_>; 2] =
        [&node.labels, &node.end_labels].map(|labels| labels.iter().map(str::to_owned).collect());
    let key = stable_hash((parent_key, node.site, node.path.offsets(), &labels, &end_labels));
    Shape { site: node.site, path: node.path, labels, end_labels, depth, key }
}

pub(super) fn stable_hash(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}
