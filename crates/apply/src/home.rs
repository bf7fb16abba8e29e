//! A tenant's namespace, and the name of the one that stands for it in the target.

use warren_meta::digest::sha256_hex;

use crate::Id;

const PREFIX: &str = "ws-";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home {
    /// The name of the logical cluster.
    pub workspace: String,
    pub namespace: String,
}

impl Home {
    pub fn of(id: &Id) -> Self {
        Self { workspace: id.cluster().into(), namespace: id.namespace().into() }
    }

    /// With an empty name, it is the id of the namespace itself.
    pub fn id(&self, name: &str) -> Id {
        Id::new(&self.workspace, &self.namespace, name)
    }

    /// The readable parts may be cut off, so a hash keeps the names apart. Who owns one is settled by its labels.
    pub(crate) fn name_in_target(&self, owner: &str) -> String {
        let Self { workspace, namespace } = self;
        let hash = sha256_hex(format!("{owner}/{workspace}/{namespace}"));
        format!("{PREFIX}{workspace:.16}-{namespace:.30}-{hash:.12}")
    }
}

#[test]
fn the_longest_names_give_different_valid_namespaces() {
    let name = |last: char| Home { workspace: "w".repeat(63), namespace: format!("{}{last}", "n".repeat(62)) };
    let [one, other] = ['a', 'b'].map(|last| name(last).name_in_target("agent"));
    assert!(warren_meta::names::is_dns_label(&one) && one != other, "{one} {other}");
}
