//! The `traceparent` header of W3C Trace Context.

use super::{hex, spelled};

/// The flags that the specification defines. Others must go out as zero.
pub(super) const SAMPLED: u8 = 1;
const RANDOM_TRACE_ID: u8 = 2;

/// What a header says. Neither id is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The trace.
    pub trace: u128,
    /// The sender's span.
    pub span: u64,
    /// Only those that are defined.
    pub flags: u8,
}

impl Header {
    /// The length of version 00.
    pub const BYTES: usize = 55;

    /// No more of a text is looked at, so that a long one costs nothing.
    pub const READ_BYTES: usize = 128;

    /// `None` for a header that the specification says to ignore.
    pub fn parse(text: &[u8]) -> Option<Self> {
        let text = text.get(..Self::READ_BYTES).unwrap_or(text).trim_ascii();
        let mut fields = text.split(|&byte| byte == b'-');
        let mut field = |digits| hex(fields.next()?, digits);
        let (version, trace, span, flags) = (field(2)?, field(32)?, field(16)?, field(2)?);
        // A later version may have more fields.
        let is_known = version != 0xff && (version != 0 || fields.next().is_none());
        let (span, flags) = (span as u64, flags as u8 & (SAMPLED | RANDOM_TRACE_ID));
        (is_known && trace != 0 && span != 0).then_some(Self { trace, span, flags })
    }

    /// As version 00.
    pub fn text(self) -> [u8; Self::BYTES] {
        spelled([(0, 2), (self.trace, 32), (self.span.into(), 16), (self.flags.into(), 2)])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const IDS: &str = "4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7";

    fn passed_on(text: &str) -> Option<String> {
        let header = Header::parse(text.replace("IDS", IDS).as_bytes())?;
        Some(str::from_utf8(&header.text()).unwrap().replace(IDS, "IDS"))
    }

    #[test]
    fn later_versions_blanks_and_unknown_flags_go_out_as_version_00() {
        for text in ["00-IDS-01", " \t00-IDS-01 ", "cc-IDS-01", "cc-IDS-09-what-is-to-come"] {
            assert_eq!(passed_on(text).unwrap(), "00-IDS-01", "{text}");
        }
        assert_eq!(passed_on("00-IDS-00").unwrap(), "00-IDS-00");
        assert_eq!(passed_on("00-IDS-ff").unwrap(), "00-IDS-03");
    }

    #[test]
    fn a_malformed_header_is_ignored() {
        let ends = ["", "-", "-1", "-001", "-+1", "-0A", "-01-", "-01-00", "-01,00-IDS-01"];
        let ids = [IDS.to_uppercase(), IDS[1..].into(), format!("{:032}{}", 0, &IDS[32..])];
        let ids = ids.into_iter().chain([format!("{}{:016}", &IDS[..33], 0)]);
        let others = ["", "ff-IDS-01", "0-IDS-01", "cc-IDS-01.x"].map(String::from);
        let texts = ids.map(|ids| format!("00-{ids}-01")).chain(others);
        for text in texts.chain(ends.map(|end| format!("00-IDS{end}"))) {
            assert_eq!(passed_on(&text), None, "{text}");
        }
    }
}
