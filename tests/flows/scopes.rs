//! Each run has a scope that no other run has.

use std::collections::HashSet;
use std::thread;

use jfr::Scope;
use jfr::flow::{self, FlowExt};
use jfr_testing::take_turn;

use crate::outline::profile;
use crate::waiting::{block_on, pause};

fn scope() -> u64 {
    Scope::current().id()
}

fn of_guards() -> u64 {
    let _flow = flow::begin("f");
    let (id, _inner, handle) = (scope(), flow::begin("inner"), flow::current());
    assert_eq!([scope(), thread::spawn(move || handle.run(scope)).join().unwrap()], [id; 2]);
    id
}

fn of_futures() -> u64 {
    let work = async {
        let (id, later) = (scope(), async { (pause(2).await, scope()).1 });
        assert_eq!(tokio::spawn(flow::current().wrap(later.in_flow("inner"))).await.unwrap(), id);
        id
    };
    block_on(work.in_flow("f"))
}

#[test]
fn each_run_has_a_scope_of_its_own_with_the_profiler_on_or_off() {
    let check = || {
        let ids = [of_guards(), of_guards(), of_futures(), of_futures(), scope()];
        assert_eq!((HashSet::from(ids).len(), ids[4]), (5, 0));
    };
    on_and_off(check);
}

fn on_and_off(check: impl Fn()) {
    profile(&check);
    let _turn = take_turn();
    check();
}

#[test]
fn the_first_run_in_a_scope_takes_it_and_later_ones_open_their_own() {
    on_and_off(|| {
        for first in [of_guards, of_futures] {
            let outer = Scope::new();
            let ids = outer.run(|| [first(), of_guards(), of_futures(), scope()]);
            let elsewhere = thread::spawn(move || outer.run(of_guards)).join().unwrap();
            assert_eq!([ids[0], ids[3]], [outer.id(); 2]);
            assert_eq!(HashSet::from([ids[0], ids[1], ids[2], elsewhere]).len(), 4);
        }
    });
}

#[test]
fn runs_that_overlap_in_one_scope_have_a_scope_each() {
    on_and_off(|| {
        let request = || {
            let work = async {
                pause(2).await;
                scope()
            };
            work.in_flow("request")
        };
        let ids = block_on(Scope::new().wrap(async { tokio::join!(request(), request()) }));
        assert_ne!(ids.0, ids.1);
    });
}

#[test]
fn runs_inside_an_endless_one_have_a_scope_each() {
    on_and_off(|| {
        let connection = flow::begin("connection");
        let request = |_| {
            let _flow = flow::begin("request");
            scope()
        };
        assert_eq!((0..1100).map(request).collect::<HashSet<_>>().len(), 1 + 1100 - 1024);
        drop(connection);

        let connection = async {
            let mut ids = HashSet::new();
            for _ in 0..1100 {
                ids.insert(async { scope() }.in_flow("request").await);
                pause(1).await;
            }
            ids.len()
        };
        assert_eq!(block_on(connection.in_flow("connection")), 1 + 1100 - 1024);
    });
}

#[test]
fn a_million_scopes_later_an_old_scope_is_still_taken_and_a_new_one_free() {
    let _turn = take_turn();
    let old = Scope::new();
    assert_eq!(old.run(of_guards), old.id());
    let others = || {
        for _ in 0..100_000 {
            _ = [(); 10].map(|()| Scope::new());
            drop(flow::begin("other"));
        }
    };
    thread::spawn(others).join().unwrap();
    assert_ne!(old.run(of_guards), old.id());
    let new = Scope::new();
    assert_eq!(new.run(of_guards), new.id());
}

#[test]
fn flows_that_end_out_of_order_leave_no_scope_behind() {
    profile(|| drop((flow::begin("outer"), flow::begin("inner"))));
    assert_eq!(scope(), 0);
}
