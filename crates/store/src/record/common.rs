//! What the APIBindings of many clusters have in common, and so hold once.
//!
//! Most of a binding is its list of bound resources: in the status, in `managedFields`, parsed, and as index terms. Records
//! share that only if all four are equal, so sharing never changes what a record says.

use std::any::Any;
use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::{Arc, LazyLock};

use memchr::memmem;
use serde::de::IgnoredAny;
use warren_meta::well_known::resources::API_BINDINGS;

use super::Record;
use crate::{Interner, Term};

static IN_USE: LazyLock<Interner<Common>> = LazyLock::new(Interner::default);

#[derive(PartialEq, Hash)]
pub(crate) struct Common {
    /// The JSON of the list in `managedFields`, and of that in the status.
    lists: [Box<[u8]>; 2],
    terms: Box<[Term]>,
    memo: Option<SameMemo>,
}

/// The store cannot look into a memo, so it knows two as equal only if [`Record::shared_memo`] made them one.
struct SameMemo(Arc<dyn Any + Send + Sync>);

impl PartialEq for SameMemo {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Hash for SameMemo {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).addr().hash(state);
    }
}

impl Common {
    /// These are in order, and each is there once.
    pub fn terms(&self) -> &[Term] {
        &self.terms
    }
}

/// A record's JSON.
pub(super) enum Json {
    Whole(Box<[u8]>),
    Parted(Box<Parted>),
}

pub(super) struct Parted {
    /// The JSON without the common lists.
    own: Box<[u8]>,
    /// The places in `own` where they belong.
    cuts: [usize; 2],
    common: Arc<Common>,
}

impl Json {
    pub fn whole(&self) -> Cow<'_, [u8]> {
        match self {
            Self::Whole(json) => Cow::Borrowed(json),
            Self::Parted(parted) => Cow::Owned(parted.pieces().concat()),
        }
    }

    pub fn part(&self, range: Range<usize>) -> Cow<'_, [u8]> {
        match self.whole() {
            Cow::Borrowed(json) => Cow::Borrowed(&json[range]),
            Cow::Owned(json) => Cow::Owned(json[range].to_vec()),
        }
    }

    /// Returns the bytes that are not common. They start like the whole, up to `metadata`. A draft's are the whole.
    pub fn own(&self) -> &[u8] {
        match self {
            Self::Whole(json) => json,
            Self::Parted(parted) => &parted.own,
        }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Whole(json) => json.len(),
            Self::Parted(parted) => parted.pieces().iter().map(|piece| piece.len()).sum(),
        }
    }
}

impl Parted {
    fn pieces(&self) -> [&[u8]; 5] {
        let ([first, second], lists) = (self.cuts, &self.common.lists);
        [&self.own[..first], &lists[0], &self.own[first..second], &lists[1], &self.own[second..]]
    }
}

impl Record {
    pub(crate) fn common(&self) -> Option<&Arc<Common>> {
        if let Json::Parted(parted) = &self.json { Some(&parted.common) } else { None }
    }

    /// Moves a binding's lists and terms into the [`Common`] that has the same. Any other record stays as it is.
    pub(super) fn share_common(&mut self) {
        if self.key.resource != API_BINDINGS || self.terms.is_empty() {
            return;
        }
        let (json, open, close) = (self.json.own(), self.metadata.0 as usize, self.metadata.1 as usize);
        let Some(status) = value_after(br#""boundResources":"#, json, close..json.len()) else { return };
        let fields = value_after(br#""f:boundResources":"#, json, open..close).unwrap_or(close..close);
        let own = [&json[..fields.start], &json[fields.end..status.start], &json[status.end..]].concat();
        let cuts = [fields.start, status.start - fields.len()];
        let common = IN_USE.intern(Common {
            lists: [json[fields].into(), json[status].into()],
            terms: std::mem::take(&mut self.terms),
            memo: self.memo.get().cloned().map(SameMemo),
        });
        self.json = Json::Parted(Box::new(Parted { own: own.into(), cuts, common }));
    }
}

/// Finds the value of the first such field in a range of the JSON. If a tenant has put a namesake first, less is shared.
fn value_after(field: &[u8], json: &[u8], within: Range<usize>) -> Option<Range<usize>> {
    let start = within.start + memmem::find(&json[within.clone()], field)? + field.len();
    let mut values = serde_json::Deserializer::from_slice(&json[start..within.end]).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(start..start + values.byte_offset())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use warren_meta::{ClusterName, Key};

    use super::*;
    use crate::{Draft, Rendering};

    fn rendered(record: &Record, metadata_only: bool) -> Vec<u8> {
        let mut out = Vec::new();
        record.render(7, Rendering { type_fields: None, metadata_only }, &mut out);
        out
    }

    #[test]
    fn a_parted_record_reads_like_a_whole_one() {
        let key = Key::new(&ClusterName::ROOT, &API_BINDINGS, "", "a");
        let fields = json!([{"fieldsV1": {"f:status": {"f:boundResources": {".": {}}}}}]);
        let status = json!({"boundResources": [{"resource": "pods"}], "phase": "Bound"});
        for (metadata, spec, status) in [
            (json!({"managedFields": fields, "name": "a"}), json!({}), status.clone()),
            (json!({}), json!({}), status.clone()),
            (json!({"annotations": {"f:boundResources": "\"boundResources\":["}}), json!({}), status.clone()),
            (json!({"z\"f:boundResources": 1}), json!({"\"boundResources": 2}), status),
            (json!({"managedFields": fields}), json!({}), json!({"boundResources": null})),
        ] {
            let object = json!({"apiVersion": "g/v1", "kind": "APIBinding", "metadata": metadata, "spec": spec, "status": status});
            let whole = Record::detached(&key, &object, 7).unwrap();
            let mut draft = Draft::new(key.clone(), &object).unwrap();
            draft.index(&[|_, terms| terms.push(Term::new(&["a"]))]);
            let parted = draft.committed(7);
            assert!(whole.common().is_none() && parted.common().is_some(), "{object}");

            for metadata_only in [false, true] {
                assert_eq!(rendered(&parted, metadata_only), rendered(&whole, metadata_only));
            }
            assert_eq!((parted.size(), parted.value()), (whole.size(), whole.value()));
            assert_eq!((parted.parse::<Value>().unwrap(), parted.metadata()), (object.clone(), metadata.clone()));
            assert_eq!(parted.parse_metadata::<Value>().unwrap(), metadata);
            assert!(parted.parse::<Vec<Value>>().is_err_and(|error| Record::is_parse_error(&error)));
            assert_eq!((parted.stored_version(), parted.terms()), ("v1", &[Term::new(&["a"])][..]));
            assert!(parted.has_content_of(&whole) && Draft::new(key.clone(), &object).unwrap().equals(&parted));
        }
    }
}
