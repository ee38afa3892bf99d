//! The table at and past its limits.

use super::*;

fn table() -> StackTable {
    StackTable::new(Area::private(SIZE).unwrap(), || {}).unwrap()
}

fn intern(table: &StackTable, addresses: &[usize]) -> Option<u64> {
    table.intern(WalkedStack { addresses, truncated: false }).map(StackId::get)
}

fn addresses(table: &StackTable, id: u64) -> Option<Vec<usize>> {
    table.lookup(StackId::new(id).unwrap()).map(|trace| trace.addresses)
}

/// A stack of which 512 fill a generation.
fn deep(name: usize) -> Vec<usize> {
    vec![name; stacks::MOST_FRAMES / 512]
}

#[test]
fn ids_count_from_one_and_tell_truncated_stacks_apart() {
    let table = table();
    assert_eq!(intern(&table, &[7, 8]), Some(1));
    assert_eq!(intern(&table, &[8, 7]), Some(2));
    assert_eq!(intern(&table, &[7, 8]), Some(1));
    let cut = table.intern(WalkedStack { addresses: &[7, 8], truncated: true }).unwrap();
    assert_eq!(cut.get(), 3);
    assert_eq!(table.lookup(cut), Some(Trace { addresses: vec![7, 8], truncated: true }));
}

#[test]
fn an_id_that_was_never_given_has_no_stack() {
    let table = table();
    intern(&table, &[7]);
    for id in [2, 100_001, 200_001, u64::MAX] {
        assert_eq!(addresses(&table, id), None);
    }
}

#[test]
fn a_generation_holds_exactly_its_stacks_and_two_fill_the_table() {
    let table = table();
    for n in 1..=2 * MAX_STACKS {
        assert_eq!(intern(&table, &[n]), Some(n as u64));
        assert_eq!(table.has_overflow(), n > MAX_STACKS);
    }
    assert_eq!(intern(&table, &[0]), None);
    assert_eq!(intern(&table, &[150_000]), Some(150_000));

    assert_eq!((table.take_overflow(), table.take_overflow()), (Some(0), None));
    assert_eq!(intern(&table, &[0]), None);
    table.recycle(0);
    assert_eq!(addresses(&table, 5), Some(vec![5]));

    assert_eq!(intern(&table, &[0]), Some(200_001));
    assert_eq!(addresses(&table, 1), None);
    assert_eq!(addresses(&table, 200_002), None);
    assert_eq!(addresses(&table, 200_000), Some(vec![200_000]));
    assert_eq!(table.take_overflow(), Some(1));
}

#[test]
fn a_generation_holds_exactly_its_frames() {
    let table = table();
    for n in 1..=512 {
        assert_eq!(intern(&table, &deep(n)), Some(n as u64));
    }
    assert!(!table.has_overflow());
    assert_eq!(intern(&table, &[1]), Some(100_001));
    assert_eq!(addresses(&table, 512), Some(deep(512)));
}

#[test]
fn racing_threads_get_one_id_for_each_stack() {
    let table = table();
    let all = || (0..20_000).map(|n| intern(&table, &[n, n]).unwrap()).collect::<Vec<_>>();
    let [a, b, c] = thread::scope(|scope| [(); 3].map(|()| scope.spawn(all)).map(|t| t.join()));
    let a = a.unwrap();
    assert!(a == b.unwrap() && a == c.unwrap());
}

#[test]
fn an_id_never_names_another_stack_while_generations_turn_over() {
    let table = table();
    let churn = |thread: usize| {
        let mut seen = Vec::new();
        while table.words[CURRENT].load(Relaxed) < 4 {
            let name = seen.len() * 3 + thread;
            seen.extend(intern(&table, &deep(name)).map(|id| (id, name)));
            if let Some(&(id, name)) = seen.get(seen.len() / 2) {
                assert!(addresses(&table, id).is_none_or(|found| found == deep(name)));
            }
            if let Some(full) = table.take_overflow() {
                table.recycle(full);
            }
        }
    };
    thread::scope(|scope| {
        for thread in 0..3 {
            scope.spawn(move || churn(thread));
        }
    });
}
