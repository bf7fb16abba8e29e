//! Checks that no other crate opens an HTTP connection, so that the rules for trust, proxies and egress hold everywhere.

use std::fs;
use std::path::{Path, PathBuf};

/// The store and the encryption speak gRPC to etcd and to a KMS plugin, through those protocols' libraries.
const EXEMPT: [&str; 3] = ["net", "store", "encryption"];
const CLIENT_LIBRARIES: [&str; 6] = ["kube", "reqwest", "ureq", "hyper-rustls", "hyper-tls", "tonic"];
const CALLS: [&str; 5] = ["TcpStream::connect", "TlsConnector", "hyper::client", "hyper_util::client", "client::conn"];

fn entries(directory: &Path) -> Vec<PathBuf> {
    fs::read_dir(directory).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn sources(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() { entries(path).iter().flat_map(|entry| sources(entry)).collect() } else { vec![path.into()] }
}

#[test]
fn no_other_crate_has_an_http_client() {
    let repository = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    let mut crates = [entries(&repository.join("crates")), entries(&repository.join("cmd"))].concat();
    crates.retain(|path| !EXEMPT.iter().any(|name| path.ends_with(name)));
    assert!(crates.iter().any(|path| path.ends_with("sync-agent")));
    let mut found = Vec::new();
    for path in crates {
        let manifest = fs::read_to_string(path.join("Cargo.toml")).unwrap();
        let for_product = manifest.lines().take_while(|line| *line != "[dev-dependencies]");
        for name in for_product.filter_map(|line| line.split(['.', ' ']).next()) {
            if CLIENT_LIBRARIES.contains(&name) {
                found.push(format!("{} depends on {name}", path.display()));
            }
        }
        for source in sources(&path.join("src")).iter().filter(|source| !source.ends_with("tests.rs")) {
            let text = String::from_utf8_lossy(&fs::read(source).unwrap()).into_owned();
            let product = text.split("#[cfg(test)]\nmod tests {").next().unwrap();
            for call in CALLS.iter().filter(|call| product.contains(*call)) {
                found.push(format!("{} uses {call}", source.display()));
            }
        }
    }
    assert!(found.is_empty(), "use warren_client::Connection, or warren_net's Egress for a tenant's URL: {found:#?}");
}
