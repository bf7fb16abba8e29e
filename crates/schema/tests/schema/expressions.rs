//! The API for admission and authentication.

use std::cell::RefCell;
use std::sync::Arc;

use serde_json::{Value, json};
use warren_schema::cel::{AccessCheck, Activation, Decision, Env, Error, Expression, Returns};
use warren_schema::{Schema, limits};

pub fn evaluate(source: &str, object: &Value) -> Result<Value, String> {
    let expression = Env::new(&["object"]).with_patch_literals().compile(source, Returns::Any)?;
    Activation::new(limits::OBJECT_COST).bind("object", object).evaluate(&expression).map_err(|error| error.to_string())
}

#[test]
fn results_come_back_as_json() {
    let object = json!({"big": 9007199254740993_i64, "none": null, "items": [{"n": 2}, {"n": 1}]});
    for (source, expected) in [
        ("object", object.clone()),
        ("object.big + 2", json!(9007199254740995_i64)),
        ("has(object.none) && object.none == null", json!(true)),
        ("['a', 'b'].join('-')", json!("a-b")),
        ("object.?missing.deeper", json!(null)),
        ("Object{spec: Object.spec{a__dash__b: 1, ?c: object.?c}}", json!({"spec": {"a-b": 1}})),
        (
            "[JSONPatch{op: 'add', path: '/' + jsonpatch.escapeKey('a/~'), value: [1]}]",
            json!([{"op": "add", "path": "/a~1~0", "value": [1]}]),
        ),
        ("object.items.sortBy(item, item.n)", json!([{"n": 1}, {"n": 2}])),
        ("[[3, 1], [3, 2]].flatten().distinct().sort().reverse().slice(0, 2) + lists.range(2)", json!([3, 2, 0, 1])),
    ] {
        assert_eq!(evaluate(source, &object), Ok(expected), "{source}");
    }
}

#[test]
fn the_corners_of_the_grammar() {
    let object = json!({"namespace": 1, "in": 2});
    for source in [
        "-9223372036854775808 < - 1 && -0x10 == 0 - 16 && 0xFu == 15U && 1e3 == 1000.0 && 1.5E-1 == .15 && 1in[1]",
        "[,].size() == 0 && {,}.size() == 0 && {1: 2,}[1] == 2 && [?object.?no, 1] == [1] && {?1: object[?'no']} == {}",
        "object.namespace == 1 && object['in'] == 2 && [1].all(object, .object.namespace == object)",
        "(false ? 1 : true ? 2 : 3) == 2 && 7 - 2 * 3 % 4 == 5 && 1 < 2 == true && (true || false && false)",
        "\"\"\"a\n\"b\"\"\" == 'a\\n\"b' && '' + \"\" == r'' && '\\U0001F600\\X41\\?\\`' == '😀A?`' && '\\a\\v' == '\\007\\013'",
        r"b'\303\xa9' == bytes('é') && B'é' == b'\303\251' && bR'\n'.size() == 2 // a comment, and no line break",
        "[1, 2, 3].map(x, x > 1, x * 2) == [4, 6] && [1, 2].filter(x, x > 1) == [2] && [1, 2].exists_one(x, x > 1)",
        &vec!["true"; 10_000].join(" && "),
    ] {
        assert_eq!(evaluate(source, &object), Ok(json!(true)), "{source:.200}");
    }
    for source in [
        "",
        "1 1",
        "size(1,)",
        "[1,,]",
        "[,1]",
        "-!true",
        "object.in",
        "object.?a()",
        "if",
        "1 ? 2 ? 3 : 4 : 5",
        "a.`b`",
        "'a\nb'",
        r"'\q'",
        r"'\ud800'",
        r"'\x4'",
        r"'\xé'",
        "'\\",
        "\"\"\"a\"\"",
        "9223372036854775808",
        "1e999",
        "é",
        "1 & 1",
    ] {
        assert!(evaluate(source, &object).unwrap_err().contains("ERROR: <input>:1:"), "{source}");
    }
}

#[test]
fn types_are_checked() {
    fn shareable(_: &(impl Send + Sync)) {}
    let schema = Arc::new(Schema::compile(&crate::object_with("name", json!({"type": "string"}))).unwrap());
    let mut env = Env::new(&["object"]).with_typed("request", &schema).with_patch_literals();
    shareable(&env);
    for (source, returns, expected) in [
        ("object.a", Returns::Bool, "must evaluate to bool but got dyn"),
        ("object.a == 1", Returns::Bool, ""),
        ("request.name", Returns::String, ""),
        ("request.nmae", Returns::Any, "undefined field 'nmae'"),
        ("authorizer.path('/')", Returns::Any, "undeclared reference to 'authorizer'"),
        ("variables.a", Returns::Any, "undeclared reference to 'variables'"),
        ("object.a ? [JSONPatch{op: 'remove'}] : []", Returns::JsonPatches, ""),
        ("[JSONPatch{opp: 'remove'}]", Returns::JsonPatches, "undefined field 'opp'"),
        ("{'a': 1}", Returns::Object, "must evaluate to Object"),
    ] {
        let problem = env.compile(source, returns).err().unwrap_or_default();
        assert!(problem.contains(expected) && problem.is_empty() == expected.is_empty(), "{source}: {problem}");
    }
    let expression: Expression = env.compile("[1].all(x, object.?email.hasValue())", Returns::Bool).unwrap();
    assert!(expression.selects("object", "email") && !expression.selects("object", "name"));
}

#[test]
fn variables_run_once_and_only_if_used() {
    let mut env = Env::new(&[]).with_authorizer();
    env.define("broken", "1 / 0").unwrap();
    env.define("may", "authorizer.requestResource.subresource('scale').check('get').allowed()").unwrap();
    env.define("other", "authorizer.serviceAccount('ns', 'sa').path('/healthz').check('get').reason()").unwrap();
    let sources = ["[1, 2].all(x, variables.may) ? variables.other : ''", "variables.may", "variables.broken"];
    let [first, second, broken] = sources.map(|source| env.compile(source, Returns::Any).unwrap());
    let asked = RefCell::new(Vec::new());
    let authorize = |check: &AccessCheck| {
        asked.borrow_mut().push(check.clone());
        Decision { allowed: true, reason: check.path.clone(), error: None }
    };
    let request = AccessCheck { resource: "pods".into(), ..AccessCheck::default() };
    let mut activation = Activation::new(limits::OBJECT_COST);
    activation.bind_authorizer(&authorize, &request);
    assert_eq!(activation.evaluate(&first), Ok(json!("/healthz")));
    assert_eq!(activation.evaluate(&second), Ok(json!(true)));
    let message = "composited variable \"broken\" fails to evaluate: division by zero";
    assert_eq!(activation.evaluate(&broken), Err(Error::Failed(message.into())));
    let account = Some(("ns".into(), "sa".into()));
    let expected = [
        AccessCheck { verb: "get".into(), subresource: "scale".into(), ..request.clone() },
        AccessCheck { verb: "get".into(), path: "/healthz".into(), service_account: account, ..AccessCheck::default() },
    ];
    assert_eq!(*asked.borrow(), expected);
}

#[test]
fn expressions_share_a_budget() {
    let expression = Env::new(&[]).compile("lists.range(1000).all(x, x >= 0)", Returns::Bool).unwrap();
    let mut activation = Activation::new(limits::INLINE_COST);
    let results: Vec<_> = (0..10).map(|_| activation.evaluate(&expression)).collect();
    assert_eq!((&results[0], &results[9]), (&Ok(json!(true)), &Err(Error::OutOfBudget)));
}
