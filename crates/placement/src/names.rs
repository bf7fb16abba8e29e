//! The names of what is derived from a template. Karmada's clients compute them too, so they must not differ.

/// Holds the Secrets and Leases of members.
pub const CLUSTER_NAMESPACE: &str = "karmada-cluster";
pub const SYSTEM_NAMESPACE: &str = "karmada-system";
const WORK_NAMESPACE_PREFIX: &str = "karmada-es-";
/// A cluster's name is part of its Works' namespace.
pub const MAX_CLUSTER_NAME_BYTES: usize = 48;

pub fn binding(kind: &str, name: &str) -> String {
    format!("{}-{}", plain(name), kind.to_lowercase())
}

/// The namespace is empty for a cluster-scoped template.
pub fn work(kind: &str, namespace: &str, name: &str) -> String {
    format!("{}-{}", plain(name), hash(&qualified(namespace, '-', &binding(kind, name))))
}

pub fn work_namespace(cluster: &str) -> String {
    format!("{WORK_NAMESPACE_PREFIX}{cluster}")
}

/// Returns the cluster whose Works the namespace holds.
pub fn cluster_of_work_namespace(namespace: &str) -> Option<&str> {
    namespace.strip_prefix(WORK_NAMESPACE_PREFIX)
}

/// Returns the key of the label by which a dependency's binding names a binding that requires it.
pub fn depended_by_label(namespace: &str, binding: &str) -> String {
    format!("resourcebinding.karmada.io/depended-by-{}", hash(&qualified(namespace, '/', binding)))
}

/// The names of RBAC's objects may have colons and capitals, which other kinds refuse.
fn plain(name: &str) -> String {
    name.replace(':', ".").to_lowercase()
}

fn qualified(namespace: &str, separator: char, name: &str) -> String {
    if namespace.is_empty() { name.into() } else { format!("{namespace}{separator}{name}") }
}

fn hash(text: &str) -> String {
    const ALPHABET: &[u8; 27] = b"bcdfghjklmnpqrstvwxz2456789";
    let digits = fnv1a(text).to_string();
    digits.bytes().map(|digit| char::from(ALPHABET[usize::from(digit) % ALPHABET.len()])).collect()
}

/// The 32-bit FNV-1a hash.
pub(crate) fn fnv1a(text: &str) -> u32 {
    text.bytes().fold(0x811c_9dc5, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
}
