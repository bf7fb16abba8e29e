//! Shows the same certificate chains to Warren and to kube-apiserver, as a user's and as a webhook's.

use std::time::SystemTime;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http_body_util::BodyExt;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{Rng, SeedableRng};
use rcgen::ExtendedKeyUsagePurpose::{Any, ClientAuth, CodeSigning, ServerAuth};
use rcgen::KeyUsagePurpose::{DigitalSignature, KeyCertSign, KeyEncipherment};
use rcgen::{BasicConstraints, CustomExtension, DnType, DnValue, GeneralSubtree, IsCa, NameConstraints};
use serde_json::{Value, json};
use warren_harness::{Launch, Server, eventually};
use warren_net::{ClientTls, KeyPair, ProxyChoice, Transport};

use super::{assert_listed, seeds};
use crate::support::hook::{Hook, configuration};
use crate::support::{CONFIG_MAPS, Certified, Files, HOUR, Shape, VALIDATING_WEBHOOKS, config_map, warren};

const GENERATED: u64 = 150;

struct Case {
    name: String,
    /// From the root to the leaf.
    shapes: Vec<Shape>,
    presented: KeyPair,
    trusted: String,
    expected: Expected,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Expected {
    Agreement,
    /// Both accept or refuse it, as a user's and as a webhook's.
    Verdicts([bool; 2]),
    /// Only Kubernetes accepts it.
    Stricter,
}

const BOTH: Expected = Expected::Verdicts([true, true]);
const NEITHER: Expected = Expected::Verdicts([false, false]);
const ONLY_USER: Expected = Expected::Verdicts([true, false]);

fn issue(shapes: &[Shape]) -> Vec<Certified> {
    let mut chain = Vec::<Certified>::new();
    for shape in shapes {
        chain.push(shape.signed_by(chain.last()));
    }
    chain
}

/// The first is trusted, and the others are presented. One alone is both.
fn case(name: &str, mut shapes: Vec<Shape>, expected: Expected) -> Case {
    // All roots go into one file, where each needs its own name.
    shapes[0].subject.push((DnType::OrganizationalUnitName, name.into()));
    let chain = issue(&shapes);
    let mut presented = chain.last().unwrap().pair();
    presented.certificate.extend(chain[1..].iter().rev().skip(1).map(Certified::pem));
    Case { name: name.into(), shapes, presented, trusted: chain[0].pem(), expected }
}

fn expired(shape: &Shape) -> Shape {
    Shape { not_after: SystemTime::now() - HOUR, ..shape.clone() }
}

fn early(shape: &Shape) -> Shape {
    Shape { not_before: SystemTime::now() + HOUR, ..shape.clone() }
}

fn forged(shape: &Shape) -> Shape {
    Shape { is_forged: true, ..shape.clone() }
}

/// An extension in the arc for examples, whose content is a null.
fn unknown(is_critical: bool) -> Vec<CustomExtension> {
    let mut extension = CustomExtension::from_oid_content(&[2, 999, 1], vec![5, 0]);
    extension.set_criticality(is_critical);
    vec![extension]
}

fn permitting(shape: &Shape, subtree: GeneralSubtree) -> Shape {
    let constraints = NameConstraints { permitted_subtrees: vec![subtree], excluded_subtrees: Vec::new() };
    Shape { constraints: Some(constraints), ..shape.clone() }
}

/// Each rule that is looser than a browser's, with each fault that must still count under it.
fn loosened_rules() -> Vec<Case> {
    let (root, middle) = (Shape::authority("root"), Shape::authority("intermediate"));
    let marked = Shape::marked_as_authority("ann");
    let old = Shape::version_1("ann");
    let for_anything = Shape { purposes: vec![Any], ..Shape::leaf("ann") };
    let mut cases = Vec::new();
    for (rule, issuers, leaf, sound) in [
        ("version 1", vec![root.clone()], &old, ONLY_USER),
        ("version 1 below an intermediate", vec![root.clone(), middle.clone()], &old, ONLY_USER),
        ("version 1 below version 1", vec![Shape::version_1("root")], &old, ONLY_USER),
        ("version 1 and trusted itself", vec![], &old, ONLY_USER),
        ("marked as an authority", vec![root.clone()], &marked, BOTH),
        ("marked, below an intermediate", vec![root.clone(), middle.clone()], &marked, BOTH),
        ("marked and trusted itself", vec![], &marked, BOTH),
        ("for any purpose", vec![root.clone()], &for_anything, BOTH),
    ] {
        let mut add = |fault: &str, issuers: &[Shape], leaf: Shape, expected| {
            cases.push(case(&format!("{rule}: {fault}"), [issuers, &[leaf]].concat(), expected));
        };
        add("sound", &issuers, leaf.clone(), sound);
        add("expired", &issuers, expired(leaf), NEITHER);
        add("not valid yet", &issuers, early(leaf), NEITHER);
        add("misnamed", &issuers, Shape { hosts: vec!["other.test".into()], ..leaf.clone() }, ONLY_USER);
        if !leaf.is_version_1 {
            add("for another purpose", &issuers, Shape { purposes: vec![CodeSigning], ..leaf.clone() }, NEITHER);
            add("unknown critical extension", &issuers, Shape { extensions: unknown(true), ..leaf.clone() }, NEITHER);
        }
        if let Some((issuer, above)) = issuers.split_last() {
            add("forged", &issuers, forged(leaf), NEITHER);
            add("expired issuer", &[above, &[expired(issuer)]].concat(), leaf.clone(), NEITHER);
            add("issued by a user", &[&issuers[..], &[Shape::leaf("bob")]].concat(), leaf.clone(), NEITHER);
            add("issued by version 1", &[&issuers[..], &[Shape::version_1("bob")]].concat(), leaf.clone(), NEITHER);
        }
    }
    let elsewhere = permitting(&root, GeneralSubtree::DnsName("other.test".into()));
    cases.push(case("marked, outside its root's names", vec![elsewhere, marked.clone()], NEITHER));
    cases.push(case("marked, below a forged intermediate", vec![root, forged(&middle), marked.clone()], NEITHER));
    let twin = case("a twin of the trusted one", vec![marked], NEITHER);
    cases.push(Case { presented: twin.shapes[0].signed_by(None).pair(), ..twin });
    cases
}

fn subjects_and_differences() -> Vec<Case> {
    let (root, leaf) = (Shape::authority("root"), Shape::leaf("ann"));
    let with = |kind: DnType, value: DnValue| {
        let subject = [leaf.subject.clone(), vec![(kind, value)]].concat();
        vec![root.clone(), Shape { subject, ..leaf.clone() }]
    };
    let uid = DnType::CustomDnType(vec![1, 3, 6, 1, 4, 1, 57683, 2]);
    let by_address = permitting(&root, GeneralSubtree::Rfc822Name("example.com".into()));
    // One policy, `anyPolicy`.
    let mut policies = CustomExtension::from_oid_content(&[2, 5, 29, 32], vec![48, 8, 48, 6, 6, 4, 85, 29, 32, 0]);
    policies.set_criticality(true);
    let with_policies = Shape { extensions: vec![policies], ..Shape::authority("intermediate") };
    vec![
        case("a group in UTF-16", with(DnType::OrganizationName, DnValue::BmpString("dév".try_into().unwrap())), BOTH),
        case(
            "a Teletex group",
            with(DnType::OrganizationName, DnValue::TeletexString("dev".try_into().unwrap())),
            BOTH,
        ),
        case("a UID", with(uid.clone(), "17".into()), BOTH),
        case("an empty UID", with(uid, "".into()), Expected::Verdicts([false, true])),
        case("a negative serial", vec![root.clone(), Shape { serial: Some(vec![0x80]), ..leaf.clone() }], NEITHER),
        case("constraints on names that it lacks", vec![by_address, leaf.clone()], BOTH),
        case("critical policies", vec![root.clone(), with_policies, leaf.clone()], Expected::Stricter),
    ]
}

fn pick<T: Clone>(dice: &mut StdRng, choices: &[T]) -> T {
    choices.choose(dice).unwrap().clone()
}

/// Changes a sound shape here and there.
fn varied(dice: &mut StdRng, mut shape: Shape) -> Shape {
    use rcgen::{
        PKCS_ECDSA_P256_SHA256, PKCS_ECDSA_P384_SHA384, PKCS_ECDSA_P521_SHA512, PKCS_ED25519, PKCS_RSA_SHA256,
    };
    let algorithms =
        [&PKCS_ECDSA_P256_SHA256, &PKCS_ECDSA_P384_SHA384, &PKCS_ECDSA_P521_SHA512, &PKCS_ED25519, &PKCS_RSA_SHA256];
    shape.algorithm = pick(dice, &algorithms);
    for _ in 0..dice.random_range(0..3) {
        match dice.random_range(0..12) {
            0 => shape.is_version_1 = true,
            1 => shape.is_ca = pick(dice, &[IsCa::NoCa, IsCa::ExplicitNoCa]),
            2 | 3 => shape.is_ca = IsCa::Ca(BasicConstraints::Constrained(dice.random_range(0..3))),
            4 | 5 => {
                let usages = [vec![DigitalSignature], vec![KeyEncipherment], vec![KeyCertSign, DigitalSignature]];
                shape.key_usages = pick(dice, &usages);
            }
            6 | 7 => {
                let purposes =
                    [vec![ServerAuth], vec![ClientAuth], vec![ServerAuth, ClientAuth], vec![CodeSigning, Any]];
                shape.purposes = pick(dice, &purposes);
            }
            8 => shape.extensions = unknown(dice.random_bool(0.3)),
            9 => shape.hosts = vec![pick(dice, &["127.0.0.1", "127.0.0.2", "a.server.test"]).into()],
            10 => {
                let subtree = match pick(dice, &["127.0.0.0/8", "10.0.0.0/8", "test", "server.test", "other.test"]) {
                    name if name.ends_with("test") => GeneralSubtree::DnsName(name.into()),
                    range => GeneralSubtree::IpAddress(range.parse().unwrap()),
                };
                shape = permitting(&shape, subtree);
                if let Some(constraints) = shape.constraints.as_mut().filter(|_| dice.random()) {
                    std::mem::swap(&mut constraints.permitted_subtrees, &mut constraints.excluded_subtrees);
                }
            }
            _ => shape = pick(dice, &[expired, early, forged])(&shape),
        }
    }
    shape
}

fn generated(seed: u64) -> Case {
    let dice = &mut StdRng::seed_from_u64(seed);
    let mut shapes = Vec::from_iter((0..dice.random_range(0..4)).map(|at| Shape::authority(&format!("{seed}, {at}"))));
    shapes.push(Shape::leaf(&format!("user {seed}")));
    shapes.last_mut().unwrap().subject.push((DnType::OrganizationName, "dev".into()));
    let shapes = Vec::from_iter(shapes.into_iter().map(|shape| varied(dice, shape)));
    let chain = issue(&shapes);
    let trusted = if dice.random_bool(0.8) { &chain[0] } else { chain.choose(dice).unwrap() };
    let (leaf, issuers) = chain.split_last().unwrap();
    let mut others = Vec::from_iter(issuers.iter().filter(|_| dice.random_bool(0.9)).map(Certified::pem));
    others.shuffle(dice);
    let mut presented = leaf.pair();
    presented.certificate.extend(others);
    Case { name: format!("seed {seed}"), shapes, presented, trusted: trusted.pem(), expected: Expected::Agreement }
}

/// Returns the user that the server takes the certificate for, or null.
async fn holder(server: &Server, presented: &KeyPair) -> Result<Value> {
    let tls = ClientTls { identity: Some(presented.clone()), skips_verification: true, ..ClientTls::default() };
    let url = format!("{}/apis/authentication.k8s.io/v1/selfsubjectreviews", server.admin().url());
    let review = json!({"apiVersion": "authentication.k8s.io/v1", "kind": "SelfSubjectReview"}).to_string();
    let request = http::Request::post(url).header("content-type", "application/json").body(Bytes::from(review))?;
    // Go breaks the handshake for a certificate that it cannot parse.
    let Ok(answer) = Transport::new(&tls, ProxyChoice::None)?.send(request).await else { return Ok(Value::Null) };
    ensure!([201, 401].contains(&answer.status().as_u16()), "the answer is {}", answer.status());
    let answer: Value = serde_json::from_slice(&answer.into_body().collect().await?.to_bytes())?;
    Ok(answer["status"]["userInfo"].clone())
}

/// Whether a write passes the webhook that this label selects.
async fn passes(server: &Server, label: &str) -> Result<bool> {
    let mut object = config_map("a");
    object["metadata"]["labels"] = json!({"case": label});
    let answer = server.admin().post(&format!("{CONFIG_MAPS}?dryRun=All"), &object).await?;
    ensure!(answer.status == 201 || answer.text().contains("failed calling webhook"), answer.unexpected());
    Ok(answer.status == 201)
}

async fn install_webhooks(server: &Server, hooks: &[Hook]) -> Result<()> {
    let webhook = |label: String, client_config: Value| {
        let mut webhook = configuration("", "configmaps", client_config)["webhooks"][0].take();
        webhook["name"] = format!("{label}.example.com").into();
        webhook["objectSelector"] = json!({"matchLabels": {"case": label}});
        webhook["timeoutSeconds"] = 30.into();
        webhook
    };
    let mut all =
        Vec::from_iter(hooks.iter().enumerate().map(|(at, hook)| webhook(at.to_string(), hook.client_config("allow"))));
    all.push(webhook("dead".into(), json!({"url": Hook::dead_url()?})));
    server.admin().post(VALIDATING_WEBHOOKS, &json!({"metadata": {"name": "chains"}, "webhooks": all})).await?.ok()?;
    eventually("the webhooks to count", async || {
        ensure!(!passes(server, "dead").await?);
        Ok(())
    })
    .await
}

#[tokio::test(flavor = "multi_thread")]
async fn a_chain_counts_exactly_if_it_does_for_kube_apiserver() -> Result<()> {
    let mut cases = loosened_rules();
    cases.extend(subjects_and_differences());
    cases.extend(seeds(GENERATED).map(generated));
    let files = Files::new();
    let flag = files.flag("client-ca-file", String::from_iter(cases.iter().map(|case| &*case.trusted)));
    let (own, reference) =
        tokio::try_join!(warren().flags([&flag]).start(), Launch::kube_apiserver().flags([&flag]).start())?;
    let mut hooks = Vec::new();
    for case in &cases {
        hooks.push(
            Hook::serving(&case.presented, &KeyPair { certificate: case.trusted.clone(), key: String::new() }).await?,
        );
    }
    tokio::try_join!(install_webhooks(&own, &hooks), install_webhooks(&reference, &hooks))?;

    let (mut faults, mut accepted) = (Vec::new(), 0);
    for (at, case) in cases.iter().enumerate() {
        let judge =
            async |server| anyhow::Ok((holder(server, &case.presented).await?, passes(server, &at.to_string()).await?));
        let (ours, theirs) = tokio::try_join!(judge(&own), judge(&reference))?;
        let verdicts = |(user, passes): &(Value, bool)| [!user.is_null(), *passes];
        let is_right = match case.expected {
            Expected::Agreement => ours == theirs,
            Expected::Verdicts(expected) => ours == theirs && verdicts(&ours) == expected,
            Expected::Stricter => verdicts(&ours) == [false, false] && verdicts(&theirs) == [true, true],
        };
        if !is_right {
            faults.push(format!("{}: Warren {ours:?}, Kubernetes {theirs:?}, for {:?}", case.name, case.shapes));
        }
        accepted += usize::from(case.expected == Expected::Agreement && verdicts(&ours).contains(&true));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n\n"));
    let generated = seeds(GENERATED).count();
    assert!((generated / 5..generated * 4 / 5).contains(&accepted), "{accepted} of {generated} were accepted");
    assert_listed("rare-certificates");
    Ok(())
}
