use std::collections::BTreeMap;
use std::pin::pin;
use std::task::{Context, Waker};

use warren_meta::WorkspacePath;

use super::*;

fn tenant(path: &str) -> Tenant {
    Tenant::Workspace(WorkspacePath::parse(path).unwrap())
}

/// The percentage of two seats that each name gets. A client is its name, its workspace, and what its requests cost in
/// microseconds. It asks again as soon as it has been served.
fn shares(clients: &[(&'static str, String, u64)]) -> Vec<u64> {
    let mut accounts = Accounts::new([2, 2]);
    let lanes = Vec::from_iter(clients.iter().map(|(_, path, _)| accounts.open(&tenant(path), "ann", Lane::Requests)));
    let mut asked = Vec::from_iter(lanes.iter().map(|lane| Some(accounts.enter(Gate::Cpu, *lane, 1))));
    let (mut now, mut running, mut used) = (0, std::collections::BTreeSet::new(), BTreeMap::<_, u64>::new());
    while now < 2_000_000 {
        for (client, asked) in asked.iter_mut().enumerate() {
            if asked.take_if(|call| call.as_mut().is_none_or(|call| call.try_recv().is_ok())).is_some() {
                running.insert((now + clients[client].2, client));
            }
        }
        let (end, client) = running.pop_first().unwrap();
        let (name, _, cost) = &clients[client];
        now = end;
        *used.entry(*name).or_default() += cost;
        accounts.leave(Gate::Cpu, lanes[client], 1, Duration::from_micros(*cost));
        asked[client] = Some(accounts.enter(Gate::Cpu, lanes[client], 1));
    }
    let total: u64 = used.values().sum();
    used.values().map(|used| (used * 100 + total / 2) / total).collect()
}

#[test]
fn siblings_get_equal_time_whatever_they_do_to_get_more() {
    let many = |name, path: &str, count, cost| {
        Vec::from_iter((0..count).map(|number: usize| (name, path.replace('#', &number.to_string()), cost)))
    };
    let modest = many("b", "root:b", 4, 500);
    let cases = [
        ("more connections", many("a", "root:a", 100, 500), vec![50, 50]),
        ("costlier requests", many("a", "root:a", 4, 20_000), vec![50, 50]),
        ("more children", many("a", "root:a:w#", 100, 500), vec![50, 50]),
        ("more homes", many("a", "user:u#", 100, 500), vec![50, 50]),
        ("teams", [many("a1", "root:a:one:w#", 50, 500), many("a2", "root:a:two", 4, 500)].concat(), vec![25, 25, 50]),
    ];
    for (what, others, fair) in cases {
        let got = shares(&[others, modest.clone()].concat());
        assert!(got.iter().zip(&fair).all(|(got, fair)| got.abs_diff(*fair) <= 2), "{what}: {got:?}");
        assert_eq!(got.len(), fair.len(), "{what}");
    }
}

#[test]
fn a_quiet_tenant_finds_a_seat_while_a_floods_children_hold_all_that_they_can() {
    let mut accounts = Accounts::new([2, 2]);
    let mut enter = |path: &str| {
        let lane = accounts.open(&tenant(path), "ann", Lane::Requests);
        accounts.enter(Gate::Cpu, lane, 1)
    };
    let flood = Vec::from_iter((0..50).map(|number| enter(&format!("root:org:flood:w{number}"))));
    assert_eq!(flood.iter().filter(|call| call.is_none()).count(), 3);
    for quiet in ["root:org:team", "root:other"] {
        assert_eq!(enter(quiet).unwrap().try_recv(), Ok(()), "{quiet}");
    }
}

#[test]
fn a_small_write_finds_a_seat_whatever_writes_a_flood_has_under_way() {
    for sizes in [[127, 128], [128, 128], [86, 4], [4, 4], [1, 1]] {
        let mut accounts = Accounts::new([2, WRITE_SEATS]);
        let mut enter = |path: &str, seats: usize| {
            let lane = accounts.open(&tenant(path), "ann", Lane::Requests);
            accounts.enter(Gate::Store, lane, seats)
        };
        let _flood = Vec::from_iter((0..500).map(|number| enter(&format!("root:flood:w{number}"), sizes[number % 2])));
        assert_eq!(enter("root:quiet", 4).unwrap().try_recv(), Ok(()), "{sizes:?}");
    }
}

#[tokio::test]
async fn a_request_that_is_dropped_frees_its_seat_and_an_idle_workspace_leaves_nothing() {
    let fairness = Fairness::start([1, 1], u64::MAX);
    let share = fairness.admit(&tenant("root:a:b"), "ann", Lane::Requests, None).unwrap();
    let mut context = Context::from_waker(Waker::noop());
    let mut writes = [(); 3].map(|()| Some(Box::pin(share.write(0, |_| std::future::pending::<()>()))));
    assert!(writes.iter_mut().flatten().all(|write| write.as_mut().poll(&mut context).is_pending()));
    // One in line, one in its seat, and one that has been called and does not know yet.
    [1, 0, 2].into_iter().for_each(|at| writes[at] = None);
    drop(writes);
    assert!(pin!(share.write(0, async |_| ())).poll(&mut context).is_ready());

    drop(share);
    let mut accounts = fairness.0.accounts.lock();
    (0..4).for_each(|_| accounts.sweep(Instant::now()));
    assert_eq!((accounts.all.len(), accounts.all.capacity()), (1, 1));
}

#[tokio::test]
async fn a_user_who_holds_all_the_memory_that_it_can_leaves_room_for_others() {
    let fairness = Fairness::off(64 << 20);
    let admit = |path: &str, user: &str| fairness.admit(&tenant(path), user, Lane::Requests, None);
    let loud = admit("root", "loud").unwrap();
    let mut held = Vec::from_iter(std::iter::from_fn(|| loud.hold(16 << 10).ok()));
    let watches = Vec::from_iter(std::iter::from_fn(|| admit("root", "loud").ok()));
    let refusal = admit("root", "loud").err().unwrap();
    assert!(refusal.code == 429 && refusal.message.contains("67108864 bytes"), "{refusal:?}");
    assert!(admit("root", "quiet").unwrap().hold(4 << 20).is_ok());
    assert!(admit("root:other", "loud").unwrap().hold(12 << 20).is_ok());
    assert_eq!(fairness.usage(&tenant("root")).memory_bytes, fairness.memory_bytes());

    held.pop();
    assert!(admit("root", "loud").is_ok());
    drop((loud, held, watches));
    assert_eq!(fairness.memory_bytes(), 0);
}

#[test]
fn children_divide_their_parents_turns() {
    let mut turns = crate::turns::Turns::default();
    let paths = ["root:a:x", "root:a:y", "root:a:z", "root:b", "root:c"];
    paths.into_iter().for_each(|path| turns.push(&tenant(path), path));
    let order = Vec::from_iter(std::iter::from_fn(|| turns.pop()));
    assert_eq!(order, ["root:a:x", "root:b", "root:c", "root:a:y", "root:a:z"]);
}
