use std::time::Duration;

use serde_json::{Value, json};

use super::{NO_HURRY, run, run_with};
use crate::{Limit, ScriptFailure};

/// Defines `long(text, doublings)`.
const LONG: &str = "local function long(s, n) for _ = 1, n do s = s .. s end return s end";

fn run_long(body: &str) -> Result<Value, ScriptFailure> {
    run(&format!("{LONG} {body}"))
}

#[test]
fn endless_work_is_stopped() {
    for body in [
        "while true do end",
        "end while true do",
        "local function f() return f() end f()",
        "while true do pcall(function() while true do end end) end",
        "local function f() while true do pcall(f) end end f()",
        "local function spin() while true do end end while true do xpcall(spin, spin) end",
        "pcall(function() while true do end end) return true",
        "return long('a', 6):find(long('a*', 4) .. 'b')",
        "return long('a', 16):match('.-.-.-b')",
        "for _ in long('(', 16):gmatch('%b()') do end",
        "return long('a', 16):find('(a*)%1b')",
        "return pcall(string.find, long('a', 6), long('a?', 6) .. 'b')",
        "table.insert({}, -2^31 + 1, 1)",
        "table.insert({}, -1/0, 1)",
        "table.sort({1, 2, 3}, function() while true do end end)",
        "local t = {} for i = 1, 5000 do t[i] = -i end while true do table.sort(t) end",
    ] {
        assert_eq!(run_long(body), Err(ScriptFailure::Exceeded(Limit::Instructions)), "{body}");
    }
}

#[test]
fn memory_is_bounded() {
    for body in [
        "long('a', 40)",
        "pcall(long, 'a', 40) return true",
        "xpcall(function() long('a', 40) end, print) return true",
        "local s, t = long('a', 20), {} for i = 1, 100 do t[i] = s .. i end",
        "local s, t = long('a', 20), {} for i = 1, 100 do t[i] = s end return #table.concat(t)",
        "local s, t = long('a', 20), {} for i = 1, 64 do t[i] = s end return #long('%s', 6):format(unpack(t))",
        "return long('a', 20):match('^' .. long('(.', 5) .. '.*' .. long(')', 5))",
    ] {
        assert_eq!(run_long(body), Err(ScriptFailure::Exceeded(Limit::Memory)), "{body}");
    }
    // Lua has its own words for a stack that the allocator does not let grow.
    let stacked = run_long("local function f(...) return f(1, unpack({}, 1, 7000)), f(...) end f()");
    assert!(matches!(stacked, Err(ScriptFailure::Raised(why)) if why.ends_with("too many results to unpack")));
    let input = json!(Vec::from_iter((0..20).map(|index| index.to_string().repeat(1 << 20))));
    assert_eq!(run_with("return 1", &input, 500_000, NO_HURRY), Err(ScriptFailure::Exceeded(Limit::Memory)));
}

/// An allocation that is refused at the wrong moment would end the process, so this tries many moments.
#[test]
fn running_out_of_memory_beside_a_call_into_rust_is_only_an_error() {
    for padding in 0..40 {
        let body = format!(
            "{LONG} local kube, block, kept = require('kube'), long('a', 16), {{}}
             for i = 1, 235 do kept[i] = i .. block end
             local template, small = {{spec = {{nodeSelector = {{a = 'b'}}}}}}, block:sub(1, 4000 + {padding})
             for i = 236, 1e9 do
               kept[i] = {{small .. i, pcall(kube.accuratePodRequirements, template), pcall(string.find, i, '(.)(')}}
             end"
        );
        assert_eq!(run_with(&body, &Value::Null, u64::MAX, NO_HURRY), Err(ScriptFailure::Exceeded(Limit::Memory)));
    }
}

#[test]
fn slow_instructions_are_stopped_by_the_clock() {
    let body = format!("{LONG} local s = long('a', 20) while s <= s do end");
    let outcome = run_with(&body, &Value::Null, u64::MAX, Duration::from_millis(20));
    assert_eq!(outcome, Err(ScriptFailure::Exceeded(Limit::Time)));
}

#[test]
fn a_result_is_bounded_and_must_be_json() {
    for (body, expected) in [
        ("local t = {} t.t = t return t", "contains itself"),
        ("local t = {1} for _ = 1, 20000 do t = {t} end return t", "levels deep"),
        ("local t = {a = 1} for _ = 1, 60 do t = {a = t, b = t} end return t", "bytes of memory"),
        ("return {long('a', 22)}", "larger than 3145728 bytes"),
        ("return {long('\\0', 20)}", "larger than 3145728 bytes"),
        ("return {print}", "a function has no form"),
        ("return {0/0}", "has no form"),
        ("return {1, a = 2}", "both fields and items"),
        ("return {[2^40] = 1}", "has a gap"),
        ("return {[{}] = 1}", "keys must be"),
    ] {
        let outcome = run_long(body).map(drop);
        assert!(
            matches!(&outcome, Err(ScriptFailure::BadResult(why)) if why.contains(expected)),
            "{body}: {outcome:?}"
        );
    }
}

#[test]
fn misuse_is_an_error_with_a_short_message() {
    for (body, expected) in [
        ("local function f() return 1 + f() end f()", "stack overflow"),
        ("local function f() table.sort({1, 2}, f) end f()", "stack overflow"),
        ("return unpack({1, 2, 3}, -2, 2^31 - 1)", "too many results"),
        ("return unpack({1, 2, 3}, 0/0, 1)", "too many results"),
        ("return long('a', 16):byte(1, -1)", "stack overflow"),
        ("return ('a'):find(long('a?', 17))", "at most 512 bytes"),
        ("return ('a'):find(long('()', 6))", "at most 32 captures"),
        ("return ('%99999999d'):format(1)", "invalid format"),
        ("return os.date(long('%c', 10))", "at most 256 bytes"),
        ("return os.date('%Y', 1e300)", ""),
        ("return os.time({year = 1e300, month = -1e300, day = 1e300})", ""),
        ("return require('kube').resourceAdd('1e999999')", "not a quantity"),
        ("local t = {} t.spec = t return require('kube').accuratePodRequirements(t)", "contains itself"),
        ("error(long('a', 20))", "aaaa"),
        ("error({})", "an error of type table"),
        ("return require('io')", "no module io"),
        ("return loadstring('return 1')", "loadstring is not available"),
        ("return getmetatable('')", "getmetatable is not available"),
        ("return getfenv(print)", "getfenv is not available"),
        ("return ('a'):rep(1e9)", "string.rep is not available"),
        ("return ('a'):gsub('a', 'b')", "string.gsub is not available"),
        ("return string.dump(print)", "string.dump is not available"),
    ] {
        let Err(ScriptFailure::Raised(message)) = run_long(body).map(drop) else { panic!("{body} raised no error") };
        assert!(message.contains(expected) && message.len() < 1_100 && !message.contains("0x"), "{body}: {message}");
    }
}

#[test]
fn thousands_of_values_at_once_do_no_harm() {
    let many = "local t = {} for i = 1, 7900 do t[i] = '1' end";
    assert_eq!(run(&format!("{many} return unpack(t)")), Ok("1".into()));
    assert_eq!(run(&format!("{many} return require('kube').getResourceQuantity(unpack(t))")), Ok(1.into()));

    // Lua 5.1.5 as it was released overflows its stack here.
    let parameters = String::from_iter((0..190).map(|index| format!("p{index}, ")));
    let body =
        format!("local function f({parameters}...) local _ = ... depth = depth + 1 if depth < 200 then f() end end");
    assert_eq!(run(&format!("depth = 0 {body} f() return depth")), Ok(200.into()));
}

#[test]
fn a_script_reaches_only_these_names() {
    let names = |table: &str| {
        run(&format!(
            "local all = {{}} for name in pairs({table}) do table.insert(all, name) end
            table.sort(all) return table.concat(all, ' ')"
        ))
    };
    let globals = "Test _G _VERSION assert collectgarbage dofile error getfenv getmetatable ipairs load loadfile \
        loadstring math module newproxy next os pairs pcall print rawequal rawget rawset require select setfenv \
        setmetatable string table tonumber tostring type unpack xpcall";
    assert_eq!(names("_G"), Ok(globals.into()));
    assert_eq!(names("os"), Ok("date time".into()));
    assert_eq!(names("table"), Ok("concat getn insert maxn remove sort".into()));
    let strings = "byte char dump find format gfind gmatch gsub len lower match rep reverse sub upper";
    assert_eq!(names("string"), Ok(strings.into()));
}

#[test]
fn nothing_stays_from_one_call_to_the_next() {
    let body = "local seen = {kept == nil, string.kept == nil, math.random()}
        kept, string.kept = 1, 1 math.randomseed(7) return seen";
    let first = run(body).unwrap();
    assert_eq!((&first[0], &first[1]), (&true.into(), &true.into()));
    assert_eq!(run(body), Ok(first));
}
