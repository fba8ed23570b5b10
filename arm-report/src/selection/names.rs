//! Names that the user gave, checked against those in the logs.

use anyhow::{anyhow, bail, ensure};
use arm_read::catalog::Catalog;
use arm_read::dimension::{BUILT_IN_KEYS, DURATION, FOLDER, SIZE, source_of};
use arm_read::filter::{Condition, is_match};
use arm_read::size::BANDS;

/// Fails, with the near matches, unless some class is called `name`.
pub fn check_class(name: &str, catalog: &Catalog) -> anyhow::Result<()> {
    match class_names(catalog).any(|known| known == name) {
        true => Ok(()),
        false => Err(unknown_class(name, class_names(catalog))),
    }
}

/// The same, unless some class matches `glob`.
pub fn check_glob(glob: &str, catalog: &Catalog) -> anyhow::Result<()> {
    check_glob_among(glob, class_names(catalog))
}

/// The same, among the `known` names.
pub fn check_glob_among<'a>(
    glob: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> anyhow::Result<()> {
    match known.clone().any(|name| is_match(glob, name)) {
        true => Ok(()),
        false => Err(unknown_class(glob, known)),
    }
}

fn class_names(catalog: &Catalog) -> impl Iterator<Item = &str> + Clone {
    catalog.classes().map(|class| class.1.name.as_str())
}

fn unknown_class<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> anyhow::Error {
    anyhow!("no transaction is called \"{name}\"{}", near_matches(name, known))
}

/// Fails, with the near matches, unless `key` is a label or a built-in key.
pub fn check_label(key: &str, catalog: &Catalog) -> anyhow::Result<()> {
    let labels = catalog.keys().filter(|key| key.1.is_label).map(|key| key.1.name.as_str());
    let names: Vec<&str> = labels.chain(BUILT_IN_KEYS).collect();
    let source = source_of(key, catalog);
    let is_size = key == SIZE && catalog.find_key(source).is_some();
    if names.contains(&source) || catalog.is_kept_only(source) || is_size {
        Ok(())
    } else if key == FOLDER {
        bail!("\"{key}\" comes from the label \"file\", which the logs lack; {FILE_ADVICE}")
    } else if key == SIZE {
        bail!("\"{key}\" comes from the quantity \"bytes\", which the logs lack")
    } else if key == DURATION {
        bail!("\"{key}\" can only be compared, as in --where '{key}>10ms'")
    } else if catalog.find_key(key).is_some() {
        bail!(
            "\"{key}\" is a quantity, which is added up or compared, as in --where '{key}>0'; \
             only a label can group or be matched"
        )
    } else {
        let advice = if key == "file" { format!("; {FILE_ADVICE}") } else { String::new() };
        bail!("no label is called \"{key}\"{}{advice}", near_matches(key, names.into_iter()))
    }
}

const FILE_ADVICE: &str = "a file server logs names only with ARM_FILE_NAMES=1 or slow, or after `arm-report set --file-names`";

/// Fails unless the logs have the key of `condition`, and that takes its operator.
pub fn check_condition(condition: &Condition, catalog: &Catalog) -> anyhow::Result<()> {
    let key = condition.key();
    if !condition.is_comparison() {
        let bands = BANDS.map(|band| band.1);
        let band = condition.value().filter(|_| key == SIZE && !catalog.has_label(SIZE));
        ensure!(
            band.is_none_or(|band| band.is_empty() || bands.contains(&band)),
            "a size is one of {}; or compare, as in --where 'bytes>1MB'",
            bands.join(", ")
        );
        return check_label(key, catalog);
    }
    let quantities = catalog.keys().filter(|key| key.1.is_quantity).map(|key| &*key.1.name);
    let mut names = Vec::from_iter(quantities);
    names.extend((!catalog.has_label(DURATION)).then_some(DURATION));
    if names.contains(&key) || names.contains(&source_of(key, catalog)) {
        Ok(())
    } else if catalog.has_label(key) || BUILT_IN_KEYS.contains(&key) {
        bail!("\"{key}\" is a label, which takes = or ~; only a quantity takes < or >")
    } else {
        bail!("no quantity is called \"{key}\"{}", near_matches(key, names.into_iter()))
    }
}

fn near_matches<'a>(wanted: &str, known: impl Iterator<Item = &'a str>) -> String {
    const SHOWN: usize = 8;
    let wanted = wanted.to_lowercase();
    let likeness = |name: &str| match name.to_lowercase() {
        name if name.contains(&wanted) => 1.0,
        name => strsim::jaro_winkler(&name, &wanted),
    };
    let mut scored: Vec<(f64, &str)> = known.map(|name| (likeness(name), name)).collect();
    scored.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
    scored.dedup();
    let near = scored.partition_point(|name| name.0 >= 0.8);
    let (lead, shown) =
        if near > 0 { ("near matches", near) } else { ("the log has", scored.len()) };
    let names: Vec<&str> = scored.iter().take(shown.min(SHOWN)).map(|name| name.1).collect();
    match shown {
        0 => String::new(),
        1..=SHOWN => format!("; {lead}: {}", names.join(", ")),
        _ => format!("; {lead}: {}, …", names.join(", ")),
    }
}
