//! Chooses the range of keys for each page of a long read.
//!
//! etcd counts all keys of a range, however few the page takes. Asking for all the rest each time would thus cost the
//! square of their number. So a range is the rest of the keys that start with the same bytes as the next one, and
//! it takes more bytes while it has too many keys, and a byte less when it has none.

use std::ops::Range;

/// Counting this many keys costs etcd about as much as sending a full page.
const MOST_KEYS: usize = 16_000;

pub(super) struct Ranges {
    /// Every key before this one has been read.
    from: Vec<u8>,
    /// How many of its bytes the keys of the present range share.
    shared: usize,
    prefix_length: usize,
    is_done: bool,
}

impl Ranges {
    pub fn under(prefix: &str) -> Self {
        Self { from: prefix.into(), shared: prefix.len(), prefix_length: prefix.len(), is_done: false }
    }

    pub fn current(&self) -> Option<Range<Vec<u8>>> {
        (!self.is_done).then(|| self.from.clone()..self.end())
    }

    /// `count` is that of the whole range. `page` has the first and the last key read, if the range has more.
    pub fn advance(&mut self, count: usize, page: Option<(&[u8], &[u8])>) {
        match page {
            Some((first, last)) => {
                self.from = [last, b"\0"].concat();
                let common = first.iter().zip(last).take_while(|(one, other)| one == other).count();
                let narrower = common.max(self.shared + 1);
                // The byte 0xff has no successor to end a range with.
                if count > MOST_KEYS && !self.from[..narrower].contains(&0xff) {
                    self.shared = narrower;
                }
            }
            None if self.shared == self.prefix_length => self.is_done = true,
            None => {
                self.from = self.end();
                self.shared -= usize::from(count == 0 || self.from[self.shared - 1] == 0xff);
            }
        }
    }

    fn end(&self) -> Vec<u8> {
        let mut end = self.from[..self.shared].to_vec();
        end[self.shared - 1] += 1;
        end
    }
}

#[cfg(test)]
mod tests {
    use rand::prelude::*;

    use super::*;

    const PAGE: usize = 1000;

    /// Reads the keys as etcd would serve them. Returns the number of requests, and of the keys that were counted.
    fn read(mut keys: Vec<String>) -> (usize, usize) {
        let wanted = keys.len();
        keys.extend(["/o".into(), "/o0".into(), "/p/a".into()]);
        keys.sort();
        let (mut ranges, mut requests, mut counted) = (Ranges::under("/o/"), 0, 0);
        let mut next = 1;
        while let Some(range) = ranges.current() {
            let [start, end] = [range.start, range.end].map(|at| keys.partition_point(|key| key.as_bytes() < &*at));
            assert_eq!(start, next, "a key is left out, or read twice");
            next = end.min(start + PAGE);
            ranges.advance(end - start, (next < end).then(|| (keys[start].as_bytes(), keys[next - 1].as_bytes())));
            (requests, counted) = (requests + 1, counted + end - start);
        }
        assert_eq!(next, 1 + wanted);
        (requests, counted)
    }

    #[test]
    fn each_key_is_read_once_and_counted_a_few_times() {
        const KEYS: usize = 200_000;
        let mut random = StdRng::seed_from_u64(0);
        for per_cluster in [10, 5000, KEYS] {
            let clusters = Vec::from_iter((0..KEYS / per_cluster).map(|_| format!("{:016x}", random.random::<u64>())));
            let key = |number: usize| format!("/o/{}/configmaps/default/é-{number}", clusters[number / per_cluster]);
            let (requests, counted) = read((0..KEYS).map(key).collect());
            // Asking for all the rest each time counts each key 100 times.
            assert!(requests < 3 * KEYS / PAGE && counted < 20 * KEYS, "{per_cluster}: {requests}, {counted}");
        }
        assert_eq!(read(Vec::new()), (1, 0));
    }
}
