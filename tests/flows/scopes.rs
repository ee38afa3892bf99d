//! Each run opens a scope, unless it is in one.

use std::collections::HashSet;
use std::thread;

use jfr::Scope;
use jfr::flow::{self, FlowExt};

use crate::outline::profile;
use crate::support::take_turn;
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
        let outer = Scope::new();
        assert_eq!(outer.run(|| [of_guards(), of_futures(), scope()]), [outer.id(); 3]);
    };
    profile(check);
    let _turn = take_turn();
    check();
}

#[test]
fn flows_that_end_out_of_order_leave_no_scope_behind() {
    profile(|| drop((flow::begin("outer"), flow::begin("inner"))));
    assert_eq!(scope(), 0);
}
