//! Printer columns of each type, whose paths are made of random steps.

use anyhow::{Result, ensure};
use http::Method;
use serde_json::{Value, json};
use warren_harness::{APPLY_PATCH, Client};
use warren_meta::Object;

use super::{Dice, Servers, define, definition, difference};

/// A CRD may have 100 columns.
const COLUMNS: usize = 100;
const DEFINITIONS: usize = 3;

/// `*` and `..` are only applied to lists of flat objects here, since Go visits the fields of an object in random order.
const STARTS: &[&str] = &[".spec.doors", ".spec.doors", ".spec['doors']", ".spec.grid", ".spec.none"];
#[rustfmt::skip]
const SUBSCRIPTS: &[&str] = &[
    "[]", "[0]", "[1]", "[-1]", "[7]", "[*]", ".*", "[1:]", "[:1]", "[-2:]", "[1:9]", "[2:1]", "[1:1]", "[::2]", "[::0]",
    "[1,0]", "[0, 9]", "[?(@.name=='b)')]", "[?(@.name == \"a\")]", "[?(@.name!='a')]", "[?(@.size>1)]", "[?(@.size>=1.5)]",
    "[?(@.size=='1')]", "[?(@.size=1)]", "[?(@.width<2.5)]", "[?(@.open==true)]", "[?(@.open)]", "[?(@.size<@.floor)]",
    "[?(@.tags[0]=='x')]", "[?(@.name==a)]", "",
];
#[rustfmt::skip]
const ENDS: &[&str] = &[
    ".name", ".name", ".size", ".size", ".width", ".open", ".tags", ".tags[]", ".tags[1]", ".note", "['name']", "..name",
    "['note','size']", ".a\\.b", "['a.b']", "['a\\.b']", "[0]", "[-1]", " .name", ".name}{.size", "",
];
const TYPES: &[&str] = &["string", "string", "string", "integer", "number", "boolean"];

pub async fn differences(servers: &Servers, mut dice: Dice, seed: u64) -> Result<Vec<String>> {
    let mut found = Vec::new();
    for number in 0..DEFINITIONS {
        let column = |at: usize| {
            let path = [STARTS, SUBSCRIPTS, ENDS].map(|steps| *dice.pick(steps)).concat();
            json!({"name": format!("c{at}"), "type": dice.pick(TYPES), "jsonPath": path})
        };
        let columns: Vec<Value> = (0..COLUMNS).map(column).collect();
        let group = format!("columns-{seed}-{number}");
        let things = define(servers, &definition(&group, json!({"additionalPrinterColumns": columns}))).await?;
        let (reference, warren) =
            tokio::try_join!(row(&servers[0], &things, &group), row(&servers[1], &things, &group))?;
        ensure!(reference.items().len() == 1 + COLUMNS, "the reference lacks columns: {reference}");
        for (at, column) in columns.iter().enumerate() {
            if reference[1 + at] != warren[1 + at] {
                found.push(difference(&column.to_string(), &reference[1 + at], &warren[1 + at]));
            }
        }
    }
    Ok(found)
}

async fn row(server: &Client, things: &str, group: &str) -> Result<Value> {
    let doors = json!([
        {"name": "a", "size": 1, "floor": 0, "width": 2.5, "tags": ["x", "<y>"], "note": null, "a.b": "dotted"},
        {"name": "b)", "size": 2, "floor": 3, "width": 1234567.5, "open": true, "tags": []},
        {"name": "c", "size": 30000000, "width": 0.00001, "open": false, "note": "last"},
    ]);
    let spec = json!({"doors": doors, "grid": [[1, 2], [], [3]], "none": []});
    let thing = json!({"apiVersion": format!("{group}.example.com/v1"), "kind": "Thing", "metadata": {"name": "a"}, "spec": spec});
    let path = format!("{things}/a");
    server.patch(&format!("{path}?fieldManager=test"), APPLY_PATCH, &thing).await?.ok()?;
    let table = server.request(Method::GET, &path).header("accept", "application/json;as=Table;v=v1;g=meta.k8s.io");
    Ok(table.send().await?.ok()?["rows"][0]["cells"].clone())
}
