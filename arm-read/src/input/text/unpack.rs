//! The ways in which a log can be packed.

use std::io::{self, BufReader, Read};

const INPUT_BYTES: usize = 16 << 10;

/// The largest window that `zstd --long` can ask for. A decoder takes only what its file asks.
const ZSTD_WINDOW_LOG: u32 = if usize::BITS < 64 { 30 } else { 31 };

/// What packers add to a name, also those whose files we cannot read.
const ENDINGS: [&str; 12] =
    ["gz", "zst", "xz", "bz2", "lz4", "lzma", "lz", "lzo", "br", "Z", "zip", "7z"];

/// How a log is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::input) enum Packing {
    Plain,
    Gzip,
    Zstd,
    Xz,
    Bzip2,
}

impl Packing {
    /// The packing, and the bytes that were read to find it.
    pub(in crate::input) fn sniff(input: &mut dyn Read) -> io::Result<(Self, Vec<u8>)> {
        let mut magic = Vec::new();
        input.take(4).read_to_end(&mut magic)?;
        Ok((Self::of(&magic), magic))
    }

    /// The packing of data that begins with `magic`.
    pub(in crate::input) fn of(magic: &[u8]) -> Self {
        match magic {
            [0x1f, 0x8b, ..] => Self::Gzip,
            // The second is a skippable frame, with which pzstd begins.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Self::Zstd,
            [0xfd, b'7', b'z', b'X', ..] => Self::Xz,
            [b'B', b'Z', b'h', b'1'..=b'9', ..] => Self::Bzip2,
            _ => Self::Plain,
        }
    }

    /// About what a decoder holds, with the packer's default settings.
    pub(in crate::input) fn decoder_bytes(self) -> usize {
        match self {
            Self::Plain => 0,
            Self::Gzip => 64 << 10,
            Self::Zstd => 2560 << 10,
            Self::Bzip2 => 3700 << 10,
            Self::Xz => 8300 << 10,
        }
    }

    pub(super) fn unpack(
        self,
        input: impl Read + Send + 'static,
    ) -> io::Result<Box<dyn Read + Send>> {
        let buffered = |input| BufReader::with_capacity(INPUT_BYTES, input);
        Ok(match self {
            Self::Plain => Box::new(input),
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(buffered(input))),
            Self::Zstd => {
                let mut decoder = zstd::Decoder::with_buffer(buffered(input))?;
                decoder.window_log_max(ZSTD_WINDOW_LOG)?;
                Box::new(decoder)
            }
            Self::Xz => Box::new(lzma_rust2::XzReader::new(buffered(input), true)),
            Self::Bzip2 => Box::new(bzip2::bufread::MultiBzDecoder::new(buffered(input))),
        })
    }
}

/// `arm.log.2` for `arm.log.2.gz`, and for itself.
pub(in crate::input) fn without_packing(name: &[u8]) -> &[u8] {
    let stem = |ending: &&str| name.strip_suffix(ending.as_bytes())?.strip_suffix(b".");
    ENDINGS.iter().find_map(stem).unwrap_or(name)
}

/// Whether `error` comes from a decoder that met cut or corrupt data, and not from the system.
pub(super) fn is_damage(error: &io::Error) -> bool {
    error.raw_os_error().is_none()
        && !matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::OutOfMemory)
        // zstd's errors differ only in their words.
        && !error.to_string().starts_with("Allocation error")
}
