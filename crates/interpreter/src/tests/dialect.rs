use mlua::Lua;
use serde_json::json;

use super::{NO_HURRY, run, run_with, yaml};

#[test]
fn offers_karmadas_libraries() {
    let template = "{spec = {nodeSelector = {a = 'b'}, volumes = {{configMap = {name = 'c'}}},
        containers = {{resources = {requests = {cpu = '1'}}}}}}";
    for (expression, expected) in [
        ("kube.resourceAdd('1Gi', nil, '512Mi'), kube.resourceAdd()", "1536Mi, '0'"),
        (
            "kube.getResourceQuantity('1.5Ki'), kube.getResourceQuantity('100m'), kube.getResourceQuantity(nil)",
            "1536, 0.1, 0",
        ),
        (
            &format!("kube.accuratePodRequirements({template})"),
            "{nodeClaim: {nodeSelector: {a: b}}, resourceRequest: {cpu: '1'}}",
        ),
        ("kube.accuratePodRequirements({}) == nil", "true"),
        (
            &format!("kube.getPodDependencies({template})"),
            "[{apiVersion: v1, kind: ConfigMap, namespace: default, name: c}]",
        ),
        ("(pcall(kube.getResourceQuantity, 'x')), type(select(2, pcall(kube.resourceAdd, 'x')))", "false, string"),
        ("os.date('!%Y-%m-%dT%H:%M:%SZ', 86461), os.date('*t', 0).wday", "'1970-01-02T00:01:01Z', 5"),
        ("os.time({year = 1970, month = 13, day = 0, hour = 0}), os.time() > 1.7e9", "31449600, true"),
        ("('%s %s %5.1f'):format(nil, true, 2), ('AB'):lower(), require('math').max(1, 2)", "'nil true   2.0', ab, 2"),
        ("math.random(3, 3), math.random() < 1, tostring(kube), tostring(kube)", "3, true, 'table: 1', 'table: 1'"),
    ] {
        let found = run(&format!("local kube = require('kube') return {{{expression}}}"));
        assert_eq!(found, Ok(yaml(&format!("[{expected}]"))), "{expression}");
    }
}

/// The sandbox has its own patterns, lists and `pcall`, which are compared here with Lua's.
#[test]
fn the_rewritten_functions_agree_with_lua() {
    let mut bodies = Vec::from_iter(
        [
            "local t = {1, 2} table.insert(t, 3) table.insert(t, 1, 0) table.insert(t, 5, 4) return unpack(t)",
            "local t = {1, 2, 3, 4} return table.remove(t), table.remove(t, 1), (table.remove(t, 9)), unpack(t)",
            "local t = {3, 1, 2} table.sort(t) local u = {1, 3, 2} table.sort(u, function(a, b) return a > b end)
             return table.concat(t), table.concat(u, ',')",
            "return pcall(function(...) return ... end, 1, nil, 3)",
            "return pcall(error, 'mine', 0)",
            "return xpcall(function() error(7, 0) end, function(e) return e + 1 end)",
            "return unpack({1, 2, 3}, 2), unpack({1, 2, 3}, -1, 1)",
            "return ('a.b'):find('.', 1, true), ('abab'):find('a', -2), ('ab'):find('', 9), string.match(123, 2)",
        ]
        .map(String::from),
    );
    let patterns = [
        "",
        "b",
        "^a",
        "^b",
        "c$",
        "$a",
        "a*",
        "a+b",
        "a-b",
        "a?a?b",
        ".-",
        "(.-)=(.*)",
        "%d+%.?%d*",
        "%s*(%S+)%s*$",
        "[%a_][%w_]*",
        "[^%s=]+",
        "[]]",
        "[^]]+",
        "[a-c-]+",
        "[%]-]",
        "%u%l",
        "%p",
        "%x%x",
        "%W",
        "%z",
        "%c",
        "()b()",
        "((a)(b))",
        "(a*)b%1",
        "%b()",
        "%b''",
        "%f[%w]%w+",
        "%f[%z]",
        "*a",
        "a**",
        "([%d%.]+)([hms])",
    ];
    for text in ["", "aabaac", " key_1 = 3.50 ", "f(a(b))] 'c' (", "1h2.5m-Ab*a$a\\0\\v"] {
        for pattern in patterns {
            bodies.push(format!("return string.find(\"{text}\", \"{pattern}\")"));
            bodies.push(format!("return string.match(\"{text}\", \"{pattern}\", 2)"));
            if !pattern.starts_with('^') {
                bodies.push(format!(
                    "local all = '' for a, b in string.gmatch(\"{text}\", \"{pattern}\") do
                     all = all .. a .. ',' .. tostring(b) .. ';' end return all"
                ));
            }
        }
    }
    let lua = Lua::new();
    for body in bodies {
        let shown = format!(
            "local function show(...) local all = '' for i = 1, select('#', ...) do
             all = all .. tostring((select(i, ...))) .. '|' end return all end return show((function() {body} end)())"
        );
        let expected: String = lua.load(&shown).call(()).unwrap();
        assert_eq!(run(&shown), Ok(expected.into()), "{body}");
    }
}

#[test]
fn a_malformed_pattern_is_an_error() {
    for pattern in ["%", "[a", "[%", "(a", "a.)", "%1", "(a%1)", "%0", "%b(", "%fa"] {
        let error = run(&format!("return string.find('a', '{pattern}')")).unwrap_err().to_string();
        assert!(error.contains("malformed pattern"), "{pattern}: {error}");
    }
}

#[test]
fn an_object_passes_through_unchanged() {
    let input = json!({
        "map": {}, "list": [], "items": [{"emptyDir": {}}, {"args": []}, {}], "nested": [[], [1]], "text": "é\0",
        "numbers": [0, -1, 1.5, 1e300, 9_007_199_254_740_993_i64, u64::MAX], "false": false,
    });
    assert_eq!(run_with("return input", &input, 100_000, NO_HURRY), Ok(input));
}

#[test]
fn an_empty_table_is_left_out_unless_the_input_had_it() {
    let input = yaml("{full: [1], items: [{a: {}}], absent: ~, gaps: [1, ~, 2]}");
    let body = "input.full = {} input.new = {inner = {}} input.items[2] = {a = {}, b = {}} return input";
    let expected = yaml("{new: {}, items: [{a: {}}, {a: {}}], gaps: [1, 2]}");
    assert_eq!(run_with(body, &input, 100_000, NO_HURRY), Ok(expected));
}
