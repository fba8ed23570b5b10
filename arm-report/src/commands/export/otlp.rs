//! `export --to otlp`.

use std::io::Write;
use std::process::ExitCode;

use anyhow::bail;
use arm_cli::Destination;
use arm_read::pairing::Paired;

use super::{Compression, ExportArgs};
use crate::export::otlp::endpoint::Endpoint;
use crate::export::otlp::settings::{Flags, Settings};
use crate::export::otlp::{OtlpExport, file_warning};
use crate::render::notes;
use crate::render::report::print_notes;

pub(super) fn export(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    if !args.send && args.endpoint.is_none() {
        return to_file(args);
    }
    let flags = Flags {
        endpoint: args.endpoint.as_deref(),
        headers: &args.headers,
        gzip: args.compression.map(|it| it == Compression::Gzip),
        timeout: args.timeout,
    };
    // Only when asked, or a token for one collector would go to whichever --endpoint names.
    let settings = Settings::new(flags, |name| std::env::var_os(name).filter(|_| args.send))?;
    to_endpoint(args, Endpoint::new(settings))
}

fn to_file(args: &ExportArgs) -> anyhow::Result<ExitCode> {
    let mut out = Destination::open_binary(args.output.as_deref())?;
    let mut file_bytes = 0;
    let exit_code = in_batches(args, |batch, _| {
        file_bytes += batch.len() as u64;
        Ok(out.write_all(batch)?)
    })?;
    out.finish()?;
    print_notes(file_warning(file_bytes).as_slice());
    Ok(exit_code)
}

fn to_endpoint(args: &ExportArgs, mut endpoint: Endpoint) -> anyhow::Result<ExitCode> {
    let outcome = in_batches(args, |batch, spans| endpoint.send(batch, spans));
    match outcome {
        // Only as text: a broken pipe among the causes would pass for a closed standard output.
        Err(error) => bail!("{error:#}. Until then, {}", endpoint.progress()),
        Ok(_) if endpoint.has_rejected() => bail!(endpoint.progress()),
        Ok(exit_code) => {
            print_notes(&[endpoint.progress()]);
            Ok(exit_code)
        }
    }
}

fn in_batches(
    args: &ExportArgs,
    deliver: impl FnMut(&[u8], u64) -> anyhow::Result<()>,
) -> anyhow::Result<ExitCode> {
    let Paired { view, catalog, health } = args.logs.read(OtlpExport::new(deliver))?;
    let warning = view.finish()?;
    print_notes(&notes::for_single_transactions(&health, &catalog));
    print_notes(warning.as_slice());
    Ok(args.logs.exit_code(&health))
}
