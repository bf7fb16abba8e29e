//! Sends the same requests to kube-apiserver and to a Warren workspace, and compares the answers.
//!
//! `differential/README.md` says how cases are written and how to run a few of them.

mod answer;
mod case;
mod generated;
mod random;
mod request;
mod session;
mod suite;

pub use suite::Suite;

#[tokio::test(flavor = "multi_thread")]
async fn answers_as_kube_apiserver_does() -> anyhow::Result<()> {
    random::add_to(Suite::load("differential/cases")?).run().await
}
