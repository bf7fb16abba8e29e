//! What a history must satisfy. Each write stores a number that no other does, and 0 stands for no object.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use anyhow::{Result, ensure};
use porcupine_rs::{CheckResult, Model, Operation};

pub const KEYS: usize = 4;
pub type State = [u64; KEYS];

#[derive(Debug, Clone, Copy)]
pub enum Op {
    /// A create if `from` is 0, a delete if `to` is, and else an update. It demands that the object still holds `from`.
    Write {
        key: usize,
        from: u64,
        to: u64,
        outcome: Outcome,
    },
    Get {
        key: usize,
        found: u64,
    },
    List(State),
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    Done,
    Conflict,
    NotFound,
    /// A timeout, a broken connection or a 5xx.
    Unknown,
}

#[derive(Debug, Clone)]
pub struct Entry {
    pub op: Op,
    /// The resourceVersion of a list or of a write, if the answer has one.
    pub version: Option<u64>,
    pub called: i64,
    pub returned: i64,
}

/// A watch's event.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Change {
    pub version: u64,
    pub key: usize,
    pub from: u64,
    pub to: u64,
}

#[derive(Clone)]
pub struct History {
    pub entries: Vec<Entry>,
    /// Each from the start to the end, over all its connections.
    pub watches: Vec<Vec<Change>>,
}

#[derive(Clone)]
struct Registers;

impl Model for Registers {
    type State = State;
    type Op = Op;
    type Metadata = ();

    fn init() -> State {
        State::default()
    }

    fn step(state: &State, op: &Op) -> (bool, State) {
        let mut next = *state;
        let is_possible = match *op {
            Op::List(found) => found == *state,
            Op::Get { key, found } => found == state[key],
            Op::Write { key, from, outcome: Outcome::Conflict, .. } => state[key] != from && state[key] != 0,
            Op::Write { key, outcome: Outcome::NotFound, .. } => state[key] == 0,
            Op::Write { key, from, to, .. } => std::mem::replace(&mut next[key], to) == from,
        };
        (is_possible, next)
    }
}

impl History {
    pub fn check(&self) -> Result<()> {
        for (number, watch) in self.watches.iter().enumerate() {
            let disorder = watch.windows(2).find(|pair| pair[0].version >= pair[1].version);
            ensure!(disorder.is_none(), "watch {number} is out of order, or repeats itself: {disorder:?}");
            ensure!(*watch == self.watches[0], "watch {number} differs from the first");
        }
        let states = self.replay()?;
        let writes = self.effective_writes()?;
        for entry in &self.entries {
            if let (Op::List(found), Some(version)) = (entry.op, entry.version) {
                let expected = states[self.watches[0].partition_point(|change| change.version <= version)];
                ensure!(found == expected, "{entry:?} is not what the watch had at that version: {expected:?}");
            }
        }

        let has_no_effect =
            |entry: &&Entry| !matches!(entry.op, Op::Write { outcome: Outcome::Done | Outcome::Unknown, .. });
        let operation = |entry: &Entry| Operation::<Registers> {
            client_id: None,
            call_time: entry.called,
            return_time: entry.returned,
            op: entry.op,
            metadata: None,
        };
        let operations: Vec<_> = self.entries.iter().filter(has_no_effect).chain(writes).map(operation).collect();
        let verdict = porcupine_rs::check_operations_timeout(&operations, Duration::from_secs(300));
        ensure!(verdict != CheckResult::Illegal, "the history is not linearizable");
        ensure!(verdict == CheckResult::Ok, "the checker ran out of time");
        Ok(())
    }

    /// The state at the start and after each event. A gap breaks the chain from each value to the next.
    fn replay(&self) -> Result<Vec<State>> {
        let (mut state, mut states) = (State::default(), vec![State::default()]);
        for change in &self.watches[0] {
            ensure!(state[change.key] == change.from, "{change:?} does not follow from {state:?}");
            state[change.key] = change.to;
            states.push(state);
        }
        Ok(states)
    }

    /// The write behind each event. One of unknown outcome that no watch shows is taken not to have happened: were
    /// that wrong, the reads and writes after it would not be linearizable.
    fn effective_writes(&self) -> Result<Vec<&Entry>> {
        let shown: HashMap<_, _> =
            self.watches[0].iter().map(|change| ((change.from, change.to), change.version)).collect();
        let (mut writes, mut explained) = (Vec::new(), HashSet::new());
        let mut candidates: Vec<&Entry> = self.entries.iter().collect();
        // Several clients may have tried the same delete. An answer decides, or else the earliest call stands for all.
        candidates.sort_by_key(|entry| (entry.returned == i64::MAX, entry.called));
        for entry in candidates {
            let Op::Write { from, to, outcome, .. } = entry.op else { continue };
            let version = shown.get(&(from, to)).copied();
            if outcome == Outcome::Done {
                ensure!(
                    version.is_some() && entry.version.is_none_or(|own| Some(own) == version),
                    "{entry:?} is in no watch"
                );
                explained.insert((from, to));
                writes.push(entry);
            } else if outcome == Outcome::Unknown && version.is_some() && explained.insert((from, to)) {
                writes.push(entry);
            }
        }
        let phantom = shown.keys().find(|change| !explained.contains(change));
        ensure!(phantom.is_none(), "a watch shows a write that was refused or never made: {phantom:?}");
        Ok(writes)
    }
}
