//! The URL and the headers of a request, from what the user gave.

use anyhow::{Context, anyhow, ensure};
use percent_encoding::percent_decode_str;
use ureq::http::{HeaderMap, HeaderName, HeaderValue, Uri};

const TRACES_PATH: &str = "/v1/traces";

/// A URL with no path gets the protocol's own.
pub fn traces_url(text: &str) -> Option<Uri> {
    url_with_path(text, |path| if path == "/" { TRACES_PATH } else { path }.to_owned())
}

/// The protocol's path goes after whatever path the URL has.
pub(super) fn url_from_base(text: &str) -> Option<Uri> {
    url_with_path(text, |path| path.strip_suffix('/').unwrap_or(path).to_owned() + TRACES_PATH)
}

pub(super) fn url_with_path(text: &str, path: fn(&str) -> String) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    let host = url.host().filter(|host| !host.is_empty())?;
    let host_and_port = url.authority()?.as_str().rsplit('@').next()?;
    // A mistyped port must not become the scheme's usual one.
    let port_is_sound = url.port().is_some() || host_and_port == host;
    if !matches!(url.scheme_str()?, "http" | "https") || !port_is_sound {
        return None;
    }
    let path = path(url.path());
    let query = url.query().map(|query| format!("?{query}")).unwrap_or_default();
    format!("{}://{}{path}{query}", url.scheme()?, url.authority()?).parse().ok()
}

/// `NAME: VALUE`.
pub fn parse_header(line: &str) -> Option<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':')?;
    Some((name.trim().parse().ok()?, value.trim().parse().ok()?))
}

/// `NAME=VALUE,NAME=VALUE`, with percent-encoded values.
pub fn parse_header_list(list: &str) -> Option<HeaderMap> {
    let mut headers = HeaderMap::new();
    for member in list.split(',').filter(|member| !member.trim().is_empty()) {
        let (name, value) = member.split_once('=')?;
        let value = HeaderValue::try_from(Vec::from_iter(percent_decode_str(value.trim())));
        headers.try_append(name.trim().parse::<HeaderName>().ok()?, value.ok()?).ok()?;
    }
    Some(headers)
}

/// Each argument is a header or `@FILE`. Errors say where a header is, and never what it holds.
pub(super) fn header_map(arguments: &[String]) -> anyhow::Result<HeaderMap> {
    let mut headers = HeaderMap::new();
    let mut add = |line: &str, place: String| {
        let (name, value) = parse_header(line)
            .ok_or_else(|| anyhow!("{place} is not of the form 'Authorization: Bearer TOKEN'"))?;
        ensure!(headers.try_append(name, value).is_ok(), "{place}: too many headers");
        Ok(())
    };
    for (number, argument) in (1..).zip(arguments) {
        let Some(path) = argument.strip_prefix('@') else {
            add(argument, format!("--header number {number}"))?;
            continue;
        };
        let text = std::fs::read_to_string(path).with_context(|| format!("cannot read {path}"))?;
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            if !line.trim().is_empty() {
                add(line, format!("{path}:{number}"))?;
            }
        }
    }
    Ok(headers)
}

#[cfg(test)]
mod tests {
    use super::traces_url;

    #[test]
    fn a_mistyped_port_is_refused() {
        assert_eq!(traces_url("https://ann:pw@[::1]").unwrap(), "https://ann:pw@[::1]/v1/traces");
        for port in ["43l8", "431800", "", "collector"] {
            assert_eq!(traces_url(&format!("http://collector:{port}")), None);
        }
    }
}
