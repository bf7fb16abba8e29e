//! The worst-case cost of calls and loops, by Kubernetes' model.
//!
//! Where Kubernetes does not know a size it assumes the worst, and this assumes nothing. So an estimate is never
//! above Kubernetes' own, and a CRD that installs there installs here. Fuel catches the rest at run time.

use super::ast::{Loop, LoopKind};
use super::types::Ty;

fn scan(size: u64) -> u64 {
    size.div_ceil(10)
}

/// The cost of the call itself, and the size of its result if that is known.
pub(super) fn call(name: &str, args: &[Ty]) -> (u64, Option<u64>) {
    let size = |at: usize| args.get(at).map_or(0, Ty::size);
    let (first, second) = (size(0), size(1));
    let is_text = |ty: &Ty| matches!(ty, Ty::String(_) | Ty::Bytes(_));
    let search = scan(first.saturating_add(1)).saturating_mul(second.div_ceil(4));
    match (name, args) {
        ("_==_" | "_!=_", _) => (scan(first.min(second)), None),
        ("_<_" | "_<=_" | "_>_" | "_>=_", [a, b]) if is_text(a) || is_text(b) => (scan(first.min(second)), None),
        ("_+_", [a, b]) => {
            let sum = first.saturating_add(second);
            (if is_text(a) || is_text(b) { scan(sum) } else { 1 }, Some(sum))
        }
        ("@in", [_, Ty::List(..)]) => (second, None),
        ("contains", _) => (scan(first).saturating_mul(scan(second)), None),
        ("startsWith" | "endsWith", _) => (scan(second), None),
        ("matches", _) => (search, None),
        ("find" | "findAll", _) => (search, Some(first)),
        ("isSorted" | "sum" | "min" | "max" | "indexOf" | "lastIndexOf", [Ty::List(item, _), ..]) => {
            (first.saturating_mul(1 + if is_text(item) { scan(item.size()) } else { 0 }), None)
        }
        ("lowerAscii" | "upperAscii" | "substring" | "trim", _) => (scan(first), Some(first)),
        ("replace", _) => (first.div_ceil(5), Some(if size(2) == 0 || size(2) >= second { first } else { 0 })),
        ("split", [_, _]) => (first.div_ceil(5), Some(first)),
        ("split", _) => (first.div_ceil(5), None),
        ("join", [Ty::List(item, _), ..]) => {
            let joined =
                first.saturating_mul(item.size()).saturating_add(first.saturating_sub(1).saturating_mul(second));
            (scan(joined), Some(joined))
        }
        ("indexOf" | "lastIndexOf" | "url" | "ip" | "cidr" | "isIP" | "isCIDR" | "ip.isCanonical", _)
        | ("quantity" | "isQuantity" | "semver" | "isSemver" | "strings.quote" | "format", _)
        | ("bytes", [Ty::String(_)])
        | ("string", [Ty::Bytes(_)]) => (scan(first), None),
        ("validate", _) => (scan(second).saturating_mul(32), None),
        ("sets.contains" | "sets.intersects", _) => (first.saturating_mul(second).saturating_add(1), None),
        ("sets.equivalent", _) => (first.saturating_mul(second).saturating_mul(2).saturating_add(1), None),
        _ => (1, None),
    }
}

/// The cost of a loop over `count` elements, each of which costs `each` in the filter and body.
pub(super) fn repeat(spec: &Loop, count: u64, each: u64) -> u64 {
    let (once, overhead) = match spec.kind {
        LoopKind::All => (1, 3),
        LoopKind::Exists => (1, 4),
        LoopKind::ExistsOne => (2, 2),
        LoopKind::ToList => (11, 12),
        LoopKind::ToMap | LoopKind::ToMapEntries => (31, 2),
        LoopKind::SortBy | LoopKind::OptMap | LoopKind::OptFlatMap => return each,
    };
    count.saturating_mul(each.saturating_add(overhead)).saturating_add(once)
}
