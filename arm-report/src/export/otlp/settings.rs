//! Where and how to send: from the flags and, under `--send`, OpenTelemetry's variables.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use ureq::http::{HeaderMap, Uri};

use super::request::{header_map, parse_header_list, traces_url, url_from_base, url_with_path};

const DEFAULT_URL: &str = "http://localhost:4318/v1/traces";
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const A_URL: &str = "an http or https URL, such as http://collector.example:4318";

/// What the command line says. Each flag overrides its variables.
#[derive(Clone, Copy, Debug, Default)]
#[allow(missing_docs)]
pub struct Flags<'a> {
    pub endpoint: Option<&'a str>,
    /// Each is `NAME: VALUE` or `@FILE`.
    pub headers: &'a [String],
    pub gzip: Option<bool>,
    pub timeout: Option<Duration>,
}

/// All that sending needs.
#[derive(Debug)]
pub struct Settings {
    pub(super) url: Uri,
    pub(super) headers: HeaderMap,
    pub(super) gzip: bool,
    /// For one batch.
    pub(super) timeout: Duration,
    /// Whom to trust, in place of those that the system trusts.
    pub(super) roots: Option<Vec<CertificateDer<'static>>>,
}

impl Settings {
    /// An error names its variable and never shows the value, which may be secret.
    pub fn new(
        flags: Flags<'_>,
        environment: impl Fn(&str) -> Option<OsString>,
    ) -> anyhow::Result<Self> {
        let variables = Variables(&environment);
        variables.refuse_the_unsupported()?;
        let url = match flags.endpoint {
            Some(url) => traces_url(url).with_context(|| format!("--endpoint needs {A_URL}"))?,
            None => variables.url()?,
        };
        let list = "the form NAME=VALUE,NAME=VALUE";
        let mut headers = variables.parse("HEADERS", list, parse_header_list)?.unwrap_or_default();
        headers.extend(header_map(flags.headers)?);
        let gzip = flags.gzip.map_or_else(|| variables.gzip(), Ok)?;
        let timeout = flags.timeout.map_or_else(|| variables.timeout(), Ok)?;
        let roots = if url.scheme_str() == Some("https") { variables.roots()? } else { None };
        Ok(Self { url, headers, gzip, timeout, roots })
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    /// The name and value for traces, or else for all signals. An empty one counts as unset.
    fn get(&self, option: &str) -> Option<(String, OsString)> {
        ["TRACES_", ""].into_iter().find_map(|signal| {
            let name = format!("OTEL_EXPORTER_OTLP_{signal}{option}");
            (self.0)(&name).filter(|value| !value.is_empty()).map(|value| (name, value))
        })
    }

    fn parse<T>(
        &self,
        option: &str,
        needed: &str,
        parse: impl FnOnce(&str) -> Option<T>,
    ) -> anyhow::Result<Option<T>> {
        let Some((name, value)) = self.get(option) else { return Ok(None) };
        let parsed = value.to_str().map(str::trim).and_then(parse);
        parsed.map(Some).with_context(|| format!("{name} needs {needed}"))
    }

    fn refuse_the_unsupported(&self) -> anyhow::Result<()> {
        if let Some((name, _)) = self.get("CLIENT_CERTIFICATE").or(self.get("CLIENT_KEY")) {
            bail!("{name} is set, but client certificates are not supported");
        }
        let needed = "to be http/protobuf, since gRPC and JSON are not supported";
        let is_ours = |text: &str| text.eq_ignore_ascii_case("http/protobuf").then_some(());
        self.parse("PROTOCOL", needed, is_ours).map(drop)
    }

    fn url(&self) -> anyhow::Result<Uri> {
        let is_whole = self.get("ENDPOINT").is_some_and(|(name, _)| name.contains("TRACES"));
        let url = self.parse("ENDPOINT", A_URL, |text| match is_whole {
            true => url_with_path(text, str::to_owned),
            false => url_from_base(text),
        })?;
        Ok(url.unwrap_or(Uri::from_static(DEFAULT_URL)))
    }

    fn gzip(&self) -> anyhow::Result<bool> {
        let gzip = self.parse("COMPRESSION", "to be gzip or none", |text| {
            let is = |word| text.eq_ignore_ascii_case(word);
            (is("gzip") || is("none")).then_some(is("gzip"))
        })?;
        Ok(gzip.unwrap_or(false))
    }

    fn timeout(&self) -> anyhow::Result<Duration> {
        let ms = self.parse("TIMEOUT", "a number of milliseconds", |text| text.parse().ok())?;
        // 0 means no limit, and 49 days are as good as none.
        let length = |ms: u32| Duration::from_millis(if ms == 0 { u32::MAX } else { ms }.into());
        Ok(ms.map_or(DEFAULT_TIMEOUT, length))
    }

    fn roots(&self) -> anyhow::Result<Option<Vec<CertificateDer<'static>>>> {
        let Some((name, path)) = self.get("CERTIFICATE") else { return Ok(None) };
        let file = format!("{}, which {name} names", path.display());
        let pem = std::fs::read(&path).with_context(|| format!("cannot read {file}"))?;
        let roots: Vec<_> = CertificateDer::pem_slice_iter(&pem).flatten().collect();
        ensure!(!roots.is_empty(), "there is no PEM certificate in {file}");
        Ok(Some(roots))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn with_nothing_set_the_url_is_the_specifications() {
        let settings = Settings::new(Flags::default(), |_| Some("".into())).unwrap();
        assert_eq!(settings.url, "http://localhost:4318/v1/traces");
    }
}
