//! The string formats that Kubernetes checks. Any other `format` is only a hint.

use std::net::Ipv6Addr;

use warren_meta::names;

use super::url::Url;
use super::{is_digits, time};

pub(crate) type Format = fn(&str) -> bool;

/// Whether a `format` means anything for this `type`.
pub fn is_known(ty: &str, format: &str) -> bool {
    match ty {
        "" | "string" => named(format).is_some(),
        "integer" => ["int32", "int64"].contains(&format),
        "number" => ["float", "double"].contains(&format),
        _ => false,
    }
}

pub(crate) fn named(name: &str) -> Option<Format> {
    Some(match name.replace('-', "").as_str() {
        "bsonobjectid" => |text| is_hex(text, 24),
        "uri" => |text| Url::parse_request(text).is_ok(),
        "email" => is_email,
        "hostname" => is_hostname,
        "ipv4" => |text| is_ipv4(text) || (text.contains('.') && is_ipv6(text)),
        "ipv6" => is_ipv6,
        "cidr" => is_cidr,
        "mac" => is_mac,
        "uuid" => |text| uuid_marks(text).is_some(),
        "uuid3" => |text| matches!(uuid_marks(text), Some((b'3', _))),
        "uuid4" => |text| matches!(uuid_marks(text), Some((b'4', b'8' | b'9' | b'a' | b'b'))),
        "uuid5" => |text| matches!(uuid_marks(text), Some((b'5', b'8' | b'9' | b'a' | b'b'))),
        "isbn" => |text| is_isbn10(text) || is_isbn13(text),
        "isbn10" => is_isbn10,
        "isbn13" => is_isbn13,
        "creditcard" => is_credit_card,
        "ssn" => is_ssn,
        "hexcolor" => |text| [3, 6].iter().any(|length| is_hex(text.strip_prefix('#').unwrap_or(text), *length)),
        "rgbcolor" => is_rgb_color,
        "byte" => is_base64,
        "password" => |_| true,
        "date" => |text| time::parse_date(text).is_some(),
        "datetime" => |text| time::parse_date_time(text).is_some(),
        "duration" => |text| time::parse_loose_duration(text).is_some(),
        "k8sshortname" => names::is_dns_label,
        "k8slongname" => |text| names::dns_subdomain(text).is_empty(),
        _ => return None,
    })
}

fn is_hex(text: &str, length: usize) -> bool {
    text.len() == length && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn is_email(text: &str) -> bool {
    let text = text.trim_matches([' ', '\t']);
    let bare = text.strip_suffix(')').and_then(|text| text.split_once('(')).map_or(text, |(bare, _)| bare.trim_end());
    let address = bare.strip_suffix('>').and_then(|text| text.rsplit_once('<')).map_or(bare, |(_, address)| address);
    let is_atom = |next: char| !next.is_ascii() || (next.is_ascii_graphic() && !"()<>[]:;@\\,\"".contains(next));
    let dotted = |text: &str| text.split('.').all(|atom| !atom.is_empty() && atom.chars().all(is_atom));
    let within =
        |text: &str, open: char, close: char| text.len() > 2 && text.starts_with(open) && text.ends_with(close);
    address.rsplit_once('@').is_some_and(|(local, domain)| {
        (dotted(local) || within(local, '"', '"'))
            && (dotted(domain) || (within(domain, '[', ']') && is_ipv4(&domain[1..domain.len() - 1])))
    })
}

fn is_hostname(text: &str) -> bool {
    let is_symbol =
        |next: char| "$+<=>^`|~".contains(next) || !(next.is_ascii() || next.is_whitespace() || next.is_control());
    let plain = |next: char| next.is_ascii_alphanumeric() || is_symbol(next);
    if text.len() > 255 || text.split('.').any(|label| label.is_empty() || label.len() > 63) {
        return false;
    }
    let Some((labels, top)) = text.rsplit_once('.') else {
        // Kubernetes allows a name without dots one hyphen, in second place.
        return text.chars().enumerate().all(|(at, next)| plain(next) || (at == 1 && next == '-'));
    };
    let is_label =
        |label: &str| label.starts_with(plain) && label.ends_with(plain) && label.chars().all(|c| plain(c) || c == '-');
    labels.split('.').all(is_label) && top.chars().count() >= 2 && top.chars().all(char::is_alphabetic)
}

/// Leading zeros are allowed.
fn is_ipv4(text: &str) -> bool {
    text.split('.').count() == 4 && text.split('.').all(|part| is_digits(part) && part.parse::<u8>().is_ok())
}

fn is_ipv6(text: &str) -> bool {
    text.parse::<Ipv6Addr>().is_ok()
}

fn is_cidr(text: &str) -> bool {
    let Some((address, length)) = text.split_once('/').filter(|(_, length)| is_digits(length)) else { return false };
    length.parse::<u8>().is_ok_and(|length| (length <= 32 && is_ipv4(address)) || (length <= 128 && is_ipv6(address)))
}

fn is_mac(text: &str) -> bool {
    [(':', 2), ('-', 2), ('.', 4)].into_iter().any(|(separator, digits)| {
        text.split(separator).all(|group| is_hex(group, digits))
            && matches!(text.split(separator).count() * digits, 12 | 16 | 40)
    })
}

/// The version and variant digits. Each hyphen is optional.
fn uuid_marks(text: &str) -> Option<(u8, u8)> {
    let (mut rest, mut firsts) = (text, [0; 5]);
    for (group, length) in [8, 4, 4, 4, 12].into_iter().enumerate() {
        let digits;
        (digits, rest) = rest.strip_prefix('-').filter(|_| group > 0).unwrap_or(rest).split_at_checked(length)?;
        firsts[group] = is_hex(digits, length).then(|| digits.as_bytes()[0].to_ascii_lowercase())?;
    }
    rest.is_empty().then_some((firsts[2], firsts[3]))
}

fn isbn_sum(text: &str, length: u32, weight: fn(u32) -> u32) -> Option<u32> {
    let mut digits = text.chars().filter(|next| *next != '-' && !next.is_ascii_whitespace());
    let mut sum = 0;
    for at in 0..length {
        let next = digits.next()?;
        sum += weight(at) * if next == 'X' && (at, length) == (9, 10) { 10 } else { next.to_digit(10)? };
    }
    digits.next().is_none().then_some(sum)
}

fn is_isbn10(text: &str) -> bool {
    isbn_sum(text, 10, |at| at + 1).is_some_and(|sum| sum % 11 == 0)
}

fn is_isbn13(text: &str) -> bool {
    isbn_sum(text, 13, |at| 1 + at % 2 * 2).is_some_and(|sum| sum % 10 == 0)
}

fn is_credit_card(text: &str) -> bool {
    let digits: Vec<u32> = text.chars().filter_map(|next| next.to_digit(10)).take(17).collect();
    let issued = matches!(
        (digits.len(), &digits[..]),
        (13 | 16, [4, ..])
            | (16, [5, 1..=5, ..] | [6, 0, 1, 1, ..] | [6, 5, ..] | [3, 5, ..])
            | (15, [3, 4 | 7, ..] | [2, 1, 3, 1, ..] | [1, 8, 0, 0, ..])
            | (14, [3, 0, 0..=5, ..] | [3, 6 | 8, ..])
    );
    let luhn = |(at, digit): (usize, &u32)| if at % 2 == 0 { *digit } else { digit * 2 % 10 + digit / 5 };
    issued && digits.iter().rev().enumerate().map(luhn).sum::<u32>() % 10 == 0
}

fn is_ssn(text: &str) -> bool {
    let fits = |(at, byte): (usize, u8)| if at == 3 || at == 6 { b"- ".contains(&byte) } else { byte.is_ascii_digit() };
    text.len() == 11 && text.bytes().enumerate().all(fits)
}

fn is_rgb_color(text: &str) -> bool {
    let is_level =
        |level: &str| is_digits(level) && level.parse::<u8>().is_ok() && (level == "0" || !level.starts_with('0'));
    let levels = text.strip_prefix("rgb(").and_then(|text| text.strip_suffix(')')).unwrap_or_default();
    levels.split(',').count() == 3 && levels.split(',').map(str::trim_ascii).all(is_level)
}

fn is_base64(text: &str) -> bool {
    let data = text.strip_suffix("==").or(text.strip_suffix('=')).unwrap_or(text);
    !text.is_empty()
        && text.len().is_multiple_of(4)
        && data.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/')
}
