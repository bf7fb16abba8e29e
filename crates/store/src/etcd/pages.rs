//! Reads all keys under some prefixes, in pages that fit an answer. Many short ranges share one request.

use std::collections::VecDeque;

use etcd_client::{GetOptions, KeyValue, KvClient, Txn, TxnOp, TxnOpResponse};
use tokio::time::timeout;

use super::members::HEDGE;
use super::options::MAX_ANSWER_BYTES;
use super::ranges::Ranges;
use super::replica::{Heads, Replica};
use crate::OpenError;
use crate::error::{is_compacted, is_too_large};
use crate::limits::MAX_KEYS;

/// This many of the largest objects fit one answer. A page grows from here while its values are small.
const FIRST_PAGE: usize = 8;
const LARGEST_PAGE: usize = 4096;
const SMALL_PAGE_BYTES: usize = 512 << 10;
/// A range in a shared request gets at least so many keys, which is more than a new workspace has.
const KEYS_PER_RANGE: usize = 32;

pub(super) struct Page {
    pub values: Vec<KeyValue>,
    /// They are as at the time of the request, even if the values are those of a past revision.
    pub heads: Heads,
}

pub(super) struct Pages<'a> {
    replica: &'a Replica,
    unread: VecDeque<Ranges>,
    keys: usize,
    /// It is 0 for the present.
    revision: i64,
}

impl<'a> Pages<'a> {
    /// `is_small` promises that the values have a few megabytes in all.
    pub fn under(replica: &'a Replica, prefixes: impl IntoIterator<Item = String>, is_small: bool) -> Self {
        let unread = prefixes.into_iter().map(|prefix| Ranges::under(&prefix)).collect();
        Self { replica, unread, keys: if is_small { LARGEST_PAGE } else { FIRST_PAGE }, revision: 0 }
    }

    /// Reads a past revision. That fails once etcd is compacted beyond it.
    pub fn at(self, revision: i64) -> Self {
        Self { revision, ..self }
    }

    /// Reads the first page from the current member's own copy, which spares etcd a round among its members. Returns
    /// `None` if that member is slow, or has not reached `version`.
    pub async fn first_not_before(&mut self, version: u64) -> Option<Page> {
        self.unread.front()?;
        let mut kv = self.replica.members.kv();
        let answer = timeout(HEDGE, kv.txn(self.request(GetOptions::new().with_serializable()))).await.ok()?.ok()?;
        let reached = self.replica.format.version_after(answer.header()?.revision() as u64);
        (reached >= version).then(|| self.take(answer.op_responses()))
    }

    fn request(&self, options: GetOptions) -> Txn {
        let width = (self.keys / KEYS_PER_RANGE).clamp(1, MAX_KEYS).min(self.unread.len());
        let get = |ranges: &Ranges| {
            let keys = ranges.current()?;
            let options = options.clone().with_range(keys.end).with_limit((self.keys / width) as i64);
            Some(TxnOp::get(keys.start, Some(options.with_revision(self.revision))))
        };
        let heads = self.replica.layout.get_heads(options.clone());
        Txn::new().and_then(Vec::from_iter(self.unread.iter().take(width).filter_map(get).chain([heads])))
    }

    pub async fn next(&mut self) -> Result<Option<Page>, OpenError> {
        while !self.unread.is_empty() {
            let request = self.request(GetOptions::new());
            let send = |kv: KvClient| {
                let request = request.clone();
                async move {
                    // Another member would give the same answer.
                    match kv.max_decoding_message_size(MAX_ANSWER_BYTES).txn(request).await {
                        Err(error) if is_too_large(&error) || is_compacted(&error) => Ok(Err(error)),
                        answer => answer.map(Ok),
                    }
                }
            };
            match self.replica.members.ask(send).await? {
                Err(error) if is_too_large(&error) && self.keys > FIRST_PAGE => self.keys = FIRST_PAGE,
                answer => return Ok(Some(self.take(answer?.op_responses()))),
            }
        }
        Ok(None)
    }

    fn take(&mut self, answers: Vec<TxnOpResponse>) -> Page {
        let mut ranges = Vec::from_iter(answers.into_iter().filter_map(|answer| match answer {
            TxnOpResponse::Get(range) => Some(range),
            _ => None,
        }));
        let heads = ranges.pop().map(|heads| self.replica.layout.heads_in(heads.kvs())).unwrap_or_default();
        let mut values = Vec::new();
        for (mut range, unread) in ranges.into_iter().zip(&mut self.unread) {
            let ends = range.kvs().first().zip(range.kvs().last()).map(|(first, last)| (first.key(), last.key()));
            unread.advance(range.count() as usize, ends.filter(|_| range.more()));
            values.append(&mut range.take_kvs());
        }
        let asked = self.unread.len().min(MAX_KEYS);
        let unfinished = Vec::from_iter(self.unread.drain(..asked).filter(|ranges| ranges.current().is_some()));
        unfinished.into_iter().rev().for_each(|ranges| self.unread.push_front(ranges));
        if values.iter().map(|stored| stored.value().len()).sum::<usize>() < SMALL_PAGE_BYTES {
            self.keys = (self.keys * 2).min(LARGEST_PAGE);
        }
        Page { values, heads }
    }
}
