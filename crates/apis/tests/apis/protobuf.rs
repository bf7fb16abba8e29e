//! Protobuf bodies. Each is written field by field, so the numbers here check those of the table.

use prost::encoding::{WireType, encode_key, encode_varint};
use serde_json::Value;
use warren_apis::{Kind, builtin, delete_options};
use warren_meta::Resource;

use crate::parse;

fn chunk(number: u32, parts: &[&[u8]]) -> Vec<u8> {
    let mut field = Vec::new();
    prost::encoding::bytes::encode(number, &parts.concat(), &mut field);
    field
}

fn varint(number: u32, value: i64) -> Vec<u8> {
    let mut field = Vec::new();
    encode_key(number, WireType::Varint, &mut field);
    encode_varint(value as u64, &mut field);
    field
}

fn body(kind: &Kind, fields: &[&[u8]]) -> Vec<u8> {
    [b"k8s\0".to_vec(), chunk(1, &[&chunk(2, &[kind.kind.as_bytes()])]), chunk(2, fields)].concat()
}

fn decode(kind: &Kind, body: &[u8]) -> Result<Value, String> {
    let mut object = kind.decode_protobuf(body)?;
    kind.normalize(&mut object).map(|_| object)
}

fn kind(resource: &str) -> &'static Kind {
    builtin(&Resource::from_text(resource)).unwrap()
}

#[test]
fn bodies_become_what_their_json_would() {
    let metadata = chunk(1, &[&chunk(1, &[b"a"]), &chunk(2, &[]), &varint(7, 0), &chunk(8, &[]), &varint(99, 1)]);
    let entry = chunk(2, &[&chunk(1, &[b"k"]), &chunk(2, &[&[0xff]])]);
    let lease = chunk(2, &[&varint(5, -1), &chunk(4, &[&varint(1, 60), &varint(2, 1000)])]);
    let cases = [
        (kind("secrets"), vec![metadata, entry], "{kind: Secret, metadata: {name: a}, data: {k: /w==}, type: Opaque}"),
        (
            kind("leases.coordination.k8s.io"),
            vec![lease],
            "{kind: Lease, metadata: {}, spec: {leaseTransitions: -1, renewTime: '1970-01-01T00:01:00.000001Z'}}",
        ),
        (
            delete_options(),
            vec![varint(1, 0), chunk(5, &[b"All"])],
            "{kind: DeleteOptions, gracePeriodSeconds: 0, dryRun: [All]}",
        ),
    ];
    for (kind, fields, expected) in cases {
        let body = body(kind, &[&fields.concat()]);
        assert_eq!(decode(kind, &body), Ok(parse(expected)));
        assert!(decode(kind, &body[..body.len() - 1]).is_err());
    }
}

#[test]
fn depth_and_size_are_limited() {
    let crds = kind("customresourcedefinitions.apiextensions.k8s.io");
    let nested = (0..200).fold(Vec::new(), |inner, _| chunk(28, &[&inner]));
    let spec = [1, 4, 7, 2].into_iter().fold(nested, |inner, number| chunk(number, &[&inner]));
    assert!(decode(crds, &body(crds, &[&spec])).unwrap_err().contains("levels deep"));
    let roles = kind("roles.rbac.authorization.k8s.io");
    assert!(decode(roles, &body(roles, &[&chunk(2, &[]).repeat(500_001)])).unwrap_err().contains("messages at most"));
}
